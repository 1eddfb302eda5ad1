//! Writes relations as delimited text, in a form that reads back to the same tuples.

use std::io::{self, Write};
use std::path::PathBuf;

use itertools::Itertools;
use rayon::prelude::*;

use super::read::split_outside_brackets;
use super::{Format, Listing, compound};
use crate::datalog::program::RelationId;
use crate::datalog::store::chunks;
use crate::datalog::store::parallel;
use crate::datalog::value::{Column, Kind, Value};
use crate::diagnostic::Result;
use crate::files::Outputs;

impl Listing<'_> {
    pub fn write_files(&self, files: Vec<(RelationId, PathBuf, &Format)>, outputs: &Outputs) -> Result<()> {
        self.write_each(files, outputs, |relation, format, out| self.write(relation, format, out))
    }

    /// Writes each relation to its file, several at a time.
    pub(super) fn write_each<T: Sync>(
        &self,
        mut files: Vec<(RelationId, PathBuf, &T)>,
        outputs: &Outputs,
        fill: impl Fn(RelationId, &T, &mut dyn Write) -> io::Result<()> + Sync,
    ) -> Result<()> {
        files.sort_by_key(|&(relation, ..)| std::cmp::Reverse(self.database.size(relation)));
        let write = |(position, (relation, path, manner)): (usize, &(RelationId, PathBuf, &T))| {
            outputs.write(path, |out| fill(*relation, manner, out)).err().map(|error| (position, error))
        };
        let failures = files.iter().enumerate().par_bridge().filter_map(write);
        failures.min_by_key(|&(position, _)| position).map_or(Ok(()), |(_, error)| Err(error))
    }

    pub fn write(&self, relation: RelationId, format: &Format, out: &mut dyn Write) -> io::Result<()> {
        let columns = self.columns(relation);
        if format.headers {
            let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
            writeln!(out, "{}", if names.is_empty() { "()".into() } else { names.join(&format.delimiter) })?;
        }
        let Some((last, leading)) = columns.split_last() else {
            return out.write_all(if self.database.size(relation) > 0 { b"()\n" } else { b"" });
        };
        self.with_groups(relation, |groups| {
            let mut encoders = Vec::from_iter(
                (0..parallel::size())
                    .map(|_| (Encoder::new(self, format, leading.is_empty()), Vec::new(), Ok(()))),
            );
            let mut rest = &groups.rows[..];
            // Threads each turn a run of rows into text, which is then written in order.
            while !rest.is_empty() {
                let mut tuples_until_full = |_| {
                    let mut tuples = 0;
                    let rows = rest.iter().take_while_inclusive(|&&row| {
                        tuples += groups.table.row(row).1.parts().map(chunks::count).sum::<usize>();
                        tuples < RUN_TUPLES
                    });
                    rest.split_off(..rows.count()).unwrap_or_default()
                };
                let runs = Vec::from_iter((0..encoders.len()).map(&mut tuples_until_full));
                parallel::each(
                    &mut encoders,
                    runs.get(1).is_some_and(|run| !run.is_empty()),
                    |at, (encoder, text, outcome)| {
                        text.clear();
                        *outcome = groups.for_each(runs[at], |key, members| {
                            encoder.group(leading, key, last, members, text)
                        });
                    },
                );
                for (_, text, outcome) in &mut encoders {
                    std::mem::replace(outcome, Ok(()))?;
                    out.write_all(text)?;
                }
            }
            Ok(())
        })
    }
}

/// About how many tuples a thread turns into text at a time.
const RUN_TUPLES: usize = 1 << 14;

struct Encoder<'a> {
    listing: &'a Listing<'a>,
    format: &'a Format,
    quoting: csv_core::Writer,
    /// An empty field would then be a blank line.
    is_only_column: bool,
    /// The symbols that have been found to need no quotes.
    plain: fixedbitset::FixedBitSet,
}

impl<'a> Encoder<'a> {
    fn new(listing: &'a Listing<'a>, format: &'a Format, is_only_column: bool) -> Self {
        let quoting = csv_core::WriterBuilder::new().delimiter(format.delimiter.as_bytes()[0]).build();
        let plain = fixedbitset::FixedBitSet::with_capacity(listing.database.symbols().len());
        Encoder { listing, format, quoting, is_only_column, plain }
    }

    fn group(
        &mut self,
        leading: &[Column],
        key: &[Value],
        last: &Column,
        members: &[Value],
        text: &mut Vec<u8>,
    ) -> io::Result<()> {
        let start = text.len();
        for (&value, column) in key.iter().zip(leading) {
            self.field(column.kind, value, text)?;
            text.extend_from_slice(self.format.delimiter.as_bytes());
        }
        let shared = start..text.len();
        for (position, &member) in members.iter().enumerate() {
            if position > 0 {
                text.extend_from_within(shared.clone());
            }
            self.field(last.kind, member, text)?;
            text.push(b'\n');
        }
        Ok(())
    }

    #[inline]
    fn field(&mut self, kind: Kind, value: Value, out: &mut Vec<u8>) -> io::Result<()> {
        match kind {
            Kind::Symbol if self.plain.contains(value as usize) => {
                out.extend_from_slice(self.listing.database.symbols().get(value).as_bytes());
            }
            Kind::Number if !self.listing.database.context.is_wide() => {
                out.extend_from_slice(itoa::Buffer::new().format(value.cast_signed()).as_bytes())
            }
            _ => {
                let is_plain = self.encode(kind, value, out)?;
                if is_plain && kind == Kind::Symbol {
                    self.plain.insert(value as usize);
                }
            }
        }
        Ok(())
    }

    /// Says whether the text went out as it is.
    fn encode(&self, kind: Kind, value: Value, out: &mut Vec<u8>) -> io::Result<bool> {
        let Format { delimiter, rfc4180, quotes_all_text, .. } = self.format;
        let text = match kind {
            Kind::Compound(id) => {
                compound::print(id, value, &self.listing.database.context, *quotes_all_text).into()
            }
            _ => self.listing.text(kind, value),
        };
        let stays_whole = || {
            let line = format!("{text}{delimiter}");
            let mut fields = Vec::new();
            split_outside_brackets(&line, delimiter, &mut fields);
            matches!(kind, Kind::Compound(_)) && delimiter.contains(',') && fields == [&*text, ""]
        };
        if *rfc4180 {
            let is_text = matches!(kind, Kind::Symbol | Kind::Compound(_));
            if *quotes_all_text && is_text
                || self.quoting.should_quote(text.as_bytes())
                || self.is_only_column && text.trim().is_empty()
            {
                write!(out, "\"{}\"", text.replace('"', "\"\""))?;
                return Ok(false);
            }
        } else if text.contains(delimiter) && !stays_whole() || text.contains('\n') || text.ends_with('\r') {
            let cause = format!(
                "{:?} holds the delimiter or a line break; add `rfc4180=true` to the `.output`",
                &text[..text.floor_char_boundary(200)]
            );
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        out.extend_from_slice(text.as_bytes());
        Ok(true)
    }
}
