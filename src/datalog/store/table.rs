//! One layout of a relation: a map from all columns but one, the key, to the set of values in that one.

use std::ops::Range;
use std::sync::Mutex;

use smallvec::SmallVec;

use super::chunks::{self, Chunk};
use super::index::{Index, IndexKey};
use super::outbox::{Filling, Outbox};
use super::set::{Set, View};
use super::shard::{Key, Shard};
use super::slots::{RUN, Spread};
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

index_vec::define_index_type! { pub struct IndexId = u32; }
index_vec::define_index_type! {
    /// A key of a table, with its set. The low bits are its shard.
    pub struct RowId = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

/// From so many tuples on, it pays to fill a table or an index on several threads.
const LARGE: usize = parallel::threshold(4096, 20);

/// The rows of each shard.
pub(super) type Counts = SmallVec<[usize; 16]>;

#[derive(Debug)]
pub struct Table {
    pub set_column: usize,
    /// Whether it has two columns that can be exchanged, so that both layouts have the same rows.
    pub is_symmetric: bool,
    width: usize,
    spread: Spread,
    shards: Vec<Shard>,
    /// Readers add those that they need.
    indexes: boxcar::Vec<Index>,
}

/// Where a column of the relation stands in the key of a table.
pub fn key_position(column: usize, set_column: usize) -> usize {
    column - usize::from(column > set_column)
}

/// The column of the relation that a place in the key holds.
pub fn key_column(position: usize, set_column: usize) -> usize {
    position + usize::from(position >= set_column)
}

/// About what a key of so many values takes, with the way to it.
pub(super) fn row_bytes(width: usize) -> usize {
    size_of::<Value>() * (width + if width > 1 { 5 } else { 2 })
}

/// How many threads should put so many tuples into a table.
pub(super) fn threads_for(tuples: usize) -> usize {
    if tuples < LARGE { 1 } else { parallel::size() }
}

/// The rows of the shard at this position, from the one with the number `first`.
fn rows_from(
    shard: &Shard,
    spread: Spread,
    position: usize,
    first: usize,
) -> impl Iterator<Item = (RowId, &[Value])> {
    (first..shard.sets.len()).map(move |row| (spread.row(position, row), shard.key(row)))
}

impl Spread {
    #[inline(always)]
    pub fn row(self, shard: usize, local: usize) -> RowId {
        RowId::new(local << self.bits | shard)
    }

    /// A row's shard, and its number there.
    #[inline(always)]
    pub fn split(self, row: RowId) -> (usize, usize) {
        (row.index() & (self.shards() - 1), row.index() >> self.bits)
    }
}

impl Table {
    pub fn new(arity: usize, set_column: usize) -> Table {
        Table {
            set_column,
            is_symmetric: false,
            width: arity - 1,
            spread: Spread::NONE,
            shards: vec![Shard::new(arity - 1)],
            indexes: boxcar::Vec::new(),
        }
    }

    /// An empty table with the same layout and the same indexes.
    pub fn emptied(&self, spread: Spread) -> Table {
        let spread = if self.width == 0 { Spread::NONE } else { spread };
        let shards = (0..spread.shards()).map(|_| Shard::new(self.width)).collect();
        let indexes = self.indexes.iter().map(|(_, index)| Index::new(index.key.clone(), spread)).collect();
        Table { spread, shards, indexes, is_symmetric: false, ..*self }
    }

    /// Cuts it into shards, if there are threads to fill them. Its rows get other ids.
    pub fn spread_out(&mut self) {
        if self.spread == Spread::NONE && self.width > 0 && parallel::size() > 1 {
            let whole = std::mem::replace(self, self.emptied(Spread::for_threads()));
            self.fill(|filling| whole.move_into(filling, false));
        }
    }

    /// None of its keys may be there already.
    pub fn move_into(mut self, filling: &Filling, is_finished: bool) {
        let mut places = vec![Vec::new(); filling.shards.len()];
        for shard in &mut self.shards {
            for row in 0..shard.sets.len() {
                let (target, code) = filling.spread.locate(shard.key(row).iter().copied());
                places[target].push((code, row));
            }
            for (target, rows) in filling.shards.iter().zip(&mut places).filter(|(_, rows)| !rows.is_empty())
            {
                let mut target = target.lock().expect("inserting does not panic");
                // Only the sum over all shards has a meaning.
                target.tuples = target.tuples.wrapping_add(std::mem::take(&mut shard.tuples));
                for (code, row) in rows.drain(..) {
                    let set = std::mem::take(shard.sets.get_mut(row));
                    target.adopt(code, shard.key(row), set, is_finished);
                }
            }
        }
    }

    pub fn pack(&mut self) {
        if self.row_count() >= LARGE {
            parallel::each(&mut self.shards, true, |_, shard| shard.sets.pack());
        }
    }

    pub fn arity(&self) -> usize {
        self.width + 1
    }

    #[inline]
    pub fn spread(&self) -> Spread {
        self.spread
    }

    #[inline]
    pub fn tuple_count(&self) -> usize {
        self.shards.iter().fold(0, |sum, shard| sum.wrapping_add(shard.tuples))
    }

    #[inline]
    pub fn row_count(&self) -> usize {
        self.shards.iter().map(|shard| shard.sets.len()).sum()
    }

    /// Blocks go round the shards, so their order is about that in which the rows came.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.shards.iter().map(|shard| shard.sets.len().div_ceil(RUN)).max().unwrap_or(0) << self.spread.bits
    }

    #[inline(always)]
    fn block_rows(&self, block: usize) -> (usize, Range<usize>) {
        let (shard, run) = self.spread.split(RowId::new(block));
        (shard, run * RUN..self.shards[shard].sets.len().min((run + 1) * RUN))
    }

    #[inline(always)]
    pub fn block(&self, block: usize) -> impl Iterator<Item = (&[Value], View<'_>)> {
        let (shard, rows) = self.block_rows(block);
        let shard = &self.shards[shard];
        rows.map(move |row| (shard.key(row), shard.sets.get(row)))
    }

    /// Each block has [`RUN`] places, not all of them filled.
    pub(super) fn row_at(&self, place: usize) -> Option<(&[Value], View<'_>)> {
        let (shard, mut rows) = self.block_rows(place / RUN);
        rows.nth(place % RUN).map(|row| self.row(self.spread.row(shard, row)))
    }

    /// About one row in so many.
    pub fn spaced_rows(&self, stride: usize) -> impl Iterator<Item = (&[Value], View<'_>)> {
        (0..self.block_count() * RUN).step_by(stride).filter_map(|place| self.row_at(place))
    }

    pub fn rows(&self) -> impl Iterator<Item = (RowId, &[Value], View<'_>)> + Clone + Sync {
        (0..self.block_count()).flat_map(|block| self.rows_in(self.block_rows(block)))
    }

    #[inline(always)]
    fn rows_in(
        &self,
        (shard, rows): (usize, Range<usize>),
    ) -> impl Iterator<Item = (RowId, &[Value], View<'_>)> + Clone + Sync {
        let own = &self.shards[shard];
        rows.map(move |row| (self.spread.row(shard, row), own.key(row), own.sets.get(row)))
    }

    #[inline(always)]
    pub fn row(&self, row: RowId) -> (&[Value], View<'_>) {
        let (shard, row) = self.spread.split(row);
        (self.shards[shard].key(row), self.shards[shard].sets.get(row))
    }

    #[inline(always)]
    pub fn find(&self, key: impl Key) -> Option<View<'_>> {
        let (shard, code) = self.spread.locate(key.clone());
        Some(self.shards[shard].sets.get(self.shards[shard].find(code, key)?))
    }

    /// The mean over a sample of the rows, and at least one.
    pub fn typical_chunk_count(&self) -> f64 {
        let sample = self.spaced_rows(self.row_count() / 64 + 1);
        let (rows, chunks) =
            sample.fold((0usize, 0), |(rows, chunks), (_, set)| (rows + 1, chunks + set.chunk_count()));
        (chunks as f64 / rows.max(1) as f64).max(1.0)
    }

    /// An estimate, from a sample of the rows.
    pub fn bytes(&self) -> usize {
        let keys = row_bytes(self.width) + self.index_keys().count() * row_bytes(1);
        (self.row_count() as f64 * (keys as f64 + self.typical_chunk_count() * size_of::<Chunk>() as f64))
            as usize
    }

    /// What each index finds rows by. The one on the whole key is not among them.
    pub fn index_keys(&self) -> impl Iterator<Item = &IndexKey> {
        self.indexes.iter().filter_map(|(_, index)| index.key.as_ref())
    }

    #[inline(always)]
    pub fn index(&self, id: IndexId) -> &Index {
        &self.indexes[id.index()]
    }

    /// Two threads may build the same index at once, so that neither waits for a lock.
    pub fn ensure_index(&self, key: &IndexKey) -> IndexId {
        let existing =
            || self.indexes.iter().find(|(_, index)| index.key.as_ref() == Some(key)).map(|(id, _)| id);
        IndexId::new(existing().unwrap_or_else(|| {
            let mut index = Index::new(Some(key.clone()), self.spread);
            let rows_of = |shard: usize| rows_from(&self.shards[shard], self.spread, shard, 0);
            index.add(rows_of, threads_for(self.row_count()) > 1);
            existing().unwrap_or_else(|| self.indexes.push(index))
        }))
    }

    pub fn drop_indexes(&mut self) {
        self.indexes = boxcar::Vec::new();
    }

    /// Drops the other indexes. Those that stay keep their ids.
    pub fn retain_indexes(&mut self, is_kept: impl Fn(IndexId) -> bool) {
        for id in (0..self.indexes.count()).filter(|&id| !is_kept(IndexId::new(id))) {
            *self.indexes.get_mut(id).expect("it is counted") = Index::new(None, self.spread);
        }
    }

    #[inline]
    fn counts(&self) -> Counts {
        self.shards.iter().map(|shard| shard.sets.len()).collect()
    }

    fn index_rows_since(&mut self, before: &Counts) {
        let added = self.row_count() - before.iter().sum::<usize>();
        let rows_of = |shard: usize| rows_from(&self.shards[shard], self.spread, shard, before[shard]);
        for id in (0..self.indexes.count()).filter(|_| added > 0) {
            self.indexes.get_mut(id).expect("it is counted").add(rows_of, threads_for(added * 4) > 1);
        }
    }

    /// Lets any threads add to it, through outboxes that they flush.
    pub fn fill<T>(&mut self, job: impl FnOnce(&Filling) -> T) -> T {
        let filling = self.open();
        let outcome = job(&filling);
        self.close(filling);
        outcome
    }

    /// It must not be used until it is closed.
    pub fn open(&mut self) -> Filling {
        let before = self.counts();
        Filling {
            spread: self.spread,
            width: self.width,
            before,
            shards: self.shards.drain(..).map(Mutex::new).collect(),
            gauge: None,
        }
    }

    pub fn close(&mut self, filling: Filling) {
        self.shards.extend(
            filling.shards.into_iter().map(|shard| shard.into_inner().expect("inserting does not panic")),
        );
        self.index_rows_since(&filling.before);
    }

    pub fn outbox(&self) -> Outbox {
        Outbox::new(self.width, self.spread)
    }

    /// Inserts closed outboxes. `grown` hears of each row that grows, with the notes of its shard.
    #[inline]
    pub fn absorb<N: Send>(
        &mut self,
        outboxes: &[&Outbox],
        notes: &mut [N],
        side_by_side: bool,
        grown: impl Fn(&mut N, usize, &[Value], &[Chunk]) + Sync,
    ) {
        let before = (!self.indexes.is_empty()).then(|| self.counts());
        let absorb = |position: usize, shard: &mut Shard, notes: &mut N| {
            for outbox in outboxes {
                shard.absorb(
                    &outbox.batches[position],
                    #[inline(always)]
                    |row, key, fresh| grown(notes, row, key, fresh),
                );
            }
        };
        match outboxes {
            [only] if !side_by_side => {
                only.used_shards().for_each(|at| absorb(at, &mut self.shards[at], &mut notes[at]))
            }
            _ => {
                let mut both = Vec::from_iter(self.shards.iter_mut().zip(notes));
                parallel::each(&mut both, side_by_side, |position, (shard, notes)| {
                    absorb(position, shard, notes)
                });
            }
        }
        before.into_iter().for_each(|before| self.index_rows_since(&before));
    }

    /// Adds members, at least one, to the set of a key, and shows those that were new.
    #[inline]
    pub fn insert(&mut self, key: &[Value], members: &[Chunk], grown: impl FnOnce(&[Chunk])) {
        let before = (!self.indexes.is_empty()).then(|| self.counts());
        let (shard, code) = self.spread.locate(key.iter().copied());
        let (_, fresh) = self.shards[shard].insert(code, key.iter().copied(), members);
        if !fresh.is_empty() {
            grown(fresh);
            before.into_iter().for_each(|before| self.index_rows_since(&before));
        }
    }

    /// Gives a key another set, which has so many more members than the one that it had.
    pub fn replace(&mut self, key: &[Value], set: Set, added: usize) {
        let before = (!self.indexes.is_empty()).then(|| self.counts());
        let (shard, code) = self.spread.locate(key.iter().copied());
        self.shards[shard].replace(code, key.iter().copied(), set, added);
        before.into_iter().for_each(|before| self.index_rows_since(&before));
    }

    /// Adds the tuples that stand one after another in each of the lists.
    pub fn extend(&mut self, lists: &[&[Value]]) {
        let arity = self.arity();
        let set_column = self.set_column;
        let threads = threads_for(lists.iter().map(|values| values.len() / arity).sum());
        let pieces = Vec::from_iter(lists.iter().flat_map(|values| values.chunks(arity * 1024)));
        self.fill_together(threads, pieces.len(), |piece, outbox, filling| {
            for tuple in pieces[piece].chunks_exact(arity) {
                let key = (0..arity - 1).map(|position| tuple[key_column(position, set_column)]);
                outbox.add(key, &[Chunk::of(tuple[set_column])], Some(filling));
            }
        });
    }

    pub(super) fn fill_together(
        &mut self,
        threads: usize,
        pieces: usize,
        add: impl Fn(usize, &mut Outbox, &Filling) + Sync,
    ) {
        if threads > 1 {
            self.spread_out();
        }
        self.fill(|filling| {
            parallel::together(threads, |mut share| {
                let mut outbox = filling.outbox();
                share.ranges(pieces).flatten().for_each(|piece| add(piece, &mut outbox, filling));
                outbox.flush(filling);
            })
        });
    }

    pub fn remove(&mut self, tuple: &[Value]) {
        let key = (0..self.width).map(|position| tuple[key_column(position, self.set_column)]);
        let (shard, code) = self.spread.locate(key.clone());
        let shard = &mut self.shards[shard];
        if let Some(row) = shard.find(code, key) {
            shard.tuples =
                shard.tuples.wrapping_sub(shard.sets.get_mut(row).remove(tuple[self.set_column]).into());
        }
    }

    /// Visits every tuple, in no particular order.
    pub fn for_each(&self, mut visit: impl FnMut(&[Value])) {
        let mut tuple = vec![0; self.arity()];
        for block in 0..self.block_count() {
            for (key, set) in self.block(block) {
                key.iter()
                    .enumerate()
                    .for_each(|(position, &value)| tuple[key_column(position, self.set_column)] = value);
                for part in set.parts() {
                    for member in chunks::values(part) {
                        tuple[self.set_column] = member;
                        visit(&tuple);
                    }
                }
            }
        }
    }
}
