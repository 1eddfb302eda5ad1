//! The command line: options, exit statuses and what is written where.

use crate::common::{Folder, assert_contains, assert_same_files, contents};

const PROGRAM: &str = "
func first(a) {
    p = new
    p->next = p
    b = a + 1
    return b
}
func second(c) {
    d = first(c)
    return d
}";

fn folder(rules: &str) -> Folder {
    Folder::with(&[("program.tac", PROGRAM), ("own.dl", rules)])
}

fn names(folder: &Folder, within: &str) -> Vec<String> {
    contents(&folder.path(within)).into_keys().collect()
}

fn first_fields(folder: &Folder, file: &str) -> Vec<String> {
    let mut fields: Vec<String> = folder.csv(file).into_iter().map(|mut row| row.swap_remove(0)).collect();
    fields.dedup();
    fields
}

#[test]
fn only_the_chosen_outputs_are_written() {
    let folder = folder(".decl calls(callee: symbol) .output calls\ncalls(f) :- direct_call(_, f).");
    folder.taclog("analyze program.tac -a liveness -o shipped");
    assert_eq!(names(&folder, "shipped"), ["live_in.csv", "live_out.csv"]);
    folder.taclog("analyze program.tac -r own.dl -o own");
    assert_eq!(contents(&folder.path("own")), [("calls.csv".to_owned(), b"callee\nfirst\n".to_vec())].into());
    folder.taclog("analyze program.tac --only idom,edge -o some");
    assert_eq!(names(&folder, "some"), ["edge.csv", "idom.csv"]);
}

#[test]
fn the_heap_is_written_at_stores_and_returns_but_rules_see_all_of_it() {
    let folder = folder(".decl tree(stmt: Stmt) .output tree\ntree(s) :- shape(s, _, \"Tree\").");
    for options in ["-a shape", "-a shape -r own.dl"] {
        folder.taclog(&format!("analyze program.tac {options} --function first -o out"));
        assert_eq!(first_fields(&folder, "out/shape.csv"), ["first:2", "first:4"]);
    }
    assert_eq!(first_fields(&folder, "out/tree.csv"), ["first:1"]);
    folder.taclog("analyze program.tac -a shape --function first --every-statement -o out");
    assert_eq!(
        first_fields(&folder, "out/shape.csv"),
        ["first:arg1", "first:1", "first:2", "first:3", "first:4"]
    );
}

#[test]
fn one_function_has_the_rows_that_it_has_in_the_whole() {
    let folder = folder("");
    folder.taclog("analyze program.tac -o all");
    folder.taclog("analyze program.tac --function second -o one");
    for name in names(&folder, "all") {
        let mut expected = folder.csv(&format!("all/{name}"));
        expected.retain(|row| row[0].starts_with("second"));
        assert_eq!(folder.csv(&format!("one/{name}")), expected, "{name}");
    }
    assert_contains(&folder.refusal("analyze program.tac --function secnd"), "did you mean `second`?");
}

#[test]
fn a_relation_of_the_user_does_not_change_a_shipped_one() {
    let folder = folder(".decl def(x: number) .output def\ndef(1).");
    folder.taclog("analyze program.tac -a liveness,reaching -o plain");
    folder.taclog("analyze program.tac -a liveness,reaching -r own.dl -o mixed");
    assert_eq!(folder.read("mixed/def.csv"), "x\n1\n");
    assert_eq!(folder.read("mixed/def_use.csv"), folder.read("plain/def_use.csv"));
    folder.write("own.dl", ".output edge\nedge(b, b) :- block(b, _, _).");
    assert_contains(&folder.refusal("analyze program.tac -r own.dl"), "cannot add to it");
}

#[test]
fn rules_can_read_facts_of_their_own() {
    let folder = folder(
        ".decl banned(f: symbol) .input banned\n.decl hit(s: Stmt) .output hit\nhit(s) :- banned(f), direct_call(s, f).",
    );
    folder.write("lists/banned.facts", "first\r\ngets\r\n");
    folder.taclog("analyze program.tac -r own.dl -F lists -o out");
    assert_eq!(first_fields(&folder, "out/hit.csv"), ["second:1"]);
}

