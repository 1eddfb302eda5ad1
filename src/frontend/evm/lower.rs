//! A function's graph to TAC in SSA form. The stack holds operands, and a place on it gets a φ where paths differ in it.

use compact_str::format_compact;
use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use ruint::aliases::U256;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::code::{Code, CodeBlock, Exit, Source};
use super::graph::{Graph, Place, Value, Way};
use super::source_map::Locations;
use super::statement::{Known, WORD};
use crate::ir::{
    Block, BlockId, Claims, Function, Location, Name, Op, Operand, Origin, Statement, Unanalyzed, Variable,
    VariableId,
};

/// After so many tries every place on the stack counts as changed by a loop.
const MAX_PASSES: usize = 8;

pub struct Input<'a> {
    pub code: &'a Code,
    pub graph: &'a Graph,
    pub locations: &'a Locations,
    /// The function that a node calls.
    pub callee: &'a (dyn Fn(usize) -> Name + Sync),
}

struct Arrival {
    from: BlockId,
    stack: Vec<Operand>,
    location: Location,
}

/// One try at a function.
pub struct Pass<'a> {
    pub input: &'a Input<'a>,
    pub function: Function,
    /// By the number of the constant.
    pub known: IndexSet<Known, FxBuildHasher>,
    /// By variable: the opcode and the operands that make it, where that may save a statement.
    pub makers: Vec<Option<(u8, [Operand; 2])>>,
    pub block: BlockId,
    pub location: Location,
    pub offset: u32,
    /// Whether a branch on a constant becomes a jump.
    prunes: bool,
    arrivals: Vec<Vec<Arrival>>,
    /// By node, once it is lowered: its block, and the stack that it starts with if a loop comes back to it.
    starts: Vec<Option<(BlockId, Vec<Operand>)>>,
    /// The blocks whose jump names nodes, which get their blocks later.
    unresolved: FxHashSet<BlockId>,
}

/// A loop is first taken to change nothing on the stack, and the function is lowered again when it is found to.
pub fn lower(empty: &Function, input: &Input) -> Function {
    let graph = input.graph;
    let mut edges = DiGraph::<(), ()>::with_capacity(graph.ways.len(), 0);
    for (node, (_, successors)) in graph.ways.iter().enumerate() {
        (edges.node_count()..=successors.iter().fold(node, |most, &next| most.max(next)))
            .for_each(|_| _ = edges.add_node(()));
        successors
            .iter()
            .for_each(|&next| _ = edges.add_edge(NodeIndex::new(node), NodeIndex::new(next), ()));
    }
    let mut order =
        DfsPostOrder::new(&edges, NodeIndex::new(0)).iter(&edges).map(NodeIndex::index).collect_vec();
    order.reverse();
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    let ends = edges.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index()));
    let headers = FxHashSet::from_iter(ends.filter(|&(from, to)| ranks[to] <= ranks[from]).map(|(_, to)| to));

    let mut changing = FxHashSet::default();
    let mut prunes = headers.is_empty();
    let mut may_prune = true;
    for number in 1.. {
        if number == MAX_PASSES {
            changing.extend(
                headers
                    .iter()
                    .flat_map(|&node| (0..graph.nodes[node].1.len()).map(move |place| (node, place))),
            );
        }
        let mut pass = Pass::new(empty.clone(), input, prunes);
        let before = changing.len();
        order.iter().for_each(|&node| pass.node(node, headers.contains(&node), &changing));
        // Pruning can leave a loop with no way in but through its middle.
        let is_whole = pass.close_loops(&mut changing);
        may_prune &= is_whole;
        match (is_whole && changing.len() == before, prunes || !may_prune) {
            (true, true) => return pass.finish(),
            (is_stable, _) => prunes = may_prune && (prunes || is_stable),
        }
    }
    unreachable!("the loop ends by returning")
}

impl<'a> Pass<'a> {
    fn new(function: Function, input: &'a Input<'a>, prunes: bool) -> Self {
        let nodes = || input.graph.nodes.iter();
        let (place, stack) = &input.graph.nodes[0];
        let mut pass = Pass {
            location: function.location,
            function,
            input,
            known: IndexSet::default(),
            makers: Vec::new(),
            block: BlockId::new(0),
            offset: input.code.blocks[place.block()].offset,
            prunes,
            arrivals: nodes().map(|_| Vec::new()).collect(),
            starts: nodes().map(|_| None).collect(),
            unresolved: FxHashSet::default(),
        };
        pass.function.blocks.push(Block { label: Name::new("entry"), statements: Vec::new() });
        let held = |value: &Value| match *value {
            Value::Label(block) => pass.word(U256::from(input.code.blocks[block].offset)),
            Value::Return => pass.constant(Known::Nothing),
            _ => pass.value(Op::Parameter, []),
        };
        let stack = stack.iter().map(held).collect_vec();
        pass.go(Op::Goto, None, &[0], &stack, None);
        pass
    }

