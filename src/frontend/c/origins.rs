//! Takes the directives out of preprocessed text, and notes where in the user's files each token comes from.

use std::path::PathBuf;

use index_vec::IndexVec;
use rucc_base::{Interner, Symbol};
use rucc_diag::Span;
use rucc_lex::{PpToken, PpTokenKind, Punct, TokenFlags};
use rustc_hash::FxHashMap;

use super::align::{Macros, Spot, Written};
use super::markers::path_in_quotes;
use super::{Input, Job};
use crate::diagnostic::LineIndex;
use crate::files::{self, Project};
use crate::ir::{FileId, Location, Origin};

/// What these give differs between machines, as a macro may between builds.
const MEASURES: [&str; 5] = ["sizeof", "_Alignof", "__alignof__", "alignof", "__builtin_offsetof"];

pub struct File {
    pub path: PathBuf,
    is_system: bool,
    /// Whether the preprocessor read it, which it need not have for a `#line`.
    pub is_included: bool,
}

struct Token {
    start: u32,
    location: Location,
    is_expanded: bool,
    is_name: bool,
    /// How many tokens before it are expanded or measure a type.
    configured_before: u32,
}

#[derive(Default)]
pub struct Origins {
    /// The input is the first.
    pub files: IndexVec<FileId, File>,
    tokens: Vec<Token>,
    /// The macros that the compiler has defined by itself, each with the first token of its definition.
    pub predefined: FxHashMap<Symbol, Option<Symbol>>,
}

impl Origins {
    /// Also gives the tokens that are C.
    pub fn find(job: &Job, project: &Project, text: &[u8], names: &mut Interner) -> (Origins, Vec<PpToken>) {
        let (tokens, _) = rucc_lex::tokenize(text, 0, super::syntax::lexing(), names);
        let mut reader = Reader {
            job,
            project,
            is_in_prelude: true,
            origins: Origins::default(),
            measures: MEASURES.map(|name| names.intern(name)),
            names,
            lines: LineIndex::new(text),
            ids: FxHashMap::default(),
            written: FxHashMap::default(),
            macros: Macros::default(),
            file: FileId::new(0),
            line_shift: 0,
            pending: (FileId::new(0), 0, 0),
            kept: Vec::with_capacity(tokens.len()),
            configured: 0,
        };
        reader.file_named(job.name(), false, false);
        // Without markers the text is its own source, and its columns are true.
        reader.written.insert(FileId::new(0), None);
        let (end, tokens) = tokens.split_last().expect("the end is a token");
        for line in tokens.chunk_by(|_, next| !next.flags.has(TokenFlags::START_OF_LINE)) {
            if line[0].punct() == Some(Punct::Hash) { reader.directive(line) } else { reader.code(line) }
        }
        reader.flush();
        reader.kept.push(*end);
        (reader.origins, reader.kept)
    }

    fn index_at(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.start <= offset).saturating_sub(1)
    }

    /// Where a piece of the text starts, and who wrote it.
    pub fn of(&self, span: Span) -> (Location, Origin) {
        let Some(first) = self.tokens.get(self.index_at(span.lo)) else {
            return (Location { file: FileId::new(0), line: 1, column: 1 }, Origin::Written);
        };
        let at = self.index_at(span.hi.saturating_sub(1).max(span.lo));
        let last = &self.tokens[at];
        let after = self.tokens.get(at + 1).unwrap_or(&self.tokens[at]);
        let origin = if self.files[first.location.file].is_system {
            Origin::System
        } else if first.is_expanded && first.location == last.location {
            Origin::Macro
        } else if after.configured_before > first.configured_before {
            Origin::Configured
        } else {
            Origin::Written
        };
        (first.location, origin)
    }

    pub fn has_name(&self, span: Span) -> bool {
        self.tokens[self.index_at(span.lo)..]
            .iter()
            .take_while(|token| token.start < span.hi)
            .any(|token| token.is_name)
    }

    /// `FILE:LINE:COLUMN`
    pub fn place(&self, span: Span) -> String {
        let at = self.of(span).0;
        format!("{}:{}:{}", self.files[at.file].path.display(), at.line, at.column)
    }
}

struct Reader<'a> {
    job: &'a Job<'a>,
    project: &'a Project,
    /// Whether all definitions so far are the compiler's own.
    is_in_prelude: bool,
    origins: Origins,
    names: &'a mut Interner,
    measures: [Symbol; MEASURES.len()],
    lines: LineIndex,
    ids: FxHashMap<PathBuf, FileId>,
    written: FxHashMap<FileId, Option<Written>>,
    macros: Macros,
    file: FileId,
    /// From a line of the text to the line of `file`.
    line_shift: i64,
    /// The file, the line and the first of the kept tokens that have no origin yet. Markers can split a line.
    pending: (FileId, u32, usize),
    kept: Vec<PpToken>,
    configured: u32,
}

