//! Replaces a relation by its rules. A join of small relations can be quadratic in size though its readers only look
//! up a few of its tuples, as with the kill sets of a gen/kill analysis. When such a relation proves large, each
//! `!r(…)` becomes one test for each rule of `r`, that its body has no solution. A plain `r(…)` becomes the body of
//! its only rule. Then `r` is never computed.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::datalog::plan::Planner;
use crate::datalog::program::{
    Aggregate, Atom, Literal, Program, RelationId, Rule, RuleId, Stratum, Term, Variable, VariableId,
};
use crate::datalog::store::parallel;
use crate::datalog::value::functor::Functor;

/// The body may be estimated at so much work where it takes the place of one lookup.
const DEAREST_LOOKUP: f64 = parallel::threshold(40, 1000) as f64;

/// Past so many literals, the search for a plan is too narrow to be trusted.
const LONGEST_BODY: usize = 24;

/// Which relations are read in a way that cannot be unfolded. An aggregate may count the rows of an atom, and an atom
/// over several rules would multiply the rule that it is in.
pub fn must_be_stored(program: &Program) -> IndexVec<RelationId, bool> {
    let mut marks = index_vec::index_vec![false; program.relations.len()];
    for literal in program.rules.iter().flat_map(|rule| &rule.body) {
        match literal {
            Literal::Atom(atom) => marks[atom.relation] |= program.relations[atom.relation].rules.len() > 1,
            Literal::Aggregate(_) => literal.visit_atoms(false, &mut |atom, _| marks[atom.relation] = true),
            _ => {}
        }
    }
    marks
}

/// Whether the stratum is one relation whose rules can stand in for it: they compute no values, and each head is a
/// list of different variables.
pub fn has_plain_rules(program: &Program, stratum: &Stratum) -> bool {
    let is_plain = |rule: &Rule| {
        rule.head.terms.iter().all(|term| term.variable().is_some())
            && rule.head.terms.iter().all_unique()
            && rule.body.iter().all(|literal| matches!(literal, Literal::Atom(_) | Literal::Negation(_)))
    };
    let relation = &program.relations[stratum.relations[0]];
    !stratum.is_recursive
        && !stratum.goes_in_rounds
        && relation.history_of.is_none()
        && relation.rules.iter().all(|&rule| is_plain(&program.rules[rule]))
}

/// The program in which nothing reads the relation, unless its lookups would be dear. `rules` are those of its rules
/// that can fire, and the planner has what they read.
pub fn rewrite<'p>(
    program: &'p Program,
    relation: RelationId,
    rules: &[RuleId],
    planner: Planner<'p, '_>,
) -> Option<Program> {
    let rules = rules.iter().map(|&rule| &*program.rules[rule]).collect_vec();
    let is_use = |literal: &Literal| match literal {
        Literal::Atom(atom) | Literal::Negation(atom) => atom.relation == relation,
        _ => false,
    };
    // This includes the rules that a guard has replaced, since those come back if it is withdrawn.
    let readers = program.rules.iter_enumerated().filter(|(_, reader)| reader.body.iter().any(is_use));
    let mut unfolded = Vec::new();
    for (id, reader) in readers {
        reader.use_of(Functor::Autoinc).is_none().then_some(())?;
        let (uses, others): (Vec<_>, Vec<_>) = reader.body.iter().cloned().partition(is_use);
        let mut changed = Rule { body: others.clone(), ..Rule::clone(reader) };
        for literal in &uses {
            let (Literal::Atom(atom) | Literal::Negation(atom)) = literal else {
                unreachable!("it is a use")
            };
            let is_negated = matches!(literal, Literal::Negation(_));
            let is_known = |term: Term| match term {
                Term::Variable(_) => is_negated || others.iter().any(|other| other.terms().contains(&term)),
                other => other != Term::Any,
            };
            // A subsumption's atoms have fixed places.
            (is_negated || rules.len() == 1 && !reader.removes).then_some(())?;
            for rule in &rules {
                let known = rule.head.terms.iter().zip(&atom.terms).filter(|&(_, &term)| is_known(term));
                let cost =
                    planner.cost_of_lookup(rule, known.filter_map(|(own, _)| own.variable()), is_negated);
                (cost <= DEAREST_LOOKUP).then_some(())?;
                let body = body_for(atom, rule, &mut changed.variables);
                if is_negated {
                    let given = atom.terms.iter().copied().filter(|term| term.variable().is_some()).unique();
                    changed.body.push(Aggregate::none_of(body, given.collect(), atom.span));
                } else {
                    changed.body.extend(body);
                }
            }
        }
        (changed.body.len() <= LONGEST_BODY).then_some(())?;
        unfolded.push((id, changed));
    }

    let mut rewritten = program.copy_to_rewrite();
    unfolded.into_iter().for_each(|(id, rule)| rewritten.rules[id] = rule.into());
    Some(rewritten.restratified())
}

/// The rule's body, for the tuples that match the atom. Its other variables are added to those of the reader.
fn body_for(atom: &Atom, rule: &Rule, variables: &mut IndexVec<VariableId, Variable>) -> Vec<Literal> {
    let arguments = rule.head.terms.iter().copied().zip(atom.terms.iter().copied());
    let mut renamed: FxHashMap<Term, Term> = arguments.filter(|&(_, term)| term != Term::Any).collect();
    let mut body = rule.body.clone();
    for literal in &mut body {
        literal.rewrite(&mut |term| {
            if let Term::Variable(own) = *term {
                let fresh = || Term::Variable(variables.push(rule.variables[own].clone()));
                *term = *renamed.entry(*term).or_insert_with(fresh);
            }
        });
    }
    body
}
