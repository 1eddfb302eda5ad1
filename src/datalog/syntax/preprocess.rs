//! The C preprocessor, for files that use it. Gives the expanded text, and for each piece of it the place
//! in the user's files that it came from.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rucc_base::Interner;
use rucc_diag::{Severity, SourceBytes, SourceMap};
use rucc_lex::{PpTokenKind, Punct, TokenFlags};
use rucc_pp::{Builtin, Context, Tok};
use rucc_session::{FileSystem, SearchPath};

use super::cursor::MAX_NESTING;
use crate::diagnostic::{Diagnostic, Problem, Source, SourceId, Sources, Span};
use crate::files::Project;

/// Whether the preprocessor could change a text, given that no macro is defined.
pub fn is_needed(text: &str) -> bool {
    text.lines().any(|line| line.ends_with('\\') || line.trim_start().starts_with('#'))
        || ["__SOUFFLE__", "RAM_DOMAIN_SIZE", "__COUNTER__"].iter().any(|name| text.contains(name))
}

/// What the preprocessor would crash on, or take quadratic memory for.
fn find_hazard(text: &str) -> Option<Problem> {
    let (tokens, _) = rucc_lex::tokenize(&padded(text), 0, lexing(), &mut Interner::new());
    let mut depth = 0usize;
    tokens.iter().zip(&tokens[1..]).find_map(|(token, next)| {
        depth = match token.punct()? {
            Punct::LParen => depth + 1,
            Punct::RParen => depth.saturating_sub(1),
            _ => depth,
        };
        let cause = match token.punct()? {
            Punct::HashHash if next.is_eof() || next.flags.has(TokenFlags::START_OF_LINE) => {
                "`##` needs something after it".into()
            }
            _ if depth > MAX_NESTING => format!("this nests deeper than the limit of {MAX_NESTING}"),
            _ => return None,
        };
        Some(Problem::new(token.span.lo as usize..token.span.hi as usize, cause))
    })
}

/// The lexer cannot take a line that is continued past the end of its file.
fn padded(text: &str) -> Vec<u8> {
    [text, "\n\n"].concat().into_bytes()
}

fn lexing() -> rucc_lex::Options {
    let mut options = rucc_lex::Options::new();
    options.digit_separators = false;
    options
}

struct Disk<'a> {
    confined_to: Option<&'a Project>,
    /// What is wrong with included files, which the preprocessor would only call missing.
    problems: Mutex<Vec<(Source, Problem)>>,
}

impl std::fmt::Debug for Disk<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Disk")
    }
}

impl FileSystem for Disk<'_> {
    fn read(&self, path: &Path) -> io::Result<SourceBytes> {
        if !path.is_file() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (source, problem) = match super::read_included(path, self.confined_to) {
            Ok(source) => match find_hazard(&source.text) {
                Some(problem) => (source, problem),
                None => return Ok(SourceBytes::new(padded(&source.text))),
            },
            Err(error) => (Source::new(path.display().to_string(), ""), Problem::new(0..0, error.cause())),
        };
        self.problems.lock().expect("reading does not panic").push((source, problem));
        Ok(SourceBytes::new(""))
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.to_owned())
    }
}

#[derive(Default)]
pub struct Expanded {
    pub text: String,
    /// Where each piece starts in the text, its origin, and whether it is that very text.
    pieces: Vec<(usize, Span, bool)>,
}

impl Expanded {
    /// The place that some bytes of the text came from.
    pub fn origin(&self, at: std::ops::Range<usize>) -> Span {
        let place = |byte: usize, past: u32| {
            let (start, origin, is_verbatim) =
                self.pieces[self.pieces.partition_point(|piece| piece.0 <= byte).saturating_sub(1)];
            let exact = (origin.start + (byte - start) as u32).min(origin.end);
            if is_verbatim { Span { start: exact, end: exact + past, ..origin } } else { origin }
        };
        place(at.start, 0).to(place(at.end.saturating_sub(1).max(at.start), 1))
    }
}

/// Macros last from one file to the next.
pub struct Preprocessor {
    inner: rucc_pp::Preprocessor,
    names: Interner,
    files: SourceMap,
    search: SearchPath,
    /// For each of `files`.
    ids: Vec<SourceId>,
}

