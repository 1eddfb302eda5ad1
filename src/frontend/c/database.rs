//! `compile_commands.json`: which files a build compiles, with which compiler and which flags. No command in it is run.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::flags::{Author, FlagReader};
use super::toolchain::{self, Compiler};
use super::{Input, Job};
use crate::diagnostic::{Error, LineIndex, Result, Source};
use crate::files::{Project, from_here, read_log};
use crate::frontend::Options;

#[derive(Deserialize)]
struct Fields {
    directory: PathBuf,
    file: String,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// One compilation.
pub struct Entry {
    /// Its file, as the user would write it from here.
    pub name: PathBuf,
    file: String,
    folder: PathBuf,
    /// `None` if it has no command that can be read.
    command: Option<Vec<String>>,
    line: u32,
}

pub struct Database<'a> {
    pub path: &'a Path,
    pub entries: Vec<Entry>,
    /// The compiler for each program that the commands name.
    compilers: FxHashMap<String, Compiler>,
    pub warnings: Vec<String>,
}

pub fn is_database(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("compile_commands.json"))
}

impl Entry {
    fn program(&self) -> Option<(usize, &str)> {
        let command = self.command.as_ref()?;
        toolchain::position_in(command).map(|position| (position, command[position].as_str()))
    }

    /// By `-x`, or else by the compiler and the file's extension.
    fn is_c(&self) -> bool {
        let words = self.command.as_deref().unwrap_or_default();
        let named = words.iter().enumerate().rev().find_map(|(at, word)| match word.as_str() {
            "-x" | "--language" => words.get(at + 1).map(String::as_str),
            word if word.contains(char::is_uppercase) => None,
            word => word.strip_prefix("-x").or(word.strip_prefix("--language=")),
        });
        match named.filter(|&language| language != "none") {
            Some(language) => language == "c",
            None => {
                self.file.ends_with(".c")
                    && !self.program().is_some_and(|(_, name)| toolchain::is_for_cpp(name))
            }
        }
    }

    /// CMake lists the making of a precompiled header too, which is no code of its own.
    fn is_header(&self) -> bool {
        self.command.iter().flatten().any(|word| word.ends_with("c-header") || word.ends_with("c++-header"))
    }
}

impl<'a> Database<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        let source = Source::read(path)?;
        let malformed = |line: usize, cause: serde_json::Error| {
            Error::new(format_args!("{}:{line}: this is no compilation database: {cause}", source.name))
        };
        let texts: Vec<&RawValue> =
            serde_json::from_str(&source.text).map_err(|cause| malformed(cause.line(), cause))?;
        let lines = LineIndex::new(&source.text);
        let entry = |text: &RawValue| {
            let (line, _) = lines.line_and_column(text.get().as_ptr().addr() - source.text.as_ptr().addr());
            let Fields { directory, file, arguments, command } = serde_json::from_str(text.get())
                .map_err(|cause| malformed(line as usize + cause.line() - 1, cause))?;
            let folder = Path::new(".").join(path.with_file_name(directory));
            let name = from_here(&folder.join(&file));
            // No output may replace it, whether or not it is analyzed.
            read_log::note(&name);
            Ok(Entry { name, file, folder, command: arguments.or_else(|| shlex::split(&command?)), line })
        };
        let entries = texts.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Database { path, entries, compilers: FxHashMap::default(), warnings: Vec::new() })
    }

    /// Keeps the entries of C files, and gives the number of other files.
    pub fn keep_c(&mut self) -> Result<usize> {
        self.entries.retain(|entry| !entry.is_header());
        let others = self.entries.extract_if(.., |entry| !entry.is_c());
        let others = itertools::Itertools::unique(others.map(|entry| entry.name)).count();
        if self.entries.is_empty() {
            return Err(Error::new(format_args!("{}:1: it lists no C file", self.path.display())));
        }
        Ok(others)
    }

    /// For the entry at that position.
    pub fn job(&mut self, position: usize, options: &Options, project: &Project) -> Result<Job<'static>> {
        let entry = &self.entries[position];
        let path = self.path;
        let failed = |cause: String| {
            Error::new(format_args!("{}:{}: {}: {cause}", path.display(), entry.line, entry.file))
        };
        let (Some(command), Some((start, program))) = (&entry.command, entry.program()) else {
            return Err(failed("it has neither `arguments` nor a `command` whose quotes are closed".into()));
        };
        if !self.compilers.contains_key(program) {
            let (compiler, warning) = Compiler::standing_for(program).map_err(failed)?;
            self.warnings.extend(warning.map(|warning| format!("warning: {}: {warning}", path.display())));
            self.compilers.insert(program.to_owned(), compiler);
        }

        // A build's own folder holds its response files, and is often outside the sources' repository.
        let build_folder = path.canonicalize().ok().and_then(|path| Some(path.parent()?.to_owned()));
        let is_beside = |file: &Path| {
            file.canonicalize()
                .ok()
                .zip(build_folder.as_ref())
                .is_some_and(|(file, folder)| file.starts_with(folder))
        };
        let may_read = |file: &Path| project.holds(file) || is_beside(file);
        let named_by_user =
            Vec::from_iter(options.ignored_flags.iter().chain(&options.cflags).map(String::as_str));
        let is_kept = |word: &&String| {
            **word != entry.file && (word == &"-include-pch" || !options.ignored_flags.contains(word))
        };
        let words = command[start + 1..].iter().filter(is_kept).cloned().collect();

        let mut reader = FlagReader::new(&entry.folder, &may_read);
        reader.read(words, Author::Input { named_by_user: &named_by_user }).map_err(failed)?;
        reader
            .read(options.cflags.clone(), Author::User)
            .map_err(|cause| failed(format!("--cflags: {cause}")))?;
        let flags = reader.finish();
        if let Some(language) = flags.language.as_ref().filter(|&language| language != "c") {
            return Err(failed(format!(
                "`-x {language}` says that it is no C; have clang write LLVM IR and analyze that"
            )));
        }
        let compiler = self.compilers[program].clone();
        Ok(Job::new(Input::File(entry.file.clone().into()), compiler, flags, entry.folder.clone()))
    }
}
