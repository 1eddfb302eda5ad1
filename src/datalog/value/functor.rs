//! The built-in functions of the language: the types that each takes, and the value that it gives.
//! Whole numbers wrap around at the word size.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::datalog::external::ExternalId;
use crate::datalog::value::context::Context;
use crate::datalog::value::join::JoinId;
use crate::datalog::value::{Kind, NIL, Value};
use crate::datalog::value::{numeral, pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Functor {
    #[strum(serialize = "+")]
    Add,
    #[strum(serialize = "-")]
    Subtract,
    #[strum(serialize = "*")]
    Multiply,
    #[strum(serialize = "/")]
    Divide,
    #[strum(serialize = "%")]
    Remainder,
    #[strum(serialize = "^")]
    Power,
    #[strum(serialize = "unary -")]
    Negate,
    #[strum(serialize = "band")]
    BitAnd,
    #[strum(serialize = "bor")]
    BitOr,
    #[strum(serialize = "bxor")]
    BitXor,
    #[strum(serialize = "bnot")]
    BitNot,
    #[strum(serialize = "bshl")]
    ShiftLeft,
    #[strum(serialize = "bshr")]
    ShiftRight,
    #[strum(serialize = "bshru")]
    ShiftRightUnsigned,
    #[strum(serialize = "land")]
    LogicalAnd,
    #[strum(serialize = "lor")]
    LogicalOr,
    #[strum(serialize = "lxor")]
    LogicalXor,
    #[strum(serialize = "lnot")]
    LogicalNot,
    Min,
    Max,
    Cat,
    Ord,
    Strlen,
    Substr,
    ToNumber,
    ToUnsigned,
    ToFloat,
    ToString,
    /// Gives 1 or 0, or 2 if the pattern is malformed, so that it then neither matches nor fails to.
    Match,
    Contains,
    /// Gives many values: see [`Context::range`].
    Range,
    /// Its arguments are added by the checker: whatever tells the rule's solutions apart.
    Autoinc,
    #[strum(serialize = "recursive_iteration_cnt")]
    Round,
    /// Gives its argument's bits as another kind.
    #[strum(disabled)]
    Cast(Kind),
    #[strum(disabled)]
    External(ExternalId),
    #[strum(disabled)]
    Join(JoinId),
}

/// The kind of an argument or a result.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Fixed(Kind),
    /// The kind that this use of the functor works on.
    Chosen,
}

pub(crate) struct Signature {
    pub arity: RangeInclusive<usize>,
    /// The last stands for any further ones.
    pub arguments: &'static [Slot],
    pub result: Slot,
    /// What [`Slot::Chosen`] may be.
    pub choices: &'static [Kind],
}

pub(crate) const WHOLE: &[Kind] = &[Kind::Number, Kind::Unsigned];
pub(crate) const NUMERIC: &[Kind] = &[Kind::Number, Kind::Unsigned, Kind::Float];
pub(crate) const ORDERED: &[Kind] = &[Kind::Number, Kind::Unsigned, Kind::Float, Kind::Symbol];

/// What one thread keeps between calls.
#[derive(Default)]
pub(crate) struct Workspace {
    patterns: FxHashMap<Value, Option<regress::Regex>>,
    text: String,
    /// Of a stratum that is evaluated in rounds.
    pub round: Value,
}

/// Defines the method that applies an operator to words of one size.
macro_rules! whole_number_operators {
    ($name:ident, $word:ty) => {
        #[inline(always)]
        pub fn $name(self, signed: bool, left: $word, right: $word) -> Result<$word, String> {
            use Functor::*;
            let signed_left = left.cast_signed();
            let signed_right = right.cast_signed();
            Ok(match self {
                Add => left.wrapping_add(right),
                Subtract => left.wrapping_sub(right),
                Multiply => left.wrapping_mul(right),
                Divide | Remainder if right == 0 => return Err("division by zero".into()),
                Divide if signed => signed_left.wrapping_div(signed_right).cast_unsigned(),
                Divide => left / right,
                Remainder if signed => signed_left.wrapping_rem(signed_right).cast_unsigned(),
                Remainder => left % right,
                Power if signed && signed_right < 0 => match signed_left {
                    0 => return Err("zero has no negative power".into()),
                    1 | -1 => left.wrapping_pow(right as u32),
                    _ => 0,
                },
                // The exponent may have more bits than `wrapping_pow` takes, so it goes in two parts.
                Power => {
                    let base_for_high = left.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
                    left.wrapping_pow(right as u32)
                        .wrapping_mul(base_for_high.wrapping_pow((right >> 16 >> 16) as u32))
                }
                Negate => left.wrapping_neg(),
                BitAnd => left & right,
                BitOr => left | right,
                BitXor => left ^ right,
                BitNot => !left,
                ShiftLeft => left.wrapping_shl(right as u32),
                ShiftRight if signed => signed_left.wrapping_shr(right as u32).cast_unsigned(),
                ShiftRight | ShiftRightUnsigned => left.wrapping_shr(right as u32),
                LogicalAnd => (left != 0 && right != 0).into(),
                LogicalOr => (left != 0 || right != 0).into(),
                LogicalXor => ((left != 0) != (right != 0)).into(),
                LogicalNot => (left == 0).into(),
                ToNumber | ToUnsigned => left,
                _ => unreachable!("the signature of `{self}` has no whole numbers"),
            })
        }
    };
}

