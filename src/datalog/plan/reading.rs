//! The moves of the search that read an atom: through which layout and index, and what becomes of its sets.

use super::Prejoins;
use super::estimate::{self, CHUNK_COST, LEAST_RUNS, MEMBER_COST, Statistics};
use super::feedback::{Access, Usage};
use super::search::{Search, column_mask};
use super::state::{Action, Bounds, Open, State, only_at};
use super::step::SetUse;
use crate::datalog::program::{Atom, Compare, Comparison, Literal, Term, VariableId};
use crate::datalog::store::{IndexKey, Positions, key_column};
use crate::datalog::value::Kind;

/// A relation of one column is one set, but what is new in it comes in pieces, and a scan is paid for each.
const PIECES: f64 = 64.0;

/// The share of a column's values that is taken to pass one bound.
const SHARE_PAST_BOUND: f64 = 0.4;

/// How many values a `min` or a `max` is taken to try, best first, before it finds a solution.
const TRIED_FOR_BEST: f64 = 4.0;

/// A cost that is multiplied by this is paid only where there is no other way.
const PROHIBITIVE: f64 = 1e4;

impl Bounds {
    /// How many of so many values are read.
    fn thinned(&self, count: f64) -> f64 {
        let inside = match self.comparisons.len() {
            0 => count,
            1 => (count * SHARE_PAST_BOUND).max(count.min(1.0)),
            // Two bounds mostly make a window, which does not widen as the data grow.
            _ => count.min(count.cbrt()),
        };
        if self.stops_soon { inside.min(TRIED_FOR_BEST) } else { inside }
    }
}

impl Search<'_, '_> {
    /// Adds a successor for each way to read an atom.
    pub fn read(
        &self,
        state: &State,
        position: usize,
        atom: &Atom,
        negated: bool,
        successors: &mut Vec<State>,
    ) {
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
        let mut entry = self.entry(&next, position);
        let runs = entry.runs;
        let key = (0..atom.terms.len() - 1).map(|at| (at, atom.terms[key_column(at, set_column)]));
        let known: Positions = key.clone().filter(|&(_, term)| next.knows(term)).map(|(at, _)| at).collect();
        let binds = key.filter_map(|(_, term)| term.variable().filter(|_| !next.knows(term)));
        let binds: smallvec::SmallVec<[VariableId; 4]> = binds.collect();
        let once = matches!(set, SetUse::Ignore | SetUse::Test(()))
            && !binds.iter().any(|&variable| self.is_needed_after(state, position, variable));
        let is_enumerated = |column| !once && (column != set_column || set != SetUse::Ignore);
        entry.usage.enumerated = column_mask((0..atom.terms.len()).map(is_enumerated)) & !entry.usage.known;

        let is_delta = self.goal.delta == Some(position);
        let bounds_of = |column| {
            self.bounds(&next, atom, column, matches!(set, SetUse::Test(()) | SetUse::Intersect))
                .filter(|_| !is_delta)
        };
        let set_range = bounds_of(set_column).filter(|_| set == SetUse::Open);
        let hit_chance = |positions: &[usize]| {
            let each = |&at: &usize| self.hit_chance(state, statistics, atom, key_column(at, set_column));
            positions.iter().map(each).fold(1.0, f64::min)
        };
        let rows_by = |positions: &[usize]| {
            statistics.rows_matching(atom, set_column, positions) * hit_chance(positions)
        };
        let lookups = if state.last.is_none() { runs } else { runs.max(LEAST_RUNS) };
        let leaves_set = next.open.is_some() || set == SetUse::Open;
        let costed = |index: IndexKey, range: Option<Bounds>| {
            let mut rows = rows_by(&index.positions);
            if let Some(range) = range.as_ref().filter(|_| index.ordered_by.is_some()) {
                rows = range.thinned(rows);
            }
            let usage = Usage {
                bounds: range.as_ref().map_or(0, |range| 1 + range.comparisons.len()),
                ..entry.usage
            };
            let access = Access { set_column, index, leaves_set };
            let seen = self.observed(usage, &access).map_or(0.0, |seen| seen.work - seen.runs);
            let each = (estimate::lookup_cost(&access.index, layout.rows) + rows).max(seen);
            let mut building = statistics.build_cost(set_column, &access.index);
            // A join that was computed for this rule has the layout that the rule needs.
            if building > self.building_limit
                || Prejoins::has(atom.relation) && set_column != statistics.primary
            {
                building *= PROHIBITIVE;
            }
            (building + lookups * each, access.index, range, usage)
        };
        let (cost, index, range, usage) = if is_delta {
            (layout.rows, IndexKey::default(), None, entry.usage)
        } else {
            let hashed =
                statistics.usable_indexes(set_column, &known).map(|index| costed(index, set_range.clone()));
            let ordered = (0..atom.terms.len() - 1).filter_map(|at| {
                let range = bounds_of(key_column(at, set_column))?;
                Some(costed(IndexKey { positions: known.clone(), ordered_by: Some(at) }, Some(range)))
            });
            // The rows that a range leaves out also save the steps that would reject them.
            let with_rejection = |(cost, index, ..): &(f64, IndexKey, _, _)| {
                cost + if index.ordered_by.is_some() { 0.0 } else { lookups * rows_by(&known) }
            };
            let best_hashed = hashed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a scan is always possible");
            ordered
                .fold(best_hashed, |best, other| if other.0 < with_rejection(&best) { other } else { best })
        };
        entry.usage = usage;
        next.cost += cost;
        let mut matches = rows_by(&known);
        if let Some(range) = range.as_ref().filter(|range| range.column != set_column) {
            matches = range.thinned(matches);
        }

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
                let pieces = if is_delta && atom.terms.len() == 1 { PIECES } else { 1.0 };
                matches *= pieces;
                let range = range.as_ref().filter(|range| range.column == set_column);
                let read = |all: f64| range.map_or(all / pieces, |range| range.thinned(all)).max(1.0);
                let [size, chunks] = [layout.set_size, layout.set_chunks].map(read);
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
        self.finish(next, entry, Action::Read { set_column, index, set, once, range })
    }

    /// What limits a column whose variable has no value yet: comparisons with what is known, or a `min` or a `max`.
    fn bounds(&self, state: &State, atom: &Atom, column: usize, tests_set: bool) -> Option<Bounds> {
        let term = atom.terms[column];
        let variable =
            term.variable().filter(|&id| !state.knows(term) && !state.sets().contains(&Some(id)))?;
        let extreme = self.goal.extreme.filter(|&(target, ..)| target == variable);
        let mut order = extreme.map(|(.., kind)| kind);
        let is_bound = |&position: &usize| match self.goal.literals[position] {
            Literal::Compare(Compare { comparison: Comparison::Equal | Comparison::NotEqual, .. }) => false,
            Literal::Compare(Compare {
                kind: kind @ (Kind::Number | Kind::Unsigned | Kind::Float),
                sides,
                ..
            }) => sides.iter().any(|&side| state.knows(side)) && order.get_or_insert(*kind) == kind,
            _ => false,
        };
        let comparisons: Positions = self.occurrences[variable.index()]
            .iter()
            .map(|&(position, _)| position)
            .filter(is_bound)
            .collect();
        let is_best_first = extreme.is_some();
        let is_comparison = |position: usize| matches!(self.goal.literals[position], Literal::Compare(_));
        let stops_soon =
            is_best_first && !tests_set && state.done.zeroes().filter(|&at| !is_comparison(at)).count() == 1;
        (is_best_first || !comparisons.is_empty()).then_some(Bounds {
            column,
            comparisons,
            is_best_first,
            stops_soon,
        })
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
