//! Reaching definitions, liveness, dominance and φ placement on other Datalog engines, from code that
//! `taclog compile` has generated from `rules/`. Tuples are handed over as text, so the engines share nothing but
//! the facts and the rules.

#[cfg(feature = "ascent")]
mod on_ascent;
#[cfg(feature = "crepe")]
mod on_crepe;

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::datalog::emit::support::tables::Tables;
use crate::datalog::value::Value;
use crate::datalog::{Database, Program, RelationId};
use crate::facts::Fact;

/// What evaluates the rules. Ascent and crepe have the code for reaching definitions, liveness, dominance and φ
/// placement, and leave everything else to taclog's engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, strum::Display)]
pub enum Engine {
    /// taclog's own
    #[default]
    #[strum(serialize = "taclog's engine")]
    Taclog,
    /// Ascent, with taclog's for the other analyses
    #[cfg(feature = "ascent")]
    Ascent,
    /// crepe, with taclog's for the other analyses
    #[cfg(feature = "crepe")]
    #[strum(serialize = "crepe")]
    Crepe,
}

/// A generated module, whatever its types.
trait Generated {
    fn reads(&self, relation: &str) -> bool;
    fn gives(&self, relation: &str) -> bool;
    fn run(&self, fill: &mut dyn FnMut(&mut dyn Tables)) -> Box<dyn Tables>;
}

impl<I: Default + Tables, O: Default + Tables + 'static> Generated for fn(I) -> O {
    fn reads(&self, relation: &str) -> bool {
        I::default().table(relation).is_some()
    }

    fn gives(&self, relation: &str) -> bool {
        O::default().table(relation).is_some()
    }

    fn run(&self, fill: &mut dyn FnMut(&mut dyn Tables)) -> Box<dyn Tables> {
        let mut inputs = I::default();
        fill(&mut inputs);
        Box::new(self(inputs))
    }
}

impl Engine {
    fn generated(self) -> Option<&'static dyn Generated> {
        match self {
            Engine::Taclog => None,
            #[cfg(feature = "ascent")]
            Engine::Ascent => Some(&(on_ascent::run as fn(_) -> _)),
            #[cfg(feature = "crepe")]
            Engine::Crepe => Some(&(on_crepe::run as fn(_) -> _)),
        }
    }

    /// The outputs that this engine computes in place of taclog's.
    pub(super) fn share_of(self, rules: &Program, outputs: &[RelationId]) -> Vec<RelationId> {
        let Some(code) = self.generated() else { return Vec::new() };
        outputs.iter().copied().filter(|&id| rules.is_shipped(id) && code.gives(rules.name_of(id))).collect()
    }

    /// The facts that its code reads.
    pub(super) fn facts(self, rules: &Program) -> Vec<RelationId> {
        let Some(code) = self.generated() else { return Vec::new() };
        Fact::iter().filter(|fact| code.reads(fact.name())).map(|fact| fact.relation(rules)).collect()
    }

    pub(super) fn notes(self, rules: &Program, outputs: &[RelationId]) -> Vec<String> {
        if self.generated().is_none() {
            return Vec::new();
        }
        let theirs = self.share_of(rules, outputs);
        let ours = outputs.iter().copied().filter(|id| !theirs.contains(id)).collect_vec();
        let note = |(engine, relations): (Engine, Vec<RelationId>)| {
            let names = relations.iter().map(|&id| rules.name_of(id)).join(", ");
            format!(
                "note: {engine} computes {}",
                if names.is_empty() { "none of the outputs" } else { &names }
            )
        };
        [(self, theirs), (Engine::Taclog, ours)].map(note).into()
    }

    /// The tuples of relations from [`Engine::share_of`], computed from the facts in the database.
    pub(super) fn evaluate(
        self,
        database: &mut Database,
        wanted: &[RelationId],
    ) -> Vec<(RelationId, Vec<Value>)> {
        const SAME_SCHEMA: &str = "the generated code has the schema of the rules";
        let Some(code) = self.generated().filter(|_| !wanted.is_empty()) else { return Vec::new() };
        let rules = database.program;
        let mut outputs = code.run(&mut |inputs| {
            for fact in self.facts(rules) {
                let table = inputs.table(rules.name_of(fact)).expect(SAME_SCHEMA);
                for row in database.rows_as_text(fact) {
                    table.add(&row.iter().map(String::as_str).collect_vec()).expect(SAME_SCHEMA);
                }
            }
        });
        let mut all = Vec::new();
        for &relation in wanted {
            let mut values = Vec::new();
            for row in outputs.table(rules.name_of(relation)).expect(SAME_SCHEMA).rows() {
                for (column, cell) in rules.columns_of(relation).iter().zip(row) {
                    values.push(
                        column.read_primitive(&cell.text(), database.symbols_mut()).expect(SAME_SCHEMA),
                    );
                }
            }
            all.push((relation, values));
        }
        all
    }
}
