//! `taclog compile` and `--engine`, as far as that needs no build. `tests/generated` builds and runs the code.

use std::fs;

use crate::common::{Folder, assert_contains, assert_same_files, project};

#[test]
fn what_a_target_lacks_is_named_with_its_line() {
    for (target, line, feature) in [
        ("crepe", ".decl c(x: number min)  c(x) :- b(x).  a(x) :- c(x).", "a lattice column"),
        ("ascent", "a(autoinc()) :- b(_).", "`autoinc()`"),
        ("ascent", ".decl c(x: number, y: number) choice-domain x  a(x) :- c(x, _).", "`choice-domain`"),
    ] {
        let rules = format!(".decl a, b(x: number) .input b .output a\n{line}");
        let said = Folder::with(&[("a.dl", &rules)]).refusal(&format!("compile a.dl --to {target}"));
        assert_contains(&said, &format!("cannot express {feature}"));
        assert_contains(&said, "a.dl:2:");
    }
}

#[test]
fn generated_files_are_current() {
    for (path, arguments) in [
        ("src/analysis/second_opinion/on_ascent.rs", "-a reaching,liveness,dominance,phi --to ascent"),
        ("src/analysis/second_opinion/on_crepe.rs", "-a reaching,liveness,dominance,phi --to crepe"),
        ("examples/ascent/rules.rs", "reachable.dl --to ascent"),
        ("examples/crepe/rules.rs", "reachable.dl --to crepe"),
    ] {
        let folder =
            Folder::with(&[("reachable.dl", &fs::read_to_string(project("examples/reachable.dl")).unwrap())]);
        let root = if path.starts_with("src") { "crate" } else { "taclog" };
        let code = folder.taclog(&format!("compile {arguments} --support {root}::datalog::emit::support"));
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            fs::write(project(path), &code).unwrap();
        }
        assert!(
            code == fs::read_to_string(project(path)).unwrap(),
            "{path} is stale: run `UPDATE_GENERATED=1 cargo test generated`"
        );
    }
}

#[test]
#[cfg(all(feature = "ascent", feature = "crepe"))]
fn three_engines_write_the_same_files_for_the_examples() {
    let programs =
        ["examples", "tests/programs"].map(|folder| crate::common::files_in(&project(folder))).concat();
    let is_program = |path: &&std::path::PathBuf| {
        path.extension().is_some_and(|end| end == "tac" || end == "ll")
            || path.starts_with(project("examples"))
                && path.extension().is_some_and(|end| end == "c" || end == "json")
    };
    for path in programs.iter().filter(is_program) {
        let name = path.file_name().unwrap().to_str().unwrap();
        for options in
            ["", "-a liveness"].into_iter().filter(|options| options.is_empty() || name.ends_with(".tac"))
        {
            let folder = Folder::with(&[(name, &fs::read_to_string(path).unwrap())]);
            let analyze = |engine: &str| {
                let command = format!("analyze {name} {options} --engine {engine}");
                [folder.taclog(&command), folder.taclog(&format!("{command} -o {engine}"))]
            };
            let ours = analyze("taclog");
            for engine in ["ascent", "crepe"] {
                assert_eq!(ours, analyze(engine), "{name} on {engine}");
                assert_same_files(&folder.path("taclog"), &folder.path(engine));
            }
        }
    }
}

#[test]
#[cfg(feature = "crepe")]
fn what_another_engine_lacks_is_left_to_ours_and_named() {
    let folder = Folder::with(&[
        ("a.tac", "x = 1\nL: x = x + 1\nif x < 9 goto L\nreturn x"),
        ("own.dl", ".decl live(v: Var) .output live\nlive(v) :- live_in(_, v)."),
    ]);
    let command = "analyze a.tac -a liveness,control-dependence -r own.dl";
    let (printed, said) = folder.tool("taclog", &format!("{command} --engine crepe"));
    assert_eq!(
        said,
        "note: crepe computes live_in, live_out\nnote: taclog's engine computes control_dependent, live\n"
    );
    assert_eq!(printed, folder.taclog(command));
}
