//! Taking statements, blocks and variables out of a function, which gives the others new numbers.

use index_vec::{IndexVec, index_vec};

use super::{Block, BlockId, Constant, Function, Op, Operand, Origin, Statement, VariableId};

impl Function {
    pub fn statements_mut(&mut self) -> impl Iterator<Item = &mut Statement> {
        self.blocks.iter_mut().flat_map(|block| &mut block.statements)
    }

    /// Keeps these blocks, in this order. None of them may jump to another, and φs lose their other operands.
    pub fn keep_blocks(&mut self, order: &[BlockId]) {
        let mut numbers: IndexVec<BlockId, Option<BlockId>> = index_vec![None; self.blocks.len()];
        let mut old: IndexVec<BlockId, Option<Block>> = self.blocks.drain(..).map(Some).collect();
        for &block in order {
            numbers[block] = Some(self.blocks.push(old[block].take().expect("each is named once")));
        }
        for statement in self.statements_mut() {
            if statement.op == Op::Phi {
                let mut from = statement.blocks.iter();
                statement.operands.retain(|_| from.next().is_some_and(|&block| numbers[block].is_some()));
            }
            statement.blocks = statement.blocks.iter().filter_map(|&block| numbers[block]).collect();
        }
    }

    pub fn keep_variables(&mut self, is_kept: impl Fn(VariableId) -> bool) {
        let old = std::mem::take(&mut self.variables).into_iter_enumerated();
        let numbers: IndexVec<VariableId, VariableId> = old
            .map(
                |(id, variable)| {
                    if is_kept(id) { self.variables.push(variable) } else { self.variables.next_idx() }
                },
            )
            .collect();
        for statement in self.statements_mut() {
            statement.results.iter_mut().for_each(|result| *result = numbers[*result]);
            for operand in &mut statement.operands {
                if let Operand::Variable(id) = operand {
                    *id = numbers[*id];
                }
            }
        }
    }

    /// Constants that become equal are merged.
    pub fn change_constants(&mut self, change: impl Fn(&mut Constant)) {
        let old = std::mem::take(&mut self.constants);
        let new = Vec::from_iter(old.into_iter().map(|mut constant| {
            change(&mut constant);
            self.intern(constant)
        }));
        if self.constants.len() < new.len() {
            for operand in self.statements_mut().flat_map(|statement| &mut statement.operands) {
                if let Operand::Constant(id) = *operand {
                    *operand = new[id.index()];
                }
            }
        }
    }

    /// For each variable, whether a statement assigns or reads it.
    pub fn mentioned_variables(&self) -> IndexVec<VariableId, bool> {
        let mut is_mentioned = index_vec![false; self.variables.len()];
        for statement in self.statements() {
            let read = statement.operands.iter().filter_map(|operand| operand.variable());
            read.chain(statement.results.iter().copied()).for_each(|id| is_mentioned[id] = true);
        }
        is_mentioned
    }

    /// Of those that a frontend has added.
    pub fn drop_jumps_to_next(&mut self) {
        for (id, block) in self.blocks.iter_mut_enumerated() {
            block.statements.pop_if(|last| {
                last.op == Op::Goto && last.origin == Origin::Implicit && last.blocks[0] == id + 1
            });
            block.statements.shrink_to_fit();
        }
    }

    /// In SSA form, drops the computations and φs on which nothing else depends.
    pub fn drop_unread_values(&mut self) {
        let is_pure = |statement: &Statement| matches!(statement.op, Op::Compute(_) | Op::Phi);
        let mut makers = IndexVec::<VariableId, _>::from_vec(vec![None; self.variables.len()]);
        let mut pending = Vec::new();
        for statement in self.statements() {
            if is_pure(statement) {
                makers[statement.results[0]] = Some(statement)
            } else {
                pending.push(statement)
            }
        }
        while let Some(statement) = pending.pop() {
            pending
                .extend(statement.operands.iter().filter_map(|operand| makers[operand.variable()?].take()));
        }
        let is_unread: IndexVec<VariableId, bool> = makers.iter().map(Option::is_some).collect();
        for block in &mut self.blocks {
            block.statements.retain(|statement| !(is_pure(statement) && is_unread[statement.results[0]]));
        }
    }

    pub fn drop_unused_temporaries(&mut self) {
        let mut is_kept = self.mentioned_variables();
        is_kept
            .iter_mut()
            .zip(&self.variables)
            .for_each(|(is_kept, variable)| *is_kept |= variable.is_source);
        self.keep_variables(|id| is_kept[id]);
    }
}
