//! What an evaluation tells of itself: notes on empty outputs, profiles and traces.

use crate::common::{Folder, assert_contains, contents};

const PATHS: &str = ".decl edge, path(a: number, b: number)
edge(1, 2). edge(2, 3). edge(3, 4).
.output path
path(a, b) :- edge(a, b).
path(a, c) :- path(a, b), edge(b, c).
";

#[test]
fn an_empty_output_gets_the_literal_that_first_matched_nothing() {
    let rules = "\
.decl none, start(a: number) .output none, start
none(a) :- edge(a, b),
    path(b, a), a > 0.
none(a) :- edge(a, 9).
none(a) :- edge(a, _), a > 3.
none(a) :- none(b), edge(b, a).
start(a) :- none(a).";
    let folder = Folder::with(&[("p.dl", &format!("{PATHS}{rules}"))]);
    let expected = "\
p.dl:8: note: `none` is empty: `path(b, a)` matches nothing together with the literals before it
p.dl:9: note: `none` is empty: `edge(a, 9)` matches nothing
p.dl:10: note: `none` is empty: `a > 3` matches nothing together with the literals before it
p.dl:12: note: `start` is empty: `none(a)` matches nothing, as `none` has no rows
";
    assert_eq!(folder.tool("taclog", "run p.dl").1, expected);
    assert_eq!(folder.tool("taclog", "run p.dl -w").1, "");

    folder.write("p.tac", "x = 1");
    folder.write("own.dl", "finding(\"call\", s, \"here\") :- direct_call(s, \"gets\").");
    assert_contains(
        &folder.tool("taclog", "analyze p.tac -r own.dl").1,
        "own.dl:1: note: `finding` is empty",
    );
    assert_eq!(folder.tool("taclog", "analyze p.tac -a phi,checks").1, "");
}

/// The tuples on the line of a profile that ends so.
fn tuples(profile: &str, ending: &str) -> usize {
    let line = profile.lines().find(|line| line.ends_with(ending)).unwrap_or_else(|| panic!("{profile}"));
    line.split_whitespace().nth(1).unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn a_profile_has_the_tuples_and_the_plan_of_each_rule() {
    let folder = Folder::with(&[("p.dl", PATHS)]);
    let (printed, profile) = folder.tool("taclog", "run p.dl -D- --profile");
    assert_eq!(printed, folder.taclog("run p.dl -D-"));
    assert_eq!(["  path", "p.dl:4", "p.dl:5"].map(|ending| tuples(&profile, ending)), [6, 3, 3]);
    assert_contains(&profile, "new path(");
}

const ENDLESS: &str = ".decl n(x: number) .output n\nn(0).\nn(x + 1) :- n(x).";

#[test]
fn a_profile_comes_after_a_timeout() {
    let said = Folder::with(&[("p.dl", ENDLESS)]).refusal("run p.dl --profile --timeout 1");
    assert!(said.contains("--timeout") && said.contains("p.dl:3") && tuples(&said, "  n") > 10, "{said}");
}

#[cfg(unix)]
#[test]
fn a_profile_comes_after_an_interrupt() {
    use rustix::process::{Pid, Signal, kill_process};
    // Opening the pipe waits for the reader, which by then handles signals.
    let folder = Folder::with(&[("p.dl", &format!("{ENDLESS}\n.input n"))]);
    folder.tool("mkfifo", "n.facts");
    let child =
        folder.command("taclog", "run p.dl --profile").stderr(std::process::Stdio::piped()).spawn().unwrap();
    folder.write("n.facts", "0\n");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("s in rules") && said.contains("interrupted"), "{said}");
}

#[test]
fn a_trace_has_the_paths_of_one_more_edge_in_each_round() {
    let rest = ".decl far(a: number) .output far\nfar(a) :- edge(a, _), !path(a, 4).";
    let folder = Folder::with(&[
        ("p.dl", &format!("{PATHS}{rest}")),
        ("big.dl", ".decl n(x: number) .output n\nn(range(0, 9999))."),
    ]);
    let changes = |relation| {
        let trace = folder.taclog(&format!("run p.dl --trace {relation}"));
        let is_change = |word: &&str| word.starts_with(['+', '−']);
        Vec::from_iter(
            trace
                .split(", round")
                .skip(1)
                .map(|round| itertools::join(round.split_whitespace().filter(is_change), " ")),
        )
    };
    assert_eq!(changes("path"), ["+2 +3 +4", "+3 +4", "+4", ""]);
    assert_eq!(changes("far"), ["+1 +2", "−2", "−1", ""]);
    assert_contains(&folder.refusal("run big.dl --trace"), "past the limit of --trace");
}

/// The 900 million rows are a few bits each in memory, and gigabytes in a file.
#[test]
fn a_timeout_also_stops_the_writing_and_keeps_the_old_file() {
    let rules = ".decl n(x: number) n(x) :- x = range(0, 30000).
        .decl pair(a: number, b: number) .output pair pair(a, b) :- n(a), n(b).";
    let folder = Folder::with(&[("p.dl", rules), ("out/pair.csv", "old")]);
    assert_contains(&folder.refusal("run p.dl -D out --timeout 1"), "stopped at the `--timeout` of 1 s");
    assert_eq!(Vec::from_iter(contents(&folder.path("out"))), [("pair.csv".to_owned(), b"old".to_vec())]);
}
