//! The basic blocks of a method's instructions. An instruction that can throw does not end one here.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, DfsPostOrder, EdgeFiltered, Walker};

use super::model::{Action, Instruction};

pub struct Flow {
    /// The positions in each.
    pub blocks: Vec<Range<usize>>,
    /// By position.
    pub block_of: Vec<usize>,
    /// Where each goes without an exception.
    pub successors: Vec<Vec<usize>>,
    /// Those that can be reached, in reverse postorder.
    pub order: Vec<usize>,
    /// Whether it is no copy that a compiler made of a `finally`.
    pub is_written: Vec<bool>,
}

impl Flow {
    pub fn of(code: &[Instruction]) -> Flow {
        let mut leads = vec![false; code.len() + 1];
        for (position, Instruction { action, targets, .. }) in code.iter().enumerate() {
            targets.iter().for_each(|&target| leads[target] = true);
            leads[position + 1] |= !targets.is_empty() || !action.runs_on();
        }
        let mut blocks = Vec::new();
        let mut block_of = Vec::with_capacity(code.len());
        let mut start = 0;
        for end in (1..=code.len()).filter(|&end| leads[end]) {
            block_of.resize(end, blocks.len());
            blocks.push(std::mem::replace(&mut start, end)..end);
        }

        // An edge says whether it leads to a `finally`.
        let mut graph = DiGraph::<(), bool>::with_capacity(blocks.len(), 2 * blocks.len());
        blocks.iter().for_each(|_| _ = graph.add_node(()));
        let mut successors = Vec::new();
        for (block, positions) in blocks.iter().enumerate() {
            let last = &code[positions.end - 1];
            let next = last.action.runs_on().then_some(positions.end);
            let mut own =
                Vec::from_iter(last.targets.iter().copied().chain(next).map(|target| block_of[target]));
            own.sort_unstable();
            own.dedup();
            let handlers =
                code[positions.clone()].iter().flat_map(|each| each.handlers.iter().chain(&each.guards));
            for target in own.iter().copied().chain(handlers.map(|&handler| block_of[handler])) {
                let is_finally = matches!(&code[blocks[target].start].action, Action::Caught(classes) if classes.is_empty());
                graph.add_edge(NodeIndex::new(block), NodeIndex::new(target), is_finally);
            }
            successors.push(own);
        }
        let entry = NodeIndex::new(0);
        let mut order = Vec::from_iter(DfsPostOrder::new(&graph, entry).iter(&graph).map(NodeIndex::index));
        order.reverse();
        let written = EdgeFiltered::from_fn(&graph, |edge| !edge.weight());
        let mut is_written = vec![false; blocks.len()];
        Dfs::new(&written, entry).iter(&written).for_each(|block| is_written[block.index()] = true);
        Flow { blocks, block_of, successors, order, is_written }
    }
}
