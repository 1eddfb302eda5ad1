//! The rows of `finding`, each with its place in the source, and as a compiler would print them.

use std::collections::HashMap;
use std::io::{self, Write};

use itertools::Itertools;

use super::census::counted;
use super::sources::SourceFiles;
use super::tables::printable;
use crate::analysis::Answers;
use crate::facts::Fact;

/// Of a source line, in characters.
const MOST_SHOWN: usize = 240;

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
        let (database, mut rows, mut places) = (&self.database, Vec::new(), HashMap::new());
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

/// For each finding, its line of source and how many characters of that come before it, if the file can be read.
pub(super) fn source_lines(findings: &[Finding]) -> Vec<Option<(String, usize)>> {
    let mut files = SourceFiles::default();
    let shown = |finding: &Finding| {
        let line = files.line(&finding.file, finding.line)?;
        let before = line.get(..finding.column.saturating_sub(1) as usize).filter(|_| !line.is_empty())?;
        Some((String::from_utf8_lossy(line).into_owned(), String::from_utf8_lossy(before).chars().count()))
    };
    findings.iter().map(shown).collect()
}

pub fn warnings(findings: &[Finding], out: &mut dyn Write) -> io::Result<()> {
    for (Finding { file, line, column, check, message, stmt }, source) in
        findings.iter().zip(source_lines(findings))
    {
        let place = if file.is_empty() { stmt.clone() } else { format!("{file}:{line}:{column}") };
        writeln!(
            out,
            "{}",
            printable(&format!("{}: warning: {message} [{check}]", place.trim_end_matches(":0")))
        )?;
        let Some((text, before)) = source else { continue };
        let skipped = before.saturating_sub(MOST_SHOWN / 2);
        let part = |length| {
            printable(&String::from_iter(text.chars().skip(skipped).take(length)).replace('\t', "    "))
        };
        writeln!(
            out,
            "{line:>5} | {}\n{:>5} | {:indent$}^",
            part(MOST_SHOWN),
            "",
            "",
            indent = part(before - skipped).chars().count()
        )?;
    }
    writeln!(out, "{}{}", if findings.is_empty() { "" } else { "\n" }, counted(findings.len(), "finding"))
}
