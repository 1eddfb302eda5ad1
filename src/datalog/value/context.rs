//! The tables that are needed to interpret values: symbols, records, and the declarations of types and functors.
//! Functors read them and add to them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use index_vec::IndexVec;

use crate::datalog::external::{External, ExternalId};
use crate::datalog::value::join::{Join, JoinId};
use crate::datalog::value::number::WordSize;
use crate::datalog::value::{Compound, CompoundId, Records, Symbols, Value};

pub(crate) struct Context {
    pub word_size: WordSize,
    pub symbols: Symbols,
    pub records: Records,
    pub compounds: IndexVec<CompoundId, Compound>,
    pub externals: IndexVec<ExternalId, External>,
    pub joins: IndexVec<JoinId, Join>,
    pub counter: Mutex<Counter>,
    pub warnings: Mutex<BTreeSet<String>>,
}

/// A rule with `autoinc()` runs twice. The first run collects its solutions, which are then numbered in
/// order, so that the numbers do not depend on the plan.
#[derive(Default)]
pub(crate) struct Counter {
    pub numbers: BTreeMap<Vec<Value>, Value>,
    pub next: Value,
}

impl Counter {
    pub fn number_all(&mut self) {
        for number in self.numbers.values_mut() {
            (*number, self.next) = (self.next, self.next.wrapping_add(1));
        }
    }
}

impl Default for Context {
    fn default() -> Self {
        let mut records = Records::default();
        // No record is this long, so no record is nil.
        records.intern(&[0; crate::datalog::check::MAX_COLUMNS + 2]);
        Context {
            word_size: WordSize::default(),
            symbols: Symbols::default(),
            records,
            compounds: IndexVec::new(),
            externals: IndexVec::new(),
            joins: IndexVec::new(),
            counter: Mutex::default(),
            warnings: Mutex::default(),
        }
    }
}

impl Context {
    /// The same definitions and constants, for a new run.
    pub fn fork(&self) -> Context {
        Context {
            word_size: self.word_size,
            symbols: self.symbols.clone(),
            records: self.records.clone(),
            compounds: self.compounds.clone(),
            externals: self.externals.clone(),
            joins: self.joins.clone(),
            ..Context::default()
        }
    }

    pub fn warn(&self, warning: String) {
        const MOST: usize = 20;
        let mut warnings = self.warnings.lock().expect("warning does not panic");
        warnings.insert(warning);
        if warnings.len() > MOST {
            warnings.pop_last();
        }
    }
}
