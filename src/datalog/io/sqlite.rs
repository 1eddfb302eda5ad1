//! Relations as tables of an SQLite database, which may hold other tables too.

use std::path::Path;

use itertools::Itertools;
use rusqlite::types::{self, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::Listing;
use crate::datalog::program::RelationId;
use crate::datalog::value::context::Context;
use crate::datalog::value::{Column, Kind, Value};
use crate::diagnostic::{Error, Result};
use crate::files::{self, Outputs};

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// From a table or a view, whose columns are taken in order.
pub fn read(path: &Path, table: &str, columns: &[Column], context: &mut Context) -> Result<Vec<Value>> {
    let failed = |cause: rusqlite::Error| {
        Error::in_file(path, format_args!("cannot read the table `{table}`: {cause}"))
    };
    files::read_log::note(path);
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(failed)?;
    let is_souffles = is_written_by_souffle(&connection, table).map_err(failed)?;
    let mut query = connection.prepare(&format!("SELECT * FROM {}", quoted(table))).map_err(failed)?;
    if query.column_count() != columns.len().max(1) {
        let cause = format!(
            "the table `{table}` has {} columns, but the relation has {}",
            query.column_count(),
            columns.len()
        );
        return Err(Error::in_file(path, cause));
    }
    let mut rows = query.raw_query();
    let mut values = Vec::new();
    for number in 1.. {
        let Some(row) = rows.next().map_err(failed)? else { break };
        values.extend(columns.is_empty().then_some(0));
        for (position, column) in columns.iter().enumerate() {
            let value = match row.get_ref(position).map_err(failed)? {
                ValueRef::Text(bytes) if let Ok(text) = str::from_utf8(bytes) => column.read(text, context),
                ValueRef::Integer(word) if is_souffles => souffle_word(word, column, context),
                ValueRef::Integer(word) if context.is_wide() && column.kind == Kind::Unsigned => {
                    Ok(context.of_word(word.cast_unsigned()))
                }
                ValueRef::Integer(number) => column.read(&number.to_string(), context),
                ValueRef::Real(float) => column.read(&float.to_string(), context),
                _ => Err(format!("column `{}` is null, or neither text nor a number", column.name)),
            };
            values.push(value.map_err(|cause| {
                Error::in_file(path, format_args!("table `{table}`, row {number}: {cause}"))
            })?);
        }
    }
    Ok(values)
}

/// Soufflé writes a view of the relation's name, over a table with `_` before that name and a table of symbols.
fn is_written_by_souffle(connection: &Connection, view: &str) -> rusqlite::Result<bool> {
    let count = "SELECT count(*) FROM sqlite_master WHERE type = 'view' AND name = ?1 COLLATE NOCASE
        OR type = 'table' AND name COLLATE NOCASE IN ('_' || ?1, '__SymbolTable')";
    connection.query_row(count, [view], |row| Ok(row.get::<_, i64>(0)? == 3))
}

/// Soufflé stores each value but a symbol as its own word of 32 or 64 bits, read as a signed number.
///
/// The database does not say which size that is. A 64-bit word that fits 32 bits would be a float below 1e-314 or a
/// NaN, or an unsigned number past our range, so such a word is taken to have 32.
fn souffle_word(word: i64, column: &Column, context: &mut Context) -> Result<Value, String> {
    match (column.kind, i32::try_from(word)) {
        (Kind::Compound(_), _) => Err(format!(
            "Soufflé has stored only its own number for the record in column `{}`; have it write a text file",
            column.name
        )),
        (Kind::Float, Ok(bits)) => column.read(&f32::from_bits(bits.cast_unsigned()).to_string(), context),
        (Kind::Float, Err(_)) => column.read(&f64::from_bits(word.cast_unsigned()).to_string(), context),
        (Kind::Unsigned, Ok(bits)) if !context.is_wide() => Ok(bits.cast_unsigned()),
        (Kind::Unsigned, _) => column.read(&word.cast_unsigned().to_string(), context),
        _ => column.read(&word.to_string(), context),
    }
}

impl Listing<'_> {
    /// Replaces these tables, in a transaction that is committed with the other outputs.
    pub fn write_tables(&self, path: &Path, tables: &[(RelationId, &str)], outputs: &Outputs) -> Result<()> {
        let name = path.to_owned();
        let failed = move |cause: rusqlite::Error| {
            Error::in_file(&name, format_args!("cannot write the database: {cause}"))
        };
        files::check_link(path)?;
        let opened = if path.exists() { path.to_owned() } else { outputs.stage(path)? };
        let connection =
            Connection::open_with_flags(opened, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(&failed)?;
        connection.execute_batch("BEGIN EXCLUSIVE").map_err(&failed)?;
        tables
            .iter()
            .try_for_each(|&(relation, table)| self.write_table(&connection, relation, table))
            .map_err(&failed)?;
        outputs.before_commit(move || connection.execute_batch("COMMIT").map_err(failed));
        Ok(())
    }

    fn write_table(&self, connection: &Connection, relation: RelationId, name: &str) -> rusqlite::Result<()> {
        let columns = self.columns(relation);
        let table = quoted(name);
        let find =
            "SELECT type FROM sqlite_master WHERE name = ?1 COLLATE NOCASE AND type IN ('table', 'view')";
        if let Some(sort) = connection.query_row(find, [name], |row| row.get::<_, String>(0)).optional()? {
            connection.execute_batch(&format!("DROP {sort} {table}"))?;
        }
        let declare = |column: &Column| match column.kind {
            Kind::Number | Kind::Unsigned => quoted(&column.name) + " INTEGER",
            Kind::Float => quoted(&column.name) + " REAL",
            Kind::Symbol | Kind::Compound(_) => quoted(&column.name) + " TEXT",
        };
        let declarations = if columns.is_empty() {
            "holds INTEGER DEFAULT 1".into()
        } else {
            columns.iter().map(declare).join(", ")
        };
        connection.execute_batch(&format!("CREATE TABLE {table} ({declarations})"))?;
        let values = if columns.is_empty() {
            "DEFAULT VALUES".into()
        } else {
            format!("VALUES ({})", columns.iter().map(|_| "?").join(", "))
        };
        let context = &self.database.context;
        let mut insertion = connection.prepare(&format!("INSERT INTO {table} {values}"))?;
        self.for_each_tuple(relation, |tuple| {
            let field = |(column, &value): (&Column, &Value)| match column.kind {
                Kind::Number | Kind::Unsigned
                    if let Ok(whole) = i64::try_from(context.whole(column.kind, value)) =>
                {
                    types::Value::from(whole)
                }
                // As text it would become a float. Its word is what Soufflé stores too.
                Kind::Unsigned => context.word(value).cast_signed().into(),
                // SQLite would make null of a NaN.
                Kind::Float if !context.float(value).is_nan() => context.float(value).into(),
                kind => self.text(kind, value).into_owned().into(),
            };
            insertion.execute(rusqlite::params_from_iter(columns.iter().zip(tuple).map(field))).map(drop)
        })
    }
}
