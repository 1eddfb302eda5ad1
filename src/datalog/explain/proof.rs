//! Builds an [`Explanation`] breadth first, so that one which is cut short has the steps nearest to the question.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::body::{self, by_text, extended, unbound, unify, values_of};
use super::support::{Material, Support, Supports, Tuple};
use super::{Explanation, Pattern, Reason, Step};
use crate::datalog::Database;
use crate::datalog::eval::Bindings;
use crate::datalog::io::Listing;
use crate::datalog::program::spelling::{self, Speller};
use crate::datalog::program::{Aggregate, Aggregator, Apply, Literal, RelationId, Rule, Term};
use crate::datalog::value::Value;
use crate::datalog::value::functor::Functor;

/// Of the solutions of an aggregate, and of the values with which a literal fails.
pub const EXAMPLES: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Claim {
    Holds(Tuple),
    /// A rule has given it to a lattice or an equivalence.
    Offered(Tuple),
    Absent(Pattern),
}

pub struct Builder<'m, 'p> {
    pub material: &'m Material<'p>,
    pub supports: Supports<'m, 'p>,
    pub steps: Vec<Step>,
    known: FxHashMap<Claim, usize>,
    /// Each with its step, and with how many absences lead to it.
    pending: VecDeque<(Claim, usize, usize)>,
    /// By the address of the aggregate.
    inner_bodies: FxHashMap<usize, &'m Rule>,
}

impl Database<'_> {
    /// Why the first rows of the question hold, or why it has none. It stops adding steps at about `most_steps`.
    pub(crate) fn explain(
        &mut self,
        question: RelationId,
        most_rows: usize,
        most_steps: usize,
    ) -> Explanation {
        let mut rows = Vec::new();
        _ = Listing::new(self).for_each_tuple(question, |tuple| {
            rows.push(tuple.to_vec());
            if rows.len() < most_rows { Ok(()) } else { Err(()) }
        });
        self.lend(|program, context, finished, given| {
            let material = &Material::new(program, context, finished, given);
            let supports = Supports::new(material);
            let steps = Vec::new();
            let (known, pending, inner_bodies) = Default::default();
            let mut builder = Builder { material, supports, steps, known, pending, inner_bodies };
            let mut roots = Vec::new();
            for row in &rows {
                let solution = material.rules_of(question).find_map(|rule| {
                    let bindings = unify(rule, row.iter().copied().map(Some))?;
                    Some((rule, body::solve(&mut builder.supports.prober, rule, bindings, context)?))
                });
                roots.extend(
                    solution.into_iter().flat_map(|(rule, bindings)| builder.premises(rule, &bindings)),
                );
            }
            if rows.is_empty() {
                roots = builder.refute_question(question);
            }
            while let Some((claim, step, depth)) = builder.pending.pop_front() {
                let is_leaf = |relation: RelationId| program.relations[relation].rules.is_empty();
                match claim {
                    Claim::Holds((relation, _))
                    | Claim::Offered((relation, _))
                    | Claim::Absent((relation, _))
                        if builder.steps.len() > most_steps && !is_leaf(relation) => {}
                    Claim::Holds(tuple) => builder.prove(step, &tuple, false),
                    Claim::Offered(tuple) => builder.prove(step, &tuple, true),
                    Claim::Absent(pattern) => builder.refute(step, &pattern, depth),
                }
            }
            Explanation { roots: roots.into_iter().unique().collect(), steps: builder.steps }
        })
    }
}

