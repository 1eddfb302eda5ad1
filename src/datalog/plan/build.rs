//! Turns the join order that the search has chosen into executable steps, and builds the layouts and indexes that
//! they read.

use fixedbitset::FixedBitSet;

use super::Planner;
use super::estimate::{self, LEAST_RUNS};
use super::search::{self, Goal};
use super::state::{Action, Bounds, Move, Shift, State, only_at};
use super::step::{
    Aggregation, End, FaultSite, Lookup, Pattern, Plan, Range, Register, Rows, SetUse, Source, Step, Way,
};
use crate::datalog::program::{
    Aggregate, Aggregator, Apply, Atom, Compare, Comparison, Literal, Record, Term, VariableId,
};
use crate::datalog::store::parallel;
use crate::datalog::store::{IndexKey, LayoutId, key_column};
use crate::datalog::value::functor::Functor;
use crate::datalog::value::{Kind, Value};

/// What is to become of each solution.
pub enum Ending<'a> {
    /// It goes into a head whose relation keeps its sets in this column.
    Emit(&'a Atom, usize),
    Fold(&'a Aggregate),
    Collect(&'a [VariableId]),
    /// The values of this variable are taken from the set of the [`Step::Exclude`] around it.
    Exclude(VariableId),
    Stop,
}

/// An aggregate remembers its results if one takes about this much work.
const WORTH_REMEMBERING: f64 = 40.0;

/// Threads share the solutions from the first step that is expected to run so often.
const WORTH_SHARING: f64 = parallel::threshold(64, 4) as f64;

/// They share the rows of a scan, and so do not each walk all, if there are so many.
const MANY_ROWS: usize = parallel::threshold(4096, 20);

/// A step that is expected to run so often is worth a look at whether it has run with the same values before.
const WORTH_DEDUPLICATING: f64 = parallel::threshold(500, 2) as f64;

/// The work from which an aggregate that runs once is shared.
const LARGE_AGGREGATE: f64 = parallel::threshold(20_000, 50) as f64;

pub fn plan<'p>(
    planner: Planner<'p, '_>,
    goal: &Goal<'p>,
    state: &State,
    ending: Ending,
    is_trial: bool,
) -> Plan<'p> {
    let registers = index_vec::index_vec![0; goal.bound.len()];
    let way = |chosen: &Move| match &chosen.action {
        Action::Read { set_column, index, set, range, .. } => Way::Read {
            is_new: goal.delta == Some(chosen.literal),
            by: index.positions.iter().map(|&at| key_column(at, *set_column)).collect(),
            as_set: matches!(set, SetUse::Open | SetUse::Intersect).then_some(*set_column),
            in_range: range.as_ref().map(|range| range.column),
        },
        _ => Way::Computed,
    };
    let outline = state.moves().into_iter().map(|chosen| (chosen.literal, way(chosen))).collect();
    let plan = Plan {
        steps: Vec::new(),
        is_shared: false,
        registers,
        fault_sites: Vec::new(),
        memo_count: 0,
        cache_count: 0,
        sites: Vec::new(),
        cost: state.cost,
        uses: Vec::new(),
        outline,
    };
    let mut builder = Builder { planner, plan, bound: goal.bound.clone(), around: Vec::new(), is_trial };
    let may_share = goal.delta.is_none() && matches!(ending, Ending::Emit(..));
    let (steps, is_shared) = builder.steps(goal, state, ending, may_share);
    Plan { steps, is_shared, ..builder.plan }
}

struct Builder<'p, 'g> {
    planner: Planner<'p, 'g>,
    plan: Plan<'p>,
    bound: FixedBitSet,
    /// The literals beside the one being built, and beside each aggregate around it.
    around: Vec<&'p Literal>,
    is_trial: bool,
}

