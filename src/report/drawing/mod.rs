//! Control flow, dominators, calls and the heap as graphs, and graphs as text, DOT or SVG.

mod dot;
mod layout;
pub(super) mod svg;

use std::io::{self, Write};

use indexmap::IndexSet;
use itertools::Itertools;

pub(super) use svg::ARROWHEAD;

use super::code::{Code, Function, Heap};
use super::printable;
use crate::analysis::Answers;
use crate::diagnostic::{Error, Result};

/// What can be drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Picture {
    /// Each function's blocks.
    Cfg,
    /// Each function's dominator tree.
    Domtree,
    /// Which function may call which.
    Callgraph,
    /// The pointers at each return.
    Heap,
}

impl Picture {
    /// What it is drawn from.
    pub fn relations(self) -> &'static [&'static str] {
        match self {
            Picture::Cfg => &["entry", "edge", "branch", "statement_text"],
            Picture::Domtree => &["entry", "idom"],
            Picture::Callgraph => &["call_graph"],
            Picture::Heap => &["shape", "direction", "interference", "statement_text"],
        }
    }
}

/// How graphs are written.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum GraphFormat {
    /// For the terminal
    Text,
    /// For Graphviz
    Dot,
    /// A picture
    Svg,
}

#[derive(Default)]
pub(super) struct Graph {
    title: String,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    runs_sideways: bool,
}

struct Node {
    heading: String,
    lines: Vec<String>,
    look: Look,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Look {
    Plain,
    /// Entry and Exit.
    End,
    /// A function that has no body.
    Outside,
    Tree,
    Dag,
    Cycle,
}

struct Edge {
    ends: [usize; 2],
    label: &'static str,
    /// Otherwise it is dashed, and goes both ways.
    is_arrow: bool,
}

impl Look {
    fn fill(self) -> &'static str {
        match self {
            Look::Plain | Look::Outside => "#ffffff",
            Look::End => "#e6e9ef",
            Look::Tree => "#d9f2df",
            Look::Dag => "#fdf0c8",
            Look::Cycle => "#fbdcdc",
        }
    }
}

impl Graph {
    fn titled(title: &str) -> Graph {
        Graph { title: printable(title), ..Graph::default() }
    }

