//! The command line. Each subcommand has a file that parses its options, calls the library and prints.

mod analyze;
mod batch;
mod check;
mod compile;
mod completion;
mod facts;
mod inputs;
mod prompt;
mod query;
mod question;
mod report;
mod request;
mod rule_options;
mod rules;
mod run;
mod show;
mod watch;
mod why;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser};
use taclog::analysis::catalog::RuleFile;
use taclog::{Error, Result};

/// Enough for the deepest nesting that the readers accept.
const STACK_BYTES: usize = 64 << 20;

/// Analyzes programs with Datalog rules: the shipped ones, or your own.
#[derive(Parser)]
#[command(version, arg_required_else_help = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// How many threads, or workers of a batch, to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = thread_count)]
    jobs: Option<usize>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run analyses on a program
    Analyze(analyze::Options),
    /// Ask about a program, once or at a prompt
    Query(query::Options),
    /// Explain why a tuple holds, or why it does not
    Why(why::Options),
    /// Write a page for the browser, about a program or a batch
    Report(report::Options),
    /// Run analyses on a corpus, each file a program of its own
    Batch(batch::Options),
    /// Write the files of a batch from its shards
    Merge(batch::MergeOptions),
    /// Export a program's facts
    Facts(facts::Options),
    /// Run any Datalog program, with Soufflé's options and file formats
    Run(run::Options),
    /// Check rule files without running them
    Check(check::Options),
    /// Translate rules to Rust, for Ascent or crepe
    Compile(compile::Options),
    /// Print a program as three-address code, or draw its graphs
    Show(show::Options),
    /// List the shipped analyses, or print the rules of one
    Rules(rules::Options),
}

fn names(files: impl IntoIterator<Item = &'static RuleFile>) -> PossibleValuesParser {
    PossibleValuesParser::new(files.into_iter().map(|file| file.name))
}

fn thread_count(text: &str) -> Result<usize, String> {
    match text.parse() {
        _ if text == "auto" => Ok(0),
        Ok(count @ ..=1024) => Ok(count),
        _ => Err("expected `auto`, or a number up to 1024".into()),
    }
}

pub fn main() -> ExitCode {
    let Arguments { command, jobs } = Arguments::parse();
    // The cores of a batch go to its workers, one each.
    let count =
        if matches!(&command, Command::Batch(options) if options.worker) { 1 } else { jobs.unwrap_or(0) };
    let threads = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build();
    let outcome = threads
        .map_err(|cause| Error::new(format_args!("cannot start threads: {cause}")))
        .and_then(|threads| {
            threads.install(|| match command {
                Command::Analyze(options) => analyze::run(options),
                Command::Query(options) => query::run(options),
                Command::Why(options) => why::run(options),
                Command::Report(options) => report::run(options),
                Command::Batch(options) => batch::run(options, jobs),
                Command::Merge(options) => batch::merge(options),
                Command::Facts(options) => facts::run(options),
                Command::Run(options) => run::run(options),
                Command::Check(options) => check::run(options),
                Command::Compile(options) => compile::run(options),
                Command::Show(options) => show::run(options),
                Command::Rules(options) => rules::run(options),
            })
        });
    outcome.map_or_else(
        |error| {
            tell(error);
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Ends the process as clap does on wrong usage.
fn misused(cause: &str) -> ! {
    Arguments::command().error(clap::error::ErrorKind::ArgumentConflict, cause).exit()
}

/// Writes a message to standard error, if that is still there.
fn tell(message: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "{message}");
}

/// Writes to standard output. A reader that has had enough, as `head` has, is no failure.
fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format_args!("cannot print the results: {cause}")))
        }
        _ => Ok(()),
    }
}
