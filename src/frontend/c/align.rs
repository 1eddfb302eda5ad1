//! Lines up a preprocessed line with the line that a person wrote. That gives each token its true column, and
//! tells which tokens a macro made: `cc -E` keeps neither.

use rucc_base::{Interner, Symbol};
use rucc_lex::{PpToken, PpTokenKind, Punct};
use rustc_hash::FxHashMap;

/// For each macro that is defined, whether it takes arguments.
pub type Macros = FxHashMap<Symbol, bool>;

/// Where a token comes from.
#[derive(Clone, Copy)]
pub struct Spot {
    /// That of the macro's name, if one made it.
    pub column: u32,
    pub is_expanded: bool,
}

/// A token, or a macro with its arguments.
#[derive(Clone, Copy)]
struct Piece {
    token: PpToken,
    spot: Spot,
}

impl Piece {
    fn is(&self, token: &PpToken) -> bool {
        !self.spot.is_expanded && (self.token.kind, self.token.value) == (token.kind, token.value)
    }
}

/// A file of the user's.
pub struct Written {
    tokens: Vec<PpToken>,
    line_starts: Vec<u32>,
    /// The tokens that the latest macro took as arguments, which may lie on later lines.
    arguments: std::ops::Range<usize>,
}

fn nesting(token: &PpToken) -> i32 {
    match token.punct() {
        Some(Punct::LParen | Punct::LBracket | Punct::LBrace) => 1,
        Some(Punct::RParen | Punct::RBracket | Punct::RBrace) => -1,
        _ => 0,
    }
}

impl Written {
    pub fn new(mut text: Vec<u8>, names: &mut Interner) -> Written {
        text.extend(b"\n\n");
        let later = memchr::memchr_iter(b'\n', &text).map(|newline| newline as u32 + 1);
        let first = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let line_starts = std::iter::once(first).chain(later).collect();
        let tokens = rucc_lex::tokenize(&text[first as usize..], first, super::syntax::lexing(), names).0;
        Written { tokens, line_starts, arguments: 0..0 }
    }

    fn pieces(&mut self, line: u32, macros: &Macros) -> Option<Vec<Piece>> {
        let &[start, end] = self.line_starts.get(line.checked_sub(1)? as usize..)?.first_chunk()?;
        let mut at = self.tokens.partition_point(|token| token.span.lo < start);
        let mut pieces = Vec::new();
        if self.arguments.contains(&at) {
            at = self.arguments.end;
        }
        while let Some(&token) = self.tokens.get(at).filter(|token| token.span.lo < end && !token.is_eof()) {
            at += 1;
            let takes_arguments =
                token.value.filter(|_| token.kind == PpTokenKind::Ident).and_then(|name| macros.get(&name));
            let is_called = takes_arguments == Some(&true) && self.tokens[at].punct() == Some(Punct::LParen);
            if is_called {
                let mut depth = 0;
                let length = self.tokens[at..].iter().position(|token| {
                    depth += i32::from(token.punct() == Some(Punct::LParen))
                        - i32::from(token.punct() == Some(Punct::RParen));
                    depth == 0
                })?;
                self.arguments = at..at + length + 1;
                at = self.arguments.end;
            }
            let is_expanded = is_called || takes_arguments == Some(&false);
            pieces.push(Piece { token, spot: Spot { column: token.span.lo - start + 1, is_expanded } });
        }
        Some(pieces)
    }

    /// A spot for each token. What cannot be matched counts as a macro's.
    pub fn align(&mut self, line: u32, output: &[PpToken], macros: &Macros) -> Vec<Spot> {
        let pieces = self.pieces(line, macros).unwrap_or_default();
        let head = pieces.iter().zip(output).take_while(|(piece, token)| piece.is(token)).count();
        let tail = pieces[head..]
            .iter()
            .rev()
            .zip(output[head..].iter().rev())
            .take_while(|(piece, token)| piece.is(token))
            .count();
        let mut middle = &pieces[head..pieces.len() - tail];
        let mut rest = &output[head..output.len() - tail];
        let mut spots = Vec::from_iter(pieces[..head].iter().map(|piece| piece.spot));
        while !rest.is_empty() {
            let column = middle.first().or(pieces.last()).map_or(0, |piece| piece.spot.column);
            let macros = middle.iter().take_while(|piece| piece.spot.is_expanded).count();
            let run = middle[macros..].split(|piece| piece.spot.is_expanded).next().unwrap_or_default();
            // An expansion is taken to close the brackets that it opens.
            let mut depth = 0;
            let found = (0..(rest.len() + 1).saturating_sub(run.len()).min(rest.len())).find(|&at| {
                let fits = depth == 0
                    && !run.is_empty()
                    && run.iter().zip(&rest[at..]).all(|(piece, token)| piece.is(token));
                depth += nesting(&rest[at]);
                fits
            });
            let (expanded, run) = found.map_or((rest.len(), &[][..]), |at| (at, run));
            spots.extend(
                std::iter::repeat_n(Spot { column, is_expanded: true }, expanded)
                    .chain(run.iter().map(|piece| piece.spot)),
            );
            (middle, rest) = (&middle[macros + run.len()..], &rest[expanded + run.len()..]);
        }
        spots.extend(pieces[pieces.len() - tail..].iter().map(|piece| piece.spot));
        spots
    }
}
