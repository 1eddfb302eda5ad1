//! Graphs as SVG.

use std::fmt::Write;

use rayon::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::layout::{Layout, MARGIN, Place};
use super::{Graph, Look, Node};
use crate::diagnostic::{Error, Result};

/// Of a character and of a line, at 12 pixels.
const WIDTH: f64 = 7.25;
const HEIGHT: f64 = 16.0;

const MOST_CHARACTERS: usize = 80;

pub const ARROWHEAD: &str = r#"<defs><marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></defs>"#;

const STYLE: &str = "text{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace;fill:#1c2330;white-space:pre}\
    .heading,.label{text-anchor:middle}.heading,.title{font-weight:bold}.title{font-size:14px}\
    .label{fill:#566074;stroke:#fff;stroke-width:4;paint-order:stroke}\
    .node rect{stroke:#566074}.edge{fill:none;stroke:#566074}marker path{fill:#566074}\
    .arrow{marker-end:url(#tip)}.dashed,.outside rect{stroke-dasharray:4 3}";

struct Figure {
    width: f64,
    height: f64,
    elements: String,
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The control characters are gone already, and XML has no way to write the last two either.
fn escaped(text: &str) -> String {
    shortened(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn size(Node { heading, lines, .. }: &Node) -> Place {
    let characters = lines.iter().chain([heading]).map(|line| shortened(line).width()).fold(3, usize::max);
    [(characters as f64 * WIDTH).ceil() + 20.0, (lines.len() + 1) as f64 * HEIGHT + 10.0]
}

fn figure(graph: &Graph) -> Result<Figure> {
    let sizes = Vec::from_iter(graph.nodes.iter().map(size));
    let label_size =
        |label: &str| if label.is_empty() { [0.0; 2] } else { [label.len() as f64 * WIDTH, 12.0] };
    let links = Vec::from_iter(graph.edges.iter().map(|edge| (edge.ends, label_size(edge.label))));
    let Layout { size: [width, height], centres, routes } = Layout::of(&sizes, &links, graph.runs_sideways).ok_or_else(|| {
        Error::new(format_args!(
            "the graph of {}, with {} nodes and {} edges, is too large to lay out; try --function or --format dot",
            graph.title,
            sizes.len(),
            links.len()
        ))
    })?;
    let mut elements = String::new();
    for (edge, route) in graph.edges.iter().zip(&routes) {
        _ = writeln!(
            elements,
            r#"<path class="edge {}" d="{}"/>"#,
            if edge.is_arrow { "arrow" } else { "dashed" },
            route.path
        );
    }
    for (edge, route) in graph.edges.iter().zip(&routes).filter(|(edge, _)| !edge.label.is_empty()) {
        _ = writeln!(
            elements,
            r#"<text class="label" x="{:.0}" y="{:.0}">{}</text>"#,
            route.label[0],
            route.label[1] + 4.0,
            edge.label
        );
    }
    for (Node { heading, lines, look }, [width, height], [x, y]) in
        itertools::izip!(&graph.nodes, sizes, centres)
    {
        let radius = if *look == Look::End { 13 } else { 4 };
        let fill = look.fill();
        _ = write!(
            elements,
            r#"<g class="node {look}" transform="translate({:.0} {:.0})">"#,
            x - width / 2.0,
            y - height / 2.0
        );
        _ = write!(elements, r#"<rect width="{width}" height="{height}" rx="{radius}" fill="{fill}"/>"#);
        _ = write!(
            elements,
            r#"<text class="heading" x="{}" y="17">{}</text>"#,
            width / 2.0,
            escaped(heading)
        );
        for (row, line) in lines.iter().enumerate() {
            _ = write!(
                elements,
                r#"<text x="10" y="{}">{}</text>"#,
                17.0 + (row + 1) as f64 * HEIGHT,
                escaped(line)
            );
        }
        elements += "</g>\n";
    }
    Ok(Figure { width, height, elements })
}

fn framed(width: f64, height: f64, content: &str) -> String {
    let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size}>\n{ARROWHEAD}\n{content}</svg>\n")
}

/// For a page, which brings the style.
pub fn bare(graph: &Graph) -> Result<String> {
    figure(graph).map(|Figure { width, height, elements }| framed(width, height, &elements))
}

/// The graphs one below the other, each under its title.
pub fn document(graphs: &[Graph]) -> Result<String> {
    let figures: Vec<Result<Figure>> = graphs.par_iter().map(figure).collect();
    let mut content =
        format!("<style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    let mut widest = 0.0f64;
    let mut top = 0.0;
    for (graph, figure) in graphs.iter().zip(figures) {
        let Figure { width, height, elements } = figure?;
        top += 28.0;
        _ = writeln!(
            content,
            r#"<text class="title" x="{MARGIN}" y="{}">{}</text>"#,
            top - 4.0,
            escaped(&graph.title)
        );
        _ = writeln!(content, "<g transform=\"translate(0 {top})\">\n{elements}</g>");
        let title = (shortened(&graph.title).width() as f64 * WIDTH * 14.0 / 12.0).ceil() + 2.0 * MARGIN;
        (widest, top) = (widest.max(width).max(title), top + height);
    }
    Ok(framed(widest, top, &content))
}
