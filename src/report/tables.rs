//! Relations as plain tables.

use std::borrow::Cow;
use std::io::{self, Write};

use indicatif::HumanCount;
use itertools::Itertools;

use super::aligned;
use crate::analysis::{Answers, Reply};
use crate::datalog::RelationId;
use crate::datalog::io::{Format, Listing};
use crate::diagnostic::counted;

/// A relation of more rows is cut to [`ROWS_WHEN_CUT`].
const MOST_ROWS: usize = 1000;
const ROWS_WHEN_CUT: usize = 20;

pub fn own_outputs(answers: &Answers, out: &mut dyn Write) -> io::Result<()> {
    let Answers { analyzer, database, .. } = answers;
    let drawn: Vec<_> = super::drawn(answers)
        .flat_map(|file| file.outputs(database.program))
        .chain(analyzer.findings)
        .collect();
    let listing = Listing::new(database);
    for &id in analyzer.outputs.iter().filter(|id| !drawn.contains(id)) {
        let rules = database.program;
        let size = database.size(id);
        writeln!(out, "{}: {}", rules.name_of(id), counted(size, "row"))?;
        if size > 0 && !rules.is_only_counted(id) {
            let rows = listing.rows(id, if size > MOST_ROWS { ROWS_WHEN_CUT } else { size });
            table(&rules.column_names(id), &rows, "  ", out)?;
            if rows.len() < size {
                writeln!(
                    out,
                    "  and {} more: `-o DIR` writes them all",
                    HumanCount((size - rows.len()) as u64)
                )?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn table(columns: &[String], rows: &[Vec<Cow<str>>], margin: &str, out: &mut dyn Write) -> io::Result<()> {
    aligned(out, |out| {
        writeln!(out, "{margin}{}", columns.join("\t"))?;
        rows.iter().try_for_each(|row| {
            writeln!(out, "{margin}{}", row.iter().map(|field| printable(field)).format("\t"))
        })
    })
}

/// How the rows of a question are printed.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum RowFormat {
    /// A table
    Text,
    /// With a header
    Csv,
    /// A list of objects
    Json,
}

/// The rows of a question. As text there are at most so many, and a question without variables gets yes or no.
pub fn rows(reply: &Reply, format: RowFormat, most: usize, out: &mut dyn Write) -> io::Result<()> {
    let listing = Listing::new(&reply.database);
    let size = reply.size();
    let columns = reply.database.program.column_names(reply.relation);
    match format {
        RowFormat::Csv => listing.write(reply.relation, &Format::csv(), out),
        RowFormat::Json => listing.write_json(reply.relation, true, out),
        RowFormat::Text if columns.is_empty() => {
            writeln!(out, "{}", if size > 0 { "yes" } else { "no" })
        }
        RowFormat::Text => {
            if size > 0 {
                table(&columns, &listing.rows(reply.relation, most), "", out)?;
            }
            writeln!(
                out,
                "{}{}",
                if size > most { format!("{most} of ") } else { String::new() },
                counted(size, "row")
            )
        }
    }
}

/// A symbol cannot break the table or steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|each| if each.is_control() { each.escape_default().to_string() } else { each.to_string() })
        .collect()
}

/// The number of rows of each output.
pub fn sizes(answers: &Answers, out: &mut dyn Write) -> io::Result<()> {
    let size = |&id: &RelationId| {
        (answers.database.program.name_of(id), HumanCount(answers.database.size(id) as u64).to_string())
    };
    let sizes: Vec<_> = answers.analyzer.outputs.iter().map(size).collect();
    let width = sizes.iter().map(|(_, size)| size.len()).fold("rows".len(), usize::max);
    aligned(out, |out| {
        writeln!(out, "relation\t{:>width$}", "rows")?;
        sizes.iter().try_for_each(|(name, size)| writeln!(out, "{name}\t{size:>width$}"))?;
        writeln!(out)
    })
}