impl Reader<'_> {
    fn file_named(&mut self, path: PathBuf, is_system: bool, is_included: bool) -> FileId {
        *self.ids.entry(path).or_insert_with_key(|path| {
            self.origins.files.push(File { path: path.clone(), is_system, is_included })
        })
    }

    fn text(&self, token: &PpToken) -> &[u8] {
        token.value.map_or(b"", |value| self.names.resolve_bytes(value))
    }

    fn directive(&mut self, line: &[PpToken]) {
        match (line.get(1).map_or(&b""[..], |word| self.text(word)), line) {
            (b"pragma", _) => self.code(line),
            (b"define", [_, _, PpToken { value: Some(name), .. }, rest @ ..]) => {
                self.flush();
                let takes_arguments = rest.first().is_some_and(|next| {
                    next.punct() == Some(Punct::LParen) && !next.flags.has(TokenFlags::LEADING_SPACE)
                });
                self.macros.insert(*name, takes_arguments);
                if self.is_in_prelude {
                    self.origins.predefined.insert(*name, rest.first().and_then(|token| token.value));
                }
            }
            (b"undef", [_, _, PpToken { value: Some(name), .. }, ..]) => {
                self.flush();
                self.macros.remove(name);
            }
            (b"line", [hash, _, number, rest @ ..]) | (_, [hash, number, rest @ ..]) => {
                if let Some(number) =
                    str::from_utf8(self.text(number)).ok().and_then(|digits| digits.parse::<u32>().ok())
                {
                    self.line_shift = i64::from(number)
                        - i64::from(self.lines.line_and_column(hash.span.lo as usize).0)
                        - 1;
                    self.marker(rest);
                }
            }
            _ => {}
        }
    }

    /// The flag 1 says that a file is entered, and 3 that it is the system's.
    fn marker(&mut self, words: &[PpToken]) {
        let Some((name, flags)) = words.split_first().filter(|(name, _)| name.kind == PpTokenKind::StringLit)
        else {
            return;
        };
        let has = |flag: &[u8]| flags.iter().any(|word| self.text(word) == flag);
        let is_entered = has(b"1");
        let is_system = has(b"3");
        let name = path_in_quotes(self.text(name));
        let is_real = !name.as_os_str().as_encoded_bytes().starts_with(b"<");
        self.is_in_prelude &= self.origins.predefined.is_empty() || name.as_os_str() == "<built-in>";
        self.file = match is_real {
            true if self.job.is_named(&name) => FileId::new(0),
            true => self.file_named(self.job.path_of(&name), is_system, is_entered),
            false => self.file_named(name, is_system, false),
        };
        if self.file == 0 && self.kept.is_empty() {
            self.written.remove(&self.file);
        }
    }

    fn code(&mut self, tokens: &[PpToken]) {
        self.is_in_prelude = false;
        let line =
            (i64::from(self.lines.line_and_column(tokens[0].span.lo as usize).0) + self.line_shift) as u32;
        if (self.file, line) != (self.pending.0, self.pending.1) {
            self.flush();
            self.pending = (self.file, line, self.kept.len());
        }
        self.kept.extend(tokens);
    }

    fn flush(&mut self) {
        let (file, line, first) = self.pending;
        let tokens = &self.kept[first..];
        let about = &self.origins.files[file];
        self.pending.2 = self.kept.len();
        if tokens.is_empty() {
            return;
        }
        let written = self.written.entry(file).or_insert_with(|| {
            let text = match &self.job.input {
                Input::Text(source) if file == 0 => {
                    let mut text = source.text.clone().into_bytes();
                    files::end_lines_with_line_feeds(&mut text);
                    text
                }
                _ if about.is_system => return None,
                _ if file == 0 || about.is_included || self.project.holds(&about.path) => {
                    files::read_source_bytes(&about.path)?
                }
                _ => return None,
            };
            Some(Written::new(text, self.names))
        });
        let as_it_stands = |token: &PpToken| Spot {
            column: self.lines.line_and_column(token.span.lo as usize).1,
            is_expanded: false,
        };
        let spots = match written {
            Some(written) => written.align(line, tokens, &self.macros),
            None => tokens.iter().map(as_it_stands).collect(),
        };
        for (token, Spot { column, is_expanded }) in tokens.iter().zip(spots) {
            let location = Location { file, line, column };
            self.origins.tokens.push(Token {
                start: token.span.lo,
                location,
                is_expanded,
                is_name: token.kind == PpTokenKind::Ident,
                configured_before: self.configured,
            });
            self.configured +=
                u32::from(is_expanded || token.value.is_some_and(|name| self.measures.contains(&name)));
        }
    }
}
