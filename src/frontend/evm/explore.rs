//! Follows the jumps of a routine. A block is followed anew for each stack of addresses, so callers never merge.
//!
//! A private function is code that uses nothing below an address on the stack, and ends by jumping there.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;
use ruint::aliases::U256;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::code::{Block, Code, CodeBlock, Exit, Source};
use super::graph::{Graph, Place, Routine, Value, Way};
use super::opcode::{AND, CALLDATACOPY, CALLDATALOAD, DIV, EQ, ISZERO, MLOAD, MSTORE, SHR, SUB, XOR};

/// The EVM allows 1,024, but only a stack that grows without end comes near that.
const MAX_STACK: usize = 300;
/// Of one function's jumps whose targets are not known, so many are given edges.
const MAX_GUESSED_JUMPS: usize = 16;
const MAX_NESTED_CALLS: usize = 200;
/// An address that is so often on the stack shows a recursion that is no call.
const MAX_REPEATS: usize = 4;
/// How many of the topmost addresses are tried as the one to return to.
const GUESSES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Every private function is a call.
    Summarize,
    /// The same within one, which ends at the first sign that it is none.
    Trial,
    /// Private functions are copied in, unless they are recursive, or are shared and have more steps than this.
    Expand { largest: usize, is_dispatcher: bool },
}

#[derive(Clone, Copy, Default)]
struct Summary {
    results: Option<usize>,
    /// In steps, with all that it calls copied in.
    size: usize,
    is_pending: bool,
    is_recursive: bool,
}

pub struct Explorer<'a> {
    code: &'a Code,
    /// The blocks whose addresses are followed on the stack, if they are pushed in so many bytes or more.
    pub labels: FixedBitSet,
    label_width: u8,
    /// Where a private function may start.
    pub entries: FixedBitSet,
    /// Where a jump is taken to go if its target is not known.
    pub orphans: Vec<CodeBlock>,
    /// In steps.
    pub fuel: usize,
    pub seen: Seen,
    summaries: IndexMap<Routine, Summary, FxBuildHasher>,
    return_sites: FxHashMap<CodeBlock, FxHashSet<CodeBlock>>,
    depth: usize,
}

#[derive(Default)]
pub struct Seen {
    pub blocks: FixedBitSet,
    /// Those that a jump found on the stack.
    pub labels: FixedBitSet,
    pub has_lost_jump: bool,
    pub has_endless_stack: bool,
}

impl<'a> Explorer<'a> {
    pub fn new(code: &'a Code, label_width: u8) -> Self {
        let (labels, entries, orphans, seen, summaries, return_sites) = Default::default();
        Explorer {
            code,
            labels,
            label_width,
            entries,
            orphans,
            fuel: 0,
            seen,
            summaries,
            return_sites,
            depth: 0,
        }
    }

    pub fn forget(&mut self) {
        (self.seen, self.summaries, self.return_sites) = Default::default();
    }

    /// Gives nothing only in a trial.
    pub fn explore(&mut self, routine: &Routine, mode: Mode) -> Option<Graph> {
        let mut graph = Graph::default();
        let mut guessed = 0;
        graph.node(Place::Block(routine.entry), routine.stack.clone());
        while let Some((place, stack)) = graph.nodes.get_index(graph.ways.len()).cloned() {
            self.fuel = self.fuel.saturating_sub(1 + stack.len() / 16);
            let way = match place {
                Place::Block(_) | Place::Lost(_) if self.fuel == 0 => (Way::Abandoned, smallvec![]),
                Place::Block(block) => self.enter(block, stack, mode, &mut graph),
                Place::Lost(_) => {
                    self.seen.has_lost_jump |= mode != Mode::Trial;
                    guessed += 1;
                    let rest = &stack[..stack.len() - 1];
                    let targets = self.orphans.iter().filter(|_| guessed <= MAX_GUESSED_JUMPS);
                    (
                        Way::Plain,
                        targets.map(|&block| graph.node(Place::Block(block), rest.to_vec())).collect(),
                    )
                }
                Place::Public(..) | Place::Invalid(_) | Place::Return(_) => (Way::Plain, smallvec![]),
            };
            if mode == Mode::Trial
                && (matches!(place, Place::Lost(_)) || matches!(way.0, Way::Fault | Way::Abandoned))
            {
                return None;
            }
            graph.ways.push(way);
        }
        Some(graph)
    }

