//! Preprocessed text to a typed tree, in the dialect and for the machine that the compiler's own macros name.

use rucc_base::Interner;
use rucc_diag::{Diagnostic, Span};
use rucc_lex::{Keywords, Tokens};
use rucc_sema::{Checked, Checker, DeclId, Definition, Eval, Tast};
use rucc_session::Std;
use rucc_target::TargetInfo;
use rucc_types::Types;

use super::dialect::Dialect;
use super::origins::Origins;
use super::{Job, depth};
use crate::diagnostic::{Error, Result};
use crate::files::Project;
use crate::ir::Origin;

/// A tree of up to this depth needs no more stack than any thread has. A deeper one gets a thread of its own.
const ORDINARY_DEPTH: usize = 100;
const STACK_BYTES_PER_LEVEL: usize = 16 << 10;

/// A translation unit.
pub struct Unit {
    pub tree: Tast,
    pub types: Types,
    pub names: Interner,
    pub target: TargetInfo,
    pub origins: Origins,
    /// Valid C that the parser refused. Each is within a function, or in a system header.
    pub errors: Vec<Diagnostic>,
}

pub fn lexing() -> rucc_lex::Options {
    rucc_lex::Options::new()
}

/// Tokens, and all that it takes to parse them.
struct Lexed {
    tokens: Tokens,
    names: Interner,
    dialect: Dialect,
    origins: Origins,
    errors: Vec<Diagnostic>,
}

impl Lexed {
    fn from_text(job: &Job, project: &Project, text: &[u8]) -> Result<Lexed> {
        // Keywords are the first names, and which words they are depends on macros that only the text tells.
        let mut names = Interner::new();
        _ = Keywords::new(&mut names, Std::C23, true);
        let (origins, mut tokens) = Origins::find(job, project, text, &mut names);
        let predefined = |name: &str| {
            let first_token = origins.predefined.get(&names.find(name)?)?;
            Some(first_token.map_or("", |token| names.resolve(token)))
        };
        let dialect = Dialect::of(job, &predefined).map_err(|cause| Error::in_file(&job.name(), cause))?;
        if let Some(bytes) = dialect.packing {
            super::packing::apply_default(&mut tokens, bytes, &mut names);
        }
        let Dialect { std, gnu, ref target, .. } = dialect;
        let keywords = &Keywords::new(&mut names, std, gnu);
        let converting = rucc_lex::Convert { keywords, interner: &names, target, std, gnu, pedantic: false };
        let (tokens, errors) = rucc_lex::convert(&tokens, &converting);
        Ok(Lexed { tokens, names, dialect, origins, errors })
    }
}

impl Unit {
    /// Gives what `use_it` makes of the unit, on a stack that is deep enough for its tree.
    pub fn read<T: Send>(job: &Job, project: &Project, use_it: impl FnOnce(&Unit) -> T + Send) -> Result<T> {
        let mut text = job.preprocessed(project)?;
        text.extend(b"\n\n");
        let lexed = Lexed::from_text(job, project, &text)?;
        let depth = depth::of(&lexed.tokens.tokens).map_err(|at| {
            Error::new(format_args!(
                "{}: this chain of operators or statements is longer than the limit of {}",
                lexed.origins.place(at),
                depth::MAX_CHAIN
            ))
        })?;
        let finish = move || {
            let is_clang = lexed.dialect.is_clang;
            let unit = Unit::parse(lexed);
            unit.check_errors(job, &text, is_clang)?;
            drop(text);
            Ok(use_it(&unit))
        };
        if depth <= ORDINARY_DEPTH {
            return finish();
        }
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size((8 << 20) + depth * STACK_BYTES_PER_LEVEL);
            let thread = builder.spawn_scoped(scope, finish);
            let thread =
                thread.map_err(|cause| Error::new(format_args!("cannot start a thread: {cause}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn parse(Lexed { tokens, names, dialect, origins, mut errors }: Lexed) -> Unit {
        let Dialect { std, gnu, target, .. } = dialect;
        let type_names = &Vec::from_iter(target.type_names().iter().filter_map(|(name, _)| names.find(name)));
        let parsed = rucc_parse::parse(
            &tokens,
            rucc_parse::Context { gnu, error_limit: 0, type_names, ..rucc_parse::Context::new(&names, std) },
        );
        let mut context = rucc_sema::Context::new(&names, &target, std);
        (context.gnu, context.permissive, context.error_limit) = (gnu, true, 0);
        context.short_enums = dialect.short_enums;
        context.ms_extensions = dialect.ms_extensions;
        context.gnu89_inline = dialect.gnu89_inline;
        let mut checker = Checker::new(&parsed.ast, context);
        checker.check_unit();
        parsed.weak_pragmas.iter().for_each(|it| checker.pragma_weak(it.name, it.target, it.span));
        parsed.extname_pragmas.iter().for_each(|it| checker.pragma_extname(it.old, it.new, it.span));
        let Checked { tast, types, diagnostics } = checker.finish();

        errors.extend(parsed.diagnostics.into_iter().chain(diagnostics));
        errors.retain(|diagnostic| diagnostic.severity.is_fatal());
        errors.sort_by_key(|error| error.span.lo);
        Unit { tree: tast, types, names, target, origins, errors }
    }

    fn check_errors(&self, job: &Job, text: &[u8], is_clang: bool) -> Result<()> {
        let own = Vec::from_iter(
            self.errors.iter().filter(|error| self.origins.of(error.span).1 != Origin::System),
        );
        let Some(first) = own.first() else { return Ok(()) };
        job.validate(text, is_clang, &format!("{}: {}", self.origins.place(first.span), first.message))?;
        let bodies = Vec::from_iter(
            self.tree.top_level().iter().filter_map(|&id| Some(self.tree.stmt_span(self.tree[id].body?))),
        );
        match own.iter().find(|error| !bodies.iter().any(|body| body.contains(error.span.lo))) {
            Some(error) => Err(Error::new(format_args!(
                "{}: taclog cannot read this declaration: {}; have clang write LLVM IR, and analyze that",
                self.origins.place(error.span),
                error.message
            ))),
            None => Ok(()),
        }
    }

    pub fn evaluator(&self) -> Eval<'_> {
        Eval::new(&self.tree, &self.types, &self.target, &self.names)
    }

    pub fn name_of(&self, id: DeclId) -> Option<&str> {
        self.tree[id].name.map(|name| self.names.resolve(name))
    }

    /// Where its definition is, if it has one.
    pub fn span_of(&self, id: DeclId) -> Span {
        self.tree.definition_span(id)
    }

    /// The functions and objects that the user's files define, in order.
    pub fn own_definitions(&self) -> Vec<DeclId> {
        let is_own = |&id: &DeclId| {
            (self.tree[id].state != Definition::Declared || self.aliased_by(id).is_some())
                && self.origins.of(self.span_of(id)).1 != Origin::System
        };
        let mut own = Vec::from_iter(self.tree.top_level().iter().copied().filter(is_own));
        own.sort_by_key(|&id| (self.span_of(id).lo, id.index()));
        own.dedup();
        own
    }

    pub fn tree(&self, function: Option<&str>) -> String {
        let mut printer = rucc_sema::Printer::new(&self.tree, &self.types, &self.names);
        let is_shown = |&id: &DeclId| function.is_none() || self.name_of(id) == function;
        self.own_definitions().into_iter().filter(is_shown).for_each(|id| printer.decl(id));
        printer.finish()
    }
}
