//! A map from 32-bit codes of keys to row numbers. It is a paged array while the codes are dense, and otherwise a
//! hash table with open addressing. Each slot stores its code, so resizing never reads the keys.

use fixedbitset::FixedBitSet;

use crate::datalog::store::parallel;
use crate::datalog::value::Value;

/// How a table is cut into shards, which threads can add to at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    pub bits: u32,
}

/// So many consecutive values stay in one shard, and so many rows are scanned from one at a time.
pub const RUN: usize = parallel::threshold(64, 2);

impl Spread {
    pub const NONE: Spread = Spread { bits: 0 };

    /// Several shards for each thread, so that threads seldom want the same one. An [`super::Outbox`] has a bit for
    /// each, which allows 64.
    pub fn for_threads() -> Spread {
        Spread { bits: (4 * parallel::size()).next_power_of_two().ilog2().clamp(4, 6) }
    }

    #[inline]
    pub fn shards(self) -> usize {
        1 << self.bits
    }

    /// The shard of a key, and its code there. Keys of one value have codes of their own.
    #[inline(always)]
    pub fn locate(self, mut key: impl ExactSizeIterator<Item = Value>) -> (usize, u32) {
        let mask = self.shards() - 1;
        if key.len() == 1 {
            let value = key.next().unwrap_or(0);
            let high = value >> (RUN.ilog2() + self.bits);
            // The high bits turn the shards round, so that aligned values spread too.
            let shard = value as usize / RUN + (high.wrapping_mul(0x9e37_79b9) >> 26) as usize;
            return (shard & mask, high * RUN as u32 + value % RUN as u32);
        }
        let hash =
            key.fold(0u64, |hash, value| hash.wrapping_add(value.into()).wrapping_mul(0xf135_7aea_2e62_a9c5));
        ((hash >> 58) as usize & mask, (hash >> 26) as u32)
    }
}

/// A number plus one, so that zeroed memory means "none".
pub type Link = u32;

const PAGE: usize = parallel::threshold(256, 4);

#[derive(Clone, Debug)]
enum Form {
    /// By code, with no page where there is none.
    Direct(Vec<Option<Box<[Link; PAGE]>>>),
    /// Each link after its code. The length is a power of two.
    Hashed(Vec<[u32; 2]>),
}

#[derive(Clone, Debug)]
pub struct Slots {
    form: Form,
    count: usize,
    pages: usize,
    /// Whether a code is there at most once.
    is_exact: bool,
}

#[inline(always)]
fn home(code: u32, slots: usize) -> usize {
    ((u64::from(code.wrapping_mul(0x9e37_79b9)) * slots as u64) >> 32) as usize
}

impl Slots {
    pub fn new(is_exact: bool) -> Slots {
        Slots {
            form: if is_exact { Form::Direct(Vec::new()) } else { Form::Hashed(Vec::new()) },
            count: 0,
            pages: 0,
            is_exact,
        }
    }

    /// `is_same` is asked only where a code can be there twice.
    #[inline(always)]
    pub fn find(&self, code: u32, is_same: impl Fn(u32) -> bool) -> Option<u32> {
        match &self.form {
            Form::Direct(pages) => {
                pages.get(code as usize / PAGE)?.as_ref()?[code as usize % PAGE].checked_sub(1)
            }
            Form::Hashed(slots) => {
                let mut at = home(code, slots.len());
                loop {
                    let &[other, link] = slots.get(at)?;
                    let number = link.checked_sub(1)?;
                    if other == code && (self.is_exact || is_same(number)) {
                        return Some(number);
                    }
                    at = (at + 1) & (slots.len() - 1);
                }
            }
        }
    }

    /// What is where a search for the code starts. Reading it brings that into the cache.
    #[inline(always)]
    pub fn peek(&self, code: u32) -> Link {
        match &self.form {
            Form::Direct(_) => self.find(code, |_| true).map_or(0, |number| number + 1),
            Form::Hashed(slots) => slots.get(home(code, slots.len())).map_or(0, |slot| slot[1]),
        }
    }

