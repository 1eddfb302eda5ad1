//! Prints a program as TAC text that reads back to the same program, or as its control-flow graphs.

use std::fmt::{self, Display, Formatter, from_fn};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{
    Access, BlockId, Cfg, Constant, ConstantValue, Function, Global, KEYWORDS, Linkage, Name, Object, Op,
    Operand, Operator, Program, Statement, Type, VariableId, quote,
};
use crate::diagnostic::{Error, Result, closest};

impl Program {
    /// Drops the classes, the globals, and every function that has neither this name nor this id.
    pub(crate) fn keep_function(&mut self, name: &str) -> Result<()> {
        let mut is_chosen = self.functions_called(name)?.into_iter();
        self.functions.retain(|_| is_chosen.next() == Some(true));
        self.classes.clear();
        self.globals.clear();
        Ok(())
    }

    pub(crate) fn functions_called(&self, name: &str) -> Result<Vec<bool>> {
        let names =
            self.functions.iter().map(|function| [function.name.as_str(), function.name.as_written()]);
        super::functions_called(name, &names.collect_vec())
    }

    /// TAC text.
    pub fn tac(&self) -> impl Display {
        from_fn(|f| {
            self.classes.iter().try_for_each(|class| class.fmt(f))?;
            self.globals.iter().try_for_each(|each| writeln!(f, "{}", global(each)))?;
            self.each_function(f, self.globals.len() + self.classes.len() > 0, Printer::as_tac)
        })
    }

    /// Each function's blocks, with the edges between them.
    pub(crate) fn cfg(&self) -> impl Display {
        from_fn(|f| self.each_function(f, false, Printer::as_cfg))
    }

    fn each_function<'a>(
        &'a self,
        f: &mut Formatter,
        mut spaced: bool,
        print: impl Fn(&Printer<'a>, &mut Formatter) -> fmt::Result,
    ) -> fmt::Result {
        for function in &self.functions {
            f.write_str(if std::mem::replace(&mut spaced, true) { "\n" } else { "" })?;
            print(&Printer::new(function), f)?;
        }
        Ok(())
    }
}

impl Error {
    pub(crate) fn no_such_function<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        let hint = closest(name, known).map(|other| format!("; did you mean `{other}`?")).unwrap_or_default();
        Error::new(format_args!("the program has no function `{name}` with a body{hint}"))
    }
}

fn linkage(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Exported => "",
        Linkage::Common | Linkage::Weak | Linkage::Equivalent | Linkage::Inline => "weak ",
        Linkage::Static => "static ",
    }
}

fn typed(ty: Type) -> impl Display {
    from_fn(move |f| if ty == Type::Any { Ok(()) } else { write!(f, ": {ty}") })
}

/// Whether a name reads back as itself with no sigil before it.
fn can_be_bare(name: &Name) -> bool {
    let text = name.as_str();
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !text.contains(['.', '-', '<', '['])
        && !KEYWORDS.contains(&text.to_lowercase().as_str())
        && !text.parse::<Operator>().is_ok_and(Operator::is_unary)
}

fn with_sigil(sigil: char, name: &Name, is_needed: bool) -> impl Display {
    from_fn(move |f| if is_needed || !can_be_bare(name) { write!(f, "{sigil}{name}") } else { name.fmt(f) })
}

fn global(global: &Global) -> impl Display {
    from_fn(move |f| {
        let keyword = if global.is_read_only { "const" } else { "global" };
        write!(
            f,
            "{}{keyword} {}{}",
            linkage(global.linkage),
            with_sigil('@', &global.name, false),
            typed(global.ty)
        )?;
        global.initializer.iter().try_for_each(|value| write!(f, " = {}", constant(value, None)))
    })
}

fn constant<'a>(shown: &'a Constant, function: Option<&'a Function>) -> impl Display + 'a {
    from_fn(move |f| write_constant(f, shown, function))
}

