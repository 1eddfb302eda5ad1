//! C source to a program. The system's compiler preprocesses it, the rucc crates parse it and work out its
//! types, and this module lowers their typed tree. A function that cannot be lowered becomes unknown.

mod align;
mod assignment;
mod body;
mod builtin;
mod compiler;
mod data;
pub mod database;
mod expression;
mod globals;
mod operation;
mod origins;
mod place;
mod statement;
mod syntax;
mod types;

use rucc_diag::Span;

pub use self::compiler::{Input, Job};
use self::syntax::Unit;
use crate::diagnostic::Result;
use crate::ir::Program;

/// Valid C that has no lowering here.
struct Unsupported {
    at: Span,
    cause: String,
}

type Lowered<T> = Result<T, Unsupported>;

pub fn lower(job: &Job) -> Result<Program> {
    Unit::read(job).map(|unit| globals::lower(&unit))
}

/// The typed tree of what the user's own files define, or of one function.
pub fn tree(job: &Job, function: Option<&str>) -> Result<String> {
    Unit::read(job).map(|unit| unit.tree(function))
}
