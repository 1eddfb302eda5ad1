//! One instruction to statements. The stack holds operands, so a load or a constant needs no statement.

use itertools::Itertools;

use super::body::Body;
use super::model::{Action, INT, Instruction, Invocation, JavaType, LONG, Member, REFERENCE, words};
use super::symbols;
use super::{Read, flaw};
use crate::ir::{
    Access, Constant, ConstantValue, Name, Object, Op, Operand, Operator, Origin, Statement, Type, VariableId,
};

impl<'a> Body<'a> {
    /// Says whether it has done the next instruction too.
    pub fn perform(&mut self, position: usize, next: Option<&'a Instruction>) -> Read<bool> {
        let local = self.locals.at[position];
        match &self.instruction.action {
            Action::Push(constant) => self.push(constant.clone()),
            Action::ClassObject(class) => {
                self.push(Constant::address(Object::Global(symbols::class_object(class))))
            }
            Action::Handle(how, method) => {
                self.push(Constant::address(Object::Global(self.symbols.callee(*how, method).0.clone())))
            }
            Action::Load(..) => self.stack.extend(local.map(Operand::Variable)),
            Action::Store(_, ty) => {
                let value = self.pop(*ty)?;
                self.assign(local.expect("each store has a variable"), value, self.locals.declares[position]);
            }
            Action::Pop(count) => self.pop_words(*count)?.into_iter().for_each(|value| self.discard(value)),
            Action::Duplicate(count, below) => {
                let top = self.pop_words(*count)?;
                let passed = self.pop_words(*below)?;
                self.stack.extend(itertools::chain!(&top, &passed, &top));
            }
            Action::Swap => {
                let swapped = [self.pop_words(1)?, self.pop_words(1)?];
                self.stack.extend(swapped.concat());
            }
            Action::Mask(bits) => self.mask(*bits)?,
            Action::Apply { op, takes, gives, .. } => {
                let operands = self.pop_all(takes)?;
                self.produce(self.statement(op.clone(), operands), *gives);
            }
            Action::Intrinsic { name, takes, gives } => {
                let arguments = self.pop_all(takes)?;
                self.call(Name::new(name), false, arguments, *gives);
            }
            Action::Invoke(how, method) => {
                let arguments = self.pop_all(&method.takes(*how != Invocation::Static))?;
                self.invoke(*how, method, arguments);
            }
            Action::Compare(ty, on_nan) => return self.compare(*ty, *on_nan, position, next),
            Action::If { operator, ty, is_unary } => {
                if *is_unary {
                    self.push(Constant::number(*ty, 0));
                }
                self.branch(*operator, *ty, position)?;
            }
            Action::Goto => self.jump(Op::Goto, Vec::new(), None),
            Action::Switch(cases) => {
                let tested = self.pop(INT)?;
                let cases = cases.iter().map(|case| self.function.intern(Constant::number(INT, case)));
                let operands = std::iter::once(tested).chain(cases).collect();
                self.jump(Op::Switch, operands, None);
            }
            Action::Return(ty) => {
                let value = self.pop_all(ty.as_slice())?;
                self.emit(self.statement(Op::Return, value));
            }
            Action::Throw => {
                let thrown = self.pop(REFERENCE)?;
                self.emit_throwing(self.statement(Op::Throw, [thrown]));
            }
            Action::Caught(classes) => {
                let classes = classes
                    .iter()
                    .map(|class| self.function.intern(Constant::string(class.as_bytes())))
                    .collect_vec();
                self.produce(self.implicit(Op::Builtin("caught".into()), classes), Some(REFERENCE));
            }
            Action::Field { member, is_static, is_store } => self.field(member, *is_static, *is_store)?,
            Action::Arrays(class, count) => self.arrays(class, *count)?,
            Action::Concatenate(parts) => self.concatenate(parts)?,
            Action::Closure(class, fields) => {
                let values = self.pop_all(&fields.iter().filter_map(|field| field.ty.kind).collect_vec())?;
                let closure = self.value(Op::New(Some(Name::new(class))), [], REFERENCE);
                for (field, value) in fields.iter().zip(values) {
                    let access = Access::Field(self.symbols.field(field).0.clone());
                    self.emit(self.implicit(Op::Store(access), [closure, value]));
                }
                self.stack.push(closure);
            }
            Action::Subroutine | Action::Resume(_) => unreachable!("subroutines have been copied in"),
        }
        Ok(false)
    }

