//! The sets of a shard's rows, stored in segments. A segment is a flat array for as long as each of its sets has one
//! chunk, as in most wide relations. Once a segment of other small sets is complete it is packed, which halves its
//! size.

use super::chunks::Chunk;
use super::segments::SIZE;
use super::set::{Set, View};

/// Sets of more chunks than this on average gain nothing by it.
const WORTH_PACKING: usize = 32;

#[derive(Debug)]
enum Segment {
    /// A chunk without bits stands for an empty set.
    Flat(Vec<Chunk>),
    Loose(Vec<Set>),
    Packed {
        /// Where each set starts, and where the last ends.
        starts: Box<[u32]>,
        chunks: Box<[Chunk]>,
    },
}

#[derive(Debug, Default)]
pub struct Sets {
    rows: usize,
    segments: Vec<Segment>,
}

impl Segment {
    #[inline(always)]
    fn get(&self, at: usize) -> View<'_> {
        match self {
            Segment::Loose(sets) => sets[at].view(),
            Segment::Flat(chunks) => View::Flat(&chunks[at..at + usize::from(chunks[at].bits != 0)]),
            Segment::Packed { starts, chunks } => {
                View::Flat(&chunks[starts[at] as usize..starts[at + 1] as usize])
            }
        }
    }

    #[inline(always)]
    fn loose(&mut self) -> &mut Vec<Set> {
        if !matches!(self, Segment::Loose(_)) {
            self.unpack();
        }
        let Segment::Loose(sets) = self else { unreachable!("it has been unpacked") };
        sets
    }

    #[cold]
    fn unpack(&mut self) {
        let (rows, room) = match self {
            Segment::Flat(chunks) => (chunks.len(), chunks.capacity()),
            Segment::Packed { starts, .. } => (starts.len() - 1, starts.len() - 1),
            Segment::Loose(_) => return,
        };
        let mut sets = Vec::with_capacity(room);
        sets.extend((0..rows).map(|at| self.get(at).to_set()));
        *self = Segment::Loose(sets);
    }

    fn pack(&mut self) {
        let Segment::Loose(sets) = self else { return };
        let total: usize = sets.iter().map(|set| set.view().chunk_count()).sum();
        if total > WORTH_PACKING * sets.len() {
            return;
        }
        let mut starts = Vec::with_capacity(sets.len() + 1);
        let mut chunks = Vec::with_capacity(total);
        starts.push(0);
        for set in &*sets {
            match set.view() {
                View::Flat(&[only]) => chunks.push(only),
                view => view.parts().for_each(|part| chunks.extend_from_slice(part)),
            }
            starts.push(chunks.len() as u32);
        }
        *self = Segment::Packed { starts: starts.into(), chunks: chunks.into() };
    }
}

impl Sets {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> View<'_> {
        self.segments[row / SIZE].get(row % SIZE)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, row: usize) -> &mut Set {
        &mut self.segments[row / SIZE].loose()[row % SIZE]
    }

    /// As [`Set::absorb`] on the set of a row.
    #[inline(always)]
    pub fn absorb<'a>(
        &mut self,
        row: usize,
        incoming: &'a [Chunk],
        spare: &'a mut Vec<Chunk>,
    ) -> &'a [Chunk] {
        let segment = &mut self.segments[row / SIZE];
        if let (Segment::Flat(chunks), &[Chunk { index, bits }]) = (&mut *segment, incoming) {
            let own = &mut chunks[row % SIZE];
            if own.bits == 0 {
                *own = Chunk { index, bits };
                return incoming;
            } else if own.index == index {
                spare.clear();
                spare.extend(Some(Chunk { index, bits: bits & !own.bits }).filter(|fresh| fresh.bits != 0));
                own.bits |= bits;
                return spare;
            }
        }
        segment.loose()[row % SIZE].absorb(incoming, spare)
    }

    #[inline(always)]
    pub fn push(&mut self, set: Set) {
        if self.rows.is_multiple_of(SIZE) {
            self.segments.push(Segment::Flat(Vec::with_capacity(if self.rows == 0 { 4 } else { SIZE })));
        }
        match (&mut self.segments[self.rows / SIZE], &set) {
            (Segment::Flat(chunks), Set::Inline([only, second])) if second.bits == 0 => chunks.push(*only),
            (segment, _) => segment.loose().push(set),
        }
        self.rows += 1;
    }

    /// For sets that will not grow.
    pub fn push_finished(&mut self, set: Set) {
        self.push(set);
        if self.rows.is_multiple_of(SIZE) {
            self.segments[self.rows / SIZE - 1].pack();
        }
    }

    pub fn pack(&mut self) {
        self.segments.iter_mut().for_each(Segment::pack);
    }
}
