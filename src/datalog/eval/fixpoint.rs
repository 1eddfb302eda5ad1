//! Semi-naive evaluation of a recursive stratum, in batches. First the rules that read a relation run on a batch of
//! its new tuples, and then the derived tuples are inserted. For a large batch, both phases run on several threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use itertools::Itertools;
use smallvec::SmallVec;

use super::machine::{Delta, Scratch};
use super::order::{Order, Rank};
use super::runner::{Environment, Runner};
use super::sampler::Sampler;
use super::version::{self, Replanning, Version};
use super::worklist::Worklist;
use super::{Evaluated, Job, least_error};
use crate::datalog::eval::profile::Profile;
use crate::datalog::plan::{Flow, Planner};
use crate::datalog::program::RuleId;
use crate::datalog::store::parallel::{self, Share};
use crate::datalog::store::{Chunk, Outbox, Relation, RowId, Segments, Set, Spread, chunks};

/// The load that a batch aims at, for each two threads. A smaller one leaves its results to the next sooner, and stays in the cache.
const BATCH_LOAD: f64 = parallel::threshold(150_000, 500) as f64;

/// From this load on, threads share a batch.
const SHARED_LOAD: usize = parallel::threshold(8_000, 100);

/// So much work takes about as long as one unit of load.
const WORK_PER_LOAD: usize = 3;

/// A member waits for the others if one of its rows causes so many times the average work.
const DEAR: usize = parallel::threshold(8, 1);

/// Where rows are too few for the threads, sets are cut into pieces of so many chunks.
const PIECE: usize = parallel::threshold(64, 1);

/// Threads claim deltas in blocks. One of at most so many counts as small.
const FEW_DELTAS: usize = 8;

/// What the rules have not seen yet, of one shard of a relation.
#[derive(Default)]
#[repr(align(128))]
struct Pending {
    /// By row.
    sets: Segments<Set>,
    /// The rows that are not in the worklist yet.
    woken: Vec<(u32, Rank)>,
    tuples: usize,
    spare: Vec<Chunk>,
}

impl Pending {
    #[inline(always)]
    fn add(&mut self, row: usize, fresh: &[Chunk], rank: impl FnOnce() -> Rank) {
        if self.sets.len() == row {
            self.sets.push([Set::default()]);
        }
        if self.sets[row].is_empty() {
            self.sets[row] = Set::new(fresh);
            self.woken.push((row as u32, rank()));
        } else {
            self.sets[row].absorb(fresh, &mut self.spare);
        }
        self.tuples += chunks::count(fresh);
    }
}

/// A relation of the stratum.
struct Member {
    pending: Vec<Pending>,
    /// The versions that its growth sets off, and the members that those add to.
    versions: Vec<usize>,
    heads: Vec<usize>,
    /// How much load its last batches gave, for each unit of their own.
    gain: f64,
    /// The work that its new rows have caused, and their number.
    cost: (usize, usize),
}

/// One thread's part in a version.
#[derive(Default)]
struct Task<'p> {
    runner: Option<Runner<'p>>,
    /// The load that it has given since the monitor was told.
    given: usize,
    /// Its work since the last review.
    work: usize,
    /// The deltas of the batch that it has left, since a review is due or the fuel ran out.
    left: Vec<Range<usize>>,
    /// Of the deltas since the last review.
    sampler: Sampler,
}

#[repr(align(128))]
struct Worker<'p> {
    scratch: Scratch,
    /// By member.
    outboxes: Vec<Outbox>,
    /// By version.
    tasks: Vec<Task<'p>>,
    /// Whether a version has left deltas, since its plan needs a review first.
    has_doubts: bool,
    /// In this batch.
    work: usize,
    outcome: Evaluated,
}

pub struct Fixpoint<'p> {
    job: Job<'p>,
    flow: &'p Flow,
    order: &'p Order,
    members: Vec<Member>,
    by_turn: Vec<usize>,
    versions: Vec<Version<'p>>,
    workers: Vec<Worker<'p>>,
    worklist: Worklist,
    replanning: Replanning,
    /// Whether plans have changed since unused indexes were last dropped.
    has_new_plans: bool,
    has_plans: bool,
    /// In the relations at hand.
    tuples: usize,
    /// As in [`Planner`].
    pub scale: f64,
    /// Whether what it derives is thrown away.
    pub is_trial: bool,
}

