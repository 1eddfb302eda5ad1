//! Evaluates some literals of a rule against finished relations, with some variables already bound. Explanations
//! are built from such probes.

use rustc_hash::FxHashMap;

use super::machine::{Fuel, Scratch, Values};
use super::runner::{Environment, Runner};
use crate::datalog::plan::Planner;
use crate::datalog::program::{Literal, VariableId};
use crate::datalog::store::{Outbox, Table};
use crate::datalog::value::Value;
use crate::datalog::value::context::Context;

/// By variable.
pub type Bindings = Vec<Option<Value>>;

/// The first probes of a kind scan what has no index. From this one on, they are worth one.
const OFTEN: usize = 8;

/// The addresses of the literals, the variables that have values, and those that are wanted.
type Kind = (Vec<usize>, Vec<bool>, Vec<VariableId>);

pub struct Prober<'p> {
    planner: Planner<'p, 'p>,
    context: &'p Context,
    scratch: Scratch,
    nowhere: Outbox,
    /// Each with how often it has run.
    runners: FxHashMap<Kind, (Option<Runner<'p>>, usize)>,
    /// How much work a probe may do.
    pub fuel: usize,
}

impl<'p> Prober<'p> {
    pub fn new(planner: Planner<'p, 'p>, context: &'p Context) -> Self {
        let scratch = Scratch::default();
        let nowhere = Table::new(1, 0).outbox();
        Prober { planner, context, scratch, nowhere, runners: FxHashMap::default(), fuel: usize::MAX }
    }

    /// What `recursive_iteration_cnt()` gives.
    pub fn set_round(&mut self, round: Value) {
        self.scratch.workspace.round = round;
    }

    /// The different values that the solutions give to the wanted variables, in no order. `None` if there are
    /// more than `most`, or if the fuel runs out.
    pub fn project(
        &mut self,
        literals: &[&'p Literal],
        bindings: &[Option<Value>],
        wanted: &[VariableId],
        most: usize,
    ) -> Option<Vec<Values>> {
        let had_fuel = self.run(literals, bindings, wanted, most);
        (had_fuel && self.scratch.found.len() <= most).then(|| self.scratch.found.drain().collect())
    }

    /// Whether there is a solution, unless the fuel runs out.
    pub fn holds(&mut self, literals: &[&'p Literal], bindings: &[Option<Value>]) -> Option<bool> {
        self.run(literals, bindings, &[], 0).then_some(!self.scratch.found.is_empty())
    }

    /// Says whether the fuel was enough.
    fn run(
        &mut self,
        literals: &[&'p Literal],
        bindings: &[Option<Value>],
        wanted: &[VariableId],
        most: usize,
    ) -> bool {
        let addresses = literals.iter().map(|&literal| std::ptr::from_ref(literal).addr()).collect();
        let kind = (addresses, bindings.iter().map(Option::is_some).collect(), wanted.to_vec());
        let (runner, uses) = self.runners.entry(kind).or_default();
        *uses += 1;
        runner.take_if(|_| *uses == OFTEN);
        let runs = if *uses < OFTEN { 1.0 } else { 10_000.0 };
        let runner = runner
            .get_or_insert_with(|| Runner::new(self.planner.probe(literals, bindings, wanted, runs).into()));
        // A new set, since clearing one costs as much as it once held.
        (self.scratch.found, self.scratch.most_found) = (Default::default(), most);
        let Prober { planner, context, scratch, nowhere, fuel, .. } = self;
        let environment =
            &mut Environment { planner: *planner, context, scratch, outbox: nowhere, filling: None };
        runner.probe(environment, bindings, Fuel::in_all(*fuel)).deltas_done > 0
    }
}
