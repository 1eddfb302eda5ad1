//! Assembles the text of a generated module, formatted so that rustfmt leaves it unchanged.

use std::fmt::Write;

use index_vec::IndexVec;
use itertools::Itertools;

use super::expression::Speller;
use super::lower::Lowered;
use super::names::{Case, Names};
use super::{Target, Translation};
use crate::datalog::io::{Channel, Format};
use crate::datalog::program::{Layer, Program, RelationId};
use crate::datalog::value::functor::Functor;
use crate::datalog::value::{CompoundForm, Kind, Value};

/// The files that are copied into generated code, each with the name of its module there.
const SUPPORT: [(&str, &str); 8] = [
    ("values", include_str!("support/values.rs")),
    ("tables", include_str!("support/tables.rs")),
    ("numeral", include_str!("../value/numeral.rs")),
    ("quoting", include_str!("../value/quoting.rs")),
    ("functors", include_str!("support/functors.rs")),
    ("records", include_str!("support/records.rs")),
    ("pattern", include_str!("../value/pattern.rs")),
    ("command", include_str!("support/command.rs")),
];

/// Whatever its settings, rustfmt leaves a call or a literal alone in a line that is this short.
const SHORT_LINE: usize = 68;
const FULL_LINE: usize = 100;

pub struct Module<'a> {
    pub program: &'a Program,
    pub translation: &'a Translation,
    pub lowered: &'a Lowered,
    pub speller: Speller<'a>,
    /// What the macro calls each relation.
    pub relation_names: IndexVec<RelationId, String>,
    /// What a struct such as `Inputs` or `Outputs` calls it.
    pub field_names: IndexVec<RelationId, String>,
    pub items: Vec<String>,
}

pub fn write(program: &Program, translation: &Translation, lowered: &Lowered) -> String {
    let mut speller = Speller::new(&program.context);
    let mut fields = Names::default();
    let name_all = |names: &mut Names, case| {
        lowered
            .relations
            .iter()
            .map(|each| if each.is_needed { names.fresh(&each.name, case) } else { String::new() })
            .collect()
    };
    let field_names: IndexVec<RelationId, String> = name_all(&mut fields, Case::Snake);
    let relation_names = if translation.target == Target::Crepe {
        name_all(&mut speller.names, Case::Camel)
    } else {
        field_names.clone()
    };
    let mut module =
        Module { program, translation, lowered, speller, relation_names, field_names, items: Vec::new() };
    module.compounds();
    module.tables("Inputs", "What the rules start from.", &lowered.inputs);
    module.tables("Outputs", "What the rules give, in no particular order.", &translation.outputs);
    match translation.target {
        Target::Ascent | Target::AscentPar => super::ascent::write(&mut module),
        Target::Crepe => super::crepe::write(&mut module),
    }
    module.statics();
    if translation.has_main {
        module.main();
    }
    module.finish()
}

