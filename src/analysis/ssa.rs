//! Static single assignment form. The rules place the φs and match uses to definitions; this hands their rows to `ir`.

use rustc_hash::FxHashMap;

use super::{Analyzer, Focus};
use crate::diagnostic::Result;
use crate::facts::{ProgramIds, Subject};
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

/// The same program in strict SSA form, without its unreachable blocks.
pub fn into_ssa(mut program: Program, style: SsaStyle) -> Result<Program> {
    let of_style = |relation: &str| format!("{}.{relation}", <&str>::from(style));
    let [placed, read, version_out] = ["placed", "read", "version_out"].map(of_style);
    let relations = ["reachable", "versioned", &placed, &read, &version_out];
    let analyzer = Analyzer::giving(relations.map(String::from).into())?;
    let mut database = analyzer.run(Subject::Program(program.clone()), Focus::default())?.database;

    // What each id names, with the position of its function.
    let mut blocks = FxHashMap::default();
    let mut variables = FxHashMap::default();
    let mut sites = FxHashMap::default();
    let ids = ProgramIds::new(&program, database.symbols_mut());
    for (function, ids) in ids.by_function(&program).enumerate() {
        sites.insert(ids.function, Site::Start);
        for (position, &id) in ids.blocks.iter().enumerate() {
            blocks.insert(id, (function, BlockId::new(position)));
            sites.insert(id, Site::Phi(BlockId::new(position)));
        }
        for (position, &id) in ids.statements.iter().enumerate() {
            sites.insert(id, Site::Statement(position));
        }
        for (position, &id) in ids.variables.iter().enumerate() {
            variables.insert(id, (function, VariableId::new(position)));
        }
    }

    let mut renamings = Vec::from_iter(program.functions.iter().map(|_| Renaming::default()));
    database.for_each(analyzer.shipped("reachable"), |row| {
        let (function, block) = blocks[&row[0]];
        renamings[function].reachable.push(block);
    });
    database.for_each(analyzer.shipped("versioned"), |row| {
        let (function, variable) = variables[&row[0]];
        renamings[function].versioned.push(variable);
    });
    database.for_each(analyzer.shipped(&placed), |row| {
        let (function, block) = blocks[&row[0]];
        renamings[function].phis.push((block, variables[&row[1]].1));
    });
    for relation in [&read, &version_out] {
        database.for_each(analyzer.shipped(relation), |row| {
            let (function, variable) = variables[&row[1]];
            renamings[function].versions.insert((sites[&row[0]], variable), sites[&row[2]]);
        });
    }
    program.functions.iter_mut().zip(renamings).for_each(|(function, renaming)| function.rename(renaming));
    Ok(program)
}
