//! A buffer for derived tuples, grouped by the shard that they go to. Consecutive values for one key are merged
//! into one set first, so that the stored set is traversed only once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::chunks::{self, Chunk};
use super::shard::{Key, Shard};
use super::slots::Spread;
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

/// How many chunks a batch gathers for a table that can take them at any time.
const HANDFUL: usize = parallel::threshold(1 << 11, 8);

/// Past so many chunks in all, the batches that have to wait drop their repeats.
const HOARD: usize = parallel::threshold(1 << 19, 128);

/// Keys with members, for one shard.
pub struct Batch {
    width: usize,
    keys: Vec<Value>,
    members: Vec<Chunk>,
    /// Each entry's code, and where its members start.
    entries: Vec<(u32, u32)>,
    /// Whether the members of the last entry are no set yet.
    is_loose: bool,
    spill: Option<Box<Shard>>,
}

impl Batch {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn code(&self, entry: usize) -> u32 {
        self.entries[entry].0
    }

    #[inline(always)]
    pub fn get(&self, entry: usize) -> (&[Value], &[Chunk]) {
        let end = self.entries.get(entry + 1).map_or(self.members.len(), |next| next.1 as usize);
        (&self.keys[entry * self.width..][..self.width], &self.members[self.entries[entry].1 as usize..end])
    }

    /// Says whether the key is that of the last entry.
    #[inline(always)]
    fn push(&mut self, code: u32, key: impl Key, members: &[Chunk], words: &mut Vec<u32>) -> bool {
        let continues = self.entries.last().is_some_and(|last| last.0 == code)
            && (self.width <= 1
                || key
                    .clone()
                    .zip(&self.keys[self.keys.len() - self.width..])
                    .all(|(value, &own)| value == own));
        match (self.members.last_mut(), members) {
            (Some(last), [only]) if continues && last.index == only.index => {
                last.bits |= only.bits;
                return true;
            }
            (Some(last), _) if continues => self.is_loose |= last.index >= members[0].index,
            _ => {
                self.close(words);
                self.entries.push((code, self.members.len() as u32));
                self.keys.extend(key);
            }
        }
        match members {
            &[only] => self.members.push(only),
            _ => self.members.extend_from_slice(members),
        }
        continues
    }

    #[inline(always)]
    fn close(&mut self, words: &mut Vec<u32>) {
        if std::mem::take(&mut self.is_loose) {
            chunks::tidy(&mut self.members, self.entries[self.entries.len() - 1].1 as usize, words);
        }
    }

    #[inline]
    fn clear(&mut self) {
        self.keys.clear();
        self.members.clear();
        self.entries.clear();
    }
}

/// The shards of a table that nothing reads meanwhile, for several threads to add to.
pub struct Filling {
    pub(super) spread: Spread,
    pub(super) width: usize,
    pub(super) before: super::table::Counts,
    pub(super) shards: Vec<Mutex<Shard>>,
    pub gauge: Option<Arc<Gauge>>,
}

/// Tells other threads how much has gone into a [`Filling`].
#[derive(Default)]
pub struct Gauge {
    pub tuples: AtomicUsize,
    pub bytes: AtomicUsize,
}

impl Filling {
    pub fn outbox(&self) -> Outbox {
        Outbox::new(self.width, self.spread)
    }

    fn take(&self, shard: usize, batch: &mut Batch) {
        let mut shard = self.shards[shard].lock().expect("inserting does not panic");
        let before = shard.tuples;
        let rows = shard.sets.len();
        shard.absorb(batch, |_, _, _| {});
        if let Some(gauge) = &self.gauge {
            let added = shard.tuples.wrapping_sub(before);
            let rows = (shard.sets.len() - rows) * super::table::row_bytes(self.width);
            gauge.tuples.fetch_add(added, Relaxed);
            gauge.bytes.fetch_add(rows + added.min(batch.members.len()) * size_of::<Chunk>(), Relaxed);
        }
        batch.clear();
    }
}

pub struct Outbox {
    pub(super) spread: Spread,
    pub(super) batches: Vec<Batch>,
    /// A bit for each batch that may have entries.
    used: u64,
    /// A measure of the work that filled it.
    pub load: usize,
    words: Vec<u32>,
}

impl Outbox {
    /// What an entry adds to the load, besides its chunks.
    pub const ENTRY_LOAD: usize = 8;

    pub(super) fn new(width: usize, spread: Spread) -> Outbox {
        let batch = |_| Batch {
            width,
            keys: Vec::new(),
            members: Vec::new(),
            entries: Vec::new(),
            is_loose: false,
            spill: None,
        };
        Outbox {
            spread,
            batches: (0..spread.shards()).map(batch).collect(),
            used: 0,
            load: 0,
            words: Vec::new(),
        }
    }

    /// Takes a key with at least one member. With a `filling`, full batches go there. Says whether the members have
    /// joined those before them, so that they will take no insertion of their own.
    #[inline(always)]
    pub fn add(&mut self, key: impl Key, members: &[Chunk], filling: Option<&Filling>) -> bool {
        let (shard, code) = self.spread.locate(key.clone());
        let batch = &mut self.batches[shard];
        let has_joined = batch.push(code, key, members, &mut self.words);
        self.used |= 1 << shard;
        self.load += Self::ENTRY_LOAD + members.len();
        if batch.members.len() > if filling.is_some() { HANDFUL } else { HOARD >> self.spread.bits } {
            self.relieve(shard, filling);
        }
        has_joined
    }

    #[inline(never)]
    fn relieve(&mut self, shard: usize, filling: Option<&Filling>) {
        let batch = &mut self.batches[shard];
        let before = batch.members.len();
        batch.close(&mut self.words);
        match filling {
            _ if batch.members.len() < before / 2 && batch.members.len() < HANDFUL => {}
            Some(filling) => filling.take(shard, batch),
            None => {
                let mut spill = batch.spill.take().unwrap_or_else(|| Box::new(Shard::new(batch.width)));
                spill.absorb(batch, |_, _, _| {});
                batch.clear();
                batch.spill = Some(spill);
            }
        }
    }

    #[inline]
    pub fn used_shards(&self) -> impl Iterator<Item = usize> + use<> {
        let mut left = self.used;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| left.trailing_zeros() as usize);
            left &= left.wrapping_sub(1);
            lowest
        })
    }

    /// Makes it ready to be absorbed.
    #[inline]
    pub fn close(&mut self) {
        for shard in self.used_shards() {
            let batch = &mut self.batches[shard];
            if let Some(spill) = batch.spill.take() {
                for row in 0..spill.sets.len() {
                    let key = spill.key(row).iter().copied();
                    spill.sets.get(row).parts().for_each(|part| {
                        batch.push(self.spread.locate(key.clone()).1, key.clone(), part, &mut self.words);
                    });
                }
            }
            batch.close(&mut self.words);
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.used_shards().for_each(|shard| self.batches[shard].clear());
        (self.used, self.load) = (0, 0);
    }

    /// Forgets what it holds, closed or not.
    pub fn discard(&mut self) {
        for batch in &mut self.batches {
            (batch.is_loose, batch.spill) = (false, None);
        }
        self.clear();
    }

    /// Hands over all that is left.
    pub fn flush(&mut self, filling: &Filling) {
        self.close();
        self.used_shards().for_each(|shard| filling.take(shard, &mut self.batches[shard]));
        self.clear();
    }
}
