//! Lvalues: where an object is, and how it is read and written. Bit-fields become shifts and masks.

use rucc_ast::UnaryOp;
use rucc_sema::{Category, Conversion, DeclId, DeclKind, ExprId, ExprKind, StorageDuration};
use rucc_types::{ArrayLen, TypeId, TypeKind};

use super::Lowered;
use super::body::Body;
use super::types::Class;
use crate::ir::{
    Access, Constant, ConstantValue, Name, Object, Op, Operand, Operator, Slot, Statement, Type, Variable,
    VariableId,
};

#[derive(Clone)]
pub enum Place {
    Variable(VariableId, DeclId),
    Memory(Memory),
}

#[derive(Clone)]
pub struct Memory {
    pub base: Operand,
    pub access: Access,
    pub index: Option<Operand>,
    pub ty: TypeId,
    pub is_volatile: bool,
    /// Of a bit-field: its first bit within the byte, and its width.
    pub bits: Option<(u32, u32)>,
}

impl Body<'_, '_> {
    pub fn at_address(&self, base: Operand, ty: TypeId) -> Memory {
        Memory {
            base,
            access: Access::Direct,
            index: None,
            ty,
            is_volatile: self.unit.is_volatile(ty),
            bits: None,
        }
    }

    fn slot(&mut self, name: &str, ty: TypeId) -> Memory {
        let slot = self
            .function
            .slots
            .push(Slot { name: self.local_namer.fresh(name), ty: self.unit.lower_type(ty) });
        let base = self.function.intern(Constant::address(Object::Slot(slot)));
        self.at_address(base, ty)
    }

    pub fn local(&mut self, id: DeclId) -> Place {
        if let Some(place) = self.locals.get(&id) {
            return place.clone();
        }
        let ty = self.unit.tree[id].ty;
        let name = self.unit.name_of(id);
        let is_scalar = self.unit.class(ty) != Class::Other && !self.unit.is_volatile(ty);
        let place = match name {
            _ if !is_scalar || self.in_memory.contains(&id) => {
                Place::Memory(self.slot(name.unwrap_or("literal"), ty))
            }
            Some(name) => {
                let variable = Variable {
                    name: self.local_namer.fresh(name),
                    ty: self.unit.lower_type(ty),
                    is_source: true,
                };
                Place::Variable(self.function.variables.push(variable), id)
            }
            None => Place::Variable(self.temporary(self.unit.lower_type(ty)), id),
        };
        self.locals.entry(id).or_insert(place).clone()
    }

    fn global(&mut self, name: Name, ty: TypeId) -> Place {
        let base = self.function.intern(Constant::address(Object::Global(name)));
        Place::Memory(self.at_address(base, ty))
    }

    /// A value that is no object is put into one.
    pub fn place(&mut self, id: ExprId) -> Lowered<Place> {
        let unit = self.unit;
        let span = self.unit.tree.expr_span(id);
        let ty = unit.tree[id].ty;
        if rucc_sema::reverse_ordered(&unit.tree, &unit.types, id) {
            return self.unsupported(span, "`scalar_storage_order`");
        }
        Ok(Place::Memory(match unit.tree[id].kind {
            ExprKind::Decl(named) | ExprKind::CompoundLiteral(named) => {
                let declaration = &unit.tree[named];
                if declaration.kind == DeclKind::Function
                    || declaration.duration != StorageDuration::Automatic
                {
                    let name = self.globals.name(named);
                    return Ok(self.global(name, ty));
                }
                if unit.tree[id].kind == ExprKind::CompoundLiteral(named) {
                    self.initialize(named)?;
                }
                return Ok(self.local(named));
            }
            ExprKind::Str(text) => {
                let name = self.globals.string(text, span);
                return Ok(self.global(name, ty));
            }
            ExprKind::Unary { op: UnaryOp::Deref, operand } => {
                let base = self.value(operand)?;
                self.at_address(base, ty)
            }
            ExprKind::Unary { op: op @ (UnaryOp::Real | UnaryOp::Imag), operand }
                if rucc_types::is_complex(&unit.types, unit.tree[operand].ty) =>
            {
                let whole = self.memory(operand)?;
                self.within(whole, if op == UnaryOp::Imag { unit.size(ty).unwrap_or(0) } else { 0 }, None, ty)
            }
            ExprKind::Member { base, field } => {
                let whole = self.memory(base)?;
                let record = unit.tree[base].ty;
                let Some(field) =
                    unit.fields(record).get(field as usize).filter(|_| unit.size(record).is_some())
                else {
                    return self.unsupported(span, "a struct of variable size");
                };
                self.locate(span);
                let name = field.name.map(|name| unit.names.resolve(name));
                let part = self.within(whole, field.offset + u64::from(field.bit / 8), name, ty);
                Memory { bits: field.bits.map(|width| (field.bit % 8, width)), ..part }
            }
            ExprKind::Subscript { base, index } => {
                let start = if unit.class(unit.tree[base].ty) == Class::Pointer {
                    self.value(base)?
                } else {
                    self.address_of(base)?
                };
                let subscript = self.value(index)?;
                self.locate(span);
                self.element(start, subscript, unit.class(unit.tree[index].ty), ty)?
            }
            ExprKind::Convert { kind: Conversion::Lvalue, operand } => return self.place(operand),
            _ if unit.tree[id].category == Category::Rvalue => {
                let (value, memory) = (self.value(id)?, self.slot("value", ty));
                self.write(&Place::Memory(memory.clone()), value);
                memory
            }
            _ => return self.unsupported(span, "this kind of lvalue"),
        }))
    }

