//! One set of rules over a corpus, each file a program of its own.
//!
//! A driver hands inputs to worker processes. Each result is a file of its own, named by a hash of all that
//! went into it, so one that exists is whole and current. Merging turns those into a CSV file for each relation.

mod corpus;
mod driver;
mod merge;
mod plan;
mod process;
mod record;
mod slurm;
mod state;
mod tally;
mod worker;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use merge::merge;
pub use slurm::Submitted;
pub use state::is_output;
pub use tally::Tally;

use crate::analysis::Analyzer;
use crate::diagnostic::{Error, Result};
use crate::frontend;
use crate::signals::{self, Defer};

/// What is done to each input.
pub struct Job {
    /// The rules.
    pub analyzer: Analyzer,
    /// How the inputs are read.
    pub reading: frontend::Options,
    /// The folders of the corpus. Each belongs to the project of the inputs within it.
    pub folders: Vec<PathBuf>,
    /// The only function to give rows of.
    pub function: Option<String>,
    /// Whether the facts are kept too.
    pub with_facts: bool,
    /// Files beside the rules and their inputs on which results depend.
    pub libraries: Vec<PathBuf>,
    /// For each input.
    pub timeout: Option<Duration>,
    /// For each input, in bytes.
    pub max_memory: Option<u64>,
}

/// Which inputs, and where their results go.
pub struct Run {
    /// Files, and folders to search.
    pub paths: Vec<PathBuf>,
    /// Files that list more of those. `-` is standard input.
    pub lists: Vec<PathBuf>,
    /// The folder of the results.
    pub output: PathBuf,
    /// The part of the corpus to do, which is then not merged.
    pub shard: Option<Shard>,
    /// Whether to wait for another run of the same shard to end, instead of failing.
    pub waits: bool,
    /// Whether inputs that have failed are tried again.
    pub retry: bool,
    /// How many processes analyze at once.
    pub workers: usize,
    /// The arguments with which this executable calls [`Job::serve`] for the same job.
    pub worker_arguments: Vec<std::ffi::OsString>,
}

/// One of the parts into which the names of a corpus fall, written `I/N` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// The most that a corpus can have.
    pub const MOST: u32 = 100_000;
    const WHOLE: Shard = Shard { number: 1, count: 1 };

    fn has(self, name: &str) -> bool {
        let hash = blake3::hash(name.as_bytes());
        u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("it has 32")) % u64::from(self.count) + 1
            == u64::from(self.number)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let numbers = text.split_once('/').and_then(|(number, count)| {
            Some(Shard { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        let is_valid =
            |shard: &Shard| (1..=shard.count).contains(&shard.number) && shard.count <= Shard::MOST;
        numbers
            .filter(is_valid)
            .ok_or(format!("expected I/N, with I from 1 to N and N at most {}", Shard::MOST))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// Set by Ctrl-C, by a request to terminate, or by a failure that ends the run.
#[derive(Clone)]
struct Stop(Arc<AtomicBool>);

impl Stop {
    fn on_signals() -> Stop {
        Stop(signals::defer(Defer::Always))
    }

    fn set(&self) {
        self.0.store(true, Relaxed);
    }

    fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::new("interrupted")) } else { Ok(()) }
    }
}

/// 128 bits that stand for these parts, in hexadecimal.
fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = blake3::Hasher::new();
    parts.into_iter().for_each(|part| {
        _ = hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref())
    });
    hasher.finalize().to_hex()[..32].to_owned()
}

fn digest_of_file(path: &std::path::Path) -> std::io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(std::fs::File::open(path)?)?.finalize().to_hex()[..32].to_owned())
}

/// Writes a message to standard error, if that is still there.
fn tell(message: impl fmt::Display) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "{}", crate::report::printable(&message.to_string()));
}
