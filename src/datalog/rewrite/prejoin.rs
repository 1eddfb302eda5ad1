//! Joins finished relations once. Where several atoms of a recursive rule are over finished relations, their join is
//! the same in every round. This pass finds the groups of them that share a variable which nothing else needs. Such a
//! group can be computed once, without that variable, and then stands in the rule as one atom.
//!
//! Whether that pays depends on the data, so the evaluator asks for it when a rule has proved dear, and keeps the
//! result only if trial runs show a gain.

use itertools::Itertools;

use crate::datalog::program::{Atom, Literal, RelationId, Rule, Term, VariableId};

/// A wider result is seldom smaller than the work that it saves.
const MOST_COLUMNS: usize = 5;

/// A part of a rule's body that can be computed by itself.
pub struct Prejoin {
    /// Its head has the variables that the rest needs, and no relation yet.
    pub rule: Rule,
    /// The places of its literals in the body.
    places: Vec<usize>,
}

/// One for each variable that can be joined away.
pub fn candidates(rule: &Rule, is_finished: impl Fn(RelationId) -> bool) -> Vec<Prejoin> {
    let can_move = |literal: &Literal| match literal {
        Literal::Atom(atom) | Literal::Negation(atom) => is_finished(atom.relation),
        other => matches!(other, Literal::Compare(_)),
    };
    let group_of = |variable: VariableId| {
        let has_it = |literal: &Literal| literal.variables().contains(&variable);
        let atoms = rule.body.iter().filter(|literal| matches!(literal, Literal::Atom(_)) && has_it(literal));
        let joined = atoms.clone().flat_map(Literal::variables).collect_vec();
        // Whatever only tests those variables goes along, and makes the result smaller.
        let is_inside =
            |literal: &Literal| can_move(literal) && literal.variables().all(|id| joined.contains(&id));
        let is_local = !rule.head.terms.contains(&Term::Variable(variable))
            && rule.body.iter().filter(|literal| has_it(literal)).all(is_inside);
        (is_local && atoms.count() > 1).then(|| rule.body.iter().positions(is_inside).collect_vec())
    };
    let groups = rule.variables.indices().filter_map(group_of).unique();
    groups
        .map(|places| Prejoin::of(rule, places))
        .filter(|join| join.rule.head.terms.len() <= MOST_COLUMNS)
        .collect()
}

impl Prejoin {
    fn of(rule: &Rule, places: Vec<usize>) -> Prejoin {
        let outside = (0..rule.body.len()).filter(|place| !places.contains(place));
        let needed =
            outside.flat_map(|place| rule.body[place].terms()).chain(rule.head.terms.iter().copied());
        let needed = needed.filter_map(Term::variable).collect_vec();
        // In one order, so that rules which have the same group get the same join.
        let order = |literal: &Literal| match literal {
            Literal::Atom(atom) => (0, atom.relation.index()),
            Literal::Negation(atom) => (1, atom.relation.index()),
            _ => (2, 0),
        };
        let body = places.iter().map(|&place| rule.body[place].clone()).sorted_by_key(order).collect_vec();
        let kept = body.iter().flat_map(Literal::variables).unique().filter(|id| needed.contains(id));
        let head = rule.head.over(rule.head.relation, kept.map(Term::Variable).collect());
        Prejoin { rule: Rule { head, body, removes: false, ..rule.clone() }, places }
    }

    /// The rule with one atom over the computed join in place of the group, and the new place of its atom `delta`.
    pub fn applied(&self, rule: &Rule, delta: usize, join: RelationId) -> (Rule, usize) {
        let mut body = Vec::new();
        for (place, literal) in rule.body.iter().enumerate() {
            if !self.places.contains(&place) {
                body.push(literal.clone());
            }
        }
        body.push(Literal::Atom(Atom { relation: join, ..self.rule.head.clone() }));
        let moved_from_before = self.places.iter().filter(|&&place| place < delta).count();
        (Rule { body, ..rule.clone() }, delta - moved_from_before)
    }
}
