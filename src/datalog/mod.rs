//! The Datalog engine: syntax, then checks, then rewrites, then plans and their evaluation over a store. It knows
//! nothing of programs under analysis, and no relation or rule by name.

mod check;
mod database;
pub mod emit;
mod eval;
mod explain;
mod external;
pub(crate) mod io;
mod plan;
pub(crate) mod program;
mod rewrite;
mod store;
mod syntax;
pub(crate) mod value;

pub use check::Options;
pub use database::Database;
pub(crate) use database::Keeping;
pub(crate) use database::kept::Kept;
pub(crate) use eval::monitor::Monitor;
pub(crate) use eval::profile::RelationCost;
pub(crate) use explain::Trace;
pub use explain::{Explanation, Reason, Step};
pub use external::Functors;
pub use program::{Program, RelationId};
pub(crate) use syntax::excerpt;
pub use value::field::{Field, Row};
pub use value::number::WordSize;
