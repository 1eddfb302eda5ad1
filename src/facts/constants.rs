//! Constants and types to tuples. Each is described once, however often it occurs.

use index_vec::IndexVec;

use super::Fact;
use super::emit::Emitter;
use crate::datalog::value::Value;
use crate::ir::{Constant, ConstantValue, Object, SlotId, Type, quote};

impl<'a> Emitter<'a> {
    pub fn value_type(&mut self, ty: Type) -> Value {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        let (kind, bits) = match ty {
            Type::Any => ("any", None),
            Type::Pointer => ("pointer", None),
            Type::Integer(bits) => ("integer", Some(u64::from(bits))),
            Type::Float(bits) => ("float", Some(u64::from(bits))),
            Type::Bytes(size) => ("bytes", Some(size.saturating_mul(8))),
            Type::Refs(size) => ("refs", Some(size.saturating_mul(8))),
        };
        let bits = bits.and_then(|bits| i32::try_from(bits).ok()).unwrap_or(-1);
        let id = self.spelled(ty);
        let kind = self.symbols.intern(kind);
        self.tables.add(Fact::ValueType, &[id, kind, bits.cast_unsigned()]);
        self.types.insert(ty, id);
        id
    }

    pub fn constant(&mut self, constant: &'a Constant, slots: &IndexVec<SlotId, Value>) -> Value {
        // The same slot number means another slot in each function.
        let is_local = matches!(constant.value, ConstantValue::Address(Object::Slot(_), _));
        if !is_local && let Some(&id) = self.constants.get(constant) {
            return id;
        }
        let id = self.describe(constant, slots);
        let ty = self.value_type(constant.ty);
        self.add_with_text(Fact::Constant, [id, ty], (&constant.value).into());
        if !is_local {
            self.constants.insert(constant, id);
        }
        id
    }

    fn describe(&mut self, constant: &'a Constant, slots: &IndexVec<SlotId, Value>) -> Value {
        let ty = constant.ty;
        match &constant.value {
            ConstantValue::Number(digits) => {
                let id = self.spelled(format_args!("{ty} {digits}"));
                self.add_with_text(Fact::ConstantNumber, [id], digits);
                id
            }
            ConstantValue::Undefined => self.spelled(format_args!("{ty} undef")),
            ConstantValue::String(bytes) => {
                let text = quote(bytes);
                let id = self.spelled(format_args!("{ty} {text}"));
                self.add_with_text(Fact::ConstantString, [id], &text);
                id
            }
            ConstantValue::Address(object, offset) => {
                let object = match object {
                    Object::Global(name) => self.symbols.intern(name.as_str()),
                    Object::Slot(slot) => slots[*slot],
                };
                let name = self.symbols.get(object);
                let text =
                    if *offset == 0 { format!("{ty} &{name}") } else { format!("{ty} &{name} {offset:+}") };
                let id = self.symbols.intern(&text);
                self.tables.add(Fact::ConstantAddress, &[id, object, offset.cast_unsigned()]);
                id
            }
            ConstantValue::Label(function, label) => {
                let id = self.spelled(format_args!("{ty} &{}/{}", function.as_str(), label.as_str()));
                let function = self.symbols.intern(function.as_str());
                self.add_with_text(Fact::ConstantLabel, [id, function], label.as_str());
                id
            }
            ConstantValue::Aggregate(parts) => {
                self.compound(ty, parts.iter().map(|(offset, part)| (*offset, part)), slots)
            }
            ConstantValue::Opaque(_, parts) => self.compound(ty, (0..).zip(parts), slots),
        }
    }

    /// Its text could have megabytes, so it is numbered.
    fn compound(
        &mut self,
        ty: Type,
        parts: impl Iterator<Item = (i32, &'a Constant)>,
        slots: &IndexVec<SlotId, Value>,
    ) -> Value {
        let parts: Vec<_> =
            parts.map(|(place, part)| (place.cast_unsigned(), self.constant(part, slots))).collect();
        let number = self.constants.len();
        let id = self.spelled(format_args!("{ty} #{number}"));
        parts.into_iter().for_each(|(place, part)| self.tables.add(Fact::ConstantPart, &[id, place, part]));
        id
    }
}
