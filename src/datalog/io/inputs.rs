//! Carries out a program's `.input`s.

use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use rayon::prelude::*;

use super::channel::Encoding;
use super::{Channel, json, read, sqlite};
use crate::datalog::program::{Layer, RelationId};
use crate::datalog::value::context::Context;
use crate::datalog::value::{Kind, Value};
use crate::datalog::{Database, Program};
use crate::diagnostic::{Diagnostic, Error, Result, Source};

impl Program {
    /// The `.input`s of the user's rules.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = (RelationId, &Channel)> {
        let relations =
            self.relations.iter_enumerated().filter(|(_, relation)| relation.layer == Layer::User);
        relations.flat_map(|(id, relation)| relation.inputs.iter().map(move |input| (id, input)))
    }

    /// The files that its `.input`s name.
    pub(crate) fn input_files(&self, folder: &Path) -> Vec<PathBuf> {
        self.inputs().filter_map(|(_, input)| input.path_in(folder)).collect()
    }
}

impl Database<'_> {
    /// Reads the `.input`s that the program's outputs need. Relative file names start from `folder`.
    pub fn read_inputs(&mut self, folder: &Path) -> Result<()> {
        self.read_inputs_for(&self.program.outputs(), folder)
    }

    /// The same for other relations.
    pub(crate) fn read_inputs_for(&mut self, wanted: &[RelationId], folder: &Path) -> Result<()> {
        let needed = self.program.needed_for(wanted);
        let unread =
            self.program.inputs().filter(|&(relation, _)| needed[relation] && !self.is_finished(relation));
        self.read_channels(unread.collect(), folder)
    }

    pub(crate) fn read_channels(&mut self, inputs: Vec<(RelationId, &Channel)>, folder: &Path) -> Result<()> {
        let program = self.program;
        let columns = |relation: RelationId| &program.relations[relation].columns;
        let is_numeric = |&(_, &(relation, input)): &(usize, &(RelationId, &Channel))| {
            input.file.is_some()
                && !program.context.is_wide()
                && columns(relation)
                    .iter()
                    .all(|column| !matches!(column.kind, Kind::Symbol | Kind::Compound(_)))
        };
        let (numeric, mut named): (Vec<_>, Vec<_>) = inputs.iter().enumerate().partition(is_numeric);
        // The values that travel in sets are numbered first, and so lie close together.
        let in_sets = (!named.is_empty() && !program.sees_numbers()).then(|| program.columns_in_sets());
        let is_in_sets =
            |relation, column| in_sets.as_ref().is_some_and(|places| places.contains(&(relation, column)));
        if named.iter().all(|(_, (_, input))| input.file.is_some()) {
            named.sort_by_key(|&(_, &(relation, _))| {
                !(0..columns(relation).len()).any(|column| is_in_sets(relation, column))
            });
        }
        let read = |(position, &(relation, input)): (usize, &(RelationId, &Channel)),
                    context: &mut Context| {
            let order = (0..columns(relation).len())
                .sorted_by_key(|&column| !is_in_sets(relation, column))
                .collect_vec();
            (
                position,
                read_channel(program, relation, input, folder, in_sets.as_ref().map(|_| &order[..]), context),
            )
        };
        // Files with symbols are read one by one, so that the numbers are the same on every run.
        let (mut loaded, apart): (Vec<_>, Vec<_>) = rayon::join(
            || named.into_iter().map(|input| read(input, &mut self.context)).collect(),
            || {
                let read_apart = |input| {
                    let mut own = Context::default();
                    (read(input, &mut own), own.warnings)
                };
                numeric.into_par_iter().with_max_len(1).map(read_apart).collect()
            },
        );
        for (file, warnings) in apart {
            loaded.push(file);
            warnings.into_inner().into_iter().flatten().for_each(|warning| self.context.warn(warning));
        }
        loaded.sort_by_key(|&(position, _)| position);
        let lists: Vec<Vec<Vec<Value>>> = loaded.into_iter().map(|(_, lists)| lists).try_collect()?;
        self.extend(
            inputs
                .iter()
                .zip(lists)
                .flat_map(|(&(relation, _), lists)| lists.into_iter().map(move |values| (relation, values))),
        );
        Ok(())
    }
}

fn read_channel(
    program: &Program,
    relation: RelationId,
    input: &Channel,
    folder: &Path,
    symbol_order: Option<&[usize]>,
    context: &mut Context,
) -> Result<Vec<Vec<Value>>> {
    let declaration = &program.relations[relation];
    let source = match input.path_in(folder) {
        Some(path) if !path.exists() => {
            let cause = format!(
                "the facts of `{}` should be in {}, which does not exist",
                declaration.name,
                path.display()
            );
            let error =
                Diagnostic::error(input.span, cause).help("`-F` names the folder that holds the fact files");
            return Err(program.sources.error(&[error]));
        }
        Some(path) if input.encoding == Encoding::Sqlite => {
            return sqlite::read(&path, &input.name, &declaration.columns, context)
                .map(|values| vec![values]);
        }
        Some(path) => read_plain_or_gzip(&path)?,
        None => Source::from_reader("<stdin>", io::stdin().lock(), 0)?,
    };
    let values = match input.encoding {
        Encoding::Json { .. } => {
            json::read(&source.text, &declaration.columns, context).map(|values| vec![values])
        }
        _ => read::tuples(&source, input, &declaration.columns, symbol_order, context),
    };
    values.map_err(|problem| source.error(problem))
}

/// As in Soufflé, a compressed file needs no option.
fn read_plain_or_gzip(path: &Path) -> Result<Source> {
    const GZIP: &[u8] = &[0x1f, 0x8b];
    let failed = |cause| Error::in_file(path, format_args!("cannot read the file: {cause}"));
    let mut file = BufReader::new(crate::files::open(path).map_err(failed)?);
    let name = path.display().to_string();
    let size = file.get_ref().metadata().map_err(failed)?.len();
    if file.fill_buf().map_err(failed)?.starts_with(GZIP) {
        Source::from_reader(&name, MultiGzDecoder::new(file), size)
    } else {
        Source::from_reader(&name, file, size)
    }
}
