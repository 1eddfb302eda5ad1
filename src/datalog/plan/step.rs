//! What the planner hands to the evaluator: nested loops, written as a list in which each step runs
//! the rest once for each of its solutions.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;

use super::feedback::Site;
use crate::datalog::program::{Aggregator, Comparison, Literal};
use crate::datalog::store::{Index, IndexId, LayoutId, Table};
use crate::datalog::value::functor::Functor;
use crate::datalog::value::{Kind, Value};
use crate::diagnostic::Span;

index_vec::define_index_type! {
    /// Holds a variable of the rule, under the same number, or a constant.
    pub struct Register = u32;
    DISABLE_MAX_INDEX_CHECK = true;
}

pub struct Plan<'p> {
    pub steps: Vec<Step<'p>>,
    /// Whether several threads can run it, each on its share of the solutions.
    pub is_shared: bool,
    /// With the constants in place.
    pub registers: IndexVec<Register, Value>,
    /// One for each [`Step::Apply`].
    pub fault_sites: Vec<FaultSite<'p>>,
    /// How many aggregates remember their results.
    pub memo_count: usize,
    /// How many [`Step::Distinct`]s it has.
    pub cache_count: usize,
    /// Empty unless it is for a trial run. Each has a [`Step::Tally`] before and after it.
    pub sites: Vec<Site>,
    /// The estimated work.
    pub cost: f64,
    /// The layouts and indexes that it reads of the stratum's relations, each after the relation's place there.
    pub uses: Vec<(usize, (LayoutId, Option<IndexId>))>,
    pub outline: Outline,
}

/// The places of a body's literals in the order in which they are evaluated, for people to read.
pub type Outline = Vec<(usize, Way)>;

#[derive(Clone, PartialEq)]
pub enum Way {
    /// With the columns that find its rows, and the one that is taken a set at a time.
    Read {
        is_new: bool,
        by: smallvec::SmallVec<[usize; 4]>,
        as_set: Option<usize>,
        /// The column of which only a range is read.
        in_range: Option<usize>,
    },
    Computed,
}

/// A functor that may have no value. That is an error only if the rule's other literals can hold.
pub struct FaultSite<'p> {
    pub span: Span,
    pub bound: FixedBitSet,
    pub others: Vec<&'p Literal>,
}

pub enum Step<'p> {
    /// Reads the key that has just grown, with only its new members.
    Delta(Pattern, SetUse),
    /// Goes on for the solutions that fall to this thread.
    Share,
    /// Counts what passes in a trial run. `sets` says whether a set is open, and whether one is parked.
    Tally {
        tally: usize,
        sets: [bool; 2],
    },
    /// Goes on unless the rest has lately run with the same values in these registers, which are all that it reads.
    Distinct {
        registers: Vec<Register>,
        cache: usize,
    },
    /// Goes on for each matching row, with the part of its set that lies in the range as the open set.
    OpenRange(Lookup<'p>, Range),
    /// Goes on for each matching row, or for the first only.
    Scan {
        lookup: Lookup<'p>,
        set: SetUse,
        once: bool,
    },
    /// Goes on unless a row matches, with `member` in its set if that is given.
    Reject {
        lookup: Lookup<'p>,
        member: Option<Register>,
    },
    /// Takes the sets of the matching rows away from the open set.
    Subtract(Lookup<'p>),
    /// Takes from the open set whatever these steps give.
    Exclude(Vec<Step<'p>>),
    /// Keeps the members of the open set that compare so with `limit`.
    Narrow {
        comparison: Comparison,
        kind: Kind,
        limit: Register,
    },
    /// The open set and the parked one change places. Either may be absent.
    Swap,
    /// Goes on for each member of the open set.
    Expand(Register),
    Compare {
        comparison: Comparison,
        kind: Kind,
        left: Register,
        right: Register,
    },
    Copy {
        from: Register,
        to: Register,
    },
    /// An operator on whole numbers that always has a value.
    Compute {
        functor: Functor,
        is_signed: bool,
        arguments: [Register; 2],
        result: Register,
    },
    Apply {
        functor: Functor,
        kind: Kind,
        arguments: Vec<Register>,
        result: Register,
        fault_site: usize,
    },
    /// Goes on for each value of `range(arguments)`.
    Range {
        kind: Kind,
        arguments: Vec<Register>,
        result: Register,
    },
    Pack {
        fields: Vec<Register>,
        result: Register,
    },
    /// Goes on unless the record is nil or has another number of fields.
    Unpack {
        whole: Register,
        fields: Vec<Register>,
    },
    Aggregate(Box<Aggregation<'p>>),
    End(End),
}

pub struct Aggregation<'p> {
    pub aggregator: Aggregator,
    pub kind: Kind,
    pub steps: Vec<Step<'p>>,
    /// Whether it is one large job, which threads share.
    pub is_shared: bool,
    pub given: Vec<Register>,
    pub result: Register,
    /// Where results are remembered, under the given values.
    pub memo: Option<usize>,
    pub fault_site: usize,
}

/// What becomes of a solution. Where a register is `None`, the members of the open set stand in.
pub enum End {
    Emit {
        key: Vec<Register>,
        member: Option<Register>,
    },
    /// With registers in `distinct_by`, their values count only once.
    Fold {
        target: Option<Register>,
        distinct_by: Option<Vec<Register>>,
    },
    /// A probe keeps these values, and stops once it has enough.
    Collect(Vec<Register>),
    /// Takes this value, or else the open set, from the set of the [`Step::Exclude`] around it.
    Exclude(Option<Register>),
    Stop,
}

pub struct Lookup<'p> {
    pub source: Source<'p>,
    pub rows: Rows,
    /// The work of finding the first row.
    pub cost: isize,
    pub pattern: Pattern,
}

pub enum Source<'p> {
    Finished(&'p Table, Option<&'p Index>),
    /// A relation of the stratum, by its place there. Each part of a stratum has tables of its own.
    Growing {
        member: usize,
        layout: LayoutId,
        index: Option<IndexId>,
    },
}

/// What to do with a row's key.
pub struct Pattern {
    /// Places in the key whose values go into registers.
    pub binds: Vec<(usize, Register)>,
    /// Places in the key that must then equal registers.
    pub tests: Vec<(usize, Register)>,
}

pub enum Rows {
    All,
    /// Those that fall to this thread.
    Shared,
    /// The one with this key.
    Keyed(Vec<Register>),
    /// Those that the source's index gives.
    Indexed(Vec<Register>),
    /// Those that the source's ordered index gives for the range.
    Ordered(Vec<Register>, Box<Range>),
}

/// The numbers that compare so with each of some limits.
pub struct Range {
    pub kind: Kind,
    pub bounds: Vec<(Comparison, Register)>,
    /// If they are the target of a `min` or a `max`: the best are then tried first, until the rest cannot win.
    pub best_first: Option<Aggregator>,
}

/// What a scan does with a row's set.
#[derive(Clone, Copy, PartialEq)]
pub enum SetUse<R = Register> {
    Ignore,
    Test(R),
    /// Goes on for each member, and leaves the open set alone.
    Each(R),
    /// The set becomes the open one.
    Open,
    Intersect,
}