impl<'p> Fixpoint<'p> {
    pub fn new(job: Job<'p>, rules: &[RuleId], flow: &'p Flow, order: &'p Order) -> Self {
        let count = flow.turns.len();
        let versions = Vec::from_iter(Version::all(job.program, rules, &job.stratum.relations));
        let mut members = Vec::from_iter((0..count).map(|_| Member {
            pending: Vec::new(),
            versions: Vec::new(),
            heads: Vec::new(),
            gain: 16.0,
            cost: (0, 0),
        }));
        for (position, version) in versions.iter().enumerate() {
            let Member { versions, heads, .. } = &mut members[version.source];
            versions.push(position);
            heads.extend(Some(version.head).filter(|head| !heads.contains(head)));
        }
        let by_turn = (0..count).sorted_by_key(|&member| flow.turns[member]).collect();
        let worklist = Worklist::new(count);
        let replanning = Replanning::new(count);
        Fixpoint {
            job,
            flow,
            order,
            members,
            by_turn,
            versions,
            workers: Vec::new(),
            worklist,
            replanning,
            has_new_plans: false,
            has_plans: false,
            tuples: 0,
            scale: 1.0,
            is_trial: false,
        }
    }

    /// Takes all tuples as new. Says whether it reached the fixed point within the budget of load.
    pub fn run(&mut self, relations: &mut [Relation], mut budget: usize) -> Evaluated<bool> {
        self.start(relations);
        let mut batch = Vec::new();
        let mut unreported = 0;
        while let Some((turn, queue)) = self.worklist.next() {
            let member = self.by_turn[turn];
            let (Member { pending, gain, .. }, spread) =
                (&mut self.members[member], relations[member].primary().spread());
            let mut weight = 0;
            let most = (BATCH_LOAD * self.workers.len().div_ceil(2) as f64 / *gain) as usize;
            while let Some(row) = queue.pop_front() {
                let (shard, local) = spread.split(row);
                let grown = std::mem::take(&mut pending[shard].sets[local]);
                weight += Outbox::ENTRY_LOAD + grown.view().chunk_count();
                batch.push((row, grown));
                if weight > most {
                    break;
                }
            }
            let is_shared = self.workers.len() > 1 && weight as f64 * *gain >= SHARED_LOAD as f64;
            let load = weight
                + match &self.job.monitor.profile {
                    Some(profile) => {
                        self.advance_rule_by_rule(profile, member, &batch, is_shared, relations)?
                    }
                    None => {
                        self.fire(
                            member,
                            0..self.members[member].versions.len(),
                            &batch,
                            is_shared,
                            relations,
                        )?;
                        let heads = 0..self.members[member].heads.len();
                        heads.map(|at| self.deliver(self.members[member].heads[at], relations)).sum()
                    }
                };
            let work: usize = self.workers.iter_mut().map(|worker| std::mem::take(&mut worker.work)).sum();
            // A join that rejects much is as well worth sharing as one that gives much.
            let effort = load.max(work / WORK_PER_LOAD);
            let Member { gain, cost, .. } = &mut self.members[member];
            *gain += (effort as f64 / weight as f64 - *gain) / 2.0;
            *cost = (cost.0 + work, cost.1 + batch.len());
            batch.clear();

            (budget, unreported) = (budget.saturating_sub(load), unreported + effort);
            if unreported > SHARED_LOAD {
                unreported = 0;
                self.report(relations);
                self.postpone_dear_members();
                if std::mem::take(&mut self.has_new_plans) {
                    version::drop_unused(self.versions.iter(), relations);
                }
            }
            if budget == 0 || unreported == 0 && self.job.should_stop(relations) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn start(&mut self, relations: &[Relation]) {
        let is_spread = relations.iter().any(|relation| relation.primary().spread() != Spread::NONE);
        let tasks = || self.versions.iter().map(|_| Task::default()).collect();
        self.workers.resize_with(if is_spread { parallel::size() } else { 1 }, || Worker {
            scratch: Scratch::default(),
            outboxes: Vec::new(),
            tasks: tasks(),
            has_doubts: false,
            work: 0,
            outcome: Ok(()),
        });
        for worker in &mut self.workers {
            worker.outboxes = relations.iter().map(|relation| relation.primary().outbox()).collect();
        }
        self.tuples = 0;
        for (member, relation) in relations.iter().enumerate() {
            let table = relation.primary();
            let position = self.flow.positions[member];
            let pending = &mut self.members[member].pending;
            pending.resize_with(table.spread().shards(), Pending::default);
            pending.iter_mut().for_each(|pending| pending.sets = Segments::default());
            table.rows().for_each(|(row, key, set)| {
                pending[table.spread().split(row).0].sets.push([set.to_set()]);
                self.worklist.push(self.order.rank_at(key, position), self.flow.turns[member], row);
            });
            self.tuples += table.tuple_count();
            self.watch_growth(member, relation);
        }
    }

    /// The longer a row waits, the more members it gathers, and the work for each row is then done less often.
    fn postpone_dear_members(&mut self) {
        let work: usize = self.members.iter().map(|member| member.cost.0).sum();
        let rows: usize = self.members.iter().map(|member| member.cost.1).sum();
        for (member, &turn) in self.members.iter().zip(&self.flow.turns) {
            let is_dear = member.cost.0 / member.cost.1.max(1) > DEAR * (work / rows.max(1));
            self.worklist.last_turns.set(turn, is_dear && !self.flow.is_closed);
        }
    }

    #[inline]
    fn watch_growth(&mut self, member: usize, relation: &Relation) {
        if self.replanning.has_outgrown(member, relation.len()) && self.has_plans {
            let stratum = &self.job.stratum.relations;
            self.drop_plans(|version| version.joins(member, stratum));
        }
    }

    #[cold]
    fn drop_plans(&mut self, is_stale: impl Fn(&Version) -> bool) {
        for (position, version) in
            self.versions.iter_mut().enumerate().filter(|(_, version)| is_stale(version))
        {
            version.plan = None;
            self.workers.iter_mut().for_each(|worker| worker.tasks[position].runner = None);
        }
    }

    /// Puts in what each version derives before the next runs, to tell what it costs. Gives the load.
    #[cold]
    fn advance_rule_by_rule(
        &mut self,
        profile: &Profile,
        member: usize,
        batch: &[(RowId, Set)],
        is_shared: bool,
        relations: &mut [Relation],
    ) -> Evaluated<usize> {
        let mut load = 0;
        for at in 0..self.members[member].versions.len() {
            let position = self.members[member].versions[at];
            let start = Instant::now();
            let before = self.tuples;
            let name = self.versions[position].name;
            let head = self.versions[position].head;
            // Parts are solved side by side, so none is the one that runs, and their times overlap.
            let threads = if self.scale > 1.0 { parallel::size() } else { 1 };
            if threads == 1 {
                profile.begin(name);
            }
            self.fire(member, at..at + 1, batch, is_shared, relations)?;
            load += self.deliver(head, relations);
            let tuples = if self.is_trial { 0 } else { self.tuples - before };
            if threads == 1 {
                profile.end(tuples)
            } else {
                profile.charge(name, start.elapsed() / threads as u32, tuples)
            }
        }
        Ok(load)
    }

    /// Runs some of the versions that read a member on the new members of some of its rows.
    fn fire(
        &mut self,
        member: usize,
        chosen: Range<usize>,
        batch: &[(RowId, Set)],
        is_shared: bool,
        relations: &[Relation],
    ) -> Evaluated {
        if self.replanning.is_due(self.tuples, relations) {
            self.drop_plans(|_| true);
        }
        let table = relations[member].primary();
        let piece = match batch.len() / self.workers.len() {
            ..8 if is_shared => PIECE,
            8..64 if is_shared => 4 * PIECE,
            _ => usize::MAX,
        };
        let mut deltas = SmallVec::<[Delta; 32]>::with_capacity(batch.len());
        for (row, grown) in batch {
            for part in grown.view().parts() {
                if part.len() <= piece {
                    deltas.push((table.row(*row).0, part))
                } else {
                    deltas.extend(part.chunks(piece).map(|piece| (table.row(*row).0, piece)))
                }
            }
        }

        let planner = Planner { scale: self.scale, ..self.job.planner(relations) };
        let mut firing = SmallVec::<[usize; 32]>::new();
        for &position in &self.members[member].versions[chosen] {
            let version = &mut self.versions[position];
            if version.may_fire(&deltas, relations) {
                self.has_new_plans |= version.ensure_plan(self.job, planner);
                firing.push(position);
            }
        }
        self.has_plans = true;
        self.run_versions(&firing, &deltas, is_shared, planner)
    }

    fn run_versions(
        &mut self,
        firing: &[usize],
        deltas: &[Delta],
        is_shared: bool,
        planner: Planner<'p, '_>,
    ) -> Evaluated {
        let versions = &self.versions;
        let context = self.job.context;
        let claimed = AtomicUsize::new(0);
        let workers = if is_shared { &mut self.workers[..] } else { &mut self.workers[..1] };
        let size = if is_shared { deltas.len().div_ceil(16 * workers.len()) } else { deltas.len() }.min(256);
        // Where deltas are few, one of them may be much of the work, so each version of it is claimed by itself.
        let group = if is_shared && size <= FEW_DELTAS { 1 } else { firing.len().max(1) };
        let groups = firing.len().div_ceil(group);
        let jobs = deltas.len().div_ceil(size) * groups;
        parallel::each(workers, true, |_, Worker { scratch, outboxes, tasks, has_doubts, work, outcome }| {
            let mut claims = (0..)
                .map(|next| if is_shared { claimed.fetch_add(1, Relaxed) } else { next })
                .take_while(|&job| job < jobs);
            *outcome = claims.try_for_each(|job| {
                let start = job / groups * size;
                for &position in &firing[job % groups * group..][..group] {
                    let version = &versions[position];
                    let task = &mut tasks[position];
                    let mut block = start..deltas.len().min(start + size);
                    let is_due = |task: &Task| version.tuning.work + task.work > version.tuning.due;
                    if task.left.is_empty() && !is_due(task) {
                        let plan = version.planned();
                        let runner = task.runner.get_or_insert_with(|| Runner::new(plan.clone()));
                        let outbox = &mut outboxes[version.head];
                        let before = outbox.load;
                        let environment =
                            &mut Environment { planner, context, scratch, outbox, filling: None };
                        let fuel = version.tuning.fuel_for(plan);
                        let observe = |delta: Delta, work| task.sampler.see(delta, work);
                        let run = runner.run_observed(
                            environment,
                            &deltas[block.clone()],
                            Share::all(),
                            fuel,
                            observe,
                        )?;
                        task.given += outbox.load - before;
                        task.work += run.work;
                        *work += run.work;
                        block.start += run.deltas_done;
                    }
                    if !block.is_empty() {
                        task.left.push(block);
                        *has_doubts = true;
                    }
                }
                Ok(())
            });
            firing.iter().for_each(|&position| outboxes[versions[position].head].close());
        });
        least_error(workers.iter_mut().map(|worker| std::mem::replace(&mut worker.outcome, Ok(()))))?;
        if workers.iter().any(|worker| worker.has_doubts) {
            return self.review_and_resume(firing, deltas, is_shared, planner);
        }
        Ok(())
    }

    /// For each version that has left some of the deltas, reviews its plan and runs it on those.
    #[cold]
    fn review_and_resume(
        &mut self,
        firing: &[usize],
        deltas: &[Delta],
        is_shared: bool,
        planner: Planner<'p, '_>,
    ) -> Evaluated {
        self.workers.iter_mut().for_each(|worker| worker.has_doubts = false);
        for &position in firing {
            let blocks =
                self.workers.iter_mut().flat_map(|worker| std::mem::take(&mut worker.tasks[position].left));
            let left = Vec::from_iter(blocks.flat_map(|block| &deltas[block]).copied());
            if left.is_empty() {
                continue;
            }
            let version = &mut self.versions[position];
            let mut samplers = Vec::new();
            for task in self.workers.iter_mut().map(|worker| &mut worker.tasks[position]) {
                version.tuning.work += std::mem::take(&mut task.work);
                task.runner = None;
                samplers.push(std::mem::take(&mut task.sampler));
            }
            version.review(self.job, planner, &left, samplers.iter().flat_map(Sampler::sample).collect(), 0);
            self.has_new_plans = true;
            self.run_versions(&[position], &left, is_shared, planner)?;
        }
        Ok(())
    }

    /// Empties the outboxes for a member into its relation, and gives their load.
    fn deliver(&mut self, member: usize, relations: &mut [Relation]) -> usize {
        let outboxes =
            self.workers.iter().map(|worker| &worker.outboxes[member]).filter(|outbox| outbox.load > 0);
        let outboxes = SmallVec::<[&Outbox; 4]>::from_iter(outboxes);
        let Some(spread) = outboxes.first().map(|_| relations[member].primary().spread()) else { return 0 };
        let load = outboxes.iter().map(|outbox| outbox.load).sum();
        let pending = &mut self.members[member].pending;
        let order = self.order;
        let position = self.flow.positions[member];
        relations[member].absorb(
            &outboxes,
            pending,
            spread != Spread::NONE && load >= SHARED_LOAD,
            #[inline(always)]
            |pending, row, key, fresh| pending.add(row, fresh, || order.rank_at(key, position)),
        );
        drop(outboxes);
        for outbox in self.workers.iter_mut().map(|worker| &mut worker.outboxes[member]) {
            for shard in outbox.used_shards() {
                let Pending { woken, tuples, .. } = &mut pending[shard];
                self.tuples += std::mem::take(tuples);
                woken.drain(..).for_each(|(row, rank)| {
                    self.worklist.push(rank, self.flow.turns[member], spread.row(shard, row as usize))
                });
            }
            outbox.clear();
        }
        self.watch_growth(member, &relations[member]);
        load
    }

    fn report(&mut self, relations: &[Relation]) {
        if let Some(profile) = &self.job.monitor.profile {
            let members = self.job.stratum.relations.iter().zip(relations);
            members.for_each(|(&id, relation)| profile.measure(id, relation, false));
        }
        for worker in &mut self.workers {
            let busy = worker.tasks.iter_mut().zip(&self.versions).filter(|(task, _)| task.given > 0);
            busy.for_each(|(task, version)| {
                self.job.monitor.credit(version.id, std::mem::take(&mut task.given))
            });
        }
    }
}
