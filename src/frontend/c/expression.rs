//! Expressions: for their value, for their effects alone, or for where they send control.

use rucc_ast::{BinaryOp, UnaryOp};
use rucc_sema::{Category, Const, Conversion, DeclFlags, ExprId, ExprKind, ExprList};

use super::body::Body;
use super::types::Class;
use super::{Lowered, operation};
use crate::ir::{BlockId, Constant, ConstantValue, Op, Operand, Operator, returns_twice_by_name};

impl Body<'_, '_> {
    pub fn value(&mut self, id: ExprId) -> Lowered<Operand> {
        self.evaluate(id, true)
    }

    pub fn effect(&mut self, id: ExprId) -> Lowered<()> {
        self.evaluate(id, false).map(drop)
    }

    /// C's own folding, for an expression whose operands have turned out to be numbers.
    fn folded(&mut self, id: ExprId, operands: &[Operand]) -> Option<Operand> {
        let is_number = |&operand| {
            matches!(self.function.constant(operand), Some(Constant { value: ConstantValue::Number(_), .. }))
        };
        let unit = self.unit;
        let ty = self.unit.tree[id].ty;
        if !operands.iter().all(is_number) || matches!(unit.class(ty), Class::Other | Class::Void) {
            return None;
        }
        let value = unit.evaluator().constant(id).ok()?;
        let constant = self.globals.constant(value, unit.lower_type(ty), unit.tree.expr_span(id))?;
        Some(self.function.intern(constant))
    }

    fn evaluate(&mut self, id: ExprId, is_used: bool) -> Lowered<Operand> {
        if let Some(&value) = self.shared.get(&id) {
            return Ok(value);
        }
        let unit = self.unit;
        let span = self.unit.tree.expr_span(id);
        let ty = self.unit.tree[id].ty;
        if unit.tree[id].category != Category::Rvalue {
            let place = self.place(id)?;
            self.locate(span);
            return Ok(if is_used && unit.class(ty) != Class::Void {
                self.read(&place)
            } else {
                self.nothing()
            });
        }
        match unit.tree[id].kind {
            ExprKind::Const(_) | ExprKind::LabelAddr(_) if let Some(value) = self.folded(id, &[]) => {
                Ok(value)
            }
            ExprKind::Convert { kind: Conversion::Lvalue, operand } => self.value(operand),
            ExprKind::Convert { kind: Conversion::ArrayDecay | Conversion::FunctionDecay, operand }
            | ExprKind::Unary { op: UnaryOp::AddrOf, operand } => self.address_of(operand),
            ExprKind::Convert { operand, .. } | ExprKind::Cast(operand) if unit.class(ty) == Class::Void => {
                self.discard(operand)
            }
            ExprKind::Convert { kind: Conversion::Hardbool, .. } => self.unsupported(span, "`hardbool`"),
            ExprKind::Convert { kind: Conversion::Broadcast, operand } => {
                self.intrinsic(id, "vector splat", &[operand])
            }
            ExprKind::Convert { operand, .. } | ExprKind::Cast(operand) => {
                let value = self.value(operand)?;
                self.locate(span);
                let is_float = [ty, unit.tree[operand].ty]
                    .iter()
                    .any(|&each| matches!(unit.class(each), Class::Float(_)));
                let folded = if is_float { self.folded(id, &[value]) } else { None };
                Ok(folded.unwrap_or_else(|| self.convert(value, unit.tree[operand].ty, ty)))
            }
            ExprKind::Member { .. }
            | ExprKind::Subscript { .. }
            | ExprKind::CompoundLiteral(_)
            | ExprKind::Decl(_)
            | ExprKind::Str(_) => {
                let place = self.place(id)?;
                Ok(self.read(&place))
            }
            ExprKind::Unary {
                op: op @ (UnaryOp::PreInc | UnaryOp::PreDec | UnaryOp::PostInc | UnaryOp::PostDec),
                operand,
            } => self.increment(id, op, operand, is_used),
            ExprKind::Unary { op, operand } => self.unary(id, op, operand),
            ExprKind::Binary { op: BinaryOp::LogAnd | BinaryOp::LogOr, .. } => {
                self.choice(id, id, None, is_used)
            }
            ExprKind::Binary { op, lhs, rhs } => {
                let left = self.value(lhs)?;
                let right = self.value(rhs)?;
                self.locate(span);
                self.folded(id, &[left, right]).map_or_else(
                    || self.binary(op, (left, unit.tree[lhs].ty), (right, unit.tree[rhs].ty), ty),
                    Ok,
                )
            }
            ExprKind::Assign { op, computation, lhs, rhs } => {
                self.assignment(id, op.map(|op| (op, computation)), [lhs, rhs], is_used)
            }
            ExprKind::Cond { cond, then, otherwise } => {
                self.choice(id, cond, Some([then, otherwise]), is_used)
            }
            ExprKind::Comma { lhs, rhs } => self.effect(lhs).and_then(|()| self.evaluate(rhs, is_used)),
            ExprKind::Call { callee, args } => self.call(id, callee, args, is_used),
            ExprKind::StmtExpr(block) => self.compound(block, is_used && unit.class(ty) != Class::Void),
            _ => self.extension(id),
        }
    }

