//! Inserts the tuples that a round has derived, according to the relation's kind. `choice-domain` drops those that
//! conflict, a lattice column joins them with the stored ones, and `eqrel` adds their symmetric and transitive
//! closure.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::equivalence::{Classes, Delta};
use crate::datalog::program::Declaration;
use crate::datalog::store::{Chunk, Relation, Table};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Workspace;
use crate::datalog::value::join::JoinId;
use crate::datalog::value::{Kind, Value};

type Tuple = SmallVec<[Value; 4]>;

/// A relation that is being computed, and the tuples that its rules have not seen yet.
pub struct Growing<'a> {
    pub relation: &'a mut Relation,
    pub delta: &'a mut Table,
}

impl Growing<'_> {
    pub fn add(&mut self, key: &[Value], members: &[Chunk]) {
        self.relation.insert(key, members, |fresh| self.delta.insert(key, fresh, |_| {}));
    }

    fn add_tuple(&mut self, tuple: &[Value]) {
        let mut key = Tuple::from_slice(tuple);
        let member = key.remove(self.delta.set_column);
        self.add(&key, &[Chunk::of(member)]);
    }

    pub fn remove(&mut self, tuple: &[Value]) {
        self.relation.remove(tuple);
        self.delta.remove(tuple);
    }
}

/// How derived tuples are inserted into one relation, with the state that this needs.
pub enum InsertPolicy<'p> {
    Plain,
    /// With the values that each domain has had.
    Choice(&'p Declaration, Vec<FxHashSet<Tuple>>),
    /// Each tuple, by its columns with zeros for the lattice ones.
    Joins(&'p [(usize, JoinId)], FxHashMap<Tuple, Tuple>),
    Equivalence(Classes),
}

impl<'p> InsertPolicy<'p> {
    pub fn of(declaration: &'p Declaration) -> Self {
        let upkeep = &declaration.upkeep;
        if upkeep.is_equivalence {
            InsertPolicy::Equivalence(Classes::default())
        } else if !upkeep.joins.is_empty() {
            InsertPolicy::Joins(&upkeep.joins, FxHashMap::default())
        } else if upkeep.choice_domains.is_empty() {
            InsertPolicy::Plain
        } else {
            InsertPolicy::Choice(declaration, vec![FxHashSet::default(); upkeep.choice_domains.len()])
        }
    }

    /// As in Soufflé, no choice is made among inputs. Follow it with [`InsertPolicy::end_round`].
    pub fn admit(
        &mut self,
        derived: &Table,
        are_inputs: bool,
        mut target: Growing,
        context: &Context,
    ) -> Result<(), String> {
        match self {
            InsertPolicy::Plain => {
                derived.rows().for_each(|(_, key, set)| set.parts().for_each(|part| target.add(key, part)))
            }
            InsertPolicy::Equivalence(classes) => derived.for_each(|pair| classes.unite(pair[0], pair[1])),
            InsertPolicy::Choice(declaration, taken) => {
                for tuple in sorted(derived, declaration, context) {
                    let keys = || {
                        declaration
                            .upkeep
                            .choice_domains
                            .iter()
                            .map(|domain| domain.iter().map(|&column| tuple[column]).collect::<Tuple>())
                    };
                    if are_inputs || !keys().zip(&*taken).any(|(key, taken)| taken.contains(&key)) {
                        keys().zip(&mut *taken).for_each(|(key, taken)| _ = taken.insert(key));
                        target.add_tuple(&tuple);
                    }
                }
            }
            InsertPolicy::Joins(joins, tuples) => {
                let mut workspace = Workspace::default();
                let mut outcome = Ok(());
                derived.for_each(|tuple| {
                    let mut key = Tuple::from_slice(tuple);
                    joins.iter().for_each(|&(column, _)| key[column] = 0);
                    let held = match tuples.entry(key) {
                        Entry::Vacant(entry) => return target.add_tuple(entry.insert(tuple.into())),
                        Entry::Occupied(entry) => entry.into_mut(),
                    };
                    let mut joined = held.clone();
                    for &(column, join) in *joins {
                        match context.joins[join].apply(held[column], tuple[column], context, &mut workspace)
                        {
                            Ok(value) => joined[column] = value,
                            Err(cause) => outcome = Err(cause),
                        }
                    }
                    if joined != *held {
                        target.remove(held);
                        target.add_tuple(&joined);
                        *held = joined;
                    }
                });
                return outcome;
            }
        }
        Ok(())
    }

    pub fn end_round(&mut self, target: Growing, delta: Delta) {
        if let InsertPolicy::Equivalence(classes) = self {
            classes.store(target, delta);
        }
    }
}

/// The order in which Soufflé would come upon them, if they came from one relation.
fn sorted(table: &Table, declaration: &Declaration, context: &Context) -> Vec<Tuple> {
    let mut tuples = Vec::new();
    table.for_each(|tuple| tuples.push(Tuple::from_slice(tuple)));
    let rank = |(&value, column): (&Value, &crate::datalog::value::Column)| match column.kind {
        Kind::Symbol | Kind::Compound(_) => value.into(),
        kind => context.whole(kind, value),
    };
    tuples.sort_unstable_by(|a, b| {
        a.iter().zip(&declaration.columns).map(rank).cmp(b.iter().zip(&declaration.columns).map(rank))
    });
    tuples
}
