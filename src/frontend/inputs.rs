//! The files of one program, sorted by the frontend that reads them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::c::database::{Database, is_database};
use super::{EXTENSIONS, Language, Options, c, evm, holds_classes, jvm, llvm};
use crate::diagnostic::{Error, Result, Source, counted};
use crate::files::{self, Project};
use crate::ir::Program;

/// What one frontend reads in one go.
enum Part {
    File(PathBuf, Language),
    C(c::Job<'static>),
    /// Classes name each other's members, so all are read together.
    Jvm(Vec<PathBuf>),
    /// Contracts too, so that each gets a name of its own.
    Evm(Vec<PathBuf>),
}

/// The inputs, with each `compile_commands.json` opened.
pub(crate) struct Inputs<'a> {
    parts: Vec<Part>,
    options: &'a Options,
    project: Arc<Project>,
    /// The inputs that are links to a place outside the project.
    outside: Vec<PathBuf>,
    /// A build may make several programs.
    is_build: bool,
    warnings: Vec<String>,
    unread: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub fn find(paths: &[PathBuf], options: &'a Options, project: Arc<Project>) -> Result<Self> {
        let mut inputs = Inputs {
            parts: Vec::new(),
            options,
            outside: links_to_outside(paths, &project)?,
            project,
            is_build: false,
            warnings: Vec::new(),
            unread: Vec::new(),
        };
        let (mut databases, mut classes, mut contracts, mut files) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            match options.language.or(Language::of(path)) {
                _ if is_database(path) => {
                    databases.push(Database::read(path).map_err(|error| inputs.vetted(error))?)
                }
                Some(Language::Jvm) => classes.push(path.clone()),
                None if path.is_dir() && holds_classes(path) => classes.push(path.clone()),
                Some(Language::Evm) if !path.is_dir() => contracts.push(path.clone()),
                Some(language) if !path.is_dir() => files.push((path, language)),
                _ => return Err(Error::in_file(path, why_unknown(path))),
            }
        }
        let others: Vec<usize> = databases.iter_mut().map(Database::keep_c).try_collect()?;
        inputs.is_build = !databases.is_empty();
        for &(path, language) in &files {
            match language {
                Language::C => inputs.add_c_file(path, &mut databases)?,
                _ => inputs.parts.push(Part::File(path.clone(), language)),
            }
        }
        inputs.parts.extend((!classes.is_empty()).then_some(Part::Jvm(classes)));
        inputs.parts.extend((!contracts.is_empty()).then_some(Part::Evm(contracts)));
        if !files.iter().any(|&(_, language)| language == Language::C) {
            databases
                .iter_mut()
                .zip(others)
                .try_for_each(|(database, others)| inputs.add_build(database, others))?;
        }
        inputs.warnings.extend(databases.into_iter().flat_map(|database| database.warnings));
        Ok(inputs)
    }

    /// It takes its compiler and its flags from each entry that a database has for it.
    fn add_c_file(&mut self, path: &Path, databases: &mut [Database]) -> Result<()> {
        let name = (!databases.is_empty()).then(|| files::from_here(path));
        let before = self.parts.len();
        for database in databases.iter_mut() {
            for position in
                database.entries.iter().positions(|entry| Some(&entry.name) == name.as_ref()).collect_vec()
            {
                self.parts.push(Part::C(database.job(position, self.options, &self.project)?));
            }
        }
        if self.parts.len() == before {
            let job = c::Job::with_user_flags(c::Input::File(path.into()), &self.options.cflags)?;
            self.parts.push(Part::C(job));
            self.warnings.extend(databases.first().map(|database| {
                format!(
                    "warning: {}: {} does not list it, so it has no flags",
                    path.display(),
                    database.path.display()
                )
            }));
        }
        Ok(())
    }

    /// `others` is the number of its files that are not C.
    fn add_build(&mut self, database: &mut Database, others: usize) -> Result<()> {
        for position in 0..database.entries.len() {
            self.parts.push(Part::C(database.job(position, self.options, &self.project)?));
        }
        if others > 0 {
            let path = database.path.display();
            self.warnings
                .push(format!("warning: {path}: {others} of its files are not C, and count as unknown code"));
            self.unread.push(format!("{} of {path} in another language", counted(others, "file")));
        }
        Ok(())
    }

    /// An error quotes its input, which it must not if that is a link to someone's private file.
    fn vetted(&self, error: Error) -> Error {
        let message = error.to_string();
        match self.outside.iter().find(|link| message.contains(&link.display().to_string())) {
            Some(link) => Error::in_file(
                link,
                format_args!(
                    "this cannot be read, and is a link out of the project, so no more is said; {}",
                    Project::WAY_OUT
                ),
            ),
            None => error,
        }
    }

    /// As [`Inputs::lower`], with a warning on the sources that were left out.
    pub fn read(&self) -> Result<Program> {
        let mut program = self.lower()?;
        program.warnings.extend(self.project.warning());
        Ok(program)
    }

    /// The one program that they form.
    pub fn lower(&self) -> Result<Program> {
        let lowered: Vec<Result<Program>> =
            self.parts.par_iter().with_max_len(1).map(|part| self.lower_part(part)).collect();
        let mut lowered: Vec<Program> =
            lowered.into_iter().try_collect().map_err(|error| self.vetted(error))?;
        let mut warnings = self.warnings.clone();
        if self.is_build {
            warnings.extend(self.drop_repetitions(&mut lowered));
            Program::set_duplicates_apart(&mut lowered);
        }
        let mut program = Program::link(lowered)?;
        program.warnings.extend(warnings);
        program.unread.extend(self.unread.iter().cloned());
        Ok(program)
    }

    /// A build may compile a file several times. It is analyzed once for each different program that this gives.
    fn drop_repetitions(&self, lowered: &mut Vec<Program>) -> Vec<String> {
        let names = self.parts.iter().map(Part::path).collect_vec();
        let repeated: FxHashSet<&PathBuf> = names.iter().duplicates().collect();
        let mut seen = FxHashSet::default();
        let mut kept = Vec::new();
        let mut remaining = names.iter();
        lowered.retain(|program| {
            let name = remaining.next().expect("each part has a program");
            let is_new = !repeated.contains(name)
                || seen.insert((name, blake3::hash(program.tac().to_string().as_bytes())));
            kept.extend(is_new.then_some(name));
            is_new
        });
        let warning = |name: &PathBuf| {
            format!(
                "warning: {}: its entries differ in meaning, so each is analyzed; other files are taken to mean the first",
                name.display()
            )
        };
        kept.into_iter().duplicates().map(warning).collect()
    }

    fn lower_part(&self, part: &Part) -> Result<Program> {
        match part {
            Part::C(job) => c::lower(job, &self.project),
            Part::Evm(paths) => {
                let sources: Vec<Source> = paths.iter().map(|path| Source::read(path)).try_collect()?;
                evm::lower(&sources, self.options.keeps_private, &self.project)
            }
            Part::Jvm(paths) => Ok(jvm::lower(paths, self.options.opens_nested_jars, false)?.0),
            Part::File(path, Language::Llvm) if has_extension(path, "bc") => {
                Language::Llvm.lower_unlinked(&llvm::disassemble(path)?)
            }
            Part::File(path, language) => language.lower_unlinked(&Source::read(path)?),
        }
    }

    /// Whether a file's program depends on other files than itself, so that [`Inputs::fingerprint`] says something.
    pub fn has_surroundings(path: &Path, options: &Options) -> bool {
        match options.language.or(Language::of(path)) {
            Some(Language::Evm) => {
                !["hex", "bin", "bin-runtime"].iter().any(|bare| has_extension(path, bare))
            }
            language => language == Some(Language::C) || is_database(path),
        }
    }

    /// A digest of what the program depends on besides the inputs' own bytes: for C, what the preprocessor gives,
    /// and for contracts, their sources.
    pub fn fingerprint(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for part in &self.parts {
            match part {
                Part::C(job) => {
                    job.fingerprint(&self.project, self.parts.len() == 1, &mut hasher)
                        .map_err(|it| self.vetted(it))?;
                    if self.is_build {
                        hasher.update(
                            blake3::hash(&files::read_source_bytes(&job.name()).unwrap_or_default())
                                .as_bytes(),
                        );
                    }
                }
                Part::Evm(paths) => {
                    let artifacts = paths.iter().filter_map(|path| Source::read(path).ok());
                    for source in artifacts.flat_map(|artifact| evm::sources(&artifact, &self.project)) {
                        hasher.update(source.as_os_str().as_encoded_bytes());
                        hasher.update(
                            blake3::hash(&files::read_source_bytes(&source).unwrap_or_default()).as_bytes(),
                        );
                    }
                }
                Part::File(..) | Part::Jvm(_) => {}
            }
        }
        Ok(hasher.finalize().to_hex()[..32].to_owned())
    }

    /// The syntax trees of C files, with their types and conversions, or that of one function.
    pub fn syntax_tree(&self, function: Option<&str>) -> Result<String> {
        let tree = |part: &Part| match part {
            Part::C(job) => c::tree(job, &self.project, function).map_err(|error| self.vetted(error)),
            other => Err(Error::in_file(&other.path(), "only C has a syntax tree; try `--as tac`")),
        };
        let trees: String = self.parts.iter().map(tree).collect::<Result<_>>()?;
        function.filter(|_| trees.is_empty()).map_or(Ok(trees), |name| Err(Error::no_such_function(name, [])))
    }

    /// For each method of class files, or for one: the slot of each variable, and the stack before each instruction.
    pub fn frames(&self, function: Option<&str>) -> Result<String> {
        let listing = |part: &Part| {
            let Part::Jvm(paths) = part else {
                return Err(Error::in_file(&part.path(), "only class files have frames"));
            };
            let (program, frames) = jvm::lower(paths, self.options.opens_nested_jars, true)?;
            let mut is_chosen =
                function.map(|name| program.functions_called(name)).transpose()?.into_iter().flatten();
            Ok(String::from_iter(frames.into_iter().filter(|_| is_chosen.next() != Some(false))))
        };
        self.parts.iter().map(listing).collect()
    }
}

