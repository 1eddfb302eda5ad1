//! The operators, on machine numbers. It shares nothing with the folding that rules use, so each checks the other.

use super::{Ran, fault};
use crate::ir::{Operator, Type};

pub fn width(ty: Type) -> u32 {
    if let Type::Integer(bits) | Type::Float(bits) = ty { bits.clamp(1, 128) } else { 64 }
}

pub fn wrap(number: i128, ty: Type) -> i128 {
    let unused = 128 - width(ty);
    number << unused >> unused
}

pub fn unsigned(number: i128, ty: Type) -> u128 {
    number.cast_unsigned() & u128::MAX >> (128 - width(ty))
}

fn to_float(bits: i128, ty: Type) -> Ran<f64> {
    match ty {
        Type::Float(32) => Ok(f32::from_bits(bits as u32).into()),
        Type::Float(64) => Ok(f64::from_bits(bits as u64)),
        _ => fault(format_args!("arithmetic in {ty}")),
    }
}

/// A double has over twice the digits of a float, so rounding twice gives a float's own result.
fn from_float(number: f64, ty: Type) -> Ran<i128> {
    to_float(0, ty).map(|_| {
        if ty == Type::Float(32) { (number as f32).to_bits().into() } else { number.to_bits().into() }
    })
}

pub fn parse(digits: &str, ty: Type) -> Ran<i128> {
    let number = match (digits.strip_prefix("0x"), ty) {
        (Some(bits), _) => u128::from_str_radix(bits, 16).ok().map(u128::cast_signed),
        (None, Type::Float(32)) => digits.parse().ok().map(|number: f32| number.to_bits().into()),
        (None, Type::Float(_)) => digits.parse().ok().and_then(|number| from_float(number, ty).ok()),
        _ => digits.parse().ok().or_else(|| digits.parse().ok().map(u128::cast_signed)),
    };
    number.map_or_else(|| fault(format_args!("the number {digits} as {ty}")), |number| Ok(wrap(number, ty)))
}

/// `ty` is that of the operands. A unary operator gets its operand twice.
pub fn compute(operator: Operator, a: i128, b: i128, ty: Type, result: Type) -> Ran<i128> {
    use Operator::*;
    let (a, b, left, right) = (wrap(a, ty), wrap(b, ty), unsigned(a, ty), unsigned(b, ty));
    Ok(match operator {
        Div | Rem | Udiv | Urem if b == 0 => return fault("a division by zero"),
        Shl | Shr | Ushr if right >= width(ty).into() => return fault("a shift past the width"),
        Add => wrap(a.wrapping_add(b), ty),
        Sub => wrap(a.wrapping_sub(b), ty),
        Mul => wrap(a.wrapping_mul(b), ty),
        Div => a.wrapping_div(b),
        Rem => a.wrapping_rem(b),
        Udiv => (left / right).cast_signed(),
        Urem => (left % right).cast_signed(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => wrap(a << right, ty),
        Shr => a >> right,
        Ushr => (left >> right).cast_signed(),
        Land => (a != 0 && b != 0).into(),
        Lor => (a != 0 || b != 0).into(),
        Eq => (a == b).into(),
        Ne => (a != b).into(),
        Lt => (a < b).into(),
        Le => (a <= b).into(),
        Gt => (a > b).into(),
        Ge => (a >= b).into(),
        Ult => (left < right).into(),
        Ule => (left <= right).into(),
        Ugt => (left > right).into(),
        Uge => (left >= right).into(),
        Neg => wrap(a.wrapping_neg(), ty),
        Not => (a == 0).into(),
        Bnot => !a,
        Trunc | Sext | Bitcast => a,
        Zext | Ptrtoint | Inttoptr => left.cast_signed(),
        Sitofp if result == Type::Float(32) => (a as f32).to_bits().into(),
        Uitofp if result == Type::Float(32) => (left as f32).to_bits().into(),
        Sitofp => from_float(a as f64, result)?,
        Uitofp => from_float(left as f64, result)?,
        _ => return on_floats(operator, to_float(a, ty)?, to_float(b, ty)?, result),
    })
}

fn on_floats(operator: Operator, a: f64, b: f64, result: Type) -> Ran<i128> {
    use Operator::*;
    let is_unordered = a.is_nan() || b.is_nan();
    let holds = match operator {
        Fadd => return from_float(a + b, result),
        Fsub => return from_float(a - b, result),
        Fmul => return from_float(a * b, result),
        Fdiv => return from_float(a / b, result),
        Frem => return from_float(a % b, result),
        Fneg => return from_float(-a, result),
        Fptosi | Fptoui => return Ok(a as i128),
        Foeq | Fueq => a == b,
        Fone | Fune => a != b && !is_unordered,
        Folt | Fult => a < b,
        Fole | Fule => a <= b,
        Fogt | Fugt => a > b,
        Foge | Fuge => a >= b,
        Ford => !is_unordered,
        Funo => false,
        _ => return from_float(a, result),
    };
    Ok((holds || is_unordered && matches!(operator, Fueq | Fune | Fult | Fule | Fugt | Fuge | Funo)).into())
}
