//! Finds the inputs, and keeps them in order in a temporary database, so that memory does not grow with them.

use std::ffi::OsString;
use std::fmt::Write;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension};
use walkdir::WalkDir;

use super::state::{Entry, failed};
use super::{Run, Shard};
use crate::diagnostic::{Error, Result};
use crate::frontend::Language;

pub struct Corpus(Connection);

pub struct Input {
    pub name: String,
    pub path: PathBuf,
    /// What an earlier run had for this name.
    pub earlier: Option<Entry>,
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Error {
        Error::new(format_args!("cannot keep the list of inputs in a temporary file: {cause}"))
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("it has only text")
}

/// The same file, spelled so that no spreadsheet takes it for a formula.
fn inert(path: &Path) -> PathBuf {
    let is_formula =
        path.as_os_str().as_encoded_bytes().first().is_some_and(|first| b"=+-@\t\r".contains(first));
    if is_formula { Path::new(".").join(path) } else { path.to_owned() }
}

/// Bytes that are not UTF-8 are written as `\xff`.
fn name_of(path: &Path) -> String {
    let mut name = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        name += chunk.valid();
        _ = write!(name, "{}", chunk.invalid().escape_ascii());
    }
    name
}

impl Corpus {
    pub fn new() -> Result<Corpus> {
        let connection = Connection::open("")?;
        connection.execute_batch(
            "PRAGMA journal_mode = OFF;
             CREATE TABLE input (name TEXT PRIMARY KEY, path TEXT) WITHOUT ROWID;
             CREATE TABLE entry (name TEXT PRIMARY KEY, json TEXT) WITHOUT ROWID;
             BEGIN;",
        )?;
        Ok(Corpus(connection))
    }

    /// Gives the number of files in folders that were skipped.
    pub fn find(&self, run: &Run, takes_all: bool) -> Result<usize> {
        let mut skipped = 0;
        let output = run.output.canonicalize().ok();
        let mut search = |path: &Path| {
            if !path.is_dir() {
                return self.add(path);
            }
            let is_output = |entry: &walkdir::DirEntry| {
                entry.depth() > 0
                    && entry.file_type().is_dir()
                    && (entry.file_name() == ".batch" || entry.path().canonicalize().ok() == output)
            };
            for found in
                WalkDir::new(path).follow_links(true).into_iter().filter_entry(|entry| !is_output(entry))
            {
                let is_known = |path: &Path| takes_all || Language::of(path).is_some();
                match &found {
                    Ok(entry) if entry.file_type().is_dir() => {}
                    Ok(entry) if is_known(entry.path()) => self.add(entry.path())?,
                    // What cannot be read gets a row that says so. A loop leads to nothing new.
                    Err(error)
                        if error.loop_ancestor().is_none()
                            && let Some(path) =
                                error.path().filter(|path| is_known(path) || path.is_dir()) =>
                    {
                        self.add(path)?
                    }
                    _ => skipped += 1,
                }
            }
            Ok(())
        };
        for path in &run.paths {
            path.symlink_metadata().map_err(failed(path))?;
            search(path)?;
        }
        run.lists.iter().try_for_each(|list| listed(list, &mut search))?;
        Ok(skipped)
    }

    fn add(&self, path: &Path) -> Result<()> {
        let path = inert(path);
        let raw = path.to_str().is_none().then(|| json(&path.as_os_str()));
        self.0.prepare_cached("INSERT OR IGNORE INTO input VALUES (?, ?)")?.execute((name_of(&path), raw))?;
        Ok(())
    }

    /// Gives a digest of all names, and how many are left.
    pub fn keep(&self, shard: Shard) -> Result<(String, usize)> {
        let mut all = String::new();
        let mut kept = 0;
        let mut last = String::new();
        while let Some(Input { name, .. }) = self.after(&last)? {
            all = super::digest([&all, &name]);
            if shard.has(&name) {
                kept += 1;
            } else {
                self.0.prepare_cached("DELETE FROM input WHERE name = ?")?.execute([&name])?;
            }
            last = name;
        }
        Ok((all, kept))
    }

    pub fn after(&self, name: &str) -> Result<Option<Input>> {
        let query = "SELECT name, path, json FROM input LEFT JOIN entry USING (name) WHERE name > ? ORDER BY name LIMIT 1";
        let row = self
            .0
            .prepare_cached(query)?
            .query_row([name], |row| <(String, Option<String>, Option<String>)>::try_from(row))
            .optional()?;
        Ok(row.map(|(name, raw, entry)| Input {
            path: raw
                .and_then(|raw| serde_json::from_str::<OsString>(&raw).ok())
                .map_or_else(|| name.clone().into(), PathBuf::from),
            earlier: entry.and_then(|entry| serde_json::from_str(&entry).ok()),
            name,
        }))
    }

    /// Replaces what was noted for its name.
    pub fn note(&self, entry: &Entry) -> Result<()> {
        self.0
            .prepare_cached("INSERT OR REPLACE INTO entry VALUES (?, ?)")?
            .execute((&entry.name, json(entry)))?;
        Ok(())
    }

    pub fn add_entry(&self, entry: &Entry) -> Result<()> {
        self.add(Path::new(&entry.name)).and_then(|()| self.note(entry))
    }

    /// Those of the inputs, in the order of their names.
    pub fn for_each_entry(&self, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let mut last = String::new();
        while let Some(Input { name, earlier, .. }) = self.after(&last)? {
            earlier.map_or(Ok(()), &mut visit)?;
            last = name;
        }
        Ok(())
    }
}

/// A path on each line, or each ended by a zero byte as `find -print0` writes them.
fn listed(list: &Path, visit: &mut impl FnMut(&Path) -> Result<()>) -> Result<()> {
    let file: Box<dyn io::Read> = if list == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(list).map_err(failed(list))?)
    };
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let start = reader.fill_buf().map_err(failed(list))?;
    if encoding_rs::Encoding::for_bom(start).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8) {
        return Err(Error::new(format_args!("{}:1: this is UTF-16; save the list as UTF-8", list.display())));
    }
    let end = if start.contains(&0) { 0 } else { b'\n' };
    for (number, line) in (1..).zip(reader.split(end)) {
        let line = String::from_utf8(line.map_err(failed(list))?).map_err(|_| {
            Error::new(format_args!(
                "{}:{number}: this path is not UTF-8; name its folder instead",
                list.display()
            ))
        })?;
        let paths = line.trim_start_matches('\u{feff}').split(|each| end != 0 && each == '\r');
        for path in paths.filter(|path| !path.trim().is_empty()) {
            // A name can start or end with a space, but an editor's stray one is more likely.
            visit(Path::new(if end == 0 || Path::new(path).exists() { path } else { path.trim() }))?;
        }
    }
    Ok(())
}
