//! Counts the work of a run, and stops one that has used up what it was given.

use std::ops::ControlFlow::{Break, Continue};

use super::{Flow, Machine};
use crate::datalog::store::View;

/// How much work a run may do, in the units of the planner's estimates. Past that it stops, and what it has derived
/// is right but not all.
#[derive(Clone, Copy)]
pub struct Fuel {
    pub amount: usize,
    /// Whether what goes into the head earns fuel back, so that only a run which gets nowhere is stopped.
    pub is_refunded: bool,
}

impl Fuel {
    pub const ENDLESS: Fuel = Fuel { amount: 1 << 60, is_refunded: false };

    pub fn in_all(amount: usize) -> Fuel {
        Fuel { amount: amount.min(Fuel::ENDLESS.amount), is_refunded: false }
    }

    pub fn unless_productive(amount: usize) -> Fuel {
        Fuel { is_refunded: true, ..Fuel::in_all(amount) }
    }
}

/// The fuel for a functor or a record, and for a key that goes into the head. A turn of a loop takes one.
pub(super) const FUNCTOR_COST: isize = 6;
pub(super) const EMIT_COST: isize = 10;

/// The fuel for finding a member in a set.
#[inline(always)]
pub(super) fn search_cost(set: View) -> isize {
    match set {
        View::Flat(members) => (members.len() / 4 + 1).ilog2() as isize,
        View::Paged(_) => 10,
    }
}

impl Machine<'_> {
    /// Pays for one turn of a loop.
    #[inline(always)]
    pub(super) fn spend(&mut self) -> Flow {
        self.fuel -= 1;
        self.flow()
    }

    #[inline(always)]
    pub(super) fn flow(&mut self) -> Flow {
        if self.is_exhausted() { Break(()) } else { Continue(()) }
    }

    /// Once it has said so, it stays so.
    #[inline(always)]
    pub fn is_exhausted(&mut self) -> bool {
        self.fuel < 0 && !self.refuel()
    }

    #[cold]
    fn refuel(&mut self) -> bool {
        if let Some(refunded) = &mut self.refunded {
            self.fuel += 2 * (self.outbox.load - std::mem::replace(refunded, self.outbox.load)) as isize;
        }
        if self.fuel < 0 {
            self.refunded = None;
        }
        self.fuel >= 0
    }
}
