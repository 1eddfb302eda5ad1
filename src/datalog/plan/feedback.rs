//! What trial runs have shown about the steps of a rule. Estimates from statistics miss correlated columns and skew,
//! so the search prefers these observations where it has them.

use rustc_hash::FxHashMap;

use crate::datalog::store::IndexKey;

/// A literal and what is asked of it, whichever layout or index serves that.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Usage {
    /// The literal's address, which also tells those inside aggregates apart.
    pub literal: usize,
    /// A bit for each term that has a value or a set of values already.
    pub known: u64,
    /// A bit for each term whose values it goes through.
    pub enumerated: u64,
    /// How many comparisons limit those values.
    pub bounds: usize,
}

/// How an atom is read.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub set_column: usize,
    pub index: IndexKey,
    /// Whether a set is open after it.
    pub leaves_set: bool,
}

/// A step of a plan, as the search has seen it.
#[derive(Clone, PartialEq)]
pub struct Site {
    pub usage: Usage,
    pub access: Access,
    /// The estimated tuples after it, for each tuple before it.
    pub fan_out: f64,
}

/// What has passed one point of a plan in a trial run.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub runs: f64,
    /// The combinations of values that those stand for, since a set stands for each of its members.
    pub tuples: f64,
    /// Sums over the open sets.
    pub members: f64,
    pub chunks: f64,
    /// The work of all later steps.
    pub work: f64,
}

impl Tally {
    /// Takes in another thread's share.
    pub fn add(&mut self, other: Tally) {
        self.runs += other.runs;
        self.tuples += other.tuples;
        self.members += other.members;
        self.chunks += other.chunks;
        self.work += other.work;
    }
}

/// What one way to evaluate a literal has given, for each run.
#[derive(Clone, Copy)]
pub struct Yield {
    pub runs: f64,
    pub work: f64,
    /// Of the open set, if it leaves one.
    pub set_size: f64,
    pub set_chunks: f64,
}

/// So many runs of a step are a sample that can lower an estimate. Fewer can only raise it.
const ENOUGH_RUNS: f64 = 8.0;

#[derive(Default)]
pub struct Feedback {
    pub(super) fan_outs: FxHashMap<Usage, f64>,
    pub(super) yields: FxHashMap<(Usage, Access), Yield>,
}

impl Feedback {
    /// Takes in the tallies before and after each site.
    pub fn learn(&mut self, sites: &[Site], tallies: &[Tally]) {
        for (site, &[before, after]) in sites.iter().zip(tallies.as_chunks().0) {
            // What the sample lacks is taken to be just too rare for it.
            let fan_out = after.tuples.max(0.5) / before.tuples;
            if before.runs == 0.0 || before.runs < ENOUGH_RUNS && fan_out <= site.fan_out.max(1.0) {
                continue;
            }
            self.fan_outs.insert(site.usage, fan_out);
            let seen = Yield {
                runs: after.runs.max(0.5) / before.runs,
                work: (before.work - after.work) / before.runs,
                set_size: (after.members / after.runs.max(1.0)).max(1.0),
                set_chunks: (after.chunks / after.runs.max(1.0)).max(1.0),
            };
            self.yields.insert((site.usage, site.access.clone()), seen);
        }
    }
}
