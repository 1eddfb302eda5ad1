//! What a run is for: all that results depend on besides the input, and the tables that they fill.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use super::{Job, digest, digest_of_file};
use crate::datalog::RelationId;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::facts::Fact;

/// Digests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub rules: String,
    pub options: String,
    pub taclog: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    pub kind: TableKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    Output,
    /// It has only a `.printsize`.
    Size,
    Fact,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub settings: Settings,
    /// A digest of the names of all inputs.
    pub corpus: String,
    pub shards: u32,
    pub tables: Vec<Table>,
    /// The files that no output may replace.
    pub spared: Vec<String>,
}

impl Job {
    pub(super) fn relations(&self) -> Vec<(RelationId, TableKind)> {
        let rules = self.analyzer.rules();
        let outputs = self
            .analyzer
            .outputs()
            .iter()
            .map(|&id| (id, if rules.is_only_counted(id) { TableKind::Size } else { TableKind::Output }));
        outputs
            .chain(
                Fact::iter().filter(|_| self.with_facts).map(|fact| (fact.relation(rules), TableKind::Fact)),
            )
            .collect()
    }

    pub(super) fn tables(&self) -> Result<Vec<Table>> {
        let rules = self.analyzer.rules();
        let relations = self.relations();
        // Some file systems do not tell letter cases apart.
        let mut taken = vec!["summary".to_owned()];
        for &(id, _) in relations.iter().filter(|(_, kind)| *kind == TableKind::Output) {
            let name = rules.name_of(id).to_lowercase();
            if taken.contains(&name) {
                let cause = format!("`batch` writes another file named {name}.csv; rename this relation");
                return Err(rules.error_about(id, cause));
            }
            taken.push(name);
        }
        if let Some((_, input)) = rules.inputs().find(|(_, input)| input.file.is_none()) {
            return Err(rules.sources.error(&[Diagnostic::error(
                input.span,
                "`batch` cannot read standard input again for each program",
            )]));
        }
        let table =
            |(id, kind)| Table { name: rules.name_of(id).to_owned(), columns: rules.column_names(id), kind };
        Ok(relations.into_iter().map(table).collect())
    }

    /// Whether the rules can see the name of the input, so that a copy of it may have other results.
    pub(super) fn sees_names(&self) -> bool {
        let rules = self.analyzer.rules();
        let needed = rules.needed_for(self.analyzer.outputs());
        needed
            .iter_enumerated()
            .any(|(id, &is_needed)| is_needed && rules.name_of(id) == Fact::Location.name())
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        let rules = self.analyzer.rules();
        let texts = rules.sources.texts().map(|text| digest([text]));
        let files = self.analyzer.fact_files().into_iter().chain(self.libraries.iter().cloned());
        let files = files.map(|path| digest_of_file(&path).unwrap_or_default());
        let relations = self
            .relations()
            .into_iter()
            .map(|(id, kind)| format!("{} {kind:?}", rules.name_of(id)))
            .join(",");
        let options = format!("{relations} {:?} {:?} {}", self.reading, self.function, self.analyzer.manner);
        // Two builds of one version can differ.
        let executable = std::env::current_exe().and_then(|path| digest_of_file(&path));
        let taclog = executable
            .map_err(|cause| Error::new(format_args!("cannot read taclog's own executable: {cause}")))?;
        Ok(Settings { rules: digest(texts.chain(files)), options: digest([options]), taclog })
    }
}
