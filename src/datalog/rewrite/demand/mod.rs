//! Evaluation on demand, by magic sets. When a stratum proves large, this pass looks at the rules that read it. If
//! each use fixes one column to a few values, those values are collected in a *magic* relation, which is then added
//! to the stratum's rules as a guard. The relations end up with all their tuples for those values, and perhaps no
//! others. That is enough under a negation or an aggregate too.
//!
//! Three things keep it from making a program much slower.
//! - A magic relation has one column, and its rules pass one value from atom to atom. So it is cheap to compute, and
//!   a guard is one set to intersect with.
//! - The values must come from constants or from relations that are small next to the column's domain.
//! - If a magic relation grows large after all, the guards are taken out again.

mod passing;
mod sizes;

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use self::passing::{Passing, Request};
use self::sizes::Sizes;
use crate::datalog::program::{Demand, Literal, Program, RelationId, Rule, RuleId, Stratum, Term};
use crate::datalog::store::{Relation, parallel};
use crate::datalog::value::functor::Functor;

/// The values that are asked for must be at most one in so many of their column's.
const RARITY: f64 = parallel::threshold(8, 1) as f64;

/// Demand is followed through at most so many strata.
const DEEPEST: usize = 32;

/// A relation and one of its columns.
type Place = (RelationId, usize);

/// What the pass is told of an evaluation under way.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub program: &'a Program,
    pub wanted: &'a [RelationId],
    /// For each stratum, those that read it and have yet to run.
    pub followers: &'a [Vec<usize>],
    /// A relation's tuples, if it is finished.
    pub finished: &'a dyn Fn(RelationId) -> Option<Arc<Relation>>,
}

/// Whether a stratum can do with some of its tuples: no choice, count or removal looks at the others. It is
/// guarded only once, since each guard may multiply its rules.
pub fn can_be_guarded(program: &Program, stratum: &Stratum, wanted: &[RelationId]) -> bool {
    let is_plain = |id: &RelationId| {
        let relation = &program.relations[*id];
        !wanted.contains(id)
            && matches!(relation.demand, Demand::Whole)
            && !relation.columns.is_empty()
            && relation.history_of.is_none()
            && relation.rules.iter().all(|&rule| program.rules[rule].use_of(Functor::Autoinc).is_none())
    };
    !stratum.goes_in_rounds && stratum.relations.iter().all(is_plain)
}

/// The program with the stratum at this position on demand, if that looks worthwhile.
pub fn rewrite(progress: Progress, position: usize) -> Option<Program> {
    // Demand that comes from a recursive reader joins the two strata, which a negation between them forbids.
    for may_join_strata in [true, false] {
        let mut search = Search::new(progress, position, may_join_strata);
        search.demand_on(position, 0).then_some(())?;
        let rewritten = search.rewritten();
        if is_stratified(&rewritten, progress.program) {
            return Some(rewritten);
        }
    }
    None
}

/// The program without the guards for which this magic relation was made.
pub fn withdraw(program: &Program, magic: RelationId) -> Program {
    let mut restored = program.copy_to_rewrite();
    if let Demand::Magic { target, later, .. } = &program.relations[magic].demand {
        for (relation, rules) in target.iter().chain(later) {
            restored.relations[*relation].rules.clone_from(rules);
        }
    }
    restored.relations[magic].demand = Demand::Whole;
    restored.restratified()
}

/// Whether no stratum that the rewrite has made or enlarged negates itself or has to go in rounds.
fn is_stratified(rewritten: &Program, original: &Program) -> bool {
    let is_changed =
        |stratum: &&Stratum| stratum.relations.iter().any(|id| id.index() >= original.relations.len());
    rewritten.strata.iter().filter(is_changed).all(|stratum| {
        let mut is_monotone = !stratum.goes_in_rounds;
        for rule in rules_of(rewritten, stratum).map(|id| &rewritten.rules[id]) {
            is_monotone &= rule.use_of(Functor::Autoinc).is_none();
            for literal in &rule.body {
                literal.visit_atoms(false, &mut |atom, enclosed| {
                    is_monotone &= !(enclosed && stratum.has(atom.relation))
                });
            }
        }
        is_monotone && stratum.relations.iter().all(|&id| rewritten.relations[id].history_of.is_none())
    })
}

