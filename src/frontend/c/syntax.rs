//! Preprocessed text to a typed tree, in the dialect and for the machine that the compiler's own macros name.

use rucc_base::Interner;
use rucc_diag::{Diagnostic, Span};
use rucc_lex::{Keyword, Keywords, Punct, Token};
use rucc_sema::{Checked, Checker, DeclId, Definition, Eval, Tast};
use rucc_session::Std;
use rucc_target::{Arch, TargetInfo, Triple};
use rucc_types::Types;

use super::Job;
use super::origins::Origins;
use crate::diagnostic::{Error, Result};
use crate::ir::Origin;

/// How long a chain of operators, `else if`s or labels may be. The parser and the lowering recurse along it.
const MAX_CHAIN: usize = 20_000;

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

fn dialect(origins: &Origins, names: &Interner) -> Result<(Std, bool, TargetInfo), &'static str> {
    let definition = |name: &str| origins.definitions.get(&names.find(name)?);
    let value = |name: &str| definition(name).copied().flatten().map(|value| names.resolve(value));
    let std = match value("__STDC_VERSION__") {
        None if definition("__STDC__").is_some() => Std::C89,
        Some(version) if version < "199901L" => Std::C89,
        Some(version) if version > "201710L" => Std::C23,
        _ => Std::C17,
    };
    let mut triple = Triple::host().ok_or("taclog does not know how C is laid out on this machine")?;
    let architectures = [
        ("__x86_64__", Arch::X86_64),
        ("__i386__", Arch::X86),
        ("__aarch64__", Arch::Aarch64),
        ("__riscv", Arch::Riscv64),
    ];
    let named = architectures.into_iter().find(|(name, _)| definition(name).is_some());
    triple.arch = named.map_or(triple.arch, |(_, arch)| arch);
    let mut target = TargetInfo::new(triple);
    if let Some(size) = value("__SIZEOF_POINTER__") {
        target.char_is_signed = definition("__CHAR_UNSIGNED__").is_none();
        if named.is_none() || size.parse() != Ok(target.pointer_width / 8) {
            return Err(
                "C is read for x86, x86-64, AArch64 and RV64 only; for another target, have clang write LLVM IR",
            );
        }
    }
    Ok((std, definition("__STRICT_ANSI__").is_none(), target))
}

/// Where a chain passes the limit. It counts more links than there are, never fewer.
fn overlong_chain(tokens: &[Token]) -> Option<Span> {
    // For each open bracket: the length before it, and whether its commas separate a list.
    let (mut outer, mut length, mut before) = (vec![(0, true)], 0, None);
    let found = tokens.iter().zip(&tokens[1..]).find(|(token, next)| {
        let ((base, is_list), previous) = (outer[outer.len() - 1], before.replace(**token));
        let goes_on = next.keyword() == Some(Keyword::Else);
        match token.punct() {
            Some(open @ (Punct::LParen | Punct::LBracket | Punct::LBrace)) => {
                let starts_list = previous.is_some_and(|token| {
                    matches!(token.punct(), Some(Punct::Eq | Punct::Comma))
                        || token.ident().is_some()
                        || token.keyword() == Some(Keyword::Enum)
                });
                let is_in_list = is_list && previous.and_then(Token::punct) == Some(Punct::LBrace);
                outer.push((length + 1, open == Punct::LBrace && (starts_list || is_in_list)));
            }
            Some(close @ (Punct::RParen | Punct::RBracket | Punct::RBrace)) if outer.len() > 1 => {
                outer.pop();
                length = base;
                // A block ends its statement.
                if close == Punct::RBrace && !goes_on && next.punct().is_none() {
                    length = outer[outer.len() - 1].0;
                }
            }
            Some(Punct::Semi) if !goes_on => length = base,
            Some(Punct::Comma) if is_list => length = base,
            Some(Punct::Semi) => {}
            Some(_) => length += 1,
            None => length += usize::from(matches!(token.keyword(), Some(Keyword::Sizeof | Keyword::Do))),
        }
        length > MAX_CHAIN
    });
    found.map(|(token, _)| token.span)
}

impl Unit {
    pub fn read(job: &Job) -> Result<Unit> {
        let mut text = job.preprocess()?;
        text.extend(b"\n\n");
        // Keywords are the first names, and which words they are depends on macros that only the text tells.
        let mut names = Interner::new();
        _ = Keywords::new(&mut names, Std::C23, true);
        let (origins, tokens) = Origins::find(job, &text, &mut names);
        let (std, gnu, target) =
            dialect(&origins, &names).map_err(|cause| Error::in_file(&job.name(), cause))?;
        let keywords = Keywords::new(&mut names, std, gnu);
        let converting = rucc_lex::Convert {
            keywords: &keywords,
            interner: &names,
            target: &target,
            std,
            gnu,
            pedantic: false,
        };
        let (tokens, mut errors) = rucc_lex::convert(&tokens, &converting);
        if let Some(at) = overlong_chain(&tokens.tokens) {
            return Err(Error::new(format_args!(
                "{}: this chain of operators or statements is longer than the limit of {MAX_CHAIN}",
                origins.place(at)
            )));
        }

        let type_names = &Vec::from_iter(target.type_names().iter().filter_map(|(name, _)| names.find(name)));
        let parsed = rucc_parse::parse(
            &tokens,
            rucc_parse::Context { gnu, error_limit: 0, type_names, ..rucc_parse::Context::new(&names, std) },
        );
        let has = |flag: &str| job.flags.iter().any(|each| each == flag);
        let mut context = rucc_sema::Context::new(&names, &target, std);
        (context.gnu, context.permissive, context.error_limit) = (gnu, true, 0);
        (context.short_enums, context.ms_extensions, context.gnu89_inline) =
            (has("-fshort-enums"), has("-fms-extensions"), has("-fgnu89-inline"));
        let mut checker = Checker::new(&parsed.ast, context);
        checker.check_unit();
        let Checked { tast, types, diagnostics } = checker.finish();

        errors.extend(parsed.diagnostics.into_iter().chain(diagnostics));
        errors.retain(|diagnostic| diagnostic.severity.is_fatal());
        errors.sort_by_key(|error| error.span.lo);
        let unit = Unit { tree: tast, types, names, target, origins, errors };
        unit.check_errors(job).map(|()| unit)
    }

    fn check_errors(&self, job: &Job) -> Result<()> {
        let own = Vec::from_iter(
            self.errors.iter().filter(|error| self.origins.of(error.span).1 != Origin::System),
        );
        if own.is_empty() {
            return Ok(());
        }
        job.validate()?;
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
            self.tree[id].state != Definition::Declared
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
