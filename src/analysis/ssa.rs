//! Static single assignment form. The rules place the φs and match uses to definitions; this hands their rows to `ir`.

use std::collections::HashMap;

use super::{Analyzer, Focus, Request};
use crate::datalog::value::Value;
use crate::diagnostic::Result;
use crate::facts::Subject;
use crate::ir::{BlockId, Program, Renaming, Site, VariableId};

/// Where φs are placed.
#[derive(Clone, Copy, Debug, Default, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SsaStyle {
    /// Only for variables that are live there
    #[default]
    Pruned,
    /// Only for variables that are live across some block
    SemiPruned,
    /// At the iterated dominance frontiers of the definitions
    Minimal,
    /// For every variable, at every join
    Maximal,
}

/// What an id names, within its function.
#[derive(Clone, Copy)]
enum Part {
    Site(Site),
    Variable(VariableId),
}

/// The same program in strict SSA form, without its unreachable blocks.
pub fn into_ssa(mut program: Program, style: SsaStyle) -> Result<Program> {
    let name = |relation: &str| format!("{}.{relation}", <&str>::from(style));
    let only =
        vec!["reachable".into(), "versioned".into(), name("placed"), name("read"), name("version_out")];
    let analyzer = Analyzer::new(Request { only, ..Request::default() })?;
    let answers = analyzer.run(Subject::Program(program.clone()), Focus::default())?;
    let parts: HashMap<Value, (usize, Part), rustc_hash::FxBuildHasher> =
        answers.database.listed_first().iter().copied().zip(parts(&program)).collect();

    let mut renamings = Vec::from_iter(program.functions.iter().map(|_| Renaming::default()));
    for (position, &relation) in analyzer.outputs.iter().enumerate() {
        answers.database.for_each(relation, |row| {
            let renaming = &mut renamings[parts[&row[0]].0];
            let part = |column: usize| row.get(column).map(|id| parts[id].1);
            match (position, parts[&row[0]].1, part(1), part(2)) {
                (0, Part::Site(Site::Phi(block)), ..) => renaming.reachable.push(block),
                (1, Part::Variable(variable), ..) => renaming.versioned.push(variable),
                (2, Part::Site(Site::Phi(block)), Some(Part::Variable(variable)), _) => {
                    renaming.phis.push((block, variable))
                }
                (_, Part::Site(at), Some(Part::Variable(variable)), Some(Part::Site(site))) => {
                    _ = renaming.versions.insert((at, variable), site)
                }
                _ => unreachable!("the rules declare these columns"),
            }
        });
    }
    program.functions.iter_mut().zip(renamings).for_each(|(function, renaming)| function.rename(renaming));
    Ok(program)
}

/// In the order in which facts list their ids.
fn parts(program: &Program) -> impl Iterator<Item = (usize, Part)> {
    let each = |parts: fn(&crate::ir::Function) -> Vec<Part>| {
        program.functions.iter().enumerate().flat_map(move |(position, function)| {
            parts(function).into_iter().map(move |part| (position, part))
        })
    };
    itertools::chain!(
        each(|_| vec![Part::Site(Site::Start)]),
        each(|function| function
            .blocks
            .indices()
            .map(|block: BlockId| Part::Site(Site::Phi(block)))
            .collect()),
        each(|function| (0..function.statements().count())
            .map(|position| Part::Site(Site::Statement(position)))
            .collect()),
        each(|function| function.variables.indices().map(Part::Variable).collect()),
    )
}
