//! EVM bytecode to a program. Each contract is a class. Its code is split into a dispatcher, a function for each
//! selector, and the private functions that are not copied into their callers.

mod artifact;
mod code;
mod explore;
mod functions;
mod graph;
mod hex;
mod lower;
mod opcode;
mod source_map;
mod statement;
mod word;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use self::artifact::Contract;
use self::code::Code;
use self::functions::{Functions, Role};
use self::source_map::{Locations, Text};
use crate::diagnostic::{Problem, Result, Source};
use crate::files::Project;
use crate::ir::{Claims, Class, Constant, Function, Linkage, Location, Member, Modifier, Name, Op, Program};

pub fn lower(inputs: &[Source], keeps_private: bool, project: &Project) -> Result<Program> {
    let mut program = Program::default();
    let mut names = FxHashSet::default();
    for input in inputs {
        let artifact = artifact::read(&input.text).map_err(|problem| input.error(problem))?;
        if artifact.contracts.is_empty() {
            program.warnings.push(format!("warning: {}:1: this has no code, and is left out", input.name));
        }
        let text = Text::new(input, &mut program);
        let sources = source_map::texts(artifact.sources, Path::new(&input.name), project, &mut program);
        for contract in &artifact.contracts {
            let is_identifier = |name: &&str| {
                !name.contains('.') && Name::new(name).to_string() == *name && !name.starts_with('"')
            };
            let stem = contract.name.as_deref().filter(is_identifier).unwrap_or("contract");
            let mut candidates =
                std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}_{number}")));
            let name = candidates.find(|name| names.insert(name.clone())).expect("numbers do not run out");
            let (members, functions) =
                Lifter { contract, name: &name, text: &text, sources: &sources, keeps_private }
                    .lift()
                    .into_iter()
                    .unzip::<_, _, _, Vec<_>>();
            let modifiers = vec![Modifier::Contract];
            program.classes.push(Class {
                name: Name::new(name),
                parent: None,
                interfaces: Vec::new(),
                modifiers,
                members,
            });
            program.functions.extend(functions);
        }
    }
    match inputs {
        [first, ..] if program.functions.is_empty() => Err(first.error(Problem::new(
            0..0,
            "there is no code here; an interface or an abstract contract has none",
        ))),
        _ => Ok(program),
    }
}

/// The sources into which the locations of an artifact will point.
pub fn sources(input: &Source, project: &Project) -> Vec<PathBuf> {
    let named = artifact::read(&input.text).into_iter().flat_map(|artifact| artifact.sources.into_values());
    named.filter_map(|(path, _)| source_map::find_source(&path, Path::new(&input.name), project)).collect()
}

struct Lifter<'a> {
    contract: &'a Contract,
    name: &'a str,
    text: &'a Text,
    sources: &'a BTreeMap<u64, Text>,
    keeps_private: bool,
}

impl Lifter<'_> {
    /// Creation code gives a constructor, and the functions of the code that it returns.
    fn lift(&self) -> Vec<(Member, Function)> {
        let whole = 0..self.contract.code.bytes.len();
        let mut taken = Claims::default();
        let map = self.contract.source_map.as_deref();
        let lifted = self.part(whole.clone(), map, "dispatcher", &mut Claims::default());
        let has_selectors = lifted.iter().any(|(member, _)| member.modifiers.contains(&Modifier::Public));
        match returned_code(&lifted[0].1)
            .filter(|runtime| !has_selectors && runtime.start > 0 && runtime.end <= whole.end)
        {
            Some(runtime) => [
                self.part(whole, map, "constructor", &mut taken),
                self.part(runtime, None, "dispatcher", &mut taken),
            ]
            .concat(),
            None => lifted,
        }
    }

    fn part(
        &self,
        range: Range<usize>,
        map: Option<&str>,
        start: &str,
        taken: &mut Claims,
    ) -> Vec<(Member, Function)> {
        let code = Code::of(&self.contract.code.bytes[range.clone()]);
        let places = &self.contract.code.places[range];
        let mapped = map.and_then(|map| Locations::mapped(map, &code, self.sources));
        let locations = mapped.unwrap_or_else(|| Locations::in_input(self.text, places));
        let Functions { routines, graphs } = functions::find(&code, self.keeps_private);
        let members = routines
            .iter()
            .map(|(role, routine)| self.member(*role, code.blocks[routine.entry].offset, start, taken))
            .collect_vec();
        let nowhere = self.text.location(places.first().copied().unwrap_or(0));
        let function = |number: usize| {
            let graph = &graphs[number];
            let member = &members[number];
            let location: Location = locations
                .at(code.blocks[routines[number].1.entry].offset)
                .or(locations.at(0))
                .unwrap_or(nowhere);
            let linkage = if routines[number].0 == Role::Start { Linkage::Exported } else { Linkage::Static };
            let callee = |node| {
                let number = functions::callee(graph, node).and_then(|callee| routines.get_index_of(&callee));
                members[number.expect("each callee is a function")].id.clone()
            };
            let input = lower::Input { code: &code, graph, locations: &locations, callee: &callee };
            (member.clone(), lower::lower(&Function::new(member.id.clone(), linkage, location), &input))
        };
        (0..graphs.len()).into_par_iter().map(function).collect()
    }

    fn member(&self, role: Role, offset: u32, start: &str, taken: &mut Claims) -> Member {
        let (own, known, modifier) = match role {
            Role::Start => (start.to_owned(), None, Modifier::Synthetic),
            Role::Private => (format!("private_{offset:#x}"), None, Modifier::Private),
            Role::Public(selector) => {
                (format!("{selector:#010x}"), self.contract.abi.get(&selector), Modifier::Public)
            }
        };
        let known = known.filter(|(name, _)| name.chars().all(crate::ir::is_name_character));
        let id = [self.name, &own].into_iter().chain(known.map(|(name, _)| name.as_str())).join(".");
        Member {
            id: taken.fresh(&id),
            name: Name::new(known.map_or_else(
                || if modifier == Modifier::Public { format!("public_{own}") } else { own },
                |(name, _)| name.clone(),
            )),
            parameters: Some(known.iter().flat_map(|(_, types)| types).map(Name::new).collect()),
            ty: Name::new("bytes"),
            modifiers: vec![modifier, Modifier::Static],
        }
    }
}

/// The part of its own code that the function copies and returns.
fn returned_code(function: &Function) -> Option<Range<usize>> {
    let operands_of = |name: &'static str| {
        function
            .statements()
            .filter(move |each| each.op == Op::Builtin(name.into()))
            .map(|each| &each.operands)
    };
    let number = |operand| usize::try_from(function.constant(operand).and_then(Constant::as_integer)?).ok();
    let returned = FxHashSet::from_iter(operands_of("return").map(|operands| operands[0]));
    let copies = operands_of("codecopy").filter(|operands| returned.contains(&operands[0]));
    copies
        .filter_map(|operands| {
            Some(number(operands[1])?..number(operands[1])?.checked_add(number(operands[2])?)?)
        })
        .max_by_key(Range::len)
}
