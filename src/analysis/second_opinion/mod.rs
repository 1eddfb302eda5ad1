//! The shipped analyses on Ascent, from code that `taclog compile` made of `rules/`. Tuples go to and fro as
//! text, so the two engines share nothing but the facts and the rules.

mod dataflow;
// It takes a minute to compile, and no unit test runs it.
#[cfg(not(test))]
mod heap;

use crate::datalog::emit::support::tables::Tables;
use crate::datalog::{Database, RelationId};
use crate::diagnostic::{Error, Result};

/// Fills the wanted relations that have rules, from the given ones.
pub fn evaluate(database: &mut Database, given: &[RelationId], wanted: &[RelationId]) -> Result<()> {
    let mut missing: Vec<RelationId> =
        wanted.iter().copied().filter(|relation| !given.contains(relation)).collect();
    run(dataflow::run, database, given, &mut missing);
    #[cfg(not(test))]
    run(heap::run, database, given, &mut missing);
    match missing.first().map(|&relation| &database.program.relations[relation].name) {
        Some(name) => Err(Error::new(format_args!(
            "Ascent gives only facts and the outputs of the default analyses, and `{name}` is neither"
        ))),
        None => Ok(()),
    }
}

fn run<I: Default + Tables, O: Default + Tables>(
    rules: fn(I) -> O,
    database: &mut Database,
    given: &[RelationId],
    missing: &mut Vec<RelationId>,
) {
    let relations = &database.program.relations;
    let its: Vec<RelationId> =
        missing.extract_if(.., |relation| O::default().table(&relations[*relation].name).is_some()).collect();
    if its.is_empty() {
        return;
    }
    let mut inputs = I::default();
    for &relation in given {
        if let Some(table) = inputs.table(&relations[relation].name) {
            for row in database.rows_as_text(relation) {
                table
                    .add(&Vec::from_iter(row.iter().map(String::as_str)))
                    .expect("both engines have the same schema");
            }
        }
    }
    let mut outputs = rules(inputs);
    for relation in its {
        let (declaration, mut values) = (&relations[relation], Vec::new());
        for row in outputs.table(&declaration.name).expect("it is an output").rows() {
            let fields = declaration
                .columns
                .iter()
                .zip(row)
                .map(|(column, cell)| column.read_primitive(&cell.text(), database.symbols_mut()));
            values.extend(fields.map(|value| value.expect("both engines have the same schema")));
        }
        database.extend([(relation, values)]);
    }
}
