//! Graphs in Graphviz's language, each a cluster of one digraph.

use std::io::{self, Write};

use itertools::Itertools;

use super::{Edge, Graph, Look, Node};

/// In a label, a backslash starts an escape and an ampersand an entity.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

pub fn write(graphs: &[Graph], out: &mut dyn Write) -> io::Result<()> {
    let direction = if graphs.iter().any(|graph| graph.runs_sideways) { "LR" } else { "TB" };
    writeln!(out, "digraph {{\n  graph [fontname=monospace, rankdir={direction}, labeljust=l, color=gray]")?;
    writeln!(
        out,
        "  node [fontname=monospace, shape=box, style=\"rounded,filled\"]\n  edge [fontname=monospace]"
    )?;
    for (number, graph) in graphs.iter().enumerate() {
        writeln!(out, "  subgraph cluster_{number} {{\n    label=\"{}\"", escaped(&graph.title))?;
        for (at, Node { heading, lines, look }) in graph.nodes.iter().enumerate() {
            let lines = lines.iter().map(|line| format!("{}\\l", escaped(line))).join("");
            let gap = if lines.is_empty() { "" } else { "\\n" };
            let fill = look.fill();
            let form = match look {
                Look::End => ", shape=ellipse",
                Look::Outside => ", style=\"rounded,dashed\"",
                _ => "",
            };
            writeln!(
                out,
                "    n{number}_{at} [label=\"{}{gap}{lines}\", fillcolor=\"{fill}\"{form}]",
                escaped(heading)
            )?;
        }
        for Edge { ends: [from, to], label, is_arrow } in &graph.edges {
            let attributes = match (label, is_arrow) {
                (&"", _) => String::new(),
                (_, true) => format!(" [label=\"{label}\"]"),
                (_, false) => format!(" [label=\"{label}\", dir=none, style=dashed]"),
            };
            writeln!(out, "    n{number}_{from} -> n{number}_{to}{attributes}")?;
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}
