//! The direction and interference matrices, and the shape of what each pointer reaches.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::aligned;
use super::listing::{Function, View};

pub fn matrices(view: &View, function: &Function, out: &mut dyn Write) -> io::Result<()> {
    if !view.has("shape") {
        return Ok(());
    }
    // In TAC text any variable may be a pointer, which says little of a function that treats none as one.
    let uses_memory =
        |id| ["load", "store", "allocation"].iter().any(|fact| !view.rows_with(fact, 0, id).is_empty());
    let allocates = |id| view.rows_with("shape", 0, id).iter().any(|row| row[2] != "Cycle");
    if !function.statements().any(|id| uses_memory(id) || allocates(id)) {
        return Ok(());
    }
    if !view.rows_with("coarse_function", 0, &function.id).is_empty() {
        writeln!(
            out,
            "\nThe function or its program is too large to follow calls in, so they count as unknown code."
        )?;
    }
    for statement in function.statements() {
        let shapes = view.rows_with("shape", 0, statement);
        if shapes.is_empty() {
            continue;
        }
        writeln!(out, "\nHeap after {} │ {}", function.short(statement), view.text_of(statement))?;
        let relations = ["direction", "interference"].map(|relation| view.rows_with(relation, 0, statement));
        let [direction, interference] = relations
            .each_ref()
            .map(|rows| rows.iter().map(|row| (&row[1], &row[2])).collect::<FxHashSet<_>>());
        let names = shapes.iter().map(|row| function.short(&row[1])).join("\t");
        aligned(out, |out| {
            writeln!(out, "  D\t{names}\t \tI\t{names}\t \tshape")?;
            shapes.iter().try_for_each(|row| {
                let cells = |pairs: &FxHashSet<_>| {
                    shapes
                        .iter()
                        .map(|other| if pairs.contains(&(&row[1], &other[1])) { "1" } else { "·" })
                        .join("\t")
                };
                let name = function.short(&row[1]);
                let causes = view.rows_with("shape_cause", 0, statement);
                let cause = causes.iter().find(|cause| cause[1] == row[1]).map(|cause| {
                    let place = view
                        .rows_with("location", 0, &cause[2])
                        .iter()
                        .map(|at| format!(" at {}:{}", at[1], at[2]))
                        .join("");
                    format!(", by {}{}", view.text_of(&cause[2]), super::printable(&place))
                });
                writeln!(
                    out,
                    "  {name}\t{}\t \t{name}\t{}\t \t{}{}",
                    cells(&direction),
                    cells(&interference),
                    row[2],
                    cause.unwrap_or_default()
                )
            })
        })?;
    }
    Ok(())
}
