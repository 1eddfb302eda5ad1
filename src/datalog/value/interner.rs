//! Interns strings and records, numbering them densely in the order in which they are first seen. Those that are
//! read before evaluation are stored compactly. Those that rules create go into a table that several threads can
//! add to at once.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use compact_str::CompactString;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::shared_slots::SharedSlots;
use crate::datalog::store::Slots;
use crate::datalog::value::Value;

pub(crate) type Symbols = Interner<str>;
pub(crate) type Records = Interner<[Value]>;

pub(crate) trait Internable: Hash + Eq + Sync + 'static {
    type Packed: Clone + Default + Send + Sync;
    type Single: Borrow<Self> + for<'a> From<&'a Self> + Send + Sync;
    const EMPTY: &'static Self;
    /// Gives the new length.
    fn append(&self, packed: &mut Self::Packed) -> usize;
    fn cut(packed: &Self::Packed, range: Range<usize>) -> &Self;
}

impl Internable for str {
    type Packed = String;
    type Single = CompactString;
    const EMPTY: &'static str = "";

    fn append(&self, packed: &mut String) -> usize {
        packed.push_str(self);
        packed.len()
    }

    #[inline]
    fn cut(packed: &String, range: Range<usize>) -> &str {
        &packed[range]
    }
}

impl Internable for [Value] {
    type Packed = Vec<Value>;
    type Single = SmallVec<[Value; 4]>;
    const EMPTY: &'static [Value] = &[];

    fn append(&self, packed: &mut Vec<Value>) -> usize {
        packed.extend_from_slice(self);
        packed.len()
    }

    #[inline]
    fn cut(packed: &Vec<Value>, range: Range<usize>) -> &[Value] {
        &packed[range]
    }
}

const SHARDS: usize = 64;

/// A thread takes so many numbers at a time, so that threads do not write side by side.
const BLOCK: usize = 256;

/// On a cache line of its own.
#[repr(align(64))]
struct Apart<T>(Mutex<T>);

pub(crate) struct Interner<T: Internable + ?Sized> {
    packed: T::Packed,
    ends: Vec<usize>,
    numbers: Slots,
    /// These are numbered after the packed ones, which stop growing once there is one of these.
    made: boxcar::Vec<Box<[OnceLock<T::Single>]>>,
    made_numbers: Box<[SharedSlots]>,
    /// For each thread, its next place in `made`.
    cursors: Box<[Apart<usize>]>,
}

impl<T: Internable + ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Interner {
            packed: T::Packed::default(),
            ends: Vec::new(),
            numbers: Slots::new(false),
            made: boxcar::Vec::new(),
            made_numbers: (0..SHARDS).map(|_| SharedSlots::default()).collect(),
            cursors: (0..SHARDS).map(|_| Apart(Mutex::new(0))).collect(),
        }
    }
}

impl<T: Internable + ?Sized> Clone for Interner<T> {
    fn clone(&self) -> Self {
        let packed = self.packed.clone();
        let ends = self.ends.clone();
        let numbers = self.numbers.clone();
        let mut clone = Interner { packed, ends, numbers, ..Interner::default() };
        let made = self.ends.len() as Value..self.len() as Value;
        let end = made.clone().rfind(|&number| self.try_get(number).is_some()).map_or(0, |last| last + 1);
        for number in made.start..end {
            match self.try_get(number) {
                Some(item) => _ = clone.intern(item),
                // A gap in a thread's block keeps its number.
                None => clone.ends.push(T::EMPTY.append(&mut clone.packed)),
            }
        }
        clone
    }
}

impl<T: Internable + ?Sized> Interner<T> {
    /// Above every number.
    pub fn len(&self) -> usize {
        self.ends.len() + self.made.count() * BLOCK
    }

    /// A number that no item has, which only a cast can make, gives an empty one.
    #[inline]
    pub fn get(&self, number: Value) -> &T {
        self.try_get(number).unwrap_or(T::EMPTY)
    }

    #[inline]
    pub fn try_get(&self, number: Value) -> Option<&T> {
        let number = number as usize;
        match number.checked_sub(self.ends.len()) {
            None => Some(cut(&self.packed, &self.ends, number)),
            Some(later) => self.made.get(later / BLOCK)?[later % BLOCK].get().map(Borrow::borrow),
        }
    }

    #[inline]
    pub fn intern(&mut self, item: &T) -> Value {
        self.intern_hashed(item, short_hash(item))
    }

    /// The same for each in turn. Threads first look for those that are there already.
    pub fn intern_all(&mut self, items: &[&T]) -> Vec<Value> {
        let look = |&item: &&T| {
            let hash = short_hash(item);
            self.find(item, hash).ok_or(hash)
        };
        let found: Vec<Result<Value, u32>> = items.par_iter().with_min_len(1024).map(look).collect();
        let mut numbers = Vec::with_capacity(items.len());
        for (items, found) in items.chunks(32).zip(found.chunks(32)) {
            // The cache misses of a group overlap.
            std::hint::black_box(
                found
                    .iter()
                    .filter_map(|found| found.err())
                    .fold(0, |all, hash| all ^ self.numbers.peek(hash)),
            );
            numbers.extend(
                items
                    .iter()
                    .zip(found)
                    .map(|(item, found)| found.unwrap_or_else(|hash| self.intern_hashed(item, hash))),
            );
        }
        numbers
    }

    #[inline]
    fn intern_hashed(&mut self, item: &T, hash: u32) -> Value {
        if !self.made.is_empty() {
            return self.make(item);
        }
        let Interner { packed, ends, numbers, .. } = self;
        let link = numbers.entry(hash, |number| cut::<T>(packed, ends, number as usize) == item);
        if *link == 0 {
            ends.push(item.append(packed));
            *link = ends.len() as Value;
        }
        *link - 1
    }

    /// As [`Interner::intern`], while other threads do the same. An item that is there already takes no lock.
    #[inline]
    pub fn make(&self, item: &T) -> Value {
        let hash = short_hash(item);
        self.find(item, hash).unwrap_or_else(|| {
            let shard = &self.made_numbers[hash as usize % SHARDS];
            shard.find_or_add(
                hash,
                |number| self.get(number) == item,
                || (self.ends.len() + self.keep(item)) as Value,
            )
        })
    }

    /// Gives its place in `made`.
    #[inline]
    fn keep(&self, item: &T) -> usize {
        let mut next = self.cursors[rayon::current_thread_index().unwrap_or(0) % SHARDS]
            .0
            .lock()
            .expect("interning does not panic");
        if next.is_multiple_of(BLOCK) {
            *next = BLOCK * self.made.push((0..BLOCK).map(|_| OnceLock::new()).collect());
        }
        _ = self.made[*next / BLOCK][*next % BLOCK].set(item.into());
        *next += 1;
        *next - 1
    }

    #[inline]
    fn find(&self, item: &T, hash: u32) -> Option<Value> {
        self.numbers.find(hash, |number| self.get(number) == item)
    }
}

#[inline]
fn cut<'a, T: Internable + ?Sized>(packed: &'a T::Packed, ends: &[usize], number: usize) -> &'a T {
    T::cut(packed, if number == 0 { 0 } else { ends[number - 1] }..ends[number])
}

fn short_hash(item: &(impl Hash + ?Sized)) -> u32 {
    FxBuildHasher.hash_one(item) as u32
}
