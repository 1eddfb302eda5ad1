//! The grammar of expressions and constants in TAC text. Operators bind as in C.

use strum::IntoEnumIterator;

use super::Lowered;
use super::ast::{Expression, Form, Named};
use super::lexer::{Kind, Token, Tokens, without_leading_zeros};
use crate::diagnostic::Problem;
use crate::frontend::tokens::Parser;
use crate::ir::{Access, Constant, ConstantValue, Object, Op, Operator, Type};

fn infix(token: &Token) -> Option<Operator> {
    match token.kind {
        // Where an operator is due, textbooks mean a comparison by it.
        Kind::Sign if token.is("=") => Some(Operator::Eq),
        Kind::Sign => {
            Operator::iter().find(|operator| !operator.is_unary() && operator.sign() == Some(token.text))
        }
        Kind::Word if token.is("mod") => Some(Operator::Rem),
        Kind::Word => token.text.parse().ok().filter(|operator: &Operator| !operator.is_unary()),
        _ => None,
    }
}

fn strength(operator: Operator) -> u8 {
    use Operator::*;
    match operator {
        Lor => 1,
        Land => 2,
        Or => 3,
        Xor => 4,
        And => 5,
        Eq | Ne => 6,
        _ if operator.is_comparison() => 7,
        Shl | Shr | Ushr => 8,
        Add | Sub | Fadd | Fsub => 9,
        _ => 10,
    }
}

