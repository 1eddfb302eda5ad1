//! Taking blocks and variables out of a function, which gives the others new numbers.

use index_vec::{IndexVec, index_vec};

use super::{Block, BlockId, Function, Op, Operand, Statement, VariableId};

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

    /// For each variable, whether a statement assigns or reads it.
    pub fn mentioned_variables(&self) -> IndexVec<VariableId, bool> {
        let mut is_mentioned = index_vec![false; self.variables.len()];
        for statement in self.statements() {
            let read = statement.operands.iter().filter_map(|operand| operand.variable());
            read.chain(statement.results.iter().copied()).for_each(|id| is_mentioned[id] = true);
        }
        is_mentioned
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
