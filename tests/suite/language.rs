//! Each file in `tests/language` holds programs, with a line of `---` between them. A comment that starts
//! with `//=` gives all rows of an output, which were worked out from the language's definition.

use std::fs;

use itertools::Itertools;

use crate::common::{Folder, assert_contains, files_in, project};

#[test]
fn programs_give_the_rows_that_they_state() {
    for path in files_in(&project("tests/language")) {
        for case in fs::read_to_string(&path).unwrap().split("\n---\n") {
            let expected: Vec<(&str, &str)> =
                case.lines().filter_map(|line| line.strip_prefix("//= ")?.split_once(':')).collect();
            let folder = Folder::with(&[(
                "case.dl",
                &format!("{case}\n.output {}", expected.iter().map(|(name, _)| name).join(", ")),
            )]);
            folder.taclog("run case.dl");
            for (name, rows) in expected {
                assert_eq!(
                    folder.read(&format!("{name}.csv")).replace('\t', " ").lines().join("; "),
                    rows.trim(),
                    "{name} in:\n{case}"
                );
            }
        }
    }
}

#[test]
fn files_are_included_from_beside_and_from_folders_and_only_once() {
    let folder = Folder::with(&[
        (
            "rules/main.dl",
            "#include \"once.dl\"\n#include \"once.dl\"\n#include <far.dl>\n.include \"dotted.dl\"\n.include \"dotted.dl\"\n.output a\n#ifdef EXTRA\na(EXTRA).\n#endif",
        ),
        ("rules/once.dl", "\u{feff}#pragma once\r\n.decl a(x: number)\r\n#define FACT(x) \\\r\n a(x).\r\n"),
        ("rules/dotted.dl", ".once\n.decl b(x: number)\nb(3). a(x) :- b(x).\n.include \"dotted.dl\""),
        ("elsewhere/far.dl", "\nFACT(__LINE__)"),
    ]);
    folder.taclog("run rules/main.dl -I elsewhere -M EXTRA=7");
    assert_eq!(folder.read("a.csv"), "2\n3\n7\n");

    folder.write("elsewhere/far.dl", "// first\n\nFACT(\"text\")");
    assert_contains(&folder.refusal("run rules/main.dl -I elsewhere"), "elsewhere/far.dl:3:");
    assert_contains(&folder.refusal("run rules/main.dl"), "rules/main.dl:3:");
}

#[test]
fn pragmas_give_way_to_the_command_line() {
    let rules =
        ".pragma \"fact-dir\" \"given\"\n.pragma \"output-dir\" \"out\"\n.decl a(x: number) input output";
    let folder = Folder::with(&[("a.dl", rules), ("given/a.facts", "1"), ("other/a.facts", "2")]);
    folder.taclog("run a.dl");
    assert_eq!(folder.read("out/a.csv"), "1\n");
    folder.taclog("run a.dl -F other");
    assert_eq!(folder.read("out/a.csv"), "2\n");
}

#[test]
fn legacy_programs_may_put_a_value_in_a_narrower_type() {
    let folder = Folder::with(&[(
        "old.dl",
        ".type Name\n.decl a(x: symbol) .decl b(x: Name) .printsize b\na(\"x\"). b(x) :- a(x).",
    )]);
    assert_contains(&folder.refusal("run old.dl"), "as(…, Name)");
    assert_eq!(folder.taclog("run old.dl --legacy"), "b\t1\n");
}

#[test]
fn the_options_that_scripts_pass_to_souffle_are_accepted() {
    let folder = Folder::with(&[
        ("in/a.facts", "1\n"),
        ("p.dl", ".decl a, b(x: number) .input a .output b\nb(1) :- a(x)."),
    ]);
    let options = "-v -W all --wno=all -m * --magic-transform-exclude=a --inline-exclude=a --no-preprocessor";
    let (_, warnings) =
        folder.tool(env!("CARGO_BIN_EXE_taclog"), &format!("run p.dl {options} -P fact-dir:in"));
    assert_eq!((folder.read("b.csv"), warnings), ("1\n".into(), String::new()));

    folder.write("p.dl", "#define ONE 1\n.decl b(x: number) .output b\nb(ONE).");
    folder.taclog("run p.dl");
    assert_contains(&folder.refusal("run p.dl --no-preprocessor"), "p.dl:1:");
}