impl<'p> Builder<'p, '_> {
    /// Also says whether threads can share them.
    fn steps(
        &mut self,
        goal: &Goal<'p>,
        state: &State,
        ending: Ending,
        may_share: bool,
    ) -> (Vec<Step<'p>>, bool) {
        let mut steps = Vec::new();
        let mut is_shared = false;
        let may_share = may_share && !self.is_trial;
        let moves = state.moves();
        let mut projected_away = 0;
        for (done, &chosen) in moves.iter().enumerate() {
            self.shift(&chosen.shifts, &mut steps);
            if matches!(ending, Ending::Emit(..)) {
                steps.extend(self.projection(goal, &moves[done..], &mut projected_away));
            }
            if may_share && !is_shared && chosen.runs >= WORTH_SHARING {
                steps.push(Step::Share);
                is_shared = true;
            }
            if self.is_trial {
                let tally = 2 * self.plan.sites.len();
                self.plan.sites.push(chosen.site.clone());
                steps.push(Step::Tally { tally, sets: chosen.sets[0] });
                self.literal(goal, chosen, &mut steps);
                steps.push(Step::Tally { tally: tally + 1, sets: chosen.sets[1] });
            } else {
                self.literal(goal, chosen, &mut steps);
            }
            if let Some(Step::Scan {
                lookup: Lookup { source: Source::Finished(table, _), rows: rows @ Rows::All, .. },
                once: false,
                ..
            }) = steps.last_mut()
                && may_share
                && !is_shared
                && table.row_count() >= MANY_ROWS
            {
                (*rows, is_shared) = (Rows::Shared, true);
            }
        }
        let state = &state.unparked(|variable| match ending {
            Ending::Emit(head, set_column) => only_at(head, variable, set_column),
            Ending::Exclude(excluded) => excluded == variable,
            _ => false,
        });
        self.shift(&state.shifts, &mut steps);
        let open = state.open_variable();
        let stays_open = match ending {
            Ending::Emit(head, set_column) => state.fills(head, set_column),
            Ending::Fold(Aggregate { target, distinct_by, .. }) => {
                open.is_some() && distinct_by.is_none() && (*target == Term::Any || target.variable() == open)
            }
            Ending::Exclude(variable) => open == Some(variable),
            Ending::Collect(_) | Ending::Stop => false,
        };
        steps.extend(open.filter(|_| !stays_open).map(|open| Step::Expand(self.bind(open))));
        steps.push(Step::End(match ending {
            Ending::Emit(head, set_column) => End::Emit {
                key: (0..head.terms.len() - 1)
                    .map(|at| self.register(head.terms[key_column(at, set_column)]))
                    .collect(),
                member: (!stays_open).then(|| self.register(head.terms[set_column])),
            },
            Ending::Fold(aggregate) => End::Fold {
                target: (!stays_open).then(|| self.register(aggregate.target)),
                distinct_by: aggregate.distinct_by.as_ref().map(|terms| self.registers(terms)),
            },
            Ending::Collect(variables) => {
                End::Collect(variables.iter().map(|id| Register::new(id.index())).collect())
            }
            Ending::Exclude(variable) => End::Exclude((!stays_open).then(|| Register::new(variable.index()))),
            Ending::Stop => End::Stop,
        }));
        (steps, is_shared)
    }

    /// Projects early: if more variables are no longer needed than at the last projection, the remaining moves run
    /// only once for each combination of the others.
    fn projection(
        &mut self,
        goal: &Goal<'p>,
        remaining: &[&Move],
        projected_away: &mut usize,
    ) -> Option<Step<'p>> {
        let next = remaining[0];
        let is_join = matches!(goal.literals[next.literal], Literal::Atom(_) | Literal::Aggregate(_));
        // One last lookup costs no more than the cache that would save it.
        let is_slight = remaining.len() == 1 && next.site.fan_out < 4.0;
        if !is_join || is_slight || next.sets[0] != [false; 2] || next.runs < WORTH_DEDUPLICATING {
            return None;
        }
        let mut needed = goal.results.clone();
        for variable in remaining.iter().flat_map(|later| goal.literals[later.literal].variables()) {
            needed.grow_and_insert(variable.index());
        }
        let unneeded = self.bound.difference(&needed).count();
        if unneeded <= std::mem::replace(projected_away, unneeded) {
            return None;
        }
        self.plan.cache_count += 1;
        let registers = self.bound.intersection(&needed).map(Register::new).collect();
        Some(Step::Distinct { registers, cache: self.plan.cache_count - 1 })
    }

    fn shift(&mut self, shifts: &[Shift], steps: &mut Vec<Step<'p>>) {
        steps.extend(shifts.iter().map(|&shift| match shift {
            Shift::Expand(open) => Step::Expand(self.bind(open)),
            Shift::Swap => Step::Swap,
        }));
    }

    fn constant(&mut self, value: Value) -> Register {
        self.plan.registers.push(value)
    }

    fn register(&mut self, term: Term) -> Register {
        match term {
            Term::Variable(variable) => Register::new(variable.index()),
            Term::Constant(value) => self.constant(value),
            Term::Any => self.constant(0),
        }
    }

    fn registers(&mut self, terms: &[Term]) -> Vec<Register> {
        terms.iter().map(|&term| self.register(term)).collect()
    }

    fn bind(&mut self, variable: VariableId) -> Register {
        self.bound.insert(variable.index());
        Register::new(variable.index())
    }

    fn unbound(&self, term: Term) -> Option<VariableId> {
        term.variable().filter(|variable| !self.bound.contains(variable.index()))
    }

    fn literal(&mut self, goal: &Goal<'p>, chosen: &Move, steps: &mut Vec<Step<'p>>) {
        let literal = goal.literals[chosen.literal];
        let beside = goal.literals.iter().copied().filter(|&other| !std::ptr::eq(other, literal));
        match (literal, &chosen.action) {
            (
                Literal::Atom(atom) | Literal::Negation(atom),
                Action::Read { set_column, index, set, once, range },
            ) => {
                let is_delta = goal.delta == Some(chosen.literal);
                let mut range = range.as_ref().map(|bounds| self.range(goal, atom, bounds));
                let row_range = range.take_if(|_| index.ordered_by.is_some());
                let access = (!is_delta).then(|| self.access(goal, atom, *set_column, index, row_range));
                // An index on several places can give a row that has other values there.
                let places = &index.positions[..];
                let is_exact = !is_delta && (places.len() == 1 || places.len() + 1 == atom.terms.len());
                let pattern = self.pattern(atom, *set_column, if is_exact { places } else { &[] });
                let member = atom.terms[*set_column];
                let set = match (set, member) {
                    (SetUse::Each(()), Term::Variable(variable)) => SetUse::Each(self.bind(variable)),
                    (SetUse::Test(()) | SetUse::Each(()), _) => SetUse::Test(self.register(member)),
                    (SetUse::Ignore, _) => SetUse::Ignore,
                    (SetUse::Open, _) => SetUse::Open,
                    (SetUse::Intersect, _) => SetUse::Intersect,
                };
                let Some((source, rows, cost)) = access else { return steps.push(Step::Delta(pattern, set)) };
                let lookup = Lookup { source, rows, cost, pattern };
                steps.push(match (literal, set) {
                    _ if let Some(range) = range => Step::OpenRange(lookup, range),
                    (Literal::Atom(_), _) => Step::Scan { lookup, set, once: *once },
                    (_, SetUse::Intersect) => Step::Subtract(lookup),
                    (_, SetUse::Test(member)) => Step::Reject { lookup, member: Some(member) },
                    _ => Step::Reject { lookup, member: None },
                });
            }
            (_, Action::Nothing) => {}
            (&Literal::Compare(Compare { comparison, kind, sides }), &Action::Narrow(side)) => {
                let comparison = if side == 0 { comparison } else { comparison.mirrored() };
                steps.push(Step::Narrow { comparison, kind, limit: self.register(sides[1 - side]) });
            }
            (Literal::Compare(compare), _) => steps.push(self.compare(compare)),
            (Literal::Record(record), _) => self.record(record, steps),
            (Literal::Apply(apply), _) => {
                let others = self.around.iter().copied().chain(beside).collect();
                self.apply(apply, others, steps);
            }
            (Literal::Aggregate(aggregate), &Action::Exclude(variable)) => {
                let inner =
                    Goal::to_exclude(aggregate, variable, goal.bound.len()).expect("the search has had it");
                let best = search::search(self.planner, &inner).swap_remove(0);
                let outer = std::mem::replace(&mut self.bound, inner.bound.clone());
                steps.push(Step::Exclude(self.steps(&inner, &best, Ending::Exclude(variable), false).0));
                self.bound = outer;
            }
            (Literal::Aggregate(aggregate), _) => {
                let depth = self.around.len();
                self.around.extend(beside);
                self.aggregate(aggregate, chosen.runs, steps);
                self.around.truncate(depth);
            }
            (Literal::Atom(_) | Literal::Negation(_), _) => unreachable!("an atom is always read"),
        }
    }

    fn range(&mut self, goal: &Goal<'p>, atom: &Atom, bounds: &Bounds) -> Range {
        let extreme = goal.extreme.filter(|_| bounds.is_best_first);
        let mut range = Range {
            kind: extreme.map_or(Kind::Number, |(.., kind)| kind),
            bounds: Vec::new(),
            best_first: extreme.map(|(_, aggregator, _)| aggregator),
        };
        for &position in &bounds.comparisons {
            let &Literal::Compare(Compare { comparison, kind, sides }) = goal.literals[position] else {
                unreachable!("a bound is a comparison")
            };
            range.kind = kind;
            range.bounds.push(if sides[0] == atom.terms[bounds.column] {
                (comparison, self.register(sides[1]))
            } else {
                (comparison.mirrored(), self.register(sides[0]))
            });
        }
        range
    }

    /// Also gives the cost of one lookup.
    fn access(
        &mut self,
        goal: &Goal<'p>,
        atom: &Atom,
        set_column: usize,
        by: &IndexKey,
        range: Option<Range>,
    ) -> (Source<'p>, Rows, isize) {
        let (relation, member) = self.planner.relation(atom.relation);
        let is_whole = by.positions.len() + 1 == atom.terms.len();
        let is_primary = set_column == relation.primary().set_column;
        let selection = if is_primary { None } else { self.planner.selection(&goal.literals, atom) };
        let layout = match selection {
            Some((selection, _)) => relation.ensure_excerpt(selection, set_column),
            None => LayoutId::Whole(relation.ensure_layout(set_column, member.is_none()).set_column),
        };
        let table = relation.table(layout);
        let index = (!is_whole && *by != IndexKey::default()).then(|| table.ensure_index(by));
        let source = match member {
            Some(member) => {
                self.plan.uses.push((member, (layout, index)));
                Source::Growing { member, layout, index }
            }
            None => {
                let table = self.planner.finished(atom.relation).ensure_layout(set_column, true);
                Source::Finished(table, index.map(|index| table.index(index)))
            }
        };
        let key =
            by.positions.iter().map(|&at| self.register(atom.terms[key_column(at, set_column)])).collect();
        let rows = match range {
            Some(range) => Rows::Ordered(key, Box::new(range)),
            None if is_whole => Rows::Keyed(key),
            None if index.is_some() => Rows::Indexed(key),
            None => Rows::All,
        };
        (source, rows, estimate::lookup_cost(by, table.row_count() as f64) as isize)
    }

    /// For the places of the key whose values are not known to be right.
    fn pattern(&mut self, atom: &Atom, set_column: usize, right: &[usize]) -> Pattern {
        let term_at = |position| atom.terms[key_column(position, set_column)];
        let (mut binds, mut tests) = (Vec::new(), Vec::new());
        for position in (0..atom.terms.len() - 1).filter(|position| !right.contains(position)) {
            match term_at(position) {
                Term::Any => {}
                term if let Some(variable) = self.unbound(term) => {
                    binds.push((position, self.bind(variable)))
                }
                term => tests.push((position, self.register(term))),
            }
        }
        Pattern { binds, tests }
    }

    fn compare(&mut self, &Compare { comparison, kind, sides: [left, right] }: &Compare) -> Step<'p> {
        match (self.unbound(left), self.unbound(right)) {
            (Some(variable), _) => Step::Copy { from: self.register(right), to: self.bind(variable) },
            (_, Some(variable)) => Step::Copy { from: self.register(left), to: self.bind(variable) },
            _ => Step::Compare { comparison, kind, left: self.register(left), right: self.register(right) },
        }
    }

    /// Where a computed value goes, and the test that follows if its term has a value already.
    fn destination(&mut self, result: Term) -> (Register, Option<Step<'p>>) {
        if let Some(variable) = self.unbound(result) {
            return (self.bind(variable), None);
        }
        let left = self.constant(0);
        let right = self.register(result);
        (left, Some(Step::Compare { comparison: Comparison::Equal, kind: Kind::Unsigned, left, right }))
    }

    fn record(&mut self, record: &Record, steps: &mut Vec<Step<'p>>) {
        if self.unbound(record.whole).is_some() {
            let fields = self.registers(&record.fields);
            return steps.push(Step::Pack { fields, result: self.destination(record.whole).0 });
        }
        let whole = self.register(record.whole);
        let (fields, tests): (_, Vec<_>) = record.fields.iter().map(|&field| self.destination(field)).unzip();
        steps.push(Step::Unpack { whole, fields });
        steps.extend(tests.into_iter().flatten());
    }

    fn apply(&mut self, apply: &Apply, others: Vec<&'p Literal>, steps: &mut Vec<Step<'p>>) {
        let &Apply { functor, kind, span, .. } = apply;
        let fault_site = self.plan.fault_sites.len();
        self.plan.fault_sites.push(FaultSite { span, bound: self.bound.clone(), others });
        let arguments = self.registers(&apply.arguments);
        let (result, test) = self.destination(apply.result);
        steps.push(match functor {
            Functor::Range => Step::Range { kind, arguments, result },
            _ if !self.planner.is_wide && is_plain_arithmetic(apply) => Step::Compute {
                functor,
                is_signed: kind == Kind::Number,
                arguments: [arguments[0], arguments[1]],
                result,
            },
            _ => Step::Apply { functor, kind, arguments, result, fault_site },
        });
        steps.extend(test);
    }

    fn aggregate(&mut self, aggregate: &'p Aggregate, runs: f64, steps: &mut Vec<Step<'p>>) {
        let &Aggregate { aggregator, kind, target, span, .. } = aggregate;
        let distinguishing: Vec<Term> = match &aggregate.distinct_by {
            Some(terms) => terms.clone(),
            None => aggregate
                .body
                .iter()
                .filter(|_| aggregator.counts_repeats())
                .flat_map(Literal::terms)
                .collect(),
        };
        let results = distinguishing
            .into_iter()
            .chain([target])
            .filter_map(Term::variable)
            .map(VariableId::index)
            .collect();
        // Without given values it runs once, and is remembered.
        let runs = if aggregate.given.is_empty() { 1.0 } else { runs.max(LEAST_RUNS) };
        let is_extreme = matches!(aggregator, Aggregator::Min | Aggregator::Max)
            && matches!(kind, Kind::Number | Kind::Unsigned)
            && !self.planner.is_wide;
        let extreme = self.unbound(target).filter(|_| is_extreme).map(|target| (target, aggregator, kind));
        let goal = Goal {
            literals: aggregate.body.iter().collect(),
            bound: self.bound.clone(),
            results,
            delta: None,
            runs,
            extreme,
        };
        let best = search::search(self.planner, &goal).swap_remove(0);
        let ending = if aggregator == Aggregator::Any { Ending::Stop } else { Ending::Fold(aggregate) };
        // Threads that share a job must all walk the same way, so none can stop at a best value of its own.
        let stops_early = |chosen: &&Move| match &chosen.action {
            Action::Read { range: Some(range), .. } => range.is_best_first,
            _ => false,
        };
        let is_single = aggregate.given.is_empty()
            && aggregate.distinct_by.is_none()
            && aggregator != Aggregator::Any
            && !best.moves().iter().any(stops_early);
        let (inner, is_shared) =
            self.steps(&goal, &best, ending, is_single && best.cost_per_run(runs) > LARGE_AGGREGATE);
        self.bound = goal.bound;

        let memo = (aggregate.given.is_empty() || best.cost_per_run(runs) > WORTH_REMEMBERING)
            .then_some(self.plan.memo_count);
        self.plan.memo_count += usize::from(memo.is_some());
        let fault_site = self.plan.fault_sites.len();
        if let Aggregator::External(_) = aggregator {
            self.plan.fault_sites.push(FaultSite {
                span,
                bound: self.bound.clone(),
                others: self.around.clone(),
            });
        }
        let given = self.registers(&aggregate.given);
        let (result, test) = self.destination(aggregate.result);
        steps.push(Step::Aggregate(Box::new(Aggregation {
            aggregator,
            kind,
            steps: inner,
            is_shared,
            given,
            result,
            memo,
            fault_site,
        })));
        steps.extend(test);
    }
}

fn is_plain_arithmetic(apply: &Apply) -> bool {
    use Functor::*;
    matches!(apply.kind, Kind::Number | Kind::Unsigned)
        && match apply.functor {
            Divide | Remainder => matches!(apply.arguments[1], Term::Constant(1..)),
            other => matches!(
                other,
                Add | Subtract
                    | Multiply
                    | BitAnd
                    | BitOr
                    | BitXor
                    | ShiftLeft
                    | ShiftRight
                    | ShiftRightUnsigned
            ),
        }
}
