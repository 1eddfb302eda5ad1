//! A symbol as a field of a record's text. It ends at a comma or the record's closing bracket, unless it
//! is quoted.

use std::borrow::Cow;

/// Quoted if `always`, or if it would not read back otherwise.
pub fn write(symbol: &str, close: char, always: bool) -> Cow<'_, str> {
    if always
        || symbol.contains([',', close])
        || symbol.starts_with(|first: char| first == '"' || first.is_whitespace())
    {
        format!("\"{}\"", symbol.replace('\\', "\\\\").replace('"', "\\\"")).into()
    } else {
        symbol.into()
    }
}

/// Takes it from the start of `rest`.
pub fn read<'t>(rest: &mut &'t str, close: char) -> Option<Cow<'t, str>> {
    let text = rest.trim_start();
    let Some(quoted) = text.strip_prefix('"') else {
        let (symbol, after) = text.split_at(text.find([',', close])?);
        *rest = after;
        return Some(symbol.into());
    };
    let mut symbol = String::new();
    let mut characters = quoted.chars();
    loop {
        match characters.next()? {
            '"' => break,
            '\\' => symbol.extend(characters.next()),
            plain => symbol.push(plain),
        }
    }
    *rest = characters.as_str();
    Some(symbol.into())
}