    /// `(void) x` is there to count as a use of `x`.
    fn discard(&mut self, id: ExprId) -> Lowered<Operand> {
        let tree = &self.unit.tree;
        if let ExprKind::Comma { lhs, rhs } = tree[id].kind {
            return self.effect(lhs).and_then(|()| self.discard(rhs));
        }
        let is_name = matches!(tree[self.unconverted(id).last().unwrap_or(id)].kind, ExprKind::Decl(_));
        let value = self.evaluate(id, is_name && self.unit.class(tree[id].ty) != Class::Other)?;
        if is_name {
            self.excuse();
            self.hold(value);
        }
        Ok(self.nothing())
    }

    /// An expression, and what it is converted from in turn.
    fn unconverted(&self, id: ExprId) -> impl Iterator<Item = ExprId> + Clone {
        std::iter::successors(Some(id), |&id| {
            if let ExprKind::Convert { operand, .. } = self.unit.tree[id].kind { Some(operand) } else { None }
        })
    }

    fn unary(&mut self, id: ExprId, op: UnaryOp, operand: ExprId) -> Lowered<Operand> {
        let unit = self.unit;
        let from = self.unit.tree[operand].ty;
        if matches!(op, UnaryOp::Real | UnaryOp::Imag) && rucc_types::is_complex(&unit.types, from) {
            return self.place(id).map(|place| self.read(&place));
        }
        let value = self.value(operand)?;
        let ty = unit.lower_type(unit.tree[id].ty);
        self.locate(unit.tree.expr_span(id));
        let operator = match (op, unit.class(from)) {
            _ if let Some(folded) = self.folded(id, &[value]) => return Ok(folded),
            (UnaryOp::Plus | UnaryOp::Real | UnaryOp::Deref, _) => return Ok(value),
            (UnaryOp::Imag, _) => return Ok(self.zero(ty)),
            (_, Class::Other) => {
                return Ok(self.builtin(
                    &format!("{} {op:?}", self.family(from)).to_lowercase(),
                    [value],
                    ty,
                ));
            }
            (UnaryOp::Minus, Class::Float(_)) => Operator::Fneg,
            (UnaryOp::Minus, _) => Operator::Neg,
            (UnaryOp::BitNot, _) => Operator::Bnot,
            (_, Class::Float(_)) => {
                let zero = self.zero(unit.lower_type(from));
                return Ok(self.compute(Op::Compute(Operator::Foeq), [value, zero], ty));
            }
            _ => Operator::Not,
        };
        Ok(self.compute(Op::Compute(operator), [value], ty))
    }

    /// `?:`, or without arms a condition as 1 or 0.
    fn choice(
        &mut self,
        id: ExprId,
        condition: ExprId,
        arms: Option<[ExprId; 2]>,
        is_used: bool,
    ) -> Lowered<Operand> {
        let unit = self.unit;
        let ty = self.unit.lower_type(self.unit.tree[id].ty);
        // In GNU's `a ?: b`, the condition and the first arm are one node.
        let both = arms.and_then(|[then, _]| {
            self.unconverted(condition).find(|&each| self.unconverted(then).any(|other| other == each))
        });
        if let Some(both) = both.filter(|both| !self.shared.contains_key(both)) {
            let value = self.value(both)?;
            self.shared.insert(both, value);
        }
        let result = (is_used && unit.class(unit.tree[id].ty) != Class::Void).then(|| self.temporary(ty));
        let [yes, no, end] = ["cond.true", "cond.false", "cond.end"].map(|role| self.block(role));
        self.branch(condition, yes, no)?;
        for (position, block) in [yes, no].into_iter().enumerate() {
            self.start(block);
            let value = match arms {
                Some(arms) => self.evaluate(arms[position], result.is_some())?,
                None => {
                    self.excuse();
                    self.integer(ty, (position == 0).into())
                }
            };
            if let Some(result) = result.filter(|_| self.is_reached()) {
                self.assign(result, value);
            }
            if block == yes {
                self.goto(end);
            }
        }
        self.join(end);
        both.iter().for_each(|both| _ = self.shared.remove(both));
        Ok(result.map_or_else(|| self.nothing(), Operand::Variable))
    }

