//! Rewrites of checked rules that leave the wanted relations as they are and make them cheaper to compute. There is
//! one pass in each file.
//!
//! A rewritten [`Program`] keeps the ids of all relations and rules, and only adds new ones. It is for the evaluator
//! alone: messages and explanations go by the rules as they were written.

pub mod demand;
mod duplicates;
pub mod prejoin;
mod share;
pub mod unfold;

use std::sync::Arc;

use index_vec::IndexVec;

use super::program::{Declaration, Program, RelationId, Rule, RuleId, Upkeep, Visibility, strata};
use super::store::Relation;
use super::value::Column;

/// The passes that need no statistics. `None` if they change nothing.
pub fn before_evaluation(
    program: &Program,
    store: &IndexVec<RelationId, Relation>,
    wanted: &[RelationId],
    finished: &IndexVec<RelationId, bool>,
) -> Option<Program> {
    let needed = program.needed_for(wanted);
    let pending = program.strata.iter().filter(|each| needed[each.relations[0]]);
    let pending = Vec::from_iter(pending.filter(|each| !finished[each.relations[0]]));
    let mut rewritten = Draft { original: program, copy: None };
    let duplicates = duplicates::replace(&mut rewritten, &pending, store, wanted);
    for stratum in pending.iter().filter(|each| !duplicates.contains(&each.relations[0])) {
        share::common_joins(&mut rewritten, stratum);
    }
    rewritten.copy.map(Program::restratified)
}

/// A program that is copied when a pass first changes it.
struct Draft<'p> {
    original: &'p Program,
    copy: Option<Program>,
}

impl Draft<'_> {
    fn edit(&mut self) -> &mut Program {
        self.copy.get_or_insert_with(|| self.original.copy_to_rewrite())
    }
}

impl Program {
    /// Its spans and constants still refer to the sources and the context of the original.
    fn copy_to_rewrite(&self) -> Program {
        let copy = |relation: &Declaration| Declaration {
            rules: relation.rules.clone(),
            upkeep: relation.upkeep.clone(),
            history_of: relation.history_of,
            demand: relation.demand.clone(),
            ..relation.sibling(relation.name.clone(), relation.columns.clone())
        };
        Program {
            sources: Default::default(),
            relations: self.relations.iter().map(copy).collect(),
            rules: self.rules.clone(),
            strata: Vec::new(),
            context: Default::default(),
            pragmas: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn add_rule(&mut self, rule: Rule) -> RuleId {
        let head = rule.head.relation;
        let id = self.rules.push(Arc::new(rule));
        self.relations[head].rules.push(id);
        id
    }

    fn restratified(mut self) -> Program {
        self.strata = strata::order(&self.relations, &self.rules);
        self
    }
}

impl Declaration {
    /// A plain relation without rules, declared at the same place.
    fn sibling(&self, name: String, columns: Vec<Column>) -> Declaration {
        Declaration {
            name,
            layer: self.layer,
            visibility: Visibility::Private,
            span: self.span,
            columns,
            inputs: Vec::new(),
            outputs: Vec::new(),
            prints_size: false,
            facts: Vec::new(),
            rules: Vec::new(),
            upkeep: Upkeep::default(),
            history_of: None,
            is_inlined_away: false,
            demand: Default::default(),
        }
    }
}
