//! Evaluates a stratum again in rounds, and records the round in which each tuple was first derived.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::body::compare;
use crate::datalog::eval::{Observer, Values};
use crate::datalog::plan::Finished;
use crate::datalog::program::{Program, RelationId, Stratum};
use crate::datalog::store::{Relation, Table};
use crate::datalog::value::Value;
use crate::datalog::value::context::Context;

/// The first round of each tuple. Those that differ only in the low bits of the last column share an entry.
#[derive(Default)]
struct Rounds(FxHashMap<Values, SmallVec<[(Value, u32); 2]>>);

impl Rounds {
    fn place(tuple: &[Value]) -> (Values, u32) {
        let mut key = Values::from_slice(tuple);
        let last = key.last_mut().expect("a stored tuple has a column");
        let bit = 1 << (*last % 32);
        *last /= 32;
        (key, bit)
    }

    fn add(&mut self, tuple: &[Value], round: Value) {
        let (key, bit) = Rounds::place(tuple);
        let entries = self.0.entry(key).or_default();
        match entries.last_mut() {
            Some((latest, bits)) if *latest == round => *bits |= bit,
            _ => entries.push((round, bit)),
        }
    }

    fn of(&self, tuple: &[Value]) -> Option<Value> {
        let (key, bit) = Rounds::place(tuple);
        self.0.get(&key)?.iter().find(|(_, bits)| bits & bit != 0).map(|&(round, _)| round)
    }
}

#[derive(Default)]
struct Member {
    added: Rounds,
    /// All that it ever held, one after another, if it can lose tuples.
    ever: Vec<Value>,
    /// What the rules gave a lattice or an equivalence, by the columns that group it.
    offers: FxHashMap<Values, FxHashMap<Values, Value>>,
}

pub struct Ledger<'p> {
    program: &'p Program,
    stratum: &'p Stratum,
    members: Vec<Member>,
}

impl Observer for Ledger<'_> {
    fn offered(&mut self, member: usize, round: Value, tuples: &Table) {
        let id = self.stratum.relations[member];
        let upkeep = &self.program.relations[id].upkeep;
        if upkeep.is_equivalence || !upkeep.joins.is_empty() {
            tuples.for_each(|tuple| {
                for group in self.groups(id, tuple) {
                    self.members[member]
                        .offers
                        .entry(group)
                        .or_default()
                        .entry(tuple.into())
                        .or_insert(round);
                }
            });
        }
    }

    fn round_ended(&mut self, round: Value, added: &[Table], _: &[Relation]) -> bool {
        for (member, added) in self.members.iter_mut().zip(added) {
            added.for_each(|tuple| {
                member.added.add(tuple, round);
                member.ever.extend_from_slice(if self.stratum.goes_in_rounds { tuple } else { &[] });
            });
        }
        true
    }
}

impl<'p> Ledger<'p> {
    pub fn new(program: &'p Program, stratum: &'p Stratum) -> Self {
        Ledger { program, stratum, members: stratum.relations.iter().map(|_| Member::default()).collect() }
    }

    /// The relations as rules have seen them: with the tuples that were later replaced or removed.
    pub fn as_ever(&mut self, finished: &Finished) -> Finished {
        let mut all = finished.clone();
        for (&id, member) in
            self.stratum.relations.iter().zip(&mut self.members).filter(|_| self.stratum.goes_in_rounds)
        {
            let arity = self.program.relations[id].stored_arity();
            all.insert(id, Arc::new(Relation::from_values(arity, &std::mem::take(&mut member.ever))));
        }
        all
    }

    fn member(&self, id: RelationId) -> &Member {
        &self.members[self.stratum.relations.binary_search(&id).expect("it is of this stratum")]
    }

    /// Either end of a pair of an equivalence, or the columns that are no lattice.
    fn groups(&self, id: RelationId, tuple: &[Value]) -> SmallVec<[Values; 2]> {
        let upkeep = &self.program.relations[id].upkeep;
        if upkeep.is_equivalence {
            return tuple.iter().map(|&end| Values::from_slice(&[end])).collect();
        }
        let mut key = Values::from_slice(tuple);
        upkeep.joins.iter().for_each(|&(column, _)| key[column] = 0);
        smallvec::smallvec![key]
    }

    pub fn round_of(&self, id: RelationId, tuple: &[Value]) -> Option<Value> {
        self.member(id).added.of(tuple)
    }

    /// The first round in which a rule gave a lattice or an equivalence that very tuple.
    pub fn round_of_offer(&self, id: RelationId, tuple: &[Value]) -> Option<Value> {
        self.member(id).offers.get(&self.groups(id, tuple)[0])?.get(tuple).copied()
    }

    /// What was offered in a group up to a round, in order.
    fn offers(&self, id: RelationId, group: &Values, round: Value, context: &Context) -> Vec<Values> {
        let kinds = || self.program.relations[id].columns.iter().map(|column| column.kind);
        let all = self.member(id).offers.get(group).into_iter().flatten().filter(|&(_, &own)| own <= round);
        all.map(|(tuple, _)| tuple.clone()).sorted_by(|a, b| compare(kinds(), a, b, context)).collect()
    }

    /// The offers that a tuple of that round is the join of, or that link the two ends of a pair.
    pub fn parts(&self, id: RelationId, tuple: &[Value], round: Value, context: &Context) -> Vec<Values> {
        let group = &self.groups(id, tuple)[0];
        if !self.program.relations[id].upkeep.is_equivalence {
            return self.offers(id, group, round, context);
        }
        if tuple[0] == tuple[1] {
            return self.offers(id, group, round, context).into_iter().take(1).collect();
        }
        let mut ways = FxHashMap::from_iter([(tuple[1], None)]);
        let mut queue = VecDeque::from([tuple[1]]);
        while let Some(end) = queue.pop_front().filter(|&end| end != tuple[0]) {
            for pair in self.offers(id, &Values::from_slice(&[end]), round, context) {
                let other = if pair[0] == end { pair[1] } else { pair[0] };
                if let Entry::Vacant(way) = ways.entry(other) {
                    way.insert(Some((end, pair)));
                    queue.push_back(other);
                }
            }
        }
        let steps = std::iter::successors(ways[&tuple[0]].as_ref(), |(next, _)| ways[next].as_ref());
        steps.map(|(_, pair)| pair.clone()).collect()
    }
}
