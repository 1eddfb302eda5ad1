//! The accumulator of an aggregate.

use rustc_hash::FxHashSet;

use super::machine::Values;
use crate::datalog::program::Aggregator;
use crate::datalog::store::{Chunk, chunks};
use crate::datalog::value::{Kind, Symbols, Value};

pub struct Fold {
    aggregator: Aggregator,
    kind: Kind,
    count: u64,
    /// The sum or the extreme of whole numbers.
    wide: i128,
    /// Floats, and what a functor folds. They are sorted first, since their order can change the result.
    values: Vec<Value>,
    solutions: FxHashSet<Values>,
}

impl Fold {
    pub fn new(aggregator: Aggregator, kind: Kind) -> Fold {
        Fold { aggregator, kind, count: 0, wide: 0, values: Vec::new(), solutions: FxHashSet::default() }
    }

    pub fn is_new(&mut self, solution: Values) -> bool {
        self.solutions.insert(solution)
    }

    pub fn into_sorted_values(mut self, symbols: &Symbols) -> Vec<Value> {
        match self.kind {
            Kind::Float => self.values.sort_by(|&a, &b| f32::from_bits(a).total_cmp(&f32::from_bits(b))),
            kind => self
                .values
                .sort_by(|&a, &b| kind.compare(a, b, symbols).expect("only floats can lack an order")),
        }
        self.values
    }

    #[inline]
    pub fn add(&mut self, value: Value) {
        if self.kind == Kind::Float && self.aggregator != Aggregator::Count
            || matches!(self.aggregator, Aggregator::External(_))
        {
            return self.values.push(value);
        }
        self.combine(1, if self.kind == Kind::Number { value.cast_signed().into() } else { value.into() });
    }

    #[inline]
    fn combine(&mut self, count: u64, wide: i128) {
        self.wide = match self.aggregator {
            _ if self.count == 0 => wide,
            Aggregator::Min => self.wide.min(wide),
            Aggregator::Max => self.wide.max(wide),
            _ => self.wide + wide,
        };
        self.count += count;
    }

    /// Takes in another thread's share.
    pub fn merge(&mut self, other: Fold) {
        self.values.extend(other.values);
        if other.count > 0 {
            self.combine(other.count, other.wide);
        }
    }

    pub fn add_all(&mut self, set: &[Chunk]) {
        let lowest = set[0].lowest();
        let highest = set[set.len() - 1].highest();
        // Without a sign bit, the order of the bits is the order of the values.
        let is_sorted = self.kind != Kind::Float && highest.cast_signed() >= 0;
        match self.aggregator {
            Aggregator::Count => self.count += chunks::count(set) as u64,
            Aggregator::Min if is_sorted => self.add(lowest),
            Aggregator::Max if is_sorted => self.add(highest),
            _ => chunks::values(set).for_each(|value| self.add(value)),
        }
    }

    /// Of nothing there is a count and a sum, but no mean or extreme.
    pub fn result(self, symbols: &Symbols) -> Option<Value> {
        let Fold { aggregator, kind, count, wide, .. } = self;
        match aggregator {
            Aggregator::Count => return Some(count as Value),
            _ if kind == Kind::Float => {}
            Aggregator::Sum => return Some(wide as Value),
            _ if count == 0 => return None,
            Aggregator::Mean => return Some(Kind::Float.narrow(wide as f64 / count as f64)),
            _ => return Some(wide as Value),
        }
        let values = self.into_sorted_values(symbols);
        let floats = values.iter().map(|&value| kind.widen(value));
        let result = match aggregator {
            Aggregator::Min => floats.reduce(f64::min)?,
            Aggregator::Max => floats.reduce(f64::max)?,
            Aggregator::Mean => floats.reduce(|sum, next| sum + next)? / values.len() as f64,
            _ => floats.reduce(|sum, next| sum + next).unwrap_or(0.0),
        };
        Some(kind.narrow(result))
    }
}
