//! Flattens aggregates, following Soufflé's scoping rules. A variable in the aggregated expression is local to the
//! aggregate, even if the same name is bound outside. So is one that gets its value outside only from the
//! aggregate's own result. A variable that is used outside but bound only inside is a *witness*: it takes the values
//! for which the minimum or maximum is reached.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use itertools::Itertools;

use super::flatten::{Flattener, MAX_LITERALS, Origin, Scope};
use super::inference::Kinds;
use super::normal_form::{self, Signed};
use crate::datalog::program::grounding;
use crate::datalog::program::{Aggregate, Aggregator, Compare, Comparison, Literal, Term, VariableId};
use crate::datalog::syntax::ast::{self, Expression, Form, Operation};
use crate::datalog::syntax::walk::listing_variables;
use crate::datalog::value::Kind;
use crate::datalog::value::functor::NUMERIC;
use crate::diagnostic::{Diagnostic, Span};

type Variables<'a> = IndexMap<&'a str, VariableId>;

/// The variables around an aggregate that have values, apart from its result and given that.
struct Bound {
    without_it: FixedBitSet,
    with_it: FixedBitSet,
}

impl<'a> Flattener<'a, '_> {
    pub fn aggregates(&mut self, scope: &mut Scope<'a>) {
        // Witnesses repeat a body, so nested ones multiply.
        while !scope.waiting.is_empty() && self.size <= MAX_LITERALS {
            let is_constant =
                |(origin, _): &(Origin, Span)| !matches!(origin, Origin::Named(_) | Origin::Computed);
            let (aggregate, result, span) = scope.waiting.remove(0);
            let mut without_it: FixedBitSet = self.origins.iter().positions(is_constant).collect();
            let earlier = scope.literals.iter().filter_map(|literal| match literal {
                Literal::Aggregate(other) => other.result.variable(),
                _ => None,
            });
            let results = scope.waiting.iter().map(|&(_, result, _)| result).chain(earlier);
            without_it.extend(scope.given.iter().copied().chain(results).map(VariableId::index));
            grounding::spread(&scope.literals, &mut without_it);
            let mut with_it = without_it.clone();
            with_it.grow_and_insert(result.index());
            grounding::spread(&scope.literals, &mut with_it);
            self.aggregate(scope, aggregate, result, span, &Bound { without_it, with_it });
        }
    }

    /// The outer variables that it takes values from, and those that it gives values to.
    fn shared_variables(
        &mut self,
        scope: &mut Scope<'a>,
        written: &'a ast::Aggregate,
        bound: &Bound,
    ) -> (Variables<'a>, Vec<(&'a Expression, VariableId)>) {
        let (mut in_target, mut in_body, mut direct, mut nested) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        written.target.iter().for_each(|target| target.walk(&mut listing_variables(&mut in_target)));
        written.body.walk(&mut listing_variables(&mut in_body));
        written.walk(&mut |part: &'a Expression| {
            direct.extend(part.variable());
            let Form::Aggregate(inner) = &part.form else { return true };
            nested.push((&**inner, part.span));
            false
        });
        let has = |uses: &[&Expression], name| uses.iter().any(|each| each.variable() == Some(name));
        let mut given = Variables::new();
        let mut witnesses = Vec::new();
        for (name, used) in in_body
            .iter()
            .chain(&in_target)
            .filter_map(|&used| Some((used.variable()?, used)))
            .unique_by(|&(name, _)| name)
        {
            match scope.names.get(name) {
                Some(&outer) if !bound.with_it.contains(outer.index()) && direct.contains(&name) => {
                    witnesses.push((used, outer))
                }
                // The witness of an inner aggregate: a copy of that binds it out here.
                Some(&outer) if !bound.with_it.contains(outer.index()) => {
                    let binds_it = |(inner, _): &mut (&ast::Aggregate, Span)| {
                        let mut uses = Vec::new();
                        inner.walk(&mut listing_variables(&mut uses));
                        has(&uses, name)
                    };
                    for (inner, span) in Vec::from_iter(nested.extract_if(.., binds_it)) {
                        scope.waiting.push((inner, self.fresh(Origin::Computed, span), span));
                    }
                }
                Some(&outer) if !bound.without_it.contains(outer.index()) => {}
                Some(&outer) if !(has(&in_target, name) && has(&in_body, name)) => {
                    _ = given.insert(name, outer)
                }
                _ => {}
            }
        }
        (given, witnesses)
    }

    fn aggregate(
        &mut self,
        scope: &mut Scope<'a>,
        written: &'a ast::Aggregate,
        result: VariableId,
        span: Span,
        bound: &Bound,
    ) {
        let Some(alternatives) = self.report(normal_form::alternatives(&written.body, span)) else { return };
        let [conjunction] = &alternatives[..] else {
            let error = Diagnostic::error(span, "an aggregate's body cannot have alternatives");
            return self.refuse(error.help("give them a relation of their own"));
        };
        let start = if let Operation::External(_, start) = &written.operation {
            Some(self.expression(scope, start))
        } else {
            None
        };
        let (mut given, witnesses) = self.shared_variables(scope, written, bound);
        let counts_repeats =
            !matches!(written.operation, Operation::BuiltIn(Aggregator::Min | Aggregator::Max));
        let counts_tuples = counts_repeats && is_one_plain_atom(written, conjunction);
        let (inner, target) = self.aggregate_body(written, conjunction, given.clone(), counts_tuples);
        let Some(aggregator) = self.type_aggregate(&written.operation, start, target, result, span) else {
            return;
        };

        let mut has_wildcard = false;
        written.body.walk(&mut |part: &Expression| {
            has_wildcard |= matches!(part.form, Form::Wildcard);
            true
        });
        let used = inner.literals.iter().flat_map(Literal::variables).chain(target).collect_vec();
        let named = inner
            .names
            .values()
            .filter(|variable| used.contains(variable))
            .copied()
            .chain(target)
            .map(Term::Variable);
        let aggregate = Aggregate {
            aggregator,
            kind: Kind::Number,
            target: target.map_or(Term::Any, Term::Variable),
            distinct_by: (counts_repeats && !counts_tuples && has_wildcard).then(|| named.collect()),
            body: inner.literals,
            given: start.into_iter().chain(given.values().copied()).map(Term::Variable).collect(),
            result: Term::Variable(result),
            span,
        };
        self.push(scope, Literal::Aggregate(aggregate));

        if counts_repeats {
            for (used, _) in witnesses {
                let cause = format!(
                    "`{}` is bound only inside this aggregate, so it has no value outside",
                    used.variable().unwrap_or("")
                );
                self.refuse(
                    Diagnostic::error(used.span, cause)
                        .help("only `min` and `max` give values to the rule around them"),
                );
            }
        } else if !witnesses.is_empty() {
            given.extend(witnesses.into_iter().filter_map(|(used, outer)| Some((used.variable()?, outer))));
            if let (repeated, Some(target)) =
                self.aggregate_body(written, conjunction, given, scope.names_wildcards)
            {
                scope.literals.extend(repeated.literals);
                self.inference.same_kind(target, result, span);
                let sides = [target, result].map(Term::Variable);
                self.push(
                    scope,
                    Literal::Compare(Compare { comparison: Comparison::Equal, kind: Kind::Number, sides }),
                );
            }
        }
    }

    fn type_aggregate(
        &mut self,
        operation: &Operation,
        start: Option<VariableId>,
        target: Option<VariableId>,
        result: VariableId,
        span: Span,
    ) -> Option<Aggregator> {
        let aggregator = match operation {
            Operation::BuiltIn(aggregator) => *aggregator,
            Operation::External(name, _) => {
                self.inference.same_kind(result, start?, span);
                return self
                    .external(name, &[(start?, span), (target?, span)], result, span)
                    .map(Aggregator::External);
            }
        };
        target.into_iter().for_each(|target| self.inference.restrict(target, Kinds::of(NUMERIC), span));
        match (aggregator, target) {
            (Aggregator::Mean, _) => self.inference.require(result, Kind::Float, span),
            (_, Some(target)) => self.inference.same_type(result, target, span),
            (_, None) => self.inference.require(result, Kind::Number, span),
        }
        Some(aggregator)
    }

    fn aggregate_body(
        &mut self,
        written: &'a ast::Aggregate,
        conjunction: &[Signed<'a>],
        names: Variables<'a>,
        names_wildcards: bool,
    ) -> (Scope<'a>, Option<VariableId>) {
        let mut inner =
            Scope { given: names.values().copied().collect(), names, names_wildcards, ..Scope::default() };
        self.conjunction(&mut inner, conjunction);
        let target = written.target.as_ref().map(|target| self.expression(&mut inner, target));
        self.aggregates(&mut inner);
        (inner, target)
    }
}

/// Soufflé then goes through the atom's tuples. Else it first collects the values of the named variables,
/// and what differs only at a `_` counts once.
fn is_one_plain_atom(written: &ast::Aggregate, conjunction: &[Signed]) -> bool {
    let mut atoms = Vec::new();
    let mut uses = Vec::new();
    let mut nests = false;
    for &Signed { literal, negated } in conjunction {
        if let (ast::Literal::Atom(atom), false) = (literal, negated) {
            atoms.push(atom);
        }
    }
    atoms.iter().for_each(|atom| atom.walk(&mut listing_variables(&mut uses)));
    written.walk(&mut |part: &Expression| {
        nests |= matches!(part.form, Form::Aggregate(_));
        true
    });
    atoms.len() <= 1 && !nests && uses.iter().map(|each| each.variable()).all_unique()
}
