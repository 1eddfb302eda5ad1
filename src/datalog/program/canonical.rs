//! A canonical form of rules, to tell which say the same. It leaves out where a rule is written and what its
//! variables are called.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{Atom, Literal, RelationId, Rule, Term, VariableId};

/// Equal for things that were described alike, and only for those.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Canonical(Vec<u8>);

/// It keeps every byte, so that any value which can be hashed can be described.
impl Hasher for Canonical {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &self.0)
    }
}

/// Describes a rule, all but the relation of its head. `name` stands for each relation that it reads.
pub fn describe<N: Hash>(rule: &Rule, name: &dyn Fn(RelationId) -> N, hasher: &mut impl Hasher) {
    let mut writer = Writer { variables: SmallVec::new(), name, hasher };
    writer.body(&rule.body);
    writer.terms(rule.head.terms.iter().copied());
    rule.removes.hash(writer.hasher);
}

struct Writer<'a, N, H> {
    /// In the order in which they were first met, which gives them their numbers.
    variables: SmallVec<[VariableId; 16]>,
    name: &'a dyn Fn(RelationId) -> N,
    hasher: &'a mut H,
}

impl<N: Hash, H: Hasher> Writer<'_, N, H> {
    fn terms(&mut self, terms: impl Iterator<Item = Term>) {
        for term in terms {
            match term {
                Term::Variable(variable) => {
                    let known = self.variables.iter().position(|&met| met == variable);
                    (0u8, known.unwrap_or(self.variables.len()) as u32).hash(self.hasher);
                    self.variables.extend(known.is_none().then_some(variable));
                }
                Term::Constant(value) => (1u8, value).hash(self.hasher),
                Term::Any => 2u8.hash(self.hasher),
            }
        }
        3u8.hash(self.hasher);
    }

    fn body(&mut self, body: &[Literal]) {
        body.len().hash(self.hasher);
        for literal in body {
            std::mem::discriminant(literal).hash(self.hasher);
            self.terms(literal.terms());
            match literal {
                Literal::Atom(Atom { relation, .. }) | Literal::Negation(Atom { relation, .. }) => {
                    (self.name)(*relation).hash(self.hasher)
                }
                Literal::Compare(compare) => (compare.comparison as u8, compare.kind).hash(self.hasher),
                Literal::Apply(apply) => (apply.functor, apply.kind).hash(self.hasher),
                Literal::Record(record) => record.compound.hash(self.hasher),
                Literal::Aggregate(aggregate) => {
                    (aggregate.aggregator, aggregate.kind, aggregate.distinct_by.is_some()).hash(self.hasher);
                    self.terms(aggregate.distinct_by.iter().flatten().copied().chain([aggregate.target]));
                    self.body(&aggregate.body);
                }
            }
        }
    }
}
