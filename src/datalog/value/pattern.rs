//! The regular expressions of `match`. Soufflé's are C++'s: ECMAScript with POSIX's named classes, in which
//! a brace must be a repetition.

use std::cell::RefCell;
use std::collections::HashMap;

use regress::Regex;

const CLASSES: [(&str, &str); 15] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:blank:]", r" \t"),
    ("[:cntrl:]", r"\x00-\x1f\x7f"),
    ("[:digit:]", "0-9"),
    ("[:graph:]", "!-~"),
    ("[:lower:]", "a-z"),
    ("[:print:]", " -~"),
    ("[:punct:]", r"!-/:-@\[-`{-~"),
    ("[:space:]", r" \t-\r"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
    ("[:d:]", r"\d"),
    ("[:s:]", r"\s"),
    ("[:w:]", r"\w"),
];

/// A pattern that must match a whole text.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    let translated = translate(pattern)?;
    // On its own first, or a stray `)` in it could close the group around it.
    Regex::new(&translated)
        .and_then(|_| Regex::new(&format!("^(?:{translated})$")))
        .map_err(|cause| cause.to_string())
}

fn translate(pattern: &str) -> Result<String, String> {
    let mut translated = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(first) = rest.chars().next() {
        let mut taken = &rest[..first.len_utf8()];
        let mut written = None;
        match first {
            '\\' => taken = &rest[..rest.ceil_char_boundary(2)],
            '[' if in_class => {
                (taken, written) = CLASSES
                    .iter()
                    .find(|(name, _)| rest.starts_with(name))
                    .map_or((taken, None), |&(name, members)| (name, Some(members)))
            }
            '[' | ']' => in_class = first == '[',
            '{' if !in_class => {
                let after_bounds =
                    rest[1..].trim_start_matches(|each: char| each.is_ascii_digit() || each == ',');
                if !rest[1..].starts_with(|each: char| each.is_ascii_digit())
                    || !after_bounds.starts_with('}')
                {
                    return Err("a `{` must start a repetition such as `{2,3}`".into());
                }
            }
            _ => {}
        }
        translated.push_str(written.unwrap_or(taken));
        rest = &rest[taken.len()..];
    }
    Ok(translated)
}

/// 1 if the whole text matches, 0 if not, and 2 if the pattern is malformed.
pub fn matches(pattern: &'static str, text: &str) -> i32 {
    thread_local!(static KNOWN: RefCell<HashMap<&'static str, Option<Regex>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        let regex = known.entry(pattern).or_insert_with(|| compile(pattern).ok());
        regex.as_ref().map_or(2, |regex| regex.find(text).is_some().into())
    })
}
