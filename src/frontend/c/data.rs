//! The values with which objects start that exist before the program runs.

use std::collections::BTreeMap;

use rucc_diag::Span;
use rucc_sema::{Base, Const, Conversion, DeclId, ExprId, ExprKind, InitEntry};

use super::globals::Globals;
use super::types::{self, Class};
use crate::ir::{Constant, ConstantValue, Object, Type};

pub fn text(bytes: &[u8]) -> Constant {
    Constant { ty: Type::Bytes(bytes.len() as u64), value: ConstantValue::String(bytes.into()) }
}

impl Globals<'_> {
    pub fn constant(&mut self, value: Const, ty: Type, at: Span) -> Option<Constant> {
        let value = match value {
            Const::Int(value) => return Some(types::integer(ty, value)),
            Const::Float(value) => return Some(types::float(ty, value)),
            Const::Address(address) => match address.base {
                Base::Absolute => return Some(types::integer(ty, address.offset)),
                Base::Decl(id) => {
                    ConstantValue::Address(Object::Global(self.name(id)), address.offset.try_into().ok()?)
                }
                Base::Str(id) => ConstantValue::Address(
                    Object::Global(self.string(id, at)),
                    address.offset.try_into().ok()?,
                ),
                Base::Label(id) => {
                    self.within.computed_targets.insert(id);
                    ConstantValue::Label(self.within.function.clone(), self.label(id))
                }
            },
            _ => return None,
        };
        Some(Constant { ty, value })
    }

    /// The characters with which a string fills an array. The zeros at its end may not fit, and are there anyway.
    pub fn characters(&self, value: ExprId) -> Option<Vec<u8>> {
        let (ExprKind::Str(id), Class::Other) =
            (self.unit.tree[value].kind, self.unit.class(self.unit.tree[value].ty))
        else {
            return None;
        };
        let mut bytes = self.unit.tree[id].bytes(&self.unit.target);
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Some(bytes)
    }

    /// What is not listed in an aggregate is zero.
    pub fn initial_value(&mut self, id: DeclId, ty: Type) -> Constant {
        let mut parts = BTreeMap::new();
        self.collect_parts(id, 0, &mut parts);
        let parts: Option<Vec<(i32, Constant)>> =
            parts.iter().map(|(&offset, part)| Some((offset.try_into().ok()?, part.clone()))).collect();
        match (parts.as_deref(), ty) {
            (None, _) => Constant { ty, value: ConstantValue::Opaque("aggregate".into(), Vec::new()) },
            (Some([]), Type::Float(32 | 64)) => Constant::number(ty, "0.0"),
            (Some([]), _) => Constant::number(ty, 0),
            (Some([(0, only)]), _) if only.ty == ty => only.clone(),
            (Some([(0, Constant { value: ConstantValue::String(bytes), .. })]), Type::Bytes(size))
                if size == bytes.len() as u64 + 1 =>
            {
                text(&[bytes, &[0][..]].concat())
            }
            (Some(_), _) => Constant { ty, value: ConstantValue::Aggregate(parts.unwrap_or_default()) },
        }
    }

    fn collect_parts(&mut self, id: DeclId, start: u64, parts: &mut BTreeMap<u64, Constant>) {
        let unit = self.unit;
        for entry in unit.tree[id].init.iter().flat_map(|&list| &unit.tree[list]) {
            let offset = start + entry.offset;
            let ty = unit.lower_type(unit.tree[entry.value].ty);
            let mut value = entry.value;
            while let ExprKind::Convert { kind: Conversion::Lvalue, operand } = unit.tree[value].kind {
                value = operand;
            }
            if let Some(bytes) = self.characters(value) {
                parts.extend((!bytes.is_empty()).then(|| (offset, text(&bytes))));
            } else if let (ExprKind::CompoundLiteral(inner) | ExprKind::Decl(inner), true) =
                (unit.tree[value].kind, rucc_types::is_record(&unit.types, unit.tree[value].ty))
                && inner != id
            {
                self.collect_parts(inner, offset, parts);
            } else {
                match unit.evaluator().objects(true).initializer(entry.value) {
                    Ok(Const::Int(bits)) if entry.is_bit_field() && !entry.reverse => {
                        set_bits(parts, offset, entry, bits)
                    }
                    folded => {
                        let known = folded
                            .ok()
                            .filter(|_| !entry.reverse)
                            .and_then(|value| self.constant(value, ty, unit.tree.expr_span(entry.value)));
                        parts.insert(
                            offset,
                            known.unwrap_or(Constant {
                                ty,
                                value: ConstantValue::Opaque("initializer".into(), Vec::new()),
                            }),
                        );
                    }
                }
            }
        }
    }
}

/// Bit-fields become the bytes that they share.
fn set_bits(parts: &mut BTreeMap<u64, Constant>, offset: u64, entry: &InitEntry, value: i128) {
    for bit in 0..entry.bit_width.min(128) {
        let place = entry.bit_offset + bit;
        let byte = parts
            .entry(offset + u64::from(place / 8))
            .or_insert_with(|| Constant::number(Type::Integer(8), 0));
        let others = i128::from(byte.as_integer().unwrap_or(0)) & !(1 << (place % 8));
        *byte = types::integer(Type::Integer(8), others | (value >> bit & 1) << (place % 8));
    }
}
