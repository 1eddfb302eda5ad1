//! A negated conjunction, a set at a time. Its body lists the values for which it has a solution, and those are taken
//! from the open set.

use std::ops::ControlFlow::Continue;

use super::{Flow, Machine, NOTHING, Parked};
use crate::datalog::plan::{Register, Step};
use crate::datalog::store::{Chunk, chunks};

impl<'a> Machine<'a> {
    #[inline(never)]
    pub(super) fn exclude(
        &mut self,
        inner: &'a [Step<'a>],
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        self.fuel -= 1 + open.len() as isize / 4;
        self.scratch.remaining.clear();
        self.scratch.remaining.extend_from_slice(open);
        self.run(inner, &[], NOTHING)?;

        let spare = self.buffer();
        let mut remaining = std::mem::replace(&mut self.scratch.remaining, spare);
        remaining.retain(|chunk| chunk.bits != 0);
        let flow = if remaining.is_empty() { Continue(()) } else { self.run(rest, &remaining, parked) };
        self.scratch.buffers.push(remaining);
        flow
    }

    #[inline(never)]
    pub(super) fn take_away(&mut self, member: Option<Register>, open: &[Chunk]) {
        let single = member.map(|member| Chunk::of(self.registers[member]));
        let taken = single.as_ref().map_or(open, std::slice::from_ref);
        self.fuel -= 1 + chunks::clear_bits(&mut self.scratch.remaining, taken) as isize / 2;
    }
}
