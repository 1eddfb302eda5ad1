//! The checker. It turns syntax trees into a [`Program`], or reports all their errors: unknown names, type errors,
//! unbound variables and cycles through negation.

mod aggregate;
mod binding;
mod clauses;
mod components;
mod counter;
mod declarations;
mod flatten;
mod hints;
mod inference;
mod inline;
mod lattices;
mod lints;
mod names;
mod normal_form;
mod question;
mod settle;
mod simplify;
mod stratification;
mod types;
mod visibility;

use std::path::PathBuf;
use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use self::names::Names;
use self::types::{TypeId, Types};
use self::visibility::RelationNames;
use super::external::ExternalId;
use super::program::{Declaration, Layer, Program, RelationId, Rule, strata};
use super::syntax::Reader;
use super::syntax::ast::Item;
use super::{Functors, WordSize};
use crate::datalog::value::context::Context;
use crate::diagnostic::{Diagnostic, Result, Source, Sources};
use crate::files::Project;

/// Of a relation, and the fields of a record.
pub(super) const MAX_COLUMNS: usize = 1000;

/// How rule files are read.
#[derive(Clone, Default)]
pub struct Options {
    /// Where `#include` and `.include` look, after the folder of the including file.
    pub include_folders: Vec<PathBuf>,
    /// For the preprocessor: `NAME` or `NAME=VALUE`.
    pub macros: Vec<String>,
    /// Whether a head takes any value of the right kind, as in Soufflé before 2.0.
    pub legacy: bool,
    /// The size of numbers. The shipped analyses take only the default.
    pub word_size: WordSize,
    /// Keys with values, which count as `.pragma`s at the end of the program.
    pub pragmas: Vec<(String, String)>,
    /// Whether to read the files as they are, with no `#include` and no macros.
    pub skips_preprocessor: bool,
    /// The code for the `.functor`s. With `None` the rules can be checked, but not run if they use one.
    pub functors: Option<Functors>,
}

impl Program {
    /// Parses and checks a program that needs no options.
    pub fn compile(source: Source) -> Result<Program> {
        Program::compile_with(source, &Options::default())
    }

    /// Parses and checks a program.
    pub fn compile_with(source: Source, options: &Options) -> Result<Program> {
        Program::compile_layers([(Layer::User, source)], options)
    }

    pub(crate) fn compile_layers(
        files: impl IntoIterator<Item = (Layer, Source)>,
        options: &Options,
    ) -> Result<Program> {
        Program::compile_asking(files, None, &Context::default(), options)
    }

    /// The same with a question, and with the symbols and records of an earlier run under their numbers.
    pub(crate) fn compile_asking(
        files: impl IntoIterator<Item = (Layer, Source)>,
        question: Option<Source>,
        earlier: &Context,
        options: &Options,
    ) -> Result<Program> {
        Program::compile_read_by(Reader::new(options), files, question, earlier, options)
    }

    /// For rules that come with an input. They include no file from outside the project, and load no library.
    pub(crate) fn compile_confined(source: Source, project: &Project) -> Result<Program> {
        let options = Options::default();
        let mut reader = Reader::new(&options);
        reader.confined_to = Some(project);
        Program::compile_read_by(reader, [(Layer::User, source)], None, &Context::default(), &options)
    }

