//! The functors that the shipped rules declare. A program's numbers are wider than Datalog's, so they are symbols.

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};

use crate::datalog::{Field, Functors};
use crate::ir::{Operator, Type};

const VARIES: &str = "varies";

/// Wider numbers are not folded.
const MAX_BITS: u32 = 1024;

pub fn all() -> Functors {
    let mut functors = Functors::default();
    functors.register("fold", |fields| {
        let [opcode, result, operands, left, right] = symbols(fields)?;
        Ok(fold(opcode, result, operands, [left, right]).unwrap_or_else(|| VARIES.into()).into())
    });
    functors.register("digest", |fields| {
        symbols(fields).map(|[text]| blake3::hash(text.as_bytes()).to_hex()[..32].into())
    });
    functors
}

fn symbols<const N: usize>(fields: &[Field]) -> Result<[&str; N], String> {
    let texts = fields
        .iter()
        .filter_map(|field| if let Field::Symbol(text) = field { Some(text.as_str()) } else { None });
    itertools::Itertools::collect_array(texts).ok_or_else(|| format!("it takes {N} symbols"))
}

/// How a type holds integers.
#[derive(Clone, Copy)]
enum Width {
    Bits(u32),
    /// No width is stated, so only what every width from 64 bits on agrees in is known.
    Open,
}

impl Width {
    fn of(ty: Type) -> Option<Width> {
        match ty {
            Type::Integer(bits @ 1..=MAX_BITS) => Some(Width::Bits(bits)),
            Type::Any | Type::Pointer => Some(Width::Open),
            _ => None,
        }
    }

    fn unsigned(self, number: &BigInt) -> Option<BigInt> {
        match self {
            Width::Bits(bits) => Some(number & ((BigInt::one() << bits) - 1)),
            Width::Open => (!number.is_negative()).then(|| number.clone()),
        }
    }

    fn signed(self, number: BigInt) -> Option<BigInt> {
        match self {
            Width::Bits(bits) => self
                .unsigned(&number)
                .map(|low| if low.bit((bits - 1).into()) { low - (BigInt::one() << bits) } else { low }),
            Width::Open => number.to_i64().map(|_| number),
        }
    }

    fn bits(self) -> u32 {
        if let Width::Bits(bits) = self { bits } else { 64 }
    }
}

fn fold(opcode: &str, result: &str, operands: &str, values: [&str; 2]) -> Option<String> {
    let [result, operands]: [Type; 2] = [result.parse().ok()?, operands.parse().ok()?];
    if opcode == "copy" && result == operands && matches!(result, Type::Float(_)) {
        return Some(values[0].to_owned());
    }
    let to = Width::of(result)?;
    let width = Width::of(operands)?;
    let [a, b] =
        values.map(|digits| width.signed(digits.parse().ok().filter(|_| digits.len() < MAX_BITS as usize)?));
    let value = to.signed(if opcode == "copy" { a? } else { apply(opcode.parse().ok()?, width, a?, b?)? })?;
    Some(if result == Type::Integer(1) { value.abs() } else { value }.to_string())
}

fn apply(operator: Operator, width: Width, a: BigInt, b: BigInt) -> Option<BigInt> {
    use Operator::*;
    let left = || width.unsigned(&a);
    let right = || width.unsigned(&b);
    let shift = || right()?.to_u32().filter(|&count| count < width.bits());
    let truth = |holds: bool| Some(BigInt::from(u8::from(holds)));
    let value = match operator {
        Div | Rem | Udiv | Urem if b.is_zero() => return None,
        // The least number over -1 traps on some machines.
        Div | Rem if width.signed(&a / &b) != Some(&a / &b) => return None,
        Add => &a + &b,
        Sub => &a - &b,
        Mul => &a * &b,
        Div => &a / &b,
        Rem => &a % &b,
        Udiv => left()? / right()?,
        Urem => left()? % right()?,
        And => &a & &b,
        Or => &a | &b,
        Xor => &a ^ &b,
        Shl => &a << shift()?,
        Shr => &a >> shift()?,
        Ushr => left()? >> shift()?,
        Neg => -&a,
        Bnot => !&a,
        Trunc | Sext | Bitcast => a.clone(),
        Zext | Ptrtoint | Inttoptr => return left(),
        Not => return truth(a.is_zero()),
        Land => return truth(!a.is_zero() && !b.is_zero()),
        Lor => return truth(!a.is_zero() || !b.is_zero()),
        Eq => return truth(a == b),
        Ne => return truth(a != b),
        Lt => return truth(a < b),
        Le => return truth(a <= b),
        Gt => return truth(a > b),
        Ge => return truth(a >= b),
        Ult => return truth(left()? < right()?),
        Ule => return truth(left()? <= right()?),
        Ugt => return truth(left()? > right()?),
        Uge => return truth(left()? >= right()?),
        _ => return None,
    };
    width.signed(value)
}
