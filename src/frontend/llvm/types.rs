//! LLVM's types, as written. What a typed pointer points to is dropped.

use rucc_base::float::Format;

use super::Lowered;
use super::lexer::{Kind, Lexer, Token};
use crate::frontend::tokens::Parser;
use crate::ir::Name;

#[derive(Clone, Debug)]
pub enum Type {
    Void,
    Integer(u32),
    Float(Format),
    Pointer,
    Array(u64, Box<Type>),
    Vector(u64, Box<Type>),
    Struct {
        fields: Vec<Type>,
        is_packed: bool,
    },
    /// With the place where it is written.
    Named(Name, usize),
    Function {
        returned: Box<Type>,
        /// The place of its `(`.
        parameters_at: usize,
    },
    Metadata,
    /// A label, a token or another type that has no size.
    Sizeless,
}

fn simple_type(word: &str) -> Option<Type> {
    Some(match word {
        "ptr" => Type::Pointer,
        "void" => Type::Void,
        "half" => Type::Float(Format::Half),
        "bfloat" => Type::Float(Format::BFloat16),
        "float" => Type::Float(Format::Single),
        "double" => Type::Float(Format::Double),
        "x86_fp80" => Type::Float(Format::X87Extended),
        "fp128" => Type::Float(Format::Quad),
        "ppc_fp128" => Type::Float(Format::DoubleDouble),
        "x86_mmx" => Type::Integer(64),
        "metadata" => Type::Metadata,
        "label" | "token" | "opaque" | "x86_amx" | "target" => Type::Sizeless,
        // A byte type such as `b64` holds raw memory, as an integer of its width can.
        _ => Type::Integer(word.strip_prefix(['i', 'b'])?.parse().ok().filter(|&bits| bits > 0)?),
    })
}

pub fn starts_type(token: &Token) -> bool {
    match token.kind {
        Kind::Word => simple_type(token.text).is_some(),
        Kind::Sign => matches!(token.text, "[" | "{" | "<"),
        other => other == Kind::Local,
    }
}

impl Lexer<'_> {
    pub fn ty(&mut self) -> Lowered<Type> {
        let mut ty = self.nested(Self::base_type)?;
        loop {
            if self.eat("*") {
                ty = Type::Pointer;
            } else if self.token.is("addrspace") && self.second().is("(") {
                self.advance();
                self.skip_group()?;
            } else if self.token.is("(") && !matches!(ty, Type::Function { .. }) {
                ty = Type::Function { returned: Box::new(ty), parameters_at: self.token.start };
                self.skip_group()?;
            } else {
                return Ok(ty);
            }
        }
    }

    fn base_type(&mut self) -> Lowered<Type> {
        if !starts_type(&self.token) {
            return Err(self.expected("a type"));
        }
        let token = self.advance();
        match (token.kind, token.text) {
            (Kind::Local, _) => Ok(Type::Named(token.name(), token.start)),
            (Kind::Word, "target") => self.skip_group().map(|()| Type::Sizeless),
            (Kind::Word, word) => Ok(simple_type(word).unwrap_or(Type::Sizeless)),
            (_, "[") => self.sequence("]").map(|(length, element)| Type::Array(length, element)),
            (_, "{") => Ok(Type::Struct { fields: self.list("}", Self::ty)?, is_packed: false }),
            _ if self.eat("{") => {
                let fields = self.list("}", Self::ty)?;
                self.expect(">").map(|()| Type::Struct { fields, is_packed: true })
            }
            _ if self.eat("vscale") => {
                self.expect("x")?;
                self.sequence(">").map(|(_, element)| Type::Vector(0, element))
            }
            _ => self.sequence(">").map(|(length, element)| Type::Vector(length, element)),
        }
    }

    fn sequence(&mut self, close: &str) -> Lowered<(u64, Box<Type>)> {
        let length = self.integer()?;
        self.expect("x")?;
        let element = Box::new(self.ty()?);
        self.expect(close).map(|()| (length, element))
    }

    /// Passes over flags, conventions and attributes, up to the type behind them.
    pub fn skip_to_type(&mut self) -> Lowered<()> {
        while !starts_type(&self.token) {
            if self.token.starts_line && self.at_next_instruction()
                || self.token.kind == Kind::End
                || self.token.is(",")
            {
                return Err(self.expected("a type"));
            }
            self.skip_group()?;
        }
        Ok(())
    }
}
