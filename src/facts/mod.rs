//! A program as relations: made from its three-address code, exported to a folder, and read back.
//! `facts/schema.dl` declares them all.

mod census;
mod classes;
mod constants;
mod emit;
mod export;
mod folder;
mod header;
mod ids;
mod spreadsheet;

use std::path::{Path, PathBuf};

use strum::IntoEnumIterator;

pub(crate) use census::Census;
pub(crate) use emit::inert_path;
pub(crate) use export::{ExportFormat, export};
pub(crate) use ids::ProgramIds;

use crate::datalog::program::Layer;
use crate::datalog::value::Value;
use crate::datalog::{Database, Program, RelationId};
use crate::diagnostic::{Result, Source};
use crate::frontend;
use crate::ir;

pub(crate) const SCHEMA_PATH: &str = "facts/schema.dl";
pub(crate) const SCHEMA: &str = include_str!("../../facts/schema.dl");

pub(crate) fn schema() -> (Layer, Source) {
    (Layer::Library, Source::new(SCHEMA_PATH, SCHEMA))
}

/// The relations of the schema. Those that declare ids come before those that refer to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Fact {
    Function,
    Block,
    Statement,
    Variable,
    Slot,
    Constant,
    Entry,
    Exit,
    Edge,
    StatementText,
    Location,
    Origin,
    Unmodelled,
    SourceVariable,
    VariableType,
    Def,
    Use,
    PhiOperand,
    Operand,
    Result,
    Parameter,
    Branch,
    Incoming,
    Comparison,
    DirectCall,
    IndirectCall,
    Argument,
    Builtin,
    Load,
    Store,
    Address,
    Field,
    ByteOffset,
    Element,
    VolatileAccess,
    Allocation,
    GlobalVariable,
    ReadOnly,
    Initializer,
    Exported,
    Variadic,
    ConstantNumber,
    ConstantString,
    ConstantAddress,
    ConstantLabel,
    ConstantPart,
    ValueType,
    VirtualCall,
    Class,
    ClassModifier,
    Extends,
    Implements,
    Method,
    MethodParameter,
    MethodModifier,
    ClassField,
    FieldModifier,
    CodeOffset,
    ForwardOrder,
    BackwardOrder,
}

impl Fact {
    /// What every run has, since summaries and `--function` need them.
    pub const ALWAYS: [Fact; 6] =
        [Fact::Function, Fact::Block, Fact::Statement, Fact::Variable, Fact::Slot, Fact::Unmodelled];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn relation(self, rules: &Program) -> RelationId {
        rules.relation_in(Layer::Library, self.name()).expect("the schema declares every fact")
    }
}

/// The tuples of each fact that is wanted, one after another.
struct Tables(Vec<Option<Vec<Value>>>);

impl Tables {
    fn new(is_wanted: impl Fn(Fact) -> bool) -> Tables {
        Tables(
            Fact::iter()
                .map(|fact| (Fact::ALWAYS.contains(&fact) || is_wanted(fact)).then(Vec::new))
                .collect(),
        )
    }

    #[inline]
    fn wants(&self, fact: Fact) -> bool {
        self.0[fact as usize].is_some()
    }

    #[inline]
    fn add(&mut self, fact: Fact, tuple: &[Value]) {
        if let Some(values) = &mut self.0[fact as usize] {
            values.extend_from_slice(tuple);
        }
    }

    /// `ids` are the functions, blocks, statements and variables, each in the order of the program.
    fn fill(self, database: &mut Database, ids: Vec<Value>) {
        let rules = database.program;
        database.list_first(ids);
        database.extend(
            Fact::iter().zip(self.0).filter_map(|(fact, values)| Some((fact.relation(rules), values?))),
        );
    }
}

/// What is analyzed.
#[allow(clippy::large_enum_variant, reason = "a job has one")]
pub enum Subject {
    /// A program that a frontend has lowered.
    Program(ir::Program),
    /// A folder that [`export`] wrote.
    Folder(PathBuf),
}

impl Subject {
    /// One folder of facts, or files that form one program.
    pub fn read(paths: &[PathBuf], options: &frontend::Options) -> Result<Subject> {
        match Subject::export_among(paths) {
            Some(export) => Ok(export),
            None => frontend::read(paths, options).map(Subject::Program),
        }
    }

    /// The folder of facts, if that is what the paths name.
    pub(crate) fn export_among(paths: &[PathBuf]) -> Option<Subject> {
        let [only] = paths else { return None };
        let is_export =
            only.is_dir() && (only.join(export::SCHEMA_FILE).exists() || !frontend::holds_classes(only));
        is_export.then(|| Subject::Folder(only.clone()))
    }

    /// Unless it is a folder.
    pub fn program(&self) -> Option<&ir::Program> {
        if let Subject::Program(program) = self { Some(program) } else { None }
    }

    /// The files of a folder of facts, which no output may replace.
    pub(crate) fn files_within(path: &Path) -> Vec<PathBuf> {
        let names = Fact::iter()
            .flat_map(|fact| ["csv", "facts"].map(|extension| format!("{}.{extension}", fact.name())));
        names.chain([export::SCHEMA_FILE.to_owned()]).map(|name| path.join(name)).collect()
    }

    /// Puts the wanted facts into a database whose rules include the schema.
    pub(crate) fn fill(self, database: &mut Database, is_wanted: impl Fn(Fact) -> bool) -> Result<()> {
        let mut tables = Tables::new(is_wanted);
        let ids = match self {
            Subject::Program(program) => emit::program(&program, database.symbols_mut(), &mut tables),
            Subject::Folder(path) => folder::read(&path, database, &mut tables)?,
        };
        tables.fill(database, ids);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_schema_declares_exactly_the_facts() {
        let rules = Program::compile_layers([schema()], &crate::datalog::Options::default()).unwrap();
        let declared = rules.relation_ids().map(|id| rules.name_of(id)).sorted();
        itertools::assert_equal(declared, Fact::iter().map(Fact::name).sorted());
    }
}
