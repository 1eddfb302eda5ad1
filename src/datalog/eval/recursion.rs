//! Prepares a recursive stratum. It picks the layouts of the relations and runs the rules that are not recursive.
//! If the stratum turns out to be large, it also orders the work and solves independent parts separately.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;

use super::fixpoint::Fixpoint;
use super::order::Order;
use super::version::{self, growing_atoms};
use super::{Evaluated, Job, cheapest_column, least_error};
use crate::datalog::plan::{self, Flow};
use crate::datalog::program::{RelationId, Rule, RuleId};
use crate::datalog::store::parallel;
use crate::datalog::store::{Outbox, Relation, RowId, Spread, Table};

/// The least work that a stratum gets in which to finish as it is.
const TRIAL: usize = parallel::threshold(20_000, 20);

/// So many seeds are tried alone. If their work is under `SHALLOW` times their own load, facts do not go far.
const SAMPLE: usize = parallel::threshold(256, 2);
const SHALLOW: usize = parallel::threshold(12, 2);

/// A part of so many nodes may have levels that are wide enough for several threads.
const LARGE_PART: usize = parallel::threshold(1 << 16, 4);

/// The rules that read the stratum, or the others.
fn rules_of(job: Job<'_>, relation: RelationId, recursive: bool) -> impl Iterator<Item = RuleId> {
    job.rules_that_can_fire(relation).filter(move |&rule| {
        version::is_recursive(&job.program.rules[rule], &job.stratum.relations) == recursive
    })
}

/// Runs the rules that read no relation of the stratum, and gives the others unless the job is deferred.
pub fn seed(job: Job, relations: &mut [Relation]) -> Evaluated<Option<Vec<RuleId>>> {
    let members = &job.stratum.relations[..];
    let ids = Vec::from_iter(members.iter().flat_map(|&relation| rules_of(job, relation, true)));
    let passing =
        plan::passing_columns(&Vec::from_iter(ids.iter().map(|&id| &*job.program.rules[id])), members);
    for (id, relation) in members.iter().zip(relations) {
        let set_column = passing.get(id).copied();
        if !job.fill(relation, &Vec::from_iter(rules_of(job, *id, false)), set_column)? {
            return Ok(None);
        }
        set_column.into_iter().for_each(|column| relation.make_primary(column));
    }
    Ok(Some(ids))
}

pub fn solve(job: Job, ids: &[RuleId], relations: &mut [Relation]) -> Evaluated {
    let members = &job.stratum.relations[..];
    let rules = Vec::from_iter(ids.iter().map(|&id| &*job.program.rules[id]));
    let passing = plan::passing_columns(&rules, members);
    if ids.is_empty() || relations.iter().all(|relation| relation.len() == 0) {
        return Ok(());
    }
    job.monitor.start(job.position, ids.first().copied());
    let is_tiny = job
        .finished
        .values()
        .map(|relation| relation.len())
        .chain(relations.iter().map(Relation::len))
        .all(|size| size < TRIAL / 4);
    // Weighing the layouts of many rules takes longer than solving a small stratum.
    if is_tiny
        && Fixpoint::new(job, ids, &Flow::of(&rules, job.planner(relations)), &Order::default())
            .run(relations, 50 * TRIAL)?
    {
        return Ok(());
    }
    for member in members.iter().positions(|id| !passing.contains_key(id)) {
        choose_layout_by_cost(job, &rules, relations, member);
    }

    let flow = Flow::of(&rules, job.planner(relations));
    if solve_unordered(job, ids, &flow, relations)? || job.should_stop(relations) || job.is_deferred() {
        return Ok(());
    }
    let order = Order::of(&flow, job.finished);
    let parts = if flow.is_closed { rows_by_part(&flow, &order, relations) } else { Vec::new() };
    if parts.len() > 1 && parts[0].size * 4 <= order.part_sizes.iter().sum::<usize>() * 3 {
        return solve_apart(job, ids, &flow, &order, &parts, relations);
    }
    drop(parts);
    relations.iter_mut().for_each(Relation::spread_out);
    Fixpoint::new(job, ids, &flow, &order).run(relations, usize::MAX).map(drop)
}

/// Ordering costs about as much as the steps and the seeds are many, which a result of that size would not
/// repay. So this goes on only while the stratum looks small, and says whether it was.
fn solve_unordered(job: Job, rules: &[RuleId], flow: &Flow, relations: &mut [Relation]) -> Evaluated<bool> {
    let steps: usize = flow.steps.iter().map(|(relation, _)| job.finished[relation].len()).sum();
    let rows: usize = relations.iter().map(|relation| relation.primary().row_count()).sum();
    let run = |relations: &mut [Relation], budget| {
        Fixpoint::new(job, rules, flow, &Order::default()).run(relations, budget)
    };
    if rows <= 4 * SAMPLE {
        return run(relations, TRIAL + 2 * steps);
    }
    let mut sample = without_indexes(relations);
    let mut load = 0;
    for (relation, sampled) in relations.iter().zip(&mut sample) {
        for (key, set) in relation.primary().spaced_rows(rows / SAMPLE) {
            set.parts().for_each(|members| sampled.insert(key, members, |_| {}));
            load += Outbox::ENTRY_LOAD + set.chunk_count();
        }
    }
    let unordered = Order::default();
    let mut trial = Fixpoint::new(job, rules, flow, &unordered);
    trial.is_trial = true;
    if !trial.run(&mut sample, SHALLOW * load)? {
        return Ok(false);
    }
    relations.iter_mut().for_each(Relation::spread_out);
    run(relations, TRIAL + 4 * (load * rows / SAMPLE + Outbox::ENTRY_LOAD * steps))
}

