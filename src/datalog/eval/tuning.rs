//! Adaptive planning. Each time that the work of a rule has grown several times over, its plan is reviewed: trial
//! runs on a sample count what each step really yields, the search is repeated with those figures, and a new plan is
//! adopted if it does clearly less work on the same sample. Work is counted in steps and not in time, so a program
//! on one thread is always planned alike.

use std::sync::{Arc, Mutex};

use super::Job;
use super::machine::{Fuel, Scratch};
use super::runner::{Environment, Runner};
use super::sampler::Weighted;
use crate::datalog::plan::{Feedback, Plan, Planner, Tally};
use crate::datalog::program::Rule;
use crate::datalog::store::{Table, parallel};
use crate::datalog::value::Value;

/// The work after which a plan is first reviewed. It takes about as long as the review.
const FIRST_REVIEW: usize = parallel::threshold(300_000, 60);

/// By so much the work must grow until the next review, after one that changed the plan and after one that did not.
const GROWTH_AFTER_CHANGE: usize = 2;
const GROWTH: usize = 3;

/// A run is stopped when it takes so many times its estimate.
const TOLERANCE: f64 = parallel::threshold(10, 1) as f64;

/// The present plan's trial run may take the work so far divided by this, within these bounds.
const TRIAL_SHARE: usize = 32;
const LEAST_FUEL: usize = FIRST_REVIEW / 6;
const MOST_FUEL: usize = FIRST_REVIEW * 16;

/// The most plans that one review tries.
const TRIES: usize = 6;

/// A new plan must do at most this share of the old one's work.
const CLEAR_GAIN: f64 = parallel::threshold(75, 300) as f64 / 100.0;

/// What is known of one version of a rule.
pub struct Tuning {
    pub feedback: Feedback,
    /// All that its plans have done so far.
    pub work: usize,
    /// The work at which the next review is due.
    pub due: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning { feedback: Feedback::default(), work: 0, due: FIRST_REVIEW }
    }
}

/// The setting in which plans are tried out.
#[derive(Clone, Copy)]
pub struct Trial<'a, 'p> {
    pub job: Job<'p>,
    pub planner: Planner<'p, 'a>,
    pub sample: &'a [Weighted<'a>],
    /// Of the head.
    pub set_column: usize,
    pub round: Value,
}

/// A rule, and the place of the atom that reads only what is new.
pub type Variant<'p> = (&'p Rule, Option<usize>);

/// What a plan has done with a sample.
#[derive(Clone, Copy, Default)]
pub struct Score {
    /// With each delta's weight. It is infinite if the plan has not come to the end.
    pub weighted: f64,
    /// As it was.
    work: usize,
}

/// How a trial run has gone.
struct Outcome {
    /// The number of deltas before the one at which it was stopped.
    done: usize,
    /// For those and that one.
    score: Score,
    tallies: Vec<Tally>,
}

impl Score {
    fn add(&mut self, work: usize, weight: f64) {
        self.work += work;
        self.weighted += work as f64 * weight;
    }

    pub fn is_clearly_below(self, other: Score) -> bool {
        self.weighted.is_finite() && self.weighted <= CLEAR_GAIN * other.weighted
    }
}

