//! Infers the type of each variable of one rule. The primitive kind propagates in both directions through
//! operators, comparisons and records. A variable's subtype comes from the atoms that bind it, and must fit the
//! columns in which it is used.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::types::{Extent, TypeId, Types};
use crate::datalog::program::VariableId;
use crate::datalog::value::functor::ORDERED;
use crate::datalog::value::{CompoundForm, CompoundId, Kind};
use crate::diagnostic::{Diagnostic, Span};

/// Sets of variables, each with a representative.
#[derive(Default)]
struct Classes(IndexVec<VariableId, VariableId>);

impl Classes {
    fn add(&mut self) -> VariableId {
        self.0.push(self.0.next_idx())
    }

    fn find(&mut self, mut variable: VariableId) -> VariableId {
        while self.0[variable] != variable {
            self.0[variable] = self.0[self.0[variable]];
            variable = self.0[variable];
        }
        variable
    }

    /// The first one's representative stays.
    fn join(&mut self, first: VariableId, second: VariableId) {
        let first = self.find(first);
        let second = self.find(second);
        self.0[second] = first;
    }
}

/// The kinds that a value may still have.
#[derive(Clone, Copy, PartialEq)]
pub struct Kinds {
    /// A bit for each of [`ORDERED`].
    primitives: u8,
    compounds: Compounds,
}

#[derive(Clone, Copy, PartialEq)]
enum Compounds {
    None,
    One(CompoundId),
    Records,
    All,
}

impl Kinds {
    pub const ALL: Kinds = Kinds { primitives: 0b1111, compounds: Compounds::All };
    pub const RECORDS: Kinds = Kinds { primitives: 0, compounds: Compounds::Records };
    const NONE: Kinds = Kinds { primitives: 0, compounds: Compounds::None };

    pub fn of(kinds: &[Kind]) -> Kinds {
        let primitives =
            ORDERED.iter().positions(|kind| kinds.contains(kind)).map(|position| 1 << position).sum();
        Kinds {
            primitives,
            compounds: if let &[Kind::Compound(id)] = kinds { Compounds::One(id) } else { Compounds::None },
        }
    }

    fn meet(self, other: Kinds, types: &Types) -> Kinds {
        let compounds = match (self.compounds, other.compounds) {
            (Compounds::All, both) | (both, Compounds::All) => both,
            (Compounds::Records, Compounds::One(id)) | (Compounds::One(id), Compounds::Records)
                if types.compound(id).form == CompoundForm::Record =>
            {
                Compounds::One(id)
            }
            (left, right) => {
                if left == right {
                    left
                } else {
                    Compounds::None
                }
            }
        };
        Kinds { primitives: self.primitives & other.primitives, compounds }
    }

    fn primitives(self) -> impl Iterator<Item = Kind> {
        ORDERED
            .iter()
            .enumerate()
            .filter(move |(position, _)| self.primitives >> position & 1 == 1)
            .map(|(_, &kind)| kind)
    }

    fn describe(self, types: &Types) -> String {
        match self.compounds {
            Compounds::One(id) => format!("`{}`", types.compound(id).name),
            Compounds::Records => "a record".into(),
            _ => self.primitives().join(" or "),
        }
    }
}

/// A place whose values have a declared type.
#[derive(Clone, Copy)]
struct Typed {
    variable: VariableId,
    declared: TypeId,
    span: Span,
}

/// `[a, b]`, whose type only its surroundings can tell.
struct Bracketed {
    whole: VariableId,
    fields: Vec<(VariableId, Span)>,
    span: Span,
}

pub struct Inference<'t> {
    types: &'t Types,
    same_kind: Classes,
    same_value: Classes,
    /// With the place that last narrowed them.
    possible: IndexVec<VariableId, (Kinds, Span)>,
    sources: Vec<Typed>,
    sinks: Vec<Typed>,
    records: Vec<Bracketed>,
    pub errors: Vec<Diagnostic>,
}

impl<'t> Inference<'t> {
    pub fn new(types: &'t Types) -> Self {
        let (same_kind, same_value, possible, sources, sinks, records, errors) = Default::default();
        Inference { types, same_kind, same_value, possible, sources, sinks, records, errors }
    }

    pub fn add(&mut self, span: Span) -> VariableId {
        self.same_kind.add();
        self.same_value.add();
        self.possible.push((Kinds::ALL, span))
    }

    pub fn restrict(&mut self, variable: VariableId, kinds: Kinds, span: Span) {
        let class = self.same_kind.find(variable);
        let (known, origin) = self.possible[class];
        match known.meet(kinds, self.types) {
            Kinds::NONE => {
                let wanted = kinds.describe(self.types);
                let found = known.describe(self.types);
                let error =
                    Diagnostic::error(span, format!("mismatched types: expected {wanted}, found {found}"));
                self.errors.push(if origin == span {
                    error
                } else {
                    error.related(origin, format!("{found} because of this"))
                });
            }
            common if common != known => self.possible[class] = (common, span),
            _ => {}
        }
    }

    pub fn require(&mut self, variable: VariableId, kind: Kind, span: Span) {
        self.restrict(variable, Kinds::of(&[kind]), span);
    }

    /// Narrows the kind if it is free to be this one.
    pub fn prefer(&mut self, variable: VariableId, kind: Kind, span: Span) {
        if self.possible[self.same_kind.find(variable)].0.meet(Kinds::of(&[kind]), self.types) != Kinds::NONE
        {
            self.require(variable, kind, span);
        }
    }

