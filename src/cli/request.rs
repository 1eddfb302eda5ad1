//! The options that say what to compute about a program.

use std::path::PathBuf;

use crate::analysis::catalog::ANALYSES;
use crate::analysis::{Analyzer, Engine, Request};
use crate::{Result, Source};

use super::names;
use super::rule_options::RuleOptions;

/// Which rules there are.
#[derive(clap::Args)]
pub struct RuleFiles {
    /// The shipped analyses to run [default without -r: reaching,liveness,dominance,phi,shape]
    #[arg(short, long = "analysis", value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = names(ANALYSES))]
    analyses: Vec<String>,
    /// A rule file of your own. It can use the facts and the public relations of the shipped rules
    #[arg(short, long = "rules", value_name = "FILE.dl")]
    rule_files: Vec<PathBuf>,
    /// The folder that holds the files for the `.input`s of your rules
    #[arg(short = 'F', long = "fact-dir", value_name = "DIR")]
    own_facts: Option<PathBuf>,
    #[command(flatten)]
    pub rules: RuleOptions,
}

#[derive(clap::Args)]
pub struct RequestOptions {
    /// Give these relations in place of the outputs
    #[arg(long, value_name = "RELATION", value_delimiter = ',')]
    only: Vec<String>,
    /// Give only the rows about this function
    #[arg(long, value_name = "NAME")]
    pub function: Option<String>,
    /// Give direction, interference and shape at every statement, not only at pointer stores and returns
    #[arg(long)]
    every_statement: bool,
    /// Compute reaching, liveness, dominance and phi on this Datalog engine, for a second opinion
    #[arg(long, default_value = "taclog", ignore_case = true)]
    engine: Engine,
    #[arg(skip)]
    pub traced: Vec<String>,
    #[command(flatten)]
    pub files: RuleFiles,
}

impl RuleFiles {
    /// Reads the files.
    pub fn request(&self) -> Result<Request> {
        Ok(Request {
            analyses: self.analyses.clone(),
            rule_files: self.rule_files.iter().map(|path| Source::read(path)).collect::<Result<_>>()?,
            own_facts: self.own_facts.clone(),
            options: self.rules.for_running(),
            ..Request::default()
        })
    }
}

impl RequestOptions {
    /// Checks the rules.
    pub fn analyzer(&self, shows_warnings: bool) -> Result<Analyzer> {
        let analyzer = Analyzer::new(Request {
            only: self.only.clone(),
            traced: self.traced.clone(),
            every_statement: self.every_statement,
            engine: self.engine,
            ..self.files.request()?
        })?;
        self.files.rules.warn(analyzer.warnings().filter(|_| shows_warnings));
        if shows_warnings {
            self.files.rules.note(analyzer.engine_notes());
        }
        Ok(analyzer)
    }
}
