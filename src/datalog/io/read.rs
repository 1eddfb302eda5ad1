//! Parses delimited text into tuples. A field that does not fit the relation is an error that points at it.

use std::ops::Range;

use super::{Channel, Format, clean, compound};
use crate::datalog::value::context::Context;
use crate::datalog::value::number::WordSize;
use crate::datalog::value::{Column, Kind, Symbols, Value};
use crate::diagnostic::{Problem, Source};

/// Which field of a row is wrong, and why.
pub type FieldError = (usize, String);

/// How many fields a row has.
#[derive(Clone, Copy)]
pub struct Width {
    pub fields: usize,
    /// Whether the first row may have more. The others then have as many as that.
    pub is_least: bool,
    /// Whether all are symbols, so that a row of empty ones is no blank line.
    pub is_all_text: bool,
}

/// The tuples, one after another in each list. `symbol_order` is a wish, as for [`clean::tuples`].
pub fn tuples(
    source: &Source,
    input: &Channel,
    columns: &[Column],
    symbol_order: Option<&[usize]>,
    context: &mut Context,
) -> Result<Vec<Vec<Value>>, Problem> {
    if columns.is_empty() {
        return Ok(Vec::from_iter(source.text.lines().nth(input.format.headers.into()).map(|_| vec![0])));
    }
    let places = input.places.clone().unwrap_or_else(|| (0..columns.len()).collect());
    let width = Width {
        fields: places.iter().max().map_or(0, |last| last.saturating_add(1)),
        is_least: input.places.is_some() || input.names_delimiter,
        is_all_text: columns.iter().all(|column| column.kind == Kind::Symbol),
    };
    let header =
        source.text.lines().next().filter(|_| input.format.headers && input.places.is_none()).unwrap_or("");
    let named = |column: &Column| {
        header
            .split(&input.format.delimiter)
            .position(|name| name.trim().trim_matches('"').eq_ignore_ascii_case(&column.name))
    };
    if let Some(found) =
        columns.iter().map(named).collect::<Option<Vec<_>>>().filter(|found| *found != places)
    {
        let found = itertools::join(found, ":");
        context.warn(format!("{}:1: columns are read by their places, but the header has another order; `columns=\"{found}\"` follows it", source.name));
    }
    if input.places.is_none()
        && let Some(lists) = clean::tuples(&source.text, &input.format, columns, symbol_order, context)
    {
        return Ok(lists);
    }
    let mut values = Vec::new();
    let found = read_rows(&source.text, 0, &input.format, width, |fields| {
        for (&place, column) in places.iter().zip(columns) {
            values.push(column.read(fields[place], context).map_err(|cause| (place, cause))?);
        }
        Ok(())
    })?;
    if found > width.fields && input.places.is_none() {
        context.warn(format!(
            "{}:1: only the first {} of {found} columns are read; `columns` says which are meant",
            source.name, width.fields
        ));
    }
    Ok(vec![values])
}

impl Column {
    #[inline]
    pub fn read(&self, field: &str, context: &mut Context) -> Result<Value, String> {
        match self.kind {
            Kind::Compound(_) => compound::parse(self, field, context),
            kind if context.is_wide() && kind != Kind::Symbol => {
                context.parse_numeric(kind, field.trim()).ok_or_else(|| self.misfit(field, context.word_size))
            }
            _ => self.read_primitive(field, &mut context.symbols),
        }
    }

    /// For 32-bit words.
    #[inline]
    pub fn read_primitive(&self, field: &str, symbols: &mut Symbols) -> Result<Value, String> {
        let kind = self.kind;
        if kind == Kind::Symbol {
            return Ok(symbols.intern(field));
        }
        if kind == Kind::Number
            && let Ok(number) = field.parse::<i32>()
        {
            return Ok(number.cast_unsigned());
        }
        kind.parse_narrow(field.trim()).ok_or_else(|| self.misfit(field, WordSize::Bits32))
    }

    #[cold]
    fn misfit(&self, field: &str, word_size: WordSize) -> String {
        let kind = self.kind;
        let fault = if field.trim().parse::<i128>().is_ok() { "out of range for" } else { "not" };
        let hint = match field {
            _ if field.trim().eq_ignore_ascii_case(&self.name) => {
                "; a header needs `headers=true`, and no line above it"
            }
            _ if field.starts_with('"') => "; quotes need `rfc4180=true`",
            _ => "",
        };
        format!(
            "{:?} is {fault} a {word_size}-bit {kind}, which column `{}` holds{hint}",
            &field[..field.floor_char_boundary(80)],
            self.name
        )
    }
}

