//! C's types to those of three-address code, which have only a width. Signedness goes into the operators.

use rucc_base::float::{Float, Format};
use rucc_types::{ArrayLen, Field, IntegerInfo, Qualifiers, TypeId, TypeKind};

use super::syntax::Unit;
use crate::ir::{Constant, Type};

/// What decides how a value converts and computes.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Void,
    Bool,
    Integer {
        is_signed: bool,
        bits: u32,
    },
    Float(u32),
    Pointer,
    /// A struct, a union, an array, a vector, or a complex or decimal number.
    Other,
}

impl Class {
    pub fn is_signed(self) -> bool {
        matches!(self, Class::Integer { is_signed: true, .. })
    }
}

/// Written as LLVM writes it: signed, whatever the C type.
pub fn integer(ty: Type, value: i128) -> Constant {
    match ty {
        Type::Integer(bits @ 2..=127) => Constant::number(ty, IntegerInfo::new(true, bits).wrap(value)),
        _ => Constant::number(ty, value),
    }
}

pub fn float(ty: Type, value: Float) -> Constant {
    let bits = value.to_bits();
    match value.format() {
        Format::Single => Constant::single(f32::from_bits(bits as u32)),
        Format::Double => Constant::double(f64::from_bits(bits as u64)),
        _ => Constant::number(ty, format_args!("{bits:#x}")),
    }
}

impl Unit {
    /// Without typedefs and `_Atomic`.
    pub fn kind(&self, ty: TypeId) -> TypeKind {
        match self.types.kind(self.types.canonical(ty)) {
            TypeKind::Atomic(inner) => self.kind(inner),
            kind => kind,
        }
    }

    pub fn class(&self, ty: TypeId) -> Class {
        match self.types.kind(self.types.canonical(ty)) {
            TypeKind::Atomic(inner) => self.class(inner),
            TypeKind::Void => Class::Void,
            TypeKind::Bool => Class::Bool,
            TypeKind::Pointer(_) => Class::Pointer,
            TypeKind::Float(kind) if !kind.is_decimal() => {
                Class::Float(rucc_types::float_format(kind, &self.target).width())
            }
            _ => rucc_types::integer_info(&self.types, ty, &self.target)
                .map_or(Class::Other, |info| Class::Integer { is_signed: info.signed, bits: info.width }),
        }
    }

    pub fn size(&self, ty: TypeId) -> Option<u64> {
        rucc_types::layout(&self.types, ty, &self.target).ok().map(|layout| layout.size)
    }

    pub fn word(&self) -> Type {
        Type::Integer(self.target.pointer_width)
    }

    pub fn lower_type(&self, ty: TypeId) -> Type {
        match self.class(ty) {
            Class::Bool => Type::Integer(8),
            Class::Integer { bits, .. } => Type::Integer(bits),
            Class::Float(bits) => Type::Float(bits),
            Class::Pointer => Type::Pointer,
            Class::Void | Class::Other if self.holds_pointer(ty) => Type::Refs(self.size(ty).unwrap_or(0)),
            Class::Void | Class::Other => Type::Bytes(self.size(ty).unwrap_or(0)),
        }
    }

    fn holds_pointer(&self, ty: TypeId) -> bool {
        // Records can share members, so a plain recursion could take exponential time.
        let mut waiting = vec![ty];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(ty) = waiting.pop() {
            match self.kind(ty) {
                TypeKind::Pointer(_) => return true,
                TypeKind::Array { elem, .. } => waiting.push(elem),
                TypeKind::Record(id) if seen.insert(id) => {
                    waiting.extend(self.fields(ty).iter().map(|field| field.ty))
                }
                _ => {}
            }
        }
        false
    }

    /// The parameters of an old-style definition are passed promoted.
    pub fn passed_type(&self, function: TypeId, position: usize, declared: TypeId) -> TypeId {
        let TypeKind::Function(signature) = self.kind(function) else { return declared };
        let signature = self.types.signature(signature);
        match (signature.params.get(position).filter(|_| signature.prototyped), self.class(declared)) {
            (_, Class::Other | Class::Pointer) => declared,
            (Some(&stated), _) => stated,
            (None, Class::Float(32)) => self.types.float(rucc_types::FloatKind::Double),
            (None, Class::Bool | Class::Integer { bits: ..32, .. }) => {
                self.types.int(rucc_types::IntKind::Int)
            }
            _ => declared,
        }
    }

    pub fn fields(&self, record: TypeId) -> &[Field] {
        if let TypeKind::Record(id) = self.kind(record) { &self.types.record_info(id).fields } else { &[] }
    }

    /// Whether something unseen may read or write an object of this type.
    pub fn is_volatile(&self, ty: TypeId) -> bool {
        self.types.object_quals(ty).has(Qualifiers::VOLATILE) || rucc_types::is_atomic(&self.types, ty)
    }

    pub fn has_variable_size(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), TypeKind::Array { elem, len } if matches!(len, ArrayLen::Variable(_)) || self.has_variable_size(elem))
    }
}
