//! The interpreter. It runs the steps of a plan against relations that do not change during the run.

mod aggregate;
mod distinct;
mod exclude;
mod fold;
mod fuel;
mod lookup;
mod range;

use std::ops::ControlFlow::{self, Break, Continue};

use index_vec::{IndexSlice, IndexVec};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::distinct::Seen;
use self::fold::Fold;
pub use self::fuel::Fuel;
use self::fuel::{EMIT_COST, FUNCTOR_COST};
use crate::datalog::plan::{End, Lookup, Plan, Register, Rows, SetUse, Step, Tally};
use crate::datalog::store::parallel::Share;
use crate::datalog::store::{Chunk, Filling, Outbox, Relation, View, chunks};
use crate::datalog::value::context::Context;
use crate::datalog::value::functor::Workspace;
use crate::datalog::value::{NIL, Value};

/// Memory that runs share, so that none has to allocate.
#[derive(Default)]
pub struct Scratch {
    buffers: Vec<Vec<Chunk>>,
    folds: Vec<Fold>,
    /// The set that values are being excluded from. A chunk that has lost all its bits stays until the end.
    remaining: Vec<Chunk>,
    pub workspace: Workspace,
    /// Of a probe: its solutions, and the number past which it stops.
    pub found: FxHashSet<Values>,
    pub most_found: usize,
}

/// A key whose set has grown, and its new members.
pub type Delta<'a> = (&'a [Value], &'a [Chunk]);

pub type Values = SmallVec<[Value; 4]>;

/// A functor had no value for the registers as they were.
pub struct Fault {
    pub site: usize,
    pub registers: IndexVec<Register, Value>,
    pub cause: String,
}

/// What one thread keeps for one plan.
pub struct Memory {
    /// The results of aggregates, under the values that they were given.
    memos: Vec<FxHashMap<Values, Option<Value>>>,
    pub caches: Vec<Seen>,
    pub tallies: Vec<Tally>,
    pub faults: Vec<Fault>,
}

impl Memory {
    pub fn of(plan: &Plan) -> Memory {
        Memory {
            memos: vec![FxHashMap::default(); plan.memo_count],
            caches: vec![Seen::default(); plan.cache_count],
            tallies: vec![Tally::default(); 2 * plan.sites.len()],
            faults: Vec::new(),
        }
    }

    /// For another thread that helps with an aggregate.
    fn emptied(&self) -> Memory {
        let memos = vec![FxHashMap::default(); self.memos.len()];
        Memory { memos, caches: Vec::new(), tallies: Vec::new(), faults: Vec::new() }
    }
}

pub struct Machine<'a> {
    pub growing: &'a [Relation],
    pub context: &'a Context,
    pub registers: &'a mut IndexSlice<Register, [Value]>,
    pub memory: &'a mut Memory,
    /// Below zero, every loop breaks.
    pub fuel: isize,
    /// If the outbox's load earns fuel: how much of it has been paid out.
    pub refunded: Option<usize>,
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

