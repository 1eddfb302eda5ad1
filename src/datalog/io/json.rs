//! Relations as JSON: a list of tuples. A tuple or a record is a list or an object, nil is `null`, and a
//! branch is a string with its text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::value::RawValue;

use super::{Listing, compound};
use crate::datalog::program::RelationId;
use crate::datalog::value::context::Context;
use crate::datalog::value::{Column, CompoundForm, Kind, NIL, Value};
use crate::diagnostic::Problem;

/// Each level is scanned again for those inside it.
const MAX_DEPTH: usize = 2000;

pub fn read(text: &str, columns: &[Column], context: &Context) -> Result<Vec<Value>, Problem> {
    let rows: Vec<&RawValue> = serde_json::from_str(text).map_err(|cause| {
        let line_start: usize =
            text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        let at = line_start + cause.column().saturating_sub(1);
        Problem::new(at..at, format!("this is not a JSON list of tuples: {cause}"))
    })?;
    let reader = Reader { text, context };
    let mut values = Vec::new();
    for row in rows {
        values.extend(if columns.is_empty() { vec![0] } else { reader.fields(row, columns, 0)? });
    }
    Ok(values)
}

struct Reader<'a> {
    text: &'a str,
    context: &'a Context,
}

impl Reader<'_> {
    fn problem(&self, json: &RawValue, cause: String) -> Problem {
        let start = json.get().as_ptr().addr() - self.text.as_ptr().addr();
        Problem::new(start..start + json.get().len(), cause)
    }

    fn fields(&self, json: &RawValue, columns: &[Column], depth: usize) -> Result<Vec<Value>, Problem> {
        let by_name = |mut named: BTreeMap<String, _>| {
            columns
                .iter()
                .map(|column| named.remove(&column.name))
                .collect::<Option<_>>()
                .filter(|_| named.is_empty())
        };
        let parts: Option<Vec<&RawValue>> = match json.get().starts_with('{') {
            true => serde_json::from_str(json.get()).ok().and_then(by_name),
            false => serde_json::from_str(json.get()).ok(),
        };
        let Some(parts) = parts.filter(|parts| parts.len() == columns.len()) else {
            let names = itertools::join(columns.iter().map(|column| &column.name), ", ");
            return Err(self.problem(json, format!("expected a list or an object of exactly these: {names}")));
        };
        parts.into_iter().zip(columns).map(|(part, column)| self.value(part, column, depth)).collect()
    }

    fn value(&self, json: &RawValue, column: &Column, depth: usize) -> Result<Value, Problem> {
        let string: Option<String> =
            json.get().starts_with('"').then(|| serde_json::from_str(json.get()).ok()).flatten();
        let value = match (column.kind, &string) {
            (Kind::Symbol, text) => text.as_ref().map(|text| self.context.symbols.make(text)),
            (Kind::Compound(_), Some(text)) => {
                return compound::parse(column, text, self.context)
                    .map_err(|cause| self.problem(json, cause));
            }
            (Kind::Compound(id), None) if self.context.compounds[id].form == CompoundForm::Record => {
                match json.get() {
                    "null" => Some(NIL),
                    _ if depth == MAX_DEPTH => return Err(self.problem(json, too_deep())),
                    _ => Some(self.context.records.make(&self.fields(
                        json,
                        &self.context.compounds[id].branches[0].fields,
                        depth + 1,
                    )?)),
                }
            }
            // JSON has no number for infinity.
            (Kind::Float, Some(text)) => self.context.parse_numeric(Kind::Float, text),
            (kind, _) => self.context.parse_numeric(kind, json.get()),
        };
        value.ok_or_else(|| {
            self.problem(json, format!("this is not a `{}`, which `{}` holds", column.type_name, column.name))
        })
    }
}

fn too_deep() -> String {
    format!("in JSON, records cannot nest deeper than the limit of {MAX_DEPTH}")
}

impl Listing<'_> {
    pub fn write_json(&self, relation: RelationId, has_objects: bool, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = Writer { context: &self.database.context, has_objects, out };
        let mut separator = "";
        writer.out.write_all(b"[")?;
        self.for_each_tuple(relation, |tuple| {
            writer.out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            writer.fields(self.columns(relation), tuple, 0)
        })?;
        out.write_all(b"]\n")
    }
}

struct Writer<'a> {
    context: &'a Context,
    has_objects: bool,
    out: &'a mut dyn Write,
}

impl Writer<'_> {
    fn fields(&mut self, columns: &[Column], values: &[Value], depth: usize) -> io::Result<()> {
        self.out.write_all(if self.has_objects { b"{" } else { b"[" })?;
        for (position, (column, &value)) in columns.iter().zip(values).enumerate() {
            self.out.write_all(if position > 0 { b", " } else { b"" })?;
            if self.has_objects {
                write!(self.out, "\"{}\": ", column.name)?;
            }
            self.value(column.kind, value, depth)?;
        }
        self.out.write_all(if self.has_objects { b"}" } else { b"]" })
    }

    fn value(&mut self, kind: Kind, value: Value, depth: usize) -> io::Result<()> {
        let context = self.context;
        match kind {
            Kind::Float if !context.float(value).is_finite() => {
                write!(self.out, "\"{}\"", context.numeric_text(kind, value))
            }
            Kind::Number | Kind::Unsigned | Kind::Float => {
                write!(self.out, "{}", context.numeric_text(kind, value))
            }
            Kind::Symbol => Ok(serde_json::to_writer(&mut self.out, context.symbols.get(value))?),
            Kind::Compound(id) if context.compounds[id].form != CompoundForm::Record => {
                Ok(serde_json::to_writer(&mut self.out, &compound::print(id, value, context, false))?)
            }
            Kind::Compound(id) => match context.compounds[id].open(value, &context.records) {
                None => self.out.write_all(b"null"),
                Some(_) if depth == MAX_DEPTH => Err(io::Error::other(too_deep())),
                Some((branch, values)) => self.fields(&branch.fields, values, depth + 1),
            },
        }
    }
}
