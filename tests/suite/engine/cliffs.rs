//! Programs that would not end, or not fit in memory, if they were evaluated in the plain way. The expected rows
//! follow from arithmetic.

use itertools::Itertools;

use super::run;
use crate::common::{Folder, assert_contains};

const CHAIN: &str = ".decl step(x: number, y: number)\nstep(x, x + 1) :- x = range(0, 100000).\n";
const PATHS: [&str; 3] = [
    "path(x, z) :- path(x, y), step(y, z).",
    "path(x, z) :- step(x, y), path(y, z).",
    "path(x, z) :- path(x, y), path(y, z).",
];

fn paths(recursion: &str) -> String {
    format!("{CHAIN}.decl path(x: number, y: number)\npath(x, y) :- step(x, y).\n{recursion}\n")
}

/// The values of `answer`, which the rules define.
fn answer(rules: &str) -> Vec<i64> {
    let rows = run(&format!("{rules}\n.decl answer(n: number) .output answer")).unwrap().remove(0);
    rows.iter().map(|row| row[0].parse().unwrap()).sorted().collect()
}

#[test]
fn only_the_paths_that_are_asked_for_are_computed() {
    let questions: [(&str, &[i64]); 6] = [
        ("answer(y) :- path(99997, y).", &[99998, 99999, 100000]),
        ("answer(x) :- path(x, 3).", &[0, 1, 2]),
        ("answer(n) :- n = count : path(99990, _).", &[10]),
        ("answer(y) :- y = range(99996, 100000), !path(99997, y).", &[99996, 99997]),
        (
            ".decl from(x: number) from(99998). from(99999). answer(y) :- from(x), path(x, y).",
            &[99999, 100000],
        ),
        (
            ".decl far(x: number, y: number) far(x, y) :- path(x, y), !step(x, y). answer(y) :- far(99997, y).",
            &[99999, 100000],
        ),
    ];
    for (recursion, (question, expected)) in PATHS.into_iter().cartesian_product(questions) {
        assert_eq!(answer(&(paths(recursion) + question)), expected, "{recursion} {question}");
    }
}

#[test]
fn demand_comes_from_a_recursive_reader_too() {
    let rules = ".decl pair(x: number, y: number) pair(x, y) :- step(x, _), step(y, _), x - y = 30000.
        answer(99000). answer(y) :- answer(x), pair(x, y).";
    assert_eq!(answer(&(CHAIN.to_owned() + rules)), [9000, 39000, 69000, 99000]);
}

#[test]
fn demand_that_reaches_everything_is_given_up() {
    let rules = ".decl step, path(x: number, y: number) step(x, (x + 1) % 1500) :- x = range(0, 1500).
        path(x, y) :- step(x, y). path(x, z) :- step(x, y), path(y, z).
        answer(n) :- n = count : path(7, _).";
    assert_eq!(answer(rules), [1500]);
}

#[test]
fn a_question_computes_only_what_it_asks_for() {
    let far = ".decl far(x: number, y: number)\nfar(x, y) :- path(x, y), !step(x, y).";
    let folder = Folder::with(&[("paths.dl", &(paths(PATHS[0]) + far))]);
    let printed = folder.taclog("query paths.dl -e path(99998,y) --format csv");
    assert_eq!(printed.lines().collect_vec(), ["y", "99999", "100000"]);

    let proof = folder.taclog("why paths.dl -e far(99998,100000)");
    for step in ["paths.dl:7", "path(99998, 99999)", "step(99999, 100000)", "!step(99998, 100000)"] {
        assert_contains(&proof, step);
    }
    assert!(!proof.contains("demand"), "{proof}");
}

/// A refutation looks at rows that nobody has asked for, so those must be computed after all.
#[test]
fn why_not_is_answered_from_whole_relations() {
    let rules = ".decl step, path(x: number, y: number) step(x, x + 1) :- x = range(0, 3000).
        path(x, y) :- step(x, y). path(x, z) :- path(x, y), step(y, z).
        .decl last(x: number) last(2999).
        .decl answer(x: number) answer(x) :- path(x, y), last(x), y < 5.";
    let proof = Folder::with(&[("paths.dl", rules)]).taclog("why paths.dl -e answer(7)");
    assert_contains(&proof, "last(7)");
    assert!(!proof.contains("path(7, _)"), "{proof}");
}

/// Each of the blocks kills every other's definition, which would be 10^10 rows.
#[test]
fn a_large_relation_that_is_only_negated_is_not_computed() {
    let rules = ".decl assigns, defines, kills, reaches(a: number, b: number)
        assigns(b, b % 2) :- step(b, _). defines(b * 64, v) :- assigns(b, v).
        kills(b, d) :- assigns(b, v), defines(d, v).
        reaches(b, b * 64) :- assigns(b, _).
        reaches(c, d) :- reaches(b, d), step(b, c), !kills(c, d).
        answer(n) :- n = count : reaches(_, _).";
    // A definition reaches the end of its own block and of the next, and the last block kills nothing.
    assert_eq!(answer(&(CHAIN.to_owned() + rules)), [2 * 100000 + 1]);
}

#[test]
fn inequalities_read_only_their_range() {
    let facts = ".decl span(low: number, high: number) span(x * 40, x * 40 + 25) :- x = range(-20000, 20000).
        .decl point(p: number) point(x * 8) :- x = range(-100000, 100000).
        .decl named(p: number, a: number, b: number) named(p, p + 1, p + 2) :- point(p).";
    // Each span has the points at 0, 8, 16 and 24 from its start.
    for atom in ["point(p)", "named(p, a, b), a != b"] {
        let rules =
            format!("{facts} answer(n) :- n = count : {{ span(low, high), {atom}, low <= p, p < high }}.");
        assert_eq!(answer(&rules), [4 * 40000], "{atom}");
    }
    for atom in ["point(p)", "named(p, _, _)"] {
        let after = format!("{facts} answer(q - high) :- span(_, high), q = min p : {{ {atom}, p > high }}.");
        assert_eq!(answer(&after), [7], "{atom}");
        let before =
            format!("{facts} answer(high - q) :- span(_, high), q = max p : {{ {atom}, p < high }}.");
        assert_eq!(answer(&before), [1], "{atom}");
    }
}

#[test]
fn a_range_of_floats_has_both_zeros() {
    let rules =
        ".decl f(x: float, n: number) f(to_float(n) / 2.0, n) :- n = range(-3000, 3000). f(-0.0, 9000).
        .decl span(low: float, high: float) span(x, x) :- f(x, _). span(-1.0, -0.0).
        .decl inside(low: float, high: float, n: number)
        inside(low, high, n) :- span(low, high), f(x, n), low <= x, x <= high.
        answer(n) :- inside(-1.0, high, n), high > -1.0.
        answer(n) :- n = count : inside(_, _, _).";
    // Each of the 6,001 floats is in its own span, each zero in the other's, and four are in the last span.
    assert_eq!(answer(rules), [-2, -1, 0, 6001 + 2 + 4, 9000]);
}

#[test]
fn an_equivalence_takes_memory_for_its_values_and_not_for_its_pairs() {
    let rules = ".decl same(x: number, y: number) eqrel
        same(x, x + 2) :- x = range(0, 200000).
        answer(n) :- n = count : same(1, _). answer(n + 1) :- n = count : same(_, 0).
        answer(x) :- x = range(0, 4), !same(x, 200000).";
    assert_eq!(answer(rules), [1, 3, 100001, 100002]);
}
