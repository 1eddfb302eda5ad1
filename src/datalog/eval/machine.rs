//! The interpreter. It runs the steps of a plan against relations that do not change during the run.

use std::ops::ControlFlow::{self, Break, Continue};

use index_vec::{IndexSlice, IndexVec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::fold::Fold;
use crate::datalog::plan::{Aggregation, End, Lookup, Pattern, Register, Rows, SetUse, Source, Step};
use crate::datalog::program::{Aggregator, Comparison};
use crate::datalog::store::parallel::{self, Share};
use crate::datalog::store::{Chunk, Filling, Index, Outbox, Relation, Table, View, chunks};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::{self, Workspace};
use crate::datalog::value::{Kind, NIL, Value};

/// Memory that runs share, so that none has to allocate.
#[derive(Default)]
pub struct Scratch {
    buffers: Vec<Vec<Chunk>>,
    folds: Vec<Fold>,
    pub workspace: Workspace,
    /// Of a probe: its solutions, the number past which it stops, and how many steps it may still take.
    pub found: FxHashSet<Values>,
    pub most_found: usize,
    pub fuel: usize,
}

/// A key whose set has grown, and its new members.
pub type Delta<'a> = (&'a [Value], &'a [Chunk]);

pub type Memo = FxHashMap<Values, Option<Value>>;
pub type Values = SmallVec<[Value; 4]>;

/// A functor had no value for the registers as they were.
pub struct Fault {
    pub site: usize,
    pub registers: IndexVec<Register, Value>,
    pub cause: String,
}

pub struct Machine<'a> {
    pub growing: &'a [Relation],
    pub context: &'a Context,
    pub registers: &'a mut IndexSlice<Register, [Value]>,
    pub memos: &'a mut [Memo],
    pub faults: &'a mut Vec<Fault>,
    pub scratch: &'a mut Scratch,
    pub delta: Delta<'a>,
    pub share: Share<'a>,
    pub outbox: &'a mut Outbox,
    /// Where the outbox can be emptied at any time.
    pub filling: Option<&'a Filling>,
}

/// The set that waits while another is open.
type Parked<'s> = &'s &'s [Chunk];
pub const NOTHING: Parked = &[].as_slice();

/// `Break` once [`End::Stop`] is reached.
type Flow = ControlFlow<()>;

