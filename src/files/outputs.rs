//! Writes output files so that all of them appear, whole, or none does, and none takes the place of an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::project::{is_repository_data, own_place};
use super::read_log;
use super::staging::StagingFolder;
use crate::diagnostic::{Error, Result, counted};

/// What every [`Outputs`] of the process has yet to commit, so that a signal or a limit can take it back.
static ALL_PENDING: Mutex<Vec<Weak<Mutex<Pending>>>> = Mutex::new(Vec::new());

type Transaction = Box<dyn FnOnce() -> Result<()> + Send>;

#[derive(Default)]
struct Pending {
    /// Dropping one rolls it back.
    transactions: Vec<Transaction>,
    /// For each output, the file that holds its content until the commit.
    staged: IndexMap<PathBuf, PathBuf>,
    /// The output without which the others are not read.
    manifest: Option<PathBuf>,
    /// By the folder that each is in.
    folders: FxHashMap<PathBuf, StagingFolder>,
}

/// Output files in the making. Nothing is visible under its own name before [`Outputs::commit`].
pub struct Outputs {
    spared: FxHashSet<PathBuf>,
    pending: Arc<Mutex<Pending>>,
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::in_file(path, format_args!("cannot write the file: {cause}"))
}

impl Outputs {
    /// Outputs that will refuse to replace any of these files, or any that the process has read.
    pub fn sparing<'a>(files: impl IntoIterator<Item = &'a Path>) -> Self {
        let spared = files.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        let pending = Arc::default();
        let mut all = ALL_PENDING.lock().expect("no writer panics");
        all.retain(|each| each.strong_count() > 0);
        all.push(Arc::downgrade(&pending));
        Outputs { spared, pending }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.pending.lock().expect("no writer panics")
    }

    /// Fills a temporary file that will get the name `path`, making its folder if need be.
    pub fn write(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        // A device or a pipe must not be replaced. A folder fails here, before anything is committed.
        let is_special = fs::metadata(path).is_ok_and(|existing| !existing.is_file());
        let opened = if is_special { check_link(path).map(|()| path.to_owned()) } else { self.stage(path) }?;
        let write = || {
            let mut writer = BufWriter::with_capacity(1 << 16, File::options().write(true).open(opened)?);
            fill(&mut writer)?;
            writer.flush()
        };
        write().map_err(cannot_write(path))
    }

    /// As [`Outputs::write`], for the file through which readers find the others. It is absent while they are
    /// renamed, so not even a kill leaves a mixture of old and new files that can be read.
    pub(crate) fn write_manifest(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.write(path, fill)?;
        self.pending().manifest = Some(resolve(path).map_err(cannot_write(path))?);
        Ok(())
    }

    pub(crate) fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.spared.contains(&path) || read_log::has(&path))
    }

    pub(crate) fn check_is_no_input(&self, path: &Path) -> Result<()> {
        if self.is_input(path) { Err(replaces_input(path)) } else { Ok(()) }
    }

    pub(crate) fn before_commit(&self, transaction: impl FnOnce() -> Result<()> + Send + 'static) {
        self.pending().transactions.push(Box::new(transaction));
    }

    /// An empty file that will get the name `path`.
    pub(crate) fn stage(&self, path: &Path) -> Result<PathBuf> {
        check_link(path)?;
        self.check_is_no_input(path)?;
        let target = resolve(path).map_err(cannot_write(path))?;
        let folder = target.parent().unwrap_or(Path::new("."));
        crate::signals::clean_up_before_ending();

        let mut pending = self.pending();
        if pending.staged.contains_key(&target) {
            return Err(Error::in_file(path, "two outputs would be written to this file"));
        }
        if !pending.folders.contains_key(folder) {
            let staging = StagingFolder::within(folder).map_err(cannot_write(path))?;
            pending.folders.insert(folder.to_owned(), staging);
        }
        let file = pending.folders[folder].path().join(pending.staged.len().to_string());
        File::create_new(&file).map_err(cannot_write(path))?;
        pending.staged.insert(target, file.clone());
        Ok(file)
    }

    /// A warning, if the folder holds tables that are neither among these outputs nor inputs.
    pub(crate) fn other_tables_in(&self, folder: &Path) -> Option<String> {
        const SHOWN: usize = 5;
        let is_table = |path: &Path| path.extension().is_some_and(|end| end == "csv" || end == "facts");
        let is_output =
            |path: &Path| path.canonicalize().is_ok_and(|it| self.pending().staged.contains_key(&it));
        let present = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let others = present.filter(|path| is_table(path) && !is_output(path) && !self.is_input(path));
        let names =
            others.filter_map(|path| Some(path.file_name()?.display().to_string())).sorted().collect_vec();
        let shown = names.iter().take(SHOWN).map(String::as_str).chain((names.len() > SHOWN).then_some("…"));
        (!names.is_empty()).then(|| {
            format!(
                "warning: {}: this folder also holds {} that this run did not write: {}",
                folder.display(),
                counted(names.len(), "table"),
                shown.format(", ")
            )
        })
    }

    /// Gives every file its name. A signal waits until that is done.
    pub fn commit(self) -> Result<()> {
        let mut pending = self.pending();
        // An input may have been read since its output was staged, as the sources in a report are.
        pending.staged.keys().try_for_each(|target| self.check_is_no_input(target))?;
        pending.transactions.drain(..).try_for_each(|transaction| transaction())?;

        let manifest = pending.manifest.take().and_then(|path| pending.staged.shift_remove_entry(&path));
        if let Some((target, file)) = &manifest {
            _ = fs::rename(target, file.with_extension("old"));
        }
        for (target, file) in pending.staged.drain(..).chain(manifest) {
            fs::rename(file, &target).map_err(cannot_write(&target))?;
        }
        Ok(())
    }

    /// Takes back all that is not committed, for a process that is about to end. The locks stay held, so that no
    /// other thread starts a file meanwhile.
    pub(crate) fn abandon_all() {
        let all = ALL_PENDING.lock().expect("no writer panics");
        for pending in all.iter().filter_map(Weak::upgrade) {
            let mut guard = pending.lock().expect("no writer panics");
            *guard = Pending::default();
            std::mem::forget(guard);
            std::mem::forget(pending);
        }
        std::mem::forget(all);
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        // Under the lock, so that the process does not end in the middle of this or of `abandon_all`.
        if let Ok(mut pending) = self.pending.lock() {
            *pending = Pending::default();
        }
    }
}

pub(crate) fn replaces_input(path: &Path) -> Error {
    Error::in_file(path, "this output would replace an input; write it elsewhere")
}

/// Someone else's checkout can hold a link under the name of an output, such as `report.html`. So a link is
/// written through only if it stays within its own folder or the current one, or leads to a terminal or a pipe.
pub(crate) fn check_link(path: &Path) -> Result<()> {
    let (true, Ok(target), Some(link)) = (path.is_symlink(), path.canonicalize(), own_place(path)) else {
        return Ok(());
    };
    let folders = [link.parent().map(Path::to_owned), Path::new(".").canonicalize().ok()];
    let stays_within =
        |folder: &PathBuf| target.strip_prefix(folder).is_ok_and(|rest| !is_repository_data(rest));
    if folders.iter().flatten().any(stays_within) || [path, &link, &target].into_iter().any(super::is_stream)
    {
        return Ok(());
    }
    let cause = format!("this output is a link to {}; remove the link, or name that place", target.display());
    Err(Error::in_file(path, cause))
}

/// The place that writing to `path` would change, with links followed.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidFilename.into());
    };
    fs::create_dir_all(folder)?;
    path.canonicalize().or_else(|_| Ok(folder.canonicalize()?.join(name)))
}
