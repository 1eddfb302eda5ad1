//! The data of a program's page.

use std::io::{self, Write};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{Cell, Entry, Index, Table, packed};
use crate::analysis::Answers;
use crate::analysis::Finding;
use crate::datalog::RelationId;
use crate::datalog::value::Kind;
use crate::diagnostic::counted;
use crate::files::Project;
use crate::ir::{self, Printer};
use crate::report::code::{Code, Function, Sort};
use crate::report::drawing::{Graph, svg};
use crate::report::sources::SourceFiles;

/// What the page shows of every program.
pub const PAGE_RELATIONS: [&str; 15] = [
    "entry",
    "edge",
    "branch",
    "statement_text",
    "location",
    "def",
    "use",
    "def_use",
    "live_after",
    "idom",
    "direction",
    "interference",
    "shape",
    "shape_cause",
    "coarse_function",
];

/// Of a table.
const MOST_ROWS: usize = 20_000;

/// A function of more statements has only the names of its blocks in its graph.
const MOST_DRAWN: usize = 40;

/// Of source lines that no statement is on, so many in a row are shown.
const LONGEST_GAP: u32 = 400;

/// Of a source line, in characters.
const MOST_SHOWN: usize = 500;

/// With the statement that it has been made of.
type Line = (String, Option<usize>);

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    function: &'a Function<'a>,
    file: &'a str,
    /// Each with its number.
    source: Vec<(u32, String)>,
    /// By block. `None` for a folder of facts.
    ssa: Option<Vec<Vec<Line>>>,
    /// `None` if it is too large to lay out.
    graph: Option<String>,
}

/// The answers need [`PAGE_RELATIONS`]. `ssa` is their program in that form.
pub fn program_page(
    title: &str,
    answers: &Answers,
    ssa: Option<&ir::Program>,
    project: &Project,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut code = Code::of(answers);
    let mut files = SourceFiles::of(project);
    let sources = Vec::from_iter(code.functions.iter_mut().map(|function| source(function, &mut files)));
    let function_entry = |(at, (function, (file, _))): (usize, (&Function, &(&str, _)))| Entry {
        text: function.id.to_owned(),
        detail: format!(
            "{}, {}",
            file.rsplit('/').next().unwrap_or(file),
            counted(function.statements.len(), "statement")
        ),
        link: Some((Sort::Function, at, 0)),
    };
    let finding_entry = |Finding { file, line, check, message, stmt, .. }: Finding| Entry {
        text: message,
        link: code.place(answers.database.symbols().make(&stmt)),
        detail: if file.is_empty() {
            format!("{check}, {stmt}")
        } else {
            format!("{check}, {}:{line}", file.rsplit('/').next().unwrap_or(&file))
        },
    };
    let drawn =
        Vec::from_iter(crate::report::drawn(answers).flat_map(|file| file.outputs(answers.database.program)));
    let outputs = answers
        .analyzer
        .outputs
        .iter()
        .filter(|&&id| Some(id) != answers.analyzer.findings && !drawn.contains(&id));
    let index = Index {
        title: title.to_owned(),
        summary: answers.census().to_string(),
        functions: code.functions.iter().zip(&sources).enumerate().map(function_entry).collect(),
        findings: answers.findings().into_iter().flatten().map(finding_entry).collect(),
        tables: outputs.map(|&id| table(answers, &code, id)).collect(),
    };
    let pack = |(at, (function, (file, source))): (usize, (&Function, _))| {
        let ssa = ssa.map(|program| ssa_lines(function, &program.functions[at]));
        let graph = svg::bare(&Graph::cfg(function, function.statements.len() <= MOST_DRAWN)).ok();
        packed(&Shown { function, file, source, ssa, graph })
    };
    super::write(
        &index,
        &code.functions.par_iter().zip(sources).enumerate().map(pack).collect::<Vec<_>>(),
        out,
    )
}

/// The file that most of it is in, and its lines there. Statements of other files lose their lines.
fn source<'a>(function: &mut Function<'a>, files: &mut SourceFiles) -> (&'a str, Vec<(u32, String)>) {
    let counts = function.statements.iter().map(|statement| statement.file).counts();
    let file = counts.into_iter().map(|(file, count)| (count, file)).max().map_or("", |(_, file)| file);
    function
        .statements
        .iter_mut()
        .filter(|statement| statement.file != file)
        .for_each(|statement| statement.line = 0);
    let used = function
        .statements
        .iter()
        .map(|statement| statement.line)
        .filter(|&line| line > 0)
        .sorted()
        .dedup()
        .collect_vec();
    let (Some(&first), Some(&last)) = (used.first(), used.last()) else { return (file, Vec::new()) };
    // A function's heading comes before its first statement, and its brace after the last.
    let start = (first.saturating_sub(8).max(1)..first).rev().take_while(|&line| {
        files.line(file, line).is_some_and(|text| !text.is_empty() && !text.ends_with(b"}"))
    });
    let start = start.last().unwrap_or(first);
    let closing = (last..last.saturating_add(8))
        .find(|&line| files.line(file, line).is_some_and(|text| text.starts_with(b"}")));
    let is_closed = files.line(file, last).is_some_and(|text| text.ends_with(b"}") && first == last);
    let between = used
        .iter()
        .tuple_windows()
        .flat_map(|(&from, &to)| from..if to - from > LONGEST_GAP { from + 1 } else { to });
    let numbers = (start..first).chain(between).chain(last..=closing.filter(|_| !is_closed).unwrap_or(last));
    let shown = |number| {
        let line = String::from_utf8_lossy(files.line(file, number)?);
        Some((number, line.chars().take(MOST_SHOWN).collect()))
    };
    (file, numbers.filter_map(shown).collect())
}

/// SSA form keeps the reachable blocks and the order of their statements. What it adds comes after the parameters.
fn ssa_lines(function: &Function, renamed: &ir::Function) -> Vec<Vec<Line>> {
    let printer = Printer::new(renamed);
    let mut blocks = renamed.blocks.iter_enumerated();
    let lines = |block: &crate::report::code::Block| {
        let Some((id, new)) = (block.is_entry || block.parent.is_some()).then(|| blocks.next()).flatten()
        else {
            return Vec::new();
        };
        let mut old = block.statements.clone().peekable();
        let parameters =
            old.peeking_take_while(|&at| function.statements[at].opcode == "parameter").collect_vec();
        let added = std::iter::repeat_n(None, new.statements.len().saturating_sub(block.statements.len()));
        let origins = parameters.into_iter().map(Some).chain(added).chain(old.map(Some));
        new.statements
            .iter()
            .map(|statement| printer.statement(statement, id).to_string())
            .zip(origins)
            .collect()
    };
    function.blocks.iter().map(lines).collect()
}

fn table(answers: &Answers, code: &Code, id: RelationId) -> Table {
    let rules = answers.database.program;
    let mut rows = Vec::new();
    _ = code.listing.for_each_tuple(id, |tuple| {
        let cell = |(column, &value): (&crate::datalog::value::Column, _)| {
            let text = code.listing.text(column.kind, value).into_owned();
            match Some(value).filter(|_| column.kind == Kind::Symbol).and_then(|symbol| code.place(symbol)) {
                Some(link) => Cell::Linked(text, link),
                None => Cell::Text(text),
            }
        };
        rows.push(rules.columns_of(id).iter().zip(tuple).map(cell).collect());
        if rows.len() < MOST_ROWS { Ok(()) } else { Err(()) }
    });
    Table {
        name: rules.name_of(id).to_owned(),
        columns: rules.column_names(id),
        rows,
        size: answers.database.size(id),
    }
}
