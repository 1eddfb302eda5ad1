//! What `taclog compile` prints is built with Cargo, run, and compared with taclog's own engine.

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "only the text of a program is needed here")]
#[path = "../suite/engine/model.rs"]
mod model;
#[path = "../suite/engine/random.rs"]
mod random;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use fastrand::Rng;

use common::{Folder, assert_contains, assert_same_files, files_in, project};

/// Names that Rust or the macros have a use for, and text that would be code if it were not escaped.
const HOSTILE: &str = r#"
    .type Self = [fn: number, type: symbol]
    .type Option = Some { box: Self } | None {}
    .decl use, Use, use_, match_, Crepe, Rules, inputs, run(self: symbol, super: number)
    .decl struct(crate: Option)
    .input use
    .output Use, use_, match_, Crepe, Rules, inputs, run, struct
    Use("\"); panic!(\"{}", 1). Use("*/ \\ {0} é", 2).
    Use(loop, in) :- use(loop, in), loop != "\"".
    use_(ref, Ref) :- Use(ref, Ref).
    match_(cat(functors, "'"), support + 1) :- use_(functors, support).
    Crepe(None, Some), Rules(None, Some) :- match_(None, Some), !use(None, _).
    inputs(rules, given) :- Crepe(rules, given), Rules(rules, given).
    run(x, 1) :- inputs(x, _), match("[*].*", x).
    struct($Some([let, mut])), struct($None()) :- use(mut, let)."#;

/// Each aggregate, over groups that may be empty, in several stages and inside a recursion.
const AGGREGATES: &str = r#"
    .decl edge(from: number, to: number)
    edge(1, 2). edge(1, 3). edge(2, 3). edge(3, 4). edge(4, 4). edge(5, 1).
    .decl node, small, walk(x: number)
    .decl degree, total, least, busier, finished, next(x: number, n: number)
    .decl average(x: number, mean_: float)
    .decl never()
    .output small, walk, degree, total, least, busier, average, finished, next
    node(x) :- x = range(0, 7).
    degree(x, n) :- node(x), n = count : edge(x, _).
    total(x, n) :- node(x), n = sum y : edge(x, y).
    least(x, n) :- node(x), n = min y : edge(x, y).
    average(x, m) :- node(x), m = mean to_float(y) : edge(x, y).
    busier(x, n) :- degree(x, d), n = count : { degree(_y, e), e > d }.
    small(n) :- n = max k : busier(_, k); n = count : edge(1, _); n = count : never().
    finished(x, n) :- node(x), n = count : edge(x, x), 1 = count : edge(x, _).
    next(x, z) :- node(x), y = max k : edge(x, k), edge(y, z).
    next(x, z) :- edge(x, 1), y = range(x - 3, x - 1), edge(y, z).
    walk(5).
    walk(y) :- walk(x), y = max z : edge(x, z)."#;

/// A crate with a module for each program and target. `PROGRAM` chooses the `main` to run.
struct Build {
    folder: Folder,
    /// The program and the module.
    modules: Vec<(String, String)>,
}

impl Build {
    /// False if the target refuses the program.
    fn add(&mut self, name: &str, rules: &str, target: &str) -> bool {
        self.folder.write(&format!("{name}.dl"), rules);
        self.add_compiled(name, &format!("{name}.dl"), target)
    }

    fn add_compiled(&mut self, name: &str, arguments: &str, target: &str) -> bool {
        let support = if self.modules.is_empty() {
            String::new()
        } else {
            format!("--support crate::{}::support", self.modules[0].1)
        };
        let output =
            self.folder.attempt("taclog", &format!("compile {arguments} --to {target} --main {support}"));
        if !output.status.success() {
            assert_contains(&String::from_utf8_lossy(&output.stderr), "cannot express");
            return false;
        }
        let module = format!("{name}_{}", target.replace('-', "_"));
        let code = String::from_utf8(output.stdout).unwrap().replace("\nfn main", "\npub fn main");
        self.folder.write(&format!("src/{module}.rs"), code);
        self.modules.push((name.to_owned(), module));
        true
    }

