//! Tokens of LLVM IR, read on demand from any place in the text.

use std::ops::Range;

use super::Lowered;
use crate::diagnostic::Problem;
use crate::frontend::MAX_NESTING;
use crate::frontend::tokens::Parser;
use crate::ir::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    String,
    /// A word, number or string with a colon behind it, which its text leaves out.
    Label,
    /// The next four leave out their sigils: `%`, `@`, `!` and `#`.
    Local,
    Global,
    Metadata,
    Hash,
    /// Any other character.
    Sign,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub start: usize,
    pub end: usize,
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn at(&self) -> Range<usize> {
        self.start..self.end
    }

    #[inline]
    pub fn is(&self, text: &str) -> bool {
        self.text == text && matches!(self.kind, Kind::Word | Kind::Sign)
    }

    pub fn opens(&self) -> bool {
        self.kind == Kind::Sign && matches!(self.text, "(" | "[" | "{" | "<")
    }

    pub fn closes(&self) -> bool {
        self.kind == Kind::Sign && matches!(self.text, ")" | "]" | "}" | ">")
    }

    /// The bytes of a string, or of a name in quotes.
    pub fn unescaped(&self) -> Vec<u8> {
        let mut rest = self.text.trim_matches('"').as_bytes();
        let mut bytes = Vec::with_capacity(rest.len());
        loop {
            let hex = |digit: u8| char::from(digit).to_digit(16);
            let (byte, length) = match *rest {
                [] => return bytes,
                [b'\\', b'\\', ..] => (b'\\', 2),
                [b'\\', high, low, ..] if let Some((high, low)) = hex(high).zip(hex(low)) => {
                    ((high * 16 + low) as u8, 3)
                }
                [plain, ..] => (plain, 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
    }

    /// The number of an unnamed value or block.
    pub fn number(&self) -> Option<u32> {
        self.text.starts_with(|first: char| first.is_ascii_digit()).then(|| self.text.parse().ok())?
    }

    pub fn name(&self) -> Name {
        match self.number() {
            Some(number) => Name::numbered(itoa::Buffer::new().format(number)),
            None if self.text.starts_with('"') => Name::new(self.unescaped()),
            None => Name::new(self.text),
        }
    }
}

#[derive(Clone)]
pub struct Lexer<'t> {
    pub text: &'t str,
    /// The next token.
    pub token: Token<'t>,
    depth: usize,
}

#[inline]
fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str, offset: usize) -> Self {
        let token = Token { kind: Kind::End, text: "", start: offset, end: offset, starts_line: true };
        let mut lexer = Lexer { text, token, depth: 0 };
        lexer.advance();
        lexer
    }

    /// Takes the next token.
    pub fn advance(&mut self) -> Token<'t> {
        let bytes = self.text.as_bytes();
        let mut start = self.token.end;
        let mut starts_line = false;
        while let Some(&byte) = bytes.get(start) {
            match byte {
                b' ' | b'\t' | b'\r' => start += 1,
                b'\n' => (start, starts_line) = (start + 1, true),
                b';' => start = self.line_end(start),
                b'/' if let Some(end) = self.comment_end(start) => {
                    starts_line |= bytes[start..end].contains(&b'\n');
                    start = end;
                }
                _ => break,
            }
        }
        let string_end =
            |from: usize| memchr::memchr(b'"', &bytes[from + 1..]).map(|length| from + length + 2);
        let name_end =
            |from: usize| from + bytes[from..].iter().take_while(|&&byte| is_name_byte(byte)).count();
        let (mut kind, from, mut to) = match bytes.get(start) {
            None => (Kind::End, start, start),
            Some(b'"') if let Some(end) = string_end(start) => (Kind::String, start, end),
            Some(&sigil @ (b'%' | b'@' | b'!' | b'#')) => {
                let kind = match sigil {
                    b'%' => Kind::Local,
                    b'@' => Kind::Global,
                    b'!' => Kind::Metadata,
                    _ => Kind::Hash,
                };
                let quoted = (bytes.get(start + 1) == Some(&b'"')).then(|| string_end(start + 1)).flatten();
                let mut end = quoted.unwrap_or_else(|| name_end(start + 1));
                // The name of metadata has its escapes without quotes.
                while kind == Kind::Metadata && bytes.get(end) == Some(&b'\\') {
                    end = name_end(end + 1);
                }
                (kind, start + 1, end)
            }
            Some(b'0'..=b'9' | b'-' | b'+') => {
                let end = name_end(start + 1);
                let has_exponent =
                    bytes.get(end) == Some(&b'+') && matches!(bytes[end - 1], b'e' | b'E' | b'p' | b'P');
                (Kind::Number, start, if has_exponent { name_end(end + 1) } else { end })
            }
            Some(b'u' | b's' | b'f') if bytes[start + 1..].starts_with(b"0x") => {
                (Kind::Number, start, name_end(start))
            }
            Some(&byte) if is_name_byte(byte) => (Kind::Word, start, name_end(start)),
            Some(_) => (Kind::Sign, start, self.text.ceil_char_boundary(start + 1)),
        };
        let text = &self.text[from..to];
        if matches!(kind, Kind::Word | Kind::Number | Kind::String) && bytes.get(to) == Some(&b':') {
            (kind, to) = (Kind::Label, to + 1);
        }
        std::mem::replace(&mut self.token, Token { kind, text, start, end: to, starts_line })
    }

    pub fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[from..]).map_or(self.text.len(), |length| from + length)
    }

    /// Where the `/* */` comment ends that starts here, if one does.
    fn comment_end(&self, start: usize) -> Option<usize> {
        let inside = self.text.as_bytes()[start..].strip_prefix(b"/*")?;
        Some(memchr::memmem::find(inside, b"*/").map_or(self.text.len(), |length| start + length + 4))
    }

    /// The token after the next.
    pub fn second(&self) -> Token<'t> {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.token
    }

    pub fn take(&mut self, kind: Kind, wanted: &str) -> Lowered<Token<'t>> {
        if self.token.kind == kind && !self.token.text.is_empty() {
            Ok(self.advance())
        } else {
            Err(self.expected(wanted))
        }
    }

    pub fn integer<T: std::str::FromStr>(&mut self) -> Lowered<T> {
        let value = self.token.text.parse().ok().filter(|_| self.token.kind == Kind::Number);
        let value = value.ok_or_else(|| self.expected("a whole number"))?;
        self.advance();
        Ok(value)
    }

    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth == MAX_NESTING {
            return Err(Problem::new(
                self.token.at(),
                format!("this nests deeper than the limit of {MAX_NESTING}"),
            ));
        }
        self.depth += 1;
        let result = inside(self);
        self.depth -= 1;
        result
    }

    /// Passes over one token, or over a bracket and all that it holds.
    pub fn skip_group(&mut self) -> Lowered<()> {
        let mut depth = 0;
        loop {
            if self.token.kind == Kind::End || self.token.is("\"") || self.token.closes() && depth == 0 {
                return Err(self.expected("the rest of the definition"));
            }
            let token = self.advance();
            depth = depth + usize::from(token.opens()) - usize::from(token.closes());
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Passes over a function's body, from its `{`. Says whether the body is closed.
    pub fn skip_body(&mut self) -> bool {
        let bytes = self.text.as_bytes();
        let mut at = self.token.start;
        let mut depth = 0;
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'{' => depth += 1,
                b'}' if depth == 1 => {
                    self.token.end = at + 1;
                    self.advance();
                    return true;
                }
                b'}' => depth -= 1,
                b';' => at = self.line_end(at),
                b'/' if let Some(end) = self.comment_end(at) => at = end - 1,
                b'"' => at += memchr::memchr(b'"', &bytes[at + 1..]).map_or(bytes.len(), |length| length + 1),
                _ => {}
            }
            at += 1;
        }
        false
    }
}

impl Parser for Lexer<'_> {
    #[inline]
    fn eat(&mut self, text: &str) -> bool {
        let found = self.token.is(text);
        if found {
            self.advance();
        }
        found
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Problem {
        let found = match self.token.kind {
            Kind::End => "the end of the file; it may have been cut off".into(),
            _ => format!("`{:.60}`", self.text[self.token.at()].lines().next().unwrap_or("")),
        };
        Problem::new(self.token.at(), format!("expected {wanted}, found {found}"))
    }
}
