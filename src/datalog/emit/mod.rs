//! Translates checked rules into a Rust module for Ascent or crepe, with typed inputs and outputs.

mod ascent;
mod crepe;
mod expression;
mod lower;
mod module;
mod names;
mod order;
mod rule;
pub mod support;

use super::{Program, RelationId};
use crate::diagnostic::Result;

/// A Datalog engine that is a Rust macro.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
pub(crate) enum Target {
    /// The `ascent!` macro
    Ascent,
    /// The `ascent_par!` macro, which uses all cores
    #[strum(serialize = "Ascent")]
    AscentPar,
    /// The `crepe!` macro
    #[strum(serialize = "crepe")]
    Crepe,
}

/// What to translate, and to what.
#[derive(Clone, Debug)]
pub(crate) struct Translation {
    /// The engine.
    pub target: Target,
    /// The relations to give. Only what they need is translated.
    pub outputs: Vec<RelationId>,
    /// Relations that are inputs, though they have no `.input`, each with whether `main` reads a file for it.
    pub more_inputs: Vec<(RelationId, bool)>,
    /// Whether to add a `main` that behaves as `taclog run` does.
    pub has_main: bool,
    /// The Rust path of the `support` module of other generated code, to use in place of a copy.
    pub support: Option<String>,
}

impl Program {
    /// Rust source. What the target cannot express is an error that names it.
    pub(crate) fn translate(&self, translation: &Translation) -> Result<String> {
        if self.context.is_wide() {
            return Err(crate::Error::new(
                "generated code has 32-bit numbers, so `--word-size 64` cannot be compiled",
            ));
        }
        let lowered = lower::lower(self, translation).map_err(|mut refusals| {
            refusals.sort();
            refusals.dedup();
            self.sources.error(&refusals)
        })?;
        Ok(module::write(self, translation, &lowered))
    }
}
