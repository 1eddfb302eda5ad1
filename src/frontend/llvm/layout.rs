//! Sizes and offsets of LLVM's types, under a module's `target datalayout`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Lowered;
use super::types::Type;
use crate::diagnostic::Problem;
use crate::frontend::MAX_NESTING;
use crate::ir::{self, Name};

/// In bytes. Sizes saturate.
#[derive(Clone, Copy)]
pub struct Extent {
    /// With the padding that an array of the type has.
    pub size: u64,
    align: u64,
    holds_pointer: bool,
}

struct NamedLayout {
    extent: Extent,
    field_offsets: Vec<u64>,
}

pub struct Layout {
    pointer: Extent,
    /// Alignments in bytes, by family (`i`, `f` or `v`) and width in bits.
    alignments: BTreeMap<(char, u64), u64>,
    definitions: IndexMap<Name, Type, FxBuildHasher>,
    named: FxHashMap<Name, NamedLayout>,
}

impl Layout {
    pub fn new(specification: &str, definitions: IndexMap<Name, Type, FxBuildHasher>) -> Lowered<Layout> {
        let pointer = Extent { size: 8, align: 8, holds_pointer: true };
        let mut layout =
            Layout { pointer, alignments: BTreeMap::new(), definitions, named: FxHashMap::default() };
        // The defaults of the language reference, where they are not a type's own size.
        for part in "i1:8-i8:8-i16:16-i32:32-i64:32".split('-').chain(specification.split('-')) {
            let mut fields = part.get(1..).unwrap_or("").split(':').map(|bits| bits.parse::<u64>().ok());
            let bytes = |bits: u64| (bits / 8).max(1);
            match (
                part.chars().next(),
                fields.next().flatten(),
                fields.next().flatten(),
                fields.next().flatten(),
            ) {
                (Some('p'), None | Some(0), Some(size), Some(align)) => {
                    layout.pointer = Extent { size: bytes(size), align: bytes(align), holds_pointer: true };
                }
                (Some(family @ ('i' | 'f' | 'v')), Some(width), Some(align), _) => {
                    _ = layout.alignments.insert((family, width), bytes(align))
                }
                _ => {}
            }
        }
        let definitions = layout.definitions.clone();
        for name in definitions.keys() {
            layout.lay_out(&Type::Named(name.clone(), 0), &definitions, 0, 0)?;
        }
        Ok(layout)
    }