impl Preprocessor {
    /// Each macro is `NAME` or `NAME=VALUE`.
    pub fn new(
        macros: &[String],
        folders: &[PathBuf],
        sources: &mut Sources,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let inner = rucc_pp::Preprocessor::new();
        let names = Interner::new();
        let files = SourceMap::new();
        let search = SearchPath::new();
        let mut this = Preprocessor { inner, names, files, search, ids: Vec::new() };
        folders.iter().for_each(|folder| this.search.push_bracket(folder));
        for (name, builtin) in Builtin::ALL {
            this.inner.macros_mut().define_builtin(this.names.intern(name), builtin, rucc_diag::Span::DUMMY);
        }
        let definitions =
            ["__SOUFFLE__", "RAM_DOMAIN_SIZE=32"].into_iter().chain(macros.iter().map(String::as_str));
        let define = |definition: &str| {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            format!("#define {name} {value}\n")
        };
        let id = sources.add(Source::new("<command line>", definitions.map(define).collect::<String>()));
        this.run(id, None, sources, diagnostics);
        this
    }

    pub fn run(
        &mut self,
        id: SourceId,
        confined_to: Option<&Project>,
        sources: &mut Sources,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Expanded {
        let source = sources.get(id);
        let end = Span::new(id, source.text.len()..source.text.len());
        let too_large = |_| Problem::new(0..0, "the rule files are larger than the limit of 4 GiB in all");
        let added = find_hazard(&source.text).map_or_else(
            || self.files.add(source.name.clone(), padded(&source.text)).map_err(too_large),
            Err,
        );
        let Ok(file) = added
            .map_err(|problem| diagnostics.push(Diagnostic::error(Span::new(id, problem.at), problem.cause)))
        else {
            return self.spell(&[], end);
        };
        self.ids.push(id);
        let disk = Disk { confined_to, problems: Mutex::default() };
        let mut context = Context::new(&mut self.names, &mut self.files, &disk, &self.search);
        context.lex = lexing();
        let tokens = self.inner.run(file, &mut context);
        for (source, problem) in disk.problems.into_inner().into_iter().flatten() {
            diagnostics.push(Diagnostic::error(Span::new(sources.add(source), problem.at), problem.cause));
        }
        for included in &self.files.files()[self.ids.len()..] {
            self.ids.push(
                sources.add(Source::new(included.name.clone(), String::from_utf8_lossy(included.bytes()))),
            );
        }
        for reported in self.inner.take_diagnostics() {
            let make = if matches!(reported.severity, Severity::Warning | Severity::Note | Severity::Help) {
                Diagnostic::warning
            } else {
                Diagnostic::error
            };
            let related =
                reported.children.iter().filter_map(|child| Some((self.place(child.span)?, &child.message)));
            let first = make(self.place(reported.span).unwrap_or(end), reported.message.clone());
            diagnostics
                .push(related.fold(first, |diagnostic, (span, label)| diagnostic.related(span, label)));
        }
        self.spell(&tokens, end)
    }

    fn place(&self, span: rucc_diag::Span) -> Option<Span> {
        let span =
            Some(span).filter(|&span| span != rucc_diag::Span::DUMMY).map(|span| self.files.outside(span))?;
        let position = self.files.files().partition_point(|file| file.start <= span.lo).checked_sub(1)?;
        let file = &self.files.files()[position];
        Some(Span {
            source: self.ids[position],
            start: span.lo - file.start,
            end: span.hi.min(file.end) - file.start,
        })
    }

    fn spell(&self, tokens: &[Tok], end: Span) -> Expanded {
        let mut expanded = Expanded::default();
        let mut in_pragma = false;
        let mut previous_end = 0;
        for token in tokens {
            let starts_line = token.flags.has(TokenFlags::START_OF_LINE);
            // Pragmas that the preprocessor does not know are passed on, and mean nothing here.
            in_pragma = if starts_line { token.is(Punct::Hash) } else { in_pragma };
            if in_pragma {
                continue;
            }
            let spelling = match (token.kind, token.flags.has(TokenFlags::DIGRAPH)) {
                (PpTokenKind::Punct(Punct::LBracket), true) => "<:",
                (PpTokenKind::Punct(sign), _) => sign.as_str(),
                _ => token.value.map_or("", |name| self.names.resolve(name)),
            };
            let is_wordy = |each: char| each.is_alphanumeric() || each == '_';
            let would_merge = previous_end != token.span.lo
                && expanded.text.ends_with(is_wordy)
                && spelling.starts_with(is_wordy);
            if starts_line || would_merge || token.flags.has(TokenFlags::LEADING_SPACE) {
                expanded.text.push(if starts_line { '\n' } else { ' ' });
            }
            // What a macro's body gives is blamed on the macro's use.
            let is_verbatim = token.report_span() == token.span;
            let origin = self.place(token.report_span()).unwrap_or(end);
            expanded.pieces.push((expanded.text.len(), origin, is_verbatim));
            expanded.text.push_str(spelling);
            previous_end = token.span.hi;
        }
        expanded.pieces.push((expanded.text.len(), end, false));
        expanded
    }
}
