//! One run of a program: the tuples that were put in, and those that the rules derive from them.

pub(super) mod kept;

use std::sync::Arc;

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::datalog::eval::{self, Goal};
use crate::datalog::io::Listing;
use crate::datalog::plan::Finished;
use crate::datalog::program::{Program, RelationId, Stratum};
use crate::datalog::store::Relation;
use crate::datalog::value::context::Context;
use crate::datalog::value::{Symbols, Value};
use crate::datalog::{Field, Monitor, Row};
use crate::diagnostic::{Error, Result};

/// Which relations an evaluation leaves.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keeping {
    Wanted,
    /// Also those that it happens to compute in whole, for later questions.
    Computed,
    /// All that take part, with at least the tuples that a proof of a wanted one can rest on. If no wanted relation
    /// has a tuple, they are whole, since a refutation may look at any.
    Proofs,
    /// All that take part, each in whole.
    All,
}

/// One run of a [`Program`]: fill the inputs, evaluate once, and read the relations that were asked for.
pub struct Database<'p> {
    pub(crate) program: &'p Program,
    pub(super) store: IndexVec<RelationId, Relation>,
    pub(crate) context: Context,
    /// The symbols that are listed first and in this order. The others follow in the order of their text.
    pub(super) leading_symbols: Vec<Value>,
    /// The relations that were asked for, once it has been evaluated.
    computed: Option<Vec<RelationId>>,
    /// The rest is for explanations, which need every relation, and what each held before its rules ran.
    keeping: Keeping,
    pub(super) given: FxHashMap<RelationId, Relation>,
    pub(super) is_finished: IndexVec<RelationId, bool>,
    pub(super) fingerprints: IndexVec<RelationId, u64>,
}

impl<'p> Database<'p> {
    /// A database with the facts that the program itself states.
    pub fn new(program: &'p Program) -> Self {
        let stated = program
            .relations
            .iter()
            .map(|relation| Relation::from_values(relation.stored_arity(), &relation.facts));
        let store = program.on_its_threads(|| stated.collect());
        Database {
            program,
            store,
            context: program.context.fork(),
            leading_symbols: Vec::new(),
            computed: None,
            keeping: Keeping::Wanted,
            given: FxHashMap::default(),
            is_finished: index_vec::index_vec![false; program.relations.len()],
            fingerprints: IndexVec::new(),
        }
    }

    /// Has the evaluation free nothing, so that its results can be explained.
    pub(crate) fn keep_all(&mut self) {
        self.keeping = Keeping::All;
    }

    pub(crate) fn is_finished(&self, relation: RelationId) -> bool {
        self.is_finished[relation]
    }

    /// Says that a relation without rules has all its tuples.
    pub(crate) fn finish(&mut self, relation: RelationId) {
        self.is_finished[relation] = true;
    }

    /// Hands the relations to a job that plans rules over them, along with what they were given.
    pub(super) fn lend<T>(
        &mut self,
        job: impl FnOnce(&Program, &Context, &Finished, &FxHashMap<RelationId, Relation>) -> T,
    ) -> T {
        let mut finished: Finished =
            self.store.drain_enumerated(..).map(|(id, relation)| (id, Arc::new(relation))).collect();
        let outcome = job(self.program, &self.context, &finished, &self.given);
        let back = |id| finished.remove(&id).and_then(Arc::into_inner).expect("the job has let go of it");
        self.store = self.program.relations.indices().map(back).collect();
        outcome
    }

