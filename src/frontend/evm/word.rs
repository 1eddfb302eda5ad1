//! The EVM's arithmetic on words of 256 bits, where its result is known before the contract runs.

use ruint::aliases::U256;

use super::opcode::*;

/// The operands are in the order of the stack, from the top.
pub fn fold(opcode: u8, operands: &[U256]) -> Option<U256> {
    let is_negative = |word: U256| word.bit(255);
    let with_sign =
        |magnitude: U256, is_negative| if is_negative { magnitude.wrapping_neg() } else { magnitude };
    let magnitude = |word: U256| with_sign(word, is_negative(word));
    // With the sign bit flipped, signed words are in the order of unsigned ones.
    let signed = |word: U256| word ^ (U256::ONE << 255usize);
    let count = |word: U256| word.saturating_to::<usize>();
    Some(match (opcode, operands) {
        (DIV | SDIV | MOD | SMOD, &[_, U256::ZERO]) => U256::ZERO,
        (ADD, &[a, b]) => a.wrapping_add(b),
        (SUB, &[a, b]) => a.wrapping_sub(b),
        (MUL, &[a, b]) => a.wrapping_mul(b),
        (DIV, &[a, b]) => a / b,
        (MOD, &[a, b]) => a % b,
        (SDIV, &[a, b]) => with_sign(magnitude(a) / magnitude(b), is_negative(a) != is_negative(b)),
        (SMOD, &[a, b]) => with_sign(magnitude(a) % magnitude(b), is_negative(a)),
        (EXP, &[a, b]) => a.wrapping_pow(b),
        (SIGNEXTEND, &[byte, value]) => {
            let spare = 8 * (31 - count(byte).min(31));
            (value << spare).arithmetic_shr(spare)
        }
        (LT, &[a, b]) => U256::from(a < b),
        (GT, &[a, b]) => U256::from(a > b),
        (SLT, &[a, b]) => U256::from(signed(a) < signed(b)),
        (SGT, &[a, b]) => U256::from(signed(a) > signed(b)),
        (EQ, &[a, b]) => U256::from(a == b),
        (ISZERO, &[a]) => U256::from(a.is_zero()),
        (AND, &[a, b]) => a & b,
        (OR, &[a, b]) => a | b,
        (XOR, &[a, b]) => a ^ b,
        (NOT, &[a]) => !a,
        (SHL, &[by, value]) => value.wrapping_shl(count(by).min(256)),
        (SHR, &[by, value]) => value.wrapping_shr(count(by).min(256)),
        (SAR, &[by, value]) => value.arithmetic_shr(count(by).min(255)),
        _ => return None,
    })
}

/// What an operation on two words gives if only one of them is known.
pub enum Shortcut {
    Operand(usize),
    Zero,
}

pub fn shortcut(opcode: u8, known: [Option<U256>; 2]) -> Option<Shortcut> {
    const ZERO: Option<U256> = Some(U256::ZERO);
    const ONE: Option<U256> = Some(U256::ONE);
    const ALL: Option<U256> = Some(U256::MAX);
    match (opcode, known) {
        (ADD | SUB | OR | XOR, [_, ZERO]) | (MUL | DIV, [_, ONE]) | (AND, [_, ALL]) => {
            Some(Shortcut::Operand(0))
        }
        (ADD | OR | XOR | SHL | SHR | SAR, [ZERO, _]) | (MUL, [ONE, _]) | (AND, [ALL, _]) => {
            Some(Shortcut::Operand(1))
        }
        (MUL | AND | LT, [_, ZERO]) | (MUL | AND | GT, [ZERO, _]) => Some(Shortcut::Zero),
        _ => None,
    }
}
