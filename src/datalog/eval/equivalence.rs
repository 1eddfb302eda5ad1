//! An `eqrel`, as a union-find. In the stored relation the rows of a class all share one set, so memory is linear in
//! the number of values, and rules read it like any other relation.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::upkeep::Growing;
use crate::datalog::store::{Set, chunks};
use crate::datalog::value::Value;

/// What is needed of the pairs that a round has added.
#[derive(Clone, Copy, PartialEq)]
pub enum Delta {
    Unread,
    /// Rules read them, and are not harmed by some old pairs among them.
    Superset,
    /// Each new pair is looked at, so each is stored.
    Exact,
}

#[derive(Default)]
struct Class {
    /// Empty once the class has gone into another.
    members: Vec<Value>,
    /// The first so many members were one class when the relation was last stored.
    stored: usize,
}

/// The union is by size, and each value points straight at its class.
#[derive(Default)]
pub struct Classes {
    /// For each value, its class and the size of its set in the stored relation.
    places: FxHashMap<Value, (usize, usize)>,
    classes: Vec<Class>,
    changed: BTreeSet<usize>,
}

impl Classes {
    fn class(&mut self, value: Value) -> usize {
        let new_class = || {
            self.changed.insert(self.classes.len());
            self.classes.push(Class { members: vec![value], stored: 0 });
            (self.classes.len() - 1, 0)
        };
        self.places.entry(value).or_insert_with(new_class).0
    }

    pub fn unite(&mut self, left: Value, right: Value) {
        let mut both = [self.class(left), self.class(right)];
        both.sort_by_key(|&class| self.classes[class].members.len());
        let [small, large] = both;
        if small != large {
            let moved = std::mem::take(&mut self.classes[small].members);
            for member in &moved {
                self.places.get_mut(member).expect("each member has a place").0 = large;
            }
            self.classes[large].members.extend(moved);
            self.changed.remove(&small);
            self.changed.insert(large);
        }
    }

    /// Brings the relation up to date.
    pub fn store(&mut self, mut target: Growing, delta: Delta) {
        let set_of = |values: &[Value]| {
            let mut sorted = values.to_vec();
            sorted.sort();
            chunks::pack(&sorted)
        };
        for class in std::mem::take(&mut self.changed) {
            let Class { members, stored } = &mut self.classes[class];
            let all = set_of(members);
            if delta == Delta::Exact {
                members.iter().for_each(|&member| target.add(&[member], &all));
                continue;
            }
            let all = Set::shared(&all);
            let joined = Set::shared(&set_of(&members[*stored..]));
            for (position, &member) in members.iter().enumerate() {
                let size = &mut self.places.get_mut(&member).expect("each member has a place").1;
                target.relation.set_class(member, &all, members.len() - *size);
                *size = members.len();
                match delta {
                    Delta::Superset if position < *stored => {
                        target.delta.replace(&[member], joined.clone(), members.len() - *stored)
                    }
                    Delta::Superset => target.delta.replace(&[member], all.clone(), members.len()),
                    Delta::Unread | Delta::Exact => {}
                }
            }
            *stored = members.len();
            // Sorted members make the next sort a merge.
            members.sort();
        }
    }
}
