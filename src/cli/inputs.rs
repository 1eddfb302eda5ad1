//! The options that say which program is read, and how.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::facts::Subject;
use crate::frontend::{self, Language};
use crate::{Project, Result, ir};

/// The files of one program.
#[derive(clap::Args)]
pub struct Inputs {
    /// The files of one program (.c, .i, .tac, .ll, .bc, .class, .jar, .hex, .json), a compile_commands.json, folders of classes, or a folder that `taclog facts` wrote
    #[arg(required = true, value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
    #[arg(skip)]
    project: OnceLock<Arc<Project>>,
    #[arg(skip)]
    has_told_of_sources: OnceLock<()>,
}

#[derive(clap::Args)]
pub struct Reading {
    /// The language of the inputs, if their extension does not say
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    lang: Option<Language>,
    /// Options for the C preprocessor, as in --cflags '-Iinclude -DNDEBUG'
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = words)]
    cflags: Vec<Words>,
    /// Leave this flag of a compile_commands.json out, where taclog would stop at it
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    ignore_flag: Vec<String>,
    /// Keep the private functions of a contract as functions, instead of copying them into their callers
    #[arg(long)]
    keep_private: bool,
    /// Read the jars within a jar or a war too, such as the libraries of a Spring Boot application
    #[arg(long)]
    nested_jars: bool,
    /// A folder whose sources may be shown, besides the current one and the repository that holds the input
    #[arg(long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(folder))]
    source_root: Vec<PathBuf>,
}

fn folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.is_dir() { Ok(path) } else { Err("there is no such folder") }
}

#[derive(Clone)]
pub struct Words(pub Vec<String>);

pub fn words(text: &str) -> Result<Words, &'static str> {
    shlex::split(text).map(Words).ok_or("a quote is not closed")
}

impl Reading {
    pub fn options(&self) -> frontend::Options {
        frontend::Options {
            language: self.lang,
            keeps_private: self.keep_private,
            cflags: self.cflags.iter().flat_map(|words| words.0.clone()).collect(),
            ignored_flags: self.ignore_flag.clone(),
            opens_nested_jars: self.nested_jars,
            source_roots: self.source_root.clone(),
        }
    }
}

impl Inputs {
    pub fn files(&self) -> Vec<PathBuf> {
        let within =
            self.paths.iter().filter(|path| path.is_dir()).flat_map(|path| Subject::files_within(path));
        within.chain(self.paths.iter().cloned()).collect()
    }

    pub fn project(&self) -> &Arc<Project> {
        self.project.get_or_init(|| Project::new(&self.paths, &self.reading.source_root).into())
    }

    /// Says it only once.
    pub fn tell_of_sources_left_out(&self) {
        if let Some(warning) = self.project().warning() {
            self.has_told_of_sources.get_or_init(|| super::tell(warning));
        }
    }

    pub fn program(&self) -> Result<ir::Program> {
        frontend::Inputs::find(&self.paths, &self.reading.options(), self.project().clone())?
            .lower()
            .inspect(warn)
    }

    pub fn subject(&self) -> Result<Subject> {
        match Subject::export_among(&self.paths) {
            Some(export) => Ok(export),
            None => self.program().map(Subject::Program),
        }
    }
}

fn warn(program: &ir::Program) {
    program.warnings().iter().for_each(super::tell);
}
