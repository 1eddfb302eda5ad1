//! Answers as text for people. Everything shown is read from relations; nothing is worked out here.

mod code;
mod drawing;
mod findings;
mod flow;
mod heap;
mod json;
mod page;
mod profile;
mod proof;
mod reference;
mod rounds;
mod sources;
mod tables;
mod tree;

use std::io::{self, Write};

use itertools::Itertools;
use tabwriter::TabWriter;

pub use drawing::{GraphFormat, Picture, draw};
pub use json::{json, sarif};
pub use page::{PAGE_RELATIONS, corpus_page, program_page};
pub use profile::profile;
pub use proof::proof;
pub use reference::{catalog, reference};
pub use rounds::rounds;
pub use tables::{RowFormat, printable, rows, sizes};

use self::code::Code;
use crate::analysis::Answers;
use crate::analysis::catalog::{RuleFile, default_analyses};
use crate::files::Project;

/// A program of more statements is summed up, unless one function is asked for.
pub const MOST_STATEMENTS_DRAWN: usize = 400;

/// The facts that it takes to show the program beside the answers.
pub const LISTING: [&str; 6] = ["edge", "entry", "def", "statement_text", "source_variable", "location"];

/// The analyses that were asked for and have a drawing.
fn drawn<'a>(answers: &'a Answers) -> impl Iterator<Item = &'static RuleFile> + 'a {
    answers.analyzer.analyses.iter().copied().filter(|file| default_analyses().contains(file))
}

/// The findings as a compiler's warnings, if any were asked for.
pub fn warnings(answers: &Answers, project: &Project, out: &mut dyn Write) -> io::Result<()> {
    answers.findings().map_or(Ok(()), |all| findings::warnings(&all, project, out))
}

/// What a textbook would draw for each function, then the rows of the other outputs.
pub fn textbook(answers: &Answers, out: &mut dyn Write) -> io::Result<()> {
    if drawn(answers).next().is_some() {
        let code = Code::of(answers).with_sets();
        let causes = code.causes();
        for function in &code.functions {
            writeln!(out, "═══ {} ═══", function.id)?;
            aligned(out, |out| flow::blocks(&code, function, out))?;
            aligned(out, |out| flow::chains(&code, function, out))?;
            aligned(out, |out| tree::dominators(&code, function, out))?;
            aligned(out, |out| flow::phis(&code, function, out))?;
            heap::matrices(&code, function, &causes, out)?;
            writeln!(out)?;
        }
    }
    tables::own_outputs(answers, out)
}

/// The rows of the outputs that belong to no analysis, and the sizes of those that do.
pub fn overview(answers: &Answers, out: &mut dyn Write) -> io::Result<()> {
    tables::own_outputs(answers, out)?;
    if drawn(answers).next().is_some() {
        sizes(answers, out)?;
        writeln!(
            out,
            "The program is too large to draw. `--function NAME` draws one function, `-a NAME` runs one"
        )?;
        writeln!(out, "analysis, `--only RELATION` shows one relation, and `-o DIR` writes all rows.\n")?;
    }
    Ok(())
}

fn set(members: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", members.into_iter().format(", "))
}

/// Lines up the cells, which end at tabs.
fn aligned(out: &mut dyn Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut table = TabWriter::new(Vec::new()).minwidth(0);
    fill(&mut table)?;
    let text = table.into_inner().map_err(|_| io::Error::other("cannot lay out a table"))?;
    String::from_utf8_lossy(&text).lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}
