//! Takes `jsr` and `ret` out of old code: each call of a subroutine gets a copy of it.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::model::{Action, Instruction, REFERENCE};
use super::{Read, flaw};
use crate::ir::Constant;

const MAX_COPIES: usize = 1_000_000;
const MAX_DEPTH: usize = 32;

/// The `jsr`s that are under way, outermost first, and an instruction.
type Place = (Vec<usize>, usize);

struct Inliner<'a> {
    code: &'a [Instruction],
    /// What the method or a subroutine runs itself, by its start.
    bodies: FxHashMap<usize, FixedBitSet>,
    places: IndexSet<Place>,
}

pub fn inline(code: Vec<Instruction>) -> Read<Vec<Instruction>> {
    if !code.iter().any(|each| matches!(each.action, Action::Subroutine | Action::Resume(_))) {
        return Ok(code);
    }
    let mut inliner =
        Inliner { code: &code, bodies: FxHashMap::default(), places: IndexSet::from([(Vec::new(), 0)]) };
    let mut copies = Vec::new();
    while let Some((calls, position)) = inliner.places.get_index(copies.len()).cloned() {
        if copies.len() > MAX_COPIES || calls.len() > MAX_DEPTH {
            return flaw("its subroutines nest too deep to be copied");
        }
        copies.push(inliner.copy(&calls, position)?);
    }

    let order = (0..copies.len()).sorted_by_key(|&number| &inliner.places[number]).collect_vec();
    let mut all = Vec::new();
    let mut starts = vec![0; copies.len()];
    for (rank, &number) in order.iter().enumerate() {
        let (copy, next) = &copies[number];
        starts[number] = all.len();
        all.push(copy.clone());
        if let Some(next) = next.filter(|next| order.get(rank + 1) != Some(next)) {
            all.push(Instruction {
                targets: [next].into(),
                ..Instruction::new(Action::Goto, copy.offsets.clone(), copy.line)
            });
        }
    }
    for Instruction { targets, handlers, guards, .. } in &mut all {
        itertools::chain!(targets, handlers, guards).for_each(|number| *number = starts[*number]);
    }
    Ok(all)
}

impl Inliner<'_> {
    /// Gives the copy, with numbers of places for its targets, and the place to which it runs on.
    fn copy(&mut self, calls: &[usize], position: usize) -> Read<(Instruction, Option<usize>)> {
        let mut copy = self.code[position].clone();
        let next = match copy.action {
            Action::Subroutine => {
                // The return address is never read.
                copy.action = Action::Push(Constant::number(REFERENCE, 0));
                Some(self.places.insert_full(([calls, &[position]].concat(), copy.targets.remove(0))).0)
            }
            Action::Resume(slot) => {
                let keeps_address = |&call: &usize| matches!(self.code[self.code[call].targets[0]].action, Action::Store(own, _) if own == slot);
                let Some(level) = calls.iter().rposition(keeps_address).or(calls.len().checked_sub(1)) else {
                    return flaw("a `ret` is outside any subroutine");
                };
                copy.action = Action::Pop(0);
                Some(self.place(&calls[..level], calls[level] + 1))
            }
            _ => copy.action.runs_on().then(|| self.place(calls, position + 1)),
        };
        for target in itertools::chain!(&mut copy.targets, &mut copy.handlers, &mut copy.guards) {
            *target = self.place(calls, *target);
        }
        Ok((copy, next))
    }

    /// Code that an outer level runs too belongs to that, so a jump there leaves the subroutines.
    fn place(&mut self, calls: &[usize], position: usize) -> usize {
        let code = self.code;
        let mut starts = std::iter::once(0).chain(calls.iter().map(|&call| code[call].targets[0]));
        let level =
            starts.position(|start| self.bodies.entry(start).or_insert_with(|| body(code, start))[position]);
        self.places.insert_full((calls[..level.unwrap_or(calls.len())].to_vec(), position)).0
    }
}

fn body(code: &[Instruction], start: usize) -> FixedBitSet {
    let mut reached = FixedBitSet::with_capacity(code.len());
    let mut pending = vec![start];
    while let Some(position) = pending.pop() {
        if reached.put(position) {
            continue;
        }
        let Instruction { action, targets, handlers, guards, .. } = &code[position];
        pending.extend(
            targets.iter().filter(|_| !matches!(action, Action::Subroutine)).chain(handlers).chain(guards),
        );
        pending.extend(action.runs_on().then_some(position + 1));
    }
    reached
}
