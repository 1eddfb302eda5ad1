//! A cache of computed relations for the interactive prompt. When the rules change, a relation is reused if its own
//! rules and everything that it depends on are unchanged.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::datalog::Database;
use crate::datalog::program::{Layer, Literal, Program, RelationId, Term};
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
    pub(crate) fn resume(program: &'p Program, kept: Kept, folder: &Path) -> Self {
        let (mut database, Kept { leading_symbols, mut relations, .. }) = (Database::new(program), kept);
        database.keep_all();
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
                (&rule.head.terms, rule.removes, (rule.layer == Layer::User).then_some(&definitions))
                    .hash(&mut hasher);
                hash_body(program, &rule.body, &mut hasher);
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

/// Leaves out where the literals are written, and the numbers of relations.
fn hash_body(program: &Program, body: &[Literal], hasher: &mut DefaultHasher) {
    body.len().hash(hasher);
    for literal in body {
        (std::mem::discriminant(literal), Vec::<Term>::from_iter(literal.terms())).hash(hasher);
        match literal {
            Literal::Atom(atom) | Literal::Negation(atom) => {
                (&program.relations[atom.relation].name, program.relations[atom.relation].layer).hash(hasher)
            }
            Literal::Compare(compare) => (compare.comparison as u8, compare.kind).hash(hasher),
            Literal::Apply(apply) => (apply.functor, apply.kind).hash(hasher),
            Literal::Record(record) => record.compound.hash(hasher),
            Literal::Aggregate(aggregate) => {
                (aggregate.aggregator, aggregate.kind, aggregate.target, &aggregate.distinct_by).hash(hasher);
                hash_body(program, &aggregate.body, hasher);
            }
        }
    }
}
