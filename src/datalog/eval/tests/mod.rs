//! The engine against the naive evaluator, with thresholds so low that small programs are ordered, cut into
//! parts, shared among threads, planned again and rewritten.
#![allow(dead_code, reason = "the suite uses the rest")]

#[path = "../../../../tests/suite/engine/model.rs"]
mod model;
#[path = "../../../../tests/suite/engine/naive.rs"]
mod naive;
#[path = "../../../../tests/suite/engine/random.rs"]
mod random;

mod rewrites;

use fastrand::Rng;
use itertools::Itertools;

use self::model::{Atom, Literal, Relation, Rule, Term, Type, Value};
use crate::Source;
use crate::datalog::{Database, Program};

/// Says whether the naive evaluator finished.
fn agrees_on_any_threads(program: &model::Program, pools: &[rayon::ThreadPool]) -> bool {
    let Some(expected) = naive::evaluate(program, 2_000_000) else { return false };
    let compiled = Program::compile(Source::new("rules.dl", program.to_string())).unwrap();
    for pool in pools {
        let database = pool.install(|| {
            let mut database = Database::new(&compiled);
            database.run().map(|()| database).unwrap()
        });
        for (id, tuples) in compiled.outputs().into_iter().zip_eq(&expected) {
            let rows = tuples.iter().map(|tuple| tuple.iter().map(Value::field).collect_vec());
            assert!(database.rows_as_text(id).into_iter().sorted().eq(rows.sorted()), "{id:?} of\n{program}");
            assert_eq!(database.size(id), tuples.len());
        }
    }
    true
}

fn pools() -> [rayon::ThreadPool; 2] {
    [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

#[test]
fn random_programs() {
    let pools = pools();
    let programs = (1000..2000).map(|seed| random::program(&mut Rng::with_seed(seed)));
    assert!(programs.filter(|program| agrees_on_any_threads(program, &pools)).count() > 700);
}

/// Relations 0 and 1 are the edges of several small graphs, 2 has any pairs, and 3 and 4 flow along them.
fn flow(rng: &mut Rng) -> model::Program {
    let pair = |rng: &mut Rng, is_edge: bool| {
        let graph = rng.i32(0..5) * 7;
        vec![
            Value::Number(graph + rng.i32(0..6)),
            Value::Number(if is_edge { graph + rng.i32(0..6) } else { rng.i32(0..8) * 13 }),
        ]
    };
    let relation = |(id, most): (usize, usize)| {
        let facts = (0..rng.usize(1..most)).map(|_| pair(rng, id < 2)).collect();
        Relation { columns: vec![Type::Number; 2], level: usize::from(id > 2), facts, is_inline: false }
    };
    let relations = [50, 20, 40, 25, 5].into_iter().enumerate().map(relation).collect();
    let atom =
        |relation, variables: [usize; 2]| Atom { relation, terms: variables.map(Term::Variable).into() };
    let mut rules = Vec::new();
    for _ in 0..rng.usize(2..5) {
        let from = rng.usize(..2);
        let mut body = Vec::new();
        body.push(Literal::Atom(atom(rng.usize(3..5), [from, 2])));
        body.extend(
            (from == 1)
                .then(|| Literal::Atom(atom(rng.usize(..2), if rng.bool() { [0, 1] } else { [1, 0] }))),
        );
        match rng.u8(..8) {
            0..3 => body.push(Literal::Negation(atom(2, [0, 2]))),
            3 => body.push(Literal::Atom(atom(rng.usize(3..5), [from, 3]))),
            4 => body.push(Literal::Atom(atom(rng.usize(3..5), [3, 2]))),
            _ => {}
        }
        rules.push(Rule { head: atom(rng.usize(3..5), [0, 2]), body });
    }
    model::Program { relations, rules }
}

#[test]
fn random_flows_over_graphs() {
    let pools = pools();
    assert!(
        (0..600).filter(|&seed| agrees_on_any_threads(&flow(&mut Rng::with_seed(seed)), &pools)).count()
            > 500
    );
}
