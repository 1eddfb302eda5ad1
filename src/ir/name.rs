//! The names of functions, variables, labels and fields, in the form in which facts show them.

use std::fmt::{self, Write};

use compact_str::{CompactString, format_compact};

use crate::diagnostic::{Error, Result};

/// The input's own name, without a sigil. An odd one is quoted and escaped, so that no name holds a line
/// break or starts like a spreadsheet's formula. `~2` at the end tells it from another of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name(CompactString);

/// How often each name of a scope has been asked for.
#[derive(Default)]
pub(crate) struct Claims(rustc_hash::FxHashMap<Name, usize>);

impl Claims {
    /// The name or, if that is taken, the name with the first suffix that is free.
    pub fn claim(&mut self, wanted: Name) -> Name {
        let count = self.0.entry(wanted.clone()).or_default();
        *count += 1;
        if *count == 1 { wanted } else { wanted.with_suffix(count) }
    }

    pub fn fresh(&mut self, wanted: &str) -> Name {
        self.claim(Name::new(wanted))
    }

    pub fn has(&self, name: &Name) -> bool {
        self.0.contains_key(name)
    }
}

/// The words that mean something in TAC text, in any letter case, besides operators and types.
pub(crate) const KEYWORDS: [&str; 35] = [
    "alloca",
    "builtin",
    "call",
    "catch",
    "const",
    "default",
    "else",
    "false",
    "func",
    "global",
    "goto",
    "if",
    "iffalse",
    "iftrue",
    "let",
    "minus",
    "new",
    "null",
    "param",
    "phi",
    "φ",
    "return",
    "slot",
    "static",
    "switch",
    "then",
    "throw",
    "true",
    "twice",
    "uminus",
    "unknown",
    "unreachable",
    "var",
    "volatile",
    "weak",
];

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '$')
}

impl Name {
    /// From the characters of the name itself, with no quotes or escapes.
    pub fn new(raw: impl AsRef<[u8]>) -> Name {
        let is_plain = |text: &&str| {
            // These are how the JVM names arrays and initializers.
            let text = text.trim_end_matches("[]");
            let text = text
                .strip_suffix("<init>")
                .or(text.strip_suffix("<clinit>"))
                .map_or(text, |class| if class.is_empty() { "init" } else { class });
            text.starts_with(|first: char| is_name_character(first) && !first.is_numeric())
                && text.chars().all(|character| is_name_character(character) || character == '-')
                && text != "."
        };
        let raw = raw.as_ref();
        Name(str::from_utf8(raw).ok().filter(is_plain).map_or_else(|| quote(raw).into(), CompactString::from))
    }

    /// A name that is only digits, as LLVM's unnamed values and numbered statements have.
    pub fn numbered(number: impl fmt::Display) -> Name {
        Name(format_compact!("{number}"))
    }

    /// From a name as it is written, whose quotes and escapes stay.
    pub fn version(written: &str, number: impl fmt::Display) -> Name {
        match written.strip_suffix('"') {
            Some(open) => Name(format_compact!("{open}_{number}\"")),
            None => Name::new(format!("{written}_{number}")),
        }
    }

    pub fn with_suffix(&self, number: impl fmt::Display) -> Name {
        Name(format_compact!("{}~{number}", self.as_written()))
    }

    /// Unique in its scope.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Without the suffix that makes it unique.
    pub fn as_written(&self) -> &str {
        self.0.rsplit_once('~').filter(|_| !self.0.ends_with('"')).map_or(&self.0, |(name, _)| name)
    }
}

/// As a token of TAC text, where `-`, `<` and `[` would be signs.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = self.as_written();
        if written.contains(['-', '<', '[']) && !written.starts_with('"') {
            return write!(f, "\"{written}\"{}", &self.0[written.len()..]);
        }
        f.write_str(&self.0)
    }
}

/// Which of the functions, each an id and a name, a user means by a text. The end of a qualified name will do.
pub(crate) fn functions_called(text: &str, functions: &[[&str; 2]]) -> Result<Vec<bool>> {
    let is_exact = |function: &[&str; 2]| function.contains(&text);
    let is_end = |[_, name]: &[&str; 2]| name.strip_suffix(text).is_some_and(|rest| rest.ends_with('.'));
    if functions.iter().any(is_exact) {
        Ok(functions.iter().map(is_exact).collect())
    } else if functions.iter().any(is_end) {
        Ok(functions.iter().map(is_end).collect())
    } else {
        Err(Error::no_such_function(text, functions.iter().map(|[_, name]| *name)))
    }
}

/// Bytes as a string of TAC text.
pub(crate) fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' => text.extend(['\\', character]),
                '\n' => text.push_str("\\n"),
                '\t' => text.push_str("\\t"),
                ' '..='~' => text.push(character),
                _ if character.is_alphanumeric() => text.push(character),
                _ => escape(character.encode_utf8(&mut [0; 4]).as_bytes(), &mut text),
            }
        }
        escape(chunk.invalid(), &mut text);
    }
    text + "\""
}

fn escape(bytes: &[u8], text: &mut String) {
    bytes.iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
}
