//! Inserts the tuples that a round has derived, according to the relation's kind. `choice-domain` drops those that
//! conflict, a lattice column joins them with the stored ones, and `eqrel` adds their symmetric and transitive
//! closure.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::datalog::program::Declaration;
use crate::datalog::store::{Chunk, Relation, Table, chunks};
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
    fn add(&mut self, key: &[Value], members: &[Chunk]) {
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
                for tuple in sorted(derived, declaration) {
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

    pub fn end_round(&mut self, mut target: Growing, needs_delta: bool) {
        let InsertPolicy::Equivalence(classes) = self else { return };
        for class in std::mem::take(&mut classes.changed) {
            let members = &mut classes.members[class];
            members.sort_unstable();
            let set = chunks::pack(members);
            for &member in &*members {
                if needs_delta {
                    target.add(&[member], &set)
                } else {
                    target.relation.insert(&[member], &set, |_| {})
                }
            }
        }
    }
}

/// The order in which Soufflé would come upon them, if they came from one relation.
fn sorted(table: &Table, declaration: &Declaration) -> Vec<Tuple> {
    let mut tuples = Vec::new();
    table.for_each(|tuple| tuples.push(Tuple::from_slice(tuple)));
    let rank = |(&value, column): (&Value, &crate::datalog::value::Column)| {
        if column.kind == Kind::Number { value ^ 1 << 31 } else { value }
    };
    tuples.sort_unstable_by(|a, b| {
        a.iter().zip(&declaration.columns).map(rank).cmp(b.iter().zip(&declaration.columns).map(rank))
    });
    tuples
}

#[derive(Default)]
pub struct Classes {
    class_of: FxHashMap<Value, usize>,
    /// Empty once the class has gone into another.
    members: Vec<Vec<Value>>,
    changed: std::collections::BTreeSet<usize>,
}

impl Classes {
    fn class(&mut self, value: Value) -> usize {
        *self.class_of.entry(value).or_insert_with(|| {
            self.changed.insert(self.members.len());
            self.members.push(vec![value]);
            self.members.len() - 1
        })
    }

    fn unite(&mut self, left: Value, right: Value) {
        let mut both = [self.class(left), self.class(right)];
        both.sort_by_key(|&class| self.members[class].len());
        let [small, large] = both;
        if small != large {
            let moved = std::mem::take(&mut self.members[small]);
            self.class_of.extend(moved.iter().map(|&member| (member, large)));
            self.members[large].extend(moved);
            self.changed.insert(large);
        }
    }
}
