//! Checks `.plan` as Soufflé does. The hint is then ignored, since the planner works from statistics.

use itertools::Itertools;

use crate::datalog::program::{Literal, Program, RelationId, Rule};
use crate::datalog::syntax::ast::Order;
use crate::diagnostic::Diagnostic;

pub struct Plan<'a> {
    head: RelationId,
    atoms: Vec<RelationId>,
    orders: &'a [Order],
}

impl<'a> Plan<'a> {
    /// `None` if inlining changes which atoms the rule has.
    pub fn of(rule: &Rule, orders: &'a [Order], is_inline: impl Fn(RelationId) -> bool) -> Option<Self> {
        let relation =
            |literal: &Literal| if let Literal::Atom(atom) = literal { Some(atom.relation) } else { None };
        let plan =
            Plan { head: rule.head.relation, atoms: rule.body.iter().filter_map(relation).collect(), orders };
        Some(plan).filter(|plan| !is_inline(plan.head) && !plan.atoms.iter().copied().any(&is_inline))
    }
}

/// Only the plans of rules that an output needs.
pub fn check_plans(program: &Program, plans: &[Plan], diagnostics: &mut Vec<Diagnostic>) {
    let needed = program.needed_for(&program.outputs());
    let stratum_of = program.stratum_of();
    for plan in plans.iter().filter(|plan| needed[plan.head]) {
        let versions = plan.atoms.iter().filter(|&&atom| stratum_of[atom] == stratum_of[plan.head]).count();
        let count = plan.atoms.len();
        for order in plan.orders {
            let cause = if versions == 0 {
                "only a recursive rule can have a `.plan`".to_owned()
            } else if order.version >= versions {
                format!("this rule has the versions 0 to {}, one for each recursive atom", versions - 1)
            } else if !order.atoms.iter().copied().sorted().eq(1..=count) {
                format!("this must list each of the atoms 1 to {count} once")
            } else {
                continue;
            };
            diagnostics.push(
                Diagnostic::error(order.span, cause)
                    .help("taclog orders joins itself, so the `.plan` can go"),
            );
        }
    }
}
