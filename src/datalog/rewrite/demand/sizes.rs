//! Rough sizes of relations, finished or not, by which demand is judged. A wrong one costs time, but changes no
//! result.

use std::cell::RefCell;

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{DEEPEST, Place, Progress, rules_of};
use crate::datalog::plan::passing_columns;
use crate::datalog::program::{Atom, Literal, RelationId, Rule, Term};
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

/// The size of what nothing is known about.
const UNKNOWN: f64 = 1e6;

/// The rows for one value, in a relation that is not finished.
const FAN_OUT: f64 = 4.0;

pub struct Sizes<'a> {
    progress: Progress<'a>,
    pub stratum_of: IndexVec<RelationId, usize>,
    /// The stratum that is to be evaluated on demand, and those that depend on it.
    dependent: FixedBitSet,
    guesses: RefCell<FxHashMap<RelationId, f64>>,
    domains: RefCell<FxHashMap<Place, f64>>,
    passing: RefCell<FxHashMap<usize, FxHashMap<RelationId, usize>>>,
}

impl<'a> Sizes<'a> {
    pub fn new(progress: Progress<'a>, target: usize) -> Self {
        let mut dependent = FixedBitSet::with_capacity(progress.followers.len());
        let mut waiting = vec![target];
        while let Some(position) = waiting.pop() {
            if !dependent.put(position) {
                waiting.extend(&progress.followers[position]);
            }
        }
        Sizes {
            progress,
            stratum_of: progress.program.stratum_of(),
            dependent,
            guesses: RefCell::default(),
            domains: RefCell::default(),
            passing: RefCell::default(),
        }
    }

    /// Whether it can be computed before the stratum in question.
    pub fn is_independent(&self, relation: RelationId) -> bool {
        !self.dependent.contains(self.stratum_of[relation])
    }

    pub fn kind(&self, (relation, column): Place) -> Kind {
        self.progress.program.relations[relation].columns[column].kind
    }

    /// Whether the column's values go through the relation's recursion unchanged.
    pub fn is_passing(&self, (relation, column): Place) -> bool {
        let program = self.progress.program;
        let position = self.stratum_of[relation];
        let find = || {
            let stratum = &program.strata[position];
            let rules = Vec::from_iter(rules_of(program, stratum).map(|id| &*program.rules[id]));
            passing_columns(&rules, &stratum.relations)
        };
        self.passing.borrow_mut().entry(position).or_insert_with(find).get(&relation) == Some(&column)
    }

    /// The tuples that have the atom's constants.
    pub fn matching(&self, atom: &Atom) -> f64 {
        self.matching_at(atom, 0)
    }

    fn matching_at(&self, atom: &Atom, depth: usize) -> f64 {
        let has_constants = atom.terms.iter().any(|term| matches!(term, Term::Constant(_)));
        let fits = |tuple: &[_]| {
            atom.terms
                .iter()
                .zip(tuple)
                .all(|(&term, &value)| !matches!(term, Term::Constant(own) if own != value))
        };
        match (self.progress.finished)(atom.relation) {
            Some(relation) if has_constants => relation.len() as f64 * relation.statistics().share(fits),
            Some(relation) => relation.len() as f64,
            None if has_constants => self.guess(atom.relation, depth).sqrt(),
            None => self.guess(atom.relation, depth),
        }
    }

    /// The size of an unfinished relation, if each rule gives as many tuples as its smallest atom has, and recursion
    /// adds few. It errs on the low side, since demand that proves large is withdrawn.
    fn guess(&self, relation: RelationId, depth: usize) -> f64 {
        if let Some(&known) = self.guesses.borrow().get(&relation) {
            return known;
        }
        if depth == DEEPEST {
            return UNKNOWN;
        }
        let program = self.progress.program;
        let stratum = &program.strata[self.stratum_of[relation]];
        let size = |rule: &Rule| {
            let atoms = rule
                .body
                .iter()
                .filter_map(|each| if let Literal::Atom(atom) = each { Some(atom) } else { None });
            if atoms.clone().any(|atom| stratum.has(atom.relation)) {
                return 0.0;
            }
            let least = atoms.map(|atom| self.matching_at(atom, depth + 1)).reduce(f64::min);
            least.unwrap_or(if rule.use_of(Functor::Range).is_some() { UNKNOWN } else { 1.0 })
        };
        // One without rules that is not at hand has been freed, or is being read for the last time.
        let guess = rules_of(program, stratum)
            .map(|id| size(&program.rules[id]))
            .reduce(|a, b| a + b)
            .unwrap_or(UNKNOWN);
        self.guesses.borrow_mut().insert(relation, guess);
        guess
    }

    pub fn distinct(&self, relation: RelationId, column: usize) -> f64 {
        (self.progress.finished)(relation)
            .map_or(UNKNOWN, |relation| relation.statistics().distinct[column] as f64)
    }

    /// The atom's tuples for one value in this column.
    pub fn fan_out(&self, atom: &Atom, column: usize) -> f64 {
        match (self.progress.finished)(atom.relation) {
            Some(_) => (self.matching(atom) / self.distinct(atom.relation, column).max(1.0)).max(1.0),
            None => FAN_OUT,
        }
    }

    /// How many values a column of an unfinished relation may come to have.
    pub fn domain(&self, place: Place) -> f64 {
        self.domain_at(place, 0).max(1.0)
    }

    fn domain_at(&self, place @ (relation, column): Place, depth: usize) -> f64 {
        if let Some(finished) = (self.progress.finished)(relation) {
            return finished.statistics().distinct[column] as f64;
        }
        if let Some(&known) = self.domains.borrow().get(&place) {
            return known;
        }
        if depth == DEEPEST {
            return UNKNOWN;
        }
        // A recursion brings no values but those that come into it.
        self.domains.borrow_mut().insert(place, 0.0);
        let program = self.progress.program;
        let of_rule = |rule: &Rule| {
            let term @ Term::Variable(_) = rule.head.terms[column] else { return 1.0 };
            let carrier = |literal: &Literal| match literal {
                Literal::Atom(atom) => Some((atom.relation, atom.terms.iter().position(|&own| own == term)?)),
                _ => None,
            };
            let domains = rule.body.iter().filter_map(carrier).map(|place| self.domain_at(place, depth + 1));
            domains.reduce(f64::min).unwrap_or(UNKNOWN.sqrt())
        };
        let domain = program.relations[relation]
            .rules
            .iter()
            .map(|&id| of_rule(&program.rules[id]))
            .fold(0.0, f64::max);
        self.domains.borrow_mut().insert(place, domain);
        domain
    }
}
