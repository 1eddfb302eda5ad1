//! The files that the process has read, or that an input names as its own, so that no output replaces one.
//!
//! Readers far apart add to it: of programs, headers, rules, facts, libraries and the sources that a report shows.
//! It is kept only once [`start`] has been called, so it does not grow in a program that uses the library.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashSet;

static LOG: Mutex<Option<Log>> = Mutex::new(None);

#[derive(Default)]
struct Log {
    /// Links are resolved only when an output exists that could be one of these.
    as_named: FxHashSet<PathBuf>,
    resolved: FxHashSet<PathBuf>,
}

fn log() -> MutexGuard<'static, Option<Log>> {
    LOG.lock().expect("nothing panics with it")
}

/// Starts an empty log.
pub fn start() {
    *log() = Some(Log::default());
}

pub fn note(path: &Path) {
    if let Some(log) = log().as_mut() {
        log.as_named.insert(path.to_owned());
    }
}

/// Whether the log has a file, whose path holds no link.
pub fn has(resolved: &Path) -> bool {
    log().as_mut().is_some_and(|log| {
        log.resolved.extend(log.as_named.drain().filter_map(|path| path.canonicalize().ok()));
        log.resolved.contains(resolved)
    })
}
