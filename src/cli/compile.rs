//! `taclog compile`

use std::path::PathBuf;

use crate::analysis::catalog::ANALYSES;
use crate::analysis::{Analyzer, Request};
use crate::datalog::Program;
use crate::datalog::emit::{Target, Translation};
use crate::{Result, Source};

use super::rule_options::RuleOptions;
use super::{names, print};

#[derive(clap::Args)]
pub struct Options {
    /// The rules. With -a, they see the facts and the public relations
    #[arg(value_name = "PROGRAM.dl", required_unless_present = "analyses")]
    program: Option<PathBuf>,
    /// Shipped analyses to compile. Their inputs are the facts
    #[arg(short, long = "analysis", value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = names(ANALYSES))]
    analyses: Vec<String>,
    /// The engine to write Rust for
    #[arg(long, value_name = "TARGET", ignore_case = true)]
    to: Target,
    /// Add a `main` that takes -F and -D, and behaves as `taclog run` does
    #[arg(long)]
    main: bool,
    /// Use the `support` module of other generated code, such as crate::first::support, in place of a copy
    #[arg(long, value_name = "PATH", value_parser = rust_path)]
    support: Option<String>,
    #[command(flatten)]
    rules: RuleOptions,
}

fn rust_path(text: &str) -> Result<String, &'static str> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|each| each.is_alphanumeric() || each == '_');
    if text.split("::").all(is_name) {
        Ok(text.to_owned())
    } else {
        Err("expected a path such as crate::first::support")
    }
}

pub fn run(Options { program, analyses, to, main, support, rules }: Options) -> Result<()> {
    let source = program.map(|path| Source::read(&path)).transpose()?;
    let options = rules.for_checking();
    let translate = |program: &Program, outputs, more_inputs| {
        rules.warn(program.warnings());
        program.translate(&Translation { target: to, outputs, more_inputs, has_main: main, support })
    };
    let code = match source {
        Some(source) if analyses.is_empty() => {
            let program = Program::compile_with(source, &options)?;
            translate(&program, program.outputs(), Vec::new())?
        }
        own => {
            let analyzer = Analyzer::new(Request {
                analyses,
                rule_files: own.into_iter().collect(),
                options,
                ..Request::default()
            })?;
            translate(analyzer.rules(), analyzer.outputs().to_vec(), analyzer.shipped_inputs())?
        }
    };
    print(|out| out.write_all(code.as_bytes()))
}
