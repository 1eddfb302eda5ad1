//! A growable list that is stored in segments of equal size. Growing never moves its elements, and a freed segment
//! can be reused by any other list.

use std::ops::{Index, IndexMut};

use crate::datalog::store::parallel;

/// Rows in a segment.
pub const SIZE: usize = parallel::threshold(1024, 4);

#[derive(Debug)]
pub struct Segments<T> {
    /// The items in a row.
    width: usize,
    rows: usize,
    segments: Vec<Vec<T>>,
}

impl<T> Segments<T> {
    pub fn new(width: usize) -> Self {
        Segments { width, rows: 0, segments: Vec::new() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        if self.rows.is_multiple_of(SIZE) {
            self.add_segment();
        }
        let last = &mut self.segments[self.rows / SIZE];
        row.into_iter().for_each(|item| last.push(item));
        self.rows += 1;
    }

    /// The first starts small, since most lists stay so.
    #[cold]
    fn add_segment(&mut self) {
        self.segments.push(Vec::with_capacity(self.width * if self.rows == 0 { 4 } else { SIZE }));
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.segments[row / SIZE][row % SIZE * self.width..][..self.width]
    }
}

/// Of rows of one item.
impl<T> Index<usize> for Segments<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, row: usize) -> &T {
        &self.segments[row / SIZE][row % SIZE]
    }
}

impl<T> IndexMut<usize> for Segments<T> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut T {
        &mut self.segments[row / SIZE][row % SIZE]
    }
}

impl<T> Default for Segments<T> {
    fn default() -> Self {
        Segments::new(1)
    }
}
