//! `taclog show`

use crate::analysis::{Analyzer, Focus, SsaStyle, into_ssa};
use crate::facts::Subject;
use crate::report::{self, GraphFormat, Picture};
use crate::{Result, frontend, ir};

use super::inputs::Inputs;
use super::print;
use super::watch::{Limits, watch};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    inputs: Inputs,
    /// The form to print [default: tac, or ssa with --ssa, or cfg with --format]
    #[arg(long = "as", value_name = "FORM", ignore_case = true)]
    form: Option<Form>,
    /// How a graph is written
    #[arg(long, default_value = "text", ignore_case = true)]
    format: GraphFormat,
    /// Put the program into SSA form, with φs placed in this style [default with --as ssa: pruned]
    #[arg(long, value_name = "STYLE", ignore_case = true)]
    ssa: Option<SsaStyle>,
    /// Replace every φ by copies
    #[arg(long)]
    out_of_ssa: bool,
    /// Print only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// The syntax tree of C, with its types and conversions
    Ast,
    /// The local slots and the stacks of class files
    Frames,
    /// TAC text, which reads back to the same program
    Tac,
    /// Basic blocks, each with its predecessors and successors
    Cfg,
    /// TAC text in static single assignment form
    Ssa,
    /// The dominator tree
    Domtree,
    /// Which function may call which
    Callgraph,
    /// The pointers at each return, with their shapes, direction and interference
    Heap,
}

pub fn run(options: Options) -> Result<()> {
    let shown = watch(None, options.limits, |_| shown(&options))?;
    options.inputs.tell_of_sources_left_out();
    print(|out| out.write_all(&shown))
}

fn shown(options: &Options) -> Result<Vec<u8>> {
    let Options { inputs, form, format, function, .. } = options;
    let picture = match (form, format) {
        (Some(Form::Domtree), _) => Picture::Domtree,
        (Some(Form::Callgraph), _) => Picture::Callgraph,
        (Some(Form::Heap), _) => Picture::Heap,
        (Some(Form::Cfg) | None, GraphFormat::Dot | GraphFormat::Svg) => Picture::Cfg,
        (_, GraphFormat::Dot | GraphFormat::Svg) => {
            super::misused("only cfg, domtree, callgraph and heap are graphs")
        }
        (Some(Form::Ast | Form::Frames), _) if options.rewrites() => super::misused("only TAC has φs"),
        (Some(form @ (Form::Ast | Form::Frames)), _) => {
            let reading = inputs.reading.options();
            let found = frontend::Inputs::find(&inputs.paths, &reading, inputs.project().clone())?;
            let function = function.as_deref();
            return Ok(if *form == Form::Ast {
                found.syntax_tree(function)
            } else {
                found.frames(function)
            }?
            .into());
        }
        (Some(Form::Cfg), _) => {
            return Ok(options.program(true)?.cfg().to_string().into());
        }
        _ => return Ok(options.program(true)?.tac().to_string().into()),
    };
    let is_local = matches!(picture, Picture::Cfg | Picture::Domtree);
    let subject =
        if options.rewrites() { Subject::Program(options.program(is_local)?) } else { inputs.subject()? };
    let only = picture.relations().iter().map(|&name| name.to_owned()).collect();
    let analyzer = Analyzer::giving(only)?;
    let answers = analyzer
        .run(subject, Focus { function: function.as_deref().filter(|_| is_local), ..Focus::default() })?;
    report::draw(&answers, picture, *format, function.as_deref())
}

impl Options {
    fn rewrites(&self) -> bool {
        self.ssa.is_some() || self.out_of_ssa
    }

    fn program(&self, drops_other_functions: bool) -> Result<ir::Program> {
        let mut program = self.inputs.program()?;
        self.function
            .iter()
            .filter(|_| drops_other_functions)
            .try_for_each(|name| program.keep_function(name))?;
        if self.ssa.is_some() || self.form == Some(Form::Ssa) {
            program = into_ssa(program, self.ssa.unwrap_or_default())?;
        }
        if self.out_of_ssa {
            program.leave_ssa();
        }
        Ok(program)
    }
}
