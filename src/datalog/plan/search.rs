//! A beam search over the orders in which a body's literals can be evaluated, and over how each is read.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Planner;
use super::estimate::{CHUNK_COST, Statistics};
use super::feedback::{Access, Feedback, Site, Usage, Yield};
use super::state::{Action, Move, Shifts, State};
use crate::datalog::program::{Aggregate, Aggregator, Compare, Comparison, Literal, Term, VariableId};
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

/// Over relations of fewer tuples, a wide search would take longer than a poor plan.
const SMALL: usize = crate::datalog::store::parallel::threshold(2000, 20);

/// A search takes about this much work, times its width and the square of the literals. It can save no more than
/// the greedy plan costs.
const SEARCH_COST: f64 = crate::datalog::store::parallel::threshold(120, 1) as f64;

/// How often the values that a negated body excludes are taken to be listed.
const EXCLUSION_RUNS: f64 = 100_000.0;

pub struct Goal<'p> {
    pub literals: Vec<&'p Literal>,
    /// The variables that have values at the start. Its length is the rule's number of variables.
    pub bound: FixedBitSet,
    /// The variables that are wanted at the end.
    pub results: FixedBitSet,
    pub delta: Option<usize>,
    /// How often the whole is expected to run.
    pub runs: f64,
    /// The target of a `min` or a `max` of whole numbers, if that is all that the solutions are wanted for.
    pub extreme: Option<(VariableId, Aggregator, Kind)>,
}

