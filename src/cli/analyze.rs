//! `taclog analyze`

use std::path::PathBuf;

use taclog::analysis::Focus;
use taclog::datalog::Monitor;
use taclog::facts::Subject;
use taclog::{Outputs, Result, report};

use super::request::RequestOptions;
use super::watch::{Limits, watch};
use super::{Inputs, print};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// Write each output relation to DIR/NAME.csv, and print a summary
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    request: RequestOptions,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(Options { inputs, output, request, limits }: Options) -> Result<()> {
    let analyzer = watch(None, limits, |_| request.analyzer(true))?;
    let RequestOptions { function, rules, .. } = request;

    let is_drawn =
        |statements| output.is_none() && (function.is_some() || statements <= report::MOST_STATEMENTS_DRAWN);
    let outputs =
        Outputs::sparing([inputs.files(), analyzer.input_files()].concat().iter().map(PathBuf::as_path));
    let monitor = Some(&Monitor::new(analyzer.rules()));
    let answers = watch(monitor, limits, |watch| {
        let subject = Subject::read(&inputs.paths, inputs.lang)?;
        let keeps_listing =
            is_drawn(if let Subject::Program(program) = &subject { program.statement_count() } else { 0 });
        let answers = analyzer.run(
            subject,
            Focus { function: function.as_deref(), keeps_listing, monitor, ..Focus::default() },
        )?;
        watch.writing();
        output.iter().try_for_each(|folder| answers.write(folder, &outputs)).map(|()| answers)
    })?;
    outputs.commit()?;
    rules.warn(answers.warnings());
    let census = answers.census();
    print(|out| {
        match () {
            _ if output.is_some() => report::sizes(&answers, out)?,
            _ if is_drawn(census.statements) => report::textbook(&answers, out)?,
            _ => report::overview(&answers, out)?,
        }
        writeln!(out, "{census}")
    })?;
    // The process is about to end, which frees the memory faster.
    std::mem::forget(answers);
    Ok(())
}
