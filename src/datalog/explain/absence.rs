//! Explains why no tuple matches a pattern, by finding the first literal that fails in each rule that could derive
//! one.

use itertools::Itertools;

use super::body::{self, Verdict, by_text, extended, judge, unbound, unify, values_of};
use super::proof::{Builder, Claim, EXAMPLES};
use super::{Pattern, Reason, Step};
use crate::datalog::program::spelling;
use crate::datalog::program::{Aggregate, Literal, RelationId, Rule, Term};
use crate::datalog::value::Value;
use crate::datalog::value::functor::Functor;

/// The causes of an absence branch at every rule, so they are followed only through so many relations.
const DEEPEST: usize = 3;

impl<'m> Builder<'m, '_> {
    /// A question of one atom is answered by that atom's absence.
    pub fn refute_question(&mut self, question: RelationId) -> Vec<usize> {
        let rules = self.material.rules_of(question);
        let failure = |rule: &'m Rule| {
            let unbound = vec![None; rule.variables.len()];
            let step = self.failure(rule, &unbound, 0);
            match (&rule.body[..], &step.premises[..]) {
                ([Literal::Atom(_)], &[absence]) => absence,
                _ => self.add(Step { rule: None, ..step }),
            }
        };
        rules.map(failure).collect()
    }

    pub fn refute(&mut self, step: usize, (relation, values): &Pattern, depth: usize) {
        let material = self.material;
        let rules = material.rules_of(*relation).filter(|rule| rule.use_of(Functor::Autoinc).is_none());
        let fitting =
            rules.filter_map(|rule| Some((rule, unify(rule, values.iter().copied())?))).collect_vec();
        // The alternatives of one rule can fail alike.
        let failures = fitting.into_iter().map(|(rule, bindings)| self.failure(rule, &bindings, depth));
        let failures = failures.unique_by(|step| (step.rule.clone(), step.text.clone())).collect_vec();
        self.steps[step].premises = failures.into_iter().map(|failure| self.add(failure)).collect();
    }

    fn failure(&mut self, rule: &'m Rule, bindings: &[Option<Value>], depth: usize) -> Step {
        let context = self.material.context;
        let place = self.material.program.sources.place_of(rule.head.span);
        let Verdict::Fails(read) = judge(&mut self.supports.prober, &rule.body, bindings) else {
            let solution = body::solve(&mut self.supports.prober, rule, bindings.to_vec(), context);
            let text = self.speller(rule, solution.as_deref().unwrap_or(bindings)).atom(&rule.head);
            return Step { rule: Some(place), ..Step::new(text, Reason::Dropped) };
        };
        let (&literal, before) = read.split_last().expect("something fails");
        let text = self.speller(rule, bindings).literal(literal);
        let mut step = Step { rule: Some(place), ..Step::new(text, Reason::Fails) };

        // The values with which the literals before it arrive there.
        let prober = &mut self.supports.prober;
        let earlier = unbound(before.iter().copied(), bindings);
        let fails_alone =
            matches!(literal, Literal::Atom(_)) && prober.holds(&[literal], bindings) == Some(false);
        let open =
            literal.variables().filter(|id| !fails_alone && earlier.contains(id)).unique().collect_vec();
        let all = match open.is_empty() {
            true => vec![Default::default()],
            false => prober.project(before, bindings, &open, usize::MAX).unwrap_or_default(),
        };
        step.more = all.len().saturating_sub(EXAMPLES);
        let first = all.into_iter().k_smallest_by(EXAMPLES, by_text(&rule.variables, &open, context));
        for (position, values) in first.enumerate() {
            let depth = if position == 0 { depth + 1 } else { DEEPEST + 1 };
            let example = self.example(rule, literal, &extended(bindings, &open, &values), depth);
            step.premises.extend(example.filter(|&example| self.adds_to(example, &step.text)));
        }
        step
    }

    /// Whether the step says more than that the literal fails.
    fn adds_to(&self, step: usize, literal: &str) -> bool {
        self.steps[step].reason != Reason::False || self.steps[step].text != literal
    }

    /// What is so in place of a literal that fails with these values.
    fn example(
        &mut self,
        rule: &'m Rule,
        literal: &'m Literal,
        bindings: &[Option<Value>],
        depth: usize,
    ) -> Option<usize> {
        let material = self.material;
        let text = self.speller(rule, bindings).literal(literal);
        match literal {
            Literal::Atom(atom) => {
                let pattern = (atom.relation, values_of(atom, bindings).collect_vec());
                let has_twins = !atom
                    .terms
                    .iter()
                    .filter(|term| matches!(term, Term::Variable(id) if bindings[id.index()].is_none()))
                    .filter_map(|term| term.variable())
                    .all_unique();
                // An absence that has been claimed may be the one that is being explained.
                let claim = Claim::Absent(pattern.clone());
                if !has_twins && depth <= DEEPEST && !self.is_claimed(&claim) {
                    return Some(self.claim(claim, depth));
                }
                let plain =
                    spelling::pattern(material.program, material.context, atom.relation, pattern.1.clone());
                Some(self.add(Step {
                    atom: Some(pattern),
                    ..Step::new(if has_twins { text } else { plain }, Reason::Absent)
                }))
            }
            Literal::Negation(atom) => {
                let positive = &material.inner_bodies
                    [material.inner_bodies.push(material.named(rule, &[Literal::Atom(atom.clone())]))];
                let padded = bindings.iter().copied().pad_using(positive.variables.len(), |_| None).collect();
                let solution = body::solve(&mut self.supports.prober, positive, padded, material.context)?;
                let Literal::Atom(atom) = &positive.body[0] else { return None };
                Some(
                    self.claim(
                        Claim::Holds((atom.relation, values_of(atom, &solution).flatten().collect())),
                        0,
                    ),
                )
            }
            Literal::Aggregate(aggregate) => {
                // With its result left open, it says what that is.
                let mut actual = Rule { body: Vec::new(), ..rule.clone() };
                let kind = self.speller(rule, bindings).result_kind(literal);
                let result = actual.temporary(kind);
                actual.body.push(Literal::Aggregate(Aggregate { result, ..aggregate.clone() }));
                let actual = &material.inner_bodies[material.inner_bodies.push(actual)];
                let padded = bindings.iter().copied().chain([None]).collect();
                let solution = body::solve(&mut self.supports.prober, actual, padded, material.context)?;
                let Literal::Aggregate(inner) = &actual.body[0] else { return None };
                let step = self.aggregate(
                    self.speller(actual, &solution).literal(&actual.body[0]),
                    actual,
                    inner,
                    &solution,
                );
                Some(self.add(step))
            }
            _ => Some(self.add(Step::new(text, Reason::False))),
        }
    }
}
