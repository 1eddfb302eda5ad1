//! A partial plan during the search: the literals chosen so far, the variables that are sets, and the estimated
//! cost.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::estimate::{CHUNK_COST, INSERT_COST, MEMBER_COST, SWAP_COST};
use super::feedback::Site;
use super::step::SetUse;
use crate::datalog::program::{Atom, Literal, Term, VariableId};
use crate::datalog::store::{IndexKey, Positions};

/// A partial plan, with an estimate of what it costs and of how many solutions it has.
#[derive(Clone)]
pub struct State {
    pub done: FixedBitSet,
    pub bound: FixedBitSet,
    pub open: Option<Open>,
    pub parked: Option<Open>,
    /// What has been done to those two since the last move.
    pub shifts: Shifts,
    pub solutions: f64,
    pub cost: f64,
    pub last: Option<Rc<Move>>,
}

#[derive(Clone, Copy)]
pub struct Open {
    pub variable: VariableId,
    pub size: f64,
    pub chunks: f64,
}

#[derive(Clone, Copy)]
pub enum Shift {
    /// Go through the open variable value by value.
    Expand(VariableId),
    Swap,
}

pub type Shifts = smallvec::SmallVec<[Shift; 4]>;

pub struct Move {
    pub literal: usize,
    /// These come first.
    pub shifts: Shifts,
    pub action: Action,
    pub runs: f64,
    pub site: Site,
    /// Whether a set is open and whether one is parked, before the literal and after it.
    pub sets: [[bool; 2]; 2],
    pub earlier: Option<Rc<Move>>,
}

pub enum Action {
    /// For a negation, `Intersect` means to subtract.
    Read {
        set_column: usize,
        index: IndexKey,
        set: SetUse<()>,
        once: bool,
        range: Option<Bounds>,
    },
    /// A comparison that the range of an earlier read has seen to.
    Nothing,
    /// Compare the open set as a whole. It is this side of the comparison.
    Narrow(usize),
    /// Take from the open set, which is this variable's, all values for which a negated body has a solution.
    Exclude(VariableId),
    Evaluate,
}

/// What limits the values of a column that is read in order.
#[derive(Clone)]
pub struct Bounds {
    pub column: usize,
    /// The places of comparisons among the literals.
    pub comparisons: Positions,
    /// Whether the column is the target of a `min` or a `max`.
    pub is_best_first: bool,
    /// Whether nothing but comparisons can reject a value, so that one of the first is likely to win.
    pub stops_soon: bool,
}

impl State {
    /// How many combinations of values its solutions stand for.
    pub fn tuples(&self) -> f64 {
        self.solutions * [self.open, self.parked].iter().flatten().map(|set| set.size).product::<f64>()
    }

    /// Whether the set that was read last lies in a range which that comparison has set.
    pub fn has_applied(&self, comparison: usize) -> bool {
        let mut moves = std::iter::successors(self.last.as_deref(), |step| step.earlier.as_deref());
        moves.any(|step| match &step.action {
            Action::Read { set_column, range: Some(range), .. } => {
                range.column == *set_column && range.comparisons.contains(&comparison)
            }
            _ => false,
        })
    }

    pub fn open_variable(&self) -> Option<VariableId> {
        self.open.map(|open| open.variable)
    }

    pub fn sets(&self) -> [Option<VariableId>; 2] {
        [self.open, self.parked].map(|set| set.map(|set| set.variable))
    }

    pub fn moves(&self) -> Vec<&Move> {
        let mut moves: Vec<&Move> =
            std::iter::successors(self.last.as_deref(), |step| step.earlier.as_deref()).collect();
        moves.reverse();
        moves
    }

    /// Whether the open set can go into the head as it is.
    pub fn fills(&self, head: &Atom, set_column: usize) -> bool {
        self.open_variable().is_some_and(|open| only_at(head, open, set_column))
    }

    pub fn cost_to_emit(&self, head: &Atom, set_column: usize) -> f64 {
        if self.parked.is_some() {
            // The key then changes with every solution, so none can be put together with the one before.
            return self.cost
                + 2.0
                    * (self
                        .unparked(|variable| only_at(head, variable, set_column))
                        .cost_to_emit(head, set_column)
                        - self.cost);
        }
        let each = match self.open {
            Some(open) if self.fills(head, set_column) => INSERT_COST + 2.0 * CHUNK_COST * open.chunks,
            Some(open) => (INSERT_COST + MEMBER_COST) * open.size,
            None => INSERT_COST + MEMBER_COST,
        };
        self.cost + self.solutions * each
    }

    pub fn cost_per_run(&self, runs: f64) -> f64 {
        self.outlook() / runs
    }

    /// The cost so far, and something for the work that is sure to follow.
    pub fn outlook(&self) -> f64 {
        let each = self.open.map_or(0.0, |open| CHUNK_COST * (open.chunks + open.size / 4.0));
        self.cost + self.solutions * (2.0 + each) * self.parked.map_or(1.0, |parked| parked.size.sqrt())
    }

    pub fn knows(&self, term: Term) -> bool {
        match term {
            Term::Variable(variable) => self.bound.contains(variable.index()),
            Term::Constant(_) => true,
            Term::Any => false,
        }
    }

    /// A copy in which to make a move, with the open variable expanded if asked.
    pub fn branch(&self, expand: bool) -> State {
        let mut next = self.clone();
        if let Some(open) = next.open.take_if(|_| expand) {
            next.bound.insert(open.variable.index());
            next.solutions *= open.size;
            next.cost += next.solutions * MEMBER_COST;
            next.shifts.push(Shift::Expand(open.variable));
        }
        next
    }

    pub fn swapped(mut self) -> State {
        std::mem::swap(&mut self.open, &mut self.parked);
        self.shifts.push(Shift::Swap);
        self.cost += self.solutions * SWAP_COST;
        self
    }

    /// With nothing parked. Of two sets, the parked one is kept only if it is preferred.
    pub fn unparked(&self, is_preferred: impl Fn(VariableId) -> bool) -> State {
        match self.parked {
            None => self.clone(),
            Some(parked) if self.open.is_none() || is_preferred(parked.variable) => {
                self.branch(true).swapped()
            }
            Some(_) => self.clone().swapped().branch(true).swapped(),
        }
    }

    /// In which a literal can be evaluated, if that needs the parked variable.
    pub fn resumed_for(&self, literal: &Literal) -> Option<State> {
        let is_needed = |set: &Open| literal.variables().any(|variable| variable == set.variable);
        let parked = self.parked.filter(is_needed)?;
        Some(match self.open.filter(is_needed) {
            Some(open) => self.unparked(|_| parked.size > open.size),
            None => self.clone().swapped(),
        })
    }
}

pub fn only_at(atom: &Atom, variable: VariableId, column: usize) -> bool {
    atom.terms.iter().enumerate().all(|(at, &term)| (term == Term::Variable(variable)) == (at == column))
}
