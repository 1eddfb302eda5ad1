//! Reaching definitions, liveness, dominance and φ placement on random control-flow graphs, against
//! worklist solvers and petgraph's dominators.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use taclog::frontend::Language;

use crate::common::{Rows, analyze, analyzer, rows};

/// Variables below this are source variables, and the first is the parameter. The others are temporaries.
const SOURCE_VARIABLES: usize = 4;
const VARIABLES: usize = 6;

#[derive(Default)]
struct Statement {
    id: String,
    defs: Vec<usize>,
    uses: Vec<usize>,
    /// Of a φ: each predecessor, with the variable that is read at its end.
    incoming: Vec<(usize, usize)>,
}

struct Graph {
    successors: Vec<Vec<usize>>,
    blocks: Vec<Vec<Statement>>,
    text: String,
}

/// A statement's id and a variable that it assigns.
type Definition<'a> = (&'a str, usize);

impl Graph {
    fn random(rng: &mut Rng) -> Graph {
        let size = if rng.u8(..10) == 0 { rng.usize(30..70) } else { rng.usize(2..10) };
        let may_exit = rng.u8(..5) > 0;
        let mut targets = |_| {
            let count = rng.choice([usize::from(!may_exit), 1, 1, 2, 2, 2, 4]).unwrap();
            (0..count).map(|_| rng.usize(1..size)).collect()
        };
        let mut graph = Graph {
            successors: (0..size).map(&mut targets).collect(),
            blocks: Vec::new(),
            text: "func f(v0) {\n".into(),
        };
        let mut count = 0;
        for block in 0..size {
            writeln!(graph.text, "b{block}:").unwrap();
            let mut statements = Vec::from_iter((block == 0).then(|| Statement {
                id: "f:arg1".into(),
                defs: vec![0],
                ..Statement::default()
            }));
            for (text, statement) in graph.random_statements(rng, block) {
                count += 1;
                writeln!(graph.text, "    {text}").unwrap();
                statements.push(Statement { id: format!("f:{count}"), ..statement });
            }
            graph.blocks.push(statements);
        }
        graph.text.push('}');
        graph
    }

    fn random_statements(&self, rng: &mut Rng, block: usize) -> Vec<(String, Statement)> {
        let assigned = |variables: &[usize]| {
            variables
                .iter()
                .map(|&v| format!("{}v{v}", if v < SOURCE_VARIABLES { "" } else { "let " }))
                .join(", ")
        };
        let (mut all, predecessors) = (Vec::new(), self.predecessors(block));
        let phi_count = if predecessors.is_empty() { 0 } else { rng.choice([0, 0, 0, 1, 2]).unwrap() };
        for variable in rng.choose_multiple(0..VARIABLES, phi_count) {
            let incoming: Vec<_> = predecessors.iter().map(|&from| (from, rng.usize(..VARIABLES))).collect();
            let text = format!(
                "{} = phi({})",
                assigned(&[variable]),
                incoming.iter().map(|(from, v)| format!("b{from}: v{v}")).join(", ")
            );
            all.push((text, Statement { defs: vec![variable], incoming, ..Statement::default() }));
        }
        for _ in 0..rng.usize(..4) {
            let (def_count, use_count) = (rng.choice([0, 1, 1, 1, 1, 2]).unwrap(), rng.usize(..3));
            let (defs, uses) =
                (rng.choose_multiple(0..VARIABLES, def_count), rng.choose_multiple(0..VARIABLES, use_count));
            let call = format!("call g({})", uses.iter().map(|v| format!("v{v}")).join(", "));
            let text = if defs.is_empty() { call } else { format!("{} = {call}", assigned(&defs)) };
            all.push((text, Statement { defs, uses, ..Statement::default() }));
        }
        let tested = rng.usize(..VARIABLES);
        let (text, uses) = match self.successors[block][..] {
            [] => (format!("return v{tested}"), vec![tested]),
            [next] if next == block + 1 => return all,
            [only] => (format!("goto b{only}"), vec![]),
            [taken, other] => (format!("if v{tested} goto b{taken} else b{other}"), vec![tested]),
            ref cases => (
                format!(
                    "switch v{tested} goto default: b{}",
                    cases
                        .iter()
                        .enumerate()
                        .map(|(at, to)| if at == 0 { to.to_string() } else { format!("{at}: b{to}") })
                        .join(", ")
                ),
                vec![tested],
            ),
        };
        all.push((text, Statement { uses, ..Statement::default() }));
        all
    }

    fn predecessors(&self, block: usize) -> Vec<usize> {
        self.successors.iter().positions(|targets| targets.contains(&block)).collect()
    }

    fn ids(&self) -> std::ops::Range<usize> {
        0..self.successors.len()
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.blocks.iter().flatten()
    }

