//! Finds the graph along which the facts of a recursive stratum propagate, from the form of its rules.
//!
//! Each relation has a *flow column*. A rule either keeps that column's value, or takes a *step* to another value
//! by joining a finished relation. In liveness the flow column is the block, and a step follows an edge of the
//! control-flow graph.

use std::cmp::Reverse;

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::Planner;
use super::layout::recursive_atoms;
use crate::datalog::program::{Atom, Literal, RelationId, Rule, Term};
use crate::datalog::store::key_position;

pub struct Flow {
    /// For each relation of the stratum, where its flow column stands in the key.
    pub positions: Vec<Option<usize>>,
    /// A finished relation, and the columns from and to which it leads.
    pub steps: Vec<(RelationId, [usize; 2])>,
    /// Whether facts travel in no other way. Values that no steps connect are then independent.
    pub is_closed: bool,
    /// For each relation, its turn among those at one value: after those that feed it there.
    pub turns: Vec<usize>,
}

impl Flow {
    pub fn of(rules: &[&Rule], Planner { finished, members, growing, .. }: Planner) -> Flow {
        let member = |atom: &Atom| members.binary_search(&atom.relation).expect("it is of this stratum");
        let links =
            || rules.iter().flat_map(|&rule| recursive_atoms(rule, members).map(move |atom| (rule, atom)));
        let mut changes: Vec<Vec<usize>> = growing.iter().map(|relation| vec![0; relation.arity()]).collect();
        for (own, other) in links().flat_map(|(rule, atom)| [(&rule.head, atom), (atom, &rule.head)]) {
            // A rule that changes one column alone is a step along that column.
            if let Ok(column) = own.terms.iter().positions(|term| !other.terms.contains(term)).exactly_one() {
                changes[member(own)][column] += 1;
            }
        }
        let set_column = |member: usize| growing[member].primary().set_column;
        let busiest = |(member, changes): (usize, &Vec<usize>)| {
            (0..changes.len())
                .filter(|&column| column != set_column(member))
                .min_by_key(|&column| Reverse(changes[column]))
        };
        let columns: Vec<Option<usize>> = changes.iter().enumerate().map(busiest).collect();

        let mut steps = Vec::new();
        let mut is_closed = columns.iter().all(Option::is_some);
        let mut feeds = DiGraphMap::<usize, ()>::new();
        (0..members.len()).for_each(|member| _ = feeds.add_node(member));
        for (rule, atom) in links() {
            let value = |atom: &Atom| atom.terms[columns[member(atom)]?].variable().map(Term::Variable);
            let ends = value(atom).zip(value(&rule.head));
            if ends.is_some_and(|(from, to)| from == to) {
                feeds.add_edge(member(atom), member(&rule.head), ());
                continue;
            }
            let step = |literal: &Literal| match literal {
                Literal::Atom(other) if members.binary_search(&other.relation).is_err() => {
                    let column_of = |term| other.terms.iter().position(|&own| own == term);
                    Some((other.relation, [column_of(ends?.0)?, column_of(ends?.1)?]))
                }
                _ => None,
            };
            let smallest =
                rule.body.iter().filter_map(step).min_by_key(|(relation, _)| finished[relation].len());
            is_closed &= smallest.is_some();
            steps.extend(smallest);
        }
        let mut turns = vec![0; members.len()];
        kosaraju_scc(&feeds)
            .into_iter()
            .rev()
            .flatten()
            .enumerate()
            .for_each(|(turn, member)| turns[member] = turn);
        let positions = columns
            .iter()
            .enumerate()
            .map(|(member, &column)| Some(key_position(column?, set_column(member))));
        Flow { positions: positions.collect(), steps: steps.into_iter().unique().collect(), is_closed, turns }
    }
}