impl<'p> Trial<'_, 'p> {
    /// Runs a plan until the sample is done, the fuel has run out or the weighted work is past the limit.
    fn run(self, plan: &Arc<Plan<'p>>, (rule, _): Variant, fuel: usize, limit: f64) -> Outcome {
        // The number of deltas that have been claimed, what they have taken so far, and the first that was stopped.
        let progress = Mutex::new((0, Score::default(), self.sample.len()));
        let progress = || progress.lock().expect("nothing panics with it");
        let claim = || {
            let (claimed, score, stopped_at) = &mut *progress();
            let &(delta, weight) = self.sample[..*stopped_at].get(*claimed)?;
            *claimed += 1;
            let allowed = fuel.saturating_sub(score.work).min(((limit - score.weighted) / weight) as usize);
            Some((*claimed - 1, delta, weight, allowed))
        };
        let threads = if fuel > FIRST_REVIEW { parallel::size().min(self.sample.len()) } else { 1 };
        let shares = parallel::together(threads, |_| {
            let scratch = &mut Scratch::default();
            scratch.workspace.round = self.round;
            let outbox = &mut Table::new(rule.head.terms.len(), self.set_column).outbox();
            let Trial { planner, job, .. } = self;
            let environment =
                &mut Environment { planner, context: job.context, scratch, outbox, filling: None };
            let mut runner = Runner::new(plan.clone());
            let mut works = Vec::new();
            while let Some((position, delta, weight, allowed)) = claim() {
                let run = runner.try_out(environment, &[delta], Fuel::in_all(allowed));
                environment.outbox.discard();
                works.push((position, run.work));
                let (_, score, stopped_at) = &mut *progress();
                score.add(run.work, weight);
                if run.deltas_done == 0 {
                    *stopped_at = position.min(*stopped_at);
                }
            }
            (works, runner.tallies().to_vec())
        });

        let mut outcome = Outcome { done: progress().2, score: Score::default(), tallies: Vec::new() };
        for (works, tallies) in shares {
            for (position, work) in works.into_iter().filter(|&(position, _)| position <= outcome.done) {
                outcome.score.add(work, self.sample[position].1);
            }
            outcome.tallies.resize(tallies.len(), Tally::default());
            outcome.tallies.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
        }
        outcome
    }

    /// Searches and measures in turn, until the search brings nothing new. Gives the best plan and its score. A run is
    /// stopped once it has lost to `rival`. If all are stopped, the best is the last, whose estimate has had the most
    /// corrections.
    pub fn best_plan(self, variant: Variant<'p>, feedback: &mut Feedback, rival: Score) -> (Plan<'p>, Score) {
        let mut tried: Vec<(_, Score)> = Vec::new();
        let mut best: Option<(Plan, Score)> = None;
        for _ in 0..TRIES {
            let planner = Planner { feedback: Some(feedback), ..self.planner };
            let candidates = planner.candidates(variant.0, variant.1);
            let counting = Arc::new(planner.commit_for_trial(&candidates, self.set_column));
            let plan = planner.commit(&candidates, self.set_column);
            let ways = Vec::from_iter(counting.sites.iter().map(|site| (site.usage, site.access.clone())));
            let known = tried.iter().find(|(earlier, _)| *earlier == ways).map(|&(_, score)| score);
            let score = known.unwrap_or_else(|| {
                let limit =
                    tried.iter().map(|(_, score)| score.weighted).fold(CLEAR_GAIN * rival.weighted, f64::min);
                let Outcome { done, score, tallies } =
                    self.run(&counting, variant, 2 * rival.work + LEAST_FUEL, limit);
                feedback.learn(&counting.sites, &tallies);
                if done == self.sample.len() { score } else { Score { weighted: f64::INFINITY, ..score } }
            });
            best = best.filter(|(_, least)| least.weighted < score.weighted).or(Some((plan, score)));
            if known.is_some() {
                break;
            }
            tried.push((ways, score));
        }
        best.expect("one plan is always tried")
    }
}

impl Tuning {
    /// What one run of the plan may take before it is stopped for a review.
    pub fn fuel_for(&self, plan: &Plan) -> Fuel {
        Fuel::unless_productive(self.due.max((TOLERANCE * plan.cost) as usize))
    }

    /// Replaces the plan if a clearly better one is found. Gives the score of the one that it leaves.
    pub fn review<'p>(
        &mut self,
        trial: &mut Trial<'_, 'p>,
        variant: Variant<'p>,
        plan: &mut Arc<Plan<'p>>,
    ) -> Score {
        let fuel = (self.work / TRIAL_SHARE).clamp(LEAST_FUEL, MOST_FUEL);
        let Outcome { done, score: mut old, .. } = trial.run(plan, variant, fuel, f64::INFINITY);
        // All plans must get the same deltas. The one at which the old plan has stopped is among them, and its work so
        // far stands for the whole.
        trial.sample = &trial.sample[..trial.sample.len().min(done + 1)];
        if done == 0 {
            old.weighted = f64::INFINITY;
        }
        let (best, score) = trial.best_plan(variant, &mut self.feedback, old);
        // If no plan gets anywhere, the corrected estimates decide.
        let is_better = score.is_clearly_below(old) || done == 0;
        let has_changed = is_better && best.outline != plan.outline;
        self.due = self.work * if has_changed { GROWTH_AFTER_CHANGE } else { GROWTH };
        if !is_better {
            return old;
        }
        *plan = Arc::new(best);
        score
    }
}