impl<'p> Goal<'p> {
    /// If the aggregate says that its body has no solution: the values of one given variable for which it has one.
    /// `None` if the body cannot list those. The rule has so many variables.
    pub fn to_exclude(aggregate: &'p Aggregate, variable: VariableId, variables: usize) -> Option<Goal<'p>> {
        let Aggregate { aggregator: Aggregator::Any, result: Term::Constant(0), body, given, .. } = aggregate
        else {
            return None;
        };
        let gives_it = |literal: &Literal| {
            matches!(literal, Literal::Atom(_)) && literal.variables().any(|own| own == variable)
        };
        let only_reads =
            body.iter().all(|literal| matches!(literal, Literal::Atom(_) | Literal::Negation(_)));
        (only_reads && body.iter().any(gives_it)).then(|| {
            let mut bound = FixedBitSet::with_capacity(variables);
            bound.extend(given.iter().filter_map(|term| term.variable()).map(VariableId::index));
            bound.remove(variable.index());
            let results = [variable.index()].into_iter().collect();
            Goal {
                literals: body.iter().collect(),
                bound,
                results,
                delta: None,
                runs: EXCLUSION_RUNS,
                extreme: None,
            }
        })
    }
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
    let greedy = search.beam(1);
    let cost_of_search = SEARCH_COST * (width * goal.literals.len().pow(2)) as f64;
    if width == 1 || greedy[0].outlook() * planner.scale < cost_of_search {
        greedy
    } else {
        search.beam(width)
    }
}

pub(super) struct Search<'g, 'p> {
    pub goal: &'g Goal<'p>,
    feedback: Option<&'g Feedback>,
    is_wide: bool,
    pub building_limit: f64,
    /// For each literal that reads a relation.
    pub statistics: Vec<Option<Statistics>>,
    /// For each variable, the literals that have it, with the number of its values there.
    pub occurrences: Vec<Vec<(usize, f64)>>,
    /// The functors whose values no other goal needs. They run last, for actual solutions only.
    postponed: FixedBitSet,
    /// For a negated body and one of its variables, the work to list the values that it excludes.
    exclusions: FxHashMap<(usize, VariableId), f64>,
}

impl<'g, 'p> Search<'g, 'p> {
    fn new(planner: Planner<'_, 'g>, goal: &'g Goal<'p>) -> Self {
        let mut occurrences = vec![Vec::new(); goal.bound.len()];
        let mut statistics = Vec::new();
        for (position, literal) in goal.literals.iter().enumerate() {
            let known = match literal {
                Literal::Atom(atom) | Literal::Negation(atom) => {
                    let (relation, member) = planner.relation(atom.relation);
                    let mut known = Statistics::of(relation, member.is_some(), planner.scale);
                    if goal.delta != Some(position)
                        && let Some((selection, share)) = planner.selection(&goal.literals, atom)
                    {
                        known.allow_for_excerpts(relation, &selection, share);
                    }
                    Some(known)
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
        let mut exclusions = FxHashMap::default();
        for (position, literal) in goal.literals.iter().enumerate() {
            let Literal::Aggregate(aggregate) = literal else { continue };
            for variable in literal.variables() {
                if let Some(inner) = Goal::to_exclude(aggregate, variable, goal.bound.len()) {
                    exclusions
                        .insert((position, variable), search(planner, &inner)[0].cost_per_run(inner.runs));
                }
            }
        }
        Search {
            exclusions,
            goal,
            feedback: planner.feedback,
            is_wide: planner.is_wide,
            building_limit: planner.building_limit,
            statistics,
            occurrences,
            postponed,
        }
    }

    fn beam(&self, width: usize) -> Vec<State> {
        let goal = self.goal;
        let mut beam = vec![State {
            done: FixedBitSet::with_capacity(goal.literals.len()),
            bound: goal.bound.clone(),
            open: None,
            parked: None,
            shifts: Shifts::new(),
            solutions: goal.runs,
            cost: 0.0,
            last: None,
        }];
        let mut successors = Vec::new();
        for _ in &goal.literals {
            successors.clear();
            beam.drain(..).for_each(|state| self.extend(&state, &mut successors));
            let mut ranked = Vec::from_iter(successors.iter().map(|state| (state.outlook(), state)));
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, state) in ranked {
                let is_like = |kept: &State| kept.sets() == state.sets() && kept.done == state.done;
                if beam.len() < width && !beam.iter().any(is_like) {
                    beam.push(state.clone());
                }
            }
        }
        beam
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
            if matches!(literal, Literal::Compare(compare) if is_exact_on_bits(compare, self.is_wide))
                && state.has_applied(position)
            {
                successors.truncate(first);
                let entry = self.entry(state, position);
                return successors.push(self.finish(state.clone(), entry, Action::Nothing));
            }
            let resumed = state.resumed_for(literal);
            let state = resumed.as_ref().unwrap_or(state);
            let touches_open = literal.variables().any(|variable| Some(variable) == state.open_variable());
            match literal {
                Literal::Atom(atom) => self.read(state, position, atom, false, successors),
                Literal::Negation(atom) => self.read(state, position, atom, true, successors),
                Literal::Compare(compare)
                    if let Some(side) = narrowing_side(state, compare, self.is_wide) =>
                {
                    if state.shifts.len() > 1 {
                        successors.push(self.narrow(state, position, compare, side));
                        continue;
                    }
                    successors.truncate(first);
                    return successors.push(self.narrow(state, position, compare, side));
                }
                Literal::Aggregate(_) if touches_open => {
                    successors.extend(self.exclude(state, position));
                    successors.push(self.evaluate(state, position, true));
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

    pub fn is_needed_after(&self, state: &State, position: usize, variable: VariableId) -> bool {
        let later = |&(other, _): &(usize, f64)| other != position && !state.done.contains(other);
        self.goal.results.contains(variable.index()) || self.occurrences[variable.index()].iter().any(later)
    }

    /// The start of a move, in a state whose sets are ready for it.
    pub fn entry(&self, state: &State, position: usize) -> Entry {
        let literal = self.goal.literals[position];
        let is_known = |term: Term| {
            state.knows(term) || term.variable().is_some_and(|id| state.sets().contains(&Some(id)))
        };
        let known = column_mask(literal.terms().map(is_known));
        Entry {
            position,
            runs: state.solutions,
            tuples: state.tuples(),
            sets: state.sets().map(|set| set.is_some()),
            usage: Usage { literal: std::ptr::from_ref(literal).addr(), known, enumerated: 0, bounds: 0 },
        }
    }

    pub fn observed(&self, usage: Usage, access: &Access) -> Option<Yield> {
        self.feedback?.yields.get(&(usage, access.clone())).copied()
    }

    /// Records a move, and corrects its estimated result by what trial runs have shown.
    pub fn finish(&self, mut next: State, entry: Entry, action: Action) -> State {
        let Entry { position, runs, usage, .. } = entry;
        let mut access = Access { leaves_set: next.open.is_some(), ..Access::default() };
        if let Action::Read { set_column, index, .. } = &action {
            (access.set_column, access.index) = (*set_column, index.clone());
        }
        if !matches!(action, Action::Nothing) {
            self.correct(&mut next, &entry, &access);
        }
        let site = Site { usage, access, fan_out: next.tuples() / entry.tuples };
        let sets = [entry.sets, next.sets().map(|set| set.is_some())];
        let shifts = std::mem::take(&mut next.shifts);
        let earlier = next.last.take();
        next.last = Some(Rc::new(Move { literal: position, shifts, action, runs, site, sets, earlier }));
        next.done.insert(position);
        next.solutions = next.solutions.clamp(1.0, 1e100);
        if next.open_variable().is_some_and(|open| !self.is_needed_after(&next, position, open)) {
            next.open = None;
        }
        next
    }

    fn correct(&self, next: &mut State, entry: &Entry, access: &Access) {
        let Some(&fan_out) = self.feedback.and_then(|feedback| feedback.fan_outs.get(&entry.usage)) else {
            return;
        };
        let literal = self.goal.literals[entry.position];
        // What is new comes in batches, so a sample tells the size of its sets but not their number.
        let tuples =
            if self.goal.delta == Some(entry.position) { next.tuples() } else { entry.tuples * fan_out };
        let factor = tuples / next.tuples();
        let is_read_as_set =
            next.open_variable().is_some_and(|open| literal.variables().any(|id| id == open));
        if let Some(open) = next.open.as_mut().filter(|_| is_read_as_set) {
            match self.observed(entry.usage, access) {
                Some(seen) => (open.size, open.chunks) = (seen.set_size, seen.set_chunks),
                None if factor < 1.0 || next.solutions <= entry.runs && !entry.sets[0] => {
                    (open.size, open.chunks) =
                        ((open.size * factor).max(1.0), (open.chunks * factor).max(1.0));
                }
                None => {}
            }
        }
        let more = tuples / next.tuples();
        // More rows than were thought also take longer to go through.
        next.cost += (next.solutions * (more - 1.0)).max(0.0);
        next.solutions *= more;
    }

    fn narrow(&self, state: &State, position: usize, compare: &Compare, side: usize) -> State {
        let mut next = state.clone();
        if let Some(open) = &mut next.open {
            next.cost += next.solutions * (0.5 + CHUNK_COST * open.chunks);
            let share = if compare.comparison == Comparison::NotEqual { 1.0 } else { 0.5 };
            (open.size, open.chunks) = ((open.size * share).max(1.0), (open.chunks * share).max(1.0));
        }
        self.finish(next, self.entry(state, position), Action::Narrow(side))
    }

    fn exclude(&self, state: &State, position: usize) -> Option<State> {
        let open = state.open?;
        let cost = self.exclusions.get(&(position, open.variable))?;
        let mut next = state.clone();
        next.cost += next.solutions * (cost + 2.0 * CHUNK_COST * open.chunks);
        Some(self.finish(next, self.entry(state, position), Action::Exclude(open.variable)))
    }

    fn evaluate(&self, state: &State, position: usize, expand: bool) -> State {
        let literal = self.goal.literals[position];
        let mut next = state.branch(expand);
        let entry = self.entry(&next, position);
        let only_tests = literal.terms().all(|term| next.knows(term));
        let (cost, solutions) = match literal {
            Literal::Aggregate(_) => (20.0, 1.0),
            Literal::Compare(Compare { comparison: Comparison::NotEqual, .. }) => (0.3, 1.0),
            Literal::Apply(apply) if apply.functor != Functor::Range && !is_cheap(literal) => (10.0, 1.0),
            _ if is_cheap(literal) => (0.5, 1.0),
            _ => (50.0, 100.0),
        };
        next.cost += entry.runs * cost;
        next.solutions *= if only_tests { 0.6 } else { solutions };
        next.bound.extend(literal.variables().map(VariableId::index));
        self.finish(next, entry, Action::Evaluate)
    }
}

/// The state of a partial plan just before a literal.
pub(super) struct Entry {
    position: usize,
    pub runs: f64,
    tuples: f64,
    sets: [bool; 2],
    pub usage: Usage,
}

/// A bit for each column that is marked. Past the last bit they go round, which only blurs the feedback.
pub(super) fn column_mask(marks: impl Iterator<Item = bool>) -> u64 {
    marks.zip(0..).fold(0, |mask, (is_marked, column)| mask | u64::from(is_marked).rotate_left(column))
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

/// Whether the values that pass the comparison are just some runs of bit patterns.
fn is_exact_on_bits(compare: &Compare, is_wide: bool) -> bool {
    match compare.kind {
        Kind::Number | Kind::Unsigned if !is_wide => true,
        Kind::Float => false,
        _ => matches!(compare.comparison, Comparison::Equal | Comparison::NotEqual),
    }
}

/// The side on which the open variable stands, if the comparison can narrow its set.
fn narrowing_side(state: &State, compare: &Compare, is_wide: bool) -> Option<usize> {
    let open = Term::Variable(state.open_variable()?);
    (0..2).find(|&side| {
        is_exact_on_bits(compare, is_wide)
            && compare.sides[side] == open
            && state.knows(compare.sides[1 - side])
    })
}
