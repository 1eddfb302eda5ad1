//! Replaces each atom of an `inline` relation by the bodies of its rules. That never changes a result, but it lets
//! an inline rule have variables that only its callers bind.

use index_vec::{IndexVec, index_vec};
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

use super::normal_form::{MAX_ALTERNATIVES, Signed};
use super::{Checker, binding, simplify};
use crate::datalog::program::{Aggregate, Atom, Literal, RelationId, Rule, Term, VariableId};
use crate::datalog::syntax::ast::{self, Expression, Form};
use crate::datalog::value::functor::Functor;
use crate::diagnostic::Diagnostic;

/// A relation that can be computed on its own is, rather than multiply a rule past this or make it longer.
const WORTHWHILE_COPIES: usize = 16;
const WORTHWHILE_LENGTH: usize = 100;
const MAX_LENGTH: usize = 4000;

#[derive(Clone, Default)]
struct Definition {
    rules: Vec<Rule>,
    stands_alone: bool,
}

type Definitions = IndexVec<RelationId, Option<Definition>>;

impl Checker<'_> {
    /// Refuses what Soufflé cannot inline, so that a program which runs here runs there.
    pub(super) fn check_use_of_inline(&mut self, rule: &Rule, body: &[Signed]) {
        let is_inline = |atom: &Atom| self.details[atom.relation].is_inline;
        let mut refuse = |span, cause: &str| {
            self.diagnostics.push(Diagnostic::error(span, cause).help("drop the `inline`"))
        };
        if let Some(span) = rule.use_of(Functor::Autoinc).filter(|_| is_inline(&rule.head)) {
            refuse(span, "a rule of an `inline` relation cannot use `autoinc()`");
        }
        for literal in rule.body.iter().filter(|literal| matches!(literal, Literal::Aggregate(_))) {
            literal.visit_atoms(true, &mut |atom, _| {
                if is_inline(atom) {
                    refuse(atom.span, "an `inline` relation cannot stand in an aggregate");
                }
            });
        }
        for &Signed { literal, negated } in body {
            let ast::Literal::Atom(atom) = literal else { continue };
            let is_it = |flat: &Literal| matches!(flat, Literal::Atom(flat) | Literal::Negation(flat) if flat.span == atom.span && is_inline(flat));
            if !rule.body.iter().any(is_it) {
                continue;
            }
            atom.walk(&mut |part: &Expression| {
                match part.form {
                    Form::Wildcard if negated => {
                        refuse(part.span, "a negated `inline` relation cannot take `_`")
                    }
                    Form::Apply(Functor::Autoinc, _) => {
                        refuse(part.span, "an `inline` relation cannot take `autoinc()`")
                    }
                    _ => {}
                }
                !matches!(part.form, Form::Aggregate(_))
            });
        }
    }

    fn check_negations(&mut self, rules: &[Rule]) {
        let has_own_variables = |rule: &&Rule| {
            let mut in_head: FxHashSet<VariableId> =
                rule.head.terms.iter().filter_map(|term| term.variable()).collect();
            // The head's expressions stand in the body, last.
            for literal in rule.body.iter().rev() {
                if matches!(literal, Literal::Record(_) | Literal::Apply(_))
                    && literal
                        .variables()
                        .any(|id| in_head.contains(&id) && rule.variables[id].name.is_empty())
                {
                    in_head.extend(literal.variables());
                }
            }
            rule.variables
                .iter_enumerated()
                .any(|(id, variable)| !matches!(variable.name.as_str(), "" | "_") && !in_head.contains(&id))
        };
        let unfit: FxHashSet<RelationId> = rules
            .iter()
            .filter(|rule| self.inlines(rule))
            .filter(has_own_variables)
            .map(|rule| rule.head.relation)
            .collect();
        for literal in rules.iter().flat_map(|rule| &rule.body) {
            if let Literal::Negation(atom) = literal
                && unfit.contains(&atom.relation)
            {
                let cause = "an `inline` relation cannot be negated if its rules have variables that their heads lack";
                self.diagnostics.push(Diagnostic::error(atom.span, cause).help("drop the `inline`"));
            }
        }
    }

    /// The `inline` relations, each after those that it uses. Those in a cycle are reported and left out.
    fn inline_order(&mut self, rules: &[Rule]) -> Vec<RelationId> {
        let mut uses = DiGraphMap::<RelationId, ()>::new();
        self.details
            .iter_enumerated()
            .filter(|(_, details)| details.is_inline)
            .for_each(|(id, _)| _ = uses.add_node(id));
        for rule in rules.iter().filter(|rule| self.inlines(rule) && !rule.removes) {
            for literal in &rule.body {
                literal.visit_atoms(false, &mut |atom, _| {
                    if self.details[atom.relation].is_inline {
                        uses.add_edge(rule.head.relation, atom.relation, ());
                    }
                });
            }
        }
        let (cycles, single): (Vec<_>, Vec<_>) = kosaraju_scc(&uses)
            .into_iter()
            .partition(|group| group.len() > 1 || uses.contains_edge(group[0], group[0]));
        for relation in cycles.iter().flatten().map(|&id| &self.relations[id]) {
            let cause = format!(
                "`{}` cannot be `inline`, since it is defined by itself through `inline` relations alone",
                relation.name
            );
            self.diagnostics.push(Diagnostic::error(relation.span, cause));
        }
        single.into_iter().flatten().filter(|&id| !self.relations[id].upkeep.is_needed()).collect()
    }

    pub(super) fn inline(&mut self, rules: Vec<Rule>) -> Vec<Rule> {
        if !self.details.iter().any(|details| details.is_inline) {
            return rules;
        }
        self.check_negations(&rules);
        let order = self.inline_order(&rules);
        let mut waiting: IndexVec<RelationId, Option<Vec<Rule>>> = index_vec![None; self.relations.len()];
        order.iter().for_each(|&relation| waiting[relation] = Some(Vec::new()));
        let mut others = Vec::new();
        rules
            .into_iter()
            .for_each(|rule| waiting[rule.head.relation].as_mut().unwrap_or(&mut others).push(rule));

        let (mut definitions, mut all): (Definitions, _) =
            (index_vec![None; self.relations.len()], Vec::new());
        for relation in order {
            let mut rules = self.expand_all(waiting[relation].take().unwrap_or_default(), &definitions);
            rules.iter_mut().for_each(simplify::match_records);
            let stands_alone = rules.iter().all(|rule| binding::errors(rule).is_empty());
            self.relations[relation].is_inlined_away = !stands_alone;
            all.extend(rules.iter().filter(|_| stands_alone).cloned());
            definitions[relation] = Some(Definition { rules, stands_alone });
        }
        all.extend(self.expand_all(others, &definitions));
        all
    }

    fn expand_all(&mut self, rules: Vec<Rule>, definitions: &Definitions) -> Vec<Rule> {
        rules.into_iter().flat_map(|rule| self.report(expand(rule, definitions))).flatten().collect()
    }
}