    pub fn emit(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) -> &mut Statement {
        let statement = Statement {
            origin: Origin::Implicit,
            offset: Some(self.offset),
            ..Statement::new(op, operands, self.location)
        };
        self.function.blocks[self.block].statements.push_mut(statement)
    }

    /// It gets its name in the end.
    pub fn variable(&mut self) -> VariableId {
        self.makers.push(None);
        self.function.variables.push(Variable { name: Name::new("v"), ty: WORD, is_source: false })
    }

    pub fn value(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Operand {
        let result = self.variable();
        self.emit(op, operands).results.push(result);
        Operand::Variable(result)
    }

    fn start_block(&mut self, offset: u32) {
        self.block = self
            .function
            .blocks
            .push(Block { label: Name::new(format_compact!("L{offset:#x}")), statements: Vec::new() });
    }

    /// A call ends its block, so that rules can tell what comes before it from what comes after.
    pub fn split(&mut self) {
        let next = self.function.blocks.next_idx();
        self.emit(Op::Goto, []).blocks.push(next);
        self.start_block(self.offset + 1);
    }

    pub fn move_to(&mut self, offset: u32) {
        self.offset = offset;
        self.location = self.input.locations.at(offset).unwrap_or(self.location);
    }

    /// `target` is that of a jump that is lost.
    fn go(
        &mut self,
        op: Op,
        tested: Option<Operand>,
        nodes: &[usize],
        stack: &[Operand],
        target: Option<Operand>,
    ) {
        self.emit(op, tested).blocks.extend(nodes.iter().map(|&node| BlockId::new(node)));
        self.unresolved.insert(self.block);
        for &node in nodes {
            let height = self.input.graph.nodes[node].1.len();
            let stack = stack.iter().copied().chain(target).take(height).collect();
            self.arrivals[node].push(Arrival { from: self.block, stack, location: self.location });
        }
    }

    fn node(&mut self, node: usize, is_header: bool, changing: &FxHashSet<(usize, usize)>) {
        let arrivals = std::mem::take(&mut self.arrivals[node]);
        let Some(first) = arrivals.first() else { return };
        let input = self.input;
        let mut stack = first.stack.clone();
        let (place, (way, successors)) = (input.graph.nodes[node].0, &input.graph.ways[node]);
        let block = &input.code.blocks[place.block()];
        self.location = first.location;
        self.move_to(if matches!(place, Place::Block(_) | Place::Public(..)) {
            block.offset
        } else {
            block.last_offset
        });

        let is_alone = arrivals.len() == 1 && !is_header;
        if is_alone
            && self.function.blocks[first.from].statements.pop_if(|last| last.op == Op::Goto).is_some()
        {
            self.block = first.from;
            self.unresolved.remove(&self.block);
        } else {
            self.start_block(self.offset);
        }
        for (height, value) in stack.iter_mut().enumerate().filter(|_| !is_alone) {
            if arrivals.iter().any(|each| each.stack[height] != *value) || changing.contains(&(node, height))
            {
                let result = self.variable();
                let phi = self.emit(Op::Phi, arrivals.iter().map(|each| each.stack[height]));
                phi.blocks.extend(arrivals.iter().map(|each| each.from));
                phi.results.push(result);
                *value = Operand::Variable(result);
            }
        }
        self.starts[node] = Some((self.block, if is_header { stack.clone() } else { Vec::new() }));

        match (place, way) {
            (_, Way::Abandoned) => {
                self.emit(Unanalyzed::Jump.into(), []);
                self.emit(Op::Unreachable, []);
            }
            (Place::Invalid(_), _) | (_, Way::Fault) => _ = self.emit(Op::Throw, []),
            (Place::Return(_), _) => _ = self.emit(Op::Return, stack),
            (Place::Lost(_), _) => {
                let target = stack.pop();
                self.go(Unanalyzed::Jump.into(), target, successors, &stack, None);
                successors.is_empty().then(|| self.emit(Op::Unreachable, []));
            }
            (Place::Public(..), _) => self.call(node, stack, 0, 0),
            (_, Way::Call(callee, results)) => {
                let base = stack.len() - callee.stack.len();
                self.call(node, stack, base, *results);
            }
            (Place::Block(at), way) => {
                if *way == Way::Inlined {
                    let entry = self.word(U256::from(block.offset));
                    self.emit(Op::Builtin("private".into()), [entry]);
                }
                self.run(at, stack, successors);
            }
        }
    }

    /// The addresses on the stack are part of the callee, and no arguments.
    fn call(&mut self, node: usize, mut stack: Vec<Operand>, base: usize, results: usize) {
        let callee = self.constant(Known::Function((self.input.callee)(node)));
        let graph = self.input.graph;
        let arguments = stack.split_off(base).into_iter().zip(&graph.nodes[node].1[base..]);
        let arguments =
            arguments.filter(|(_, value)| !matches!(value, Value::Label(_))).map(|(operand, _)| operand);
        let results = (0..results).map(|_| self.variable()).collect_vec();
        self.emit(Op::Call { returns_twice: false }, std::iter::once(callee).chain(arguments))
            .results
            .extend(results.clone());
        stack.extend(results.into_iter().map(Operand::Variable));
        match &graph.ways[node].1[..] {
            [] => _ = self.emit(Op::Unreachable, []),
            next => {
                self.split();
                self.go(Op::Goto, None, next, &stack, None);
            }
        }
    }

    fn run(&mut self, at: CodeBlock, stack: Vec<Operand>, successors: &[usize]) {
        let block = &self.input.code.blocks[at];
        let mut results = Vec::new();
        let read = |pass: &mut Self, source: Source, results: &[Option<Operand>]| match source {
            Source::Stack(depth) => stack[stack.len() - 1 - depth],
            Source::Word(word, _) => pass.word(word),
            Source::Step(step) => results[step].expect("a step that is read has a result"),
        };
        for step in &block.steps {
            self.move_to(step.offset);
            let operands = step.operands.iter().map(|&source| read(self, source, &results)).collect();
            results.push(self.step(step.opcode, operands));
        }
        self.move_to(block.last_offset);
        let mut after = stack[..stack.len() - block.takes].to_vec();
        after.extend(block.leaves.iter().map(|&source| read(self, source, &results)));
        let (target, condition) = match block.exit {
            Exit::Halt => return,
            Exit::Next => (None, None),
            Exit::Jump(target) => (Some(target), None),
            Exit::Branch { target, condition } => {
                (Some(target), Some(condition).filter(|_| !successors.iter().all_equal()))
            }
        };
        let target = target.map(|source| read(self, source, &results));
        let Some(condition) = condition.map(|source| read(self, source, &results)) else {
            return self.go(Op::Goto, None, &successors[..1], &after, target);
        };
        let (tested, is_negated) = self.without_negations(condition);
        let sides = [successors[usize::from(is_negated)], successors[usize::from(!is_negated)]];
        match self.word_of(tested).filter(|_| self.prunes) {
            Some(word) => self.go(Op::Goto, None, &[sides[usize::from(word.is_zero())]], &after, target),
            None => self.go(Op::If(None), Some(tested), &sides, &after, target),
        }
    }

    /// Gives the φs of loops their other operands, and says whether all that control comes to has been lowered.
    fn close_loops(&mut self, changing: &mut FxHashSet<(usize, usize)>) -> bool {
        for (node, arrivals) in self.arrivals.iter().enumerate().filter(|(_, arrivals)| !arrivals.is_empty())
        {
            let Some((block, start)) = &self.starts[node] else { return false };
            let mut phis = self.function.blocks[*block]
                .statements
                .iter_mut()
                .take_while(|each| each.op == Op::Phi)
                .peekable();
            for (height, value) in start.iter().enumerate() {
                if let Some(phi) = phis.next_if(|phi| value.variable() == Some(phi.results[0])) {
                    phi.operands.extend(arrivals.iter().map(|each| each.stack[height]));
                    phi.blocks.extend(arrivals.iter().map(|each| each.from));
                } else if arrivals.iter().any(|each| each.stack[height] != *value) {
                    changing.insert((node, height));
                }
            }
        }
        true
    }

    fn finish(mut self) -> Function {
        let function = &mut self.function;
        for &block in &self.unresolved {
            for target in
                function.blocks[block].statements.iter_mut().rev().take(1).flat_map(|jump| &mut jump.blocks)
            {
                *target = self.starts[target.index()].as_ref().expect("each target has been lowered").0;
            }
        }
        function.constants.extend(self.known.iter().map(Known::constant));
        function.drop_unread_values();
        function.drop_jumps_to_next();
        let mut names = Claims::default();
        for block in &mut function.blocks {
            block.label = names.claim(block.label.clone());
            for statement in &block.statements {
                for &result in &statement.results {
                    let name = Name::new(format_compact!("v{:x}", statement.offset.unwrap_or(0)));
                    function.variables[result].name = names.claim(name);
                }
            }
        }
        function.drop_unused_temporaries();
        self.function
    }
}
