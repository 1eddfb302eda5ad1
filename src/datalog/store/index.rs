//! A secondary index, which finds a table's rows from some of the columns of their key. An ordered index also finds
//! those whose value in one more column lies in a range.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::segments::Segments;
use super::shard::Key;
use super::slots::{Link, Slots, Spread};
use super::table::{RowId, Table};
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

pub type Positions = smallvec::SmallVec<[usize; 4]>;

/// What an index finds rows by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct IndexKey {
    /// The places in the table's key whose values are given, in rising order.
    pub positions: Positions,
    /// The place for which a range is given.
    pub ordered_by: Option<usize>,
}

/// For each code a list of rows, newest first.
#[derive(Debug)]
#[repr(align(128))]
struct Lists {
    heads: Slots,
    /// A row, and the next in its list.
    nodes: Segments<(RowId, Link)>,
}

impl Lists {
    #[inline(always)]
    fn push(&mut self, code: u32, row: RowId) {
        let head = self.heads.entry(code, |_| true);
        self.nodes.push([(row, std::mem::replace(head, self.nodes.len() as Link + 1))]);
    }
}

#[derive(Debug)]
pub struct Index {
    /// `None` once the index has been dropped. It keeps its place, so that the others keep their ids.
    pub key: Option<IndexKey>,
    spread: Spread,
    shards: Vec<Lists>,
    /// Used in place of the lists by an ordered index: a code, the value in the ordered column, and the row.
    ordered: BTreeSet<(u32, Value, RowId)>,
}

impl Index {
    pub(super) fn new(key: Option<IndexKey>, spread: Spread) -> Index {
        let has_lists = key.as_ref().is_some_and(|key| key.ordered_by.is_none());
        let lists = |_| Lists { heads: Slots::new(true), nodes: Segments::default() };
        let shards = (0..if has_lists { spread.shards() } else { 0 }).map(lists).collect();
        Index { key, spread, shards, ordered: BTreeSet::new() }
    }

    /// With several positions, a few rows may be among them that have other values.
    #[inline(always)]
    pub fn matches(&self, wanted: impl Key) -> Matches<'_> {
        let (shard, code) = self.spread.locate(wanted);
        let lists = &self.shards[shard];
        Matches { nodes: &lists.nodes, next: lists.heads.find(code, |_| true) }
    }

    /// As [`Index::matches`] for an ordered index. Each row comes with its value in the ordered column.
    pub fn matches_in<K: Key>(
        &self,
        wanted: K,
        range: RangeInclusive<Value>,
    ) -> impl DoubleEndedIterator<Item = (Value, RowId)> + use<'_, K> {
        let (_, code) = Spread::NONE.locate(wanted);
        let first = (code, *range.start(), RowId::from_raw(0));
        let last = (code, *range.end(), RowId::from_raw(u32::MAX));
        self.ordered.range(first..=last).map(|&(_, value, row)| (value, row))
    }

    /// Adds the rows that `rows_of` gives for each of the table's shards.
    #[inline]
    pub(super) fn add<'k, R: Iterator<Item = (RowId, &'k [Value])>>(
        &mut self,
        rows_of: impl Fn(usize) -> R + Sync,
        side_by_side: bool,
    ) {
        let Index { key: Some(IndexKey { positions, ordered_by }), spread, shards, ordered } = self else {
            return;
        };
        let locate = |spread: Spread, key: &[Value]| spread.locate(positions.iter().map(|&at| key[at]));
        let all_rows = (0..spread.shards()).flat_map(&rows_of);
        if let Some(position) = *ordered_by {
            let entries = all_rows.map(|(row, key)| (locate(Spread::NONE, key).1, key[position], row));
            // A whole tree is built much faster than one that is added to.
            return if ordered.is_empty() { *ordered = entries.collect() } else { ordered.extend(entries) };
        }
        if !side_by_side || shards.len() == 1 {
            return all_rows.for_each(|(row, key)| {
                let (shard, code) = locate(*spread, key);
                shards[shard].push(code, row);
            });
        }
        // Each row is read once, by the thread that sorts its shard's rows by the lists that they go to.
        let mut sorted = vec![vec![Vec::new(); shards.len()]; shards.len()];
        parallel::each(&mut sorted, true, |source, by_target| {
            for (row, key) in rows_of(source) {
                let (target, code) = locate(*spread, key);
                by_target[target].push((code, row));
            }
        });
        parallel::each(shards, true, |target, lists| {
            for by_target in &sorted {
                by_target[target].iter().for_each(|&(code, row)| lists.push(code, row));
            }
        });
    }
}

pub struct Matches<'a> {
    nodes: &'a Segments<(RowId, Link)>,
    next: Option<u32>,
}

impl Matches<'_> {
    /// The rows lie anywhere, so they are all asked of memory before the first is used.
    #[inline(always)]
    pub fn next_few(&mut self, table: &Table) -> Option<impl Iterator<Item = RowId> + use<>> {
        let mut rows = [RowId::new(0); 8];
        let mut count = 0;
        let mut read = 0;
        while let (Some(node), Some(place)) = (self.next, rows.get_mut(count)) {
            let (row, older) = self.nodes[node as usize];
            (*place, self.next, count) = (row, older.checked_sub(1), count + 1);
            if self.next.is_some() || count > 1 {
                let (key, set) = table.row(row);
                read ^= key[0] ^ u32::from(set.is_empty());
            }
        }
        std::hint::black_box(read);
        (count > 0).then(|| rows.into_iter().take(count))
    }
}
