//! The parser's position in the tokens of a file, with the helpers that all parts of the grammar share.

use super::ast::{Name, Qualifier};
use super::lexer::{Token, TokenKind};
use crate::datalog::program::Aggregator;
use crate::datalog::value::functor::Functor;
use crate::diagnostic::{Diagnostic, Span};

/// How deep brackets, operators and aggregates may nest.
pub const MAX_NESTING: usize = 400;

pub type Parsed<T> = Result<T, Box<Diagnostic>>;

pub struct Cursor<'t> {
    tokens: &'t [Token],
    at: usize,
    pub depth: usize,
    pub diagnostics: Vec<Diagnostic>,
    pub has_lost_declaration: bool,
}

impl<'t> Cursor<'t> {
    pub fn new(tokens: &'t [Token]) -> Self {
        Cursor { tokens, at: 0, depth: 0, diagnostics: Vec::new(), has_lost_declaration: false }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn peek(&self) -> &'t Token {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> &'t Token {
        &self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> &'t Token {
        let token = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    pub fn previous(&self) -> &'t Token {
        &self.tokens[self.at.saturating_sub(1)]
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.previous().span)
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek().is(text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, wanted: &str) -> Box<Diagnostic> {
        let token = self.peek();
        let found = match token.kind {
            TokenKind::End => "the end of the file".to_owned(),
            TokenKind::Text => "a string".to_owned(),
            _ => format!("`{}`", token.text),
        };
        let error = Diagnostic::error(token.span, format!("expected {wanted}, found {found}"));
        let continues = token.starts_line && token.kind != TokenKind::End && self.at > 0;
        Box::new(if continues { error.related(self.previous().span, "after this") } else { error })
    }

    pub fn name(&mut self, wanted: &str) -> Parsed<Name> {
        let token = self.peek();
        if token.kind != TokenKind::Word {
            return Err(self.expected(wanted));
        }
        if token.is_keyword() {
            return Err(self
                .expected(wanted)
                .help(format!("`{}` is a keyword, so nothing can have that name", token.text))
                .into());
        }
        self.advance();
        Ok(Name { text: token.text.to_string(), span: token.span })
    }

    /// `a.b.c`
    pub fn qualified_name(&mut self, wanted: &str) -> Parsed<Name> {
        let mut name = self.name(wanted)?;
        while self.continues_name(0) {
            self.advance();
            let part = self.name(wanted)?;
            name = Name { text: format!("{}.{}", name.text, part.text), span: name.span.to(part.span) };
        }
        Ok(name)
    }

    /// A dot at the start of a line is more likely that of a misspelt directive.
    fn continues_name(&self, distance: usize) -> bool {
        let dot = self.ahead(distance);
        let next = self.ahead(distance + 1);
        dot.is(".") && !dot.starts_line && next.kind == TokenKind::Word
    }

    /// Whether a name, qualified or not, and a `(` come next.
    pub fn at_atom(&self) -> bool {
        let after = (1..).step_by(2).find(|&distance| !self.continues_name(distance)).unwrap_or(1);
        self.peek().kind == TokenKind::Word && !self.peek().is_keyword() && self.ahead(after).is("(")
    }

    /// A string.
    pub fn text(&mut self, wanted: &str) -> Parsed<String> {
        if self.peek().kind == TokenKind::Text {
            Ok(self.advance().text.to_string())
        } else {
            Err(self.expected(wanted))
        }
    }

    /// Goes one level deeper. The caller restores [`Cursor::depth`].
    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let cause = format!("this nests deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::error(self.peek().span, cause).into());
        }
        Ok(())
    }

    /// One or more, with a separator between them.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut one: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.eat(separator) {
            all.push(one(self)?);
        }
        Ok(all)
    }

    /// Any number, between brackets and with commas.
    pub fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        one: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(Vec::new());
        }
        let all = self.separated(",", one)?;
        if self.eat(close) { Ok(all) } else { Err(self.expected(&format!("`,` or `{close}`"))) }
    }

    /// How far ahead the `)` stands that closes the `(` at `open`, and whether a comma is directly inside.
    pub fn closing(&self, open: usize) -> (usize, bool) {
        let mut depth = 0usize;
        let mut comma = false;
        for (distance, token) in self.tokens[self.at..].iter().enumerate().skip(open) {
            match token.text.as_str() {
                _ if token.kind == TokenKind::Directive => break,
                _ if token.kind != TokenKind::Punctuation => {}
                ":-" => break,
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth <= 1 => return (distance, comma),
                ")" | "]" | "}" => depth -= 1,
                "," => comma |= depth == 1,
                _ => {}
            }
            if depth > MAX_NESTING {
                break;
            }
        }
        (open, comma)
    }
}

impl Token {
    pub fn is_keyword(&self) -> bool {
        let text = self.text.as_str();
        let is_other = matches!(
            text,
            "_" | "as" | "nil" | "true" | "false" | "stateful" | "debug_delta" | "choice-domain"
        );
        self.kind == TokenKind::Word
            && (is_other
                || text.parse::<Functor>().is_ok()
                || text.parse::<Aggregator>().is_ok()
                || text.parse().is_ok_and(Qualifier::is_reserved))
    }

    /// Whether this is the given keyword or sign, and not a string that spells it.
    pub fn is(&self, text: &str) -> bool {
        self.kind != TokenKind::Text && self.text == text
    }
}
