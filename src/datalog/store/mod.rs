//! Holds the tuples. A relation is kept in one or more layouts, each a [`Table`] from a key to a sparse
//! bit set of the remaining column. Knows nothing of rules.

pub mod chunks;
mod index;
mod outbox;
pub mod parallel;
mod segments;
mod set;
mod sets;
mod shard;
mod slots;
mod statistics;
mod table;

use std::sync::{Arc, Mutex, OnceLock};

pub use chunks::Chunk;
pub use index::Index;
pub use outbox::{Filling, Gauge, Outbox};
pub use segments::Segments;
pub use set::{Set, View};
pub use slots::{Slots, Spread};
pub use statistics::{Columns, TableStatistics};
pub use table::{IndexId, RowId, Table, key_column, key_position};

use crate::datalog::value::Value;

/// The tuples of one relation, which has at least one column.
#[derive(Debug)]
pub struct Relation {
    primary: Table,
    /// The same tuples in other layouts, by set column. Readers add those that they need.
    mirrors: Box<[OnceLock<Box<Table>>]>,
    statistics: Mutex<Option<Arc<TableStatistics>>>,
}

impl Relation {
    pub fn new(arity: usize) -> Relation {
        Relation::from(Table::new(arity, arity - 1))
    }

    /// A relation of the tuples that stand one after another in `values`.
    pub fn from_values(arity: usize, values: &[Value]) -> Relation {
        let mut relation = Relation::new(arity);
        relation.extend(&[values]);
        relation
    }

    /// The same tuples in one layout.
    pub fn copy(&self) -> Relation {
        Relation::from(self.primary.transposed(self.primary.set_column))
    }

    pub fn contains(&self, tuple: &[Value]) -> bool {
        let column = self.primary.set_column;
        let key = (0..tuple.len() - 1).map(|position| tuple[key_column(position, column)]);
        self.primary.find(key).is_some_and(|set| set.contains(tuple[column]))
    }

    /// An empty relation with the same layouts and indexes.
    pub fn emptied(&self, spread: Spread) -> Relation {
        let mirrors = self
            .mirrors
            .iter()
            .map(|mirror| {
                mirror.get().map_or(OnceLock::new(), |table| Box::new(table.emptied(spread)).into())
            })
            .collect();
        Relation { mirrors, ..Relation::from(self.primary.emptied(spread)) }
    }

    fn each_table(&mut self, mut change: impl FnMut(&mut Table)) {
        change(&mut self.primary);
        existing(&mut self.mirrors).for_each(change);
    }

    /// As [`Table::extend`].
    pub fn extend(&mut self, lists: &[&[Value]]) {
        match lists {
            [[]] => {}
            [tuple] if tuple.len() == self.arity() => {
                let mut key = smallvec::SmallVec::<[Value; 8]>::from_slice(tuple);
                let member = Chunk::of(key.remove(self.primary.set_column));
                self.insert(&key, &[member], |_| {});
            }
            _ => self.each_table(|table| table.extend(lists)),
        }
    }

    /// Makes it smaller, and dearer to change.
    pub fn pack(&mut self) {
        self.each_table(Table::pack);
    }

    pub fn spread_out(&mut self) {
        self.each_table(Table::spread_out);
    }

    pub fn arity(&self) -> usize {
        self.primary.arity()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.primary.tuple_count()
    }

    /// As [`Table::bytes`], over all layouts.
    pub fn bytes(&self) -> usize {
        (0..self.arity()).filter_map(|column| self.layout(column)).map(Table::bytes).sum()
    }

    #[inline]
    pub fn primary(&self) -> &Table {
        &self.primary
    }

    #[inline]
    pub fn layout(&self, set_column: usize) -> Option<&Table> {
        if self.primary.set_column == set_column {
            return Some(&self.primary);
        }
        self.mirrors[set_column].get().map(Box::as_ref)
    }

