//! The grammar of functions, declarations, labels and statements in TAC text.

use super::Lowered;
use super::ast::{
    Action, Declaration, Expression, Form, Function, Global, Line, Mark, Named, Statement, Storage,
};
use super::lexer::{Kind, Tokens};
use crate::diagnostic::Problem;
use crate::frontend::tokens::Parser;
use crate::ir::{Class, Linkage, Name, Op, Type};

pub fn parse(text: &str) -> Lowered<(Vec<Class>, Vec<Global>, Vec<Function>)> {
    let mut tokens = Tokens::new(text)?;
    let mut classes = Vec::new();
    let mut globals = Vec::new();
    let mut functions = Vec::new();
    let mut main = None;
    while tokens.skip_blank() != Kind::End {
        let linkage = if tokens.keyword("static") {
            Linkage::Static
        } else if tokens.keyword("weak") {
            Linkage::Weak
        } else {
            Linkage::Exported
        };
        if tokens.keyword("func") {
            functions.push(tokens.function(linkage)?);
        } else if let Some(word) = ["global", "const"].into_iter().find(|word| tokens.keyword(word)) {
            globals.extend(tokens.commas(|tokens| tokens.global(linkage, word == "const"))?);
            tokens.end_statement()?;
        } else if linkage != Linkage::Exported {
            return Err(tokens.expected("`func`, `global` or `const`"));
        } else if tokens.has_sigil(1, "@") && tokens.eat("class") {
            classes.push(tokens.class()?);
        } else {
            let position = *main.get_or_insert_with(|| {
                functions.push(Function::new(
                    Named { name: Name::new("main"), at: tokens.peek().at.clone() },
                    linkage,
                ));
                functions.len() - 1
            });
            tokens.line(&mut functions[position])?;
            functions[position].end = tokens.since(0).end.saturating_sub(1);
        }
    }
    Ok((classes, globals, functions))
}