    fn is_covered(&self, variable: usize) -> bool {
        match self.statements().filter(|statement| statement.defs.contains(&variable)).count() {
            // A name that no `let` declares is a source variable.
            0 => self.statements().any(|each| {
                each.uses.contains(&variable) || each.incoming.iter().any(|&(_, v)| v == variable)
            }),
            1 => variable < SOURCE_VARIABLES,
            _ => true,
        }
    }

    /// The sets at the start and at the end of each block.
    fn reaching(&self) -> [Vec<BTreeSet<Definition<'_>>>; 2] {
        let [mut before, mut after] = [(); 2].map(|()| vec![BTreeSet::new(); self.blocks.len()]);
        let mut waiting = VecDeque::from_iter(self.ids());
        while let Some(block) = waiting.pop_front() {
            before[block] = self.predecessors(block).iter().flat_map(|&from| after[from].clone()).collect();
            let mut state = before[block].clone();
            self.blocks[block].iter().for_each(|statement| assign(&mut state, statement));
            if std::mem::replace(&mut after[block], state) != after[block] {
                waiting.extend(&self.successors[block]);
            }
        }
        [before, after]
    }

    fn phi_reads_at_end(&self, block: usize) -> BTreeSet<usize> {
        self.statements()
            .flat_map(|each| &each.incoming)
            .filter(|(from, _)| *from == block)
            .map(|&(_, v)| v)
            .collect()
    }

    fn live_before(&self, block: usize, mut live: BTreeSet<usize>) -> BTreeSet<usize> {
        for statement in self.blocks[block].iter().rev() {
            live.retain(|variable| !statement.defs.contains(variable));
            live.extend(&statement.uses);
        }
        live
    }

    fn liveness(&self) -> [Vec<BTreeSet<usize>>; 2] {
        let [mut before, mut after] = [(); 2].map(|()| vec![BTreeSet::new(); self.blocks.len()]);
        let mut waiting = VecDeque::from_iter(self.ids());
        while let Some(block) = waiting.pop_front() {
            after[block] = self.successors[block]
                .iter()
                .flat_map(|&to| before[to].clone())
                .chain(self.phi_reads_at_end(block))
                .collect();
            if std::mem::replace(&mut before[block], self.live_before(block, after[block].clone()))
                != before[block]
            {
                waiting.extend(self.predecessors(block));
            }
        }
        [before, after]
    }
}

fn assign<'a>(state: &mut BTreeSet<Definition<'a>>, statement: &'a Statement) {
    state.retain(|(_, variable)| !statement.defs.contains(variable));
    state.extend(statement.defs.iter().map(|&variable| (statement.id.as_str(), variable)));
}

fn block(id: usize) -> String {
    format!("f/b{id}")
}

fn variable(id: usize) -> String {
    format!("f%v{id}")
}

fn pairs(pairs: impl IntoIterator<Item = (usize, usize)>, second: fn(usize) -> String) -> Rows {
    pairs.into_iter().map(|(left, right)| vec![block(left), second(right)]).collect()
}

fn by_block(sets: &[BTreeSet<usize>]) -> Rows {
    pairs(sets.iter().enumerate().flat_map(|(id, set)| set.iter().map(move |&member| (id, member))), variable)
}

