//! `call`, `invoke` and `callbr`.

use super::Lowered;
use super::constant::starts_value;
use super::function::Reader;
use super::instruction::Read;
use super::lexer::Kind;
use super::types::Type;
use crate::frontend::tokens::Parser;
use crate::ir::{Constant, Function, Name, Op, Operand, Statement};

impl Reader<'_, '_> {
    pub fn call(&mut self, opcode: &str) -> Lowered<Read> {
        let returned = match self.ty()?.0 {
            Type::Function { returned, .. } => *returned,
            returned => returned,
        };
        let mut statement = self.callee()?;
        self.arguments(&mut statement)?;
        while !self.lexer.at_instruction_end() && !["to", ","].iter().any(|end| self.lexer.token.is(end)) {
            if self.lexer.eat("[") {
                self.bundles(&mut statement)?;
                continue;
            }
            if let Op::Call { returns_twice } = &mut statement.op {
                *returns_twice |= self.module.returns_twice(self.lexer.token)?;
            }
            self.skip_annotation()?;
        }
        if opcode != "call" {
            self.lexer.expect("to")?;
            statement.blocks.push(self.label()?);
        }
        if opcode == "invoke" {
            self.lexer.expect("unwind")?;
            statement.blocks.push(self.label()?);
        } else if opcode == "callbr" {
            self.lexer.expect("[")?;
            while !self.lexer.eat("]") {
                statement.blocks.push(self.label()?);
                self.lexer.eat(",");
            }
        }
        let result =
            (!matches!(returned, Type::Void)).then(|| self.module.layout.lower(&returned)).transpose()?;
        Ok((statement, result))
    }

    fn callee(&mut self) -> Lowered<Statement> {
        if !self.lexer.eat("asm") {
            let callee = self.value(&(Type::Pointer, crate::ir::Type::Pointer))?;
            let name = self.function.constant(callee).and_then(Constant::global);
            let returns_twice = name.is_some_and(|name| self.module.returning_twice.contains(name));
            return Ok(self.statement(Op::Call { returns_twice }, [callee]));
        }
        while !self.lexer.token.is("(") {
            self.lexer.skip_group()?;
        }
        Ok(self.statement(Op::Unknown("inline assembly".into()), []))
    }

    fn arguments(&mut self, statement: &mut Statement) -> Lowered<()> {
        self.lexer.expect("(")?;
        let mut is_first = true;
        while !self.lexer.eat(")") {
            if !std::mem::take(&mut is_first) {
                self.lexer.expect(",")?;
            }
            // A `musttail` call hands on its own variable arguments.
            if !self.lexer.eat("...") {
                statement.operands.extend(self.argument()?);
            }
        }
        Ok(())
    }

    /// `None` for metadata.
    fn argument(&mut self) -> Lowered<Option<Operand>> {
        let ty = self.ty()?;
        if matches!(ty.0, Type::Metadata) {
            while !self.lexer.token.is(",") && !self.lexer.token.is(")") {
                self.lexer.skip_group()?;
            }
            return Ok(None);
        }
        while !starts_value(&self.lexer.token) || self.lexer.token.kind == Kind::String {
            let attribute = self.lexer.advance();
            if self.lexer.eat("=") || self.lexer.token.is("(") || attribute.is("align") {
                self.lexer.skip_group()?;
            }
        }
        self.value(&ty).map(Some)
    }

    /// The values of operand bundles are used, so they follow the arguments.
    fn bundles(&mut self, statement: &mut Statement) -> Lowered<()> {
        while !self.lexer.eat("]") {
            self.lexer.take(Kind::String, "an operand bundle")?;
            self.arguments(statement)?;
            self.lexer.eat(",");
        }
        Ok(())
    }
}

/// Whether this calls an intrinsic of a family that computes nothing.
pub fn calls_marker(function: &Function, statement: &Statement, family: &str) -> bool {
    matches!(statement.op, Op::Call { .. })
        && statement.results.is_empty()
        && statement.blocks.is_empty()
        && function
            .constant(statement.operands[0])
            .and_then(Constant::global)
            .is_some_and(|name| name.as_str().starts_with(family))
}

/// An intrinsic is an operation, and runs no code that could jump.
pub fn never_jumps(callee: &Name) -> bool {
    callee.as_str().starts_with("llvm.") && callee.as_str() != "llvm.eh.sjlj.longjmp"
}
