//! A function as written to plain statements: nested expressions get temporaries, and names that live
//! in memory are loaded and stored.

use std::ops::Range;

use super::ast::{self, Action, Expression, Form, Named};
use super::blocks::Blocks;
use super::names::{Meaning, Names};
use super::{File, Lowered};
use crate::diagnostic::Problem;
use crate::ir::{
    Access, Block, BlockId, Cfg, Constant, Function, Location, Object, Op, Operand, Statement, Type,
    VariableId,
};

pub fn function(file: &File, written: &ast::Function) -> Lowered<Function> {
    let location = file.location(written.name.at.start);
    let mut function = Function::new(written.name.name.clone(), written.linkage, location);
    function.is_variadic = written.is_variadic;
    let names = Names::resolve(file, written, &mut function)?;
    let is_source = |place: &Expression| match place.name().map(|name| names.meaning(name)) {
        Some(Meaning::Variable(id)) => Some(function.variables[id].is_source),
        _ => None,
    };
    let blocks = Blocks::find(written, |statement| match &statement.action {
        Action::Assign(places, value) if !statement.targets.is_empty() && !value.is_opaque() => {
            places.iter().any(|place| is_source(place).unwrap_or(value.callee().is_some()))
        }
        _ => false,
    })?;
    function.blocks =
        blocks.drafts.indices().map(|id| Block { label: blocks.label(id), statements: Vec::new() }).collect();

    let mut lowering = Lowering {
        function,
        names,
        blocks: &blocks,
        block: BlockId::new(0),
        location,
        is_volatile: false,
        passed: Vec::new(),
        phis: Vec::new(),
    };
    lowering.parameters(&written.parameters);
    for (id, draft) in blocks.drafts.iter_enumerated() {
        for statement in &draft.statements {
            (lowering.block, lowering.location, lowering.is_volatile) =
                (id, file.location(statement.at.start), statement.is_volatile);
            lowering.statement(statement)?;
        }
    }
    lowering.finish(file.location(written.end))
}

struct Lowering<'a> {
    function: Function,
    names: Names<'a>,
    blocks: &'a Blocks<'a>,
    block: BlockId,
    location: Location,
    is_volatile: bool,
    /// The `param`s that no call has taken yet.
    passed: Vec<(Operand, Range<usize>)>,
    /// Each φ's block and its labels, to check once the edges are known.
    phis: Vec<(BlockId, Vec<&'a Named>, Range<usize>)>,
}

/// Where a value can be put.
enum Place {
    Variable(VariableId),
    Memory(Access, Vec<Operand>),
}

