//! One function in the making: its blocks, variables and slots.

use index_vec::{IndexVec, index_vec};
use rucc_diag::Span;
use rucc_sema::{CaseId, DeclId, ExprId, LabelId};
use rucc_types::TypeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::globals::Globals;
use super::place::Place;
use super::syntax::Unit;
use super::{Lowered, Unsupported, types};
use crate::ir::{
    Block, BlockId, Claims, Constant, ConstantValue, Function, Location, Name, Op, Operand, Origin,
    Statement, Type, Unanalyzed, Variable, VariableId,
};

/// Where `break` or `continue` goes, and how many cleanups are due there.
pub type Exit = (BlockId, usize);

pub struct Body<'g, 'u> {
    pub unit: &'u Unit,
    pub globals: &'g mut Globals<'u>,
    pub function: Function,
    pub locals: FxHashMap<DeclId, Place>,
    pub local_namer: Claims,
    /// The scalars whose address has been seen to be taken.
    pub in_memory: FxHashSet<DeclId>,
    /// Values that are computed once and named again: the lengths of arrays, and the left side of `?:`.
    pub shared: FxHashMap<ExprId, Operand>,
    pub labels: FxHashMap<LabelId, BlockId>,
    pub cases: FxHashMap<CaseId, BlockId>,
    pub defaults: Vec<BlockId>,
    pub breaks: Vec<Exit>,
    pub continues: Vec<Exit>,
    /// The locals with a `cleanup` attribute, each with the text in which it is in scope.
    pub cleanups: Vec<(DeclId, Span)>,
    pub scope: Span,
    pub at: (Location, Origin),
    /// The temporary that the latest statement has defined, if nothing else holds it.
    pub fresh: Option<VariableId>,
    current: Option<BlockId>,
    order: Vec<BlockId>,
    is_target: IndexVec<BlockId, bool>,
}

pub fn lower(globals: &mut Globals, id: DeclId) -> Function {
    let unit = globals.unit;
    let text = unit.tree.stmt_span(unit.tree[id].body.expect("it is a definition"));
    let refused = unit.errors.iter().find(|error| text.contains(error.span.lo));
    let mut in_memory = FxHashSet::default();
    // A local is taken for a variable until its address is needed, and then the function is lowered again.
    let Unsupported { at, cause } = loop {
        if let Some(error) = refused {
            break Unsupported { at: error.span, cause: error.message.clone() };
        }
        let known = in_memory.len();
        let mut body = Body::new(globals, id, in_memory);
        match body.definition(id) {
            Ok(()) if body.in_memory.len() == known => return body.finish(),
            Ok(()) => in_memory = body.in_memory,
            Err(unsupported) => break unsupported,
        }
    };
    let name = globals.within.function.as_written();
    globals
        .program
        .warnings
        .push(format!("warning: {}: `{name}` is treated as unknown: {cause}", unit.origins.place(at)));
    Body::new(globals, id, FxHashSet::default()).unknown(id, text)
}

impl<'g, 'u> Body<'g, 'u> {
    fn new(globals: &'g mut Globals<'u>, id: DeclId, in_memory: FxHashSet<DeclId>) -> Self {
        let unit = globals.unit;
        let at = unit.origins.of(unit.span_of(id));
        let mut function = Function::new(globals.within.function.clone(), unit.linkage(id), at.0);
        function.is_variadic = matches!(unit.kind(unit.tree[id].ty), TypeKind::Function(signature) if unit.types.signature(signature).variadic);
        let entry = function.blocks.push(Block { label: Name::new("entry"), statements: Vec::new() });
        let (locals, local_namer, shared, labels, cases, defaults, breaks, continues, cleanups) =
            Default::default();
        Body {
            unit,
            globals,
            function,
            locals,
            local_namer,
            in_memory,
            shared,
            labels,
            cases,
            defaults,
            breaks,
            continues,
            cleanups,
            scope: Span::DUMMY,
            at,
            fresh: None,
            current: Some(entry),
            order: vec![entry],
            is_target: index_vec![false],
        }
    }

