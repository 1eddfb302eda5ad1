//! LLVM IR text to a program, for LLVM 14 and later, with typed or opaque pointers.
//!
//! A first pass notes where each definition stands, and then the functions are lowered in parallel. Blocks
//! map one to one, except after a `setjmp`. Attributes, flags and metadata other than source locations are passed over.

mod alias;
mod bitcode;
mod boundaries;
mod call;
mod constant;
mod debug;
mod function;
mod instruction;
mod layout;
mod lexer;
mod locals;
mod module;
mod number;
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
    let ifuncs = module.ifuncs.iter().map(|&start| module.ifunc(start));
    let functions = functions.into_iter().chain(ifuncs).collect::<Lowered<_>>()?;
    let aliases = module.aliases.iter().map(|&start| module.alias(start)).collect::<Lowered<_>>()?;
    let files = module.debug.files.into_iter().collect();
    Ok(Program { files, globals, functions, aliases, companions: module.companions, ..Program::default() })
}