fn expected_reaching(graph: &Graph) -> [(&'static str, Rows); 3] {
    let [before, after] = graph.reaching();
    let covered = |sets: &[BTreeSet<Definition>]| -> Rows {
        let all =
            sets.iter().enumerate().flat_map(|(id, set)| set.iter().map(move |definition| (id, definition)));
        all.filter(|(_, (_, v))| graph.is_covered(*v))
            .map(|(id, (statement, _))| vec![block(id), statement.to_string()])
            .collect()
    };
    let mut chains = Rows::new();
    for id in graph.ids() {
        let mut state = before[id].clone();
        for statement in &graph.blocks[id] {
            let reads = statement
                .uses
                .iter()
                .map(|&v| (&state, v))
                .chain(statement.incoming.iter().map(|&(from, v)| (&after[from], v)));
            for (reaching, read) in reads {
                chains.extend(
                    reaching
                        .iter()
                        .filter(|(_, v)| *v == read)
                        .map(|(def, _)| vec![def.to_string(), statement.id.clone(), variable(read)]),
                );
            }
            assign(&mut state, statement);
        }
    }
    [("reaches_in", covered(&before)), ("reaches_out", covered(&after)), ("def_use", chains)]
}

fn expected_dominance_and_phis(graph: &Graph, live_in: &[BTreeSet<usize>]) -> [(&'static str, Rows); 7] {
    let mut edges = DiGraphMap::<usize, ()>::from_edges(
        graph.ids().flat_map(|from| graph.successors[from].iter().map(move |&to| (from, to))),
    );
    edges.add_node(0);
    let tree = simple_fast(&edges, 0);
    let reachable: Vec<usize> = graph.ids().filter(|&id| tree.dominators(id).is_some()).collect();
    let predecessors = |id| graph.predecessors(id).into_iter().filter(|from| reachable.contains(from));

    // Cooper, Harvey and Kennedy's walk up the tree, which is not how the rules do it.
    let mut frontier = BTreeSet::new();
    for (join, from) in reachable.iter().flat_map(|&join| predecessors(join).map(move |from| (join, from))) {
        frontier.extend(
            tree.dominators(from)
                .unwrap()
                .take_while(|&at| Some(at) != tree.immediate_dominator(join))
                .map(|at| (at, join)),
        );
    }
    let covered: Vec<usize> = (0..VARIABLES).filter(|&v| graph.is_covered(v)).collect();
    let mut minimal = BTreeSet::new();
    for &v in &covered {
        let mut waiting: Vec<usize> =
            graph.ids().filter(|&id| graph.blocks[id].iter().any(|each| each.defs.contains(&v))).collect();
        while let Some(at) = waiting.pop() {
            waiting.extend(
                frontier
                    .iter()
                    .filter(|&&(from, join)| from == at && minimal.insert((join, v)))
                    .map(|&(_, join)| join),
            );
        }
    }
    let non_local: BTreeSet<usize> =
        reachable.iter().flat_map(|&id| graph.live_before(id, graph.phi_reads_at_end(id))).collect();
    let joins = reachable.iter().copied().filter(|&id| predecessors(id).count() > 1);
    [
        (
            "dominates",
            pairs(
                reachable.iter().flat_map(|&id| tree.dominators(id).unwrap().map(move |above| (above, id))),
                block,
            ),
        ),
        ("idom", pairs(reachable.iter().filter_map(|&id| Some((id, tree.immediate_dominator(id)?))), block)),
        ("frontier", pairs(frontier.iter().copied(), block)),
        ("phi_maximal", pairs(iproduct!(joins, covered), variable)),
        ("phi_minimal", pairs(minimal.iter().copied(), variable)),
        ("phi_semi_pruned", pairs(minimal.iter().copied().filter(|(_, v)| non_local.contains(v)), variable)),
        ("phi", pairs(minimal.iter().copied().filter(|(join, v)| live_in[*join].contains(v)), variable)),
    ]
}

#[test]
fn random_graphs_agree_with_worklist_solvers() {
    let analyzer = analyzer(
        "reaches_in reaches_out def_use live_in live_out dominates idom frontier phi phi_semi_pruned phi_minimal phi_maximal",
    );
    let (mut with_phis, mut with_dead_blocks, mut without_exit) = (0, 0, 0);
    for seed in 0..600 {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let answers = analyze(&analyzer, Language::Tac, &graph.text);
        let [live_in, live_out] = graph.liveness();
        let liveness = [("live_in", by_block(&live_in)), ("live_out", by_block(&live_out))];
        for (relation, expected) in itertools::chain!(
            expected_reaching(&graph),
            liveness,
            expected_dominance_and_phis(&graph, &live_in)
        ) {
            assert_eq!(rows(&answers, relation), expected, "{relation}, seed {seed}:\n{}", graph.text);
        }
        with_phis += usize::from(!rows(&answers, "phi").is_empty());
        with_dead_blocks += usize::from(rows(&answers, "idom").len() + 1 < graph.blocks.len());
        without_exit += usize::from(graph.successors.iter().all(|targets| !targets.is_empty()));
    }
    assert!(with_phis > 100 && with_dead_blocks > 100 && without_exit > 100);
}

#[test]
fn a_variable_that_is_assigned_very_often_has_the_same_chains() {
    let analyzer = analyzer("def_use reaches_in");
    for count in [400, 2000] {
        // Only each tenth assignment is certain, so the ten reads from there on see one to ten definitions.
        let step = |n: usize| match n % 10 {
            0 => format!("x = {n}; goto L{n}; L{n}: use(x)"),
            _ => format!("if p goto L{n}; x = {n}; L{n}: use(x)"),
        };
        let answers = analyze(&analyzer, Language::Tac, &(0..count).map(step).join("\n"));
        let (chains, reaching) = (rows(&answers, "def_use"), rows(&answers, "reaches_in"));
        let of_x = Vec::from_iter(chains.iter().filter(|row| row[2] == "main%x"));
        assert_eq!(of_x.len(), count / 10 * 55);
        let definitions = BTreeSet::from_iter(of_x.iter().map(|row| &row[0]));
        for n in 0..count {
            let label = format!("main/L{n}");
            let at_label = reaching.iter().filter(|row| row[0] == label);
            assert_eq!(at_label.filter(|row| definitions.contains(&row[1])).count(), n % 10 + 1);
        }
    }
}