impl Part {
    fn path(&self) -> PathBuf {
        match self {
            Part::File(path, _) => path.clone(),
            Part::C(job) => job.name(),
            Part::Jvm(paths) | Part::Evm(paths) => paths[0].clone(),
        }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case(extension))
}

/// A key in hexadecimal is valid bytecode, and `PASSWORD=x` is valid TAC. So a link that leads out of the project is
/// followed only to a file of its own kind.
fn links_to_outside(paths: &[PathBuf], project: &Project) -> Result<Vec<PathBuf>> {
    let leads_out = |path: &&PathBuf| {
        path.is_symlink() && path.is_file() && !files::is_stream(path) && !project.holds(path)
    };
    let check = |link: &PathBuf| {
        let target = link.canonicalize().unwrap_or_default();
        if link.extension().is_some_and(|end| has_extension(&target, &end.to_string_lossy())) {
            return Ok(link.clone());
        }
        let cause =
            format!("this is a link to {}, a file of another kind outside the project", target.display());
        Err(Error::in_file(link, format_args!("{cause}; {}", Project::WAY_OUT)))
    };
    paths.iter().filter(leads_out).map(check).collect()
}

fn why_unknown(path: &Path) -> String {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        _ if path.is_dir() => {
            "this folder has no class files; one of facts must be the only input, and cannot be shown as TAC"
                .into()
        }
        "cc" | "cpp" | "cxx" => "compile C++ to LLVM IR first: clang++ -g -S -emit-llvm".into(),
        "sol" => {
            "compile Solidity first: solc --combined-json abi,bin-runtime,srcmap-runtime FILE.sol > FILE.json"
                .into()
        }
        "java" => {
            "compile Java to class files first, and give their folder: javac -g -d classes FILE.java".into()
        }
        _ => format!("the extension is none of {EXTENSIONS}; name the language with --lang"),
    }
}
