//! Programs to three-address code. Each language has a frontend, and none knows anything of Datalog.

mod c;
mod evm;
mod inputs;
mod jvm;
mod llvm;
mod tac;
mod tokens;

use std::path::{Path, PathBuf};

pub(crate) use inputs::Inputs;
pub(crate) use jvm::holds_classes;

use crate::diagnostic::{Error, Result, Source};
use crate::files::Project;
use crate::ir::Program;

/// How deep expressions, types and constants may nest.
const MAX_NESTING: usize = 256;

/// The extensions that name a language, as a message lists them.
pub(crate) const EXTENSIONS: &str = ".c, .i, .tac, .ll, .bc, .class, .jar, .hex and .json";

/// A language that taclog reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Three-address code as textbooks print it (.tac)
    Tac,
    /// LLVM IR, as text (.ll) or as bitcode (.bc)
    Llvm,
    /// C source (.c), or preprocessed C (.i)
    C,
    /// Class files (.class), archives of them (.jar, .war, .jmod), or folders of these
    Jvm,
    /// EVM bytecode, as hexadecimal text (.hex, .bin) or in a compiler's artifact (.json)
    Evm,
}

/// How files are read.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The language of all of them, in place of what their extensions say.
    pub language: Option<Language>,
    /// For the C preprocessor.
    pub cflags: Vec<String>,
    /// Whether the private functions of a contract stay functions, and are not copied into their callers.
    pub keeps_private: bool,
    /// The flags of a `compile_commands.json` that are left out.
    pub ignored_flags: Vec<String>,
    /// Whether the jars within a jar or a war are read too.
    pub opens_nested_jars: bool,
    /// Folders that belong to the project, besides the current one and the repositories that hold the inputs.
    pub source_roots: Vec<PathBuf>,
}

impl Language {
    /// That which a file's extension names.
    pub fn of(path: &Path) -> Option<Language> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "tac" => Some(Language::Tac),
            "ll" | "bc" => Some(Language::Llvm),
            "c" | "i" => Some(Language::C),
            "class" | "jar" | "war" | "jmod" => Some(Language::Jvm),
            "hex" | "bin" | "bin-runtime" | "json" if !c::database::is_database(path) => Some(Language::Evm),
            _ => None,
        }
    }

    /// Lowers a program that is given as text.
    pub fn lower(self, source: &Source) -> Result<Program> {
        Program::link(vec![self.lower_unlinked(source)?])
    }

    fn lower_unlinked(self, source: &Source) -> Result<Program> {
        let project = || Project::new(&[], &[]);
        let lowered = match self {
            Language::Tac => tac::lower(source),
            Language::Llvm => llvm::lower(source),
            Language::Jvm => {
                return Err(Error::new(format_args!("{}:1: a class file is no text", source.name)));
            }
            Language::Evm => return evm::lower(std::slice::from_ref(source), false, &project()),
            Language::C => {
                return c::lower(&c::Job::with_user_flags(c::Input::Text(source), &[])?, &project());
            }
        };
        lowered.map_err(|problem| source.error(problem))
    }
}

/// Reads files as one program. A `compile_commands.json` stands for all its C files, unless some are named
/// beside it.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Program> {
    Inputs::find(paths, options, Project::new(paths, &options.source_roots).into())?.read()
}
