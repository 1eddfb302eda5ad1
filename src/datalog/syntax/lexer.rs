//! Splits rule text into tokens. It drops comments, and reports characters that cannot start a token.

use std::net::Ipv4Addr;
use std::ops::Range;

use compact_str::{CompactString, ToCompactString};

use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    /// A word after a dot, such as `.decl`.
    Directive,
    Numeral,
    /// A string, whose token holds it without quotes or escapes.
    Text,
    Punctuation,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: CompactString,
    pub span: Span,
    pub starts_line: bool,
}

pub const DIRECTIVES: [&str; 17] = [
    ".decl",
    ".type",
    ".input",
    ".output",
    ".printsize",
    ".limitsize",
    ".comp",
    ".init",
    ".override",
    ".functor",
    ".lattice",
    ".pragma",
    ".plan",
    ".include",
    ".once",
    ".number_type",
    ".symbol_type",
];

/// `place` says where some bytes of the text came from. The last token is [`TokenKind::End`].
pub fn tokenize(
    text: &str,
    place: impl Fn(Range<usize>) -> Span,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut starts_line = true;
    while at < text.len() {
        let (length, scanned) = scan(&text[at..]);
        let written = &text[at..at + length];
        let token = scanned.and_then(|kind| kind.map(|kind| Ok((kind, meaning(kind, written)?))).transpose());
        match token {
            Ok(None) => starts_line |= written.contains('\n'),
            Ok(Some((kind, text))) => tokens.push(Token {
                kind,
                text,
                span: place(at..at + length),
                starts_line: std::mem::take(&mut starts_line),
            }),
            Err(cause) => {
                let span = place(at..at + length);
                diagnostics.push(Diagnostic::error(span, cause));
                // A constant in its place saves a second error.
                if written.starts_with(|first: char| first == '"' || first.is_ascii_digit()) {
                    tokens.push(Token { kind: TokenKind::Text, text: "".into(), span, starts_line });
                }
            }
        }
        at += length;
    }
    tokens.push(Token { kind: TokenKind::End, text: "".into(), span: place(at..at), starts_line: true });
    tokens
}

fn meaning(kind: TokenKind, written: &str) -> Result<CompactString, String> {
    match kind {
        TokenKind::Text => unescape(&written[1..written.len() - 1]).map(CompactString::from),
        TokenKind::Numeral if written.matches('.').count() > 1 => {
            let address: Ipv4Addr =
                written.parse().map_err(|_| format!("`{written}` is neither a number nor an IP address"))?;
            Ok(address.to_bits().cast_signed().to_compact_string())
        }
        _ => Ok(written.into()),
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '?'
}

fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}

/// The length of what `text` starts with, and its kind unless it is space or a comment.
fn scan(text: &str) -> (usize, Result<Option<TokenKind>, String>) {
    let token = |length, kind| (length, Ok(Some(kind)));
    let first = text.chars().next().unwrap_or(' ');
    match first {
        _ if first.is_whitespace() => (run_length(text, char::is_whitespace), Ok(None)),
        '/' if text.starts_with("//") => (run_length(text, |c| c != '\n'), Ok(None)),
        '/' if text.starts_with("/*") => match text[2..].find("*/") {
            Some(end) => (end + 4, Ok(None)),
            None => (text.len(), Err("this comment is never closed".into())),
        },
        '"' => match string_length(text) {
            Some(length) => token(length, TokenKind::Text),
            None => (run_length(text, |c| c != '\n'), Err("this string is not closed on its line".into())),
        },
        '0'..='9' => token(numeral_length(text), TokenKind::Numeral),
        'c' if text.starts_with("choice-domain") => token("choice-domain".len(), TokenKind::Word),
        _ if is_word_character(first) => token(run_length(text, is_word_character), TokenKind::Word),
        '.' => {
            let length = 1 + run_length(&text[1..], is_word_character);
            let is_directive = DIRECTIVES.contains(&&text[..length])
                && !text[length..].starts_with(['(', ')', '.', ',', ']', '>']);
            if is_directive { token(length, TokenKind::Directive) } else { token(1, TokenKind::Punctuation) }
        }
        _ if [":-", "<:", "<=", ">=", "!=", "->"].iter().any(|pair| text.starts_with(pair)) => {
            token(2, TokenKind::Punctuation)
        }
        _ if "|[]$+-(),:;=!*@/^%{}<>".contains(first) => token(1, TokenKind::Punctuation),
        _ => (first.len_utf8(), Err(format!("unexpected character {first:?}"))),
    }
}

fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return Some(at + 1),
            b'\\' => _ = bytes.next(),
            b'\n' => break,
            _ => {}
        }
    }
    None
}

fn numeral_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        length += run_length(&text[length..], |c| c.is_ascii_alphanumeric());
        let [b'.', b'0'..=b'9', ..] = text.as_bytes()[length..] else { return length };
        length += 1;
    }
}

fn unescape(written: &str) -> Result<String, String> {
    let mut text = String::with_capacity(written.len());
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => match characters.next().unwrap_or('\\') {
                same @ ('"' | '\'' | '\\') => same,
                'a' => '\x07',
                'b' => '\x08',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                other => return Err(format!("unknown escape `\\{other}`; write `\\\\` for a backslash")),
            },
            plain => plain,
        });
    }
    Ok(text)
}
