//! Runs a program in the interpreter, and holds every answer about the heap against the real one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::{Itertools, iproduct};
use taclog::analysis::{Analyzer, Focus};
use taclog::facts::Subject;
use taclog::ir::Program;
use taclog::ir::interpreter::{Site, Step};

pub const SHAPES: [&str; 3] = ["Tree", "DAG", "Cycle"];

pub fn analyzer() -> Analyzer {
    super::analyzer(
        "statement variable source_variable reported direction interference shape shape_cause connection points_to may_alias escaped allocation_site direct_call allocation_wrapper argument",
    )
}

/// By the places of statements and variables in the program.
pub struct Claims {
    pub statements: Vec<String>,
    variables: Vec<String>,
    reported: HashMap<usize, Vec<usize>>,
    /// Direction, interference and connection.
    pairs: [HashSet<[usize; 3]>; 3],
    pub shapes: HashMap<[usize; 2], usize>,
    targets: HashMap<usize, BTreeSet<String>>,
    aliases: HashSet<Vec<String>>,
    escaped: HashSet<String>,
    wrappers: Vec<String>,
    wrapper_calls: HashSet<String>,
    /// The calls of `expect_…`, each with its argument and the shape that it names.
    pub expected: Vec<([usize; 2], usize)>,
}

impl Claims {
    pub fn of(analyzer: &Analyzer, program: &Program) -> Claims {
        let answers = analyzer.run(Subject::Program(program.clone()), Focus::default()).unwrap();
        let rows = |relation: &str| answers.rows(relation).unwrap().into_iter();
        let ids = |relation| Vec::from_iter(rows(relation).map(|mut row| row.remove(0)));
        let (statements, variables) = (ids("statement"), ids("variable"));
        let place: HashMap<&String, usize> =
            statements.iter().zip(0..).chain(variables.iter().zip(0..)).collect();
        let mut targets =
            HashMap::from_iter(ids("source_variable").iter().map(|id| (place[id], BTreeSet::new())));
        rows("points_to")
            .for_each(|row| _ = targets.get_mut(&place[&row[0]]).unwrap().insert(row[1].clone()));
        let (wrappers, arguments) = (
            ids("allocation_wrapper"),
            HashMap::<_, _>::from_iter(rows("argument").map(|row| (row[0].clone(), row[2].clone()))),
        );
        let expected = |row: Vec<String>| {
            let shape =
                SHAPES.iter().position(|shape| row[1] == format!("expect_{}", shape.to_lowercase()))?;
            Some(([place[&row[0]], *place.get(&arguments[&row[0]])?], shape))
        };
        Claims {
            reported: rows("reported").map(|row| (place[&row[0]], place[&row[1]])).into_group_map(),
            pairs: ["direction", "interference", "connection"]
                .map(|relation| rows(relation).map(|row| [0, 1, 2].map(|at| place[&row[at]])).collect()),
            shapes: rows("shape")
                .map(|row| {
                    (
                        [place[&row[0]], place[&row[1]]],
                        SHAPES.iter().position(|&each| each == row[2]).unwrap(),
                    )
                })
                .collect(),
            targets,
            aliases: rows("may_alias").collect(),
            escaped: ids("escaped").into_iter().collect(),
            wrapper_calls: rows("direct_call")
                .filter(|row| wrappers.contains(&row[1]))
                .map(|mut row| row.remove(0))
                .collect(),
            expected: rows("direct_call").filter_map(expected).collect(),
            wrappers: wrappers.clone(),
            statements: statements.clone(),
            variables: variables.clone(),
        }
    }

    fn covers(&self, variable: usize, site: &Site) -> bool {
        let Some(targets) = self.targets.get(&variable) else { return true };
        let name = match site {
            Site::Global(name) => Some(name.to_string()),
            Site::Slot(function, name) => Some(format!("{function}&{name}")),
            Site::Heap(at) | Site::Stack(at) => self.statements.get(*at).cloned(),
        };
        // What a wrapper makes is named after the wrapper's caller, which the interpreter does not note.
        let is_wrapped = name
            .as_ref()
            .is_some_and(|name| self.wrappers.iter().any(|wrapper| name.starts_with(&format!("{wrapper}:"))))
            && self.wrapper_calls.iter().any(|call| {
                targets.contains(call) || targets.contains("unknown") && self.escaped.contains(call)
            });
        is_wrapped
            || name.as_ref().is_some_and(|name| targets.contains(name))
            || targets.contains("unknown")
                && name.is_none_or(|name| self.escaped.contains(&name) || name.starts_with("mystery"))
    }

