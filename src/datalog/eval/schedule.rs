//! The scheduler. It starts each stratum once those that it reads are finished, several in parallel, and frees a
//! relation when its last reader is done. If several strata fail, the first in the program's order is reported.

use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use index_vec::IndexVec;
use itertools::Itertools;

use super::{Evaluated, Job};
use crate::datalog::Monitor;
use crate::datalog::plan::Finished;
use crate::datalog::program::{Program, RelationId};
use crate::datalog::store::Relation;
use crate::datalog::store::parallel;
use crate::datalog::value::context::Context;
use crate::diagnostic::Diagnostic;

struct Schedule<'p> {
    program: &'p Program,
    context: &'p Context,
    monitor: &'p Monitor<'p>,
    /// For each stratum, those that read it.
    followers: Vec<Vec<usize>>,
    /// For each stratum, the most rules on a way from it to the end.
    urgency: Vec<usize>,
    first_failure: AtomicUsize,
    state: Mutex<State>,
}

struct State {
    relations: IndexVec<RelationId, Option<Arc<Relation>>>,
    /// How many strata have yet to take each relation. The caller counts as one.
    readers: IndexVec<RelationId, usize>,
    /// For each stratum, how many it waits for.
    awaited: Vec<usize>,
    ready: BinaryHeap<(usize, usize)>,
    failure: Option<Box<Diagnostic>>,
}

/// Leaves the wanted relations in the store, and those that have no part in them. The strata of `finished` ones
/// do not run.
pub fn evaluate(
    program: &Program,
    store: &mut IndexVec<RelationId, Relation>,
    wanted: &[RelationId],
    finished: &IndexVec<RelationId, bool>,
    context: &Context,
    monitor: &Monitor,
) -> Evaluated {
    let needed = program.needed_for(wanted);
    let stratum_of = program.stratum_of();
    let count = program.strata.len();
    let positions = Vec::from_iter((0..count).filter(|&position| {
        let first = program.strata[position].relations[0];
        needed[first] && !finished[first]
    }));
    let mut readers = index_vec::index_vec![0; store.len()];
    let mut followers = vec![Vec::new(); count];
    let mut awaited = vec![0; count];
    wanted.iter().for_each(|&relation| readers[relation] = 1);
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
    let ready = Vec::from_iter(positions.iter().copied().filter(|&position| awaited[position] == 0));
    let relations = store.drain(..).map(|relation| Some(Arc::new(relation))).collect();
    let state = Mutex::new(State { relations, readers, awaited, ready: BinaryHeap::new(), failure: None });
    let schedule = Schedule {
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

    let State { relations, failure, .. } = schedule.state.into_inner().expect("no stratum panics");
    let or_empty =
        |(relation, declaration): (Option<Arc<Relation>>, &crate::datalog::program::Declaration)| {
            relation.and_then(Arc::into_inner).unwrap_or_else(|| Relation::new(declaration.stored_arity()))
        };
    store.extend(relations.into_iter().zip(&program.relations).map(or_empty));
    failure.map_or(Ok(()), Err)
}

impl<'p> Schedule<'p> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no stratum panics")
    }

    /// Each task takes whichever stratum is most urgent when a thread gets to it.
    fn spawn(&'p self, scope: &rayon::Scope<'p>, ready: Vec<usize>) {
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
        let (Schedule { program, context, monitor, first_failure, .. }, stratum) =
            (self, &self.program.strata[position]);
        if first_failure.load(Relaxed) < position {
            return Vec::new();
        }
        let mut state = self.state();
        let mut take = |&id: &RelationId| {
            state.readers[id] -= 1;
            let relation =
                if state.readers[id] == 0 { state.relations[id].take() } else { state.relations[id].clone() };
            (id, relation.expect("a relation is kept for its readers"))
        };
        let finished: Finished = stratum.reads.iter().map(&mut take).collect();
        let own = |&id: &RelationId| {
            state.relations[id].take().and_then(Arc::into_inner).expect("nothing reads it yet")
        };
        let mut relations: Vec<Relation> = stratum.relations.iter().map(own).collect();
        drop(state);

        let job = Job {
            program,
            context,
            monitor,
            stratum,
            finished: &Finished::default(),
            position,
            first_failure,
        };
        let is_inspected = monitor.inspects(stratum);
        let read =
            if is_inspected || monitor.profile.is_some() { finished.clone() } else { Finished::default() };
        let outcome = super::solve(job, finished, &mut relations);
        if is_inspected && outcome.is_ok() {
            let planner = Job { finished: &read, ..job }.planner(&relations);
            monitor.inspect(position, context, planner);
        }
        if let Some(profile) = &monitor.profile {
            let all = read
                .iter()
                .map(|(id, relation)| (id, &**relation))
                .chain(stratum.relations.iter().zip(&relations));
            all.for_each(|(&id, relation)| profile.measure(id, relation, true));
        }
        drop(read);
        if !self.followers[position].is_empty() {
            relations.iter_mut().for_each(Relation::pack);
        }
        monitor.start(position, None);

        let mut state = self.state();
        match outcome {
            Ok(_) if job.is_cancelled() => return Vec::new(),
            Ok(histories) => {
                for (id, values) in histories {
                    state.relations[id]
                        .as_mut()
                        .and_then(Arc::get_mut)
                        .expect("nothing reads it yet")
                        .extend(&[&values]);
                }
            }
            Err(failure) => {
                if first_failure.fetch_min(position, Relaxed) >= position {
                    state.failure = Some(failure);
                }
                return Vec::new();
            }
        }
        let mut unread = Vec::new();
        for (&id, relation) in stratum.relations.iter().zip(relations) {
            if state.readers[id] > 0 {
                state.relations[id] = Some(Arc::new(relation))
            } else {
                unread.push(relation)
            }
        }
        let mut is_ready = |&follower: &usize| {
            state.awaited[follower] -= 1;
            state.awaited[follower] == 0
        };
        let ready = self.followers[position].iter().copied().filter(&mut is_ready).collect();
        // Freeing takes time, which the other threads need not wait for.
        drop(state);
        ready
    }
}
