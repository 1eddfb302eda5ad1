//! Rewrites a function into static single assignment form as it is told to, and takes φs out again.

use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Block, BlockId, Cfg, Constant, ConstantValue, Function, Name, Op, Operand, Origin, Program, Statement,
    Variable, VariableId,
};

/// What makes a version of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Site {
    /// The variable has no value yet.
    Start,
    Phi(BlockId),
    /// By its place in the function.
    Statement(usize),
}

#[derive(Default)]
pub(crate) struct Renaming {
    pub reachable: Vec<BlockId>,
    /// The other variables keep their names.
    pub versioned: Vec<VariableId>,
    pub phis: Vec<(BlockId, VariableId)>,
    /// The version that a statement reads, or that a block ends with.
    pub versions: FxHashMap<(Site, VariableId), Site>,
}

/// Makes variables named `x_1`, `x_2` and so on.
struct Versions {
    taken: FxHashSet<Name>,
    counts: FxHashMap<String, usize>,
}

impl Versions {
    fn of(function: &Function) -> Versions {
        let names = function
            .variables
            .iter()
            .map(|each| &each.name)
            .chain(function.slots.iter().map(|each| &each.name));
        Versions { taken: names.cloned().collect(), counts: FxHashMap::default() }
    }

    /// A parameter and a variable with no value yet are version 0.
    fn add(
        &mut self,
        variables: &mut IndexVec<VariableId, Variable>,
        of: VariableId,
        is_initial: bool,
    ) -> VariableId {
        let written = variables[of].name.as_written();
        let stem =
            if written.starts_with(char::is_numeric) { format!("v{written}") } else { written.to_owned() };
        let count = self.counts.entry(stem.clone()).or_default();
        let later = std::iter::repeat_with(|| {
            *count += 1;
            *count
        });
        let mut names =
            is_initial.then_some(0).into_iter().chain(later).map(|number| Name::version(&stem, number));
        let name = names.find(|name| self.taken.insert(name.clone())).expect("numbers do not run out");
        variables.push(Variable { name, ..variables[of].clone() })
    }
}

fn added(
    op: Op,
    operands: impl IntoIterator<Item = Operand>,
    result: Option<VariableId>,
    location: super::Location,
) -> Statement {
    Statement { origin: Origin::Implicit, ..Statement::new(op, operands, location).defining(result) }
}

impl Function {
    pub(crate) fn rename(&mut self, Renaming { mut reachable, versioned, phis, versions }: Renaming) {
        reachable.sort_unstable();
        let cfg = Cfg::of(self);
        let versioned = FxHashSet::from_iter(versioned);
        let phis = phis.into_iter().sorted_unstable().into_group_map();
        let is_reachable = |block: &BlockId| reachable.binary_search(block).is_ok();
        let unset = Vec::from_iter(
            versions
                .iter()
                .filter(|(_, site)| **site == Site::Start)
                .map(|((_, variable), _)| *variable)
                .sorted_unstable()
                .dedup(),
        );

        // All versions are named first, so that their numbers rise down the page.
        let mut namer = Versions::of(self);
        let mut named = FxHashMap::default();
        let mut position = 0..;
        let mut name = |site, variable, is_initial| {
            *named
                .entry((site, variable))
                .or_insert_with(|| namer.add(&mut self.variables, variable, is_initial))
        };
        let unset = Vec::from_iter(unset.into_iter().map(|variable| name(Site::Start, variable, true)));
        for (id, block) in self.blocks.iter_mut_enumerated() {
            phis.get(&id)
                .into_iter()
                .flatten()
                .for_each(|&variable| _ = name(Site::Phi(id), variable, false));
            for (statement, position) in
                block.statements.iter_mut().zip(&mut position).filter(|_| is_reachable(&id))
            {
                for result in statement.results.iter_mut().filter(|result| versioned.contains(&**result)) {
                    *result = name(Site::Statement(position), *result, statement.op == Op::Parameter);
                }
            }
        }

        let (mut position, version) =
            (0.., |at, variable| Operand::Variable(named[&(versions[&(at, variable)], variable)]));
        for (id, block) in self.blocks.iter_mut_enumerated() {
            for (statement, position) in
                block.statements.iter_mut().zip(&mut position).filter(|_| is_reachable(&id))
            {
                for (place, operand) in statement.operands.iter_mut().enumerate() {
                    let from = (statement.op == Op::Phi).then(|| statement.blocks[place]);
                    if let Some(variable) = operand.variable().filter(|variable| {
                        versioned.contains(variable) && from.as_ref().is_none_or(is_reachable)
                    }) {
                        *operand = version(from.map_or(Site::Statement(position), Site::Phi), variable);
                    }
                }
            }
            let Some(variables) = phis.get(&id) else { continue };
            let from = Vec::from_iter(cfg.predecessors(id).into_iter().filter(is_reachable));
            let location = block.statements.first().map_or(self.location, |first| first.location);
            let phi = |&variable| {
                let operands = from.iter().map(|&from| version(Site::Phi(from), variable));
                added(Op::Phi, operands, Some(named[&(Site::Phi(id), variable)]), location)
                    .with_blocks(from.iter().copied())
            };
            block.statements.splice(..0, variables.iter().map(phi));
        }

        let parameters = self.statements().take_while(|statement| statement.op == Op::Parameter).count();
        for variable in unset.into_iter().rev() {
            let nothing =
                self.intern(Constant { ty: self.variables[variable].ty, value: ConstantValue::Undefined });
            self.blocks[0]
                .statements
                .insert(parameters, added(Op::Copy, [nothing], Some(variable), self.location));
        }
        self.keep_blocks(&reachable);
        let is_mentioned = self.mentioned_variables();
        self.keep_variables(|variable| is_mentioned[variable]);
    }

