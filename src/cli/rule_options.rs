//! The options that say how rule files are read. They are Soufflé's.

use std::path::PathBuf;

use crate::datalog::{Functors, Options, WordSize};

#[derive(clap::Args)]
#[command(next_help_heading = "Rule files")]
pub struct RuleOptions {
    /// A folder in which `#include` and `.include` look
    #[arg(short = 'I', long, value_name = "DIR")]
    include_dir: Vec<PathBuf>,
    /// Macros for the preprocessor, as in -M 'DEPTH=2 FAST'
    #[arg(short = 'M', long = "macro", value_name = "MACROS")]
    macros: Vec<String>,
    /// A shared library with the code of `.functor`s [default: functors]
    #[arg(short = 'l', long, value_name = "NAME")]
    libraries: Vec<String>,
    /// A folder in which -l looks for libraries [default: .]
    #[arg(short = 'L', long, value_name = "DIR")]
    library_dir: Vec<PathBuf>,
    /// Ignore subtypes in the head of a rule, as Soufflé did before 2.0
    #[arg(long)]
    legacy: bool,
    /// Print no warnings about rules, and no notes on empty outputs
    #[arg(short = 'w', long)]
    no_warn: bool,
    /// The bits in a `number`, an `unsigned` and a `float`
    #[arg(long, value_name = "BITS", default_value_t)]
    word_size: WordSize,
    /// A `.pragma`, as in -P legacy or -P fact-dir:facts
    #[arg(short = 'P', long, value_name = "KEY[:VALUE]")]
    pragma: Vec<String>,
    /// Read the files as they are, with no `#include` and no macros
    #[arg(long, conflicts_with = "macros")]
    no_preprocessor: bool,
    /// Soufflé's option to turn a warning off. Only `all` has an effect here
    #[arg(long, value_name = "WARNING", hide = true)]
    wno: Vec<String>,
    #[command(flatten)]
    _ignored: Ignored,
}

// Soufflé's options that scripts pass, and that change no result. The engine decides these things itself.
#[derive(clap::Args)]
struct Ignored {
    #[arg(short, long, hide = true)]
    verbose: bool,
    #[arg(short = 'W', long, hide = true)]
    warn: Vec<String>,
    #[arg(short, long, hide = true)]
    magic_transform: Vec<String>,
    #[arg(long, hide = true)]
    magic_transform_exclude: Vec<String>,
    #[arg(long, hide = true)]
    inline_exclude: Vec<String>,
}

impl RuleOptions {
    /// No library is loaded.
    pub fn for_checking(&self) -> Options {
        let macros = self.macros.iter().flat_map(|list| list.split_whitespace()).map(str::to_owned).collect();
        let pragma = |text: &String| {
            let (key, value) = text.split_once(':').unwrap_or((text, ""));
            (key.to_owned(), value.to_owned())
        };
        Options {
            include_folders: self.include_dir.clone(),
            macros,
            legacy: self.legacy,
            word_size: self.word_size,
            pragmas: self.pragma.iter().map(pragma).collect(),
            skips_preprocessor: self.no_preprocessor,
            functors: None,
        }
    }

    fn is_quiet(&self) -> bool {
        self.no_warn || self.wno.iter().any(|warning| warning == "all")
    }

    pub fn for_running(&self) -> Options {
        let mut functors = Functors::default();
        (functors.libraries, functors.library_folders) = (self.libraries.clone(), self.library_dir.clone());
        Options { functors: Some(functors), ..self.for_checking() }
    }

    pub fn library_files(&self) -> Vec<PathBuf> {
        self.for_running().functors.map(|functors| functors.library_files()).unwrap_or_default()
    }

    pub fn note(&self, notes: Vec<String>) {
        notes
            .iter()
            .filter(|_| !self.is_quiet())
            .for_each(|note| super::tell(crate::report::printable(note)));
    }

    pub fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        warnings
            .into_iter()
            .take(if self.is_quiet() { 0 } else { usize::MAX })
            .for_each(|warning| super::tell(format_args!("{warning}\n")));
    }
}
