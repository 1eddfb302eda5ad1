//! Set algebra on sparse bit sets. A set is a slice of [`Chunk`]s, sorted by index, none of them empty.

use multiversion::multiversion;
use smallvec::SmallVec;

use crate::datalog::value::Value;

/// The members of a set among the 32 values from `32 * index`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    pub index: u32,
    pub bits: u32,
}

impl Chunk {
    #[inline]
    pub fn of(value: Value) -> Chunk {
        Chunk { index: value / 32, bits: 1 << (value % 32) }
    }

    #[inline(always)]
    pub fn lowest(self) -> Value {
        self.index * 32 + self.bits.trailing_zeros()
    }

    pub fn highest(self) -> Value {
        self.index * 32 + self.bits.ilog2()
    }
}

#[inline]
pub fn values(set: &[Chunk]) -> Members<'_> {
    Members { current: Chunk::default(), rest: set.iter() }
}

/// Unlike `flat_map`, it compiles to one plain loop wherever it is used.
pub struct Members<'a> {
    current: Chunk,
    rest: std::slice::Iter<'a, Chunk>,
}

impl Iterator for Members<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        if self.current.bits == 0 {
            self.current = *self.rest.next()?;
        }
        let lowest = self.current.lowest();
        self.current.bits &= self.current.bits - 1;
        Some(lowest)
    }
}

#[inline(always)]
pub fn count(set: &[Chunk]) -> usize {
    set.iter().map(|chunk| chunk.bits.count_ones() as usize).sum()
}

/// From a few of its chunks, so that it takes constant time.
pub fn estimate_count(set: &[Chunk]) -> f64 {
    let sample = set.iter().step_by(set.len() / 4 + 1);
    let (chunks, members) = (sample.len(), sample.map(|chunk| chunk.bits.count_ones()).sum::<u32>());
    f64::from(members) * set.len() as f64 / chunks.max(1) as f64
}

/// The set of values that are sorted.
pub fn pack(values: &[Value]) -> Vec<Chunk> {
    let join = |run: &[Value]| Chunk {
        index: run[0] / 32,
        bits: run.iter().fold(0, |bits, &value| bits | Chunk::of(value).bits),
    };
    values.chunk_by(|a, b| a / 32 == b / 32).map(join).collect()
}

/// The value must be there.
pub fn remove(set: &mut Vec<Chunk>, value: Value) {
    let at = seek(set, 0, value / 32);
    set[at].bits &= !Chunk::of(value).bits;
    if set[at].bits == 0 {
        set.remove(at);
    }
}

/// How many chunks are compared at once, without a branch: one or two vector instructions.
const WINDOW: usize = 8;

/// The first position at or after `from` whose index is at least `index`.
#[inline(always)]
pub fn seek(set: &[Chunk], from: usize, index: u32) -> usize {
    let rest = &set[from..];
    let Some(window) = rest.first_chunk::<WINDOW>() else {
        return from + rest.iter().take_while(|chunk| chunk.index < index).count();
    };
    if window[0].index == index {
        return from;
    }
    // Indexes have 27 bits, and signed comparison is what vector units have.
    match window.iter().map(|chunk| u32::from(chunk.index.cast_signed() < index.cast_signed())).sum::<u32>()
        as usize
    {
        WINDOW => gallop(set, from + WINDOW - 1, index),
        less => from + less,
    }
}

fn gallop(set: &[Chunk], from: usize, index: u32) -> usize {
    // Indexes rise by at least one, which bounds the search and ends it at once in a dense set.
    let end = set.len().min(from + (index - set[from].index) as usize);
    if set[end - 1].index < index {
        return end;
    }
    let mut low = from;
    let mut stride = 2 * WINDOW;
    while low + stride < end && set[low + stride].index < index {
        low += stride;
        stride *= 4;
    }
    low + set[low..end.min(low + stride)].partition_point(|chunk| chunk.index < index)
}

#[inline]
pub fn contains(set: &[Chunk], value: Value) -> bool {
    let wanted = Chunk::of(value);
    let found = set.get(seek(set, 0, wanted.index));
    found.is_some_and(|chunk| chunk.index == wanted.index && chunk.bits & wanted.bits != 0)
}

