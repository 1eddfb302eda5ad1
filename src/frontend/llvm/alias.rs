//! `alias` and `ifunc`.

use super::Lowered;
use super::lexer::Lexer;
use super::module::Module;
use super::types::{Type, starts_type};
use crate::frontend::tokens::Parser;
use crate::ir::{Alias, Constant, Function, Linkage, Name};

impl Module<'_> {
    /// The name, the linkage, the type, and the constant behind that.
    fn indirect_symbol(&self, start: usize) -> Lowered<(Name, Linkage, Type, Constant)> {
        let mut lexer = Lexer::new(self.text, start);
        let name = self.symbol(lexer.advance());
        let (linkage, _) = lexer.global_kind()?;
        let ty = lexer.ty()?;
        lexer.expect(",")?;
        // A cast or a `getelementptr` may come without its type.
        let target = if starts_type(&lexer.token) {
            self.typed_constant(&mut lexer)?
        } else {
            self.constant(&mut lexer, &Type::Pointer)?
        };
        Ok((name, linkage.unwrap_or(Linkage::Exported), ty, target))
    }

    pub fn alias(&self, start: usize) -> Lowered<Alias> {
        let (name, linkage, _, target) = self.indirect_symbol(start)?;
        Ok(Alias { name, linkage, target, location: self.location(start) })
    }

    pub fn ifunc(&self, start: usize) -> Lowered<Function> {
        let (name, linkage, ty, resolver) = self.indirect_symbol(start)?;
        let mut function = Function::new(name, linkage, self.location(start));
        let mut parameters = Vec::new();
        let mut result = None;
        match ty {
            Type::Function { returned, parameters_at } => {
                let mut lexer = Lexer::new(self.text, parameters_at);
                lexer.expect("(")?;
                let listed = lexer
                    .list(")", |lexer| if lexer.eat("...") { Ok(None) } else { lexer.ty().map(Some) })?;
                function.is_variadic = listed.iter().any(Option::is_none);
                parameters =
                    listed.iter().flatten().map(|ty| self.layout.lower(ty)).collect::<Lowered<_>>()?;
                if !matches!(*returned, Type::Void) {
                    result = Some(self.layout.lower(&returned)?);
                }
            }
            _ => function.is_variadic = true,
        }
        function.dispatch_through(resolver, &parameters, result);
        Ok(function)
    }
}