impl Module<'_> {
    /// An item with a longer line is laid out by hand.
    pub fn add(&mut self, comment: &str, widest: usize, code: String) {
        let comment = if comment.is_empty() { String::new() } else { format!("/// {comment}\n") };
        let is_wide = code.lines().any(|line| line.len() > widest && !line.trim_start().starts_with("///"));
        self.items.push(format!("{comment}{}{code}", if is_wide { "#[rustfmt::skip]\n" } else { "" }));
    }

    pub fn types(&self, relation: RelationId) -> impl Iterator<Item = &str> {
        self.lowered.relations[relation].kinds.iter().map(|&kind| self.speller.ty(kind))
    }

    fn compounds(&mut self) {
        for (id, compound) in self.program.context.compounds.iter_enumerated() {
            let names = &self.speller.compounds[id];
            let mut code =
                format!("support::records::compound! {{\n    support, {}({}) {{\n", names.name, names.parts);
            for (branch, variant) in compound.branches.iter().zip(&names.variants) {
                let (start, close) = match (compound.form, branch.fields.is_empty()) {
                    (CompoundForm::Record, is_empty) => (if is_empty { "[]" } else { "[" }.into(), ']'),
                    (_, is_empty) => (format!("${}{}", branch.name, if is_empty { "" } else { "(" }), ')'),
                };
                let mut field_names = Names::default();
                let fields = branch.fields.iter().map(|field| {
                    format!(
                        "{}: {}",
                        field_names.fresh(&field.name, Case::Snake),
                        self.speller.ty(field.kind)
                    )
                });
                _ = writeln!(code, "        {variant} = {start:?} {close:?} ({}),", fields.format(", "));
            }
            code += if compound.form == CompoundForm::Record {
                "        Nil = \"nil\" ']' (),\n    }\n}"
            } else {
                "    }\n}"
            };
            self.items.push(code);
        }
    }

    fn tables(&mut self, name: &str, comment: &str, relations: &[RelationId]) {
        let (mut fields, mut arms) = (String::new(), String::new());
        for &id in relations {
            let declaration = &self.program.relations[id];
            let field = &self.field_names[id];
            let columns = declaration.columns.iter().map(|column| &column.name).format(", ");
            _ = write!(
                fields,
                "\n    /// `{}({columns})`\n    pub {field}: Vec<{}>,",
                declaration.name,
                Speller::tuple(self.types(id))
            );
            _ = write!(arms, "\n            {:?} => Some(&mut self.{field}),", declaration.name);
        }
        fields += if relations.is_empty() { "" } else { "\n" };
        self.add(
            comment,
            SHORT_LINE,
            format!("#[derive(Clone, Debug, Default)]\npub struct {name} {{{fields}}}"),
        );
        let body = format!("        match name {{{arms}\n            _ => None,\n        }}");
        self.add("", FULL_LINE, format!("impl Tables for {name} {{\n    fn table(&mut self, name: &str) -> Option<&mut dyn Table> {{\n{body}\n    }}\n}}"));
    }

    pub fn needed(&self) -> impl Iterator<Item = RelationId> {
        self.lowered.relations.indices().filter(|&id| self.lowered.relations[id].is_needed)
    }

    /// An expression for the tuples that a relation starts with: the caller's, and those that the rules state.
    pub fn given_tuples(&self, source: RelationId) -> String {
        let declaration = &self.program.relations[source];
        let fact = |tuple: &[Value]| {
            let fields = declaration.columns.iter().zip(tuple);
            Speller::tuple(fields.map(|(column, &value)| self.speller.literal(column.kind, value)))
        };
        let facts = declaration.facts.chunks(declaration.stored_arity());
        let facts = facts.map(|tuple| format!("        {},\n", fact(tuple))).join("");
        let facts = if facts.is_empty() { facts } else { format!("\n{facts}    ") };
        if self.lowered.inputs.contains(&source) {
            format!("distinct(inputs.{}, &[{facts}])", self.field_names[source])
        } else {
            format!("distinct(Vec::new(), &[{facts}])")
        }
    }

    /// Adds the function `run`: the statements, and then `Outputs` with an expression for each field.
    pub fn add_run(&mut self, statements: &str, output: impl Fn(&str) -> String) {
        let mut code = format!("pub fn run(inputs: Inputs) -> Outputs {{\n{statements}    Outputs {{\n");
        for &id in self.translation.outputs.iter().sorted() {
            let field = &self.field_names[id];
            _ = writeln!(code, "        {field}: {},", output(field));
        }
        let comment = "Computes the outputs. It panics if a functor has no value, as at a division by zero.";
        self.add(comment, 0, code + "    }\n}");
    }

    fn statics(&mut self) {
        let declare = |(&(kind, _), (name, value)): (&(Kind, u32), &(String, String))| {
            format!("static {name}: LazyLock<{}> = LazyLock::new(|| {value});", self.speller.ty(kind))
        };
        let lines =
            self.speller.statics.iter().map(declare).map(|line| {
                if line.len() > FULL_LINE - 10 { format!("#[rustfmt::skip]\n{line}") } else { line }
            });
        self.items.extend(Some(lines.collect_vec().join("\n")).filter(|lines| !lines.is_empty()));
    }

    fn file(&self, id: RelationId, channel: Option<&Channel>, extension: &str) -> String {
        let declaration = &self.program.relations[id];
        let name = channel.map_or(Some(format!("{}.{extension}", declaration.name)), |channel| {
            channel.file.as_ref().map(|file| file.display().to_string())
        });
        let columns = declaration.columns.iter().map(|column| &column.name).collect_vec();
        let mut fields = format!("relation: {:?}, name: {name:?}, columns: &{columns:?}", declaration.name);
        if let Some(Format { delimiter, headers, rfc4180, .. }) =
            channel.map(|channel| &channel.format).filter(|&format| *format != Format::tabs())
        {
            _ = write!(fields, ", delimiter: {delimiter:?}, headers: {headers}, rfc4180: {rfc4180}");
        }
        // As in `taclog run`, a file with a delimiter of its own may have more columns.
        let all = || {
            channel
                .filter(|channel| channel.names_delimiter && extension == "facts")
                .map(|_| (0..columns.len()).collect())
        };
        channel
            .and_then(|channel| channel.places.clone())
            .or_else(all)
            .into_iter()
            .for_each(|places| _ = write!(fields, ", places: &{places:?}"));
        format!("            File {{ {fields}, ..File::PLAIN }},\n")
    }

    fn main(&mut self) {
        let relations = &self.program.relations;
        let mut code = String::from(
            "fn main() -> std::process::ExitCode {\n    use support::command::{Directives, File};\n    const DIRECTIVES: Directives = Directives {\n        inputs: &[\n",
        );
        for &id in &self.lowered.inputs {
            code.extend(relations[id].inputs.iter().map(|input| self.file(id, Some(input), "facts")));
            code.extend(
                self.translation.more_inputs.contains(&(id, true)).then(|| self.file(id, None, "facts")),
            );
        }
        code += "        ],\n        outputs: &[\n";
        let outputs = self.translation.outputs.iter().copied().sorted();
        for id in outputs.clone() {
            let own = relations[id].outputs.iter().filter(|output| output.layer == Layer::User).collect_vec();
            let chosen = if own.is_empty() { relations[id].outputs.iter().collect() } else { own };
            code.extend(chosen.into_iter().map(|output| self.file(id, Some(output), "csv")));
        }
        let sizes =
            outputs.filter(|&id| relations[id].prints_size).map(|id| &relations[id].name).collect_vec();
        _ = write!(
            code,
            "        ],\n        sizes: &{sizes:?},\n    }};\n    support::command::main(&DIRECTIVES, run)\n}}"
        );
        self.add("", 0, code);
    }

    fn finish(mut self) -> String {
        let Translation { target, has_main, support, .. } = self.translation;
        let has_patterns = self.lowered.rules.iter().any(|rule| rule.use_of(Functor::Match).is_some());
        let crates = [
            (*target == Target::Ascent, r#"ascent = { version = "0.8.1", default-features = false }"#),
            (*target == Target::AscentPar, r#"ascent = "0.8.1""#),
            (*target == Target::Crepe, r#"crepe = "0.2.0""#),
            (*target == Target::Crepe, r#"rustc-hash = "2.1.5""#),
            (has_patterns && support.is_none(), r#"regress = "0.12.0""#),
        ];
        let mut head = format!(
            "//! Rules for {target}, generated by `taclog compile`. They need these crates:\n//!\n//! ```toml\n//! [dependencies]\n"
        );
        head.extend(
            crates.iter().filter(|(is_needed, _)| *is_needed).map(|(_, line)| format!("//! {line}\n")),
        );
        head += "//! ```\n\n#![allow(clippy::all, unused, unused_comparisons)]\n#![allow(irrefutable_let_patterns, non_snake_case)]\n\n";
        head += if self.lowered.relations.iter().any(|relation| relation.keeps.is_some()) {
            "use ascent::Dual;\n"
        } else {
            ""
        };
        head += "use std::sync::LazyLock;\n\nuse self::support::functors;\nuse self::support::tables::distinct;\n\npub use self::support::tables::{Table, Tables};\npub use self::support::values::{Float, Symbol};";

        let is_needed = |&&(name, _): &&(&str, &str)| match name {
            "records" => !self.program.context.compounds.is_empty(),
            "pattern" => has_patterns,
            "command" => *has_main,
            _ => true,
        };
        let indented = |text: &str| {
            text.lines()
                .map(|line| if line.is_empty() { "\n".into() } else { format!("        {line}\n") })
                .join("")
        };
        let files = SUPPORT
            .iter()
            .filter(is_needed)
            .map(|(name, text)| format!("    pub mod {name} {{\n{}    }}\n", indented(text)))
            .join("\n");
        match support {
            Some(path) => head += &format!("\n\n#[rustfmt::skip]\nuse {path} as support;"),
            None => self.add(
                "What the code above builds on. It is the same for all rules.",
                0,
                format!("pub mod support {{\n{files}}}"),
            ),
        }
        format!("{head}\n\n{}\n", self.items.join("\n\n"))
    }
}