    /// Gives the path of the binary.
    fn finish(&self, package: &str) -> String {
        let names = || self.modules.iter().map(|(_, module)| module);
        let declarations: String = names().map(|name| format!("mod {name};\n")).collect();
        let arms: String = names().map(|name| format!("{name:?} => {name}::main(),\n")).collect();
        let main = format!(
            "fn main() -> std::process::ExitCode {{ match &*std::env::var(\"PROGRAM\").unwrap() {{ {arms} _ => panic!() }} }}"
        );
        self.folder.write("src/main.rs", format!("#![deny(warnings)]\n{declarations}{main}"));
        let manifest = "edition = \"2024\"\n[workspace]\n[profile.dev]\ndebug = false\nincremental = false\n[dependencies]";
        self.folder.write(
            "Cargo.toml",
            format!("[package]\nname = {package:?}\n{manifest}\nascent = \"0.8.1\"\ncrepe = \"0.2.0\"\nrustc-hash = \"2.1.5\"\nregress = \"0.12.0\""),
        );
        self.folder.tool(
            "rustfmt",
            &names().fold("--edition 2024 --check".into(), |all, name| format!("{all} src/{name}.rs")),
        );
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        let built =
            self.folder.command(env!("CARGO"), "build").env("CARGO_TARGET_DIR", &target).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        target.join("debug").join(package).display().to_string()
    }
}

#[test]
fn three_engines_agree() {
    let mut build = Build {
        folder: Folder::with(&[("use.facts", "\u{feff}a\t1\r\n\r\nb c\t-2\r\na\t1")]),
        modules: Vec::new(),
    };
    for target in ["ascent", "ascent-par", "crepe"] {
        assert!(build.add("hostile", HOSTILE, target));
    }
    for target in ["ascent", "crepe"] {
        assert!(build.add("aggregates", AGGREGATES, target));
    }
    let mut with_aggregates = 0;
    for seed in 0..32 {
        let rules = random::program(&mut Rng::with_seed(seed)).to_string();
        let name = format!("random{seed}");
        let is_taken = build.add(&name, &rules, "ascent");
        assert_eq!(build.add(&name, &rules, "crepe"), is_taken, "{rules}");
        with_aggregates += usize::from(is_taken && rules.contains(": {"));
    }
    assert!(with_aggregates >= 8, "{with_aggregates}");

    let (binary, folder) = (build.finish("programs"), &build.folder);
    let run = |module: &str, arguments: &str| {
        folder.command(&binary, arguments).env("PROGRAM", module).output().unwrap()
    };
    for (name, module) in &build.modules {
        folder.taclog(&format!("run {name}.dl -D {name}"));
        let output = run(module, &format!("-D {module}"));
        assert!(output.status.success(), "{module}: {}", String::from_utf8_lossy(&output.stderr));
        assert_same_files(&folder.path(name), &folder.path(module));
    }
    assert_eq!(run("hostile_crepe", "-D-").stdout, folder.taclog("run hostile.dl -D-").as_bytes());

    folder.write("bad/use.facts", "a\t1\nb\tx\n");
    let output = run("hostile_ascent", "-F bad -D none");
    assert_contains(&String::from_utf8_lossy(&output.stderr), "use.facts:2");
    assert!(output.status.code() == Some(1) && !folder.path("none").exists());
}

#[test]
fn ascent_agrees_on_shape() {
    let mut build = Build { folder: Folder::new(), modules: Vec::new() };
    assert!(build.add_compiled("shape", "-a shape", "ascent"));
    let binary = build.finish("shape");

    let mut compared = 0;
    let programs = ["examples", "tests/programs"].map(|folder| files_in(&project(folder))).concat();
    let is_program = |path: &Path| {
        path.extension().is_some_and(|end| end == "tac" || end == "ll") || path.ends_with("sum.c")
    };
    for path in programs.iter().filter(|path| is_program(path)) {
        let name = path.file_name().unwrap().to_str().unwrap();
        let folder = Folder::with(&[(name, &fs::read_to_string(path).unwrap())]);
        folder.taclog(&format!("analyze {name} -a shape --every-statement -o ours"));
        folder.taclog(&format!("facts {name} --format tsv -o facts"));
        let output =
            folder.command(&binary, "-F facts -D theirs").env("PROGRAM", "shape_ascent").output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
        for relation in ["direction", "interference", "shape", "shape_cause", "coarse_function"] {
            let ours = BTreeSet::from_iter(
                folder.csv(&format!("ours/{relation}.csv")).iter().map(|row| row.join("\t")),
            );
            let theirs =
                BTreeSet::from_iter(folder.read(&format!("theirs/{relation}.csv")).lines().map(String::from));
            assert_eq!(ours, theirs, "{relation} of {name}");
            compared += ours.len();
        }
    }
    assert!(compared > 200, "{compared}");
}
