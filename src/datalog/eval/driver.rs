//! Takes an evaluation from start to end. It rewrites the rules, has the scheduler run them, and starts the scheduler
//! anew each time that a stratum has asked for other rules.

use std::sync::Arc;

use index_vec::IndexVec;

use super::schedule::{self, Store};
use super::{Evaluated, numbering};
use crate::datalog::program::{Declaration, Demand, Program, RelationId};
use crate::datalog::store::{Relation, parallel};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Functor;
use crate::datalog::{Monitor, rewrite};

/// Rewriting a rule takes about as long as evaluating it for so many tuples.
const TUPLES_PER_REWRITE: usize = parallel::threshold(4, 0);

/// What an evaluation is for.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// These are computed in whole.
    pub wanted: &'a [RelationId],
    /// These keep their own rules, and are computed at least where those are used. The wanted ones are among them.
    pub required: &'a [RelationId],
    /// These are not freed. The required ones are among them.
    pub kept: &'a [RelationId],
}

/// Leaves the kept relations in the store, and those that have no part in them. The strata of `finished` ones do not
/// run, and the kept ones that come out whole are marked so.
pub fn evaluate(
    written: &Program,
    relations: &mut IndexVec<RelationId, Relation>,
    goal: Goal,
    finished: &mut IndexVec<RelationId, bool>,
    context: &Context,
    monitor: &Monitor,
) -> Evaluated {
    let wanted = goal.wanted;
    // Facts among the rules are mostly tables of constants, which say nothing of the size of the input.
    let not_stated = |(relation, declared): (&Relation, &Declaration)| {
        relation.len().saturating_sub(declared.facts.len() / declared.stored_arity())
    };
    let tuples: usize = relations.iter().zip(&written.relations).map(not_stated).sum();
    let is_worth_rewriting = tuples >= TUPLES_PER_REWRITE * written.rules.len()
        || written.rules.iter().any(|rule| rule.use_of(Functor::Range).is_some());
    let first_rewrite =
        is_worth_rewriting.then(|| rewrite::before_evaluation(written, relations, goal.required, finished));
    let mut rewritten = first_rewrite.flatten().map(Arc::new);

    let needed = written.needed_for(wanted);
    let mut store = Store { relations: IndexVec::new(), finished: finished.clone() };
    for (id, mut relation) in relations.drain_enumerated(..) {
        if needed[id] && written.relations[id].is_only_given() {
            relation.pack();
            store.finished[id] = true;
        }
        store.relations.push(Some(Arc::new(relation)));
    }

    let mut run_until = |first: &[RelationId]| loop {
        let program = rewritten.as_deref().unwrap_or(written);
        rewritten.iter().for_each(|program| monitor.follow(program));
        for relation in &program.relations.raw[store.relations.len()..] {
            store.relations.push(Some(Arc::new(Relation::new(relation.stored_arity()))));
            store.finished.push(false);
        }
        match schedule::run(program, &mut store, first, goal, context, monitor)? {
            Some(next) => rewritten = Some(Arc::new(next)),
            None => return Evaluated::Ok(()),
        }
    };
    let mut sensitive = written.order_sensitive();
    sensitive.retain(|&relation| needed[relation]);
    let outcome =
        if sensitive.is_empty() { Ok(()) } else { numbering::on_one_thread(|| run_until(&sensitive)) };
    let outcome = outcome.and_then(|()| run_until(wanted));

    let program = rewritten.as_deref().unwrap_or(written);
    for &id in goal.kept.iter().filter(|_| outcome.is_ok()) {
        finished[id] = store.finished[id] && matches!(program.relations[id].demand, Demand::Whole);
    }
    for (relation, declaration) in store.relations.into_iter().zip(&written.relations) {
        relations.push(match relation.map(Arc::try_unwrap) {
            Some(Ok(relation)) => relation,
            Some(Err(shared)) => shared.copy(),
            None => Relation::new(declaration.stored_arity()),
        });
    }
    outcome
}
