//! Values. Every value is 32 bits, and the type of its column says how to read them.

pub mod context;
pub(super) mod field;
pub(super) mod functor;
pub(super) mod interner;
pub(super) mod join;
pub(super) mod number;
pub mod numeral;
pub mod pattern;
pub mod quoting;
mod shared_slots;

pub(crate) use crate::datalog::value::interner::{Records, Symbols};

pub(crate) type Value = u32;

/// How the bits of a value are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Number,
    Unsigned,
    Float,
    Symbol,
    /// The number of a record, or of a branch of an algebraic data type.
    #[strum(serialize = "record")]
    Compound(CompoundId),
}

index_vec::define_index_type! { pub(crate) struct CompoundId = u32; }

/// The record that is no record.
pub(crate) const NIL: Value = 0;

/// A column of a relation, or a field of a record.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub type_name: String,
    pub kind: Kind,
}

/// A type whose values have parts.
#[derive(Clone, Debug)]
pub(crate) struct Compound {
    pub name: String,
    pub form: CompoundForm,
    /// Sorted by name. A record has one, with no name.
    pub branches: Vec<Branch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CompoundForm {
    /// A value is [`NIL`] or the number of its fields.
    Record,
    /// No branch has fields, and a value is its branch's position.
    Enumeration,
    /// A value is the number of its branch's position and its fields.
    Sum,
}

#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub name: String,
    pub fields: Vec<Column>,
}

impl Compound {
    /// `None` for nil, and for a value that a cast has forged.
    pub fn open<'a>(&'a self, value: Value, records: &'a Records) -> Option<(&'a Branch, &'a [Value])> {
        let (position, fields) = match self.form {
            CompoundForm::Enumeration => (value, &[][..]),
            _ if value == NIL || value as usize >= records.len() => return None,
            CompoundForm::Record => (0, records.get(value)),
            CompoundForm::Sum => {
                records.get(value).split_first().map(|(&position, fields)| (position, fields))?
            }
        };
        self.branches
            .get(position as usize)
            .filter(|branch| branch.fields.len() == fields.len())
            .map(|branch| (branch, fields))
    }

    pub fn close(&self, position: usize, fields: &[Value], records: &Records) -> Value {
        match self.form {
            CompoundForm::Enumeration => position as Value,
            CompoundForm::Record => records.make(fields),
            CompoundForm::Sum => records.make(&[&[position as Value], fields].concat()),
        }
    }

    pub fn branch_named(&self, name: &str) -> Option<usize> {
        self.branches.binary_search_by(|branch| branch.name.as_str().cmp(name)).ok()
    }
}
