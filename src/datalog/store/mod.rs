//! Holds the tuples. A relation is kept in one or more layouts, each a [`Table`] from a key to a sparse
//! bit set of the remaining column. Knows nothing of rules.

pub mod chunks;
mod excerpt;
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
mod transpose;

use std::sync::{Arc, Mutex, OnceLock};

pub use chunks::Chunk;
use excerpt::Excerpt;
pub use excerpt::{LayoutId, Selection};
pub use index::{Index, IndexKey, Positions};
pub use outbox::{Filling, Gauge, Outbox};
pub use segments::Segments;
pub use set::{Set, View};
pub use slots::{Slots, Spread};
pub use statistics::{Columns, TableStatistics};
pub use table::{IndexId, RowId, Table, key_column, key_position};
use transpose::Rows;

use crate::datalog::value::Value;

/// The tuples of one relation, which has at least one column.
#[derive(Debug)]
pub struct Relation {
    primary: Table,
    /// The same tuples in other layouts, by set column. Readers add those that they need.
    mirrors: Box<[OnceLock<Box<Table>>]>,
    /// One that has been dropped keeps its place, so that the others keep their ids.
    excerpts: boxcar::Vec<Option<Excerpt>>,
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
        let emptied = |Excerpt { selection, table }: &Excerpt| Excerpt {
            selection: selection.clone(),
            table: table.emptied(spread),
        };
        let excerpts = self.excerpts.iter().map(|(_, excerpt)| excerpt.as_ref().map(emptied)).collect();
        Relation { mirrors, excerpts, ..Relation::from(self.primary.emptied(spread)) }
    }

    fn each_table(&mut self, mut change: impl FnMut(&mut Table)) {
        change(&mut self.primary);
        existing(&mut self.mirrors).for_each(&mut change);
        each_excerpt(&mut self.excerpts, |excerpt| change(&mut excerpt.table));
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

    #[inline]
    pub fn table(&self, id: LayoutId) -> &Table {
        let table = match id {
            LayoutId::Whole(set_column) => self.layout(set_column),
            LayoutId::Excerpt(at) => self.excerpts[at].as_ref().map(|excerpt| &excerpt.table),
        };
        table.expect("the planner has made the layout")
    }

    pub fn excerpt(&self, selection: &Selection, set_column: usize) -> Option<LayoutId> {
        let is_it = |own: &Option<Excerpt>| own.as_ref().is_some_and(|own| own.is_for(selection, set_column));
        self.excerpts.iter().find(|(_, own)| is_it(own)).map(|(at, _)| LayoutId::Excerpt(at))
    }

    pub fn ensure_excerpt(&self, selection: Selection, set_column: usize) -> LayoutId {
        self.excerpt(&selection, set_column).unwrap_or_else(|| {
            let from = self.primary.set_column;
            let table = self.primary.rows_transposed(set_column, &|key| selection.has_row(key, from));
            LayoutId::Excerpt(self.excerpts.push(Some(Excerpt { selection, table })))
        })
    }

    /// For a relation that has stopped growing, or whose plans are all gone.
    pub fn drop_excerpts(&mut self) {
        self.excerpts.clear();
    }

    /// Keeps this layout alone, without indexes.
    pub fn make_primary(&mut self, set_column: usize) {
        self.ensure_layout(set_column, false);
        self.mirrors[set_column].take().into_iter().for_each(|mirror| self.primary = *mirror);
        self.mirrors.iter_mut().for_each(|mirror| _ = mirror.take());
        self.primary.drop_indexes();
        self.drop_excerpts();
    }

    /// Drops the layouts and indexes that are not listed. The primary layout stays.
    pub fn retain_used(&mut self, used: &[(LayoutId, Option<IndexId>)]) {
        let is_used = |layout| used.iter().any(|&(own, _)| own == layout);
        let retain_indexes =
            |table: &mut Table, layout| table.retain_indexes(|index| used.contains(&(layout, Some(index))));
        let primary = LayoutId::Whole(self.primary.set_column);
        retain_indexes(&mut self.primary, primary);
        for (set_column, mirror) in self.mirrors.iter_mut().enumerate() {
            let layout = LayoutId::Whole(set_column);
            match mirror.get_mut() {
                Some(table) if is_used(layout) => retain_indexes(table, layout),
                _ => *mirror = OnceLock::new(),
            }
        }
        for at in 0..self.excerpts.count() {
            let layout = LayoutId::Excerpt(at);
            match self.excerpts.get_mut(at).expect("it is counted") {
                Some(excerpt) if is_used(layout) => retain_indexes(&mut excerpt.table, layout),
                unused => *unused = None,
            }
        }
    }

    /// For an equivalence: gives a value the set of its class, which has so many more members than it had.
    pub fn set_class(&mut self, value: Value, class: &Set, added: usize) {
        self.each_table(|table| {
            table.is_symmetric = true;
            table.replace(&[value], class.clone(), added);
        });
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
            let add = |table: &mut Table| {
                let columns = [from, table.set_column];
                transpose::each_tuple(key, fresh, columns, |key, member| {
                    table.insert(key, &[member], |_| {})
                });
            };
            existing(&mut self.mirrors).for_each(add);
            each_excerpt(&mut self.excerpts, |excerpt| {
                if excerpt.selection.has_row(key, from) {
                    add(&mut excerpt.table);
                }
            });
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
        if existing(&mut self.mirrors).next().is_none() && self.excerpts.is_empty() {
            return self.primary.absorb(outboxes, notes, side_by_side, grown);
        }
        let mut both = Vec::from_iter(notes.iter_mut().map(|notes| (notes, Rows::default())));
        self.primary.absorb(outboxes, &mut both, side_by_side, |(notes, rows), row, key, fresh| {
            grown(notes, row, key, fresh);
            rows.push(key, fresh);
        });
        let from = self.primary.set_column;
        let added = Vec::from_iter(both.iter().map(|(_, rows)| rows));
        existing(&mut self.mirrors).for_each(|mirror| mirror.add_transposed(&added, from, &|_| true));
        each_excerpt(&mut self.excerpts, |Excerpt { selection, table }| {
            table.add_transposed(&added, from, &|key| selection.has_row(key, from))
        });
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

    /// The values in a column of a finished relation.
    pub fn values_in(&self, column: usize) -> Arc<Set> {
        self.statistics().values_in(&self.primary, column)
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

#[inline]
fn each_excerpt(excerpts: &mut boxcar::Vec<Option<Excerpt>>, mut change: impl FnMut(&mut Excerpt)) {
    for at in 0..excerpts.count() {
        excerpts.get_mut(at).into_iter().flatten().for_each(&mut change);
    }
}

impl From<Table> for Relation {
    fn from(primary: Table) -> Relation {
        Relation {
            statistics: Mutex::default(),
            excerpts: boxcar::Vec::new(),
            mirrors: (0..primary.arity()).map(|_| OnceLock::new()).collect(),
            primary,
        }
    }
}
