//! LLVM IR text to a program, for LLVM 14 and later, with typed or opaque pointers.
//!
//! A first pass notes where each definition stands, and then the functions are lowered in parallel. Blocks
//! map one to one. Attributes, flags and metadata other than source locations are passed over.

mod bitcode;
mod call;
mod constant;
mod debug;
mod function;
mod instruction;
mod layout;
mod lexer;
mod locals;
mod module;
mod types;

use rayon::prelude::*;

pub use bitcode::disassemble;

use self::module::Module;
use crate::diagnostic::{Problem, Source};
use crate::ir::Program;

type Lowered<T> = Result<T, Problem>;

pub fn lower(source: &Source) -> Lowered<Program> {
    let module = Module::scan(source)?;
    let (functions, globals): (Vec<_>, _) = rayon::join(
        || module.functions.par_iter().map(|&start| function::lower(&module, start)).collect(),
        || module.globals.iter().map(|&start| module.global(start)).collect::<Lowered<_>>(),
    );
    let globals = globals?;
    let functions = functions.into_iter().collect::<Lowered<_>>()?;
    Ok(Program { files: module.debug.files.into_iter().collect(), globals, functions, ..Program::default() })
}
