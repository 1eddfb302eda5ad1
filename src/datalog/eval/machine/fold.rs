//! The accumulator of an aggregate.

use rustc_hash::FxHashSet;

use super::Values;
use crate::datalog::program::Aggregator;
use crate::datalog::store::{Chunk, chunks};
use crate::datalog::value::context::Context;
use crate::datalog::value::{Kind, Value};

pub struct Fold {
    aggregator: Aggregator,
    kind: Kind,
    count: u64,
    /// The sum or the extreme of whole numbers.
    whole: i128,
    /// Floats, and what a functor folds. They are sorted first, since their order can change the result.
    values: Vec<Value>,
    solutions: FxHashSet<Values>,
}

impl Fold {
    pub fn new(aggregator: Aggregator, kind: Kind) -> Fold {
        Fold { aggregator, kind, count: 0, whole: 0, values: Vec::new(), solutions: FxHashSet::default() }
    }

    pub fn is_new(&mut self, solution: Values) -> bool {
        self.solutions.insert(solution)
    }

    pub fn into_sorted_values(mut self, context: &Context) -> Vec<Value> {
        self.values.sort_by(|&a, &b| context.total_order(self.kind, a, b));
        self.values
    }

    #[inline]
    pub fn add(&mut self, value: Value, context: &Context) {
        if self.kind == Kind::Float && self.aggregator != Aggregator::Count
            || matches!(self.aggregator, Aggregator::External(_))
        {
            return self.values.push(value);
        }
        self.combine(1, context.whole(self.kind, value));
    }

    /// Of a `min` or a `max` of whole numbers: whether the value would leave it as it is.
    pub fn is_as_good_as(&self, value: Value, context: &Context) -> bool {
        let other = context.whole(self.kind, value);
        self.count > 0
            && if self.aggregator == Aggregator::Min { self.whole <= other } else { self.whole >= other }
    }

    #[inline]
    fn combine(&mut self, count: u64, whole: i128) {
        self.whole = match self.aggregator {
            _ if self.count == 0 => whole,
            Aggregator::Min => self.whole.min(whole),
            Aggregator::Max => self.whole.max(whole),
            _ => self.whole + whole,
        };
        self.count += count;
    }

    /// Takes in another thread's share.
    pub fn merge(&mut self, other: Fold) {
        self.values.extend(other.values);
        if other.count > 0 {
            self.combine(other.count, other.whole);
        }
    }

    pub fn add_all(&mut self, set: &[Chunk], context: &Context) {
        let lowest = set[0].lowest();
        let highest = set[set.len() - 1].highest();
        // Among whole numbers of one sign that are not interned, the order of the bits is the order of the values.
        let is_sorted = self.kind != Kind::Float
            && (highest.cast_signed() >= 0 || lowest.cast_signed() < 0 && !context.is_wide());
        match self.aggregator {
            Aggregator::Count => self.count += chunks::count(set) as u64,
            Aggregator::Min if is_sorted => self.add(lowest, context),
            Aggregator::Max if is_sorted => self.add(highest, context),
            _ => chunks::values(set).for_each(|value| self.add(value, context)),
        }
    }

    /// Of nothing there is a count and a sum, but no mean or extreme.
    pub fn result(self, context: &Context) -> Option<Value> {
        let Fold { aggregator, kind, count, whole, .. } = self;
        match aggregator {
            Aggregator::Count => return Some(context.of_word(count)),
            _ if kind == Kind::Float => {}
            Aggregator::Sum => return Some(context.of_word(whole as u64)),
            _ if count == 0 => return None,
            Aggregator::Mean => return Some(context.of_float(whole as f64 / count as f64)),
            _ => return Some(context.of_word(whole as u64)),
        }
        let values = self.into_sorted_values(context);
        let floats = values.iter().map(|&value| context.float(value));
        let result = match aggregator {
            Aggregator::Min => floats.reduce(f64::min)?,
            Aggregator::Max => floats.reduce(f64::max)?,
            Aggregator::Mean => floats.reduce(|sum, next| sum + next)? / values.len() as f64,
            _ => floats.reduce(|sum, next| sum + next).unwrap_or(0.0),
        };
        Some(context.of_float(result))
    }
}