fn write_constant(f: &mut Formatter, shown: &Constant, function: Option<&Function>) -> fmt::Result {
    let ty = shown.ty;
    match &shown.value {
        ConstantValue::Number(digits) => match ty {
            Type::Any => f.write_str(digits),
            Type::Pointer if digits == "0" => f.write_str("null"),
            Type::Integer(_) | Type::Float(_) if !digits.starts_with("0x") => write!(f, "{digits}{ty}"),
            _ => write!(f, "{ty}({digits})"),
        },
        ConstantValue::Undefined => write!(f, "{ty}(undef)"),
        ConstantValue::String(bytes) => f.write_str(&quote(bytes)),
        ConstantValue::Address(Object::Slot(slot), _) => {
            write!(
                f,
                "&{}",
                with_sigil('%', &function.expect("only a function has slots").slots[*slot].name, false)
            )
        }
        ConstantValue::Address(Object::Global(name), 0) if ty == Type::Pointer => write!(f, "@{name}"),
        ConstantValue::Address(Object::Global(name), offset) => write!(f, "{ty}(@{name} + {offset})"),
        ConstantValue::Label(name, label) => write!(f, "{ty}(@{name}: {label})"),
        ConstantValue::Aggregate(parts) => {
            let parts = parts.iter().format_with(", ", |(offset, part), put| {
                put(&format_args!("{offset}: {}", constant(part, function)))
            });
            write!(f, "{ty}({parts})")
        }
        ConstantValue::Opaque(text, parts) => {
            write!(f, "{ty}(unknown {}", quote(text.as_bytes()))?;
            parts.iter().try_for_each(|part| write!(f, ", {}", constant(part, function)))?;
            f.write_str(")")
        }
    }
}

/// Prints the parts of one function.
pub(crate) struct Printer<'a> {
    function: &'a Function,
    locals: FxHashSet<&'a Name>,
}

impl<'a> Printer<'a> {
    pub fn new(function: &'a Function) -> Self {
        let variables = function.variables.iter().map(|variable| &variable.name);
        Printer { function, locals: variables.chain(function.slots.iter().map(|slot| &slot.name)).collect() }
    }

    fn header(&self) -> impl Display {
        from_fn(|f| {
            let function = self.function;
            let parameters = function.statements().take_while(|statement| statement.op == Op::Parameter);
            let parameters =
                parameters.map(|parameter| self.result(parameter.results[0], true, true).to_string());
            let parameters = parameters.chain(function.is_variadic.then(|| "...".into())).format(", ");
            write!(
                f,
                "{}func {}({parameters})",
                linkage(function.linkage),
                with_sigil('@', &function.name, false)
            )
        })
    }

    fn as_tac(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        writeln!(f, "{} {{", self.header())?;
        let (parameters, others): (Vec<_>, Vec<_>) =
            function.statements().partition(|statement| statement.op == Op::Parameter);
        let parameters: FxHashSet<VariableId> =
            parameters.iter().map(|parameter| parameter.results[0]).collect();
        let assigned: FxHashSet<VariableId> =
            others.iter().flat_map(|statement| statement.results.iter().copied()).collect();
        for (id, variable) in function.variables.iter_enumerated() {
            // A name that is never assigned could be taken for a function's or a global's.
            if variable.is_source
                && !parameters.contains(&id)
                && (variable.ty != Type::Any || !assigned.contains(&id))
            {
                writeln!(f, "    var {}{}", self.variable(id), typed(variable.ty))?;
            }
        }
        for slot in &function.slots {
            writeln!(f, "    slot {}{}", with_sigil('%', &slot.name, false), typed(slot.ty))?;
        }
        for (id, block) in function.blocks.iter_enumerated() {
            writeln!(f, "{}:", block.label)?;
            for statement in block.statements.iter().filter(|statement| statement.op != Op::Parameter) {
                writeln!(f, "    {}", self.full_statement(statement, id))?;
            }
        }
        writeln!(f, "}}")
    }

