//! LLVM's constants. A constant expression is folded to an address where it is one, and else kept as opaque.

use super::Lowered;
use super::lexer::{Kind, Lexer, Token};
use super::module::Module;
use super::types::Type;
use crate::diagnostic::Problem;
use crate::frontend::tokens::Parser;
use crate::ir::{self, Constant, ConstantValue, Object};

/// The words that start a value, where an attribute could stand too.
pub fn starts_value(token: &Token) -> bool {
    const WORDS: &str = "true false null none undef poison zeroinitializer c asm blockaddress dso_local_equivalent no_cfi splat \
        ptrauth getelementptr bitcast addrspacecast ptrtoint ptrtoaddr inttoptr trunc zext sext fptrunc fpext fptoui fptosi uitofp \
        sitofp add sub mul udiv sdiv urem srem shl lshr ashr and or xor fneg fadd fsub fmul fdiv frem icmp fcmp select \
        extractelement insertelement shufflevector extractvalue insertvalue";
    token.kind != Kind::Word || !token.is("noundef") && WORDS.split(' ').any(|word| word == token.text)
}

impl Module<'_> {
    pub fn constant(&self, lexer: &mut Lexer, ty: &Type) -> Lowered<Constant> {
        let token = lexer.token;
        let lowered = self.layout.lower(ty)?;
        let value = match (token.kind, token.text) {
            (Kind::Number, _) => return lexer.number(self.layout.resolve(ty), lowered),
            (Kind::Global, _) => return self.reference(lexer),
            (Kind::Sign, "[" | "{" | "<") => lexer.nested(|lexer| self.aggregate(lexer, ty))?,
            (Kind::Word, _) => lexer.nested(|lexer| self.worded(lexer, ty))?,
            _ => return Err(lexer.expected("a value")),
        };
        Ok(Constant { ty: lowered, value })
    }

    pub fn typed_constant(&self, lexer: &mut Lexer) -> Lowered<Constant> {
        lexer.skip_to_type()?;
        let ty = lexer.ty()?;
        self.constant(lexer, &ty)
    }

    /// `@name`
    pub fn reference(&self, lexer: &mut Lexer) -> Lowered<Constant> {
        let token = lexer.take(Kind::Global, "a global")?;
        if !self.names.contains_key(&token.name()) {
            let cause = format!("`@{}` is not declared; the file may have been cut off", token.text);
            return Err(Problem::new(token.at(), cause));
        }
        Ok(Constant::address(Object::Global(self.symbol(token))))
    }

    fn worded(&self, lexer: &mut Lexer, ty: &Type) -> Lowered<ConstantValue> {
        let before = lexer.clone();
        let word = lexer.advance().text;
        Ok(match word {
            "true" => ConstantValue::Number("1".into()),
            "false" | "null" | "none" | "zeroinitializer" => ConstantValue::Number("0".into()),
            "undef" | "poison" => ConstantValue::Undefined,
            "c" => ConstantValue::String(lexer.take(Kind::String, "a string")?.unescaped().into()),
            "dso_local_equivalent" | "no_cfi" => self.reference(lexer)?.value,
            "blockaddress" => {
                lexer.expect("(")?;
                let function = self.symbol(lexer.take(Kind::Global, "a function")?);
                lexer.expect(",")?;
                let label = lexer.take(Kind::Local, "a label")?.name();
                lexer.expect(")")?;
                ConstantValue::Label(function, label)
            }
            _ if starts_value(&before.token)
                || lexer.token.is("(") && word.starts_with(char::is_alphabetic) =>
            {
                self.expression(lexer, word, ty)?
            }
            _ => return Err(before.expected("a value")),
        })
    }

    fn aggregate(&self, lexer: &mut Lexer, ty: &Type) -> Lowered<ConstantValue> {
        let open = lexer.advance();
        let is_packed =
            open.is("<") && matches!(self.layout.resolve(ty), Type::Struct { .. }) && lexer.eat("{");
        let close = match open.text {
            "[" => "]",
            "<" if !is_packed => ">",
            _ => "}",
        };
        let parts = lexer.list(close, |lexer| self.typed_constant(lexer))?;
        if is_packed {
            lexer.expect(">")?;
        }
        let offsets: Vec<u64> = match self.layout.resolve(ty) {
            // The elements of a vector of bits have no offsets in bytes.
            Type::Vector(_, element) if matches!(**element, Type::Integer(bits) if bits % 8 != 0) => {
                Vec::new()
            }
            Type::Array(_, element) | Type::Vector(_, element) => {
                let stride = self.layout.extent(element)?.size;
                (0..parts.len() as u64).map(|index| index.saturating_mul(stride)).collect()
            }
            _ => self.layout.field_offsets(ty)?.into_owned(),
        };
        let offsets: Vec<i32> = offsets.into_iter().map_while(|offset| offset.try_into().ok()).collect();
        Ok(if offsets.len() == parts.len() {
            ConstantValue::Aggregate(offsets.into_iter().zip(parts).collect())
        } else {
            ConstantValue::Opaque("aggregate".into(), parts)
        })
    }

    fn expression(&self, lexer: &mut Lexer, opcode: &str, ty: &Type) -> Lowered<ConstantValue> {
        while lexer.token.kind == Kind::Word {
            if lexer.advance().is("inrange") {
                lexer.skip_group()?;
            }
        }
        lexer.expect("(")?;
        let indexed = (opcode == "getelementptr")
            .then(|| lexer.ty().and_then(|ty| lexer.expect(",").map(|()| ty)))
            .transpose()?;
        let mut operands = lexer.list(")", |lexer| {
            let operand = if lexer.token.kind == Kind::Number {
                self.constant(lexer, &Type::Integer(32))
            } else {
                self.typed_constant(lexer)
            }?;
            if lexer.eat("to") {
                lexer.ty()?;
            }
            Ok(operand)
        })?;
        let ty = self.layout.lower(ty)?;
        let holds_address =
            |ty| ty == ir::Type::Pointer || ty == ir::Type::Integer(self.layout.pointer_bits() as u32);
        Ok(match (opcode, &operands[..], indexed) {
            ("bitcast" | "addrspacecast" | "ptrtoint" | "ptrtoaddr" | "inttoptr", [only], _)
                if holds_address(only.ty) && holds_address(ty) =>
            {
                operands.remove(0).value
            }
            ("splat", [only], _) if let Some(parts) = repeat(only, ty) => ConstantValue::Aggregate(parts),
            (_, [base, indexes @ ..], Some(indexed))
                if let Some(moved) = self.offset_address(base, &indexed, indexes) =>
            {
                moved
            }
            _ => ConstantValue::Opaque(opcode.into(), operands),
        })
    }

    fn offset_address(&self, base: &Constant, indexed: &Type, indexes: &[Constant]) -> Option<ConstantValue> {
        let array = Type::Array(0, Box::new(indexed.clone()));
        let (offset, _) = indexes.iter().try_fold((0i64, &array), |(offset, ty), index| {
            let (more, member) = self.layout.member(ty, index.as_integer()?).ok()??;
            Some((offset.wrapping_add(more), member))
        })?;
        match &base.value {
            ConstantValue::Address(object, start) => {
                Some(ConstantValue::Address(object.clone(), start.checked_add(offset.try_into().ok()?)?))
            }
            _ => Some(Constant::number(base.ty, base.as_integer()?.wrapping_add(offset)).value),
        }
    }
}

/// A vector with this in each of its elements.
fn repeat(element: &Constant, vector: ir::Type) -> Option<Vec<(i32, Constant)>> {
    let (ir::Type::Integer(bits @ 8..) | ir::Type::Float(bits), ir::Type::Bytes(size @ 1..=4096)) =
        (element.ty, vector)
    else {
        return None;
    };
    let offsets = (0..size as i32).step_by(bits as usize / 8);
    (bits % 8 == 0).then(|| offsets.map(|offset| (offset, element.clone())).collect())
}