impl<'m> Builder<'m, '_> {
    pub fn add(&mut self, step: Step) -> usize {
        self.steps.push(step);
        self.steps.len() - 1
    }

    /// Its step, which is filled in later.
    pub fn claim(&mut self, claim: Claim, depth: usize) -> usize {
        if let Some(&step) = self.known.get(&claim) {
            return step;
        }
        let atom = match &claim {
            Claim::Holds((id, values)) | Claim::Offered((id, values)) => {
                (*id, values.iter().copied().map(Some).collect())
            }
            Claim::Absent(pattern) => pattern.clone(),
        };
        let text =
            spelling::pattern(self.material.program, self.material.context, atom.0, atom.1.iter().copied());
        let reason = if matches!(claim, Claim::Absent(_)) { Reason::Absent } else { Reason::Cut };
        let step = self.add(Step { atom: Some(atom), ..Step::new(text, reason) });
        self.known.insert(claim.clone(), step);
        self.pending.push_back((claim, step, depth));
        step
    }

    pub fn is_claimed(&self, claim: &Claim) -> bool {
        self.known.contains_key(claim)
    }

    pub fn speller<'a>(&'a self, rule: &'a Rule, bindings: &'a [Option<Value>]) -> Speller<'a> {
        Speller::new(self.material.program, self.material.context, rule, bindings)
    }

    fn prove(&mut self, step: usize, tuple: &Tuple, is_offer: bool) {
        let Material { program, context, .. } = self.material;
        let (reason, premises) = match self.supports.of(tuple, is_offer) {
            Support::Given => (Reason::Fact, Vec::new()),
            Support::Untraced => (Reason::Untraced, Vec::new()),
            Support::Parts(parts) => (
                if program.relations[tuple.0].upkeep.is_equivalence {
                    Reason::Equivalence
                } else {
                    Reason::Join
                },
                parts.into_iter().map(|part| self.claim(Claim::Offered((tuple.0, part)), 0)).collect(),
            ),
            Support::Rule(rule, bindings) => {
                let named = rule
                    .variables
                    .iter()
                    .zip(&bindings)
                    .filter(|(variable, _)| !matches!(&*variable.name, "" | "_"));
                self.steps[step].values = named
                    .filter_map(|(variable, value)| {
                        Some((
                            variable.name.to_string(),
                            spelling::constant(variable.kind, (*value)?, context),
                        ))
                    })
                    .collect();
                self.steps[step].rule = Some(program.sources.place_of(rule.head.span));
                (Reason::Rule, self.premises(rule, &bindings))
            }
        };
        (self.steps[step].reason, self.steps[step].premises) = (reason, premises);
    }

    /// A step for each literal of a solution.
    fn premises(&mut self, rule: &'m Rule, bindings: &Bindings) -> Vec<usize> {
        let premise = |literal: &'m Literal| {
            let text = self.speller(rule, bindings).literal(literal);
            let step = match literal {
                Literal::Atom(atom) => {
                    return Some(self.claim(
                        Claim::Holds((atom.relation, values_of(atom, bindings).flatten().collect())),
                        0,
                    ));
                }
                // The values show what it packs, unpacks or meets.
                Literal::Record(_) | Literal::Apply(Apply { functor: Functor::Join(_), .. }) => return None,
                Literal::Compare(_) | Literal::Apply(_) => Step::new(text, Reason::Computed),
                Literal::Negation(atom) => Step {
                    atom: Some((atom.relation, values_of(atom, bindings).collect())),
                    ..Step::new(text, Reason::Negation)
                },
                Literal::Aggregate(aggregate) => self.aggregate(text, rule, aggregate, bindings),
            };
            Some(self.add(step))
        };
        rule.body.iter().filter_map(premise).collect()
    }

    /// An extreme rests on a solution that has it, and the others on their first solutions.
    pub fn aggregate(
        &mut self,
        text: String,
        rule: &'m Rule,
        aggregate: &'m Aggregate,
        bindings: &[Option<Value>],
    ) -> Step {
        let material = self.material;
        let inner = *self.inner_bodies.entry(std::ptr::from_ref(aggregate).addr()).or_insert_with(|| {
            &material.inner_bodies[material.inner_bodies.push(material.named(rule, &aggregate.body))]
        });
        let mut given = vec![None; inner.variables.len()];
        aggregate
            .given
            .iter()
            .filter_map(|term| term.variable())
            .for_each(|id| given[id.index()] = bindings[id.index()]);
        let prober = &mut self.supports.prober;
        let mut step = Step::new(text, Reason::Aggregate);
        let solutions = if aggregate.aggregator.counts_repeats() {
            let open = match &aggregate.distinct_by {
                Some(terms) => terms
                    .iter()
                    .filter_map(|term| term.variable())
                    .filter(|id| given[id.index()].is_none())
                    .unique()
                    .collect(),
                None => unbound(&inner.body, &given),
            };
            let all =
                prober.project(&Vec::from_iter(&inner.body), &given, &open, usize::MAX).unwrap_or_default();
            step.more = all.len().saturating_sub(EXAMPLES);
            let first =
                all.into_iter().k_smallest_by(EXAMPLES, by_text(&inner.variables, &open, material.context));
            first.map(|values| extended(&given, &open, &values)).collect()
        } else {
            if let (Aggregator::Min | Aggregator::Max, Term::Variable(target)) =
                (aggregate.aggregator, aggregate.target)
            {
                given[target.index()] = match aggregate.result {
                    Term::Constant(value) => Some(value),
                    result => result.variable().and_then(|id| bindings[id.index()]),
                };
            }
            vec![given]
        };
        for partial in solutions {
            let solution = body::solve(&mut self.supports.prober, inner, partial, material.context);
            step.premises.extend(solution.into_iter().flat_map(|solution| self.premises(inner, &solution)));
        }
        step.premises = step.premises.into_iter().unique().collect();
        step
    }
}
