//! The direction and interference matrices, and the shape of what each pointer reaches.

use std::io::{self, Write};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::code::{Code, Function, Heap, Pointer, Statement};
use super::{aligned, printable};

fn cells(row: &str) -> String {
    row.chars().map(|cell| if cell == '1' { '1' } else { '·' }).join("\t")
}

fn cause(Statement { text, file, line, .. }: &Statement) -> String {
    let place = if file.is_empty() { String::new() } else { format!(" at {file}:{line}") };
    printable(&format!(", by {text}{place}"))
}

pub fn matrices(
    code: &Code,
    function: &Function,
    causes: &FxHashMap<&str, Statement>,
    out: &mut dyn Write,
) -> io::Result<()> {
    if !code.has("shape") || function.heaps.is_empty() {
        return Ok(());
    }
    if function.is_coarse {
        writeln!(
            out,
            "\nThe function or its program is too large to follow calls in, so they count as unknown code."
        )?;
    }
    let name = |pointer: &Pointer| printable(function.variables[pointer.variable].name);
    for Heap { statement, pointers } in &function.heaps {
        let statement = &function.statements[*statement];
        writeln!(out, "\nHeap after {} │ {}", printable(statement.name), printable(statement.text))?;
        let names = pointers.iter().map(name).join("\t");
        aligned(out, |out| {
            writeln!(out, "  D\t{names}\t \tI\t{names}\t \tshape")?;
            pointers.iter().try_for_each(|pointer| {
                let name = name(pointer);
                let shape = pointer.shape;
                let direction = cells(&pointer.direction);
                let interference = cells(&pointer.interference);
                let cause = pointer.cause.and_then(|id| causes.get(id)).map(cause).unwrap_or_default();
                writeln!(out, "  {name}\t{direction}\t \t{name}\t{interference}\t \t{shape}{cause}")
            })
        })?;
    }
    Ok(())
}