    fn node<'a>(&mut self, heading: &str, lines: impl IntoIterator<Item = &'a str>, look: Look) -> usize {
        self.nodes.push(Node {
            heading: printable(heading),
            lines: lines.into_iter().map(printable).collect(),
            look,
        });
        self.nodes.len() - 1
    }

    fn arrow(&mut self, from: usize, to: usize, label: &'static str) {
        self.edges.push(Edge { ends: [from, to], label, is_arrow: true });
    }

    /// The nodes are the blocks in order, and then Entry and Exit.
    pub(super) fn cfg(function: &Function, shows_statements: bool) -> Graph {
        let mut graph = Graph::titled(function.id);
        for block in &function.blocks {
            let statements =
                function.statements[block.statements.clone()].iter().filter(|_| shows_statements);
            graph.node(block.name, statements.map(|statement| statement.text), Look::Plain);
        }
        let [entry, exit] = ["Entry", "Exit"].map(|name| graph.node(name, [], Look::End));
        for (at, block) in function.blocks.iter().enumerate() {
            block.is_entry.then(|| graph.arrow(entry, at, ""));
            block.successors.iter().for_each(|&(to, label)| graph.arrow(at, to, label));
            block.successors.is_empty().then(|| graph.arrow(at, exit, ""));
        }
        graph
    }

    fn domtree(function: &Function) -> Graph {
        let mut graph = Graph::titled(function.id);
        let blocks = &function.blocks;
        let reachable = IndexSet::<usize>::from_iter(
            blocks.iter().positions(|block| block.is_entry || block.parent.is_some()),
        );
        for &at in &reachable {
            let node = graph.node(blocks[at].name, [], Look::Plain);
            blocks[at]
                .parent
                .iter()
                .filter_map(|parent| reachable.get_index_of(parent))
                .for_each(|parent| graph.arrow(parent, node, ""));
        }
        graph
    }

    /// Of the calls from and to its functions.
    fn callgraph(code: &Code, has_body: impl Fn(&str) -> bool) -> Graph {
        let mut graph = Graph { runs_sideways: true, ..Graph::titled("calls") };
        let mut names = IndexSet::<&str>::from_iter(code.functions.iter().map(|function| function.id));
        let calls =
            code.rows::<2>("call_graph").into_iter().map(|call| call.map(|function| code.text(function)));
        for call in calls.filter(|call| call.iter().any(|name| names.contains(name))).collect_vec() {
            let [caller, callee] = call.map(|name| names.insert_full(name).0);
            graph.arrow(caller, callee, "");
        }
        names.iter().for_each(|name| {
            _ = graph.node(name, [], if has_body(name) { Look::Plain } else { Look::Outside })
        });
        graph
    }

    fn heap(function: &Function, Heap { statement, pointers }: &Heap) -> Graph {
        let statement = &function.statements[*statement];
        let mut graph = Graph::titled(&format!("{}:{}, {}", function.id, statement.name, statement.text));
        for pointer in pointers {
            let look = [("Tree", Look::Tree), ("DAG", Look::Dag)]
                .into_iter()
                .find(|(name, _)| *name == pointer.shape);
            graph.node(
                function.variables[pointer.variable].name,
                [pointer.shape],
                look.map_or(Look::Cycle, |(_, look)| look),
            );
        }
        let reaches = |p: usize, q: usize| pointers[p].direction.as_bytes()[q] == b'1';
        for (p, q) in (0..pointers.len()).cartesian_product(0..pointers.len()).filter(|(p, q)| p != q) {
            if reaches(p, q) {
                graph.arrow(p, q, "D");
            } else if p < q && !reaches(q, p) && pointers[p].interference.as_bytes()[q] == b'1' {
                graph.edges.push(Edge { ends: [p, q], label: "I", is_arrow: false });
            }
        }
        graph
    }

    fn as_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let leaving = self.edges.iter().into_group_map_by(|edge| (edge.ends[0], edge.is_arrow));
        writeln!(out, "{}", self.title)?;
        for (at, node) in self.nodes.iter().enumerate() {
            write!(
                out,
                "  {}{}",
                node.heading,
                node.lines.iter().format_with("", |line, put| put(&format_args!(" ({line})")))
            )?;
            for (sign, edges) in [("→", true), ("meets", false)]
                .iter()
                .filter_map(|&(sign, is_arrow)| Some((sign, leaving.get(&(at, is_arrow))?)))
            {
                write!(
                    out,
                    " {sign} {}",
                    edges.iter().map(|edge| &self.nodes[edge.ends[1]].heading).format(", ")
                )?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

/// Draws from answers that have the picture's relations. With a function's name, only what is about that.
pub fn draw(
    answers: &Answers,
    picture: Picture,
    format: GraphFormat,
    function: Option<&str>,
) -> Result<Vec<u8>> {
    let mut code = Code::of(answers);
    let bodies = rustc_hash::FxHashSet::from_iter(code.functions.iter().map(|function| function.id));
    if let Some(name) = function {
        let names =
            code.rows::<2>("function").into_iter().map(|row| row.map(|own| code.text(own))).collect_vec();
        let mut is_chosen = crate::ir::functions_called(name, &names)?.into_iter();
        code.functions.retain(|_| is_chosen.next() == Some(true));
    }
    let functions = code.functions.iter();
    let graphs: Vec<Graph> = match picture {
        Picture::Cfg => functions.map(|function| Graph::cfg(function, true)).collect(),
        Picture::Domtree => functions.map(Graph::domtree).collect(),
        Picture::Callgraph => vec![Graph::callgraph(&code, |name| bodies.contains(name))],
        Picture::Heap => functions
            .flat_map(|function| {
                let returns = function
                    .heaps
                    .iter()
                    .filter(|heap| function.statements[heap.statement].opcode == "return");
                returns.map(move |heap| Graph::heap(function, heap))
            })
            .collect(),
    };
    if graphs.is_empty() {
        let cause = if picture == Picture::Heap {
            "no function returns with a pointer that may be other than null"
        } else {
            "there is no function"
        };
        return Err(Error::new(format_args!("there is nothing to draw: {cause}")));
    }
    let mut out = Vec::new();
    match format {
        GraphFormat::Text => graphs.iter().try_for_each(|graph| graph.as_text(&mut out)),
        GraphFormat::Dot => dot::write(&graphs, &mut out),
        GraphFormat::Svg => return svg::document(&graphs).map(String::into_bytes),
    }
    .expect("memory takes what is written");
    Ok(out)
}