/// Empty relations with the same primary layouts.
fn without_indexes(relations: &[Relation]) -> Vec<Relation> {
    relations
        .iter()
        .map(|relation| Table::new(relation.arity(), relation.primary().set_column).into())
        .collect()
}

fn choose_layout_by_cost(job: Job, rules: &[&Rule], relations: &mut [Relation], member: usize) {
    let members = &job.stratum.relations[..];
    let arity = relations[member].arity();
    if arity == 1 {
        return;
    }
    let is_involved = |rule: &&&Rule| {
        rule.head.relation == members[member]
            || growing_atoms(rule, members).any(|(_, other)| other == member)
    };
    let mut actual = std::mem::replace(&mut relations[member], Relation::new(arity));
    let best = cheapest_column(arity, |column| {
        relations[member] = Relation::from(Table::new(arity, column));
        let mut cost = 0.0;
        for rule in rules.iter().filter(is_involved) {
            let head = members.binary_search(&rule.head.relation).expect("the rule is of this stratum");
            for (delta, _) in growing_atoms(rule, members) {
                cost += job
                    .planner(relations)
                    .candidates(rule, Some(delta))
                    .cost(relations[head].primary().set_column);
            }
        }
        cost
    });
    actual.make_primary(best);
    relations[member] = actual;
}

struct Part {
    size: usize,
    /// What it starts with: a relation's place in the stratum, and its row.
    rows: Vec<(u32, RowId)>,
}

/// The largest come first, so that no thread is left with one at the end.
fn rows_by_part(flow: &Flow, order: &Order, relations: &[Relation]) -> Vec<Part> {
    let mut parts = Vec::from_iter(order.part_sizes.iter().map(|&size| Part { size, rows: Vec::new() }));
    for ((member, relation), position) in (0..).zip(relations).zip(flow.positions.iter().flatten()) {
        relation
            .primary()
            .rows()
            .for_each(|(row, key, _)| parts[order.part(key[*position])].rows.push((member, row)));
    }
    parts.retain(|part| !part.rows.is_empty());
    parts.sort_by_key(|part| Reverse(part.size));
    parts
}

/// Each thread takes one part after another into tables of its own, and so needs no lock to solve it.
fn solve_apart(
    job: Job,
    rules: &[RuleId],
    flow: &Flow,
    order: &Order,
    parts: &[Part],
    relations: &mut [Relation],
) -> Evaluated {
    relations.iter_mut().for_each(Relation::pack);
    let mut results = Vec::from_iter(without_indexes(relations).into_iter().map(Relation::into_primary));
    results.iter_mut().for_each(Table::spread_out);
    let fillings = Vec::from_iter(results.iter_mut().map(Table::open));
    let taken = AtomicUsize::new(0);
    let seeds = &*relations;
    let solve_each = |next: &mut dyn FnMut() -> Option<usize>| {
        let mut fixpoint = Fixpoint::new(job, rules, flow, order);
        fixpoint.scale = parts.len() as f64;
        let mut own = without_indexes(seeds);
        while let Some(part) = next().map(|position| &parts[position]).filter(|_| !job.is_cancelled()) {
            for &(member, row) in &part.rows {
                let (key, set) = seeds[member as usize].primary().row(row);
                set.parts().for_each(|members| own[member as usize].insert(key, members, |_| {}));
            }
            own.iter_mut().filter(|_| part.size >= LARGE_PART).for_each(Relation::spread_out);
            fixpoint.run(&mut own, usize::MAX)?;
            for (relation, filling) in own.iter_mut().zip(&fillings) {
                // The plans stay, and with them the layouts and indexes that they read.
                std::mem::replace(relation, relation.emptied(Spread::NONE))
                    .into_primary()
                    .move_into(filling, true);
            }
        }
        Ok(())
    };
    // The smallest goes ahead and builds the indexes, which each thread would else build for itself.
    let last = parts.len() - 1;
    let mut ahead = Some(parts.len() - 1);
    let mut outcomes = vec![solve_each(&mut || ahead.take())];
    outcomes.extend(parallel::together(parallel::size(), |_| {
        solve_each(&mut || Some(taken.fetch_add(1, Relaxed)).filter(|&position| position < last))
    }));
    for ((relation, mut result), filling) in relations.iter_mut().zip(results).zip(fillings) {
        result.close(filling);
        *relation = Relation::from(result);
    }
    least_error(outcomes)
}