    /// If it is zero, the caller must fill it.
    #[inline(always)]
    pub fn entry(&mut self, code: u32, is_same: impl Fn(u32) -> bool) -> &mut Link {
        let has_room = match &self.form {
            Form::Direct(pages) => matches!(pages.get(code as usize / PAGE), Some(Some(_))),
            Form::Hashed(slots) => self.count * 8 < slots.len() * 5,
        };
        if !has_room {
            self.grow(code);
        }
        let link = match &mut self.form {
            Form::Direct(pages) => {
                &mut pages[code as usize / PAGE].as_mut().expect("there is room")[code as usize % PAGE]
            }
            Form::Hashed(slots) => {
                let mut at = home(code, slots.len());
                while let [other, link @ 1..=Link::MAX] = slots[at]
                    && !(other == code && (self.is_exact || is_same(link - 1)))
                {
                    at = (at + 1) & (slots.len() - 1);
                }
                slots[at][0] = code;
                &mut slots[at][1]
            }
        };
        self.count += usize::from(*link == 0);
        link
    }

    #[cold]
    fn grow(&mut self, code: u32) {
        let is_dense = |pages: usize, largest: u32| {
            self.is_exact
                && pages <= 12 * self.count / PAGE + 2
                && largest as usize / PAGE < 8 * self.count + 256
        };
        let old: Vec<[u32; 2]> = match &mut self.form {
            Form::Direct(pages) if is_dense(self.pages + 1, code) => {
                page_of(pages, code);
                return self.pages += 1;
            }
            Form::Direct(pages) => {
                let present = pages
                    .iter()
                    .enumerate()
                    .filter_map(|(at, page)| Some(((at * PAGE) as u32..=u32::MAX, **page.as_ref()?)));
                present.flat_map(|(codes, links)| codes.zip(links)).map(<[u32; 2]>::from).collect()
            }
            Form::Hashed(slots) => std::mem::take(slots),
        };
        let filled = old.iter().filter(|slot| slot[1] != 0);
        let codes = filled.clone().map(|slot| slot[0]).chain([code]);
        if let Some(largest) =
            self.is_exact.then(|| codes.clone().fold(0, u32::max)).filter(|&largest| is_dense(0, largest))
        {
            let mut touched = FixedBitSet::with_capacity(largest as usize / PAGE + 1);
            codes.for_each(|code| touched.insert(code as usize / PAGE));
            // Only with room to spare, so that the two forms cannot alternate often.
            if is_dense(touched.count_ones(..) * 3 / 2, largest) {
                let mut pages = Vec::new();
                filled.for_each(|&[code, link]| page_of(&mut pages, code)[code as usize % PAGE] = link);
                page_of(&mut pages, code);
                return (self.form, self.pages) = (Form::Direct(pages), touched.count_ones(..));
            }
        }
        let mut slots = vec![[0; 2]; (self.count * 2 + 4).next_power_of_two()];
        for &slot in filled {
            let mut at = home(slot[0], slots.len());
            while slots[at][1] != 0 {
                at = (at + 1) & (slots.len() - 1);
            }
            slots[at] = slot;
        }
        self.form = Form::Hashed(slots);
    }
}

fn page_of(pages: &mut Vec<Option<Box<[Link; PAGE]>>>, code: u32) -> &mut [Link; PAGE] {
    pages.resize(pages.len().max(code as usize / PAGE + 1), None);
    pages[code as usize / PAGE].get_or_insert_with(|| Box::new([0; PAGE]))
}

#[test]
fn slots_agree_with_a_map() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut slots = Slots::new(true);
        let mut model = std::collections::HashMap::new();
        let base = rng.u32(..) >> rng.u32(..32);
        let range = 1 << rng.u32(2..14);
        for _ in 0..rng.usize(..3000) {
            let code = if rng.u16(..1000) == 0 { u32::MAX } else { base.wrapping_add(rng.u32(..range)) };
            assert_eq!(slots.find(code, |_| true), model.get(&code).copied());
            let next = model.len() as u32;
            *slots.entry(code, |_| true) = *model.entry(code).or_insert(next) + 1;
        }
    }
}
