//! What the bits of a numeric value mean, for either word size.
//!
//! A value always has 32 bits. With 64-bit words, a word below 2^31 is its own value, and any other is interned as a
//! record of its two halves, whose number gets the top bit. Equal words so have equal values, and the store and the
//! joins need not know of the word size.

use std::cmp::Ordering;

use super::context::Context;
use super::{Kind, Value, numeral};

/// The values from this one on stand for interned words.
pub(crate) const FIRST_INTERNED: Value = 1 << 31;

/// The size of `number`, `unsigned` and `float`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::Display)]
pub enum WordSize {
    /// 32 bits
    #[default]
    #[value(name = "32")]
    #[strum(serialize = "32")]
    Bits32,
    /// 64 bits
    #[value(name = "64")]
    #[strum(serialize = "64")]
    Bits64,
}

impl Context {
    #[inline(always)]
    pub fn is_wide(&self) -> bool {
        self.word_size == WordSize::Bits64
    }

    /// The bits that a numeric value stands for.
    #[inline]
    pub fn word(&self, value: Value) -> u64 {
        if !self.is_wide() || value < FIRST_INTERNED {
            return value.into();
        }
        match *self.records.get(value - FIRST_INTERNED) {
            [low, high] => u64::from(high) << 32 | u64::from(low),
            _ => 0,
        }
    }

    /// The value for these bits, or for as many of them as a word has.
    #[inline]
    pub fn of_word(&self, word: u64) -> Value {
        if !self.is_wide() || word < FIRST_INTERNED.into() {
            return word as Value;
        }
        FIRST_INTERNED + self.records.make(&[word as Value, (word >> 32) as Value])
    }

    /// A `number` or an `unsigned`.
    #[inline]
    pub fn whole(&self, kind: Kind, value: Value) -> i128 {
        match kind {
            Kind::Number if self.is_wide() => self.word(value).cast_signed().into(),
            Kind::Number => value.cast_signed().into(),
            _ => self.word(value).into(),
        }
    }

    pub fn float(&self, value: Value) -> f64 {
        if self.is_wide() { f64::from_bits(self.word(value)) } else { f32::from_bits(value).into() }
    }

    /// Rounded to the word size.
    pub fn of_float(&self, float: f64) -> Value {
        if self.is_wide() { self.of_word(float.to_bits()) } else { (float as f32).to_bits() }
    }

    /// The order of the language's `<`. Floats that are not numbers have none.
    #[inline]
    pub fn compare(&self, kind: Kind, left: Value, right: Value) -> Option<Ordering> {
        match kind {
            Kind::Number if !self.is_wide() => Some(left.cast_signed().cmp(&right.cast_signed())),
            Kind::Number | Kind::Unsigned => Some(self.whole(kind, left).cmp(&self.whole(kind, right))),
            Kind::Float => self.float(left).partial_cmp(&self.float(right)),
            Kind::Compound(_) => Some(left.cmp(&right)),
            Kind::Symbol if left == right => Some(Ordering::Equal),
            Kind::Symbol => Some(self.symbols.get(left).cmp(self.symbols.get(right))),
        }
    }

    /// As [`Context::compare`], with a place for every float.
    pub fn total_order(&self, kind: Kind, left: Value, right: Value) -> Ordering {
        match kind {
            Kind::Float => self.float(left).total_cmp(&self.float(right)),
            _ => self.compare(kind, left, right).expect("only floats can lack an order"),
        }
    }

    /// Reads a numeric value, in decimal or, if it is whole, after `0x` or `0b`.
    pub fn parse_numeric(&self, kind: Kind, text: &str) -> Option<Value> {
        if !self.is_wide() {
            return kind.parse_narrow(text);
        }
        let word = match kind {
            Kind::Number => i64::try_from(wide_whole(text)?).ok()?.cast_unsigned(),
            Kind::Unsigned => u64::try_from(wide_whole(text)?).ok()?,
            Kind::Float => {
                let float =
                    text.parse::<f64>().ok().or_else(|| wide_whole(text).map(|whole| whole as f64))?;
                let has_overflowed = float.is_infinite() && text.contains(|each: char| each.is_ascii_digit());
                (!has_overflowed).then_some(float.to_bits())?
            }
            Kind::Symbol | Kind::Compound(_) => return None,
        };
        Some(self.of_word(word))
    }

    /// A numeric value as it is written to a file. A float has enough digits to read back the same.
    pub fn numeric_text(&self, kind: Kind, value: Value) -> String {
        match kind {
            Kind::Float if self.is_wide() => numeral::with_digits(self.float(value), 17),
            Kind::Float => numeral::float_text(f32::from_bits(value)),
            _ => self.whole(kind, value).to_string(),
        }
    }

    /// The values of `range(from, to)` or `range(from, to, step)`. `to` is not among them.
    pub fn range(&self, kind: Kind, arguments: &[Value]) -> impl Iterator<Item = Value> + use<'_> {
        if kind == Kind::Float {
            let step = arguments.get(2).map(|&step| self.float(step));
            let floats =
                numeral::range(self.float(arguments[0]), self.float(arguments[1]), step, !self.is_wide());
            return itertools::Either::Left(floats.map(|float| self.of_float(float)));
        }
        let from = self.whole(kind, arguments[0]);
        let to = self.whole(kind, arguments[1]);
        let step = arguments.get(2).map_or(if from <= to { 1 } else { -1 }, |&step| self.whole(kind, step));
        let count = match step.signum() {
            0 => i128::from(from != to),
            sign => ((to - from + step - sign) / step).max(0),
        };
        let word = move |steps: u64| (from as u64).wrapping_add(steps.wrapping_mul(step as u64));
        itertools::Either::Right((0..count as u64).map(move |steps| self.of_word(word(steps))))
    }
}

impl Kind {
    /// As [`Context::parse_numeric`], for 32-bit words.
    pub fn parse_narrow(self, text: &str) -> Option<Value> {
        match self {
            Kind::Number => i32::try_from(numeral::whole(text)?).ok().map(i32::cast_unsigned),
            Kind::Unsigned => u32::try_from(numeral::whole(text)?).ok(),
            Kind::Float => numeral::float(text).map(f32::to_bits),
            Kind::Symbol | Kind::Compound(_) => None,
        }
    }
}

fn wide_whole(text: &str) -> Option<i128> {
    numeral::sign_and_magnitude(text).map(|(sign, magnitude)| i128::from(sign) * i128::from(magnitude))
}
