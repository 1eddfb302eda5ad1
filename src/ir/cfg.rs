//! A function's control-flow graph.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, IntoNeighbors, Reversed, Visitable};

use super::{BlockId, Function};

/// A node for each block, under the same number. Two blocks have at most one edge between them.
pub(crate) struct Cfg(DiGraph<(), ()>);

impl Cfg {
    pub fn of(function: &Function) -> Cfg {
        let mut graph = DiGraph::with_capacity(function.blocks.len(), 2 * function.blocks.len());
        function.blocks.iter().for_each(|_| _ = graph.add_node(()));
        for (id, block) in function.blocks.iter_enumerated() {
            let next = [id + 1];
            let targets = block
                .statements
                .last()
                .filter(|last| last.ends_block())
                .map_or(&next[..], |last| &last.blocks);
            for &target in targets.iter().sorted_unstable().dedup() {
                graph.add_edge(node(id), node(target), ());
            }
        }
        Cfg(graph)
    }

    pub fn successors(&self, block: BlockId) -> Vec<BlockId> {
        self.neighbours(block, Direction::Outgoing)
    }

    pub fn predecessors(&self, block: BlockId) -> Vec<BlockId> {
        self.neighbours(block, Direction::Incoming)
    }

    /// The blocks that the entry reaches, in reverse postorder.
    pub fn forward_order(&self) -> Vec<BlockId> {
        reverse_postorder(&self.0, self.0.node_indices().take(1))
    }

    /// The blocks that reach an exit, in reverse postorder against the edges.
    pub fn backward_order(&self) -> Vec<BlockId> {
        reverse_postorder(Reversed(&self.0), self.0.externals(Direction::Outgoing))
    }

    /// These blocks and all that they lead to, by their numbers.
    pub fn reachable_from(&self, starts: impl IntoIterator<Item = BlockId>) -> FixedBitSet {
        let mut reached = FixedBitSet::with_capacity(self.0.node_count());
        reached
            .extend(reverse_postorder(&self.0, starts.into_iter().map(node)).into_iter().map(BlockId::index));
        reached
    }

    /// In the order of the function.
    fn neighbours(&self, block: BlockId, direction: Direction) -> Vec<BlockId> {
        let mut blocks: Vec<_> =
            self.0.neighbors_directed(node(block), direction).map(|at| BlockId::new(at.index())).collect();
        blocks.sort_unstable();
        blocks
    }
}

fn reverse_postorder(
    graph: impl IntoNeighbors<NodeId = NodeIndex> + Visitable,
    roots: impl Iterator<Item = NodeIndex>,
) -> Vec<BlockId> {
    let mut search = DfsPostOrder::empty(graph);
    let mut blocks = Vec::new();
    for root in roots {
        search.move_to(root);
        blocks.extend(std::iter::from_fn(|| search.next(graph)).map(|at| BlockId::new(at.index())));
    }
    blocks.reverse();
    blocks
}

fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}
