//! The grammar of a class in TAC text.

use super::Lowered;
use super::lexer::Tokens;
use crate::frontend::tokens::Parser;
use crate::ir::{Class, Member, Modifier, Name};

impl Tokens<'_> {
    /// What follows the word `class`.
    pub fn class(&mut self) -> Lowered<Class> {
        let name = self.declared_name("@", "the class's name")?.name;
        let parent = if self.eat("extends") { Some(self.class_name()?) } else { None };
        let interfaces = if self.eat("implements") { self.commas(Self::class_name)? } else { Vec::new() };
        let modifiers = self.modifiers();
        let mut members = Vec::new();
        self.expect("{")?;
        loop {
            self.skip_blank();
            if self.eat("}") {
                return Ok(Class { name, parent, interfaces, modifiers, members });
            }
            members.push(self.member()?);
            self.end_statement()?;
        }
    }

    fn member(&mut self) -> Lowered<Member> {
        let id = self.declared_name("@", "a member or `}`")?.name;
        self.expect("=")?;
        let name = self.name("the member's name")?.name;
        let parameters = if self.eat("(") { Some(self.list(")", Self::class_name)?) } else { None };
        self.expect(":")?;
        Ok(Member { id, name, parameters, ty: self.class_name()?, modifiers: self.modifiers() })
    }

    fn class_name(&mut self) -> Lowered<Name> {
        Ok(self.name("a type's name")?.name)
    }

    fn modifiers(&mut self) -> Vec<Modifier> {
        std::iter::from_fn(|| self.peek().text.parse().ok().inspect(|_| _ = self.advance())).collect()
    }
}