/// Appends the members of both sets.
#[inline]
pub fn intersect(left: &[Chunk], right: &[Chunk], out: &mut Vec<Chunk>) {
    let (small, large) = if left.len() <= right.len() { (left, right) } else { (right, left) };
    if large.len() < WINDOW { intersect_sorted(small, large, out) } else { intersect_long(small, large, out) }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn intersect_long(small: &[Chunk], large: &[Chunk], out: &mut Vec<Chunk>) {
    intersect_sorted(small, large, out);
}

#[inline(always)]
fn intersect_sorted(small: &[Chunk], large: &[Chunk], out: &mut Vec<Chunk>) {
    let mut at = 0;
    for chunk in small {
        at = seek(large, at, chunk.index);
        let Some(other) = large.get(at) else { return };
        if other.index == chunk.index && other.bits & chunk.bits != 0 {
            out.push(Chunk { index: chunk.index, bits: other.bits & chunk.bits });
        }
    }
}

/// Appends the members of `set` that `removed` lacks.
#[inline]
pub fn subtract(set: &[Chunk], removed: &[Chunk], out: &mut Vec<Chunk>) {
    if removed.len() < WINDOW { subtract_sorted(set, removed, out) } else { subtract_long(set, removed, out) }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn subtract_long(set: &[Chunk], removed: &[Chunk], out: &mut Vec<Chunk>) {
    subtract_sorted(set, removed, out);
}

#[inline(always)]
fn subtract_sorted(set: &[Chunk], removed: &[Chunk], out: &mut Vec<Chunk>) {
    let mut at = 0;
    for (position, chunk) in set.iter().enumerate() {
        at = seek(removed, at, chunk.index);
        let Some(other) = removed.get(at) else { return out.extend_from_slice(&set[position..]) };
        let bits = if other.index == chunk.index { chunk.bits & !other.bits } else { chunk.bits };
        if bits != 0 {
            out.push(Chunk { index: chunk.index, bits });
        }
    }
}

/// Takes the members of `removed` from a set in place, and leaves empty chunks there. Gives the steps that it took.
pub fn clear_bits(set: &mut [Chunk], removed: &[Chunk]) -> usize {
    let (mut at, mut other, mut steps) = (0, 0, 0);
    while let Some(chunk) = removed.get(other) {
        at = seek(set, at, chunk.index);
        let Some(own) = set.get_mut(at) else { break };
        if own.index == chunk.index {
            own.bits &= !chunk.bits;
            other += 1;
        } else {
            other = seek(removed, other, own.index);
        }
        steps += 1;
    }
    steps
}

/// Appends the members from `low` to `high`, both included.
pub fn clip(set: &[Chunk], low: Value, high: Value, out: &mut Vec<Chunk>) {
    let inside = set[seek(set, 0, low / 32)..].iter().take_while(|chunk| chunk.index <= high / 32);
    for &Chunk { index, mut bits } in inside {
        if index == low / 32 {
            bits &= u32::MAX << (low % 32);
        }
        if index == high / 32 {
            bits &= u32::MAX >> (31 - high % 32);
        }
        if bits != 0 {
            out.push(Chunk { index, bits });
        }
    }
}

/// Adds `incoming` to `set`, and appends to `fresh` the members that were new.
#[inline(always)]
pub fn unite(set: &mut Vec<Chunk>, mut incoming: &[Chunk], fresh: &mut Vec<Chunk>) {
    // The chunks whose index the set lacks, each after the position that it goes before.
    let mut at = 0;
    let mut missing = SmallVec::<[(usize, Chunk); 32]>::new();
    while let Some((&chunk, rest)) = incoming.split_first() {
        at = seek(set, at, chunk.index);
        if let (Some(own), Some(new)) = (set[at..].first_chunk::<WINDOW>(), incoming.first_chunk::<WINDOW>())
            && own
                .iter()
                .zip(new)
                .fold(0, |news, (own, new)| news | (own.index ^ new.index) | (new.bits & !own.bits))
                == 0
        {
            (at, incoming) = (at + WINDOW, &incoming[WINDOW..]);
            continue;
        }
        match set.get_mut(at) {
            Some(own) if own.index == chunk.index => {
                let bits = chunk.bits & !own.bits;
                if bits != 0 {
                    own.bits |= bits;
                    fresh.push(Chunk { index: chunk.index, bits });
                }
                at += 1;
            }
            Some(_) => {
                missing.push((at, chunk));
                fresh.push(chunk);
            }
            None => break,
        }
        incoming = rest;
    }
    if !missing.is_empty() || !incoming.is_empty() {
        fresh.extend_from_slice(incoming);
        insert_missing(set, &missing, incoming);
    }
}

fn insert_missing(set: &mut Vec<Chunk>, missing: &[(usize, Chunk)], beyond: &[Chunk]) {
    let mut end = set.len();
    let more = missing.len() + beyond.len();
    if set.capacity() < end + more {
        // Sets are many and most stop growing soon, so doubling would waste much.
        set.reserve_exact(more.max(end / 8 + 2));
    }
    set.resize(end + missing.len(), Chunk::default());
    for (before, &(at, chunk)) in missing.iter().enumerate().rev() {
        set.copy_within(at..end, at + before + 1);
        (set[at + before], end) = (chunk, at);
    }
    set.extend_from_slice(beyond);
}

/// Makes a set of the chunks from `start` on, which may be in any order and may share indexes.
pub fn tidy(chunks: &mut Vec<Chunk>, start: usize, words: &mut Vec<u32>) {
    let loose = &mut chunks[start..];
    let (low, high) =
        loose.iter().fold((u32::MAX, 0), |(low, high), chunk| (low.min(chunk.index), high.max(chunk.index)));
    let mut end = 0;
    if ((high - low) as usize) < 8 * loose.len() {
        words.clear();
        words.resize((high - low) as usize + 1, 0);
        loose.iter().for_each(|chunk| words[(chunk.index - low) as usize] |= chunk.bits);
        // The last word has bits, so the end stays inside.
        for (index, &bits) in (low..).zip(&*words) {
            loose[end] = Chunk { index, bits };
            end += usize::from(bits != 0);
        }
    } else {
        // The stable sort merges the runs that whole sets leave.
        loose.sort_by_key(|chunk| chunk.index);
        for at in 1..loose.len() {
            let chunk = loose[at];
            let is_same = loose[at].index == loose[end].index;
            let bits = chunk.bits | if is_same { loose[end].bits } else { 0 };
            end += usize::from(!is_same);
            loose[end] = Chunk { index: chunk.index, bits };
        }
        end += 1;
    }
    chunks.truncate(start + end);
}