#[test]
fn statics_of_one_name_stay_apart() {
    let text = |caller| format!("static func helper() {{ return }}\nfunc {caller}() {{ helper() }}");
    let folder = Folder::with(&[("a.tac", &text("a")), ("b.tac", &text("b"))]);
    folder.taclog("facts a.tac b.tac -o facts");
    assert_eq!(folder.read("facts/direct_call.csv"), "stmt,callee\na:1,helper\nb:1,helper~2\n");
    assert_contains(&folder.refusal("facts a.tac a.tac -o twice"), "already defined at a.tac:2");
}

#[test]
fn a_large_program_is_summed_up() {
    let folder = Folder::with(&[("large.tac", &"x = x + 1\nunknown \"magic\"(x)\n".repeat(600))]);
    let printed = folder.taclog("analyze large.tac");
    assert_contains(&printed, "--function NAME");
    assert_contains(&printed, "1,201 statements, 600 unmodelled (magic: 600)");
    assert!(printed.lines().count() < 30);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let folder = folder("");
    assert_eq!(
        folder.taclog("analyze program.tac -j1 -o one"),
        folder.taclog("analyze program.tac -j4 -o four")
    );
    assert_same_files(&folder.path("one"), &folder.path("four"));
}

#[test]
fn run_has_the_files_and_defaults_of_souffle() {
    let rules = ".decl link, path(a: symbol, b: symbol)\n.input link\n.output path\n.printsize path
        path(a, b) :- link(a, b).\npath(a, c) :- path(a, b), link(b, c).";
    let folder = Folder::with(&[("paths.dl", rules), ("link.facts", "b\tc\na\tb")]);
    assert_eq!(folder.taclog("run paths.dl"), "path\t3\n");
    assert_eq!(folder.read("path.csv"), "a\tb\na\tc\nb\tc\n");
}

#[test]
fn no_output_replaces_an_input_and_then_none_is_written() {
    let rules = ".decl a, b(x: number)\n.input a(filename=\"a.csv\")\n.output b, a\nb(x) :- a(x).";
    let folder = Folder::with(&[("copy.dl", rules), ("a.csv", "2\n1\n")]);
    assert_contains(&folder.refusal("run copy.dl"), "would replace an input");
    assert_eq!(names(&folder, ""), ["a.csv", "copy.dl"]);
    assert_eq!(folder.read("a.csv"), "2\n1\n");
}

#[test]
fn wrong_usage_has_status_two() {
    for arguments in [
        "",
        "analyze",
        "facts program.tac",
        "show program.tac --as poem",
        "analyze program.tac -a livenes",
        "rules nothing",
    ] {
        assert_eq!(folder("").attempt("taclog", arguments).status.code(), Some(2), "{arguments}");
    }
}

#[test]
fn rules_are_listed_and_printed() {
    assert_contains(&folder("").taclog("rules"), "live_in(block, var)");
    assert_eq!(
        folder("").taclog("rules liveness"),
        std::fs::read_to_string(crate::common::project("rules/dataflow/liveness.dl")).unwrap()
    );
}

#[test]
fn a_rule_without_a_fixed_point_is_stopped_and_named() {
    let rules = ".decl n, small(x: number) .output n\nn(0).\nsmall(x) :- n(x), x = 0.\nn(x) :- small(x).\nn(x + 64) :- n(x).";
    for (option, cause) in
        [("--timeout 0.3", "`--timeout` of 0.3 s"), ("--max-memory 60", "`--max-memory` of 60.0 MiB")]
    {
        for command in ["run own.dl -D out", "analyze program.tac -r own.dl -o out"] {
            let folder = folder(rules);
            let message = folder.refusal(&format!("{command} {option}"));
            [cause, "adding to `n`", "own.dl:5:"].iter().for_each(|part| assert_contains(&message, part));
            assert!(!folder.path("out").exists());
        }
    }
}

#[test]
fn check_only_checks() {
    let folder = folder(
        ".functor f(x: number): number\n.decl a(x: number) .input a .output a\na(@f(i)) :- statement(_, _, i, _).",
    );
    assert_eq!(folder.tool("taclog", "check own.dl"), (String::new(), String::new()));
    assert_eq!(names(&folder, ""), ["own.dl", "program.tac"]);
    folder.write("own.dl", ".decl a(b: Block)\na(b) :- livein(b, _).");
    assert_contains(&folder.refusal("check own.dl"), "did you mean `live_in`?");
}
