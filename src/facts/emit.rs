//! Turns a program in three-address code into the tuples of the facts.

use std::fmt::{Display, Write};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::classes::OF_CLASSES;
use super::{Fact, ProgramIds, Tables};
use crate::datalog::value::{Symbols, Value};
use crate::ir::{
    Access, BlockId, Cfg, Constant, FileId, Function, Global, Linkage, Op, Operand, Origin, Printer, Program,
    SlotId, Statement, Type, VariableId, quote,
};

/// The facts that name a constant, or describe one.
const WITH_CONSTANTS: [Fact; 15] = [
    Fact::Operand,
    Fact::IndirectCall,
    Fact::Argument,
    Fact::Load,
    Fact::Store,
    Fact::Address,
    Fact::Element,
    Fact::Initializer,
    Fact::Constant,
    Fact::ConstantNumber,
    Fact::ConstantString,
    Fact::ConstantAddress,
    Fact::ConstantLabel,
    Fact::ConstantPart,
    Fact::ValueType,
];

pub struct Emitter<'a> {
    pub symbols: &'a mut Symbols,
    pub tables: &'a mut Tables,
    pub constants: FxHashMap<&'a Constant, Value>,
    pub types: FxHashMap<Type, Value>,
    files: IndexVec<FileId, Value>,
    needs_constants: bool,
    spelling: String,
}

/// The ids of one function's parts.
struct Ids<'i> {
    function: Value,
    blocks: &'i [Value],
    variables: &'i [Value],
    slots: IndexVec<SlotId, Value>,
    constants: Vec<Option<Value>>,
}

impl Ids<'_> {
    fn block(&self, block: BlockId) -> Value {
        self.blocks[block.index()]
    }

    fn variable(&self, variable: VariableId) -> Value {
        self.variables[variable.index()]
    }
}

/// Gives the ids of the functions, blocks, statements and variables.
pub fn program(program: &Program, symbols: &mut Symbols, tables: &mut Tables) -> Vec<Value> {
    let needs_constants = WITH_CONSTANTS.iter().any(|&fact| tables.wants(fact));
    let mut emitter = Emitter {
        symbols,
        tables,
        constants: FxHashMap::default(),
        types: FxHashMap::default(),
        files: IndexVec::new(),
        needs_constants,
        spelling: String::new(),
    };
    let all_ids = ProgramIds::new(program, emitter.symbols);
    emitter.files = program.files.iter().map(|file| emitter.symbols.intern(&inert_path(file))).collect();
    if OF_CLASSES.iter().any(|&fact| emitter.tables.wants(fact)) {
        program.classes.iter().for_each(|class| emitter.class(class));
    }
    program.globals.iter().for_each(|global| emitter.global(global));

    for (function, own) in program.functions.iter().zip(all_ids.by_function(program)) {
        let mut ids = Ids {
            function: own.function,
            blocks: own.blocks,
            variables: own.variables,
            slots: IndexVec::new(),
            constants: vec![None; function.constants.len()],
        };
        emitter.declarations(function, &mut ids);
        emitter.body(function, &mut ids, &mut own.statements.iter().copied());
    }
    all_ids.into_list()
}

/// The same file, spelled so that no spreadsheet takes it for a formula and no line is broken.
pub(crate) fn inert_path(path: &str) -> String {
    if path.contains(char::is_control) {
        quote(path.as_bytes())
    } else if path.starts_with(['=', '+', '-', '@']) {
        format!("./{path}")
    } else {
        path.to_owned()
    }
}

impl<'a> Emitter<'a> {
    fn joined(&mut self, parts: [&str; 3]) -> Value {
        self.spelling.clear();
        self.spelling.extend(parts);
        self.symbols.intern(&self.spelling)
    }

    pub fn spelled(&mut self, text: impl Display) -> Value {
        self.spelling.clear();
        _ = write!(self.spelling, "{text}");
        self.symbols.intern(&self.spelling)
    }

    /// Adds a tuple that ends in a text, which is not looked at unless the fact is wanted.
    #[inline]
    pub fn add_with_text<const N: usize>(&mut self, fact: Fact, leading: [Value; N], text: &str) {
        if self.tables.wants(fact) {
            let last = self.symbols.intern(text);
            self.tables.add(fact, &leading);
            self.tables.add(fact, &[last]);
        }
    }

