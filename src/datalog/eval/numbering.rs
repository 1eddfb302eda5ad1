//! Decides which strata must run on one thread. Symbols and records are numbered in the order in which they are
//! first created, which varies among threads. That is harmless unless a rule can observe the numbers, as through
//! `ord`. So only the strata that create what a later rule may observe run on one thread, with all that they read.

use index_vec::IndexVec;

use crate::datalog::program::{Aggregator, Literal, Program, RelationId, Stratum};
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

/// As much as the deepest plan needs.
const STACK_BYTES: usize = 64 << 20;

/// The things that are numbered, a bit for each.
type Numbered = u8;
const SYMBOLS: Numbered = 1;
const RECORDS: Numbered = 2;
const COUNTER: Numbered = 4;

fn numbered(kind: Kind) -> Numbered {
    match kind {
        Kind::Symbol => SYMBOLS,
        Kind::Compound(_) => RECORDS,
        _ => 0,
    }
}

fn observed_by(literal: &Literal) -> Numbered {
    match literal {
        Literal::Apply(apply) => match apply.functor {
            Functor::Autoinc => SYMBOLS | RECORDS | COUNTER,
            Functor::Ord => numbered(apply.kind),
            Functor::Cast(kind) => numbered(kind) | numbered(apply.kind),
            _ => 0,
        },
        Literal::Aggregate(aggregate) => {
            let own =
                if let Aggregator::External(_) = aggregate.aggregator { numbered(aggregate.kind) } else { 0 };
            aggregate.body.iter().fold(own, |all, inner| all | observed_by(inner))
        }
        _ => 0,
    }
}

fn created_by(literal: &Literal) -> Numbered {
    match literal {
        Literal::Apply(apply) => match apply.functor {
            Functor::Autoinc => COUNTER,
            Functor::ToString | Functor::Cat | Functor::Substr => SYMBOLS,
            Functor::Add => numbered(apply.kind),
            Functor::External(_) | Functor::Join(_) => SYMBOLS | RECORDS,
            _ => 0,
        },
        Literal::Aggregate(aggregate) => {
            let own = if let Aggregator::External(_) = aggregate.aggregator { SYMBOLS | RECORDS } else { 0 };
            aggregate.body.iter().fold(own, |all, inner| all | created_by(inner))
        }
        Literal::Record(_) => RECORDS,
        _ => 0,
    }
}

impl Program {
    fn over_literals(&self, stratum: &Stratum, of_literal: fn(&Literal) -> Numbered) -> Numbered {
        let rules = stratum.relations.iter().flat_map(|&relation| &self.relations[relation].rules);
        rules.flat_map(|&rule| &self.rules[rule].body).fold(0, |all, literal| all | of_literal(literal))
    }

    fn observed_in(&self, stratum: &Stratum) -> Numbered {
        // A choice goes to the least tuple.
        let relations = stratum.relations.iter().map(|&relation| &self.relations[relation]);
        let chosen = relations.filter(|relation| !relation.upkeep.choice_domains.is_empty());
        let in_rules = self.over_literals(stratum, observed_by);
        chosen
            .flat_map(|relation| &relation.columns)
            .fold(in_rules, |all, column| all | numbered(column.kind))
    }

    fn created_in(&self, stratum: &Stratum) -> Numbered {
        let has_joins = stratum.relations.iter().any(|&id| !self.relations[id].upkeep.joins.is_empty());
        // Arithmetic on 64-bit words makes records.
        let creates_unseen = has_joins || self.context.is_wide();
        self.over_literals(stratum, created_by) | if creates_unseen { SYMBOLS | RECORDS } else { 0 }
    }

    /// Whether a result can depend on the number of a symbol or a record.
    pub(in crate::datalog) fn sees_numbers(&self) -> bool {
        self.strata.iter().any(|stratum| self.observed_in(stratum) != 0)
    }

    /// A relation from each stratum that creates something whose number may be observed, there or further on.
    pub(in crate::datalog) fn order_sensitive(&self) -> Vec<RelationId> {
        let mut observed_later: IndexVec<RelationId, Numbered> =
            index_vec::index_vec![0; self.relations.len()];
        let mut sensitive = Vec::new();
        for stratum in self.strata.iter().rev() {
            let observed =
                stratum.relations.iter().fold(self.observed_in(stratum), |all, &id| all | observed_later[id]);
            stratum.reads.iter().for_each(|&read| observed_later[read] |= observed);
            if observed != 0 && observed & self.created_in(stratum) != 0 {
                sensitive.push(stratum.relations[0]);
            }
        }
        sensitive
    }

    /// Runs a job that fills relations. The order of their rows can decide that of numbers, so it may get one thread.
    pub(in crate::datalog) fn on_its_threads<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        if self.order_sensitive().is_empty() { job() } else { on_one_thread(job) }
    }
}

pub fn on_one_thread<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    if rayon::current_num_threads() == 1 {
        return job();
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build();
    pool.expect("one more thread can be started").install(job)
}
