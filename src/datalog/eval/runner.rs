//! A plan with the state that one thread keeps between its runs.
//!
//! A functor without a value, such as a division by zero, is an error only if the rest of its rule has a
//! solution. That keeps a guard in force wherever the planner has put it.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::Evaluated;
use super::machine::{Delta, Fuel, Machine, Memory, NOTHING, Scratch};
use crate::datalog::plan::{Plan, Planner, Register, Tally};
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
    memory: Memory,
    /// By fault site, made when first needed.
    guards: FxHashMap<usize, Runner<'p>>,
}

/// How a run has gone.
#[derive(Clone, Copy)]
pub struct Run {
    /// Fewer than it was given, if the fuel ran out.
    pub deltas_done: usize,
    pub work: usize,
    /// For a plan that stops at a solution: whether it has found one.
    has_stopped: bool,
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
        Runner { registers, memory: Memory::of(&plan), plan, guards: FxHashMap::default() }
    }

    pub fn tallies(&self) -> &[Tally] {
        &self.memory.tallies
    }

    /// Runs it for each delta in turn. If the fuel runs out, the errors of the delta at hand are left for next time.
    #[inline]
    pub fn run(
        &mut self,
        environment: &mut Environment<'_, 'p>,
        deltas: &[Delta],
        share: Share,
        fuel: Fuel,
    ) -> Evaluated<Run> {
        self.run_observed(environment, deltas, share, fuel, |_, _| {})
    }

    /// The same, and tells the work that each delta has taken.
    #[inline]
    pub fn run_observed(
        &mut self,
        environment: &mut Environment<'_, 'p>,
        deltas: &[Delta],
        share: Share,
        fuel: Fuel,
        observe: impl FnMut(Delta, usize),
    ) -> Evaluated<Run> {
        let run = self.run_steps(environment, deltas, share, fuel, observe);
        if !self.memory.faults.is_empty() {
            self.judge_faults(environment)?;
        }
        Ok(run)
    }

    /// A run whose errors do not count, since it is only a trial or has only a part of a rule.
    pub fn try_out(&mut self, environment: &mut Environment<'_, 'p>, deltas: &[Delta], fuel: Fuel) -> Run {
        let run = self.run_steps(environment, deltas, Share::all(), fuel, |_, _| {});
        self.memory.faults.clear();
        run
    }

    /// Runs a part of a rule once. The guard of a functor may be missing from it, so one without a value just fails.
    pub fn probe(
        &mut self,
        environment: &mut Environment<'_, 'p>,
        bindings: &[Option<Value>],
        fuel: Fuel,
    ) -> Run {
        self.registers.iter_mut().zip(bindings).for_each(|(register, value)| *register = value.unwrap_or(0));
        self.try_out(environment, ONCE, fuel)
    }

    #[inline(always)]
    fn run_steps(
        &mut self,
        environment: &mut Environment<'_, 'p>,
        deltas: &[Delta],
        share: Share,
        fuel: Fuel,
        mut observe: impl FnMut(Delta, usize),
    ) -> Run {
        let Runner { plan, registers, memory, .. } = self;
        let Environment { planner, context, scratch, outbox, filling } = environment;
        memory.caches.iter_mut().for_each(|cache| cache.forget());
        let load = outbox.load;
        let mut machine = Machine {
            growing: planner.growing,
            context,
            registers,
            memory,
            fuel: fuel.amount as isize,
            refunded: fuel.is_refunded.then_some(load),
            scratch,
            delta: ONCE[0],
            share,
            outbox,
            filling: *filling,
        };
        let mut run = Run { deltas_done: 0, work: 0, has_stopped: false };
        for &delta in deltas {
            let faults = machine.memory.faults.len();
            machine.delta = delta;
            let before = machine.fuel;
            machine.fuel -= 1;
            run.has_stopped = machine.run(&plan.steps, &[], NOTHING).is_break();
            if machine.is_exhausted() {
                machine.memory.faults.truncate(faults);
                break;
            }
            run.deltas_done += 1;
            observe(delta, (before - machine.fuel).max(0) as usize);
        }
        let refunds = machine.refunded.map_or(0, |paid| 2 * (paid - load));
        run.work = ((fuel.amount + refunds) as isize - machine.fuel) as usize;
        run
    }

    #[cold]
    fn judge_faults(&mut self, environment: &mut Environment<'_, 'p>) -> Evaluated {
        let mut faults = std::mem::take(&mut self.memory.faults);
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
            if guard.run(environment, ONCE, Share::all(), Fuel::ENDLESS)?.has_stopped {
                return Err(Diagnostic::error(site.span, fault.cause).into());
            }
        }
        Ok(())
    }
}
