//! Finds for a tuple the rule and the values that give it, in such a way that no tuple rests on itself.
//!
//! In a recursive stratum that takes a search: backward and breadth first, until the tuple is joined to others that
//! need no recursion. If that grows large, or if the stratum replaces tuples, it is evaluated again in rounds, and
//! a tuple may rest only on those of earlier rounds.

use std::cell::OnceCell;

use index_vec::IndexVec;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::{self, by_text, extended, unbound, unify, values_of};
use super::ledger::Ledger;
use crate::datalog::eval::{self, Bindings, Prober, Values};
use crate::datalog::plan::{Finished, Planner};
use crate::datalog::program::{Atom, Literal, Program, RelationId, Rule, RuleId};
use crate::datalog::store::Relation;
use crate::datalog::store::parallel;
use crate::datalog::value::Kind;
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Functor;

/// How many instances of rules a search may look at.
const SEARCH_BUDGET: usize = parallel::threshold(300_000, 12);

pub type Tuple = (RelationId, Values);

/// The finished relations, and what is made of them as it is needed.
pub struct Material<'p> {
    pub program: &'p Program,
    pub context: &'p Context,
    pub finished: &'p Finished,
    /// What relations held before their rules ran, if anything.
    given: &'p FxHashMap<RelationId, Relation>,
    stratum_of: IndexVec<RelationId, usize>,
    /// By stratum.
    replays: Vec<OnceCell<(Ledger<'p>, Finished)>>,
    rules: IndexVec<RuleId, OnceCell<Rule>>,
    pub inner_bodies: boxcar::Vec<Rule>,
}

impl<'p> Material<'p> {
    pub fn new(
        program: &'p Program,
        context: &'p Context,
        finished: &'p Finished,
        given: &'p FxHashMap<RelationId, Relation>,
    ) -> Self {
        Material {
            program,
            context,
            finished,
            given,
            stratum_of: program.stratum_of(),
            replays: program.strata.iter().map(|_| OnceCell::new()).collect(),
            rules: program.rules.iter().map(|_| OnceCell::new()).collect(),
            inner_bodies: boxcar::Vec::new(),
        }
    }

    pub fn named(&self, rule: &Rule, body: &[Literal]) -> Rule {
        let kind_of = |atom: &Atom, at: usize| {
            self.program.relations[atom.relation].columns.get(at).map_or(Kind::Unsigned, |column| column.kind)
        };
        body::with_wildcards_named(rule, body, kind_of)
    }

    /// Those that add to the relation, with their wildcards named.
    pub fn rules_of(&self, relation: RelationId) -> impl Iterator<Item = &Rule> {
        let adding =
            self.program.relations[relation].rules.iter().filter(|&&id| !self.program.rules[id].removes);
        adding.map(|&id| {
            self.rules[id].get_or_init(|| self.named(&self.program.rules[id], &self.program.rules[id].body))
        })
    }

    /// The atoms of a rule that are of its own stratum.
    fn recursive<'r>(&self, rule: &'r Rule) -> impl Iterator<Item = (&'r Literal, &'r Atom)> {
        rule.body.iter().filter_map(|literal| match literal {
            Literal::Atom(atom) if self.stratum_of[atom.relation] == self.stratum_of[rule.head.relation] => {
                Some((literal, atom))
            }
            _ => None,
        })
    }

    fn is_given(&self, (relation, values): &Tuple) -> bool {
        self.given.get(relation).is_some_and(|given| given.contains(values))
    }

    fn replay(&self, position: usize) -> &(Ledger<'p>, Finished) {
        self.replays[position].get_or_init(|| {
            let mut ledger = Ledger::new(self.program, &self.program.strata[position]);
            // It has been evaluated once, so it has no error.
            _ = eval::again(
                self.program,
                self.context,
                position,
                self.finished,
                self.given,
                Some(&mut ledger),
            );
            let ever = ledger.as_ever(self.finished);
            (ledger, ever)
        })
    }
}

#[derive(Clone)]
pub enum Support<'m> {
    Given,
    Rule(&'m Rule, Bindings),
    /// A lattice or an equivalence has made it of these offers.
    Parts(Vec<Values>),
    Untraced,
}

/// A rule with values for its head and its recursive atoms, and the tuples that those atoms then are.
type Instance<'m> = (&'m Rule, Bindings, Vec<Tuple>);

pub struct Supports<'m, 'p> {
    material: &'m Material<'p>,
    pub prober: Prober<'m>,
    /// By stratum, over its relations as they ever were.
    replay_probers: FxHashMap<usize, Prober<'m>>,
    /// What searches have found. These rest on each other alone, and their values may still have gaps.
    settled: FxHashMap<Tuple, Support<'m>>,
}

fn prober<'m>(finished: &'m Finished, context: &'m Context) -> Prober<'m> {
    Prober::new(Planner::over(finished, context.is_wide()), context)
}

impl<'m, 'p> Supports<'m, 'p> {
    pub fn new(material: &'m Material<'p>) -> Self {
        let prober = prober(material.finished, material.context);
        Supports { material, prober, replay_probers: FxHashMap::default(), settled: FxHashMap::default() }
    }

