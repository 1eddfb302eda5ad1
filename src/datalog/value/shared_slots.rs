//! A hash table from items to their numbers, which threads read without a lock while others add to it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::datalog::value::Value;

const FIRST_SIZE: usize = 64;

/// A slot is zero, or has an item's hash in its high half and its number plus one in the low half.
type Table = Box<[AtomicU64]>;

/// It has a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub struct SharedSlots {
    /// Each is twice the size of the one before. Old ones stay, since a reader may still be in one.
    tables: boxcar::Vec<Table>,
    /// How many of them are ready to be read.
    ready: AtomicUsize,
    /// The number of items. Whoever adds one holds this.
    count: Mutex<usize>,
}

/// The slots in the order in which a search goes through them.
#[inline]
fn probe(table: &Table, hash: u32) -> impl Iterator<Item = &AtomicU64> {
    let home = ((u64::from(hash.wrapping_mul(0x9e37_79b9)) * table.len() as u64) >> 32) as usize;
    (home..).map(|at| &table[at & (table.len() - 1)])
}

fn put(table: &Table, entry: u64) {
    let free = probe(table, (entry >> 32) as u32).find(|slot| slot.load(Relaxed) == 0);
    free.expect("a table is never full").store(entry, Release);
}

impl SharedSlots {
    #[inline]
    fn newest(&self) -> Option<&Table> {
        self.tables.get(self.ready.load(Acquire).checked_sub(1)?)
    }

    #[inline]
    fn find(&self, hash: u32, is_same: &impl Fn(Value) -> bool) -> Option<Value> {
        let entries =
            probe(self.newest()?, hash).map(|slot| slot.load(Acquire)).take_while(|&entry| entry != 0);
        entries
            .filter(|entry| (entry >> 32) as u32 == hash)
            .map(|entry| entry as Value - 1)
            .find(|&number| is_same(number))
    }

    /// The number of the item with this hash for which `is_same` holds. If there is none, `make` gives it one.
    #[inline]
    pub fn find_or_add(
        &self,
        hash: u32,
        is_same: impl Fn(Value) -> bool,
        make: impl FnOnce() -> Value,
    ) -> Value {
        if let Some(number) = self.find(hash, &is_same) {
            return number;
        }
        let mut count = self.count.lock().expect("interning does not panic");
        self.find(hash, &is_same).unwrap_or_else(|| {
            let table =
                self.newest().filter(|table| *count * 4 < table.len() * 3).unwrap_or_else(|| self.grow());
            let number = make();
            put(table, u64::from(hash) << 32 | u64::from(number + 1));
            *count += 1;
            number
        })
    }

    #[cold]
    fn grow(&self) -> &Table {
        let old = self.newest().map_or(&[][..], |table| table);
        let table: Table = (0..FIRST_SIZE.max(2 * old.len())).map(|_| AtomicU64::new(0)).collect();
        old.iter()
            .map(|slot| slot.load(Relaxed))
            .filter(|&entry| entry != 0)
            .for_each(|entry| put(&table, entry));
        let position = self.tables.push(table);
        self.ready.store(position + 1, Release);
        &self.tables[position]
    }
}
