//! A secondary index, which finds a table's rows from some of the columns of their key.

use super::segments::Segments;
use super::shard::Key;
use super::slots::{Link, Slots, Spread};
use super::table::{RowId, Table};
use crate::datalog::store::parallel;
use crate::datalog::value::Value;

/// For each code a list of rows, newest first.
#[derive(Debug)]
#[repr(align(128))]
struct Lists {
    heads: Slots,
    /// A row, and the next in its list.
    nodes: Segments<(RowId, Link)>,
}

#[derive(Debug)]
pub struct Index {
    /// Places in the key, rising.
    pub positions: Vec<usize>,
    spread: Spread,
    shards: Vec<Lists>,
}

impl Index {
    pub(super) fn new(positions: &[usize], spread: Spread) -> Index {
        let shards = (0..spread.shards())
            .map(|_| Lists { heads: Slots::new(true), nodes: Segments::default() })
            .collect();
        Index { positions: positions.to_vec(), spread, shards }
    }

    /// With several positions, a few rows may be among them that have other values.
    #[inline(always)]
    pub fn matches(&self, wanted: impl Key) -> Matches<'_> {
        let (shard, code) = self.spread.locate(wanted);
        let lists = &self.shards[shard];
        Matches { nodes: &lists.nodes, next: lists.heads.find(code, |_| true) }
    }

    /// With threads, each goes through all rows, and keeps those of its own shards.
    #[inline]
    pub(super) fn add<'k>(
        &mut self,
        rows: impl Iterator<Item = (RowId, &'k [Value])> + Clone + Sync,
        threads: usize,
    ) {
        let positions = &self.positions;
        let spread = self.spread;
        let size = self.shards.len().div_ceil(threads);
        let fill = |first: usize, group: &mut [Lists]| {
            rows.clone().for_each(
                #[inline(always)]
                |(row, key)| {
                    let (shard, code) = spread.locate(positions.iter().map(|&position| key[position]));
                    if let Some(lists) = group.get_mut(shard.wrapping_sub(first)) {
                        let head = lists.heads.entry(code, |_| true);
                        lists.nodes.push([(row, std::mem::replace(head, lists.nodes.len() as Link + 1))]);
                    }
                },
            )
        };
        if size == self.shards.len() {
            return fill(0, &mut self.shards);
        }
        parallel::each(&mut Vec::from_iter(self.shards.chunks_mut(size)), true, |position, group| {
            fill(position * size, group)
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
