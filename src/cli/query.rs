//! `taclog query`

use crate::Result;
use crate::analysis::Reply;
use crate::report::{self, RowFormat};

use super::question::{Asked, Purpose};

#[derive(clap::Args)]
pub struct Options {
    /// The question: the body of a rule, as in 'live_in(b, v), variable(v, _, "x")'. Without it, a prompt
    #[arg(short = 'e', long = "expression", value_name = "BODY")]
    question: Option<String>,
    /// How the rows are printed
    #[arg(long, default_value = "text", ignore_case = true)]
    format: RowFormat,
    #[command(flatten)]
    asked: Asked,
}

pub fn table(reply: &Reply, format: RowFormat, most_rows: usize) -> Vec<u8> {
    let mut out = Vec::new();
    _ = report::rows(reply, format, most_rows, &mut out);
    out
}

pub fn run(Options { question, format, asked }: Options) -> Result<()> {
    match question {
        Some(question) => asked.once(&question, Purpose::Rows, |reply| table(reply, format, usize::MAX)),
        None => super::prompt::run(asked, format),
    }
}
