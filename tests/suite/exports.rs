//! Folders of facts: what is written, and what reads back.

use std::fs;

use itertools::Itertools;

use crate::common::{Folder, assert_contains, assert_same_files, contents, outcome, project};

fn with_programs() -> Folder {
    let folder = Folder::new();
    for name in ["notations.tac", "typed.ll"] {
        folder.write(name, fs::read(project("tests/programs").join(name)).unwrap());
    }
    folder
}

#[test]
fn the_example_export_is_current() {
    let folder = Folder::new();
    folder.write("examples/list.tac", fs::read(project("examples/list.tac")).unwrap());
    folder.taclog("facts examples/list.tac -o export");
    assert_same_files(&folder.path("export"), &project("facts/example"));
}

#[test]
fn an_export_gives_the_same_results_as_its_program() {
    let folder = with_programs();
    for (input, format) in itertools::iproduct!(["notations.tac", "typed.ll"], ["csv", "tsv"]) {
        folder.taclog(&format!("facts {input} -o facts --format {format}"));
        folder.taclog(&format!("analyze {input} -o direct"));
        folder.taclog("analyze facts -o indirect");
        assert_same_files(&folder.path("direct"), &folder.path("indirect"));
        assert_eq!(folder.taclog("analyze facts"), folder.taclog(&format!("analyze {input}")));
    }
}

#[test]
fn the_schema_reads_the_export_as_a_datalog_program() {
    let folder = with_programs();
    for format in ["csv", "tsv"] {
        folder.taclog(&format!("facts notations.tac -o facts --format {format}"));
        folder.write("own.dl", folder.read("facts/schema.dl") + ".printsize function\n");
        assert_eq!(folder.taclog("run own.dl -F facts"), "function\t5\n");
        // The same file works on the program itself.
        assert_contains(&folder.taclog("analyze notations.tac -r own.dl"), "function: 5 rows");
    }
}

#[test]
fn no_field_starts_like_a_formula() {
    let folder = with_programs();
    folder.taclog("facts typed.ll notations.tac -o facts");
    let names = contents(&folder.path("facts")).into_keys().filter(|name| name.ends_with(".csv"));
    let fields: Vec<String> = names.flat_map(|name| folder.csv(&format!("facts/{name}"))).flatten().collect();
    assert!(fields.contains(&"\"=cmd|x\"".to_owned()));
    assert_eq!(
        fields.iter().find(|field| field.starts_with(['=', '+', '-', '@']) && field.parse::<f64>().is_err()),
        None
    );
}

#[test]
fn files_that_a_spreadsheet_saved_again_give_the_same_results() {
    let folder = with_programs();
    folder.taclog("facts notations.tac -o facts");
    folder.taclog("analyze facts -o clean");
    let edges = folder.read("facts/edge.csv");
    let variants = [
        format!("\u{feff}{}", edges.replace('\n', "\r\n")),
        format!("Control flow,\n\n{}\n,\n", edges.replace('\n', "\n\n")),
        edges.replace(',', ";").replace("source;target", "\"Source\";\"TARGET\""),
        edges.lines().map(|line| line.rsplit(',').join(",")).join("\n"),
    ];
    for variant in variants {
        folder.write("facts/edge.csv", variant);
        folder.taclog("analyze facts -o saved");
        assert_same_files(&folder.path("clean"), &folder.path("saved"));
    }
}

#[test]
fn damaged_exports_are_refused() {
    let cases = [
        ("edge.csv", "walk/L2", "walk/L9", "is not an id that the file of `block` declares"),
        ("edge.csv", "source,target\n", "", "expected the header `source,target`"),
        ("statement.csv", ",0,", ",first,", "is not a 32-bit number"),
        ("block.csv", "walk/L2", "walk/L1", "declared twice"),
        (
            "schema.dl",
            "format 4",
            "format 3",
            "no release of taclog wrote format 3; export the program again",
        ),
        ("schema.dl", "format 4", "format 5", "reads facts up to format 4"),
    ];
    let folder = with_programs();
    for (file, old, new, cause) in cases {
        folder.taclog("facts notations.tac -o facts");
        folder.write(&format!("facts/{file}"), folder.read(&format!("facts/{file}")).replacen(old, new, 1));
        let message = folder.refusal("analyze facts");
        assert_contains(&message, cause);
        assert_contains(&message, &format!("{file}:"));
    }
}

#[test]
fn what_a_spreadsheet_has_converted_is_refused_unless_nothing_is_lost() {
    let text = "func march1(%true) { %true = 1234567890123456789i64 + %true; y = 2.0f64; return %true }";
    let folder = Folder::with(&[("a.tac", text)]);
    let analyzed_with = |file: &str, old: &str, new: &str| {
        folder.taclog("facts a.tac -o facts");
        let file = format!("facts/{file}.csv");
        assert_contains(&folder.read(&file), old);
        folder.write(&file, folder.read(&file).replace(old, new));
        outcome(&mut folder.command("taclog", "analyze facts -a constants"))
    };
    let damages = [
        ("constant_number", ",1234567890123456789", ",1.23457E+18"),
        ("constant_number", ",1234567890123456789", ",1234567890123450000"),
        ("variable", ",true\n", ",TRUE\n"),
        ("function", ",march1\n", ",01-Mar\n"),
    ];
    for (file, old, new) in damages {
        let (status, said) = analyzed_with(file, old, new);
        assert!(
            status == Some(1) && said.contains("spreadsheet") && said.contains(&format!("{file}.csv:")),
            "{said}"
        );
    }
    assert_eq!(
        analyzed_with("constant_number", ",2.0\n", ",2\n"),
        (Some(0), folder.taclog("analyze a.tac -a constants"))
    );
}
