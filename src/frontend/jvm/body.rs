//! A method's blocks to those of TAC. It carries the stack across edges, and `stack` lowers each instruction.

use index_vec::IndexVec;
use itertools::Itertools;
use noak::AccessFlags;
use rustc_hash::FxHashSet;

use super::flow::Flow;
use super::locals::Locals;
use super::model::{Action, Code, Instruction, Method, REFERENCE};
use super::symbols::Symbols;
use super::{Read, flaw};
use crate::ir::{
    Block, BlockId, Claims, Function, Location, Name, Op, Operand, Origin, Statement, Type, Variable,
    VariableId,
};

/// Of the values that wait on the stack, over all edges of a method.
const MAX_CARRIED: usize = 16_000_000;

pub struct Body<'a> {
    pub function: Function,
    pub symbols: &'a Symbols,
    pub locals: Locals,
    pub flow: &'a Flow,
    pub stack: Vec<Operand>,
    pub block: BlockId,
    pub instruction: &'a Instruction,
    pub origin: Origin,
    /// For each block of TAC, that of `flow` beside which it stands. The first are those of `flow`, after the entry.
    homes: IndexVec<BlockId, usize>,
    /// Where an exception goes that the handlers of a `throw` do not take.
    unwinding: Option<BlockId>,
}

/// The stacks with which a block is entered.
#[derive(Clone)]
enum Arrivals {
    Waiting(Vec<(BlockId, Vec<Operand>)>),
    Settled(Vec<Operand>),
}

/// Also gives, if asked, the slots and the stacks as text.
pub fn lower(
    mut function: Function,
    method: &Method,
    code: &Code,
    symbols: &Symbols,
    lists_frames: bool,
) -> Read<(Function, String)> {
    let flow = Flow::of(&code.instructions);
    let mut names = Claims::default();
    let locals = Locals::of(method, code, &flow, &mut function, &mut names)?;
    let is_made = method.flags.contains(AccessFlags::SYNTHETIC) && !method.member.name.starts_with("lambda$");
    // What holds of one copy of a `finally` need not hold of the others, so no check may speak of any.
    let copies = flow.blocks.iter().zip(&flow.is_written).filter(|(_, is_written)| !**is_written);
    let copied_lines = FxHashSet::from_iter(
        copies.flat_map(|(positions, _)| &code.instructions[positions.clone()]).map(|each| each.line),
    );
    let is_written = |block: usize, each: &Instruction| {
        !is_made && flow.is_written[block] && (each.line == 0 || !copied_lines.contains(&each.line))
    };
    let block = BlockId::new(0);
    let instruction = &code.instructions[0];
    let origin = Origin::Written;
    let mut body = Body {
        function,
        symbols,
        locals,
        flow: &flow,
        stack: Vec::new(),
        block,
        instruction,
        origin,
        homes: IndexVec::new(),
        unwinding: None,
    };
    body.add_block(Name::new("entry"), 0);
    for (home, positions) in flow.blocks.iter().enumerate() {
        let first = &code.instructions[positions.start];
        let prefix = if matches!(first.action, Action::Caught(_)) { "catch" } else { "L" };
        body.add_block(Name::new(format!("{prefix}{}", first.offsets.start)), home);
    }
    for parameter in body.locals.parameters.clone() {
        body.emit(body.statement(Op::Parameter, []).defining([parameter]));
    }

    let mut predecessors = vec![0; flow.blocks.len()];
    flow.order.iter().flat_map(|&block| &flow.successors[block]).for_each(|&next| predecessors[next] += 1);
    let mut arrivals = vec![Arrivals::Waiting(Vec::new()); flow.blocks.len()];
    arrivals[0] = Arrivals::Settled(Vec::new());
    let mut carried = 0;
    let mut stacks = Vec::new();
    for &block in &flow.order {
        if block > 0 || predecessors[0] > 0 {
            body.block = Body::block_for(block);
        }
        body.stack = match &mut arrivals[block] {
            Arrivals::Waiting(stacks) => body.join(std::mem::take(stacks), predecessors[block])?,
            Arrivals::Settled(stack) => stack.clone(),
        };
        arrivals[block] = Arrivals::Settled(body.stack.clone());
        let mut positions = flow.blocks[block].clone();
        while let Some(position) = positions.next() {
            body.instruction = &code.instructions[position];
            body.origin =
                if is_written(block, body.instruction) { Origin::Written } else { Origin::Implicit };
            let is_first_part =
                position.checked_sub(1).map(|before| &code.instructions[before]).is_none_or(|before| {
                    before.offsets != body.instruction.offsets || matches!(before.action, Action::Caught(_))
                });
            if lists_frames && is_first_part && !matches!(body.instruction.action, Action::Caught(_)) {
                stacks.push((position, body.stack_text()));
            }
            let next = positions.clone().next().map(|next| &code.instructions[next]);
            if body.perform(position, next).map_err(|cause| {
                super::Flaw(format!("{} at offset {}", cause.0, body.instruction.offsets.start))
            })? {
                positions.next();
            }
        }
        if body.instruction.action.runs_on() && body.instruction.targets.is_empty() {
            body.emit(body.implicit(Op::Goto, []).with_blocks([Body::block_for(block + 1)]));
        }
        carried += body.stack.len() * flow.successors[block].len();
        if carried > MAX_CARRIED {
            return flaw("its stack is too deep for so many blocks");
        }
        for &next in &flow.successors[block] {
            match &mut arrivals[next] {
                Arrivals::Waiting(stacks) => stacks.push((body.block, body.stack.clone())),
                Arrivals::Settled(wanted) => body.loop_back(next, wanted)?,
            }
        }
    }
    let frames = if lists_frames { body.frames(stacks) } else { String::new() };
    Ok((body.finish(predecessors[0] > 0, names), frames))
}

