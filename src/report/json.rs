//! Answers for other programs: as plain JSON, and findings as SARIF 2.1.0.

use std::io::{self, Write};

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::findings::character_column;
use super::sources::SourceFiles;
use crate::analysis::Answers;
use crate::analysis::Finding;
use crate::datalog::io::Listing;
use crate::datalog::value::Kind;
use crate::files::Project;

const VERSION: u32 = 1;

/// What a path keeps in a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// One object with the `findings`, the rows of the other `relations`, and the `program`'s sizes.
pub fn json(answers: &Answers, out: &mut dyn Write) -> io::Result<()> {
    let database = &answers.database;
    let findings = answers.findings().unwrap_or_default();
    write!(out, "{{\"format\":{VERSION},\n\"program\":{},\n\"findings\":[", json!(answers.census()))?;
    write!(
        out,
        "{}],\n\"relations\":{{",
        findings.iter().format_with(",", |finding, put| put(&format_args!("\n{}", json!(finding))))
    )?;
    let listing = Listing::new(database);
    for (position, &id) in
        answers.analyzer.outputs.iter().filter(|&&id| Some(id) != answers.analyzer.findings).enumerate()
    {
        let name = database.program.name_of(id);
        let columns = database.program.columns_of(id);
        write!(out, "{}\n{}:[", if position > 0 { "," } else { "" }, json!(name))?;
        for (position, row) in listing.rows(id, usize::MAX).iter().enumerate() {
            let fields = columns.iter().zip(row).format_with(",", |(column, text), put| {
                let number = text
                    .parse()
                    .ok()
                    .filter(|_| matches!(column.kind, Kind::Number | Kind::Unsigned | Kind::Float));
                put(&format_args!(
                    "{}:{}",
                    json!(column.name),
                    number.map_or_else(|| json!(text), Value::Number)
                ))
            });
            write!(out, "{}\n{{{fields}}}", if position > 0 { "," } else { "" })?;
        }
        write!(out, "]")?;
    }
    writeln!(out, "}}}}")
}

/// A log of one run.
pub fn sarif(answers: &Answers, project: &Project, out: &mut dyn Write) -> io::Result<()> {
    let findings = answers.findings().unwrap_or_default();
    let checks = Vec::from_iter(findings.iter().map(|finding| &finding.check).sorted().dedup());
    let mut files = SourceFiles::of(project);
    let result = |finding: &Finding| {
        let mut location = json!({ "logicalLocations": [{ "fullyQualifiedName": finding.stmt }] });
        if !finding.file.is_empty() {
            let scheme = if finding.file.starts_with('/') { "file://" } else { "" };
            let path = utf8_percent_encode(finding.file.trim_start_matches("./"), ESCAPED);
            location["physicalLocation"] =
                json!({ "artifactLocation": { "uri": format!("{scheme}{path}") } });
        }
        for (key, number) in [
            ("startLine", finding.line as usize),
            ("startColumn", character_column(finding, &mut files).unwrap_or(finding.column as usize)),
        ] {
            if number > 0 && finding.line > 0 {
                location["physicalLocation"]["region"][key] = json!(number);
            }
        }
        // A message can hold placeholders and links.
        let text = finding.message.replace('{', "{{").replace('}', "}}").replace("](", "\\](");
        let index = checks.binary_search(&&finding.check).ok();
        json!({ "ruleId": finding.check, "ruleIndex": index, "level": "warning", "message": { "text": text }, "locations": [location] })
    };
    let rules = Vec::from_iter(checks.iter().map(|check| json!({ "id": check })));
    let run = json!({
        "tool": { "driver": { "name": "taclog", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "columnKind": "unicodeCodePoints",
        "results": Vec::from_iter(findings.iter().map(result)),
        "properties": { "program": answers.census() },
    });
    writeln!(
        out,
        "{:#}",
        json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] })
    )
}
