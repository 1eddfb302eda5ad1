//! The fast path for fact files. It reads delimited integers and symbols on all threads, as long as every row is
//! well formed. Anything unusual is left to the general reader in `read.rs`, which also reports the errors.

use rayon::prelude::*;

use super::Format;
use crate::datalog::value::context::Context;
use crate::datalog::value::number::FIRST_INTERNED;
use crate::datalog::value::{Column, Kind, Value};

/// About how many bytes a thread takes at a time.
const PIECE: usize = 1 << 16;

#[derive(Default)]
struct Piece<'t> {
    /// With zeros for the symbols, which are in `texts`.
    values: Vec<Value>,
    texts: Vec<&'t str>,
}

/// The tuples, one after another in each list. Symbols get their numbers column by column in the order of
/// `symbol_order`, or without one row by row.
pub fn tuples(
    text: &str,
    format: &Format,
    columns: &[Column],
    symbol_order: Option<&[usize]>,
    context: &mut Context,
) -> Option<Vec<Vec<Value>>> {
    let &[delimiter] = format.delimiter.as_bytes() else { return None };
    let is_simple = |column: &Column| matches!(column.kind, Kind::Number | Kind::Unsigned | Kind::Symbol);
    if !columns.iter().all(is_simple)
        || !delimiter.is_ascii_punctuation() && delimiter != b'\t'
        || delimiter == b'-'
        || format.rfc4180 && text.contains('"')
    {
        return None;
    }
    let line_end = |text: &str, from: usize| {
        text.as_bytes()
            .get(from..)
            .and_then(|rest| memchr::memchr(b'\n', rest))
            .map_or(text.len(), |at| from + at + 1)
    };
    let (header, mut rest) = text.split_at(if format.headers { line_end(text, 0) } else { 0 });
    if format.headers && (header.trim().is_empty() || header.trim_end().contains('\r')) {
        return None;
    }
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let part;
        (part, rest) = rest.split_at(line_end(rest, PIECE));
        parts.push(part);
    }
    let kinds = Vec::from_iter(columns.iter().map(|column| column.kind));
    let mut pieces: Vec<Piece> =
        parts.into_par_iter().map(|part| rows(part, delimiter, &kinds)).collect::<Option<_>>()?;
    // Among 64-bit words, only the small ones are their own values.
    if context.is_wide()
        && pieces.iter().flat_map(|piece| &piece.values).any(|&value| value >= FIRST_INTERNED)
    {
        return None;
    }

    let symbols = &mut context.symbols;
    let places = Vec::from_iter((0..kinds.len()).filter(|&column| kinds[column] == Kind::Symbol));
    let passes: Vec<Vec<usize>> = match symbol_order {
        Some(order) => {
            order.iter().filter_map(|column| Some(vec![places.binary_search(column).ok()?])).collect()
        }
        None => vec![(0..places.len()).collect()],
    };
    for pass in passes.iter().filter(|pass| !pass.is_empty()) {
        for wave in pieces.chunks_mut(8) {
            let rows = wave.iter().flat_map(|piece| piece.texts.chunks_exact(places.len()));
            let mut numbers = symbols
                .intern_all(&Vec::from_iter(rows.flat_map(|row| pass.iter().map(|&at| row[at]))))
                .into_iter();
            for tuple in wave.iter_mut().flat_map(|piece| piece.values.chunks_exact_mut(kinds.len())) {
                pass.iter().zip(&mut numbers).for_each(|(&at, number)| tuple[places[at]] = number);
            }
        }
    }
    Some(pieces.into_iter().map(|piece| piece.values).collect())
}

fn rows<'t>(text: &'t str, delimiter: u8, kinds: &[Kind]) -> Option<Piece<'t>> {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut piece = Piece::default();
    let lines = memchr::memchr_iter(b'\n', bytes).count() + 1;
    piece.values.reserve_exact(lines * kinds.len());
    piece.texts.reserve_exact(lines * kinds.iter().filter(|&&kind| kind == Kind::Symbol).count());
    while at < bytes.len() {
        for (column, &kind) in kinds.iter().enumerate() {
            let start = at;
            if kind == Kind::Symbol {
                at += memchr::memchr3(delimiter, b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at);
                if kinds.len() == 1 && text[start..at].trim().is_empty() {
                    return None;
                }
                piece.texts.push(&text[start..at]);
                piece.values.push(0);
            } else {
                let is_negative = bytes.get(at) == Some(&b'-') && kind == Kind::Number;
                at += usize::from(is_negative);
                let first = at;
                let mut number = 0i64;
                while let Some(digit @ 0..=9) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')) {
                    (number, at) = (number.wrapping_mul(10).wrapping_add(digit.into()), at + 1);
                }
                let most = if kind == Kind::Number {
                    i64::from(i32::MAX) + i64::from(is_negative)
                } else {
                    u32::MAX.into()
                };
                if !(1..=10).contains(&(at - first)) || number > most {
                    return None;
                }
                piece.values.push(if is_negative { -number } else { number } as Value);
            }
            at += match (&bytes[at..], column + 1 == kinds.len()) {
                (&[next, ..], false) if next == delimiter => 1,
                ([b'\n', ..], true) => 1,
                ([b'\r', b'\n', ..], true) => 2,
                ([], true) => 0,
                _ => return None,
            };
        }
    }
    Some(piece)
}