    pub fn in_memory(&mut self, place: Place) -> Memory {
        match place {
            Place::Memory(memory) => memory,
            // This lowering will be thrown away.
            Place::Variable(variable, id) => {
                self.in_memory.insert(id);
                self.at_address(Operand::Variable(variable), self.unit.tree[id].ty)
            }
        }
    }

    fn memory(&mut self, id: ExprId) -> Lowered<Memory> {
        self.place(id).map(|place| self.in_memory(place))
    }

    pub fn address_of(&mut self, id: ExprId) -> Lowered<Operand> {
        let memory = self.memory(id)?;
        self.locate(self.unit.tree.expr_span(id));
        Ok(self.address(memory))
    }

    pub fn address(&mut self, Memory { base, access, index, .. }: Memory) -> Operand {
        match (&access, self.function.constant(base).map(|constant| &constant.value)) {
            (Access::Direct | Access::Offset(0), _) => base,
            (
                Access::Offset(more) | Access::Member(_, more),
                Some(ConstantValue::Address(global @ Object::Global(_), start)),
            ) if let Some(offset) = start.checked_add(*more) => {
                let value = ConstantValue::Address(global.clone(), offset);
                self.function.intern(Constant { ty: Type::Pointer, value })
            }
            _ => self.compute(Op::Address(access), std::iter::once(base).chain(index), Type::Pointer),
        }
    }

    /// A part of an object, so many bytes into it.
    pub fn within(&mut self, whole: Memory, offset: u64, name: Option<&str>, ty: TypeId) -> Memory {
        let is_volatile = whole.is_volatile || self.unit.is_volatile(ty);
        let (base, outer, start) = match &whole.access {
            Access::Direct => (whole.base, None, 0),
            Access::Offset(start) => (whole.base, None, *start),
            Access::Member(outer, start) => (whole.base, Some(outer.as_str().to_owned()), *start),
            _ => (self.address(whole), None, 0),
        };
        let path = itertools::join(outer.as_deref().into_iter().chain(name), ".");
        let offset = i128::from(start) + i128::from(offset);
        let (access, index) = match i32::try_from(offset) {
            Ok(offset) if path.is_empty() => (Access::Offset(offset), None),
            Ok(offset) => (Access::Member(Name::new(path), offset), None),
            Err(_) => (Access::Index(Some(1)), Some(self.integer(self.unit.word(), offset))),
        };
        Memory { base, access, index, ty, is_volatile, bits: None }
    }

    /// `start[subscript]`. Three-address code reads a subscript as signed.
    pub fn element(
        &mut self,
        start: Operand,
        subscript: Operand,
        class: Class,
        ty: TypeId,
    ) -> Lowered<Memory> {
        let word = self.unit.word();
        let size = self.size_of(ty)?;
        let stride = self.known(size).and_then(|size| i32::try_from(size).ok());
        let is_narrow = matches!(class, Class::Integer { is_signed: true, bits } if bits <= self.unit.target.pointer_width);
        let subscript = if is_narrow && stride.is_some() {
            subscript
        } else {
            self.resize(subscript, class.is_signed(), word)
        };
        let offset = stride
            .zip(self.known(subscript))
            .and_then(|(stride, known)| i32::try_from(known * i128::from(stride)).ok());
        let (access, index) = match (offset, stride) {
            (Some(offset), _) => (Access::Offset(offset), None),
            (None, Some(_)) => (Access::Index(stride), Some(subscript)),
            (None, None) => (
                Access::Index(Some(1)),
                Some(self.compute(Op::Compute(Operator::Mul), [subscript, size], word)),
            ),
        };
        Ok(Memory { access, index, ..self.at_address(start, ty) })
    }