fn rules_of<'p>(program: &'p Program, stratum: &'p Stratum) -> impl Iterator<Item = RuleId> {
    stratum.relations.iter().flat_map(|&relation| &program.relations[relation].rules).copied()
}

/// A use of a relation, and where its values come from.
struct Use {
    rule: RuleId,
    /// The column of the rule's head that is in demand, if that plays a part.
    head_column: Option<usize>,
    request: Request,
}

struct Search<'a> {
    progress: Progress<'a>,
    target: usize,
    may_join_strata: bool,
    sizes: Sizes<'a>,
    /// For each stratum that has been looked at, its uses, or `None` if it is needed in whole.
    uses: FxHashMap<usize, Option<Vec<Use>>>,
}

impl<'a> Search<'a> {
    fn new(progress: Progress<'a>, target: usize, may_join_strata: bool) -> Self {
        Search {
            progress,
            target,
            may_join_strata,
            sizes: Sizes::new(progress, target),
            uses: FxHashMap::default(),
        }
    }

    /// Whether only a part of the stratum is needed.
    fn demand_on(&mut self, position: usize, depth: usize) -> bool {
        if !self.uses.contains_key(&position) {
            let uses = self.find_uses(position, depth);
            self.uses.insert(position, uses);
        }
        self.uses[&position].is_some()
    }

    fn find_uses(&mut self, position: usize, depth: usize) -> Option<Vec<Use>> {
        let Progress { program, wanted, followers, .. } = self.progress;
        let stratum = &program.strata[position];
        (depth < DEEPEST && can_be_guarded(program, stratum, wanted)).then_some(())?;
        let mut uses = Vec::new();
        for &reader in &followers[position] {
            for rule in rules_of(program, &program.strata[reader]) {
                let from_body = |search: &Self, may_join| search.uses_in(rule, None, stratum, may_join);
                if let Some(found) = from_body(self, false) {
                    uses.extend(found);
                } else if let Some(found) = self.uses_from_head(rule, reader, stratum, depth) {
                    uses.extend(found);
                } else {
                    uses.extend(from_body(self, self.may_join_strata)?);
                }
            }
        }
        // Each column in demand passes that on through the stratum's own rules.
        let mut places = uses.iter().map(|each| each.request.place).unique().collect_vec();
        let mut done = 0;
        while let Some(&(relation, column)) = places.get(done) {
            for &rule in &program.relations[relation].rules {
                for found in self.uses_in(rule, Some(column), stratum, false)? {
                    places.extend(Some(found.request.place).filter(|place| !places.contains(place)));
                    uses.push(found);
                }
            }
            done += 1;
        }
        Some(uses)
    }