    fn result_type(&self, id: DeclId) -> Option<Type> {
        let TypeKind::Function(signature) = self.unit.kind(self.unit.tree[id].ty) else { return None };
        let returned = self.unit.types.signature(signature).ret;
        (!rucc_types::is_void(&self.unit.types, returned)).then(|| self.unit.lower_type(returned))
    }

    fn definition(&mut self, id: DeclId) -> Lowered<()> {
        let unit = self.unit;
        let body = self.unit.tree[id].body.expect("it is a definition");
        let mut arrived = Vec::new();
        for (position, &parameter) in unit.tree[unit.tree[id].params].iter().enumerate() {
            self.locate(unit.tree.decl_span(parameter));
            let place = self.local(parameter);
            let passed = unit.passed_type(unit.tree[id].ty, position, unit.tree[parameter].ty);
            let variable = match place {
                Place::Variable(variable, _)
                    if self.function.variables[variable].ty == unit.lower_type(passed) =>
                {
                    variable
                }
                _ => self.temporary(unit.lower_type(passed)),
            };
            self.emit(self.statement(Op::Parameter, []).defining([variable]));
            arrived.push((parameter, place, variable, passed));
        }
        for (parameter, place, variable, passed) in arrived {
            self.locate(unit.tree.decl_span(parameter));
            if !self.function.variables[variable].is_source {
                self.excuse();
                let value = self.convert(Operand::Variable(variable), passed, unit.tree[parameter].ty);
                self.write(&place, value);
            }
            self.measure(unit.tree[parameter].ty)?;
        }
        self.lower_statement(body)?;
        let end = unit.tree.stmt_span(body).hi;
        self.at = (unit.origins.of(Span::empty_at(end.saturating_sub(1))).0, Origin::Implicit);
        if self.current.is_some() {
            let status = self
                .result_type(id)
                .filter(|_| unit.name_of(id) == Some("main"))
                .map(|ty| self.integer(ty, 0));
            self.emit(self.statement(Op::Return, status));
        }
        Ok(())
    }

    /// One statement that may do anything with the arguments, and with all that the text names.
    fn unknown(mut self, id: DeclId, text: Span) -> Function {
        let unit = self.unit;
        let mut operands = Vec::new();
        for &parameter in &unit.tree[unit.tree[id].params] {
            operands.push(self.compute(Op::Parameter, [], unit.lower_type(unit.tree[parameter].ty)));
        }
        for expression in (0..unit.tree.counts().exprs).map(ExprId::from_usize) {
            if let rucc_sema::ExprKind::Decl(named) = unit.tree[expression].kind
                && text.contains(unit.tree.expr_span(expression).lo)
                && unit.tree[named].linkage != rucc_sema::Linkage::None
            {
                let address = Constant::address(crate::ir::Object::Global(self.globals.name(named)));
                operands.push(self.function.intern(address));
            }
        }
        let result = self.result_type(id).map(|ty| self.temporary(ty));
        let operands = itertools::Itertools::unique(operands.into_iter());
        self.emit(self.statement(Unanalyzed::Function.into(), operands).defining(result));
        self.emit(self.statement(Op::Return, result.map(Operand::Variable)));
        self.finish()
    }

    pub fn unsupported<T>(&self, at: Span, what: &str) -> Lowered<T> {
        Err(Unsupported { at, cause: format!("{what} is not supported") })
    }

    /// The statements that follow come from this text.
    pub fn locate(&mut self, span: Span) {
        if !span.is_dummy() {
            self.at = self.unit.origins.of(span);
        }
    }

    /// They are an idiom, unless there is a stronger reason to say nothing of them.
    pub fn excuse(&mut self) {
        self.at.1 = self.at.1.max(Origin::Idiom);
    }

