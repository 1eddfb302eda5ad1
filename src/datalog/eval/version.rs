//! The semi-naive versions of a recursive rule. There is one for each recursive atom, in which that atom reads only
//! the newly derived tuples.

use std::sync::Arc;

use crate::datalog::eval::profile::VersionId;
use crate::datalog::plan::{Plan, Planner};
use crate::datalog::program::{Literal, Program, RelationId, Rule, RuleId};
use crate::datalog::store::Relation;

pub struct Version<'p> {
    pub id: RuleId,
    pub rule: &'p Rule,
    /// The atom's place in the body.
    pub delta: usize,
    /// The places in the stratum of the atom's relation and of the head's.
    pub source: usize,
    pub head: usize,
    /// Made when first needed, and dropped when the sizes that it was made for are out of date.
    pub plan: Option<Arc<Plan<'p>>>,
}

/// Each atom of a rule that reads the stratum: its place in the body, and its relation's in the stratum.
pub fn growing_atoms<'r>(rule: &'r Rule, stratum: &'r [RelationId]) -> impl Iterator<Item = (usize, usize)> {
    rule.body.iter().enumerate().filter_map(|(position, literal)| match literal {
        Literal::Atom(atom) => Some((position, stratum.binary_search(&atom.relation).ok()?)),
        _ => None,
    })
}

pub fn is_recursive(rule: &Rule, stratum: &[RelationId]) -> bool {
    growing_atoms(rule, stratum).next().is_some()
}

impl<'p> Version<'p> {
    pub fn all(program: &'p Program, rules: &[RuleId], stratum: &[RelationId]) -> impl Iterator<Item = Self> {
        rules.iter().flat_map(move |&id| {
            let rule = &program.rules[id];
            let head = stratum.binary_search(&rule.head.relation).expect("the rule is of this stratum");
            Vec::from_iter(growing_atoms(rule, stratum).map(|(delta, source)| Version {
                id,
                rule,
                delta,
                source,
                head,
                plan: None,
            }))
        })
    }

    /// Whether it joins that member with another of the stratum, or with itself.
    pub fn joins(&self, member: usize, stratum: &[RelationId]) -> bool {
        let members = || growing_atoms(self.rule, stratum).map(|(_, read)| read);
        members().count() > 1 && members().any(|read| read == member)
    }

    pub fn name(&self) -> VersionId {
        (self.id, Some(self.delta))
    }

    #[inline]
    pub fn plan(&mut self, planner: Planner<'p, '_>) -> &Arc<Plan<'p>> {
        self.plan.get_or_insert_with(|| {
            let set_column = planner.growing[self.head].primary().set_column;
            planner.commit(&planner.candidates(self.rule, Some(self.delta)), set_column).into()
        })
    }
}

const GROWTH: usize = 8;

/// Has plans made again whenever the stratum has grown several times over, or one of two members that they join.
pub struct Replanning {
    due: usize,
    /// By member. A small one can grow a thousandfold while the stratum hardly does.
    member_due: Vec<usize>,
}

impl Replanning {
    pub fn new(members: usize) -> Replanning {
        Replanning { due: 0, member_due: vec![0; members] }
    }

    /// `tuples` are those of all the relations.
    #[inline]
    pub fn is_due(&mut self, tuples: usize, relations: &[Relation]) -> bool {
        let is_due = tuples >= self.due;
        if is_due {
            self.due = (tuples * GROWTH).max(20_000);
            relations.iter().enumerate().for_each(|(member, relation)| self.note(member, relation.len()));
        }
        is_due
    }

    #[inline]
    pub fn has_outgrown(&mut self, member: usize, tuples: usize) -> bool {
        let has_outgrown = tuples >= self.member_due[member];
        if has_outgrown {
            self.note(member, tuples);
        }
        has_outgrown
    }

    fn note(&mut self, member: usize, tuples: usize) {
        self.member_due[member] = (tuples * GROWTH).max(5000);
    }
}