impl Functor {
    /// The signature of an external functor or a join is in its declaration.
    pub fn signature(self) -> Signature {
        use Functor::*;
        const SYMBOL: Slot = Slot::Fixed(Kind::Symbol);
        const NUMBER: Slot = Slot::Fixed(Kind::Number);
        let closed =
            |arity, choices| Signature { arity, arguments: &[Slot::Chosen], result: Slot::Chosen, choices };
        let giving = |kind| Signature { result: Slot::Fixed(kind), ..closed(1..=1, ORDERED) };
        let on_text =
            |arity, arguments, result| Signature { arity, arguments, result, choices: &[Kind::Symbol] };
        match self {
            Add => closed(2..=2, ORDERED),
            Subtract | Multiply | Divide | Power => closed(2..=2, NUMERIC),
            Negate => closed(1..=1, &[Kind::Number, Kind::Float]),
            Remainder | BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight | ShiftRightUnsigned => {
                closed(2..=2, WHOLE)
            }
            LogicalAnd | LogicalOr | LogicalXor => closed(2..=2, WHOLE),
            BitNot | LogicalNot => closed(1..=1, WHOLE),
            Min | Max => closed(2..=usize::MAX, ORDERED),
            Range => closed(2..=3, NUMERIC),
            Ord | ToNumber => giving(Kind::Number),
            ToUnsigned => giving(Kind::Unsigned),
            ToFloat => giving(Kind::Float),
            ToString => giving(Kind::Symbol),
            Cast(kind) => giving(kind),
            Cat => on_text(1..=usize::MAX, &[SYMBOL], SYMBOL),
            Strlen => on_text(1..=1, &[SYMBOL], NUMBER),
            Substr => on_text(3..=3, &[SYMBOL, NUMBER], SYMBOL),
            Match | Contains => on_text(2..=2, &[SYMBOL], NUMBER),
            Autoinc => Signature { arity: 0..=0, ..giving(Kind::Number) },
            Round => Signature { arity: 0..=0, ..giving(Kind::Unsigned) },
            External(_) | Join(_) => unreachable!("it has a declaration"),
        }
    }

    /// Whether its value follows from its arguments, with nothing to report, and so can be found early.
    pub fn can_be_folded(self) -> bool {
        use Functor::*;
        !matches!(
            self,
            Match | Range | Autoinc | Round | Cast(Kind::Symbol | Kind::Compound(_)) | External(_) | Join(_)
        )
    }

