//! The scheduler. It starts each stratum once those that it reads are finished, several in parallel, and frees a
//! relation when its last reader is done. If several strata fail, the first in the program's order is reported.
//!
//! A stratum that proves large can ask for rules that evaluate it on demand, or that do without it. The scheduler
//! then starts no more strata, and hands those rules to its caller.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use index_vec::IndexVec;
use itertools::Itertools;

use super::prejoins::Factored;
use super::{Deferral, Evaluated, Goal, Job};
use crate::datalog::Monitor;
use crate::datalog::plan::{Finished, Planner};
use crate::datalog::program::{Demand, Program, RelationId};
use crate::datalog::rewrite::demand::{self, Progress};
use crate::datalog::rewrite::unfold;
use crate::datalog::store::Relation;
use crate::datalog::store::parallel;
use crate::datalog::value::context::Context;
use crate::diagnostic::Diagnostic;

/// A rule that is not recursive counts as large from this much work, and so much more for each tuple that it reads.
const LARGE: usize = parallel::threshold(1_000_000, 10);
const LARGE_PER_TUPLE: usize = parallel::threshold(32, 0);

/// A relation that can be unfolded counts as large so many times sooner.
const UNFOLDS_SOONER: usize = 8;

pub struct Store {
    /// `None` for one that has been freed, or that a stratum is working on. A copy shares the tables of its original.
    pub relations: IndexVec<RelationId, Option<Arc<Relation>>>,
    pub finished: IndexVec<RelationId, bool>,
}

struct Schedule<'p> {
    wanted: &'p [RelationId],
    /// For each relation, whether its rules cannot stand in for it.
    must_be_stored: IndexVec<RelationId, bool>,
    program: &'p Program,
    context: &'p Context,
    monitor: &'p Monitor<'p>,
    /// For each stratum, those that read it.
    followers: Vec<Vec<usize>>,
    /// For each stratum, the most rules on a way from it to the end.
    urgency: Vec<usize>,
    first_failure: AtomicUsize,
    state: Mutex<State<'p>>,
}

struct State<'p> {
    store: &'p mut Store,
    /// How many strata have yet to take each relation. The caller counts as one.
    readers: IndexVec<RelationId, usize>,
    /// For each stratum, how many it waits for.
    awaited: Vec<usize>,
    ready: BinaryHeap<(usize, usize)>,
    failure: Option<Box<Diagnostic>>,
    /// The rules that a stratum has asked for.
    next: Option<Program>,
}

/// Computes the `first` relations, and keeps those that the goal will need. If it gives other rules, it
/// has stopped early and must be run again with those.
pub fn run(
    program: &Program,
    store: &mut Store,
    first: &[RelationId],
    Goal { wanted, required, kept }: Goal,
    context: &Context,
    monitor: &Monitor,
) -> Evaluated<Option<Program>> {
    let needed = program.needed_for(wanted);
    let finished = &store.finished;
    let stratum_of = program.stratum_of();
    let count = program.strata.len();
    let positions = Vec::from_iter((0..count).filter(|&position| {
        let first = program.strata[position].relations[0];
        needed[first] && !finished[first]
    }));
    let mut readers = index_vec::index_vec![0; program.relations.len()];
    let mut followers = vec![Vec::new(); count];
    let mut awaited = vec![0; count];
    kept.iter().for_each(|&relation| readers[relation] = 1);
    for &position in &positions {
        let reads = &program.strata[position].reads;
        reads.iter().for_each(|&relation| readers[relation] += 1);
        for earlier in reads
            .iter()
            .filter(|&&relation| !finished[relation])
            .map(|&relation| stratum_of[relation])
            .unique()
        {
            followers[earlier].push(position);
            awaited[position] += 1;
        }
    }
    let mut urgency = vec![0; count];
    for &position in positions.iter().rev() {
        let rules = program.strata[position]
            .relations
            .iter()
            .map(|&relation| program.relations[relation].rules.len());
        urgency[position] =
            rules.sum::<usize>() + followers[position].iter().map(|&later| urgency[later]).max().unwrap_or(0);
    }
    let is_due = program.needed_for(first);
    let (positions, later): (Vec<_>, Vec<_>) =
        positions.into_iter().partition(|&position| is_due[program.strata[position].relations[0]]);
    later.into_iter().for_each(|position| awaited[position] += 1);
    let ready = Vec::from_iter(positions.iter().copied().filter(|&position| awaited[position] == 0));
    let state =
        Mutex::new(State { store, readers, awaited, ready: BinaryHeap::new(), failure: None, next: None });
    let mut must_be_stored = unfold::must_be_stored(program);
    required.iter().for_each(|&relation| must_be_stored[relation] = true);
    let schedule = Schedule {
        wanted,
        must_be_stored,
        program,
        context,
        monitor,
        followers,
        urgency,
        first_failure: AtomicUsize::new(usize::MAX),
        state,
    };
    if parallel::size() == 1 || monitor.profile.is_some() {
        positions.into_iter().for_each(|position| _ = schedule.run(position));
    } else {
        rayon::scope(|scope| schedule.spawn(scope, ready));
    }

    let State { failure, next, .. } = schedule.state.into_inner().expect("no stratum panics");
    failure.map_or(Ok(next), Err)
}

