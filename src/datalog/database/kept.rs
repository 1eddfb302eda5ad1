//! A cache of computed relations for the interactive prompt. When the rules change, a relation is reused if its own
//! rules and everything that it depends on are unchanged.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{Database, Keeping};
use crate::datalog::program::{Layer, Program, RelationId, canonical};
use crate::datalog::store::Relation;
use crate::datalog::value::Value;
use crate::datalog::value::context::Context;

/// What a relation is made of, all the way down.
type Fingerprint = u64;

/// A program that is to use it must be compiled with its `context`, so that constants keep their numbers.
#[derive(Default)]
pub(crate) struct Kept {
    pub context: Context,
    leading_symbols: Vec<Value>,
    /// Each with what it held before its rules ran.
    relations: FxHashMap<Fingerprint, (Relation, Option<Relation>)>,
}

impl<'p> Database<'p> {
    /// One that has what it can use of the kept relations. The user's files are in `folder`.
    pub(crate) fn resume(program: &'p Program, kept: Kept, folder: &Path, keeping: Keeping) -> Self {
        let (mut database, Kept { leading_symbols, mut relations, .. }) = (Database::new(program), kept);
        database.keeping = keeping;
        (database.leading_symbols, database.fingerprints) = (leading_symbols, fingerprints(program, folder));
        for stratum in &program.strata {
            if stratum.relations.iter().all(|&id| relations.contains_key(&database.fingerprints[id])) {
                for &id in &stratum.relations {
                    let (relation, given) =
                        relations.remove(&database.fingerprints[id]).expect("it is there");
                    (database.store[id], database.is_finished[id]) = (relation, true);
                    database.given.extend(given.map(|given| (id, given)));
                }
            }
        }
        database
    }

    pub(crate) fn into_kept(self) -> Kept {
        let Database { store, context, leading_symbols, mut given, is_finished, fingerprints, .. } = self;
        let finished = store.into_iter_enumerated().filter(|&(id, _)| is_finished[id]);
        let relations =
            finished.map(|(id, relation)| (fingerprints[id], (relation, given.remove(&id)))).collect();
        Kept { context, leading_symbols, relations }
    }
}

fn fingerprints(program: &Program, folder: &Path) -> IndexVec<RelationId, Fingerprint> {
    let context = &program.context;
    let mut all = index_vec::index_vec![0; program.relations.len()];
    let externals = Vec::from_iter(context.externals.iter().map(|external| &external.name));
    let definitions = format!("{:?}", (&context.compounds, &context.joins, externals));
    for stratum in &program.strata {
        let mut hasher = DefaultHasher::new();
        let mut read = Vec::from_iter(stratum.reads.iter().map(|&id| all[id]));
        read.sort_unstable();
        read.hash(&mut hasher);
        for relation in stratum.relations.iter().map(|&id| &program.relations[id]) {
            let upkeep = &relation.upkeep;
            (
                &relation.name,
                relation.layer,
                &relation.facts,
                upkeep.is_equivalence,
                &upkeep.choice_domains,
                &upkeep.joins,
                upkeep.size_limit,
            )
                .hash(&mut hasher);
            upkeep.histories.iter().for_each(|&id| program.relations[id].name.hash(&mut hasher));
            relation.columns.iter().for_each(|column| column.kind.hash(&mut hasher));
            for input in relation.inputs.iter().filter(|input| input.layer == Layer::User) {
                let about = input.path_in(folder).and_then(|path| path.metadata().ok());
                (format!("{input:?}"), about.map(|about| (about.len(), about.modified().ok())))
                    .hash(&mut hasher);
            }
            for rule in relation.rules.iter().map(|&rule| &program.rules[rule]) {
                (rule.layer == Layer::User).then_some(&definitions).hash(&mut hasher);
                let name = |id: RelationId| (&program.relations[id].name, program.relations[id].layer);
                canonical::describe(rule, &name, &mut hasher);
            }
        }
        for &id in &stratum.relations {
            let mut own = hasher.clone();
            (&program.relations[id].name, program.relations[id].layer).hash(&mut own);
            all[id] = own.finish();
        }
    }
    all
}
