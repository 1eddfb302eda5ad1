//! Ordered access: reading only those values of a set or of an ordered index that lie in a range.

use std::ops::ControlFlow::Continue;
use std::ops::RangeInclusive;

use itertools::Either;
use smallvec::SmallVec;

use super::{Flow, Machine, Parked};
use crate::datalog::plan::{Range, Register, Step};
use crate::datalog::program::{Aggregator, Comparison};
use crate::datalog::store::{Chunk, Index, Table, View, chunks};
use crate::datalog::value::context::Context;
use crate::datalog::value::number::FIRST_INTERNED;
use crate::datalog::value::{Kind, Value};

/// A key and its set.
type Row<'k, 'a> = (&'k [Value], View<'a>);

const SIGN: Value = 1 << 31;

/// Ranges of bit patterns, the one with the lower numbers first.
type Runs = SmallVec<[RangeInclusive<Value>; 2]>;

/// The bit patterns of the numbers that compare so with each limit. For floats there may be a few more.
fn runs(kind: Kind, bounds: impl Iterator<Item = (Comparison, Value)>) -> Runs {
    let (mut low, mut high) = (i64::MIN, i64::MAX);
    for (comparison, limit) in bounds {
        let limit = match kind {
            Kind::Number => i64::from(limit.cast_signed()),
            Kind::Float if limit & SIGN != 0 => -1 - i64::from(limit & !SIGN),
            _ => i64::from(limit),
        };
        // The two zeros of floats are equal, and stand side by side in this order.
        let margin = match comparison {
            _ if kind == Kind::Float => 1,
            Comparison::Less | Comparison::Greater => -1,
            _ => 0,
        };
        if !matches!(comparison, Comparison::Greater | Comparison::AtLeast) {
            high = high.min(limit + margin);
        }
        if !matches!(comparison, Comparison::Less | Comparison::AtMost) {
            low = low.max(limit - margin);
        }
    }
    let mut runs = Runs::new();
    let is_signed = matches!(kind, Kind::Number | Kind::Float);
    let (first, last) = (low.max(i32::MIN.into()), high.min(-1));
    if is_signed && first <= last {
        let float = |place: i64| (-1 - place) as Value | SIGN;
        runs.push(if kind == Kind::Float {
            float(last)..=float(first)
        } else {
            first as Value..=last as Value
        });
    }
    let (first, last) = (low.max(0), high.min(if is_signed { i32::MAX.into() } else { u32::MAX.into() }));
    if first <= last {
        runs.push(first as Value..=last as Value);
    }
    runs
}

/// The same for 64-bit words. Those that are interned have no order, so they are all among them.
fn wide_runs(kind: Kind, bounds: impl Iterator<Item = (Comparison, Value)>, context: &Context) -> Runs {
    let narrowed =
        |(comparison, limit)| (comparison, context.whole(kind, limit).clamp(-1, i32::MAX.into()) as Value);
    // A bound that was out of reach must not leave out the value that stands for it.
    let inclusive = |(comparison, limit): (Comparison, Value)| match comparison {
        Comparison::Less if limit == i32::MAX as Value => (Comparison::AtMost, limit),
        _ => (comparison, limit),
    };
    let mut runs = runs(Kind::Number, bounds.filter(|_| kind != Kind::Float).map(narrowed).map(inclusive));
    runs.retain(|run| *run.start() < FIRST_INTERNED);
    runs.push(FIRST_INTERNED..=Value::MAX);
    runs
}

/// Appends the members that compare so with `limit`.
pub fn narrow(set: &[Chunk], comparison: Comparison, kind: Kind, limit: Value, kept: &mut Vec<Chunk>) {
    if comparison == Comparison::NotEqual {
        return chunks::subtract(set, &[Chunk::of(limit)], kept);
    }
    // Negative numbers come after the others in a set.
    for run in runs(kind, [(comparison, limit)].into_iter()).iter().rev() {
        chunks::clip(set, *run.start(), *run.end(), kept);
    }
}

/// For a `max`, from the end.
fn best_first<I: DoubleEndedIterator>(items: I, range: &Range) -> impl Iterator<Item = I::Item> + use<I> {
    if range.best_first == Some(Aggregator::Max) { Either::Left(items.rev()) } else { Either::Right(items) }
}

impl<'a> Machine<'a> {
    fn runs_of(&self, range: &Range) -> impl Iterator<Item = RangeInclusive<Value>> + use<> {
        let bounds = range.bounds.iter().map(|&(comparison, limit)| (comparison, self.registers[limit]));
        let runs = if self.context.is_wide() {
            wide_runs(range.kind, bounds, self.context)
        } else {
            runs(range.kind, bounds)
        };
        best_first(runs.into_iter(), range)
    }

    /// Whether a `min` or a `max` has found a value that this one, and so all that follow it, cannot beat.
    fn is_beaten(&self, range: &Range, value: Value) -> bool {
        range.best_first.is_some()
            && self.scratch.folds.last().is_some_and(|fold| fold.is_as_good_as(value, self.context))
    }

    /// Goes on with the members of the set that lie in the range, piece by piece.
    pub(super) fn open_range(
        &mut self,
        set: View,
        range: &Range,
        rest: &'a [Step<'a>],
        parked: Parked,
    ) -> Flow {
        let is_descending = range.best_first == Some(Aggregator::Max);
        // The best value is often among the first, so the pieces start small.
        let mut size = if range.best_first.is_some() { 1 } else { usize::MAX };
        for run in self.runs_of(range) {
            for mut part in best_first(set.parts_around(&run), range) {
                while let (Some(first), Some(last)) = (part.first(), part.last()) {
                    if self.is_beaten(range, if is_descending { last.highest() } else { first.lowest() }) {
                        return Continue(());
                    }
                    let length = size.min(part.len());
                    let piece;
                    if is_descending {
                        (part, piece) = part.split_at(part.len() - length);
                    } else {
                        (piece, part) = part.split_at(length);
                    }
                    self.with_set(rest, parked, length, |kept| {
                        chunks::clip(piece, *run.start(), *run.end(), kept)
                    })?;
                    size = size.saturating_mul(2);
                }
            }
        }
        Continue(())
    }

    #[inline(never)]
    pub(super) fn for_rows_in_range(
        &mut self,
        (table, index): (&'a Table, &'a Index),
        key: &[Register],
        range: &Range,
        try_row: &mut dyn FnMut(&mut Self, Row<'_, 'a>) -> Flow,
    ) -> Flow {
        let key = self.values(key);
        for run in self.runs_of(range) {
            for (value, row) in best_first(index.matches_in(key.iter().copied(), run), range) {
                if self.is_beaten(range, value) {
                    return Continue(());
                }
                try_row(self, table.row(row))?;
            }
        }
        Continue(())
    }
}