    fn compile_read_by(
        mut reader: Reader,
        files: impl IntoIterator<Item = (Layer, Source)>,
        question: Option<Source>,
        earlier: &Context,
        options: &Options,
    ) -> Result<Program> {
        let mut items = Vec::new();
        let mut library_size = 0;
        for (layer, source) in files {
            library_size += usize::from(layer == Layer::Library);
            items.extend(reader.parse(layer, source).into_iter().map(|item| (layer, item)));
        }
        items.extend(
            question
                .into_iter()
                .flat_map(|source| reader.parse_question(source))
                .map(|item| (Layer::User, item)),
        );
        let Reader { sources, mut diagnostics, has_lost_declaration, .. } = reader;
        if has_lost_declaration {
            stop_on_errors(&sources, &mut diagnostics)?;
        }
        let library_files = components::library_files(&items);
        let Some(items) = components::instantiate(items, &library_files, &mut diagnostics) else {
            return Err(stop_on_errors(&sources, &mut diagnostics).expect_err("the cause has been reported"));
        };

        let names = RelationNames::new(&items, &sources, library_size);
        let mut checker = Checker::new(&items, names, options, diagnostics);
        (checker.context.symbols, checker.context.records) =
            (earlier.symbols.clone(), earlier.records.clone());
        checker.declare_all(&items);
        let mut written = checker.flatten_clauses(&items);
        checker.head_question(&mut written);
        let rules = checker.finish_rules(written).into_iter().map(Arc::new).collect();
        let Checker { relations, context, pragmas, mut diagnostics, plans, .. } = checker;
        let strata = strata::order(&relations, &rules);
        let mut program =
            Program { sources, relations, rules, strata, context, pragmas, warnings: Vec::new() };
        if !diagnostics.iter().any(Diagnostic::is_error) {
            hints::check_plans(&program, &plans, &mut diagnostics);
            lints::unfillable_relations(&program, &library_files, &mut diagnostics);
        }
        stop_on_errors(&program.sources, &mut diagnostics)?;
        program.warnings = if program.pragma("no-warn").is_some() { Vec::new() } else { diagnostics };
        options.functors.iter().try_for_each(|functors| program.link(Layer::User, functors))?;
        Ok(program)
    }

    /// Of the library's rules for a relation, keeps only those whose file passes the test.
    pub(crate) fn retain_shipped_rules(&mut self, relation: RelationId, is_kept: impl Fn(&str) -> bool) {
        self.relations[relation].rules.retain(|&rule| {
            let Rule { layer, head, .. } = &*self.rules[rule];
            *layer == Layer::User || is_kept(&self.sources.get(head.span.source).name)
        });
        self.strata = strata::order(&self.relations, &self.rules);
    }
}

fn stop_on_errors(sources: &Sources, diagnostics: &mut Vec<Diagnostic>) -> Result<()> {
    diagnostics.sort();
    diagnostics.dedup();
    let errors = diagnostics.partition_point(Diagnostic::is_error);
    if errors > 0 { Err(sources.error(&diagnostics[..errors])) } else { Ok(()) }
}

/// What is known of a relation only while the program is checked.
struct Details {
    /// `None` where the type is in error.
    column_types: Vec<Option<TypeId>>,
    is_inline: bool,
    /// Whether the user's rules may add to it, if it is the library's.
    is_open: bool,
    /// The columns that are written `T<>`.
    lattice_columns: Vec<(usize, lattices::Lattice)>,
}

struct Checker<'a> {
    types: Types,
    names: RelationNames,
    relations: IndexVec<RelationId, Declaration>,
    details: IndexVec<RelationId, Details>,
    functor_names: Names<ExternalId>,
    /// Of the parameters, and last of the result.
    functor_types: IndexVec<ExternalId, Vec<Option<TypeId>>>,
    lattices: FxHashMap<TypeId, Option<lattices::Lattice>>,
    plans: Vec<hints::Plan<'a>>,
    context: Context,
    pragmas: Vec<(String, String)>,
    is_legacy: bool,
    diagnostics: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn new(
        items: &[(Layer, Item)],
        names: RelationNames,
        options: &Options,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let pragma = |(_, item): &(Layer, Item)| {
            if let Item::Pragma(key, value) = item { Some((key.clone(), value.clone())) } else { None }
        };
        let pragmas: Vec<_> =
            items.iter().filter_map(pragma).chain(options.pragmas.iter().cloned()).collect();
        let types = Types::declare(items, &mut diagnostics);
        Checker {
            context: Context {
                word_size: options.word_size,
                compounds: types.compounds(),
                ..Context::default()
            },
            types,
            names,
            relations: IndexVec::new(),
            details: IndexVec::new(),
            functor_names: Names::new("functor"),
            functor_types: IndexVec::new(),
            lattices: FxHashMap::default(),
            plans: Vec::new(),
            is_legacy: options.legacy || pragmas.iter().any(|(key, _)| key == "legacy"),
            pragmas,
            diagnostics,
        }
    }

    fn report<T>(&mut self, result: Result<T, Box<Diagnostic>>) -> Option<T> {
        result.map_err(|diagnostic| self.diagnostics.push(*diagnostic)).ok()
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    fn inlines(&self, rule: &Rule) -> bool {
        self.details[rule.head.relation].is_inline
    }
}
