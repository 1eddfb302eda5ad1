//! Says why a tuple holds or does not, and how a relation grew. It works backward from the finished relations, so
//! an evaluation records nothing for it.

mod absence;
mod body;
mod emptiness;
mod ledger;
mod proof;
mod support;
mod trace;

pub use trace::Trace;

use super::program::RelationId;
use super::value::Value;

/// Steps that refer to each other by position. No step rests on itself.
#[derive(Debug, Default, serde::Serialize)]
pub struct Explanation {
    /// The steps that answer the question.
    pub roots: Vec<usize>,
    /// Each tuple has one, however often it is used.
    pub steps: Vec<Step>,
}

/// One claim, and what it rests on.
#[derive(Debug, serde::Serialize)]
pub struct Step {
    /// A literal with its values, as a rule would write it.
    pub text: String,
    /// Why it is so.
    pub reason: Reason,
    /// `FILE:LINE`
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The values of the rule's variables, by name.
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub values: std::collections::BTreeMap<String, String>,
    /// In the order of the rule's body.
    pub premises: Vec<usize>,
    /// How many premises were left out, of an aggregate or of a literal that fails.
    #[serde(skip_serializing_if = "is_zero")]
    pub more: usize,
    /// The atom that it is about.
    #[serde(skip)]
    pub(crate) atom: Option<Pattern>,
}

/// A relation, and values for some of its columns.
pub(crate) type Pattern = (RelationId, Vec<Option<Value>>);

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Why a [`Step`] is so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It was given.
    Fact,
    /// Its rule gives it from the premises.
    Rule,
    /// It is the join of the premises in a lattice column.
    Join,
    /// It follows from the premises in an `eqrel`.
    Equivalence,
    /// A negated atom, which matches nothing.
    Negation,
    /// A comparison or a functor.
    Computed,
    /// The premises are among its solutions.
    Aggregate,
    /// It has a number from `autoinc()` or `debug_delta`, or a NaN, which a rule cannot be run backward from.
    Untraced,
    /// No tuple matches it. The premises say so for each rule that could give one.
    Absent,
    /// The rule's body has no solution from this literal on. The premises are examples.
    Fails,
    /// A comparison or a functor that does not come out so.
    False,
    /// The rule gives it, but a choice, a lattice, a subsumption or `.limitsize` keeps it out.
    Dropped,
    /// It was not followed further.
    Cut,
}

impl Step {
    fn new(text: String, reason: Reason) -> Step {
        Step {
            text,
            reason,
            rule: None,
            values: Default::default(),
            premises: Vec::new(),
            more: 0,
            atom: None,
        }
    }
}
