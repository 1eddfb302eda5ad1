//! The steps that read a relation. Each finds the rows that match, and goes on with their keys and sets.

use std::ops::ControlFlow::{Break, Continue};

use super::fuel::search_cost;
use super::{Flow, Machine, Parked};
use crate::datalog::plan::{End, Lookup, Pattern, Range, Register, Rows, SetUse, Source, Step};
use crate::datalog::store::parallel::Share;
use crate::datalog::store::{Chunk, Index, Table, View, chunks};
use crate::datalog::value::Value;

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(super) fn key(&self, registers: &'a [Register]) -> impl ExactSizeIterator<Item = Value> + Clone {
        registers.iter().map(|&register| self.registers[register])
    }

    #[inline(always)]
    pub(super) fn source(&self, lookup: &'a Lookup<'a>) -> (&'a Table, Option<&'a Index>) {
        match lookup.source {
            Source::Finished(table, index) => (table, index),
            Source::Growing { member, layout, index } => {
                let table = self.growing[member].table(layout);
                (table, index.map(|index| table.index(index)))
            }
        }
    }

    #[inline(always)]
    pub(super) fn fits(&mut self, pattern: &Pattern, key: &[Value]) -> bool {
        pattern.binds.iter().for_each(|&(position, register)| self.registers[register] = key[position]);
        pattern.tests.iter().all(|&(position, register)| self.registers[register] == key[position])
    }

    /// Visits the set of each row that matches, with the row's key in the registers.
    #[inline(always)]
    pub(super) fn for_rows(
        &mut self,
        lookup: &'a Lookup<'a>,
        mut visit: impl FnMut(&mut Self, View<'a>) -> Flow,
    ) -> Flow {
        let (table, index) = self.source(lookup);
        self.fuel -= lookup.cost;
        let mut try_row = std::convert::identity(
            #[inline(always)]
            |machine: &mut Self, (key, set): (&[Value], View<'a>)| {
                machine.spend()?;
                if machine.fits(&lookup.pattern, key) && !set.is_empty() {
                    visit(machine, set)
                } else {
                    Continue(())
                }
            },
        );
        match (&lookup.rows, index) {
            (Rows::Keyed(key), _) => match table.find(self.key(key)) {
                Some(set) => try_row(self, (&[], set)),
                None => Continue(()),
            },
            (Rows::Indexed(key), Some(index)) => {
                let mut matches = index.matches(self.key(key));
                while let Some(rows) = matches.next_few(table) {
                    for row in rows {
                        try_row(self, table.row(row))?;
                    }
                }
                Continue(())
            }
            (Rows::Ordered(key, range), Some(index)) => {
                self.for_rows_in_range((table, index), key, range, &mut try_row)
            }
            (rows, _) => self.for_all_rows(table, matches!(rows, Rows::Shared), try_row),
        }
    }

    #[inline(never)]
    fn for_all_rows(
        &mut self,
        table: &'a Table,
        is_shared: bool,
        mut try_row: impl FnMut(&mut Self, (&[Value], View<'a>)) -> Flow,
    ) -> Flow {
        let mut whole = Share::all();
        let offer = if is_shared { &mut self.share } else { &mut whole }.offer(table.block_count());
        while let Some(blocks) = if is_shared { &mut self.share } else { &mut whole }.take(&offer) {
            for block in blocks {
                for row in table.block(block) {
                    try_row(self, row)?;
                }
            }
        }
        Continue(())
    }

    pub(super) fn scan(
        &mut self,
        lookup: &'a Lookup<'a>,
        set_use: SetUse,
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        self.for_rows(lookup, |machine, set| match set_use {
            SetUse::Test(member) => {
                machine.fuel -= search_cost(set);
                if set.contains(machine.registers[member]) {
                    machine.run(rest, open, parked)
                } else {
                    Continue(())
                }
            }
            SetUse::Ignore => machine.run(rest, open, parked),
            SetUse::Each(register) => set
                .parts()
                .try_for_each(|part| machine.each(chunks::values(part), register, rest, open, parked)),
            // Every later step treats members one by one, so a large set can go through in parts.
            SetUse::Open => set.parts().try_for_each(|part| machine.run(rest, part, parked)),
            SetUse::Intersect => {
                // The smaller set is sought in the larger, which takes longer the more they differ.
                let sizes = [open.len(), set.chunk_count()];
                let (small, large) = (sizes[0].min(sizes[1]), sizes[0].max(sizes[1]));
                let chunks = 8 + small * (2 + 2 * (large.ilog2() - small.ilog2()) as usize);
                machine.with_set(rest, parked, chunks, |kept| set.keep_from(open, kept))
            }
        })
    }

    #[inline(never)]
    pub(super) fn scan_range(
        &mut self,
        lookup: &'a Lookup<'a>,
        range: &Range,
        rest: &'a [Step<'a>],
        parked: Parked,
    ) -> Flow {
        self.for_rows(lookup, |machine, set| machine.open_range(set, range, rest, parked))
    }

    /// Goes from each member of a set to the set that it is the key of. This pair of steps is the inner loop of many
    /// joins, so it has a loop of its own, which finds the table once.
    #[inline(never)]
    pub(super) fn follow_each(
        &mut self,
        members: &[Chunk],
        register: Register,
        lookup: &'a Lookup<'a>,
        rest: &'a [Step<'a>],
        parked: Parked,
    ) -> Flow {
        let (table, _) = self.source(lookup);
        for value in chunks::values(members) {
            self.fuel -= lookup.cost;
            self.spend()?;
            let Some(set) = table.find([value].into_iter()).filter(|set| !set.is_empty()) else { continue };
            self.registers[register] = value;
            match (set, rest) {
                (View::Flat(open), [Step::End(End::Emit { key, member: None })]) => self.emit(key, open),
                _ => set.parts().try_for_each(|part| self.run(rest, part, parked))?,
            }
        }
        Continue(())
    }

    pub(super) fn exists(&mut self, lookup: &'a Lookup<'a>, member: Option<Register>) -> bool {
        let found = self.for_rows(lookup, |machine, set| {
            machine.fuel -= search_cost(set);
            if member.is_none_or(|member| set.contains(machine.registers[member])) {
                Break(())
            } else {
                Continue(())
            }
        });
        found.is_break()
    }

    pub(super) fn subtract(
        &mut self,
        lookup: &'a Lookup<'a>,
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        let mut remaining: Option<Vec<Chunk>> = None;
        let emptied = self.for_rows(lookup, |machine, set| {
            let mut kept = machine.buffer();
            machine.fuel -= open.len() as isize / 4;
            set.remove_from(remaining.as_deref().unwrap_or(open), &mut kept);
            let is_empty = kept.is_empty();
            machine.scratch.buffers.extend(remaining.replace(kept));
            if is_empty { Break(()) } else { Continue(()) }
        });
        let flow = if emptied.is_break() {
            self.flow()
        } else {
            self.run(rest, remaining.as_deref().unwrap_or(open), parked)
        };
        self.scratch.buffers.extend(remaining);
        flow
    }
}
