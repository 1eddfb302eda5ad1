//! Checks that every variable of a rule is bound by its body.

use fixedbitset::FixedBitSet;

use crate::datalog::program::grounding;
use crate::datalog::program::{Literal, Rule, Term, VariableId};
use crate::diagnostic::Diagnostic;

pub fn errors(rule: &Rule) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    check(rule, &rule.body, &rule.head.terms, FixedBitSet::new(), &mut errors);
    errors
}

fn check(
    rule: &Rule,
    body: &[Literal],
    results: &[Term],
    mut bound: FixedBitSet,
    errors: &mut Vec<Diagnostic>,
) {
    let before = errors.len();
    let mut given = bound.clone();
    for literal in body {
        if let Literal::Aggregate(aggregate) = literal {
            bound.extend(aggregate.result.variable().map(VariableId::index));
        }
    }
    grounding::spread(body, &mut bound);
    let used = body.iter().flat_map(Literal::terms).chain(results.iter().copied()).filter_map(Term::variable);
    for variable in used.filter(|variable| !bound.contains(variable.index())).map(|id| &rule.variables[id]) {
        errors.push(match variable.name.as_str() {
            "" => continue,
            "_" => Diagnostic::error(variable.span, "`_` has no value, so it cannot stand here"),
            name => Diagnostic::error(variable.span, format!("the variable `{name}` is unbound"))
                .help("a variable gets its values from an atom that is not negated, or from `=`"),
        });
    }
    if errors.len() > before {
        return;
    }
    grounding::spread(body, &mut given);
    if !body.iter().all(|literal| literal.is_ready(|variable| given.contains(variable.index()))) {
        return errors.push(Diagnostic::error(
            rule.head.span,
            "the aggregates of this rule depend on each other's results",
        ));
    }
    for literal in body {
        if let Literal::Aggregate(aggregate) = literal {
            let given =
                aggregate.given.iter().filter_map(|term| term.variable()).map(VariableId::index).collect();
            check(rule, &aggregate.body, &[aggregate.target], given, errors);
        }
    }
}
