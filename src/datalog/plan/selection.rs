//! Finds the rows of a growing relation that a rule can join: those whose value in some column also occurs in a
//! finished relation of the same body. If they are few, a second layout for that rule needs no others.

use super::Planner;
use crate::datalog::program::{Atom, Literal};
use crate::datalog::store::{Selection, parallel};

/// A second layout of fewer tuples costs too little to think about.
const LEAST_TUPLES: usize = parallel::threshold(10_000, 4);

/// An excerpt serves one rule and a whole layout serves all, so it may have at most this share of the tuples.
const LARGEST_SHARE: f64 = parallel::threshold(40, 100) as f64 / 100.0;

impl Planner<'_, '_> {
    /// The narrowest selection for an atom among these literals, and its share of the tuples.
    pub(super) fn selection(&self, literals: &[&Literal], atom: &Atom) -> Option<(Selection, f64)> {
        let (relation, Some(_)) = self.relation(atom.relation) else { return None };
        let primary = relation.primary();
        if relation.len() < LEAST_TUPLES || primary.is_symmetric {
            return None;
        }
        let mut options = Vec::new();
        for literal in literals {
            let Literal::Atom(other) = literal else { continue };
            let (finished, None) = self.relation(other.relation) else { continue };
            for (column, term) in atom.terms.iter().enumerate() {
                if column != primary.set_column
                    && term.variable().is_some()
                    && let Some(shared) = other.terms.iter().position(|own| own == term)
                {
                    let values = finished.values_in(shared);
                    let share = relation.statistics().share(|tuple| values.view().contains(tuple[column]));
                    options.push((Selection { column, values }, share));
                }
            }
        }
        options.into_iter().filter(|&(_, share)| share <= LARGEST_SHARE).min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
