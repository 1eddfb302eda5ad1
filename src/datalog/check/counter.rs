//! Implements `autoinc()`, which gives each solution of a rule's body a distinct number.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::datalog::program::grounding;
use crate::datalog::program::{Literal, Rule, Term};
use crate::datalog::syntax::ast::{Clause, Expression, Form, Formula};
use crate::datalog::value::functor::Functor;
use crate::diagnostic::{Diagnostic, Span};

pub fn first_use(clause: &Clause, functors: &[Functor]) -> Option<Span> {
    let mut found = None;
    clause.walk(&mut |expression: &Expression| {
        found = found.or(matches!(&expression.form, Form::Apply(functor, _) if functors.contains(functor))
            .then_some(expression.span));
        true
    });
    found
}

pub fn check_not_in_fact(clause: &Clause) -> Result<(), Box<Diagnostic>> {
    let is_fact = matches!(&clause.body, Formula::All(parts) if parts.is_empty());
    match is_fact.then(|| first_use(clause, &[Functor::Autoinc, Functor::Round])).flatten() {
        Some(span) => {
            Err(Diagnostic::error(span, "a fact holds only constants, and this is a counter").into())
        }
        None => Ok(()),
    }
}

/// Gives each `autoinc()` as arguments the variables that tell solutions apart. An atom that shares none
/// with the rest of the rule only has to hold, and so adds none.
pub fn number_solutions(rule: &mut Rule) {
    let is_counter =
        |literal: &Literal| matches!(literal, Literal::Apply(apply) if apply.functor == Functor::Autoinc);
    if !rule.body.iter().any(is_counter) {
        return;
    }
    let mut bound = FixedBitSet::with_capacity(rule.variables.len());
    grounding::spread(rule.body.iter().filter(|literal| !is_counter(literal)), &mut bound);
    let uses = rule
        .body
        .iter()
        .flat_map(Literal::terms)
        .chain(rule.head.terms.iter().copied())
        .filter_map(Term::variable)
        .counts();
    let is_connected = |literal: &&Literal| literal.variables().any(|variable| uses[&variable] > 1);
    let variables = rule.body.iter().filter(is_connected).flat_map(Literal::variables).unique();
    let telling: Vec<Term> =
        variables.filter(|variable| bound.contains(variable.index())).map(Term::Variable).collect();
    for (site, literal) in (0..).zip(&mut rule.body) {
        if let (true, Literal::Apply(apply)) = (is_counter(literal), literal) {
            apply.arguments = [&telling[..], &[Term::Constant(site)]].concat();
        }
    }
}
