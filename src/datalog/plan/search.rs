//! A beam search over the orders in which a body's literals can be evaluated, and over how each is read.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::Planner;
use super::estimate::{CHUNK_COST, MEMBER_COST, Positions, Statistics};
use super::state::{Action, Move, Open, Shifts, State, only_at};
use super::step::SetUse;
use crate::datalog::program::{Atom, Compare, Comparison, Literal, Term, VariableId};
use crate::datalog::store::key_column;
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

/// Over relations of fewer tuples, a wide search would take longer than a poor plan.
const SMALL: usize = crate::datalog::store::parallel::threshold(2000, 20);

/// A relation of one column is one set, but what is new in it comes in pieces, and a scan is paid for each.
const PIECES: f64 = 64.0;

pub struct Goal<'p> {
    pub literals: Vec<&'p Literal>,
    /// The variables that have values at the start. Its length is the rule's number of variables.
    pub bound: FixedBitSet,
    /// The variables that are wanted at the end.
    pub results: FixedBitSet,
    pub delta: Option<usize>,
    /// How often the whole is expected to run.
    pub runs: f64,
}

/// The best complete states, cheapest first.
pub fn search(planner: Planner, goal: &Goal) -> Vec<State> {
    let search = Search::new(planner, goal);
    let largest = search.statistics.iter().flatten().map(|known| known.tuples).fold(0, usize::max);
    let width = match goal.literals.len() {
        _ if largest < SMALL => 1,
        ..=8 => 24,
        9..=24 => 6,
        _ => 1,
    };
    let done = FixedBitSet::with_capacity(goal.literals.len());
    let mut beam = vec![State {
        done,
        bound: goal.bound.clone(),
        open: None,
        parked: None,
        shifts: Shifts::new(),
        solutions: goal.runs,
        cost: 0.0,
        last: None,
    }];
    for _ in &goal.literals {
        let mut successors = Vec::new();
        beam.drain(..).for_each(|state| search.extend(&state, &mut successors));
        successors.sort_by(|a, b| a.outlook().total_cmp(&b.outlook()));
        for state in successors {
            let is_like = |kept: &State| kept.sets() == state.sets() && kept.done == state.done;
            if beam.len() < width && !beam.iter().any(is_like) {
                beam.push(state);
            }
        }
    }
    beam
}

struct Search<'g, 'p> {
    goal: &'g Goal<'p>,
    /// For each literal that reads a relation.
    statistics: Vec<Option<Statistics>>,
    /// For each variable, the literals that have it, with the number of its values there.
    occurrences: Vec<Vec<(usize, f64)>>,
    /// The functors whose values no other goal needs. They run last, for actual solutions only.
    postponed: FixedBitSet,
}

impl<'g, 'p> Search<'g, 'p> {
    fn new(planner: Planner, goal: &'g Goal<'p>) -> Self {
        let mut occurrences = vec![Vec::new(); goal.bound.len()];
        let mut statistics = Vec::new();
        for (position, literal) in goal.literals.iter().enumerate() {
            let known = match literal {
                Literal::Atom(atom) | Literal::Negation(atom) => {
                    let (relation, member) = planner.relation(atom.relation);
                    Some(Statistics::of(relation, member.is_some(), planner.scale))
                }
                _ => None,
            };
            for (column, term) in literal.terms().enumerate() {
                let values = known
                    .as_ref()
                    .filter(|_| matches!(literal, Literal::Atom(_)))
                    .map(|known| known.distinct[column]);
                if let Term::Variable(variable) = term {
                    occurrences[variable.index()].push((position, values.unwrap_or(f64::INFINITY)));
                }
            }
            statistics.push(known);
        }
        let mut postponed = FixedBitSet::with_capacity(goal.literals.len());
        for (position, literal) in goal.literals.iter().enumerate().rev() {
            if let Some(Term::Variable(result)) = computed(literal) {
                let is_later_argument = |other: usize| {
                    postponed.contains(other) && computed(goal.literals[other]) != computed(literal)
                };
                let unneeded = occurrences[result.index()]
                    .iter()
                    .all(|&(other, _)| other == position || is_later_argument(other));
                postponed.set(position, unneeded && !goal.bound.contains(result.index()));
            }
        }
        Search { goal, statistics, occurrences, postponed }
    }

