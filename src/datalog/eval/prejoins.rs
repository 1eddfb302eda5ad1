//! Computes the joins of finished relations that [`prejoin`] proposes for a dear rule, and keeps those that pay.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::Job;
use super::machine::Fuel;
use super::tuning::{Score, Trial};
use super::version::Version;
use crate::datalog::plan::{Feedback, Prejoins};
use crate::datalog::program::canonical::{self, Canonical};
use crate::datalog::program::{Literal, RelationId, Rule};
use crate::datalog::rewrite::prejoin::{self, Prejoin};
use crate::datalog::store::{Relation, Table, parallel};

/// The joins for a rule may take so many percent of its work so far.
const PERCENT_OF_WORK: usize = parallel::threshold(33, 3000);

/// Its estimate may be this much, and so much more for each tuple that it reads. That bounds its memory too.
const LEAST_FUEL: usize = 2_000_000;
const FUEL_PER_TUPLE: usize = 24;

/// A join is given up for good once it takes so many times its estimate.
const TOLERANCE: usize = 3;

/// Its first run gets that fuel divided by this.
const PILOT_SHARE: usize = 24;

/// A first run that leaves no more than this gives no cause for concern.
const SMALL_BYTES: usize = 6 << 20;

/// What the rules of one stratum share. It is freed with the stratum.
#[derive(Default)]
pub struct Factored {
    pub relations: Prejoins,
    /// Plans refer to these.
    rules: boxcar::Vec<Rule>,
    /// The relation of each join, or `None` if it has proved too large.
    attempts: Mutex<FxHashMap<Canonical, Option<RelationId>>>,
}

impl Factored {
    fn keep(&self, rule: Rule) -> &Rule {
        &self.rules[self.rules.push(rule)]
    }
}

impl<'p> Version<'p> {
    /// `score` is that of the present plan in the trial.
    pub(super) fn try_prejoins(&mut self, trial: Trial<'_, 'p>, mut score: Score) {
        let job = trial.job;
        let is_finished = |relation| job.stratum.relations.binary_search(&relation).is_err();
        let mut fuel = self.tuning.work / 10 * PERCENT_OF_WORK / 10;
        // A join that has paid once may no longer, as the data change.
        if !std::ptr::eq(self.rule, self.unfactored.0) {
            self.try_rule(self.unfactored, trial, &mut score);
        }
        // Each join that is adopted changes the rule, and with it the candidates.
        'changed: loop {
            for candidate in prejoin::candidates(self.rule, is_finished) {
                let set_column = self.set_column_for(&candidate, trial);
                let Some(join) = job.prejoin(&candidate.rule, set_column, &mut fuel) else { continue };
                let (rule, delta) = candidate.applied(self.rule, self.delta, join);
                if self.try_rule((job.factored.keep(rule), delta), trial, &mut score) {
                    continue 'changed;
                }
            }
            return;
        }
    }

    /// Adopts another form of the rule if it clearly beats the score, and says whether it has.
    fn try_rule(
        &mut self,
        (rule, delta): (&'p Rule, usize),
        trial: Trial<'_, 'p>,
        score: &mut Score,
    ) -> bool {
        let mut feedback = Feedback::default();
        let (plan, new_score) = trial.best_plan((rule, Some(delta)), &mut feedback, *score);
        let is_better = new_score.is_clearly_below(*score);
        if is_better {
            (self.rule, self.delta) = (rule, delta);
            self.tuning.feedback = feedback;
            self.plan = Some(Arc::new(plan));
            *score = new_score;
        }
        is_better
    }

    /// A column whose variable the stratum's relations hold in sets, so that the two can be intersected.
    fn set_column_for(&self, candidate: &Prejoin, trial: Trial) -> usize {
        let mut in_sets = vec![self.rule.head.terms[trial.set_column]];
        for literal in &self.rule.body {
            if let Literal::Atom(atom) = literal
                && let (relation, Some(_)) = trial.planner.relation(atom.relation)
                && relation.arity() > 1
            {
                in_sets.push(atom.terms[relation.primary().set_column]);
            }
        }
        let terms = &candidate.rule.head.terms;
        in_sets.iter().find_map(|term| terms.iter().position(|own| own == term)).unwrap_or(terms.len() - 1)
    }
}

impl<'p> Job<'p> {
    /// `None` if it takes more than the fuel, of which it uses up what it takes.
    fn prejoin(self, rule: &Rule, set_column: usize, fuel: &mut usize) -> Option<RelationId> {
        let mut key = Canonical::default();
        canonical::describe(rule, &|relation| relation, &mut key);
        let attempts = || self.factored.attempts.lock().expect("nothing panics with it");
        if let Some(&known) = attempts().get(&key) {
            return known;
        }
        let planner = self.planner(&[]);
        let candidates = planner.candidates(self.factored.keep(rule.clone()), None);
        let estimate = candidates.cost(set_column) as usize;
        let mut read = Vec::new();
        for literal in &rule.body {
            literal.visit_atoms(false, &mut |atom, _| read.push(planner.relation(atom.relation).0.primary()));
        }
        let tuples_read: usize = read.iter().map(|table| table.tuple_count()).sum();
        if estimate > (*fuel).min(LEAST_FUEL + FUEL_PER_TUPLE * tuples_read) {
            return None;
        }

        let mut table = Table::new(rule.head.terms.len(), set_column);
        let plan = Arc::new(planner.commit(&candidates, set_column));
        let run = |table: &mut Table, fuel| self.run_once(&plan, table, Fuel::in_all(fuel), None) == Ok(true);
        let allowed = TOLERANCE * estimate + LEAST_FUEL;
        // A short first run shows whether the result would dwarf what it is made of.
        let most_bytes = read.iter().map(|table| table.bytes()).sum::<usize>().max(SMALL_BYTES);
        let is_finished =
            run(&mut table, allowed / PILOT_SHARE) || table.bytes() <= most_bytes && run(&mut table, allowed);
        *fuel = fuel.saturating_sub(if is_finished { estimate } else { allowed });
        let outcome = is_finished.then(|| {
            table.pack();
            self.factored.relations.add(Relation::from(table))
        });
        attempts().insert(key, outcome);
        outcome
    }
}
