//! Turns one head and one conjunction into a flat, typed [`Rule`]. Nested expressions are taken apart: each
//! constant and each operation first gets a variable of its own.

use index_vec::IndexVec;
use indexmap::IndexMap;

use super::inference::{Inference, Kinds};
use super::names::Names;
use super::normal_form::Signed;
use super::types::{TypeId, Types};
use super::visibility::RelationNames;
use super::{Checker, Details, counter, simplify};
use crate::datalog::external::ExternalId;
use crate::datalog::program::{
    Apply, Atom, Compare, Comparison, Declaration, Layer, Literal, Record, RelationId, Rule, Term, VariableId,
};
use crate::datalog::syntax::ast::{self, Form};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::{Functor, NUMERIC, ORDERED, Slot, WHOLE};
use crate::datalog::value::{CompoundForm, Kind, NIL, Value};
use crate::diagnostic::{Diagnostic, Span};

/// Counted after flattening, so each operator is one.
pub const MAX_LITERALS: usize = 1000;

/// `None` if a part is in error and had to be left out.
pub fn rule<'a>(
    checker: &mut Checker,
    layer: Layer,
    clause: &'a ast::Clause,
    head: &'a ast::Atom,
    body: &[Signed<'a>],
) -> Option<Rule> {
    with_flattener(checker, layer, |flattener| {
        let mut scope = Scope { names_wildcards: true, ..Scope::default() };
        let compared: Option<Vec<Atom>> = clause.subsumed_by.as_ref().map(|better| {
            [head, better]
                .into_iter()
                .filter_map(|atom| flattener.atom(&mut scope, atom, Role::Positive))
                .collect()
        });
        scope.names_wildcards = counter::first_use(clause, &[Functor::Autoinc]).is_some();
        flattener.conjunction(&mut scope, body);
        let head = match &compared {
            Some(atoms) => atoms.first().cloned(),
            None => flattener.atom(&mut scope, head, Role::Head),
        };
        flattener.aggregates(&mut scope);
        let removes = compared.is_some();
        scope.literals.splice(..0, compared.into_iter().flatten().map(Literal::Atom));
        flattener.finish(head?, scope.literals).map(|rule| Rule { removes, ..rule })
    })
}

/// The value of an expression without variables.
pub fn constant(
    checker: &mut Checker,
    layer: Layer,
    expression: &ast::Expression,
    ty: TypeId,
) -> Option<Value> {
    let span = expression.span;
    let errors = checker.diagnostics.len();
    let rule = with_flattener(checker, layer, |flattener| {
        let mut scope = Scope::default();
        let value = flattener.expression(&mut scope, expression);
        flattener.inference.sink(value, ty, span);
        flattener.finish(
            Atom { relation: RelationId::new(0), terms: vec![Term::Variable(value)], span },
            scope.literals,
        )
    });
    let mut rule = rule.filter(|_| checker.diagnostics.len() == errors)?;
    simplify::simplify(&mut rule, &mut checker.context);
    let Term::Constant(value) = rule.head.terms[0] else {
        checker.diagnostics.push(Diagnostic::error(span, "this must be a constant"));
        return None;
    };
    Some(value)
}

fn with_flattener<'a>(
    checker: &mut Checker,
    layer: Layer,
    work: impl FnOnce(&mut Flattener<'a, '_>) -> Option<Rule>,
) -> Option<Rule> {
    let Checker {
        types,
        names,
        relations,
        details,
        functor_names,
        functor_types,
        context,
        is_legacy,
        diagnostics,
        ..
    } = checker;
    let declared = Declared {
        types,
        names,
        relations,
        details,
        functor_names,
        functor_types,
        layer,
        is_legacy: *is_legacy,
    };
    let mut flattener = Flattener {
        declared,
        context,
        inference: Inference::new(types),
        origins: IndexVec::new(),
        casts: Vec::new(),
        size: 0,
        is_whole: true,
    };
    let rule = work(&mut flattener);
    diagnostics.append(&mut flattener.inference.errors);
    rule
}

