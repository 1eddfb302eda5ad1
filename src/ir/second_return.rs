//! The edges by which a call such as `setjmp` returns again.
//!
//! Such a call gets a block of its own, its *landing*. Any later call may `longjmp`, so it ends its block and has
//! the landing as a handler, just as if it could throw. The second return is then one more run of the first call.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::{
    Block, BlockId, Cfg, Constant, Function, Name, Op, Operand, Origin, Statement, Variable, VariableId,
};

/// With more landings, all calls lead to one block that leads to them all, so that the edges stay linear in number.
const MOST_LANDINGS_APART: usize = 8;

/// Compilers know these by name, since headers do not mark them.
pub(crate) fn returns_twice_by_name(name: &str) -> bool {
    const NAMES: [&str; 6] = ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext", "setjmpex"];
    NAMES.contains(&name.trim_start_matches('_'))
}

fn returns_twice(statement: &Statement) -> bool {
    statement.op == Op::Call { returns_twice: true }
}

/// The blocks of a function once it is split, that start with a call which returns twice or end with one which may jump.
#[derive(Default)]
struct Split {
    landings: Vec<BlockId>,
    jumpers: Vec<BlockId>,
}

/// Names that a function does not have yet.
struct FreshNames {
    taken: FxHashSet<Name>,
    count: usize,
}

impl FreshNames {
    fn besides<'a>(taken: impl Iterator<Item = &'a Name>) -> FreshNames {
        FreshNames { taken: taken.cloned().collect(), count: 0 }
    }

    fn make(&mut self, stem: &str) -> Name {
        loop {
            self.count += 1;
            let name = Name::new(format!("{stem}{}", self.count));
            if !self.taken.contains(&name) {
                return name;
            }
        }
    }
}

impl Function {
    /// `is_inert` says which callees never jump. A function that has these edges already stays as it is.
    pub(crate) fn add_second_returns(&mut self, is_inert: impl Fn(&Name) -> bool) {
        if !self.statements().any(returns_twice) || self.has_second_returns() {
            return;
        }
        let may_jump = |statement: &Statement| match &statement.op {
            Op::Call { returns_twice: false } | Op::Virtual => {
                !self.constant(statement.operands[0]).and_then(Constant::global).is_some_and(&is_inert)
            }
            Op::Builtin(name) => name == "longjmp",
            _ => false,
        };
        let cfg = Cfg::of(self);
        let holders =
            self.blocks.indices().filter(|&id| self.blocks[id].statements.iter().any(returns_twice));
        let later = cfg.reachable_from(holders.flat_map(|id| cfg.successors(id)));
        let mut jumps = Vec::new();
        for (id, block) in self.blocks.iter_enumerated() {
            let mut is_later = later[id.index()];
            for statement in &block.statements {
                jumps.push(is_later && may_jump(statement));
                is_later |= returns_twice(statement);
            }
        }
        if jumps.contains(&true) {
            let mut labels = FreshNames::besides(self.blocks.iter().map(|block| &block.label));
            let split = self.split_at_calls(&jumps, &mut labels);
            self.connect(split, &mut labels);
        }
    }

    fn has_second_returns(&self) -> bool {
        let is_landing = |&block: &BlockId| self.blocks[block].statements.first().is_some_and(returns_twice);
        let calls = self
            .statements()
            .filter(|each| matches!(each.op, Op::Call { .. } | Op::Virtual | Op::Builtin(_)));
        calls.flat_map(|call| call.blocks.iter().skip(1)).any(is_landing)
    }

    fn definition_counts(&self) -> IndexVec<VariableId, u32> {
        let mut counts = index_vec![0; self.variables.len()];
        self.statements().flat_map(|each| &each.results).for_each(|&result| counts[result] += 1);
        counts
    }

    /// `jumps` says of each statement whether it may jump. Those that do not end their block yet get no targets here.
    fn split_at_calls(&mut self, jumps: &[bool], labels: &mut FreshNames) -> Split {
        let names =
            self.variables.iter().map(|each| &each.name).chain(self.slots.iter().map(|each| &each.name));
        let mut temporaries = FreshNames::besides(names);
        let counts = self.definition_counts();
        let mut empty = |stem| Block { label: labels.make(stem), statements: Vec::new() };
        let mut split = Split::default();
        let mut jumps = jumps.iter();
        // For each old block, the first and the last of those that it becomes.
        let mut pieces = IndexVec::<BlockId, [BlockId; 2]>::new();

        for Block { label, statements } in std::mem::take(&mut self.blocks) {
            let first = self.blocks.push(Block { label, statements: Vec::new() });
            for (mut statement, &may_jump) in statements.into_iter().zip(&mut jumps) {
                let is_landing = returns_twice(&statement);
                if is_landing {
                    split.landings.push(self.blocks.push(empty("setjmp.")));
                }
                let current = self.blocks.last_idx();
                split.jumpers.extend(may_jump.then_some(current));
                if (is_landing || may_jump) && !statement.ends_block() {
                    let mut rest = empty("returned.");
                    // A call that jumps gives no result, so a variable changes only in the next block.
                    for result in statement.results.iter_mut().filter(|_| may_jump) {
                        let Variable { ty, is_source, .. } = self.variables[*result];
                        if is_source || counts[*result] > 1 {
                            let held = self.variables.push(Variable {
                                name: temporaries.make("t"),
                                ty,
                                is_source: false,
                            });
                            let copy =
                                Statement::new(Op::Copy, [Operand::Variable(held)], statement.location);
                            let copy = copy.defining([std::mem::replace(result, held)]);
                            rest.statements.push(Statement { origin: statement.origin, ..copy });
                        }
                    }
                    self.blocks.push(rest);
                }
                self.blocks[current].statements.push(statement);
            }
            pieces.push([first, self.blocks.last_idx()]);
        }
        for statement in self.statements_mut() {
            let end = usize::from(statement.op == Op::Phi);
            statement.blocks.iter_mut().for_each(|block| *block = pieces[*block][end]);
        }
        split
    }

    /// A jump can lead to calls that no landing has led to before, so this goes on until it adds no edge.
    fn connect(&mut self, Split { landings, jumpers }: Split, labels: &mut FreshNames) {
        for &block in &jumpers {
            let targets = self.targets_mut(block);
            if targets.is_empty() {
                targets.push(block + 1);
            }
        }
        if landings.len() > MOST_LANDINGS_APART {
            let choice =
                Statement::new(Op::Builtin("second return".into()), [], self.location).with_blocks(landings);
            let statements = vec![Statement { origin: Origin::Implicit, ..choice }];
            let dispatcher = self.blocks.push(Block { label: labels.make("longjmp."), statements });
            return jumpers.into_iter().for_each(|block| self.targets_mut(block).push(dispatcher));
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            let cfg = Cfg::of(self);
            for &landing in &landings {
                let later = cfg.reachable_from([landing]);
                for &block in jumpers.iter().filter(|block| later[block.index()]) {
                    let targets = self.targets_mut(block);
                    if !targets.contains(&landing) {
                        targets.push(landing);
                        has_grown = true;
                    }
                }
            }
        }
    }

    fn targets_mut(&mut self, block: BlockId) -> &mut smallvec::SmallVec<[BlockId; 2]> {
        &mut self.blocks[block].statements.last_mut().expect("it ends in a call").blocks
    }
}
