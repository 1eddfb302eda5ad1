//! A question is a body with no head. It gets a relation whose columns are its named variables.

use itertools::Itertools;

use super::Checker;
use crate::datalog::program::{Literal, Rule, Term, VariableId};
use crate::datalog::value::Column;

/// The variables that a row shows, in the order of the text. Those of an aggregate's own are not among them.
fn shown(rule: &Rule) -> impl Iterator<Item = VariableId> {
    let is_shown =
        |&id: &VariableId| !rule.variables[id].name.is_empty() && !rule.variables[id].name.starts_with('_');
    rule.body
        .iter()
        .flat_map(Literal::variables)
        .unique()
        .filter(is_shown)
        .sorted_by_key(|&id| rule.variables[id].span)
}

impl Checker<'_> {
    /// Of a question with alternatives, the variables that all have, with one kind.
    pub(super) fn head_question(&mut self, rules: &mut [Rule]) {
        let Some(question) = self.names.question() else { return };
        let mut alternatives = Vec::from_iter(rules.iter_mut().filter(|rule| rule.head.relation == question));
        let Some(first) = alternatives.first() else { return };
        let find = |rule: &Rule, column: &Column| {
            shown(rule)
                .find(|&id| rule.variables[id].name == column.name && rule.variables[id].kind == column.kind)
        };
        let columns = shown(first).map(|id| &first.variables[id]).map(|variable| Column {
            name: variable.name.to_string(),
            type_name: variable.kind.to_string(),
            kind: variable.kind,
        });
        let columns = columns
            .filter(|column| alternatives.iter().all(|rule| find(rule, column).is_some()))
            .collect_vec();
        for rule in alternatives.iter_mut().filter(|_| !columns.is_empty()) {
            rule.head.terms =
                columns.iter().filter_map(|column| find(rule, column)).map(Term::Variable).collect();
        }
        self.relations[question].columns = columns;
    }
}
