//! The cost model: estimates of a relation's size and fan-out, and of the cost of reading it. One unit of cost is
//! about the time that it takes to visit a row.

use std::sync::Arc;

use crate::datalog::program::{Atom, Term};
use crate::datalog::store::{Columns, IndexKey, Positions, Relation, Selection, TableStatistics, key_column};

pub const CHUNK_COST: f64 = 0.2;
pub const MEMBER_COST: f64 = 0.5;
pub const SWAP_COST: f64 = 0.3;
pub const INSERT_COST: f64 = 4.0;
const INDEX_COST: f64 = 1.5;
/// A hash table of more rows does not fit the cache, and each doubling makes a lookup dearer.
const CACHED_ROWS: f64 = 30_000.0;
/// How much dearer a search tree is than a hash table, to build and to search.
const TREE_COST: f64 = 5.0;

/// Estimates shrink with every join, and trusting a tiny one would scan a whole table in a loop. So whatever stands
/// in a loop is taken to run at least so often.
pub const LEAST_RUNS: f64 = 50.0;

/// What a relation is taken to reach, at the least, while it is still being computed.
const GROWN_ROWS: f64 = 1000.0;
const GROWN_SET: f64 = 16.0;
/// The share of its rows that it may come to have with any constants that a rule names.
const GROWN_SHARE: f64 = 0.25;

pub struct Statistics {
    /// As it is now, without what it may grow to.
    pub tuples: usize,
    pub distinct: Vec<f64>,
    /// By set column.
    pub layouts: Vec<Layout>,
    pub primary: usize,
    index_cost: f64,
    is_growing: bool,
    /// Unless the relation is too small to matter.
    sampled: Option<Arc<TableStatistics>>,
}

pub struct Layout {
    pub rows: f64,
    pub set_size: f64,
    pub set_chunks: f64,
    /// Zero if the layout is there already.
    pub build_cost: f64,
    indexes: Vec<IndexKey>,
}

impl Statistics {
    /// A layout or an index of a finished relation serves `scale` times the work at hand.
    pub fn of(relation: &Relation, growing: bool, scale: f64) -> Statistics {
        let share = if growing { 1.0 } else { 1.0 / scale };
        let arity = relation.arity();
        let primary = relation.primary().set_column;
        let mut tuples = relation.len().max(1) as f64;
        let sampled = relation.statistics();
        let mut distinct: Vec<f64> = sampled.distinct.iter().map(|&count| count.max(1) as f64).collect();
        let sampled = Some(sampled).filter(|sampled| sampled.tuples >= 200);
        let whole_key = || IndexKey { positions: (0..arity - 1).collect(), ordered_by: None };
        let measure = |set_column| {
            let stored = relation.layout(set_column);
            let table = stored.or(Some(relation.primary()).filter(|primary| primary.is_symmetric))?;
            let rows = table.row_count().max(1) as f64;
            Some(Layout {
                rows,
                set_size: table.tuple_count().max(1) as f64 / rows,
                set_chunks: table.typical_chunk_count(),
                build_cost: if stored.is_some() { 0.0 } else { rows * INSERT_COST * share },
                indexes: stored
                    .into_iter()
                    .flat_map(|table| table.index_keys())
                    .cloned()
                    .chain([whole_key()])
                    .collect(),
            })
        };
        let mut measured: Vec<Option<Layout>> = (0..arity).map(measure).collect();
        if growing {
            if tuples < GROWN_ROWS {
                distinct.fill(GROWN_ROWS);
            }
            let least_rows = if arity == 1 { 1.0 } else { GROWN_ROWS * (arity - 1) as f64 };
            for layout in measured.iter_mut().flatten() {
                let doubled = layout.rows * if arity == 1 { 1.0 } else { 2.0 };
                layout.rows = least_rows.max(doubled);
                // A few large sets at the start say nothing of the rows that are still to come.
                layout.set_size *= doubled / layout.rows;
                layout.set_chunks *= doubled / layout.rows;
                layout.set_size = layout.set_size.max(if arity == 1 { GROWN_ROWS } else { GROWN_SET });
                layout.set_chunks = layout.set_chunks.max(2.0);
                tuples = tuples.max(layout.rows * layout.set_size);
            }
        }
        let guess = |set_column| {
            let others = distinct.iter().enumerate().filter(|&(column, _)| column != set_column);
            let fan_out = sampled
                .as_ref()
                .map_or(1.0, |sampled| sampled.fan_out(&others.clone().map(|(column, _)| column).collect()));
            let rows = others.map(|(_, count)| count).product::<f64>().min(tuples / fan_out.sqrt());
            Layout {
                rows,
                set_size: tuples / rows,
                set_chunks: (tuples / rows / 2.0).max(1.0),
                // A mirror of a growing relation is paid for again with every insertion.
                build_cost: tuples * INSERT_COST * if growing { 3.0 } else { 0.75 * share },
                indexes: vec![whole_key()],
            }
        };
        let layouts = measured
            .into_iter()
            .enumerate()
            .map(|(column, layout)| layout.unwrap_or_else(|| guess(column)))
            .collect();
        Statistics {
            tuples: relation.len(),
            distinct,
            layouts,
            primary,
            index_cost: INDEX_COST * share,
            is_growing: growing,
            sampled,
        }
    }

