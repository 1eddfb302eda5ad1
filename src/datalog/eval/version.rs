//! The semi-naive versions of a recursive rule. There is one for each recursive atom, in which that atom reads only
//! the newly derived tuples.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Job;
use super::machine::Delta;
use super::profile::VersionId;
use super::sampler::Weighted;
use super::tuning::{Trial, Tuning};
use crate::datalog::plan::{Plan, Planner};
use crate::datalog::program::{Literal, Program, RelationId, Rule, RuleId, Term};
use crate::datalog::store::{IndexId, LayoutId, Relation, key_position, parallel};
use crate::datalog::value::Value;

pub struct Version<'p> {
    pub id: RuleId,
    pub name: VersionId,
    /// The rule of that id, or one that has joins of its finished atoms in their place.
    pub rule: &'p Rule,
    /// The atom's place in the body.
    pub delta: usize,
    /// Those two as they were at first.
    pub unfactored: (&'p Rule, usize),
    /// The places in the stratum of the atom's relation and of the head's.
    pub source: usize,
    pub head: usize,
    /// The constants in the atom, each after its column.
    constants: SmallVec<[(usize, Value); 2]>,
    /// The members that its other atoms read, until each of them has a tuple.
    awaited: SmallVec<[usize; 2]>,
    /// Made when first needed, and dropped when the sizes that it was made for are out of date.
    pub plan: Option<Arc<Plan<'p>>>,
    pub tuning: Tuning,
    /// As [`Plan::uses`], of its latest plan.
    uses: Vec<(usize, (LayoutId, Option<IndexId>))>,
}

/// Each atom of a rule that reads the stratum: its place in the body, and its relation's in the stratum.
pub fn growing_atoms<'r>(rule: &'r Rule, stratum: &'r [RelationId]) -> impl Iterator<Item = (usize, usize)> {
    rule.body.iter().enumerate().filter_map(|(position, literal)| match literal {
        Literal::Atom(atom) => Some((position, stratum.binary_search(&atom.relation).ok()?)),
        _ => None,
    })
}

pub fn is_recursive(rule: &Rule, stratum: &[RelationId]) -> bool {
    growing_atoms(rule, stratum).next().is_some()
}

fn constants_in(literal: &Literal) -> impl Iterator<Item = (usize, Value)> {
    literal.terms().enumerate().filter_map(|(column, term)| match term {
        Term::Constant(value) => Some((column, value)),
        _ => None,
    })
}

impl<'p> Version<'p> {
    pub fn all(program: &'p Program, rules: &[RuleId], stratum: &[RelationId]) -> impl Iterator<Item = Self> {
        rules.iter().flat_map(move |&id| {
            let rule = &program.rules[id];
            let head = stratum.binary_search(&rule.head.relation).expect("the rule is of this stratum");
            Vec::from_iter(growing_atoms(rule, stratum).map(|(delta, source)| {
                Version {
                    id,
                    unfactored: (rule, delta),
                    name: (id, Some(delta)),
                    rule,
                    delta,
                    source,
                    head,
                    constants: constants_in(&rule.body[delta]).collect(),
                    awaited: growing_atoms(rule, stratum)
                        .filter(|other| other.0 != delta)
                        .map(|other| other.1)
                        .collect(),
                    plan: None,
                    tuning: Tuning::default(),
                    uses: Vec::new(),
                }
            }))
        })
    }

    /// Whether it joins that member with another of the stratum, or with itself.
    pub fn joins(&self, member: usize, stratum: &[RelationId]) -> bool {
        let members = || growing_atoms(self.rule, stratum).map(|(_, read)| read);
        members().count() > 1 && members().any(|read| read == member)
    }

    /// A quick test, which saves planning and starting the many versions that have nothing to do.
    #[inline]
    pub fn may_fire(&mut self, deltas: &[Delta], relations: &[Relation]) -> bool {
        if self.awaited.iter().any(|&member| relations[member].len() == 0) {
            return false;
        }
        self.awaited.clear();
        let set_column = relations[self.source].primary().set_column;
        let fits = |key: &[Value], &(column, value): &(usize, Value)| {
            column == set_column || key[key_position(column, set_column)] == value
        };
        deltas.iter().any(|(key, _)| self.constants.iter().all(|constant| fits(key, constant)))
    }

