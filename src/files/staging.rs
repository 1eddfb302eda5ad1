//! The hidden folder in which outputs wait for their names. Its owner holds a lock in it, so a later run can tell
//! the folder of a process that was killed from that of one still at work, and remove it.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

const PREFIX: &str = ".taclog-staged";
const LOCK: &str = "lock";

/// An owner takes its lock well within this time.
const SETUP_TIME: Duration = Duration::from_secs(60);

/// It is removed when it is dropped.
pub struct StagingFolder {
    // The lock is closed first, since a network file system cannot remove the folder of an open file.
    _lock: File,
    folder: TempDir,
}

impl StagingFolder {
    /// Also removes those that earlier runs have left there.
    pub fn within(parent: &Path) -> io::Result<StagingFolder> {
        remove_abandoned(parent);
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let unlocked = folder.path().join("unlocked");
        let lock = File::create_new(&unlocked)?;
        // Where the file system has no locks, no other run can take this one either.
        _ = lock.try_lock();
        fs::rename(unlocked, folder.path().join(LOCK))?;
        Ok(StagingFolder { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            continue;
        }
        let path = entry.path();
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            _ = fs::remove_file(path);
        } else if is_abandoned(&path) {
            _ = fs::remove_dir_all(path);
        }
    }
}

fn is_abandoned(folder: &Path) -> bool {
    let lock = folder.join(LOCK);
    if lock.symlink_metadata().is_ok_and(|about| about.is_file()) {
        return File::options().write(true).open(lock).is_ok_and(|lock| lock.try_lock().is_ok());
    }
    let age = folder.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age > SETUP_TIME)
}