    /// Notes the real shapes, or says which answer is contradicted.
    pub fn check(&self, step: &Step, seen: &mut BTreeMap<[usize; 2], usize>) -> Result<(), String> {
        let (at, mut links) = (step.statement, Links { step, known: HashMap::new() });
        let held = self
            .reported
            .get(&at)
            .into_iter()
            .flatten()
            .filter_map(|&variable| Some((variable, step.object(step.variable(variable)?)?)));
        let held = Vec::from_iter(
            held.map(|(variable, (object, site))| (variable, object, site, links.reach(object))),
        );
        let wrong = |what: &str, variables: &[usize]| {
            Err(format!(
                "{what} of {} after {}",
                variables.iter().map(|&each| &self.variables[each]).join(", "),
                self.statements[at]
            ))
        };
        for (p, _, site, reached) in &held {
            let shape = links.shape(reached);
            if self.shapes.get(&[at, *p]) < Some(&shape) {
                return wrong(SHAPES[shape], &[*p]);
            }
            if !self.covers(*p, site) {
                return wrong(&format!("points-to {site:?}"), &[*p]);
            }
            seen.entry([at, *p]).and_modify(|worst| *worst = shape.max(*worst)).or_insert(shape);
        }
        let parts =
            step.objects().flat_map(|from| Vec::from_iter(links.of(from).iter().map(|&to| (from, to))));
        let mut structures =
            petgraph::unionfind::UnionFind::new(step.objects().last().map_or(0, |last| last + 1));
        parts.for_each(|(from, to)| _ = structures.union(from, to));
        for ((p, own, _, from_p), (q, object, _, from_q)) in iproduct!(&held, &held) {
            let actual =
                [from_p.contains(object), !from_p.is_disjoint(from_q), structures.equiv(*own, *object)];
            if let Some(relation) =
                (0..3).find(|&relation| actual[relation] && !self.pairs[relation].contains(&[at, *p, *q]))
            {
                return wrong(["direction", "interference", "connection"][relation], &[*p, *q]);
            }
            let are_named = p != q && self.targets.contains_key(p) && self.targets.contains_key(q);
            if own == object
                && are_named
                && !self.aliases.contains(&[p, q].map(|&each| self.variables[each].clone())[..])
            {
                return wrong("aliasing", &[*p, *q]);
            }
        }
        Ok(())
    }
}

struct Links<'a> {
    step: &'a Step<'a>,
    known: HashMap<usize, Vec<usize>>,
}

impl Links<'_> {
    fn of(&mut self, object: usize) -> &[usize] {
        let step = self.step;
        self.known.entry(object).or_insert_with(|| {
            step.pointers_in(object).into_iter().map(|address| step.object(address).unwrap().0).collect()
        })
    }

    fn reach(&mut self, start: usize) -> BTreeSet<usize> {
        let (mut seen, mut waiting) = (BTreeSet::from([start]), vec![start]);
        while let Some(object) = waiting.pop() {
            waiting.extend(self.of(object).iter().filter(|&&next| seen.insert(next)));
        }
        seen
    }

    fn shape(&mut self, reached: &BTreeSet<usize>) -> usize {
        let links = Vec::from_iter(
            reached.iter().flat_map(|&from| Vec::from_iter(self.of(from).iter().map(|&to| (from, to)))),
        );
        let is_cyclic = || {
            petgraph::algo::is_cyclic_directed(&petgraph::graphmap::DiGraphMap::<usize, ()>::from_edges(
                &links,
            ))
        };
        if links.len() < reached.len() { 0 } else { 1 + usize::from(is_cyclic()) }
    }
}

/// For a program of `tests/shapes`: what is claimed is what is expected, and is the worst that really happens.
pub fn assert_exact_shapes(analyzer: &Analyzer, program: &Program, name: &str) {
    let (claims, mut seen) = (Claims::of(analyzer, program), BTreeMap::new());
    assert_eq!(
        program.interpret(100_000, 0, |step| claims.check(step, &mut seen).unwrap()).1,
        Ok(0),
        "{name}"
    );
    assert!(claims.expected.len() >= 4);
    let wrong = claims
        .expected
        .iter()
        .filter(|(at, shape)| [claims.shapes.get(at), seen.get(at)] != [Some(shape); 2]);
    let wrong = Vec::from_iter(
        wrong.map(|(at, shape)| (&claims.statements[at[0]], shape, claims.shapes.get(at), seen.get(at))),
    );
    assert!(wrong.is_empty(), "{name}: statement, expected, claimed, real: {wrong:?}");
}
