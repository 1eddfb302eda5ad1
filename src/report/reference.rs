//! Describes the shipped rules: a short list for the terminal, and the reference of all public relations.

use std::io::{self, Write};

use itertools::Itertools;

use super::aligned;
use crate::analysis::catalog::{self, ANALYSES, FOLDERS, RuleFile, SCHEMA, SUPPORT};
use crate::datalog::{Program, RelationId};

/// The shipped analyses with their outputs, and the other rule files.
pub fn catalog(rules: &Program, out: &mut dyn Write) -> io::Result<()> {
    for file in ANALYSES {
        writeln!(out, "{}\n  {}", file.name, file.question())?;
        for id in file.outputs(rules) {
            writeln!(out, "    {}({})", rules.name_of(id), rules.column_names(id).join(", "))?;
        }
    }
    writeln!(out, "\nThe analyses build on these files:")?;
    aligned(out, |out| {
        let mut files = std::iter::once(&SCHEMA).chain(SUPPORT);
        files.try_for_each(|file| writeln!(out, "  {}\t{}", file.name, file.question()))
    })?;
    writeln!(out, "\n`taclog rules NAME` prints a file, with its private relations too.")?;
    writeln!(out, "`taclog rules --reference` describes the public ones, which your rules can use.")
}

/// The text of `docs/relations.md`, from the comments that stand above the declarations.
pub fn reference(rules: &Program, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{}", include_str!("reference-opening.md"))?;

    writeln!(out, "\n## Facts")?;
    let section =
        |&id: &RelationId| lines_above(rules, &SCHEMA, id).find_map(|line| line.strip_prefix("// ---- "));
    for (title, relations) in &SCHEMA.relations(rules).into_iter().chunk_by(section) {
        writeln!(out, "\n### {}", title.unwrap_or_default())?;
        table(rules, &SCHEMA, &relations.collect_vec(), out)?;
    }

    for (folder, topic) in FOLDERS {
        let public = |file: &'static RuleFile| {
            let relations = file.relations(rules).into_iter().filter(|&id| rules.is_public(id)).collect_vec();
            (!relations.is_empty()).then_some((file, relations))
        };
        let files = catalog::all().filter(|file| file.is_in(folder)).filter_map(public).collect_vec();
        if !files.is_empty() {
            writeln!(out, "\n## {topic}")?;
        }
        for (file, relations) in files {
            let opening = file.text().lines().map_while(|line| line.strip_prefix("// "));
            writeln!(out, "\n### [{}](../{})\n\n{}", file.name, file.path, opening.format("\n"))?;
            table(rules, file, &relations, out)?;
        }
    }
    Ok(())
}

/// The lines before a relation's `.decl`, the nearest first.
fn lines_above(rules: &Program, file: &RuleFile, id: RelationId) -> impl Iterator<Item = &'static str> {
    file.text()[..rules.declared_at(id).start as usize].lines().rev().skip(1)
}

fn table(rules: &Program, file: &RuleFile, relations: &[RelationId], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n| Relation | Meaning |\n|---|---|")?;
    for &id in relations {
        let comment = lines_above(rules, file, id).map_while(|line| line.strip_prefix("// ")).collect_vec();
        let meaning = comment.into_iter().rev().join(" ");
        let columns = rules
            .columns_of(id)
            .iter()
            .map(|column| format!("{}: {}", column.name, column.type_name))
            .join(", ");
        let bold = if rules.outputs_of(id).is_empty() { "" } else { "**" };
        writeln!(out, "| {bold}`{}({columns})`{bold} | {meaning} |", rules.name_of(id))?;
    }
    Ok(())
}
