//! Completes commands, files and relations at the prompt, and hints at a relation's columns.

use std::borrow::Cow;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::Validator;
use rustyline::{Context, Helper};

use super::prompt::COMMANDS;

/// Each relation with its columns.
pub struct Vocabulary(pub Vec<(String, Vec<String>)>);

/// The name at the end of the text.
fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(|each: char| each.is_ascii_alphanumeric() || "_.?".contains(each)).len()..]
}

impl Completer for Vocabulary {
    type Candidate = Pair;

    fn complete(&self, line: &str, at: usize, context: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = &line[..at];
        let word = last_word(&line[..at]);
        if typed.starts_with(":load ") {
            return FilenameCompleter::new().complete(line, at, context);
        }
        let pair = |name: &str, ending: &str| Pair {
            display: name.to_owned(),
            replacement: format!("{name}{ending}"),
        };
        if typed.strip_prefix(':') == Some(word) {
            return Ok((
                0,
                COMMANDS.iter().filter(|name| name.starts_with(typed)).map(|name| pair(name, " ")).collect(),
            ));
        }
        // The parts of components are many, and are offered once their instance is named.
        let fits = |name: &&String| name.strip_prefix(word).is_some_and(|rest| !rest.contains('.'));
        Ok((
            at - word.len(),
            self.0.iter().map(|(name, _)| name).filter(fits).map(|name| pair(name, "(")).collect(),
        ))
    }
}

impl Hinter for Vocabulary {
    type Hint = String;

    fn hint(&self, line: &str, at: usize, _: &Context) -> Option<String> {
        let name = last_word(line.strip_suffix('(').filter(|_| at == line.len())?);
        self.0.iter().find(|(own, _)| own == name).map(|(_, columns)| format!("{})", columns.join(", ")))
    }
}

impl Highlighter for Vocabulary {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        let dim = clap::builder::styling::Style::new().dimmed();
        format!("{dim}{hint}{dim:#}").into()
    }
}

impl Validator for Vocabulary {}

impl Helper for Vocabulary {}
