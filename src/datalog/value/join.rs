//! How the values of a lattice column are combined.

use crate::datalog::value::context::Context;
use crate::datalog::value::functor::{Functor, Workspace};
use crate::datalog::value::{Kind, NIL, Value};

index_vec::define_index_type! { pub(crate) struct JoinId = u32; }

#[derive(Clone, Debug)]
pub(crate) enum Join {
    /// `max(_, _)`, `_ bor _`, `@lub(_, _)`
    Functor(Functor, Kind),
    /// `flat(_, _)`: two different values, neither of them neutral, give the absorbing one.
    Flat { neutral: Value, absorbing: Value },
    /// `[min(_, _), max(_, _)]`: field by field. Nil is neutral in a least upper bound, and else absorbs.
    Fields { joins: Vec<Join>, is_upper: bool },
}

impl Join {
    pub fn apply(
        &self,
        left: Value,
        right: Value,
        context: &Context,
        workspace: &mut Workspace,
    ) -> Result<Value, String> {
        Ok(match self {
            _ if left == right => left,
            Join::Functor(functor, kind) => functor.apply(*kind, &[left, right], context, workspace)?,
            &Join::Flat { neutral, .. } if left == neutral => right,
            &Join::Flat { neutral, .. } if right == neutral => left,
            &Join::Flat { absorbing, .. } => absorbing,
            &Join::Fields { is_upper, .. } if left == NIL || right == NIL => {
                if is_upper {
                    left.max(right)
                } else {
                    NIL
                }
            }
            Join::Fields { joins, .. } => {
                let pairs = itertools::izip!(joins, context.records.get(left), context.records.get(right));
                let fields = pairs.map(|(join, &left, &right)| join.apply(left, right, context, workspace));
                context.records.make(&fields.collect::<Result<Vec<_>, _>>()?)
            }
        })
    }
}
