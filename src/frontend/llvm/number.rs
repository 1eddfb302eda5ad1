//! LLVM's spellings of integers and floats, to the one spelling that a constant has in facts.

use num_bigint::BigInt;
use rucc_base::float::{Float, Format};

use super::Lowered;
use super::lexer::{Kind, Lexer};
use super::types::Type;
use crate::frontend::tokens::Parser;
use crate::ir::{self, Constant};

/// Of an integer. Converting them takes quadratic time.
const MOST_DIGITS: usize = 1 << 14;

impl Lexer<'_> {
    /// `lowered` is the type as three-address code has it.
    pub fn number(&mut self, ty: &Type, lowered: ir::Type) -> Lowered<Constant> {
        let before = self.clone();
        let text = self.advance().text;
        let constant = match *ty {
            Type::Float(format) => {
                // Only a NaN with a payload goes on past its first token.
                let has_payload = matches!(text.get(1..), Some("nan" | "snan")) && self.eat("(");
                let payload = has_payload.then(|| self.payload()).transpose()?;
                float(text, payload, format)
            }
            _ => integer(text, lowered).map(|digits| Constant::number(lowered, digits)),
        };
        constant.ok_or_else(|| before.expected(&format!("a number of type {lowered}")))
    }

    fn payload(&mut self) -> Lowered<u128> {
        let payload =
            self.token.text.strip_prefix("0x").and_then(bits).filter(|_| self.token.kind == Kind::Number);
        let payload = payload.ok_or_else(|| self.expected("a payload such as `0x1`"))?;
        self.advance();
        self.expect(")").map(|()| payload)
    }
}

fn is_hexadecimal(digits: &str) -> bool {
    digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn bits(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| is_hexadecimal(digits))
}

/// In decimal and signed, as LLVM prints it.
fn integer(text: &str, ty: ir::Type) -> Option<String> {
    // Nearly every number is small, and is spelled so already.
    if let (Ok(value), ir::Type::Integer(width @ 2..)) = (text.parse::<i64>(), ty)
        && (width >= 64 || matches!(value >> (width - 1), 0 | -1))
    {
        return Some(itoa::Buffer::new().format(value).to_owned());
    }
    let hexadecimal = text.strip_prefix("u0x").or(text.strip_prefix("s0x"));
    let (digits, radix) =
        hexadecimal.map_or((text.strip_prefix('-').unwrap_or(text), 10), |digits| (digits, 16));
    let is_valid = is_hexadecimal(digits) && digits.len() <= MOST_DIGITS;
    let mut value = is_valid.then(|| BigInt::parse_bytes(digits.as_bytes(), radix))??;
    if text.starts_with('-') {
        value = -value;
    } else if text.starts_with('s') && value.bits() > 0 {
        // The highest bit that is set is the sign.
        value -= BigInt::from(1) << value.bits();
    }
    if let ir::Type::Integer(width) = ty
        && value.bits() >= width.into()
    {
        let modulus = BigInt::from(1) << width;
        value &= &modulus - 1;
        if width > 1 && value.bit(u64::from(width) - 1) {
            value -= modulus;
        }
    }
    Some(value.to_string())
}

fn float(text: &str, payload: Option<u128>, format: Format) -> Option<Constant> {
    let ty = ir::Type::Float(format.width());
    let bits = float_bits(text, payload, format)?;
    Some(match format {
        Format::Single => Constant::single(f32::from_bits(bits.try_into().ok()?)),
        Format::Double => Constant::double(f64::from_bits(bits.try_into().ok()?)),
        _ => Constant::number(ty, format_args!("{bits:#x}")),
    })
}

fn float_bits(text: &str, payload: Option<u128>, format: Format) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("f0x") {
        return bits(digits);
    }
    if let Some(digits) = text.strip_prefix("0x").filter(|digits| !digits.contains('.')) {
        return match digits.split_at_checked(1)? {
            ("H" | "R" | "K", rest) => bits(rest),
            // These are written with their low half first.
            ("L" | "M", rest) => bits(rest).map(|bits| bits.rotate_left(64)),
            // Even a narrower type is written with the bits of a `double`.
            _ => narrowed(f64::from_bits(bits(digits)?.try_into().ok()?), format),
        };
    }
    if format == Format::DoubleDouble {
        // Its first `double` is the value rounded, and the rest is left at zero.
        return float_bits(text, payload, Format::Double);
    }
    let is_negative = text.starts_with('-');
    let value = match (text.strip_prefix(['+', '-']), payload) {
        (Some("inf"), _) => Float::infinity(format, is_negative),
        (Some("qnan"), _) => Float::nan_with(format, is_negative, true, 0),
        (Some(word), Some(payload)) => Float::nan_with(format, is_negative, word == "nan", payload),
        _ if format == Format::Double
            && let Ok(wide) = text.parse::<f64>() =>
        {
            return Some(wide.to_bits().into());
        }
        _ => Float::parse(text, format).ok()?.0,
    };
    Some(value.to_bits())
}

fn narrowed(wide: f64, format: Format) -> Option<u128> {
    match format {
        Format::Double | Format::DoubleDouble => Some(wide.to_bits().into()),
        _ if wide.is_nan() => {
            let fraction = u128::from(wide.to_bits()) >> 53u32.checked_sub(format.precision())?;
            let is_quiet = wide.to_bits() >> 51 & 1 == 1;
            Some(Float::nan_with(format, wide.is_sign_negative(), is_quiet, fraction).to_bits())
        }
        _ if wide.is_infinite() => Some(Float::infinity(format, wide < 0.0).to_bits()),
        Format::Single => Some((wide as f32).to_bits().into()),
        _ => Some(Float::parse(&format!("{wide:e}"), format).ok()?.0.to_bits()),
    }
}
