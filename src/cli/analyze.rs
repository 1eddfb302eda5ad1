//! `taclog analyze`

use std::path::PathBuf;

use crate::analysis::Focus;
use crate::{Error, Outputs, Result, report};

use super::inputs::Inputs;
use super::print;
use super::request::{RequestOptions, RuleFiles};
use super::watch::{Limits, Profiling, Tracing, watch};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// Write each output relation to DIR/NAME.csv, and print a summary
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How the results are printed
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Exit with 1 if there is any finding, or code that could not be analyzed
    #[arg(long)]
    deny: bool,
    /// Let --deny pass a program of which some code could not be analyzed
    #[arg(long, requires = "deny")]
    allow_unanalyzed: bool,
    #[command(flatten)]
    profiling: Profiling,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    request: RequestOptions,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    Text,
    /// One object, with the findings and the rows of the other outputs
    Json,
    /// The findings, as SARIF 2.1.0
    Sarif,
}

pub fn run(
    Options { inputs, output, format, deny, allow_unanalyzed, profiling, tracing, mut request, limits }: Options,
) -> Result<()> {
    if !tracing.trace.is_empty() && format != Format::Text {
        super::misused("--trace prints text");
    }
    request.traced = tracing.trace;
    let analyzer = watch(None, limits, |_| request.analyzer(true))?;
    if (deny || format == Format::Sarif) && !analyzer.has_findings() {
        let cause =
            "--deny and --format sarif are about findings; add `-a checks`, or rules that add to `finding`";
        super::misused(cause);
    }
    let RequestOptions { function, files: RuleFiles { rules, .. }, .. } = request;

    let is_drawn =
        |statements| output.is_none() && (function.is_some() || statements <= report::MOST_STATEMENTS_DRAWN);
    let outputs =
        Outputs::sparing([inputs.files(), analyzer.input_files()].concat().iter().map(PathBuf::as_path));
    let watched = profiling.of(analyzer.rules(), analyzer.outputs());
    let mut unanalyzed = Vec::new();
    let answers = watch(Some(&watched), limits, |watch| {
        let subject = inputs.subject()?;
        unanalyzed.extend(subject.program().into_iter().flat_map(|program| program.unread.iter().cloned()));
        let statements = subject.program().map_or(0, |program| program.statement_count());
        let besides = if is_drawn(statements) { &report::LISTING[..] } else { &[] };
        let answers = analyzer.run_watched(
            subject,
            Focus { function: function.as_deref(), besides, ..Focus::default() },
            &watched.monitor,
        )?;
        watch.writing();
        output.iter().try_for_each(|folder| answers.write(folder, &outputs)).map(|()| answers)
    })?;
    let others = output.as_ref().and_then(|folder| outputs.other_tables_in(folder));
    outputs.commit()?;
    others.into_iter().for_each(super::tell);
    rules.warn(answers.warnings());
    rules.note(watched.monitor.notes());
    let census = answers.census();
    print(|out| {
        answers.traces.iter().try_for_each(|trace| report::rounds(trace, out))?;
        if format == Format::Json {
            return report::json(&answers, out);
        } else if format == Format::Sarif {
            return report::sarif(&answers, inputs.project(), out);
        } else if output.is_some() {
            report::sizes(&answers, out)?
        } else if is_drawn(census.statements) {
            report::textbook(&answers, out)?
        } else {
            report::overview(&answers, out)?
        }
        report::warnings(&answers, inputs.project(), out)?;
        writeln!(out, "{census}")
    })?;
    inputs.tell_of_sources_left_out();
    let has_findings = deny && answers.findings().is_some_and(|findings| !findings.is_empty());
    // The process is about to end, which frees the memory faster.
    std::mem::forget(answers);
    if has_findings {
        return Err(Error::new("there are findings, and --deny is given"));
    }
    unanalyzed.extend(census.unanalyzed());
    if deny && !allow_unanalyzed && !unanalyzed.is_empty() {
        return Err(Error::new(format_args!(
            "some code was not analyzed ({}), and --deny is given; --allow-unanalyzed lets that pass",
            unanalyzed.join("; ")
        )));
    }
    Ok(())
}
