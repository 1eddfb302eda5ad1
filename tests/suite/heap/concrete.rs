//! Runs instructions on a real graph of objects, and reads direction, interference and shape off it.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::iproduct;

use super::program::Instruction::{self, *};
use super::program::{FIELDS, POINTERS};
use super::{Shape, State};

type Pointer = Option<usize>;

/// The first two objects are the cells, which keep their value in their first field.
pub struct Machine {
    objects: Vec<[Pointer; FIELDS]>,
    pointers: [Pointer; POINTERS],
    /// What code outside the function has got hold of.
    known_outside: BTreeSet<usize>,
}

impl Machine {
    /// The given pointers start anywhere in a random heap.
    pub fn new(rng: &mut Rng, given: &[usize]) -> Machine {
        let mut machine = Machine {
            objects: vec![[None; FIELDS]; 5],
            pointers: [None; POINTERS],
            known_outside: [0, 2, 3, 4].into(),
        };
        machine.meddle(rng);
        // The local is the function's own, but starts with any value.
        machine.objects[1][0] = rng.choice(&machine.known_outside).copied();
        given.iter().for_each(|&p| machine.pointers[p] = rng.choice(&machine.known_outside).copied());
        machine
    }

    /// Does what an unknown function may: relinks whatever it can reach.
    fn meddle(&mut self, rng: &mut Rng) {
        self.known_outside = self.known_outside.iter().flat_map(|&object| self.reach(object)).collect();
        for _ in 0..6 {
            let [from, to] = [(); 2].map(|()| rng.choice(&self.known_outside).copied());
            self.objects[from.unwrap()][rng.usize(..FIELDS)] = to;
        }
    }

    /// False, with nothing changed, if it would follow a null pointer.
    pub fn execute(&mut self, instruction: Instruction, rng: &mut Rng) -> bool {
        if let Load { base, .. } | Store { base, .. } | Clear { base, .. } | Offset(_, base) = instruction
            && self.pointers[base].is_none()
        {
            return false;
        }
        let pointers = self.pointers;
        match instruction {
            New(p) | Malloc(p) => {
                self.pointers[p] = Some(self.objects.len());
                self.objects.push([None; FIELDS]);
            }
            Null(p) => self.pointers[p] = None,
            Copy(p, q) | Offset(p, q) => self.pointers[p] = pointers[q],
            Load { to, base, field } => self.pointers[to] = self.objects[pointers[base].unwrap()][field],
            Store { base, field, from } => self.objects[pointers[base].unwrap()][field] = pointers[from],
            Clear { base, field } => self.objects[pointers[base].unwrap()][field] = None,
            Call(p, q) => {
                self.known_outside.extend(pointers[q]);
                self.meddle(rng);
                self.pointers[p] = rng.choice(&self.known_outside).copied();
            }
            ReadCell { to, cell } => self.pointers[to] = self.objects[cell][0],
            WriteCell { cell, from } => self.objects[cell][0] = pointers[from],
            AddressOfCell { to, cell } => self.pointers[to] = Some(cell),
            Branch(_) | Return => {}
        }
        true
    }

    fn links(&self, object: usize) -> impl Iterator<Item = usize> {
        self.objects[object].into_iter().flatten()
    }

    fn reach(&self, start: usize) -> BTreeSet<usize> {
        let (mut seen, mut waiting) = (BTreeSet::from([start]), vec![start]);
        while let Some(object) = waiting.pop() {
            waiting.extend(self.links(object).filter(|&next| seen.insert(next)));
        }
        seen
    }

    fn shape(&self, reached: &BTreeSet<usize>) -> Shape {
        let links = || reached.iter().flat_map(|&from| self.links(from).map(move |to| (from, to)));
        match () {
            _ if links().count() < reached.len() => Shape::Tree,
            _ if links().any(|(from, to)| self.reach(to).contains(&from)) => Shape::Cycle,
            _ => Shape::Dag,
        }
    }

    pub fn state(&self) -> State {
        let held: Vec<_> = (0..POINTERS)
            .filter_map(|p| self.pointers[p].map(|object| (p, object, self.reach(object))))
            .collect();
        let mut state = State {
            shape: held.iter().map(|(p, _, reached)| (*p, self.shape(reached))).collect(),
            ..State::default()
        };
        for ((p, _, from_p), (q, object, from_q)) in iproduct!(&held, &held) {
            state.direction.extend(from_p.contains(object).then_some((*p, *q)));
            state.interference.extend((!from_p.is_disjoint(from_q)).then_some((*p, *q)));
        }
        state
    }
}