impl Tokens<'_> {
    pub fn skip_blank(&mut self) -> Kind {
        while self.peek().kind == Kind::LineEnd || self.peek().is(";") {
            self.advance();
        }
        self.peek().kind
    }

    /// Takes a keyword that starts a statement, unless what follows shows it to be a name.
    fn keyword(&mut self, word: &str) -> bool {
        !["=", "->", "[", ":", ","].iter().any(|sign| self.ahead(1).is(sign)) && self.eat(word)
    }

    pub fn commas<T>(&mut self, mut one: impl FnMut(&mut Self) -> Lowered<T>) -> Lowered<Vec<T>> {
        let mut all = vec![one(self)?];
        while self.eat(",") {
            all.push(one(self)?);
        }
        Ok(all)
    }

    pub fn end_statement(&mut self) -> Lowered<()> {
        if self.at_statement_end() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }

    fn optional_type(&mut self) -> Lowered<Type> {
        if self.eat(":") { self.type_name() } else { Ok(Type::Any) }
    }

    fn global(&mut self, linkage: Linkage, is_read_only: bool) -> Lowered<Global> {
        let name = self.declared_name("@", "the global's name")?;
        let ty = self.optional_type()?;
        let initializer = if self.eat("=") { Some(self.constant()?) } else { None };
        Ok(Global { name, linkage, ty, is_read_only, initializer })
    }

    fn declaration(&mut self, storage: Storage, function: &mut Function) -> Lowered<Named> {
        let name = self.declared_name("%", "a name")?;
        function.declarations.push(Declaration { name: name.clone(), storage, ty: self.optional_type()? });
        Ok(name)
    }

    fn function(&mut self, linkage: Linkage) -> Lowered<Function> {
        let mut function = Function::new(self.declared_name("@", "the function's name")?, linkage);
        self.expect("(")?;
        self.list(")", |tokens| {
            if function.is_variadic {
                return Err(tokens.expected("no parameter after `...`"));
            }
            function.is_variadic = tokens.eat("...");
            if !function.is_variadic {
                let storage = if !tokens.ahead(1).is(")") && tokens.keyword("let") {
                    Storage::Temporary
                } else {
                    Storage::Variable
                };
                let name = tokens.declaration(storage, &mut function)?;
                function.parameters.push(name);
            }
            Ok(())
        })?;
        self.skip_blank();
        self.expect("{")?;
        loop {
            let is_next_function =
                |tokens: &Self| tokens.peek().is("func") && tokens.ahead(1).kind == Kind::Word;
            if self.skip_blank() == Kind::End || is_next_function(self) {
                return Err(Problem::new(
                    function.name.at,
                    format!("the function `{}` has no closing `}}`", function.name.name),
                ));
            }
            function.end = self.peek().at.start;
            if self.eat("}") {
                return Ok(function);
            }
            self.line(&mut function)?;
        }
    }

    /// Labels and numbers, then at most one declaration or statement.
    fn line(&mut self, function: &mut Function) -> Lowered<()> {
        let marks: Vec<Mark> = std::iter::from_fn(|| self.mark().transpose()).collect::<Lowered<_>>()?;
        if !marks.is_empty() {
            function.lines.push(Line::Marks(marks));
            if self.at_statement_end() {
                return Ok(());
            }
        }
        if let Some((_, storage)) = [("var", Storage::Variable), ("slot", Storage::Slot)]
            .into_iter()
            .find(|(word, _)| self.keyword(word))
        {
            self.commas(|tokens| tokens.declaration(storage, function))?;
        } else {
            let statement = self.statement(function)?;
            function.lines.push(Line::Statement(statement));
        }
        self.end_statement()
    }

    /// `L1:`, or a number as `(3)`, `3:`, `3)`, `3.` or `3`.
    fn mark(&mut self) -> Lowered<Option<Mark>> {
        let first = self.peek();
        let second = self.ahead(1);
        let is_bracketed = first.is("(") && second.is_digits() && self.ahead(2).is(")");
        let is_number =
            first.is_digits() || is_bracketed && !self.ahead(3).is("->") && !self.ahead(3).is("[");
        if !(is_number || first.can_be_name() && second.is(":")) {
            return Ok(None);
        }
        let label = self.label()?;
        _ = self.eat(":") || self.eat(")") || self.eat(".");
        Ok(Some(Mark { label, is_number }))
    }

    fn statement(&mut self, function: &mut Function) -> Lowered<Statement> {
        let start = self.peek().at.start;
        let is_volatile = self.keyword("volatile");
        let exits = [("return", Op::Return), ("throw", Op::Throw), ("unreachable", Op::Unreachable)];
        let (action, targets) =
            if let Some(word) = ["if", "iftrue", "iffalse"].into_iter().find(|word| self.keyword(word)) {
                self.branch(word != "iffalse")?
            } else if self.keyword("goto") {
                self.jump()?
            } else if self.keyword("switch") {
                self.switch()?
            } else if self.keyword("param") {
                (Action::Pass(self.expression()?), Vec::new())
            } else if let Some((_, op)) = exits.into_iter().find(|(word, _)| self.keyword(word)) {
                let is_bare = op == Op::Unreachable || self.at_statement_end();
                let values = if is_bare { Vec::new() } else { self.commas(Self::expression)? };
                let handlers =
                    if op == Op::Throw && self.eat("catch") { self.commas(Self::label)? } else { Vec::new() };
                (Action::Leave(op, values), handlers)
            } else {
                self.assignment(function)?
            };
        Ok(Statement { action, targets, is_volatile, at: self.since(start) })
    }

    fn branch(&mut self, expected: bool) -> Lowered<(Action, Vec<Named>)> {
        let condition = self.condition()?;
        self.eat("then");
        self.expect("goto")?;
        let mut targets = vec![self.label()?];
        if self.eat("else") {
            _ = self.ahead(1).kind != Kind::LineEnd && self.eat("goto");
            targets.push(self.label()?);
        }
        Ok((Action::If { condition, expected }, targets))
    }

    fn jump(&mut self) -> Lowered<(Action, Vec<Named>)> {
        if !self.eat("*") {
            return Ok((Action::Leave(Op::Goto, Vec::new()), vec![self.label()?]));
        }
        let address = self.unary()?;
        self.expect("to")?;
        self.expect("(")?;
        Ok((Action::Leave(Op::IndirectGoto, vec![address]), self.list(")", Self::label)?))
    }

    fn switch(&mut self) -> Lowered<(Action, Vec<Named>)> {
        let mut operands = vec![self.expression()?];
        self.expect("goto")?;
        let mut targets = Vec::new();
        let mut has_default = false;
        self.commas(|tokens| {
            let start = tokens.peek().at.start;
            let is_default = !has_default && tokens.eat("default");
            has_default |= is_default;
            if !is_default {
                operands
                    .push(Expression { form: Form::Constant(tokens.constant()?), at: tokens.since(start) });
            }
            tokens.expect(":")?;
            targets.insert(if is_default { 0 } else { targets.len() }, tokens.label()?);
            Ok(())
        })?;
        Ok((Action::Switch { operands, has_default }, targets))
    }

    fn assignment(&mut self, function: &mut Function) -> Lowered<(Action, Vec<Named>)> {
        if ["new", "null", "true", "false"].iter().any(|word| self.peek().is(word)) {
            let word = self.peek().text;
            return Err(Problem::new(
                self.peek().at.clone(),
                format!("`{word}` is a keyword; a variable of that name is written `%{word}`"),
            ));
        }
        if self.at_statement_end() {
            return Err(self.expected("a statement"));
        }
        let mut places = self.commas(|tokens| {
            if !tokens.keyword("let") {
                return tokens.unary();
            }
            let Named { name, at } = tokens.declaration(Storage::Temporary, function)?;
            Ok(Expression { form: Form::Name { name, has_sigil: true }, at })
        })?;
        let value = match &places[..] {
            _ if self.eat("=") => self.expression()?,
            [only] if only.callee().is_some() || only.is_opaque() => places.remove(0),
            _ => return Err(self.expected("`=` or `:=`")),
        };
        let targets = if matches!(value.form, Form::Phi(_)) || !self.eat("goto") {
            Vec::new()
        } else if value.is_opaque() {
            self.commas(Self::label)?
        } else {
            let next = self.label()?;
            self.expect("catch")?;
            [vec![next], self.commas(Self::label)?].concat()
        };
        Ok((Action::Assign(places, value), targets))
    }
}
