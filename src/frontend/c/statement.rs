//! Statements to blocks and jumps.

use rucc_diag::Span;
use rucc_sema::{
    CaseList, Conversion, DeclId, DeclKind, ExprId, ExprKind, LabelId, Stmt, StmtId, StorageDuration,
};

use super::body::{Body, Exit};
use super::types::Class;
use super::{Lowered, Unsupported};
use crate::ir::{BlockId, Constant, Object, Op, Operand, Operator};

/// A range of more cases than this is tested before its `switch`.
const MOST_CASES_IN_RANGE: u128 = 256;

impl Body<'_, '_> {
    pub fn label(&mut self, id: LabelId) -> BlockId {
        if !self.labels.contains_key(&id) {
            let name = self.globals.label(id);
            let block = self.labelled(name);
            self.labels.insert(id, block);
        }
        self.labels[&id]
    }

    pub fn lower_statement(&mut self, id: StmtId) -> Lowered<()> {
        let tree = &self.unit.tree;
        let span = self.unit.tree.stmt_span(id);
        match tree[id] {
            Stmt::Empty => {}
            Stmt::Expr(expression) => self.effect(expression)?,
            Stmt::Block(_) => _ = self.compound(id, false)?,
            Stmt::Decls(list) => tree[list].iter().try_for_each(|&each| self.declaration(each))?,
            Stmt::If { cond, then, otherwise } => {
                let [yes, end] = ["if.then", "if.end"].map(|role| self.block(role));
                let no = if otherwise.is_some() { self.block("if.else") } else { end };
                self.branch(cond, yes, no)?;
                self.start(yes);
                self.lower_statement(then)?;
                if let Some(otherwise) = otherwise {
                    self.goto(end);
                    self.start(no);
                    self.lower_statement(otherwise)?;
                }
                self.join(end);
            }
            Stmt::While { cond, body } => self.repeat("while", Some(cond), None, body)?,
            Stmt::For { init, cond, step, body } => self.scoped(span, |this| {
                init.iter().try_for_each(|&init| this.lower_statement(init))?;
                this.repeat("for", cond, step, body)
            })?,
            Stmt::DoWhile { body, cond } => {
                let [start, next, end] = ["do.body", "do.cond", "do.end"].map(|role| self.block(role));
                let decided = self.decided(cond);
                if decided != Some(false) {
                    self.start(start);
                }
                self.loop_body(body, end, next)?;
                match decided {
                    None => self.branch(cond, start, end)?,
                    Some(true) => self.goto(start),
                    Some(false) => {}
                }
                self.join(end);
            }
            Stmt::Switch { cond, body, cases, default } => {
                self.switch(cond, body, cases, default.is_some())?
            }
            Stmt::Case { case, body } => self.labelled_statement(self.cases.get(&case).copied(), body)?,
            Stmt::Default { body } => self.labelled_statement(self.defaults.last().copied(), body)?,
            Stmt::Label { label, body } => {
                let block = self.label(label);
                self.labelled_statement(Some(block), body)?;
            }
            Stmt::Goto(label) => {
                let there = tree[label].stmt.map_or(span, |target| tree.stmt_span(target));
                let exit = (
                    self.label(label),
                    self.cleanups.iter().take_while(|(_, scope)| scope.contains(there.lo)).count(),
                );
                self.leave(Some(exit), span)?;
            }
            Stmt::Break => self.leave(self.breaks.last().copied(), span)?,
            Stmt::Continue => self.leave(self.continues.last().copied(), span)?,
            Stmt::IndirectGoto(target) => {
                let target = self.value(target)?;
                self.locate(span);
                self.emit(self.statement(Op::IndirectGoto, [target]));
            }
            Stmt::Return(value) => {
                let is_formality = self.follows_unreachable();
                let mut result = value.map(|value| self.value(value)).transpose()?;
                result = result
                    .filter(|_| value.is_some_and(|value| self.unit.class(tree[value].ty) != Class::Void));
                self.clean_up(0);
                self.locate(span);
                if is_formality {
                    self.excuse();
                }
                self.emit(self.statement(Op::Return, result));
            }
            Stmt::Asm(assembly) => self.assembly(assembly, span)?,
            Stmt::Error => {
                return Err(Unsupported {
                    at: span,
                    cause: "this uses a declaration that taclog cannot read".into(),
                });
            }
        }
        Ok(())
    }

    fn labelled_statement(&mut self, block: Option<BlockId>, body: StmtId) -> Lowered<()> {
        block.into_iter().for_each(|block| self.start(block));
        self.lower_statement(body)
    }

    fn declaration(&mut self, id: DeclId) -> Lowered<()> {
        let declaration = &self.unit.tree[id];
        let span = self.unit.tree.decl_span(id);
        match declaration.kind {
            DeclKind::Function if declaration.linkage == rucc_sema::Linkage::None => {
                return self.unsupported(span, "a nested function");
            }
            DeclKind::Function => {}
            DeclKind::Object if declaration.duration == StorageDuration::Automatic => self.initialize(id)?,
            DeclKind::Object if declaration.linkage == rucc_sema::Linkage::None => _ = self.globals.name(id),
            _ => self.measure(declaration.ty)?,
        }
        if declaration.cleanup.is_some() {
            self.cleanups.push((id, Span::new(span.lo, self.scope.hi.max(span.lo))));
        }
        Ok(())
    }

