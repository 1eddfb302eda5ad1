//! One shard of a table: some of its rows, each a key with a set, and the map from keys to rows.

use std::hint::black_box;

use multiversion::multiversion;

use super::chunks::{self, Chunk};
use super::outbox::Batch;
use super::segments::Segments;
use super::set::Set;
use super::sets::Sets;
use super::slots::Slots;
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

/// The values of a key, in the order of their columns.
pub trait Key: ExactSizeIterator<Item = Value> + Clone {}
impl<T: ExactSizeIterator<Item = Value> + Clone> Key for T {}

/// Shards lie apart in memory, since different threads write them.
#[derive(Debug)]
#[repr(align(128))]
pub struct Shard {
    keys: Segments<Value>,
    /// Only a removal leaves one empty.
    pub sets: Sets,
    slots: Slots,
    pub tuples: usize,
    spare: Vec<Chunk>,
}

/// A shard of fewer rows is taken to be in the cache.
const CACHED_ROWS: usize = parallel::threshold(1024, 2);

/// How many insertions wait for memory together.
const GROUP: usize = 64;

#[inline(always)]
fn is_key(keys: &Segments<Value>, row: u32, key: impl Key) -> bool {
    key.zip(keys.row(row as usize)).all(|(value, &own)| value == own)
}

impl Shard {
    pub fn new(width: usize) -> Shard {
        Shard {
            keys: Segments::new(width),
            sets: Sets::default(),
            slots: Slots::new(width <= 1),
            tuples: 0,
            spare: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn key(&self, row: usize) -> &[Value] {
        self.keys.row(row)
    }

    #[inline(always)]
    pub fn find(&self, code: u32, key: impl Key) -> Option<usize> {
        self.slots.find(code, |row| is_key(&self.keys, row, key.clone())).map(|row| row as usize)
    }

    #[inline(always)]
    fn find_or_add(&mut self, code: u32, key: impl Key) -> usize {
        let link = self.slots.entry(code, |row| is_key(&self.keys, row, key.clone()));
        if *link == 0 {
            self.keys.push(key);
            self.sets.push(Set::default());
            *link = self.sets.len() as u32;
        }
        *link as usize - 1
    }

    /// Adds members, at least one, to the set of a key. Gives the row and the members that were new.
    #[inline(always)]
    pub fn insert<'a>(&'a mut self, code: u32, key: impl Key, members: &'a [Chunk]) -> (usize, &'a [Chunk]) {
        let row = self.find_or_add(code, key);
        let fresh = self.sets.absorb(row, members, &mut self.spare);
        self.tuples += chunks::count(fresh);
        (row, fresh)
    }

    /// Gives a key another set, which has so many more members than the one that it had.
    pub fn replace(&mut self, code: u32, key: impl Key, set: Set, added: usize) {
        let row = self.find_or_add(code, key);
        *self.sets.get_mut(row) = set;
        self.tuples += added;
    }

    /// Takes over a row whose key is new here. Its tuples are not counted.
    pub fn adopt(&mut self, code: u32, key: &[Value], set: Set, is_finished: bool) {
        *self.slots.entry(code, |_| false) = self.sets.len() as u32 + 1;
        self.keys.push(key.iter().copied());
        if is_finished { self.sets.push_finished(set) } else { self.sets.push(set) }
    }

    /// Inserts a closed batch, and tells of each row that grows: its number, its key and its new members.
    pub fn absorb(&mut self, batch: &Batch, grown: impl FnMut(usize, &[Value], &[Chunk])) {
        absorb(self, batch, grown);
    }

    /// Reads what the insertions will read, level by level, so that the cache misses of a level overlap.
    #[inline(always)]
    fn warm(&self, codes: impl Iterator<Item = u32>) {
        let mut links = [0; GROUP];
        links.iter_mut().zip(codes).for_each(|(link, code)| *link = self.slots.peek(code));
        let rows = links.iter().map(|link| link.saturating_sub(1) as usize);
        if self.key(0).len() > 1 {
            black_box(rows.clone().fold(0, |all, row| all ^ self.key(row)[0]));
        }
        black_box(rows.clone().fold(false, |all, row| all ^ self.sets.get(row).is_empty()));
        black_box(rows.fold(0, |all, row| all ^ self.sets.get(row).peek()));
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn absorb<F: FnMut(usize, &[Value], &[Chunk])>(shard: &mut Shard, batch: &Batch, mut grown: F) {
    for start in (0..batch.len()).step_by(GROUP) {
        let group = start..batch.len().min(start + GROUP);
        if shard.sets.len() > CACHED_ROWS && group.len() > 4 {
            shard.warm(group.clone().map(|entry| batch.code(entry)));
        }
        for entry in group {
            let (key, members) = batch.get(entry);
            let (row, fresh) = shard.insert(batch.code(entry), key.iter().copied(), members);
            if !fresh.is_empty() {
                grown(row, key, fresh);
            }
        }
    }
}
