//! Keeps a sample of the deltas that a plan has run on, for trying out other plans. A few deltas often cause most of
//! the work, so the chance that one is kept grows with its work, and its weight shrinks by as much.

use super::machine::{Delta, Values};
use crate::datalog::store::{Chunk, parallel};

/// At first, one delta is kept for so much work.
const FIRST_STRIDE: usize = parallel::threshold(4000, 8);

/// When there are so many, half of them go and the stride doubles.
const MOST: usize = parallel::threshold(64, 4);

/// A delta that stands for so many like it.
pub type Weighted<'a> = (Delta<'a>, f64);

/// The middle one of about so many pieces of a set, and a weight by which it stands for the whole. A trial run has
/// little fuel, and learns more from pieces of many deltas than from a few whole ones.
fn piece_of(members: &[Chunk], pieces: usize, weight: f64) -> (&[Chunk], f64) {
    let length = members.len().div_ceil(pieces.max(1));
    let piece = &members[(members.len() - length) / 2..][..length];
    (piece, weight * members.len() as f64 / length as f64)
}

pub struct Sampler {
    kept: Vec<(Values, Vec<Chunk>, f64)>,
    stride: usize,
    /// The work since the last delta was kept.
    pending: usize,
    /// This is added to each delta's work, since one that is cheap now may be dear under another plan. It is the mean.
    bonus: usize,
    /// The deltas since the last one was kept.
    skipped: usize,
}

impl Default for Sampler {
    fn default() -> Self {
        Sampler { kept: Vec::new(), stride: FIRST_STRIDE, pending: 0, bonus: 0, skipped: 0 }
    }
}

impl Sampler {
    #[inline(always)]
    pub fn see(&mut self, delta: Delta, work: usize) {
        self.pending += work + self.bonus;
        self.skipped += 1;
        if self.pending >= self.stride {
            self.keep(delta, work);
        }
    }

    #[cold]
    fn keep(&mut self, (key, members): Delta, work: usize) {
        let weight = (self.stride as f64 / (work + self.bonus).max(1) as f64).max(1.0);
        let pieces = work.div_ceil(self.stride / 8 + 1);
        let (piece, weight) = piece_of(members, pieces, weight);
        self.kept.push((key.into(), piece.to_vec(), weight));
        self.bonus = (self.pending / self.skipped / 2).min(self.stride / 16);
        self.pending %= self.stride;
        self.skipped = 0;
        if self.kept.len() == MOST {
            self.stride *= 2;
            self.kept = std::mem::take(&mut self.kept).into_iter().step_by(2).collect();
            self.kept.iter_mut().for_each(|(.., weight)| *weight *= 2.0);
        }
    }

    pub fn sample(&self) -> impl Iterator<Item = Weighted<'_>> {
        self.kept.iter().map(|(key, members, weight)| ((&key[..], &members[..]), *weight))
    }
}
