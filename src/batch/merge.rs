//! Results to a summary and a CSV file for each relation, in the order of the inputs' names.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::corpus::Corpus;
use super::plan::{Plan, Table, TableKind};
use super::record::{Record, Status};
use super::state::{self, State};
use super::{Shard, Stop, Tally};
use crate::diagnostic::{Error, Result};
use crate::facts::{Fact, inert_path};
use crate::files::Outputs;

const SUMMARY: &str = "summary.csv";
const SUMMARY_COLUMNS: [&str; 5] = ["input", "status", "seconds", "peak_mib", "message"];

/// Merges the shards of the latest run in a folder. If `is_partial`, it takes what is done so far.
pub fn merge(output: &Path, is_partial: bool) -> Result<Tally> {
    let mut state = State::of(output);
    let corpus = Corpus::new()?;
    let plan = state
        .plan()?
        .ok_or_else(|| Error::in_file(output, "no `taclog batch` has written to this folder"))?;
    state.lock_for_merge()?;
    let shards = (1..=plan.shards).map(|number| Shard { number, count: plan.shards });
    let is_finished = |&shard: &Shard| {
        !state.shard_file(shard, "journal").exists()
            && state::lines(&state.shard_file(shard, "list")).next() == Some(plan.mark().into_bytes())
    };
    let unfinished = Vec::from_iter(shards.clone().filter(|shard| !is_finished(shard)));
    if !unfinished.is_empty() && !is_partial {
        let names = unfinished
            .iter()
            .take(20)
            .map(Shard::to_string)
            .chain((unfinished.len() > 20).then(|| "…".into()))
            .join(", ");
        let help = "run them with the same command, or merge what is done with --partial";
        return Err(Error::in_file(
            output,
            format_args!(
                "these shards are not finished, or had other inputs, rules or options: {names}\n{help}"
            ),
        ));
    }
    let files = if unfinished.is_empty() {
        shards.map(|shard| state.shard_file(shard, "list")).collect()
    } else {
        state.histories()
    };
    let entries = files.into_iter().flat_map(|path| state::entries(&path));
    entries.filter(|entry| entry.settings == plan.settings).try_for_each(|entry| corpus.add_entry(&entry))?;
    write(output, &state, &plan, &corpus, !unfinished.is_empty(), &Stop::on_signals())
}

impl Table {
    fn path(&self, output: &Path) -> Option<PathBuf> {
        match self.kind {
            TableKind::Output => Some(output.join(format!("{}.csv", self.name))),
            TableKind::Fact => Some(output.join(format!("facts/{}.csv", self.name))),
            TableKind::Size => None,
        }
    }
}

fn spared(plan: &Plan) -> Outputs {
    Outputs::sparing(plan.spared.iter().map(Path::new))
}

/// The files that a merge would replace, with links resolved. It fails if one is an input of the rules, so that a run
/// does not find that out at its end.
pub fn existing_targets(output: &Path, plan: &Plan) -> Result<Vec<PathBuf>> {
    let outputs = spared(plan);
    let paths = plan.tables.iter().filter_map(|table| table.path(output)).chain([output.join(SUMMARY)]);
    let checked = paths.map(|path| outputs.check_is_no_input(&path).map(|()| path.canonicalize().ok()));
    checked.flatten_ok().collect()
}

/// Readers mistake columns whose names differ only in case, so a later one gets a suffix.
fn header<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut taken: Vec<String> = Vec::new();
    for name in names {
        let mut candidates =
            std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}_{number}")));
        taken.extend(candidates.find(|new| !taken.iter().any(|old| old.eq_ignore_ascii_case(new))));
    }
    taken.join(",") + "\n"
}

fn field(text: &str) -> String {
    if csv_core::Writer::new().should_quote(text.as_bytes()) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text.to_owned()
    }
}

struct Target {
    path: PathBuf,
    out: BufWriter<File>,
}

impl Target {
    fn new(outputs: &Outputs, path: PathBuf, header: &str) -> Result<Target> {
        let file = File::options().write(true).open(outputs.stage(&path)?).map_err(state::failed(&path))?;
        let mut target = Target { path, out: BufWriter::with_capacity(1 << 16, file) };
        target.write(|out| out.write_all(header.as_bytes())).map(|()| target)
    }

    fn write(&mut self, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
        fill(&mut self.out)
            .map_err(|cause| Error::in_file(&self.path, format_args!("cannot write the file: {cause}")))
    }
}