fn expand(mut rule: Rule, definitions: &Definitions) -> Result<Vec<Rule>, Box<Diagnostic>> {
    let body = std::mem::take(&mut rule.body);
    let mut length = 0;
    let span = rule.head.span;
    let counts_solutions = body
        .iter()
        .any(|literal| matches!(literal, Literal::Apply(apply) if apply.functor == Functor::Autoinc));
    let mut copies = vec![rule];
    for literal in body {
        let (Literal::Atom(atom) | Literal::Negation(atom)) = &literal else {
            copies.iter_mut().for_each(|copy| copy.body.push(literal.clone()));
            continue;
        };
        let added =
            |definition: &Definition| definition.rules.iter().map(|rule| rule.variables.len()).sum::<usize>();
        let is_worthwhile = |definition: &Definition| {
            !counts_solutions
                && copies.len() * definition.rules.len() <= WORTHWHILE_COPIES
                && length + added(definition) <= WORTHWHILE_LENGTH
        };
        let Some(definition) = definitions[atom.relation]
            .as_ref()
            .filter(|definition| !definition.stands_alone || is_worthwhile(definition))
        else {
            copies.iter_mut().for_each(|copy| copy.body.push(literal.clone()));
            continue;
        };
        length += if matches!(literal, Literal::Negation(_)) {
            added(definition)
        } else {
            added(definition) / definition.rules.len().max(1)
        };
        if copies.len() * definition.rules.len() > MAX_ALTERNATIVES || length > MAX_LENGTH {
            let cause = format!(
                "inlining takes this rule past the limit of {MAX_ALTERNATIVES} copies or {MAX_LENGTH} variables"
            );
            return Err(Diagnostic::error(span, cause).related(atom.span, "here").into());
        }
        if let Literal::Negation(_) = literal {
            let given: Vec<Term> = atom.terms.iter().copied().filter(|&term| term != Term::Any).collect();
            for copy in &mut copies {
                for callee in &definition.rules {
                    let body = splice(copy, atom, callee);
                    copy.body.push(Aggregate::none_of(body, given.clone(), atom.span));
                }
            }
        } else {
            let copy_with = |(copy, callee): (&Rule, &Rule)| {
                let mut copy = copy.clone();
                let body = splice(&mut copy, atom, callee);
                copy.body.extend(body);
                copy
            };
            copies = itertools::iproduct!(&copies, &definition.rules).map(copy_with).collect();
        }
    }
    Ok(copies)
}

/// Gives the callee's body, in variables that are added to the caller, with its head equal to the atom.
fn splice(caller: &mut Rule, atom: &Atom, callee: &Rule) -> Vec<Literal> {
    let offset = caller.variables.len();
    let mut callee = callee.clone();
    callee.rewrite(&mut |term| {
        *term = term.variable().map_or(*term, |variable| Term::Variable(variable + offset))
    });
    caller.variables.extend(callee.variables);
    let arguments = atom.terms.iter().zip(callee.head.terms).filter(|(argument, _)| **argument != Term::Any);
    arguments.map(|(&argument, parameter)| Literal::same(argument, parameter)).chain(callee.body).collect()
}