impl<'p> Schedule<'p> {
    fn state(&self) -> MutexGuard<'_, State<'p>> {
        self.state.lock().expect("no stratum panics")
    }

    /// Each task takes whichever stratum is most urgent when a thread gets to it.
    fn spawn<'s>(&'s self, scope: &rayon::Scope<'s>, ready: Vec<usize>) {
        self.state().ready.extend(ready.iter().map(|&position| (self.urgency[position], position)));
        for _ in ready {
            scope.spawn(|scope| {
                let (_, position) = self.state().ready.pop().expect("there is one for each task");
                self.spawn(scope, self.run(position));
            });
        }
    }

    /// Gives the strata that can start now.
    fn run(&self, position: usize) -> Vec<usize> {
        let Schedule { program, context, monitor, first_failure, .. } = self;
        let stratum = &program.strata[position];
        let mut state = self.state();
        if first_failure.load(Relaxed) < position || state.next.is_some() {
            return Vec::new();
        }
        let State { store, readers, .. } = &mut *state;
        let mut take = |&id: &RelationId| {
            readers[id] -= 1;
            let relation =
                if readers[id] == 0 { store.relations[id].take() } else { store.relations[id].clone() };
            (id, relation.expect("a relation is kept for its readers"))
        };
        let finished: Finished = stratum.reads.iter().map(&mut take).collect();
        let own = |&id: &RelationId| {
            store.relations[id].take().and_then(Arc::into_inner).expect("nothing reads it yet")
        };
        let mut relations: Vec<Relation> = stratum.relations.iter().map(own).collect();
        drop(state);

        let is_inspected = monitor.inspects(stratum);
        let copied = program.copied_by(stratum).map(|source| &finished[&source]);
        if let Some(source) =
            copied.filter(|source| relations[0].len() == 0 && (source.len() > 0 || !is_inspected))
        {
            monitor.profile.iter().for_each(|profile| profile.measure(stratum.reads[0], source, true));
            return self.finish(position, vec![source.clone()]);
        }

        let is_magic = |&id: &RelationId| matches!(program.relations[id].demand, Demand::Magic { .. });
        let has_magic = stratum.relations.iter().any(is_magic);
        let may_defer = demand::can_be_guarded(program, stratum, self.wanted);
        let may_unfold = may_defer
            && !self.must_be_stored[stratum.relations[0]]
            && relations[0].len() == 0
            && unfold::has_plain_rules(program, stratum);
        // Whatever may have to start again needs all that it reads.
        let keeps_reads = may_defer || has_magic || is_inspected || monitor.profile.is_some();
        let read = if keeps_reads { finished.clone() } else { Finished::default() };
        let on_demand = OnceLock::new();
        let other_rules = || {
            let unfolded = may_unfold.then(|| self.unfolded(stratum.relations[0], &read));
            unfolded.flatten().or_else(|| self.on_demand(position, &read))
        };
        let is_granted = || on_demand.get_or_init(other_rules).is_some();
        let tuples_read: usize = finished.values().map(|relation| relation.len()).sum();
        let budget = (LARGE + LARGE_PER_TUPLE * tuples_read) / if may_unfold { UNFOLDS_SOONER } else { 1 };
        let job = Job {
            program,
            context,
            monitor,
            stratum,
            finished: &read,
            factored: &Factored::default(),
            position,
            first_failure,
            deferral: may_defer.then_some(Deferral { budget, is_granted: &is_granted }),
        };
        let outcome = super::solve(job, finished, &mut relations);
        relations.iter_mut().for_each(Relation::drop_excerpts);
        let withdrawn = job.outgrown_demand(&relations).map(|magic| demand::withdraw(program, magic));
        let is_stopped = withdrawn.is_some() || on_demand.get().is_some_and(Option::is_some);
        if is_inspected && outcome.is_ok() && !is_stopped {
            monitor.inspect(context, job.planner(&relations));
        }
        if let Some(profile) = &monitor.profile {
            let all = read
                .iter()
                .map(|(id, relation)| (id, &**relation))
                .chain(stratum.relations.iter().zip(&relations));
            all.for_each(|(&id, relation)| profile.measure(id, relation, true));
        }
        monitor.start(position, None);

        match outcome {
            Ok(_) if job.is_cancelled() => Vec::new(),
            Ok(_) if is_stopped => {
                // If another stratum's request is granted first, this one must be able to make the same one again.
                if may_unfold {
                    relations[0].take();
                }
                let mut state = self.state();
                let own = stratum.relations.iter().copied().zip(relations.into_iter().map(Arc::new));
                for (id, relation) in read.iter().map(|(&id, relation)| (id, relation.clone())).chain(own) {
                    state.store.relations[id] = Some(relation);
                }
                // Of several that ask at once, the others will ask again.
                state.next = state.next.take().or(withdrawn).or(on_demand.into_inner().flatten());
                Vec::new()
            }
            Ok(histories) => {
                drop(read);
                for (id, values) in histories {
                    let mut state = self.state();
                    let history = state.store.relations[id].as_mut().and_then(Arc::get_mut);
                    history.expect("nothing reads it yet").extend(&[&values]);
                }
                if !self.followers[position].is_empty() {
                    relations.iter_mut().for_each(Relation::pack);
                }
                self.finish(position, relations.into_iter().map(Arc::new).collect())
            }
            Err(failure) => {
                let mut state = self.state();
                if first_failure.fetch_min(position, Relaxed) >= position {
                    state.failure = Some(failure);
                }
                Vec::new()
            }
        }
    }

    /// Keeps the results of a stratum for their readers, and gives the strata that can start now.
    fn finish(&self, position: usize, relations: Vec<Arc<Relation>>) -> Vec<usize> {
        let mut state = self.state();
        for (&id, relation) in self.program.strata[position].relations.iter().zip(&relations) {
            state.store.finished[id] = true;
            state.store.relations[id] = (state.readers[id] > 0).then(|| relation.clone());
        }
        let mut is_ready = |&follower: &usize| {
            state.awaited[follower] -= 1;
            state.awaited[follower] == 0
        };
        // The lock is let go before the relations are freed, so the other threads need not wait for that.
        self.followers[position].iter().copied().filter(&mut is_ready).collect()
    }

    /// Rules that do without the relation, if that looks worthwhile. `read` is what it has taken to read.
    fn unfolded(&self, relation: RelationId, read: &Finished) -> Option<Program> {
        let rules = Vec::from_iter(super::rules_that_can_fire(self.program, read, relation));
        unfold::rewrite(self.program, relation, &rules, Planner::over(read, self.context.is_wide()))
    }

    /// Rules that evaluate the stratum on demand, if that looks worthwhile. `read` is what it has taken to read.
    fn on_demand(&self, position: usize, read: &Finished) -> Option<Program> {
        let finished = |id: RelationId| {
            let store = &self.state().store;
            read.get(&id).or(store.relations[id].as_ref().filter(|_| store.finished[id])).cloned()
        };
        let Schedule { program, wanted, followers, .. } = self;
        demand::rewrite(Progress { program, wanted, followers, finished: &finished }, position)
    }
}
