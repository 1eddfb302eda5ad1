//! Explains an empty output, by naming the first literal of each of its rules that matches nothing.

use itertools::Itertools;

use super::body::{Verdict, judge};
use crate::datalog::Monitor;
use crate::datalog::eval::Prober;
use crate::datalog::plan::Planner;
use crate::datalog::program::spelling::Speller;
use crate::datalog::program::{Layer, Literal, Program, QUESTION, RelationId, Rule};
use crate::datalog::value::context::Context;

/// Nobody has asked for the note, so it is worth only so much work for each literal.
const FUEL: usize = 4_000_000;

impl Monitor<'_> {
    /// Has the monitor explain, in [`Monitor::notes`], why any of these relations comes out empty.
    pub fn noting_empty(self, outputs: &[RelationId]) -> Self {
        self.inspecting(outputs, empty_outputs)
    }
}

/// A line for each of the user's rules that could have filled an empty output of the planner's stratum.
fn empty_outputs(
    program: &Program,
    context: &Context,
    planner: Planner,
    outputs: &[RelationId],
    is_partial: &dyn Fn(RelationId) -> bool,
) -> Vec<String> {
    let mut notes = Vec::new();
    for (&id, _) in planner
        .members
        .iter()
        .zip(planner.growing)
        .filter(|(id, rows)| rows.len() == 0 && outputs.contains(id))
    {
        let rules = program.relations[id].rules.iter().map(|&rule| &program.rules[rule]);
        let own = rules.filter(|rule| rule.layer == Layer::User && !rule.removes).collect_vec();
        // A rule that reads the relation itself fails for lack of a start, which the others explain.
        let reads_itself = |rule: &Rule| {
            rule.body.iter().any(|each| matches!(each, Literal::Atom(atom) if atom.relation == id))
        };
        let has_start = own.iter().any(|rule| !reads_itself(rule));
        let mut prober = Prober::new(planner, context);
        prober.fuel = FUEL;
        for rule in own.into_iter().filter(|rule| !has_start || !reads_itself(rule)) {
            let unbound = vec![None; rule.variables.len()];
            let speller = Speller::new(program, context, rule, &unbound);
            let mut span = rule.head.span;
            // The literals would be tried in another order than the one that has set the demand.
            let mut reads_a_part = false;
            for literal in &rule.body {
                literal.visit_atoms(false, &mut |atom, _| reads_a_part |= is_partial(atom.relation));
            }
            let verdict =
                if reads_a_part { Verdict::Unknown } else { judge(&mut prober, &rule.body, &unbound) };
            let cause = match verdict {
                Verdict::Holds => "what this rule gives is subsumed".to_owned(),
                Verdict::Unknown => {
                    "this rule has no solution, and `taclog why` can find the literal".to_owned()
                }
                Verdict::Fails(read) => {
                    let last = read[read.len() - 1];
                    let detail = match last {
                        Literal::Atom(atom) if planner.relation(atom.relation).0.len() == 0 => {
                            format!(", as `{}` has no rows", program.relations[atom.relation].name)
                        }
                        Literal::Atom(_) if prober.holds(&[last], &unbound) == Some(false) => String::new(),
                        _ if read.len() > 1 => " together with the literals before it".to_owned(),
                        _ => String::new(),
                    };
                    if let Literal::Atom(atom) | Literal::Negation(atom) = last {
                        span = atom.span;
                    }
                    format!("`{}` matches nothing{detail}", speller.literal(last))
                }
            };
            notes.push(match &*program.relations[id].name {
                QUESTION => format!("note: {cause}"),
                name => format!("{}: note: `{name}` is empty: {cause}", program.sources.place_of(span)),
            });
        }
    }
    notes.into_iter().unique().collect()
}
