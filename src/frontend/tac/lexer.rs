//! TAC text to tokens, and the steps that a parser takes over them. Line ends are tokens.

use std::ops::Range;

use super::Lowered;
use super::ast::Named;
use crate::diagnostic::Problem;
use crate::frontend::MAX_NESTING;
use crate::frontend::tokens::Parser;
use crate::ir::{Name, is_name_character};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    Sign,
    LineEnd,
    End,
}

#[derive(Clone, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    /// Of a sign, its usual spelling.
    pub text: &'t str,
    pub at: Range<usize>,
}

/// Longer ones first.
const SIGNS: [&str; 36] = [
    ">>>", "...", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->", "+", "-", "*", "/", "%", "&", "|",
    "^", "~", "!", "<", ">", "=", "?", ":", ";", ",", ".", "@", "(", ")", "[", "]", "{", "}",
];

/// What textbooks and word processors print for some of the signs.
const OTHER_SPELLINGS: [(&str, &str); 10] = [
    (":=", "="),
    ("<>", "!="),
    ("←", "="),
    ("→", "->"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("×", "*"),
    ("−", "-"),
    ("–", "-"),
];

fn run_length(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|character| !belongs(character)).unwrap_or(text.len())
}

fn tokenize(text: &str) -> Lowered<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let mut push = |kind, text, length| {
            tokens.push(Token { kind, text, at: at..at + length });
            length
        };
        let mut as_written = |kind, length| push(kind, &rest[..length], length);
        at += match first {
            '\n' | '\r' => as_written(Kind::LineEnd, 1),
            _ if first.is_whitespace() => first.len_utf8(),
            _ if first == '#' || rest.starts_with("//") => {
                run_length(rest, |character| character != '\n' && character != '\r')
            }
            '"' => {
                let length = string_length(rest)
                    .ok_or_else(|| Problem::new(at..at + 1, "this string is not closed on its line"))?;
                as_written(Kind::String, with_suffix(rest, length))
            }
            '0'..='9' => as_written(Kind::Number, with_suffix(rest, number_length(rest))),
            _ if is_name_character(first)
                && !matches!(&rest[..run_length(rest, is_name_character)], "." | "...") =>
            {
                as_written(Kind::Word, with_suffix(rest, run_length(rest, is_name_character)))
            }
            _ => {
                let mut spellings = OTHER_SPELLINGS.into_iter().chain(SIGNS.map(|sign| (sign, sign)));
                let (written, sign) =
                    spellings.find(|(written, _)| rest.starts_with(written)).ok_or_else(|| {
                        Problem::new(at..at + first.len_utf8(), format!("unexpected character {first:?}"))
                    })?;
                push(Kind::Sign, sign, written.len())
            }
        };
    }
    tokens.push(Token { kind: Kind::End, text: "", at: at..at });
    Ok(tokens)
}

/// Takes in a `~2` that follows a name.
fn with_suffix(text: &str, length: usize) -> usize {
    match text[length..]
        .strip_prefix('~')
        .map(|rest| run_length(rest, |character| character.is_ascii_digit()))
    {
        Some(digits @ 1..) => length + 1 + digits,
        _ => length,
    }
}

fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1).take_while(|&(_, byte)| byte != b'\n');
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => return Some(at + 1),
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    None
}

fn number_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        length += run_length(&text[length..], |character| character.is_ascii_alphanumeric());
        let after_exponent = text[..length].ends_with(['e', 'E']) && !text.starts_with("0x");
        match text.as_bytes()[length..] {
            [b'.', b'0'..=b'9', ..] => length += 1,
            [b'+' | b'-', b'0'..=b'9', ..] if after_exponent => length += 1,
            _ => return length,
        }
    }
}

