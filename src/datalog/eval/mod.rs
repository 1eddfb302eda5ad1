//! Computes strata to their least fixed points.

mod fixpoint;
mod fold;
mod machine;
pub(super) mod monitor;
mod numbering;
mod order;
mod probe;
pub(super) mod profile;
mod recursion;
mod rounds;
mod runner;
mod schedule;
#[cfg(test)]
mod tests;
mod upkeep;
mod version;
mod worklist;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use machine::Values;
pub use probe::{Bindings, Prober};
pub use rounds::Observer;
use rustc_hash::{FxHashMap, FxHashSet};
pub use schedule::evaluate;

use self::machine::Scratch;
use self::runner::{Environment, ONCE, Runner};
use super::Monitor;
use super::plan::{Candidates, Finished, Planner};
use super::program::{Literal, Program, RelationId, RuleId, Stratum};
use super::store::parallel;
use super::store::{Relation, Table};
use super::value::Value;
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Functor;
use crate::diagnostic::Diagnostic;

type Evaluated<T = ()> = Result<T, Box<Diagnostic>>;

/// The estimated work from which a rule is worth several threads.
const LARGE_RULE: f64 = parallel::threshold(10_000, 100) as f64;

/// The evaluation of one stratum.
#[derive(Clone, Copy)]
struct Job<'p> {
    program: &'p Program,
    context: &'p Context,
    monitor: &'p Monitor<'p>,
    stratum: &'p Stratum,
    finished: &'p Finished,
    /// The stratum's position in the program, and that of the first which has failed.
    position: usize,
    first_failure: &'p AtomicUsize,
}

/// Tuples for the `debug_delta`s of a stratum's relations.
type Histories = Vec<(RelationId, Vec<Value>)>;

/// The relations of the stratum start with their inputs and facts. The job gets what it reads from `finished`.
fn solve(job: Job, mut finished: Finished, relations: &mut [Relation]) -> Evaluated<Histories> {
    let job_with_all = Job { finished: &finished, ..job };
    if job.stratum.goes_in_rounds {
        return rounds::solve(job_with_all, relations, None);
    }
    if !job.stratum.is_recursive {
        let rules = Vec::from_iter(job_with_all.rules_that_can_fire(job.stratum.relations[0]));
        return job_with_all.fill(&mut relations[0], &rules, None).map(|()| Histories::new());
    }
    let rules = recursion::seed(job_with_all, relations)?;
    let mut still_read = FxHashSet::default();
    for literal in rules.iter().flat_map(|&rule| &job.program.rules[rule].body) {
        literal.visit_atoms(false, &mut |atom, _| _ = still_read.insert(atom.relation));
    }
    finished.retain(|relation, _| still_read.contains(relation));
    recursion::solve(Job { finished: &finished, ..job }, &rules, relations).map(|()| Histories::new())
}

/// Evaluates a stratum once more, from what its relations were `given`. With an observer it goes in rounds.
pub fn again(
    program: &Program,
    context: &Context,
    position: usize,
    finished: &Finished,
    given: &FxHashMap<RelationId, Relation>,
    observer: Option<&mut dyn Observer>,
) -> Evaluated<Vec<Relation>> {
    let stratum = &program.strata[position];
    let monitor = &Monitor::new(program);
    let first_failure = &AtomicUsize::new(usize::MAX);
    let start = |id: &RelationId| match &program.relations[*id] {
        _ if let Some(given) = given.get(id) => given.copy(),
        relation if relation.is_only_given() || relation.history_of.is_some() => finished[id].copy(),
        relation => Relation::new(relation.stored_arity()),
    };
    let mut relations = Vec::from_iter(stratum.relations.iter().map(start));
    let job = Job { program, context, monitor, stratum, finished, position, first_failure };
    match observer {
        Some(observer) => rounds::solve(job, &mut relations, Some(observer))?,
        None => solve(job, finished.clone(), &mut relations)?,
    };
    Ok(relations)
}

impl<'p> Job<'p> {
    /// Whether its result no longer matters.
    fn is_cancelled(self) -> bool {
        self.first_failure.load(Relaxed) <= self.position
    }