    /// Takes into account that each layout but the primary one needs only this share of the tuples.
    pub fn allow_for_excerpts(&mut self, relation: &Relation, selection: &Selection, share: f64) {
        for (set_column, layout) in self.layouts.iter_mut().enumerate() {
            if set_column != self.primary {
                layout.build_cost *=
                    if relation.excerpt(selection, set_column).is_some() { 0.0 } else { share };
            }
        }
    }

    /// How many rows share one combination of values at these places of the key.
    pub fn rows_matching(&self, atom: &Atom, set_column: usize, positions: &[usize]) -> f64 {
        if positions.len() + 1 == self.distinct.len() {
            return 1.0;
        }
        let combinations: f64 =
            positions.iter().map(|&position| self.distinct[key_column(position, set_column)]).product();
        let rows = self.layouts[set_column].rows;
        let columns = Columns::from_iter(positions.iter().map(|&at| key_column(at, set_column)));
        let even = (rows / combinations).max(1.0);
        let are_constants = columns.iter().all(|&column| matches!(atom.terms[column], Term::Constant(_)));
        let least = if self.is_growing && are_constants { rows * GROWN_SHARE } else { 1.0 };
        let Some(sampled) = self.sampled.as_ref().filter(|_| !positions.is_empty()) else {
            return even.max(least);
        };
        if are_constants {
            let share = sampled.share(|tuple| {
                columns.iter().all(|&column| atom.terms[column] == Term::Constant(tuple[column]))
            });
            return (rows * share).max(least).max(1.0);
        }
        // Values that are common in one relation tend to be so in the others.
        let skewed = sampled.fan_out(&columns)
            / sampled.fan_out(&(0..self.distinct.len()).filter(|&column| column != set_column).collect());
        even.max((skewed * skewed * even).cbrt()).min(rows)
    }

    /// The indexes that could serve a lookup which knows these places. No positions means no index.
    pub fn usable_indexes(&self, set_column: usize, known: &Positions) -> impl Iterator<Item = IndexKey> {
        let existing = self.layouts[set_column].indexes.iter().filter(|index| {
            index.ordered_by.is_none() && index.positions.iter().all(|position| known.contains(position))
        });
        let singles = known.iter().map(|&position| Positions::from_slice(&[position]));
        let others = [known.clone(), Positions::new()].into_iter().chain(singles);
        existing.cloned().chain(others.map(|positions| IndexKey { positions, ordered_by: None }))
    }

    /// What it takes to have the layout and the index.
    pub fn build_cost(&self, set_column: usize, index: &IndexKey) -> f64 {
        let layout = &self.layouts[set_column];
        let is_there = *index == IndexKey::default() || layout.indexes.contains(index);
        layout.build_cost + if is_there { 0.0 } else { layout.rows * self.index_cost * key_cost(index) }
    }
}

/// What it takes to find the first row through an index on so many rows.
pub fn lookup_cost(index: &IndexKey, rows: f64) -> f64 {
    let is_hashed = index.positions.len() > 1 || index.ordered_by.is_some();
    key_cost(index) + if is_hashed { (rows / CACHED_ROWS).max(1.0).log2() } else { 0.0 }
}

fn key_cost(index: &IndexKey) -> f64 {
    match index.positions.len() {
        _ if index.ordered_by.is_some() => TREE_COST,
        0 | 1 => 1.0,
        _ => 2.0,
    }
}
