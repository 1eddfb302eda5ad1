//! The functors that a program declares with `.functor`, and the code behind them: Rust closures, or
//! functions of shared libraries.

mod library;

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::program::Layer;
use super::value::{Column, Value};
use super::{Field, Program};
use crate::datalog::value::context::Context;
use crate::diagnostic::{Diagnostic, Result, Span};

index_vec::define_index_type! { pub(crate) struct ExternalId = u32; }

type Code = Arc<dyn Fn(&[Field]) -> Result<Field, String> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct External {
    pub name: String,
    pub span: Span,
    pub layer: Layer,
    pub parameters: Vec<Column>,
    pub result: Column,
    pub is_stateful: bool,
    pub is_used: bool,
    pub code: Option<Code>,
}

impl External {
    fn missing(&self, help: String) -> Diagnostic {
        Diagnostic::error(self.span, format!("the functor `{}` has no code", self.name)).help(help)
    }

    pub fn call(&self, arguments: &[Value], context: &Context) -> Result<Value, String> {
        let code = self.code.as_ref().expect("evaluation starts only once every functor has code");
        let fields = self
            .parameters
            .iter()
            .zip(arguments)
            .map(|(parameter, &value)| context.field(parameter.kind, value));
        let result = code(&fields.collect::<Result<Vec<_>, _>>()?)
            .and_then(|result| context.value(&self.result, &result));
        result.map_err(|cause| format!("`@{}` failed: {cause}", self.name))
    }
}

/// The code for a program's `.functor`s. A functor must give the same result whenever it gets the same
/// arguments. It is called any number of times, in any order and from any thread.
#[derive(Clone, Default)]
pub struct Functors {
    closures: FxHashMap<String, Code>,
    /// Shared libraries, by the name between `lib` and the extension. With none, `functors`.
    pub libraries: Vec<String>,
    /// Where the libraries are. With none, the current folder.
    pub library_folders: Vec<PathBuf>,
}

impl Functors {
    /// Makes a closure the code of `@name`. It gets fields of the declared types, and must give one.
    pub fn register(
        &mut self,
        name: &str,
        code: impl Fn(&[Field]) -> Result<Field, String> + Send + Sync + 'static,
    ) {
        self.closures.insert(name.to_owned(), Arc::new(code));
    }
}

impl Program {
    pub(super) fn check_linked(&self) -> Result<()> {
        match self.context.externals.iter().find(|external| external.is_used && external.code.is_none()) {
            Some(external) => {
                Err(self.sources.error(&[external.missing("`Options::functors` gives it some".into())]))
            }
            None => Ok(()),
        }
    }

    /// Finds the code of each functor of a layer that a rule uses. No library is opened unless one is needed.
    pub(crate) fn link(&mut self, layer: Layer, functors: &Functors) -> Result<()> {
        let is_wide = self.context.is_wide();
        let mut libraries = None;
        let mut errors = Vec::new();
        for external in
            self.context.externals.iter_mut().filter(|external| external.is_used && external.layer == layer)
        {
            let found = match functors.closures.get(&external.name) {
                Some(closure) => Ok(closure.clone()),
                None => libraries
                    .get_or_insert_with(|| library::Libraries::open(functors))
                    .function(external, is_wide),
            };
            match found {
                Ok(code) => external.code = Some(code),
                Err(help) => errors.push(external.missing(help)),
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(self.sources.error(&errors)) }
    }
}
