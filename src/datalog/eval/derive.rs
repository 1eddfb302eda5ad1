//! Runs the rules that read only finished relations, each once. A rule whose plan turns out far dearer than its
//! estimate is stopped and planned again.

use std::sync::Arc;

use super::machine::{Fuel, Scratch};
use super::runner::{Environment, ONCE, Runner};
use super::tuning::{Trial, Tuning};
use super::{Evaluated, Job, cheapest_column, least_error};
use crate::datalog::plan::{Candidates, Plan, Planner};
use crate::datalog::program::RuleId;
use crate::datalog::store::{Gauge, Relation, Table, parallel};
use crate::datalog::value::functor::Functor;

/// The estimated work from which a rule is worth several threads.
const LARGE_RULE: f64 = parallel::threshold(10_000, 100) as f64;

impl<'p> Job<'p> {
    /// Without a set column, it picks the one that suits the rules. It says whether it has finished, which it does
    /// unless the job is deferred.
    pub(super) fn fill(
        self,
        relation: &mut Relation,
        rules: &[RuleId],
        set_column: Option<usize>,
    ) -> Evaluated<bool> {
        if rules.is_empty() {
            return Ok(true);
        }
        let candidates: Vec<_> =
            rules.iter().map(|&rule| self.planner(&[]).candidates(&self.program.rules[rule], None)).collect();
        let cost = |column| candidates.iter().map(|each| each.cost(column)).sum();
        let set_column = set_column.unwrap_or_else(|| cheapest_column(relation.arity(), cost));
        if self.deferral.is_some_and(|deferral| cost(set_column) > deferral.budget as f64)
            && self.is_deferred()
        {
            return Ok(false);
        }
        relation.make_primary(set_column);
        let mut table = relation.take();
        let mut is_finished = true;
        for (&rule, candidates) in rules.iter().zip(&candidates) {
            is_finished = is_finished && self.derive(rule, candidates, &mut table)?;
        }
        *relation = Relation::from(table);
        Ok(is_finished)
    }

    /// Adds what a rule makes of the finished relations, and says whether that is all.
    pub(super) fn derive(
        self,
        id: RuleId,
        candidates: &Candidates<'p>,
        table: &mut Table,
    ) -> Evaluated<bool> {
        let rule = &self.program.rules[id];
        self.monitor.start(self.position, Some(id));
        let profile = self.monitor.profile.as_ref();
        let before = table.tuple_count();
        let gauge = profile.map(|profile| profile.begin((id, None)));
        let mut plan = Arc::new(self.planner(&[]).commit(candidates, table.set_column));
        self.note_plan((id, None), rule, &plan);

        let mut is_finished = true;
        if rule.use_of(Functor::Autoinc).is_some() {
            let counter = || self.context.counter.lock().expect("counting does not panic");
            _ = self.run_once(&plan, &mut table.emptied(table.spread()), Fuel::ENDLESS, None);
            counter().number_all();
            self.run_once(&plan, table, Fuel::ENDLESS, gauge.as_ref())?;
            counter().numbers.clear();
        } else if let Some(deferral) = self.deferral.filter(|deferral| plan.cost < deferral.budget as f64)
            && self.run_once(&plan, table, Fuel::in_all(4 * deferral.budget), gauge.as_ref())?
        {
            // It has stayed small.
        } else if self.is_deferred() {
            is_finished = false;
        } else {
            let mut tuning = Tuning::default();
            while !self.run_once(&plan, table, tuning.fuel_for(&plan), gauge.as_ref())? {
                // An index that costs less than the work which has just been lost is worth building.
                let lost = tuning.fuel_for(&plan).amount as f64;
                let planner = Planner { scale: lost / plan.cost.max(1.0), ..self.planner(&[]) };
                let mut trial = Trial {
                    job: self,
                    planner,
                    sample: &[(ONCE[0], 1.0)],
                    set_column: table.set_column,
                    round: 0,
                };
                tuning.work += lost as usize;
                tuning.review(&mut trial, (rule, None), &mut plan);
                self.note_plan((id, None), rule, &plan);
            }
        }
        profile.inspect(|profile| profile.end(table.tuple_count() - before));
        Ok(is_finished)
    }

    /// Runs a plan that reads no delta, and says whether the fuel was enough.
    pub(super) fn run_once(
        self,
        plan: &Arc<Plan<'p>>,
        table: &mut Table,
        fuel: Fuel,
        gauge: Option<&Arc<Gauge>>,
    ) -> Evaluated<bool> {
        let threads = if plan.is_shared && plan.cost > LARGE_RULE { parallel::size() } else { 1 };
        if threads > 1 {
            table.spread_out();
        }
        let mut opened = table.open();
        opened.gauge = gauge.cloned();
        let filling = &opened;
        let outcomes = parallel::together(threads, |share| {
            let scratch = &mut Scratch::default();
            let outbox = &mut filling.outbox();
            let planner = self.planner(&[]);
            let environment =
                &mut Environment { planner, context: self.context, scratch, outbox, filling: Some(filling) };
            let outcome = Runner::new(plan.clone()).run(environment, ONCE, share, fuel);
            outbox.flush(filling);
            outcome
        });
        table.close(opened);
        // A thread that has stopped may have missed the least of the errors.
        if outcomes.iter().any(|outcome| outcome.as_ref().is_ok_and(|run| run.deltas_done == 0)) {
            return Ok(false);
        }
        least_error(outcomes.into_iter().map(|outcome| outcome.map(drop))).map(|()| true)
    }
}
