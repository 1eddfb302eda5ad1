//! Computes which variables a body binds, regardless of the order of its literals.

use fixedbitset::FixedBitSet;

use crate::datalog::program::Literal;

/// Adds to `bound` each variable that the literals can give a value.
pub fn spread<'a>(body: impl IntoIterator<Item = &'a Literal>, bound: &mut FixedBitSet) {
    let mut waiting: Vec<&Literal> = body.into_iter().collect();
    loop {
        let before = waiting.len();
        waiting.retain(|literal| {
            let ready = literal.is_ready(|variable| bound.contains(variable.index()));
            if ready {
                literal.variables().for_each(|variable| bound.grow_and_insert(variable.index()));
            }
            !ready
        });
        if waiting.len() == before {
            return;
        }
    }
}
