//! What each rule and each relation has cost so far. It can be read at any time, from any thread.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::datalog::plan::{Plan, Prejoins, Way};
use crate::datalog::program::spelling::Speller;
use crate::datalog::program::{Layer, Literal, Program, RelationId, Rule, RuleId, Term};
use crate::datalog::store::{Gauge, Relation};
use crate::datalog::value::Kind;
use crate::datalog::value::context::Context;
use crate::diagnostic::Sources;

/// A rule, and which of its atoms reads only what is new.
pub(in crate::datalog) type VersionId = (RuleId, Option<usize>);

/// The cost of one relation.
pub struct RelationCost {
    /// Its name.
    pub name: String,
    /// Whether it comes with taclog.
    pub is_shipped: bool,
    /// That of its rules.
    pub time: Duration,
    /// Those of its inputs too.
    pub tuples: usize,
    /// An estimate from a sample of its rows, with its indexes.
    pub bytes: usize,
    /// The slowest first. A recursive rule is there once for each of its recursive atoms.
    pub rules: Vec<RuleCost>,
}

/// The cost of one rule.
pub struct RuleCost {
    /// `FILE:LINE`
    pub place: String,
    /// With planning, and the indexes that it is the first to need.
    pub time: Duration,
    /// Those that were new. Under a lattice, a choice or a subsumption, all that it offered.
    pub tuples: usize,
    /// Their share of the relation's.
    pub bytes: usize,
    /// Its literals in the order of its latest plan, each with how it is read.
    pub plan: Vec<String>,
    /// Whether the evaluation was in the middle of it.
    pub is_running: bool,
}

#[derive(Default)]
struct Account {
    time: Duration,
    tuples: usize,
    plan: Vec<String>,
}

#[derive(Default)]
struct Books {
    accounts: BTreeMap<VersionId, Account>,
    /// The tuples and the bytes of each relation when it was largest, and whether it is finished.
    sizes: BTreeMap<RelationId, (usize, usize, bool)>,
    running: Option<(VersionId, Instant, Arc<Gauge>)>,
}

#[derive(Default)]
pub(in crate::datalog) struct Profile(Mutex<Books>);

impl Profile {
    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().expect("nothing panics with it")
    }

    /// The gauge is for the table that it fills.
    pub fn begin(&self, version: VersionId) -> Arc<Gauge> {
        self.books().running.insert((version, Instant::now(), Arc::default())).2.clone()
    }

    pub fn end(&self, tuples: usize) {
        let running = self.books().running.take();
        running.into_iter().for_each(|(version, start, _)| self.charge(version, start.elapsed(), tuples));
    }

    pub fn charge(&self, version: VersionId, time: Duration, tuples: usize) {
        let mut books = self.books();
        let account = books.accounts.entry(version).or_default();
        (account.time, account.tuples) = (account.time + time, account.tuples + tuples);
    }

    pub fn note_plan(&self, version: VersionId, plan: Vec<String>) {
        self.books().accounts.entry(version).or_default().plan = plan;
    }

    pub fn measure(&self, id: RelationId, relation: &Relation, is_finished: bool) {
        let size = (relation.len(), relation.bytes(), is_finished);
        let mut books = self.books();
        let known = books.sizes.entry(id).or_default();
        *known = if is_finished && !known.2 { size } else { size.max(*known) };
    }

    /// The slowest first.
    pub fn costs(&self, program: &Program, sources: &Sources) -> Vec<RelationCost> {
        let books = self.books();
        let head_of = |&(rule, _): &VersionId| program.rules[rule].head.relation;
        let mut by_head = books.accounts.iter().into_group_map_by(|(version, _)| head_of(version));
        let ids = Vec::from_iter(by_head.keys().chain(books.sizes.keys()).copied().sorted().dedup());
        let cost = |id: RelationId| {
            let (mut measured, mut bytes, is_finished) = books.sizes.get(&id).copied().unwrap_or_default();
            let mut rules = Vec::new();
            for (&version, account) in by_head.remove(&id).unwrap_or_default() {
                let mut time = account.time;
                let mut tuples = account.tuples;
                let running = books.running.as_ref().filter(|(running, ..)| *running == version);
                if let Some((_, start, gauge)) = running {
                    (time, tuples) = (time + start.elapsed(), tuples + gauge.tuples.load(Relaxed));
                    (measured, bytes) =
                        (measured, bytes).max((gauge.tuples.load(Relaxed), gauge.bytes.load(Relaxed)));
                }
                let place = sources.place_of(program.rules[version.0].head.span);
                let plan = account.plan.clone();
                rules.push(RuleCost { place, time, tuples, bytes: 0, plan, is_running: running.is_some() });
            }
            let share = |tuples: usize| (bytes as f64 * tuples as f64 / measured.max(1) as f64) as usize;
            let derived: usize = rules.iter().map(|rule| rule.tuples).sum();
            let tuples = if is_finished { measured } else { measured.max(derived) };
            rules.iter_mut().for_each(|rule| rule.bytes = share(rule.tuples.min(tuples)));
            rules.sort_by_key(|rule| std::cmp::Reverse(rule.time));
            let relation = &program.relations[id];
            let name = relation.name.clone();
            let is_shipped = relation.layer == Layer::Library;
            let time = rules.iter().map(|rule| rule.time).sum();
            RelationCost { name, is_shipped, time, tuples, bytes: share(tuples), rules }
        };
        ids.into_iter().map(cost).sorted_by_key(|cost| std::cmp::Reverse(cost.time)).collect()
    }
}

/// The literals of a rule in the order of its plan, each with how it is read.
pub(super) fn spell(program: &Program, context: &Context, rule: &Rule, plan: &Plan) -> Vec<String> {
    let speller = Speller::new(program, context, rule, &[]);
    let step = |(literal, way): &(usize, Way)| match (&rule.body[*literal], way) {
        (
            literal @ (Literal::Atom(atom) | Literal::Negation(atom)),
            Way::Read { is_new, by, as_set, in_range },
        ) => {
            let braced = |column, text| if Some(column) == *as_set { format!("{{{text}}}") } else { text };
            let sign = if matches!(literal, Literal::Negation(_)) { "!" } else { "" };
            let term = |column: usize| match atom.terms[column] {
                Term::Constant(_) if !Prejoins::has(atom.relation) => {
                    let declared = program.relations[atom.relation].columns.get(column);
                    speller.term(atom.terms[column], declared.map_or(Kind::Number, |declared| declared.kind))
                }
                other => speller.term(other, Kind::Number),
            };
            let text = if Prejoins::has(atom.relation) {
                format!("joined once ({})", (0..atom.terms.len()).map(|at| braced(at, term(at))).format(", "))
            } else {
                speller.atom_with(atom, braced)
            };
            let range = in_range.map(|column| format!("a range of {}", term(column)));
            let key = by.iter().map(|&column| term(column)).chain(range).join(", ");
            Some(if *is_new {
                format!("new {text}")
            } else if !key.is_empty() {
                format!("{sign}{text} by {key}")
            } else if atom.terms.len() == 1 {
                format!("{sign}{text}")
            } else {
                format!("all {sign}{text}")
            })
        }
        (literal, _) => (!speller.is_inner(literal)).then(|| speller.literal(literal)),
    };
    plan.outline.iter().filter_map(step).collect()
}
