//! Each function with what is known of its parts, which refer to each other by position. The listing, drawings and
//! the page are made from it. What has not been computed is empty.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::Answers;
use crate::datalog::io::Listing;
use crate::datalog::program::Layer;
use crate::datalog::value::Value;

#[derive(Default, Serialize)]
pub struct Function<'a> {
    pub id: &'a str,
    pub blocks: Vec<Block<'a>>,
    pub statements: Vec<Statement<'a>>,
    pub variables: Vec<Variable<'a>>,
    pub heaps: Vec<Heap<'a>>,
    /// Whether its calls count as unknown code in `heaps`.
    pub is_coarse: bool,
}

#[derive(Default, Serialize)]
pub struct Block<'a> {
    pub name: &'a str,
    pub statements: Range<usize>,
    /// Each with what the jump calls it, which may be nothing.
    #[serde(skip)]
    pub successors: Vec<(usize, &'static str)>,
    #[serde(skip)]
    pub is_entry: bool,
    /// In the dominator tree.
    pub parent: Option<usize>,
    #[serde(skip)]
    pub sets: Sets,
}

#[derive(Default)]
pub struct Sets {
    /// Statements, on the way in and on the way out.
    pub reaching: [Vec<usize>; 2],
    /// Variables, likewise.
    pub live: [Vec<usize>; 2],
    pub frontier: Vec<usize>,
    /// Variables: pruned, semi-pruned, minimal and maximal.
    pub phis: [Vec<usize>; 4],
}

#[derive(Default, Serialize)]
pub struct Statement<'a> {
    pub name: &'a str,
    pub text: &'a str,
    #[serde(skip)]
    pub opcode: &'a str,
    #[serde(skip)]
    pub file: &'a str,
    /// From 1, or 0 if it is not known.
    pub line: u32,
    pub defs: Vec<usize>,
    pub uses: Vec<usize>,
    /// The statements that may read what it assigns.
    pub readers: Vec<usize>,
    /// The statements that may have assigned what it reads, each with the variable.
    #[serde(skip)]
    pub sources: Vec<(usize, usize)>,
}

#[derive(Serialize)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// The statements after which it is live, each run as its first and its last.
    pub live: Vec<[usize; 2]>,
}

/// The heap after a statement.
#[derive(Serialize)]
pub struct Heap<'a> {
    pub statement: usize,
    pub pointers: Vec<Pointer<'a>>,
}

#[derive(Serialize)]
pub struct Pointer<'a> {
    pub variable: usize,
    pub shape: &'a str,
    /// The id of a statement.
    pub cause: Option<&'a str>,
    /// A `1` or a `0` for each pointer.
    pub direction: String,
    pub interference: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Function,
    Block,
    Statement,
    Variable,
}

pub struct Code<'a> {
    answers: &'a Answers<'a>,
    pub listing: Listing<'a>,
    pub functions: Vec<Function<'a>>,
    /// By symbol.
    places: Vec<Option<(Sort, u32, u32)>>,
}

impl<'a> Code<'a> {
    pub fn of(answers: &'a Answers<'a>) -> Self {
        let listing = Listing::new(&answers.database);
        let places = vec![None; answers.database.symbols().len()];
        let mut code = Code { answers, listing, functions: Vec::new(), places };
        code.declare();
        code.add_flow();
        code.add_heaps();
        code
    }

    /// Fills the blocks' [`Sets`] and the statements' sources, which only the listing shows.
    pub fn with_sets(mut self) -> Self {
        let mut fill = |relation, set: &dyn Fn(&mut Sets) -> &mut Vec<usize>| {
            self.each(relation, |function, [block, member], [_, _]| {
                set(&mut function.blocks[block].sets).push(member)
            })
        };
        for (side, [reaching, live]) in
            [["reaches_in", "live_in"], ["reaches_out", "live_out"]].into_iter().enumerate()
        {
            fill(reaching, &|sets| &mut sets.reaching[side]);
            fill(live, &|sets| &mut sets.live[side]);
        }
        for (style, relation) in
            ["phi", "phi_semi_pruned", "phi_minimal", "phi_maximal"].into_iter().enumerate()
        {
            fill(relation, &|sets| &mut sets.phis[style]);
        }
        fill("frontier", &|sets| &mut sets.frontier);
        self.each("def_use", |function, [at, reader, variable], [_, _, _]| {
            function.statements[reader].sources.push((at, variable))
        });
        self
    }

    /// Whether the analysis was asked for.
    pub fn has(&self, analysis: &str) -> bool {
        self.answers.analyzer.analyses.iter().any(|file| file.name == analysis)
    }

