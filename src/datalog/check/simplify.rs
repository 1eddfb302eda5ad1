//! Simplifies a flat rule by merging terms that are known to be equal and by folding constants.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::datalog::program::grounding;
use crate::datalog::program::{Compare, Comparison, Literal, Rule, Term, VariableId};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Workspace;
use crate::datalog::value::{Kind, Value};

/// What each variable has been found equal to.
struct Equals(IndexVec<VariableId, Term>);

impl Equals {
    fn new(rule: &Rule) -> Equals {
        Equals(rule.variables.indices().map(Term::Variable).collect())
    }

    fn find(&self, mut term: Term) -> Term {
        while let Some(next) = term.variable().map(|variable| self.0[variable]).filter(|&next| next != term) {
            term = next;
        }
        term
    }

    /// False if they are different constants.
    fn join(&mut self, left: Term, right: Term, is_named: impl Fn(VariableId) -> bool) -> bool {
        match (self.find(left), self.find(right)) {
            (left @ Term::Variable(kept), Term::Variable(other)) if is_named(kept) => self.0[other] = left,
            (Term::Variable(variable), other) | (other, Term::Variable(variable)) => self.0[variable] = other,
            (left, right) => return left == right,
        }
        true
    }
}

/// Equal floats can have different bits.
fn equality(literal: &Literal) -> Option<[Term; 2]> {
    match literal {
        Literal::Compare(Compare { comparison: Comparison::Equal, kind, sides }) if *kind != Kind::Float => {
            Some(*sides)
        }
        _ => None,
    }
}

/// Adds that equal records have equal fields, so that `[1, a] = [b, 2]` binds both.
pub fn match_records(rule: &mut Rule) {
    if rule.body.iter().filter(|literal| matches!(literal, Literal::Record(_))).count() < 2 {
        return;
    }
    let mut equals = Equals::new(rule);
    let mut seen = 0;
    while seen < rule.body.len() {
        rule.body[seen..]
            .iter()
            .filter_map(equality)
            .for_each(|[left, right]| _ = equals.join(left, right, |_| true));
        seen = rule.body.len();
        let mut first = FxHashMap::default();
        let mut added = Vec::new();
        for literal in &rule.body {
            let Literal::Record(record) = literal else { continue };
            let other =
                *first.entry((equals.find(record.whole).variable(), record.fields.len())).or_insert(record);
            let pairs = record
                .fields
                .iter()
                .zip(&other.fields)
                .map(|(&left, &right)| (equals.find(left), equals.find(right)));
            let can_join = |(left, right): &(Term, Term)| {
                left != right && left.variable().or(right.variable()).is_some()
            };
            if equals.find(record.whole) == equals.find(other.whole) {
                added.extend(pairs.filter(can_join).map(|(left, right)| Literal::same(left, right)));
            }
        }
        rule.body.extend(added);
    }
}

pub fn simplify(rule: &mut Rule, context: &mut Context) {
    let mut equals = Equals::new(rule);
    loop {
        let before = rule.body.len();
        let mut known: Vec<Literal> = Vec::new();
        rule.body.retain_mut(|literal| {
            literal.rewrite(&mut |term| *term = equals.find(*term));
            match known.iter().find_map(|earlier| same_value(earlier, literal)) {
                Some([earlier, own]) => *literal = Literal::same(earlier, own),
                None => known.extend(same_value(literal, literal).map(|_| literal.clone())),
            }
            if let Some((result, value)) = fold(literal, context) {
                *literal = Literal::same(result, Term::Constant(value));
            }
            let is_named = |variable: VariableId| !matches!(rule.variables[variable].name.as_str(), "" | "_");
            !equality(literal).is_some_and(|[left, right]| equals.join(left, right, is_named))
        });
        if rule.body.len() == before {
            break;
        }
    }
    let old = std::mem::take(&mut rule.variables);
    let mut variables = IndexVec::new();
    let mut numbers: IndexVec<VariableId, Option<VariableId>> = index_vec![None; old.len()];
    rule.rewrite(&mut |term| {
        *term = equals.find(*term);
        if let Term::Variable(variable) = term {
            *variable = *numbers[*variable].get_or_insert_with(|| variables.push(old[*variable].clone()));
        }
    });
    rule.variables = variables;
    test_equal_floats(&mut rule.body, &[]);
}

/// Where `=` need not bind, it must not: that would miss the other zero, in some plans only. So it becomes `<=` and `>=`.
fn test_equal_floats(body: &mut Vec<Literal>, given: &[Term]) {
    for at in 0..body.len() {
        match body[at] {
            Literal::Aggregate(ref mut aggregate) => test_equal_floats(&mut aggregate.body, &aggregate.given),
            Literal::Compare(Compare { comparison: Comparison::Equal, kind: kind @ Kind::Float, sides }) => {
                let mut bound =
                    given.iter().filter_map(|term| term.variable()).map(VariableId::index).collect();
                grounding::spread(body[..at].iter().chain(&body[at + 1..]), &mut bound);
                if body[at].variables().all(|variable| bound.contains(variable.index())) {
                    body[at] = Literal::Compare(Compare { comparison: Comparison::AtMost, kind, sides });
                    body.push(Literal::Compare(Compare { comparison: Comparison::AtLeast, kind, sides }));
                }
            }
            _ => {}
        }
    }
}

/// The results of two literals that compute the same from the same.
fn same_value(left: &Literal, right: &Literal) -> Option<[Term; 2]> {
    match (left, right) {
        (Literal::Record(a), Literal::Record(b)) if (&a.fields, a.compound) == (&b.fields, b.compound) => {
            Some([a.whole, b.whole])
        }
        (Literal::Apply(a), Literal::Apply(b))
            if (a.functor, a.kind, &a.arguments) == (b.functor, b.kind, &b.arguments)
                && a.functor.can_be_folded() =>
        {
            Some([a.result, b.result])
        }
        _ => None,
    }
}

/// The term that a literal gives a value, and the value, if all that goes into it is constant.
fn fold(literal: &Literal, context: &mut Context) -> Option<(Term, Value)> {
    let constants = |terms: &[Term]| -> Option<Vec<Value>> {
        terms.iter().map(|term| if let Term::Constant(value) = term { Some(*value) } else { None }).collect()
    };
    match literal {
        Literal::Record(record) => Some((record.whole, context.records.intern(&constants(&record.fields)?))),
        Literal::Apply(apply) if apply.functor.can_be_folded() => Some((
            apply.result,
            apply
                .functor
                .apply(apply.kind, &constants(&apply.arguments)?, context, &mut Workspace::default())
                .ok()?,
        )),
        _ => None,
    }
}
