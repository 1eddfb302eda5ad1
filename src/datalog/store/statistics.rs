//! Statistics about a relation for the planner: the number of distinct values in each column, and a random
//! sample of tuples from which fan-out and selectivity are estimated.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Chunk, Set, Spread, Table, View, chunks, key_position};
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

pub type Columns = SmallVec<[usize; 4]>;

#[derive(Debug)]
pub struct TableStatistics {
    pub tuples: usize,
    pub distinct: Vec<usize>,
    set_column: usize,
    /// A tuple from each of some random rows, one after another, and the sizes of those rows.
    sample: Vec<Value>,
    weights: Vec<f64>,
    /// How many rows one of the sample stands for.
    scale: f64,
    fan_outs: Mutex<FxHashMap<Columns, f64>>,
    values: Mutex<FxHashMap<usize, Arc<Set>>>,
}

impl TableStatistics {
    pub fn of(table: &Table) -> TableStatistics {
        let mut distinct = vec![0; table.arity()];
        let rows = table.row_count();
        parallel::each(&mut distinct, table.spread() != Spread::NONE, |column, count| {
            *count = count_distinct(table, column)
        });
        // In a sample of a few times the root, rows that share values with a few others begin to meet.
        let mut random = fastrand::Rng::with_seed(0);
        let mut sample = Vec::new();
        let mut weights = Vec::new();
        let places = table.block_count() * super::slots::RUN;
        let mut chosen = Vec::from_iter((0..(4 * places.isqrt()).min(4096)).map(|_| random.usize(..places)));
        chosen.sort_unstable();
        chosen.dedup();
        for (key, set) in
            chosen.into_iter().filter_map(|place| table.row_at(place)).filter(|(_, set)| !set.is_empty())
        {
            let parts = SmallVec::<[_; 1]>::from_iter(set.parts());
            let part = parts[random.usize(..parts.len())];
            let (member, (before, after)) =
                (part[random.usize(..part.len())], key.split_at(table.set_column));
            sample.extend(before.iter().copied().chain([member.lowest()]).chain(after.iter().copied()));
            weights.push(parts.into_iter().map(chunks::count).sum::<usize>() as f64);
        }
        let scale = rows as f64 / weights.len().max(1) as f64;
        TableStatistics {
            tuples: table.tuple_count(),
            distinct,
            set_column: table.set_column,
            sample,
            weights,
            scale,
            fan_outs: Mutex::default(),
            values: Mutex::default(),
        }
    }

    fn tuples(&self) -> impl Iterator<Item = (&[Value], f64)> {
        self.sample.chunks_exact(self.distinct.len()).zip(self.weights.iter().copied())
    }

    /// How many tuples agree in these columns with one that is picked at random. Skew and columns that go
    /// together make it far more than the distinct values suggest.
    pub fn fan_out(&self, columns: &Columns) -> f64 {
        *self.fan_outs.lock().expect("nothing panics with it").entry(columns.clone()).or_insert_with(|| {
            let mut groups = FxHashMap::with_capacity_and_hasher(self.weights.len(), Default::default());
            let (mut within_rows, mut across_rows, mut total) = (0.0, 0.0, 0.0);
            for (tuple, weight) in self.tuples() {
                let group = groups
                    .entry(Spread::NONE.locate(columns.iter().map(|&column| tuple[column])))
                    .or_insert(0.0);
                within_rows += if columns.contains(&self.set_column) { weight } else { weight * weight };
                across_rows += 2.0 * weight * *group;
                (*group, total) = (*group + weight, total + weight);
            }
            ((within_rows + across_rows * self.scale) / total).clamp(1.0, self.tuples.max(1) as f64).max(1.0)
        })
    }

    /// All the values in a column of the table, which must not have changed. Each call gives the same `Arc`.
    pub(super) fn values_in(&self, table: &Table, column: usize) -> Arc<Set> {
        let collect = || {
            let mut values = Vec::new();
            for (_, key, set) in table.rows() {
                if column == table.set_column {
                    set.parts().for_each(|part| values.extend_from_slice(part));
                } else {
                    values.push(Chunk::of(key[key_position(column, table.set_column)]));
                }
            }
            if !values.is_empty() {
                chunks::tidy(&mut values, 0, &mut Vec::new());
            }
            Arc::new(Set::new(&values))
        };
        self.values.lock().expect("nothing panics with it").entry(column).or_insert_with(collect).clone()
    }

    /// The share of the tuples that pass a test. What the sample lacks is taken to be just too rare for it.
    pub fn share(&self, passes: impl Fn(&[Value]) -> bool) -> f64 {
        let (passed, total) = self.tuples().fold((0.5, 0.5), |(passed, total), (tuple, weight)| {
            (passed + if passes(tuple) { weight } else { 0.0 }, total + weight)
        });
        passed / total
    }
}

/// Folds the column's values onto a bit map with room to spare, and counts its bits.
fn count_distinct(table: &Table, column: usize) -> usize {
    match table.arity() {
        1 => return table.tuple_count(),
        2 if column != table.set_column || table.is_symmetric => return table.row_count(),
        _ => {}
    }
    let words = (table.tuple_count() / 4).clamp(16, 1 << 17).next_power_of_two();
    let mut seen = vec![0u32; words];
    let mut mark = |chunk: Chunk| {
        // Mixing in the high bits keeps values apart that differ only there, as aligned addresses do.
        let high = (chunk.index >> words.trailing_zeros()).wrapping_mul(0x9e37_79b9);
        seen[(chunk.index ^ high >> 8) as usize & (words - 1)] |= chunk.bits.rotate_left(high >> 27);
    };
    for block in 0..table.block_count() {
        for (key, set) in table.block(block) {
            match set {
                _ if column != table.set_column => {
                    mark(Chunk::of(key[key_position(column, table.set_column)]))
                }
                View::Flat(members) => members.iter().for_each(|&chunk| mark(chunk)),
                View::Paged(_) => set.parts().flatten().for_each(|&chunk| mark(chunk)),
            }
        }
    }
    seen.iter().map(|word| word.count_ones() as usize).sum()
}