    fn enter(
        &mut self,
        at: CodeBlock,
        mut stack: Vec<Value>,
        mode: Mode,
        graph: &mut Graph,
    ) -> (Way, SmallVec<[usize; 2]>) {
        let is_own_entry = graph.ways.is_empty() && stack.first() == Some(&Value::Return);
        let call =
            (!is_own_entry && self.entries.contains(at.index())).then(|| self.call_at(at, &stack)).flatten();
        let Some((callee, summary, site)) = call else { return self.run(at, stack, mode, graph, Way::Plain) };
        let base = stack.len() - callee.stack.len();
        if let Mode::Expand { largest, is_dispatcher } = mode {
            let is_shared = self.return_sites.get(&at).is_some_and(|sites| sites.len() > 1);
            let finds_selector = is_dispatcher
                && stack[base..].iter().any(|value| matches!(value, Value::Input | Value::Selector));
            if !summary.is_recursive
                && (finds_selector || summary.size <= largest || !is_shared && largest > 0)
            {
                return self.run(at, stack, mode, graph, Way::Inlined);
            }
        } else {
            self.return_sites.entry(at).or_default().insert(site);
        }
        self.seen.labels.grow_and_insert(site.index());
        stack.truncate(base);
        stack.resize(base + summary.results.unwrap_or(0), Value::Unknown);
        let next = summary.results.map(|_| graph.node(Place::Block(site), stack));
        (Way::Call(callee, summary.results.unwrap_or(0)), next.into_iter().collect())
    }

    /// The private function that starts here, if one does, and where it returns to.
    fn call_at(&mut self, entry: CodeBlock, stack: &[Value]) -> Option<(Routine, Summary, CodeBlock)> {
        let own = stack.iter().enumerate().rev().take_while(|(_, value)| **value != Value::Return);
        let labels = own.filter_map(
            |(place, value)| if let Value::Label(site) = *value { Some((place, site)) } else { None },
        );
        labels.take(GUESSES).find_map(|(place, site)| {
            let arguments = stack[place + 1..].iter().map(|value| value.as_argument());
            let callee = Routine { entry, stack: std::iter::once(Value::Return).chain(arguments).collect() };
            let summary = self.summary(&callee);
            (summary.results.is_some() || summary.is_pending).then_some((callee, summary, site))
        })
    }

    /// A recursive call does not return until another path has shown how it does.
    fn summary(&mut self, routine: &Routine) -> Summary {
        if let Some(known) = self.summaries.get_mut(routine) {
            known.is_recursive |= known.is_pending;
            return *known;
        }
        if self.depth == MAX_NESTED_CALLS {
            return Summary::default();
        }
        let (number, _) =
            self.summaries.insert_full(routine.clone(), Summary { is_pending: true, ..Summary::default() });
        self.depth += 1;
        let (mut results, size) = self.trial(routine);
        if self.summaries[number].is_recursive {
            if results.is_some() {
                self.summaries.truncate(number + 1);
                self.summaries[number].results = results;
                results = results.filter(|_| self.trial(routine).0 == results);
            }
            self.summaries.truncate(if results.is_some() { usize::MAX } else { number + 1 });
        }
        self.depth -= 1;
        self.summaries[number] = Summary { results, size, is_pending: false, ..self.summaries[number] };
        self.summaries[number]
    }