impl<'a> Lowering<'a> {
    fn make(&self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Statement {
        let is_volatile = self.is_volatile && matches!(op, Op::Load(_) | Op::Store(_));
        Statement { is_volatile, ..Statement::new(op, operands, self.location) }
    }

    fn emit(&mut self, statement: Statement) {
        self.function.blocks[self.block].statements.push(statement);
    }

    fn temporary(&mut self, ty: Type) -> VariableId {
        self.names.temporary(&mut self.function, ty)
    }

    fn address(&mut self, object: Object) -> Operand {
        self.function.intern(Constant::address(object))
    }

    fn parameters(&mut self, parameters: &[Named]) {
        let mut stores = Vec::new();
        for parameter in parameters {
            let variable = match self.names.meaning(&parameter.name) {
                Meaning::Memory(object @ Object::Slot(slot)) => {
                    let arrived = self.temporary(self.function.slots[slot].ty);
                    let slot = self.address(object);
                    stores.push(self.make(Op::Store(Access::Direct), [slot, Operand::Variable(arrived)]));
                    arrived
                }
                Meaning::Variable(variable) => variable,
                _ => unreachable!("a parameter is a local"),
            };
            self.emit(self.make(Op::Parameter, []).defining([variable]));
        }
        stores.into_iter().for_each(|store| self.emit(store));
    }

    fn statement(&mut self, statement: &'a ast::Statement) -> Lowered<()> {
        let mut targets: Vec<BlockId> =
            statement.targets.iter().map(|target| self.blocks.holder(target)).collect::<Lowered<_>>()?;
        let next = self.block + 1;
        let (op, operands) = match &statement.action {
            Action::Assign(places, value) => return self.assign(places, value, targets),
            Action::Pass(value) => {
                // The variable may change before the call.
                let computed = self.compute(value)?;
                let held = self.temporary(Type::Any);
                self.emit(computed.defining([held]));
                self.passed.push((Operand::Variable(held), statement.at.clone()));
                return Ok(());
            }
            Action::If { condition, expected } => {
                targets.resize(2, next);
                if !expected {
                    targets.reverse();
                }
                match &condition.form {
                    Form::Operation(Op::Compute(operator), sides) if operator.is_comparison() => {
                        (Op::If(Some(*operator)), &sides[..])
                    }
                    _ => (Op::If(None), std::slice::from_ref(condition)),
                }
            }
            Action::Switch { operands, has_default } => {
                targets.splice(..0, (!has_default).then_some(next));
                (Op::Switch, &operands[..])
            }
            Action::Leave(op, operands) => (op.clone(), &operands[..]),
        };
        let operands = self.operands(operands)?;
        self.emit(self.make(op, operands).with_blocks(targets));
        Ok(())
    }

    fn assign(
        &mut self,
        places: &'a [Expression],
        value: &'a Expression,
        mut targets: Vec<BlockId>,
    ) -> Lowered<()> {
        let has_any_results = value.callee().is_some() || value.is_opaque();
        if places.len() > 1 && !has_any_results {
            return Err(Problem::new(value.at.clone(), "only a call can have several results"));
        }
        let places: Vec<Place> = places.iter().map(|place| self.place(place)).collect::<Lowered<_>>()?;
        let computed = match (&places[..], &value.form) {
            ([Place::Variable(_)], Form::Phi(choices)) => self.phi(choices, value)?,
            ([Place::Memory(access, operands)], _) if targets.is_empty() || !has_any_results => {
                let stored = self.operand(value)?;
                let store = self.make(Op::Store(access.clone()), operands.iter().copied().chain([stored]));
                self.emit(store.with_blocks(targets));
                return Ok(());
            }
            _ => self.compute(value)?,
        };

        // A handler must see the old values, so they change only on the normal edge.
        let on_edge = self.blocks.drafts.get(self.block + 1).is_some_and(|next| next.takes_results)
            && !targets.is_empty();
        let (mut results, mut moves) = (Vec::new(), Vec::new());
        for place in places {
            match place {
                Place::Variable(variable) if !on_edge => results.push(variable),
                Place::Memory(..) if !on_edge && !targets.is_empty() => {
                    return Err(Problem::new(
                        value.at.clone(),
                        "a statement that jumps can assign only variables",
                    ));
                }
                _ => {
                    let held = self.temporary(if let Place::Variable(id) = place {
                        self.function.variables[id].ty
                    } else {
                        Type::Any
                    });
                    results.push(held);
                    moves.push(match place {
                        Place::Variable(variable) => {
                            self.make(Op::Copy, [Operand::Variable(held)]).defining([variable])
                        }
                        Place::Memory(access, operands) => self
                            .make(Op::Store(access), operands.into_iter().chain([Operand::Variable(held)])),
                    });
                }
            }
        }
        if on_edge {
            moves.push(
                self.make(Op::Goto, []).with_blocks([std::mem::replace(&mut targets[0], self.block + 1)]),
            );
        }
        self.emit(computed.defining(results).with_blocks(targets));
        self.function.blocks[self.block + usize::from(on_edge)].statements.extend(moves);
        Ok(())
    }

    fn phi(&mut self, choices: &'a [(Named, Expression)], whole: &Expression) -> Lowered<Statement> {
        let operands: Vec<Operand> =
            choices.iter().map(|(_, value)| self.operand(value)).collect::<Lowered<_>>()?;
        if self.function.blocks[self.block].statements.last().is_some_and(|earlier| earlier.op != Op::Phi)
            || self.block == 0
        {
            let cause = "a φ stands at the start of a block that is jumped to, and chooses among variables and constants";
            return Err(Problem::new(whole.at.clone(), cause));
        }
        let from: Vec<BlockId> =
            choices.iter().map(|(label, _)| self.blocks.holder(label)).collect::<Lowered<_>>()?;
        self.phis.push((self.block, choices.iter().map(|(label, _)| label).collect(), whole.at.clone()));
        Ok(self.make(Op::Phi, operands).with_blocks(from))
    }

    fn place(&mut self, place: &'a Expression) -> Lowered<Place> {
        match &place.form {
            Form::Name { .. } => match self.meaning(place)? {
                Meaning::Variable(variable) => Ok(Place::Variable(variable)),
                Meaning::Memory(object) => Ok(Place::Memory(Access::Direct, vec![self.address(object)])),
                Meaning::Function(name) => {
                    Ok(Place::Memory(Access::Direct, vec![self.address(Object::Global(name))]))
                }
            },
            Form::Operation(Op::Load(access), operands) => {
                Ok(Place::Memory(access.clone(), self.operands(operands)?))
            }
            _ => Err(Problem::new(place.at.clone(), "expected a variable, `*p`, `p->f` or `a[i]`")),
        }
    }

    fn meaning(&self, expression: &Expression) -> Lowered<Meaning> {
        let Form::Name { name, has_sigil } = &expression.form else {
            unreachable!("only a name has a meaning")
        };
        if !has_sigil {
            self.names.check_not_a_field(name, &expression.at)?;
        }
        Ok(self.names.meaning(name))
    }

    fn operands(&mut self, expressions: &'a [Expression]) -> Lowered<Vec<Operand>> {
        expressions.iter().map(|expression| self.operand(expression)).collect()
    }

    fn operand(&mut self, expression: &'a Expression) -> Lowered<Operand> {
        let computed = self.compute(expression)?;
        Ok(self.hold(computed))
    }

    /// The value of a statement, in a temporary unless it is only a copy.
    fn hold(&mut self, computed: Statement) -> Operand {
        if computed.op == Op::Copy {
            return computed.operands[0];
        }
        let held = self.temporary(Type::Any);
        self.emit(computed.defining([held]));
        Operand::Variable(held)
    }

    fn read(&mut self, meaning: Meaning) -> Statement {
        let (op, operand) = match meaning {
            Meaning::Variable(variable) => (Op::Copy, Operand::Variable(variable)),
            Meaning::Memory(object) => (Op::Load(Access::Direct), self.address(object)),
            Meaning::Function(name) => (Op::Copy, self.address(Object::Global(name))),
        };
        self.make(op, [operand])
    }

    fn callee(&mut self, callee: &'a Expression) -> Lowered<Operand> {
        let Form::Name { name, has_sigil } = &callee.form else { return self.operand(callee) };
        let read = self.read(self.names.meaning_as_callee(name, *has_sigil));
        Ok(self.hold(read))
    }

    /// Emits what the operands need, and gives the last statement, which has no result yet.
    fn compute(&mut self, expression: &'a Expression) -> Lowered<Statement> {
        let (op, operands) = match &expression.form {
            Form::Name { .. } => return Ok(self.read(self.meaning(expression)?)),
            Form::Constant(constant) => (Op::Copy, vec![self.function.intern(constant.clone())]),
            Form::AddressOf(place) => match self.place(place)? {
                Place::Memory(Access::Direct, operands) => (Op::Copy, operands),
                Place::Memory(access, operands) => (Op::Address(access), operands),
                Place::Variable(_) => unreachable!("a local whose address is taken is a slot"),
            },
            Form::Operation(call @ Op::Call { .. }, operands) => {
                (call.clone(), [vec![self.callee(&operands[0])?], self.operands(&operands[1..])?].concat())
            }
            Form::Operation(op, operands) => (op.clone(), self.operands(operands)?),
            Form::CallWithParams(callee, count) => {
                let callee = self.callee(callee)?;
                let waiting = self.passed.len();
                let Some(first) = waiting.checked_sub(count.unwrap_or(waiting)) else {
                    return Err(Problem::new(
                        expression.at.clone(),
                        format!("this call takes more `param`s than the {waiting} before it"),
                    ));
                };
                let arguments = self.passed.drain(first..).map(|(argument, _)| argument);
                (Op::Call { returns_twice: false }, std::iter::once(callee).chain(arguments).collect())
            }
            Form::Phi(_) => {
                return Err(Problem::new(
                    expression.at.clone(),
                    "a φ is assigned to a variable whose address is not taken, and to nothing else",
                ));
            }
        };
        Ok(self.make(op, operands))
    }

    fn finish(mut self, end: Location) -> Lowered<Function> {
        if let Some((_, at)) = self.passed.first() {
            return Err(Problem::new(at.clone(), "no call takes this `param`"));
        }
        self.block = self.function.blocks.last_idx();
        if !self.function.blocks[self.block].statements.last().is_some_and(Statement::ends_block) {
            self.emit(Statement::new(Op::Return, [], end));
        }
        let cfg = Cfg::of(&self.function);
        for (block, labels, at) in &self.phis {
            let predecessors = cfg.predecessors(*block);
            let named =
                || itertools::join(predecessors.iter().map(|&each| &self.function.blocks[each].label), ", ");
            let mut covered = rustc_hash::FxHashSet::default();
            for label in labels {
                let from = self.blocks.holder(label)?;
                if predecessors.binary_search(&from).is_err() {
                    return Err(Problem::new(
                        label.at.clone(),
                        format!("control comes here from {}, not from `{}`", named(), label.name),
                    ));
                }
                covered.insert(from);
            }
            if covered.len() < predecessors.len() {
                return Err(Problem::new(
                    at.clone(),
                    format!("this φ needs a value for each of {}", named()),
                ));
            }
        }
        Ok(self.function)
    }
}
