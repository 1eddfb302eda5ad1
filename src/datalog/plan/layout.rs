//! Chooses which column of each recursive relation is stored as a set, from the form of the rules.
//!
//! A column *passes* if its values go through a cycle of rules unchanged, as the variable does in liveness. Whole
//! sets of such values can be propagated at once.

use std::cmp::Reverse;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::datalog::program::{Atom, Literal, Program, RelationId, Rule};

type Place = (RelationId, usize);

pub(super) fn recursive_atoms<'r>(
    rule: &'r Rule,
    stratum: &'r [RelationId],
) -> impl Iterator<Item = &'r Atom> {
    rule.body.iter().filter_map(|literal| match literal {
        Literal::Atom(atom) if stratum.binary_search(&atom.relation).is_ok() => Some(atom),
        _ => None,
    })
}

/// A set column for each relation of a stratum that has a passing one.
pub fn passing_columns(rules: &[&Rule], stratum: &[RelationId]) -> FxHashMap<RelationId, usize> {
    // An edge weighs more for each rule that makes it, and most where nothing else looks at the value.
    let mut passes = DiGraphMap::<Place, usize>::new();
    for rule in rules {
        for atom in recursive_atoms(rule, stratum) {
            for ((from, term), (to, own)) in
                atom.terms.iter().enumerate().cartesian_product(rule.head.terms.iter().enumerate())
            {
                if term == own && term.variable().is_some() {
                    let is_joined = |literal: &&Literal| {
                        !matches!(literal, Literal::Negation(_)) && literal.terms().contains(term)
                    };
                    let untouched = rule.body.iter().filter(is_joined).count() == 1;
                    let from = (atom.relation, from);
                    let to = (rule.head.relation, to);
                    let weight = passes.edge_weight(from, to).copied().unwrap_or(0);
                    passes.add_edge(from, to, weight + if untouched { 3 } else { 1 });
                }
            }
        }
    }

    let mut cycles: Vec<DiGraphMap<Place, usize>> = Vec::new();
    for places in kosaraju_scc(&passes) {
        let members: FxHashSet<Place> = places.iter().copied().collect();
        let inside =
            places.iter().flat_map(|&place| passes.edges(place)).filter(|(_, to, _)| members.contains(to));
        cycles.push(inside.map(|(from, to, &weight)| (from, to, weight)).collect());
    }
    let strength = |cycle: &DiGraphMap<Place, usize>| {
        let relations = cycle.nodes().map(|(relation, _)| relation).unique().count();
        let weight: usize = cycle.all_edges().map(|(_, _, weight)| weight).sum();
        (relations, weight, cycle.nodes().map(|(_, column)| column).max())
    };
    cycles.sort_by_cached_key(|cycle| Reverse(strength(cycle)));

    // The heaviest edges are followed first, so that neighbours agree on the value that they pass.
    let mut chosen = FxHashMap::default();
    for cycle in &cycles {
        let start = cycle
            .nodes()
            .max_by_key(|&place| (cycle.edges(place).map(|edge| edge.2).sum::<usize>(), place.1));
        let mut frontier: std::collections::BinaryHeap<(usize, usize, RelationId)> =
            start.map(|(relation, column)| (0, column, relation)).into_iter().collect();
        let mut visited = FxHashSet::default();
        while let Some((_, column, relation)) = frontier.pop() {
            if visited.insert(relation) {
                chosen.entry(relation).or_insert(column);
                frontier.extend(cycle.edges((relation, column)).map(|(_, to, &weight)| (weight, to.1, to.0)));
            }
        }
    }
    chosen
}

impl Program {
    /// The passing columns of all strata, and the columns from which they get their values.
    pub(crate) fn columns_in_sets(&self) -> FxHashSet<Place> {
        let rules_of =
            |relation: RelationId| self.relations[relation].rules.iter().map(|&rule| &*self.rules[rule]);
        let mut waiting = Vec::new();
        for members in
            self.strata.iter().filter(|stratum| stratum.is_recursive).map(|stratum| &stratum.relations)
        {
            waiting.extend(passing_columns(
                &Vec::from_iter(members.iter().flat_map(|&id| rules_of(id))),
                members,
            ));
        }
        waiting.retain(|&(relation, _)| self.relations[relation].columns.len() > 1);
        let mut found = FxHashSet::from_iter(waiting.iter().copied());
        while let Some((relation, column)) = waiting.pop() {
            for rule in rules_of(relation).filter(|rule| rule.head.terms[column].variable().is_some()) {
                for literal in &rule.body {
                    let Literal::Atom(atom) = literal else { continue };
                    let sources = atom.terms.iter().positions(|&term| term == rule.head.terms[column]);
                    waiting.extend(
                        sources.map(|source| (atom.relation, source)).filter(|&place| found.insert(place)),
                    );
                }
            }
        }
        found
    }
}