    fn push(&mut self, constant: Constant) {
        self.stack.push(self.function.intern(constant));
    }

    fn pop(&mut self, ty: Type) -> Read<Operand> {
        Ok(self.pop_all(&[ty])?[0])
    }

    /// The last is on top.
    fn pop_all(&mut self, types: &[Type]) -> Read<Vec<Operand>> {
        let values = self.stack.split_off(self.stack.len().saturating_sub(types.len()));
        if values.iter().map(|&value| self.kind(value)).eq(types.iter().copied()) {
            Ok(values)
        } else {
            flaw(format!("the stack lacks [{}]", types.iter().format(" ")))
        }
    }

    fn pop_words(&mut self, count: usize) -> Read<Vec<Operand>> {
        let mut start = self.stack.len();
        let mut found = 0;
        while found < count && start > 0 {
            start -= 1;
            found += words(self.kind(self.stack[start]));
        }
        if found == count {
            Ok(self.stack.split_off(start))
        } else {
            flaw(format!("the stack lacks {count} whole words"))
        }
    }

    /// Emits a statement, and puts its result on the stack.
    fn produce(&mut self, statement: Statement, gives: Option<Type>) {
        let result = gives.map(|ty| self.temporary(ty));
        self.emit_throwing(statement.defining(result));
        self.stack.extend(result.map(Operand::Variable));
    }

    fn value(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>, ty: Type) -> Operand {
        self.produce(self.statement(op, operands), Some(ty));
        self.stack.pop().expect("it has just been put there")
    }

    /// Takes back the latest statement, if all that it does is to make a value that nothing else has.
    fn maker_of(&mut self, value: Operand) -> Option<Statement> {
        let temporary =
            value.variable().filter(|&id| id >= self.locals.slots.len() && !self.stack.contains(&value))?;
        self.function.blocks[self.block].statements.pop_if(|last| last.results[..] == [temporary])
    }

    fn discard(&mut self, value: Operand) {
        if let Some(mut maker) = self.maker_of(value) {
            maker.results.retain(|_| !matches!(maker.op, Op::Call { .. } | Op::Virtual));
            self.emit(maker);
        }
    }

    fn assign(&mut self, variable: VariableId, value: Operand, declares: bool) {
        let mut assignment = self.maker_of(value).unwrap_or_else(|| self.statement(Op::Copy, [value]));
        if declares && value.variable().is_none() {
            assignment.origin = assignment.origin.max(Origin::Idiom);
        }
        // The stack keeps the old value.
        let old = Operand::Variable(variable);
        if self.stack.contains(&old) {
            let saved = self.temporary(self.kind(old));
            self.emit(self.implicit(Op::Copy, [old]).defining([saved]));
            self.stack
                .iter_mut()
                .filter(|each| **each == old)
                .for_each(|each| *each = Operand::Variable(saved));
        }
        assignment.results = [variable].into_iter().collect();
        self.emit(assignment);
    }

    fn mask(&mut self, bits: i64) -> Read<()> {
        let count = self.pop(INT)?;
        match self.function.constant(count).and_then(Constant::as_integer) {
            Some(count) => self.push(Constant::number(INT, count & bits)),
            None => {
                let mask = self.function.intern(Constant::number(INT, bits));
                self.produce(self.implicit(Op::Compute(Operator::And), [count, mask]), Some(INT));
            }
        }
        Ok(())
    }

    fn jump(&mut self, op: Op, operands: Vec<Operand>, otherwise: Option<usize>) {
        let targets =
            self.instruction.targets.iter().copied().chain(otherwise).map(|target| self.target(target));
        self.emit(self.statement(op, operands).with_blocks(targets.collect_vec()));
    }

    fn branch(&mut self, operator: Operator, ty: Type, position: usize) -> Read<()> {
        let sides = self.pop_all(&[ty; 2])?;
        self.jump(Op::If(Some(operator)), sides, Some(position + 1));
        Ok(())
    }