    /// Makes a plan if it has none, and says whether it had to.
    #[inline]
    pub fn ensure_plan(&mut self, job: Job<'p>, planner: Planner<'p, '_>) -> bool {
        if self.plan.is_some() {
            return false;
        }
        let planner = Planner { feedback: Some(&self.tuning.feedback), ..planner };
        let set_column = planner.growing[self.head].primary().set_column;
        let plan = planner.commit(&planner.candidates(self.rule, Some(self.delta)), set_column);
        self.plan = Some(Arc::new(plan));
        self.note_plan(job);
        true
    }

    pub fn planned(&self) -> &Arc<Plan<'p>> {
        self.plan.as_ref().expect("it has been planned")
    }

    fn note_plan(&mut self, job: Job) {
        self.uses = self.planned().uses.clone();
        job.note_plan(self.name, self.rule, self.planned());
    }

    /// Looks for a better plan, going by the deltas that are `waiting` and by a sample of earlier ones.
    #[cold]
    pub fn review<'d>(
        &mut self,
        job: Job<'p>,
        planner: Planner<'p, '_>,
        waiting: &[Delta<'d>],
        mut sample: Vec<Weighted<'d>>,
        round: Value,
    ) {
        let stride = waiting.len().div_ceil(if sample.len() < FEW { SAMPLE } else { FEW });
        sample.extend(waiting.iter().skip(1).step_by(stride).map(|&delta| (delta, stride as f64)));
        // A trial run may not come to the end. The first that waits may be the one for which the fuel ran out.
        fastrand::Rng::with_seed(0).shuffle(&mut sample);
        sample.insert(0, (waiting[0], 1.0));

        let set_column = planner.growing[self.head].primary().set_column;
        let planner = Planner { building_limit: (self.tuning.work / BUILDING_SHARE) as f64, ..planner };
        let mut trial = Trial { job, planner, sample: &sample, set_column, round };
        let plan = self.plan.as_mut().expect("it has been planned");
        let score = self.tuning.review(&mut trial, (self.rule, Some(self.delta)), plan);
        self.try_prejoins(trial, score);
        self.note_plan(job);
    }
}

/// A layout or an index for a plan on trial may take the version's work so far, divided by this.
const BUILDING_SHARE: usize = parallel::threshold(6, 1);

/// So many of the waiting deltas go into the sample of a review, or only a few if it has that many earlier ones.
const SAMPLE: usize = 256;
const FEW: usize = 16;

/// Drops the layouts and indexes of a stratum's relations that no version's latest plan reads, since each insertion
/// pays for them.
#[cold]
pub fn drop_unused<'v, 'p: 'v>(versions: impl Iterator<Item = &'v Version<'p>>, relations: &mut [Relation]) {
    let mut used = vec![Vec::new(); relations.len()];
    versions.flat_map(|version| &version.uses).for_each(|&(member, layout)| used[member].push(layout));
    relations.iter_mut().zip(used).for_each(|(relation, used)| relation.retain_used(&used));
}

const GROWTH: usize = 8;

/// Has plans made again whenever the stratum has grown several times over, or one of two members that they join.
pub struct Replanning {
    due: usize,
    /// By member. A small one can grow a thousandfold while the stratum hardly does.
    member_due: Vec<usize>,
}

impl Replanning {
    pub fn new(members: usize) -> Replanning {
        Replanning { due: 0, member_due: vec![0; members] }
    }

    /// `tuples` are those of all the relations.
    #[inline]
    pub fn is_due(&mut self, tuples: usize, relations: &[Relation]) -> bool {
        let is_due = tuples >= self.due;
        if is_due {
            self.due = (tuples * GROWTH).max(20_000);
            relations.iter().enumerate().for_each(|(member, relation)| self.note(member, relation.len()));
        }
        is_due
    }

    #[inline]
    pub fn has_outgrown(&mut self, member: usize, tuples: usize) -> bool {
        let has_outgrown = tuples >= self.member_due[member];
        if has_outgrown {
            self.note(member, tuples);
        }
        has_outgrown
    }

    fn note(&mut self, member: usize, tuples: usize) {
        self.member_due[member] = (tuples * GROWTH).max(5000);
    }
}
