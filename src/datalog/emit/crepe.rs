//! Writes the rules for crepe. It has no aggregates, so the program is split into stages, each a function with
//! its own invocation of the macro. A stage aggregates only relations that earlier stages have finished: plain
//! Rust computes the result for every group beforehand, and the rule looks it up.

use std::collections::BTreeSet;
use std::fmt::Write;

use index_vec::IndexVec;
use itertools::Itertools;

use super::expression::Speller;
use super::lower::Lowered;
use super::module::Module;
use super::names::Case;
use super::rule::{RuleWriter, aggregated_atom, key_columns, result_kind};
use crate::datalog::program::{Aggregate, Atom, Literal, RelationId, Rule, Term};

pub fn write(module: &mut Module) {
    let lowered = module.lowered;
    let stage_of = stages(lowered);
    let derived: BTreeSet<RelationId> = lowered.rules.iter().map(|rule| rule.head.relation).collect();

    // The relations that outlive a stage: those that are given, those that a later stage reads, and the outputs.
    let mut stored = BTreeSet::from_iter(module.translation.outputs.iter().copied());
    stored.extend(module.needed().filter(|id| !derived.contains(id)));
    for rule in &lowered.rules {
        visit_atoms(rule, |atom, _| {
            if stage_of[atom.relation] < stage_of[rule.head.relation] {
                stored.insert(atom.relation);
            }
        });
    }
    let store = module.speller.names.fresh("finished", Case::Camel);
    let mut fields = String::new();
    for &id in &stored {
        _ = writeln!(fields, "    {}: Vec<{}>,", module.field_names[id], Speller::tuple(module.types(id)));
    }
    let comment = "The relations that are handed from stage to stage.";
    module.add(comment, 0, format!("#[derive(Default)]\nstruct {store} {{\n{fields}}}"));

    let mut statements = format!("    let mut finished = {store}::default();\n");
    for id in module.needed() {
        if let Some(source) = lowered.relations[id].given {
            let tuples = module.given_tuples(source);
            _ = writeln!(statements, "    finished.{} = {tuples}.collect();", module.field_names[id]);
        }
    }
    let by_stage = lowered.rules.iter().into_group_map_by(|rule| stage_of[rule.head.relation]);
    for (number, (_, rules)) in (1..).zip(by_stage.into_iter().sorted_by_key(|&(stage, _)| stage)) {
        let body = stage(module, &rules, &stored);
        module.add("", 0, format!("fn stage_{number}(finished: &mut {store}) {{\n{body}}}"));
        _ = writeln!(statements, "    stage_{number}(&mut finished);");
    }
    module.add_run(&statements, |field| format!("finished.{field}"));
}

/// Visits the atoms of a body, and says of each whether it is aggregated.
fn visit_atoms<'a>(rule: &'a Rule, mut visit: impl FnMut(&'a Atom, bool)) {
    for literal in &rule.body {
        let is_aggregate = matches!(literal, Literal::Aggregate(_));
        literal.visit_atoms(false, &mut |atom, _| visit(atom, is_aggregate));
    }
}

/// The earliest stage of each relation: not before any that it reads, and after all that it aggregates.
fn stages(lowered: &Lowered) -> IndexVec<RelationId, usize> {
    let mut stage_of = index_vec::index_vec![0; lowered.relations.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for rule in &lowered.rules {
            visit_atoms(rule, |atom, is_aggregated| {
                let earliest = stage_of[atom.relation] + usize::from(is_aggregated);
                if stage_of[rule.head.relation] < earliest {
                    stage_of[rule.head.relation] = earliest;
                    has_changed = true;
                }
            });
        }
    }
    stage_of
}

