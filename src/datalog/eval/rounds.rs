//! Semi-naive evaluation in whole rounds. It is used where the order of evaluation could affect the result: in
//! strata that choose, replace or remove tuples, or that count their rounds. The result of a round does not depend
//! on the plans.

use std::ops::Range;

use itertools::Itertools;

use super::equivalence;
use super::machine::{Delta, Scratch};
use super::runner::{Environment, Runner};
use super::upkeep::{Growing, InsertPolicy};
use super::version::{self, Replanning, Version};
use super::{Evaluated, Histories, Job};
use crate::datalog::plan::{self, Planner};
use crate::datalog::program::{RelationId, RuleId};
use crate::datalog::store::parallel::{self, Share};
use crate::datalog::store::{Filling, Relation, Spread, Table};
use crate::datalog::value::Value;
use crate::diagnostic::Diagnostic;

/// Is told what happens in each round. The first is round 0, and members are places in the stratum.
pub trait Observer {
    /// A rule or an input gives these tuples, which the relation may not take as they are.
    fn offered(&mut self, _member: usize, _round: Value, _tuples: &Table) {}

    /// Says whether to go on.
    fn round_ended(&mut self, round: Value, added: &[Table], relations: &[Relation]) -> bool;
}

struct Rounds<'r, 'p> {
    job: Job<'p>,
    /// These three have an entry for each relation of the stratum.
    relations: &'r mut [Relation],
    policies: Vec<InsertPolicy<'p>>,
    deltas: Vec<Table>,
    histories: Histories,
    /// Whether plans have changed since unused indexes were last dropped.
    has_new_plans: bool,
    scratch: Scratch,
    observer: Option<&'r mut dyn Observer>,
}

/// With its runner, once it has a plan.
type Prepared<'p> = (Version<'p>, Option<Runner<'p>>);

/// From so many new rows on, threads share a rule.
const MANY_DELTAS: usize = parallel::threshold(2048, 4);

/// Runs a version on the deltas, and gives those that it has left because its fuel ran out.
fn derive_from<'d, 'p>(
    job: Job<'p>,
    planner: Planner<'p, '_>,
    (version, runner): &mut Prepared<'p>,
    deltas: &[Delta<'d>],
    scratch: &mut Scratch,
    derived: &mut Table,
) -> Evaluated<Vec<Delta<'d>>> {
    let plan = version.planned();
    let fuel = version.tuning.fuel_for(plan);
    let run = |runner: &mut Runner<'p>,
               scratch: &mut Scratch,
               filling: &Filling,
               blocks: &mut dyn Iterator<Item = Range<usize>>| {
        let outbox = &mut filling.outbox();
        let environment =
            &mut Environment { planner, context: job.context, scratch, outbox, filling: Some(filling) };
        let mut work = 0;
        let mut left = Vec::new();
        for mut block in blocks {
            if left.is_empty() {
                let run = runner.run(environment, &deltas[block.clone()], Share::all(), fuel)?;
                work += run.work;
                block.start += run.deltas_done;
            }
            left.extend_from_slice(&deltas[block]);
        }
        outbox.flush(filling);
        Evaluated::Ok((work, left))
    };
    let outcomes = if deltas.len() >= MANY_DELTAS && parallel::size() > 1 {
        derived.spread_out();
        let round = scratch.workspace.round;
        derived.fill(|filling| {
            parallel::together(parallel::size(), |mut share| {
                let scratch = &mut Scratch::default();
                scratch.workspace.round = round;
                run(&mut Runner::new(plan.clone()), scratch, filling, &mut share.ranges(deltas.len()))
            })
        })
    } else {
        let runner = runner.get_or_insert_with(|| Runner::new(plan.clone()));
        vec![derived.fill(|filling| run(runner, scratch, filling, &mut std::iter::once(0..deltas.len())))]
    };
    let (shares, errors): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
    errors.into_iter().min().map_or(Ok(()), Err)?;
    version.tuning.work += shares.iter().map(|(work, _)| work).sum::<usize>();
    Ok(shares.into_iter().flat_map(|(_, left)| left).collect())
}

fn emptied(table: &Table) -> Table {
    table.emptied(Spread::NONE)
}