    /// Adds a tuple to a relation, before evaluation.
    pub fn insert(&mut self, relation: &str, fields: &[Field]) -> Result<()> {
        let id = self.program.find_relation(relation)?;
        let columns = &self.program.relations[id].columns;
        if self.computed.is_some() {
            return Err(evaluated_already());
        }
        if columns.len() != fields.len() {
            return Err(Error::new(format_args!(
                "`{relation}` has {} columns, not {}",
                columns.len(),
                fields.len()
            )));
        }
        let values = columns.iter().zip(fields).map(|(column, field)| self.context.value(column, field));
        let mut values: Vec<Value> = values
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::new(format_args!("in `{relation}`, {cause}")))?;
        values.resize(values.len().max(1), 0);
        self.store[id].extend(&[&values]);
        Ok(())
    }

    /// Computes the program's outputs.
    pub fn run(&mut self) -> Result<()> {
        self.evaluate(&self.program.outputs())
    }

    /// Computes the wanted relations and no more. The others are emptied once nothing needs them.
    pub fn evaluate(&mut self, wanted: &[RelationId]) -> Result<()> {
        self.evaluate_watched(wanted, &Monitor::new(self.program))
    }

    /// The same, where another thread can see how far it has come.
    pub(crate) fn evaluate_watched(&mut self, wanted: &[RelationId], monitor: &Monitor) -> Result<()> {
        let program = self.program;
        program.check_linked()?;
        if self.computed.replace(wanted.to_vec()).is_some() {
            return Err(evaluated_already());
        }
        if self.keeping == Keeping::Wanted {
            return self.pursue(Goal { wanted, required: wanted, kept: wanted }, monitor);
        }

        let needed = program.needed_for(wanted);
        // A history can be filled only while its relation is.
        let is_kept = |&id: &RelationId| needed[program.relations[id].history_of.unwrap_or(id)];
        let kept = &program.relations.indices().filter(is_kept).collect_vec();
        let will_change = |&&id: &&RelationId| {
            !self.is_finished[id] && !program.relations[id].is_only_given() && self.store[id].len() > 0
        };
        self.given.extend(kept.iter().filter(will_change).map(|&id| (id, self.store[id].copy())));

        let histories = kept.iter().copied().filter(|&id| program.relations[id].history_of.is_some());
        let mut whole = wanted.iter().copied().chain(histories).collect_vec();
        if self.keeping == Keeping::Computed {
            return self.pursue(Goal { wanted: &whole, required: &whole, kept }, monitor);
        }
        if self.keeping == Keeping::Proofs {
            // A stratum from an earlier question does not run, and so does not say which tuples its proofs need.
            let is_reused =
                |stratum: &&Stratum| needed[stratum.relations[0]] && self.is_finished[stratum.relations[0]];
            whole.extend(program.strata.iter().filter(is_reused).flat_map(|stratum| &stratum.reads));
            self.pursue(Goal { wanted: &whole, required: kept, kept }, monitor)?;
            if wanted.iter().any(|&id| self.size(id) > 0) {
                return Ok(());
            }
        }
        self.pursue(Goal { wanted: kept, required: kept, kept }, monitor)
    }

    fn pursue(&mut self, goal: Goal, monitor: &Monitor) -> Result<()> {
        let Database { program, store, is_finished, context, .. } = self;
        let evaluated = eval::evaluate(program, store, goal, is_finished, context, monitor);
        evaluated.map_err(|fault| program.sources.error(&[*fault]))
    }

    /// The tuples of a relation that has been computed, in order.
    pub fn rows(&self, relation: &str) -> Result<Vec<Vec<Field>>> {
        let id = self.program.find_relation(relation)?;
        if !self.computed.as_ref().is_some_and(|computed| computed.contains(&id)) {
            return Err(Error::new(format_args!(
                "`{relation}` has not been computed; give it an `.output`, and call `run`"
            )));
        }
        let columns = &self.program.relations[id].columns;
        let mut rows = Vec::new();
        let listed = Listing::new(self).for_each_tuple(id, |tuple| {
            rows.push(
                columns
                    .iter()
                    .zip(tuple)
                    .map(|(column, &value)| self.context.field(column.kind, value))
                    .collect::<Result<_, _>>()?,
            );
            Ok::<_, String>(())
        });
        listed.map(|()| rows).map_err(Error::new)
    }

    /// The same as Rust tuples, such as `(String, i32)`. Other types than the columns' are an error.
    pub fn rows_as<R: Row>(&self, relation: &str) -> Result<Vec<R>> {
        let columns = &self.program.relations[self.program.find_relation(relation)?].columns;
        let misfit = || {
            let types = columns.iter().map(|column| &column.type_name).join(", ");
            Error::new(format_args!(
                "the columns of `{relation}` are ({types}), not `{}`",
                std::any::type_name::<R>()
            ))
        };
        self.rows(relation)?.into_iter().map(|fields| R::from_fields(fields).ok_or_else(misfit)).collect()
    }

    /// The tuples of a relation, each with its fields as they would be written.
    pub fn rows_as_text(&self, relation: RelationId) -> Vec<Vec<String>> {
        let rows = Listing::new(self).rows(relation, usize::MAX);
        rows.into_iter().map(|row| row.into_iter().map(String::from).collect()).collect()
    }

    /// The number of tuples in a relation.
    pub fn size(&self, relation: RelationId) -> usize {
        self.store[relation].len()
    }

    /// What was doubtful in the inputs and the evaluation.
    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.context.warnings.lock().expect("warning does not panic");
        warnings.iter().map(|warning| format!("warning: {warning}")).collect()
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        &self.context.symbols
    }

    pub(crate) fn symbols_mut(&mut self) -> &mut Symbols {
        &mut self.context.symbols
    }

    pub(crate) fn list_first(&mut self, symbols: Vec<Value>) {
        self.leading_symbols = symbols;
    }

    /// Adds tuples to relations. Each relation's tuples stand one after another in its list.
    pub(crate) fn extend(&mut self, tuples: impl IntoIterator<Item = (RelationId, Vec<Value>)>) {
        use rayon::prelude::*;
        let mut lists: IndexVec<RelationId, Vec<Vec<Value>>> =
            self.store.iter().map(|_| Vec::new()).collect();
        tuples.into_iter().for_each(|(relation, values)| lists[relation].push(values));
        let work: Vec<_> = self.store.iter_mut().zip(lists).filter(|(_, lists)| !lists.is_empty()).collect();
        let extend = |(relation, lists): (&mut Relation, Vec<Vec<Value>>)| {
            relation.extend(&Vec::from_iter(lists.iter().map(Vec::as_slice)));
            drop(lists);
            relation.pack();
        };
        self.program.on_its_threads(|| work.into_par_iter().with_max_len(1).for_each(extend));
    }

    /// Visits every tuple, in no particular order.
    pub(crate) fn for_each(&self, relation: RelationId, visit: impl FnMut(&[Value])) {
        self.store[relation].primary().for_each(visit);
    }

    pub(crate) fn retain(&mut self, relation: RelationId, mut keep: impl FnMut(&[Value]) -> bool) {
        let mut kept = Vec::new();
        self.for_each(relation, |tuple| {
            if keep(tuple) {
                kept.extend_from_slice(tuple);
            }
        });
        self.replace(relation, &kept);
    }

    /// Gives a relation these tuples, which stand one after another, in place of those that it has.
    pub(crate) fn replace(&mut self, relation: RelationId, values: &[Value]) {
        self.store[relation] = Relation::from_values(self.store[relation].arity(), values);
    }
}

fn evaluated_already() -> Error {
    Error::new("this database has been evaluated; make a new one for other facts")
}
