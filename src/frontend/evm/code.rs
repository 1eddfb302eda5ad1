//! Bytecode to basic blocks, each with what it does to the stack. Pushes, pops and shuffles leave no step.

use ruint::aliases::U256;
use smallvec::SmallVec;

use super::opcode;
use super::word;

index_vec::define_index_type! { pub struct CodeBlock = u32; }

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// So far below the top of the stack with which the block starts.
    Stack(usize),
    /// With the number of bytes that it is pushed in.
    Word(U256, u8),
    Step(usize),
}

pub struct Step {
    pub offset: u32,
    /// A push is one of a value that is filled in later: an immutable, or a library's address.
    pub opcode: u8,
    pub operands: SmallVec<[Source; 2]>,
}

#[derive(Clone, Copy)]
pub enum Exit {
    /// Its last step ends the call.
    Halt,
    Next,
    Jump(Source),
    Branch {
        target: Source,
        condition: Source,
    },
}

pub struct Block {
    pub offset: u32,
    pub last_offset: u32,
    pub is_jump_target: bool,
    /// It replaces so many values at the top of the stack by `leaves`.
    pub takes: usize,
    pub leaves: Vec<Source>,
    pub steps: Vec<Step>,
    pub exit: Exit,
}

pub struct Code {
    pub blocks: index_vec::IndexVec<CodeBlock, Block>,
    /// Of each instruction.
    pub offsets: Vec<u32>,
}

impl Block {
    fn at(offset: usize) -> Block {
        let offset = offset as u32;
        let leaves = Vec::new();
        let steps = Vec::new();
        Block {
            offset,
            last_offset: offset,
            is_jump_target: false,
            takes: 0,
            leaves,
            steps,
            exit: Exit::Next,
        }
    }

    /// What a condition tests, and whether that is the other way round.
    pub fn without_negations(&self, mut condition: Source) -> (Source, bool) {
        let mut is_negated = false;
        while let Source::Step(step) = condition
            && self.steps[step].opcode == opcode::ISZERO
        {
            (condition, is_negated) = (self.steps[step].operands[0], !is_negated);
        }
        (condition, is_negated)
    }

    /// How far below the top of the stack the value is, if all that the block does is to branch on one.
    pub fn only_tests(&self) -> Option<usize> {
        let Exit::Branch { condition, .. } = self.exit else { return None };
        let Source::Stack(depth) = self.without_negations(condition).0 else { return None };
        self.steps.iter().all(|step| step.opcode == opcode::ISZERO).then_some(depth)
    }

    /// The place in `leaves` of the value so far below the top.
    fn reach(&mut self, depth: usize) -> usize {
        let lacking = (depth + 1).saturating_sub(self.leaves.len());
        self.leaves.splice(..0, (self.takes..self.takes + lacking).rev().map(Source::Stack));
        self.takes += lacking;
        self.leaves.len() - 1 - depth
    }

    fn pop(&mut self) -> Source {
        let top = self.reach(0);
        self.leaves.remove(top)
    }

    fn duplicate(&mut self, depth: usize) {
        let place = self.reach(depth);
        self.leaves.push(self.leaves[place]);
    }

    fn exchange(&mut self, upper: usize, lower: usize) {
        let places = (self.reach(lower), self.reach(upper));
        self.leaves.swap(places.0, places.1);
    }

    fn step(&mut self, opcode: u8) {
        let Some(operation) = opcode::operation(opcode) else { return self.step(opcode::INVALID) };
        let operands = SmallVec::<[Source; 2]>::from_iter((0..operation.operands).map(|_| self.pop()));
        let known = operands
            .iter()
            .map(|source| if let Source::Word(word, width) = *source { Some((word, width)) } else { None });
        if let Some((words, widths)) = known.collect::<Option<(SmallVec<[_; 2]>, SmallVec<[_; 2]>)>>()
            && let Some(word) = word::fold(opcode, &words)
        {
            return self.leaves.push(Source::Word(word, widths.into_iter().max().unwrap_or(0)));
        }
        self.leaves.extend(operation.has_result.then_some(Source::Step(self.steps.len())));
        self.steps.push(Step { offset: self.last_offset, opcode, operands });
        if opcode::halts(opcode) {
            self.exit = Exit::Halt;
        }
    }

