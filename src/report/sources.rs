//! The lines of the files that locations point into.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::files::{self, Project};

/// Each file is read when it is first asked for. One that cannot be read, or lies outside the project, has no lines.
pub struct SourceFiles<'p> {
    project: &'p Project,
    lines: FxHashMap<String, Vec<Vec<u8>>>,
}

impl<'p> SourceFiles<'p> {
    pub fn of(project: &'p Project) -> Self {
        SourceFiles { project, lines: FxHashMap::default() }
    }

    /// Counted from 1, and without the space at its end.
    pub fn line(&mut self, file: &str, number: u32) -> Option<&[u8]> {
        if !self.lines.contains_key(file) {
            let found = self.project.find_source(Path::new(file), []);
            let bytes = found.and_then(|path| files::read_source_bytes(&path)).unwrap_or_default();
            let lines = bytes
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&bytes)
                .split_inclusive(|&byte| byte == b'\n');
            self.lines.insert(file.to_owned(), lines.map(|line| line.trim_ascii_end().to_vec()).collect());
        }
        self.lines[file].get(number.checked_sub(1)? as usize).map(Vec::as_slice)
    }
}