/// The body of the function that runs these rules.
fn stage(module: &mut Module, rules: &[&Rule], stored: &BTreeSet<RelationId>) -> String {
    let derived: BTreeSet<RelationId> = rules.iter().map(|rule| rule.head.relation).collect();
    let mut read = BTreeSet::new();
    for rule in rules {
        visit_atoms(rule, |atom, is_aggregated| {
            if !is_aggregated && !derived.contains(&atom.relation) {
                read.insert(atom.relation);
            }
        });
    }
    let mut writer = RuleWriter::new(module);
    let rules_text = writer.write_all(rules.iter().copied());
    let lookups = writer.lookups;

    let mut declarations = String::new();
    let mut filling = String::new();
    let mut folding = String::new();
    for &id in read.iter().chain(&derived) {
        let role = if read.contains(&id) {
            "@input "
        } else if stored.contains(&id) {
            "@output "
        } else {
            ""
        };
        _ = writeln!(
            declarations,
            "    {role}struct {}({});",
            module.relation_names[id],
            module.types(id).join(", ")
        );
    }
    for &id in &read {
        let (tuple, value) = patterns(module, id);
        let field = &module.field_names[id];
        _ = writeln!(filling, "    rules.extend(finished.{field}.iter().map(|&{tuple}| {value}));");
    }
    for (number, (name, aggregate)) in (1..).zip(&lookups) {
        let (ty, groups) = groups(module, aggregate);
        _ = writeln!(declarations, "    @input struct {name}<'a>(&'a {ty});");
        _ = writeln!(folding, "    let groups_{number} = {groups};");
        _ = writeln!(filling, "    rules.extend([{name}(&groups_{number})]);");
    }

    let indented = |line: &str| if line.is_empty() { String::new() } else { format!("    {line}") };
    let program = (declarations + &rules_text).lines().map(indented).join("\n");
    let mut body = format!(
        "    crepe::crepe! {{\n{program}\n    }}\n{folding}    let mut rules = Crepe::new();\n{filling}"
    );
    let outputs = derived.intersection(stored).collect_vec();
    if !outputs.is_empty() {
        body += "    let derived = rules.run_with_hasher::<rustc_hash::FxBuildHasher>();\n";
    }
    for (position, &id) in outputs.into_iter().enumerate() {
        let (tuple, value) = patterns(module, id);
        let field = &module.field_names[id];
        _ = writeln!(
            body,
            "    finished.{field} = derived.{position}.into_iter().map(|{value}| {tuple}).collect();"
        );
    }
    body
}

/// A name for each column of a relation.
fn column_names(module: &Module, id: RelationId) -> Vec<char> {
    ('a'..).take(module.lowered.relations[id].kinds.len()).collect()
}

/// `(a, b)`, and the same as a struct of crepe's.
fn patterns(module: &Module, id: RelationId) -> (String, String) {
    let names = column_names(module, id);
    (Speller::tuple(&names), format!("{}({})", module.relation_names[id], names.iter().format(", ")))
}

/// The type of the `Groups` that holds an aggregate's results, and an expression that computes it.
fn groups(module: &Module, aggregate: &Aggregate) -> (String, String) {
    let atom = aggregated_atom(aggregate);
    let names = column_names(module, atom.relation);
    let types = module.types(atom.relation).collect_vec();
    let key = key_columns(aggregate, names.len());
    let key_type = Speller::tuple(key.iter().map(|&column| types[column]));
    let ty = format!("support::tables::Groups<{key_type}, {}>", module.speller.ty(result_kind(aggregate)));

    let target = atom.terms.iter().position(|&term| term != Term::Any && term == aggregate.target);
    let (value, values) = match target {
        Some(column) => (names[column].to_string(), "values.iter().map(|value| (value,))"),
        None => ("()".to_owned(), "values.iter().copied()"),
    };
    let rows = format!(
        "finished.{}.iter().map(|&{}| ({}, {value}))",
        module.field_names[atom.relation],
        Speller::tuple(&names),
        Speller::tuple(key.iter().map(|&column| names[column])),
    );
    let fold = format!("|values| functors::{}({values}).next()", aggregate.aggregator);
    (ty, format!("support::tables::Groups::new(\n        {rows},\n        {fold},\n    )"))
}
