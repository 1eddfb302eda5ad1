//! Writes types, constants and functor calls as Rust.

use index_vec::IndexVec;
use indexmap::IndexMap;
use itertools::Itertools;

use super::names::{Case, Names};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Functor;
use crate::datalog::value::{CompoundForm, CompoundId, Kind, Value};

/// The Rust names of a compound type, of its enum, and of each branch.
pub struct CompoundNames {
    pub name: String,
    pub parts: String,
    pub variants: Vec<String>,
}

pub struct Speller<'a> {
    pub context: &'a Context,
    pub compounds: IndexVec<CompoundId, CompoundNames>,
    /// Of types, statics, and crepe's relations.
    pub names: Names,
    /// The symbols and records that rules name, which are made once: each with its static and its value.
    pub statics: IndexMap<(Kind, Value), (String, String)>,
}

impl<'a> Speller<'a> {
    pub fn new(context: &'a Context) -> Self {
        let mut names = Names::default();
        let compounds = context.compounds.iter().map(|compound| {
            let mut variants = Names::default();
            let variant = |name: &str| {
                variants
                    .fresh(if compound.form == CompoundForm::Record { "Fields" } else { name }, Case::Camel)
            };
            CompoundNames {
                name: names.fresh(&compound.name, Case::Camel),
                parts: names.fresh(&format!("{}_parts", compound.name), Case::Camel),
                variants: compound.branches.iter().map(|branch| branch.name.as_str()).map(variant).collect(),
            }
        });
        Speller { context, compounds: compounds.collect(), names, statics: IndexMap::new() }
    }

    pub fn ty(&self, kind: Kind) -> &str {
        match kind {
            Kind::Number => "i32",
            Kind::Unsigned => "u32",
            Kind::Float => "Float",
            Kind::Symbol => "Symbol",
            Kind::Compound(id) => &self.compounds[id].name,
        }
    }

    pub fn tuple(parts: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
        let parts = Vec::from_iter(parts);
        format!("({}{})", parts.iter().format(", "), if parts.len() == 1 { "," } else { "" })
    }

    /// `Parts::Variant(a, b)`
    pub fn variant(&self, id: CompoundId, branch: usize, fields: &[String]) -> String {
        format!(
            "{}::{}({})",
            self.compounds[id].parts,
            self.compounds[id].variants[branch],
            fields.join(", ")
        )
    }

    /// An expression that makes the value each time.
    pub fn literal(&self, kind: Kind, value: Value) -> String {
        match kind {
            Kind::Number => value.cast_signed().to_string(),
            Kind::Unsigned => format!("{value}u32"),
            Kind::Float if f32::from_bits(value).is_finite() => format!("Float({:?})", f32::from_bits(value)),
            Kind::Float => format!("Float(f32::from_bits({value:#x}))"),
            Kind::Symbol => format!("Symbol::from({:?})", self.context.symbols.get(value)),
            Kind::Compound(id) => {
                let (compound, CompoundNames { name, parts, .. }) =
                    (&self.context.compounds[id], &self.compounds[id]);
                let Some((branch, values)) = compound.open(value, &self.context.records) else {
                    return format!("{name}::from({parts}::Nil())");
                };
                let fields = branch
                    .fields
                    .iter()
                    .zip(values)
                    .map(|(field, &value)| self.literal(field.kind, value))
                    .collect_vec();
                format!(
                    "{name}::from({})",
                    self.variant(id, compound.branch_named(&branch.name).unwrap_or(0), &fields)
                )
            }
        }
    }

    /// An expression that is cheap to evaluate.
    pub fn constant(&mut self, kind: Kind, value: Value) -> String {
        let hint = match kind {
            Kind::Symbol => format!("text_{:.24}", self.context.symbols.get(value)),
            Kind::Compound(id) => {
                let compound = &self.context.compounds[id];
                format!(
                    "{}_{}",
                    compound.name,
                    compound.open(value, &self.context.records).map_or("nil", |(branch, _)| &branch.name)
                )
            }
            _ => return self.literal(kind, value),
        };
        let literal = self.literal(kind, value);
        let (name, _) = self
            .statics
            .entry((kind, value))
            .or_insert_with(|| (self.names.fresh(&hint, Case::Shouty), literal));
        format!("*{name}")
    }
}

/// For the receiver of a method or a field.
pub fn receiver(expression: &str, kind: Kind) -> String {
    match expression.strip_prefix('*') {
        Some(name) if matches!(kind, Kind::Symbol | Kind::Float | Kind::Compound(_)) => name.to_owned(),
        _ => expression.to_owned(),
    }
}