    /// The number of its results, if it is a function that returns, and its size.
    fn trial(&mut self, routine: &Routine) -> (Option<usize>, usize) {
        let Some(graph) = self.explore(routine, Mode::Trial) else { return (None, 0) };
        let returns = graph.nodes.iter().filter(|(place, _)| matches!(place, Place::Return(_)));
        let mut results = returns
            .map(|(_, stack)| stack.iter().all(|value| *value == Value::Unknown).then_some(stack.len()));
        let sizes = graph.nodes.iter().zip(&graph.ways).map(|((place, _), (way, _))| match (place, way) {
            (_, Way::Call(callee, _)) => self.summaries.get(callee).map_or(0, |summary| summary.size),
            (Place::Block(block), _) => self.code.blocks[*block].steps.len() + 1,
            _ => 0,
        });
        (results.all_equal_value().ok().flatten(), sizes.fold(0, usize::saturating_add))
    }

    fn run(
        &mut self,
        at: CodeBlock,
        stack: Vec<Value>,
        mode: Mode,
        graph: &mut Graph,
        way: Way,
    ) -> (Way, SmallVec<[usize; 2]>) {
        let block = &self.code.blocks[at];
        self.fuel = self.fuel.saturating_sub(block.steps.len());
        self.seen.blocks.grow_and_insert(at.index());
        let Some(kept) = stack.len().checked_sub(block.takes) else {
            return (Way::Fault, smallvec![]);
        };
        let is_dispatcher = matches!(mode, Mode::Expand { is_dispatcher: true, .. });
        let mut steps = Vec::with_capacity(block.steps.len());
        for step in &block.steps {
            let operands = step
                .operands
                .iter()
                .take(2)
                .map(|&source| (self.value(source, &stack, &steps), word(source)));
            let operands = SmallVec::<[_; 2]>::from_iter(operands);
            let selection = || is_dispatcher.then(|| self.selection(step.opcode, &operands)).flatten();
            steps
                .push(self.masked_label(step.opcode, &operands).or_else(selection).unwrap_or(Value::Unknown));
        }
        let value = |source| self.value(source, &stack, &steps);
        let after = stack[..kept].iter().copied().chain(block.leaves.iter().map(|&source| value(source)));
        let after = Vec::from_iter(
            after.map(|value| if let Value::Truth(_) = value { Value::Unknown } else { value }),
        );
        let is_endless = |top: &Value| {
            matches!(top, Value::Label(_)) && after.iter().filter(|&each| each == top).count() > MAX_REPEATS
        };
        if after.len() > MAX_STACK || after[kept..].iter().any(is_endless) {
            self.seen.has_endless_stack = true;
            return (Way::Abandoned, smallvec![]);
        }
        let (target, condition) = match block.exit {
            Exit::Halt => return (way, smallvec![]),
            Exit::Next => {
                return (
                    way,
                    smallvec![graph.node(Place::Block(at + 1), self.stack_for(at + 1, block, None, after))],
                );
            }
            Exit::Jump(target) => (target, None),
            Exit::Branch { target, condition } => (target, Some(condition)),
        };
        let taken = match (word(target), value(target)) {
            (Some(offset), _) => self.code.target(offset).map_or(Place::Invalid(at), Place::Block),
            (_, Value::Label(block)) => Place::Block(block),
            (_, Value::Return) => Place::Return(at),
            _ => Place::Lost(at),
        };
        let mut places: SmallVec<[Place; 2]> =
            std::iter::once(taken).chain(condition.map(|_| Place::Block(at + 1))).collect();
        let chosen = match condition.map(value) {
            Some(Value::Matches(selector, when)) => Some((usize::from(!when), selector)),
            Some(Value::Selector) => Some((1, 0)),
            _ => None,
        };
        if let Some((side, selector)) = chosen
            && let Place::Block(entry) = places[side]
        {
            places[side] = Place::Public(entry, selector);
        }
        let tested = condition.map(|condition| block.without_negations(condition));
        let truths =
            [true, false].map(|is_taken| tested.map(|(source, is_negated)| (source, is_taken != is_negated)));
        let is_possible = |(_, truth): &(Place, Option<(Source, bool)>)| {
            truth.is_none_or(|(source, truth)| value(source) != Value::Truth(!truth))
        };
        let successor = |(place, truth)| match place {
            Place::Invalid(_) => graph.node(place, Vec::new()),
            Place::Lost(_) => graph.node(place, [&after[..], &[Value::Unknown]].concat()),
            Place::Block(next) => graph.node(place, self.stack_for(next, block, truth, after.clone())),
            _ => graph.node(place, after.clone()),
        };
        let successors = places.into_iter().zip(truths).filter(is_possible).map(successor).collect();
        if let (None, Place::Block(label)) = (word(target), taken) {
            self.seen.labels.grow_and_insert(label.index());
        }
        (way, successors)
    }