impl Tokens<'_> {
    fn spanned(&self, start: usize, form: Form) -> Expression {
        Expression { form, at: self.since(start) }
    }

    pub fn expression(&mut self) -> Lowered<Expression> {
        self.choice(false)
    }

    /// An expression in which `=` compares.
    pub fn condition(&mut self) -> Lowered<Expression> {
        self.choice(true)
    }

    fn choice(&mut self, equals_compares: bool) -> Lowered<Expression> {
        let first = self.binary(0, equals_compares)?;
        if !self.eat("?") {
            return Ok(first);
        }
        self.descend()?;
        let chosen = self.expression()?;
        self.expect(":")?;
        let operands = vec![first, chosen, self.expression()?];
        self.depth -= 1;
        Ok(self.spanned(operands[0].at.start, Form::Operation(Op::Select, operands)))
    }

    fn binary(&mut self, weakest: u8, equals_compares: bool) -> Lowered<Expression> {
        let depth = self.depth;
        let mut left = self.unary()?;
        while let Some(operator) = infix(self.peek())
            && strength(operator) >= weakest
            && (equals_compares || !self.peek().is("="))
        {
            self.advance();
            self.descend()?;
            let right = self.binary(strength(operator) + 1, equals_compares)?;
            left = self.spanned(left.at.start, Form::Operation(Op::Compute(operator), vec![left, right]));
        }
        self.depth = depth;
        Ok(left)
    }

    /// Whether an operand starts so far ahead, and not an operator or the rest of a statement.
    fn operand_is_ahead(&self, distance: usize) -> bool {
        let token = self.ahead(distance);
        let is_operand = token.can_be_name() && !["goto", "then", "to"].iter().any(|word| token.is(word));
        is_operand || token.is("(") || token.is("@") || self.has_sigil(distance, "%")
    }

    fn prefix(&self) -> Option<Operator> {
        let token = self.peek();
        match token.kind {
            Kind::Sign if token.is("-") && self.ahead(1).kind == Kind::Number => None,
            Kind::Sign => {
                Operator::iter().find(|operator| operator.is_unary() && operator.sign() == Some(token.text))
            }
            Kind::Word if !self.operand_is_ahead(1) => None,
            Kind::Word if token.is("minus") || token.is("uminus") => Some(Operator::Neg),
            Kind::Word => token.text.parse().ok().filter(|operator: &Operator| operator.is_unary()),
            _ => None,
        }
    }

    /// An expression with no infix operator. Every place that can be assigned is one.
    pub fn unary(&mut self) -> Lowered<Expression> {
        let start = self.peek().at.start;
        let depth = self.depth;
        self.descend()?;
        let form = if let Some(operator) = self.prefix() {
            self.advance();
            Form::Operation(Op::Compute(operator), vec![self.unary()?])
        } else if self.eat("*") {
            Form::Operation(Op::Load(Access::Direct), vec![self.unary()?])
        } else if self.eat("&") {
            Form::AddressOf(Box::new(self.unary()?))
        } else if self.eat("+") {
            self.unary()?.form
        } else {
            self.postfixed()?.form
        };
        self.depth = depth;
        Ok(self.spanned(start, form))
    }

    fn postfixed(&mut self) -> Lowered<Expression> {
        let mut base = self.primary()?;
        let start = base.at.start;
        loop {
            let (op, more) = if self.eat("->") {
                let is_offset = self.peek().kind == Kind::Number || self.peek().is("-");
                let access = if is_offset {
                    Access::Offset(self.small_integer()?)
                } else {
                    let name = self.name("a field")?.name;
                    if self.eat("@") {
                        Access::Member(name, self.small_integer()?)
                    } else {
                        Access::Field(name)
                    }
                };
                (Op::Load(access), Vec::new())
            } else if self.eat("[") {
                let index = self.expression()?;
                let stride = if self.eat(":") { Some(self.small_integer()?) } else { None };
                self.expect("]")?;
                (Op::Load(Access::Index(stride)), vec![index])
            } else if self.eat("(") {
                (Op::Call { returns_twice: false }, self.list(")", Self::expression)?)
            } else {
                return Ok(base);
            };
            self.descend()?;
            base = self.spanned(start, Form::Operation(op, std::iter::once(base).chain(more).collect()));
        }
    }

    fn primary(&mut self) -> Lowered<Expression> {
        let token = self.peek().clone();
        let form = if self.constant_is_next() {
            Form::Constant(self.constant()?)
        } else if (token.is("call") || token.is("twice") && self.ahead(1).is("call"))
            && self.operand_is_ahead(1)
        {
            self.call()?
        } else if self.has_sigil(1, "@") && self.eat("virtual") {
            let method = self.simple()?;
            self.expect("(")?;
            if self.peek().is(")") {
                return Err(self.expected("the receiver"));
            }
            Form::Operation(
                Op::Virtual,
                std::iter::once(method).chain(self.list(")", Self::expression)?).collect(),
            )
        } else if self.eat("new") {
            self.allocation()?
        } else if (token.is("phi") || token.is("φ") || token.is("Φ")) && self.ahead(1).is("(") {
            self.advance();
            self.advance();
            Form::Phi(self.list(")", Self::phi_choice)?)
        } else if token.is("alloca") && self.operand_is_ahead(1) {
            self.advance();
            Form::Operation(Op::Alloca, vec![self.unary()?])
        } else if (token.is("builtin") || token.is("unknown")) && self.ahead(1).kind == Kind::String {
            self.advance();
            let name = self.plain_string()?;
            self.expect("(")?;
            Form::Operation(
                if token.is("builtin") { Op::Builtin(name) } else { Op::Unknown(name) },
                self.list(")", Self::expression)?,
            )
        } else {
            return self.simple();
        };
        Ok(self.spanned(token.at.start, form))
    }

    /// A name, or an expression in brackets.
    fn simple(&mut self) -> Lowered<Expression> {
        let start = self.peek().at.start;
        let form = if self.eat("(") {
            let inner = self.condition()?;
            self.expect(")")?;
            inner.form
        } else if self.peek().is("@") {
            Form::Constant(self.constant()?)
        } else if self.peek().text.starts_with('.') {
            return Err(self.expected("a name or a number such as `0.5`"));
        } else {
            let has_sigil = self.peek().is("%");
            Form::Name { name: self.declared_name("%", "a name, a number or `(`")?.name, has_sigil }
        };
        Ok(self.spanned(start, form))
    }

    fn call(&mut self) -> Lowered<Form> {
        let returns_twice = self.eat("twice");
        self.expect("call")?;
        let callee = self.simple()?;
        if self.eat("(") {
            let operands = std::iter::once(callee).chain(self.list(")", Self::expression)?).collect();
            return Ok(Form::Operation(Op::Call { returns_twice }, operands));
        }
        let at = self.ahead(1).at.clone();
        let count = if self.eat(",") { Some(self.small_integer()?) } else { None };
        let count = count
            .map(usize::try_from)
            .transpose()
            .map_err(|_| Problem::new(at, "a call cannot take fewer than no arguments"))?;
        Ok(Form::CallWithParams(Box::new(callee), count))
    }

    fn allocation(&mut self) -> Lowered<Form> {
        let has_class = self.peek().kind == Kind::Word && !self.peek().is("goto") || self.peek().is("@");
        let class = if has_class { Some(self.declared_name("@", "a class")?.name) } else { None };
        let lengths = if self.eat("(") { self.list(")", Self::expression)? } else { Vec::new() };
        Ok(Form::Operation(Op::New(class), lengths))
    }

    fn phi_choice(&mut self) -> Lowered<(Named, Expression)> {
        let from = self.label()?;
        if !self.eat(":") {
            return Err(self.expected("`:`, as in `phi(L1: a, L2: b)`"));
        }
        Ok((from, self.unary()?))
    }

    /// `L1`, `3` or `(3)`.
    pub fn label(&mut self) -> Lowered<Named> {
        let bracketed = self.eat("(");
        let label = self.name("a label")?;
        if bracketed {
            self.expect(")")?;
        }
        Ok(label)
    }

    pub fn type_name(&mut self) -> Lowered<Type> {
        let ty = self
            .peek()
            .text
            .parse()
            .map_err(|()| self.expected("a type such as `i32`, `f64`, `ptr` or `bytes16`"))?;
        self.advance();
        Ok(ty)
    }

    fn small_integer(&mut self) -> Lowered<i32> {
        let sign = if self.eat("-") { "-" } else { "" };
        let value = format!("{sign}{}", self.peek().text)
            .parse()
            .map_err(|_| self.expected("a whole number of at most 32 bits"))?;
        self.advance();
        Ok(value)
    }

    /// Facts show these names, so an odd one is refused.
    fn plain_string(&mut self) -> Lowered<compact_str::CompactString> {
        let is_plain =
            |text: &String| text.starts_with(char::is_alphabetic) && !text.contains(char::is_control);
        let bytes = if self.peek().kind == Kind::String { self.peek().unescaped()? } else { Vec::new() };
        let text = String::from_utf8(bytes)
            .ok()
            .filter(is_plain)
            .ok_or_else(|| self.expected("a string that starts with a letter"))?;
        self.advance();
        Ok(text.into())
    }

    fn constant_is_next(&self) -> bool {
        let token = self.peek();
        matches!(token.kind, Kind::Number | Kind::String)
            || ["-", "@", "null", "true", "false"].iter().any(|start| token.is(start))
            || self.typed_constant_is_next()
    }

    /// `f32(x)` is a call, since no constant follows the bracket. So is `i1(5)`, which could be written `5i1`.
    fn typed_constant_is_next(&self) -> bool {
        let inside = self.ahead(2);
        let Ok(ty) = self.peek().text.parse() else { return false };
        let is_constant = match ty {
            Type::Any | Type::Integer(_) | Type::Float(_) if inside.kind == Kind::Number => {
                inside.text.starts_with("0x") || self.ahead(3).is(":")
            }
            Type::Any | Type::Integer(_) | Type::Float(_) => false,
            Type::Pointer | Type::Bytes(_) | Type::Refs(_) => {
                inside.kind == Kind::Number || inside.is("-") || inside.is(")")
            }
        };
        self.ahead(1).is("(")
            && (is_constant || ["@", "undef", "unknown"].iter().any(|start| inside.is(start)))
    }

    pub fn constant(&mut self) -> Lowered<Constant> {
        if self.typed_constant_is_next() {
            self.descend()?;
            let ty = self.type_name()?;
            self.advance();
            let value = self.typed_value(ty)?;
            self.depth -= 1;
            return Ok(Constant { ty, value });
        }
        let kind = self.peek().kind;
        Ok(match kind {
            Kind::String => Constant::string(&self.advance().unescaped()?),
            _ if self.eat("@") => Constant::address(Object::Global(self.name("a name")?.name)),
            _ if self.eat("null") => Constant::number(Type::Pointer, 0),
            _ if self.eat("true") => Constant::number(Type::Any, 1),
            _ if self.eat("false") => Constant::number(Type::Any, 0),
            _ => self.number()?,
        })
    }

    /// What stands in the brackets after a type, and the closing one.
    fn typed_value(&mut self, ty: Type) -> Lowered<ConstantValue> {
        let value = if self.peek().is(")") || self.peek().is_digits() && self.ahead(1).is(":") {
            let part = |tokens: &mut Self| {
                Ok((tokens.small_integer()?, tokens.expect(":").and_then(|()| tokens.constant())?))
            };
            return Ok(ConstantValue::Aggregate(self.list(")", part)?));
        } else if self.eat("undef") {
            ConstantValue::Undefined
        } else if self.eat("unknown") {
            let text = self.plain_string()?;
            let mut parts = Vec::new();
            while self.eat(",") {
                parts.push(self.constant()?);
            }
            ConstantValue::Opaque(text, parts)
        } else if self.eat("@") {
            let name = self.name("a name")?.name;
            if self.eat(":") {
                ConstantValue::Label(name, self.label()?.name)
            } else {
                ConstantValue::Address(
                    Object::Global(name),
                    if self.eat("+") { self.small_integer()? } else { 0 },
                )
            }
        } else if matches!(ty, Type::Float(_)) && self.peek().text.strip_prefix("0x").is_some_and(is_hex) {
            ConstantValue::Number(self.advance().text.into())
        } else {
            self.number()?.value
        };
        self.expect(")")?;
        Ok(value)
    }

    /// `12`, `-0x1f`, `2.5e3`, each with an optional type behind it: `12i32`.
    fn number(&mut self) -> Lowered<Constant> {
        let sign = if self.eat("-") { "-" } else { "" };
        let text = if self.peek().kind == Kind::Number { self.peek().text } else { "" };
        let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        let suffix =
            text.find(|letter| letter == 'i' || letter == 'f' && hex.is_none()).unwrap_or(text.len());
        let (digits, suffix) = text.split_at(suffix);
        let ty = if suffix.is_empty() { Some(Type::Any) } else { suffix.parse().ok() };
        let decimal = if hex.is_some() {
            u128::from_str_radix(&digits[2..], 16).ok().map(|value| value.to_string())
        } else if digits.parse::<f64>().is_err() {
            None
        } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            Some(without_leading_zeros(digits).to_owned())
        } else {
            Some(digits.to_owned()).filter(|_| !matches!(ty, Some(Type::Integer(_))))
        };
        let (ty, decimal) = ty.zip(decimal).ok_or_else(|| self.expected("a number"))?;
        self.advance();
        Ok(Constant::number(ty, format_args!("{sign}{decimal}")))
    }
}

fn is_hex(digits: &str) -> bool {
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}
