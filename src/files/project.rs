//! The part of the file system whose text taclog may show.
//!
//! An input names other files: its sources, its headers, its response files. Whoever wrote it may have named a
//! private one. So those are shown only if they lie in the project once their links are resolved.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::read_log;
use crate::diagnostic::{Error, Result, counted};

/// What marks the top of a repository. These can hold credentials and hooks, and never a source.
const REPOSITORY_DATA: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// The current folder, the inputs, the repositories that hold them, and the folders that the user has named.
pub struct Project {
    roots: FxHashSet<PathBuf>,
    source_roots: Vec<PathBuf>,
    left_out: Mutex<BTreeSet<PathBuf>>,
}

impl Project {
    pub fn new(inputs: &[PathBuf], source_roots: &[PathBuf]) -> Project {
        // An input that is a link does not bring its target into the project.
        let inputs = inputs.iter().filter_map(|input| own_place(input)).collect_vec();
        let folders =
            inputs.iter().filter_map(|input| if input.is_dir() { Some(&**input) } else { input.parent() });
        let mut roots: FxHashSet<PathBuf> = folders.unique().filter_map(repository_of).collect();
        let named = source_roots.iter().map(PathBuf::as_path).chain([Path::new(".")]);
        roots.extend(named.filter_map(|folder| folder.canonicalize().ok()));
        roots.extend(inputs);
        Project { roots, source_roots: source_roots.to_vec(), left_out: Mutex::default() }
    }

    /// That of a folder which taclog has written, perhaps for someone else.
    pub fn of_folder(folder: &Path) -> Project {
        Project::new(&Vec::from_iter(folder.canonicalize()), &[])
    }

    /// For a file of such a folder, which could be a link to anywhere.
    pub fn check_holds(&self, path: &Path) -> Result<()> {
        if path.exists() && !self.holds(path) {
            return Err(Error::in_file(
                path,
                "this lies outside its folder and the project; put a copy in its place",
            ));
        }
        Ok(())
    }

    /// Whether something exists at the path, and lies in the project.
    pub fn holds(&self, path: &Path) -> bool {
        let Ok(resolved) = path.canonicalize() else { return false };
        let innermost_root = resolved.ancestors().find(|folder| self.roots.contains(*folder));
        innermost_root
            .and_then(|root| resolved.strip_prefix(root).ok())
            .is_some_and(|rest| !is_repository_data(rest))
    }

    /// The source that an input calls `name`, if it may be shown. It is looked for in these folders, then in the
    /// current one, then in those that the user has named.
    pub fn find_source<'a>(
        &'a self,
        name: &Path,
        folders: impl IntoIterator<Item = &'a Path>,
    ) -> Option<PathBuf> {
        let folders =
            folders.into_iter().chain([Path::new("")]).chain(self.source_roots.iter().map(PathBuf::as_path));
        let found = folders.map(|folder| folder.join(name)).filter(|path| path.is_file()).collect_vec();
        let shown = found.iter().find(|path| self.holds(path));
        // Even one that is not shown must not be replaced by an output.
        read_log::note(shown.or(found.first())?);
        if shown.is_none() {
            self.left_out.lock().expect("nothing panics with it").insert(found[0].clone());
        }
        shown.cloned()
    }

    /// One line on all the sources that [`Project::find_source`] has left out.
    pub fn warning(&self) -> Option<String> {
        let left_out = self.left_out.lock().expect("nothing panics with it");
        let first = left_out.first()?.display();
        let subject = match left_out.len() - 1 {
            0 => format!("{first} lies"),
            more => format!("{first} and {} lie", counted(more, "more source")),
        };
        Some(format!("warning: {subject} outside the project and will not be shown; {}", Project::WAY_OUT))
    }

    pub const WAY_OUT: &str = "--source-root DIR adds a folder to the project";
}

/// The absolute path of a file, or of the link itself if it is one.
pub(super) fn own_place(path: &Path) -> Option<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => Some(Path::new(".").join(folder).canonicalize().ok()?.join(name)),
        _ => path.canonicalize().ok(),
    }
}

/// A repository of the settings in the home folder is nobody's project.
fn repository_of(folder: &Path) -> Option<PathBuf> {
    let top = folder.ancestors().find(|top| REPOSITORY_DATA.iter().any(|name| top.join(name).exists()))?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    home.is_none_or(|home| !home.starts_with(top)).then(|| top.to_owned())
}

pub(super) fn is_repository_data(path: &Path) -> bool {
    path.iter().any(|part| REPOSITORY_DATA.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// A path as the user would write it from the current folder: relative if it lies within that, and else absolute.
pub fn from_here(path: &Path) -> PathBuf {
    let whole = path.canonicalize().unwrap_or_else(|_| without_dots(path));
    let here = Path::new(".").canonicalize().unwrap_or_default();
    whole.strip_prefix(here).map_or_else(|_| whole.clone(), Path::to_owned)
}

/// For a path that does not exist here, so that its links cannot be resolved.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
