//! Shows how a relation grows from round to round. A relation that is not recursive is recomputed after each round
//! of the nearest recursive stratum that it depends on.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::datalog::Database;
use crate::datalog::eval::{self, Observer};
use crate::datalog::io::Listing;
use crate::datalog::plan::Finished;
use crate::datalog::program::{Program, RelationId};
use crate::datalog::store::{Relation, Table};
use crate::datalog::value::Value;
use crate::datalog::value::context::Context;
use crate::diagnostic::{Error, Result};

const MOST_ROWS: usize = 5_000;
const MOST_ROUNDS: Value = 1_000;

/// How a relation has come to its fixed point.
pub struct Trace {
    /// The relation.
    pub name: String,
    /// The names of its columns.
    pub columns: Vec<String>,
    /// Every row that it ever had, in order.
    pub rows: Vec<Vec<String>>,
    /// For each round that changed it, the places in `rows` of those that it then had.
    pub rounds: Vec<BTreeSet<usize>>,
}

struct Tracer<'a> {
    program: &'a Program,
    context: &'a Context,
    given: &'a FxHashMap<RelationId, Relation>,
    finished: Finished,
    traced: RelationId,
    /// The recursive stratum, and then those between it and the relation.
    strata: &'a [usize],
    states: Vec<BTreeSet<Vec<Value>>>,
    is_too_large: bool,
}

impl Tracer<'_> {
    fn replace(&mut self, position: usize, relations: impl IntoIterator<Item = Relation>) {
        let ids = self.program.strata[position].relations.iter().copied();
        self.finished.extend(ids.zip(relations.into_iter().map(Arc::new)));
    }
}

impl Observer for Tracer<'_> {
    fn round_ended(&mut self, round: Value, _: &[Table], relations: &[Relation]) -> bool {
        self.replace(self.strata[0], relations.iter().map(Relation::copy));
        for &position in &self.strata[1..] {
            // What is half computed can make a later rule fail, which leaves that round out.
            let Ok(relations) =
                eval::again(self.program, self.context, position, &self.finished, self.given, None)
            else {
                return true;
            };
            self.replace(position, relations);
        }
        let relation = &self.finished[&self.traced];
        let mut state = BTreeSet::new();
        self.is_too_large = round > MOST_ROUNDS || relation.len() > MOST_ROWS;
        if !self.is_too_large {
            relation.primary().for_each(|tuple| _ = state.insert(tuple.to_vec()));
            if self.states.last().map_or(!state.is_empty(), |last| *last != state) {
                self.states.push(state);
            }
        }
        !self.is_too_large
    }
}

impl Database<'_> {
    /// The relation must have been computed after [`Database::keep_all`].
    pub(crate) fn trace(&mut self, traced: RelationId) -> Result<Trace> {
        let program = self.program;
        let declaration = &self.program.relations[traced];
        let needed = program.needed_for(&[traced]);
        let stratum_of = program.stratum_of();
        let mut upstream = (0..=stratum_of[traced]).filter(|&at| needed[program.strata[at].relations[0]]);
        let mut strata = Vec::new();
        let mut distances = vec![usize::MAX; program.strata.len()];
        distances[stratum_of[traced]] = 0;
        for at in upstream.clone().rev() {
            let farther = distances[at] + 1;
            program.strata[at]
                .reads
                .iter()
                .for_each(|&read| distances[stratum_of[read]] = distances[stratum_of[read]].min(farther));
        }
        let recursive = upstream
            .clone()
            .rev()
            .filter(|&at| program.strata[at].is_recursive)
            // One that has given nothing has no rounds to show.
            .filter(|&at| program.strata[at].relations.iter().any(|&relation| self.size(relation) > 0))
            .min_by_key(|&at| distances[at]);
        let first = recursive.unwrap_or(stratum_of[traced]);
        upstream.find(|&at| at == first);
        strata.push(first);
        for at in upstream {
            strata.extend(
                program.strata[at].reads.iter().any(|&read| strata.contains(&stratum_of[read])).then_some(at),
            );
        }

        let is_small = self.size(traced) <= MOST_ROWS;
        let states = self.lend(|program, context, finished, given| {
            let strata = &strata[..];
            let states = Vec::new();
            let mut tracer = Tracer {
                program,
                context,
                given,
                finished: finished.clone(),
                traced,
                strata,
                states,
                is_too_large: !is_small,
            };
            if is_small {
                _ = eval::again(program, context, first, finished, given, Some(&mut tracer));
            }
            Some(tracer.states).filter(|_| !tracer.is_too_large)
        });
        let states = states.ok_or_else(|| {
            Error::new(format_args!(
                "`{}` is past the limit of --trace, {MOST_ROWS} rows and {MOST_ROUNDS} rounds; try a smaller input",
                declaration.name
            ))
        })?;

        // The order and the text of rows come from a listing of the relation, so all of them stand in for it.
        let ever = Vec::from_iter(states.iter().flatten().flatten().copied());
        let real = std::mem::replace(
            &mut self.store[traced],
            Relation::from_values(declaration.stored_arity(), &ever),
        );
        let listing = Listing::new(self);
        let mut places = FxHashMap::default();
        _ = listing
            .for_each_tuple(traced, |tuple| Ok::<_, ()>(_ = places.insert(tuple.to_vec(), places.len())));
        let rows = self.rows_as_text(traced);
        self.store[traced] = real;
        let rounds = states.iter().map(|state| state.iter().map(|tuple| places[tuple]).collect()).collect();
        let columns = declaration.columns.iter().map(|column| column.name.clone()).collect();
        Ok(Trace { name: declaration.name.clone(), columns, rows, rounds })
    }
}
