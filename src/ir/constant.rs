//! Types, and the values that are known before the program runs.

use std::fmt;
use std::str::FromStr;

use compact_str::{CompactString, ToCompactString};

use super::{Name, SlotId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// Of TAC text that declares no type: a number or a pointer.
    Any,
    /// With its width in bits.
    Integer(u32),
    Float(u32),
    Pointer,
    /// So many bytes of a struct, an array or a vector with no pointer in it.
    Bytes(u64),
    /// The same, with a pointer somewhere in it.
    Refs(u64),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Any => f.write_str("any"),
            Type::Integer(bits) => write!(f, "i{bits}"),
            Type::Float(bits) => write!(f, "f{bits}"),
            Type::Pointer => f.write_str("ptr"),
            Type::Bytes(size) => write!(f, "bytes{size}"),
            Type::Refs(size) => write!(f, "refs{size}"),
        }
    }
}

impl FromStr for Type {
    type Err = ();

    fn from_str(text: &str) -> Result<Type, ()> {
        let (family, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
        match (family, digits) {
            ("any", "") => Ok(Type::Any),
            ("ptr", "") => Ok(Type::Pointer),
            ("i", _) => digits.parse().map(Type::Integer).map_err(drop),
            ("f", "16" | "32" | "64" | "80" | "128") => digits.parse().map(Type::Float).map_err(drop),
            ("bytes", _) => digits.parse().map(Type::Bytes).map_err(drop),
            ("refs", _) => digits.parse().map(Type::Refs).map_err(drop),
            _ => Err(()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Constant {
    pub ty: Type,
    pub value: ConstantValue,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ConstantValue {
    /// In decimal, of any size. A float that decimal cannot give exactly is its bits after `0x`. The null
    /// pointer and an aggregate of zeros are 0.
    Number(CompactString),
    Undefined,
    String(Box<[u8]>),
    /// So many bytes into an object.
    Address(Object, i32),
    /// The address of a function's block.
    Label(Name, Name),
    /// Each part with its offset in bytes.
    Aggregate(Vec<(i32, Constant)>),
    /// An expression that is not modelled, and the constants in it.
    Opaque(CompactString, Vec<Constant>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Object {
    /// A function or a global, which need not be defined in the program.
    Global(Name),
    Slot(SlotId),
}

impl Constant {
    pub fn number(ty: Type, digits: impl fmt::Display) -> Constant {
        Constant { ty, value: ConstantValue::Number(digits.to_compact_string()) }
    }

    pub fn single(value: f32) -> Constant {
        let digits = if value.is_finite() { format!("{value:?}") } else { format!("{:#x}", value.to_bits()) };
        Constant::number(Type::Float(32), digits)
    }

    pub fn double(value: f64) -> Constant {
        let digits = if value.is_finite() { format!("{value:?}") } else { format!("{:#x}", value.to_bits()) };
        Constant::number(Type::Float(64), digits)
    }

    pub fn string(bytes: &[u8]) -> Constant {
        Constant { ty: Type::Bytes(bytes.len() as u64), value: ConstantValue::String(bytes.into()) }
    }

    pub fn address(object: Object) -> Constant {
        Constant { ty: Type::Pointer, value: ConstantValue::Address(object, 0) }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match (&self.value, self.ty) {
            (ConstantValue::Number(digits), Type::Any | Type::Integer(_) | Type::Pointer) => {
                digits.parse().ok()
            }
            _ => None,
        }
    }

    /// The function or global that this is exactly the address of.
    pub fn global(&self) -> Option<&Name> {
        match &self.value {
            ConstantValue::Address(Object::Global(name), 0) if self.ty == Type::Pointer => Some(name),
            _ => None,
        }
    }

    pub fn is_or_holds_opaque(&self) -> bool {
        match &self.value {
            ConstantValue::Aggregate(parts) => parts.iter().any(|(_, part)| part.is_or_holds_opaque()),
            other => matches!(other, ConstantValue::Opaque(..)),
        }
    }

    /// Shows `change` each address in it, of an object or of a label.
    pub(super) fn change_addresses(&mut self, change: &impl Fn(&mut ConstantValue)) {
        match &mut self.value {
            address @ (ConstantValue::Address(..) | ConstantValue::Label(..)) => change(address),
            ConstantValue::Aggregate(parts) => {
                parts.iter_mut().for_each(|(_, part)| part.change_addresses(change))
            }
            ConstantValue::Opaque(_, parts) => {
                parts.iter_mut().for_each(|part| part.change_addresses(change))
            }
            _ => {}
        }
    }
}
