//! The worklist of rows that have gained tuples. It yields them level by level, and iterates each loop until it is
//! stable before it goes on to what follows the loop.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use fixedbitset::FixedBitSet;

use super::order::Rank;
use crate::datalog::store::RowId;

/// A relation's turn within a level, and its row.
type Task = (u32, RowId);

pub struct Worklist {
    level: u32,
    /// The rows of this level, for each turn.
    queues: Vec<VecDeque<RowId>>,
    waiting_turns: FixedBitSet,
    turn: usize,
    /// The turns that come only when no other is waiting at this level.
    pub last_turns: FixedBitSet,
    /// For each level, and the levels that have any.
    ahead: Vec<Vec<Task>>,
    levels_ahead: BinaryHeap<Reverse<u32>>,
    /// Each after the level past which to go back to it, and its own.
    behind: BinaryHeap<Reverse<(u32, u32, Task)>>,
}

impl Worklist {
    pub fn new(turns: usize) -> Self {
        Worklist {
            level: 0,
            queues: vec![VecDeque::new(); turns],
            waiting_turns: FixedBitSet::with_capacity(turns),
            turn: 0,
            last_turns: FixedBitSet::with_capacity(turns),
            ahead: Vec::new(),
            levels_ahead: BinaryHeap::new(),
            behind: BinaryHeap::new(),
        }
    }

    #[inline]
    pub fn push(&mut self, Rank { level, loop_end }: Rank, turn: usize, row: RowId) {
        if level == self.level {
            self.queues[turn].push_back(row);
            self.waiting_turns.insert(turn);
        } else if level > self.level {
            self.push_ahead(level, (turn as u32, row));
        } else {
            // Where the steps foresee no way back, it waits for the end of the sweep.
            let due = if loop_end >= self.level { loop_end } else { u32::MAX };
            self.behind.push(Reverse((due, level, (turn as u32, row))));
        }
    }

    #[inline]
    fn push_ahead(&mut self, level: u32, task: Task) {
        if self.ahead.len() <= level as usize {
            self.ahead.resize(level as usize + 1, Vec::new());
        }
        if self.ahead[level as usize].is_empty() {
            self.levels_ahead.push(Reverse(level));
        }
        self.ahead[level as usize].push(task);
    }

    /// The next turn, and its rows. Those that the caller leaves there come up again.
    #[inline]
    pub fn next(&mut self) -> Option<(usize, &mut VecDeque<RowId>)> {
        self.waiting_turns.set(self.turn, !self.queues[self.turn].is_empty());
        let early = || self.waiting_turns.difference(&self.last_turns);
        let later = early().find(|&turn| turn > self.turn);
        self.turn = match later.or_else(|| early().next()).or_else(|| self.waiting_turns.minimum()) {
            Some(turn) => turn,
            None => self.advance()?,
        };
        Some((self.turn, &mut self.queues[self.turn]))
    }

    fn advance(&mut self) -> Option<usize> {
        if let Some(&Reverse((due, ..))) = self.behind.peek()
            && self.levels_ahead.peek().is_none_or(|&Reverse(next)| next > due)
        {
            while let Some(&Reverse((_, level, task))) = self.behind.peek().filter(|first| first.0.0 == due) {
                self.behind.pop();
                self.push_ahead(level, task);
            }
        }
        self.level = self.levels_ahead.pop().map_or(0, |Reverse(level)| level);
        for (turn, row) in self.ahead.get_mut(self.level as usize)?.drain(..) {
            self.queues[turn as usize].push_back(row);
            self.waiting_turns.insert(turn as usize);
        }
        self.waiting_turns.minimum()
    }
}
