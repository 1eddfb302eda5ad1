//! Relations of any types, to and from text.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::hash::{Hash, Hasher};

use super::numeral;
use super::values::{Float, Symbol};

/// A field as it is written. Cells sort as taclog's rows do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    /// A `number` or an `unsigned`.
    Whole(i64),
    /// A float's place in the order of floats, and its text.
    Float(i32, String),
    /// A symbol, a record or a branch.
    Text(Cow<'static, str>),
}

impl Cell {
    /// What is written.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Cell::Whole(number) => number.to_string().into(),
            Cell::Float(_, text) => text.into(),
            Cell::Text(text) => Cow::Borrowed(text),
        }
    }
}

/// The type of a column.
pub trait Column: Copy + Display {
    /// For messages.
    const NAME: &'static str;

    /// From a whole field.
    fn read(text: &str) -> Option<Self>;

    /// As a whole field.
    fn cell(self) -> Cell {
        Cell::Text(self.to_string().into())
    }

    /// From the start of the rest of a record, which `close` ends.
    fn read_part(rest: &mut &str, close: char) -> Option<Self> {
        let (text, after) = rest.split_at(rest.find([',', close])?);
        *rest = after;
        Self::read(text.trim_start())
    }

    /// As a field of a record that `close` ends.
    fn part(self, _close: char) -> String {
        self.to_string()
    }
}

macro_rules! whole_column {
    ($($type:ty: $name:literal),*) => {$(
        impl Column for $type {
            const NAME: &'static str = $name;

            fn read(text: &str) -> Option<Self> {
                numeral::whole(text.trim())?.try_into().ok()
            }

            fn cell(self) -> Cell {
                Cell::Whole(self.into())
            }
        }
    )*};
}
whole_column!(i32: "32-bit number", u32: "32-bit unsigned");

impl Column for Float {
    const NAME: &'static str = "32-bit float";

    fn read(text: &str) -> Option<Self> {
        numeral::float(text.trim()).map(Float)
    }

    fn cell(self) -> Cell {
        let bits = self.0.to_bits() as i32;
        Cell::Float(if bits < 0 { bits ^ i32::MAX } else { bits }, self.to_string())
    }
}

impl Column for Symbol {
    const NAME: &'static str = "symbol";

    fn read(text: &str) -> Option<Self> {
        Some(text.into())
    }

    fn cell(self) -> Cell {
        Cell::Text(self.as_str().into())
    }

    fn read_part(rest: &mut &str, close: char) -> Option<Self> {
        super::quoting::read(rest, close).map(Symbol::from)
    }

    fn part(self, close: char) -> String {
        super::quoting::write(self.as_str(), close, false).into_owned()
    }
}

/// A relation, whatever its columns are.
pub trait Table {
    /// How many columns it has.
    fn arity(&self) -> usize;
    /// How many tuples it has.
    fn size(&self) -> usize;
    /// Adds a tuple, or says which field is not of which type.
    fn add(&mut self, fields: &[&str]) -> Result<(), (usize, &'static str)>;
    /// Its tuples, in no particular order.
    fn rows(&self) -> Box<dyn Iterator<Item = Vec<Cell>> + '_>;
}

macro_rules! tables {
    ($(($($column:ident $at:tt),*))*) => {$(
        impl<$($column: Column),*> Table for Vec<($($column,)*)> {
            fn arity(&self) -> usize {
                <[usize]>::len(&[$($at),*])
            }

            fn size(&self) -> usize {
                self.len()
            }

            fn add(&mut self, _fields: &[&str]) -> Result<(), (usize, &'static str)> {
                self.push(($($column::read(_fields[$at]).ok_or(($at, $column::NAME))?,)*));
                Ok(())
            }

            fn rows(&self) -> Box<dyn Iterator<Item = Vec<Cell>> + '_> {
                Box::new(self.iter().map(|_tuple| vec![$(_tuple.$at.cell()),*]))
            }
        }
    )*};
}
tables! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}

/// Relations by their names in the rule file.
pub trait Tables {
    /// `None` if there is none of that name.
    fn table(&mut self, name: &str) -> Option<&mut dyn Table>;
}

/// Drops the repeats, which would be counted.
pub fn distinct<T: Copy + Eq + Hash>(given: Vec<T>, stated: &[T]) -> impl Iterator<Item = T> {
    let mut all = given;
    let mut seen = HashSet::new();
    all.extend_from_slice(stated);
    all.into_iter().filter(move |&tuple| seen.insert(tuple))
}

/// The result of an aggregate for each group of rows, for an engine that has no aggregates.
pub struct Groups<K, R> {
    results: HashMap<K, R>,
    of_no_rows: Option<R>,
}

impl<K: Eq + Hash, R: Copy> Groups<K, R> {
    /// Groups the values by their keys, and folds each group.
    pub fn new<V>(rows: impl Iterator<Item = (K, V)>, fold: impl Fn(&[V]) -> Option<R>) -> Self {
        let mut groups: HashMap<K, Vec<V>> = HashMap::new();
        rows.for_each(|(key, value)| groups.entry(key).or_default().push(value));
        let results = groups.into_iter().filter_map(|(key, values)| Some((key, fold(&values)?)));
        Groups { results: results.collect(), of_no_rows: fold(&[]) }
    }

    /// The result for a key, if there is one. A count of no rows is 0, but their minimum does not exist.
    pub fn get(&self, key: K) -> std::option::IntoIter<R> {
        self.results.get(&key).copied().or(self.of_no_rows).into_iter()
    }
}

// A reference to it is the field of a tuple, so it must be comparable. Each one is equal only to itself.
impl<K, R> PartialEq for Groups<K, R> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl<K, R> Eq for Groups<K, R> {}

impl<K, R> Hash for Groups<K, R> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
