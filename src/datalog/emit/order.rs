//! Chooses a join order. Ascent and crepe have no planner, and evaluate a body in the order in which it is written.

use fixedbitset::FixedBitSet;

use crate::datalog::program::{Literal, RelationId, Rule, Term, VariableId};
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

fn can_fail(literal: &Literal) -> bool {
    let Literal::Apply(apply) = literal else { return false };
    match apply.functor {
        Functor::Divide | Functor::Remainder => {
            apply.kind != Kind::Float && !matches!(apply.arguments[1], Term::Constant(1..))
        }
        Functor::Power => {
            apply.kind == Kind::Number && !matches!(apply.arguments[1], Term::Constant(..0x8000_0000))
        }
        Functor::ToNumber | Functor::ToUnsigned | Functor::ToFloat => apply.kind == Kind::Symbol,
        other => matches!(other, Functor::Substr | Functor::External(_)),
    }
}

/// It keeps to the written order where that joins each atom to those before it. A functor that can fail
/// comes after all that could guard it.
pub fn body(rule: &Rule, is_recursive: impl Fn(RelationId) -> bool) -> Vec<&Literal> {
    let mut waiting = Vec::from_iter(&rule.body);
    let mut ordered = Vec::<&Literal>::new();
    let mut bound = FixedBitSet::with_capacity(rule.variables.len());
    while !waiting.is_empty() {
        let is_bound = |variable: VariableId| bound.contains(variable.index());
        let is_needed = |literal: &Literal| {
            let new: Vec<_> = literal.variables().filter(|&variable| !is_bound(variable)).collect();
            new.is_empty()
                || waiting.iter().any(|&other| {
                    !std::ptr::eq(other, literal) && other.variables().any(|each| new.contains(&each))
                })
        };
        let gives_key = |literal: &&Literal| {
            matches!(literal, Literal::Apply(_) | Literal::Record(_) | Literal::Aggregate(_))
                && literal.is_ready(is_bound)
                && is_needed(literal)
        };
        let rank = |literal: &Literal| match literal {
            // The first atom is scanned in each round, and a recursive one has only its news.
            Literal::Atom(atom) if ordered.is_empty() => {
                if is_recursive(atom.relation) {
                    0
                } else {
                    1
                }
            }
            Literal::Atom(_) if literal.variables().all(is_bound) => 3,
            // Ascent can swap the first two if nothing stands between them.
            Literal::Atom(_) if literal.variables().any(is_bound) => {
                if ordered.len() == 1 && !waiting.iter().any(gives_key) { 2 } else { 5 }
            }
            Literal::Atom(_) => 7,
            _ if can_fail(literal) => 9,
            _ if !is_needed(literal) => 8,
            Literal::Apply(apply) if apply.functor == Functor::Range => 6,
            _ => 4,
        };
        let ready = waiting.iter().enumerate().filter(|(_, literal)| literal.is_ready(is_bound));
        let (position, _) =
            ready.min_by_key(|(_, literal)| rank(literal)).expect("a checked rule has an order");
        let next = waiting.remove(position);
        bound.extend(next.variables().map(VariableId::index));
        ordered.push(next);
    }
    ordered
}
