//! A checked program: typed relations, flat rules and the order of their strata. Every expression has
//! been taken apart into literals, so a rule's body is a set of goals that may be met in any order.

pub(super) mod canonical;
pub(super) mod grounding;
mod lookup;
pub(crate) mod spelling;
pub(super) mod strata;
mod visibility;

use std::cmp::Ordering;
use std::sync::Arc;

use index_vec::IndexVec;

pub(crate) use strata::Stratum;
pub(super) use visibility::{Visibility, private_use};

use crate::datalog::external::ExternalId;
use crate::datalog::io::Channel;
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Functor;
use crate::datalog::value::join::JoinId;
use crate::datalog::value::{Column, CompoundId, Kind, Value};
use crate::diagnostic::{Diagnostic, Sources, Span};

index_vec::define_index_type! {
    /// A relation of a [`Program`].
    pub struct RelationId = u32;
}
index_vec::define_index_type! { pub(crate) struct RuleId = u32; }
index_vec::define_index_type! { pub(crate) struct VariableId = u32; }

/// The relation that holds the answers to a question. No rule file can spell its name.
pub(crate) const QUESTION: &str = "the question";

/// Who wrote a rule file. The user's files see the library's names, and their own names hide those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Layer {
    Library,
    User,
}

/// Rules that have passed every check.
pub struct Program {
    pub(crate) sources: Sources,
    pub(super) relations: IndexVec<RelationId, Declaration>,
    pub(super) rules: IndexVec<RuleId, Arc<Rule>>,
    /// Each comes after those that it reads.
    pub(crate) strata: Vec<Stratum>,
    /// The types and functors, and the strings and records that the rules name.
    pub(crate) context: Context,
    /// Each `.pragma`'s key and value.
    pub(crate) pragmas: Vec<(String, String)>,
    pub(crate) warnings: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(super) struct Declaration {
    pub name: String,
    pub layer: Layer,
    pub visibility: Visibility,
    pub span: Span,
    pub columns: Vec<Column>,
    pub inputs: Vec<Channel>,
    pub outputs: Vec<Channel>,
    pub prints_size: bool,
    /// The tuples written as facts, one after another.
    pub facts: Vec<Value>,
    pub rules: Vec<RuleId>,
    pub upkeep: Upkeep,
    /// Of a `debug_delta`.
    pub history_of: Option<RelationId>,
    /// Whether it has tuples only where it is used, since its `inline` rules leave variables unbound.
    pub is_inlined_away: bool,
    pub demand: Demand,
}

/// The part that a relation has in an evaluation on demand. Only a rewritten program has any.
#[derive(Clone, Debug, Default)]
pub(super) enum Demand {
    #[default]
    Whole,
    /// It may lack the tuples that no rule asks for.
    Guarded,
    /// It holds the values that are asked for. Past `most` of them, the guards are withdrawn: from the stratum that
    /// has proved large, and from the later ones through which the demand comes to it.
    Magic { most: usize, target: Unguarded, later: Unguarded },
}

/// Relations, each with the rules that it had before it was guarded.
pub(super) type Unguarded = Vec<(RelationId, Vec<RuleId>)>;

/// What is done to a relation besides adding tuples to it. Any of it makes its stratum go in rounds.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(crate) struct Upkeep {
    pub is_equivalence: bool,
    /// Sets of columns. No two tuples agree in all columns of one.
    pub choice_domains: Vec<Vec<usize>>,
    /// The lattice columns. Tuples that agree in all others are joined into one.
    pub joins: Vec<(usize, JoinId)>,
    pub has_subsumption: bool,
    /// The stratum stops once the relation has this many tuples.
    pub size_limit: Option<usize>,
    /// The `debug_delta`s that get each tuple with its round.
    pub histories: Vec<RelationId>,
}

impl Declaration {
    /// Whether evaluation leaves it as it is.
    pub fn is_only_given(&self) -> bool {
        self.rules.is_empty() && !self.upkeep.is_needed() && self.history_of.is_none()
    }

