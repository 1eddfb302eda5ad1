//! The oracle: applies every rule to all tuples, with nested loops, until nothing is new.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::model::{Atom, Literal, Program, Term, Tuples, Value};

type Bindings = BTreeMap<usize, Value>;

/// `None` if it would take more than so many steps.
pub fn evaluate(program: &Program, mut steps: usize) -> Option<Vec<Tuples>> {
    let mut relations: Vec<Tuples> =
        program.relations.iter().map(|relation| relation.facts.clone()).collect();
    for level in 0..=program.relations.iter().map(|relation| relation.level).max()? {
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for rule in
                program.rules.iter().filter(|rule| program.relations[rule.head.relation].level == level)
            {
                for solution in solve(&rule.body, Bindings::new(), &relations, &mut steps)? {
                    grew |= relations[rule.head.relation]
                        .insert(rule.head.terms.iter().map(|term| value(term, &solution)).collect());
                }
            }
        }
    }
    Some(relations)
}

fn number(value: &Value) -> i32 {
    if let Value::Number(number) = value { *number } else { panic!("{value} is no number") }
}

pub fn value(term: &Term, bindings: &Bindings) -> Value {
    match term {
        Term::Variable(variable) => bindings[variable].clone(),
        Term::Constant(value) => value.clone(),
        Term::Wildcard => panic!("`_` has no value"),
        Term::Pair(fields) => Value::Pair(Box::new(fields.each_ref().map(|field| value(field, bindings)))),
        Term::Arithmetic(operator, sides) => {
            let [left, right] = sides.each_ref().map(|side| number(&value(side, bindings)));
            let exact = match operator {
                '+' => left.wrapping_add(right),
                '-' => left.wrapping_sub(right),
                _ => left.wrapping_mul(right),
            };
            Value::Number(exact % 7)
        }
    }
}

fn unify(term: &Term, found: &Value, bindings: &mut Bindings) -> bool {
    match term {
        Term::Wildcard => true,
        Term::Variable(variable) => bindings.entry(*variable).or_insert_with(|| found.clone()) == found,
        Term::Pair(fields) => {
            matches!(found, Value::Pair(values) if (0..2).all(|at| unify(&fields[at], &values[at], bindings)))
        }
        _ => value(term, bindings) == *found,
    }
}

/// One for each tuple that fits, so that those which differ only at a `_` are all counted.
fn matches(atom: &Atom, bindings: &Bindings, relations: &[Tuples]) -> Vec<Bindings> {
    let may_fit = |term: &Term, found: &Value| !matches!(term, Term::Variable(id) if bindings.get(id).is_some_and(|known| known != found));
    let candidates = relations[atom.relation]
        .iter()
        .filter(|tuple| atom.terms.iter().zip(*tuple).all(|(term, found)| may_fit(term, found)));
    let extended = |tuple: &Vec<Value>| {
        let mut bindings = bindings.clone();
        atom.terms
            .iter()
            .zip(tuple)
            .all(|(term, found)| unify(term, found, &mut bindings))
            .then_some(bindings)
    };
    candidates.filter_map(extended).collect()
}

/// An aggregate goes through the tuples of one plain atom, and else through the values of its variables.
fn counts_tuples(body: &[Literal]) -> bool {
    let atoms =
        body.iter().filter_map(|literal| if let Literal::Atom(atom) = literal { Some(atom) } else { None });
    atoms.exactly_one().is_ok_and(|atom| atom.variables().flatten().all_unique())
        && !body.iter().any(|literal| matches!(literal, Literal::Aggregate { .. }))
}

pub fn solve(
    body: &[Literal],
    start: Bindings,
    relations: &[Tuples],
    steps: &mut usize,
) -> Option<Vec<Bindings>> {
    let mut solutions = vec![start];
    for literal in body {
        for mut bindings in std::mem::take(&mut solutions) {
            if let Literal::Atom(atom) | Literal::Negation(atom) = literal {
                *steps = steps.checked_sub(1 + relations[atom.relation].len())?;
            }
            let holds = match literal {
                Literal::Atom(atom) => {
                    let found = matches(atom, &bindings, relations);
                    *steps = steps.checked_sub(30 * found.len())?;
                    solutions.extend(found);
                    continue;
                }
                Literal::Negation(atom) => matches(atom, &bindings, relations).is_empty(),
                Literal::Compare(sign, left, right) => {
                    let order = value(left, &bindings).cmp(&value(right, &bindings));
                    match *sign {
                        "=" => order.is_eq(),
                        "!=" => order.is_ne(),
                        "<" => order.is_lt(),
                        "<=" => order.is_le(),
                        ">" => order.is_gt(),
                        _ => order.is_ge(),
                    }
                }
                Literal::Assign(variable, term) => {
                    unify(&Term::Variable(*variable), &value(term, &bindings), &mut bindings)
                }
                Literal::Aggregate { result, function, target, body } => {
                    let mut inner = solve(body, bindings.clone(), relations, steps)?;
                    if !counts_tuples(body) {
                        inner.sort();
                        inner.dedup();
                    }
                    let values =
                        inner.iter().map(|solution| target.map_or(1, |target| number(&solution[&target])));
                    let folded = match *function {
                        "min" => values.min(),
                        "max" => values.max(),
                        _ => Some(values.fold(0, i32::wrapping_add)),
                    };
                    folded.is_some_and(|folded| {
                        unify(&Term::Variable(*result), &Value::Number(folded), &mut bindings)
                    })
                }
            };
            solutions.extend(holds.then_some(bindings));
        }
    }
    Some(solutions)
}