/// `Break` once [`End::Stop`] is reached or the fuel has run out.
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
                &Step::Tally { tally, sets } => return self.tally(tally, sets, rest, open, parked),
                Step::Distinct { registers, cache } => {
                    let values = registers.iter().map(|&register| self.registers[register]);
                    if self.memory.caches[*cache].is_repeat(values) {
                        return Continue(());
                    }
                }
                Step::OpenRange(lookup, range) => return self.scan_range(lookup, range, rest, parked),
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
                    self.fuel -= lookup.cost;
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
                    if !self.exists(lookup, member) || self.is_exhausted() {
                        return self.flow();
                    }
                }
                Step::Reject { lookup, member } => {
                    if self.exists(lookup, *member) {
                        return self.flow();
                    }
                }
                Step::Subtract(lookup) => return self.subtract(lookup, rest, open, parked),
                Step::Exclude(inner) => return self.exclude(inner, rest, open, parked),
                &Step::Narrow { comparison, kind, limit } => {
                    let limit = self.registers[limit];
                    let fill = |kept: &mut _| range::narrow(open, comparison, kind, limit, kept);
                    return self.with_set(rest, parked, open.len(), fill);
                }
                &Step::Expand(register)
                    if let [Step::Scan { lookup, set: SetUse::Open, .. }, after @ ..] = rest
                        && matches!(&lookup.rows, Rows::Keyed(key) if key[..] == [register]) =>
                {
                    return self.follow_each(open, register, lookup, after, parked);
                }
                Step::Expand(register) => {
                    return self.each(chunks::values(open), *register, rest, &[], parked);
                }
                &Step::Compare { comparison, kind, left, right } => {
                    if !comparison.holds(kind, self.registers[left], self.registers[right], self.context) {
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
                    self.fuel -= FUNCTOR_COST;
                    match functor.apply(
                        *kind,
                        &self.values(arguments),
                        self.context,
                        &mut self.scratch.workspace,
                    ) {
                        Ok(value) => self.registers[*result] = value,
                        Err(cause) => {
                            self.memory.faults.push(Fault {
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
                        self.context.range(*kind, &self.values(arguments)),
                        *result,
                        rest,
                        open,
                        parked,
                    );
                }
                Step::Pack { fields, result } => {
                    self.fuel -= FUNCTOR_COST;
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
                    let Some(value) = self.aggregate(aggregation) else { return self.flow() };
                    self.registers[aggregation.result] = value;
                }
                Step::End(end) => return self.end(end, open),
            }
            steps = rest;
        }
    }

    #[cold]
    fn tally(
        &mut self,
        at: usize,
        sets: [bool; 2],
        rest: &'a [Step<'a>],
        open: &[Chunk],
        parked: Parked,
    ) -> Flow {
        let size = |set, is_used: bool| if is_used { chunks::estimate_count(set) } else { 1.0 };
        let before = self.fuel;
        let flow = self.run(rest, open, parked);
        let tally = &mut self.memory.tallies[at];
        tally.runs += 1.0;
        tally.members += size(open, sets[0]);
        tally.tuples += size(open, sets[0]) * size(parked, sets[1]);
        tally.chunks += if sets[0] { open.len() as f64 } else { 1.0 };
        tally.work += (before - self.fuel) as f64;
        flow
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
                let single = member.map(|member| Chunk::of(registers[member]));
                self.emit(key, single.as_ref().map_or(open, std::slice::from_ref));
            }
            End::Fold { target, distinct_by } => {
                let solution = distinct_by.as_ref().map(|registers| self.values(registers));
                let fold = self.scratch.folds.last_mut().expect("only an aggregate folds");
                match target {
                    _ if solution.is_some_and(|solution| !fold.is_new(solution)) => {}
                    Some(target) => fold.add(registers[*target], self.context),
                    None => {
                        self.fuel -= open.len() as isize / 4;
                        fold.add_all(open, self.context)
                    }
                }
            }
            End::Exclude(member) => self.take_away(*member, open),
            End::Collect(wanted) => return self.collect(wanted),
            End::Stop => return Break(()),
        }
        Continue(())
    }

    #[inline(always)]
    fn emit(&mut self, key: &[Register], members: &[Chunk]) {
        let has_joined = match *key {
            // With a length that the compiler knows, the key needs no loops.
            [only] => self.outbox.add([self.registers[only]].into_iter(), members, self.filling),
            _ => self.outbox.add(key.iter().map(|&register| self.registers[register]), members, self.filling),
        };
        self.fuel -= if has_joined { 2 } else { EMIT_COST } + members.len() as isize / 2;
    }

    #[cold]
    fn collect(&mut self, wanted: &[Register]) -> Flow {
        self.scratch.found.insert(self.values(wanted));
        if self.scratch.found.len() > self.scratch.most_found { Break(()) } else { Continue(()) }
    }

    #[inline]
    fn buffer(&mut self) -> Vec<Chunk> {
        let mut buffer = self.scratch.buffers.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }

    /// Goes on with a new open set, unless it comes out empty. Making it reads about so many chunks.
    #[inline]
    fn with_set(
        &mut self,
        rest: &'a [Step<'a>],
        parked: Parked,
        chunks: usize,
        fill: impl FnOnce(&mut Vec<Chunk>),
    ) -> Flow {
        self.fuel -= 1 + chunks as isize / 4;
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
            self.spend()?;
            self.registers[register] = value;
            self.run(rest, open, parked)?;
        }
        Continue(())
    }
}
