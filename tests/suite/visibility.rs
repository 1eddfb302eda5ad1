//! Public and private relations, in the shipped rules and in the user's.

use std::fs;

use crate::common::{Folder, assert_contains, project};

const LOOP: &str = "x = 1\nL: x = x + 1\nif x < 9 goto L\nreturn x";

#[test]
fn a_private_shipped_relation_is_refused_wherever_rows_are_asked_for() {
    let folder = Folder::with(&[
        ("a.tac", LOOP),
        ("body.dl", ".decl a(v: Var) .output a\na(v) :- crosses_blocks(v)."),
        ("negated.dl", ".decl a(v: Var) .output a\na(v) :- variable(v, _, _), !crosses_blocks(v)."),
        ("output.dl", "\n.output crosses_blocks"),
    ]);
    for (command, place) in [
        ("analyze a.tac -r body.dl", "body.dl:2:"),
        ("check negated.dl", "negated.dl:2:"),
        ("analyze a.tac -r output.dl", "output.dl:2:"),
        ("query a.tac -e crosses_blocks", "-e:1:"),
        ("analyze a.tac --only crosses_blocks", ""),
    ] {
        let said = folder.refusal(command);
        for part in [
            place,
            "`crosses_blocks` is private",
            "nearest public relation is `phi",
            "rules --copy crosses_blocks",
        ] {
            assert_contains(&said, part);
        }
    }
    // One that the library's folders share, and one of an instance.
    for name in ["assigned_at", "liveness.block_in"] {
        assert_contains(&folder.refusal(&format!("query a.tac -e {name}")), "is private");
    }
}

#[test]
fn why_and_profile_show_private_relations() {
    let folder = Folder::with(&[("a.tac", LOOP)]);
    assert_contains(
        &folder.taclog("why a.tac -e crosses_blocks"),
        "crosses_blocks(\"main%x\")  by rules/dataflow/phi.dl:",
    );
    assert_contains(&folder.tool("taclog", "analyze a.tac -a phi --profile=all").1, "crosses_blocks");
}

#[test]
fn a_copy_of_a_relation_has_the_rows_of_the_original() {
    let folder = Folder::with(&[("sum.c", &fs::read_to_string(project("examples/sum.c")).unwrap())]);
    // Each rests on private relations: plain ones, an instance of a component, a lattice, and the heap's.
    for name in ["def_use", "idom", "value_number", "executable_edge", "points_to", "shape"] {
        folder.write("copy.dl", folder.taclog(&format!("rules --copy {name}")) + &format!(".output {name}"));
        folder.taclog(&format!("analyze sum.c --only {name} --every-statement -o original"));
        folder.taclog("analyze sum.c -r copy.dl -o copy");
        let rows = folder.csv(&format!("copy/{name}.csv"));
        assert!(!rows.is_empty(), "{name}");
        assert_eq!(rows, folder.csv(&format!("original/{name}.csv")), "{name}");
    }
    // The first two share a helper, and the last is `inline`.
    folder.write("several.dl", folder.taclog("rules --copy temporary_phi,versioned,offset_sum"));
    folder.taclog("check several.dl");
    assert_contains(&folder.refusal("rules --copy edge"), "is a fact");
    assert_contains(&folder.refusal("rules --copy nothing"), "there is no relation");
}

#[test]
fn two_files_keep_their_helpers_apart() {
    let folder = Folder::with(&[
        ("a.tac", LOOP),
        (
            "one.dl",
            ".decl one(x: number) public\n.decl helper, reachable(x: number)\nreachable(1). helper(x) :- reachable(x). one(x) :- helper(x).",
        ),
        (
            "two.dl",
            ".decl two(x: symbol) public\n.decl helper(x: symbol)\nhelper(\"b\"). two(x) :- helper(x).",
        ),
        (
            "all.dl",
            ".decl all(x: number, y: symbol, blocks: number) .output all\nall(x, y, n) :- one(x), two(y), n = count : reachable(_).",
        ),
        ("nosy.dl", ".decl nosy(x: number) .output nosy\nnosy(x) :- helper(x)."),
        ("twice.dl", ".decl a(x: number) public\n.decl a(x: number)"),
    ]);
    folder.taclog("analyze a.tac -r one.dl -r two.dl -r all.dl -o out");
    assert_eq!(folder.csv("out/all.csv"), [["1", "b", "3"]]);
    let said = folder.refusal("check one.dl nosy.dl");
    assert_contains(&said, "`helper` is private to another file");
    assert_contains(&said, "nosy.dl:2:");
    assert_contains(&folder.refusal("check twice.dl"), "declared twice");
}

#[test]
fn the_words_stay_free_for_souffle_programs() {
    let folder = Folder::with(&[
        (
            "shared.dl",
            ".decl public(x: number)\npublic(1).\n.decl internal(x: number)\ninternal(x) :- public(x).",
        ),
        ("main.dl", ".include \"shared.dl\"\n.decl a(x: number) .output a\na(x) :- internal(x), public(x)."),
    ]);
    folder.taclog("run main.dl");
    assert_eq!(folder.read("a.csv"), "1\n");
}

#[test]
fn each_example_that_opens_the_reference_finds_something() {
    let folder = Folder::with(&[("sum.c", &fs::read_to_string(project("examples/sum.c")).unwrap())]);
    let page = fs::read_to_string(project("docs/relations.md")).unwrap();
    let opening = page.split("\n## Facts").next().unwrap();
    let rows = Vec::from_iter(opening.lines().filter(|line| line.starts_with("| `")));
    assert_eq!(rows.len(), 20);
    for row in rows {
        let cells = Vec::from_iter(row.split('`'));
        assert_contains(cells[3], &format!("{}(", cells[1]));
        let output = folder.command("taclog", "query sum.c --format csv -e").arg(cells[3]).output().unwrap();
        assert!(String::from_utf8(output.stdout).unwrap().lines().count() > 1, "{row}");
    }
}
