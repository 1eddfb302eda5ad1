//! Findings as a compiler would print its warnings.

use std::io::{self, Write};

use super::sources::SourceFiles;
use super::tables::printable;
use crate::analysis::Finding;
use crate::diagnostic::counted;
use crate::files::Project;

/// Of a source line, in characters.
const MOST_SHOWN: usize = 240;

/// The line of source that a finding is on, cut in two at its column, if the file can be read.
fn line_around<'f>(finding: &Finding, files: &'f mut SourceFiles) -> Option<(&'f [u8], &'f [u8])> {
    let line = files.line(&finding.file, finding.line).filter(|line| !line.is_empty())?;
    line.split_at_checked(finding.column.saturating_sub(1) as usize)
}

/// The finding's column in characters, from 1.
pub(super) fn character_column(finding: &Finding, files: &mut SourceFiles) -> Option<usize> {
    line_around(finding, files).map(|(before, _)| String::from_utf8_lossy(before).chars().count() + 1)
}

/// What is shown of a line before the column, and from there on. A generated line can have megabytes.
fn excerpt(before: &[u8], after: &[u8]) -> [String; 2] {
    const MOST_BYTES: usize = 4 * MOST_SHOWN;
    let before = String::from_utf8_lossy(&before[before.len().saturating_sub(MOST_BYTES)..]);
    let after = String::from_utf8_lossy(&after[..after.len().min(MOST_BYTES)]);
    let count = before.chars().count();
    let shown_before = count.min(MOST_SHOWN / 2);
    let parts = [
        String::from_iter(before.chars().skip(count - shown_before)),
        String::from_iter(after.chars().take(MOST_SHOWN - shown_before)),
    ];
    parts.map(|part| printable(&part.replace('\t', "    ")))
}

pub fn warnings(findings: &[Finding], project: &Project, out: &mut dyn Write) -> io::Result<()> {
    let mut files = SourceFiles::of(project);
    for finding @ Finding { file, line, column, check, message, stmt } in findings {
        let place = if file.is_empty() { stmt.clone() } else { format!("{file}:{line}:{column}") };
        writeln!(
            out,
            "{}",
            printable(&format!("{}: warning: {message} [{check}]", place.trim_end_matches(":0")))
        )?;
        let Some((before, after)) = line_around(finding, &mut files) else { continue };
        let [before, after] = excerpt(before, after);
        writeln!(
            out,
            "{line:>5} | {before}{after}\n{:>5} | {:indent$}^",
            "",
            "",
            indent = before.chars().count()
        )?;
    }
    writeln!(out, "{}{}", if findings.is_empty() { "" } else { "\n" }, counted(findings.len(), "finding"))
}
