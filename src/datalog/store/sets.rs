//! The sets of a shard's rows, stored in segments. Once a segment of small sets is complete it is packed, which
//! halves its size.

use super::chunks::Chunk;
use super::segments::SIZE;
use super::set::{Set, View};

/// Sets of more chunks than this on average gain nothing by it.
const WORTH_PACKING: usize = 32;

#[derive(Debug)]
enum Segment {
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
            Segment::Packed { starts, chunks } => {
                View::Flat(&chunks[starts[at] as usize..starts[at + 1] as usize])
            }
        }
    }

    #[inline(always)]
    fn loose(&mut self) -> &mut Vec<Set> {
        if let Segment::Packed { .. } = self {
            self.unpack();
        }
        let Segment::Loose(sets) = self else { unreachable!("it has been unpacked") };
        sets
    }

    #[cold]
    fn unpack(&mut self) {
        if let Segment::Packed { starts, chunks } = self {
            *self = Segment::Loose(
                starts.windows(2).map(|ends| Set::new(&chunks[ends[0] as usize..ends[1] as usize])).collect(),
            );
        }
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

    #[inline(always)]
    pub fn push(&mut self, set: Set) {
        if self.rows.is_multiple_of(SIZE) {
            self.segments.push(Segment::Loose(Vec::with_capacity(if self.rows == 0 { 4 } else { SIZE })));
        }
        self.segments[self.rows / SIZE].loose().push(set);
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
