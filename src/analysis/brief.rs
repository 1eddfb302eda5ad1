//! Brief outputs. An analysis that has rows at every statement can ask, through the relations of
//! `rules/core/request.dl`, that only some of them be written unless the user wants them all.

use rustc_hash::FxHashSet;

use super::Analyzer;
use crate::datalog::program::Layer;
use crate::datalog::{Database, RelationId};

/// The relation that tells the rules that brief outputs will do.
pub const SWITCH: &str = "wants_brief_outputs";

/// What it takes to make the outputs of one run brief.
pub struct Brief {
    /// The shipped relations on which the user's rules depend.
    needed_by_user: Vec<RelationId>,
    /// The outputs that those rules force to be computed in full, each with the relation to filter it by.
    filters: Vec<(RelationId, RelationId)>,
}

impl Brief {
    pub fn new(analyzer: &Analyzer, wanted: &[RelationId]) -> Brief {
        let rules = analyzer.rules();
        let own_outputs = analyzer.outputs.iter().copied().filter(|&id| !rules.is_shipped(id));
        let needed = rules.needed_for(&Vec::from_iter(own_outputs.chain(analyzer.findings)));
        let named = |symbol| rules.relation_in(Layer::Library, rules.context.symbols.get(symbol));
        let filters = rules
            .stated_facts(analyzer.shipped("brief_output"))
            .filter_map(|row| Some((named(row[0])?, named(row[1])?)))
            .filter(|(output, filter)| wanted.contains(output) && needed[*filter]);
        Brief {
            needed_by_user: rules.relation_ids().filter(|&id| needed[id] && rules.is_shipped(id)).collect(),
            filters: filters.collect(),
        }
    }

    /// The relations that [`Brief::filter`] needs.
    pub fn wanted(&self) -> impl Iterator<Item = RelationId> {
        self.filters.iter().map(|&(_, filter)| filter)
    }

    /// Tells the rules of the request, before they are evaluated.
    pub fn fill(&self, analyzer: &Analyzer, database: &mut Database) {
        let rules = analyzer.rules();
        let names = self.needed_by_user.iter().map(|&id| database.symbols_mut().intern(rules.name_of(id)));
        let names = names.collect();
        database.extend([(analyzer.shipped(SWITCH), vec![0]), (analyzer.shipped("needed_by_user"), names)]);
    }

    /// Drops the rows that were computed only for the user's rules.
    pub fn filter(&self, database: &mut Database) {
        for &(output, filter) in &self.filters {
            let mut kept = FxHashSet::default();
            database.for_each(filter, |tuple| _ = kept.insert(tuple[0]));
            database.retain(output, |tuple| kept.contains(&tuple[0]));
        }
    }
}
