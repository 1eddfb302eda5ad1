//! `-fpack-struct`, as the `#pragma pack` that it amounts to.

use rucc_base::Interner;
use rucc_diag::Span;
use rucc_lex::{PpToken, Punct, TokenFlags};

/// Puts `#pragma pack(bytes)` before all tokens, and in place of each `#pragma pack()`, which goes back to the default.
pub fn apply_default(tokens: &mut Vec<PpToken>, bytes: u32, names: &mut Interner) {
    let text = format!("#pragma pack({bytes})\n");
    let (mut pragma, _) = rucc_lex::tokenize(text.as_bytes(), 0, super::syntax::lexing(), names);
    pragma.pop();
    pragma.iter_mut().for_each(|token| token.span = Span::empty_at(0));

    let is_reset = |line: &[PpToken]| match line {
        [hash, word, name, _, close] => {
            hash.punct() == Some(Punct::Hash)
                && [word.value, name.value] == [pragma[1].value, pragma[2].value]
                && close.punct() == Some(Punct::RParen)
        }
        _ => false,
    };
    let lines = tokens.chunk_by(|_, next| !next.flags.has(TokenFlags::START_OF_LINE));
    let changed = lines.flat_map(|line| if is_reset(line) { &pragma } else { line });
    *tokens = pragma.iter().chain(changed).copied().collect();
}