    /// An optimizer keeps a long constant behind the code, and has it copied to memory and loaded.
    fn note_copied_constant(&mut self, code: &[u8]) {
        if let [.., copy, load] = &self.steps[..]
            && let (opcode::CODECOPY, &[to @ Source::Word(..), Source::Word(from, _), Source::Word(size, _)]) =
                (copy.opcode, &copy.operands[..])
            && load.operands[0] == to
            && size == U256::from(32)
            && let Some(bytes) = code.get(from.saturating_to()..).and_then(<[u8]>::first_chunk::<32>)
        {
            *self.leaves.last_mut().expect("the load has a result") =
                Source::Word(U256::from_be_bytes(*bytes), 32);
        }
    }

    /// Gives the length of the instruction.
    fn add(&mut self, opcode: u8, following: &[u8]) -> usize {
        use opcode::*;
        // EIP-8024 encodes these so that no immediate looks like a `JUMPDEST` or a push.
        let immediate = usize::from(following.first().copied().unwrap_or(0));
        match opcode {
            PUSH0..=PUSH32 => {
                let width = usize::from(opcode - PUSH0);
                let mut bytes = [0; 32];
                bytes[32 - width..].iter_mut().zip(following).for_each(|(to, from)| *to = *from);
                if matches!(opcode, PUSH20 | PUSH32) && bytes == [0; 32] {
                    self.step(opcode);
                } else {
                    self.leaves.push(Source::Word(U256::from_be_bytes(bytes), width as u8));
                }
                return 1 + width;
            }
            DUPN | SWAPN if !(91..128).contains(&immediate) => {
                let depth = (immediate + 145) % 256;
                if opcode == DUPN {
                    self.duplicate(depth - 1)
                } else {
                    self.exchange(0, depth)
                }
                return 2;
            }
            EXCHANGE if !(82..128).contains(&immediate) => {
                let high = (immediate ^ 143) / 16;
                let low = (immediate ^ 143) % 16;
                if high < low {
                    self.exchange(high + 1, low + 1)
                } else {
                    self.exchange(low + 1, 29 - high)
                }
                return 2;
            }
            DUPN | SWAPN | EXCHANGE => self.step(INVALID),
            DUP1..=DUP16 => self.duplicate(usize::from(opcode - DUP1)),
            SWAP1..=SWAP16 => self.exchange(0, usize::from(opcode - SWAP1) + 1),
            POP => _ = self.pop(),
            PC => self.leaves.push(Source::Word(U256::from(self.last_offset), 32)),
            JUMPDEST => self.is_jump_target = true,
            JUMP => self.exit = Exit::Jump(self.pop()),
            JUMPI => self.exit = Exit::Branch { target: self.pop(), condition: self.pop() },
            _ => self.step(opcode),
        }
        1
    }
}

impl Code {
    /// Data and metadata become blocks too, which nothing reaches.
    pub fn of(bytes: &[u8]) -> Code {
        let mut code = Code { blocks: Default::default(), offsets: Vec::new() };
        let mut block = Block::at(0);
        let mut at = 0;
        while let Some((&opcode, following)) = bytes.get(at..).and_then(<[u8]>::split_first) {
            if opcode == opcode::JUMPDEST && block.offset < at as u32 {
                code.blocks.push(std::mem::replace(&mut block, Block::at(at)));
            }
            code.offsets.push(at as u32);
            block.last_offset = at as u32;
            at += block.add(opcode, following);
            if opcode == opcode::MLOAD {
                block.note_copied_constant(bytes);
            }
            if !matches!(block.exit, Exit::Next) {
                code.blocks.push(std::mem::replace(&mut block, Block::at(at)));
            }
        }
        block.last_offset = at as u32;
        block.step(opcode::STOP);
        code.blocks.push(block);
        code
    }

    /// The block to which a jump to that offset goes, if it is allowed.
    pub fn target(&self, offset: U256) -> Option<CodeBlock> {
        let offset = u32::try_from(offset).ok()?;
        self.blocks
            .binary_search_by_key(&offset, |block| block.offset)
            .ok()
            .filter(|&block| self.blocks[block].is_jump_target)
    }
}