pub fn solve<'r>(
    job: Job,
    relations: &'r mut [Relation],
    observer: Option<&'r mut dyn Observer>,
) -> Evaluated<Histories> {
    let program = job.program;
    let members = &job.stratum.relations[..];
    let rules = members.iter().flat_map(|&relation| job.rules_that_can_fire(relation));
    let (recursive, seeds): (Vec<_>, Vec<_>) =
        rules.partition(|&rule| version::is_recursive(&program.rules[rule], members));
    let (mut removing, mut adding): (Vec<Prepared>, Vec<Prepared>) =
        Version::all(program, &recursive, members)
            .map(|version| (version, None))
            .partition(|(version, _)| version.rule.removes);

    let passing =
        plan::passing_columns(&Vec::from_iter(adding.iter().map(|(version, _)| version.rule)), members);
    let mut given = Vec::new();
    for (&id, relation) in members.iter().zip(&mut *relations) {
        let set_column = passing.get(&id).copied().filter(|_| program.relations[id].upkeep.joins.is_empty());
        let set_column = set_column.unwrap_or(relation.arity() - 1);
        relation.make_primary(set_column);
        given.push(relation.take());
        relation.make_primary(set_column);
    }
    let policies = members.iter().map(|&relation| InsertPolicy::of(&program.relations[relation])).collect();
    let deltas = given.iter().map(emptied).collect();
    let mut rounds = Rounds {
        job,
        relations,
        policies,
        deltas,
        histories: Histories::new(),
        has_new_plans: false,
        scratch: Scratch::default(),
        observer,
    };

    given.into_iter().enumerate().try_for_each(|(member, inputs)| rounds.admit(member, &inputs, None))?;
    for id in seeds {
        let rule = &program.rules[id];
        let member = members.binary_search(&rule.head.relation).expect("the rule is of this stratum");
        let mut derived = emptied(&rounds.deltas[member]);
        job.derive(id, &job.planner(&[]).candidates(rule, None), &mut derived)?;
        rounds.admit(member, &derived, Some(id))?;
    }
    let mut replanning = Replanning::new(members.len());
    loop {
        rounds.end_round(&mut removing)?;
        let Rounds { observer, scratch, deltas, relations, .. } = &mut rounds;
        let goes_on =
            observer.as_mut().is_none_or(|each| each.round_ended(scratch.workspace.round, deltas, relations));
        if !goes_on || !job.stratum.is_recursive || rounds.is_finished() {
            break;
        }
        rounds.scratch.workspace.round += 1;
        let sizes = || rounds.relations.iter().map(Relation::len);
        let all_are_stale = replanning.is_due(sizes().sum(), rounds.relations);
        let outgrown = Vec::from_iter(
            (0..).zip(sizes()).filter(|&(member, size)| replanning.has_outgrown(member, size)),
        );
        for (version, runner) in adding.iter_mut().chain(&mut removing) {
            if all_are_stale || outgrown.iter().any(|&(member, _)| version.joins(member, members)) {
                (version.plan, *runner) = (None, None);
            }
        }
        let derived = rounds.run(&mut adding, |_| true)?;
        if std::mem::take(&mut rounds.has_new_plans) {
            version::drop_unused(
                adding.iter().chain(&removing).map(|(version, _)| version),
                rounds.relations,
            );
        }
        rounds.deltas.iter_mut().for_each(|delta| *delta = emptied(delta));
        derived
            .into_iter()
            .try_for_each(|(rule, member, tuples)| rounds.admit(member, &tuples, Some(rule)))?;
    }
    rounds.relations.iter_mut().for_each(Relation::drop_empty_rows);
    Ok(rounds.histories)
}

