//! C source to a program. The system's compiler preprocesses it, the rucc crates parse it and work out its
//! types, and this module lowers their typed tree. A function that cannot be lowered becomes unknown.

mod align;
mod assignment;
mod body;
mod builtin;
mod compiler;
mod data;
pub mod database;
mod depth;
mod dialect;
mod expression;
mod flags;
mod globals;
mod job;
mod markers;
mod operation;
mod origins;
mod packing;
mod place;
mod statement;
mod symbols;
mod syntax;
mod toolchain;
mod types;

use rucc_diag::Span;

pub use self::job::{Input, Job};
use self::syntax::Unit;
use crate::diagnostic::Result;
use crate::files::Project;
use crate::ir::Program;

/// Valid C that has no lowering here.
struct Unsupported {
    at: Span,
    cause: String,
}

type Lowered<T> = Result<T, Unsupported>;

pub fn lower(job: &Job, project: &Project) -> Result<Program> {
    Unit::read(job, project, globals::lower)
}

/// The typed tree of what the user's own files define, or of one function.
pub fn tree(job: &Job, project: &Project, function: Option<&str>) -> Result<String> {
    Unit::read(job, project, |unit| unit.tree(function))
}
