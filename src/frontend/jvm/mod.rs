//! Class files to a program. Each class is read into plain instructions, then all members get their ids, and then
//! each method's stack and local slots become variables. Classes that are not given count as unknown code.

mod archive;
mod body;
mod bootstrap;
mod decode;
mod flow;
mod locals;
mod model;
mod pool;
mod reader;
mod stack;
mod subroutines;
mod symbols;
mod versions;

use std::path::PathBuf;

use indexmap::IndexMap;
use indexmap::map::Entry;
use itertools::Itertools;
use rayon::prelude::*;

pub use archive::holds_classes;

use self::archive::ClassFile;
use self::model::Class;
use self::symbols::Symbols;
use crate::diagnostic::{Error, Result};
use crate::ir::{
    Block, FileId, Function, Linkage, Location, Name, Op, Program, Statement, Unanalyzed, Variable,
};

/// Why a class or a method cannot be read.
pub struct Flaw(String);

type Read<T> = std::result::Result<T, Flaw>;

fn flaw<T>(cause: impl Into<String>) -> Read<T> {
    Err(Flaw(cause.into()))
}

impl From<noak::error::DecodeError> for Flaw {
    fn from(error: noak::error::DecodeError) -> Flaw {
        Flaw(error.to_string())
    }
}

/// Also gives, if asked, each method's slots and stacks as text.
pub fn lower(
    paths: &[PathBuf],
    opens_nested_jars: bool,
    lists_frames: bool,
) -> Result<(Program, Vec<String>)> {
    let mut program = Program::default();
    let files = archive::find(paths, opens_nested_jars, &mut program)?;
    let read = |ClassFile { origin, bytes }| {
        let classes = bytes.and_then(|bytes: Vec<u8>| reader::read(&bytes, &origin));
        (origin, classes)
    };
    let (read, unreadable): (Vec<_>, Vec<_>) = Vec::from_par_iter(files.into_par_iter().map(read))
        .into_iter()
        .partition_map(|(origin, read)| match read {
            Ok(classes) => itertools::Either::Left((origin, classes)),
            Err(Flaw(cause)) => itertools::Either::Right((origin, cause)),
        });
    if let (true, Some((origin, cause))) = (read.is_empty(), unreadable.first()) {
        return Err(Error::new(format_args!("{origin}:1: this is no valid class file: {cause}")));
    }
    let classes = first_of_each_name(read, &mut program.warnings);
    let symbols = Symbols::of(&classes);

    let mut sources = indexmap::IndexSet::new();
    let file_ids =
        Vec::from_iter(classes.values().map(|class| FileId::new(sources.insert_full(&class.source).0)));
    program.files.extend(sources.into_iter().cloned());
    let methods = classes.values().zip(&file_ids).flat_map(|(class, &file)| {
        class.methods.iter().filter_map(move |method| Some((class, method, method.code.as_ref()?, file)))
    });
    let lowered = Vec::from_iter(methods).into_par_iter().map(|(class, method, code, file)| {
        let linkage = if method.is_private() { Linkage::Static } else { Linkage::Exported };
        let line = code.as_ref().map_or(0, |code| code.instructions[0].line);
        let empty = Function::new(
            symbols.method_id(&method.member).clone(),
            linkage,
            Location { file, line, column: 0 },
        );
        let body = code.as_ref().map_err(|Flaw(cause)| Flaw(cause.clone()));
        match body.and_then(|code| body::lower(empty.clone(), method, code, &symbols, lists_frames)) {
            Ok((function, frames)) => (function, frames, None),
            Err(Flaw(cause)) => {
                let warning = format!(
                    "warning: {}:1: `{}` is corrupt, and counts as unknown code: {cause}",
                    class.origin,
                    empty.name.as_str()
                );
                (unknown(empty, &method.takes(), Unanalyzed::Method), String::new(), Some(warning))
            }
        }
    });
    let mut frames = Vec::new();
    for (function, listing, warning) in Vec::from_par_iter(lowered) {
        program.functions.push(function);
        program.warnings.extend(warning);
        frames.push(listing);
    }
    for (origin, cause) in unreadable {
        program.warnings.push(format!(
            "warning: {origin}:1: this is no valid class file, and counts as unknown code: {cause}"
        ));
        let location = Location { file: program.files.push(origin.clone()), line: 0, column: 0 };
        let stand_in = Function::new(Name::new(origin), Linkage::Static, location);
        program.functions.push(unknown(stand_in, &[], Unanalyzed::Class));
    }
    symbols.declare(&classes, &file_ids, &mut program);
    Ok((program, frames))
}

/// As on a class path.
fn first_of_each_name(read: Vec<(String, Vec<Class>)>, warnings: &mut Vec<String>) -> model::Classes {
    let mut classes = IndexMap::default();
    let mut repeated = Vec::new();
    for (origin, family) in read {
        if family.first().is_some_and(|class| classes.contains_key(&class.name)) {
            repeated.push(origin);
            continue;
        }
        for class in family {
            if let Entry::Vacant(entry) = classes.entry(class.name.clone()) {
                entry.insert(class);
            }
        }
    }
    if let [first, others @ ..] = &repeated[..] {
        let more = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
        warnings.push(format!(
            "warning: {first}:1: an earlier class has the same name, so this one is left out{more}"
        ));
    }
    classes
}

/// Gives a function a body that may do anything with its arguments.
fn unknown(mut function: Function, takes: &[crate::ir::Type], reason: Unanalyzed) -> Function {
    let location = function.location;
    let mut variable =
        |name: String, ty| function.variables.push(Variable { name: Name::new(name), ty, is_source: false });
    let parameters =
        Vec::from_iter(takes.iter().enumerate().map(|(place, &ty)| variable(format!("arg{place}"), ty)));
    let result = variable("result".into(), crate::ir::Type::Any);
    let read = parameters.iter().copied().map(crate::ir::Operand::Variable);
    let statements = itertools::chain!(
        parameters.iter().map(|&parameter| Statement::new(Op::Parameter, [], location).defining([parameter])),
        [
            Statement::new(reason.into(), read, location).defining([result]),
            Statement::new(Op::Return, [crate::ir::Operand::Variable(result)], location),
        ]
    );
    function.blocks.push(Block { label: Name::new("entry"), statements: statements.collect() });
    function
}
