//! Past 10,000 blocks, dominators and post-dominators come from rules of their own. These hold them against petgraph.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;

use crate::common::{Folder, Rows};

const BLOCKS: usize = 10_050;
const LAST: usize = BLOCKS - 1;

/// `miscounted` compares the sets with the tree, and `climbed` says which trees came without sets.
const RULES: &str = r#"
.decl miscounted(block: Block)
miscounted(b) :- dominator_depth(n, b), count : dominates(_, b) != n.
.decl postdominator_depth(depth: number, block: Block)
postdominator_depth(1, b) :- block(b, _, _), !ipdom(b, _).
postdominator_depth(n + 1, b) :- postdominator_depth(n, p), ipdom(b, p).
miscounted(b) :- postdominator_depth(n, b), count : postdominates(_, b) != n.
miscounted(b) :- idom(b, p), !dominates(p, b); ipdom(b, p), !postdominates(p, b).
.init from_entry = FromEntry
.init from_ends = FromEnds
.decl climbed(tree: symbol)
climbed("idom") :- from_entry.climbed(_).
climbed("ipdom") :- from_ends.climbed(_).
"#;

/// Each block but the last has the successors that `targets` gives. One without any returns.
fn program(mut targets: impl FnMut(usize) -> Vec<usize>) -> (Folder, Vec<(usize, usize)>) {
    let successors = Vec::from_iter((0..LAST).map(&mut targets).chain([vec![]]));
    let line = |(block, targets): (usize, &Vec<usize>)| match targets[..] {
        [] => format!("b{block}: return"),
        [only] => format!("b{block}: goto b{only}"),
        [taken, other, ..] => format!("b{block}: if x goto b{taken} else b{other}"),
    };
    let text = successors.iter().enumerate().map(line).join("\n");
    let edges =
        (0..).zip(successors).flat_map(|(from, targets)| targets.into_iter().map(move |to| (from, to)));
    (Folder::with(&[("large.tac", &text), ("rules.dl", RULES)]), edges.collect())
}

/// The edges go from a root that is no block, numbered `BLOCKS`.
fn tree(edges: impl Iterator<Item = (usize, usize)>) -> Rows {
    let dominators = simple_fast(&DiGraphMap::<usize, ()>::from_edges(edges), BLOCKS);
    let parent =
        |block| Some([block, dominators.immediate_dominator(block).filter(|&parent| parent != BLOCKS)?]);
    (0..BLOCKS).filter_map(parent).map(|pair| pair.map(|block| format!("main/b{block}")).to_vec()).collect()
}

/// Gives the trees that were climbed.
fn check(folder: &Folder, input: &str, edges: &[(usize, usize)]) -> Vec<String> {
    folder.taclog(&format!("analyze {input} -r rules.dl --only idom,ipdom,miscounted,climbed -o out"));
    let sources = BTreeSet::from_iter(edges.iter().map(|&(from, _)| from));
    let exits = (0..BLOCKS).filter(|block| !sources.contains(block)).map(|exit| (BLOCKS, exit));
    let written = |name: &str| Rows::from_iter(folder.csv(&format!("out/{name}.csv")));
    assert!(written("idom") == tree(edges.iter().copied().chain([(BLOCKS, 0)])));
    assert!(written("ipdom") == tree(edges.iter().map(|&(from, to)| (to, from)).chain(exits)));
    assert_eq!(written("miscounted"), Rows::new());
    written("climbed").into_iter().flatten().collect()
}

#[test]
fn random_jumps_with_dead_code_and_several_exits() {
    let count = crate::common::cases(3).max(1) as usize;
    for (seed, reach) in [(1, 12), (0, 4), (2, BLOCKS)].into_iter().take(count) {
        let mut rng = Rng::with_seed(seed);
        let (folder, edges) = program(|block| match block % 500 {
            // Over a return and a block that nothing leads to.
            100 => vec![block + 1, block + 3],
            101 => vec![],
            _ if rng.u8(..3) > 0 => vec![block + 1],
            _ => vec![block + 1, rng.usize(block.saturating_sub(reach).max(1)..=LAST.min(block + reach))],
        });
        assert_eq!(check(&folder, "large.tac", &edges), ["idom", "ipdom"], "seed {seed}");
    }
}

#[test]
fn a_tree_that_needs_too_many_passes_comes_from_sets() {
    // Entered at both ends, and each block leads to both of its neighbours.
    let (folder, edges) = program(|block| match block {
        0 => vec![1, 40],
        2..=40 => vec![block + 1, block - 1],
        _ => vec![block + 1],
    });
    assert_eq!(check(&folder, "large.tac", &edges), ["ipdom"]);
}

#[test]
fn an_export_with_a_wrong_order_gives_the_same_trees() {
    let (folder, edges) = program(|block| vec![block + 1, if block % 7 == 3 { block - 2 } else { LAST }]);
    folder.taclog("facts large.tac -o facts");
    let wrong_places: [fn(usize) -> Option<usize>; 3] =
        [|_| None, |block| Some(block / 2 + 1), |block| Some(BLOCKS - block)];
    for place in wrong_places.into_iter().rev().take(crate::common::cases(3).max(1) as usize) {
        let rows = (0..BLOCKS).filter_map(|block| Some(format!("main/b{block},{}\n", place(block)?)));
        folder.write("facts/forward_order.csv", format!("block,place\n{}", rows.format("")));
        assert_eq!(check(&folder, "facts", &edges), ["ipdom"]);
    }
}