    pub fn statement(&self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Statement {
        Statement { origin: self.at.1, ..Statement::new(op, operands, self.at.0) }
    }

    pub fn emit(&mut self, statement: Statement) {
        if self.current.is_none() {
            let block = self.block("after");
            self.start(block);
        }
        let block =
            self.current.take_if(|_| statement.ends_block()).or(self.current).expect("one has been started");
        statement.blocks.iter().for_each(|&target| self.is_target[target] = true);
        self.function.blocks[block].statements.push(statement);
        self.fresh = None;
    }

    pub fn latest(&mut self) -> Option<&mut Statement> {
        self.function.blocks[self.current?].statements.last_mut()
    }

    /// Whether the latest statement was a call that does not return.
    pub fn follows_unreachable(&self) -> bool {
        let latest = self.order.last().and_then(|&block| self.function.blocks[block].statements.last());
        latest.is_some_and(|latest| latest.op == Op::Unreachable)
    }

    pub fn is_reached(&self) -> bool {
        self.current.is_some()
    }

    pub fn temporary(&mut self, ty: Type) -> VariableId {
        self.function.variables.push(Variable { name: Name::numbered(0), ty, is_source: false })
    }

    pub fn define(&mut self, statement: Statement, ty: Type) -> Operand {
        let result = self.temporary(ty);
        self.emit(statement.defining([result]));
        self.fresh = Some(result);
        Operand::Variable(result)
    }

    pub fn compute(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>, ty: Type) -> Operand {
        self.define(self.statement(op, operands), ty)
    }

    /// The value as it is now, whatever is assigned later.
    pub fn hold(&mut self, value: Operand) -> Operand {
        let is_source = value.variable().is_some_and(|id| self.function.variables[id].is_source);
        let held =
            if is_source { self.compute(Op::Copy, [value], self.function.type_of(value)) } else { value };
        self.fresh = None;
        held
    }

    pub fn integer(&mut self, ty: Type, value: i128) -> Operand {
        self.function.intern(types::integer(ty, value))
    }

    pub fn known(&self, operand: Operand) -> Option<i128> {
        match self.function.constant(operand)? {
            Constant { ty: Type::Integer(_) | Type::Pointer, value: ConstantValue::Number(digits) } => {
                digits.parse().ok()
            }
            _ => None,
        }
    }

    /// What an expression of type `void` gives.
    pub fn nothing(&mut self) -> Operand {
        self.function.intern(Constant { ty: Type::Bytes(0), value: ConstantValue::Undefined })
    }

    /// It gets its number, and its place in the function, when it is started.
    pub fn block(&mut self, role: &str) -> BlockId {
        self.labelled(Name::new(format!("{role}.")))
    }

    pub fn labelled(&mut self, label: Name) -> BlockId {
        self.is_target.push(false);
        self.function.blocks.push(Block { label, statements: Vec::new() })
    }

    /// The current block runs on into it.
    pub fn start(&mut self, block: BlockId) {
        self.order.push(block);
        (self.current, self.fresh) = (Some(block), None);
    }

    /// For a block that nothing later jumps to. It is left out unless something has done so.
    pub fn join(&mut self, block: BlockId) {
        if self.is_target[block] {
            self.start(block);
        }
    }

    pub fn goto(&mut self, target: BlockId) {
        if self.current.is_some() {
            self.emit(
                Statement { origin: self.at.1.max(Origin::Implicit), ..self.statement(Op::Goto, []) }
                    .with_blocks([target]),
            );
        }
    }

    fn finish(mut self) -> Function {
        let computed = Vec::from_iter(
            self.globals.within.computed_targets.iter().filter_map(|label| self.labels.get(label).copied()),
        );
        for statement in self.function.blocks.iter_mut().flat_map(|block| &mut block.statements) {
            if statement.op == Op::IndirectGoto {
                statement.blocks = computed[..].into();
            }
        }
        self.function.keep_blocks(&self.order);
        for (position, block) in self.function.blocks.iter_mut_enumerated() {
            if block.label.as_str().ends_with('.') {
                block.label = Name::new(format!("{}{}", block.label.as_str(), position.index()));
            }
        }
        self.function.drop_unused_temporaries();
        let mut names =
            (1..).map(|number| format!("t{number}")).filter(|name| !self.local_namer.has(&Name::new(name)));
        for variable in self.function.variables.iter_mut().filter(|variable| !variable.is_source) {
            variable.name = Name::new(names.next().expect("numbers do not run out"));
        }
        self.function.add_second_returns(|_| false);
        self.function
    }
}
