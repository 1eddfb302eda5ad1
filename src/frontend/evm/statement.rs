//! One instruction to a statement, or to none if its result is known. What has no operator in TAC is a builtin under
//! the instruction's name, with its operands from the top of the stack down.

use ruint::aliases::U256;
use smallvec::SmallVec;

use super::lower::Pass;
use super::opcode::*;
use super::word::{self, Shortcut};
use crate::ir::{Constant, ConstantId, ConstantValue, Name, Object, Op, Operand, Operator, Type};

pub const WORD: Type = Type::Integer(256);

#[derive(PartialEq, Eq, Hash)]
pub enum Known {
    Word(U256),
    Function(Name),
    /// The address that a private function returns to.
    Nothing,
}

impl Known {
    pub fn constant(&self) -> Constant {
        match self {
            Known::Word(word) => Constant::number(WORD, word),
            Known::Function(name) => Constant::address(Object::Global(name.clone())),
            Known::Nothing => Constant { ty: WORD, value: ConstantValue::Undefined },
        }
    }
}

fn operator(opcode: u8) -> Option<Operator> {
    Some(match opcode {
        ADD => Operator::Add,
        SUB => Operator::Sub,
        MUL => Operator::Mul,
        DIV => Operator::Udiv,
        SDIV => Operator::Div,
        MOD => Operator::Urem,
        SMOD => Operator::Rem,
        LT => Operator::Ult,
        GT => Operator::Ugt,
        SLT => Operator::Lt,
        SGT => Operator::Gt,
        EQ => Operator::Eq,
        ISZERO => Operator::Not,
        AND => Operator::And,
        OR => Operator::Or,
        XOR => Operator::Xor,
        NOT => Operator::Bnot,
        SHL => Operator::Shl,
        SHR => Operator::Ushr,
        SAR => Operator::Shr,
        _ => return None,
    })
}

fn builtin(opcode: u8) -> Op {
    Op::Builtin(operation(opcode).expect("a step is an operation").name.into())
}

impl Pass<'_> {
    pub fn constant(&mut self, known: Known) -> Operand {
        Operand::Constant(ConstantId::new(self.known.insert_full(known).0))
    }

    pub fn word(&mut self, word: U256) -> Operand {
        self.constant(Known::Word(word))
    }

    pub fn word_of(&self, operand: Operand) -> Option<U256> {
        let Operand::Constant(id) = operand else { return None };
        if let Known::Word(word) = self.known[id.index()] { Some(word) } else { None }
    }

    fn maker(&self, operand: Operand) -> Option<(u8, [Operand; 2])> {
        self.makers[operand.variable()?.index()]
    }

    /// What the condition tests, and whether that is the other way round.
    pub fn without_negations(&self, mut condition: Operand) -> (Operand, bool) {
        let mut is_negated = false;
        while let Some((ISZERO, [inner, _])) = self.maker(condition) {
            (condition, is_negated) = (inner, !is_negated);
        }
        (condition, is_negated)
    }

    fn simplified(&mut self, opcode: u8, operands: &[Operand]) -> Option<Operand> {
        let words =
            SmallVec::<[_; 2]>::from_iter(operands.iter().take(3).map(|&operand| self.word_of(operand)));
        if let Some(word) = words
            .iter()
            .copied()
            .collect::<Option<SmallVec<[_; 2]>>>()
            .and_then(|words| word::fold(opcode, &words))
        {
            return Some(self.word(word));
        }
        let (&[left, right], &[left_word, right_word]) = (operands, &words[..]) else { return None };
        let is_masked =
            |value, mask| matches!(self.maker(value), Some((AND, sides)) if sides.contains(&mask));
        match word::shortcut(opcode, [left_word, right_word]) {
            Some(Shortcut::Operand(place)) => Some(operands[place]),
            Some(Shortcut::Zero) => Some(self.word(U256::ZERO)),
            None if opcode == AND && is_masked(left, right) => Some(left),
            None => (opcode == AND && is_masked(right, left)).then_some(right),
        }
    }

    pub fn step(&mut self, opcode: u8, mut operands: SmallVec<[Operand; 2]>) -> Option<Operand> {
        if let Some(known) = self.simplified(opcode, &operands) {
            return Some(known);
        }
        if let Some(operator) = operator(opcode) {
            if matches!(opcode, SHL | SHR | SAR) {
                operands.reverse();
            }
            let sides = [operands[0], operands[operands.len() - 1]];
            let result = self.value(Op::Compute(operator), operands);
            *self.makers.last_mut().expect("the result has just been made") = Some((opcode, sides));
            return Some(result);
        }
        match opcode {
            REVERT | INVALID => _ = self.emit(Op::Throw, operands),
            STOP | RETURN | SELFDESTRUCT => {
                self.emit(builtin(opcode), operands);
                self.emit(Op::Unreachable, []);
            }
            _ if operation(opcode).is_some_and(|operation| !operation.has_result) => {
                _ = self.emit(builtin(opcode), operands)
            }
            _ => {
                let result = self.value(builtin(opcode), operands);
                matches!(opcode, CALL | CALLCODE | DELEGATECALL | STATICCALL).then(|| self.split());
                return Some(result);
            }
        }
        None
    }
}
