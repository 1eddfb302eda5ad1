//! C's conversions and operators, on values that are already computed.

use rucc_ast::BinaryOp;
use rucc_types::{IntegerInfo, TypeId, TypeKind};

use super::Lowered;
use super::body::Body;
use super::types::Class;
use crate::ir::{Constant, ConstantValue, Op, Operand, Operator, Type};

pub fn operator(op: BinaryOp, class: Class) -> Option<Operator> {
    use Operator::*;
    let (signed, unsigned, float) = match op {
        BinaryOp::Add => (Add, Add, Fadd),
        BinaryOp::Sub => (Sub, Sub, Fsub),
        BinaryOp::Mul => (Mul, Mul, Fmul),
        BinaryOp::Div => (Div, Udiv, Fdiv),
        BinaryOp::Rem => (Rem, Urem, Frem),
        BinaryOp::Shl => (Shl, Shl, Shl),
        BinaryOp::Shr => (Shr, Ushr, Shr),
        BinaryOp::BitAnd => (And, And, And),
        BinaryOp::BitOr => (Or, Or, Or),
        BinaryOp::BitXor => (Xor, Xor, Xor),
        BinaryOp::Lt => (Lt, Ult, Folt),
        BinaryOp::Le => (Le, Ule, Fole),
        BinaryOp::Gt => (Gt, Ugt, Fogt),
        BinaryOp::Ge => (Ge, Uge, Foge),
        BinaryOp::Eq => (Eq, Eq, Foeq),
        BinaryOp::Ne => (Ne, Ne, Fune),
        BinaryOp::LogAnd | BinaryOp::LogOr => return None,
    };
    match class {
        Class::Void | Class::Other => None,
        Class::Float(_) => Some(float),
        _ => Some(if class.is_signed() { signed } else { unsigned }),
    }
}

impl Body<'_, '_> {
    pub fn builtin(&mut self, name: &str, operands: impl IntoIterator<Item = Operand>, ty: Type) -> Operand {
        self.compute(Op::Builtin(name.into()), operands, ty)
    }