    /// GNU C gives `void` and functions the size 1.
    pub fn size_of(&mut self, ty: TypeId) -> Lowered<Operand> {
        let unit = self.unit;
        let word = self.unit.word();
        let (elem, count) = match unit.kind(ty) {
            TypeKind::Array { elem, len: ArrayLen::Variable(length) } => {
                let length = unit.tree.vla_size(length);
                let count = self.value(length)?;
                (elem, self.resize(count, unit.class(unit.tree[length].ty).is_signed(), word))
            }
            TypeKind::Array { elem, len: ArrayLen::Fixed(count) } if unit.has_variable_size(elem) => {
                (elem, self.integer(word, count.into()))
            }
            TypeKind::Record(_) if unit.size(ty).is_none() => {
                return self.unsupported(self.scope, "a struct of variable size");
            }
            _ => return Ok(self.integer(word, unit.size(ty).unwrap_or(1).into())),
        };
        let each = self.size_of(elem)?;
        Ok(self.compute(Op::Compute(Operator::Mul), [count, each], word))
    }

    /// Computes the lengths of the arrays in a type that is being declared.
    pub fn measure(&mut self, mut ty: TypeId) -> Lowered<()> {
        while let kind @ (TypeKind::Pointer(inner) | TypeKind::Array { elem: inner, .. }) = self.unit.kind(ty)
        {
            if let TypeKind::Array { len: ArrayLen::Variable(length), .. } = kind {
                let length = self.unit.tree.vla_size(length);
                let value = self.value(length)?;
                let held = self.hold(value);
                self.shared.insert(length, held);
            }
            ty = inner;
        }
        Ok(())
    }

    fn access(&self, memory: &Memory, stored: Option<Operand>) -> Statement {
        let op = if stored.is_some() { Op::Store } else { Op::Load }(memory.access.clone());
        Statement {
            is_volatile: memory.is_volatile,
            ..self.statement(op, std::iter::once(memory.base).chain(memory.index).chain(stored))
        }
    }

    fn with_number(&mut self, operator: Operator, value: Operand, number: i128) -> Operand {
        let ty = self.function.type_of(value);
        if number == 0 && matches!(operator, Operator::Shl | Operator::Shr | Operator::Ushr) {
            return value;
        }
        let number = self.integer(ty, number);
        self.compute(Op::Compute(operator), [value, number], ty)
    }

    /// The bits of a value from `first` on, as a value of the C type.
    pub fn extract(&mut self, value: Operand, (first, width): (u32, u32), ty: TypeId) -> Operand {
        let (Type::Integer(bits), is_signed) =
            (self.function.type_of(value), self.unit.class(ty).is_signed())
        else {
            return value;
        };
        let raised = self.with_number(Operator::Shl, value, bits.saturating_sub(first + width).into());
        let lowered = self.with_number(
            if is_signed { Operator::Shr } else { Operator::Ushr },
            raised,
            bits.saturating_sub(width).into(),
        );
        self.resize(lowered, is_signed, self.unit.lower_type(ty))
    }

    pub fn read(&mut self, place: &Place) -> Operand {
        match place {
            Place::Variable(variable, _) => Operand::Variable(*variable),
            Place::Memory(memory @ Memory { bits: Some(bits), .. }) => {
                let bytes = self.define(self.access(memory, None), covering(*bits));
                self.extract(bytes, *bits, memory.ty)
            }
            Place::Memory(memory) => self.define(self.access(memory, None), self.unit.lower_type(memory.ty)),
        }
    }

    /// Gives what now stands for the value.
    pub fn write(&mut self, place: &Place, value: Operand) -> Operand {
        match place {
            Place::Variable(variable, _) => return self.assign(*variable, value),
            Place::Memory(memory @ Memory { bits: Some((first, width)), .. }) => {
                let ty = covering((*first, *width));
                let mask = (u128::MAX >> 128u32.saturating_sub(*width).min(127)).cast_signed();
                let new = self.resize(value, false, ty);
                let new = self.with_number(Operator::And, new, mask);
                let new = self.with_number(Operator::Shl, new, (*first).into());
                let old = self.define(self.access(memory, None), ty);
                let others = self.with_number(Operator::And, old, !(mask << first));
                let both = self.compute(Op::Compute(Operator::Or), [others, new], ty);
                self.emit(self.access(memory, Some(both)));
            }
            Place::Memory(memory) => self.emit(self.access(memory, Some(value))),
        }
        value
    }

    /// `x = a + b` needs no temporary.
    pub fn assign(&mut self, variable: VariableId, value: Operand) -> Operand {
        let ((location, origin), is_fresh) =
            (self.at, self.fresh.take().map(Operand::Variable) == Some(value));
        let is_source = self.function.variables[variable].is_source;
        match self.latest().filter(|_| is_fresh) {
            Some(latest) => {
                latest.results[0] = variable;
                if is_source
                    && (!matches!(latest.op, Op::Call { .. }) || latest.location.line == location.line)
                {
                    (latest.location, latest.origin) = (location, origin);
                }
            }
            None => self.emit(self.statement(Op::Copy, [value]).defining([variable])),
        }
        Operand::Variable(variable)
    }
}

/// The whole bytes that a bit-field touches.
fn covering((first, width): (u32, u32)) -> Type {
    Type::Integer((first + width).next_multiple_of(8))
}