    /// The value for arguments that fit the signature, or why there is none.
    #[inline]
    pub fn apply(
        self,
        kind: Kind,
        arguments: &[Value],
        context: &Context,
        workspace: &mut Workspace,
    ) -> Result<Value, String> {
        let first = arguments.first().copied().unwrap_or(0);
        let last = arguments.last().copied().unwrap_or(0);
        match (self, kind) {
            (Functor::External(id), _) => context.externals[id].call(arguments, context),
            (Functor::Join(id), _) => context.joins[id].apply(first, last, context, workspace),
            (Functor::Round, _) => Ok(workspace.round),
            (Functor::Autoinc, _) => Ok(*context
                .counter
                .lock()
                .expect("counting does not panic")
                .numbers
                .entry(arguments.to_vec())
                .or_default()),
            (Functor::Cast(Kind::Symbol), _) if context.symbols.try_get(first).is_none() => {
                Err(format!("no symbol has the number {first}"))
            }
            (Functor::Cast(Kind::Compound(id)), _)
                if first != NIL && context.compounds[id].open(first, &context.records).is_none() =>
            {
                Err(format!("no `{}` has the number {first}", context.compounds[id].name))
            }
            (Functor::Ord | Functor::Cast(_), _) => Ok(first),
            (Functor::Min | Functor::Max, _) => {
                let wanted =
                    if self == Functor::Min { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
                let beats = |new, best| context.compare(kind, new, best) == Some(wanted);
                Ok(arguments.iter().fold(first, |best, &new| if beats(new, best) { new } else { best }))
            }
            (_, Kind::Symbol) => self.on_symbols(arguments, context, workspace),
            (Functor::ToString, Kind::Float) => {
                Ok(context.symbols.make(&format!("{:.6}", context.float(first))))
            }
            (Functor::ToString, _) => {
                Ok(context.symbols.make(itoa::Buffer::new().format(context.whole(kind, first))))
            }
            (_, Kind::Float) => Ok(self.on_floats(context.float(first), context.float(last), context)),
            (Functor::ToFloat, _) => Ok(context.of_float(context.whole(kind, first) as f64)),
            _ if context.is_wide() => {
                let word =
                    self.on_wide_words(kind == Kind::Number, context.word(first), context.word(last))?;
                Ok(context.of_word(word))
            }
            _ => self.on_whole_numbers(kind == Kind::Number, first, last),
        }
    }

    whole_number_operators!(on_whole_numbers, u32);
    whole_number_operators!(on_wide_words, u64);

    /// A sum, a difference, a product or a quotient of 32-bit floats is the same if it is rounded from 64 bits.
    fn on_floats(self, left: f64, right: f64, context: &Context) -> Value {
        use Functor::*;
        let float = match self {
            Add => left + right,
            Subtract => left - right,
            Multiply => left * right,
            Divide => left / right,
            Power if context.is_wide() => left.powf(right),
            Power => (left as f32).powf(right as f32).into(),
            Negate => -left,
            ToFloat => left,
            ToNumber if context.is_wide() => return context.of_word((left as i64).cast_unsigned()),
            ToNumber => return (left as i32).cast_unsigned(),
            ToUnsigned if context.is_wide() => return context.of_word(left as i128 as u64),
            ToUnsigned => return left as i64 as u32,
            _ => unreachable!("the signature of `{self}` has no floats"),
        };
        context.of_float(float)
    }

    fn on_symbols(
        self,
        arguments: &[Value],
        context: &Context,
        workspace: &mut Workspace,
    ) -> Result<Value, String> {
        use Functor::*;
        let symbols = &context.symbols;
        let first = symbols.get(arguments[0]);
        let read = |kind: Kind| {
            numeral::leading(first, kind == Kind::Float, |text| context.parse_numeric(kind, text))
                .ok_or_else(|| format!("{first:?} is not a {}-bit {kind}", context.word_size))
        };
        match self {
            Add | Cat => {
                workspace.text.clear();
                workspace.text.extend(arguments.iter().map(|&part| symbols.get(part)));
                Ok(symbols.make(&workspace.text))
            }
            Strlen => Ok(first.len() as Value),
            Substr => {
                // A negative length reads as a huge one, and so takes the rest.
                let start = (arguments[1] as usize).min(first.len());
                let end = start.saturating_add(arguments[2] as usize).min(first.len());
                Ok(symbols.make(
                    first
                        .get(start..end)
                        .ok_or_else(|| format!("this cuts a character of {first:?} in two"))?,
                ))
            }
            ToNumber => read(Kind::Number),
            ToUnsigned => read(Kind::Unsigned),
            ToFloat => read(Kind::Float),
            ToString => Ok(arguments[0]),
            Contains => Ok(Value::from(symbols.get(arguments[1]).contains(first))),
            Match => {
                let malformed = |cause| {
                    context.warn(format!(
                        "neither `match` nor `!match` holds for the malformed pattern {first:?}: {cause}"
                    ))
                };
                let pattern = workspace
                    .patterns
                    .entry(arguments[0])
                    .or_insert_with(|| pattern::compile(first).map_err(malformed).ok());
                Ok(pattern
                    .as_ref()
                    .map_or(2, |pattern| Value::from(pattern.find(symbols.get(arguments[1])).is_some())))
            }
            _ => unreachable!("the signature of `{self}` has no symbols"),
        }
    }
}
