//! Moves tuples from one layout into another, whose sets are in a different column.

use smallvec::SmallVec;

use super::chunks::{self, Chunk};
use super::outbox::{Filling, Outbox};
use super::table::{Table, key_column, key_position, threads_for};
use crate::datalog::value::Value;

/// Says which rows to take, by their keys.
pub type Filter<'a> = &'a (dyn Fn(&[Value]) -> bool + Sync);

/// A key, and some of its set.
type Row<'a> = (&'a [Value], &'a [Chunk]);

/// Rows are turned round in bulk if they have so many tuples on average.
const DENSE: usize = super::parallel::threshold(8, 2);

/// Keys with members, one after another.
#[derive(Default)]
pub struct Rows {
    keys: Vec<Value>,
    members: Vec<Chunk>,
    /// Where the members of each row end.
    ends: Vec<usize>,
}

impl Rows {
    #[inline]
    pub fn push(&mut self, key: &[Value], members: &[Chunk]) {
        self.keys.extend_from_slice(key);
        self.members.extend_from_slice(members);
        self.ends.push(self.members.len());
    }

    fn iter(&self, width: usize) -> impl Iterator<Item = Row<'_>> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        self.keys.chunks(width).zip(starts.zip(&self.ends).map(|(start, &end)| &self.members[start..end]))
    }
}

/// Gives the tuples of a row whose set is the column `from`, each as a key and a member in the column `to`.
#[inline(always)]
pub fn each_tuple(
    key: &[Value],
    members: &[Chunk],
    [from, to]: [usize; 2],
    mut visit: impl FnMut(&[Value], Chunk),
) {
    let member = Chunk::of(key[key_position(to, from)]);
    let mut other = other_key(key, [from, to]);
    let other = &mut other[..];
    for value in chunks::values(members) {
        other[key_position(from, to)] = value;
        visit(other, member);
    }
}

/// The key in the layout `to`, with zero for the column `from`.
#[inline(always)]
fn other_key(key: &[Value], [from, to]: [usize; 2]) -> SmallVec<[Value; 8]> {
    let value_in = |column| if column == from { 0 } else { key[key_position(column, from)] };
    (0..key.len()).map(|position| value_in(key_column(position, to))).collect()
}

/// Turns round rows that differ only within one chunk of the column `to`. Each key that they give gets one chunk,
/// which has a bit for each row, in place of one insertion for each.
fn add_group(group: &[Row], [from, to]: [usize; 2], outbox: &mut Outbox, filling: &Filling) {
    let member_of = |key: &[Value]| Chunk::of(key[key_position(to, from)]);
    let mut pieces = Vec::new();
    for &(key, members) in group {
        pieces.extend(members.iter().map(|&chunk| (chunk, member_of(key).bits)));
    }
    pieces.sort_by_key(|(chunk, _)| chunk.index);

    let index = member_of(group[0].0).index;
    let mut other = other_key(group[0].0, [from, to]);
    for block in pieces.chunk_by(|a, b| a.0.index == b.0.index) {
        let mut turned = [0; 32];
        let mut present = Chunk { index: block[0].0.index, bits: 0 };
        for &(chunk, bit) in block {
            present.bits |= chunk.bits;
            chunks::values(&[chunk]).for_each(|value| turned[value as usize % 32] |= bit);
        }
        for value in chunks::values(&[present]) {
            other[key_position(from, to)] = value;
            outbox.add(
                other.iter().copied(),
                &[Chunk { index, bits: turned[value as usize % 32] }],
                Some(filling),
            );
        }
    }
}

impl Table {
    /// The same tuples in any layout, without empty rows.
    pub fn transposed(&self, set_column: usize) -> Table {
        if !self.is_symmetric {
            return self.rows_transposed(set_column, &|_| true);
        }
        let mut table = Table::new(self.arity(), set_column);
        for (_, key, set) in self.rows() {
            table.replace(key, set.to_set(), if table.row_count() == 0 { self.tuple_count() } else { 0 });
        }
        table.is_symmetric = true;
        table
    }

    pub(super) fn rows_transposed(&self, set_column: usize, filter: Filter) -> Table {
        let mut table = Table::new(self.arity(), set_column);
        let columns = [self.set_column, set_column];
        let rows_of = |block| {
            let rows = self.block(block).filter(|(key, set)| !set.is_empty() && filter(key));
            rows.flat_map(|(key, set)| set.parts().map(move |part| (key, part)))
        };
        if set_column != self.set_column && self.tuple_count() >= DENSE * self.row_count() {
            table.add_in_groups((0..self.block_count()).flat_map(rows_of).collect(), columns);
            return table;
        }
        table.fill_together(threads_for(self.tuple_count()), self.block_count(), |block, outbox, filling| {
            rows_of(block).for_each(|row| add_row(row, columns, outbox, filling));
        });
        table
    }

    /// Adds rows of the layout whose sets are in the column `from`.
    pub(super) fn add_transposed(&mut self, lists: &[&Rows], from: usize, filter: Filter) {
        let width = self.arity() - 1;
        let columns = [from, self.set_column];
        let rows = lists.iter().flat_map(|rows| rows.iter(width)).filter(|(key, _)| filter(key));
        let rows = Vec::from_iter(rows);
        let tuples = tuples_in(&rows);
        if tuples >= DENSE * rows.len() {
            return self.add_in_groups(rows, columns);
        }
        let pieces = Vec::from_iter(rows.chunks(256));
        self.fill_together(threads_for(tuples), pieces.len(), |piece, outbox, filling| {
            pieces[piece].iter().for_each(|&row| add_row(row, columns, outbox, filling));
        });
    }

    fn add_in_groups(&mut self, mut rows: Vec<Row>, columns @ [from, to]: [usize; 2]) {
        if rows.is_empty() {
            return;
        }
        let place = key_position(to, from);
        // The new set column comes last, so that each new set gets its members in rising order.
        fn group_of(key: &[Value], place: usize) -> (&[Value], &[Value], Value) {
            (&key[..place], &key[place + 1..], key[place] / 32)
        }
        rows.sort_unstable_by(|a, b| group_of(a.0, place).cmp(&group_of(b.0, place)));
        let groups = Vec::from_iter(rows.chunk_by(|a, b| group_of(a.0, place) == group_of(b.0, place)));
        self.fill_together(
            threads_for(tuples_in(&rows)),
            groups.len(),
            |group, outbox, filling| match groups[group] {
                &[only] => add_row(only, columns, outbox, filling),
                several => add_group(several, columns, outbox, filling),
            },
        );
    }
}

fn tuples_in(rows: &[Row]) -> usize {
    rows.iter().map(|(_, members)| chunks::count(members)).sum()
}

#[inline(always)]
fn add_row((key, members): Row, [from, to]: [usize; 2], outbox: &mut Outbox, filling: &Filling) {
    if from == to {
        outbox.add(key.iter().copied(), members, Some(filling));
        return;
    }
    each_tuple(
        key,
        members,
        [from, to],
        #[inline(always)]
        |key, member| _ = outbox.add(key.iter().copied(), &[member], Some(filling)),
    );
}
