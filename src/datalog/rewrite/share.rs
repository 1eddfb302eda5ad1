//! Shares a join among the rules of a recursive stratum. If the whole body of one rule occurs in another, and the
//! other needs no more of it than the first one's head has, that body is computed once into a new relation which both
//! read. The new relation is no larger than the first rule's result.

use itertools::Itertools;

use super::Draft;
use crate::datalog::program::{Atom, Literal, Program, RelationId, Rule, RuleId, Stratum, Term, VariableId};
use crate::datalog::value::Column;

/// A smaller join costs less than one more relation.
const LEAST_ATOMS: usize = crate::datalog::store::parallel::threshold(4, 2);

/// The search for one body in another gives up after so many steps.
const MOST_STEPS: usize = 1000;

/// Each rule is compared with so many of those that have its rarest relation.
const MOST_COMPARED: usize = 32;

pub fn common_joins(draft: &mut Draft, stratum: &Stratum) {
    if !stratum.is_recursive || stratum.goes_in_rounds {
        return;
    }
    let program = draft.original;
    let relations_of = |id: RuleId| atoms(&program.rules[id]).map(|atom| atom.relation);
    let rules = stratum.relations.iter().flat_map(|&relation| &program.relations[relation].rules).copied();
    let mut open = rules.filter(|&id| relations_of(id).count() >= LEAST_ATOMS).collect_vec();
    let readers =
        open.iter().flat_map(|&id| relations_of(id).unique().map(move |read| (read, id))).into_group_map();
    // A head with more variables serves more rules.
    open.sort_by_key(|&id| head_variables(&program.rules[id]).len());
    while let Some(provider) = open.pop() {
        let rule = &program.rules[provider];
        let rarest = relations_of(provider).map(|read| &readers[&read]).min_by_key(|rules| rules.len());
        let others = rarest.into_iter().flatten().take(MOST_COMPARED).filter(|other| open.contains(other));
        let found = others.filter_map(|&other| Some((other, Embedding::find(rule, &program.rules[other])?)));
        let found = found.collect_vec();
        if found.is_empty() {
            continue;
        }
        open.retain(|id| found.iter().all(|(other, _)| other != id));
        let edited = draft.edit();
        let join = add_join(edited, rule);
        replace(edited, provider, Rule { body: vec![Literal::Atom(join.clone())], ..Rule::clone(rule) });
        for (other, embedding) in found {
            replace(edited, other, embedding.applied(&program.rules[other], &join));
        }
    }
}

fn atoms(rule: &Rule) -> impl Iterator<Item = &Atom> {
    rule.body.iter().filter_map(|literal| if let Literal::Atom(atom) = literal { Some(atom) } else { None })
}

fn head_variables(rule: &Rule) -> Vec<VariableId> {
    rule.head.terms.iter().filter_map(|term| term.variable()).unique().collect()
}

/// Adds the relation for the rule's body, and gives the atom that reads it there.
fn add_join(program: &mut Program, rule: &Rule) -> Atom {
    let variables = head_variables(rule);
    let column = |&id: &VariableId| {
        let variable = &rule.variables[id];
        Column { name: variable.name.to_string(), type_name: String::new(), kind: variable.kind }
    };
    let head = &program.relations[rule.head.relation];
    let declaration =
        head.sibling(format!("{} (shared join)", head.name), variables.iter().map(column).collect());
    let relation: RelationId = program.relations.push(declaration);
    let join = rule.head.over(relation, variables.into_iter().map(Term::Variable).collect());
    program.add_rule(Rule { head: join.clone(), ..rule.clone() });
    join
}

fn replace(program: &mut Program, old: RuleId, new: Rule) {
    program.relations[new.head.relation].rules.retain(|&id| id != old);
    program.add_rule(new);
}

/// Where the body of one rule stands in another, the host.
#[derive(Clone, Default)]
struct Embedding {
    /// For each literal, its place in the host.
    places: Vec<usize>,
    /// Each variable with its counterpart there.
    variables: Vec<(VariableId, VariableId)>,
}

impl Embedding {
    fn find(rule: &Rule, host: &Rule) -> Option<Embedding> {
        let mut partial = vec![Embedding::default()];
        for _ in 0..MOST_STEPS {
            let embedding = partial.pop()?;
            match rule.body.get(embedding.places.len()) {
                Some(literal) => {
                    partial.extend((0..host.body.len()).filter_map(|at| embedding.with(literal, host, at)))
                }
                None if embedding.hides_nothing(rule, host) => return Some(embedding),
                None => {}
            }
        }
        None
    }

    /// With one more literal, if that matches the host's at this place.
    fn with(&self, literal: &Literal, host: &Rule, place: usize) -> Option<Embedding> {
        let is_alike = match (literal, &host.body[place]) {
            (Literal::Atom(own), Literal::Atom(other))
            | (Literal::Negation(own), Literal::Negation(other)) => own.relation == other.relation,
            (Literal::Compare(own), Literal::Compare(other)) => {
                (own.comparison, own.kind) == (other.comparison, other.kind)
            }
            _ => false,
        };
        if !is_alike || self.places.contains(&place) {
            return None;
        }
        let mut extended = self.clone();
        extended.places.push(place);
        for pair in literal.terms().zip(host.body[place].terms()) {
            match pair {
                (Term::Variable(own), Term::Variable(other)) => {
                    match extended.variables.iter().find(|known| known.0 == own || known.1 == other) {
                        Some(&known) if known != (own, other) => return None,
                        Some(_) => {}
                        None => extended.variables.push((own, other)),
                    }
                }
                (own, other) if own != other => return None,
                _ => {}
            }
        }
        Some(extended)
    }

    fn rest<'r>(&self, host: &'r Rule) -> impl Iterator<Item = &'r Literal> {
        host.body
            .iter()
            .enumerate()
            .filter(|(place, _)| !self.places.contains(place))
            .map(|(_, literal)| literal)
    }

    /// Whether the rest of the host needs only variables that the rule's head has.
    fn hides_nothing(&self, rule: &Rule, host: &Rule) -> bool {
        let needed =
            self.rest(host).flat_map(Literal::terms).chain(host.head.terms.iter().copied()).collect_vec();
        self.variables.iter().all(|&(own, other)| {
            rule.head.terms.contains(&Term::Variable(own)) || !needed.contains(&Term::Variable(other))
        })
    }

    fn applied(&self, host: &Rule, join: &Atom) -> Rule {
        let counterpart = |&term: &Term| {
            let pair = self.variables.iter().find(|pair| Term::Variable(pair.0) == term);
            pair.map_or(term, |pair| Term::Variable(pair.1))
        };
        let join = host.head.over(join.relation, join.terms.iter().map(counterpart).collect());
        Rule { body: self.rest(host).cloned().chain([Literal::Atom(join)]).collect(), ..host.clone() }
    }
}
