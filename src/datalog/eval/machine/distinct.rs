//! The cache behind early projection. It remembers the values with which the rest of a plan has lately run.

use crate::datalog::store::parallel;
use crate::datalog::value::Value;

/// The number of entries, as a power of two. A new entry takes the place of whichever has its slot.
const SLOT_BITS: u32 = parallel::threshold(13, 2) as u32;

/// After so many lookups it sees whether it pays. The first so many go by, so that small runs allocate nothing.
const PERIOD: usize = parallel::threshold(512, 4);

/// If fewer than one lookup in so many is a hit, it rests.
const LEAST_HITS: usize = 6;
const REST: usize = 32 * PERIOD;

#[derive(Clone)]
pub struct Seen {
    /// Each entry is the run in which it was made, and then its values.
    entries: Vec<Value>,
    run: Value,
    resting: usize,
    lookups: usize,
    hits: usize,
}

impl Default for Seen {
    fn default() -> Self {
        Seen { entries: Vec::new(), run: 1, resting: PERIOD, lookups: 0, hits: 0 }
    }
}

impl Seen {
    /// Forgets all, since the relations may have changed.
    #[inline]
    pub fn forget(&mut self) {
        self.run = self.run.checked_add(1).unwrap_or_else(|| {
            self.entries.clear();
            1
        });
    }

    /// `false` does not mean that the values are new.
    #[inline]
    pub fn is_repeat(&mut self, values: impl ExactSizeIterator<Item = Value> + Clone) -> bool {
        if self.resting > 0 {
            self.resting -= 1;
            return false;
        }
        let width = 1 + values.len();
        if self.entries.is_empty() {
            self.entries = vec![0; width << SLOT_BITS];
        }
        let hash =
            values.clone().fold(0u32, |hash, value| hash.wrapping_add(value).wrapping_mul(0x9e37_79b9));
        let entry = &mut self.entries[(hash >> (32 - SLOT_BITS)) as usize * width..][..width];
        let mut is_repeat = std::mem::replace(&mut entry[0], self.run) == self.run;
        for (held, value) in entry[1..].iter_mut().zip(values) {
            is_repeat &= std::mem::replace(held, value) == value;
        }
        self.hits += usize::from(is_repeat);
        self.lookups += 1;
        if self.lookups == PERIOD {
            self.resting = if self.hits * LEAST_HITS < PERIOD { REST } else { 0 };
            (self.lookups, self.hits) = (0, 0);
        }
        is_repeat
    }
}
