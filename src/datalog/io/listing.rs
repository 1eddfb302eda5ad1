//! Sorts tuples for output: column by column, numbers by value and everything else by text. The order depends on
//! neither the plans nor the order in which facts were read.

use std::borrow::Cow;
use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compound;
use crate::datalog::Database;
use crate::datalog::program::RelationId;
use crate::datalog::store::{RowId, Table, chunks};
use crate::datalog::value::{Column, Kind, Value};

/// Reads a finished database in order.
pub struct Listing<'a> {
    pub(super) database: &'a Database<'a>,
    /// For each symbol, its place among the leading ones, or [`UNRANKED`].
    leading: Vec<u32>,
    /// For each symbol, its place among all.
    all: OnceLock<Vec<u32>>,
}

/// Each combination of all columns but the last, with the values that it has there.
pub(super) struct Groups<'g> {
    listing: &'g Listing<'g>,
    pub table: &'g Table,
    /// These two by column.
    interned: Vec<Option<FxHashMap<Value, u32>>>,
    kinds: Vec<Kind>,
    /// In order.
    pub rows: Vec<RowId>,
}

impl Groups<'_> {
    #[inline]
    fn rank(&self, column: usize, value: Value) -> u32 {
        self.interned[column]
            .as_ref()
            .map_or_else(|| self.listing.rank(self.kinds[column], value), |ranks| ranks[&value])
    }

    pub fn for_each<E>(
        &self,
        rows: &[RowId],
        mut visit: impl FnMut(&[Value], &[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut members = Vec::new();
        for &row in rows {
            let (key, set) = self.table.row(row);
            members.clear();
            set.parts().for_each(|part| members.extend(chunks::values(part)));
            if !members.is_sorted_by_key(|&member| self.rank(key.len(), member)) {
                members.sort_by_cached_key(|&member| self.rank(key.len(), member));
            }
            visit(key, &members)?;
        }
        Ok(())
    }
}

const UNRANKED: u32 = u32::MAX;

impl<'a> Listing<'a> {
    pub fn new(database: &'a Database<'a>) -> Self {
        let mut leading = vec![UNRANKED; database.symbols().len()];
        for (rank, &symbol) in database.leading_symbols.iter().enumerate() {
            leading[symbol as usize] = rank as u32;
        }
        Listing { database, leading, all: OnceLock::new() }
    }

    #[inline]
    fn rank(&self, kind: Kind, value: Value) -> u32 {
        const SIGN: u32 = 1 << 31;
        match kind {
            Kind::Number => value ^ SIGN,
            Kind::Unsigned | Kind::Compound(_) => value,
            Kind::Float if value & SIGN == 0 => value ^ SIGN,
            Kind::Float => !value,
            Kind::Symbol => match self.leading[value as usize] {
                UNRANKED => self.all.get_or_init(|| self.rank_all())[value as usize],
                rank => rank,
            },
        }
    }

    fn rank_all(&self) -> Vec<u32> {
        let mut ranks = self.leading.clone();
        let mut rest: Vec<usize> = ranks.iter().positions(|&rank| rank == UNRANKED).collect();
        rest.sort_unstable_by_key(|&symbol| self.database.symbols().get(symbol as Value));
        for (place, symbol) in rest.into_iter().enumerate() {
            ranks[symbol] = (self.database.leading_symbols.len() + place) as u32;
        }
        ranks
    }

    /// For each value of a column of records or of 64-bit words, its place among them.
    fn rank_interned(&self, relation: RelationId, column: usize) -> Option<FxHashMap<Value, u32>> {
        let context = &self.database.context;
        let kind = self.columns(relation).get(column)?.kind;
        let is_record = matches!(kind, Kind::Compound(_));
        (is_record || context.is_wide() && kind != Kind::Symbol).then_some(())?;
        let mut values = FxHashSet::default();
        self.database.for_each(relation, |tuple| _ = values.insert(tuple[column]));
        let mut values = Vec::from_iter(values);
        if is_record {
            values.sort_by_cached_key(|&value| self.text(kind, value));
        } else {
            values.sort_by(|&left, &right| context.total_order(kind, left, right));
        }
        Some(values.into_iter().zip(0..).collect())
    }

    pub(super) fn columns(&self, relation: RelationId) -> &'a [Column] {
        &self.database.program.relations[relation].columns
    }

    /// Gives `use_them` the groups of a relation.
    pub(super) fn with_groups<T>(&self, relation: RelationId, use_them: impl FnOnce(&Groups) -> T) -> T {
        let stored = &self.database.store[relation];
        let last = stored.arity() - 1;
        let mut transposed = None;
        let table =
            stored.layout(last).unwrap_or_else(|| transposed.insert(stored.primary().transposed(last)));
        let interned = (0..=last).map(|column| self.rank_interned(relation, column)).collect();
        let kinds = self.columns(relation).iter().map(|column| column.kind).chain([Kind::Unsigned]).collect();
        let mut groups = Groups { listing: self, table, interned, kinds, rows: Vec::new() };
        let ranks =
            |row| table.row(row).0.iter().enumerate().map(|(column, &value)| groups.rank(column, value));
        let mut rows = Vec::from_iter(table.rows().map(|(row, ..)| (0, row)));
        rows.par_iter_mut().with_min_len(4096).for_each(|(first, row)| {
            *first = ranks(*row).chain([0, 0]).take(2).fold(0, |both, rank| both << 32 | u64::from(rank))
        });
        rows.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| ranks(a.1).cmp(ranks(b.1))));
        groups.rows = rows.into_iter().map(|(_, row)| row).collect();
        use_them(&groups)
    }

    pub fn for_each_tuple<E>(
        &self,
        relation: RelationId,
        mut visit: impl FnMut(&[Value]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.with_groups(relation, |groups| {
            groups.for_each(&groups.rows, |key, members| {
                let mut tuple = [key, &[0]].concat();
                members.iter().try_for_each(|&member| {
                    tuple[key.len()] = member;
                    visit(&tuple)
                })
            })
        })
    }

    /// The first tuples, at least one, each with its fields as text.
    pub fn rows(&self, relation: RelationId, most: usize) -> Vec<Vec<Cow<'a, str>>> {
        let mut rows = Vec::new();
        _ = self.for_each_tuple(relation, |tuple| {
            rows.push(
                tuple
                    .iter()
                    .zip(self.columns(relation))
                    .map(|(&value, column)| self.text(column.kind, value))
                    .collect(),
            );
            if rows.len() < most { Ok(()) } else { Err(()) }
        });
        rows
    }

    pub fn text(&self, kind: Kind, value: Value) -> Cow<'a, str> {
        match kind {
            Kind::Symbol => self.database.symbols().get(value).into(),
            Kind::Number | Kind::Unsigned | Kind::Float => {
                self.database.context.numeric_text(kind, value).into()
            }
            Kind::Compound(id) => compound::print(id, value, &self.database.context, false).into(),
        }
    }
}