    /// Whether a condition is a constant expression, and then whether it holds.
    pub fn decided(&self, condition: ExprId) -> Option<bool> {
        if let Ok(Const::Int(value)) = self.unit.evaluator().constant(condition) {
            Some(value != 0)
        } else {
            None
        }
    }

    pub fn branch(&mut self, id: ExprId, yes: BlockId, no: BlockId) -> Lowered<()> {
        let unit = self.unit;
        let span = self.unit.tree.expr_span(id);
        let class = |id: ExprId| unit.class(unit.tree[id].ty);
        let (comparison, operands) = match unit.tree[id].kind {
            _ if self.shared.contains_key(&id) => self.test(id)?,
            ExprKind::Convert { kind: Conversion::Bool, operand } if class(operand) != Class::Other => {
                return self.branch(operand, yes, no);
            }
            ExprKind::Convert { kind: Conversion::Arithmetic, operand } if class(operand) == Class::Bool => {
                return self.branch(operand, yes, no);
            }
            ExprKind::Unary { op: UnaryOp::Not, operand } if class(operand) != Class::Other => {
                return self.branch(operand, no, yes);
            }
            ExprKind::Comma { lhs, rhs } => {
                self.effect(lhs)?;
                // `(step(), 1)` is there for its effect.
                return match self.decided(rhs) {
                    Some(holds) => {
                        self.goto(if holds { yes } else { no });
                        Ok(())
                    }
                    None => self.branch(rhs, yes, no),
                };
            }
            ExprKind::Binary { op: op @ (BinaryOp::LogAnd | BinaryOp::LogOr), lhs, rhs } => {
                let second = self.block(if op == BinaryOp::LogAnd { "and" } else { "or" });
                if op == BinaryOp::LogAnd {
                    self.branch(lhs, second, no)
                } else {
                    self.branch(lhs, yes, second)
                }?;
                self.start(second);
                return self.branch(rhs, yes, no);
            }
            ExprKind::Binary { op, lhs, rhs }
                if let Some(operator) =
                    operation::operator(op, class(lhs)).filter(|each| each.is_comparison()) =>
            {
                (Some(operator), vec![self.value(lhs)?, self.value(rhs)?])
            }
            _ => self.test(id)?,
        };
        self.locate(span);
        if operands.iter().all(|operand| operand.variable().is_none()) && unit.origins.has_name(span) {
            // An enumerator or a type decides it, as a macro might.
            self.excuse();
        }
        self.emit(self.statement(Op::If(comparison), operands).with_blocks([yes, no]));
        Ok(())
    }

    fn test(&mut self, id: ExprId) -> Lowered<(Option<Operator>, Vec<Operand>)> {
        let value = self.value(id)?;
        Ok(match self.function.type_of(value) {
            ty @ crate::ir::Type::Float(_) => (Some(Operator::Fune), vec![value, self.zero(ty)]),
            _ => (None, vec![value]),
        })
    }

    fn call(&mut self, id: ExprId, callee: ExprId, arguments: ExprList, is_used: bool) -> Lowered<Operand> {
        let unit = self.unit;
        let ty = self.unit.tree[id].ty;
        let named = self.unconverted(callee).find_map(|each| {
            if let ExprKind::Decl(named) = unit.tree[each].kind { Some(named) } else { None }
        });
        let has = |flag| named.is_some_and(|named| unit.tree[named].flags.contains(flag));
        let name = named.and_then(|named| unit.name_of(named)).unwrap_or("");
        let returns_twice = has(DeclFlags::RETURNS_TWICE) || returns_twice_by_name(name);
        let operands: Vec<Operand> = std::iter::once(&callee)
            .chain(&unit.tree[arguments])
            .map(|&each| self.value(each))
            .collect::<Lowered<_>>()?;
        self.locate(unit.tree.expr_span(id));
        let call = self.statement(Op::Call { returns_twice }, operands);
        let result = if is_used && unit.class(ty) != Class::Void {
            self.define(call, unit.lower_type(ty))
        } else {
            self.emit(call);
            self.nothing()
        };
        if has(DeclFlags::NORETURN) {
            self.unreachable();
        }
        Ok(result)
    }

    pub fn unreachable(&mut self) {
        self.excuse();
        self.emit(self.statement(Op::Unreachable, []));
    }
}