    /// What a builtin on such a type is named after.
    pub fn family(&self, ty: TypeId) -> &'static str {
        match self.unit.kind(ty) {
            TypeKind::Vector { .. } => "vector",
            TypeKind::Complex(_) => "complex",
            _ => "decimal",
        }
    }

    /// An integer, to another width.
    pub fn resize(&mut self, value: Operand, is_signed: bool, to: Type) -> Operand {
        let (Type::Integer(from), Type::Integer(bits)) = (self.function.type_of(value), to) else {
            return value;
        };
        let operator = match self.known(value) {
            _ if from == bits => return value,
            Some(known) if from.max(bits) <= 128 => {
                return self.integer(to, IntegerInfo::new(is_signed, from).wrap(known));
            }
            _ if bits < from => Operator::Trunc,
            _ if is_signed => Operator::Sext,
            _ => Operator::Zext,
        };
        self.compute(Op::Compute(operator), [value], to)
    }

    pub fn zero(&mut self, ty: Type) -> Operand {
        self.function.intern(Constant::number(ty, if matches!(ty, Type::Float(_)) { "0.0" } else { "0" }))
    }

    pub fn convert(&mut self, value: Operand, from: TypeId, to: TypeId) -> Operand {
        let source = self.unit.class(from);
        let ty = self.unit.lower_type(to);
        let word = self.unit.word();
        let operator = match (source, self.unit.class(to)) {
            (_, Class::Void) => return self.nothing(),
            (Class::Other, Class::Other) if self.unit.kind(from) == self.unit.kind(to) => return value,
            (_, Class::Other) | (Class::Other | Class::Void, _) => {
                return self.convert_other(value, from, to);
            }
            (source, target) if source == target => return value,
            (_, Class::Bool) => {
                if let Some(known) = self.known(value) {
                    return self.integer(ty, (known != 0).into());
                }
                let zero = self.zero(self.function.type_of(value));
                let differs = if matches!(source, Class::Float(_)) { Operator::Fune } else { Operator::Ne };
                return self.compute(Op::Compute(differs), [value, zero], ty);
            }
            (Class::Float(from), Class::Float(to)) => {
                if to < from {
                    Operator::Fptrunc
                } else {
                    Operator::Fpext
                }
            }
            (Class::Float(_), target) => {
                if target.is_signed() {
                    Operator::Fptosi
                } else {
                    Operator::Fptoui
                }
            }
            (_, Class::Float(_)) => {
                if source.is_signed() {
                    Operator::Sitofp
                } else {
                    Operator::Uitofp
                }
            }
            (Class::Pointer, _) => {
                let address = self.as_integer(value);
                return self.resize(address, true, ty);
            }
            (_, Class::Pointer) => {
                let wide = self.resize(value, source.is_signed(), word);
                return match self.known(wide) {
                    Some(address) => self.integer(ty, address),
                    None => self.compute(Op::Compute(Operator::Inttoptr), [wide], ty),
                };
            }
            _ => return self.resize(value, source.is_signed(), ty),
        };
        self.compute(Op::Compute(operator), [value], ty)
    }

    fn convert_other(&mut self, value: Operand, from: TypeId, to: TypeId) -> Operand {
        let ty = self.unit.lower_type(to);
        let families = [from, to].map(|each| self.family(each));
        if families.contains(&"vector") || rucc_types::is_record(&self.unit.types, to) {
            return self.compute(Op::Compute(Operator::Bitcast), [value], ty);
        }
        self.builtin(
            if families.contains(&"complex") { "complex conversion" } else { "decimal conversion" },
            [value],
            ty,
        )
    }

    fn as_integer(&mut self, pointer: Operand) -> Operand {
        let word = self.unit.word();
        match self.function.constant(pointer) {
            Some(Constant { value: value @ ConstantValue::Number(_), .. }) => {
                self.function.intern(Constant { ty: word, value: value.clone() })
            }
            _ => self.compute(Op::Compute(Operator::Ptrtoint), [pointer], word),
        }
    }

    /// Any binary operator but `&&` and `||`.
    pub fn binary(
        &mut self,
        op: BinaryOp,
        left: (Operand, TypeId),
        right: (Operand, TypeId),
        result: TypeId,
    ) -> Lowered<Operand> {
        let unit = self.unit;
        let ty = self.unit.lower_type(result);
        let word = self.unit.word();
        let [pointee, other_pointee] = [left.1, right.1]
            .map(|ty| if let TypeKind::Pointer(pointee) = unit.kind(ty) { Some(pointee) } else { None });
        Ok(match (op, pointee, other_pointee) {
            (BinaryOp::Add, None, Some(_)) => self.binary(op, right, left, result)?,
            (BinaryOp::Add | BinaryOp::Sub, Some(pointee), None) => {
                let mut steps = right.0;
                let mut class = unit.class(right.1);
                if op == BinaryOp::Sub {
                    let wide = self.resize(steps, class.is_signed(), word);
                    class = Class::Integer { is_signed: true, bits: unit.target.pointer_width };
                    steps = match self.known(wide) {
                        Some(known) => self.integer(word, -known),
                        None => self.compute(Op::Compute(Operator::Neg), [wide], word),
                    };
                }
                let element = self.element(left.0, steps, class, pointee)?;
                self.address(element)
            }
            (BinaryOp::Sub, Some(pointee), Some(_)) => {
                let size = self.size_of(pointee)?;
                let addresses = [left.0, right.0].map(|pointer| self.as_integer(pointer));
                let bytes = self.compute(Op::Compute(Operator::Sub), addresses, word);
                if self.known(size) == Some(1) {
                    bytes
                } else {
                    self.compute(Op::Compute(Operator::Div), [bytes, size], word)
                }
            }
            _ => match operator(op, unit.class(left.1)).filter(|_| unit.class(right.1) != Class::Other) {
                Some(operator) => {
                    // The count of a shift has a type of its own.
                    let right = self.resize(right.0, false, self.function.type_of(left.0));
                    self.compute(Op::Compute(operator), [left.0, right], ty)
                }
                None => {
                    let family =
                        self.family(if unit.class(left.1) == Class::Other { left.1 } else { right.1 });
                    self.builtin(&format!("{family} {op:?}").to_lowercase(), [left.0, right.0], ty)
                }
            },
        })
    }
}