    fn extend(&self, state: &State, successors: &mut Vec<State>) {
        let has_value = |variable: VariableId| {
            state.bound.contains(variable.index()) || state.sets().contains(&Some(variable))
        };
        let only_postponed_remain = state.done.zeroes().all(|position| self.postponed.contains(position));
        let ready = state.done.zeroes().filter(|&position| {
            self.goal.delta.is_none_or(|delta| delta == position || state.done.contains(delta))
                && (only_postponed_remain || !self.postponed.contains(position))
                && self.goal.literals[position].is_ready(has_value)
        });
        let first = successors.len();
        for position in ready {
            let literal = self.goal.literals[position];
            let resumed = state.resumed_for(literal);
            let state = resumed.as_ref().unwrap_or(state);
            let touches_open = literal.variables().any(|variable| Some(variable) == state.open_variable());
            match literal {
                Literal::Atom(atom) => self.read(state, position, atom, false, successors),
                Literal::Negation(atom) => self.read(state, position, atom, true, successors),
                Literal::Compare(compare) if let Some(side) = narrowing_side(state, compare) => {
                    if state.shifts.len() > 1 {
                        successors.push(self.narrow(state, position, compare, side));
                        continue;
                    }
                    successors.truncate(first);
                    return successors.push(self.narrow(state, position, compare, side));
                }
                _ => {
                    let next = self.evaluate(state, position, touches_open);
                    // What is cheap and cannot multiply the solutions is never better done later.
                    if only_postponed_remain || !touches_open && is_cheap(literal) {
                        successors.truncate(first);
                        return successors.push(next);
                    }
                    successors.push(next);
                }
            }
        }
    }

    fn is_needed_after(&self, state: &State, position: usize, variable: VariableId) -> bool {
        let later = |&(other, _): &(usize, f64)| other != position && !state.done.contains(other);
        self.goal.results.contains(variable.index()) || self.occurrences[variable.index()].iter().any(later)
    }

    fn finish(&self, mut next: State, position: usize, runs: f64, action: Action) -> State {
        let shifts = std::mem::take(&mut next.shifts);
        let earlier = next.last.take();
        next.last = Some(Rc::new(Move { literal: position, shifts, action, runs, earlier }));
        next.done.insert(position);
        next.solutions = next.solutions.clamp(1.0, 1e100);
        if next.open_variable().is_some_and(|open| !self.is_needed_after(&next, position, open)) {
            next.open = None;
        }
        next
    }

    fn narrow(&self, state: &State, position: usize, compare: &Compare, side: usize) -> State {
        let mut next = state.clone();
        if let Some(open) = &mut next.open {
            next.cost += next.solutions * (0.5 + CHUNK_COST * open.chunks);
            let share = if compare.comparison == Comparison::NotEqual { 1.0 } else { 0.5 };
            (open.size, open.chunks) = ((open.size * share).max(1.0), (open.chunks * share).max(1.0));
        }
        self.finish(next, position, state.solutions, Action::Narrow(side))
    }

    fn evaluate(&self, state: &State, position: usize, expand: bool) -> State {
        let literal = self.goal.literals[position];
        let mut next = state.branch(expand);
        let runs = next.solutions;
        let only_tests = literal.terms().all(|term| next.knows(term));
        let (cost, solutions) = match literal {
            Literal::Aggregate(_) => (20.0, 1.0),
            Literal::Compare(Compare { comparison: Comparison::NotEqual, .. }) => (0.3, 1.0),
            Literal::Apply(apply) if apply.functor != Functor::Range && !is_cheap(literal) => (10.0, 1.0),
            _ if is_cheap(literal) => (0.5, 1.0),
            _ => (50.0, 100.0),
        };
        next.cost += runs * cost;
        next.solutions *= if only_tests { 0.6 } else { solutions };
        next.bound.extend(literal.variables().map(VariableId::index));
        self.finish(next, position, runs, Action::Evaluate)
    }

    /// Adds a successor for each way to read an atom.
    fn read(&self, state: &State, position: usize, atom: &Atom, negated: bool, successors: &mut Vec<State>) {
        let statistics = self.statistics[position].as_ref().expect("an atom has statistics");
        let open = state.open_variable();
        let has_open = open.is_some_and(|open| atom.terms.contains(&Term::Variable(open)));
        // Among equals the first is kept, and lookups by leading columns are the commonest.
        for set_column in (0..atom.terms.len()).rev() {
            if self.goal.delta == Some(position) && set_column != statistics.primary {
                continue;
            }
            let mut add = |expand, set| {
                successors
                    .push(self.scan(state, Reading { position, atom, negated, set_column, expand, set }));
            };
            let term = atom.terms[set_column];
            match term {
                Term::Any => add(has_open, SetUse::Ignore),
                Term::Variable(variable) if only_at(atom, variable, set_column) && !state.knows(term) => {
                    if open == Some(variable) {
                        add(false, SetUse::Intersect);
                    } else if !self.is_needed_after(state, position, variable) {
                        add(has_open, SetUse::Ignore);
                    } else {
                        add(open.is_some(), SetUse::Open);
                        if open.is_some() && !has_open {
                            add(false, SetUse::Each(()));
                            if state.parked.is_none() {
                                let reading = Reading {
                                    position,
                                    atom,
                                    negated,
                                    set_column,
                                    expand: false,
                                    set: SetUse::Open,
                                };
                                successors.push(self.scan(&state.clone().swapped(), reading));
                            }
                        }
                    }
                }
                _ => add(has_open, SetUse::Test(())),
            }
        }
    }

