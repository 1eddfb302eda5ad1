//! The result of analyzing one program.

use std::path::Path;

use super::Analyzer;
use crate::datalog::io::{Format, Listing};
use crate::datalog::program::Layer;
use crate::datalog::{Database, Trace};
use crate::diagnostic::Result;
use crate::files::Outputs;

/// The relations that an [`Analyzer`] was asked for.
pub struct Answers<'a> {
    pub(crate) analyzer: &'a Analyzer,
    pub(crate) database: Database<'a>,
    /// Of the relations that the request names for that.
    pub traces: Vec<Trace>,
}

impl Answers<'_> {
    /// The rows of a relation in order, each with its fields as text. It is empty unless it was asked for.
    pub fn rows(&self, relation: &str) -> Option<Vec<Vec<String>>> {
        Some(self.database.rows_as_text(self.database.program.relation(relation)?))
    }

    /// What was doubtful in the inputs and the evaluation.
    pub fn warnings(&self) -> Vec<String> {
        self.database.warnings()
    }

    /// Stages `NAME.csv` for each output. An `.output` with options is written as those say.
    pub(crate) fn write(&self, folder: &Path, outputs: &Outputs) -> Result<()> {
        let csv = Format::csv();
        let mut plain = Vec::new();
        let mut chosen = Vec::new();
        for &id in &self.analyzer.outputs {
            let rules = self.database.program;
            let own = rules.outputs_of(id).iter().filter(|output| output.layer == Layer::User);
            let (with_options, others): (Vec<_>, Vec<_>) =
                own.partition(|output| output.has_options && output.file.is_some());
            if !rules.is_only_counted(id) && (with_options.is_empty() || !others.is_empty()) {
                plain.push((id, folder.join(format!("{}.csv", rules.name_of(id))), &csv));
            }
            chosen.extend(with_options.into_iter().map(|output| (id, output)));
        }
        Listing::new(&self.database).write_files(plain, outputs)?;
        self.database.write_channels(chosen, folder, outputs)
    }

    /// Of the part of the program that the answers are about.
    pub(crate) fn census(&self) -> crate::facts::Census {
        crate::facts::Census::of(&self.database)
    }
}