    /// `second`, which is written at `span`, must have the kind of `first`.
    pub fn same_kind(&mut self, first: VariableId, second: VariableId, span: Span) {
        let kinds = self.possible[self.same_kind.find(first)].0;
        let errors = self.errors.len();
        self.restrict(second, kinds, span);
        if self.errors.len() == errors {
            self.same_kind.join(second, first);
        }
    }

    /// And the subtype too.
    pub fn same_type(&mut self, first: VariableId, second: VariableId, span: Span) {
        self.same_kind(first, second, span);
        self.same_value.join(first, second);
    }

    /// The variable takes its values from a place of that type.
    pub fn source(&mut self, variable: VariableId, declared: TypeId, span: Span) {
        self.require(variable, self.types.kind(declared), span);
        self.sources.push(Typed { variable, declared, span });
    }

    /// The variable's values are put in a place of that type.
    pub fn sink(&mut self, variable: VariableId, declared: TypeId, span: Span) {
        self.require(variable, self.types.kind(declared), span);
        self.sinks.push(Typed { variable, declared, span });
    }

    pub fn record(&mut self, whole: VariableId, fields: Vec<(VariableId, Span)>, span: Span) {
        self.restrict(whole, Kinds::RECORDS, span);
        self.records.push(Bracketed { whole, fields, span });
    }

    /// Passes each record's type on to its fields, as far as types are known.
    pub fn type_records(&mut self) {
        let is_typed = |this: &mut Self, at: usize| {
            this.possible[this.same_kind.find(this.records[at].whole)].0 != Kinds::RECORDS
        };
        while let Some(at) = (0..self.records.len()).rev().find(|&at| is_typed(self, at)) {
            let Bracketed { whole, fields, span } = self.records.remove(at);
            let Kind::Compound(id) = self.kind(whole) else { continue };
            let declared = self.types.fields(id, 0);
            if declared.len() != fields.len() {
                let cause = format!(
                    "`{}` has {} fields, not {}",
                    self.types.compound(id).name,
                    declared.len(),
                    fields.len()
                );
                self.errors.push(Diagnostic::error(span, cause));
                continue;
            }
            for (&(field, span), declared) in fields.iter().zip(declared) {
                declared.iter().for_each(|&declared| self.source(field, declared, span));
            }
        }
    }

    /// Records that have no declared type agree field by field with those that they are compared to.
    pub fn match_untyped_records(&mut self) {
        'matching: loop {
            self.type_records();
            let mut first = FxHashMap::default();
            for at in 0..self.records.len() {
                let Some(other) = first.insert(self.same_kind.find(self.records[at].whole), at) else {
                    continue;
                };
                let Bracketed { fields, span, .. } = self.records.remove(at);
                let others = self.records[other].fields.clone();
                if fields.len() != others.len() {
                    self.errors.push(Diagnostic::error(
                        span,
                        format!(
                            "this record has {} fields, but is compared to one with {}",
                            fields.len(),
                            others.len()
                        ),
                    ));
                }
                fields
                    .into_iter()
                    .zip(others)
                    .for_each(|((field, span), (other, _))| self.same_kind(other, field, span));
                continue 'matching;
            }
            return;
        }
    }

    /// A record without a declared type is only ever compared, and for that its bits will do.
    pub fn kind(&mut self, variable: VariableId) -> Kind {
        let (kinds, _) = self.possible[self.same_kind.find(variable)];
        let compound =
            if let Compounds::One(id) = kinds.compounds { Kind::Compound(id) } else { Kind::Unsigned };
        kinds.primitives().next().unwrap_or(compound)
    }

    pub fn is_untyped_record(&mut self, variable: VariableId) -> bool {
        self.possible[self.same_kind.find(variable)].0 == Kinds::RECORDS
    }

    /// Call once the kinds are known to agree.
    pub fn check_subtypes(&mut self, checks_sinks: bool) {
        let types = self.types;
        let mut known: IndexVec<VariableId, Option<(Extent, Typed)>> =
            index_vec::index_vec![None; self.possible.len()];
        let origin = |first: &Typed| format!("`{}` because of this", types.name(first.declared));
        for source in &self.sources {
            let extent = types.extent(source.declared);
            let (held, first) = known[self.same_value.find(source.variable)]
                .get_or_insert_with(|| (extent.to_vec(), *source));
            match types.meet(held, extent) {
                none if none.is_empty() => {
                    let one = types.name(first.declared);
                    let other = types.name(source.declared);
                    let cause = format!("mismatched types: no value is both a `{one}` and a `{other}`");
                    self.errors
                        .push(Diagnostic::error(source.span, cause).related(first.span, origin(first)));
                }
                common if common == extent => (*held, *first) = (common, *source),
                common => *held = common,
            }
        }
        for sink in self.sinks.iter().filter(|_| checks_sinks) {
            let Some((held, first)) = &known[self.same_value.find(sink.variable)] else { continue };
            if !held.iter().all(|&node| types.is_within(node, types.extent(sink.declared))) {
                let wanted = types.name(sink.declared);
                let found = types.name(first.declared);
                let error = Diagnostic::error(
                    sink.span,
                    format!("mismatched types: expected `{wanted}`, found `{found}`"),
                );
                let help = format!("if every value here is a `{wanted}`, say so with `as(…, {wanted})`");
                self.errors.push(error.related(first.span, origin(first)).help(help));
            }
        }
    }
}
