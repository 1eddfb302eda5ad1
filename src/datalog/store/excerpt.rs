//! An excerpt is a second layout that has only some of a growing relation's rows. Every insertion pays for a second
//! layout tuple by tuple, so it should leave out the rows that its rule cannot join.

use std::sync::Arc;

use super::{Set, Table, key_position};
use crate::datalog::value::Value;

/// The rows whose value in a column of the primary layout's key is one of these.
#[derive(Clone, Debug)]
pub struct Selection {
    pub column: usize,
    pub values: Arc<Set>,
}

impl Selection {
    #[inline]
    pub(super) fn has_row(&self, key: &[Value], set_column: usize) -> bool {
        self.values.view().contains(key[key_position(self.column, set_column)])
    }
}

/// It has all the selected tuples of its relation, and may have others.
#[derive(Debug)]
pub(super) struct Excerpt {
    pub selection: Selection,
    pub table: Table,
}

impl Excerpt {
    pub fn is_for(&self, selection: &Selection, set_column: usize) -> bool {
        let own = &self.selection;
        (self.table.set_column, own.column) == (set_column, selection.column)
            && Arc::ptr_eq(&own.values, &selection.values)
    }
}

/// One of a relation's tables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayoutId {
    /// All tuples, with the sets in this column.
    Whole(usize),
    Excerpt(usize),
}
