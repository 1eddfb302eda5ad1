//! The lines of the files that locations point into.

use std::path::Path;

use rustc_hash::FxHashMap;

/// Each file is read when it is first asked for. One that cannot be read has no lines.
#[derive(Default)]
pub struct SourceFiles(FxHashMap<String, Vec<Vec<u8>>>);

impl SourceFiles {
    /// Counted from 1, and without the space at its end.
    pub fn line(&mut self, file: &str, number: u32) -> Option<&[u8]> {
        if !self.0.contains_key(file) {
            let path = Path::new(file);
            let is_readable = path
                .metadata()
                .is_ok_and(|about| about.is_file() && about.len() <= crate::files::MAX_FILE_BYTES);
            let bytes = is_readable.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
            let lines = bytes
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&bytes)
                .split_inclusive(|&byte| byte == b'\n');
            self.0.insert(file.to_owned(), lines.map(|line| line.trim_ascii_end().to_vec()).collect());
        }
        self.0[file].get(number.checked_sub(1)? as usize).map(Vec::as_slice)
    }
}
