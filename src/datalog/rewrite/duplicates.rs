//! Computes equal relations once. A component that is instantiated several times over the same inputs gives strata
//! whose rules differ only in the names of relations that are equal themselves. All but the first become copies,
//! which the scheduler serves with the very same tables.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Draft;
use crate::datalog::program::canonical::{self, Canonical};
use crate::datalog::program::{Atom, Literal, Program, RelationId, Rule, Stratum, Term, Upkeep, Variable};
use crate::datalog::store::Relation;
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

/// Relations that start with more tuples are taken to differ.
const MOST_COMPARED: usize = 1000;

/// Gives the relations that have become copies. The wanted ones keep their rules, which notes refer to.
pub fn replace(
    draft: &mut Draft,
    pending: &[&Stratum],
    store: &IndexVec<RelationId, Relation>,
    wanted: &[RelationId],
) -> FxHashSet<RelationId> {
    let program = draft.original;
    // For each relation, the first that is known to equal it.
    let mut first: IndexVec<RelationId, RelationId> = program.relations.indices().collect();
    let mut known = FxHashMap::<Canonical, &Stratum>::default();
    let mut copies = FxHashSet::default();
    for &stratum in pending {
        let own = stratum.relations[0];
        if let Some(source) = program.copied_by(stratum).filter(|_| store[own].len() == 0) {
            first[own] = first[source];
            continue;
        }
        let earlier = match describe(program, stratum, store, &first).map(|form| known.entry(form)) {
            Some(Entry::Occupied(earlier)) => *earlier.get(),
            Some(Entry::Vacant(entry)) => entry.insert(stratum),
            None => stratum,
        };
        let pairs = stratum.relations.iter().copied().zip(earlier.relations.iter().copied());
        pairs.clone().for_each(|(relation, equal)| first[relation] = equal);
        let keeps_rules = |id: &RelationId| wanted.contains(id) || program.relations[*id].is_only_given();
        if first[own] != own && !stratum.relations.iter().any(keeps_rules) {
            pairs.for_each(|(relation, equal)| make_copy(draft.edit(), relation, equal));
            copies.extend(&stratum.relations);
        }
    }
    copies
}

/// All that decides what the stratum's relations will hold. `None` if that is more than its rules and a few tuples.
fn describe(
    program: &Program,
    stratum: &Stratum,
    store: &IndexVec<RelationId, Relation>,
    first: &IndexVec<RelationId, RelationId>,
) -> Option<Canonical> {
    let mut form = Canonical::default();
    let name = |id: RelationId| stratum.relations.binary_search(&id).map_err(|_| first[id]);
    for &id in &stratum.relations {
        let relation = &program.relations[id];
        let rules = relation.rules.iter().map(|&rule| &program.rules[rule]);
        // A copy would keep the given tuples that the original removes.
        let most_given = if relation.upkeep.is_needed() { 0 } else { MOST_COMPARED };
        if store[id].len() > most_given
            || relation.history_of.is_some()
            || !relation.upkeep.histories.is_empty()
            || rules.clone().any(|rule| rule.use_of(Functor::Autoinc).is_some())
        {
            return None;
        }
        (&relation.upkeep, relation.columns.len(), relation.rules.len(), store[id].len()).hash(&mut form);
        relation.columns.iter().for_each(|column| column.kind.hash(&mut form));
        store[id].primary().for_each(|tuple| tuple.hash(&mut form));
        rules.for_each(|rule| canonical::describe(rule, &name, &mut form));
    }
    Some(form)
}

fn make_copy(program: &mut Program, relation: RelationId, original: RelationId) {
    let declaration = &mut program.relations[relation];
    declaration.rules.clear();
    declaration.upkeep = Upkeep::default();
    let span = declaration.span;
    let variable = |at: usize| {
        let column = declaration.columns.get(at);
        let name = column.map_or("_", |column| &column.name).into();
        Variable { name, kind: column.map_or(Kind::Number, |column| column.kind), span }
    };
    let variables: IndexVec<_, _> = (0..declaration.stored_arity()).map(variable).collect();
    let head = Atom { relation, terms: variables.indices().map(Term::Variable).collect(), span };
    let body = vec![Literal::Atom(Atom { relation: original, ..head.clone() })];
    let layer = declaration.layer;
    program.add_rule(Rule { head, body, variables, removes: false, layer });
}
