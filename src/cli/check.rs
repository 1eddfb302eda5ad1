//! `taclog check`

use std::path::PathBuf;

use crate::analysis::catalog;
use crate::{Result, Source};

use super::rule_options::RuleOptions;
use super::watch::{Limits, watch};

#[derive(clap::Args)]
pub struct Options {
    /// The files of one set of rules. As under `analyze -r`, they see the facts and the public relations
    #[arg(required = true, value_name = "FILE.dl")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleOptions,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(Options { files, rules, limits }: Options) -> Result<()> {
    let sources = files.iter().map(|path| Source::read(path)).collect::<Result<_>>()?;
    rules.warn(watch(None, limits, |_| catalog::compile(sources, &rules.for_checking()))?.warnings());
    Ok(())
}
