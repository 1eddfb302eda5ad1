//! Finds solutions of a rule's body. Among several it picks by their text, so that the choice does not depend on
//! plans or threads.

use std::cmp::Ordering;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use itertools::Itertools;

use crate::datalog::eval::{Bindings, Prober, Values};
use crate::datalog::program::spelling;
use crate::datalog::program::{Atom, Literal, Rule, Term, Variable, VariableId};
use crate::datalog::value::context::Context;
use crate::datalog::value::{Kind, Value};

/// So many solutions are compared at once. With more, one variable is settled first.
const FEW: usize = 64;

/// The rule with this body, in which each `_` of an atom is a variable, so that a solution says what it matched.
pub fn with_wildcards_named(rule: &Rule, body: &[Literal], kind_of: impl Fn(&Atom, usize) -> Kind) -> Rule {
    let mut named = Rule { body: body.to_vec(), ..rule.clone() };
    for literal in &mut named.body {
        let Literal::Atom(atom) = literal else { continue };
        for column in 0..atom.terms.len() {
            if atom.terms[column] == Term::Any {
                let variable = Variable { name: "_".into(), kind: kind_of(atom, column), span: atom.span };
                atom.terms[column] = Term::Variable(named.variables.push(variable));
            }
        }
    }
    named
}

/// The values with which the head is the pattern, if there are any.
pub fn unify(rule: &Rule, pattern: impl IntoIterator<Item = Option<Value>>) -> Option<Bindings> {
    let mut bindings = vec![None; rule.variables.len()];
    for (&term, value) in rule.head.terms.iter().zip(pattern) {
        let fits = match (term, value) {
            (Term::Variable(variable), Some(value)) => {
                *bindings[variable.index()].get_or_insert(value) == value
            }
            (Term::Constant(own), Some(value)) => own == value,
            _ => true,
        };
        fits.then_some(())?;
    }
    Some(bindings)
}

pub fn values_of<'a>(atom: &'a Atom, bindings: &'a [Option<Value>]) -> impl Iterator<Item = Option<Value>> {
    atom.terms.iter().map(|term| match term {
        Term::Variable(variable) => bindings[variable.index()],
        Term::Constant(value) => Some(*value),
        Term::Any => None,
    })
}

pub fn unbound<'a>(
    literals: impl IntoIterator<Item = &'a Literal>,
    bindings: &[Option<Value>],
) -> Vec<VariableId> {
    let variables = literals.into_iter().flat_map(Literal::variables);
    variables.filter(|variable| bindings[variable.index()].is_none()).unique().collect()
}

pub fn extended(bindings: &[Option<Value>], variables: &[VariableId], values: &[Value]) -> Bindings {
    let mut all = bindings.to_vec();
    variables.iter().zip(values).for_each(|(variable, &value)| all[variable.index()] = Some(value));
    all
}

/// Orders the values of some variables.
pub fn by_text<'a>(
    all: &'a IndexVec<VariableId, Variable>,
    variables: &'a [VariableId],
    context: &'a Context,
) -> impl Fn(&Values, &Values) -> Ordering {
    move |left, right| compare(variables.iter().map(|&variable| all[variable].kind), left, right, context)
}

pub fn compare(
    kinds: impl Iterator<Item = Kind>,
    left: &[Value],
    right: &[Value],
    context: &Context,
) -> Ordering {
    let mut differences = kinds.zip(left.iter().zip(right)).filter(|(_, (left, right))| left != right);
    differences.next().map_or(Ordering::Equal, |(kind, (&left, &right))| match kind {
        Kind::Compound(_) => {
            spelling::constant(kind, left, context).cmp(&spelling::constant(kind, right, context))
        }
        _ => context.total_order(kind, left, right),
    })
}

/// The least solution of the body.
pub fn solve<'p>(
    prober: &mut Prober<'p>,
    rule: &'p Rule,
    mut bindings: Bindings,
    context: &Context,
) -> Option<Bindings> {
    let literals = Vec::from_iter(&rule.body);
    loop {
        let open = unbound(&rule.body, &bindings);
        let (settled, solutions) = match prober.project(&literals, &bindings, &open, FEW) {
            Some(few) => (&open[..], few),
            None => (&open[..1], prober.project(&literals, &bindings, &open[..1], usize::MAX)?),
        };
        let least = solutions.into_iter().min_by(by_text(&rule.variables, settled, context))?;
        bindings = extended(&bindings, settled, &least);
        if settled.len() == open.len() {
            return Some(bindings);
        }
    }
}

/// What becomes of a body that is read as it is written.
pub enum Verdict<'p> {
    Holds,
    /// The literals before the last have a solution, and with it none.
    Fails(Vec<&'p Literal>),
    /// The prober's fuel ran out.
    Unknown,
}

/// A literal that needs a value waits for the one that gives it.
pub fn judge<'p>(prober: &mut Prober<'p>, body: &'p [Literal], bindings: &[Option<Value>]) -> Verdict<'p> {
    let mut bound = FixedBitSet::with_capacity(bindings.len());
    bound.extend(bindings.iter().positions(Option::is_some));
    let mut waiting = Vec::from_iter(body);
    let mut read = Vec::new();
    let mut is_sure = true;
    while let Some(next) = waiting.iter().position(|each| each.is_ready(|id| bound.contains(id.index()))) {
        let literal = waiting.remove(next);
        bound.extend(literal.variables().map(VariableId::index));
        read.push(literal);
        // An atom that matches nothing by itself is quick to find, however large the join before it.
        let fails_alone =
            matches!(literal, Literal::Atom(_)) && prober.holds(&[literal], bindings) == Some(false);
        match if fails_alone { Some(false) } else { is_sure.then(|| prober.holds(&read, bindings)).flatten() }
        {
            Some(false) => return Verdict::Fails(read),
            verdict => is_sure &= verdict.is_some(),
        }
    }
    if is_sure { Verdict::Holds } else { Verdict::Unknown }
}
