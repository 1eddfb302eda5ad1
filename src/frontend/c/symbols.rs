//! The names under which a unit's functions and objects link. An asm label gives one another name than C's.

use rucc_sema::{DeclFlags, DeclId, Definition, StrId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::Unit;
use crate::ir::{Linkage, Origin};

pub struct Symbols<'u> {
    unit: &'u Unit,
    /// The declarations with linkage, by their names in C.
    by_name: FxHashMap<&'u str, DeclId>,
    /// Those that define a symbol, by that symbol.
    definitions: FxHashMap<String, DeclId>,
    labels: FxHashSet<String>,
}

/// What a mention of a function or an object comes to.
pub struct Reference {
    pub symbol: String,
    /// The symbol's definition, if the unit has one.
    pub declaration: DeclId,
    /// The symbol that a system header puts in its place.
    pub redirection: Option<String>,
}

impl Unit {
    /// The text of an asm label or of an `alias` attribute, without what the target puts before each name.
    fn symbol_in(&self, text: StrId, has_prefix: bool) -> String {
        let bytes = self.tree[text].bytes(&self.target);
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_end_matches('\0');
        text.strip_prefix('_')
            .filter(|_| has_prefix && self.target.scalars.leading_underscore)
            .unwrap_or(text)
            .into()
    }

    fn label_of(&self, id: DeclId) -> Option<String> {
        self.tree[id].asm_label.map(|label| self.symbol_in(label, true))
    }

    /// The symbol that an alias stands for, or the resolver of an ifunc.
    pub fn aliased_by(&self, id: DeclId) -> Option<String> {
        let is_reference = self.tree[id].flags.contains(DeclFlags::WEAKREF);
        self.tree[id].alias.filter(|_| !is_reference).map(|target| self.symbol_in(target, false))
    }

    /// The C library's inline bodies only stand in for its functions.
    pub fn defines(&self, id: DeclId) -> bool {
        let declaration = &self.tree[id];
        let is_stand_in =
            !declaration.inline.emits() && self.origins.of(self.span_of(id)).1 == Origin::System;
        let is_defined =
            declaration.state != Definition::Declared && !declaration.flags.contains(DeclFlags::WEAKREF);
        is_defined && !is_stand_in || self.aliased_by(id).is_some()
    }

    pub fn linkage(&self, id: DeclId) -> Linkage {
        let declaration = &self.tree[id];
        match declaration.linkage {
            _ if declaration.flags.contains(DeclFlags::WEAKREF) => Linkage::Exported,
            rucc_sema::Linkage::External if !self.defines(id) => Linkage::Exported,
            rucc_sema::Linkage::External if !declaration.inline.emits() => Linkage::Inline,
            rucc_sema::Linkage::External if declaration.flags.contains(DeclFlags::WEAK) => Linkage::Weak,
            rucc_sema::Linkage::External if declaration.state == Definition::Tentative => Linkage::Common,
            rucc_sema::Linkage::External => Linkage::Exported,
            _ => Linkage::Static,
        }
    }
}

impl<'u> Symbols<'u> {
    pub fn of(unit: &'u Unit) -> Self {
        let mut all = Vec::from(unit.tree.top_level());
        all.sort_by_key(|&id| unit.tree[id].state != Definition::Declared);
        let named = || all.iter().filter_map(|&id| Some((unit.name_of(id)?, id)));
        let definitions = named().filter(|&(_, id)| unit.defines(id));
        Symbols {
            unit,
            by_name: named().collect(),
            definitions: definitions
                .map(|(name, id)| (unit.label_of(id).unwrap_or_else(|| name.into()), id))
                .collect(),
            labels: all.iter().filter_map(|&id| unit.label_of(id)).collect(),
        }
    }

    pub fn definition(&self, symbol: &str) -> Option<DeclId> {
        self.definitions.get(symbol).copied()
    }

    pub fn reference(&self, written: &str, id: DeclId) -> Reference {
        let unit = self.unit;
        let own = self.by_name.get(written).copied().unwrap_or(id);
        let plain = rucc_sema::library_name(written).unwrap_or(written);
        let label = unit.label_of(own).or_else(|| unit.label_of(id));
        let definition = self.definition(label.as_deref().unwrap_or(plain));
        let is_the_systems = || {
            [unit.span_of(own), unit.tree.decl_span(own)]
                .iter()
                .any(|&at| unit.origins.of(at).1 == Origin::System)
        };
        let (symbol, redirection) = match label {
            Some(label) if definition.is_none() && is_the_systems() => (plain.to_owned(), Some(label)),
            label => (label.unwrap_or_else(|| plain.to_owned()), None),
        };
        Reference { symbol, declaration: definition.unwrap_or(own), redirection }
    }

    /// The name in C of a definition that has a label. It keeps that name, unless that is the symbol of another.
    pub fn name_besides_label(&self, id: DeclId) -> Option<&'u str> {
        self.unit
            .name_of(id)
            .filter(|&name| self.unit.tree[id].asm_label.is_some() && !self.labels.contains(name))
    }
}