    /// Works out each named type that `ty` holds by value, innermost first.
    fn lay_out(
        &mut self,
        ty: &Type,
        definitions: &IndexMap<Name, Type, FxBuildHasher>,
        depth: usize,
        at: usize,
    ) -> Lowered<()> {
        if depth > 2 * MAX_NESTING {
            return Err(Problem::new(
                at..at + 1,
                format!("this type holds itself, or nests deeper than the limit of {MAX_NESTING}"),
            ));
        }
        match ty {
            Type::Array(_, element) | Type::Vector(_, element) => {
                self.lay_out(element, definitions, depth + 1, at)
            }
            Type::Struct { fields, .. } => {
                fields.iter().try_for_each(|field| self.lay_out(field, definitions, depth + 1, at))
            }
            Type::Named(name, at) if !self.named.contains_key(name) => {
                let definition = definitions.get(name).ok_or_else(|| undefined(name, *at))?;
                self.lay_out(definition, definitions, depth + 1, *at)?;
                let field_offsets = match definition {
                    Type::Struct { fields, is_packed } => self.arrange(fields, *is_packed)?.1,
                    _ => Vec::new(),
                };
                self.named
                    .insert(name.clone(), NamedLayout { extent: self.extent(definition)?, field_offsets });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn is_type(&self, name: &Name) -> bool {
        self.named.contains_key(name)
    }

    pub fn pointer_bits(&self) -> u64 {
        self.pointer.size * 8
    }

    fn scalar(&self, family: char, bits: u64, holds_pointer: bool) -> Extent {
        let size = bits.div_ceil(8);
        // An integer of another width aligns as the next wider one, or else as the widest.
        let wider = self
            .alignments
            .range((family, bits)..=(family, if family == 'i' { u64::MAX } else { bits }))
            .next();
        let widest = self.alignments.range(('i', 0)..=('i', u64::MAX)).next_back().filter(|_| family == 'i');
        let align = wider.or(widest).map_or(size.next_power_of_two(), |(_, &align)| align);
        Extent { size: align_up(size, align), align, holds_pointer }
    }

    pub fn extent(&self, ty: &Type) -> Lowered<Extent> {
        Ok(match ty {
            Type::Integer(bits) => self.scalar('i', u64::from(*bits), false),
            Type::Float(format) => self.scalar('f', format.width().into(), false),
            Type::Pointer => self.pointer,
            Type::Array(length, element) => {
                let element = self.extent(element)?;
                Extent { size: element.size.saturating_mul(*length), ..element }
            }
            Type::Vector(length, element) => {
                let extent = self.extent(element)?;
                let bits = match **element {
                    Type::Integer(bits) => bits.into(),
                    Type::Float(format) => format.width().into(),
                    _ => extent.size.saturating_mul(8),
                };
                self.scalar('v', bits.saturating_mul(*length), extent.holds_pointer)
            }
            Type::Struct { fields, is_packed } => self.arrange(fields, *is_packed)?.0,
            Type::Named(name, at) => self.named.get(name).ok_or_else(|| undefined(name, *at))?.extent,
            Type::Void | Type::Function { .. } | Type::Metadata | Type::Sizeless => {
                Extent { size: 0, align: 1, holds_pointer: false }
            }
        })
    }

    /// A struct's extent, and the offset of each field.
    fn arrange(&self, fields: &[Type], is_packed: bool) -> Lowered<(Extent, Vec<u64>)> {
        let mut whole = Extent { size: 0, align: 1, holds_pointer: false };
        let mut offsets = Vec::with_capacity(fields.len());
        for field in fields {
            let field = self.extent(field)?;
            let align = if is_packed { 1 } else { field.align };
            let offset = align_up(whole.size, align);
            offsets.push(offset);
            whole.size = offset.saturating_add(field.size);
            whole.align = whole.align.max(align);
            whole.holds_pointer |= field.holds_pointer;
        }
        Ok((Extent { size: align_up(whole.size, whole.align), ..whole }, offsets))
    }

    /// What a name stands for.
    pub fn resolve<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        while let Type::Named(name, _) = ty
            && let Some(definition) = self.definitions.get(name)
        {
            ty = definition;
        }
        ty
    }

    /// The offset of each field, or none if this is no struct.
    pub fn field_offsets(&self, ty: &Type) -> Lowered<std::borrow::Cow<'_, [u64]>> {
        Ok(match (ty, self.resolve(ty)) {
            (Type::Named(name, _), _)
                if let Some(named) = self.named.get(name).filter(|named| !named.field_offsets.is_empty()) =>
            {
                named.field_offsets[..].into()
            }
            (_, Type::Struct { fields, is_packed }) => self.arrange(fields, *is_packed)?.1.into(),
            _ => Vec::new().into(),
        })
    }

    /// The offset and type of a field or an element, if the aggregate has it.
    pub fn member<'a>(&'a self, ty: &'a Type, index: i64) -> Lowered<Option<(i64, &'a Type)>> {
        Ok(match self.resolve(ty) {
            Type::Array(_, element) | Type::Vector(_, element) => {
                Some(((self.extent(element)?.size as i64).wrapping_mul(index), &**element))
            }
            Type::Struct { fields, .. } => self
                .field_offsets(ty)?
                .get(index as usize)
                .map(|&offset| (offset as i64, &fields[index as usize])),
            _ => None,
        })
    }

    /// The type that three-address code has for it.
    #[inline]
    pub fn lower(&self, ty: &Type) -> Lowered<ir::Type> {
        Ok(match self.resolve(ty) {
            Type::Integer(bits) => ir::Type::Integer(*bits),
            Type::Float(format) => ir::Type::Float(format.width()),
            Type::Pointer => ir::Type::Pointer,
            _ => return self.lower_array(ty, 1),
        })
    }

    pub fn lower_array(&self, element: &Type, length: u64) -> Lowered<ir::Type> {
        let Extent { size, holds_pointer, .. } = self.extent(element)?;
        let size = size.saturating_mul(length);
        Ok(if holds_pointer { ir::Type::Refs(size) } else { ir::Type::Bytes(size) })
    }
}

fn align_up(size: u64, align: u64) -> u64 {
    size.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

fn undefined(name: &Name, at: usize) -> Problem {
    Problem::new(at..at + 1, format!("the type `%{name}` is not defined"))
}
