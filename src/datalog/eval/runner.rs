//! A plan with the state that one thread keeps between its runs.
//!
//! A functor without a value, such as a division by zero, is an error only if the rest of its rule has a
//! solution. That keeps a guard in force wherever the planner has put it.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::Evaluated;
use super::machine::{Delta, Fault, Machine, Memo, NOTHING, Scratch};
use crate::datalog::plan::{Plan, Planner, Register};
use crate::datalog::store::parallel::Share;
use crate::datalog::store::{Filling, Outbox, Table};
use crate::datalog::value::Value;
use crate::datalog::value::context::Context;
use crate::diagnostic::Diagnostic;

/// For a plan that reads no delta, and runs once.
pub const ONCE: &[Delta] = &[(&[], &[])];

pub struct Runner<'p> {
    plan: Arc<Plan<'p>>,
    registers: IndexVec<Register, Value>,
    memos: Vec<Memo>,
    faults: Vec<Fault>,
    /// By fault site, made when first needed.
    guards: FxHashMap<usize, Runner<'p>>,
}

/// What a plan reads from and writes to while it runs.
pub struct Environment<'a, 'p> {
    pub planner: Planner<'p, 'a>,
    pub context: &'a Context,
    pub scratch: &'a mut Scratch,
    pub outbox: &'a mut Outbox,
    pub filling: Option<&'a Filling>,
}

impl<'p> Runner<'p> {
    pub fn new(plan: Arc<Plan<'p>>) -> Self {
        // The room to spare keeps other threads' data off their cache line.
        let mut registers = IndexVec::with_capacity(plan.registers.len() + 32);
        registers.extend_from_slice(&plan.registers);
        Runner {
            registers,
            memos: vec![Memo::default(); plan.memo_count],
            plan,
            faults: Vec::new(),
            guards: FxHashMap::default(),
        }
    }

    /// Runs it for each delta, and says whether it stopped at a solution.
    #[inline]
    pub fn run(
        &mut self,
        environment: &mut Environment<'_, 'p>,
        deltas: &[Delta],
        share: Share,
    ) -> Evaluated<bool> {
        let has_stopped = self.run_steps(environment, deltas, share);
        if !self.faults.is_empty() {
            self.judge_faults(environment)?;
        }
        Ok(has_stopped)
    }

    /// Runs a part of a rule once. The guard of a functor may be missing from it, so one without a value just fails.
    pub fn probe(&mut self, environment: &mut Environment<'_, 'p>, bindings: &[Option<Value>]) {
        self.registers.iter_mut().zip(bindings).for_each(|(register, value)| *register = value.unwrap_or(0));
        self.run_steps(environment, ONCE, Share::all());
        self.faults.clear();
    }

    #[inline(always)]
    fn run_steps(&mut self, environment: &mut Environment<'_, 'p>, deltas: &[Delta], share: Share) -> bool {
        let Runner { plan, registers, memos, faults, .. } = self;
        let Environment { planner, context, scratch, outbox, filling } = environment;
        let mut machine = Machine {
            growing: planner.growing,
            context,
            registers,
            memos,
            faults,
            scratch,
            delta: ONCE[0],
            share,
            outbox,
            filling: *filling,
        };
        deltas.iter().any(|&delta| {
            machine.delta = delta;
            machine.run(&plan.steps, &[], NOTHING).is_break()
        })
    }

    #[cold]
    fn judge_faults(&mut self, environment: &mut Environment<'_, 'p>) -> Evaluated {
        let mut faults = std::mem::take(&mut self.faults);
        let sites = &self.plan.fault_sites;
        // Of several errors the least is reported, whatever the order of the rows.
        faults.sort_by(|a, b| (sites[a.site].span, &a.cause).cmp(&(sites[b.site].span, &b.cause)));
        let nowhere = &mut Table::new(1, 0).outbox();
        let environment =
            &mut Environment { scratch: environment.scratch, outbox: nowhere, filling: None, ..*environment };
        for fault in faults {
            let site = &sites[fault.site];
            let guard = self
                .guards
                .entry(fault.site)
                .or_insert_with(|| Runner::new(environment.planner.guard(site).into()));
            let variables = ..site.bound.len();
            guard.registers.raw[variables].copy_from_slice(&fault.registers.raw[variables]);
            if guard.run(environment, ONCE, Share::all())? {
                return Err(Diagnostic::error(site.span, fault.cause).into());
            }
        }
        Ok(())
    }
}
