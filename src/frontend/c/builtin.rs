//! What compilers build in: variable arguments, atomics, bit counts and the like, and inline assembly.

use rucc_sema::{AsmId, ExprId, ExprKind, JumpAsk};

use super::body::Body;
use super::types::Class;
use super::{Lowered, Unsupported};
use crate::ir::{Constant, Name, Object, Op, Operand, Type};

impl Body<'_, '_> {
    /// Gives the expression's value, if it has one.
    fn perform(&mut self, id: ExprId, op: Op, operands: &[ExprId]) -> Lowered<Operand> {
        let operands: Vec<Operand> = operands.iter().map(|&each| self.value(each)).collect::<Lowered<_>>()?;
        self.locate(self.unit.tree.expr_span(id));
        let ty = self.unit.tree[id].ty;
        if self.unit.class(ty) != Class::Void {
            return Ok(self.compute(op, operands, self.unit.lower_type(ty)));
        }
        self.emit(self.statement(op, operands));
        Ok(self.nothing())
    }

    pub fn intrinsic(&mut self, id: ExprId, name: &str, operands: &[ExprId]) -> Lowered<Operand> {
        self.perform(id, Op::Builtin(name.into()), operands)
    }

    pub fn extension(&mut self, id: ExprId) -> Lowered<Operand> {
        let tree = &self.unit.tree;
        let span = self.unit.tree.expr_span(id);
        let with = |first: ExprId, more: &[Option<ExprId>]| {
            Vec::from_iter(std::iter::once(first).chain(more.iter().flatten().copied()))
        };
        let (name, operands): (String, Vec<ExprId>) = match tree[id].kind {
            ExprKind::Expect { value, hint, .. } => {
                return self.effect(hint).and_then(|()| self.value(value));
            }
            ExprKind::Prefetch { address, .. } => return self.effect(address).map(|()| self.nothing()),
            ExprKind::Alloca { size } => return self.perform(id, Op::Alloca, &[size]),
            ExprKind::Jump { ask: JumpAsk::Save, buffer } => {
                let callee =
                    self.function.intern(Constant::address(Object::Global(Name::new("__builtin_setjmp"))));
                let buffer = self.value(buffer)?;
                let ty = self.unit.lower_type(tree[id].ty);
                self.locate(span);
                return Ok(self.compute(Op::Call { returns_twice: true }, [callee, buffer], ty));
            }
            ExprKind::Jump { buffer, .. } => {
                return self.intrinsic(id, "longjmp", &[buffer]).inspect(|_| self.unreachable());
            }
            ExprKind::Trap => return self.intrinsic(id, "trap", &[]).inspect(|_| self.unreachable()),
            ExprKind::Unreachable => {
                self.locate(span);
                self.unreachable();
                return Ok(self.nothing());
            }
            ExprKind::Const(_) => ("complex or decimal constant".into(), vec![]),
            ExprKind::VaStart { list } => ("va_start".into(), vec![list]),
            ExprKind::VaArg { list } => ("va_arg".into(), vec![list]),
            ExprKind::VaEnd { list } => ("va_end".into(), vec![list]),
            ExprKind::VaCopy { dst, src } => ("va_copy".into(), vec![dst, src]),
            ExprKind::Classify { op, lhs, rhs } => (format!("is {}", op.as_str()), with(lhs, &[rhs])),
            ExprKind::FpClassify { value, answers } => {
                ("fpclassify".into(), [&tree[answers], &[value][..]].concat())
            }
            ExprKind::Sign { lhs, rhs, .. } => {
                (if rhs.is_some() { "copysign" } else { "fabs" }.into(), with(lhs, &[rhs]))
            }
            ExprKind::Abs { operand } => ("abs".into(), vec![operand]),
            ExprKind::ByteSwap { operand } => ("bswap".into(), vec![operand]),
            ExprKind::BitCount { operand, count } => (count.as_str().into(), vec![operand]),
            ExprKind::Overflow { op, args, .. } => (format!("{}_overflow", op.as_str()), tree[args].into()),
            ExprKind::Atomic { op, args, .. } => (format!("atomic {}", op.as_str()), tree[args].into()),
            ExprKind::Complex { real, imag } => ("complex".into(), vec![real, imag]),
            ExprKind::ConvertVector { operand } => ("vector conversion".into(), vec![operand]),
            ExprKind::Elementwise { op, lhs, rhs } => (format!("vector {}", op.as_str()), with(lhs, &[rhs])),
            ExprKind::Shuffle { lhs, rhs, mask } => ("shufflevector".into(), with(lhs, &[rhs, Some(mask)])),
            ExprKind::ShuffleVector { operands } => ("shufflevector".into(), tree[operands].into()),
            // The optimizer decides these two, and their operands are not evaluated.
            ExprKind::ObjectSize { .. } => ("object_size".into(), vec![]),
            ExprKind::ConstantP { .. } => ("constant_p".into(), vec![]),
            ExprKind::FrameAddress { .. } | ExprKind::SpEntry => ("frame_address".into(), vec![]),
            ExprKind::ThreadPointer => ("thread_pointer".into(), vec![]),
            ExprKind::TimeStamp { aux: None } => ("rdtsc".into(), vec![]),
            ExprKind::CpuModel { .. } => ("cpu_supports".into(), vec![]),
            ExprKind::Error => {
                return Err(Unsupported {
                    at: span,
                    cause: "this uses a declaration that taclog cannot read".into(),
                });
            }
            _ => return self.unsupported(span, "this builtin"),
        };
        self.intrinsic(id, &name, &operands)
    }

    pub fn assembly(&mut self, id: AsmId, span: rucc_diag::Span) -> Lowered<()> {
        let tree = &self.unit.tree;
        let mut operands = Vec::new();
        let mut outputs = Vec::new();
        for (list, is_output) in [(tree[id].outputs, true), (tree[id].inputs, false)] {
            for operand in &tree[list] {
                if operand.memory {
                    operands.push(self.address_of(operand.value)?);
                } else if is_output {
                    let place = self.place(operand.value)?;
                    if tree[operand.constraint].elements.contains(&u32::from('+')) {
                        operands.push(self.read(&place));
                    }
                    let ty: Type = self.unit.lower_type(tree[operand.value].ty);
                    outputs.push((place, self.temporary(ty)));
                } else {
                    operands.push(self.value(operand.value)?);
                }
            }
        }
        self.locate(span);
        let labels = Vec::from_iter(tree[tree[id].labels].iter().map(|&label| self.label(label)));
        if !labels.is_empty() && !outputs.is_empty() {
            return self.unsupported(span, "`asm goto` with outputs");
        }
        let next = (!labels.is_empty()).then(|| self.block("asm.end"));
        let statement = self.statement(Op::Unknown("inline assembly".into()), operands);
        self.emit(
            statement
                .defining(outputs.iter().map(|&(_, result)| result))
                .with_blocks(next.into_iter().chain(labels)),
        );
        next.into_iter().for_each(|next| self.start(next));
        self.excuse();
        outputs.into_iter().for_each(|(place, result)| _ = self.write(&place, Operand::Variable(result)));
        Ok(())
    }
}
