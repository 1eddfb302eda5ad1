//! Sideways information passing: finds, within one rule, where the values for each use of a stratum come from.

use rustc_hash::FxHashMap;

use super::sizes::Sizes;
use super::{Place, RARITY};
use crate::datalog::program::{Atom, Literal, Rule, Stratum, Term, VariableId};
use crate::datalog::value::Kind;

/// A chain of atoms that gives all the values which a variable can have in a solution, and perhaps more.
#[derive(Clone, Default)]
pub struct Source {
    /// Whether the chain starts with the values that are asked of the rule's head.
    pub starts_at_head: bool,
    /// Each atom shares one variable with the next, and has `_` for those that play no part.
    pub path: Vec<Atom>,
    /// An estimate of the number of values.
    count: f64,
}

/// One use asks for the tuples that have this term's values at this place.
pub struct Request {
    pub place: Place,
    pub term: Term,
    pub source: Source,
}

type Sources = FxHashMap<VariableId, Source>;

pub struct Passing<'a> {
    pub sizes: &'a Sizes<'a>,
    pub rule: &'a Rule,
    /// The one whose uses are looked for.
    pub stratum: &'a Stratum,
    /// Whether values may come from the stratum of the rule's head, though that is a later one.
    pub may_join: bool,
}

impl Passing<'_> {
    /// `None` if some use has no column with few values.
    pub fn requests(&self, head_column: Option<usize>) -> Option<Vec<Request>> {
        let mut sources = Sources::default();
        if let Some(variable) = head_column.and_then(|column| self.rule.head.terms[column].variable()) {
            sources.insert(variable, Source { starts_at_head: true, path: Vec::new(), count: 1.0 });
        }
        let mut requests = Vec::new();
        self.follow(&self.rule.body, sources, &mut requests)?;
        Some(requests)
    }

    /// Takes the best use first. Only then can that one give values to the others, so that none waits for itself.
    fn follow(&self, body: &[Literal], mut sources: Sources, requests: &mut Vec<Request>) -> Option<()> {
        let mut has_use = false;
        for literal in body {
            literal.visit_atoms(false, &mut |atom, _| has_use |= self.stratum.has(atom.relation));
        }
        if !has_use {
            return Some(());
        }
        let atoms = body
            .iter()
            .filter_map(|literal| if let Literal::Atom(atom) = literal { Some(atom) } else { None });
        let (mut waiting, others): (Vec<&Atom>, Vec<&Atom>) =
            atoms.partition(|atom| self.stratum.has(atom.relation));
        let mut givers = Vec::from_iter(others.into_iter().filter(|atom| self.can_give(atom)));
        givers.iter().for_each(|atom| self.pass(atom, None, &mut sources));
        loop {
            self.spread(&givers, &mut sources);
            let options = waiting
                .iter()
                .enumerate()
                .filter_map(|(at, atom)| Some((at, self.best_request(atom, &sources)?)));
            let Some((at, (_, request))) = options.min_by(|a, b| a.1.0.total_cmp(&b.1.0)) else { break };
            let atom = waiting.swap_remove(at);
            if request.term.variable().is_none() {
                self.pass(atom, None, &mut sources);
            }
            givers.push(atom);
            requests.push(request);
        }
        waiting.is_empty().then_some(())?;
        for literal in body {
            match literal {
                Literal::Negation(atom) if self.stratum.has(atom.relation) => {
                    requests.push(self.best_request(atom, &sources)?.1)
                }
                Literal::Aggregate(aggregate) => self.follow(&aggregate.body, sources.clone(), requests)?,
                _ => {}
            }
        }
        Some(())
    }

    fn can_give(&self, atom: &Atom) -> bool {
        let stratum_of = &self.sizes.stratum_of;
        self.sizes.is_independent(atom.relation)
            || self.may_join && stratum_of[atom.relation] == stratum_of[self.rule.head.relation]
    }

    /// Passes values on for as long as that finds a variable a smaller source.
    fn spread(&self, givers: &[&Atom], sources: &mut Sources) {
        for _ in givers {
            let before: f64 = sources.values().map(|source| 1.0 / source.count).sum();
            for atom in givers {
                for variable in atom.terms.iter().filter_map(|term| term.variable()) {
                    self.pass(atom, Some(variable), sources);
                }
            }
            if sources.values().map(|source| 1.0 / source.count).sum::<f64>() == before {
                return;
            }
        }
    }

    /// Makes the atom the source of its variables where that is better: all of it, or its rows for one variable.
    fn pass(&self, atom: &Atom, from: Option<VariableId>, sources: &mut Sources) {
        let column_of = |variable| atom.terms.iter().position(|&term| term == Term::Variable(variable));
        let (start, rows) = match from.map(|from| (sources.get(&from), column_of(from))) {
            None => (Source::default(), self.sizes.matching(atom)),
            Some((Some(source), Some(column))) => {
                (source.clone(), source.count * self.sizes.fan_out(atom, column))
            }
            Some(_) => return,
        };
        for (column, variable) in
            atom.terms.iter().enumerate().filter_map(|(at, term)| Some((at, term.variable()?)))
        {
            // A chain never has fewer values than its start, so it cannot run in a circle.
            let count = rows.min(self.sizes.distinct(atom.relation, column)).max(start.count).max(1.0);
            if sources.get(&variable).is_some_and(|known| known.count <= count) {
                continue;
            }
            let is_link = |id| id == variable || Some(id) == from;
            let terms = atom
                .terms
                .iter()
                .map(|&term| if term.variable().is_none_or(is_link) { term } else { Term::Any });
            let mut source = Source { count, ..start.clone() };
            source.path.push(atom.over(atom.relation, terms.collect()));
            sources.insert(variable, source);
        }
    }

    /// For the column of which the smallest share is asked for, with that share.
    fn best_request(&self, atom: &Atom, sources: &Sources) -> Option<(f64, Request)> {
        let is_recursive = self.stratum.has(self.rule.head.relation);
        let option = |(column, &term): (usize, &Term)| {
            let source = match term {
                // Two floats can be equal and have other bits.
                _ if self.sizes.kind((atom.relation, column)) == Kind::Float => return None,
                Term::Constant(_) => Source { count: 1.0, ..Source::default() },
                Term::Variable(variable) => sources.get(&variable)?.clone(),
                Term::Any => return None,
            };
            let place = (atom.relation, column);
            let share = source.count / self.sizes.domain(place);
            // What passes through a recursion unchanged asks for nothing new.
            let is_kept = if is_recursive {
                source.starts_at_head && source.path.is_empty()
            } else {
                self.sizes.is_passing(place)
            };
            let is_few = share * RARITY <= 1.0 || is_recursive && is_kept;
            is_few.then_some((if is_kept { share / 100.0 } else { share }, Request { place, term, source }))
        };
        atom.terms.iter().enumerate().filter_map(option).min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
