//! Programs to three-address code. Each language has a frontend, and none knows anything of Datalog.

mod llvm;
mod tac;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::diagnostic::{Error, Result, Source};
use crate::ir::Program;

/// How deep expressions, types and constants may nest.
const MAX_NESTING: usize = 256;

/// A language that taclog reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// Three-address code as textbooks print it (.tac)
    Tac,
    /// LLVM IR, as text (.ll) or as bitcode (.bc)
    Llvm,
}

impl Language {
    /// That which a file's extension names.
    pub fn of(path: &Path) -> Option<Language> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "tac" => Some(Language::Tac),
            "ll" | "bc" => Some(Language::Llvm),
            _ => None,
        }
    }

    /// Lowers a program that is given as text.
    pub fn lower(self, source: &Source) -> Result<Program> {
        let lowered = match self {
            Language::Tac => tac::lower(source),
            Language::Llvm => llvm::lower(source),
        };
        lowered.map_err(|problem| source.error(problem))
    }
}

/// Reads files as one program. Without a language, each file's extension says which it is in.
pub fn read(paths: &[PathBuf], language: Option<Language>) -> Result<Program> {
    let parts: Vec<Result<Program>> = paths.par_iter().map(|path| read_one(path, language)).collect();
    Program::link(parts.into_iter().collect::<Result<_>>()?)
}

fn read_one(path: &Path, language: Option<Language>) -> Result<Program> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match (language.or(Language::of(path)), extension.as_str()) {
        _ if path.is_dir() => Err(Error::in_file(
            path,
            "this is a folder; only `analyze` takes one, of facts, as its only input",
        )),
        (Some(Language::Llvm), "bc") => Language::Llvm.lower(&llvm::disassemble(path)?),
        (Some(language), _) => language.lower(&Source::read(path)?),
        (None, "c" | "cc" | "cpp" | "i") => {
            Err(Error::in_file(path, "compile this to LLVM IR first: clang -g -S -emit-llvm"))
        }
        _ => Err(Error::in_file(
            path,
            "the extension is none of .tac, .ll and .bc; name the language with --lang",
        )),
    }
}
