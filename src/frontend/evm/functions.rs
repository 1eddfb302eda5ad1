//! Splits code into functions, each with its graph. A first pass finds which numbers are addresses and which code is a
//! private function, and then copies as many of those into their callers as its budget allows.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use ruint::aliases::U256;

use super::code::{Code, CodeBlock, Exit, Source};
use super::explore::{Explorer, Mode};
use super::graph::{Graph, Place, Routine, Way};

/// In steps: for all copies together, and for the most that any code may take.
const BUDGET: usize = 300_000;
const MAX_STEPS: usize = 1_000_000;
const MAX_ORPHANS: usize = 256;

/// The sizes up to which shared functions are copied, tried in turn.
const SIZES: [usize; 4] = [usize::MAX, 2000, 400, 60];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Start,
    Public(u32),
    Private,
}

pub struct Functions {
    /// The first is the start.
    pub routines: IndexSet<(Role, Routine)>,
    pub graphs: Vec<Graph>,
}

/// The function that a node calls.
pub fn callee(graph: &Graph, node: usize) -> Option<(Role, Routine)> {
    match (&graph.nodes[node], &graph.ways[node].0) {
        (_, Way::Call(routine, _)) => Some((Role::Private, routine.clone())),
        ((Place::Public(entry, selector), stack), _) => Some((
            Role::Public(*selector),
            Routine { entry: *entry, stack: stack.iter().map(|value| value.as_argument()).collect() },
        )),
        _ => None,
    }
}

pub fn find(code: &Code, keeps_private: bool) -> Functions {
    let start = Routine { entry: CodeBlock::new(0), stack: Vec::new() };
    let mut explorer = Explorer::new(code, label_width(code));
    let summarize = |explorer: &mut Explorer| {
        explorer.forget();
        explorer.fuel = MAX_STEPS;
        explorer.explore(&start, Mode::Summarize);
    };
    explorer.labels = FixedBitSet::from_iter(code.blocks.indices().map(CodeBlock::index));
    explorer.entries = entries(code, false);
    summarize(&mut explorer);
    if explorer.seen.has_endless_stack {
        explorer.entries = entries(code, true);
        summarize(&mut explorer);
    }
    if explorer.seen.has_lost_jump {
        explorer.orphans = orphans(code, &explorer.seen.blocks);
        summarize(&mut explorer);
    }
    explorer.labels = std::mem::take(&mut explorer.seen.labels);
    summarize(&mut explorer);

    let mut expand = |largest, fuel| {
        explorer.fuel = fuel;
        let mut all =
            Functions { routines: IndexSet::from([(Role::Start, start.clone())]), graphs: Vec::new() };
        while let Some((role, routine)) = all.routines.get_index(all.graphs.len()) {
            let graph =
                explorer.explore(routine, Mode::Expand { largest, is_dispatcher: *role == Role::Start });
            let graph = graph.expect("this is no trial");
            all.routines.extend((0..graph.nodes.len()).filter_map(|node| callee(&graph, node)));
            all.graphs.push(graph);
        }
        (all, explorer.fuel > 0)
    };
    let fitting = SIZES
        .into_iter()
        .filter(|_| !keeps_private)
        .map(|largest| expand(largest, BUDGET))
        .find(|(_, fits)| *fits);
    fitting.unwrap_or_else(|| expand(0, MAX_STEPS)).0
}

fn direct_target(code: &Code, exit: Exit) -> Option<(CodeBlock, u8)> {
    let (Exit::Jump(Source::Word(offset, width)) | Exit::Branch { target: Source::Word(offset, width), .. }) =
        exit
    else {
        return None;
    };
    Some((code.target(offset)?, width))
}

/// Compilers push all addresses in one width, and other numbers in as few bytes as they can.
fn label_width(code: &Code) -> u8 {
    code.blocks.iter().filter_map(|block| Some(direct_target(code, block.exit)?.1)).min().unwrap_or(1).min(2)
}

/// The targets of plain jumps. Unless `takes_all`, not those that branches go to or that control runs into.
fn entries(code: &Code, takes_all: bool) -> FixedBitSet {
    let (mut jumped_to, mut joins) = (FixedBitSet::new(), FixedBitSet::new());
    for (id, block) in code.blocks.iter_enumerated() {
        let set = if matches!(block.exit, Exit::Jump(_)) { &mut jumped_to } else { &mut joins };
        set.extend(direct_target(code, block.exit).map(|(target, _)| target.index()));
        joins.extend(matches!(block.exit, Exit::Next | Exit::Branch { .. }).then_some(id.index() + 1));
    }
    jumped_to.ones().filter(|&block| takes_all || !joins.contains(block)).collect()
}

/// The blocks that only an address from memory, storage or a table can lead to: those not reached so far that no
/// other such block names.
fn orphans(code: &Code, reached: &FixedBitSet) -> Vec<CodeBlock> {
    let mut named = FixedBitSet::new();
    for (id, block) in code.blocks.iter_enumerated().filter(|(id, _)| !reached.contains(id.index())) {
        let left = block
            .leaves
            .iter()
            .filter_map(|source| if let Source::Word(word, _) = source { code.target(*word) } else { None });
        let direct = direct_target(code, block.exit).map(|(target, _)| target);
        let next = matches!(block.exit, Exit::Next | Exit::Branch { .. }).then_some(id + 1);
        named.extend(left.chain(direct).chain(next).map(CodeBlock::index));
    }
    // What reached code stores may be the address of any function, also of one that it calls.
    let operands =
        code.blocks.iter_enumerated().filter(|(id, _)| reached.contains(id.index())).flat_map(
            |(_, block)| block.leaves.iter().chain(block.steps.iter().flat_map(|step| &step.operands)),
        );
    let words =
        operands.filter_map(|source| if let Source::Word(word, 2..) = source { Some(*word) } else { None });
    let stored =
        words.flat_map(|word| [word, word & U256::from(u32::MAX)]).filter_map(|word| code.target(word));
    let starts = entries(code, false);
    let is_function = |block: &CodeBlock| !reached.contains(block.index()) || starts.contains(block.index());
    let unnamed = code.blocks.indices().filter(|&id| {
        code.blocks[id].is_jump_target && !reached.contains(id.index()) && !named.contains(id.index())
    });
    IndexSet::<CodeBlock>::from_iter(stored.filter(is_function).chain(unnamed))
        .into_iter()
        .take(MAX_ORPHANS)
        .collect()
}
