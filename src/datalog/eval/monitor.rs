//! Lets another thread see what an evaluation is doing, to show progress or to stop it with a reason.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use index_vec::IndexVec;

use crate::datalog::eval::profile::{Profile, RelationCost};
use crate::datalog::plan::Planner;
use crate::datalog::program::{Program, RelationId, RuleId, Stratum};
use crate::datalog::value::context::Context;
use crate::diagnostic::{Diagnostic, Error};

/// Looks at a finished stratum while the relations that it reads still exist, and returns notes for the user.
pub(in crate::datalog) type Inspect = fn(&Program, &Context, Planner, &[RelationId]) -> Vec<String>;

/// Watches one evaluation of a [`Program`].
pub struct Monitor<'p> {
    program: &'p Program,
    /// For each stratum, the rule that is running plus one, and its place among all that have started.
    running: Vec<[AtomicUsize; 2]>,
    started: AtomicUsize,
    /// A measure of how much each rule has given.
    derived: IndexVec<RuleId, AtomicU64>,
    pub(in crate::datalog) profile: Option<Profile>,
    /// The relations to inspect as soon as their stratum is finished, and the function that does so.
    inspection: Option<(Vec<RelationId>, Inspect)>,
    /// What the inspections have said, by stratum.
    notes: Mutex<BTreeMap<usize, Vec<String>>>,
}

impl<'p> Monitor<'p> {
    /// Hand it to [`crate::datalog::Database::evaluate_watched`].
    pub fn new(program: &'p Program) -> Self {
        Monitor {
            program,
            running: program.strata.iter().map(|_| Default::default()).collect(),
            started: AtomicUsize::new(0),
            derived: program.rules.iter().map(|_| AtomicU64::new(0)).collect(),
            profile: None,
            inspection: None,
            notes: Mutex::default(),
        }
    }

    /// One that also keeps [`Monitor::costs`]. Strata then run one at a time, so that their times add up.
    pub fn profiling(program: &'p Program) -> Self {
        Monitor { profile: Some(Profile::default()), ..Monitor::new(program) }
    }

    /// Has the evaluation call `inspect` on each stratum that holds one of these relations.
    pub(in crate::datalog) fn inspecting(self, relations: &[RelationId], inspect: Inspect) -> Self {
        Monitor { inspection: Some((relations.to_vec(), inspect)), ..self }
    }

    pub(super) fn inspects(&self, stratum: &Stratum) -> bool {
        let mut relations = self.inspection.iter().flat_map(|(relations, _)| relations);
        relations.any(|relation| stratum.relations.contains(relation))
    }

    /// For each of the user's rules whose relation has come out empty, the literal that first matched nothing.
    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().expect("nothing panics with it").values().flatten().cloned().collect()
    }

    pub(super) fn inspect(&self, stratum: usize, context: &Context, planner: Planner) {
        if let Some((relations, inspect)) = &self.inspection {
            let notes = inspect(self.program, context, planner, relations);
            self.notes.lock().expect("nothing panics with it").insert(stratum, notes);
        }
    }

    /// What each relation has cost so far, the slowest first.
    pub fn costs(&self) -> Option<Vec<RelationCost>> {
        self.profile.as_ref().map(|profile| profile.costs(self.program))
    }

    #[inline]
    pub(in crate::datalog) fn start(&self, stratum: usize, rule: Option<RuleId>) {
        let [running, place] = &self.running[stratum];
        if running.swap(rule.map_or(0, |rule| rule.index() + 1), Relaxed) == 0 {
            place.store(self.started.fetch_add(1, Relaxed), Relaxed);
        }
    }

    #[inline]
    pub(in crate::datalog) fn credit(&self, rule: RuleId, amount: usize) {
        self.derived[rule].fetch_add(amount as u64, Relaxed);
    }

    /// Of the stratum that has run the longest.
    fn running(&self) -> Option<RuleId> {
        let rules = self
            .running
            .iter()
            .filter_map(|[rule, place]| Some((place.load(Relaxed), rule.load(Relaxed).checked_sub(1)?)));
        rules.min().map(|(_, rule)| RuleId::new(rule))
    }

    /// The name of the relation that is being computed.
    pub fn relation(&self) -> Option<&'p str> {
        self.running()
            .map(|rule| self.program.relations[self.program.rules[rule].head.relation].name.as_str())
    }

    /// An error that points at the rule which has given the most among those now running to a fixed point.
    pub fn blame(&self, cause: &str) -> Error {
        let Some(running) = self.running() else { return Error::new(cause) };
        let Program { rules, relations, strata, sources, .. } = self.program;
        let stratum_of = self.program.stratum_of();
        let position = stratum_of[rules[running].head.relation];
        let is_recursive = |&rule: &RuleId| {
            let mut found = false;
            rules[rule].body.iter().for_each(|literal| {
                literal.visit_atoms(false, &mut |atom, _| found |= stratum_of[atom.relation] == position)
            });
            found
        };
        let siblings =
            strata[position].relations.iter().flat_map(|&relation| &relations[relation].rules).copied();
        let suspects = siblings.filter(|rule| is_recursive(&running) && is_recursive(rule)).chain([running]);
        let rule = suspects.max_by_key(|&rule| self.derived[rule].load(Relaxed)).unwrap_or(running);
        let head = &rules[rule].head;
        let error = Diagnostic::error(
            head.span,
            format!("{cause} while this rule was adding to `{}`", relations[head.relation].name),
        );
        sources.error(&[if is_recursive(&rule) {
            error.help("a recursive rule that computes new values needs a bound")
        } else {
            error
        }])
    }
}
