//! Prints parts of a checked rule as text, with values in place of the variables that are bound.

use itertools::Itertools;

use crate::datalog::io::print_compound;
use crate::datalog::program::{
    Aggregate, Aggregator, Apply, Atom, Literal, Program, Record, RelationId, Rule, Term, VariableId,
};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::{Functor, Slot};
use crate::datalog::value::{CompoundForm, Kind, Value};

/// Deeper parts of an expression are left out.
const DEEPEST: usize = 12;

/// A value as a rule would write it.
pub(crate) fn constant(kind: Kind, value: Value, context: &Context) -> String {
    match kind {
        Kind::Number | Kind::Unsigned | Kind::Float => context.numeric_text(kind, value),
        Kind::Compound(id) => print_compound(id, value, context, true),
        Kind::Symbol => {
            let escaped = context.symbols.get(value).replace('\\', "\\\\").replace('"', "\\\"");
            format!("\"{}\"", escaped.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t"))
        }
    }
}

/// An atom with `_` where there is no value.
pub(crate) fn pattern(
    program: &Program,
    context: &Context,
    relation: RelationId,
    values: impl IntoIterator<Item = Option<Value>>,
) -> String {
    let relation = &program.relations[relation];
    let fields = relation.columns.iter().zip(values).map(|(column, value)| {
        value.map_or_else(|| "_".to_owned(), |value| constant(column.kind, value, context))
    });
    format!("{}({})", relation.name, fields.format(", "))
}

#[derive(Clone, Copy)]
pub(crate) struct Speller<'a> {
    pub program: &'a Program,
    pub context: &'a Context,
    pub rule: &'a Rule,
    /// By variable. It may stop short.
    pub values: &'a [Option<Value>],
    depth: usize,
}

impl<'a> Speller<'a> {
    pub fn new(
        program: &'a Program,
        context: &'a Context,
        rule: &'a Rule,
        values: &'a [Option<Value>],
    ) -> Self {
        Speller { program, context, rule, values, depth: 0 }
    }

    fn value(self, variable: VariableId) -> Option<Value> {
        self.values.get(variable.index()).copied().flatten()
    }

    /// Whether it only gives a value to an expression, which is spelled where it is used.
    pub fn is_inner(self, literal: &Literal) -> bool {
        literal
            .result()
            .and_then(Term::variable)
            .is_some_and(|result| self.rule.variables[result].name.is_empty() && self.value(result).is_none())
    }

    /// The kind is that of a constant.
    pub fn term(self, term: Term, kind: Kind) -> String {
        let id = match term {
            Term::Any => return "_".into(),
            Term::Constant(value) => return constant(kind, value, self.context),
            Term::Variable(id) => id,
        };
        let variable = &self.rule.variables[id];
        match self.value(id) {
            Some(value) => constant(variable.kind, value, self.context),
            None if !variable.name.is_empty() => variable.name.to_string(),
            None => match definition(&self.rule.body, term).filter(|_| self.depth < DEEPEST) {
                Some(literal) => Speller { depth: self.depth + 1, ..self }.expression(literal),
                None => "_".into(),
            },
        }
    }

    pub fn atom(self, atom: &Atom) -> String {
        self.atom_with(atom, |_, text| text)
    }

    /// Each column's text goes through `dress`.
    pub fn atom_with(self, atom: &Atom, dress: impl Fn(usize, String) -> String) -> String {
        let relation = &self.program.relations[atom.relation];
        let fields = relation.columns.iter().zip(&atom.terms).enumerate();
        let fields = fields.map(|(at, (column, &term))| dress(at, self.term(term, column.kind)));
        format!("{}({})", relation.name, fields.format(", "))
    }

    pub fn literal(self, literal: &Literal) -> String {
        match literal {
            Literal::Atom(atom) => self.atom(atom),
            Literal::Negation(atom) => format!("!{}", self.atom(atom)),
            Literal::Compare(compare) => {
                let variable = compare.sides.iter().find_map(|side| side.variable());
                let kind = variable.map_or(compare.kind, |variable| self.rule.variables[variable].kind);
                let [left, right] = compare.sides.map(|side| self.term(side, kind));
                format!("{left} {} {right}", compare.comparison)
            }
            Literal::Apply(Apply { functor: Functor::Match | Functor::Contains, result, .. })
            | Literal::Aggregate(Aggregate { aggregator: Aggregator::Any, result, .. }) => {
                format!("{}{}", if *result == Term::Constant(0) { "!" } else { "" }, self.expression(literal))
            }
            _ if self.is_inner(literal) => self.expression(literal),
            _ => {
                let result = literal.result().expect("the others have none");
                format!("{} = {}", self.term(result, self.result_kind(literal)), self.expression(literal))
            }
        }
    }