impl<'a> Machine<'a> {
    /// `open` holds the values of the open variable, if there is one, and is then never empty.
    pub fn run<'o>(&mut self, mut steps: &'a [Step<'a>], mut open: &'o [Chunk], parked: Parked) -> Flow
    where
        'a: 'o,
    {
        loop {
            let (step, rest) = steps.split_first().expect("a plan has an end");
            match step {
                Step::Delta(pattern, set_use) => {
                    let (key, members) = self.delta;
                    match *set_use {
                        _ if !self.fits(pattern, key) => return Continue(()),
                        SetUse::Test(member) if !chunks::contains(members, self.registers[member]) => {
                            return Continue(());
                        }
                        SetUse::Ignore | SetUse::Test(_) => {}
                        _ => open = members,
                    }
                }
                Step::Swap => return self.run(rest, parked, &open),
                Step::Spend if self.scratch.fuel == 0 => return Break(()),
                Step::Spend => self.scratch.fuel -= 1,
                Step::Share => {
                    if !self.share.owns_next() {
                        return Continue(());
                    }
                }
                Step::Scan {
                    lookup: lookup @ Lookup { rows: Rows::Keyed(key), .. },
                    set: SetUse::Open,
                    ..
                } => {
                    let Some(set) = self.source(lookup).0.find(self.key(key)) else { return Continue(()) };
                    match set {
                        View::Flat([]) => return Continue(()),
                        View::Flat(members) => open = members,
                        View::Paged(_) => {
                            return set.parts().try_for_each(|part| self.run(rest, part, parked));
                        }
                    }
                }
                Step::Scan { lookup, set, once: false } => {
                    return self.scan(lookup, *set, rest, open, parked);
                }
                Step::Scan { lookup, set, once: true } => {
                    let member = if let SetUse::Test(member) = set { Some(*member) } else { None };
                    if !self.exists(lookup, member) {
                        return Continue(());
                    }
                }
                Step::Reject { lookup, member } => {
                    if self.exists(lookup, *member) {
                        return Continue(());
                    }
                }
                Step::Subtract(lookup) => return self.subtract(lookup, rest, open, parked),
                &Step::Narrow { comparison, kind, limit } => {
                    let limit = self.registers[limit];
                    return self.with_set(rest, parked, |kept| narrow(open, comparison, kind, limit, kept));
                }
                Step::Expand(register) => {
                    return self.each(chunks::values(open), *register, rest, &[], parked);
                }
                &Step::Compare { comparison, kind, left, right } => {
                    if !comparison.holds(
                        kind,
                        self.registers[left],
                        self.registers[right],
                        &self.context.symbols,
                    ) {
                        return Continue(());
                    }
                }
                &Step::Copy { from, to } => self.registers[to] = self.registers[from],
                &Step::Compute { functor, is_signed, arguments: [left, right], result } => {
                    self.registers[result] = functor
                        .on_whole_numbers(is_signed, self.registers[left], self.registers[right])
                        .unwrap_or_default();
                }
                Step::Apply { functor, kind, arguments, result, fault_site } => {
                    match functor.apply(
                        *kind,
                        &self.values(arguments),
                        self.context,
                        &mut self.scratch.workspace,
                    ) {
                        Ok(value) => self.registers[*result] = value,
                        Err(cause) => {
                            self.faults.push(Fault {
                                site: *fault_site,
                                registers: self.registers.to_vec(),
                                cause,
                            });
                            return Continue(());
                        }
                    }
                }
                Step::Range { kind, arguments, result } => {
                    return self.each(
                        functor::range(*kind, &self.values(arguments)),
                        *result,
                        rest,
                        open,
                        parked,
                    );
                }
                Step::Pack { fields, result } => {
                    self.registers[*result] = self.context.records.make(&self.values(fields))
                }
                Step::Unpack { whole, fields } => {
                    let values = self.context.records.get(self.registers[*whole]);
                    if self.registers[*whole] == NIL || values.len() != fields.len() {
                        return Continue(());
                    }
                    fields.iter().zip(values).for_each(|(&field, &value)| self.registers[field] = value);
                }
                Step::Aggregate(aggregation) => {
                    let Some(value) = self.aggregate(aggregation) else { return Continue(()) };
                    self.registers[aggregation.result] = value;
                }
                Step::End(end) => return self.end(end, open),
            }
            steps = rest;
        }
    }

    #[inline(always)]
    fn values(&self, registers: &[Register]) -> Values {
        let mut few = [0; 4];
        if registers.len() > few.len() {
            return registers.iter().map(|&register| self.registers[register]).collect();
        }
        few.iter_mut().zip(registers).for_each(|(value, &register)| *value = self.registers[register]);
        Values::from_buf_and_len(few, registers.len())
    }

    #[inline]
    fn end(&mut self, end: &End, open: &[Chunk]) -> Flow {
        let registers = &*self.registers;
        match end {
            End::Emit { key, member } => {
                let key = key.iter().map(|&register| registers[register]);
                let single = member.map(|member| Chunk::of(registers[member]));
                self.outbox.add(key, single.as_ref().map_or(open, std::slice::from_ref), self.filling);
            }
            End::Fold { target, distinct_by } => {
                let solution = distinct_by.as_ref().map(|registers| self.values(registers));
                let fold = self.scratch.folds.last_mut().expect("only an aggregate folds");
                match target {
                    _ if solution.is_some_and(|solution| !fold.is_new(solution)) => {}
                    Some(target) => fold.add(registers[*target]),
                    None => fold.add_all(open),
                }
            }
            End::Collect(wanted) => return self.collect(wanted),
            End::Stop => return Break(()),
        }
        Continue(())
    }

    #[cold]
    fn collect(&mut self, wanted: &[Register]) -> Flow {
        self.scratch.found.insert(self.values(wanted));
        if self.scratch.found.len() > self.scratch.most_found { Break(()) } else { Continue(()) }
    }

    #[inline(always)]
    fn key(&self, registers: &'a [Register]) -> impl ExactSizeIterator<Item = Value> + Clone {
        registers.iter().map(|&register| self.registers[register])
    }

    #[inline(always)]
    fn source(&self, lookup: &'a Lookup<'a>) -> (&'a Table, Option<&'a Index>) {
        match lookup.source {
            Source::Finished(table, index) => (table, index),
            Source::Growing { member, set_column, index } => {
                let table = self.growing[member].layout(set_column).expect("the planner made the layout");
                (table, index.map(|index| table.index(index)))
            }
        }
    }

