//! Orders the values of a flow column (see `plan/flow.rs`) by the graph along which facts travel, and finds that
//! graph's connected components, called *parts*.
//!
//! A value's *level* is higher than the levels of its predecessors, ignoring the edges that close a loop.
//! Processing the levels in order propagates each set only once it is complete, however the values are numbered.

use petgraph::unionfind::UnionFind;

use crate::datalog::plan::{Finished, Flow};
use crate::datalog::store::Slots;
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

#[derive(Clone, Copy, Default)]
pub struct Rank {
    pub level: u32,
    /// The highest level among the values that are on a loop with it.
    pub loop_end: u32,
}

#[derive(Default)]
pub struct Order {
    nodes: Option<Slots>,
    /// These two by node.
    ranks: Vec<Rank>,
    parts: Vec<u32>,
    /// How many nodes each part has.
    pub part_sizes: Vec<usize>,
}

/// Small components are put together into parts of about so many nodes, whose tables stay in the cache.
const PART_SIZE: usize = parallel::threshold(2048, 2);

/// For the values that no step touches.
const SPARE_PARTS: usize = 64;

/// Successors in compressed rows.
struct Graph {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Graph {
    fn new(count: usize, edges: &[[u32; 2]]) -> Graph {
        let mut starts = vec![0; count + 2];
        let mut targets = vec![0; edges.len()];
        edges.iter().for_each(|&[from, _]| starts[from as usize + 2] += 1);
        (1..count + 2).for_each(|node| starts[node] += starts[node - 1]);
        for &[from, to] in edges {
            let next = &mut starts[from as usize + 1];
            targets[*next as usize] = to;
            *next += 1;
        }
        starts.pop();
        Graph { starts, targets }
    }

    fn successors(&self, node: u32) -> &[u32] {
        &self.targets[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// Tarjan's algorithm without recursion. Gives the nodes of each strong component in postorder, each
    /// component after those that it leads to, and where each starts.
    fn components(&self) -> (Vec<u32>, Vec<u32>) {
        const DONE: u32 = u32::MAX;
        let count = self.starts.len() - 1;
        let mut is_entered = vec![false; count];
        self.targets.iter().for_each(|&node| is_entered[node as usize] = true);
        // Starting where the flow starts enters each loop at its head.
        let roots = (0..count as u32).filter(|&node| !is_entered[node as usize]).chain(0..count as u32);
        let mut low = vec![0; count];
        let mut visits = 0;
        let mut path = Vec::new();
        let mut left = Vec::new();
        let mut ordered = Vec::with_capacity(count);
        let mut starts = Vec::new();
        for root in roots {
            let mut entering = Some(root).filter(|&root| low[root as usize] == 0);
            loop {
                if let Some(node) = entering.take() {
                    visits += 1;
                    low[node as usize] = visits;
                    path.push((node, self.starts[node as usize], visits, left.len() as u32));
                }
                let Some(&mut (node, ref mut edge, number, earlier)) = path.last_mut() else { break };
                if *edge < self.starts[node as usize + 1] {
                    let next = self.targets[*edge as usize];
                    match low[next as usize] {
                        0 => entering = Some(next),
                        known => (low[node as usize], *edge) = (low[node as usize].min(known), *edge + 1),
                    }
                    continue;
                }
                path.pop();
                left.push(node);
                if low[node as usize] == number {
                    starts.push(ordered.len() as u32);
                    ordered.extend(
                        left.drain(earlier as usize..).inspect(|&member| low[member as usize] = DONE),
                    );
                }
            }
        }
        (ordered, starts)
    }

    fn ranks(&self) -> Vec<Rank> {
        let (mut nodes, starts) = self.components();
        let mut ranks = vec![Rank::default(); nodes.len()];
        // Until its component is finished, a node's `loop_end` says whether it has its level.
        for start in starts.into_iter().rev() {
            let component = &nodes[start as usize..];
            let mut end = 0;
            if component.len() > 1 {
                for &node in component.iter().rev() {
                    ranks[node as usize].loop_end = 1;
                    end = end.max(ranks[node as usize].level);
                    self.raise_successors(node, ranks[node as usize].level, &mut ranks);
                }
            } else {
                end = ranks[component[0] as usize].level;
            }
            component.iter().for_each(|&node| ranks[node as usize].loop_end = end + 1);
            component.iter().for_each(|&node| self.raise_successors(node, end, &mut ranks));
            nodes.truncate(start as usize);
        }
        ranks.iter_mut().for_each(|rank| rank.loop_end -= 1);
        ranks
    }

    #[inline]
    fn raise_successors(&self, node: u32, level: u32, ranks: &mut [Rank]) {
        for &next in self.successors(node) {
            let rank = &mut ranks[next as usize];
            if rank.loop_end == 0 {
                rank.level = rank.level.max(level + 1);
            }
        }
    }
}

impl Order {
    pub fn of(flow: &Flow, finished: &Finished) -> Order {
        let mut nodes = Slots::new(true);
        let mut count = 0;
        let mut edges = Vec::new();
        let mut node = |value| {
            let link = nodes.entry(value, |_| true);
            if *link == 0 {
                count += 1;
                *link = count;
            }
            *link - 1
        };
        for (relation, columns) in &flow.steps {
            edges.reserve(finished[relation].len());
            finished[relation]
                .primary()
                .for_each(|tuple| edges.push(columns.map(|column| node(tuple[column]))));
        }
        let count = count as usize;
        let (ranks, (parts, part_sizes)) = rayon::join(
            || Graph::new(count, &edges).ranks(),
            || if flow.is_closed { parts(count, &edges) } else { Default::default() },
        );
        Order { nodes: Some(nodes), ranks, parts, part_sizes }
    }

    #[inline]
    fn node(&self, value: Value) -> Option<usize> {
        self.nodes.as_ref()?.find(value, |_| true).map(|node| node as usize)
    }

    #[inline]
    pub fn rank_at(&self, key: &[Value], position: Option<usize>) -> Rank {
        position
            .and_then(|position| self.node(key[position]))
            .map_or(Rank::default(), |node| self.ranks[node])
    }

    /// Only of a closed flow.
    #[inline]
    pub fn part(&self, value: Value) -> usize {
        self.node(value).map_or(value as usize / PART_SIZE % SPARE_PARTS, |node| self.parts[node] as usize)
    }
}

/// Each node's part, and each part's size.
fn parts(count: usize, edges: &[[u32; 2]]) -> (Vec<u32>, Vec<usize>) {
    let mut connected = UnionFind::new(count);
    edges.iter().for_each(|&[from, to]| _ = connected.union(from, to));
    let mut labels = connected.into_labeling();
    let mut by_label = vec![0; count];
    labels.iter().for_each(|&label| by_label[label as usize] += 1);
    let mut sizes = vec![0; SPARE_PARTS + 1];
    let mut filling = SPARE_PARTS;
    for entry in by_label.iter_mut().filter(|size| **size > 0) {
        let size = *entry as usize;
        if size < PART_SIZE && sizes[filling] >= PART_SIZE {
            filling = sizes.len();
        }
        let part = if size < PART_SIZE { filling } else { sizes.len() };
        sizes.resize(sizes.len().max(part + 1), 0);
        (sizes[part], *entry) = (sizes[part] + size, part as u32);
    }
    labels.iter_mut().for_each(|label| *label = by_label[*label as usize]);
    (labels, sizes)
}
