//! Brings a body with `;`, `!` and brackets into disjunctive normal form: a list of plain conjunctions.

use crate::datalog::syntax::ast::{Formula, Literal};
use crate::diagnostic::{Diagnostic, Span};

pub const MAX_ALTERNATIVES: usize = 4096;

#[derive(Clone, Copy)]
pub struct Signed<'a> {
    pub literal: &'a Literal,
    pub negated: bool,
}

pub type Conjunction<'a> = Vec<Signed<'a>>;

pub fn alternatives(body: &Formula, span: Span) -> Result<Vec<Conjunction<'_>>, Box<Diagnostic>> {
    multiply_out(body, false).ok_or_else(|| {
        let cause =
            format!("this rule's `;` multiply out to more than the limit of {MAX_ALTERNATIVES} alternatives");
        Diagnostic::error(span, cause).help("give some of the groups a relation of their own").into()
    })
}

fn multiply_out(formula: &Formula, negated: bool) -> Option<Vec<Conjunction<'_>>> {
    match (formula, negated) {
        (Formula::Literal(literal), _) => Some(vec![vec![Signed { literal, negated }]]),
        (Formula::Not(inner), _) => multiply_out(inner, !negated),
        (Formula::Any(parts), false) | (Formula::All(parts), true) => {
            parts.iter().try_fold(Vec::new(), |mut all, part| {
                all.extend(multiply_out(part, negated)?);
                (all.len() <= MAX_ALTERNATIVES).then_some(all)
            })
        }
        (Formula::All(parts), false) | (Formula::Any(parts), true) => {
            parts.iter().try_fold(vec![Vec::new()], |mut all: Vec<Conjunction>, part| {
                match &multiply_out(part, negated)?[..] {
                    [only] => {
                        all.iter_mut().for_each(|conjunction| conjunction.extend(only));
                        Some(all)
                    }
                    choices => (all.len() * choices.len() <= MAX_ALTERNATIVES).then(|| {
                        itertools::iproduct!(&all, choices)
                            .map(|(left, right)| [&left[..], right].concat())
                            .collect()
                    }),
                }
            })
        }
    }
}
