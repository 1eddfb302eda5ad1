//! `taclog facts`

use std::path::PathBuf;

use crate::facts::{self, ExportFormat};
use crate::{Outputs, Result};

use super::inputs::Inputs;
use super::print;
use super::watch::{Limits, watch};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// The folder to write to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How the files are written
    #[arg(long, default_value = "csv", ignore_case = true)]
    format: ExportFormat,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(Options { inputs, output, format, limits }: Options) -> Result<()> {
    let outputs = Outputs::sparing(inputs.files().iter().map(PathBuf::as_path));
    let census = watch(None, limits, |watch| {
        let subject = inputs.subject()?;
        watch.writing();
        facts::export(subject, format, &output, &outputs)
    })?;
    let others = outputs.other_tables_in(&output);
    outputs.commit()?;
    others.into_iter().for_each(super::tell);
    inputs.tell_of_sources_left_out();
    print(|out| writeln!(out, "{census}"))
}
