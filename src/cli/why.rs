//! `taclog why`

use std::io::Write;

use crate::analysis::Reply;
use crate::{Project, Result, report};

use super::question::{Asked, Purpose};

/// About as many as can be read.
const USUAL_STEPS: usize = 300;

#[derive(clap::Args)]
pub struct Options {
    /// The tuple, as in 'phi("distance/Done", "distance%y")'. Variables, `_` and further literals may stand in it
    #[arg(short = 'e', long = "expression", value_name = "ATOM")]
    question: String,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    asked: Asked,
}

#[derive(Default, clap::Args)]
pub struct Manner {
    /// Explain every row that matches, not only the first
    #[arg(long)]
    all: bool,
    /// Stop at about so many steps, or at none with `all` [default: 300 as text, all as JSON]
    #[arg(long, value_name = "N", value_parser = step_count)]
    steps: Option<usize>,
    /// How the proof is printed
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// A tree
    #[default]
    Text,
    /// A list of steps that refer to each other by position
    Json,
}

fn step_count(text: &str) -> Result<usize, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        Ok(usize::MAX)
    } else {
        text.parse().map_err(|_| "expected a number, or `all`")
    }
}

impl Manner {
    pub fn explain(&self, reply: &mut Reply, project: &Project) -> Vec<u8> {
        let steps = self.steps.unwrap_or(if self.format == Format::Json { usize::MAX } else { USUAL_STEPS });
        let explanation = reply.explain(if self.all { usize::MAX } else { 1 }, steps);
        let mut out = Vec::new();
        if self.format == Format::Json {
            _ = writeln!(
                out,
                "{:#}",
                serde_json::json!({ "rows": reply.size(), "roots": explanation.roots, "steps": explanation.steps })
            );
            return out;
        }
        _ = report::proof(reply, &explanation, project, &mut out);
        match reply.size() {
            1.. if explanation.roots.is_empty() => _ = writeln!(out, "It holds, and rests on no relation."),
            rows @ 2.. if !self.all => {
                _ = writeln!(out, "\nThis is the first of {} rows.", indicatif::HumanCount(rows as u64))
            }
            _ => {}
        }
        out
    }
}

pub fn run(Options { question, manner, asked }: Options) -> Result<()> {
    asked.once(&question, Purpose::Proof, |reply| manner.explain(reply, asked.inputs.project()))
}
