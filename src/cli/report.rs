//! `taclog report`

use std::path::PathBuf;

use crate::analysis::{Analyzer, Focus, Request, SsaStyle, into_ssa};
use crate::{Error, Outputs, Result, report};
use itertools::Itertools;

use super::inputs::Inputs;
use super::print;
use super::request::RuleFiles;
use super::watch::{Limits, Profiling, watch};

#[derive(clap::Args)]
#[command(
    mut_arg("paths", |paths| paths.help("The files of one program, or a folder that `taclog facts` or `taclog batch` wrote")),
    mut_arg("analyses", |analyses| analyses.help("The analyses whose findings and outputs are listed [default: checks]"))
)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// The file to write
    #[arg(short, long, value_name = "FILE.html", default_value = "report.html")]
    output: PathBuf,
    #[command(flatten)]
    files: RuleFiles,
    #[command(flatten)]
    profiling: Profiling,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(options: Options) -> Result<()> {
    let summary = match &options.inputs.paths[..] {
        [folder] if crate::batch::is_output(folder) => corpus(folder, &options.output)?,
        _ => program(&options)?,
    };
    print(|out| writeln!(out, "{summary}\nwrote {}", options.output.display()))
}

fn corpus(folder: &std::path::Path, output: &std::path::Path) -> Result<String> {
    if !folder.join("summary.csv").exists() {
        let folder = folder.display();
        return Err(Error::new(format_args!(
            "{folder}: this batch has no summary yet; `taclog merge {folder} --partial` writes one"
        )));
    }
    let (page, summary) = report::corpus_page(folder)?;
    let results = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let results = results.filter(|path| path.extension().is_some_and(|end| end == "csv")).collect_vec();
    let outputs = Outputs::sparing(results.iter().map(PathBuf::as_path));
    outputs.write(output, |out| out.write_all(&page))?;
    outputs.commit().map(|()| summary)
}

fn program(Options { inputs, output, files, profiling, limits }: &Options) -> Result<String> {
    let request = files.request()?;
    let analyses = if request.analyses.is_empty() { vec!["checks".to_owned()] } else { request.analyses };
    let analyzer = watch(None, *limits, |_| Analyzer::new(Request { analyses, ..request }))?;
    files.rules.warn(analyzer.warnings());
    let outputs =
        Outputs::sparing([inputs.files(), analyzer.input_files()].concat().iter().map(PathBuf::as_path));
    let watched = profiling.of(analyzer.rules(), analyzer.outputs());
    let answers = watch(Some(&watched), *limits, |watch| {
        let subject = inputs.subject()?;
        let ssa = subject.program().map(|program| into_ssa(program.clone(), SsaStyle::Pruned)).transpose()?;
        let focus = Focus { besides: &report::PAGE_RELATIONS, ..Focus::default() };
        let answers = analyzer.run_watched(subject, focus, &watched.monitor)?;
        watch.writing();
        let title = inputs.paths.iter().map(|path| path.display()).join(" ");
        outputs
            .write(output, |out| report::program_page(&title, &answers, ssa.as_ref(), inputs.project(), out))
            .map(|()| answers)
    })?;
    outputs.commit()?;
    files.rules.warn(answers.warnings());
    files.rules.note(watched.monitor.notes());
    inputs.tell_of_sources_left_out();
    Ok(answers.census().to_string())
}
