//! `taclog batch` and `taclog merge`

use std::ffi::OsString;
use std::path::PathBuf;

use crate::batch::{self, Job, Run, Shard, Submitted, Tally};
use crate::{Error, Result};

use super::inputs::{Reading, Words, words};
use super::print;
use super::request::RequestOptions;
use super::watch::Limits;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true).multiple(true).args(["analyses", "rule_files", "only"])))]
#[command(mut_arg("max_memory", |arg| arg.help("Give up on an input at so much memory: MiB, or with a unit as in 8GiB [default: a worker's share of 80% of what the machine, its cgroup or its Slurm job has]")))]
#[command(mut_arg("timeout", |arg| arg.help("Give up on an input after so many seconds")))]
#[command(mut_arg("analyses", |arg| arg.help("The shipped analyses to run")))]
#[command(mut_arg("lang", |arg| arg.help("The language of the inputs. Folders then give all their files")))]
pub struct Options {
    /// Files, each a program of its own, and folders to search for them
    #[arg(value_name = "PATH", required_unless_present = "lists")]
    paths: Vec<PathBuf>,
    /// A file with more paths, one on each line or each ended by a zero byte; `-` for standard input
    #[arg(long = "list", value_name = "FILE")]
    lists: Vec<PathBuf>,
    /// The folder for summary.csv, a NAME.csv for each relation, and what it takes to resume
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// Write the facts too, to DIR/facts
    #[arg(long)]
    facts: bool,
    /// Try again the inputs that have failed
    #[arg(long)]
    retry: bool,
    /// Exit with 1 if any input has failed
    #[arg(long)]
    strict: bool,
    /// Do only part I of N, counted from 1. `taclog merge` then writes the files
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Submit N shards as Slurm job arrays, and a merge after them
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MOST)))]
    slurm: Option<u32>,
    /// Options for sbatch, as in --sbatch '--partition=long --cpus-per-task=8'
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, requires = "slurm", value_parser = words)]
    sbatch: Vec<Words>,
    #[arg(long, hide = true)]
    pub worker: bool,
    #[command(flatten)]
    request: RequestOptions,
    #[command(flatten)]
    limits: Limits,
}

/// The arguments of this process, with the subcommand first.
fn own_arguments() -> Vec<OsString> {
    let mut arguments = Vec::from_iter(std::env::args_os().skip(1));
    let position = arguments.iter().position(|word| word == "batch").unwrap_or(0);
    arguments[..=position].rotate_right(1);
    arguments
}

pub fn run(options: Options, jobs: Option<usize>) -> Result<()> {
    let Options {
        paths,
        lists,
        output,
        reading,
        facts,
        retry,
        strict,
        shard,
        slurm,
        sbatch,
        worker,
        request,
        limits,
    } = options;
    let job = Job {
        analyzer: request.analyzer(!worker)?,
        reading: reading.options(),
        folders: paths.iter().filter(|path| path.is_dir()).cloned().collect(),
        function: request.function.clone(),
        with_facts: facts,
        libraries: request.files.rules.library_files(),
        timeout: limits.timeout,
        max_memory: limits.max_memory,
    };
    if worker {
        job.serve();
    }
    let mut worker_arguments = own_arguments();
    worker_arguments.insert(1, "--worker".into());
    let allotted = || std::env::var("SLURM_CPUS_ON_NODE").ok()?.parse().ok().filter(|&count| count > 0);
    let workers = jobs.filter(|&jobs| jobs > 0).or_else(allotted).unwrap_or_else(rayon::current_num_threads);
    let run = Run { paths, lists, output, shard, waits: slurm.is_some(), retry, workers, worker_arguments };
    let Some(shards) = slurm.filter(|_| shard.is_none()) else { return report(&job.run(&run)?, strict) };

    if run.lists.iter().any(|list| !list.is_file()) {
        return Err(Error::new("with --slurm, each shard reads --list for itself, so it must be a file"));
    }
    let options = Vec::from_iter(sbatch.into_iter().flat_map(|words| words.0));
    let Submitted { arrays, merge } = job.submit(&run, shards, &own_arguments(), strict, &options)?;
    print(|out| {
        writeln!(
            out,
            "submitted job {} for the shards and job {merge} for the merge; their logs go to {}",
            arrays.join(" and "),
            run.output.join("slurm").display()
        )
    })
}

fn report(tally: &Tally, is_strict: bool) -> Result<()> {
    print(|out| writeln!(out, "{tally}"))?;
    match tally.failures() {
        count @ 1.. if is_strict => {
            Err(Error::new(format_args!("{count} of the inputs failed, and --strict is given")))
        }
        _ => Ok(()),
    }
}

#[derive(clap::Args)]
pub struct MergeOptions {
    /// The folder that the shards wrote to
    #[arg(value_name = "DIR")]
    output: PathBuf,
    /// Write what is done so far, even while the run goes on
    #[arg(long)]
    partial: bool,
    /// Exit with 1 if any input has failed
    #[arg(long)]
    strict: bool,
}

pub fn merge(MergeOptions { output, partial, strict }: MergeOptions) -> Result<()> {
    report(&batch::merge(&output, partial)?, strict)
}