    /// Each φ gets a variable of its own, which every predecessor assigns and the φ's block copies (Sreedhar et al.,
    /// 1999, method I). Nothing else is live in that variable, so no copy is lost and none overwrites another's source.
    fn remove_phis(&mut self) {
        let mut namer = Versions::of(self);
        let mut copies: IndexVec<BlockId, Vec<(BlockId, Statement)>> =
            index_vec![Vec::new(); self.blocks.len()];
        for (id, block) in self.blocks.iter_mut_enumerated() {
            for phi in block.statements.iter_mut().take_while(|statement| statement.op == Op::Phi) {
                let carrier = namer.add(&mut self.variables, phi.results[0], false);
                self.variables[carrier].is_source = false;
                for (&from, &operand) in phi.blocks.iter().zip(&phi.operands).unique_by(|(from, _)| **from) {
                    copies[from].push((id, added(Op::Copy, [operand], Some(carrier), phi.location)));
                }
                *phi = added(Op::Copy, [Operand::Variable(carrier)], Some(phi.results[0]), phi.location);
            }
        }
        let mut labels: FxHashSet<Name> = self.blocks.iter().map(|block| block.label.clone()).collect();
        for (from, copies) in copies.into_iter_enumerated() {
            let statements = &mut self.blocks[from].statements;
            let end = statements.len() - usize::from(statements.last().is_some_and(Statement::ends_block));
            // What the jump itself assigns can only be copied on the edge.
            let assigned = statements.get(end).map(|jump| jump.results.clone()).unwrap_or_default();
            let (late, early): (Vec<_>, Vec<_>) = copies.into_iter().partition(|(_, copy)| {
                copy.operands[0].variable().is_some_and(|read| assigned.contains(&read))
            });
            statements.splice(end..end, early.into_iter().map(|(_, copy)| copy));
            for (target, copies) in &late.into_iter().chunk_by(|(target, _)| *target) {
                let label = (2..)
                    .map(|number| self.blocks[target].label.with_suffix(number))
                    .find(|label| labels.insert(label.clone()));
                let jump = added(Op::Goto, [], None, self.location).with_blocks([target]);
                let edge = self.blocks.push(Block {
                    label: label.expect("numbers do not run out"),
                    statements: copies.map(|(_, copy)| copy).chain([jump]).collect(),
                });
                let targets =
                    self.blocks[from].statements.last_mut().into_iter().flat_map(|jump| &mut jump.blocks);
                targets.filter(|each| **each == target).for_each(|each| *each = edge);
            }
        }
    }
}

impl Program {
    /// Replaces every φ by copies.
    pub fn leave_ssa(&mut self) {
        self.functions.iter_mut().for_each(Function::remove_phis);
    }
}