    pub fn result_kind(self, literal: &Literal) -> Kind {
        match literal {
            Literal::Apply(apply) => self.slot_kind(apply, None),
            Literal::Record(record) => record.compound.map_or(Kind::Unsigned, Kind::Compound),
            Literal::Aggregate(Aggregate { aggregator: Aggregator::Mean, .. }) => Kind::Float,
            Literal::Aggregate(aggregate) => aggregate.kind,
            _ => Kind::Number,
        }
    }

    /// Of an argument, or of the result.
    fn slot_kind(self, apply: &Apply, argument: Option<usize>) -> Kind {
        match apply.functor {
            Functor::Join(_) => apply.kind,
            Functor::External(id) => {
                let external = &self.context.externals[id];
                argument.map_or(&external.result, |at| &external.parameters[at]).kind
            }
            functor => {
                let signature = functor.signature();
                let slots = signature.arguments;
                match argument.map_or(signature.result, |at| slots[at.min(slots.len() - 1)]) {
                    Slot::Fixed(kind) => kind,
                    Slot::Chosen => apply.kind,
                }
            }
        }
    }

    fn expression(self, literal: &Literal) -> String {
        match literal {
            Literal::Apply(apply) => self.application(apply),
            Literal::Record(record) => self.record(record),
            Literal::Aggregate(aggregate) => self.aggregate(aggregate),
            _ => self.literal(literal),
        }
    }

    fn application(self, apply: &Apply) -> String {
        use Functor::*;
        let arguments = apply.arguments.iter().enumerate();
        let mut arguments = arguments.map(|(at, &term)| self.term(term, self.slot_kind(apply, Some(at))));
        let name = match apply.functor {
            Autoinc => return "autoinc()".into(),
            Cast(kind) => return format!("as({}, {kind})", arguments.join("")),
            Negate => "-".into(),
            External(id) => format!("@{}", self.context.externals[id].name),
            Join(_) => "meet".into(),
            Add | Subtract | Multiply | Divide | Remainder | Power | BitAnd | BitOr | BitXor | ShiftLeft
            | ShiftRight | ShiftRightUnsigned | LogicalAnd | LogicalOr | LogicalXor => {
                let text = arguments.join(&format!(" {} ", apply.functor));
                return if self.depth > 1 { format!("({text})") } else { text };
            }
            other => other.to_string(),
        };
        format!("{name}({})", arguments.join(", "))
    }

    fn record(self, record: &Record) -> String {
        let compound = record.compound.map(|id| &self.context.compounds[id]);
        let (branch, fields) = match (compound, &record.fields[..]) {
            (Some(sum), [Term::Constant(position), fields @ ..]) if sum.form == CompoundForm::Sum => {
                (sum.branches.get(*position as usize), fields)
            }
            (_, fields) => (compound.and_then(|compound| compound.branches.first()), fields),
        };
        let kind = |at: usize| {
            branch.and_then(|branch| branch.fields.get(at)).map_or(Kind::Number, |field| field.kind)
        };
        let fields = fields.iter().enumerate().map(|(at, &field)| self.term(field, kind(at))).join(", ");
        match branch.filter(|branch| !branch.name.is_empty()) {
            Some(branch) => format!("${}({fields})", branch.name),
            None => format!("[{fields}]"),
        }
    }

    fn aggregate(self, aggregate: &Aggregate) -> String {
        let inner = Speller { depth: 0, ..self };
        let written = aggregate.body.iter().filter(|literal| !self.is_inner(literal));
        let body = written.map(|literal| inner.literal(literal)).join(", ");
        let target = || self.term(aggregate.target, aggregate.kind);
        match aggregate.aggregator {
            Aggregator::Any => format!("({body})"),
            Aggregator::Count => format!("count : {{ {body} }}"),
            Aggregator::External(id) => {
                let start = self.term(aggregate.given[0], aggregate.kind);
                format!("@@{} {start}, {} : {{ {body} }}", self.context.externals[id].name, target())
            }
            other => format!("{other} {} : {{ {body} }}", target()),
        }
    }
}

/// The literal that computes the term, inside an aggregate too.
fn definition(body: &[Literal], term: Term) -> Option<&Literal> {
    body.iter().find_map(|literal| match literal {
        _ if literal.result() == Some(term) => Some(literal),
        Literal::Aggregate(aggregate) => definition(&aggregate.body, term),
        _ => None,
    })
}
