//! The rows of `finding`, each with its place in the source.

use std::collections::HashMap;

use itertools::Itertools;

use super::Answers;
use crate::facts::Fact;

/// What a check says of a statement.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Finding {
    /// Empty if the statement has no location.
    pub file: String,
    /// From 1, or 0 if it is not known.
    pub line: u32,
    /// In bytes from 1, or 0 if it is not known.
    pub column: u32,
    /// The check's name.
    pub check: String,
    /// What it says.
    pub message: String,
    /// The statement's id.
    pub stmt: String,
}

impl Answers<'_> {
    /// In the order of the source, unless none were asked for. A header that several files include has its own once.
    pub fn findings(&self) -> Option<Vec<Finding>> {
        let database = &self.database;
        let mut rows = Vec::new();
        let mut places = HashMap::new();
        database.for_each(self.analyzer.findings?, |row| {
            rows.push([row[0], row[1], row[2]]);
            places.insert(row[1], None);
        });
        database.for_each(Fact::Location.relation(database.program), |row| {
            places.entry(row[0]).and_modify(|place| *place = Some((row[1], row[2], row[3])));
        });
        let text = |symbol| database.symbols().get(symbol).to_owned();
        let finding = |[check, stmt, message]: [_; 3]| {
            let (file, line, column) = places[&stmt]
                .map_or_else(Default::default, |(file, line, column)| (text(file), line, column));
            Finding { file, line, column, check: text(check), message: text(message), stmt: text(stmt) }
        };
        let is_same = |a: &Finding, b: &Finding| {
            a.line > 0
                && (&a.file, a.line, a.column, &a.check, &a.message)
                    == (&b.file, b.line, b.column, &b.check, &b.message)
        };
        Some(rows.into_iter().map(finding).sorted().dedup_by(is_same).collect())
    }
}
