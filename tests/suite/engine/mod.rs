//! The engine against a naive evaluator that shares no code with it.

mod cliffs;
mod model;
mod naive;
mod proofs;
pub mod random;
mod upkeep;

use fastrand::Rng;
use itertools::Itertools;
use taclog::Source;
use taclog::datalog::{Database, Program};

use crate::common::Rows;

/// The rows of each relation that the program outputs.
pub fn run(text: &str) -> taclog::Result<Vec<Rows>> {
    let program = Program::compile(Source::new("rules.dl", text))?;
    let mut database = Database::new(&program);
    database.evaluate(&program.outputs())?;
    Ok(program
        .outputs()
        .into_iter()
        .map(|relation| database.rows_as_text(relation).into_iter().collect())
        .collect())
}

#[test]
fn random_programs_agree_with_the_naive_evaluator_in_every_order_and_inlined() {
    let (mut compared, mut derived, mut inlined) = (0, 0, 0);
    for seed in 0..crate::common::cases(700) {
        let mut rng = Rng::with_seed(seed);
        let original = random::program(&mut rng);
        let Some(expected) = naive::evaluate(&original, 2_000_000) else { continue };
        let as_rows = |tuples: &model::Tuples| {
            tuples.iter().map(|tuple| tuple.iter().map(model::Value::field).collect()).collect()
        };
        let expected: Vec<Rows> = expected.iter().map(as_rows).collect();
        // A body has at most four literals, and so 24 orders.
        for order in 0..24 {
            let mut program = original.clone();
            for rule in &mut program.rules {
                rule.body =
                    rule.body.iter().cloned().permutations(rule.body.len()).cycle().nth(order).unwrap();
            }
            for relation in (0..program.relations.len()).filter(|_| order % 3 == 2) {
                program.relations[relation].is_inline = program.can_inline(relation) && rng.u8(..3) > 0;
                inlined += usize::from(program.relations[relation].is_inline);
            }
            let actual = run(&program.to_string()).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            let outputs = (0..expected.len()).filter(|&relation| !program.relations[relation].is_inline);
            for (relation, actual) in outputs.zip_eq(actual) {
                assert_eq!(actual, expected[relation], "r{relation}, seed {seed}:\n{program}");
            }
        }
        compared += 1;
        derived += expected
            .iter()
            .zip(&original.relations)
            .filter(|(rows, relation)| rows.len() > relation.facts.len())
            .count();
    }
    assert!(
        compared as u64 > crate::common::cases(500) && derived > 2 * compared && inlined > 10 * compared,
        "{compared}, {derived}, {inlined}"
    );
}

#[test]
fn a_guard_protects_a_division_wherever_it_stands() {
    let rules = |body: &str| format!(".decl n, q(x: number) .output q\nn(0). n(4). q(y) :- {body}.");
    for body in ["n(x), x != 0, y = 8 / x", "y = 8 / x, n(x), x != 0", "n(x), y = 8 / x, n(x - 4)"] {
        assert_eq!(run(&rules(body)).unwrap(), [Rows::from([vec!["2".to_owned()]])]);
    }
    assert!(run(&rules("n(x), y = 8 / x")).unwrap_err().to_string().contains("division by zero"));
}

#[test]
fn a_long_chain_has_its_whole_closure() {
    let rules = ".decl path(a: number, b: number) .decl total(n: number) .output total
        path(a, a + 1) :- a = range(0, 400).
        path(a, c) :- path(a, b), path(b, c).
        total(n) :- n = count : path(_, _).";
    assert_eq!(run(rules).unwrap(), [Rows::from([vec![(400 * 401 / 2).to_string()]])]);
}

#[test]
fn both_zeros_are_equal_wherever_the_equality_stands() {
    for body in ["a(x), x = -0.0", "x = -0.0, a(x)", "a(x), 1 = count : { y = -0.0, a(y) }, x < 1"] {
        let rules = format!(".decl a, b(x: float) .output b\na(0.0). a(1). b(x) :- {body}.");
        assert_eq!(run(&rules).unwrap(), [Rows::from([vec!["0".to_owned()]])], "{body}");
    }
}
