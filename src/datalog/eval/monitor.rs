//! Lets another thread see what an evaluation is doing, to show progress or to stop it with a reason.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::datalog::eval::profile::{Profile, RelationCost};
use crate::datalog::plan::Planner;
use crate::datalog::program::{Demand, Layer, Program, RelationId, RuleId, Stratum};
use crate::datalog::value::context::Context;
use crate::diagnostic::{Diagnostic, Error};

/// Looks at a finished stratum while the relations that it reads still exist, and returns notes for the user.
/// The last argument says whether a relation may lack tuples, since a rewrite did not need them all.
pub(in crate::datalog) type Inspect =
    fn(&Program, &Context, Planner, &[RelationId], &dyn Fn(RelationId) -> bool) -> Vec<String>;

#[derive(Default)]
struct Activity {
    /// The rules that are being evaluated, if they are not the written ones.
    rewritten: Option<Arc<Program>>,
    /// The rule that is running in each stratum, in the order in which the strata have started.
    running: IndexMap<usize, RuleId, FxBuildHasher>,
    /// A measure of how much each rule has given.
    derived: FxHashMap<RuleId, usize>,
}

/// Watches one evaluation of a [`Program`].
pub struct Monitor<'p> {
    program: &'p Program,
    activity: Mutex<Activity>,
    pub(in crate::datalog) profile: Option<Profile>,
    /// The relations to inspect as soon as their stratum is finished, and the function that does so.
    inspection: Option<(Vec<RelationId>, Inspect)>,
    /// What the inspections have said, by the first relation of their stratum.
    notes: Mutex<BTreeMap<RelationId, Vec<String>>>,
}

impl<'p> Monitor<'p> {
    /// Hand it to [`crate::datalog::Database::evaluate_watched`].
    pub fn new(program: &'p Program) -> Self {
        Monitor {
            program,
            activity: Mutex::default(),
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

    pub(super) fn inspect(&self, context: &Context, planner: Planner) {
        if let Some((relations, inspect)) = &self.inspection {
            let rewritten = self.activity().rewritten.clone();
            let program = rewritten.as_deref().unwrap_or(self.program);
            let is_at_hand = |id| planner.members.contains(&id) || planner.finished.contains_key(&id);
            let is_partial = |id| !is_at_hand(id) || matches!(program.relations[id].demand, Demand::Guarded);
            let notes = inspect(self.program, context, planner, relations, &is_partial);
            self.notes.lock().expect("nothing panics with it").insert(planner.members[0], notes);
        }
    }

    fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().expect("nothing panics with it")
    }

    /// From now on, ids of rules and relations are those of this rewritten program.
    pub(super) fn follow(&self, rewritten: &Arc<Program>) {
        self.activity().rewritten = Some(rewritten.clone());
    }

    /// What each relation has cost so far, the slowest first.
    pub fn costs(&self) -> Option<Vec<RelationCost>> {
        let activity = self.activity();
        let program = activity.rewritten.as_deref().unwrap_or(self.program);
        self.profile.as_ref().map(|profile| profile.costs(program, &self.program.sources))
    }

    pub(super) fn start(&self, stratum: usize, rule: Option<RuleId>) {
        let running = &mut self.activity().running;
        match rule {
            Some(rule) => running.insert(stratum, rule),
            None => running.shift_remove(&stratum),
        };
    }

    pub(super) fn credit(&self, rule: RuleId, amount: usize) {
        *self.activity().derived.entry(rule).or_default() += amount;
    }

    /// The name of the relation that is being computed, in the stratum that has run the longest.
    pub fn relation(&self) -> Option<String> {
        let activity = self.activity();
        let program = activity.rewritten.as_deref().unwrap_or(self.program);
        let (_, &rule) = activity.running.first()?;
        Some(program.name_of(program.rules[rule].head.relation).to_owned())
    }

    /// An error that points at the rule which has given the most among those now running to a fixed point.
    pub fn blame(&self, cause: &str) -> Error {
        let activity = self.activity();
        let Some((_, &running)) = activity.running.first() else { return Error::new(cause) };
        let program = activity.rewritten.as_deref().unwrap_or(self.program);
        let Program { rules, relations, strata, .. } = program;
        let stratum = &strata[program.stratum_of()[rules[running].head.relation]];
        let is_recursive = |&rule: &RuleId| super::version::is_recursive(&rules[rule], &stratum.relations);
        let siblings = stratum.relations.iter().flat_map(|&relation| &relations[relation].rules).copied();
        let suspects = siblings.filter(|rule| is_recursive(&running) && is_recursive(rule)).chain([running]);
        let id = suspects.max_by_key(|rule| activity.derived.get(rule)).unwrap_or(running);
        let rule = &rules[id];
        let name = program.name_of(rule.head.relation);
        let error =
            Diagnostic::error(rule.head.span, format!("{cause} while this rule was adding to `{name}`"));
        self.program.sources.error(&[match rule.layer {
            Layer::Library => {
                error.help("this rule comes with taclog; raise the limit, or ask for fewer analyses")
            }
            Layer::User if is_recursive(&id) => {
                error.help("a recursive rule that computes new values needs a bound")
            }
            Layer::User => error,
        }])
    }
}

#[test]
fn only_the_user_s_own_rule_is_said_to_need_a_bound() {
    let rules = ".decl n(x: number)\nn(x + 1) :- n(x).";
    let [shipped, own] = [Layer::Library, Layer::User].map(|layer| {
        let files = [(layer, crate::Source::new("rules.dl", rules))];
        let program = Program::compile_layers(files, &Default::default()).unwrap();
        let monitor = Monitor::new(&program);
        monitor.start(0, Some(RuleId::new(0)));
        monitor.blame("stopped").to_string()
    });
    assert!(shipped.contains("raise the limit") && !shipped.contains("bound"), "{shipped}");
    assert!(own.contains("needs a bound"), "{own}");
}
