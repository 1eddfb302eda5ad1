//! The inputs of the workloads. Each is seeded, and copies of one share no value.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use fastrand::Rng;

/// The text of each fact file.
#[derive(Default)]
pub struct Facts(BTreeMap<&'static str, String>);

macro_rules! row {
    ($facts:expr, $name:literal, $($row:tt)*) => { writeln!($facts.0.entry($name).or_default(), $($row)*).unwrap() };
}

impl Facts {
    pub fn save(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        self.0.iter().for_each(|(name, text)| fs::write(folder.join(format!("{name}.facts")), text).unwrap());
    }
}

/// Packages of classes whose methods allocate, use fields and call each other.
pub fn contexts(facts: &mut Facts, copy: u32) {
    let rng = &mut Rng::with_seed(1);
    for package in 0..1200 {
        let class = |class: u32| format!("app{copy}.p{package}.C{class}");
        row!(facts, "root", "{}.m0", class(0));
        for (owner, name) in itertools::iproduct!(0..6, 0..4) {
            let m = format!("{}.m{name}", class(owner));
            row!(facts, "signature", "{m}\t{m}/v0\t{m}/v1\t{m}/v{}", rng.u32(4..8));
            for v in 2..8 {
                let (base, other, field) = (rng.u32(..v), rng.u32(..v), rng.u32(..4));
                match if v == 2 { 0 } else { rng.u32(1..6) } {
                    0 => {
                        row!(facts, "new", "{m}/v{v}\t{m}/new\t{m}");
                        let made = class(rng.u32(..6));
                        (0..4).for_each(|name| row!(facts, "dispatch", "{m}/new\tm{name}\t{made}.m{name}"));
                    }
                    1 | 2 => row!(facts, "move", "{m}/v{v}\t{m}/v{other}"),
                    3 => row!(facts, "get", "{m}/v{v}\t{m}/v{base}\tf{field}"),
                    _ => row!(facts, "invoke", "{m}/call{v}\t{m}/v{base}\tm{field}\t{m}/v{other}\t{m}/v{v}"),
                }
            }
            row!(facts, "put", "{m}/v{}\tf{}\t{m}/v{}", rng.u32(..3), rng.u32(..4), rng.u32(..8));
        }
    }
}

/// Random family trees, in which a few have two parents.
pub fn generations(facts: &mut Facts, copy: u32) {
    let rng = &mut Rng::with_seed(2);
    for first in (0..8).map(|family| (copy * 8 + family) * 3000) {
        for child in 1..3000 {
            for _ in 0..1 + u32::from(rng.u32(..20) == 0) {
                row!(facts, "parent", "{}\t{}", first + child, first + rng.u32(..child));
            }
        }
    }
}

pub fn triangles(facts: &mut Facts, copy: u32) {
    let rng = &mut Rng::with_seed(3);
    let mut names = Vec::from_iter(copy * 40_000..(copy + 1) * 40_000);
    rng.shuffle(&mut names);
    let mut node = || names[(rng.f64().powi(2) * names.len() as f64) as usize];
    (0..1_000_000).for_each(|_| row!(facts, "follows", "{}\t{}", node(), node()));
}

pub fn records(facts: &mut Facts, copy: u32) {
    let (rng, first) = (&mut Rng::with_seed(4), copy * 50_000);
    (0..2000).for_each(|function| row!(facts, "main", "{}", first + function));
    for caller in 0..50_000 {
        (0..rng.u32(..7))
            .for_each(|_| row!(facts, "call", "{}\t{}", first + caller, first + rng.u32(..50_000)));
    }
}

pub fn strings(facts: &mut Facts, copy: u32) {
    let rng = &mut Rng::with_seed(5);
    for class in 0..25_000 {
        row!(facts, "extends", "org.app{copy}.Class{}\torg.app{copy}.Class{}", class + 1, rng.u32(..=class));
        for _ in 0..10 {
            let verb = rng.choice(["get", "set", "visit", "is"]).unwrap();
            row!(
                facts,
                "member",
                "org.app{copy}.Class{class}\t{verb}Field{}\t{}",
                rng.u32(..3000),
                rng.u32(1..200)
            );
        }
    }
}

pub fn strata(facts: &mut Facts, copy: u32) {
    // A multiple of 28 keeps the remainders that the rules look at.
    let (rng, first) = (&mut Rng::with_seed(6), copy * 28_000);
    for node in first..first + 20_000 {
        (0..2).for_each(|_| row!(facts, "arc", "{node}\t{}", (node + rng.u32(..200)).min(first + 19_999)));
        (0..node % 2).for_each(|_| row!(facts, "marked0", "{node}"));
    }
}

pub fn reachability(facts: &mut Facts, copy: u32) {
    let (rng, first) = (&mut Rng::with_seed(7), copy * 300_000);
    (0..297_000)
        .for_each(|_| row!(facts, "arc", "{}\t{}", first + rng.u32(..300_000), first + rng.u32(..300_000)));
}

/// Long chains with shortcuts, in which a node reaches about half of its chain.
pub fn demand(facts: &mut Facts, copy: u32) {
    let (rng, first) = (&mut Rng::with_seed(8), copy * 400_000);
    for node in (first..first + 400_000).filter(|node| node % 100_000 < 99_990) {
        row!(facts, "arc", "{node}\t{}", node + 1);
        row!(facts, "arc", "{node}\t{}", node + rng.u32(2..10));
    }
    (0..40).for_each(|_| row!(facts, "root", "{}", first + rng.u32(..400_000)));
}

/// One hierarchy of classes. A method's name all but decides its descriptor, which estimates do not foresee.
pub fn dispatch(facts: &mut Facts, copy: u32) {
    const CLASSES: u32 = 600;
    const VARIABLES: u32 = 30_000;
    let rng = &mut Rng::with_seed(9);
    for class in 0..CLASSES {
        if class > 0 {
            row!(facts, "extends", "{copy}.C{class}\t{copy}.C{}", rng.u32(..class));
        }
        for name in (0..60).filter(|_| class == 0 || rng.u32(..20) == 0) {
            let method = format!("{copy}.C{class}.m{name}");
            row!(facts, "declares", "{copy}.C{class}\t{copy}.m{name}\t{copy}.d{}\t{method}", name / 2);
            row!(facts, "this", "{method}\t{method}/this");
        }
    }
    for var in 0..VARIABLES {
        let earlier = rng.u32(..=var);
        match rng.u32(..10) {
            0..3 => {
                row!(facts, "new", "{copy}.v{var}\t{copy}.o{var}");
                row!(facts, "type_of", "{copy}.o{var}\t{copy}.C{}", rng.u32(..CLASSES));
            }
            3..6 => {
                let name = rng.u32(..60);
                row!(facts, "receiver", "{copy}.s{var}\t{copy}.v{earlier}");
                row!(facts, "site_name", "{copy}.s{var}\t{copy}.m{name}");
                row!(facts, "site_descriptor", "{copy}.s{var}\t{copy}.d{}", name / 2);
                row!(facts, "site_result", "{copy}.s{var}\t{copy}.v{var}");
            }
            _ => {
                for from in [earlier, rng.u32(..VARIABLES)] {
                    row!(facts, "cast", "{copy}.v{var}\t{copy}.v{from}\t{copy}.C{}", rng.u32(..4));
                }
            }
        }
    }
}

pub fn intervals(facts: &mut Facts, copy: u32) {
    let (rng, first) = (&mut Rng::with_seed(10), copy * 100_000_000);
    (0..400_000)
        .for_each(|_| row!(facts, "event", "{}\t{}", first + rng.u32(..100_000_000), rng.u32(..1000)));
    for _ in 0..200_000 {
        let start = first + rng.u32(..99_000_000);
        row!(facts, "window", "{start}\t{}", start + rng.u32(..5000));
    }
}

pub fn unification(facts: &mut Facts, copy: u32) {
    let (rng, first) = (&mut Rng::with_seed(11), copy * 300_000);
    let mut node = || first + rng.u32(..300_000);
    for _ in 0..250_000 {
        row!(facts, "assign", "{}\t{}", node(), node());
        row!(facts, "pointee", "{}\t{}", node(), node());
        row!(facts, "asked", "{}\t{}", node(), node());
    }
}

pub fn wide(facts: &mut Facts, copy: u32) {
    let rng = &mut Rng::with_seed(12);
    for id in copy * 1_000_000..(copy + 1) * 1_000_000 {
        let customer = copy * 50_000 + rng.u32(..50_000);
        let [product, day, quantity, price] = [20_000, 3650, 100, 1000].map(|most| rng.u32(..most));
        row!(facts, "order", "{id}\t{customer}\t{product}\t{day}\t{quantity}\t{price}");
    }
}

/// From the CSV files of `taclog analyze`, with statements and variables numbered as they come.
pub fn liveness(facts: &mut Facts, copy: u32, exported: &Path, is_turned: bool) {
    let rows = |name: &str| {
        csv::Reader::from_path(exported.join(format!("{name}.csv")))
            .unwrap()
            .into_records()
            .map(Result::unwrap)
    };
    let mut numbers = HashMap::new();
    for name in ["statement", "variable"] {
        numbers.extend(rows(name).map(|row| row[0].to_owned()).zip(copy * 300_000..));
    }
    for (from, to, sigil) in [("next_statement", "step", 's'), ("def", "writes", 'v'), ("use", "reads", 'v')]
    {
        let text = facts.0.entry(to).or_default();
        for [a, b] in rows(from).map(|row| [numbers[&row[0]], numbers[&row[1]]]) {
            if is_turned { writeln!(text, "{sigil}{b}\ts{a}") } else { writeln!(text, "{a}\t{b}") }.unwrap();
        }
    }
}
