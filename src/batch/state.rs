//! The folder `.batch` in which a run keeps its state. It uses only whole files, renames and locks, so
//! machines can share it. docs/batch.md describes the format.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Shard;
use super::plan::{Plan, Settings};
use crate::diagnostic::{Error, Result};
use crate::files::Outputs;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    plan: T,
}

/// Which result an input has, and why that one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub key: String,
    pub content: String,
    /// A digest of what else the input's program depends on, if anything does and that could be found out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surroundings: Option<String>,
    pub settings: Settings,
}

pub struct State {
    folder: PathBuf,
    /// They are let go when the process ends, however it does.
    locks: Vec<File>,
}

pub fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::in_file(path, cause)
}

/// A link is refused, since a folder that came with someone else's files could lead anywhere by one.
pub fn open_to_append(path: &Path) -> Result<File> {
    if path.is_symlink() {
        return Err(Error::in_file(path, "this is a link, which `taclog batch` never makes; remove it"));
    }
    File::options().read(true).append(true).create(true).open(path).map_err(failed(path))
}

/// Whether a batch has written to the folder.
pub fn is_output(folder: &Path) -> bool {
    State::of(folder).folder.is_dir() || folder.join("summary.csv").is_file()
}

impl State {
    pub fn of(output: &Path) -> State {
        State { folder: output.join(".batch"), locks: Vec::new() }
    }

    /// A run of the whole corpus excludes all others, and one of a shard those of that shard.
    pub fn lock_for_run(&mut self, shard: Option<Shard>, waits: bool) -> Result<()> {
        fs::create_dir_all(self.folder.join("shards")).map_err(failed(&self.folder))?;
        self.lock(&self.folder.join("lock"), shard.is_some(), false)?;
        let shard = shard.unwrap_or(Shard::WHOLE);
        self.lock(&self.shard_file(shard, "lock"), false, waits)?;
        self.plan()?;
        let scratch = self.shard_file(shard, "scratch");
        _ = fs::remove_dir_all(&scratch);
        fs::create_dir_all(&scratch).map_err(failed(&scratch))
    }

    pub fn lock_for_merge(&mut self) -> Result<()> {
        self.lock(&self.folder.join("merge.lock"), false, true)
    }

    fn lock(&mut self, path: &Path, is_shared: bool, waits: bool) -> Result<()> {
        let file = open_to_append(path)?;
        let locked = if waits {
            file.lock().map_err(TryLockError::Error)
        } else if is_shared {
            file.try_lock_shared()
        } else {
            file.try_lock()
        };
        match locked {
            Ok(()) => self.locks.push(file),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::in_file(
                    self.folder.parent().unwrap_or(path),
                    "another `taclog batch` is working in this folder",
                ));
            }
            Err(TryLockError::Error(cause)) => {
                return Err(Error::in_file(path, format_args!("cannot lock the file: {cause}")));
            }
        }
        Ok(())
    }

    /// That of the latest run.
    pub fn plan(&self) -> Result<Option<Plan>> {
        let path = self.folder.join("plan.json");
        let text = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(failed(&path))?,
        };
        // One that a power cut has spoiled is made again by the next run.
        let Ok(Versioned::<serde_json::Value> { format, plan }) = serde_json::from_slice(&text) else {
            return Ok(None);
        };
        if format > FORMAT {
            return Err(Error::in_file(
                &path,
                format_args!("this has format {format}, which needs a later taclog"),
            ));
        }
        let plan: Plan = serde_json::from_value(plan).map_err(|cause| Error::in_file(&path, cause))?;
        match plan.tables.iter().find(|table| table.name.contains(['/', '\\', ':'])) {
            Some(table) => {
                Err(Error::in_file(&path, format_args!("{:?} is a path, and no relation's name", table.name)))
            }
            None => Ok(Some(plan)),
        }
    }

    pub fn set_plan(&self, plan: &Plan) -> Result<()> {
        write_whole(&self.folder.join("plan.json"), |out| {
            Ok(serde_json::to_writer_pretty(out, &Versioned { format: FORMAT, plan })?)
        })
    }

    pub fn result(&self, key: &str) -> PathBuf {
        let (first, rest) = key.split_at_checked(2).unwrap_or_default();
        self.folder.join("results").join(first).join(rest)
    }

    /// A finished shard has a `list` of its entries, after a line for its plan. One that is under way has a `journal`.
    pub fn shard_file(&self, shard: Shard, extension: &str) -> PathBuf {
        self.folder.join(format!("shards/{}-of-{}.{extension}", shard.number, shard.count))
    }

    /// The lists and journals of all runs, oldest first.
    pub fn histories(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder.join("shards"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut files = Vec::from_iter(
            files.filter(|path| path.extension().is_some_and(|end| end == "list" || end == "journal")),
        );
        files.sort_by_cached_key(|path| fs::metadata(path).and_then(|about| about.modified()).ok());
        files
    }
}

impl Plan {
    /// The first line of the lists that belong to it.
    pub fn mark(&self) -> String {
        serde_json::json!({ "settings": self.settings, "corpus": self.corpus }).to_string()
    }
}

pub fn lines(path: &Path) -> impl Iterator<Item = Vec<u8>> + use<> {
    File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok))
}

/// A line that a kill has cut short is no entry.
pub fn entries(path: &Path) -> impl Iterator<Item = Entry> + use<> {
    lines(path).filter_map(|line| serde_json::from_slice(&line).ok())
}

pub fn write_whole(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let outputs = Outputs::sparing([]);
    outputs.write(path, fill)?;
    outputs.commit()
}
