//! Checks that the program is stratified: each relation can be complete before any rule negates or aggregates it.

use index_vec::IndexVec;
use itertools::Itertools;
use petgraph::algo::{astar, kosaraju_scc};

use crate::datalog::program::strata::{Relations, reads};
use crate::datalog::program::{Aggregator, Literal, RelationId, Rule};
use crate::datalog::value::functor::Functor;
use crate::diagnostic::Diagnostic;

/// Each cycle takes a search to show.
const MOST_CYCLES_SHOWN: usize = 100;

pub fn check(relations: &Relations, rules: &[Rule], diagnostics: &mut Vec<Diagnostic>) {
    let reads = reads(relations, rules);
    let mut group_of: IndexVec<RelationId, usize> = index_vec::index_vec![0; relations.len()];
    for (position, group) in kosaraju_scc(&reads).iter().enumerate() {
        group.iter().for_each(|&relation| group_of[relation] = position);
    }
    let mut cycles = Vec::new();
    for rule in rules {
        for literal in &rule.body {
            literal.visit_atoms(false, &mut |atom, enclosed| match group_of[rule.head.relation]
                == group_of[atom.relation]
            {
                true if enclosed => cycles.push((rule.head.relation, literal, atom)),
                true => diagnostics.extend(
                    rule.use_of(Functor::Autoinc)
                        .map(|span| Diagnostic::error(span, "a recursive rule cannot use `autoinc()`")),
                ),
                false => {}
            });
        }
    }
    for (head, literal, atom) in cycles.into_iter().take(MOST_CYCLES_SHOWN) {
        let (_, path) = astar(&reads, atom.relation, |at| at == head, |_| 1, |_| 0).unwrap_or_default();
        let mut help = format!(
            "the cycle is {}",
            std::iter::once(head).chain(path).map(|id| &relations[id].name).join(" → ")
        );
        if let Literal::Aggregate(aggregate) = literal
            && let extreme @ (Aggregator::Min | Aggregator::Max) = aggregate.aggregator
        {
            help += &format!(
                "\nfor a `{extreme}` through recursion, put it after the column's type: `.decl best(key: symbol, cost: number {extreme})`"
            );
        }
        let through = if matches!(literal, Literal::Negation(_)) { "a negation" } else { "an aggregate" };
        let cause =
            format!("cannot stratify: `{}` depends on itself through {through}", relations[head].name);
        diagnostics.push(
            Diagnostic::error(atom.span, cause).related(relations[head].span, "declared here").help(help),
        );
    }
    for (id, relation) in relations.iter_enumerated() {
        if relation.history_of.is_some_and(|source| group_of[source] == group_of[id]) {
            diagnostics
                .push(Diagnostic::error(relation.span, "a relation cannot depend on its own `debug_delta`"));
        }
    }
}
