//! Computes strata to their least fixed points.

mod derive;
mod driver;
mod equivalence;
mod fixpoint;
mod machine;
pub(super) mod monitor;
mod numbering;
mod order;
mod prejoins;
mod probe;
pub(super) mod profile;
mod recursion;
mod rounds;
mod runner;
mod sampler;
mod schedule;
#[cfg(test)]
mod tests;
mod tuning;
mod upkeep;
mod version;
mod worklist;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use driver::{Goal, evaluate};
pub use machine::Values;
pub use probe::{Bindings, Prober};
pub use rounds::Observer;
use rustc_hash::{FxHashMap, FxHashSet};

use self::prejoins::Factored;
use self::profile::VersionId;
use super::Monitor;
use super::plan::{Finished, Plan, Planner};
use super::program::{Demand, Literal, Program, RelationId, Rule, RuleId, Stratum};
use super::store::Relation;
use super::value::Value;
use crate::datalog::value::context::Context;
use crate::diagnostic::Diagnostic;

type Evaluated<T = ()> = Result<T, Box<Diagnostic>>;

/// The evaluation of one stratum.
#[derive(Clone, Copy)]
struct Job<'p> {
    program: &'p Program,
    context: &'p Context,
    monitor: &'p Monitor<'p>,
    stratum: &'p Stratum,
    finished: &'p Finished,
    factored: &'p Factored,
    /// The stratum's position in the program, and that of the first which has failed.
    position: usize,
    first_failure: &'p AtomicUsize,
    /// If the stratum could be evaluated on demand.
    deferral: Option<Deferral<'p>>,
}

/// The way for a large stratum to ask for other rules.
#[derive(Clone, Copy)]
struct Deferral<'p> {
    /// The work from which a rule that is not recursive counts as large.
    budget: usize,
    /// Says whether other rules have been found. The job then stops, and keeps the tuples that it has.
    is_granted: &'p (dyn Fn() -> bool + Sync),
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
        return job_with_all.fill(&mut relations[0], &rules, None).map(|_| Histories::new());
    }
    let Some(rules) = recursion::seed(job_with_all, relations)? else { return Ok(Histories::new()) };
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
    let factored = &Factored::default();
    let job = Job {
        program,
        context,
        monitor,
        stratum,
        finished,
        factored,
        position,
        first_failure,
        deferral: None,
    };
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

    /// Called when the stratum has proved large. Says whether the job must stop, as other rules will take over.
    fn is_deferred(self) -> bool {
        self.deferral.is_some_and(|deferral| (deferral.is_granted)())
    }

    /// A magic relation of the stratum that has too many values for demand to pay.
    fn outgrown_demand(self, relations: &[Relation]) -> Option<RelationId> {
        let is_outgrown =
            |&(&id, relation): &(&RelationId, &Relation)| match self.program.relations[id].demand {
                Demand::Magic { most, .. } => relation.len() > most,
                _ => false,
            };
        self.stratum.relations.iter().zip(relations).find(is_outgrown).map(|(&id, _)| id)
    }

    fn should_stop(self, relations: &[Relation]) -> bool {
        self.is_cancelled() || self.outgrown_demand(relations).is_some()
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
            prejoins: &self.factored.relations,
            feedback: None,
            building_limit: f64::INFINITY,
            is_wide: self.context.is_wide(),
        }
    }

    fn rules_that_can_fire(self, relation: RelationId) -> impl Iterator<Item = RuleId> {
        rules_that_can_fire(self.program, self.finished, relation)
    }

    fn note_plan(self, version: VersionId, rule: &Rule, plan: &Plan) {
        if let Some(profile) = &self.monitor.profile {
            profile.note_plan(version, profile::spell(self.program, self.context, rule, plan));
        }
    }
}

/// The rules of a relation, but for those that need a tuple from a finished relation that has none.
fn rules_that_can_fire(
    program: &Program,
    finished: &Finished,
    relation: RelationId,
) -> impl Iterator<Item = RuleId> {
    let is_empty = |relation| finished.get(&relation).is_some_and(|tuples| tuples.len() == 0);
    let is_hopeless =
        move |literal: &Literal| matches!(literal, Literal::Atom(atom) if is_empty(atom.relation));
    let rules = program.relations[relation].rules.iter().copied();
    rules.filter(move |&rule| !program.rules[rule].body.iter().any(is_hopeless))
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
