//! Finds the fields of an export that a spreadsheet has taken for numbers, dates or truth values, and so changed.
//!
//! An id such as `i64 1234567890123456789` or `main%true` repeats its number or name in a form that no spreadsheet
//! touches, so the two can be compared.

use super::Fact;
use crate::ir::Type;

/// The field at that place of a row, as `taclog facts` wrote it.
#[inline]
pub fn as_exported<'t>(fact: Fact, fields: &[&'t str], place: usize) -> Result<&'t str, String> {
    let id = fields[0];
    let field = fields[place];
    let within_function = |sign: char| id.strip_prefix(fields[1])?.strip_prefix(sign).map(without_suffix);
    let exported = match (fact, place) {
        (Fact::ConstantNumber, 1) => return number(id, field),
        (Fact::Block, 2) => within_function('/'),
        (Fact::Variable, 2) => within_function('%'),
        (Fact::Slot, 2) => within_function('&'),
        (Fact::Function | Fact::GlobalVariable, 1) => Some(without_suffix(id)),
        _ => None,
    };
    match exported {
        Some(name) if name != field && looks_converted(field) => Err(changed(field, name)),
        _ => Ok(field),
    }
}

/// A second of one name has `~2` in its id.
fn without_suffix(name: &str) -> &str {
    name.rsplit_once('~').filter(|_| !name.ends_with('"')).map_or(name, |(name, _)| name)
}

/// As `1.00E+05`, `01-Mar`, `Mar-01` and `TRUE` do.
fn looks_converted(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
        || name.contains('-')
        || name == "TRUE"
        || name == "FALSE"
}

fn number<'t>(id: &'t str, field: &'t str) -> Result<&'t str, String> {
    let typed = id.split_once(' ').and_then(|(ty, digits)| Some((ty.parse::<Type>().ok()?, digits)));
    let Some((ty, digits)) = typed.filter(|&(_, digits)| digits != field) else { return Ok(field) };
    // A float loses nothing when `1.0` becomes `1`, or `0.5` becomes `0,5`.
    let is_float = matches!(ty, Type::Float(_)) || digits.contains('.');
    let values = digits.parse::<f64>().ok().zip(field.replace(',', ".").parse::<f64>().ok());
    if is_float && values.is_some_and(|(exported, found)| exported == found) {
        return Ok(digits);
    }
    Err(changed(field, digits))
}

fn changed(field: &str, exported: &str) -> String {
    format!(
        "{field:?} should be {exported:?}, as its id says; a spreadsheet may have changed it, so open the file \
         with every column as text, or export again"
    )
}