    fn global(&mut self, global: &'a Global) {
        let id = self.symbols.intern(global.name.as_str());
        let name = self.symbols.intern(global.name.as_written());
        let ty = self.value_type(global.ty);
        self.tables.add(Fact::GlobalVariable, &[id, name, ty]);
        if global.is_read_only {
            self.tables.add(Fact::ReadOnly, &[id]);
        }
        if global.linkage != Linkage::Static {
            self.tables.add(Fact::Exported, &[id]);
        }
        if let Some(initializer) = global.initializer.as_ref().filter(|_| self.needs_constants) {
            let constant = self.constant(initializer, &IndexVec::new());
            self.tables.add(Fact::Initializer, &[id, constant]);
        }
    }

    fn declarations(&mut self, function: &Function, ids: &mut Ids) {
        let id = ids.function;
        self.add_with_text(Fact::Function, [id], function.name.as_written());
        if function.linkage != Linkage::Static {
            self.tables.add(Fact::Exported, &[id]);
        }
        if function.is_variadic {
            self.tables.add(Fact::Variadic, &[id]);
        }
        for (variable, &variable_id) in function.variables.iter().zip(ids.variables) {
            self.add_with_text(Fact::Variable, [variable_id, id], variable.name.as_written());
            let ty = self.value_type(variable.ty);
            self.tables.add(Fact::VariableType, &[variable_id, ty]);
            if variable.is_source {
                self.tables.add(Fact::SourceVariable, &[variable_id]);
            }
        }
        for slot in &function.slots {
            let slot_id = self.joined([function.name.as_str(), "&", slot.name.as_str()]);
            let name = self.symbols.intern(slot.name.as_written());
            let ty = self.value_type(slot.ty);
            self.tables.add(Fact::Slot, &[slot_id, id, name, ty]);
            ids.slots.push(slot_id);
        }
    }

    fn orders(&mut self, cfg: &Cfg, ids: &Ids) {
        let mut add = |fact, order: fn(&Cfg) -> Vec<BlockId>| {
            if self.tables.wants(fact) {
                (1..)
                    .zip(order(cfg))
                    .for_each(|(place, block)| self.tables.add(fact, &[ids.block(block), place]));
            }
        };
        add(Fact::ForwardOrder, Cfg::forward_order);
        add(Fact::BackwardOrder, Cfg::backward_order);
    }

    fn body(
        &mut self,
        function: &'a Function,
        ids: &mut Ids,
        statement_ids: &mut impl Iterator<Item = Value>,
    ) {
        let cfg = Cfg::of(function);
        let printer = self.tables.wants(Fact::StatementText).then(|| Printer::new(function));
        let has_opaque = function.constants.iter().any(Constant::is_or_holds_opaque);
        self.tables.add(Fact::Entry, &[ids.function, ids.blocks[0]]);
        self.orders(&cfg, ids);
        for (position, block) in function.blocks.iter_enumerated() {
            let block_id = ids.block(position);
            self.add_with_text(Fact::Block, [block_id, ids.function], block.label.as_written());
            let successors = cfg.successors(position);
            if successors.is_empty() {
                self.tables.add(Fact::Exit, &[ids.function, block_id]);
            }
            successors
                .into_iter()
                .for_each(|target| self.tables.add(Fact::Edge, &[block_id, ids.block(target)]));

            for ((ordinal, statement), id) in (0..).zip(&block.statements).zip(&mut *statement_ids) {
                self.add_with_text(Fact::Statement, [id, block_id, ordinal], statement.op.opcode());
                let at = statement.location;
                self.tables.add(Fact::Location, &[id, self.files[at.file], at.line, at.column]);
                statement
                    .offset
                    .into_iter()
                    .for_each(|offset| self.tables.add(Fact::CodeOffset, &[id, offset]));
                if let Some(printer) = &printer {
                    let text = self.spelled(printer.statement(statement, position));
                    self.tables.add(Fact::StatementText, &[id, text]);
                }
                let mut constants =
                    statement.operands.iter().filter_map(|&operand| function.constant(operand));
                if has_opaque && constants.any(Constant::is_or_holds_opaque) {
                    self.add_with_text(Fact::Unmodelled, [id], "constant expression");
                }
                self.data_flow(statement, id, ids);
                self.operation(function, statement, id, ordinal);
                if self.needs_constants {
                    self.operands(function, statement, id, ids);
                }
            }
        }
    }