/// `kind` is that of the first argument.
pub fn application(functor: Functor, kind: Kind, arguments: &[String]) -> String {
    use Functor::*;
    let a = &arguments[0];
    let b = &arguments[arguments.len() - 1];
    let all = arguments.join(", ");
    let ty = if kind == Kind::Number { "i32" } else { "u32" };
    let [text, other_text] = [a, b].map(|argument| format!("{}.as_str()", receiver(argument, Kind::Symbol)));
    let [x, y] = [a, b].map(|argument| format!("{}.0", receiver(argument, Kind::Float)));
    let bits = if kind == Kind::Float { format!("{x}.to_bits()") } else { format!("{ty}::from({a}) as u32") };
    let shift = format!("{ty}::from({b}) as u32");
    let logic = |sign: &str| format!("{ty}::from(({a} != 0) {sign} ({b} != 0))");
    match (functor, kind) {
        (Range, _) => format!(
            "functors::range({a}, {}, {})",
            arguments[1],
            arguments.get(2).map_or("None".into(), |step| format!("Some({step})"))
        ),
        (Min | Max, Kind::Float) => format!("functors::extreme(&[{all}], {})", functor == Min),
        (Min | Max, _) => {
            arguments[1..].iter().fold(a.clone(), |best, next| format!("Ord::{functor}({best}, {next})"))
        }
        (Ord | Cast(Kind::Number), _) => format!("{bits} as i32"),
        (Cast(Kind::Float), _) => format!("Float(f32::from_bits({bits}))"),
        (Cast(_), _) => bits,

        (Add | Cat, Kind::Symbol) => format!(
            "Symbol::from([{}].concat())",
            arguments.iter().map(|part| receiver(part, kind) + ".as_str()").join(", ")
        ),
        (Strlen, _) => format!("{text}.len() as i32"),
        (Substr, _) => format!("functors::substr({all})"),
        (Contains, _) => format!("i32::from({other_text}.contains({text}))"),
        (Match, _) => format!("support::pattern::matches({text}, {other_text})"),
        (ToString, Kind::Symbol) | (ToFloat, Kind::Float) => a.clone(),
        (ToNumber, Kind::Symbol) => format!("functors::parse::<i32>({a})"),
        (ToUnsigned, Kind::Symbol) => format!("functors::parse::<u32>({a})"),
        (ToFloat, Kind::Symbol) => format!("functors::parse::<Float>({a})"),

        (ToString, Kind::Float) => format!("Symbol::from(format!(\"{{:.6}}\", {x}))"),
        (ToNumber, Kind::Float) => format!("{x} as i32"),
        (ToUnsigned, Kind::Float) => format!("{x} as i64 as u32"),
        (Negate, Kind::Float) => format!("Float(-{x})"),
        (Power, Kind::Float) => format!("Float(f32::powf({x}, {y}))"),
        (_, Kind::Float) => format!("Float({x} {functor} {y})"),

        (ToString, _) => format!("Symbol::from({ty}::to_string(&{a}))"),
        (ToNumber, _) => format!("{bits} as i32"),
        (ToUnsigned, _) => bits,
        (ToFloat, _) => format!("Float({ty}::from({a}) as f32)"),
        (Add, _) => format!("{ty}::wrapping_add({all})"),
        (Subtract, _) => format!("{ty}::wrapping_sub({all})"),
        (Multiply, _) => format!("{ty}::wrapping_mul({all})"),
        (Negate, _) => format!("{ty}::wrapping_neg({a})"),
        (Divide, _) => format!("{ty}::wrapping_div({a}, functors::divisor({b}))"),
        (Remainder, _) => format!("{ty}::wrapping_rem({a}, functors::divisor({b}))"),
        (Power, Kind::Number) => format!("functors::power({all})"),
        (Power, _) => format!("u32::wrapping_pow({all})"),
        (BitAnd, _) => format!("{a} & {b}"),
        (BitOr, _) => format!("{a} | {b}"),
        (BitXor, _) => format!("{a} ^ {b}"),
        (BitNot, _) => format!("!{a}"),
        (ShiftLeft, _) => format!("{ty}::wrapping_shl({a}, {shift})"),
        (ShiftRight, _) => format!("{ty}::wrapping_shr({a}, {shift})"),
        (ShiftRightUnsigned, _) => format!("u32::wrapping_shr({bits}, {shift}) as {ty}"),
        (LogicalAnd, _) => logic("&&"),
        (LogicalOr, _) => logic("||"),
        (LogicalXor, _) => logic("!="),
        (LogicalNot, _) => format!("{ty}::from({a} == 0)"),
        (Cat | Autoinc | Round | External(_) | Join(_), _) => {
            unreachable!("it is refused, or spelled elsewhere")
        }
    }
}