impl Body<'_> {
    pub fn block_for(block_of_flow: usize) -> BlockId {
        BlockId::new(block_of_flow + 1)
    }

    pub fn target(&self, position: usize) -> BlockId {
        Body::block_for(self.flow.block_of[position])
    }

    fn add_block(&mut self, label: Name, home: usize) -> BlockId {
        self.homes.push(home);
        self.function.blocks.push(Block { label, statements: Vec::new() })
    }

    pub fn statement(&self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Statement {
        let location = Location { line: self.instruction.line, ..self.function.location };
        Statement {
            origin: self.origin,
            offset: Some(self.instruction.offsets.start),
            ..Statement::new(op, operands, location)
        }
    }

    pub fn implicit(&self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Statement {
        Statement { origin: Origin::Implicit, ..self.statement(op, operands) }
    }

    pub fn emit(&mut self, statement: Statement) {
        self.function.blocks[self.block].statements.push(statement);
    }

    /// Where the instruction has handlers, the statement ends its block.
    pub fn emit_throwing(&mut self, statement: Statement) {
        if self.instruction.handlers.is_empty() {
            return self.emit(statement);
        }
        let handlers = self.instruction.handlers.iter().map(|&handler| self.target(handler)).collect_vec();
        if statement.op == Op::Throw {
            let way_out = (!self.instruction.is_contained).then(|| self.unwinding());
            return self.emit(statement.with_blocks(handlers).with_blocks(way_out));
        }
        let next =
            self.add_block(Name::new(format!("L{}", self.instruction.offsets.end)), self.homes[self.block]);
        self.emit(statement.with_blocks([next]).with_blocks(handlers));
        self.block = next;
    }

    fn unwinding(&mut self) -> BlockId {
        if self.unwinding.is_none() {
            let block = self.add_block(Name::new("unwind"), usize::MAX);
            let leave = self.implicit(Op::Throw, []);
            self.function.blocks[block].statements.push(leave);
            self.unwinding = Some(block);
        }
        self.unwinding.expect("it has just been made")
    }

    /// It gets its name in the end.
    pub fn temporary(&mut self, ty: Type) -> VariableId {
        self.function.variables.push(Variable { name: Name::new("t"), ty, is_source: false })
    }

    /// A string is a reference on the stack.
    pub fn kind(&self, operand: Operand) -> Type {
        match self.function.type_of(operand) {
            Type::Bytes(_) => REFERENCE,
            other => other,
        }
    }

    fn check_alike(&self, left: &[Operand], right: &[Operand]) -> Read<()> {
        let [left, right] = [left, right].map(|stack| stack.iter().map(|&operand| self.kind(operand)));
        if left.eq(right) { Ok(()) } else { flaw("two paths meet with different stacks") }
    }

    /// A place on the stack gets a variable of its own if the paths differ in it, or if one is still to come.
    fn join(&mut self, stacks: Vec<(BlockId, Vec<Operand>)>, predecessors: usize) -> Read<Vec<Operand>> {
        let mut joined = stacks.first().map(|(_, stack)| stack.clone()).unwrap_or_default();
        stacks.iter().try_for_each(|(_, stack)| self.check_alike(stack, &joined))?;
        for (place, value) in joined.iter_mut().enumerate() {
            if stacks.len() == predecessors && stacks.iter().all(|(_, stack)| stack[place] == *value) {
                continue;
            }
            let variable = self.temporary(self.kind(*value));
            *value = Operand::Variable(variable);
            for (from, stack) in &stacks {
                let statements = &mut self.function.blocks[*from].statements;
                let jump = statements.len() - 1;
                let copy =
                    Statement::new(Op::Copy, [stack[place]], statements[jump].location).defining([variable]);
                statements.insert(jump, Statement { origin: Origin::Implicit, ..copy });
            }
        }
        Ok(joined)
    }

    /// The copies stand on the edge, and go through temporaries since they may permute the stack.
    fn loop_back(&mut self, header: usize, wanted: &[Operand]) -> Read<()> {
        self.check_alike(&self.stack, wanted)?;
        let changes = wanted.iter().zip(self.stack.clone()).filter(|(to, from)| **to != *from).collect_vec();
        if changes.is_empty() {
            return Ok(());
        }
        let target = Body::block_for(header);
        let held = changes.iter().map(|&(_, from)| self.temporary(self.kind(from))).collect_vec();
        let saves = changes
            .iter()
            .zip(&held)
            .map(|(&(_, from), &held)| self.implicit(Op::Copy, [from]).defining([held]));
        let moves = changes.iter().zip(&held).map(|((to, _), &held)| {
            self.implicit(Op::Copy, [Operand::Variable(held)]).defining(to.variable())
        });
        let statements =
            saves.chain(moves).chain([self.implicit(Op::Goto, []).with_blocks([target])]).collect();
        let edge = self.add_block(self.function.blocks[target].label.clone(), self.homes[self.block]);
        self.function.blocks[edge].statements = statements;
        let jump = self.function.blocks[self.block].statements.last_mut().into_iter();
        jump.flat_map(|jump| &mut jump.blocks).filter(|each| **each == target).for_each(|each| *each = edge);
        Ok(())
    }

    fn stack_text(&self) -> String {
        let kinds = self.stack.iter().map(|&operand| self.kind(operand));
        format!("  stack at {}: [{}]\n", self.instruction.offsets.start, kinds.format(" "))
    }

    fn frames(&self, stacks: Vec<(usize, String)>) -> String {
        let locals = self.function.variables.iter().zip(&self.locals.slots);
        let locals = locals
            .map(|(variable, slot)| format!("  local {slot}: {} {}\n", variable.ty, variable.name.as_str()));
        let stacks = stacks.into_iter().sorted().map(|(_, text)| text);
        format!("{}\n{}", self.function.name.as_str(), locals.chain(stacks).format(""))
    }

    /// Puts the blocks in the order of the code, drops those that only run on, and names what has no name of its own.
    fn finish(mut self, is_first_a_target: bool, names: Claims) -> Function {
        let function = &mut self.function;
        let own_blocks = self.flow.blocks.len() + 1;
        let mut is_kept = index_vec::index_vec![true; function.blocks.len()];
        is_kept.raw[1..own_blocks].fill(false);
        self.flow
            .order
            .iter()
            .for_each(|&block| is_kept[Body::block_for(block)] = block > 0 || is_first_a_target);
        let mut forwarded: IndexVec<BlockId, BlockId> = function.blocks.indices().collect();
        for (id, block) in function.blocks.iter_enumerated().skip(own_blocks) {
            if let [Statement { op: Op::Goto, origin: Origin::Implicit, blocks, .. }] = &block.statements[..]
            {
                (forwarded[id], is_kept[id]) = (blocks[0], false);
            }
        }
        function
            .statements_mut()
            .flat_map(|each| &mut each.blocks)
            .for_each(|target| *target = forwarded[*target]);
        let mut labels = Claims::default();
        for (block, _) in function.blocks.iter_mut().zip(&is_kept).filter(|(_, is_kept)| **is_kept) {
            block.label = labels.claim(block.label.clone());
        }
        let order = function
            .blocks
            .indices()
            .filter(|&id| is_kept[id])
            .sorted_by_key(|&id| self.homes[id])
            .collect_vec();
        function.keep_blocks(&order);
        function.drop_jumps_to_next();

        let first_temporary = self.locals.slots.len();
        let mut is_named = index_vec::index_vec![false; function.variables.len()];
        let mut free = (1..)
            .map(|number| Name::new(compact_str::format_compact!("t{number}")))
            .filter(|name| !names.has(name));
        for &result in
            function.blocks.iter().flat_map(|block| &block.statements).flat_map(|each| &each.results)
        {
            if result >= first_temporary && !std::mem::replace(&mut is_named[result], true) {
                function.variables[result].name = free.next().expect("numbers do not run out");
            }
        }
        function.keep_variables(|id| id < first_temporary || is_named[id]);
        self.function
    }
}