    fn data_flow(&mut self, statement: &Statement, id: Value, ids: &Ids) {
        for (ordinal, &result) in (0..).zip(&statement.results) {
            self.tables.add(Fact::Def, &[id, ids.variable(result)]);
            self.tables.add(Fact::Result, &[id, ordinal, ids.variable(result)]);
        }
        for (position, operand) in statement.operands.iter().enumerate() {
            let Some(variable) = operand.variable() else { continue };
            self.tables.add(Fact::Use, &[id, ids.variable(variable)]);
            if statement.op == Op::Phi {
                self.tables.add(
                    Fact::PhiOperand,
                    &[id, ids.block(statement.blocks[position]), ids.variable(variable)],
                );
            }
        }
        let fact = if statement.op == Op::Phi { Fact::Incoming } else { Fact::Branch };
        (0..)
            .zip(&statement.blocks)
            .for_each(|(ordinal, &block)| self.tables.add(fact, &[id, ordinal, ids.block(block)]));
    }

    /// What is particular to the statement's operation, apart from its operands.
    fn operation(&mut self, function: &Function, statement: &Statement, id: Value, ordinal: Value) {
        if statement.origin != Origin::Written {
            self.add_with_text(Fact::Origin, [id], statement.origin.into());
        }
        if statement.is_volatile {
            self.tables.add(Fact::VolatileAccess, &[id]);
        }
        match &statement.op {
            Op::Parameter => self.tables.add(Fact::Parameter, &[id, ordinal]),
            Op::If(Some(operator)) => self.add_with_text(Fact::Comparison, [id], operator.into()),
            Op::Builtin(name) => self.add_with_text(Fact::Builtin, [id], name),
            Op::Unknown(reason) => self.add_with_text(Fact::Unmodelled, [id], reason),
            Op::Call { returns_twice } => {
                if let Some(callee) = function.constant(statement.operands[0]).and_then(Constant::global) {
                    self.add_with_text(Fact::DirectCall, [id], callee.as_str());
                }
                if *returns_twice {
                    self.add_with_text(Fact::Unmodelled, [id], "call that returns twice");
                }
            }
            Op::Virtual => {
                let method = function.constant(statement.operands[0]).and_then(Constant::global);
                method
                    .into_iter()
                    .for_each(|method| self.add_with_text(Fact::VirtualCall, [id], method.as_str()));
            }
            Op::New(class) => {
                let heap = self.symbols.intern("heap");
                self.add_with_text(
                    Fact::Allocation,
                    [id, heap],
                    class.as_ref().map_or("unnamed", |class| class.as_str()),
                );
            }
            Op::Alloca => {
                let stack = self.symbols.intern("stack");
                self.add_with_text(Fact::Allocation, [id, stack], "unnamed");
            }
            Op::Load(access) | Op::Store(access) | Op::Address(access) => match access {
                Access::Field(name) => self.add_with_text(Fact::Field, [id], name.as_str()),
                Access::Offset(bytes) => self.tables.add(Fact::ByteOffset, &[id, bytes.cast_unsigned()]),
                Access::Member(name, bytes) => {
                    self.add_with_text(Fact::Field, [id], name.as_str());
                    self.tables.add(Fact::ByteOffset, &[id, bytes.cast_unsigned()]);
                }
                Access::Direct | Access::Index(_) => {}
            },
            _ => {}
        }
    }

    fn operands(&mut self, function: &'a Function, statement: &Statement, id: Value, ids: &mut Ids) {
        let mut operands = smallvec::SmallVec::<[Value; 8]>::new();
        for (ordinal, &operand) in (0..).zip(&statement.operands) {
            let operand = match operand {
                Operand::Variable(variable) => ids.variable(variable),
                Operand::Constant(constant) => *ids.constants[constant.index()]
                    .get_or_insert_with(|| self.constant(&function.constants[constant.index()], &ids.slots)),
            };
            self.tables.add(Fact::Operand, &[id, ordinal, operand]);
            operands.push(operand);
        }
        match &statement.op {
            Op::Load(_) => self.tables.add(Fact::Load, &[id, operands[0]]),
            Op::Store(_) => self.tables.add(Fact::Store, &[id, operands[0], operands[operands.len() - 1]]),
            Op::Address(_) => self.tables.add(Fact::Address, &[id, operands[0]]),
            Op::Call { .. } | Op::Virtual => {
                if function.constant(statement.operands[0]).and_then(Constant::global).is_none() {
                    self.tables.add(Fact::IndirectCall, &[id, operands[0]]);
                }
                (0..).zip(&operands[1..]).for_each(|(ordinal, &argument)| {
                    self.tables.add(Fact::Argument, &[id, ordinal, argument])
                });
            }
            _ => {}
        }
        if let Op::Load(Access::Index(stride))
        | Op::Store(Access::Index(stride))
        | Op::Address(Access::Index(stride)) = statement.op
        {
            self.tables.add(Fact::Element, &[id, operands[1], stride.unwrap_or(-1).cast_unsigned()]);
        }
    }
}
