//! The last step of flattening. It fixes the kind of each variable, and substitutes constants for the variables
//! that stood in for them.

use index_vec::IndexVec;

use super::flatten::{Flattener, MAX_LITERALS, Origin};
use crate::datalog::program::{Atom, Literal, Rule, Term, Variable, VariableId};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Functor;
use crate::datalog::value::number::WordSize;
use crate::datalog::value::{Kind, Value};
use crate::diagnostic::{Diagnostic, Span};

impl Flattener<'_, '_> {
    pub fn finish(&mut self, head: Atom, mut body: Vec<Literal>) -> Option<Rule> {
        if self.size > MAX_LITERALS {
            self.refuse(Diagnostic::error(
                head.span,
                format!("this rule has more than the limit of {MAX_LITERALS} literals and operators"),
            ));
            return None;
        }
        self.inference.type_records();
        for &(variable, kind) in &self.casts {
            kind.into_iter().for_each(|kind| self.inference.prefer(variable, kind, self.origins[variable].1));
        }
        self.inference.match_untyped_records();
        for (variable, &(origin, span)) in self.origins.iter_enumerated() {
            if let Origin::Numeral(text) = origin
                && self.context.parse_numeric(Kind::Number, text).is_none()
                && self.context.parse_numeric(Kind::Unsigned, text).is_some()
            {
                self.inference.prefer(variable, Kind::Unsigned, span);
            }
        }
        for &(variable, _) in &self.casts {
            if self.inference.is_untyped_record(variable) {
                self.inference.errors.push(Diagnostic::error(
                    self.origins[variable].1,
                    "nothing says which type of record this takes",
                ));
            }
        }
        if self.inference.errors.is_empty() {
            self.inference.check_subtypes(!self.declared.is_legacy);
        }
        self.settle_kinds(&mut body);
        let constants: IndexVec<VariableId, Option<Value>> =
            self.origins.indices().map(|id| self.constant(id)).collect();
        let variable = |(id, &(origin, span)): (VariableId, &(Origin, Span))| Variable {
            name: if let Origin::Named(name) = origin { name } else { "" }.into(),
            kind: self.inference.kind(id),
            span,
        };
        let mut rule = Rule {
            head,
            body,
            variables: self.origins.iter_enumerated().map(variable).collect(),
            removes: false,
            layer: self.declared.layer,
        };
        rule.rewrite(&mut |term| {
            *term = term.variable().and_then(|id| constants[id]).map_or(*term, Term::Constant)
        });
        self.is_whole.then_some(rule)
    }

    fn settle_kinds(&mut self, body: &mut [Literal]) {
        for literal in body {
            let (kind, term) = match literal {
                Literal::Compare(compare) => (&mut compare.kind, compare.sides[0]),
                Literal::Apply(apply) => {
                    (&mut apply.kind, apply.arguments.first().copied().unwrap_or(apply.result))
                }
                Literal::Aggregate(aggregate) => {
                    self.settle_kinds(&mut aggregate.body);
                    (&mut aggregate.kind, aggregate.target)
                }
                Literal::Record(record) => {
                    let kind = record.whole.variable().map(|whole| self.inference.kind(whole));
                    record.compound = if let Some(Kind::Compound(id)) = kind { Some(id) } else { None };
                    continue;
                }
                Literal::Atom(_) | Literal::Negation(_) => continue,
            };
            *kind = term.variable().map_or(Kind::Number, |variable| self.inference.kind(variable));
            // Within one kind a cast changes nothing, and binds either way.
            if let Literal::Apply(apply) = literal
                && apply.functor == Functor::Cast(apply.kind)
            {
                *literal = Literal::same(apply.arguments[0], apply.result);
            }
        }
    }

    fn constant(&mut self, variable: VariableId) -> Option<Value> {
        match self.origins[variable] {
            (Origin::Text(text), _) => Some(self.context.symbols.intern(text)),
            (Origin::Bits(value), _) => Some(value),
            (Origin::Numeral(text), span) => {
                let kind = self.inference.kind(variable);
                let value = self.context.parse_numeric(kind, text);
                if value.is_none() {
                    let error = Diagnostic::error(
                        span,
                        format!("`{text}` is not a {}-bit {kind}", self.context.word_size),
                    );
                    let wide = Context { word_size: WordSize::Bits64, ..Context::default() };
                    let fits_wide = wide.parse_numeric(kind, text).is_some();
                    self.inference.errors.push(if fits_wide {
                        error.help("`--word-size 64` gives wider numbers")
                    } else {
                        error
                    });
                }
                value.or(Some(0))
            }
            (Origin::Named(_) | Origin::Computed, _) => None,
        }
    }
}
