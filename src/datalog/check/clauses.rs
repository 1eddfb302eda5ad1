//! Takes each clause through the checker's passes, from its syntax tree to the rules that are evaluated.

use index_vec::IndexVec;

use super::{Checker, binding, counter, flatten, hints, lints, normal_form, simplify, stratification};
use crate::datalog::program::{Layer, Literal, QUESTION, Rule, RuleId, Term, Upkeep};
use crate::datalog::syntax::ast::{self, Item};
use crate::diagnostic::Diagnostic;

impl<'a> Checker<'a> {
    /// A rule for each head and each alternative of a body.
    pub(super) fn flatten_clauses(&mut self, items: &'a [(Layer, Item)]) -> Vec<Rule> {
        let mut rules = Vec::new();
        for (layer, item) in items {
            if let Item::Clause(clause) = item {
                let flattened = self.flatten_clause(*layer, clause, &mut rules);
                self.report(flattened);
            }
        }
        rules
    }

    fn flatten_clause(
        &mut self,
        layer: Layer,
        clause: &'a ast::Clause,
        rules: &mut Vec<Rule>,
    ) -> Result<(), Box<Diagnostic>> {
        if layer == Layer::User && clause.heads[0].relation.text != QUESTION {
            lints::single_variables(clause, &mut self.diagnostics);
        }
        counter::check_not_in_fact(clause)?;
        let alternatives = normal_form::alternatives(&clause.body, clause.heads[0].span)?;
        for (head, body) in itertools::iproduct!(&clause.heads, &alternatives) {
            let Some(rule) = flatten::rule(self, layer, clause, head, body) else { continue };
            self.check_ownership(layer, rule.head.relation, &head.relation)?;
            self.check_use_of_inline(&rule, body);
            if !clause.plan.is_empty() {
                self.plans.extend(hints::Plan::of(&rule, &clause.plan, |relation| {
                    self.details[relation].is_inline
                }));
            }
            if rule.removes {
                self.add_subsumption(rule, rules)?;
            } else {
                rules.push(rule);
            }
        }
        Ok(())
    }

    /// A tuple does not subsume itself, so there is a rule for each column in which the two can differ.
    fn add_subsumption(&mut self, rule: Rule, rules: &mut Vec<Rule>) -> Result<(), Box<Diagnostic>> {
        let Literal::Atom(better) = &rule.body[1] else { unreachable!("the better tuple comes second") };
        let relation = &mut self.relations[rule.head.relation];
        let cause = if better.relation != rule.head.relation {
            "a subsumption compares two tuples of one relation"
        } else if relation.upkeep.is_equivalence || !relation.upkeep.joins.is_empty() {
            "a relation with `eqrel` or a lattice column cannot have a subsumption"
        } else {
            relation.upkeep.has_subsumption = true;
            for (&left, &right) in
                rule.head.terms.iter().zip(&better.terms).filter(|(left, right)| left != right)
            {
                rules.push(Rule {
                    body: [&rule.body[..], &[Literal::differ(left, right)]].concat(),
                    ..rule.clone()
                });
            }
            return Ok(());
        };
        Err(Diagnostic::error(rule.head.span, cause).into())
    }

    pub(super) fn finish_rules(&mut self, mut written: Vec<Rule>) -> IndexVec<RuleId, Rule> {
        stratification::check(&self.relations, &written, &mut self.diagnostics);
        written.iter_mut().for_each(|rule| self.meet_lattice_values(rule));
        let mut expanded = self.inline(written);
        for rule in &mut expanded {
            simplify::match_records(rule);
            self.diagnostics.extend(binding::errors(rule));
        }
        let mut rules = IndexVec::new();
        if self.has_errors() {
            return rules;
        }
        for mut rule in expanded {
            simplify::simplify(&mut rule, &mut self.context);
            counter::number_solutions(&mut rule);
            let relation = &mut self.relations[rule.head.relation];
            // A choice among facts goes by their order.
            if rule.body.is_empty() && relation.upkeep.choice_domains.is_empty() {
                relation.facts.extend(rule.head.terms.iter().map(|term| match term {
                    Term::Constant(value) => *value,
                    _ => unreachable!("a variable in a fact is unbound"),
                }));
            } else {
                relation.rules.push(rules.push(rule));
            }
        }
        rules
    }
}

impl Upkeep {
    pub(crate) fn is_needed(&self) -> bool {
        *self != Upkeep::default()
    }
}
