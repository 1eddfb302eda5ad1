//! Where a graph's nodes and edges go. dugong puts the nodes into layers, and says where each edge passes a layer.
//! It aims the ends of an edge at the centres of nodes, through their neighbours, so the curves are made here.

use std::fmt::Write;

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, LabelPos, NodeLabel, WorkControl, WorkError};
use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

pub const MARGIN: f64 = 12.0;

/// In dugong's units of work. SQLite's largest function takes 8 million.
const BUDGET: usize = 80_000_000;

/// How often edges may pass a layer, in all. Each time costs memory before the budget is asked.
const MOST_PASSES: usize = 200_000;

/// How far an edge to its own node stands out, and how far one runs straight at its ends.
const LOOP: f64 = 24.0;
const STUB: f64 = 7.0;

/// x and y, or a width and a height.
pub type Place = [f64; 2];

pub struct Layout {
    pub size: Place,
    pub centres: Vec<Place>,
    pub routes: Vec<Route>,
}

pub struct Route {
    /// As SVG writes one.
    pub path: String,
    pub label: Place,
}

struct Budget(usize);

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.0.checked_sub(units).map(|left| self.0 = left).ok_or(WorkError::Interrupted)
    }
}

/// For each node its place in reverse postorder, from those that no edge leads to. Edges against it close cycles.
fn order(count: usize, links: &[([usize; 2], Place)]) -> Vec<usize> {
    let mut graph = DiGraphMap::<usize, ()>::from_edges(links.iter().map(|&([from, to], _)| (from, to)));
    (0..count).for_each(|node| _ = graph.add_node(node));
    let has_parent =
        |&node: &usize| graph.neighbors_directed(node, petgraph::Incoming).any(|other| other != node);
    let mut search = DfsPostOrder::empty(&graph);
    let mut places = vec![0; count];
    let mut next = count;
    for start in (0..count).sorted_by_key(has_parent) {
        search.move_to(start);
        while let Some(node) = search.next(&graph) {
            next -= 1;
            places[node] = next;
        }
    }
    places
}

/// Through the points, running along the layers' direction at each.
fn curve(points: &[Place], turned: impl Fn(Place) -> Place) -> String {
    let text = |point: Place| turned(point).map(|each| each.round() as i64).iter().join(" ");
    let is_level = |a: &Place, b: &Place| (a[0] - b[0]).abs() < 0.5;
    let mut path = format!("M{}", text(points[0]));
    for (at, (from, to)) in points.iter().tuple_windows().enumerate() {
        let middle = (from[1] + to[1]) / 2.0;
        if !is_level(from, to) {
            _ = write!(path, "C{} {} {}", text([from[0], middle]), text([to[0], middle]), text(*to));
        } else if points.get(at + 2).is_none_or(|next| !is_level(to, next)) {
            _ = write!(path, "L{}", text(*to));
        }
    }
    path
}

