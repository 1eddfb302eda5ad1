//! Random arithmetic programs. SSA, constants and value numbers are held against the interpreter, and the other
//! analyses of control flow and expressions against their definitions, by search.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use taclog::analysis::{SsaStyle, into_ssa};
use taclog::frontend::Language;

use crate::common::runs::{STYLES, assert_forms_agree, checked_run, lower, reread};
use crate::common::{Folder, Rows, analyze, analyzer, assert_contains, rows};

const VARIABLES: usize = 4;

struct Graph {
    successors: Vec<Vec<usize>>,
    /// The variable that is assigned, an operator, and the two that are read.
    blocks: Vec<Vec<(usize, &'static str, usize, usize)>>,
    text: String,
}

impl Graph {
    /// The last block returns. Others may never get there.
    fn random(rng: &mut Rng, operators: &[&'static str]) -> Graph {
        let (size, ty) = (rng.usize(3..10), rng.choice(["i8", "i32", "i64", "i128", "i5"]).unwrap());
        let mut graph =
            Graph { successors: Vec::new(), blocks: Vec::new(), text: "func main(seed) {\n".into() };
        graph.text.extend((0..VARIABLES).map(|v| format!("var v{v}: {ty}\n")));
        for block in 0..size {
            let targets = Vec::from_iter(
                (0..if block + 1 < size { rng.usize(1..4) } else { 0 }).map(|_| rng.usize(1..size)),
            );
            let mut statement = |_| {
                (
                    rng.usize(..VARIABLES),
                    rng.choice(operators).copied().unwrap(),
                    rng.usize(..VARIABLES),
                    rng.usize(..VARIABLES),
                )
            };
            let statements = Vec::from_iter((0..block % 4).map(&mut statement));
            graph.text += &format!("b{block}:\n");
            // The last variable has no value.
            for v in (0..VARIABLES - 1).filter(|_| block == 0) {
                graph.text += &format!(
                    "v{v} = {}\n",
                    rng.choice(["seed", "0", "1", "-3", "7", "127", "-128"]).unwrap()
                );
            }
            graph.text.extend(
                statements.iter().map(|(v, operator, a, b)| format!("v{v} = v{a} {operator} v{b}\n")),
            );
            let [a, b] = [(); 2].map(|()| rng.usize(..VARIABLES));
            graph.text += &format!("printf(@format, v{a})\n");
            graph.text += &match targets[..] {
                [] => format!("return v{b}\n"),
                [only] => format!("goto b{only}\n"),
                [yes, no] => format!(
                    "if v{a} {} v{b} goto b{yes} else b{no}\n",
                    rng.choice(["<", "==", "ule"]).unwrap()
                ),
                _ => format!(
                    "switch v{b} goto default: b{}, 0: b{}, -3: b{}\n",
                    targets[0], targets[1], targets[2]
                ),
            };
            graph.successors.push(targets);
            graph.blocks.push(statements);
        }
        graph.text += "}\nconst format: bytes5 = \"%ld\\n\\x00\"";
        graph
    }

    fn ids(&self) -> std::ops::Range<usize> {
        0..self.blocks.len()
    }

    /// The blocks on paths from these that keep to the allowed ones.
    fn reach(
        &self,
        starts: impl IntoIterator<Item = usize>,
        is_allowed: impl Fn(usize) -> bool,
    ) -> BTreeSet<usize> {
        let (mut seen, mut waiting) = (BTreeSet::new(), Vec::from_iter(starts));
        while let Some(block) = waiting.pop() {
            if is_allowed(block) && seen.insert(block) {
                waiting.extend(&self.successors[block]);
            }
        }
        seen
    }

    fn always_ends(&self) -> bool {
        self.ids().all(|block| self.reach([block], |_| true).contains(&(self.blocks.len() - 1)))
    }

    fn postdominates(&self, d: usize, b: usize) -> bool {
        !self.reach([b], |each| each != d).contains(&(self.blocks.len() - 1))
    }

    /// Each cycle of the blocks with its entries, and then those within it that pass no entry (Steensgaard, 1993).
    fn cycles(&self, within: &BTreeSet<usize>, found: &mut Vec<(BTreeSet<usize>, BTreeSet<usize>)>) {
        let onward = |block: usize| self.reach(self.successors[block].clone(), |each| within.contains(&each));
        let cycle_of = |&block: &usize| {
            BTreeSet::from_iter(onward(block).into_iter().filter(|&other| onward(other).contains(&block)))
        };
        for cycle in within.iter().map(cycle_of).filter(|cycle| !cycle.is_empty()).unique() {
            let outside = &self.reach([0], |_| true) - &cycle;
            let entries =
                &BTreeSet::from_iter(outside.iter().flat_map(|&from| self.successors[from].clone())) & &cycle;
            if entries.len() == 1 {
                self.cycles(&(&cycle - &entries), found);
            }
            found.push((cycle, entries));
        }
    }
}

fn pairs(all: impl IntoIterator<Item = (usize, usize)>) -> Rows {
    all.into_iter().map(|(a, b)| vec![format!("main/b{a}"), format!("main/b{b}")]).collect()
}

#[test]
fn no_run_contradicts_a_constant_and_every_form_runs_alike() {
    let operators =
        ["+", "-", "*", "&", "|", "^", "+", "*", "<", "ult", "==", "/", "urem", "<<", ">>", ">>>", "&&"];
    let mut constants = 0;
    for seed in 0..crate::common::cases(200) {
        let graph =
            Graph::random(&mut Rng::with_seed(seed), &operators[..if seed % 2 == 0 { 11 } else { 17 }]);
        let program = lower(Language::Tac, &graph.text);
        let run = checked_run(&program, 300, true);
        assert_forms_agree(&program, STYLES[seed as usize / 2 % 4], &run, 3000);
        constants += run.constants_met;
    }
    assert!(constants as u64 > crate::common::cases(1000), "{constants}");
}

#[test]
fn control_flow_answers_meet_their_definitions() {
    let (analyzer, mut irreducible) =
        (analyzer("postdominates control_dependent natural_loop irreducible irreducible_entry"), 0);
    for seed in 0..600 {
        let graph = Graph::random(&mut Rng::with_seed(seed), &["+"]);
        let (answers, text) = (analyze(&analyzer, Language::Tac, &graph.text), &graph.text);
        let all = || iproduct!(graph.ids(), graph.ids());
        if graph.always_ends() {
            assert_eq!(
                rows(&answers, "postdominates"),
                pairs(all().filter(|&(d, b)| graph.postdominates(d, b))),
                "{text}"
            );
            let depends = |&(b, a): &(usize, usize)| {
                graph.successors[a].iter().any(|&c| graph.postdominates(b, c))
                    && (a == b || !graph.postdominates(b, a))
            };
            assert_eq!(rows(&answers, "control_dependent"), pairs(all().filter(depends)), "{text}");
        }
        let mut cycles = Vec::new();
        graph.cycles(&graph.reach([0], |_| true), &mut cycles);
        for (cycle, entries) in cycles {
            let name = *entries.first().unwrap();
            let regions =
                cycle.iter().map(|&region| (region, pairs(cycle.iter().map(|&block| (region, block)))));
            let (region, expected) = regions
                .clone()
                .find(|(region, expected)| {
                    if entries.len() == 1 {
                        *region == name
                    } else {
                        expected.is_subset(&rows(&answers, "irreducible"))
                    }
                })
                .expect(text);
            let of_region = |relation| {
                Rows::from_iter(
                    rows(&answers, relation).into_iter().filter(|row| row[0] == format!("main/b{region}")),
                )
            };
            if entries.len() == 1 {
                assert_eq!(of_region("natural_loop"), expected, "{text}");
            } else {
                assert_eq!(
                    (of_region("irreducible"), of_region("irreducible_entry")),
                    (expected, pairs(entries.iter().map(|&entry| (region, entry)))),
                    "{text}"
                );
                irreducible += 1;
            }
        }
    }
    assert!(irreducible > 30);
}

#[test]
fn available_and_very_busy_expressions_hold_on_every_path() {
    let (analyzer, mut held) = (analyzer("available_in very_busy_in"), 0);
    for graph in
        (0..900).map(|seed| Graph::random(&mut Rng::with_seed(seed), &["+"])).filter(Graph::always_ends)
    {
        let (answers, reachable) =
            (analyze(&analyzer, Language::Tac, &graph.text), graph.reach([0], |_| true));
        let mut expected = [BTreeSet::new(), BTreeSet::new()];
        for (a, b) in iproduct!(0..VARIABLES, 0..VARIABLES) {
            // What a block does to the expression, in order: computes it, or spoils it.
            let events = |block: usize| {
                let of = |&(v, _, x, y): &(usize, &str, usize, usize)| {
                    [((x, y) == (a, b)).then_some(true), (v == a || v == b).then_some(false)]
                };
                let initial = (block == 0 && a.min(b) < VARIABLES - 1).then_some(false);
                Vec::from_iter(initial.into_iter().chain(graph.blocks[block].iter().flat_map(of).flatten()))
            };
            let spoiling =
                reachable.iter().copied().filter(|&block| block == 0 || events(block).last() == Some(&false));
            let ends_without = graph.reach(spoiling, |block| events(block).last() != Some(&true));
            for &block in &reachable {
                let is_lacking =
                    block == 0 || ends_without.iter().any(|&from| graph.successors[from].contains(&block));
                let fails = |each: usize| {
                    events(each).first().map_or(graph.successors[each].is_empty(), |&computes| !computes)
                };
                let is_avoidable =
                    graph.reach([block], |each| events(each).first() != Some(&true)).into_iter().any(fails);
                for (expected, fails) in expected.iter_mut().zip([is_lacking, is_avoidable]) {
                    expected.extend((!fails).then(|| format!("main/b{block} add(main%v{a}, main%v{b})")));
                }
            }
        }
        for (relation, expected) in ["available_in", "very_busy_in"].into_iter().zip(expected) {
            let ours = rows(&answers, relation)
                .into_iter()
                .map(|row| format!("{} {}", row[0], row[1].splitn(3, ' ').last().unwrap()));
            held += expected.len();
            assert_eq!(BTreeSet::from_iter(ours), expected, "{relation}\n{}", graph.text);
        }
    }
    assert!(held > 500, "{held}");
}

#[test]
fn leaving_ssa_loses_no_copy_and_swaps_right() {
    let lost_copy = "A: goto L\nL: x = phi(A: 1, L: y)\ny = x + 1\nif y < 5 goto L\nreturn x";
    let swap = "A: goto L\nL: a = phi(A: 1, L: b)\nb = phi(A: 2, L: a)\ni = phi(A: 0, L: j)\nj = i + 1\nif j < 2 goto L\nreturn 10 * a + b";
    let on_edge = "func one() { return 1 }\nfunc main() {\nA: let t = call one() goto B catch C\nC: goto B\nB: x = phi(A: t, C: 5)\nreturn x }";
    for (text, expected) in [(lost_copy, 4), (swap, 21), (on_edge, 1)] {
        let printed = Folder::with(&[("a.tac", text)]).taclog("show a.tac --as tac --out-of-ssa");
        assert!(!printed.contains("phi("), "{printed}");
        let again = reread(&into_ssa(lower(Language::Tac, text), SsaStyle::Maximal).unwrap());
        [lower(Language::Tac, &printed), again].iter().for_each(|program| {
            assert_eq!(program.interpret(100, 0, |_| {}).1, Ok(expected), "{}", program.tac())
        });
    }
}

#[test]
fn a_temporary_that_is_not_always_assigned_gets_a_phi() {
    let program = lower(Language::Tac, "func main(c) {\nif c goto L\nlet t = 4\nL: return t }");
    assert_eq!(crate::common::ssa::assert_strict(into_ssa(program, SsaStyle::Pruned).unwrap()), 1);
}

#[test]
fn constants_are_exact_at_any_width_and_pass_dead_branches() {
    let text = "var w: i256\nvar b: i8\nw = -1i256 >>> 1i256\nb = 100i8 + 100i8\nx = 1\nL: if x == 1 goto M\nx = 2\nM: if n goto L\ny = x + 1\nz = 9223372036854775807 + y\nq = y / 0";
    let answers_of = analyzer("constant_def");
    let values = rows(&analyze(&answers_of, Language::Tac, text), "constant_def")
        .into_iter()
        .map(|row| row[1..].join(" "));
    let greatest = "main%w 57896044618658097711785492504343953926634992332820282019728792003956564819967";
    itertools::assert_equal(values.sorted(), ["main%b -56", greatest, "main%x 1", "main%y 2"]);
}

#[test]
fn a_slice_keeps_what_matters_and_an_endless_loop_ends_at_its_latch() {
    let text = "func f(n, p) {\nsum = 0\nproduct = 1\nL: if n == 0 goto E\nsum = sum + *p\nproduct = product * n\nn = n - 1\ngoto L\nE: *p = product\nreturn sum }\nfunc g(c) {\nA: if c goto C\nB: work()\nC: goto A }";
    let analyzer = analyzer("slice control_dependent value_depends");
    let answers = analyze(&analyzer, Language::Tac, text);
    let column = |relation, first: &str, at: usize| {
        answers
            .rows(relation)
            .unwrap()
            .into_iter()
            .filter(|row| row[0] == first)
            .map(|mut row| row.remove(at))
            .join(" ")
    };
    assert_eq!(column("slice", "f:10", 1), "f:arg1 f:arg2 f:1 f:3 f:4 f:5 f:7 f:10");
    assert_eq!(
        [column("control_dependent", "g/B", 1), column("control_dependent", "g/C", 1)],
        ["g/A", "g/C"]
    );
    assert_eq!(column("value_depends", "f:6", 2), "f%n f%product");
}

#[test]
fn the_dataflow_component_keeps_its_meaning_when_its_names_are_hidden() {
    let rules = ".init held = Dataflow<Forward, Must, symbol>\nheld.gen(s, \"lock\") :- direct_call(s, \"lock\").\n.decl edge, statement(n: number) edge(1). statement(1).\n.decl safe(s: Stmt) .output safe\nsafe(s) :- direct_call(s, \"touch\"), held.before(s, \"lock\").";
    let folder =
        Folder::with(&[("a.dl", rules), ("a.tac", "if c goto L\nlock()\ngoto M\nM: touch()\nL: touch()")]);
    let (printed, said) = folder.tool("taclog", "analyze a.tac -r a.dl");
    assert_contains(&printed, "safe: 1 row\n  s\n  main:4\n");
    assert_eq!(said, "");
}
