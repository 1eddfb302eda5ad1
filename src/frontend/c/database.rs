//! `compile_commands.json`: which files a build compiles, and with which flags. Nothing in it is ever run.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::{Input, Job};
use crate::diagnostic::{Error, Result, Source};

/// The flags that change what a file means and take a value, joined to them or as the next word.
const WITH_VALUE: [&str; 10] =
    ["-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot", "--sysroot"];

/// The starts of the others. The rest could write files or run programs, and mean nothing here.
const ALONE: [&str; 20] = [
    "-std=",
    "-ansi",
    "-nostdinc",
    "-O",
    "-pthread",
    "-m32",
    "-m64",
    "-march=",
    "-msse",
    "-mavx",
    "-fsigned-char",
    "-funsigned-char",
    "-fshort-enums",
    "-fms-extensions",
    "-ffreestanding",
    "-fgnu89-inline",
    "-fcommon",
    "-fPIC",
    "-fpic",
    "-ffast-math",
];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub fn is_database(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("compile_commands.json"))
}

fn meaningful(words: Vec<String>) -> Vec<String> {
    let (mut words, mut flags) = (words.into_iter().skip(1), Vec::new());
    while let Some(word) = words.next() {
        if WITH_VALUE.contains(&word.as_str()) {
            // A compiler reads more flags from a word that starts with `@`.
            let value =
                words.next().map(|value| if value.starts_with('@') { format!("./{value}") } else { value });
            flags.extend(value.into_iter().flat_map(|value| [word.clone(), value]));
        } else if word.starts_with("-X") || word == "-include-pch" {
            words.next();
        } else if WITH_VALUE.iter().chain(&ALONE).any(|start| word.starts_with(start)) {
            flags.push(word);
        }
    }
    flags
}

/// A job for each C file, and how many files of other languages there are. A file that is listed twice keeps
/// its first flags.
pub fn read(path: &Path, more_flags: &[String]) -> Result<(Vec<Job<'static>>, usize)> {
    let source = Source::read(path)?;
    let entries: Vec<Entry> = serde_json::from_str(&source.text).map_err(|cause| {
        Error::new(format_args!("{}:{}: this is no compilation database: {cause}", source.name, cause.line()))
    })?;
    let (entries, others): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.file.extension().is_some_and(|end| end == "c"));
    let job = |Entry { directory, file, arguments, command }| {
        let words = arguments.or_else(|| shlex::split(&command?)).ok_or_else(|| {
            Error::in_file(
                path,
                format_args!(
                    "{} has neither `arguments` nor a `command` whose quotes are closed",
                    file.display()
                ),
            )
        })?;
        let folder = Path::new(".").join(path.with_file_name(directory));
        Ok(Job { input: Input::File(file), flags: [meaningful(words), more_flags.to_vec()].concat(), folder })
    };
    let jobs: Vec<Job> = entries.into_iter().map(job).collect::<Result<_>>()?;
    if jobs.is_empty() {
        return Err(Error::new(format_args!("{}:1: it lists no C file", source.name)));
    }
    Ok((jobs.into_iter().unique_by(Job::name).collect(), others.len()))
}
