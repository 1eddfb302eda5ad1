//! Runs the steps of an aggregate, on one thread or on all, and remembers its results.

use super::fold::Fold;
use super::{Fault, Machine, NOTHING, Scratch};
use crate::datalog::plan::Aggregation;
use crate::datalog::program::Aggregator;
use crate::datalog::store::{Table, parallel};
use crate::datalog::value::Value;

impl<'a> Machine<'a> {
    /// Also says whether the steps stopped at a solution.
    #[inline]
    fn fold(&mut self, aggregation: &'a Aggregation<'a>) -> (Fold, bool) {
        self.scratch.folds.push(Fold::new(aggregation.aggregator, aggregation.kind));
        let has_stopped = self.run(&aggregation.steps, &[], NOTHING).is_break();
        (self.scratch.folds.pop().expect("it was pushed"), has_stopped)
    }

    #[cold]
    fn fold_together(&mut self, aggregation: &Aggregation) -> Fold {
        let (&Machine { growing, context, delta, fuel, .. }, round) = (&*self, self.scratch.workspace.round);
        let registers = &*self.registers;
        let memory = &*self.memory;
        let shares = parallel::together(parallel::size(), |share| {
            let registers = &mut registers.to_vec();
            let mut memory = memory.emptied();
            let scratch = &mut Scratch::default();
            let outbox = &mut Table::new(1, 0).outbox();
            scratch.workspace.round = round;
            let mut machine = Machine {
                growing,
                context,
                registers,
                memory: &mut memory,
                fuel,
                refunded: None,
                scratch,
                delta,
                share,
                outbox,
                filling: None,
            };
            (machine.fold(aggregation).0, machine.fuel, memory.faults)
        });
        let mut whole = Fold::new(aggregation.aggregator, aggregation.kind);
        for (fold, left, faults) in shares {
            self.fuel = self.fuel.min(left);
            whole.merge(fold);
            self.memory.faults.extend(faults);
        }
        whole
    }

    pub(super) fn aggregate(&mut self, aggregation: &'a Aggregation<'a>) -> Option<Value> {
        let memo = aggregation.memo.map(|memo| (memo, self.values(&aggregation.given)));
        if let Some(&known) = memo.as_ref().and_then(|(memo, given)| self.memory.memos[*memo].get(given)) {
            return known;
        }
        let faults = self.memory.faults.len();
        let (fold, has_stopped) = if aggregation.is_shared {
            (self.fold_together(aggregation), false)
        } else {
            self.fold(aggregation)
        };
        let result = match aggregation.aggregator {
            _ if self.is_exhausted() => return None,
            Aggregator::Any => Some(has_stopped.into()),
            Aggregator::External(id) => {
                let step = |folded, value| self.context.externals[id].call(&[folded, value], self.context);
                let folded = fold
                    .into_sorted_values(self.context)
                    .into_iter()
                    .try_fold(self.registers[aggregation.given[0]], step);
                folded
                    .map_err(|cause| {
                        self.memory.faults.push(Fault {
                            site: aggregation.fault_site,
                            registers: self.registers.to_vec(),
                            cause,
                        })
                    })
                    .ok()
            }
            _ => fold.result(self.context),
        };
        // A fault must be judged again for each solution of the rule around it.
        if let Some((memo, given)) = memo.filter(|_| self.memory.faults.len() == faults) {
            self.memory.memos[memo].insert(given, result);
        }
        result
    }
}