    fn scoped<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let outer = std::mem::replace(&mut self.scope, span);
        let due = self.cleanups.len();
        let result = lower(self)?;
        if self.is_reached() {
            self.clean_up(due);
        }
        self.cleanups.truncate(due);
        self.scope = outer;
        Ok(result)
    }

    /// A block. As an expression, it has the value of its last statement.
    pub fn compound(&mut self, id: StmtId, has_value: bool) -> Lowered<Operand> {
        let tree = &self.unit.tree;
        let statements =
            if let Stmt::Block(list) = tree[id] { &tree[list] } else { std::slice::from_ref(&id) };
        self.scoped(tree.stmt_span(id), |this| {
            let (others, last) = statements.split_at(statements.len().saturating_sub(has_value.into()));
            others.iter().try_for_each(|&each| this.lower_statement(each))?;
            let Some(mut last) = last.first().copied() else { return Ok(this.nothing()) };
            while let Stmt::Label { label, body } = tree[last] {
                let block = this.label(label);
                this.start(block);
                last = body;
            }
            let Stmt::Expr(mut value) = tree[last] else {
                return this.unsupported(tree.stmt_span(last), "this end of a statement expression");
            };
            if let ExprKind::Convert { kind: Conversion::Void, operand } = tree[value].kind {
                value = operand;
            }
            this.value(value).map(|value| this.hold(value))
        })
    }

    /// Runs the `cleanup` functions of all locals but the first so many.
    fn clean_up(&mut self, kept: usize) {
        for position in (kept..self.cleanups.len()).rev() {
            let id = self.cleanups[position].0;
            let name = self.globals.name(self.unit.tree[id].cleanup.expect("it has one"));
            let callee = self.function.intern(Constant::address(Object::Global(name)));
            let place = self.local(id);
            let memory = self.in_memory(place);
            self.locate(self.unit.tree.decl_span(id));
            self.excuse();
            let address = self.address(memory);
            self.emit(self.statement(Op::Call { returns_twice: false }, [callee, address]));
        }
    }

    fn leave(&mut self, exit: Option<Exit>, span: Span) -> Lowered<()> {
        let Some((target, kept)) = exit else { return self.unsupported(span, "a jump out of this place") };
        if self.is_reached() {
            self.clean_up(kept);
            self.locate(span);
            self.emit(self.statement(Op::Goto, []).with_blocks([target]));
        }
        Ok(())
    }

    fn loop_body(&mut self, body: StmtId, end: BlockId, next: BlockId) -> Lowered<()> {
        self.breaks.push((end, self.cleanups.len()));
        self.continues.push((next, self.cleanups.len()));
        self.lower_statement(body)?;
        _ = (self.breaks.pop(), self.continues.pop());
        self.join(next);
        Ok(())
    }

    /// `while (1)` has no test.
    fn repeat(
        &mut self,
        keyword: &str,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: StmtId,
    ) -> Lowered<()> {
        let [head, start, next, end] =
            ["cond", "body", "next", "end"].map(|role| self.block(&format!("{keyword}.{role}")));
        self.start(head);
        if let Some(condition) = condition.filter(|&condition| self.decided(condition) != Some(true)) {
            self.branch(condition, start, end)?;
            self.start(start);
        }
        self.loop_body(body, end, next)?;
        step.iter().try_for_each(|&step| self.effect(step))?;
        self.goto(head);
        self.join(end);
        Ok(())
    }

    fn switch(&mut self, condition: ExprId, body: StmtId, cases: CaseList, has_default: bool) -> Lowered<()> {
        let tree = &self.unit.tree;
        let value = self.value(condition)?;
        let ty = self.function.type_of(value);
        let end = self.block("switch.end");
        let default = if has_default { self.block("switch.default") } else { end };
        self.locate(tree.expr_span(condition));
        let mut switch = self.statement(Op::Switch, [value]).with_blocks([default]);
        for id in cases.iter() {
            let case = tree[id];
            let block = self.block("switch.case");
            self.cases.insert(id, block);
            let further = case.high.wrapping_sub(case.low);
            if further.cast_unsigned() < MOST_CASES_IN_RANGE {
                switch
                    .operands
                    .extend((0..=further).map(|step| self.integer(ty, case.low.wrapping_add(step))));
                switch.blocks.resize(switch.operands.len(), block);
            } else if case.low <= case.high {
                let ([low, further], next) =
                    ([case.low, further].map(|each| self.integer(ty, each)), self.block("switch.test"));
                let distance = self.compute(Op::Compute(Operator::Sub), [value, low], ty);
                self.emit(
                    self.statement(Op::If(Some(Operator::Ule)), [distance, further])
                        .with_blocks([block, next]),
                );
                self.start(next);
            }
        }
        self.emit(switch);
        self.breaks.push((end, self.cleanups.len()));
        self.defaults.push(default);
        self.lower_statement(body)?;
        _ = (self.breaks.pop(), self.defaults.pop());
        self.join(end);
        Ok(())
    }
}
