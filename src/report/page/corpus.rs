//! The data of a batch's page, from its `summary.csv` and `finding.csv`.

use std::cmp::Reverse;
use std::path::Path;

use csv::StringRecord;
use indicatif::HumanCount;
use itertools::Itertools;

use super::{Cell, Index, Table};
use crate::diagnostic::counted;
use crate::diagnostic::{Error, Result};
use crate::files::Project;

/// The columns of a summary before those of the relations.
const FIXED: [&str; 5] = ["input", "status", "seconds", "peak_mib", "message"];

/// Of the table of inputs, and of the others.
const MOST_INPUTS: usize = 200_000;
const MOST_ROWS: usize = 20_000;
const SLOWEST: usize = 20;

fn table<R: IntoIterator<Item = impl ToString>>(
    name: &str,
    columns: &[&str],
    rows: impl IntoIterator<Item = R>,
) -> Table {
    let rows = Vec::from_iter(
        rows.into_iter().map(|row| row.into_iter().map(|cell| Cell::Text(cell.to_string())).collect()),
    );
    Table {
        name: name.into(),
        columns: columns.iter().map(|&column| column.into()).collect(),
        size: rows.len(),
        rows,
    }
}

/// Visits the rows, and gives the header.
fn read(path: &Path, mut visit: impl FnMut(StringRecord)) -> Result<StringRecord> {
    let failed = |cause: csv::Error| {
        let line = cause.position().map_or(1, csv::Position::line);
        Error::new(format_args!(
            "{}:{line}: cannot read the table: {cause}; `taclog merge` writes it again",
            path.display()
        ))
    };
    Project::of_folder(path.parent().unwrap_or(path)).check_holds(path)?;
    let mut reader = csv::Reader::from_path(path).map_err(failed)?;
    reader
        .records()
        .try_for_each(|row| row.map(&mut visit))
        .and_then(|()| reader.headers().cloned())
        .map_err(failed)
}

/// A message without the place that it starts with, so that those of different inputs can be equal.
fn cause(row: &StringRecord) -> &str {
    let rest = row[4]
        .strip_prefix(&row[0])
        .map(|rest| rest.trim_start_matches(|each: char| each == ':' || each.is_ascii_digit()));
    rest.unwrap_or(&row[4]).trim_start()
}

/// The page of a folder that `taclog batch` has written, and a line that sums it up.
pub fn corpus_page(folder: &Path) -> Result<(Vec<u8>, String)> {
    let path = folder.join("summary.csv");
    let mut rows = Vec::new();
    let header = read(&path, |row| rows.push(row))?;
    if !header.iter().take(FIXED.len()).eq(FIXED) {
        let columns = FIXED.join(",");
        return Err(Error::new(format_args!(
            "{}:1: the header does not start with {columns}; `taclog merge` writes it again",
            path.display()
        )));
    }
    let (columns, number) =
        (Vec::from_iter(&header), |row: &StringRecord, at: usize| row[at].parse().unwrap_or(0.0f64));

    let by_status = rows
        .iter()
        .into_group_map_by(|row| &row[1])
        .into_iter()
        .sorted_by_key(|&(status, _)| (status != "ok", status))
        .collect_vec();
    let status = |(status, rows): &(&str, Vec<&StringRecord>)| {
        let seconds = rows.iter().map(|row| number(row, 2)).sum::<f64>();
        let peak = rows.iter().map(|row| number(row, 3)).fold(0.0, f64::max);
        [status.to_string(), rows.len().to_string(), format!("{seconds:.3}"), peak.to_string()]
    };
    let total = |at: usize| {
        let sizes =
            rows.iter().map(|row| (number(row, at), &row[0])).filter(|&(size, _)| size > 0.0).collect_vec();
        let (most, input) =
            sizes.iter().copied().rev().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let sum = sizes.iter().fold(0.0, |sum, (size, _)| sum + size);
        [columns[at].to_owned(), sum.to_string(), sizes.len().to_string(), most.to_string(), input.to_owned()]
    };
    let failures = rows.iter().filter(|row| &row[1] != "ok").into_group_map_by(|row| cause(row)).into_iter();
    let failures = failures.sorted_by_key(|(cause, rows)| (Reverse(rows.len()), *cause)).take(MOST_ROWS);
    let slowest = rows.iter().sorted_by(|a, b| number(b, 2).total_cmp(&number(a, 2))).take(SLOWEST);
    let mut tables = vec![
        table("Statuses", &["status", "inputs", "seconds", "highest peak_mib"], by_status.iter().map(status)),
        table(
            "Totals",
            &["relation", "rows", "inputs with any", "most", "in"],
            (FIXED.len()..columns.len()).map(total),
        ),
        table(
            "Errors",
            &["inputs", "cause", "first in"],
            failures.map(|(cause, rows)| [rows.len().to_string(), cause.into(), rows[0][0].into()]),
        ),
        table("Slowest", &FIXED[..4], slowest.map(|row| row.iter().take(4))),
    ];
    if columns.contains(&"finding") {
        let mut checks = std::collections::BTreeMap::<String, usize>::new();
        let mut findings = Vec::new();
        let mut size = 0;
        let header = read(&folder.join("finding.csv"), |row| {
            *checks.entry(row.get(1).unwrap_or("").to_owned()).or_default() += 1;
            findings.extend((size < MOST_ROWS).then_some(row));
            size += 1;
        })?;
        tables.push(table(
            "Checks",
            &["check", "findings"],
            checks.into_iter().map(|(check, count)| [check, count.to_string()]),
        ));
        tables.push(Table { size, ..table("Findings", &Vec::from_iter(&header), &findings) });
    }
    tables.push(Table { size: rows.len(), ..table("Inputs", &columns, rows.iter().take(MOST_INPUTS)) });

    let statuses =
        by_status.iter().map(|(status, rows)| format!(", {} {status}", HumanCount(rows.len() as u64)));
    let summary = format!("{}{}", counted(rows.len(), "input"), statuses.format(""));
    let index = Index {
        title: folder.display().to_string(),
        summary,
        functions: Vec::new(),
        findings: Vec::new(),
        tables,
    };
    let mut page = Vec::new();
    super::write(&index, &[], &mut page).expect("memory takes what is written");
    Ok((page, index.summary))
}
