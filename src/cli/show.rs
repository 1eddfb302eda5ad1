//! `taclog show`

use clap::CommandFactory;
use taclog::analysis::{SsaStyle, into_ssa};
use taclog::{Result, frontend};

use super::inputs::Inputs;
use super::print;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// The form to print [default: tac, or ssa with --ssa]
    #[arg(long = "as", value_name = "FORM", ignore_case = true)]
    form: Option<Form>,
    /// Put the program into SSA form, with φs placed in this style [default with --as ssa: pruned]
    #[arg(long, value_name = "STYLE", ignore_case = true)]
    ssa: Option<SsaStyle>,
    /// Replace every φ by copies
    #[arg(long)]
    out_of_ssa: bool,
    /// Print only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// The syntax tree of C, with its types and conversions
    Ast,
    /// TAC text, which reads back to the same program
    Tac,
    /// Basic blocks, each with its predecessors and successors
    Cfg,
    /// TAC text in static single assignment form
    Ssa,
}

pub fn run(Options { inputs, form, ssa, out_of_ssa, function }: Options) -> Result<()> {
    if form == Some(Form::Ast) {
        if ssa.is_some() || out_of_ssa {
            super::Arguments::command()
                .error(clap::error::ErrorKind::ArgumentConflict, "a syntax tree has no φs")
                .exit();
        }
        let tree = frontend::syntax_tree(&inputs.paths, &inputs.reading.options(), function.as_deref())?;
        return print(|out| out.write_all(tree.as_bytes()));
    }
    let mut program = inputs.program()?;
    function.iter().try_for_each(|name| program.keep_function(name))?;
    if ssa.is_some() || form == Some(Form::Ssa) {
        program = into_ssa(program, ssa.unwrap_or_default())?;
    }
    if out_of_ssa {
        program.leave_ssa();
    }
    print(|out| {
        if form == Some(Form::Cfg) {
            write!(out, "{}", program.cfg())
        } else {
            write!(out, "{}", program.tac())
        }
    })
}