    /// The uses in a rule of a later stratum, if only a part of that is needed in turn.
    fn uses_from_head(
        &mut self,
        rule: RuleId,
        reader: usize,
        stratum: &Stratum,
        depth: usize,
    ) -> Option<Vec<Use>> {
        let head = &self.progress.program.rules[rule].head;
        // This is the cheaper question, and mostly the answer is no.
        (0..head.terms.len()).find(|&column| self.uses_in(rule, Some(column), stratum, false).is_some())?;
        self.demand_on(reader, depth + 1).then_some(())?;
        let columns = self.places(reader).filter(|place| place.0 == head.relation).map(|place| place.1);
        let uses = columns.map(|column| self.uses_in(rule, Some(column), stratum, self.may_join_strata));
        Some(uses.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn uses_in(
        &self,
        rule: RuleId,
        head_column: Option<usize>,
        stratum: &Stratum,
        may_join: bool,
    ) -> Option<Vec<Use>> {
        let passing =
            Passing { sizes: &self.sizes, rule: &self.progress.program.rules[rule], stratum, may_join };
        let requests = passing.requests(head_column)?;
        Some(requests.into_iter().map(|request| Use { rule, head_column, request }).collect())
    }

    fn uses_of(&self, position: usize) -> &[Use] {
        self.uses[&position].as_deref().unwrap_or_default()
    }

    fn places(&self, position: usize) -> impl Iterator<Item = Place> {
        self.uses_of(position).iter().map(|each| each.request.place).unique()
    }

    /// The target, and the later strata whose demand its own depends on.
    fn guarded_strata(&self) -> Vec<usize> {
        let mut guarded = vec![self.target];
        let mut done = 0;
        while let Some(&position) = guarded.get(done) {
            for each in self.uses_of(position).iter().filter(|each| each.head_column.is_some()) {
                let reader = self.sizes.stratum_of[self.progress.program.rules[each.rule].head.relation];
                guarded.extend(Some(reader).filter(|reader| !guarded.contains(reader)));
            }
            done += 1;
        }
        guarded
    }

    fn rewritten(&self) -> Program {
        let original = self.progress.program;
        let mut program = original.copy_to_rewrite();
        let guarded = self.guarded_strata();
        let rules_as_they_are = |strata: &[usize]| {
            let relations = strata.iter().flat_map(|&position| &original.strata[position].relations);
            relations.map(|&id| (id, original.relations[id].rules.clone())).collect_vec()
        };
        let (target, later) = (rules_as_they_are(&guarded[..1]), rules_as_they_are(&guarded[1..]));
        for each in guarded.iter().flat_map(|&position| self.uses_of(position)) {
            keep_guards_of(&mut program, original.rules[each.rule].head.relation);
        }
        let mut magic = IndexMap::<Place, RelationId>::new();
        for &position in &guarded {
            for &relation in &original.strata[position].relations {
                program.relations[relation].rules.clear();
                program.relations[relation].demand = Demand::Guarded;
            }
            for place @ (relation, column) in self.places(position) {
                let declared = &original.relations[relation];
                let name = format!("{} (demand for {})", declared.name, declared.columns[column].name);
                let mut declaration = declared.sibling(name, vec![declared.columns[column].clone()]);
                let most = (2.0 * self.sizes.domain(place) / RARITY) as usize;
                declaration.demand = Demand::Magic { most, target: target.clone(), later: later.clone() };
                magic.insert(place, program.relations.push(declaration));
            }
        }

        let guard = |rule: &Rule, column: usize| {
            Literal::Atom(rule.head.over(magic[&(rule.head.relation, column)], vec![rule.head.terms[column]]))
        };
        for &(relation, column) in magic.keys() {
            for rule in original.relations[relation].rules.iter().map(|&rule| &original.rules[rule]) {
                let body = rule.body.iter().cloned().chain([guard(rule, column)]).collect();
                program.add_rule(Rule { body, ..Rule::clone(rule) });
            }
        }
        for Use { rule, head_column, request } in guarded.iter().flat_map(|&position| self.uses_of(position))
        {
            let rule = &original.rules[*rule];
            let from_head = head_column.filter(|_| request.source.starts_at_head);
            let is_idle = from_head.map(|column| (rule.head.relation, column)) == Some(request.place)
                && request.source.path.is_empty();
            if !is_idle {
                let path = request.source.path.iter().cloned().map(Literal::Atom);
                let body = from_head.map(|column| guard(rule, column)).into_iter().chain(path).collect();
                let terms: Vec<Term> = vec![request.term];
                let head = rule.head.over(magic[&request.place], terms);
                program.add_rule(Rule { head, body, removes: false, ..Rule::clone(rule) });
            }
        }
        let mut program = program.restratified();
        // Any other magic relation may grow when the target is finished, and it is then too late to withdraw.
        let comes_first = program.needed_for(&original.strata[self.target].relations);
        for &id in magic.values().filter(|&&id| !comes_first[id]) {
            program.relations[id].demand =
                Demand::Magic { most: usize::MAX, target: Vec::new(), later: Vec::new() };
        }
        program
    }
}

/// The demand on another stratum is about to rest on this relation's guards, if it has any, so they must stay.
fn keep_guards_of(program: &mut Program, reader: RelationId) {
    for relation in &mut program.relations {
        if let Demand::Magic { later, .. } = &mut relation.demand
            && later.iter().any(|&(guarded, _)| guarded == reader)
        {
            later.clear();
        }
    }
}