    fn as_cfg(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.header())?;
        let cfg = Cfg::of(self.function);
        let labels = |blocks: Vec<BlockId>, none: &str| match &blocks[..] {
            [] => none.to_owned(),
            _ => blocks.iter().map(|&block| self.label(block)).join(", "),
        };
        for (id, block) in self.function.blocks.iter_enumerated() {
            let from = labels(cfg.predecessors(id), if id == 0 { "Entry" } else { "nowhere" });
            writeln!(f, "  {}:  from {from}  to {}", block.label, labels(cfg.successors(id), "Exit"))?;
            block
                .statements
                .iter()
                .try_for_each(|statement| writeln!(f, "      {}", self.statement(statement, id)))?;
        }
        Ok(())
    }

    /// For people: without the declarations of its temporaries.
    pub fn statement(&self, statement: &Statement, block: BlockId) -> impl Display {
        from_fn(move |f| self.write_statement(f, statement, block, false))
    }

    fn full_statement(&self, statement: &Statement, block: BlockId) -> impl Display {
        from_fn(move |f| self.write_statement(f, statement, block, true))
    }

    fn label(&self, block: BlockId) -> &Name {
        &self.function.blocks[block].label
    }

    fn variable(&self, id: VariableId) -> impl Display {
        with_sigil('%', &self.function.variables[id].name, false)
    }

    fn result(&self, id: VariableId, declares: bool, is_parameter: bool) -> impl Display {
        let variable = &self.function.variables[id];
        from_fn(move |f| match (declares, variable.is_source) {
            (true, false) => write!(f, "let {}{}", self.variable(id), typed(variable.ty)),
            (true, true) if is_parameter => write!(f, "{}{}", self.variable(id), typed(variable.ty)),
            _ => self.variable(id).fmt(f),
        })
    }

    fn operand(&self, operand: Operand) -> impl Display {
        from_fn(move |f| match operand {
            Operand::Variable(id) => self.variable(id).fmt(f),
            Operand::Constant(id) => {
                write_constant(f, &self.function.constants[id.index()], Some(self.function))
            }
        })
    }

    fn operands(&self, operands: &[Operand]) -> impl Display {
        operands.iter().map(|&operand| self.operand(operand)).format(", ")
    }

    /// An operand that a postfix or a sign can stand beside.
    fn enclosed(&self, operand: Operand) -> impl Display {
        from_fn(move |f| match operand {
            Operand::Variable(_) => self.operand(operand).fmt(f),
            Operand::Constant(_) => write!(f, "({})", self.operand(operand)),
        })
    }

    fn place(&self, access: &Access, operands: &[Operand]) -> impl Display {
        let base = operands[0];
        from_fn(move |f| match (access, self.function.constant(base).map(|constant| &constant.value)) {
            (Access::Direct, Some(ConstantValue::Address(Object::Slot(slot), _))) => {
                with_sigil('%', &self.function.slots[*slot].name, false).fmt(f)
            }
            (Access::Direct, _) => write!(f, "*{}", self.operand(base)),
            (Access::Field(name), _) => write!(f, "{}->{name}", self.enclosed(base)),
            (Access::Member(name, bytes), _) => write!(f, "{}->{name}@{bytes}", self.enclosed(base)),
            (Access::Offset(bytes), _) => write!(f, "{}->{bytes}", self.enclosed(base)),
            (Access::Index(None), _) => write!(f, "{}[{}]", self.enclosed(base), self.operand(operands[1])),
            (Access::Index(Some(stride)), _) => {
                write!(f, "{}[{} : {stride}]", self.enclosed(base), self.operand(operands[1]))
            }
        })
    }

    fn computation(&self, operator: Operator, operands: &[Operand]) -> impl Display {
        from_fn(move |f| match (operands, operator.sign()) {
            (&[only], Some(sign)) => write!(f, "{sign}{}", self.enclosed(only)),
            (&[only], None) if only.variable().is_some() => write!(f, "{operator} {}", self.operand(only)),
            (&[only], None) => write!(f, "{operator} {}", self.enclosed(only)),
            (_, sign) => write!(
                f,
                "{} {} {}",
                self.operand(operands[0]),
                sign.unwrap_or(operator.into()),
                self.operand(operands[1])
            ),
        })
    }

    fn callee(&self, callee: Operand) -> impl Display {
        from_fn(move |f| match (callee, self.function.constant(callee).and_then(Constant::global)) {
            (_, Some(name)) => with_sigil('@', name, self.locals.contains(name)).fmt(f),
            (Operand::Variable(id), _) => with_sigil('%', &self.function.variables[id].name, true).fmt(f),
            _ => self.enclosed(callee).fmt(f),
        })
    }

    fn write_statement(
        &self,
        f: &mut Formatter,
        statement: &Statement,
        block: BlockId,
        declares: bool,
    ) -> fmt::Result {
        let Statement { op, results, operands, blocks, .. } = statement;
        f.write_str(if statement.is_volatile { "volatile " } else { "" })?;
        if !results.is_empty() {
            write!(f, "{} = ", results.iter().map(|&id| self.result(id, declares, false)).format(", "))?;
        }
        let operand = |position: usize| self.operand(operands[position]);
        let labels = || blocks.iter().map(|&target| self.label(target)).format(", ");
        let then_goto = from_fn(|f| if blocks.is_empty() { Ok(()) } else { write!(f, " goto {}", labels()) });
        let write = |f: &mut Formatter| match op {
            Op::Parameter => f.write_str("parameter"),
            Op::Copy => operand(0).fmt(f),
            Op::Compute(operator) => self.computation(*operator, operands).fmt(f),
            Op::Select => write!(f, "{} ? {} : {}", operand(0), operand(1), operand(2)),
            Op::Phi => {
                let choices = blocks.iter().enumerate();
                write!(
                    f,
                    "phi({})",
                    choices.format_with(", ", |(at, &from), put| put(&format_args!(
                        "{}: {}",
                        self.label(from),
                        operand(at)
                    )))
                )
            }
            Op::Load(access) => self.place(access, operands).fmt(f),
            Op::Store(access) => {
                write!(f, "{} = {}", self.place(access, operands), operand(operands.len() - 1))
            }
            Op::Address(access) => write!(f, "&{}", self.place(access, operands)),
            Op::New(class) => {
                f.write_str("new")?;
                class.iter().try_for_each(|class| write!(f, " {}", with_sigil('@', class, false)))?;
                if operands.is_empty() { Ok(()) } else { write!(f, "({})", self.operands(operands)) }
            }
            Op::Virtual => write!(f, "virtual {}({})", operand(0), self.operands(&operands[1..])),
            Op::Alloca => write!(f, "alloca {}", operand(0)),
            Op::Call { returns_twice } => {
                let twice = if *returns_twice { "twice " } else { "" };
                write!(f, "{twice}call {}({})", self.callee(operands[0]), self.operands(&operands[1..]))
            }
            Op::Builtin(name) | Op::Unknown(name) => {
                write!(
                    f,
                    "{} {}({}){then_goto}",
                    op.opcode(),
                    quote(name.as_bytes()),
                    self.operands(operands)
                )
            }
            Op::Goto => write!(f, "goto {}", labels()),
            Op::If(comparison) => {
                let condition = from_fn(|f| match comparison {
                    Some(operator) => self.computation(*operator, operands).fmt(f),
                    None => operand(0).fmt(f),
                });
                match [blocks[0], blocks[1]] {
                    [taken, other] if other == block + 1 => {
                        write!(f, "if {condition} goto {}", self.label(taken))
                    }
                    [taken, other] if taken == block + 1 => {
                        write!(f, "ifFalse {condition} goto {}", self.label(other))
                    }
                    [taken, other] => {
                        write!(f, "if {condition} goto {} else {}", self.label(taken), self.label(other))
                    }
                }
            }
            Op::Switch => {
                write!(f, "switch {} goto default: {}", operand(0), self.label(blocks[0]))?;
                (1..blocks.len())
                    .try_for_each(|case| write!(f, ", {}: {}", operand(case), self.label(blocks[case])))
            }
            Op::IndirectGoto => write!(f, "goto *{} to ({})", operand(0), labels()),
            Op::Return | Op::Throw | Op::Unreachable if operands.is_empty() => f.write_str(op.opcode()),
            Op::Return | Op::Throw | Op::Unreachable => {
                write!(f, "{} {}", op.opcode(), self.operands(operands))
            }
        };
        write(f)?;
        let handlers = |from: usize| blocks[from..].iter().map(|&handler| self.label(handler)).format(", ");
        match op {
            _ if blocks.is_empty() => Ok(()),
            Op::Phi
            | Op::Builtin(_)
            | Op::Unknown(_)
            | Op::Goto
            | Op::If(_)
            | Op::Switch
            | Op::IndirectGoto => Ok(()),
            Op::Throw => write!(f, " catch {}", handlers(0)),
            _ => write!(f, " goto {} catch {}", self.label(blocks[0]), handlers(1)),
        }
    }
}