    /// Of a tuple that holds, or of one that a rule has offered to a lattice or an equivalence.
    pub fn of(&mut self, tuple: &Tuple, is_offer: bool) -> Support<'m> {
        let Material { program, context, .. } = self.material;
        let position = self.material.stratum_of[tuple.0];
        let stratum = &program.strata[position];
        let declaration = &program.relations[tuple.0];
        let rules = stratum.relations.iter().flat_map(|&relation| &program.relations[relation].rules);
        if declaration.history_of.is_some()
            || rules.clone().any(|&rule| program.rules[rule].use_of(Functor::Autoinc).is_some())
        {
            return if self.material.is_given(tuple) { Support::Given } else { Support::Untraced };
        }
        if !stratum.goes_in_rounds && declaration.rules.is_empty() {
            return Support::Given;
        }
        if !stratum.goes_in_rounds && self.material.replays[position].get().is_none() {
            self.search(tuple);
        }
        match self.settled.get(tuple).cloned() {
            Some(Support::Rule(rule, bindings)) => Support::Rule(
                rule,
                body::solve(&mut self.prober, rule, bindings, context).expect("it has a solution"),
            ),
            Some(other) => other,
            // `=` can give a variable a NaN, but cannot confirm one that it has.
            None => self.by_rounds(tuple, is_offer, position).unwrap_or(Support::Untraced),
        }
    }

    /// The instances of a rule that give the tuple, in order, unless there are more than `most`.
    fn instances(
        material: &'m Material<'p>,
        prober: &mut Prober<'m>,
        rule: &'m Rule,
        tuple: &Tuple,
        most: usize,
    ) -> Option<Vec<Instance<'m>>> {
        let Some(bindings) = unify(rule, tuple.1.iter().copied().map(Some)) else { return Some(Vec::new()) };
        let literals = Vec::from_iter(&rule.body);
        let open = unbound(material.recursive(rule).map(|(literal, _)| literal), &bindings);
        let mut solutions = match open.is_empty() {
            true => Vec::from_iter(prober.holds(&literals, &bindings)?.then(Values::new)),
            false => prober.project(&literals, &bindings, &open, most)?,
        };
        solutions.sort_by(by_text(&rule.variables, &open, material.context));
        let instance = |values: Values| {
            let bindings = extended(&bindings, &open, &values);
            let premise =
                |(_, atom): (_, &Atom)| (atom.relation, values_of(atom, &bindings).flatten().collect());
            let premises = material.recursive(rule).map(premise).collect();
            (rule, bindings, premises)
        };
        Some(solutions.into_iter().map(instance).collect())
    }

    /// Settles the goal, unless that takes more than the budget.
    fn search(&mut self, goal: &Tuple) {
        let material = self.material;
        let mut met: IndexSet<Tuple, FxBuildHasher> = IndexSet::from_iter([goal.clone()]);
        // Each instance with the tuple that it gives and how many premises it waits for; those that wait for each tuple.
        let mut instances = Vec::new();
        let mut waiting = vec![Vec::new()];
        for at in 0.. {
            let Some(tuple) = met.get_index(at).filter(|_| !self.settled.contains_key(goal)).cloned() else {
                return;
            };
            let mut proved = Vec::from_iter(material.is_given(&tuple).then_some((at, Support::Given)));
            for rule in material.rules_of(tuple.0).sorted_by_key(|rule| material.recursive(rule).count()) {
                if !proved.is_empty() || self.settled.contains_key(&tuple) {
                    break;
                }
                let most = SEARCH_BUDGET.saturating_sub(instances.len());
                let Some(found) = Self::instances(material, &mut self.prober, rule, &tuple, most)
                    .filter(|found| found.len() <= most)
                else {
                    return;
                };
                for (rule, bindings, mut premises) in found {
                    premises.retain(|premise| !self.settled.contains_key(premise));
                    if premises.is_empty() {
                        proved.push((at, Support::Rule(rule, bindings)));
                        break;
                    }
                    instances.push((at, premises.len(), Support::Rule(rule, bindings)));
                    for premise in premises {
                        let (place, _) = met.insert_full(premise);
                        waiting.resize(met.len(), Vec::new());
                        waiting[place].push(instances.len() - 1);
                    }
                }
            }
            let mut proved = std::collections::VecDeque::from(proved);
            while let Some((at, support)) = proved.pop_front() {
                self.settled.entry(met[at].clone()).or_insert(support);
                for instance in std::mem::take(&mut waiting[at]) {
                    let (head, awaited, support) = &mut instances[instance];
                    *awaited -= 1;
                    proved.extend((*awaited == 0).then(|| (*head, support.clone())));
                }
            }
        }
    }

    fn by_rounds(&mut self, tuple: &Tuple, is_offer: bool, position: usize) -> Option<Support<'m>> {
        let (material, (relation, values)) = (self.material, tuple);
        let (ledger, ever) = material.replay(position);
        let offered = ledger.round_of_offer(*relation, values);
        let upkeep = &material.program.relations[*relation].upkeep;
        let mut round = if is_offer { offered? } else { ledger.round_of(*relation, values)? };
        if upkeep.is_equivalence || !upkeep.joins.is_empty() {
            match offered.filter(|&offered| offered <= round) {
                Some(offered) => round = offered,
                None => {
                    return Some(Support::Parts(ledger.parts(*relation, values, round, material.context)));
                }
            }
        }
        if material.is_given(tuple) && round == 0 {
            return Some(Support::Given);
        }
        let prober = self.replay_probers.entry(position).or_insert_with(|| prober(ever, material.context));
        for rule in material.rules_of(*relation) {
            prober.set_round(if material.recursive(rule).next().is_some() { round } else { 0 });
            let is_earlier = |(relation, values): &Tuple| {
                ledger.round_of(*relation, values).is_some_and(|own| own < round)
            };
            let found = Self::instances(material, prober, rule, tuple, usize::MAX)?;
            if let Some((_, bindings, _)) =
                found.into_iter().find(|(.., premises)| premises.iter().all(is_earlier))
            {
                return Some(Support::Rule(rule, body::solve(prober, rule, bindings, material.context)?));
            }
        }
        None
    }
}
