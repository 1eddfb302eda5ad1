//! A checker for what `taclog why` prints. It knows the rules from the tests' own model, and the true relations from
//! the naive evaluator.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::model::{Literal, Program, Rule, Term, Tuples, Value};
use super::{naive, random};
use crate::common::Folder;

struct Checker<'a> {
    program: &'a Program,
    model: &'a [Tuples],
    /// Every true tuple, by its text.
    tuples: BTreeMap<String, (usize, &'a Vec<Value>)>,
}

fn places(list: &Json) -> impl Iterator<Item = usize> {
    list.as_array().unwrap().iter().map(|place| place.as_u64().unwrap() as usize)
}

fn text(step: &Json) -> &str {
    step["text"].as_str().unwrap()
}

fn atom_text(relation: usize, tuple: &[Value]) -> String {
    format!("r{relation}({})", tuple.iter().format(", "))
}

/// Panics if a step rests on itself.
fn assert_well_founded(steps: &[Json]) {
    let mut graph = petgraph::graphmap::DiGraphMap::<usize, ()>::new();
    graph.extend(
        steps
            .iter()
            .enumerate()
            .flat_map(|(at, step)| places(&step["premises"]).map(move |premise| (at, premise))),
    );
    assert!(!petgraph::algo::is_cyclic_directed(&graph));
}

impl<'a> Checker<'a> {
    fn new(program: &'a Program, model: &'a [Tuples]) -> Self {
        let all = model
            .iter()
            .enumerate()
            .flat_map(|(relation, tuples)| tuples.iter().map(move |tuple| (relation, tuple)));
        Checker { program, model, tuples: all.map(|each| (atom_text(each.0, each.1), each)).collect() }
    }

    /// A line for the type and two for each relation come before the rules.
    fn rule(&self, step: &Json) -> &Rule {
        let line: usize = step["rule"].as_str().unwrap().strip_prefix("p.dl:").unwrap().parse().unwrap();
        &self.program.rules[line - 2 - 2 * self.program.relations.len()]
    }

    /// Whether a true tuple matches an atom that has only constants and `_`.
    fn matches(&self, pattern: &str) -> bool {
        let fields = |text: &str| {
            let mut depth = 0;
            let is_end = |each| {
                depth += i32::from(each == '[') - i32::from(each == ']');
                depth == 0 && "(,)".contains(each)
            };
            Vec::from_iter(text.split(is_end).map(|field| field.trim().to_owned()))
        };
        let (wanted, name) = (fields(pattern), pattern.split_inclusive('(').next().unwrap());
        let mut all = self.tuples.keys().filter(|tuple| tuple.starts_with(name));
        all.any(|tuple| fields(tuple).iter().zip(&wanted).all(|(own, wanted)| own == wanted || wanted == "_"))
    }

    fn check(&self, steps: &[Json], step: &Json) {
        match step["reason"].as_str().unwrap() {
            "fact" => {
                let (relation, tuple) = self.tuples[text(step)];
                assert!(self.program.relations[relation].facts.contains(tuple));
            }
            "rule" => {
                let ((relation, tuple), rule) = (self.tuples[text(step)], self.rule(step));
                // The atoms of the body see the premises alone. Negations and aggregates see the truth.
                let (mut relations, mut body) = (self.model.to_vec(), rule.body.clone());
                let mut premises =
                    places(&step["premises"]).filter_map(|at| self.tuples.get(text(&steps[at])));
                for literal in &mut body {
                    if let Literal::Atom(atom) = literal {
                        let &(own, premise) = premises.next().unwrap();
                        assert_eq!(own, atom.relation);
                        atom.relation = relations.len();
                        relations.push(Tuples::from([premise.clone()]));
                    }
                }
                let solutions =
                    naive::solve(&body, BTreeMap::new(), &relations, &mut usize::MAX.clone()).unwrap();
                let gives = |solution| {
                    rule.head.terms.iter().map(|term| naive::value(term, solution)).eq(tuple.iter().cloned())
                };
                assert!(rule.head.relation == relation && solutions.iter().any(gives), "{step}");
            }
            "negation" => assert!(!self.matches(&text(step)[1..]), "{step}"),
            "absent" => assert!(text(step).contains('v') || !self.matches(text(step)), "{step}"),
            "computed" | "aggregate" | "fails" | "false" => {}
            other => panic!("{other}: {step}"),
        }
    }

