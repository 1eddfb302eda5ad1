//! A checker for strict SSA form. It reads only facts, and takes its dominators from petgraph.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use taclog::analysis::Focus;
use taclog::facts::Subject;
use taclog::ir::Program;

/// Gives the number of φs.
pub fn assert_strict(program: Program) -> usize {
    let analyzer = super::analyzer("entry edge statement def use phi_operand incoming");
    let answers = analyzer.run(Subject::Program(program), Focus::default()).unwrap();
    let [entries, edges, statements, defs, uses, phi_operands, incoming] =
        ["entry", "edge", "statement", "def", "use", "phi_operand", "incoming"]
            .map(|name| answers.rows(name).unwrap());
    let from_root = entries.iter().map(|row| ("", row[1].as_str()));
    let graph: DiGraphMap<&str, ()> =
        from_root.chain(edges.iter().map(|row| (row[0].as_str(), row[1].as_str()))).collect();
    let dominators = simple_fast(&graph, "");
    let places: HashMap<&str, (&str, usize, bool)> = statements
        .iter()
        .map(|row| (row[0].as_str(), (row[1].as_str(), row[2].parse().unwrap(), row[3] == "phi")))
        .collect();

    let mut definitions = HashMap::new();
    defs.iter().for_each(|row| {
        assert_eq!(definitions.insert(&row[1], places[&*row[0]]), None, "{} is assigned twice", row[1])
    });
    let assert_defined = |variable: &String, block: &str, ordinal: usize| {
        let (home, place, _) =
            *definitions.get(variable).unwrap_or_else(|| panic!("{variable} is never assigned"));
        let comes_first = if home == block {
            place < ordinal
        } else {
            dominators.dominators(block).unwrap().any(|each| each == home)
        };
        assert!(comes_first, "the definition of {variable} does not dominate its use in {block}");
    };
    for (variable, (block, ordinal, is_phi)) in uses.iter().map(|row| (&row[1], places[&*row[0]])) {
        if !is_phi {
            assert_defined(variable, block, ordinal);
        }
    }
    phi_operands.iter().for_each(|row| assert_defined(&row[2], &row[1], usize::MAX));

    let phis =
        itertools::Itertools::into_group_map(incoming.iter().map(|row| (row[0].as_str(), row[2].as_str())));
    for (phi, from) in &phis {
        let predecessors = graph.neighbors_directed(places[phi].0, petgraph::Incoming);
        assert_eq!(BTreeSet::from_iter(from.iter().copied()), predecessors.collect(), "{phi}");
    }
    phis.len()
}
