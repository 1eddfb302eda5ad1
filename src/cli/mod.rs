//! The command line. Each subcommand has a file that parses its options, calls the library and prints.

mod analyze;
mod batch;
mod check;
mod compile;
mod facts;
mod inputs;
mod manual;
mod prompt;
mod query;
mod question;
mod report;
mod request;
mod rule_options;
mod rules;
mod run;
mod show;
mod suggestions;
mod watch;
mod why;

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use crate::analysis::catalog::RuleFile;
use crate::{Error, Result};
use clap::builder::styling::AnsiColor;
use clap::builder::{PossibleValuesParser, Styles};
use clap::{CommandFactory, Parser};
use itertools::Itertools;

/// Enough for the deepest nesting that the readers accept.
const STACK_BYTES: usize = 64 << 20;

/// Analyzes programs with Datalog rules: the shipped ones, or your own.
#[derive(Parser)]
#[command(name = "taclog", version, arg_required_else_help = true)]
#[command(after_help = examples(&["analyze examples/slips.c -a checks", "help analyze"]))]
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
    #[command(after_help = examples(&["analyze examples/if_else.tac", "analyze examples/slips.c -a checks --format sarif", "analyze examples/loop.tac -r examples/live_across_loop.dl -o results"]))]
    Analyze(analyze::Options),
    /// Ask about a program, once or at a prompt
    #[command(after_help = examples(&[r#"query examples/loop.tac -e 'live_in(b, v), variable(v, _, "k")'"#]))]
    Query(query::Options),
    /// Explain why a tuple holds, or why it does not
    #[command(after_help = examples(&["why examples/if_else.tac -e 'phi(_, _)'"]))]
    Why(why::Options),
    /// Write a page for the browser, about a program or a batch
    #[command(after_help = examples(&["report examples/sum.c -o sum.html"]))]
    Report(report::Options),
    /// Run analyses on a corpus, each file a program of its own
    #[command(after_help = examples(&["batch examples -a checks -o corpus"]))]
    Batch(batch::Options),
    /// Write the files of a batch from its shards
    #[command(after_help = examples(&["merge corpus --partial"]))]
    Merge(batch::MergeOptions),
    /// Export a program's facts
    #[command(after_help = examples(&["facts examples/list.tac -o list-facts"]))]
    Facts(facts::Options),
    /// Run any Datalog program, with Soufflé's options and file formats
    #[command(after_help = examples(&["run examples/reachable.dl -F examples -D-"]))]
    Run(run::Options),
    /// Check rule files without running them
    #[command(after_help = examples(&["check examples/taint.dl"]))]
    Check(check::Options),
    /// Translate rules to Rust, for Ascent or crepe
    #[command(after_help = examples(&["compile examples/reachable.dl --to ascent"]))]
    Compile(compile::Options),
    /// Print a program as three-address code, or draw its graphs
    #[command(after_help = examples(&["show examples/sum.c --as ssa", "show examples/loop.tac --as cfg --format svg"]))]
    Show(show::Options),
    /// List the shipped analyses, or print the rules of one
    #[command(after_help = examples(&["rules", "rules liveness", "rules --copy loose_temporary"]))]
    Rules(rules::Options),
    /// Print a script that completes taclog's commands in a shell
    #[command(after_help = examples(&["completions bash > ~/.local/share/bash-completion/completions/taclog"]))]
    Completions(manual::CompletionOptions),
    /// Print the man page, or write one for each command
    #[command(after_help = examples(&["man -o ~/.local/share/man/man1"]))]
    Man(manual::ManOptions),
}

fn examples(commands: &[&str]) -> String {
    let heading = *Styles::default().get_header();
    let lines = String::from_iter(commands.iter().map(|command| format!("\n  taclog {command}")));
    format!("{heading}Examples:{heading:#}{lines}")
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

/// The `taclog` command: runs on the arguments of this process, and gives its exit status.
pub fn main() -> ExitCode {
    let Arguments { command, jobs } = Arguments::parse();
    crate::files::read_log::start();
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
                Command::Completions(options) => manual::completions(options),
                Command::Man(options) => manual::man(options),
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

/// Writes a message to standard error, if that is still there. What it quotes of an input cannot steer the terminal.
fn tell(message: impl std::fmt::Display) {
    let message = message.to_string().split('\n').map(crate::report::printable).join("\n");
    _ = writeln!(io::stderr(), "{}", coloured(&message));
}

/// Colours a leading `error:` or `warning:`, where the terminal and `NO_COLOR` allow it.
fn coloured(message: &str) -> Cow<'_, str> {
    let levels = [("error:", AnsiColor::Red), ("warning:", AnsiColor::Yellow)];
    let level = levels.into_iter().find(|(word, _)| message.starts_with(word));
    match level.filter(|_| anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never) {
        Some((word, colour)) => {
            let style = colour.on_default().bold();
            format!("{style}{word}{style:#}{}", &message[word.len()..]).into()
        }
        None => message.into(),
    }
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
