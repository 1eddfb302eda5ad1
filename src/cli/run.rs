//! `taclog run`

use std::path::{Path, PathBuf};

use crate::datalog::{Database, Program};
use crate::{Outputs, Result, Source, report};

use super::print;
use super::rule_options::RuleOptions;
use super::watch::{Limits, Profiling, Tracing, watch};

#[derive(clap::Args)]
pub struct Options {
    /// The rules
    #[arg(value_name = "PROGRAM.dl")]
    program: PathBuf,
    /// The folder that holds the input files [default: .]
    #[arg(short = 'F', long, value_name = "DIR")]
    fact_dir: Option<PathBuf>,
    /// The folder for the output files, or `-` for standard output [default: .]
    #[arg(short = 'D', long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Soufflé's option to compile first, which changes nothing here
    #[arg(short, long, hide = true)]
    compile: bool,
    #[command(flatten)]
    profiling: Profiling,
    #[command(flatten)]
    tracing: Tracing,
    #[command(flatten)]
    rules: RuleOptions,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(
    Options { program, fact_dir, output_dir, profiling, tracing, rules, limits, .. }: Options,
) -> Result<()> {
    let program =
        watch(None, limits, |_| Program::compile_with(Source::read(&program)?, &rules.for_running()))?;
    rules.warn(program.warnings());
    let folder =
        |given: Option<PathBuf>, key| given.unwrap_or_else(|| program.pragma(key).unwrap_or("").into());
    let fact_dir = folder(fact_dir, "fact-dir");
    let output_dir = folder(output_dir, "output-dir");
    let prints_all = output_dir == Path::new("-");

    let read = program.input_files(&fact_dir);
    let outputs = Outputs::sparing(read.iter().map(PathBuf::as_path).chain(program.source_files()));
    let mut database = Database::new(&program);
    let watched = profiling.of(&program, &program.outputs());
    let traced = program.relations_named(&tracing.trace, &program.outputs())?;
    if !traced.is_empty() {
        database.keep_all();
    }
    let traces = watch(Some(&watched), limits, |watch| {
        let wanted = [&program.outputs()[..], &traced].concat();
        database.read_inputs_for(&wanted, &fact_dir)?;
        database.evaluate_watched(&wanted, &watched.monitor)?;
        let traces = traced.iter().map(|&relation| database.trace(relation)).collect::<Result<Vec<_>>>()?;
        watch.writing();
        if prints_all { Ok(()) } else { database.write_outputs(&output_dir, &outputs) }.map(|()| traces)
    })?;
    rules.warn(database.warnings());
    rules.note(watched.monitor.notes());
    print(|out| {
        traces.iter().try_for_each(|trace| report::rounds(trace, out))?;
        database.print_outputs(prints_all, out)
    })?;
    // The process is about to end, which frees the memory faster.
    std::mem::forget(database);
    outputs.commit()
}