    /// With the test that mostly follows, it is one comparison.
    fn compare(
        &mut self,
        ty: Type,
        on_nan: i8,
        position: usize,
        next: Option<&'a Instruction>,
    ) -> Read<bool> {
        use Operator::*;
        let for_type = |operator| match (operator, on_nan < 0) {
            _ if ty == LONG => operator,
            (Lt, true) => Fult,
            (Le, true) => Fule,
            (Gt, true) => Fogt,
            (Ge, true) => Foge,
            (Lt, false) => Folt,
            (Le, false) => Fole,
            (Gt, false) => Fugt,
            (Ge, false) => Fuge,
            (Eq, _) => Foeq,
            _ => Fune,
        };
        if let Some(test @ Instruction { action: Action::If { operator, ty: INT, is_unary: true }, .. }) =
            next
        {
            self.instruction = test;
            return self.branch(for_type(*operator), ty, position + 1).map(|()| true);
        }
        let sides = self.pop_all(&[ty; 2])?;
        let signs = [Gt, Lt].map(|operator| self.value(Op::Compute(for_type(operator)), sides.clone(), INT));
        self.produce(self.statement(Op::Compute(Sub), signs), Some(INT));
        Ok(false)
    }

    fn call(&mut self, callee: Name, is_virtual: bool, arguments: Vec<Operand>, gives: Option<Type>) {
        let callee = self.function.intern(Constant::address(Object::Global(callee)));
        let op = if is_virtual { Op::Virtual } else { Op::Call { returns_twice: false } };
        self.produce(self.statement(op, std::iter::once(callee).chain(arguments)), gives);
    }

    fn invoke(&mut self, how: Invocation, method: &Member, arguments: Vec<Operand>) {
        let (callee, is_virtual) = self.symbols.callee(how, method).clone();
        self.call(callee, is_virtual, arguments, method.ty.kind);
    }

    fn field(&mut self, field: &Member, is_static: bool, is_store: bool) -> Read<()> {
        let (id, is_volatile) = self.symbols.field(field).clone();
        let stored = self.pop_all(field.ty.kind.filter(|_| is_store).as_slice())?;
        let (access, base) = if is_static {
            (Access::Direct, self.function.intern(Constant::address(Object::Global(id))))
        } else {
            (Access::Field(id), self.pop(REFERENCE)?)
        };
        let op = if is_store { Op::Store(access) } else { Op::Load(access) };
        let statement = Statement { is_volatile, ..self.statement(op, std::iter::once(base).chain(stored)) };
        self.produce(statement, field.ty.kind.filter(|_| !is_store));
        Ok(())
    }

    /// One array stands for all of its level, at an index that is not known.
    fn arrays(&mut self, class: &str, count: usize) -> Read<()> {
        let mut class = class;
        let mut arrays = Vec::new();
        for length in self.pop_all(&vec![INT; count])? {
            arrays.push(self.value(Op::New(Some(Name::new(class))), [length], REFERENCE));
            class = class.strip_suffix("[]").unwrap_or(class);
        }
        for (&outer, &inner) in arrays.iter().tuple_windows() {
            let index = self.function.intern(Constant { ty: INT, value: ConstantValue::Undefined });
            self.emit(self.implicit(Op::Store(Access::Index(None)), [outer, index, inner]));
        }
        self.stack.push(arrays[0]);
        Ok(())
    }

    fn concatenate(&mut self, parts: &[Result<Constant, JavaType>]) -> Read<()> {
        let kinds = parts.iter().filter_map(|part| part.as_ref().err()?.kind).collect_vec();
        let mut values = self.pop_all(&kinds)?.into_iter();
        let mut texts = Vec::new();
        for part in parts {
            match part {
                Ok(constant) => texts.push(self.function.intern(constant.clone())),
                Err(ty) if symbols::needs_value_of(ty) => {
                    self.invoke(
                        Invocation::Static,
                        &symbols::value_of(),
                        values.next().into_iter().collect(),
                    );
                    texts.extend(self.stack.pop());
                }
                Err(_) => texts.extend(values.next()),
            }
        }
        self.call(Name::new("jvm.concat"), false, texts, Some(REFERENCE));
        Ok(())
    }
}
