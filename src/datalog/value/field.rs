//! Converts between the engine's values and the [`Field`]s that a Rust program works with.

use crate::datalog::value::context::Context;
use crate::datalog::value::{Column, CompoundForm, Kind, NIL, Value};

/// How deep a record may nest on its way to or from Rust code.
const MAX_DEPTH: usize = 1000;

/// One value of a tuple.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Field {
    /// Of `number` or a subtype.
    Number(i32),
    /// Of `unsigned` or a subtype.
    Unsigned(u32),
    /// Of `float` or a subtype.
    Float(f32),
    /// In place of [`Field::Number`], with [`WordSize::Bits64`](super::number::WordSize::Bits64).
    Number64(i64),
    /// In place of [`Field::Unsigned`], likewise.
    Unsigned64(u64),
    /// In place of [`Field::Float`], likewise.
    Float64(f64),
    /// Of `symbol` or a subtype.
    Symbol(String),
    /// `nil`
    Nil,
    /// `[a, b]`
    Record(Vec<Field>),
    /// `$Name(a, b)`
    Branch(String, Vec<Field>),
}

macro_rules! field_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Field {
            fn from(value: $source) -> Field {
                Field::$variant(value.into())
            }
        }
    )*};
}
field_from!(i32 => Number, u32 => Unsigned, f32 => Float, &str => Symbol, String => Symbol);

macro_rules! from_field {
    ($($variant:ident => $target:ty),*) => {$(
        impl TryFrom<Field> for $target {
            type Error = Field;

            fn try_from(field: Field) -> Result<Self, Field> {
                if let Field::$variant(value) = field { Ok(value) } else { Err(field) }
            }
        }
    )*};
}
from_field!(Number => i32, Unsigned => u32, Float => f32, Symbol => String);
from_field!(Number64 => i64, Unsigned64 => u64, Float64 => f64);

/// A tuple of up to 12 of `i32`, `u32`, `f32`, `String` and [`Field`], or with 64-bit words `i64`, `u64` and `f64`.
pub trait Row: Sized {
    /// `None` if they are too many, too few or of other types.
    fn from_fields(fields: Vec<Field>) -> Option<Self>;
}

macro_rules! rows {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: TryFrom<Field>, $($rest: TryFrom<Field>),*)?> Row for ($($first, $($rest),*)?) {
            fn from_fields(fields: Vec<Field>) -> Option<Self> {
                let mut fields = fields.into_iter();
                let row = ($($first::try_from(fields.next()?).ok()?, $($rest::try_from(fields.next()?).ok()?),*)?);
                fields.next().is_none().then_some(row)
            }
        }
        $(rows!($($rest)*);)?
    };
}
rows!(A B C D E F G H I J K L);

impl Context {
    pub(crate) fn field(&self, kind: Kind, value: Value) -> Result<Field, String> {
        self.field_at(kind, value, 0)
    }

    fn field_at(&self, kind: Kind, value: Value, depth: usize) -> Result<Field, String> {
        let compound = match kind {
            Kind::Number if self.is_wide() => return Ok(Field::Number64(self.word(value).cast_signed())),
            Kind::Unsigned if self.is_wide() => return Ok(Field::Unsigned64(self.word(value))),
            Kind::Float if self.is_wide() => return Ok(Field::Float64(self.float(value))),
            Kind::Number => return Ok(value.cast_signed().into()),
            Kind::Unsigned => return Ok(value.into()),
            Kind::Float => return Ok(f32::from_bits(value).into()),
            Kind::Symbol => return Ok(self.symbols.get(value).into()),
            Kind::Compound(_) if depth == MAX_DEPTH => return Err(too_deep()),
            Kind::Compound(compound) => &self.compounds[compound],
        };
        let Some((branch, values)) = compound.open(value, &self.records) else { return Ok(Field::Nil) };
        let fields = branch
            .fields
            .iter()
            .zip(values)
            .map(|(field, &value)| self.field_at(field.kind, value, depth + 1));
        let fields = fields.collect::<Result<_, _>>()?;
        Ok(if compound.form == CompoundForm::Record {
            Field::Record(fields)
        } else {
            Field::Branch(branch.name.clone(), fields)
        })
    }

    pub(crate) fn value(&self, column: &Column, field: &Field) -> Result<Value, String> {
        self.value_at(column, field, 0)
    }

    fn value_at(&self, column: &Column, field: &Field, depth: usize) -> Result<Value, String> {
        let misfit = || {
            format!(
                "`{}` is a `{}`, which {:.80} is not",
                column.name,
                column.type_name,
                format!("{field:?}")
            )
        };
        let compound = match (column.kind, field) {
            (Kind::Number, &Field::Number(number)) => {
                return Ok(self.of_word(i64::from(number).cast_unsigned()));
            }
            (Kind::Unsigned, &Field::Unsigned(number)) => return Ok(self.of_word(number.into())),
            (Kind::Float, &Field::Float(float)) => return Ok(self.of_float(float.into())),
            (Kind::Number, Field::Number64(number)) if self.is_wide() => {
                return Ok(self.of_word(number.cast_unsigned()));
            }
            (Kind::Unsigned, &Field::Unsigned64(number)) if self.is_wide() => return Ok(self.of_word(number)),
            (Kind::Float, &Field::Float64(float)) if self.is_wide() => return Ok(self.of_float(float)),
            (Kind::Symbol, Field::Symbol(text)) => return Ok(self.symbols.make(text)),
            (Kind::Compound(_), _) if depth == MAX_DEPTH => return Err(too_deep()),
            (Kind::Compound(compound), _) => &self.compounds[compound],
            _ => return Err(misfit()),
        };
        let (position, fields) = match (compound.form == CompoundForm::Record, field) {
            (true, Field::Nil) => return Ok(NIL),
            (true, Field::Record(fields)) => (0, fields),
            (false, Field::Branch(name, fields)) => (compound.branch_named(name).ok_or_else(misfit)?, fields),
            _ => return Err(misfit()),
        };
        let columns = &compound.branches[position].fields;
        if columns.len() != fields.len() {
            return Err(misfit());
        }
        let values =
            columns.iter().zip(fields).map(|(column, field)| self.value_at(column, field, depth + 1));
        Ok(compound.close(position, &values.collect::<Result<Vec<_>, _>>()?, &self.records))
    }
}

fn too_deep() -> String {
    format!("a record that is handed to or from Rust nests deeper than the limit of {MAX_DEPTH}")
}