    /// By id, the statements that cause a shape. They may lie outside the one function that was asked for.
    pub fn causes(&self) -> FxHashMap<&'a str, Statement<'a>> {
        let ids = self.rows("shape_cause").into_iter().map(|[_, _, cause]| self.text(cause));
        let mut causes = FxHashMap::from_iter(ids.map(|id| (id, Statement::default())));
        for [id, text] in self.rows("statement_text") {
            causes.entry(self.text(id)).and_modify(|cause| cause.text = self.text(text));
        }
        for [id, file, line, _] in self.rows("location") {
            causes
                .entry(self.text(id))
                .and_modify(|cause| (cause.file, cause.line) = (self.text(file), line));
        }
        causes
    }

    pub fn text(&self, symbol: Value) -> &'a str {
        self.answers.database.symbols().get(symbol)
    }

    /// What the id names: in which function, and which of its parts of that sort.
    pub fn place(&self, symbol: Value) -> Option<(Sort, usize, usize)> {
        self.places
            .get(symbol as usize)?
            .map(|(sort, function, part)| (sort, function as usize, part as usize))
    }

    /// The rows of a shipped relation, in order.
    pub fn rows<const N: usize>(&self, relation: &str) -> Vec<[Value; N]> {
        let mut rows = Vec::new();
        let id = self.answers.database.program.relation_in(Layer::Library, relation);
        for id in id.into_iter().filter(|&id| self.answers.database.size(id) > 0) {
            _ = self.listing.for_each_tuple(id, |tuple| tuple.try_into().map(|row| rows.push(row)));
        }
        rows
    }

    /// Visits the rows whose first `PARTS` columns are parts of one function, with the positions of those.
    fn each<const PARTS: usize, const N: usize>(
        &mut self,
        relation: &str,
        mut visit: impl FnMut(&mut Function<'a>, [usize; PARTS], [Value; N]),
    ) {
        for row in self.rows::<N>(relation) {
            let places: [_; PARTS] = std::array::from_fn(|column| self.place(row[column]));
            if let Ok(Some(function)) =
                places.iter().map(|place| place.map(|(_, function, _)| function)).all_equal_value()
            {
                visit(
                    &mut self.functions[function],
                    places.map(|place| place.map_or(0, |(.., part)| part)),
                    row,
                );
            }
        }
    }

    fn declare(&mut self) {
        for [id, _] in self.rows("function") {
            self.places[id as usize] = Some((Sort::Function, self.functions.len() as u32, 0));
            self.functions.push(Function { id: self.text(id), ..Function::default() });
        }
        let [blocks, variables] = ["block", "variable"]
            .map(|fact| self.rows::<3>(fact).into_iter().map(|[id, owner, _]| [id, owner, 0, 0]));
        let mut statements = self.rows::<4>("statement");
        let order = FxHashMap::from_iter(blocks.clone().map(|[id, ..]| id).zip(0..));
        statements.sort_by_key(|&[_, block, ordinal, _]| (order.get(&block).copied(), ordinal));
        let all = itertools::chain!(
            blocks.map(|row| (Sort::Block, row)),
            variables.map(|row| (Sort::Variable, row)),
            statements.into_iter().map(|row| (Sort::Statement, row)),
        );
        for (sort, [id, owner, _, opcode]) in all {
            let Some((_, at, block)) = self.place(owner) else { continue };
            let whole = self.text(id);
            let opcode = self.text(opcode);
            let function = &mut self.functions[at];
            let name = whole.strip_prefix(function.id).and_then(|rest| rest.get(1..)).unwrap_or(whole);
            let count = match sort {
                Sort::Variable => {
                    function.variables.push(Variable { name, live: Vec::new() });
                    function.variables.len()
                }
                Sort::Statement => {
                    let own = &mut function.blocks[block].statements;
                    let next = function.statements.len();
                    *own = if own.start == own.end { next } else { own.start }..next + 1;
                    function.statements.push(Statement { name, opcode, ..Statement::default() });
                    next + 1
                }
                _ => {
                    function.blocks.push(Block { name, ..Block::default() });
                    function.blocks.len()
                }
            };
            self.places[id as usize] = Some((sort, at as u32, count as u32 - 1));
        }
    }

    fn add_flow(&mut self) {
        let symbols = self.answers.database.symbols();
        self.each("statement_text", |function, [at], [_, text]| {
            function.statements[at].text = symbols.get(text)
        });
        self.each("location", |function, [at], [_, file, line, _]| {
            (function.statements[at].file, function.statements[at].line) = (symbols.get(file), line)
        });
        self.each("entry", |function, [_, block], [_, _]| function.blocks[block].is_entry = true);
        self.each("edge", |function, [from, to], [_, _]| function.blocks[from].successors.push((to, "")));
        let targets = self
            .rows::<3>("branch")
            .into_iter()
            .filter_map(|[jump, ordinal, target]| Some((self.place(jump)?, ordinal, self.place(target)?.2)));
        let blocks = FxHashMap::from_iter(self.functions.iter().enumerate().flat_map(|(at, function)| {
            function
                .blocks
                .iter()
                .enumerate()
                .filter_map(move |(block, own)| Some(((at, own.statements.clone().last()?), block)))
        }));
        for ((_, at, jump), ordinal, target) in targets.collect_vec() {
            let function = &mut self.functions[at];
            let name = match (function.statements[jump].opcode, ordinal) {
                ("if", 0) => "true",
                ("if", _) => "false",
                ("switch", 0) => "default",
                ("call", 1) => "throws",
                _ => continue,
            };
            let mut successors = blocks
                .get(&(at, jump))
                .map(|&block| &mut function.blocks[block].successors)
                .into_iter()
                .flatten();
            // Both ways of a test may lead to one block.
            successors
                .find(|(to, _)| *to == target)
                .into_iter()
                .for_each(|(_, own)| *own = if own.is_empty() { name } else { "" });
        }
        self.each("idom", |function, [block, parent], [_, _]| function.blocks[block].parent = Some(parent));
        self.each("def", |function, [at, variable], [_, _]| function.statements[at].defs.push(variable));
        self.each("use", |function, [at, variable], [_, _]| function.statements[at].uses.push(variable));
        self.each("def_use", |function, [at, reader], [_, _, _]| {
            function.statements[at].readers.push(reader)
        });
        self.each("live_after", |function, [at, variable], [_, _]| {
            let live = &mut function.variables[variable].live;
            match live.last_mut() {
                Some([_, last]) if *last + 1 == at => *last = at,
                _ => live.push([at, at]),
            }
        });
    }

    fn add_heaps(&mut self) {
        let symbols = self.answers.database.symbols();
        self.each("coarse_function", |function, [_], [_]| function.is_coarse = true);
        self.each("shape", |function, [statement, variable], [_, _, shape]| {
            if function.heaps.last().is_none_or(|heap| heap.statement != statement) {
                function.heaps.push(Heap { statement, pointers: Vec::new() });
            }
            let (direction, interference) = Default::default();
            let pointer =
                Pointer { variable, shape: symbols.get(shape), cause: None, direction, interference };
            function.heaps.last_mut().expect("one was added").pointers.push(pointer);
        });
        for function in &mut self.functions {
            // In TAC text any variable may be a pointer, which says little of a function that treats none as one.
            let uses_memory =
                function.statements.iter().any(|each| ["load", "store", "new"].contains(&each.opcode));
            if !uses_memory
                && function.heaps.iter().flat_map(|heap| &heap.pointers).all(|each| each.shape == "Cycle")
            {
                function.heaps.clear();
            }
            function.heaps.sort_by_key(|heap| heap.statement);
            for Heap { pointers, .. } in &mut function.heaps {
                pointers.sort_by_key(|pointer| pointer.variable);
                let none = "0".repeat(pointers.len());
                pointers
                    .iter_mut()
                    .for_each(|each| (each.direction, each.interference) = (none.clone(), none.clone()));
            }
        }
        self.each("shape_cause", |function, [at, p], [_, _, cause]| {
            function
                .pair(at, p, p)
                .into_iter()
                .for_each(|(pointer, _)| pointer.cause = Some(symbols.get(cause)))
        });
        self.each("direction", |function, [at, p, q], [_, _, _]| {
            function
                .pair(at, p, q)
                .into_iter()
                .for_each(|(pointer, q)| pointer.direction.replace_range(q..=q, "1"))
        });
        self.each("interference", |function, [at, p, q], [_, _, _]| {
            function
                .pair(at, p, q)
                .into_iter()
                .for_each(|(pointer, q)| pointer.interference.replace_range(q..=q, "1"))
        });
    }
}

impl<'a> Function<'a> {
    /// The first variable's pointer after the statement, and the position of the second's.
    fn pair(&mut self, statement: usize, p: usize, q: usize) -> Option<(&mut Pointer<'a>, usize)> {
        let heap = self.heaps.binary_search_by_key(&statement, |heap| heap.statement).ok()?;
        let pointers = &mut self.heaps[heap].pointers;
        let [p, q] =
            [p, q].map(|variable| pointers.binary_search_by_key(&variable, |each| each.variable).ok());
        Some((&mut pointers[p?], q?))
    }
}
