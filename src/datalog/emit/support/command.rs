//! A `main` with the options, files and output of `taclog run`.

use std::fs;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::tables::{Cell, Table, Tables};

/// An `.input` or an `.output`.
#[derive(Clone, Copy)]
pub struct File {
    /// As in the rule file.
    pub relation: &'static str,
    /// `None` for standard input or output.
    pub name: Option<&'static str>,
    /// The names of the columns.
    pub columns: &'static [&'static str],
    /// Between fields.
    pub delimiter: &'static str,
    /// Whether the first row has the columns' names.
    pub headers: bool,
    /// Whether fields are quoted.
    pub rfc4180: bool,
    /// For each column, its place in a row that is read. If empty, the rows have just the columns.
    pub places: &'static [usize],
}

impl File {
    /// With tabs and no header.
    pub const PLAIN: File = File {
        relation: "",
        name: None,
        columns: &[],
        delimiter: "\t",
        headers: false,
        rfc4180: false,
        places: &[],
    };
}

/// What a program reads, writes and prints the size of.
pub struct Directives {
    /// Its `.input`s.
    pub inputs: &'static [File],
    /// Its `.output`s.
    pub outputs: &'static [File],
    /// The relations of its `.printsize`s.
    pub sizes: &'static [&'static str],
}

/// Takes `-F DIR` and `-D DIR`.
pub fn main<I: Default + Tables, O: Tables>(directives: &Directives, run: fn(I) -> O) -> ExitCode {
    let Some([facts, output]) = folders() else {
        eprintln!("usage: [-F FACT_FOLDER] [-D OUTPUT_FOLDER]");
        return ExitCode::from(2);
    };
    panic::set_hook(Box::new(|_| {}));
    let job = || {
        let mut inputs = I::default();
        for file in directives.inputs {
            read(file, &facts, inputs.table(file.relation).expect("it is an input"))?;
        }
        write_all(directives, &facts, &output, &mut run(inputs))
    };
    let outcome = panic::catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|cause| {
        Err(cause
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(cause.downcast_ref::<&str>().copied())
            .unwrap_or("a rule failed")
            .into())
    });
    outcome.map_err(|cause| eprintln!("error: {cause}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn folders() -> Option<[PathBuf; 2]> {
    let mut folders = <[PathBuf; 2]>::default();
    let mut arguments = std::env::args_os().skip(1);
    while let Some(argument) = arguments.next() {
        let options =
            [("--fact-dir", 0), ("--output-dir", 1), ("-F", 0), ("-D", 1), ("--jobs", 2), ("-j", 2)];
        let (attached, which) = options
            .iter()
            .find_map(|(option, which)| Some((argument.to_str()?.strip_prefix(option)?, *which)))?;
        let value = if attached.is_empty() {
            arguments.next()?
        } else {
            attached.strip_prefix('=').unwrap_or(attached).into()
        };
        folders.get_mut(which).into_iter().for_each(|folder| *folder = value.clone().into());
    }
    Some(folders)
}

fn read(file: &File, folder: &Path, table: &mut dyn Table) -> Result<(), String> {
    let path = file.name.map_or("<stdin>".into(), |name| folder.join(name));
    let text = if file.name.is_some() { fs::read_to_string(&path) } else { io::read_to_string(io::stdin()) };
    let text = text.map_err(|cause| format!("{}: cannot read the file: {cause}", path.display()))?;
    let mut rest = text.trim_start_matches('\u{feff}');
    let mut line = 1;
    let arity = table.arity();
    let wanted = file.places.iter().max().map_or(arity, |last| last + 1);
    let mut header_is_due = file.headers;
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let failed = move |cause: &str| {
            format!(
                "{}:{line}: {cause}",
                file.name.map_or("<stdin>".into(), |name| folder.join(name)).display()
            )
        };
        let row = take_row(&mut rest, file, wanted, &mut fields)
            .ok_or_else(|| failed("a quote in this row is never closed"))?;
        line += 1 + if file.rfc4180 { row.matches('\n').count() } else { 0 };
        let is_blank = row.trim().is_empty() && arity > 0;
        if is_blank && (file.rfc4180 || fields.len() != wanted) || std::mem::take(&mut header_is_due) {
            continue;
        }
        if arity > 0
            && (fields.len() < wanted
                || file.places.is_empty() && fields[wanted..].iter().any(|field| !field.is_empty()))
        {
            return Err(failed(&format!("this row has {} columns, but {wanted} are expected", fields.len())));
        }
        let mut chosen = [""; 12];
        (0..arity).for_each(|column| chosen[column] = &fields[*file.places.get(column).unwrap_or(&column)]);
        match table.add(&chosen) {
            Err((column, ty)) if !is_blank => {
                return Err(failed(&format!(
                    "{:?} is not a {ty}, which column `{}` holds",
                    chosen[column], file.columns[column]
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Gives the row's text. `None` if it ends inside quotes.
fn take_row<'t>(
    rest: &mut &'t str,
    file: &File,
    wanted: usize,
    fields: &mut Vec<std::borrow::Cow<'t, str>>,
) -> Option<&'t str> {
    let mut is_quoted = false;
    let end = rest.bytes().position(|byte| {
        is_quoted ^= file.rfc4180 && byte == b'"';
        byte == b'\n' && !is_quoted
    });
    let (row, after) = end.map_or((*rest, ""), |end| (&rest[..end], &rest[end + 1..]));
    let row = row.strip_suffix('\r').unwrap_or(row);
    *rest = after;
    let has_brackets =
        !file.rfc4180 && file.delimiter.contains(',') && row.split(file.delimiter).count() > wanted;
    let is_open = |text: &str| {
        if file.rfc4180 {
            text.matches('"').count() % 2 == 1
        } else {
            has_brackets && text.matches(['[', '(']).count() > text.matches([']', ')']).count()
        }
    };
    fields.clear();
    let mut start = 0;
    for end in row.match_indices(file.delimiter).map(|(at, _)| at).chain([row.len()]) {
        let field = &row[start..end];
        if end == row.len() || !is_open(field) {
            let inside =
                field.strip_prefix('"').and_then(|field| field.strip_suffix('"')).filter(|_| file.rfc4180);
            fields.push(inside.map_or(field.into(), |inside| inside.replace("\"\"", "\"").into()));
            start = end + file.delimiter.len();
        }
    }
    (!is_quoted).then_some(row)
}

fn text_of(file: &File, table: &dyn Table) -> Result<String, String> {
    let mut rows = Vec::from_iter(table.rows());
    let mut text = String::new();
    rows.sort_unstable();
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            text += if column > 0 { file.delimiter } else { "" };
            let is_record = |field: &str| {
                file.delimiter.contains(',') && field.starts_with(['[', '$']) && field.ends_with([']', ')'])
            };
            match cell {
                Cell::Text(field) if file.rfc4180 => text += &format!("\"{}\"", field.replace('"', "\"\"")),
                Cell::Text(field)
                    if field.contains(file.delimiter) && !is_record(field)
                        || field.contains('\n')
                        || field.ends_with('\r') =>
                {
                    return Err(format!(
                        "{field:?} holds the delimiter or a line break; add `rfc4180=true` to the `.output`"
                    ));
                }
                _ => text += &cell.text(),
            }
        }
        text += if row.is_empty() { "()\n" } else { "\n" };
    }
    Ok(text)
}

/// No file gets its name until all have been written.
fn write_all(
    directives: &Directives,
    facts: &Path,
    folder: &Path,
    outputs: &mut dyn Tables,
) -> Result<(), String> {
    let prints_all = folder == Path::new("-");
    let mut printed = String::new();
    let mut files = Vec::new();
    let inputs = Vec::from_iter(
        directives.inputs.iter().filter_map(|file| facts.join(file.name?).canonicalize().ok()),
    );
    for file in directives.outputs {
        let rows = text_of(file, outputs.table(file.relation).expect("it is an output"))?;
        let header =
            if file.headers || prints_all { file.columns.join(file.delimiter) + "\n" } else { String::new() };
        match file.name.filter(|_| !prints_all).map(|name| folder.join(name)) {
            Some(path) if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) => {
                return Err(format!(
                    "{}: this output would replace an input; write it elsewhere",
                    path.display()
                ));
            }
            Some(path) => files.push((
                path.with_file_name(format!(".output{}-{}", std::process::id(), files.len())),
                path,
                header + &rows,
            )),
            None => {
                printed += &format!(
                    "---------------\n{}\n{header}===============\n{rows}===============\n",
                    file.relation
                )
            }
        }
    }
    for name in directives.sizes {
        printed += &format!("{name}\t{}\n", outputs.table(name).expect("it is an output").size());
    }
    let failed =
        |path: &Path, cause: io::Error| format!("{}: cannot write the file: {cause}", path.display());
    let stage = |(staged, path, text): &(PathBuf, PathBuf, String)| {
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(staged, text))
            .map_err(|cause| failed(path, cause))
    };
    let commit = |(staged, path, _): &(PathBuf, PathBuf, String)| {
        fs::rename(staged, path).map_err(|cause| failed(path, cause))
    };
    let written = files.iter().try_for_each(stage).and_then(|()| files.iter().try_for_each(commit));
    files.iter().for_each(|(staged, ..)| _ = fs::remove_file(staged));
    written?;
    match io::stdout().write_all(printed.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot print the results: {cause}"))
        }
        _ => Ok(()),
    }
}
