//! `.lattice` declarations, and what a lattice column means in a rule's body.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;

use super::types::TypeId;
use super::{Checker, flatten};
use crate::datalog::program::grounding;
use crate::datalog::program::{Aggregate, Apply, Atom, Layer, Literal, Rule, Term};
use crate::datalog::syntax::ast::{self, Expression, Form};
use crate::datalog::value::functor::{Functor, Slot};
use crate::datalog::value::join::{Join, JoinId};
use crate::datalog::value::{CompoundForm, Kind, Value};
use crate::diagnostic::Diagnostic;

const OPERATORS: [&str; 4] = ["Bottom", "Top", "Lub", "Glb"];

#[derive(Clone, Copy)]
pub struct Lattice {
    pub upper: JoinId,
    /// The greatest lower bound, with the bottom.
    lower: Option<(JoinId, Value)>,
}

/// What a join is being read for.
#[derive(Clone, Copy)]
struct Bound {
    layer: Layer,
    is_upper: bool,
    /// The bottom and the top, if both are given.
    ends: Option<(Value, Value)>,
}

impl Checker<'_> {
    pub(super) fn declare_lattice(
        &mut self,
        layer: Layer,
        written: &ast::Lattice,
    ) -> Result<(), Box<Diagnostic>> {
        let name = &written.type_name;
        let Some(ty) = self.types.find(layer, name)? else { return Ok(()) };
        if self.lattices.insert(ty, None).is_some() {
            return Err(
                Diagnostic::error(name.span, format!("`{}` has a `.lattice` already", name.text)).into()
            );
        }
        if let Some((unknown, _)) =
            written.operators.iter().find(|(name, _)| !OPERATORS.contains(&name.text.as_str()))
        {
            let error = Diagnostic::error(
                unknown.span,
                "a lattice has `Bottom`, `Top`, `Lub` and `Glb`, and nothing else",
            );
            return Err(error.suggest(&unknown.text, OPERATORS).into());
        }
        let [bottom, top, upper, lower] = OPERATORS.map(|wanted| {
            written.operators.iter().find(|(name, _)| name.text == wanted).map(|(_, value)| value)
        });
        let [bottom, top] = [bottom, top].map(|end| flatten::constant(self, layer, end?, ty));
        let mut join = |written, is_upper| {
            let join = self.join(written, ty, Bound { layer, is_upper, ends: bottom.zip(top) })?;
            Ok::<_, Box<Diagnostic>>(self.context.joins.push(join))
        };
        let upper =
            join(upper.ok_or_else(|| Diagnostic::error(name.span, "a lattice needs a `Lub`"))?, true)?;
        let lower = lower.map(|lower| join(lower, false)).transpose()?.zip(bottom);
        self.lattices.insert(ty, Some(Lattice { upper, lower }));
        Ok(())
    }

    fn join(&mut self, written: &Expression, ty: TypeId, bound: Bound) -> Result<Join, Box<Diagnostic>> {
        use Functor::{BitAnd, BitOr, External, LogicalAnd, LogicalOr, Max, Min};
        let kind = self.types.kind(ty);
        let takes_both = |arguments: &[Expression]| matches!(arguments, [left, right] if matches!((&left.form, &right.form), (Form::Wildcard, Form::Wildcard)));
        let fits = |functor: Functor| {
            matches!(functor.signature().result, Slot::Chosen) && functor.signature().choices.contains(&kind)
        };
        match (&written.form, kind) {
            (Form::Apply(functor @ (Min | Max | BitOr | BitAnd | LogicalOr | LogicalAnd), arguments), _)
                if takes_both(arguments) && fits(*functor) =>
            {
                return Ok(Join::Functor(*functor, kind));
            }
            (Form::External(name, arguments), _) if takes_both(arguments) => {
                let id = self.functor_names.find(bound.layer, name)?;
                let external = &mut self.context.externals[id];
                external.is_used = true;
                if external.parameters.len() == 2
                    && external.parameters.iter().chain([&external.result]).all(|column| column.kind == kind)
                {
                    return Ok(Join::Functor(External(id), kind));
                }
            }
            (Form::FlatJoin, _) => {
                let (bottom, top) = bound.ends.ok_or_else(|| {
                    Diagnostic::error(written.span, "a flat lattice needs a `Bottom` and a `Top`")
                })?;
                let (neutral, absorbing) = if bound.is_upper { (bottom, top) } else { (top, bottom) };
                return Ok(Join::Flat { neutral, absorbing });
            }
            (Form::Record(parts), Kind::Compound(id))
                if self.context.compounds[id].form == CompoundForm::Record =>
            {
                let fields: Vec<TypeId> = self.types.fields(id, 0).iter().flatten().copied().collect();
                if fields.len() == parts.len() {
                    let joins = parts.iter().zip(fields).map(|(part, ty)| self.join(part, ty, bound));
                    return Ok(Join::Fields {
                        joins: joins.collect::<Result<_, _>>()?,
                        is_upper: bound.is_upper,
                    });
                }
            }
            _ => {}
        }
        let help = "write `min(_, _)`, `max(_, _)`, `_ bor _`, `_ band _`, `flat(_, _)`, `@name(_, _)`, or a record of those";
        Err(Diagnostic::error(
            written.span,
            format!("this does not combine two values of `{}`", self.types.name(ty)),
        )
        .help(help)
        .into())
    }

    /// A tuple stands for all values up to its own. So a value that is known must lie below it, a variable
    /// in several lattice columns is their greatest lower bound, and a negation holds if that is the bottom.
    pub(super) fn meet_lattice_values(&self, rule: &mut Rule) {
        let columns = |atom: &Atom| -> Vec<_> {
            let all = self.details[atom.relation]
                .lattice_columns
                .iter()
                .filter(|(column, _)| atom.terms[*column] != Term::Any);
            all.filter_map(|&(column, lattice)| {
                Some((column, lattice.lower?, self.relations[atom.relation].columns[column].kind))
            })
            .collect()
        };
        if !rule.body.iter().any(|literal| matches!(literal, Literal::Atom(atom) | Literal::Negation(atom) if !columns(atom).is_empty())) {
            return;
        }
        let span = rule.head.span;
        let meet = |rule: &mut Rule, join, kind, left, right| {
            let result = rule.temporary(kind);
            (
                result,
                Literal::Apply(Apply {
                    functor: Functor::Join(join),
                    kind,
                    arguments: vec![left, right],
                    result,
                    span,
                }),
            )
        };
        let mut body = std::mem::take(&mut rule.body);
        let mut taken = Vec::new();
        for literal in &mut body {
            let is_negated = matches!(literal, Literal::Negation(_));
            let (Literal::Atom(atom) | Literal::Negation(atom)) = literal else { continue };
            let given = atom.terms.iter().copied().filter(|&term| term != Term::Any).collect();
            let mut tests = Vec::new();
            for (column, (join, bottom), kind) in columns(atom) {
                let stored = rule.temporary(kind);
                let written = std::mem::replace(&mut atom.terms[column], stored);
                if is_negated {
                    let (met, meeting) = meet(rule, join, kind, stored, written);
                    tests.extend([meeting, Literal::differ(met, Term::Constant(bottom))]);
                } else {
                    taken.push((written, stored, join, bottom, kind));
                }
            }
            if !tests.is_empty() {
                tests.push(Literal::Atom(atom.clone()));
                *literal = Aggregate::none_of(tests, given, span);
            }
        }

        let mut known = FixedBitSet::new();
        let mut open = IndexMap::<_, Vec<_>>::new();
        grounding::spread(&body, &mut known);
        for (written, stored, join, bottom, kind) in taken {
            match written.variable().filter(|variable| !known.contains(variable.index())) {
                Some(variable) => open.entry(variable).or_default().push((stored, join, bottom, kind)),
                None => {
                    let (met, meeting) = meet(rule, join, kind, stored, written);
                    body.extend([meeting, Literal::same(met, written)]);
                }
            }
        }
        for (variable, places) in open {
            let (mut all, ..) = places[0];
            for &(stored, join, bottom, kind) in &places[1..] {
                let (met, meeting) = meet(rule, join, kind, all, stored);
                body.extend([meeting, Literal::differ(met, Term::Constant(bottom))]);
                all = met;
            }
            body.push(Literal::same(Term::Variable(variable), all));
        }
        rule.body = body;
    }
}
