//! Direction, interference and shape, against runs on a concrete heap and against Ghiya and Hendren's
//! transfer functions.

mod calls;
mod concrete;
mod program;
mod textbook;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use itertools::iproduct;
use taclog::analysis::Analyzer;
use taclog::frontend::Language;

use self::concrete::Machine;
use self::program::{Instruction, POINTERS, Program};
use crate::common::{analyze, analyzer, project, rows};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Tree,
    Dag,
    Cycle,
}

/// What holds, or may hold, of the pointers at one point.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub direction: BTreeSet<(usize, usize)>,
    pub interference: BTreeSet<(usize, usize)>,
    pub shape: BTreeMap<usize, Shape>,
}

impl State {
    fn is_within(&self, other: &State, pointers: &BTreeSet<usize>) -> bool {
        iproduct!(pointers, pointers).all(|(&p, &q)| {
            self.direction.contains(&(p, q)) <= other.direction.contains(&(p, q))
                && self.interference.contains(&(p, q)) <= other.interference.contains(&(p, q))
                && self.shape.get(&p) <= other.shape.get(&p)
        })
    }
}

fn heap_analyzer() -> Analyzer {
    analyzer("direction interference shape location")
}

/// What taclog says after each instruction.
fn claims(analyzer: &Analyzer, program: &Program) -> Vec<State> {
    let answers = analyze(analyzer, Language::Tac, &program.text());
    // An instruction can take several statements, and the last of them counts.
    let locations = answers.rows("location").unwrap();
    let last: BTreeMap<usize, &String> =
        locations.iter().map(|row| (row[2].parse().unwrap(), &row[0])).collect();
    let instruction: BTreeMap<_, _> =
        (0..program.instructions.len()).map(|at| (last[&(at + program::FIRST_LINE)], at)).collect();
    let pointer = |id: &str| id.strip_prefix("f%p").map(|number| number.parse::<usize>().unwrap());
    let mut states = vec![State::default(); program.instructions.len()];
    for relation in ["direction", "interference", "shape"] {
        for row in rows(&answers, relation) {
            let Some((&at, p)) = instruction.get(&row[0]).zip(pointer(&row[1])) else { continue };
            match (relation, row[2].as_str()) {
                ("direction", q) => states[at].direction.extend(pointer(q).map(|q| (p, q))),
                ("interference", q) => states[at].interference.extend(pointer(q).map(|q| (p, q))),
                (_, name) => {
                    let shape = [Shape::Tree, Shape::Dag, Shape::Cycle]
                        [["Tree", "DAG", "Cycle"].iter().position(|&each| each == name).unwrap()];
                    assert_eq!(states[at].shape.insert(p, shape), None, "a pointer has one shape");
                }
            }
        }
    }
    states
}

#[test]
fn no_run_contradicts_the_answers() {
    let analyzer = heap_analyzer();
    let mut shapes_met = BTreeMap::<Shape, usize>::new();
    for seed in 0..crate::common::cases(1200) {
        let mut rng = Rng::with_seed(seed);
        let program = Program::random(&mut rng, seed % 2 == 1);
        let (claims, covered, given) = (claims(&analyzer, &program), program.covered(), program.given());
        for _ in 0..25 {
            let (mut machine, mut at) = (Machine::new(&mut rng, &given), 0);
            for _ in 0..60 {
                if !machine.execute(program.instructions[at], &mut rng) {
                    break;
                }
                let actual = machine.state();
                let text = || program.text();
                assert!(
                    actual.is_within(&claims[at], &covered[at]),
                    "seed {seed}, after L{at}: {actual:?}\nagainst {:?}\n{}",
                    claims[at],
                    text()
                );
                actual.shape.values().for_each(|&shape| *shapes_met.entry(shape).or_default() += 1);
                let Some(next) = rng.choice(program.successors(at)) else { break };
                at = next;
            }
        }
    }
    assert!(
        shapes_met.len() == 3 && shapes_met.values().all(|&count| count as u64 > crate::common::cases(2000)),
        "{shapes_met:?}"
    );
}

#[test]
fn straight_lines_are_as_precise_as_the_textbook() {
    let analyzer = heap_analyzer();
    for seed in 0..crate::common::cases(1000) {
        let mut rng = Rng::with_seed(seed);
        let mut machine = Machine::new(&mut rng, &[]);
        let mut instructions: Vec<_> = (0..POINTERS).map(Instruction::Null).collect();
        while instructions.len() < 25 {
            let instruction = Instruction::random_local(&mut rng);
            instructions.extend(machine.execute(instruction, &mut rng).then_some(instruction));
        }
        instructions.push(Instruction::Return);
        let program = Program { instructions };
        let mut allowed = State::default();
        for (at, claim) in claims(&analyzer, &program).iter().enumerate() {
            allowed = textbook::after(program.instructions[at], &allowed);
            assert!(
                claim.is_within(&allowed, &(0..POINTERS).collect()),
                "seed {seed}, after L{at}: {claim:?}\nagainst {allowed:?}\n{}",
                program.text()
            );
        }
    }
}

fn shapes_at(example: &str, statement: &str) -> Vec<String> {
    let analyzer = heap_analyzer();
    let answers = analyze(&analyzer, Language::Tac, &std::fs::read_to_string(project(example)).unwrap());
    rows(&answers, "shape").iter().filter(|row| row[0] == statement).map(|row| row[1..].join(" ")).collect()
}

#[test]
fn a_list_built_in_a_loop_is_a_tree() {
    assert!(shapes_at("examples/list.tac", "build:8").contains(&"build%head Tree".to_owned()));
}

#[test]
fn the_link_back_closes_a_cycle() {
    assert_eq!(shapes_at("examples/cycle.tac", "main:3"), ["main%p Tree", "main%q Tree"]);
    assert_eq!(shapes_at("examples/cycle.tac", "main:4"), ["main%p Cycle", "main%q Cycle"]);
}
