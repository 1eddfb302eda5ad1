//! Findings. In a file of `tests/checks`, a comment `finds: CHECK` stands on each line that must have one. Every
//! other line is a near miss.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::common::{Folder, assert_contains, files_in, project};

const SOURCES_AND_SINKS: &str = r#"taint_source("getenv"). taint_source("source"). taint_source_argument("fgets", 0).
    taint_sink("system"). taint_sink("sink"). taint_sink_argument("printf", 0). taint_sanitizer("escape")."#;

#[test]
fn each_fixture_has_exactly_its_findings() {
    for path in files_in(&project("tests/checks")) {
        let (name, text) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let folder = Folder::with(&[(name, &text), ("taint.dl", SOURCES_AND_SINKS)]);
        let printed = folder.taclog(&format!("analyze {name} -a checks,taint -r taint.dl --format json"));
        let findings = serde_json::from_str::<Value>(&printed).unwrap()["findings"].take();
        let found = findings
            .as_array()
            .unwrap()
            .iter()
            .map(|each| (each["line"].as_u64().unwrap(), each["check"].as_str().unwrap()));
        let marked = (1..)
            .zip(text.lines())
            .filter_map(|(number, line)| Some((number, line.split_once("finds: ")?.1)));
        let expected = BTreeSet::from_iter(
            marked.flat_map(|(number, checks)| checks.split(' ').map(move |check| (number, check))),
        );
        assert!(!expected.is_empty());
        assert_eq!(
            Vec::from_iter(BTreeSet::from_iter(found).symmetric_difference(&expected)),
            [&(0, ""); 0],
            "{name}"
        );
    }
}

const PROGRAM: &str = "void f(int);\nint main(void) {\n\tint x; /* é */ f(x);\n}";
const OWN: &str = "finding(\"own\", s, \"calls {f}\") :- direct_call(s, \"f\").";

#[test]
fn findings_print_as_warnings_and_deny_fails() {
    let folder =
        Folder::with(&[("a.c", PROGRAM), ("fine.c", "int main(void) { return 0; }"), ("own.dl", OWN)]);
    let warning = "a.c:3:18: warning: `x` is read before it is assigned [uninitialized-use]\n    3 |     int x; /* é */ f(x);\n      |                    ^\n";
    assert_contains(&folder.taclog("analyze a.c -a checks"), warning);
    assert_contains(&folder.refusal("analyze a.c -a checks --deny"), "--deny");
    assert_contains(&folder.taclog("analyze fine.c -a checks --deny"), "0 findings");
    assert_eq!(folder.attempt("taclog", "analyze a.c --deny").status.code(), Some(2));

    assert_contains(
        &folder.taclog("analyze a.c -r own.dl"),
        "calls {f} [own]\n    3 |     int x; /* é */ f(x);\n      |                    ^\n\n1 finding\n",
    );
    folder.taclog("analyze a.c -r own.dl -a checks -o out");
    assert_eq!(folder.csv("out/finding.csv").len(), 2);
    assert_contains(&folder.tool("taclog", "analyze a.c -a taint").1, "names a source and a sink");
}

#[test]
fn sarif_counts_characters_and_escapes_its_uris() {
    let folder = Folder::with(&[("a#1.c", PROGRAM), ("own.dl", OWN)]);
    let log: Value = serde_json::from_str(&folder.taclog("analyze a#1.c -r own.dl --format sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(result["message"]["text"], "calls {{f}}");
    let expected = serde_json::json!({ "artifactLocation": { "uri": "a%231.c" }, "region": { "startLine": 3, "startColumn": 17 } });
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
}