    #[inline(always)]
    fn fits(&mut self, pattern: &Pattern, key: &[Value]) -> bool {
        pattern.binds.iter().for_each(|&(position, register)| self.registers[register] = key[position]);
        pattern.tests.iter().all(|&(position, register)| self.registers[register] == key[position])
    }

    /// Visits the set of each row that matches, with the row's key in the registers.
    #[inline(always)]
    fn for_rows(
        &mut self,
        lookup: &'a Lookup<'a>,
        mut visit: impl FnMut(&mut Self, View<'a>) -> Flow,
    ) -> Flow {
        let (table, index) = self.source(lookup);
        let mut try_row = std::convert::identity(
            #[inline(always)]
            |machine: &mut Self, (key, set): (&[Value], View<'a>)| {
                if machine.fits(&lookup.pattern, key) && !set.is_empty() {
                    visit(machine, set)
                } else {
                    Continue(())
                }
            },
        );
        match (&lookup.rows, index) {
            (Rows::Keyed(key), _) => match table.find(self.key(key)) {
                Some(set) => try_row(self, (&[], set)),
                None => Continue(()),
            },
            (Rows::Indexed(key), Some(index)) => {
                let mut matches = index.matches(self.key(key));
                while let Some(rows) = matches.next_few(table) {
                    for row in rows {
                        try_row(self, table.row(row))?;
                    }
                }
                Continue(())
            }
            (rows, _) => self.for_all_rows(table, matches!(rows, Rows::Shared), try_row),
        }
    }

    #[inline(never)]
    fn for_all_rows(
        &mut self,
        table: &'a Table,
        is_shared: bool,
        mut try_row: impl FnMut(&mut Self, (&[Value], View<'a>)) -> Flow,
    ) -> Flow {
        let mut whole = Share::all();
        let offer = if is_shared { &mut self.share } else { &mut whole }.offer(table.block_count());
        while let Some(blocks) = if is_shared { &mut self.share } else { &mut whole }.take(&offer) {
            for block in blocks {
                for row in table.block(block) {
                    try_row(self, row)?;
                }
            }
        }
        Continue(())
    }

    fn scan(
        &mut self,
        lookup: &'a Lookup<'a>,
        set_use: SetUse,
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        self.for_rows(lookup, |machine, set| match set_use {
            SetUse::Test(member) if !set.contains(machine.registers[member]) => Continue(()),
            SetUse::Ignore | SetUse::Test(_) => machine.run(rest, open, parked),
            SetUse::Each(register) => set
                .parts()
                .try_for_each(|part| machine.each(chunks::values(part), register, rest, open, parked)),
            // Every later step treats members one by one, so a large set can go through in parts.
            SetUse::Open => set.parts().try_for_each(|part| machine.run(rest, part, parked)),
            SetUse::Intersect => machine.with_set(rest, parked, |kept| set.keep_from(open, kept)),
        })
    }

    fn exists(&mut self, lookup: &'a Lookup<'a>, member: Option<Register>) -> bool {
        let found = self.for_rows(lookup, |machine, set| {
            if member.is_none_or(|member| set.contains(machine.registers[member])) {
                Break(())
            } else {
                Continue(())
            }
        });
        found.is_break()
    }

    fn subtract(
        &mut self,
        lookup: &'a Lookup<'a>,
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        let mut remaining: Option<Vec<Chunk>> = None;
        let emptied = self.for_rows(lookup, |machine, set| {
            let mut kept = machine.buffer();
            set.remove_from(remaining.as_deref().unwrap_or(open), &mut kept);
            let is_empty = kept.is_empty();
            machine.scratch.buffers.extend(remaining.replace(kept));
            if is_empty { Break(()) } else { Continue(()) }
        });
        let flow = if emptied.is_break() {
            Continue(())
        } else {
            self.run(rest, remaining.as_deref().unwrap_or(open), parked)
        };
        self.scratch.buffers.extend(remaining);
        flow
    }

    #[inline]
    fn buffer(&mut self) -> Vec<Chunk> {
        let mut buffer = self.scratch.buffers.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }

    /// Goes on with a new open set, unless it comes out empty.
    #[inline]
    fn with_set(&mut self, rest: &'a [Step<'a>], parked: Parked, fill: impl FnOnce(&mut Vec<Chunk>)) -> Flow {
        let mut set = self.buffer();
        fill(&mut set);
        let flow = if set.is_empty() { Continue(()) } else { self.run(rest, &set, parked) };
        self.scratch.buffers.push(set);
        flow
    }

    #[inline]
    fn each(
        &mut self,
        values: impl Iterator<Item = Value>,
        register: Register,
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        for value in values {
            self.registers[register] = value;
            self.run(rest, open, parked)?;
        }
        Continue(())
    }

    /// Also says whether the steps stopped at a solution.
    #[inline]
    fn fold(&mut self, aggregation: &'a Aggregation<'a>) -> (Fold, bool) {
        self.scratch.folds.push(Fold::new(aggregation.aggregator, aggregation.kind));
        let has_stopped = self.run(&aggregation.steps, &[], NOTHING).is_break();
        (self.scratch.folds.pop().expect("it was pushed"), has_stopped)
    }

    #[cold]
    fn fold_together(&mut self, aggregation: &Aggregation) -> Fold {
        let (&Machine { growing, context, delta, .. }, round) = (&*self, self.scratch.workspace.round);
        let registers = &*self.registers;
        let memo_count = self.memos.len();
        let shares = parallel::together(parallel::size(), |share| {
            let registers = &mut registers.to_vec();
            let memos = &mut vec![Memo::default(); memo_count];
            let mut faults = Vec::new();
            let scratch = &mut Scratch::default();
            let outbox = &mut Table::new(1, 0).outbox();
            scratch.workspace.round = round;
            let mut machine = Machine {
                growing,
                context,
                registers,
                memos,
                faults: &mut faults,
                scratch,
                delta,
                share,
                outbox,
                filling: None,
            };
            (machine.fold(aggregation).0, faults)
        });
        let mut whole = Fold::new(aggregation.aggregator, aggregation.kind);
        for (fold, faults) in shares {
            whole.merge(fold);
            self.faults.extend(faults);
        }
        whole
    }

    fn aggregate(&mut self, aggregation: &'a Aggregation<'a>) -> Option<Value> {
        let memo = aggregation.memo.map(|memo| (memo, self.values(&aggregation.given)));
        if let Some(&known) = memo.as_ref().and_then(|(memo, given)| self.memos[*memo].get(given)) {
            return known;
        }
        let faults = self.faults.len();
        let (fold, has_stopped) = if aggregation.is_shared {
            (self.fold_together(aggregation), false)
        } else {
            self.fold(aggregation)
        };
        let result = match aggregation.aggregator {
            Aggregator::Any => Some(has_stopped.into()),
            Aggregator::External(id) => {
                let step = |folded, value| self.context.externals[id].call(&[folded, value], self.context);
                let folded = fold
                    .into_sorted_values(&self.context.symbols)
                    .into_iter()
                    .try_fold(self.registers[aggregation.given[0]], step);
                folded
                    .map_err(|cause| {
                        self.faults.push(Fault {
                            site: aggregation.fault_site,
                            registers: self.registers.to_vec(),
                            cause,
                        })
                    })
                    .ok()
            }
            _ => fold.result(&self.context.symbols),
        };
        // A fault must be judged again for each solution of the rule around it.
        if let Some((memo, given)) = memo.filter(|_| self.faults.len() == faults) {
            self.memos[memo].insert(given, result);
        }
        result
    }
}

/// Appends the members that compare so with `limit`.
fn narrow(set: &[Chunk], comparison: Comparison, kind: Kind, limit: Value, kept: &mut Vec<Chunk>) {
    let wide = kind.widen(limit) as i64;
    let (low, high) = match comparison {
        Comparison::NotEqual => return chunks::subtract(set, &[Chunk::of(limit)], kept),
        Comparison::Equal => (wide, wide),
        Comparison::Less => (i64::MIN, wide - 1),
        Comparison::AtMost => (i64::MIN, wide),
        Comparison::Greater => (wide + 1, i64::MAX),
        Comparison::AtLeast => (wide, i64::MAX),
    };
    // Negative numbers come after the others in a set.
    let runs: &[(i64, i64)] = if kind == Kind::Number {
        &[(0, i32::MAX as i64), (i32::MIN as i64, -1)]
    } else {
        &[(0, u32::MAX as i64)]
    };
    for (low, high) in runs.iter().map(|&(first, last)| (low.max(first), high.min(last))) {
        if low <= high {
            chunks::clip(set, low as Value, high as Value, kept);
        }
    }
}
