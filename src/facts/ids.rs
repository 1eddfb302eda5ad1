//! The symbols that name a program's functions, blocks, statements and variables. Ids of one sort are numbered
//! together and in the order of the program, so that a function's variables share a few words of a bit set.

use rayon::prelude::*;

use crate::datalog::value::{Symbols, Value};
use crate::ir::{Function, Op, Program};

/// The ids of a whole program.
pub struct ProgramIds {
    functions: Vec<Value>,
    blocks: Vec<Value>,
    statements: Vec<Value>,
    variables: Vec<Value>,
}

/// The ids of one function and of its parts, in the function's own order.
pub struct FunctionIds<'a> {
    pub function: Value,
    pub blocks: &'a [Value],
    pub statements: &'a [Value],
    pub variables: &'a [Value],
}

impl ProgramIds {
    /// Spells the ids and interns them. If that has been done before, it gives the same symbols again.
    pub fn new(program: &Program, symbols: &mut Symbols) -> ProgramIds {
        let spelled: Vec<[Spellings; 4]> = program.functions.par_iter().map(spell).collect();
        let [functions, blocks, statements, variables] = [0, 1, 2, 3].map(|sort| {
            symbols.intern_all(&Vec::from_iter(spelled.iter().flat_map(|sorts| sorts[sort].texts())))
        });
        ProgramIds { functions, blocks, statements, variables }
    }

    /// The ids of each function of the same program, in order.
    pub fn by_function(&self, program: &Program) -> impl Iterator<Item = FunctionIds<'_>> {
        const ENOUGH: &str = "each part of the program has an id";
        let mut blocks = &self.blocks[..];
        let mut statements = &self.statements[..];
        let mut variables = &self.variables[..];
        program.functions.iter().zip(&self.functions).map(move |(function, &id)| {
            let statement_count: usize = function.blocks.iter().map(|block| block.statements.len()).sum();
            FunctionIds {
                function: id,
                blocks: blocks.split_off(..function.blocks.len()).expect(ENOUGH),
                statements: statements.split_off(..statement_count).expect(ENOUGH),
                variables: variables.split_off(..function.variables.len()).expect(ENOUGH),
            }
        })
    }

    /// All of them, in the order in which rows are listed.
    pub fn into_list(self) -> Vec<Value> {
        [self.functions, self.blocks, self.statements, self.variables].concat()
    }
}

/// The ids of a function, of its blocks, of its statements and of its variables, as text.
fn spell(function: &Function) -> [Spellings; 4] {
    let name = function.name.as_str();
    let mut sorts = <[Spellings; 4]>::default();
    let [functions, blocks, statements, variables] = &mut sorts;
    functions.add([name, "", ""]);
    function.blocks.iter().for_each(|block| blocks.add([name, "/", block.label.as_str()]));
    let mut parameters = 0u32;
    let mut others = 0u32;
    for statement in function.statements() {
        let (mark, count) =
            if statement.op == Op::Parameter { (":arg", &mut parameters) } else { (":", &mut others) };
        *count += 1;
        statements.add([name, mark, itoa::Buffer::new().format(*count)]);
    }
    function.variables.iter().for_each(|variable| variables.add([name, "%", variable.name.as_str()]));
    sorts
}

/// Texts, one after another.
#[derive(Default)]
struct Spellings {
    text: String,
    ends: Vec<usize>,
}

impl Spellings {
    fn add(&mut self, parts: [&str; 3]) {
        self.text.extend(parts);
        self.ends.push(self.text.len());
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.ends.iter().scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end)..end]))
    }
}
