//! Finds relations by name, and answers what code outside the engine needs to know about one.

use super::{Atom, Layer, Program, RelationId, Visibility};
use crate::datalog::io::Channel;
use crate::datalog::value::{Column, Value};
use crate::diagnostic::{Diagnostic, Error, Result, Span, closest};

impl Program {
    /// The relation of that name. The user's hides the library's, and a private one comes last.
    pub fn relation(&self, name: &str) -> Option<RelationId> {
        let named = self.relation_ids().filter(|&id| self.name_of(id) == name);
        named.min_by_key(|&id| (self.relations[id].visibility == Visibility::Private, self.is_shipped(id)))
    }

    /// The relations of these names. An empty name stands for the usual ones.
    pub(crate) fn relations_named(&self, names: &[String], usual: &[RelationId]) -> Result<Vec<RelationId>> {
        let named = |name: &String| match name.trim() {
            "" => Ok(usual.to_vec()),
            name => self.find_relation(name).map(|id| vec![id]),
        };
        itertools::Itertools::flatten_ok(names.iter().map(named)).collect()
    }

    pub(crate) fn find_relation(&self, name: &str) -> Result<RelationId> {
        let hint = || {
            closest(name, self.relation_ids().filter(|&id| self.is_public(id)).map(|id| self.name_of(id)))
                .map(|other| format!("; did you mean `{other}`?"))
        };
        match self.relation(name) {
            Some(id) if self.relations[id].is_inlined_away => {
                Err(Error::new(format_args!("`{name}` is `inline`, and has no tuples of its own")))
            }
            found => found.ok_or_else(|| {
                Error::new(format_args!("there is no relation `{name}`{}", hint().unwrap_or_default()))
            }),
        }
    }

    pub(crate) fn relation_in(&self, layer: Layer, name: &str) -> Option<RelationId> {
        self.relations.position(|relation| relation.layer == layer && relation.name == name)
    }

    pub(crate) fn relation_ids(&self) -> impl DoubleEndedIterator<Item = RelationId> + Clone {
        self.relations.indices()
    }

    pub(crate) fn name_of(&self, id: RelationId) -> &str {
        &self.relations[id].name
    }

    pub(crate) fn columns_of(&self, id: RelationId) -> &[Column] {
        &self.relations[id].columns
    }

    pub(crate) fn column_names(&self, id: RelationId) -> Vec<String> {
        self.columns_of(id).iter().map(|column| column.name.clone()).collect()
    }

    /// Whether the library declares the relation, and not the user.
    pub(crate) fn is_shipped(&self, id: RelationId) -> bool {
        self.relations[id].layer == Layer::Library
    }

    /// Where its name stands in its `.decl`.
    pub(crate) fn declared_at(&self, id: RelationId) -> Span {
        self.relations[id].span
    }

    /// The name of the file that holds this text.
    pub(crate) fn file_of(&self, span: Span) -> &str {
        &self.sources.get(span.source).name
    }

    /// An error that points at the relation's `.decl`.
    pub(crate) fn error_about(&self, id: RelationId, cause: String) -> Error {
        self.sources.error(&[Diagnostic::error(self.declared_at(id), cause)])
    }

    pub(crate) fn inputs_of(&self, id: RelationId) -> &[Channel] {
        &self.relations[id].inputs
    }

    pub(crate) fn outputs_of(&self, id: RelationId) -> &[Channel] {
        &self.relations[id].outputs
    }

    /// Whether it has a `.printsize` and no `.output`.
    pub(crate) fn is_only_counted(&self, id: RelationId) -> bool {
        self.relations[id].prints_size && self.relations[id].outputs.is_empty()
    }

    /// The tuples that the rule files state as facts.
    pub(crate) fn stated_facts(&self, id: RelationId) -> impl Iterator<Item = &[Value]> {
        self.relations[id].facts.chunks(self.relations[id].stored_arity())
    }

    pub(crate) fn has_rules(&self, id: RelationId) -> bool {
        !self.relations[id].rules.is_empty()
    }

    /// Whether the user's files have a rule for it, or any file has a fact or an `.input`.
    pub(crate) fn is_added_to(&self, id: RelationId) -> bool {
        let relation = &self.relations[id];
        let has_own_rule = relation.rules.iter().any(|&rule| self.rules[rule].layer == Layer::User);
        has_own_rule || !relation.facts.is_empty() || !relation.inputs.is_empty()
    }

    /// The atoms in the bodies of its rules, including those under negation and in aggregates.
    pub(crate) fn body_atoms(&self, id: RelationId) -> Vec<&Atom> {
        let mut atoms = Vec::new();
        for literal in self.relations[id].rules.iter().flat_map(|&rule| &self.rules[rule].body) {
            literal.visit_atoms(false, &mut |atom, _| atoms.push(atom));
        }
        atoms
    }
}