    /// The two ways of a `try` meet with stacks of different heights, and part again on whether the call has failed.
    fn stack_for(
        &self,
        next: CodeBlock,
        from: &Block,
        tested: Option<(Source, bool)>,
        mut stack: Vec<Value>,
    ) -> Vec<Value> {
        let known = self.code.blocks[next].only_tests().and_then(|depth| {
            let source = *from.leaves.iter().nth_back(depth)?;
            let truth = word(source)
                .map(|word| !word.is_zero())
                .or(tested.filter(|(own, _)| *own == source).map(|(_, truth)| truth))?;
            Some((stack.len() - 1 - depth, truth))
        });
        if let Some((place, truth)) = known.filter(|&(place, _)| stack[place] == Value::Unknown) {
            stack[place] = Value::Truth(truth);
        }
        stack
    }

    fn value(&self, source: Source, stack: &[Value], steps: &[Value]) -> Value {
        match source {
            Source::Stack(depth) => stack[stack.len() - 1 - depth],
            Source::Step(step) => steps[step],
            Source::Word(word, width) if width >= self.label_width => self
                .code
                .target(word)
                .filter(|block| self.labels.contains(block.index()))
                .map_or(Value::Unknown, Value::Label),
            Source::Word(..) => Value::Unknown,
        }
    }

    /// Old compilers cut a function's address to 32 bits before they jump to it.
    fn masked_label(&self, opcode: u8, operands: &[(Value, Option<U256>)]) -> Option<Value> {
        let (
            AND,
            &[(label @ Value::Label(_), None), (_, Some(mask))]
            | &[(_, Some(mask)), (label @ Value::Label(_), None)],
        ) = (opcode, operands)
        else {
            return None;
        };
        (mask.trailing_ones() >= 32).then_some(label)
    }

    fn selection(&self, opcode: u8, operands: &[(Value, Option<U256>)]) -> Option<Value> {
        use Value::{Input, Matches, Selector};
        match (opcode, operands) {
            (CALLDATALOAD, [(_, Some(U256::ZERO))]) => Some(Input),
            (MLOAD, [(_, Some(U256::ZERO))]) if keeps_selector_in_memory(&self.code.blocks.raw) => {
                Some(Selector)
            }
            (SHR, [(_, Some(bits)), (Input, _)]) if *bits == U256::from(224) => Some(Selector),
            (DIV, [(Input, _), (_, Some(divisor))]) if *divisor == U256::ONE << 224 => Some(Selector),
            (ISZERO, [(Selector, _)]) => Some(Matches(0, true)),
            (ISZERO, [(Matches(selector, when), _)]) => Some(Matches(*selector, !when)),
            (_, [(Selector, _), (_, Some(word))] | [(_, Some(word)), (Selector, _)]) => {
                match (opcode, u32::try_from(*word).ok()?) {
                    (AND, u32::MAX) => Some(Selector),
                    (EQ | SUB | XOR, selector) => Some(Matches(selector, opcode == EQ)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

fn word(source: Source) -> Option<U256> {
    if let Source::Word(word, _) = source { Some(word) } else { None }
}

/// As Vyper does, at the start of its code.
fn keeps_selector_in_memory(blocks: &[Block]) -> bool {
    let mut steps = blocks.iter().take(3).flat_map(|block| &block.steps);
    steps.any(|step| {
        matches!(step.opcode, MSTORE | CALLDATACOPY) && word(step.operands[0]) == Some(U256::from(28))
    })
}
