//! How large a program is, and how much of it could not be modelled.

use std::collections::BTreeMap;
use std::fmt;

use indicatif::HumanCount;
use itertools::Itertools;
use strum::IntoEnumIterator;

use super::Fact;
use crate::datalog::Database;
use crate::diagnostic::counted;
use crate::ir::Unanalyzed;

/// The last line of every report.
#[derive(Debug, serde::Serialize)]
pub struct Census {
    functions: usize,
    blocks: usize,
    /// Parameters included.
    pub statements: usize,
    /// By reason.
    unmodelled: BTreeMap<String, usize>,
}

impl Census {
    pub(crate) fn of(database: &Database) -> Census {
        let relation = |fact: Fact| fact.relation(database.program);
        let mut unmodelled = BTreeMap::new();
        database.for_each(relation(Fact::Unmodelled), |tuple| {
            *unmodelled.entry(database.symbols().get(tuple[1]).to_owned()).or_default() += 1
        });
        let [functions, blocks, statements] =
            [Fact::Function, Fact::Block, Fact::Statement].map(|fact| database.size(relation(fact)));
        Census { functions, blocks, statements, unmodelled }
    }

    /// Each reason for which code is missing from the facts altogether, with how often.
    pub(crate) fn unanalyzed(&self) -> impl Iterator<Item = String> {
        Unanalyzed::iter()
            .map(Unanalyzed::reason)
            .filter_map(|reason| Some(format!("{reason}: {}", self.unmodelled.get(reason)?)))
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = [(self.functions, "function"), (self.blocks, "block"), (self.statements, "statement")];
        let unmodelled: usize = self.unmodelled.values().sum();
        write!(
            f,
            "{}, {} unmodelled",
            sizes.iter().map(|&(count, noun)| counted(count, noun)).format(", "),
            HumanCount(unmodelled as u64)
        )?;
        if unmodelled > 0 {
            const SHOWN: usize = 5;
            let commonest =
                self.unmodelled.iter().sorted_by_key(|&(_, count)| std::cmp::Reverse(count)).take(SHOWN);
            let reasons = commonest.map(|(reason, count)| format!("{reason}: {count}"));
            write!(
                f,
                " ({})",
                reasons.chain((self.unmodelled.len() > SHOWN).then(|| "…".to_owned())).format(", ")
            )?;
        }
        Ok(())
    }
}
