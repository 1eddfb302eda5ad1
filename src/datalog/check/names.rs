//! A symbol table for one sort of name, such as types or functors. The user's names hide the library's.

use rustc_hash::FxHashMap;

use crate::datalog::program::Layer;
use crate::datalog::syntax::ast::Name;
use crate::diagnostic::{Diagnostic, Span};

/// Before a name, it passes over the user's layer. No rule file can spell it.
pub const IN_LIBRARY: &str = "::";

pub struct Names<T> {
    /// What is named, for messages.
    sort: &'static str,
    layers: [FxHashMap<String, (T, Span)>; 2],
}

impl<T: Copy> Names<T> {
    pub fn new(sort: &'static str) -> Self {
        Names { sort, layers: Default::default() }
    }

    pub fn declare(&mut self, layer: Layer, name: &Name, meaning: T) -> Result<(), Box<Diagnostic>> {
        let names = &mut self.layers[layer as usize];
        if let Some(&(_, first)) = names.get(&name.text) {
            let cause = format!("the {} `{}` is declared twice", self.sort, name.text);
            return Err(Diagnostic::error(name.span, cause).related(first, "first here").into());
        }
        names.insert(name.text.clone(), (meaning, name.span));
        Ok(())
    }

    pub fn get(&self, layer: Layer, name: &str) -> Option<T> {
        let (layer, name) =
            name.strip_prefix(IN_LIBRARY).map_or((layer, name), |name| (Layer::Library, name));
        self.visible(layer).find_map(|names| names.get(name)).map(|&(meaning, _)| meaning)
    }

    pub fn declared_at(&self, layer: Layer, name: &str) -> Option<Span> {
        self.layers[layer as usize].get(name).map(|&(_, span)| span)
    }

    pub fn find(&self, layer: Layer, name: &Name) -> Result<T, Box<Diagnostic>> {
        self.get(layer, &name.text).ok_or_else(|| self.unknown(layer, name, &[]))
    }

    /// The error for a name that is neither declared nor one of the built-in ones.
    pub fn unknown(&self, layer: Layer, name: &Name, built_in: &[&str]) -> Box<Diagnostic> {
        let declared = self.visible(layer).flat_map(|names| names.keys().map(String::as_str));
        let error =
            Diagnostic::error(name.span, format!("the {} `{}` is not declared", self.sort, name.text));
        error.suggest(&name.text, declared.chain(built_in.iter().copied())).into()
    }

    fn visible(&self, layer: Layer) -> impl Iterator<Item = &FxHashMap<String, (T, Span)>> {
        self.layers[..=layer as usize].iter().rev()
    }
}
