//! Reads an exported folder back. An id that no file declares is an error, since rules would silently
//! find nothing for it.

use std::path::Path;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::export::{SCHEMA_FILE, VERSION, VERSION_MARK};
use super::header::Layout;
use super::{Fact, Tables, spreadsheet};
use crate::datalog::io::Channel;
use crate::datalog::value::Column;
use crate::datalog::value::{Symbols, Value};
use crate::datalog::{Database, Program};
use crate::diagnostic::{Error, Problem, Result, Source};
use crate::files::Project;

/// Gives the ids of the functions, blocks, statements and variables, in the order of their files.
pub fn read(folder: &Path, database: &mut Database, tables: &mut Tables) -> Result<Vec<Value>> {
    let schema_path = folder.join(SCHEMA_FILE);
    let rules = database.program;
    if !schema_path.exists() {
        let cause =
            format!("this folder has no class files, and no {SCHEMA_FILE} as `taclog facts` writes it");
        return Err(Error::in_file(folder, cause));
    }
    let project = Project::of_folder(folder);
    let read_own = |path: &Path| project.check_holds(path).and_then(|()| Source::read(path));
    let schema = read_own(&schema_path)?;
    check_version(&schema.text).map_err(|problem| schema.error(problem))?;
    let schema = Program::compile_confined(schema, &project)?;

    let mut reader = Reader { symbols: database.symbols_mut(), declared_by: Vec::new(), ids: Vec::new() };
    for fact in Fact::iter() {
        if !tables.wants(fact) && fact != Fact::Constant {
            continue;
        }
        let input = schema.relation(fact.name()).and_then(|relation| schema.inputs_of(relation).first());
        let Some((path, input)) = input.and_then(|input| Some((input.path_in(folder)?, input))) else {
            return Err(Error::in_file(
                &schema_path,
                format_args!("there is no `.input` that names a file for `{}`", fact.name()),
            ));
        };
        let source = read_own(&path)?;
        let columns = rules.columns_of(fact.relation(rules));
        reader.file(fact, &source.text, input, columns, tables).map_err(|problem| source.error(problem))?;
    }
    Ok(reader.ids)
}

fn check_version(schema: &str) -> Result<(), Problem> {
    let Some(at) = schema.find(VERSION_MARK) else {
        return Err(Problem::new(
            0..0,
            format!("expected the line `{VERSION_MARK}{VERSION}`, which `taclog facts` writes"),
        ));
    };
    let line = schema[at..].lines().next().unwrap_or("");
    let cause = match line[VERSION_MARK.len()..].trim().parse() {
        Ok(VERSION) => return Ok(()),
        Ok(older @ 1..VERSION) => {
            format!("no release of taclog wrote format {older}; export the program again with `taclog facts`")
        }
        _ => format!("this taclog reads facts up to format {VERSION}; use the taclog that wrote these"),
    };
    Err(Problem::new(at..at + line.len(), cause))
}

/// The facts that can declare an id of a type. It is their first column.
fn declaring(type_name: &str) -> &'static [Fact] {
    match type_name {
        "Function" => &[Fact::Function],
        "Block" => &[Fact::Block],
        "Stmt" => &[Fact::Statement],
        "Var" => &[Fact::Variable],
        "Slot" => &[Fact::Slot],
        "Constant" => &[Fact::Constant],
        "Operand" => &[Fact::Variable, Fact::Constant],
        _ => &[],
    }
}

struct Reader<'a> {
    symbols: &'a mut Symbols,
    /// By symbol.
    declared_by: Vec<Option<Fact>>,
    ids: Vec<Value>,
}

impl Reader<'_> {
    fn file(
        &mut self,
        fact: Fact,
        text: &str,
        input: &Channel,
        columns: &[Column],
        tables: &mut Tables,
    ) -> Result<(), Problem> {
        let layout = if input.format.headers {
            Layout::from_header(text, &input.format, columns)?
        } else {
            Layout::without_header(&input.format, columns)
        };
        let declarers: Vec<_> = columns.iter().map(|column| declaring(&column.type_name)).collect();
        if declarers[0] == [fact] {
            // A pass of their own numbers the ids together.
            layout.read(text, |fields| self.declare(fact, fields[0]).map_err(|cause| (0, cause)))?;
        }
        layout.read(text, |fields| {
            for (place, (column, declarers)) in columns.iter().zip(&declarers).enumerate() {
                let field = spreadsheet::as_exported(fact, fields, place).map_err(|cause| (place, cause))?;
                let value = column.read_primitive(field, self.symbols).map_err(|cause| (place, cause))?;
                let declarer = || self.declared_by.get(value as usize).copied().flatten();
                if !declarers.is_empty() && !declarer().is_some_and(|fact| declarers.contains(&fact)) {
                    let files = declarers.iter().map(|fact| format!("`{}`", fact.name())).join(" or ");
                    return Err((
                        place,
                        format!("{:?} is not an id that the file of {files} declares", fields[place]),
                    ));
                }
                tables.add(fact, &[value]);
            }
            Ok(())
        })
    }

    fn declare(&mut self, fact: Fact, id: &str) -> Result<(), String> {
        let symbol = self.symbols.intern(id);
        self.declared_by.resize(self.symbols.len(), None);
        if self.declared_by[symbol as usize].replace(fact).is_some() {
            return Err(format!("the id {id:?} is declared twice"));
        }
        if !matches!(fact, Fact::Slot | Fact::Constant) {
            self.ids.push(symbol);
        }
        Ok(())
    }
}
