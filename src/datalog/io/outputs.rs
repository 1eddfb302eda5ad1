//! Carries out a program's `.output`s and `.printsize`s, with Soufflé's defaults.

use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexMap;
use itertools::Itertools;

use super::channel::Encoding;
use super::{Channel, Format, Listing};
use crate::datalog::program::{Layer, RelationId};
use crate::datalog::{Database, Program};
use crate::diagnostic::{Diagnostic, Result};
use crate::files::{Outputs, replaces_input};

impl Program {
    /// The relations that the user's rules write or print the size of.
    pub fn outputs(&self) -> Vec<RelationId> {
        let is_wanted = |&id: &RelationId| {
            let relation = &self.relations[id];
            relation.prints_size || relation.outputs.iter().any(|output| output.layer == Layer::User)
        };
        self.relations.indices().filter(is_wanted).collect()
    }

    fn output_channels(&self) -> impl Iterator<Item = (RelationId, &Channel)> {
        self.relations
            .iter_enumerated()
            .flat_map(|(id, relation)| relation.outputs.iter().map(move |output| (id, output)))
    }

    /// A database can take outputs beside its inputs, but not in place of one.
    fn check_table_is_no_input(&self, output: &Channel, path: &Path, outputs: &Outputs) -> Result<()> {
        if !outputs.is_input(path) {
            return Ok(());
        }
        let of_database = |(_, input): &(RelationId, &Channel)| {
            input.encoding == Encoding::Sqlite
                && input.file.as_deref().map(Path::file_name) == Some(path.file_name())
        };
        let tables = self.inputs().filter(of_database).collect_vec();
        match tables.iter().find(|(_, input)| input.name.eq_ignore_ascii_case(&output.name)) {
            Some((_, input)) => {
                let error =
                    Diagnostic::error(output.span, "this output would replace an input; write it elsewhere");
                Err(self.sources.error(&[error.related(input.span, "which is read here")]))
            }
            None if tables.is_empty() => Err(replaces_input(path)),
            None => Ok(()),
        }
    }
}

impl Database<'_> {
    /// Stages every `.output` that is a file, under `folder`.
    pub(crate) fn write_outputs(&self, folder: &Path, outputs: &Outputs) -> Result<()> {
        self.write_channels(self.program.output_channels().collect(), folder, outputs)
    }

    pub(crate) fn write_channels(
        &self,
        channels: Vec<(RelationId, &Channel)>,
        folder: &Path,
        outputs: &Outputs,
    ) -> Result<()> {
        let listing = Listing::new(self);
        let mut files = Vec::new();
        let mut databases = IndexMap::<_, Vec<_>>::new();
        let with_paths =
            channels.into_iter().filter_map(|(id, output)| Some((id, output.path_in(folder)?, output)));
        for (id, path, output) in with_paths.unique_by(|(id, path, output)| (*id, path.clone(), &output.name))
        {
            if output.encoding == Encoding::Sqlite {
                self.program.check_table_is_no_input(output, &path, outputs)?;
                databases.entry(path).or_default().push((id, output.name.as_str()));
            } else {
                files.push((id, path, output));
            }
        }
        listing.write_each(files, outputs, |id, output, out| {
            if !output.is_compressed {
                return listing.write_as(id, output, out);
            }
            let mut compressed = GzEncoder::new(out, Compression::default());
            listing.write_as(id, output, &mut compressed)?;
            compressed.finish().map(drop)
        })?;
        databases.iter().try_for_each(|(path, tables)| listing.write_tables(path, tables, outputs))
    }

    /// Prints every `.printsize`, and every `.output` that is no file, or with `files_too` all of them.
    pub(crate) fn print_outputs(&self, files_too: bool, out: &mut dyn Write) -> io::Result<()> {
        let listing = Listing::new(self);
        for (id, output) in
            self.program.output_channels().filter(|(_, output)| files_too || output.file.is_none())
        {
            if output.file.is_none() && output.encoding != Encoding::Delimited {
                listing.write_as(id, output, out)?;
                continue;
            }
            writeln!(out, "---------------\n{}", output.name)?;
            if output.format.headers || files_too {
                writeln!(
                    out,
                    "{}",
                    listing.columns(id).iter().map(|column| &column.name).join(&output.format.delimiter)
                )?;
            }
            writeln!(out, "===============")?;
            listing.write(id, &Format { headers: false, ..output.format.clone() }, out)?;
            writeln!(out, "===============")?;
        }
        for (id, relation) in
            self.program.relations.iter_enumerated().filter(|(_, relation)| relation.prints_size)
        {
            writeln!(out, "{}\t{}", relation.name, self.size(id))?;
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn write_as(&self, relation: RelationId, output: &Channel, out: &mut dyn Write) -> io::Result<()> {
        match output.encoding {
            Encoding::Json { has_objects } => self.write_json(relation, has_objects, out),
            Encoding::Size => writeln!(out, "{}\t{}", output.name, self.database.size(relation)),
            Encoding::Delimited | Encoding::Sqlite => self.write(relation, &output.format, out),
        }
    }
}