    /// Without growing relations it plans only rules that read none.
    fn planner<'g>(self, growing: &'g [Relation]) -> Planner<'p, 'g>
    where
        'p: 'g,
    {
        Planner {
            finished: self.finished,
            members: &self.stratum.relations[..growing.len()],
            growing,
            scale: 1.0,
        }
    }

    /// The rules of a relation, but for those that need a tuple from a finished relation that has none.
    fn rules_that_can_fire(self, relation: RelationId) -> impl Iterator<Item = RuleId> {
        let is_hopeless = move |literal: &Literal| matches!(literal, Literal::Atom(atom) if self.finished.get(&atom.relation).is_some_and(|finished| finished.len() == 0));
        let rules = self.program.relations[relation].rules.iter().copied();
        rules.filter(move |&rule| !self.program.rules[rule].body.iter().any(is_hopeless))
    }

    /// Runs rules that read only finished relations. Without a set column, picks the one that suits them.
    fn fill(self, relation: &mut Relation, rules: &[RuleId], set_column: Option<usize>) -> Evaluated {
        if rules.is_empty() {
            return Ok(());
        }
        let candidates: Vec<_> =
            rules.iter().map(|&rule| self.planner(&[]).candidates(&self.program.rules[rule], None)).collect();
        let cost = |column| candidates.iter().map(|each| each.cost(column)).sum();
        relation.make_primary(set_column.unwrap_or_else(|| cheapest_column(relation.arity(), cost)));
        let mut table = relation.take();
        rules
            .iter()
            .zip(&candidates)
            .try_for_each(|(&rule, candidates)| self.derive(rule, candidates, &mut table))?;
        *relation = Relation::from(table);
        Ok(())
    }

    /// Adds what a rule makes of the finished relations.
    fn derive(self, id: RuleId, candidates: &Candidates<'p>, table: &mut Table) -> Evaluated {
        self.monitor.start(self.position, Some(id));
        let profile = self.monitor.profile.as_ref();
        let before = table.tuple_count();
        let gauge = profile.map(|profile| profile.begin((id, None)));
        let plan = Arc::new(self.planner(&[]).commit(candidates, table.set_column));
        profile.inspect(|profile| profile.note_plan((id, None), &plan));
        let threads = if plan.is_shared && candidates.cost(table.set_column) > LARGE_RULE {
            parallel::size()
        } else {
            1
        };
        if threads > 1 {
            table.spread_out();
        }
        let run = |table: &mut Table| {
            let mut opened = table.open();
            opened.gauge.clone_from(&gauge);
            let filling = &opened;
            let outcomes = parallel::together(threads, |share| {
                let scratch = &mut Scratch::default();
                let outbox = &mut filling.outbox();
                let environment = &mut Environment {
                    planner: self.planner(&[]),
                    context: self.context,
                    scratch,
                    outbox,
                    filling: Some(filling),
                };
                Runner::new(plan.clone()).run(environment, ONCE, share).map(|_| outbox.flush(filling))
            });
            table.close(opened);
            least_error(outcomes)
        };
        if self.program.rules[id].use_of(Functor::Autoinc).is_none() {
            run(table)?;
        } else {
            let counter = || self.context.counter.lock().expect("counting does not panic");
            _ = run(&mut table.emptied(table.spread()));
            counter().number_all();
            run(table).map(|()| counter().numbers.clear())?;
        }
        profile.inspect(|profile| profile.end(table.tuple_count() - before));
        Ok(())
    }
}

fn least_error(outcomes: impl IntoIterator<Item = Evaluated>) -> Evaluated {
    outcomes.into_iter().filter_map(Result::err).min().map_or(Ok(()), Err)
}

/// Ties go to the last column, in which lookups by leading columns and sorted output want the sets.
fn cheapest_column(arity: usize, mut cost: impl FnMut(usize) -> f64) -> usize {
    let costed =
        (0..arity).rev().map(|column| (column, cost(column) * if column + 1 == arity { 0.8 } else { 1.0 }));
    costed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(column, _)| column)
}
