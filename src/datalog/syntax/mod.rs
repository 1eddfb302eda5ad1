//! Parses rule files in Soufflé's dialect into syntax trees. It follows includes, and checks only the grammar.

pub mod ast;
mod clause;
mod cursor;
mod excerpt;
mod item;
mod lexer;
mod preprocess;
pub mod walk;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

pub use excerpt::excerpt;

use self::cursor::Cursor;
use self::lexer::{Token, TokenKind};
use self::preprocess::Preprocessor;
use super::Options;
use super::program::Layer;
use crate::diagnostic::{Diagnostic, Source, Sources, Span};
use crate::files::Project;

const MAX_INCLUDE_DEPTH: usize = 200;
const MAX_INCLUDES: usize = 20_000;

/// Reads the files of one program.
pub struct Reader<'a> {
    options: &'a Options,
    /// For someone else's rules: where the files that they include must lie.
    pub confined_to: Option<&'a Project>,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    /// If so, every use of what it declared would be an error too.
    pub has_lost_declaration: bool,
    preprocessor: Option<Preprocessor>,
    /// The files whose `.once` has been passed.
    entered: FxHashSet<PathBuf>,
    /// The `.include`s that lead to the file being read, and how many there have been in all.
    including: Vec<Span>,
    includes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(options: &'a Options) -> Self {
        Reader {
            options,
            confined_to: None,
            sources: Sources::default(),
            diagnostics: Vec::new(),
            has_lost_declaration: false,
            preprocessor: None,
            entered: FxHashSet::default(),
            including: Vec::new(),
            includes: 0,
        }
    }

    /// An item that is malformed is reported and left out.
    pub fn parse(&mut self, layer: Layer, source: Source) -> Vec<ast::Item> {
        self.parse_with(layer, source, |cursor| item::items(cursor, false))
    }

    /// A body, as the declaration and the rule of a relation without columns.
    pub fn parse_question(&mut self, source: Source) -> Vec<ast::Item> {
        self.parse_with(Layer::User, source, |cursor| {
            clause::question(cursor).map_err(|error| cursor.diagnostics.push(*error)).unwrap_or_default()
        })
    }

    fn parse_with(
        &mut self,
        layer: Layer,
        source: Source,
        grammar: impl FnOnce(&mut Cursor) -> Vec<ast::Item>,
    ) -> Vec<ast::Item> {
        let mut tokens = Vec::new();
        let errors = self.error_count();
        let end = self.read(layer, source, &mut tokens);
        tokens.push(end);
        self.has_lost_declaration |= self.error_count() > errors;
        let mut cursor = Cursor::new(&tokens);
        let items = grammar(&mut cursor);
        self.has_lost_declaration |= cursor.has_lost_declaration;
        self.diagnostics.append(&mut cursor.diagnostics);
        items
    }

    fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }

    /// Appends a file's tokens, with those of the files that it includes. Gives the one at its end.
    fn read(&mut self, layer: Layer, source: Source, all: &mut Vec<Token>) -> Token {
        let Reader { options, confined_to, sources, diagnostics, preprocessor, .. } = self;
        let has_macros = preprocessor.is_some() || !options.macros.is_empty();
        let is_expanded = layer == Layer::User
            && !options.skips_preprocessor
            && (has_macros || preprocess::is_needed(&source.text));
        let id = sources.add(source);
        let mut tokens = if is_expanded {
            let preprocessor = preprocessor.get_or_insert_with(|| {
                Preprocessor::new(&options.macros, &options.include_folders, sources, diagnostics)
            });
            let expanded = preprocessor.run(id, *confined_to, sources, diagnostics);
            lexer::tokenize(&expanded.text, |at| expanded.origin(at), diagnostics)
        } else {
            lexer::tokenize(&sources.get(id).text, |at| Span::new(id, at), diagnostics)
        };
        let end = tokens.pop().expect("the last token is the end");
        let mut tokens = tokens.into_iter().peekable();
        while let Some(mut token) = tokens.next() {
            let span = token.span;
            match (token.kind, token.text.as_str()) {
                (TokenKind::Directive, ".once") => {
                    let path = Path::new(&self.sources.get(span.source).name);
                    if !self.entered.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
                        while tokens.next_if(|next| next.span.source >= span.source).is_some() {}
                    }
                    continue;
                }
                (TokenKind::Directive, ".include") => {
                    let name = tokens.next_if(|next| next.kind == TokenKind::Text);
                    let included = name
                        .ok_or_else(|| "expected a file's name in quotes".to_owned())
                        .and_then(|name| self.include(layer, &name, all));
                    self.diagnostics.extend(included.err().map(|cause| Diagnostic::error(span, cause)));
                    continue;
                }
                (TokenKind::Word, "__LINE__") => {
                    (token.kind, token.text) =
                        (TokenKind::Numeral, self.sources.line_of(span).to_string().into())
                }
                (TokenKind::Word, "__FILE__") => {
                    (token.kind, token.text) =
                        (TokenKind::Text, self.sources.get(span.source).name.as_str().into())
                }
                (TokenKind::Word, "__INCL__") => {
                    let places = self.including.iter().map(|&span| self.sources.place_of(span));
                    (token.kind, token.text) = (TokenKind::Text, itertools::join(places, ";").into());
                }
                _ => {}
            }
            all.push(token);
        }
        end
    }

    fn include(&mut self, layer: Layer, name: &Token, all: &mut Vec<Token>) -> Result<(), String> {
        self.includes += 1;
        if self.including.len() == MAX_INCLUDE_DEPTH || self.includes > MAX_INCLUDES {
            self.includes = MAX_INCLUDES;
            return Err(format!(
                "includes go past the limit of {MAX_INCLUDE_DEPTH} levels or {MAX_INCLUDES} files; a file that includes itself needs `.once`"
            ));
        }
        let beside = Path::new(&self.sources.get(name.span.source).name).parent();
        let folders = beside.into_iter().chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let Some(path) = folders.map(|folder| folder.join(name.text.as_str())).find(|path| path.is_file())
        else {
            return Err(format!(
                "there is no file {:?} beside this one or in a folder that `-I` names",
                name.text
            ));
        };
        let source = read_included(&path, self.confined_to).map_err(|error| error.cause().to_owned())?;
        self.including.push(name.span);
        self.read(layer, source, all);
        self.including.pop();
        Ok(())
    }
}

fn read_included(path: &Path, confined_to: Option<&Project>) -> crate::Result<Source> {
    if confined_to.is_some_and(|project| !project.holds(path)) {
        return Err(crate::Error::in_file(path, "this lies outside the project, and may not be included"));
    }
    Source::read(path)
}
