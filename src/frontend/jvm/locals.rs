//! Splits a method's local slots into variables. Stores and loads are of one variable if a value can flow between
//! them, or if the table of local variables says so.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::flow::Flow;
use super::model::{Action, Code, Instruction, Method, words};
use super::{Read, flaw};
use crate::ir::{Claims, Function, Name, Type, Variable, VariableId};

/// Of blocks times slots.
const MAX_STATE: usize = 1 << 30;

pub struct Locals {
    pub parameters: Vec<VariableId>,
    /// That of the load or store at each position.
    pub at: Vec<Option<VariableId>>,
    /// Whether the store at each position may be that of a declaration.
    pub declares: Vec<bool>,
    /// By variable.
    pub slots: Vec<usize>,
}

fn access(instruction: &Instruction) -> Option<(usize, Type)> {
    if let Action::Load(slot, ty) | Action::Store(slot, ty) = instruction.action {
        Some((slot, ty))
    } else {
        None
    }
}

fn handlers<'a>(instruction: &'a Instruction, flow: &'a Flow) -> impl Iterator<Item = usize> {
    instruction.handlers.iter().chain(&instruction.guards).map(|&handler| flow.block_of[handler])
}

/// The slots that are live at the start of each block.
fn live_slots(code: &[Instruction], flow: &Flow, slots: usize) -> Vec<FixedBitSet> {
    let mut live_in = vec![FixedBitSet::with_capacity(slots); flow.blocks.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for &block in flow.order.iter().rev() {
            let mut live = FixedBitSet::with_capacity(slots);
            flow.successors[block].iter().for_each(|&next| live.union_with(&live_in[next]));
            for instruction in code[flow.blocks[block].clone()].iter().rev() {
                if let Some((slot, _)) = access(instruction) {
                    live.set(slot, matches!(instruction.action, Action::Load(..)));
                }
                handlers(instruction, flow).for_each(|handler| live.union_with(&live_in[handler]));
            }
            has_grown |= live != live_in[block];
            live_in[block] = live;
        }
    }
    live_in
}

/// Its elements are each slot at the entry, then each position, then each row of the table.
fn webs(code: &Code, flow: &Flow, slots: usize) -> UnionFind<usize> {
    let live_in = live_slots(&code.instructions, flow, slots);
    let mut webs = UnionFind::new(slots + code.instructions.len() + code.local_names.len());
    let mut arrivals: Vec<Option<Vec<usize>>> = vec![None; flow.blocks.len()];
    let mut held = Vec::from_iter(0..slots);
    arrivals[0] = Some(live_in[0].ones().collect());
    for &block in &flow.order {
        live_in[block].ones().zip(arrivals[block].iter().flatten()).for_each(|(slot, &web)| held[slot] = web);
        let mut go_to = |target: usize, held: &[usize], webs: &mut UnionFind<usize>| {
            let brought = live_in[target].ones().map(|slot| held[slot]);
            match &arrivals[target] {
                Some(earlier) => brought.zip(earlier).for_each(|(web, &other)| _ = webs.union(web, other)),
                None => arrivals[target] = Some(brought.collect()),
            }
        };
        for position in flow.blocks[block].clone() {
            let instruction = &code.instructions[position];
            handlers(instruction, flow).for_each(|handler| go_to(handler, &held, &mut webs));
            match instruction.action {
                Action::Load(slot, _) => _ = webs.union(held[slot], slots + position),
                Action::Store(slot, _) => held[slot] = slots + position,
                _ => {}
            }
        }
        flow.successors[block].iter().for_each(|&next| go_to(next, &held, &mut webs));
    }
    webs
}

impl Locals {
    /// Also gives `function` these variables.
    pub fn of(
        method: &Method,
        code: &Code,
        flow: &Flow,
        function: &mut Function,
        names: &mut Claims,
    ) -> Read<Locals> {
        let takes = method.takes();
        let parameters = takes
            .iter()
            .scan(0, |slot, &ty| Some((std::mem::replace(slot, *slot + words(ty)), ty)))
            .collect_vec();
        let reached = flow.order.iter().sorted().flat_map(|&block| flow.blocks[block].clone());
        let accesses = reached
            .filter_map(|position| Some((position, access(&code.instructions[position])?)))
            .collect_vec();
        let slots = parameters
            .iter()
            .chain(accesses.iter().map(|(_, access)| access))
            .map(|(slot, _)| slot + 1)
            .max()
            .unwrap_or(0);
        if slots * flow.blocks.len() > MAX_STATE {
            return flaw("it has too many blocks for so many local variables");
        }
        let mut webs = webs(code, flow, slots);

        let first_row = slots + code.instructions.len();
        let rows = code.local_names.iter().enumerate().into_group_map_by(|(_, row)| (row.slot, row.ty));
        let row_at = |access, offset| {
            rows.get(&access)?.iter().find(|(_, row)| row.offsets.contains(&offset)).map(|&(row, _)| row)
        };
        let mut declares = vec![false; code.instructions.len()];
        let mut mentions =
            Vec::from_iter(parameters.iter().map(|&access| (access.0, access, row_at(access, 0))));
        for &(position, access) in &accesses {
            let Instruction { action, offsets, .. } = &code.instructions[position];
            // A variable's range starts after its first store.
            let after = row_at(access, offsets.end).filter(|_| matches!(action, Action::Store(..)));
            let before = row_at(access, offsets.start);
            declares[position] = before.is_none();
            mentions.push((slots + position, access, after.or(before)));
        }
        mentions.iter().for_each(|&(element, _, row)| {
            row.into_iter().for_each(|row| _ = webs.union(element, first_row + row))
        });
        let named: FxHashMap<usize, &str> = mentions
            .iter()
            .rev()
            .filter_map(|&(element, _, row)| {
                Some((webs.find_mut(element), code.local_names[row?].name.as_str()))
            })
            .collect();

        let mut locals = Locals {
            parameters: Vec::new(),
            at: vec![None; code.instructions.len()],
            declares,
            slots: Vec::new(),
        };
        let mut variables = FxHashMap::default();
        for (place, (element, (slot, ty), _)) in mentions.into_iter().enumerate() {
            let web = webs.find_mut(element);
            let is_parameter = element < slots;
            let variable = *variables.entry(web).or_insert_with(|| {
                let name = match (named.get(&web), place.checked_sub(usize::from(!method.is_static()))) {
                    (Some(name), _) => Name::new(name),
                    _ if !is_parameter => Name::new(format!("local{slot}")),
                    (_, None) => Name::new("this"),
                    (_, Some(place)) => match code.parameter_names.get(place) {
                        Some(Some(name)) => Name::new(name),
                        _ => Name::new(format!("arg{}", place + 1)),
                    },
                };
                locals.slots.push(slot);
                let is_source = is_parameter || code.local_names.is_empty() || named.contains_key(&web);
                function.variables.push(Variable { name: names.claim(name), ty, is_source })
            });
            if function.variables[variable].ty != ty {
                return flaw(format!("local {slot} is read as another type than it holds"));
            }
            if is_parameter {
                locals.parameters.push(variable);
            } else {
                locals.at[element - slots] = Some(variable);
            }
        }
        Ok(locals)
    }
}
