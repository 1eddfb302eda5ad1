//! Response files: `@FILE` on a compiler's command line stands for the words in that file.

use std::path::{Path, PathBuf};

use crate::diagnostic::Source;
use crate::files::Project;

const MAX_FILES: usize = 1000;
const MAX_BYTES: u64 = 16 << 20;

/// Reads the response files of one command.
pub struct ResponseFiles<'a> {
    /// Where the compiler runs. Names start from there, also within a response file.
    folder: &'a Path,
    may_read: &'a dyn Fn(&Path) -> bool,
    bytes: u64,
    pub read: Vec<PathBuf>,
}

impl<'a> ResponseFiles<'a> {
    pub fn new(folder: &'a Path, may_read: &'a dyn Fn(&Path) -> bool) -> Self {
        ResponseFiles { folder, may_read, bytes: 0, read: Vec::new() }
    }

    /// The words, of which none then starts with `@`.
    pub fn expand(&mut self, mut words: Vec<String>) -> Result<Vec<String>, String> {
        let mut expanded = Vec::new();
        words.reverse();
        while let Some(word) = words.pop() {
            match word.strip_prefix('@') {
                Some(name) => words.extend(self.words_in(name)?.into_iter().rev()),
                None => expanded.push(word),
            }
        }
        Ok(expanded)
    }

    fn words_in(&mut self, name: &str) -> Result<Vec<String>, String> {
        let path = self.folder.join(name);
        let Some(about) = path.metadata().ok().filter(|about| about.is_file()) else {
            return Err(format!("the response file `@{name}` is not there; run the build, which writes it"));
        };
        if !(self.may_read)(&path) {
            return Err(format!(
                "the response file `@{name}` lies outside the project; {}",
                Project::WAY_OUT
            ));
        }
        self.bytes += about.len();
        if self.read.len() == MAX_FILES || self.bytes > MAX_BYTES {
            return Err(format!(
                "at `@{name}`, its response files pass the limit of {MAX_FILES} files or 16 MiB"
            ));
        }
        let source = Source::read(&path).map_err(|error| format!("`@{name}`: {}", error.in_brief().0))?;
        self.read.push(path);
        Ok(split(&source.text))
    }
}

/// As GCC does it, and unlike a shell: there are no comments, and a backslash escapes within single quotes too.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        if quote.is_none() && (character.is_ascii_whitespace() || character == '\x0b') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match character {
            '\\' => word.extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ => word.push(character),
        }
    }
    words.extend(word);
    words
}