impl<'p> Rounds<'_, 'p> {
    fn admit(&mut self, member: usize, derived: &Table, rule: Option<RuleId>) -> Evaluated {
        let Job { program, context, monitor, stratum, .. } = self.job;
        self.observer.iter_mut().for_each(|each| each.offered(member, self.scratch.workspace.round, derived));
        let before = self.deltas[member].tuple_count();
        let target = Growing { relation: &mut self.relations[member], delta: &mut self.deltas[member] };
        let admitted = self.policies[member].admit(derived, rule.is_none(), target, context);
        rule.into_iter()
            .for_each(|rule| monitor.credit(rule, self.deltas[member].tuple_count().saturating_sub(before)));
        admitted.map_err(|cause| {
            Diagnostic::error(program.relations[stratum.relations[member]].span, cause).into()
        })
    }

    /// For each rule, what its chosen versions make of the deltas, and for which member.
    fn run(
        &mut self,
        versions: &mut [Prepared<'p>],
        is_chosen: impl Fn(&Version) -> bool,
    ) -> Evaluated<Vec<(RuleId, usize, Table)>> {
        let job = self.job;
        let planner = job.planner(self.relations);
        let mut all: Vec<(RuleId, usize, Table)> = Vec::new();
        for prepared in versions {
            let version = &mut prepared.0;
            if !is_chosen(version) || self.deltas[version.source].tuple_count() == 0 {
                continue;
            }
            let rows = self.deltas[version.source].rows().filter(|(_, _, set)| !set.is_empty());
            let mut deltas: Vec<Delta> =
                rows.flat_map(|(_, key, set)| set.parts().map(move |part| (key, part))).collect();
            if !version.may_fire(&deltas, self.relations) {
                continue;
            }
            if all.last().is_none_or(|(rule, ..)| *rule != version.id) {
                all.push((version.id, version.head, emptied(&self.deltas[version.head])));
            }
            job.monitor.start(job.position, Some(version.id));
            let profile = job.monitor.profile.as_ref();
            profile.inspect(|profile| _ = profile.begin(version.name));
            self.has_new_plans |= version.ensure_plan(job, planner);
            let derived = &mut all.last_mut().expect("one was added").2;
            let before = derived.tuple_count();
            while !deltas.is_empty() {
                let (version, runner) = prepared;
                if version.tuning.work >= version.tuning.due {
                    version.review(job, planner, &deltas, Vec::new(), self.scratch.workspace.round);
                    *runner = None;
                    self.has_new_plans = true;
                }
                deltas = derive_from(job, planner, prepared, &deltas, &mut self.scratch, derived)?;
            }
            profile.inspect(|profile| profile.end(derived.tuple_count() - before));
        }
        Ok(all)
    }

    fn end_round(&mut self, removing: &mut [Prepared<'p>]) -> Evaluated {
        let Job { program, stratum, .. } = self.job;
        for (member, &relation) in stratum.relations.iter().enumerate() {
            let target = Growing { relation: &mut self.relations[member], delta: &mut self.deltas[member] };
            let delta = if self.observer.is_some() || !program.relations[relation].upkeep.histories.is_empty()
            {
                equivalence::Delta::Exact
            } else if stratum.is_recursive {
                equivalence::Delta::Superset
            } else {
                equivalence::Delta::Unread
            };
            self.policies[member].end_round(target, delta);
        }
        // New tuples that are subsumed go first, so that of two equally good ones the older stays.
        for subsumes_new in [true, false] {
            for (_, member, subsumed) in
                self.run(removing, |version| (version.name.1 == Some(0)) == subsumes_new)?
            {
                let mut target =
                    Growing { relation: &mut self.relations[member], delta: &mut self.deltas[member] };
                subsumed.for_each(|tuple| target.remove(tuple));
            }
        }
        if let Some(profile) = &self.job.monitor.profile {
            let members = stratum.relations.iter().zip(&*self.relations);
            members.for_each(|(&id, relation)| profile.measure(id, relation, false));
        }
        for (delta, &relation) in self.deltas.iter().zip(&stratum.relations) {
            let declaration = &program.relations[relation];
            for &history in &declaration.upkeep.histories {
                let mut values = Vec::new();
                delta.for_each(|tuple| {
                    values.extend(
                        tuple[..declaration.columns.len()].iter().chain([&self.scratch.workspace.round]),
                    )
                });
                self.histories.push((history, values));
            }
        }
        Ok(())
    }

    fn is_finished(&self) -> bool {
        let is_full = |(&id, relation): (&RelationId, &Relation)| {
            self.job.program.relations[id].upkeep.size_limit.is_some_and(|limit| relation.len() >= limit)
        };
        self.deltas.iter().all(|delta| delta.tuple_count() == 0)
            || self.job.stratum.relations.iter().zip(&*self.relations).any(is_full)
            || self.job.is_cancelled()
    }
}
