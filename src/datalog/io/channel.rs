//! Parses and checks the options of an `.input` or `.output`.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::datalog::program::Layer;
use crate::datalog::syntax::ast::{Directive, DirectiveKind};
use crate::diagnostic::{Diagnostic, Span};

/// How tuples are written as delimited text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    pub delimiter: String,
    pub headers: bool,
    /// Whether fields can be quoted. If not, a quote is a character like any other.
    pub rfc4180: bool,
    /// Whether all but numbers are quoted, as Soufflé does it, or only what has to be.
    pub quotes_all_text: bool,
}

impl Format {
    /// Soufflé's default.
    pub fn tabs() -> Format {
        Format { delimiter: "\t".into(), headers: false, rfc4180: false, quotes_all_text: false }
    }

    pub fn csv() -> Format {
        Format { delimiter: ",".into(), headers: true, rfc4180: true, quotes_all_text: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Encoding {
    Delimited,
    /// A list of tuples, each a list or an object.
    Json {
        has_objects: bool,
    },
    Sqlite,
    /// Only the number of tuples.
    Size,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    /// `None` for standard input or output.
    pub file: Option<PathBuf>,
    /// Of the table in a database, and in the title of what is printed.
    pub name: String,
    pub encoding: Encoding,
    pub format: Format,
    /// For each column of the relation, its place in a row of the file.
    pub places: Option<Vec<usize>>,
    pub names_delimiter: bool,
    pub is_compressed: bool,
    pub has_options: bool,
    pub layer: Layer,
    pub span: Span,
}

const OPTIONS: [&str; 10] =
    ["IO", "filename", "delimiter", "headers", "rfc4180", "columns", "compress", "format", "dbname", "name"];

impl Channel {
    /// An option that Soufflé would ignore gets a warning.
    pub fn new(
        directive: &Directive,
        layer: Layer,
        arity: usize,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Channel, Box<Diagnostic>> {
        for (key, _) in directive.options.iter().filter(|(key, _)| !OPTIONS.contains(&key.text.as_str())) {
            warnings.push(
                Diagnostic::warning(key.span, format!("the unknown option `{}` is ignored", key.text))
                    .suggest(&key.text, OPTIONS),
            );
        }
        let find = |wanted: &str| directive.options.iter().rev().find(|(key, _)| key.text == wanted);
        let option = |wanted: &str| find(wanted).map(|(_, value)| value.as_str());
        let invalid = |name: &str, wanted: &str| {
            let (key, value) = find(name).expect("only a given option is wrong");
            Box::new(Diagnostic::error(key.span, format!("`{name}` must be {wanted}, not {value:?}")))
        };
        let flag = |name| {
            option(name)
                .map_or(Ok(false), |value| value.parse().map_err(|_| invalid(name, "`true` or `false`")))
        };

        let is_input = directive.kind == DirectiveKind::Input;
        let has_objects = match option("format") {
            None | Some("list") => false,
            Some("object") => true,
            _ => return Err(invalid("format", "`list` or `object`")),
        };
        let is_compressed = option("compress").is_some_and(|value| value != "false");
        let (encoding, extension) = match (option("IO").unwrap_or("file"), is_input) {
            ("file", true) => (Encoding::Delimited, Some("facts")),
            ("file", false) => (Encoding::Delimited, Some(if is_compressed { "csv.gz" } else { "csv" })),
            ("stdin", true) | ("stdout", false) => (Encoding::Delimited, None),
            ("stdoutprintsize", false) => (Encoding::Size, None),
            ("jsonfile", _) => (Encoding::Json { has_objects }, Some("json")),
            ("json", _) => (Encoding::Json { has_objects }, None),
            ("sqlite", _) => (Encoding::Sqlite, Some("sqlite")),
            _ => {
                return Err(invalid(
                    "IO",
                    &format!(
                        "`file`, `{}`, `jsonfile`, `json` or `sqlite`",
                        if is_input { "stdin" } else { "stdout" }
                    ),
                ));
            }
        };

        let rfc4180 = flag("rfc4180")?;
        let delimiter = match option("delimiter") {
            None => {
                if rfc4180 {
                    ","
                } else {
                    "\t"
                }
            }
            Some(text) if text.is_empty() || text.contains(['\n', '\r']) => {
                return Err(invalid("delimiter", "some text within a line"));
            }
            Some(text) if rfc4180 && (text.len() != 1 || text == "\"") => {
                return Err(invalid("delimiter", "one character and no quote, with `rfc4180`"));
            }
            Some(text) => text,
        };
        let places = option("columns").filter(|list| is_input && !list.is_empty()).map(|list| {
            let places: Option<Vec<usize>> = list.split(':').map(|place| place.trim().parse().ok()).collect();
            let wanted = format!("{arity} different places, counted from 0, as in \"2:0\"");
            places
                .filter(|places| places.len() == arity && places.iter().all_unique())
                .ok_or_else(|| invalid("columns", &wanted))
        });
        let name = option("name").unwrap_or(&directive.relation.text);
        let file = |extension| {
            option("filename")
                .or(option("dbname"))
                .map_or_else(|| format!("{name}.{extension}").into(), PathBuf::from)
        };
        Ok(Channel {
            file: extension.map(file),
            name: name.to_owned(),
            encoding,
            format: Format {
                delimiter: delimiter.into(),
                headers: flag("headers")?,
                rfc4180,
                quotes_all_text: rfc4180,
            },
            places: places.transpose()?,
            names_delimiter: option("delimiter").is_some(),
            is_compressed,
            has_options: !directive.options.is_empty(),
            layer,
            span: directive.relation.span,
        })
    }

    pub fn path_in(&self, folder: &Path) -> Option<PathBuf> {
        self.file.as_ref().map(|file| folder.join(file))
    }
}