impl Token<'_> {
    /// Whether this is the given sign, or the given keyword in any letter case.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Sign | Kind::Word) && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_digits(&self) -> bool {
        self.kind == Kind::Number && self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    pub fn can_be_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::String | Kind::Number)
    }

    /// The bytes of a string.
    pub fn unescaped(&self) -> Lowered<Vec<u8>> {
        let mut rest = &self.text.as_bytes()[1..self.text.rfind('"').unwrap_or(1)];
        let mut bytes = Vec::with_capacity(rest.len());
        loop {
            let hex = |digit: u8| char::from(digit).to_digit(16);
            let (byte, length) = match *rest {
                [] => return Ok(bytes),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', b'r', ..] => (b'\r', 2),
                [b'\\', b'0', ..] => (0, 2),
                [b'\\', same @ (b'"' | b'\'' | b'\\'), ..] => (same, 2),
                [b'\\', b'x', high, low, ..] if let Some((high, low)) = hex(high).zip(hex(low)) => {
                    ((high * 16 + low) as u8, 4)
                }
                [b'\\', ..] => {
                    return Err(Problem::new(self.at.clone(), "this string has an unknown escape"));
                }
                [plain, ..] => (plain, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }
}

pub struct Tokens<'t> {
    tokens: Vec<Token<'t>>,
    next: usize,
    pub depth: usize,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Lowered<Self> {
        Ok(Tokens { tokens: tokenize(text)?, next: 0, depth: 0 })
    }

    pub fn ahead(&self, distance: usize) -> &Token<'t> {
        &self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> &Token<'t> {
        self.ahead(0)
    }

    pub fn advance(&mut self) -> Token<'t> {
        let token = self.peek().clone();
        self.next += usize::from(token.kind != Kind::End);
        token
    }

    /// From `start` to the end of the last token taken.
    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.tokens[self.next.saturating_sub(1)].at.end.max(start)
    }

    pub fn at_statement_end(&self) -> bool {
        matches!(self.peek().kind, Kind::LineEnd | Kind::End) || self.peek().is(";") || self.peek().is("}")
    }

    /// Whether the token so far ahead is this sigil, with a name right behind it.
    pub fn has_sigil(&self, distance: usize, sigil: &str) -> bool {
        let sign = self.ahead(distance);
        let name = self.ahead(distance + 1);
        sign.is(sigil) && name.can_be_name() && sign.at.end == name.at.start
    }

    /// A word, digits or a string, as a name.
    pub fn name(&mut self, wanted: &str) -> Lowered<Named> {
        let token = self.peek().clone();
        let (written, suffix) = token.text.rsplit_once('~').filter(|_| !token.text.ends_with('"')).unzip();
        let written = written.unwrap_or(token.text);
        let name = match token.kind {
            Kind::Word => Name::new(written),
            Kind::String => Name::new(token.unescaped()?),
            Kind::Number if written.bytes().all(|byte| byte.is_ascii_digit()) => {
                Name::numbered(without_leading_zeros(written))
            }
            _ => return Err(self.expected(wanted)),
        };
        self.advance();
        Ok(Named { name: suffix.map(|number| name.with_suffix(number)).unwrap_or(name), at: token.at })
    }

    /// A word, or any name after the sigil.
    pub fn declared_name(&mut self, sigil: &str, wanted: &str) -> Lowered<Named> {
        if self.eat(sigil) || self.peek().kind == Kind::Word {
            self.name(wanted)
        } else {
            Err(self.expected(wanted))
        }
    }

    /// Goes one level deeper. The caller restores [`Tokens::depth`].
    pub fn descend(&mut self) -> Lowered<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Problem::new(
                self.peek().at.clone(),
                format!("this nests deeper than the limit of {MAX_NESTING}"),
            ));
        }
        Ok(())
    }
}

pub fn without_leading_zeros(digits: &str) -> &str {
    let trimmed = digits.trim_start_matches('0');
    if trimmed.is_empty() { "0" } else { trimmed }
}

impl Parser for Tokens<'_> {
    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.next += usize::from(found);
        found
    }

    fn expected(&self, wanted: &str) -> Problem {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the file".into(),
            Kind::LineEnd => "the end of the line".into(),
            _ => format!("`{:.60}`", token.text),
        };
        Problem::new(token.at.clone(), format!("expected {wanted}, found {found}"))
    }
}