/// What a variable stands for.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Named(&'a str),
    Numeral(&'a str),
    Text(&'a str),
    Bits(Value),
    Computed,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Head,
    Positive,
    Negative,
}

/// A rule's body or an aggregate's.
#[derive(Default)]
pub struct Scope<'a> {
    pub names: IndexMap<&'a str, VariableId>,
    /// The variables that come with values from outside.
    pub given: Vec<VariableId>,
    pub literals: Vec<Literal>,
    /// Aggregates wait until it is known which variables the rest of the scope binds.
    pub waiting: Vec<(&'a ast::Aggregate, VariableId, Span)>,
    /// Whether solutions that differ only at a `_` count as different.
    pub names_wildcards: bool,
}

/// What a rule can refer to.
#[derive(Clone, Copy)]
pub struct Declared<'c> {
    types: &'c Types,
    names: &'c RelationNames,
    relations: &'c IndexVec<RelationId, Declaration>,
    details: &'c IndexVec<RelationId, Details>,
    functor_names: &'c Names<ExternalId>,
    functor_types: &'c IndexVec<ExternalId, Vec<Option<TypeId>>>,
    pub layer: Layer,
    pub is_legacy: bool,
}

pub struct Flattener<'a, 'c> {
    pub declared: Declared<'c>,
    pub context: &'c mut Context,
    pub inference: Inference<'c>,
    pub origins: IndexVec<VariableId, (Origin<'a>, Span)>,
    /// What is cast, and to which kind. `ord` has none.
    pub casts: Vec<(VariableId, Option<Kind>)>,
    pub size: usize,
    /// Whether nothing has been left out.
    pub is_whole: bool,
}

impl<'a> Flattener<'a, '_> {
    pub fn fresh(&mut self, origin: Origin<'a>, span: Span) -> VariableId {
        self.inference.add(span);
        self.origins.push((origin, span))
    }

    fn restricted(&mut self, origin: Origin<'a>, kinds: Kinds, span: Span) -> VariableId {
        let variable = self.fresh(origin, span);
        self.inference.restrict(variable, kinds, span);
        variable
    }

    /// Reports a part that is left out.
    pub fn refuse(&mut self, error: Diagnostic) {
        self.is_whole = false;
        self.inference.errors.push(error);
    }

