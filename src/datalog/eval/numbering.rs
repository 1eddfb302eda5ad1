//! Decides whether a program must run on one thread. Symbols and records are numbered in the order in which they
//! are first created, which varies among threads. That is harmless unless a rule can observe the numbers, as
//! through `ord`.

use crate::datalog::program::{Aggregator, Literal, Program};
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;

/// As much as the deepest plan needs.
const STACK_BYTES: usize = 64 << 20;

fn is_numbered(kind: Kind) -> bool {
    matches!(kind, Kind::Symbol | Kind::Compound(_))
}

impl Program {
    fn has_literal(&self, is_wanted: impl Fn(&Literal) -> bool) -> bool {
        fn any(literals: &[Literal], is_wanted: &impl Fn(&Literal) -> bool) -> bool {
            literals.iter().any(|literal| {
                is_wanted(literal)
                    || matches!(literal, Literal::Aggregate(inner) if any(&inner.body, is_wanted))
            })
        }
        self.rules.iter().any(|rule| any(&rule.body, &is_wanted))
    }

    /// Whether a result can depend on the number of a symbol or a record.
    pub(in crate::datalog) fn sees_numbers(&self) -> bool {
        let sees = |literal: &Literal| match literal {
            Literal::Apply(apply) => match apply.functor {
                Functor::Autoinc => true,
                Functor::Ord => is_numbered(apply.kind),
                Functor::Cast(kind) => is_numbered(kind) || is_numbered(apply.kind),
                _ => false,
            },
            Literal::Aggregate(aggregate) => {
                matches!(aggregate.aggregator, Aggregator::External(_)) && is_numbered(aggregate.kind)
            }
            _ => false,
        };
        self.has_literal(sees)
            || self.relations.iter().any(|relation| !relation.upkeep.choice_domains.is_empty())
    }

    fn gives_out_numbers(&self) -> bool {
        let gives = |literal: &Literal| match literal {
            Literal::Apply(apply) => {
                matches!(
                    apply.functor,
                    Functor::Autoinc
                        | Functor::ToString
                        | Functor::Cat
                        | Functor::Substr
                        | Functor::External(_)
                        | Functor::Join(_)
                ) || apply.functor == Functor::Add && apply.kind == Kind::Symbol
            }
            Literal::Aggregate(aggregate) => matches!(aggregate.aggregator, Aggregator::External(_)),
            other => matches!(other, Literal::Record(_)),
        };
        self.has_literal(gives) || !self.context.joins.is_empty()
    }

    /// Runs a job on one thread if the rules both give out numbers and see them, and else on all.
    pub(in crate::datalog) fn on_its_threads<T: Send>(&self, job: impl FnOnce() -> T + Send) -> T {
        if !(self.sees_numbers() && self.gives_out_numbers()) {
            return job();
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build();
        pool.expect("one more thread can be started").install(job)
    }
}
