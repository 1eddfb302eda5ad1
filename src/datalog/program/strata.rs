//! Groups the relations into strata, and orders those so that each comes after all that it reads.

use std::sync::Arc;

use index_vec::IndexVec;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::{Declaration, Literal, Program, RelationId, Rule, RuleId, Term};
use crate::datalog::value::functor::Functor;

pub type Relations = IndexVec<RelationId, Declaration>;

/// Relations that depend on each other.
#[derive(Debug)]
pub(crate) struct Stratum {
    /// In rising order.
    pub relations: Vec<RelationId>,
    /// Those of earlier strata that its rules read.
    pub reads: Vec<RelationId>,
    pub is_recursive: bool,
    pub goes_in_rounds: bool,
}

impl Stratum {
    pub fn has(&self, relation: RelationId) -> bool {
        self.relations.binary_search(&relation).is_ok()
    }
}

impl Program {
    /// The relation of which the stratum's only rule makes an exact copy.
    pub(in crate::datalog) fn copied_by(&self, stratum: &Stratum) -> Option<RelationId> {
        let (&[relation], &[source]) = (&stratum.relations[..], &stratum.reads[..]) else { return None };
        let &[rule] = &self.relations[relation].rules[..] else { return None };
        let Rule { head, body, .. } = &*self.rules[rule];
        let is_copy = matches!(&body[..], [Literal::Atom(atom)] if atom.terms == head.terms)
            && head.terms.iter().all(|term| matches!(term, Term::Variable(_)))
            && head.terms.iter().all_unique();
        (is_copy && !stratum.goes_in_rounds && self.relations[relation].history_of.is_none())
            .then_some(source)
    }
}

/// An edge leads from each relation to those that it reads.
pub fn reads<'r>(
    relations: &Relations,
    rules: impl IntoIterator<Item = &'r Rule>,
) -> DiGraphMap<RelationId, ()> {
    let mut reads = DiGraphMap::new();
    relations.indices().for_each(|relation| _ = reads.add_node(relation));
    reads.extend(relations.iter_enumerated().filter_map(|(id, relation)| Some((id, relation.history_of?))));
    for rule in rules {
        for literal in &rule.body {
            literal
                .visit_atoms(false, &mut |atom, _| _ = reads.add_edge(rule.head.relation, atom.relation, ()));
        }
    }
    reads
}

pub fn order(relations: &Relations, rules: &IndexVec<RuleId, Arc<Rule>>) -> Vec<Stratum> {
    let reads = reads(
        relations,
        relations.iter().flat_map(|relation| &relation.rules).sorted().map(|&rule| &*rules[rule]),
    );
    let needs_rounds = |&id: &RelationId| {
        relations[id].upkeep.is_needed()
            || relations[id].rules.iter().any(|&rule| rules[rule].use_of(Functor::Round).is_some())
    };
    let stratum = |mut members: Vec<RelationId>| {
        members.sort();
        let read = members.iter().flat_map(|&member| reads.neighbors(member)).unique();
        let (own, earlier): (Vec<_>, Vec<_>) =
            read.partition(|relation| members.binary_search(relation).is_ok());
        Stratum {
            goes_in_rounds: members.iter().any(needs_rounds),
            relations: members,
            reads: earlier,
            is_recursive: !own.is_empty(),
        }
    };
    kosaraju_scc(&reads).into_iter().map(stratum).collect()
}
