//! `show`'s graphs and `report`, as far as they can be tried without a browser.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::common::{Folder, assert_contains, corpus};

const PROGRAM: &str = "
func pair() { p = new; q = new; r = new; p->a = r; q->a = r; return }
func main(n) {
L:  if n < 0 goto Out
    n = n - 1
    pair()
    goto L
Out: puts(n)
    return
Dead: goto Out
}";

/// The edges of a digraph, by the first lines of their nodes.
fn edges(dot: &str) -> BTreeSet<String> {
    let heading = |node: &str| {
        let label = dot.split_once(&format!("{node} [label=\"")).unwrap().1;
        label.split(['\\', '"']).next().unwrap().to_owned()
    };
    let edge = |line: &str| {
        let (from, arrow, to) = line.split_whitespace().next_tuple()?;
        (arrow == "->").then(|| format!("{}>{}", heading(from), heading(to)))
    };
    dot.lines().filter_map(edge).collect()
}

#[test]
fn each_graph_has_its_edges() {
    let folder = Folder::with(&[("p.tac", PROGRAM)]);
    for (options, expected) in [
        ("cfg --function main", "Entry>entry entry>L L>Out L>B2 B2>L Dead>Out Out>Exit"),
        ("domtree --function main", "entry>L L>B2 L>Out"),
        ("callgraph", "main>pair main>puts"),
        ("callgraph --function pair", "main>pair"),
        ("heap --function pair", "p>r q>r p>q"),
    ] {
        let dot = folder.taclog(&format!("show p.tac --format dot --as {options}"));
        assert_eq!(edges(&dot), expected.split(' ').map(str::to_owned).collect(), "{options}");
    }
    assert_contains(&folder.taclog("show p.tac --as heap --function pair"), "p (Tree) → r meets q");
    assert_contains(&folder.taclog("show p.tac --ssa pruned --format svg"), "n_1 = phi(");
    assert_contains(&folder.refusal("show p.tac --as callgraph --function mian"), "did you mean `main`?");
    assert_eq!(folder.attempt("taclog", "show p.tac --as tac --format svg").status.code(), Some(2));
}

fn numbers(text: &str) -> Vec<f64> {
    text.split(|each: char| !each.is_ascii_digit() && !"-.".contains(each))
        .filter_map(|word| word.parse().ok())
        .collect()
}

#[test]
fn in_a_picture_no_nodes_overlap_and_nothing_is_cut_off() {
    for seed in 0..25 {
        let folder = Folder::with(&[("p.tac", &corpus::program(seed, 40))]);
        let svg = folder.taclog("show p.tac --as cfg --format svg");
        let after = |mark: &'static str| svg.split(mark).skip(1);
        let size = numbers(after("viewBox=\"").next().unwrap().split('"').next().unwrap());
        let boxes =
            Vec::from_iter(after("<g class=\"node").map(|node| numbers(node.split("rx=").next().unwrap())));
        for [a, b] in boxes.iter().array_combinations() {
            assert!(
                (0..2).any(|axis| a[axis] + a[axis + 2] <= b[axis] || b[axis] + b[axis + 2] <= a[axis]),
                "seed {seed}"
            );
        }
        let points =
            after("<path class=").flat_map(|path| numbers(path.split("/>").next().unwrap())).tuples();
        for (x, y) in
            points.chain(boxes.iter().flat_map(|at| [(at[0], at[1]), (at[0] + at[2], at[1] + at[3])]))
        {
            assert!((0.0..=size[2]).contains(&x) && (0.0..=size[3]).contains(&y), "seed {seed}: {x} {y}");
        }
        assert!(boxes.len() > 2);
    }
}

#[test]
fn a_graph_that_is_too_large_is_refused_as_a_picture_and_left_out_of_a_report() {
    let jumps = (0..1000).map(|number| format!("if x == {number} goto End\n")).join("");
    let folder = Folder::with(&[("p.tac", &format!("{jumps}End: return"))]);
    assert_contains(&folder.refusal("show p.tac --format svg"), "too large to lay out");
    assert_eq!(folder.taclog("show p.tac --format dot").matches(" -> ").count(), 2001);
    folder.taclog("report p.tac");
}

#[test]
fn a_report_is_the_same_for_every_number_of_threads_and_replaces_no_input() {
    let folder = Folder::with(&[("p.tac", PROGRAM)]);
    folder.taclog("report p.tac -j1 -o one.html");
    folder.taclog("report p.tac -j4");
    assert!(folder.read("one.html") == folder.read("report.html"));
    assert_contains(&folder.refusal("report p.tac -o p.tac"), "would replace an input");
    folder.taclog("batch p.tac -a phi -o out");
    assert_contains(&folder.refusal("report out -o out/summary.csv"), "would replace an input");
    folder.write("out/summary.csv", "name,size\n");
    assert_contains(&folder.refusal("report out"), "summary.csv:1");
}