    /// Gives the roots.
    fn ask(&self, folder: &Folder, question: &str) -> (Vec<Json>, Vec<Json>) {
        let printed =
            folder.command("taclog", "why p.dl -w --all --format json -e").arg(question).output().unwrap();
        assert!(printed.status.success(), "{question}: {}", String::from_utf8_lossy(&printed.stderr));
        let proof: Json = serde_json::from_slice(&printed.stdout).unwrap();
        let steps = proof["steps"].as_array().unwrap();
        assert_well_founded(steps);
        steps.iter().for_each(|step| self.check(steps, step));
        (places(&proof["roots"]).map(|root| steps[root].clone()).collect(), steps.clone())
    }
}

/// Gives how many tuples were proved, and how many refuted.
fn try_program(seed: u64) -> [usize; 2] {
    let mut rng = Rng::with_seed(seed);
    let program = random::program(&mut rng);
    let Some(model) = naive::evaluate(&program, 300_000) else { return [0, 0] };
    // A size limit, however high, makes a stratum go in rounds.
    let limits = (3..model.len())
        .filter(|_| seed.is_multiple_of(3))
        .map(|relation| format!(".limitsize r{relation}(n=1000000)\n"));
    let folder = Folder::with(&[("p.dl", &format!("{program}{}", limits.format("")))]);
    let (checker, mut counts) = (Checker::new(&program, &model), [0, 0]);
    for (relation, tuples) in
        model.iter().enumerate().skip(3).filter(|(_, tuples)| (1..2000).contains(&tuples.len()))
    {
        let (roots, _) = checker.ask(&folder, &format!("r{relation}"));
        let expected = BTreeSet::from_iter(tuples.iter().map(|tuple| atom_text(relation, tuple)));
        assert_eq!(
            BTreeSet::from_iter(roots.iter().map(|root| text(root).to_owned())),
            expected,
            "seed {seed}"
        );
        counts[0] += tuples.len();

        let mixed = |column: usize| rng.choice(tuples).unwrap()[column].clone();
        let absent = Vec::from_iter((0..program.relations[relation].columns.len()).map(mixed));
        if !tuples.contains(&absent) {
            let (roots, steps) = checker.ask(&folder, &atom_text(relation, &absent));
            let named = Vec::from_iter(
                places(&roots[0]["premises"]).map(|at| std::ptr::from_ref(checker.rule(&steps[at]))),
            );
            for rule in program.rules.iter().filter(|rule| rule.head.relation == relation) {
                let is_plain = rule.head.terms.iter().all(|term| matches!(term, Term::Variable(_)))
                    && rule.head.variables().all_unique();
                let has_equality = rule
                    .body
                    .iter()
                    .any(|literal| matches!(literal, Literal::Assign(..) | Literal::Compare("=", ..)));
                assert!(
                    !is_plain || has_equality || named.contains(&std::ptr::from_ref(rule)),
                    "seed {seed}: {absent:?}"
                );
            }
            counts[1] += 1;
        }
    }
    counts
}

/// `PROOF_SEEDS` sets how many programs are tried.
#[test]
fn every_step_of_every_proof_of_a_random_program_is_accepted() {
    let seeds =
        std::env::var("PROOF_SEEDS").map_or(crate::common::cases(300), |count| count.parse().unwrap());
    let [proved, refuted] =
        (0..seeds).into_par_iter().map(try_program).reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    println!("{proved} tuples proved, {refuted} refuted");
    assert!(proved as u64 > crate::common::cases(5_000) && refuted as u64 > crate::common::cases(50));
}

#[test]
fn a_proof_that_is_too_wide_to_search_for_comes_from_rounds() {
    let rules = ".decl path(a: number, b: number)\npath(a, a + 1) :- a = range(0, 300).\npath(a, c) :- path(a, b), path(b, c).";
    let folder = Folder::with(&[("p.dl", rules)]);
    let proof: Json = serde_json::from_str(&folder.taclog("why p.dl --format json -e path(0,300)")).unwrap();
    let steps = proof["steps"].as_array().unwrap();
    let ends = |step: &Json| -> (i32, i32) {
        text(step)[5..]
            .trim_end_matches(')')
            .split(", ")
            .map(|end| end.parse().unwrap())
            .collect_tuple()
            .unwrap()
    };
    assert_well_founded(steps);
    let joins = Vec::from_iter(steps.iter().filter(|step| step["rule"] == "p.dl:3"));
    for &step in &joins {
        let ((a, b), (other, c)) =
            places(&step["premises"]).map(|at| ends(&steps[at])).collect_tuple().unwrap();
        assert_eq!(((a, c), b), (ends(step), other));
    }
    // A binary tree over 300 edges.
    assert_eq!(joins.len(), 299);
}
