//! How deep the syntax tree of some tokens will be. The parser, the checker and the lowering recurse along a chain
//! of operators, of `else if`s or of labels, so its length decides how much stack they need.

use rucc_diag::Span;
use rucc_lex::{Keyword, Punct, Token};

/// How many links a chain may have.
pub const MAX_CHAIN: usize = 20_000;

/// For the statements around such a chain, and the expressions within its links.
const ALLOWANCE: usize = 1_000;

/// The text within one pair of brackets, as far as it has been read. All figures are depths of a tree.
#[derive(Default)]
struct Level {
    /// Of the brackets around it.
    outer: usize,
    /// The `if`s, loops and labels around the current statement.
    statements: usize,
    /// The binary operators of the current expression, which are taken to form one chain.
    operators: usize,
    /// Of the operand being read, and of the deepest before it.
    operand: usize,
    deepest_operand: usize,
    /// The most that it has had.
    peak: usize,
    /// The `do`s that wait for their `while`, and the `?`s that wait for their `:`.
    open_loops: usize,
    open_choices: usize,
    /// Whether its commas separate the items of a list, and are no operators.
    is_list: bool,
}

impl Level {
    fn depth(&self) -> usize {
        self.statements + self.operators + self.operand.max(self.deepest_operand)
    }

    fn end_operand(&mut self) {
        self.deepest_operand = self.deepest_operand.max(std::mem::take(&mut self.operand));
    }

    fn end_expression(&mut self) {
        (self.operators, self.operand, self.deepest_operand) = (0, 0, 0);
    }

    /// The statements around it end too, unless the next token goes on with one of them.
    fn end_statement(&mut self, next: Token) {
        self.end_expression();
        match next.keyword() {
            Some(Keyword::Else) => {}
            Some(Keyword::While) if self.open_loops > 0 => {
                // The `do` has ended, and its `while` is about to be counted.
                self.open_loops -= 1;
                self.statements = self.statements.saturating_sub(2);
            }
            _ => self.statements = 0,
        }
    }

    /// Any token but a bracket.
    fn take(&mut self, token: Token, follows_operand: bool, next: Token) {
        match (token.punct(), token.keyword()) {
            (Some(Punct::Semi), _) => self.end_statement(next),
            (Some(Punct::Comma), _) if self.is_list => self.end_expression(),
            (Some(Punct::Colon), _) if self.open_choices > 0 => {
                self.open_choices -= 1;
                self.end_operand();
            }
            (Some(Punct::Colon), _) => {
                self.statements += 1;
                self.end_expression();
            }
            (Some(Punct::Dot | Punct::Arrow | Punct::PlusPlus | Punct::MinusMinus), _) => self.operand += 1,
            (Some(sign), _) if follows_operand => {
                self.open_choices += usize::from(sign == Punct::Question);
                self.operators += 1;
                self.end_operand();
            }
            (Some(_), _) | (_, Some(Keyword::Sizeof)) => self.operand += 1,
            (
                _,
                Some(word @ (Keyword::If | Keyword::While | Keyword::For | Keyword::Switch | Keyword::Do)),
            ) => {
                self.open_loops += usize::from(word == Keyword::Do);
                self.statements += 1;
                self.end_expression();
            }
            _ => {}
        }
    }
}

/// An estimate of the greatest depth, or the place at which it passes the limit.
pub fn of(tokens: &[Token]) -> Result<usize, Span> {
    let mut level = Level { is_list: true, ..Level::default() };
    let mut outer_levels = Vec::new();
    let mut previous = None::<Token>;
    let mut greatest = 0;
    for (&token, &next) in tokens.iter().zip(tokens.iter().skip(1)) {
        match token.punct() {
            Some(open @ (Punct::LParen | Punct::LBracket | Punct::LBrace)) => {
                let is_list =
                    open == Punct::LBrace && previous.is_some_and(|it| starts_list(it, level.is_list));
                let inner = Level {
                    outer: level.outer + level.statements + level.operators + 1,
                    is_list,
                    ..Level::default()
                };
                outer_levels.push(std::mem::replace(&mut level, inner));
            }
            Some(close @ (Punct::RParen | Punct::RBracket | Punct::RBrace))
                if let Some(outer) = outer_levels.pop() =>
            {
                let inner = std::mem::replace(&mut level, outer);
                level.operand = level.operand.max(inner.peak) + 1;
                level.peak = level.peak.max(level.depth());
                // A block ends its statement. After the braces of a value or a type, a sign may follow.
                if close == Punct::RBrace && next.punct().is_none_or(|sign| sign == Punct::LBrace) {
                    level.end_statement(next);
                }
            }
            _ => level.take(token, previous.is_some_and(ends_operand), next),
        }
        level.peak = level.peak.max(level.depth());
        greatest = greatest.max(level.outer + level.peak);
        if greatest > MAX_CHAIN + ALLOWANCE {
            return Err(token.span);
        }
        previous = Some(token);
    }
    Ok(greatest)
}

/// Whether a `{` after this token opens an initializer or an enumeration.
fn starts_list(token: Token, is_in_list: bool) -> bool {
    match token.punct() {
        Some(Punct::LBrace) => is_in_list,
        Some(sign) => matches!(sign, Punct::Eq | Punct::Comma),
        None => token.ident().is_some() || token.keyword() == Some(Keyword::Enum),
    }
}

fn ends_operand(token: Token) -> bool {
    let closers = [Punct::RParen, Punct::RBracket, Punct::RBrace, Punct::PlusPlus, Punct::MinusMinus];
    token.punct().map_or(token.keyword().is_none(), |sign| closers.contains(&sign))
}
