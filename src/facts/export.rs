//! Writes every fact of a program to a folder, with a `schema.dl` that reads the files as they are.

use std::path::Path;

use strum::IntoEnumIterator;

use super::{Census, Fact, SCHEMA, Subject, schema};
use crate::datalog::io::{Format, Listing};
use crate::datalog::{Database, Program};
use crate::diagnostic::Result;
use crate::files::Outputs;

pub const SCHEMA_FILE: &str = "schema.dl";

/// The first line of an export's schema is this and the version.
pub const VERSION_MARK: &str = "// taclog facts, format ";
pub const VERSION: u32 = 4;

/// How the files of an export are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ExportFormat {
    /// NAME.csv, after RFC 4180 and with a header
    Csv,
    /// NAME.facts, with tabs and no header, as Soufflé reads by default
    Tsv,
}

/// Stages the export in `outputs`, and says what it holds.
pub fn export(subject: Subject, format: ExportFormat, folder: &Path, outputs: &Outputs) -> Result<Census> {
    let rules = Program::compile_layers([schema()], &crate::datalog::Options::default())?;
    let mut database = Database::new(&rules);
    subject.fill(&mut database, |_| true)?;
    let (layout, extension) = match format {
        ExportFormat::Csv => (Format::csv(), "csv"),
        ExportFormat::Tsv => (Format::tabs(), "facts"),
    };
    let file =
        |fact: Fact| (fact.relation(&rules), folder.join(format!("{}.{extension}", fact.name())), &layout);
    Listing::new(&database).write_files(Fact::iter().map(file).collect(), outputs)?;
    outputs.write_manifest(&folder.join(SCHEMA_FILE), |out| {
        writeln!(out, "{VERSION_MARK}{VERSION}\n\n{SCHEMA}\n// ---- Files\n")?;
        Fact::iter().map(Fact::name).try_for_each(|name| match format {
            ExportFormat::Csv => writeln!(
                out,
                r#".input {name}(filename="{name}.csv", delimiter=",", rfc4180=true, headers=true)"#
            ),
            ExportFormat::Tsv => writeln!(out, ".input {name}"),
        })
    })?;
    Ok(Census::of(&database))
}