pub fn write(
    output: &Path,
    state: &State,
    plan: &Plan,
    corpus: &Corpus,
    is_partial: bool,
    stop: &Stop,
) -> Result<Tally> {
    let outputs = spared(plan);
    let mut tally = Tally::new(plan);
    let open = |table: &Table| {
        let header = header(["input"].into_iter().chain(table.columns.iter().map(String::as_str)));
        table.path(output).map(|path| Target::new(&outputs, path, &header)).transpose()
    };
    let mut targets: Vec<Option<Target>> = plan.tables.iter().map(open).try_collect()?;
    let sized = Vec::from_iter(
        plan.tables.iter().take_while(|table| table.kind != TableKind::Fact).map(|table| table.name.as_str()),
    );
    let mut summary = Target::new(
        &outputs,
        output.join(SUMMARY),
        &header(SUMMARY_COLUMNS.into_iter().chain(sized.iter().copied()).chain(["unmodelled"])),
    )?;

    corpus.for_each_entry(|entry| {
        stop.check()?;
        let Some((record, file)) = Record::open(&state.result(&entry.key)) else {
            let lost = || {
                Error::in_file(
                    output,
                    format_args!("the result of {:?} is lost; run `taclog batch` again", entry.name),
                )
            };
            return if is_partial { Ok(()) } else { Err(lost()) };
        };
        let name = field(&entry.name);
        let mut file = BufReader::new(file);
        for ((table, target), &(_, bytes)) in plan.tables.iter().zip(&mut targets).zip(&record.tables) {
            let Some(target) = target.as_mut().filter(|_| bytes > 0) else { continue };
            let own_file = (table.kind == TableKind::Fact && table.name == Fact::Location.name())
                .then(|| inert_path(&entry.name));
            let rows = file.by_ref().take(bytes);
            target.write(|out| match own_file.filter(|own| *own != record.file) {
                Some(own) => copy_locations(rows, &entry.name, [&record.file, &own], out),
                None => copy_rows(rows, &name, table.columns.is_empty(), out),
            })?;
        }
        tally.add(&entry.name, &record);
        summary.write(|out| summary_row(&entry.name, &record, sized.len(), out))
    })?;
    targets
        .iter_mut()
        .flatten()
        .chain([&mut summary])
        .try_for_each(|target| target.write(|out| out.flush()))?;
    let others = [output, &output.join("facts")].map(|folder| outputs.other_tables_in(folder));
    outputs.commit()?;
    others.into_iter().flatten().for_each(super::tell);
    Ok(tally)
}

fn summary_row(name: &str, record: &Record, sizes: usize, out: &mut impl Write) -> io::Result<()> {
    let peak = record.peak_bytes.map(|bytes| bytes.div_ceil(1 << 20));
    let message = record.message(name);
    let message =
        if message.starts_with(['=', '+', '-', '@']) { format!("error: {message}") } else { message };
    write!(
        out,
        "{},{},{:.4},{},{}",
        field(name),
        record.status,
        record.seconds,
        peak.iter().format(""),
        field(&message)
    )?;
    if record.status != Status::Ok {
        return writeln!(out, "{}", ",".repeat(sizes + 1));
    }
    writeln!(
        out,
        ",{}",
        record.tables.iter().take(sizes).map(|&(rows, _)| rows).chain([record.unmodelled]).format(",")
    )
}

/// Puts the input's field before each row.
fn copy_rows(
    mut rows: impl BufRead,
    name: &str,
    has_no_columns: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut line = Vec::new();
    let mut is_in_quotes = false;
    while rows.read_until(b'\n', &mut line)? > 0 {
        if !is_in_quotes {
            out.write_all(name.as_bytes())?;
            out.write_all(if has_no_columns { b"\n" } else { b"," })?;
        }
        out.write_all(if has_no_columns { b"" } else { &line })?;
        is_in_quotes ^= line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        line.clear();
    }
    Ok(())
}

/// The same for `location`, where the result was made from a copy of the input under another name.
fn copy_locations(
    rows: impl Read,
    name: &str,
    [theirs, own]: [&str; 2],
    out: &mut impl Write,
) -> io::Result<()> {
    for row in csv::ReaderBuilder::new().has_headers(false).from_reader(rows).records() {
        let row = row?;
        let fields = row
            .iter()
            .enumerate()
            .map(|(column, text)| if column == 1 && text == theirs { own } else { text });
        writeln!(out, "{}", [name].into_iter().chain(fields).map(field).format(","))?;
    }
    Ok(())
}