    /// A relation without columns is stored with one, which holds 0.
    pub fn stored_arity(&self) -> usize {
        self.columns.len().max(1)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub head: Atom,
    pub body: Vec<Literal>,
    pub variables: IndexVec<VariableId, Variable>,
    /// A subsumption removes its head, which is also its first literal. The second is the better tuple.
    pub removes: bool,
    pub layer: Layer,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// `_` for a wildcard, and empty for the value of an expression.
    pub name: compact_str::CompactString,
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Variable(VariableId),
    Constant(Value),
    /// `_`, in an atom of a body.
    Any,
}

impl Term {
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Term::Variable(variable) => Some(variable),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Atom {
    pub relation: RelationId,
    pub terms: Vec<Term>,
    pub span: Span,
}

impl Atom {
    /// An atom at the same place in the text. Without terms it has the one column that is stored for none.
    pub fn over(&self, relation: RelationId, mut terms: Vec<Term>) -> Atom {
        terms.resize(terms.len().max(1), Term::Constant(0));
        Atom { relation, terms, span: self.span }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Atom(Atom),
    Negation(Atom),
    Compare(Compare),
    Apply(Apply),
    Record(Record),
    Aggregate(Aggregate),
}

/// `whole = [fields]`, which packs the fields or unpacks the whole, whichever is known.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub whole: Term,
    pub fields: Vec<Term>,
    /// `None` if no declaration gives it a type.
    pub compound: Option<CompoundId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Compare {
    pub comparison: Comparison,
    pub kind: Kind,
    pub sides: [Term; 2],
}

/// `result = functor(arguments)`.
#[derive(Clone, Debug)]
pub(crate) struct Apply {
    pub functor: Functor,
    pub kind: Kind,
    pub arguments: Vec<Term>,
    pub result: Term,
    pub span: Span,
}

/// `result = aggregator target : { body }`.
#[derive(Clone, Debug)]
pub(crate) struct Aggregate {
    pub aggregator: Aggregator,
    /// Of the target.
    pub kind: Kind,
    /// [`Term::Any`] for a count.
    pub target: Term,
    pub body: Vec<Literal>,
    /// What the body takes from the rule around it. Its other variables are its own.
    pub given: Vec<Term>,
    /// If solutions that agree in these count only once.
    pub distinct_by: Option<Vec<Term>>,
    pub result: Term,
    pub span: Span,
}

impl Aggregate {
    /// Holds if the body has no solution.
    pub fn none_of(body: Vec<Literal>, given: Vec<Term>, span: Span) -> Literal {
        let aggregator = Aggregator::Any;
        let kind = Kind::Number;
        let target = Term::Any;
        let result = Term::Constant(0);
        Literal::Aggregate(Aggregate {
            aggregator,
            kind,
            target,
            body,
            given,
            distinct_by: None,
            result,
            span,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Aggregator {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    /// 1 if there is a solution, else 0.
    #[strum(disabled)]
    Any,
    /// Folds the values in rising order with a functor, starting from the first of the given terms.
    #[strum(disabled)]
    External(ExternalId),
}

impl Aggregator {
    /// Whether it matters how often a value occurs.
    pub fn counts_repeats(self) -> bool {
        !matches!(self, Aggregator::Min | Aggregator::Max | Aggregator::Any)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub(crate) enum Comparison {
    #[strum(serialize = "=")]
    Equal,
    #[strum(serialize = "!=")]
    NotEqual,
    #[strum(serialize = "<")]
    Less,
    #[strum(serialize = "<=")]
    AtMost,
    #[strum(serialize = ">")]
    Greater,
    #[strum(serialize = ">=")]
    AtLeast,
}

impl Comparison {
    #[inline]
    pub fn holds(self, kind: Kind, left: Value, right: Value, context: &Context) -> bool {
        let order = || context.compare(kind, left, right);
        match self {
            Comparison::Equal if kind != Kind::Float => left == right,
            Comparison::NotEqual if kind != Kind::Float => left != right,
            Comparison::Equal => order() == Some(Ordering::Equal),
            Comparison::NotEqual => order() != Some(Ordering::Equal),
            Comparison::Less => order().is_some_and(Ordering::is_lt),
            Comparison::AtMost => order().is_some_and(Ordering::is_le),
            Comparison::Greater => order().is_some_and(Ordering::is_gt),
            Comparison::AtLeast => order().is_some_and(Ordering::is_ge),
        }
    }

    pub fn negated(self) -> Comparison {
        match self {
            Comparison::Equal => Comparison::NotEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::Less => Comparison::AtLeast,
            Comparison::AtMost => Comparison::Greater,
            Comparison::Greater => Comparison::AtMost,
            Comparison::AtLeast => Comparison::Less,
        }
    }

    /// The comparison that holds with the sides exchanged.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::AtMost => Comparison::AtLeast,
            Comparison::Greater => Comparison::Less,
            Comparison::AtLeast => Comparison::AtMost,
            same => same,
        }
    }
}

impl Literal {
    /// The terms that it shares with the literals beside it.
    pub fn terms(&self) -> impl Iterator<Item = Term> + Clone {
        let (terms, result): (&[Term], _) = match self {
            Literal::Atom(atom) | Literal::Negation(atom) => (&atom.terms, None),
            Literal::Compare(compare) => (&compare.sides, None),
            Literal::Apply(apply) => (&apply.arguments, Some(apply.result)),
            Literal::Record(record) => (&record.fields, Some(record.whole)),
            Literal::Aggregate(aggregate) => (&aggregate.given, Some(aggregate.result)),
        };
        terms.iter().copied().chain(result)
    }

    /// What a functor, a record or an aggregate gives.
    pub fn result(&self) -> Option<Term> {
        match self {
            Literal::Apply(apply) => Some(apply.result),
            Literal::Record(record) => Some(record.whole),
            Literal::Aggregate(aggregate) => Some(aggregate.result),
            Literal::Atom(_) | Literal::Negation(_) | Literal::Compare(_) => None,
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = VariableId> + Clone {
        self.terms().filter_map(Term::variable)
    }

    /// Whether it can be evaluated once these variables have values. All of its own then have one.
    pub fn is_ready(&self, is_bound: impl Fn(VariableId) -> bool) -> bool {
        let known = |term: &Term| term.variable().is_none_or(&is_bound);
        match self {
            Literal::Atom(_) => true,
            Literal::Negation(atom) => atom.terms.iter().all(known),
            Literal::Compare(Compare { comparison: Comparison::Equal, sides, .. }) => sides.iter().any(known),
            Literal::Compare(compare) => compare.sides.iter().all(known),
            Literal::Apply(apply) => apply.arguments.iter().all(known),
            Literal::Record(record) => known(&record.whole) || record.fields.iter().all(known),
            Literal::Aggregate(aggregate) => aggregate.given.iter().all(known),
        }
    }

    /// Changes every term, those inside aggregates too.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Term)) {
        match self {
            Literal::Atom(atom) | Literal::Negation(atom) => atom.terms.iter_mut().for_each(change),
            Literal::Compare(compare) => compare.sides.iter_mut().for_each(change),
            Literal::Apply(apply) => apply.arguments.iter_mut().chain([&mut apply.result]).for_each(change),
            Literal::Record(record) => record.fields.iter_mut().chain([&mut record.whole]).for_each(change),
            Literal::Aggregate(Aggregate { target, body, given, distinct_by, result, .. }) => {
                body.iter_mut().for_each(|literal| literal.rewrite(change));
                given
                    .iter_mut()
                    .chain(distinct_by.iter_mut().flatten())
                    .chain([target, result])
                    .for_each(change);
            }
        }
    }

    /// Visits each atom, and says whether it needs its relation complete: under negation or an aggregate.
    pub fn visit_atoms<'a>(&'a self, enclosed: bool, visit: &mut impl FnMut(&'a Atom, bool)) {
        match self {
            Literal::Atom(atom) => visit(atom, enclosed),
            Literal::Negation(atom) => visit(atom, true),
            Literal::Aggregate(aggregate) => {
                aggregate.body.iter().for_each(|inner| inner.visit_atoms(true, visit))
            }
            Literal::Compare(_) | Literal::Apply(_) | Literal::Record(_) => {}
        }
    }

    /// `left = right`, bit for bit.
    pub fn same(left: Term, right: Term) -> Literal {
        Literal::Compare(Compare {
            comparison: Comparison::Equal,
            kind: Kind::Unsigned,
            sides: [left, right],
        })
    }

    pub fn differ(left: Term, right: Term) -> Literal {
        Literal::Compare(Compare {
            comparison: Comparison::NotEqual,
            kind: Kind::Unsigned,
            sides: [left, right],
        })
    }

    fn find_apply(&self, wanted: &impl Fn(&Apply) -> bool) -> Option<&Apply> {
        match self {
            Literal::Apply(apply) => Some(apply).filter(|apply| wanted(apply)),
            Literal::Aggregate(aggregate) => aggregate.body.iter().find_map(|inner| inner.find_apply(wanted)),
            _ => None,
        }
    }
}

impl Rule {
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Term)) {
        self.head.terms.iter_mut().for_each(&mut *change);
        self.body.iter_mut().for_each(|literal| literal.rewrite(change));
    }

    /// The first such use of a functor, inside an aggregate too.
    pub fn find_apply(&self, wanted: impl Fn(&Apply) -> bool) -> Option<&Apply> {
        self.body.iter().find_map(|literal| literal.find_apply(&wanted))
    }

    pub fn use_of(&self, functor: Functor) -> Option<Span> {
        self.find_apply(|apply| apply.functor == functor).map(|apply| apply.span)
    }

    /// A variable for the value of an expression.
    pub fn temporary(&mut self, kind: Kind) -> Term {
        Term::Variable(self.variables.push(Variable { name: "".into(), kind, span: self.head.span }))
    }
}

impl Program {
    /// The value of the last `.pragma` with this key.
    pub(crate) fn pragma(&self, key: &str) -> Option<&str> {
        self.pragmas.iter().rev().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    /// The files that the rules were read from.
    pub(crate) fn source_files(&self) -> impl Iterator<Item = &std::path::Path> {
        self.sources.names().map(std::path::Path::new)
    }

    /// What is doubtful in the rules, worded for their author.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.sources.render_all(&self.warnings).into_iter()
    }

    /// For each relation, the position of its stratum.
    pub(crate) fn stratum_of(&self) -> IndexVec<RelationId, usize> {
        let mut positions = index_vec::index_vec![0; self.relations.len()];
        for (position, stratum) in self.strata.iter().enumerate() {
            stratum.relations.iter().for_each(|&relation| positions[relation] = position);
        }
        positions
    }

    /// For each relation, whether it takes part in computing the wanted ones.
    pub(crate) fn needed_for(&self, wanted: &[RelationId]) -> IndexVec<RelationId, bool> {
        let mut needed = index_vec::index_vec![false; self.relations.len()];
        wanted.iter().for_each(|&relation| needed[relation] = true);
        for stratum in self.strata.iter().rev() {
            if stratum.relations.iter().any(|&relation| needed[relation]) {
                stratum.relations.iter().chain(&stratum.reads).for_each(|&relation| needed[relation] = true);
            }
        }
        needed
    }
}
