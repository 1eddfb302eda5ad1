//! A stored set of values. Small ones need no allocation, and large ones are cut into pages so that
//! an insertion in the middle stays cheap.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::chunks::{self, Chunk};
use crate::datalog::value::Value;

/// The most chunks in one page.
const PAGE: usize = 1024;

#[derive(Clone, Debug)]
pub enum Set {
    /// Unused chunks come last and have no bits.
    Inline([Chunk; 2]),
    Flat(Vec<Chunk>),
    /// Several rows can have the same pages, until one of them changes.
    Paged(Arc<Pages>),
}

/// Runs of chunks in rising order, none of them empty.
#[derive(Clone, Debug)]
pub struct Pages(Vec<Vec<Chunk>>);

/// A set, however it is stored.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Flat(&'a [Chunk]),
    Paged(&'a Arc<Pages>),
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        matches!(self, View::Flat([]))
    }

    /// Something from its start, which brings that into the cache.
    #[inline(always)]
    pub fn peek(self) -> u32 {
        if let View::Flat([first, ..]) = self { first.bits } else { 0 }
    }

    /// The set as disjoint runs in rising order.
    #[inline(always)]
    pub fn parts(self) -> impl Iterator<Item = &'a [Chunk]> {
        let (mut whole, mut pages) = match self {
            View::Flat(members) => (Some(members), [].iter()),
            View::Paged(pages) => (None, pages.0.iter()),
        };
        std::iter::from_fn(move || whole.take().or_else(|| pages.next().map(Vec::as_slice)))
    }

    /// The chunks that may have values in the range, as runs in rising order.
    pub fn parts_around(self, range: &RangeInclusive<Value>) -> impl DoubleEndedIterator<Item = &'a [Chunk]> {
        let first = range.start() / 32;
        let last = range.end() / 32;
        let (whole, pages) = match self {
            View::Flat(members) => (Some(members), &[][..]),
            View::Paged(pages) => (None, &pages.0[pages.holder(first)..=pages.holder(last)]),
        };
        whole.into_iter().chain(pages.iter().map(Vec::as_slice)).map(move |part| {
            let start = chunks::seek(part, 0, first);
            &part[start..chunks::seek(part, start, last + 1)]
        })
    }

    #[inline]
    pub fn chunk_count(self) -> usize {
        match self {
            View::Flat(members) => members.len(),
            View::Paged(pages) => pages.0.iter().map(Vec::len).sum(),
        }
    }

    #[inline]
    pub fn to_set(self) -> Set {
        match self {
            View::Flat(members) => Set::new(members),
            View::Paged(pages) => Set::Paged(pages.clone()),
        }
    }

    #[inline]
    pub fn contains(self, value: Value) -> bool {
        match self {
            View::Flat(members) => chunks::contains(members, value),
            View::Paged(pages) => chunks::contains(&pages.0[pages.holder(value / 32)], value),
        }
    }

    /// Appends the members of `other` that this set has.
    #[inline]
    pub fn keep_from(self, other: &[Chunk], out: &mut Vec<Chunk>) {
        match self {
            View::Flat(members) => chunks::intersect(other, members, out),
            View::Paged(pages) => pages.by_page(other, |run, page| chunks::intersect(run, page, out)),
        }
    }

    /// Appends the members of `other` that this set lacks.
    #[inline]
    pub fn remove_from(self, other: &[Chunk], out: &mut Vec<Chunk>) {
        match self {
            View::Flat(members) => chunks::subtract(other, members, out),
            View::Paged(pages) => pages.by_page(other, |run, page| chunks::subtract(run, page, out)),
        }
    }
}

impl Default for Set {
    fn default() -> Self {
        Set::Inline([Chunk::default(); 2])
    }
}

impl Set {
    #[inline]
    pub fn new(members: &[Chunk]) -> Set {
        match *members {
            [] => Set::default(),
            [only] => Set::Inline([only, Chunk::default()]),
            [first, second] => Set::Inline([first, second]),
            _ if members.len() <= PAGE => Set::Flat(members.to_vec()),
            _ => Set::shared(members),
        }
    }

    /// A set, not empty, whose clones take no memory of their own.
    pub fn shared(members: &[Chunk]) -> Set {
        if members.len() <= 2 {
            return Set::new(members);
        }
        Set::Paged(Arc::new(Pages(paginate(members).collect())))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        matches!(self, Set::Inline([first, _]) if first.bits == 0)
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        match self {
            Set::Inline(two) => {
                View::Flat(&two[..usize::from(two[0].bits != 0) + usize::from(two[1].bits != 0)])
            }
            Set::Flat(members) => View::Flat(members),
            Set::Paged(pages) => View::Paged(pages),
        }
    }

    /// Says whether the value was there.
    pub fn remove(&mut self, value: Value) -> bool {
        let was_there = self.view().contains(value);
        match self {
            _ if !was_there => {}
            Set::Inline(two) => {
                two[usize::from(two[0].index != value / 32)].bits &= !Chunk::of(value).bits;
                if two[0].bits == 0 {
                    *two = [two[1], Chunk::default()];
                }
            }
            Set::Flat(members) => {
                chunks::remove(members, value);
                if members.is_empty() {
                    *self = Set::default();
                }
            }
            Set::Paged(pages) => {
                let pages = Arc::make_mut(pages);
                let page = pages.holder(value / 32);
                chunks::remove(&mut pages.0[page], value);
                pages.0.retain(|page| !page.is_empty());
                if pages.0.is_empty() {
                    *self = Set::default();
                }
            }
        }
        was_there
    }

