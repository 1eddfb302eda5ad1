//! One instruction to statements. The last of them defines the instruction's value.

use super::Lowered;
use super::call::calls_marker;
use super::function::Reader;
use super::lexer::{Kind, Token};
use super::locals::Alloca;
use super::types::{Type, starts_type};
use crate::diagnostic::Problem;
use crate::frontend::tokens::Parser;
use crate::ir::{self, Access, Constant, Op, Operand, Operator, Statement};

/// A statement without its result, and the type of the value that it gives, if any.
pub type Read = (Statement, Option<ir::Type>);

/// A type as written and as lowered.
type Typed = (Type, ir::Type);

const VECTOR_OR_ATOMIC: [&str; 5] =
    ["extractelement", "insertelement", "shufflevector", "atomicrmw", "cmpxchg"];
const EXCEPTIONAL: [&str; 6] =
    ["landingpad", "catchswitch", "catchpad", "cleanuppad", "catchret", "cleanupret"];

/// The operator of an opcode or of a comparison's predicate.
fn operator(word: &str) -> Option<Operator> {
    Some(match word {
        "sdiv" => Operator::Div,
        "srem" => Operator::Rem,
        "ashr" => Operator::Shr,
        "lshr" => Operator::Ushr,
        "slt" | "sle" | "sgt" | "sge" => word[1..].parse().ok()?,
        "div" | "rem" | "shr" | "ushr" | "land" | "lor" | "neg" | "not" | "bnot" => return None,
        _ => word.parse().ok()?,
    })
}