impl Layout {
    /// Each link has its ends and the size of its label. `None` if it would take too long.
    pub fn of(sizes: &[Place], links: &[([usize; 2], Place)], runs_sideways: bool) -> Option<Layout> {
        // All is worked out from top to bottom, and turned at the end.
        let turned = |[x, y]: Place| if runs_sideways { [y, x] } else { [x, y] };
        let (sizes, order) = (Vec::from_iter(sizes.iter().copied().map(turned)), order(sizes.len(), links));
        let downward = |at: usize| {
            let [from, to] = links[at].0;
            if order[from] <= order[to] { [from, to] } else { [to, from] }
        };
        let (loops, others): (Vec<_>, Vec<_>) =
            (0..links.len()).partition(|&at| links[at].0[0] == links[at].0[1]);
        let mut layers = vec![0; sizes.len()];
        let ends =
            others.iter().map(|&at| downward(at)).sorted_by_key(|&[from, _]| order[from]).collect_vec();
        ends.iter().for_each(|&[from, to]| layers[to] = layers[to].max(layers[from] + 1));
        if ends.iter().map(|&[from, to]| layers[to] - layers[from]).sum::<usize>() > MOST_PASSES {
            return None;
        }
        let mut room = vec![0.0; sizes.len()];
        loops.iter().for_each(|&at| room[links[at].0[0]] = LOOP + turned(links[at].1)[0] / 2.0);

        let mut graph = Graph::new(GraphOptions { directed: true, multigraph: true, compound: false });
        let (nodesep, ranksep) = if runs_sideways { (10.0, 110.0) } else { (26.0, 40.0) };
        graph.set_graph(GraphLabel {
            nodesep,
            ranksep,
            edgesep: 12.0,
            marginx: MARGIN,
            marginy: MARGIN,
            ..GraphLabel::default()
        });
        for at in (0..sizes.len()).sorted_by_key(|&at| order[at]) {
            let width = sizes[at][0] + if runs_sideways { 1.0 } else { 2.0 } * room[at];
            let height = sizes[at][1];
            graph.set_node(at.to_string(), NodeLabel { width, height, ..NodeLabel::default() });
        }
        // The way back to a loop's header comes first, and so runs outside the others.
        for &at in others.iter().sorted_by_key(|&&at| downward(at) == links[at].0) {
            let ([from, to], [width, height]) =
                (downward(at).map(|end| end.to_string()), turned(links[at].1));
            let label =
                EdgeLabel { width, height, labelpos: LabelPos::C, weight: 1.0, ..EdgeLabel::default() };
            graph.set_edge_named(from, to, Some(at.to_string()), Some(label));
        }
        dugong::layout_controlled(&mut graph, &mut Budget(BUDGET)).ok()?;
        let centre = |at: usize| graph.node(&at.to_string()).and_then(|node| Some([node.x?, node.y?]));
        let centres: Vec<Place> = (0..sizes.len()).map(centre).collect::<Option<_>>()?;
        let mut half_depths = FxHashMap::<i64, f64>::default();
        for (centre, size) in centres.iter().zip(&sizes) {
            let half = half_depths.entry(centre[1].round() as i64).or_default();
            *half = half.max(size[1] / 2.0);
        }
        let half_depth = |y: f64| half_depths.get(&(y.round() as i64)).copied().unwrap_or(0.0);

        // Where each edge passes the layers between its ends, and the edges at the bottom and the top of each node.
        let mut passes = vec![Vec::new(); links.len()];
        let mut sides = vec![[Vec::new(), Vec::new()]; sizes.len()];
        let mut labels = vec![[0.0; 2]; links.len()];
        for &at in &others {
            let [from, to] = downward(at);
            let EdgeLabel { points, x, y, .. } =
                graph.edge(&from.to_string(), &to.to_string(), Some(&at.to_string()))?;
            passes[at] =
                Vec::from_iter(points.get(1..points.len() - 1)?.iter().map(|point| [point.x, point.y]));
            labels[at] = [x.unwrap_or(0.0), y.unwrap_or(0.0)];
            sides[from][0].push((passes[at].first()?[0], at));
            sides[to][1].push((passes[at].last()?[0], at));
        }
        let mut ports = vec![[0.0; 2]; links.len()];
        for ((node, side), edges) in (0..sizes.len()).cartesian_product(0..2).zip(sides.iter_mut().flatten())
        {
            edges.sort_by(|a, b| a.0.total_cmp(&b.0));
            let gap = ((sizes[node][0] - 10.0) / edges.len() as f64).min(28.0);
            for (place, &(toward, at)) in edges.iter().enumerate() {
                let own = centres[node][0] + gap * (place as f64 - (edges.len() - 1) as f64 / 2.0);
                ports[at][side] = if (own - toward).abs() < gap / 3.0 { toward } else { own };
            }
        }

        // dugong's bounds leave out the edges.
        let across = || passes.iter().flatten().map(|&[x, _]| x);
        let shift = MARGIN - across().fold(MARGIN, f64::min);
        let widest = across()
            .fold(graph.graph().width - MARGIN + if runs_sideways { LOOP / 2.0 } else { 0.0 }, f64::max);
        let turned = |[x, y]: Place| turned([x + shift, y]);
        let route = |at: usize| {
            let [from, to] = downward(at);
            let ([x, top], bottom, [start, end]) = (centres[from], centres[to][1], ports[at]);
            if from == to {
                let side = x + sizes[from][0] / 2.0;
                let points = [
                    [side, top + 6.0],
                    [side + LOOP, top + 14.0],
                    [side + LOOP, top - 14.0],
                    [side, top - 6.0],
                ];
                let [first, rest @ ..] = points.map(|point| turned(point).map(f64::round).iter().join(" "));
                return Route {
                    path: format!("M{first}C{}", rest.join(" ")),
                    label: turned([side + LOOP, top - 14.0]),
                };
            }
            let is_reversed = links[at].0[0] != from;
            let stubs = if is_reversed { [STUB, 0.0] } else { [0.0, STUB] };
            let mut points =
                vec![[start, top + sizes[from][1] / 2.0], [start, top + half_depth(top) + stubs[0]]];
            for &[x, y] in &passes[at] {
                points.extend([[x, y - half_depth(y)], [x, y + half_depth(y)]]);
            }
            points
                .extend([[end, bottom - half_depth(bottom) - stubs[1]], [end, bottom - sizes[to][1] / 2.0]]);
            // Between two layers an edge without a label needs no point of its own, and has more room to bend.
            let is_between = |point: &Place| passes[at].contains(point) && half_depth(point[1]) == 0.0;
            points.retain(|point| links[at].1[0] > 0.0 || !is_between(point));
            is_reversed.then(|| points.reverse());
            Route { path: curve(&points, turned), label: turned(labels[at]) }
        };
        let routes = (0..links.len()).map(route).collect();
        let size = turned([widest + MARGIN, graph.graph().height]).map(f64::ceil);
        Some(Layout { size, centres: centres.iter().copied().map(turned).collect(), routes })
    }
}
