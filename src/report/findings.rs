//! Findings as a compiler would print its warnings.

use std::io::{self, Write};

use super::sources::SourceFiles;
use super::tables::printable;
use crate::analysis::Finding;
use crate::diagnostic::counted;
use crate::files::Project;

/// Of a source line, in characters.
const MOST_SHOWN: usize = 240;

/// For each finding, its line of source and how many characters of that come before it, if the file can be read.
pub(super) fn source_lines(findings: &[Finding], project: &Project) -> Vec<Option<(String, usize)>> {
    let mut files = SourceFiles::of(project);
    let shown = |finding: &Finding| {
        let line = files.line(&finding.file, finding.line)?;
        let before = line.get(..finding.column.saturating_sub(1) as usize).filter(|_| !line.is_empty())?;
        Some((String::from_utf8_lossy(line).into_owned(), String::from_utf8_lossy(before).chars().count()))
    };
    findings.iter().map(shown).collect()
}

pub fn warnings(findings: &[Finding], project: &Project, out: &mut dyn Write) -> io::Result<()> {
    for (Finding { file, line, column, check, message, stmt }, source) in
        findings.iter().zip(source_lines(findings, project))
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
