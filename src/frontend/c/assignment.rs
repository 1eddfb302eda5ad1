//! Assignments, increments, and the initialization of locals.

use rucc_ast::{BinaryOp, UnaryOp};
use rucc_sema::{DeclId, ExprId, ExprKind};
use rucc_types::{IntKind, TypeId};

use super::body::Body;
use super::place::{Memory, Place};
use super::types::Class;
use super::{Lowered, data};
use crate::ir::{Op, Operand, Origin};

impl Body<'_, '_> {
    /// The value of an assignment is what its left side then holds.
    fn store(&mut self, place: &Place, value: Operand, is_used: bool) -> Operand {
        match (place, self.write(place, value)) {
            (Place::Memory(Memory { bits: Some((_, width)), ty, .. }), stored) if is_used => {
                self.extract(stored, (0, *width), *ty)
            }
            (_, stored) => stored,
        }
    }

    pub fn assignment(
        &mut self,
        id: ExprId,
        mut compound: Option<(BinaryOp, TypeId)>,
        [left, mut right]: [ExprId; 2],
        is_used: bool,
    ) -> Lowered<Operand> {
        let tree = &self.unit.tree;
        if let Some((op @ (BinaryOp::Div | BinaryOp::Rem), _)) = compound
            && let Some((signed, divisor)) = self.signed_division(left, right)
        {
            (compound, right) = (Some((op, signed)), divisor);
        }
        let mut value = self.value(right)?;
        if let Some((BinaryOp::Div | BinaryOp::Rem, computation)) = compound {
            value = self.convert(value, tree[right].ty, computation);
        }
        let place = self.place(left)?;
        self.locate(tree.expr_span(id));
        if let Some((op, computation)) = compound {
            let old = self.read(&place);
            let old = self.convert(old, tree[left].ty, computation);
            let new = self.binary(op, (old, computation), (value, tree[right].ty), computation)?;
            value = self.convert(new, computation, tree[left].ty);
        }
        Ok(self.store(&place, value, is_used))
    }

    /// A narrow unsigned bit-field promotes to `int`, which the tree leaves out of a compound assignment. Gives the
    /// type to divide in, and the divisor before it was made unsigned.
    fn signed_division(&self, left: ExprId, right: ExprId) -> Option<(TypeId, ExprId)> {
        let unit = self.unit;
        let int = self.unit.types.int(IntKind::Int);
        let (ExprKind::Member { base, field }, ExprKind::Convert { operand, .. }) =
            (unit.tree[left].kind, unit.tree[right].kind)
        else {
            return None;
        };
        unit.fields(unit.tree[base].ty).get(field as usize)?.bits.filter(|&width| width < 32)?;
        match unit.class(unit.tree[operand].ty) {
            Class::Bool | Class::Integer { bits: ..32, .. } => Some((int, operand)),
            Class::Integer { is_signed: true, .. } => Some((unit.tree[operand].ty, operand)),
            _ => None,
        }
    }

    pub fn increment(&mut self, id: ExprId, op: UnaryOp, target: ExprId, is_used: bool) -> Lowered<Operand> {
        let unit = self.unit;
        let place = self.place(target)?;
        let ty = unit.tree[target].ty;
        let int = unit.types.int(IntKind::Int);
        self.locate(unit.tree.expr_span(id));
        let mut old = self.read(&place);
        let gives_old = is_used && matches!(op, UnaryOp::PostInc | UnaryOp::PostDec);
        if gives_old {
            old = self.hold(old);
            // The last of a row of `*p++ = c` is no dead store to speak of.
            self.excuse();
        }
        let computation = if unit.class(ty) == Class::Bool { int } else { ty };
        let step_type = if unit.class(ty) == Class::Pointer { int } else { computation };
        let one = self.integer(unit.lower_type(int), 1);
        let start = self.convert(old, ty, computation);
        let step = self.convert(one, int, step_type);
        let sign =
            if matches!(op, UnaryOp::PreInc | UnaryOp::PostInc) { BinaryOp::Add } else { BinaryOp::Sub };
        let new = self.binary(sign, (start, computation), (step, step_type), computation)?;
        let new = self.convert(new, computation, ty);
        let stored = self.store(&place, new, is_used && !gives_old);
        Ok(if gives_old { old } else { stored })
    }

    /// What happens when control passes the declaration of an automatic object.
    pub fn initialize(&mut self, id: DeclId) -> Lowered<()> {
        let unit = self.unit;
        let span = self.unit.tree.decl_span(id);
        let ty = unit.tree[id].ty;
        self.measure(ty)?;
        self.locate(span);
        if unit.has_variable_size(ty) {
            let size = self.size_of(ty)?;
            let start = self.compute(Op::Alloca, [size], crate::ir::Type::Pointer);
            let start = self.hold(start);
            self.locals.insert(id, Place::Memory(self.at_address(start, ty)));
            return if unit.tree[id].init.is_some() {
                self.unsupported(span, "an initializer for an array of variable length")
            } else {
                Ok(())
            };
        }
        let place = self.local(id);
        let Some(entries) = unit.tree[id].init.map(|list| &unit.tree[list]) else { return Ok(()) };
        if let [only] = entries
            && unit.kind(unit.tree[only.value].ty) == unit.kind(ty)
            && self.globals.characters(only.value).is_none()
        {
            let value = self.value(only.value)?;
            self.locate(span.to(unit.tree.expr_span(only.value)));
            if self.known(value) == Some(0) {
                // People write `= 0` to be safe.
                let is_named_number = self.at.1 == Origin::Configured && unit.class(ty) != Class::Pointer;
                self.at.1 = self.at.1.max(if is_named_number { Origin::Macro } else { Origin::Idiom });
            }
            self.write(&place, value);
            return Ok(());
        }
        // A compound literal in a loop may read what it held the last time round.
        let mut values = Vec::new();
        for entry in entries {
            let value = match self.globals.characters(entry.value) {
                _ if entry.reverse => return self.unsupported(span, "`scalar_storage_order`"),
                Some(bytes) => self.function.intern(data::text(&bytes)),
                None => self.value(entry.value)?,
            };
            values.push(value);
        }
        self.locate(span);
        let zero = self.zero(unit.lower_type(ty));
        self.write(&place, zero);
        for (entry, value) in entries.iter().zip(values) {
            let whole = self.in_memory(place.clone());
            let part = self.within(
                whole,
                entry.offset + u64::from(entry.bit_offset / 8),
                None,
                unit.tree[entry.value].ty,
            );
            let bits = entry.is_bit_field().then_some((entry.bit_offset % 8, entry.bit_width));
            self.write(&Place::Memory(Memory { bits, ..part }), value);
        }
        Ok(())
    }
}