    /// Two threads may build the same layout at once, so that neither waits for a lock.
    pub fn ensure_layout(&self, set_column: usize, is_finished: bool) -> &Table {
        self.layout(set_column).unwrap_or_else(|| {
            let mut table = self.primary.transposed(set_column);
            if is_finished {
                table.pack();
            }
            self.mirrors[set_column].get_or_init(|| Box::new(table))
        })
    }

    /// Keeps this layout alone, without indexes.
    pub fn make_primary(&mut self, set_column: usize) {
        self.ensure_layout(set_column, false);
        self.mirrors[set_column].take().into_iter().for_each(|mirror| self.primary = *mirror);
        self.mirrors.iter_mut().for_each(|mirror| _ = mirror.take());
        self.primary.drop_indexes();
    }

    pub fn into_primary(self) -> Table {
        self.primary
    }

    /// Empties the relation, and gives its primary layout.
    pub fn take(&mut self) -> Table {
        std::mem::replace(self, Relation::new(self.arity())).primary
    }

    /// As [`Table::insert`] on the primary layout.
    #[inline]
    pub fn insert(&mut self, key: &[Value], members: &[Chunk], grown: impl FnOnce(&[Chunk])) {
        let from = self.primary.set_column;
        self.primary.insert(key, members, |fresh| {
            grown(fresh);
            for mirror in existing(&mut self.mirrors) {
                let to = mirror.set_column;
                table::transpose(key, fresh, [from, to], |key, member| mirror.insert(key, &[member], |_| {}));
            }
        });
    }

    /// As [`Table::absorb`] on the primary layout.
    #[inline]
    pub fn absorb<N: Send>(
        &mut self,
        outboxes: &[&Outbox],
        notes: &mut [N],
        side_by_side: bool,
        grown: impl Fn(&mut N, usize, &[Value], &[Chunk]) + Sync,
    ) {
        if existing(&mut self.mirrors).next().is_none() {
            return self.primary.absorb(outboxes, notes, side_by_side, grown);
        }
        let from = self.primary.set_column;
        let arity = self.arity();
        let mut both = Vec::from_iter(notes.iter_mut().map(|notes| (notes, Vec::new())));
        self.primary.absorb(outboxes, &mut both, side_by_side, |(notes, tuples), row, key, fresh| {
            grown(notes, row, key, fresh);
            for member in chunks::values(fresh) {
                tuples.extend(
                    (0..arity)
                        .map(|column| if column == from { member } else { key[key_position(column, from)] }),
                );
            }
        });
        let lists = Vec::from_iter(both.iter().map(|(_, tuples)| &tuples[..]));
        existing(&mut self.mirrors).for_each(|mirror| mirror.extend(&lists));
    }

    pub fn remove(&mut self, tuple: &[Value]) {
        self.each_table(|table| table.remove(tuple));
    }

    /// Clears away what removals have left.
    pub fn drop_empty_rows(&mut self) {
        let mut has_any = false;
        self.each_table(|table| has_any |= table.rows().any(|(_, _, set)| set.is_empty()));
        if has_any {
            *self = self.copy();
        }
    }

    /// It is made again once the relation has grown by half.
    pub fn statistics(&self) -> Arc<TableStatistics> {
        let known = || self.statistics.lock().expect("nothing panics with it");
        let current = known()
            .clone()
            .filter(|statistics| (statistics.tuples..=statistics.tuples * 3 / 2).contains(&self.len()));
        current.unwrap_or_else(|| {
            let statistics = Arc::new(TableStatistics::of(&self.primary));
            known().insert(statistics).clone()
        })
    }
}

fn existing(mirrors: &mut [OnceLock<Box<Table>>]) -> impl Iterator<Item = &mut Table> {
    mirrors.iter_mut().filter_map(|mirror| mirror.get_mut().map(Box::as_mut))
}

impl From<Table> for Relation {
    fn from(primary: Table) -> Relation {
        Relation {
            statistics: Mutex::default(),
            mirrors: (0..primary.arity()).map(|_| OnceLock::new()).collect(),
            primary,
        }
    }
}
