//! TAC text to a program: tokens, then statements as written, then basic blocks of plain statements.

mod ast;
mod blocks;
mod class;
mod expression;
mod lexer;
mod lower;
mod names;
mod parser;

use rustc_hash::FxHashMap;

use crate::diagnostic::{LineIndex, Problem, Source};
use crate::ir::{FileId, Global, Location, Name, Program};

type Lowered<T> = Result<T, Problem>;

/// What every function of a file can refer to.
struct File {
    lines: LineIndex,
    /// Whether each name is a function's, and not a global's.
    is_function: FxHashMap<Name, bool>,
}

impl File {
    fn location(&self, offset: usize) -> Location {
        let (line, column) = self.lines.line_and_column(offset);
        Location { file: FileId::new(0), line, column }
    }
}

pub fn lower(source: &Source) -> Lowered<Program> {
    let (classes, globals, functions) = parser::parse(&source.text)?;
    if classes.is_empty() && globals.is_empty() && functions.is_empty() {
        return Err(Problem::new(0..0, "the file has no statements"));
    }
    let mut file = File { lines: LineIndex::new(&source.text), is_function: FxHashMap::default() };
    let names = globals
        .iter()
        .map(|global| (&global.name, false))
        .chain(functions.iter().map(|function| (&function.name, true)));
    for (name, is_function) in names {
        if file.is_function.insert(name.name.clone(), is_function).is_some() {
            let hint =
                if name.name.as_str() == "main" { "; statements outside any `func` form `main`" } else { "" };
            return Err(Problem::new(name.at.clone(), format!("`{}` is defined twice{hint}", name.name)));
        }
    }
    let global = |global: ast::Global| Global {
        location: file.location(global.name.at.start),
        name: global.name.name,
        linkage: global.linkage,
        ty: global.ty,
        is_read_only: global.is_read_only,
        initializer: global.initializer,
    };
    Ok(Program {
        files: index_vec::index_vec![source.name.clone()],
        classes,
        globals: globals.into_iter().map(global).collect(),
        functions: functions
            .iter()
            .map(|function| {
                let mut function = lower::function(&file, function)?;
                function.add_second_returns(|_| false);
                Ok(function)
            })
            .collect::<Result<_, _>>()?,
        ..Program::default()
    })
}