/// Hands each row from byte `start` on to `take`. Gives the number of fields that they had.
pub fn read_rows(
    text: &str,
    start: usize,
    format: &Format,
    mut width: Width,
    mut take: impl FnMut(&[&str]) -> Result<(), FieldError>,
) -> Result<usize, Problem> {
    let (mut header_is_due, Width { fields: wanted, is_all_text, .. }) = (format.headers, width);
    let mut row = |fields: &[&str], at: Range<usize>| {
        if std::mem::take(&mut header_is_due) {
            return Ok(());
        }
        if !is_all_text && fields.iter().all(|field| field.is_empty()) {
            return Ok(());
        }
        // Quotes make a field longer than its text, so in a quoted row only the row is marked.
        let place = |field: usize| {
            let start = at.start
                + fields[..field].iter().map(|field| field.len() + format.delimiter.len()).sum::<usize>();
            if format.rfc4180 && text[at.clone()].contains('"') {
                at.clone()
            } else {
                start..start + fields[field].len()
            }
        };
        if fields.len() != width.fields || width.is_least {
            let filled = fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
            if std::mem::take(&mut width.is_least) {
                width.fields = width.fields.max(filled);
            }
            if fields.len() < wanted || filled > width.fields {
                let cause = miscounted(&text[at.clone()], fields.len(), width.fields, format);
                return Err(Problem::new(
                    if filled > width.fields { place(width.fields) } else { at },
                    cause,
                ));
            }
        }
        take(fields).map_err(|(field, cause)| Problem::new(place(field), cause))
    };
    if format.rfc4180 {
        return quoted_rows(text, start, format.delimiter.as_bytes()[0], row).map(|()| width.fields);
    }
    let mut fields = Vec::new();
    let mut line_start = start;
    while line_start < text.len() {
        let length = memchr::memchr(b'\n', &text.as_bytes()[line_start..]).unwrap_or(text.len() - line_start);
        let line = &text[line_start..line_start + length];
        let line = line.strip_suffix('\r').unwrap_or(line);
        split(line, &format.delimiter, &mut fields);
        if fields.len() > wanted && format.delimiter.contains(',') {
            split_outside_brackets(line, &format.delimiter, &mut fields);
        }
        if is_all_text && fields.len() == wanted || !line.trim().is_empty() {
            row(&fields, line_start..line_start + line.len())?;
        }
        line_start += length + 1;
    }
    Ok(width.fields)
}

#[inline]
fn split<'t>(line: &'t str, delimiter: &str, fields: &mut Vec<&'t str>) {
    fields.clear();
    let &[byte] = delimiter.as_bytes() else { return fields.extend(line.split(delimiter)) };
    let mut start = 0;
    for (at, _) in line.bytes().enumerate().filter(|&(_, other)| other == byte) {
        fields.push(&line[start..at]);
        start = at + 1;
    }
    fields.push(&line[start..]);
}

/// The commas of a record or a branch do not end its field.
pub fn split_outside_brackets<'t>(line: &'t str, delimiter: &str, fields: &mut Vec<&'t str>) {
    fields.clear();
    let mut start = 0;
    let mut depth = 0usize;
    let mut in_quotes = false;
    let mut is_escaped = false;
    for (at, character) in line.char_indices() {
        match character {
            _ if at < start || std::mem::take(&mut is_escaped) => {}
            '\\' if in_quotes => is_escaped = true,
            '"' if in_quotes || depth > 0 && line[..at].trim_end().ends_with(['[', '(', ',']) => {
                in_quotes = !in_quotes
            }
            _ if in_quotes => {}
            '[' => depth += 1,
            '(' if line[start..].starts_with(['$', '[']) => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 && line[at..].starts_with(delimiter) => {
                fields.push(&line[start..at]);
                start = at + delimiter.len();
            }
            _ => {}
        }
    }
    fields.push(&line[start..]);
}

fn quoted_rows(
    text: &str,
    start: usize,
    delimiter: u8,
    mut row: impl FnMut(&[&str], Range<usize>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader =
        builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(&text.as_bytes()[start..]);
    let mut record = csv::StringRecord::new();
    let mut from = start;
    while reader.read_record(&mut record).map_err(|cause| Problem::new(from..from, cause.to_string()))? {
        let to = start + reader.position().byte() as usize;
        let written = text[from..to].trim_start_matches(['\r', '\n']);
        let at = to - written.len()..to - written.len() + written.trim_end_matches(['\r', '\n']).len();
        // The reader takes the end of the file for a closing quote, and would swallow every later row.
        if to == text.len() && ends_within_quotes(written, delimiter) {
            return Err(Problem::new(at, "a quote in this row is never closed"));
        }
        if !written.trim().is_empty() {
            row(&record.iter().collect::<smallvec::SmallVec<[&str; 8]>>(), at)?;
        }
        from = to;
    }
    Ok(())
}

/// Whether a line end after the row would be part of its last field. A quote within a field opens nothing.
fn ends_within_quotes(row: &str, delimiter: u8) -> bool {
    let with_next_row = format!("{row}\nnext");
    let mut builder = csv::ReaderBuilder::new();
    let reader =
        builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(with_next_row.as_bytes());
    reader.into_byte_records().count() < 2
}

fn miscounted(line: &str, found: usize, wanted: usize, format: &Format) -> String {
    let separators = [("\t", "tabs"), (",", "commas"), (";", "semicolons"), ("|", "bars"), (" ", "spaces")];
    let cause = format!(
        "this row has {found} column{}, but {wanted} are expected",
        if found == 1 { "" } else { "s" }
    );
    match separators.iter().find(|(separator, _)| found == 1 && line.split(separator).count() == wanted) {
        Some((separator, name)) => {
            format!(
                "{cause}; it is separated by {name}, not by {:?}, so `.input` needs `delimiter={separator:?}`",
                format.delimiter
            )
        }
        None => cause,
    }
}