    fn scan(&self, state: &State, reading: Reading) -> State {
        let Reading { position, atom, negated, set_column, expand, set } = reading;
        let statistics = self.statistics[position].as_ref().expect("an atom has statistics");
        let layout = &statistics.layouts[set_column];
        let mut next = state.branch(expand);
        let runs = next.solutions;
        let key = (0..atom.terms.len() - 1).map(|at| (at, atom.terms[key_column(at, set_column)]));
        let known: Positions = key.clone().filter(|&(_, term)| next.knows(term)).map(|(at, _)| at).collect();

        // Estimates shrink with every join, and trusting a tiny one would scan a whole table in a loop.
        let lookups = if state.last.is_none() { runs } else { runs.max(50.0) };
        let hit_chance = |positions: &[usize]| {
            let each = |&at: &usize| self.hit_chance(state, statistics, atom, key_column(at, set_column));
            positions.iter().map(each).fold(1.0, f64::min)
        };
        let (index, cost) = if self.goal.delta == Some(position) {
            (Positions::new(), layout.rows)
        } else {
            statistics.best_index(atom, set_column, &known, lookups, hit_chance)
        };
        next.cost += cost;
        let mut matches = statistics.rows_matching(atom, set_column, &known) * hit_chance(&known);

        let binds = key.filter_map(|(_, term)| term.variable().filter(|_| !next.knows(term)));
        let binds: smallvec::SmallVec<[VariableId; 4]> = binds.collect();
        let once = matches!(set, SetUse::Ignore | SetUse::Test(()))
            && !binds.iter().any(|&variable| self.is_needed_after(state, position, variable));
        next.bound.extend(binds.iter().map(|variable| variable.index()));
        let member = atom.terms[set_column].variable();
        match (set, member, &mut next.open) {
            (SetUse::Test(()), ..) => {
                next.cost += runs * matches * MEMBER_COST;
                let share = layout.set_size / statistics.distinct[set_column];
                // If the key is known, the member is likely to have come from the same data.
                matches *= share.clamp(if known.is_empty() { 0.0 } else { 0.1f64.min(1.0 / matches) }, 1.0);
            }
            (SetUse::Each(()), Some(variable), _) => {
                matches *= layout.set_size;
                next.cost += runs * matches * MEMBER_COST;
                next.bound.insert(variable.index());
            }
            (SetUse::Open, Some(variable), open) => {
                let pieces =
                    if self.goal.delta == Some(position) && atom.terms.len() == 1 { PIECES } else { 1.0 };
                matches *= pieces;
                let [size, chunks] = [layout.set_size, layout.set_chunks].map(|all| (all / pieces).max(1.0));
                *open = Some(Open { variable, size, chunks });
            }
            (SetUse::Intersect, _, Some(open)) if negated => {
                next.cost += runs * matches * (1.0 + CHUNK_COST * open.chunks)
            }
            (SetUse::Intersect, _, Some(open)) => {
                open.chunks = open.chunks.min(layout.set_chunks);
                open.size = (open.size.min(layout.set_size) * 0.7).max(1.0);
                next.cost += runs * matches * (1.0 + 2.0 * CHUNK_COST * open.chunks);
            }
            _ => {}
        }
        next.solutions *= if negated {
            0.8
        } else if once {
            matches.min(0.8)
        } else {
            matches
        };
        self.finish(next, position, runs, Action::Read { set_column, index, set, once })
    }

    /// The chance that a column has the value at hand, going by how many values its variable ranges over.
    fn hit_chance(&self, state: &State, statistics: &Statistics, atom: &Atom, column: usize) -> f64 {
        let Term::Variable(variable) = atom.terms[column] else { return 1.0 };
        let seen =
            self.occurrences[variable.index()].iter().filter(|(literal, _)| state.done.contains(*literal));
        let range = seen.map(|&(_, values)| values).fold(f64::INFINITY, f64::min);
        if range.is_finite() { (statistics.distinct[column] / range).clamp(0.02, 1.0) } else { 1.0 }
    }
}

/// One way to read an atom.
struct Reading<'a> {
    position: usize,
    atom: &'a Atom,
    negated: bool,
    set_column: usize,
    expand: bool,
    set: SetUse<()>,
}

/// What a functor or a record gives.
fn computed(literal: &Literal) -> Option<Term> {
    literal.result().filter(|_| !matches!(literal, Literal::Aggregate(_)))
}

fn is_cheap(literal: &Literal) -> bool {
    match literal {
        Literal::Apply(apply) => !matches!(
            apply.functor,
            Functor::Range | Functor::External(_) | Functor::Match | Functor::Cat | Functor::Autoinc
        ),
        other => matches!(other, Literal::Compare(_) | Literal::Record(_)),
    }
}

/// The side on which the open variable stands, if the comparison keeps runs of bits.
fn narrowing_side(state: &State, compare: &Compare) -> Option<usize> {
    let open = Term::Variable(state.open_variable()?);
    let follows_bits = match compare.kind {
        Kind::Number | Kind::Unsigned => true,
        Kind::Float => false,
        _ => matches!(compare.comparison, Comparison::Equal | Comparison::NotEqual),
    };
    (0..2).find(|&side| follows_bits && compare.sides[side] == open && state.knows(compare.sides[1 - side]))
}
