//! What LLVM's own passes say of a module, read from what `opt` prints.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::Folder;

/// A function, and two names in it.
pub type Triples = BTreeSet<[String; 3]>;

fn plain(name: &str) -> String {
    name.trim().trim_start_matches(['%', '@']).trim_matches('"').to_owned()
}

fn printed(folder: &Folder, version: u32, pass: &str, file: &str) -> String {
    folder.tool(&format!("opt-{version}"), &format!("-disable-output -passes=print<{pass}> {file}")).1
}

/// Each block with its parent.
pub fn tree(folder: &Folder, version: u32, pass: &str, file: &str) -> Triples {
    let (mut all, mut function, mut path) = (Triples::new(), String::new(), Vec::new());
    for line in printed(folder, version, pass, file).lines() {
        if let Some(name) = line.trim_start_matches("Post").strip_prefix("DominatorTree for function: ") {
            function = name.to_owned();
        } else if let Some((level, rest)) =
            line.trim_start().strip_prefix('[').and_then(|rest| rest.split_once("] "))
        {
            path.truncate(level.parse::<usize>().unwrap() - 1);
            let block = plain(rest.rsplit_once(" {").unwrap().0);
            all.extend(
                path.last()
                    .filter(|parent: &&String| !parent.starts_with("<<"))
                    .map(|parent| [function.clone(), block.clone(), parent.clone()]),
            );
            path.push(block);
        }
    }
    all
}

/// Each block with each member of its frontier.
pub fn frontiers(folder: &Folder, version: u32, file: &str) -> Triples {
    let (mut all, mut function) = (Triples::new(), String::new());
    for line in printed(folder, version, "domfrontier", file).lines() {
        if let Some(name) = line.strip_prefix("DominanceFrontier for function: ") {
            function = name.to_owned();
        } else if let Some((block, members)) =
            line.trim_start().strip_prefix("DomFrontier for BB ").and_then(|rest| rest.split_once(" is:"))
        {
            all.extend(
                members.split(" %").skip(1).map(|member| [function.clone(), plain(block), plain(member)]),
            );
        }
    }
    all
}

fn phis(text: &str) -> Triples {
    let (mut all, mut function, mut block) = (Triples::new(), String::new(), String::new());
    for line in text.lines() {
        if line.starts_with("define ") {
            function = plain(line.split_once('@').unwrap().1.split_once('(').unwrap().0);
        } else if let Some((name, _)) = line.split_once(" = phi ") {
            all.insert([function.clone(), block.clone(), plain(name)]);
        } else if let Some((label, _)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
            block = plain(label);
        }
    }
    all
}

/// Each block with each `alloca` for which mem2reg puts a φ there. The module's values must have names.
pub fn promoted_phis(folder: &Folder, version: u32, file: &str) -> Triples {
    let before = phis(&folder.read(file));
    let after = phis(&folder.tool(&format!("opt-{version}"), &format!("-S -passes=mem2reg {file}")).0);
    // A new φ has the name of its `alloca`, a dot and a number. One with only a number was there before.
    let named_for = |[function, block, phi]: &[String; 3]| {
        Some([function.clone(), block.clone(), phi.rsplit_once('.')?.0.to_owned()])
    };
    after.difference(&before).filter_map(named_for).collect()
}

/// The rows of one of taclog's relations in the same form, going by the `block` and `variable` facts beside it.
pub fn ours(folder: &Folder, relation: &str) -> Triples {
    let names: BTreeMap<String, String> =
        folder.csv("out/function.csv").into_iter().map(|row| (row[0].clone(), plain(&row[1]))).collect();
    let parts = [folder.csv("out/block.csv"), folder.csv("out/variable.csv")].concat();
    let parts: BTreeMap<&String, (&String, String)> =
        parts.iter().map(|row| (&row[0], (&names[&row[1]], plain(&row[2])))).collect();
    let triple = |row: Vec<String>| {
        [
            parts[&row[0]].0.clone(),
            parts[&row[0]].1.clone(),
            parts.get(&row[1]).unwrap_or(&parts[&row[0]]).1.clone(),
        ]
    };
    folder.csv(&format!("out/{relation}.csv")).into_iter().map(triple).collect()
}

/// Each block of each natural loop, after its header.
pub fn loops(folder: &Folder, version: u32, file: &str) -> Triples {
    let (mut all, mut function) = (Triples::new(), String::new());
    for line in printed(folder, version, "loops", file).lines() {
        if let Some(name) = line.strip_prefix("Loop info for function '") {
            function = name.trim_end_matches("':").to_owned();
        } else if let Some((_, members)) = line.split_once(" containing: ") {
            let members =
                Vec::from_iter(members.split(',').map(|member| plain(member.split('<').next().unwrap())));
            all.extend(members.iter().map(|member| [function.clone(), members[0].clone(), member.clone()]));
        }
    }
    all
}

/// A function, and the entries and the blocks of a cycle.
pub type Region = (String, BTreeSet<String>, BTreeSet<String>);

/// The outermost cycles with several entries. Those within them depend on which entry `opt` meets first.
pub fn irreducible_cycles(folder: &Folder, version: u32, file: &str) -> BTreeSet<Region> {
    let (mut all, mut function) = (BTreeSet::<Region>::new(), String::new());
    for line in printed(folder, version, "cycles", file).lines() {
        if let Some(name) = line.strip_prefix("CycleInfo for function: ") {
            function = name.to_owned();
        } else if let Some((entries, others)) =
            line.split_once("entries(").and_then(|(_, rest)| rest.split_once(')'))
        {
            let [entries, others] =
                [entries, others].map(|names| BTreeSet::from_iter(names.split_whitespace().map(plain)));
            if entries.len() > 1
                && !all.iter().any(|(own, _, blocks)| *own == function && blocks.is_superset(&entries))
            {
                all.insert((function.clone(), entries.clone(), &entries | &others));
            }
        }
    }
    all
}