impl<'t> Reader<'_, 't> {
    pub fn instruction(&mut self) -> Lowered<()> {
        self.location = self.module.location(self.lexer.token.start);
        if self.lexer.token.kind == Kind::Hash {
            // A debug record, which uses no value.
            self.lexer.advance();
            return self.lexer.skip_group();
        }
        let result = (self.lexer.token.kind == Kind::Local).then(|| self.lexer.advance());
        if result.is_some() {
            self.lexer.expect("=")?;
        }
        _ = self.lexer.eat("tail") || self.lexer.eat("musttail") || self.lexer.eat("notail");
        let opcode = self.lexer.take(Kind::Word, "an instruction")?;
        let first = self.statements().len();
        let allocas = self.allocas.len();
        let (mut statement, ty) = self.operation(opcode, result.is_some())?;
        match (ty, result) {
            (Some(ty), _) => statement.results.push(self.define(result, ty)?),
            (None, Some(result)) => {
                return Err(Problem::new(
                    result.at(),
                    format!("this `{}` gives no value to name", opcode.text),
                ));
            }
            (None, None) => {}
        }
        self.allocas[allocas..].iter_mut().for_each(|alloca| alloca.variable = statement.results[0]);
        if statement.op == Op::Phi && self.statements().last().is_some_and(|earlier| earlier.op != Op::Phi) {
            return Err(Problem::new(opcode.at(), "a `phi` must come before the block's other instructions"));
        }
        let location = self.trailer()?;
        if !calls_marker(&self.function, &statement, "llvm.dbg.") {
            self.statements().push(statement);
        }
        location.into_iter().for_each(|location| {
            self.statements()[first..].iter_mut().for_each(|part| part.location = location)
        });
        Ok(())
    }

    /// Passes over alignment, ordering and metadata. Gives the source location among them.
    fn trailer(&mut self) -> Lowered<Option<ir::Location>> {
        let mut location = None;
        while !self.lexer.at_instruction_end() {
            let token = self.lexer.token;
            if token.kind == Kind::Metadata && token.text == "dbg" {
                location = self.module.debug.location(self.lexer.second(), &mut self.scopes)?;
            }
            self.skip_annotation()?;
            if token.is(",")
                && self.lexer.token.kind == Kind::Word
                && self.lexer.at_line_end()
                && !self.lexer.at_next_instruction()
            {
                self.skip_annotation()?;
            }
        }
        Ok(location)
    }

    /// Passes over something that follows the operands, and that must not be another of them.
    pub fn skip_annotation(&mut self) -> Lowered<()> {
        let token = self.lexer.token;
        if matches!(token.kind, Kind::Local | Kind::Global | Kind::Label)
            || token.kind == Kind::Word && starts_type(&token)
        {
            return Err(self.lexer.expected("the end of the instruction"));
        }
        self.lexer.skip_group()
    }

    fn operation(&mut self, opcode: Token, is_named: bool) -> Lowered<Read> {
        match opcode.text {
            "load" | "store" => self.access(opcode.is("store")),
            "getelementptr" => self.element_pointer(),
            "alloca" => self.alloca(),
            "call" | "invoke" | "callbr" => self.call(opcode.text),
            "icmp" | "fcmp" => self.comparison(opcode.is("fcmp")),
            "phi" => self.phi(),
            "br" | "switch" | "indirectbr" | "ret" | "resume" | "unreachable" => {
                Ok((self.terminator(opcode.text)?, None))
            }
            "extractvalue" | "insertvalue" => self.aggregate_access(opcode),
            "select" | "freeze" => {
                let (operands, types) = self.typed_values(if opcode.is("select") { 3 } else { 1 })?;
                let op = match opcode.text {
                    "freeze" => Op::Copy,
                    _ if matches!(types[0].0, Type::Vector(..)) => Op::Builtin("vector select".into()),
                    _ => Op::Select,
                };
                Ok((self.statement(op, operands), Some(types[types.len() - 1].1)))
            }
            "va_arg" => {
                let (list, _) = self.typed_value()?;
                self.lexer.expect(",")?;
                Ok((self.statement(Op::Builtin("va_arg".into()), [list]), Some(self.ty()?.1)))
            }
            "addrspacecast" => self.computation(opcode, Operator::Bitcast),
            "ptrtoaddr" => self.computation(opcode, Operator::Ptrtoint),
            word if VECTOR_OR_ATOMIC.contains(&word) => self.vector_or_atomic(word),
            word if let Some(operator) = operator(word).filter(|operator| !operator.is_comparison()) => {
                self.computation(opcode, operator)
            }
            word if word == "fence" || EXCEPTIONAL.contains(&word) => {
                self.loose(Op::Builtin(word.into()), is_named)
            }
            word if word.starts_with(char::is_alphabetic) => {
                self.loose(Op::Unknown(format!("instruction {word}").into()), is_named)
            }
            _ => Err(Problem::new(opcode.at(), "expected an instruction")),
        }
    }

    fn typed_values(&mut self, count: usize) -> Lowered<(Vec<Operand>, Vec<Typed>)> {
        (0..count)
            .map(|position| {
                if position > 0 { self.lexer.expect(",") } else { Ok(()) }.and_then(|()| self.typed_value())
            })
            .collect()
    }

    /// Takes a comma, if an operand of this kind follows it and not an alignment or metadata.
    fn eat_comma_before(&mut self, follows: impl Fn(&Token) -> bool) -> bool {
        self.lexer.token.is(",") && follows(&self.lexer.second()) && self.lexer.eat(",")
    }

    fn access(&mut self, is_store: bool) -> Lowered<Read> {
        self.lexer.eat("atomic");
        let is_volatile = self.lexer.eat("volatile");
        let ty = self.ty()?;
        let stored = is_store.then(|| self.value(&ty)).transpose()?;
        self.lexer.expect(",")?;
        let (address, _) = self.typed_value()?;
        let op = if is_store { Op::Store(Access::Direct) } else { Op::Load(Access::Direct) };
        let statement =
            Statement { is_volatile, ..self.statement(op, std::iter::once(address).chain(stored)) };
        Ok((statement, (!is_store).then_some(ty.1)))
    }

    /// A step for each index that is not a constant, and one for the sum of those that are.
    fn element_pointer(&mut self) -> Lowered<Read> {
        let array = Type::Array(0, Box::new(self.ty()?.0));
        self.lexer.expect(",")?;
        let (base, mut result) = self.typed_value()?;
        let layout = &self.module.layout;
        let mut operands = vec![base];
        let mut steps = Vec::new();
        let mut offset = 0i64;
        let mut inside = &array;
        while self.eat_comma_before(starts_type) {
            let at = self.lexer.token.at();
            let (index, ty) = self.typed_value()?;
            if let Type::Vector(length, _) = ty.0 {
                result.1 = layout.lower_array(&Type::Pointer, length)?;
            }
            let known = self.function.constant(index).and_then(Constant::as_integer);
            let is_field = matches!(layout.resolve(inside), Type::Struct { .. });
            let member = layout.member(inside, known.unwrap_or(i64::from(!is_field)))?;
            let member = member.filter(|_| !is_field || known.is_some() || result.1 != ir::Type::Pointer);
            let (distance, member) = match member {
                None if result.1 != ir::Type::Pointer => (0, inside),
                found => found.ok_or_else(|| Problem::new(at, "this index selects nothing in its type"))?,
            };
            match known {
                Some(_) => offset = offset.wrapping_add(distance),
                None => steps.push((
                    i32::try_from(distance).ok().map(|stride| Access::Index(Some(stride))),
                    Some(index),
                )),
            }
            operands.push(index);
            inside = member;
        }
        if offset != 0 || steps.is_empty() {
            steps.push((i32::try_from(offset).ok().map(Access::Offset), None));
        }
        let steps: Option<Vec<_>> = steps.into_iter().map(|(access, index)| Some((access?, index))).collect();
        let Some(steps) = steps.filter(|_| result.1 == ir::Type::Pointer) else {
            return Ok((self.statement(Op::Builtin("getelementptr".into()), operands), Some(result.1)));
        };
        let mut last: Option<Statement> = None;
        for (access, index) in steps {
            let base = last.map_or(base, |earlier| self.intermediate(earlier, ir::Type::Pointer));
            last = Some(self.statement(Op::Address(access), std::iter::once(base).chain(index)));
        }
        Ok((last.expect("there is a step"), Some(ir::Type::Pointer)))
    }

    fn alloca(&mut self) -> Lowered<Read> {
        let (element, lowered) = self.ty()?;
        let count = self.eat_comma_before(starts_type).then(|| self.typed_value()).transpose()?;
        let known = count.as_ref().map_or(Some(1), |&(count, _)| self.function.constant(count)?.as_integer());
        let layout = &self.module.layout;
        let stride = layout.extent(&element)?.size;
        let word = ir::Type::Integer(layout.pointer_bits() as u32);
        let size = match (known, count) {
            (None, Some((count, (_, ty)))) => {
                let count = if ty == word {
                    count
                } else {
                    self.intermediate(self.statement(Op::Compute(Operator::Zext), [count]), word)
                };
                let stride = self.function.intern(Constant::number(word, stride));
                self.intermediate(self.statement(Op::Compute(Operator::Mul), [count, stride]), word)
            }
            _ => {
                let count = known.unwrap_or(1) as u64;
                let ty = if count == 1 { lowered } else { layout.lower_array(&element, count)? };
                let is_in_entry = self.function.blocks.len() == 1;
                self.allocas.push(Alloca { variable: ir::VariableId::new(0), ty, is_in_entry });
                self.function.intern(Constant::number(word, stride.saturating_mul(count)))
            }
        };
        Ok((self.statement(Op::Alloca, [size]), Some(ir::Type::Pointer)))
    }

    /// Arithmetic or a cast. On vectors it is a builtin, since operators take single numbers.
    fn computation(&mut self, opcode: Token, operator: Operator) -> Lowered<Read> {
        let (first, ty) = self.typed_value()?;
        let mut operands = smallvec::SmallVec::<[Operand; 2]>::from_elem(first, 1);
        let mut result = ty.1;
        if !operator.is_unary() {
            self.lexer.expect(",")?;
            operands.push(self.value(&ty)?);
        } else if operator != Operator::Fneg {
            self.lexer.expect("to")?;
            result = self.ty()?.1;
        }
        let op = match operator {
            Operator::Bitcast if ty.1 == result => Op::Copy,
            _ if operator != Operator::Bitcast && matches!(ty.0, Type::Vector(..)) => {
                Op::Builtin(format!("vector {}", opcode.text).into())
            }
            _ => Op::Compute(operator),
        };
        Ok((self.statement(op, operands), Some(result)))
    }

    fn comparison(&mut self, is_float: bool) -> Lowered<Read> {
        let mut predicate = self.lexer.take(Kind::Word, "a predicate")?;
        while self.lexer.token.kind == Kind::Word && !starts_type(&self.lexer.token) {
            predicate = self.lexer.advance();
        }
        let (left, ty) = self.typed_value()?;
        self.lexer.expect(",")?;
        let operands = [left, self.value(&ty)?];
        let found =
            if is_float { format!("f{}", predicate.text).parse().ok() } else { operator(predicate.text) };
        let (op, result) = match (found.filter(|found: &Operator| found.is_comparison()), ty.0) {
            (None, _) if !is_float || !predicate.is("true") && !predicate.is("false") => {
                return Err(Problem::new(predicate.at(), "this is no predicate of a comparison"));
            }
            (_, Type::Vector(length, _)) => (
                Op::Builtin(format!("vector compare {}", predicate.text).into()),
                Type::Vector(length, Box::new(Type::Integer(1))),
            ),
            (Some(operator), _) => (Op::Compute(operator), Type::Integer(1)),
            (None, _) => (Op::Builtin(format!("fcmp {}", predicate.text).into()), Type::Integer(1)),
        };
        Ok((self.statement(op, operands), Some(self.module.layout.lower(&result)?)))
    }

    fn phi(&mut self) -> Lowered<Read> {
        let ty = self.ty()?;
        let mut statement = self.statement(Op::Phi, []);
        while self.lexer.eat("[") {
            statement.operands.push(self.value(&ty)?);
            self.lexer.expect(",")?;
            statement.blocks.push(self.bare_label()?);
            self.lexer.expect("]")?;
            self.eat_comma_before(|next| next.is("["));
        }
        Ok((statement, Some(ty.1)))
    }

    fn terminator(&mut self, opcode: &str) -> Lowered<Statement> {
        let op = match opcode {
            "br" if self.lexer.token.is("label") => {
                return Ok(self.statement(Op::Goto, []).with_blocks([self.label()?]));
            }
            "ret" if self.lexer.token.is("void") && !self.lexer.second().is("(") => {
                self.lexer.advance();
                return Ok(self.statement(Op::Return, []));
            }
            "unreachable" => return Ok(self.statement(Op::Unreachable, [])),
            "br" => Op::If(None),
            "switch" => Op::Switch,
            "indirectbr" => Op::IndirectGoto,
            "ret" => Op::Return,
            _ => Op::Throw,
        };
        let (operand, _) = self.typed_value()?;
        let mut statement = self.statement(op, [operand]);
        let comma_and_label = |reader: &mut Self| reader.lexer.expect(",").and_then(|()| reader.label());
        match statement.op {
            Op::If(_) => statement.blocks.extend([comma_and_label(self)?, comma_and_label(self)?]),
            Op::Switch => {
                statement.blocks.push(comma_and_label(self)?);
                self.lexer.expect("[")?;
                while !self.lexer.eat("]") {
                    let ty = self.ty()?.0;
                    statement
                        .operands
                        .push(self.function.intern(self.module.constant(&mut self.lexer, &ty)?));
                    statement.blocks.push(comma_and_label(self)?);
                }
            }
            Op::IndirectGoto => {
                self.lexer.expect(",")?;
                self.lexer.expect("[")?;
                while !self.lexer.eat("]") {
                    statement.blocks.push(self.label()?);
                    self.lexer.eat(",");
                }
            }
            _ => {}
        }
        Ok(statement)
    }

    /// The last operand is the member's offset in bytes.
    fn aggregate_access(&mut self, opcode: Token) -> Lowered<Read> {
        let is_insertion = opcode.is("insertvalue");
        let (mut operands, types) = self.typed_values(1 + usize::from(is_insertion))?;
        let layout = &self.module.layout;
        let mut offset = 0i64;
        let mut inside = &types[0].0;
        while self.eat_comma_before(|next| next.kind == Kind::Number) {
            let at = self.lexer.token.at();
            let member = layout.member(inside, self.lexer.integer()?)?;
            let (distance, member) =
                member.ok_or_else(|| Problem::new(at, "this index selects nothing in its type"))?;
            (offset, inside) = (offset.wrapping_add(distance), member);
        }
        operands.push(self.function.intern(Constant::number(ir::Type::Integer(64), offset)));
        let result = if is_insertion { types[0].1 } else { layout.lower(inside)? };
        Ok((self.statement(Op::Builtin(opcode.text.into()), operands), Some(result)))
    }

    fn vector_or_atomic(&mut self, opcode: &str) -> Lowered<Read> {
        self.lexer.eat("volatile");
        self.lexer.eat("elementwise");
        let name = if opcode == "atomicrmw" {
            format!("{opcode} {}", self.lexer.take(Kind::Word, "an operation")?.text)
        } else {
            opcode.into()
        };
        let (operands, mut types) =
            self.typed_values(if matches!(opcode, "extractelement" | "atomicrmw") { 2 } else { 3 })?;
        let last = types.remove(types.len() - 1).0;
        let first = types.remove(0).0;
        let result = match (opcode, first, last) {
            ("extractelement", Type::Vector(_, element), _) => *element,
            ("shufflevector", Type::Vector(_, element), Type::Vector(length, _)) => {
                Type::Vector(length, element)
            }
            ("atomicrmw", _, value) => value,
            ("cmpxchg", _, value) => Type::Struct { fields: vec![value, Type::Integer(1)], is_packed: false },
            (_, vector, _) => vector,
        };
        Ok((self.statement(Op::Builtin(name.into()), operands), Some(self.module.layout.lower(&result)?)))
    }

    /// An instruction read without its grammar: whatever it names is an operand or a target.
    fn loose(&mut self, op: Op, is_named: bool) -> Lowered<Read> {
        let ty = if op == Op::Builtin("landingpad".into()) { self.ty()?.1 } else { ir::Type::Any };
        let mut statement = self.statement(op, []);
        let mut depth = 0;
        loop {
            let token = self.lexer.token;
            let continues =
                depth > 0 || ["to", "unwind", "cleanup", "catch", "filter"].iter().any(|word| token.is(word));
            let is_attachment = token.is(",") && self.lexer.second().kind == Kind::Metadata;
            // In a landing pad's clause, an opcode starts a constant expression.
            let is_next = self.lexer.at_next_instruction()
                && !(token.kind == Kind::Word && super::constant::starts_value(&token));
            if self.lexer.at_line_end() && !continues
                || depth == 0 && (token.closes() || is_attachment || is_next)
            {
                break;
            }
            match token.kind {
                Kind::End => return Err(self.lexer.expected("the rest of the instruction")),
                Kind::Word if token.is("label") => statement.blocks.push(self.label()?),
                Kind::Global => {
                    statement.operands.push(self.function.intern(self.module.reference(&mut self.lexer)?))
                }
                Kind::Local
                    if !self.module.layout.is_type(&token.name()) || self.is_mentioned(&token.name()) =>
                {
                    self.lexer.advance();
                    statement.operands.push(self.mention(token, ir::Type::Any));
                }
                _ => depth = depth + usize::from(token.opens()) - usize::from(self.lexer.advance().closes()),
            }
        }
        if statement.op == Op::Builtin("cleanupret".into()) && statement.blocks.is_empty() {
            statement.op = Op::Throw;
        }
        Ok((statement, is_named.then_some(ty)))
    }
}
