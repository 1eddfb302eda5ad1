//! The query planner. From a rule and statistics about its relations it makes a [`Plan`]: the join order, the
//! layout and index through which each atom is read, and which variable is handled as a whole set.
//!
//! At any step at most one variable is *open*. It stands for a set of values, which later atoms intersect with or
//! subtract from, and which the head inserts in one piece. One more variable may be *parked*: it stays a set until
//! a literal needs it, so that the steps before that do not run once for each of its values.

mod build;
mod estimate;
mod feedback;
mod flow;
mod layout;
mod reading;
mod search;
mod selection;
mod state;
mod step;

pub use feedback::{Feedback, Tally};
pub use flow::Flow;
pub use layout::passing_columns;
pub use step::{
    Aggregation, End, FaultSite, Lookup, Pattern, Plan, Range, Register, Rows, SetUse, Source, Step, Way,
};

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use self::search::Goal;
use self::state::State;
use super::program::grounding;
use super::program::{Literal, RelationId, Rule, VariableId};
use super::store::Relation;
use super::value::Value;

/// The relations of earlier strata that a stratum reads.
pub type Finished = FxHashMap<RelationId, Arc<Relation>>;

#[derive(Clone, Copy)]
pub struct Planner<'p, 'g> {
    pub finished: &'p Finished,
    /// The relations that are being computed together, sorted, and their tuples so far.
    pub members: &'g [RelationId],
    pub growing: &'g [Relation],
    /// How many times over the growing relations stand for the whole, if they are a part of it.
    pub scale: f64,
    pub prejoins: &'p Prejoins,
    pub feedback: Option<&'g Feedback>,
    /// The most work that a new layout or index may take, unless there is no other way.
    pub building_limit: f64,
    /// Whether words have 64 bits. The order of values is then not that of their bits.
    pub is_wide: bool,
}

/// Joins of finished relations that the evaluation of a stratum has computed for itself.
#[derive(Default)]
pub struct Prejoins(boxcar::Vec<Relation>);

impl Prejoins {
    /// No program has so many relations.
    const FIRST_ID: usize = 1 << 30;

    pub fn add(&self, relation: Relation) -> RelationId {
        RelationId::new(Self::FIRST_ID + self.0.push(relation))
    }

    pub fn has(id: RelationId) -> bool {
        id.index() >= Self::FIRST_ID
    }
}

/// The best ways found to evaluate a rule's body, one for each variable that may be left open.
pub struct Candidates<'p> {
    rule: &'p Rule,
    goal: Goal<'p>,
    finals: Vec<State>,
}

impl Candidates<'_> {
    /// The estimated work if the head's relation keeps its sets in this column.
    pub fn cost(&self, set_column: usize) -> f64 {
        self.best(set_column).0
    }

    fn best(&self, set_column: usize) -> (f64, &State) {
        let costed = self.finals.iter().map(|state| (state.cost_to_emit(&self.rule.head, set_column), state));
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a checked rule has a plan")
    }
}

impl<'p: 'g, 'g> Planner<'p, 'g> {
    /// For rules that read only these relations.
    pub fn over(finished: &'p Finished, is_wide: bool) -> Self {
        static NONE: Prejoins = Prejoins(boxcar::Vec::new());
        Planner {
            finished,
            members: &[],
            growing: &[],
            scale: 1.0,
            prejoins: &NONE,
            feedback: None,
            building_limit: f64::INFINITY,
            is_wide,
        }
    }

    fn finished(&self, id: RelationId) -> &'p Relation {
        if Prejoins::has(id) {
            &self.prejoins.0[id.index() - Prejoins::FIRST_ID]
        } else {
            &self.finished[&id]
        }
    }

    /// With its place in the stratum, if it is growing.
    pub fn relation(&self, id: RelationId) -> (&'g Relation, Option<usize>) {
        match self.members.binary_search(&id) {
            Ok(member) => (&self.growing[member], Some(member)),
            Err(_) => (self.finished(id), None),
        }
    }

    /// Searches the orders of a body. With `delta`, that literal reads only what has just been added.
    pub fn candidates(self, rule: &'p Rule, delta: Option<usize>) -> Candidates<'p> {
        let results =
            rule.head.terms.iter().filter_map(|term| term.variable()).map(|id| id.index()).collect();
        let bound = FixedBitSet::with_capacity(rule.variables.len());
        let goal =
            Goal { literals: rule.body.iter().collect(), bound, results, delta, runs: 1.0, extreme: None };
        let finals = search::search(self, &goal);
        Candidates { rule, goal, finals }
    }

    /// Makes the layouts and indexes that the cheapest candidate needs, and gives its plan.
    pub fn commit(self, candidates: &Candidates<'p>, set_column: usize) -> Plan<'p> {
        self.build(candidates, set_column, false)
    }

    /// The same plan for a trial run, which counts what each step yields.
    pub fn commit_for_trial(self, candidates: &Candidates<'p>, set_column: usize) -> Plan<'p> {
        self.build(candidates, set_column, true)
    }

    fn build(self, candidates: &Candidates<'p>, set_column: usize, is_trial: bool) -> Plan<'p> {
        let ending = build::Ending::Emit(&candidates.rule.head, set_column);
        let (cost, best) = candidates.best(set_column);
        Plan { cost, ..build::plan(self, &candidates.goal, best, ending, is_trial) }
    }

    /// A plan that collects values of the wanted variables, for about so many runs with values for these others.
    pub fn probe(
        self,
        literals: &[&'p Literal],
        bindings: &[Option<Value>],
        wanted: &[VariableId],
        runs: f64,
    ) -> Plan<'p> {
        let mut bound = FixedBitSet::with_capacity(bindings.len());
        bound.extend((0..bindings.len()).filter(|&at| bindings[at].is_some()));
        let results = wanted.iter().map(|id| id.index()).collect();
        let goal = Goal { literals: literals.to_vec(), bound, results, delta: None, runs, extreme: None };
        let best = search::search(self, &goal).swap_remove(0);
        build::plan(self, &goal, &best, build::Ending::Collect(wanted), false)
    }

    /// The estimated work to find a rule's tuples, or only whether it has any, given values for these variables.
    pub fn cost_of_lookup(
        self,
        rule: &'p Rule,
        known: impl Iterator<Item = VariableId>,
        is_test: bool,
    ) -> f64 {
        /// So many that building an index does not count.
        const RUNS: f64 = 1e9;
        let mut bound = FixedBitSet::with_capacity(rule.variables.len());
        bound.extend(known.map(VariableId::index));
        let wanted = rule.head.terms.iter().filter_map(|term| term.variable()).filter(|_| !is_test);
        let results = wanted.map(VariableId::index).collect();
        let literals = rule.body.iter().collect();
        let goal = Goal { literals, bound, results, delta: None, runs: RUNS, extreme: None };
        search::search(self, &goal)[0].cost_per_run(RUNS)
    }

    /// A plan that says whether the rest of a rule has a solution where one of its functors has no value.
    pub fn guard(self, site: &FaultSite<'p>) -> Plan<'p> {
        let mut reached = site.bound.clone();
        grounding::spread(site.others.iter().copied(), &mut reached);
        let is_ready = |literal: &&Literal| literal.is_ready(|variable| reached.contains(variable.index()));
        let literals = site.others.iter().copied().filter(is_ready).collect();
        let goal = Goal {
            literals,
            bound: site.bound.clone(),
            results: FixedBitSet::new(),
            delta: None,
            runs: 1000.0,
            extreme: None,
        };
        let best = search::search(self, &goal).swap_remove(0);
        build::plan(self, &goal, &best, build::Ending::Stop, false)
    }
}
