//! What an observer sees of a run, after each statement.

use super::Frame;
use super::memory::{Memory, Site};
use crate::ir::VariableId;

/// A statement that has just run.
pub struct Step<'a> {
    /// Its place among all statements, in the order of the program.
    pub statement: usize,
    /// The place of the function's first variable among all variables.
    pub(super) first_variable: usize,
    pub(super) results: &'a [VariableId],
    pub(super) frame: &'a Frame<'a>,
    pub(super) memory: &'a Memory,
}

impl Step<'_> {
    /// The number or address that it has assigned.
    pub fn result(&self) -> Option<i128> {
        self.frame.variables[*self.results.first()?].scalar().ok()
    }

    /// What a variable of this function holds. It is named by its place among all variables of the program.
    pub fn variable(&self, position: usize) -> Option<i128> {
        self.frame.variables.raw.get(position.checked_sub(self.first_variable)?)?.scalar().ok()
    }

    /// The number of the object that an address points into, unless that is gone, and what made it.
    pub fn object(&self, address: i128) -> Option<(usize, &Site)> {
        self.memory.object(address)
    }

    /// The numbers of all objects that there are now, in rising order.
    pub fn objects(&self) -> impl Iterator<Item = usize> {
        self.memory.objects()
    }

    /// The addresses that an object holds.
    pub fn pointers_in(&self, object: usize) -> Vec<i128> {
        self.memory.pointers_in(object)
    }
}