    /// Adds `incoming`, and gives the members that were new.
    #[inline(always)]
    pub fn absorb<'a>(&mut self, incoming: &'a [Chunk], spare: &'a mut Vec<Chunk>) -> &'a [Chunk] {
        spare.clear();
        match (&mut *self, incoming) {
            (Set::Inline([first, _]), _) if first.bits == 0 => {
                *self = Set::new(incoming);
                return incoming;
            }
            (Set::Inline(two), &[Chunk { index, bits }])
                if two[1].bits == 0 || two.iter().any(|own| own.index == index) =>
            {
                if two[0].index > index && two[1].bits == 0 {
                    two.swap(0, 1);
                }
                let own = &mut two[usize::from(two[0].index != index && two[0].bits != 0)];
                spare.extend(Some(Chunk { index, bits: bits & !own.bits }).filter(|fresh| fresh.bits != 0));
                *own = Chunk { index, bits: bits | own.bits };
            }
            (Set::Inline(two), _) => {
                let used = 1 + usize::from(two[1].bits != 0);
                chunks::subtract(incoming, &two[..used], spare);
                if !spare.is_empty() {
                    *self = grow_inline(&two[..used], spare);
                }
            }
            (Set::Flat(members), _) => {
                chunks::unite(members, incoming, spare);
                if members.len() > PAGE {
                    *self = Set::new(members);
                }
            }
            (Set::Paged(pages), _) => Arc::make_mut(pages).absorb(incoming, spare),
        }
        spare
    }
}

/// The union of at most two chunks and `fresh`, which is left as it was found.
fn grow_inline(own: &[Chunk], fresh: &mut Vec<Chunk>) -> Set {
    let count = fresh.len();
    fresh.extend_from_within(..);
    for &chunk in own {
        let at = chunks::seek(fresh, count, chunk.index);
        match fresh.get_mut(at) {
            Some(same) if same.index == chunk.index => same.bits |= chunk.bits,
            _ => fresh.insert(at, chunk),
        }
    }
    let union = Set::new(&fresh[count..]);
    fresh.truncate(count);
    union
}

fn paginate(members: &[Chunk]) -> impl Iterator<Item = Vec<Chunk>> {
    members.chunks(PAGE / 2).map(<[Chunk]>::to_vec)
}

impl Pages {
    /// The page on which a chunk belongs.
    fn holder(&self, index: u32) -> usize {
        self.0[1..].partition_point(|page| page[0].index <= index)
    }

    /// Takes from the front of `other` all that belongs on one page.
    fn take_run<'a>(&self, other: &mut &'a [Chunk]) -> Option<(&'a [Chunk], usize)> {
        let page = self.holder(other.first()?.index);
        let length = self.0.get(page + 1).map_or(other.len(), |next| chunks::seek(other, 0, next[0].index));
        Some((other.split_off(..length)?, page))
    }

    fn by_page(&self, mut other: &[Chunk], mut visit: impl FnMut(&[Chunk], &[Chunk])) {
        while let Some((run, page)) = self.take_run(&mut other) {
            visit(run, &self.0[page]);
        }
    }

    fn absorb(&mut self, mut incoming: &[Chunk], fresh: &mut Vec<Chunk>) {
        while let Some((run, page)) = self.take_run(&mut incoming) {
            chunks::unite(&mut self.0[page], run, fresh);
            if self.0[page].len() > PAGE {
                let full = std::mem::take(&mut self.0[page]);
                self.0.splice(page..=page, paginate(&full));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_members(rng: &mut fastrand::Rng, most: usize, range: u32) -> (BTreeSet<Value>, Vec<Chunk>) {
        let members: BTreeSet<Value> = (0..rng.usize(..most)).map(|_| rng.u32(..=range)).collect();
        let packed = chunks::pack(&Vec::from_iter(members.iter().copied()));
        (members, packed)
    }

    fn assert_holds<'a>(packed: &[Chunk], expected: impl Iterator<Item = &'a Value>) {
        assert!(packed.iter().all(|chunk| chunk.bits != 0));
        assert!(packed.is_sorted_by(|a, b| a.index < b.index));
        assert!(chunks::values(packed).eq(expected.copied()));
    }

    #[test]
    fn every_size_of_set_agrees_with_a_btree() {
        for seed in 0..60 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let range = [70, 3000, 400_000, u32::MAX][seed as usize % 4];
            let mut set = Set::default();
            let mut model = BTreeSet::new();
            for round in 0..14 {
                let most = if round < 4 { 3 } else { [3, 40, 2500][rng.usize(..3)] };
                let (members, packed) = random_members(&mut rng, most, range);
                let (mut kept, mut lacking, mut clipped, mut fresh) = (vec![], vec![], vec![], vec![]);
                set.view().keep_from(&packed, &mut kept);
                assert_holds(&kept, members.intersection(&model));
                set.view().remove_from(&packed, &mut lacking);
                assert_holds(&lacking, members.difference(&model));
                let low = rng.u32(..=range);
                let high = rng.u32(low..=range);
                chunks::clip(&packed, low, high, &mut clipped);
                assert_holds(&clipped, members.range(low..=high));
                assert!(members.iter().all(|member| set.view().contains(*member) == model.contains(member)));
                assert_eq!(set.absorb(&packed, &mut fresh), lacking);
                model.extend(members);
                for value in Vec::from_iter(model.iter().copied().filter(|_| rng.u8(..4) == 0).chain([low])) {
                    assert_eq!(set.remove(value), model.remove(&value));
                }
                assert_holds(&set.view().parts().flatten().copied().collect::<Vec<_>>(), model.iter());
            }
        }
    }
}