    pub fn report<T>(&mut self, result: Result<T, Box<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.refuse(*error)).ok()
    }

    pub fn push(&mut self, scope: &mut Scope<'a>, literal: Literal) {
        self.size += 1;
        scope.literals.push(literal);
    }

    pub fn conjunction(&mut self, scope: &mut Scope<'a>, conjunction: &[Signed<'a>]) {
        for &Signed { literal, negated } in conjunction {
            let flat = match literal {
                ast::Literal::Atom(atom) if negated => {
                    self.atom(scope, atom, Role::Negative).map(Literal::Negation)
                }
                ast::Literal::Atom(atom) => self.atom(scope, atom, Role::Positive).map(Literal::Atom),
                ast::Literal::Compare(comparison, left, right) => {
                    for (side, other) in [(left, right), (right, left)] {
                        if matches!(side.form, Form::Wildcard)
                            && !matches!(other.form, Form::Aggregate(_) | Form::Record(_))
                        {
                            self.refuse(Diagnostic::error(
                                side.span,
                                "`_` has no value, so it cannot stand here",
                            ));
                        }
                    }
                    let sides = [self.expression(scope, left), self.expression(scope, right)];
                    Some(self.compare(
                        if negated { comparison.negated() } else { *comparison },
                        sides,
                        right.span,
                    ))
                }
                ast::Literal::Test(test) => {
                    let sides = [
                        self.expression(scope, test),
                        self.fresh(Origin::Bits((!negated).into()), test.span),
                    ];
                    Some(self.compare(Comparison::Equal, sides, test.span))
                }
            };
            flat.into_iter().for_each(|flat| self.push(scope, flat));
        }
    }

    pub fn compare(&mut self, comparison: Comparison, [left, right]: [VariableId; 2], span: Span) -> Literal {
        self.inference.same_type(left, right, span);
        if !matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            self.inference.restrict(right, Kinds::of(ORDERED), span);
        }
        Literal::Compare(Compare { comparison, kind: Kind::Number, sides: [left, right].map(Term::Variable) })
    }

    fn check_arity(
        &mut self,
        name: &str,
        noun: &str,
        wanted: usize,
        given: usize,
        span: Span,
        declaration: Option<Span>,
    ) -> Option<()> {
        if wanted != given {
            let error = Diagnostic::error(
                span,
                format!("`{name}` has {wanted} {noun}{}, not {given}", if wanted == 1 { "" } else { "s" }),
            );
            self.refuse(
                declaration.into_iter().fold(error, |error, span| error.related(span, "declared here")),
            );
        }
        (wanted == given).then_some(())
    }

    fn atom(&mut self, scope: &mut Scope<'a>, atom: &'a ast::Atom, role: Role) -> Option<Atom> {
        let Declared { names, relations, details, types, layer, .. } = self.declared;
        let found = self.report(names.find(layer, &atom.relation, relations)).filter(|&relation| {
            let declaration = &relations[relation];
            self.check_arity(
                &declaration.name,
                "column",
                declaration.columns.len(),
                atom.arguments.len(),
                atom.span,
                Some(declaration.span),
            )
            .is_some()
        });
        let mut terms = Vec::new();
        for (column, argument) in atom.arguments.iter().enumerate() {
            let ignorable = role == Role::Negative || role == Role::Positive && !scope.names_wildcards;
            if ignorable && matches!(argument.form, Form::Wildcard) {
                terms.push(Term::Any);
                continue;
            }
            let variable = self.expression(scope, argument);
            terms.push(Term::Variable(variable));
            let Some(declared) = found.and_then(|relation| details[relation].column_types[column]) else {
                continue;
            };
            match role {
                Role::Head => self.inference.sink(variable, declared, argument.span),
                Role::Positive => self.inference.source(variable, declared, argument.span),
                Role::Negative => self.inference.require(variable, types.kind(declared), argument.span),
            }
        }
        if terms.is_empty() {
            terms.push(Term::Constant(0));
        }
        Some(Atom { relation: found?, terms, span: atom.span })
    }

    pub fn expression(&mut self, scope: &mut Scope<'a>, expression: &'a ast::Expression) -> VariableId {
        let span = expression.span;
        let value = match &expression.form {
            Form::Variable(name) => {
                let variable =
                    *scope.names.entry(name).or_insert_with(|| self.fresh(Origin::Named(name), span));
                self.origins[variable].1 = self.origins[variable].1.min(span);
                Some(variable)
            }
            Form::Wildcard => Some(self.fresh(Origin::Named("_"), span)),
            Form::Numeral(text) => {
                let kinds = if text.ends_with('u') {
                    &WHOLE[1..]
                } else if text.contains('.') {
                    &[Kind::Float]
                } else {
                    NUMERIC
                };
                Some(self.restricted(Origin::Numeral(text.trim_end_matches('u')), Kinds::of(kinds), span))
            }
            Form::Text(text) => Some(self.restricted(Origin::Text(text), Kinds::of(&[Kind::Symbol]), span)),
            Form::Nil => Some(self.restricted(Origin::Bits(NIL), Kinds::RECORDS, span)),
            Form::Record(parts) => {
                let fields: Vec<_> =
                    parts.iter().map(|part| (self.expression(scope, part), part.span)).collect();
                let whole =
                    self.pack(scope, fields.iter().map(|&(field, _)| Term::Variable(field)).collect(), span);
                self.inference.record(whole, fields, span);
                Some(whole)
            }
            Form::Branch(name, parts) => self.branch(scope, name, parts, span),
            Form::Apply(functor, arguments) => self.apply(scope, *functor, arguments, span),
            Form::External(name, arguments) => {
                let values: Vec<_> = arguments
                    .iter()
                    .map(|argument| (self.expression(scope, argument), argument.span))
                    .collect();
                let result = self.fresh(Origin::Computed, span);
                self.external(name, &values, result, span).map(|id| {
                    self.push_apply(
                        scope,
                        Functor::External(id),
                        values.iter().map(|&(value, _)| value),
                        result,
                        span,
                    );
                    result
                })
            }
            Form::Cast(inner, type_name) => {
                let declared =
                    self.report(self.declared.types.find(self.declared.layer, type_name)).flatten();
                declared.and_then(|declared| {
                    let result = self.apply(
                        scope,
                        Functor::Cast(self.declared.types.kind(declared)),
                        std::slice::from_ref(inner),
                        span,
                    )?;
                    self.inference.source(result, declared, span);
                    if let (Form::Numeral(_) | Form::Text(_) | Form::Nil, Some(&(constant, _))) =
                        (&inner.form, self.casts.last())
                    {
                        self.inference.same_kind(result, constant, inner.span);
                    }
                    Some(result)
                })
            }
            Form::Aggregate(aggregate) => {
                let result = self.fresh(Origin::Computed, span);
                scope.waiting.push((aggregate, result, span));
                Some(result)
            }
            Form::FlatJoin => self.report(Err(Diagnostic::error(span, "this must be a constant").into())),
        };
        self.is_whole &= value.is_some();
        value.unwrap_or_else(|| self.fresh(Origin::Computed, span))
    }

    fn pack(&mut self, scope: &mut Scope<'a>, fields: Vec<Term>, span: Span) -> VariableId {
        let whole = self.fresh(Origin::Computed, span);
        self.push(scope, Literal::Record(Record { whole: Term::Variable(whole), fields, compound: None }));
        whole
    }

    fn branch(
        &mut self,
        scope: &mut Scope<'a>,
        name: &ast::Name,
        parts: &'a [ast::Expression],
        span: Span,
    ) -> Option<VariableId> {
        let Declared { types, layer, .. } = self.declared;
        let (id, position) = self.report(types.branches.find(layer, name))?;
        let declared = types.fields(id, position);
        self.check_arity(&name.text, "field", declared.len(), parts.len(), span, None)?;
        let mut fields = vec![Term::Constant(position as Value)];
        for (part, declared) in parts.iter().zip(declared) {
            let field = self.expression(scope, part);
            declared.iter().for_each(|&declared| self.inference.source(field, declared, part.span));
            fields.push(Term::Variable(field));
        }
        let whole = match types.compound(id).form {
            CompoundForm::Enumeration => self.fresh(Origin::Bits(position as Value), span),
            _ => self.pack(scope, fields, span),
        };
        self.inference.require(whole, Kind::Compound(id), span);
        Some(whole)
    }

    /// Fits values to the parameters of a declared functor.
    pub fn external(
        &mut self,
        name: &ast::Name,
        arguments: &[(VariableId, Span)],
        result: VariableId,
        span: Span,
    ) -> Option<ExternalId> {
        let Declared { functor_names, functor_types, layer, .. } = self.declared;
        let id = self.report(functor_names.find(layer, name))?;
        self.check_arity(
            &name.text,
            "parameter",
            functor_types[id].len() - 1,
            arguments.len(),
            span,
            Some(self.context.externals[id].span),
        )?;
        self.context.externals[id].is_used = true;
        for (&(value, span), declared) in arguments.iter().chain([&(result, span)]).zip(&functor_types[id]) {
            declared.iter().for_each(|&declared| self.inference.source(value, declared, span));
        }
        Some(id)
    }

    fn apply(
        &mut self,
        scope: &mut Scope<'a>,
        functor: Functor,
        arguments: &'a [ast::Expression],
        span: Span,
    ) -> Option<VariableId> {
        let signature = functor.signature();
        if !signature.arity.contains(&arguments.len()) {
            return self.report(Err(Diagnostic::error(
                span,
                format!("`{functor}` cannot take {} arguments", arguments.len()),
            )
            .into()));
        }
        let takes_any = matches!(functor, Functor::Cast(_) | Functor::Ord);
        let chosen = self.restricted(
            Origin::Computed,
            if takes_any { Kinds::ALL } else { Kinds::of(signature.choices) },
            span,
        );
        let fit = |inference: &mut Inference, slot, variable, span| match slot {
            Slot::Fixed(kind) => inference.require(variable, kind, span),
            Slot::Chosen => inference.same_kind(chosen, variable, span),
        };
        let mut values = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            values.push(self.expression(scope, argument));
            fit(
                &mut self.inference,
                signature.arguments[position.min(signature.arguments.len() - 1)],
                values[position],
                argument.span,
            );
        }
        let result = self.fresh(Origin::Computed, span);
        fit(&mut self.inference, signature.result, result, span);
        if takes_any {
            self.casts.push((chosen, if let Functor::Cast(kind) = functor { Some(kind) } else { None }));
        }
        self.push_apply(scope, functor, values, result, span);
        Some(result)
    }

    fn push_apply(
        &mut self,
        scope: &mut Scope<'a>,
        functor: Functor,
        arguments: impl IntoIterator<Item = VariableId>,
        result: VariableId,
        span: Span,
    ) {
        let arguments = arguments.into_iter().map(Term::Variable).collect();
        self.push(
            scope,
            Literal::Apply(Apply {
                functor,
                kind: Kind::Number,
                arguments,
                result: Term::Variable(result),
                span,
            }),
        );
    }
}
