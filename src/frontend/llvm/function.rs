//! One `define` to a function: its parameters, its blocks and the names in them.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::debug::ScopeFiles;
use super::lexer::{Kind, Lexer, Token};
use super::locals::{self, Alloca};
use super::module::Module;
use super::types::Type;
use crate::diagnostic::Problem;
use crate::frontend::tokens::Parser;
use crate::ir::{
    self, Block, BlockId, Function, Location, Name, Op, Operand, Statement, Variable, VariableId,
};

pub fn lower(module: &Module, start: usize) -> Lowered<Function> {
    let mut lexer = Lexer::new(module.text, start);
    lexer.advance();
    let (linkage, name) = lexer.linkage_and_name()?;
    let location = module.location(start);
    let mut reader = Reader {
        module,
        lexer,
        function: Function::new(module.symbol(name), linkage, location),
        location,
        values: FxHashMap::default(),
        mentions: IndexVec::new(),
        labels: FxHashMap::default(),
        blocks: IndexVec::new(),
        next_number: 0,
        temporaries: Vec::new(),
        allocas: Vec::new(),
        scopes: ScopeFiles::default(),
    };
    let parameters = reader.header()?;
    reader.body()?;
    reader.function.blocks[0].statements.splice(..0, parameters);
    reader.finish()
}

/// A value's or a label's first appearance, and what its definition has made of it.
pub struct Mention<T> {
    at: std::ops::Range<usize>,
    definition: Option<T>,
}

pub struct Reader<'m, 't> {
    pub module: &'m Module<'t>,
    pub lexer: Lexer<'t>,
    pub function: Function,
    /// Of the instruction being read, in the input.
    pub location: Location,
    values: FxHashMap<Name, VariableId>,
    mentions: IndexVec<VariableId, Mention<()>>,
    /// Until [`Reader::finish`], statements number blocks in the order in which they are first mentioned.
    labels: FxHashMap<Name, BlockId>,
    blocks: IndexVec<BlockId, Mention<BlockId>>,
    /// Of the next value or block that has no name.
    next_number: u32,
    temporaries: Vec<VariableId>,
    pub allocas: Vec<Alloca>,
    pub scopes: ScopeFiles,
}

impl<'t> Reader<'_, 't> {
    fn header(&mut self) -> Lowered<Vec<Statement>> {
        let mut parameters = Vec::new();
        self.lexer.expect("(")?;
        while !self.lexer.eat(")") {
            if self.lexer.eat("...") {
                self.function.is_variadic = true;
                continue;
            }
            let ty = self.ty()?.1;
            let mut name = None;
            while !self.lexer.eat(",") && !self.lexer.token.is(")") {
                name = Some(self.lexer.token).filter(|token| token.kind == Kind::Local);
                self.lexer.skip_group()?;
            }
            parameters.push(self.define(name, ty)?);
        }
        let Reader { module, lexer, function, scopes, .. } = self;
        lexer.skip_to_body(|lexer| {
            if lexer.token.kind == Kind::Metadata && lexer.token.text == "dbg" {
                function.location =
                    module.debug.location(lexer.second(), scopes)?.unwrap_or(function.location);
            }
            module.returns_twice(lexer.token).map(drop)
        })?;
        Ok(parameters
            .into_iter()
            .map(|variable| Statement::new(Op::Parameter, [], function.location).defining([variable]))
            .collect())
    }

    fn body(&mut self) -> Lowered<()> {
        self.lexer.expect("{")?;
        loop {
            let label = (self.lexer.token.kind == Kind::Label).then(|| self.lexer.advance());
            let name = self.definition_name(label);
            let mentioned = self.block(name.clone(), self.lexer.token);
            let block = self.function.blocks.push(Block { label: name.clone(), statements: Vec::new() });
            if self.blocks[mentioned].definition.replace(block).is_some() {
                return Err(Problem::new(
                    label.unwrap_or(self.lexer.token).at(),
                    format!("the label `{name}` is defined twice"),
                ));
            }
            while !self.statements().last().is_some_and(Statement::ends_block) {
                let is_over = self.lexer.token.kind == Kind::Label || self.lexer.token.is("}");
                match self.statements().last() {
                    // It must be a way out of the function.
                    Some(&Statement { op: Op::Unknown(_), location, .. }) if is_over => {
                        self.statements().push(Statement::new(Op::Throw, [], location))
                    }
                    _ if is_over => {
                        return Err(self
                            .lexer
                            .expected("an instruction that ends the block, such as `br` or `ret`"));
                    }
                    _ => self.instruction()?,
                }
            }
            while self.lexer.eat("uselistorder") {
                while !self.lexer.token.is("{") {
                    self.lexer.skip_group()?;
                }
                self.lexer.skip_group()?;
            }
            if self.lexer.token.is("}") {
                return Ok(());
            }
        }
    }

    /// Of the block being read.
    pub fn statements(&mut self) -> &mut Vec<Statement> {
        &mut self.function.blocks.last_mut().expect("a block is open").statements
    }

    pub fn statement(&self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Statement {
        Statement::new(op, operands, self.location)
    }

    fn definition_name(&mut self, written: Option<Token>) -> Name {
        let number = written.map_or(Some(self.next_number), |token| token.number());
        self.next_number = number.map_or(self.next_number, |number| number.saturating_add(1));
        written.map_or_else(|| Name::numbered(self.next_number - 1), |token| token.name())
    }

    fn variable(&mut self, name: Name, token: Token, ty: ir::Type) -> VariableId {
        let id = *self.values.entry(name).or_insert_with_key(|name| {
            self.mentions.push(Mention { at: token.at(), definition: None });
            self.function.variables.push(Variable { name: name.clone(), ty, is_source: false })
        });
        // What an unknown instruction gives is learnt from its uses.
        if self.function.variables[id].ty == ir::Type::Any {
            self.function.variables[id].ty = ty;
        }
        id
    }

    pub fn mention(&mut self, token: Token, ty: ir::Type) -> Operand {
        Operand::Variable(self.variable(token.name(), token, ty))
    }

    pub fn is_mentioned(&self, name: &Name) -> bool {
        self.values.contains_key(name)
    }

    pub fn define(&mut self, written: Option<Token>, ty: ir::Type) -> Lowered<VariableId> {
        let name = self.definition_name(written);
        let token = written.unwrap_or(self.lexer.token);
        let id = self.variable(name, token, ty);
        match self.mentions[id].definition.replace(()) {
            Some(()) => Err(Problem::new(
                token.at(),
                format!("`%{}` is defined twice", self.function.variables[id].name),
            )),
            None => Ok(id),
        }
    }

    /// Emits a part of an instruction, and gives its value.
    pub fn intermediate(&mut self, statement: Statement, ty: ir::Type) -> Operand {
        self.mentions.push(Mention { at: 0..0, definition: Some(()) });
        let id = self.function.variables.push(Variable { name: Name::new("t"), ty, is_source: false });
        self.temporaries.push(id);
        self.statements().push(statement.defining([id]));
        Operand::Variable(id)
    }

    fn block(&mut self, name: Name, token: Token) -> BlockId {
        *self
            .labels
            .entry(name)
            .or_insert_with(|| self.blocks.push(Mention { at: token.at(), definition: None }))
    }

    /// `%name`
    pub fn bare_label(&mut self) -> Lowered<BlockId> {
        let token = self.lexer.take(Kind::Local, "a label")?;
        Ok(self.block(token.name(), token))
    }

    /// `label %name`
    pub fn label(&mut self) -> Lowered<BlockId> {
        self.lexer.expect("label")?;
        self.bare_label()
    }

    /// A type as written and as lowered, after any flags.
    pub fn ty(&mut self) -> Lowered<(Type, ir::Type)> {
        if !super::types::starts_type(&self.lexer.token) {
            self.lexer.skip_to_type()?;
        }
        let ty = self.lexer.ty()?;
        let lowered = self.module.layout.lower(&ty)?;
        Ok((ty, lowered))
    }

    pub fn value(&mut self, (ty, lowered): &(Type, ir::Type)) -> Lowered<Operand> {
        if self.lexer.token.kind == Kind::Local {
            let token = self.lexer.advance();
            return Ok(self.mention(token, *lowered));
        }
        Ok(self.function.intern(self.module.constant(&mut self.lexer, ty)?))
    }

    pub fn typed_value(&mut self) -> Lowered<(Operand, (Type, ir::Type))> {
        let ty = self.ty()?;
        Ok((self.value(&ty)?, ty))
    }

    fn finish(mut self) -> Lowered<Function> {
        let text = self.module.text;
        let undefined = |at: &std::ops::Range<usize>| {
            Problem::new(at.clone(), format!("`{}` is not defined in this function", &text[at.clone()]))
        };
        if let Some(mention) = self.mentions.iter().find(|mention| mention.definition.is_none()) {
            return Err(undefined(&mention.at));
        }
        let actual =
            self.blocks.iter().map(|mention| mention.definition.ok_or_else(|| undefined(&mention.at)));
        let actual: IndexVec<BlockId, BlockId> = actual.collect::<Lowered<_>>()?;
        for statement in self.function.blocks.iter_mut().flat_map(|block| &mut block.statements) {
            for target in &mut statement.blocks {
                if actual[*target] == 0 && statement.op != Op::Phi {
                    let at = self.blocks[*target].at.clone();
                    return Err(Problem::new(at, "this is the entry block, and nothing may jump to it"));
                }
                *target = actual[*target];
            }
        }
        let names = (1..)
            .map(|number| Name::new(format!("t{number}")))
            .filter(|name| !self.values.contains_key(name));
        self.temporaries.iter().zip(names).for_each(|(&id, name)| self.function.variables[id].name = name);
        locals::settle(&mut self.function, &self.allocas);
        self.function.add_second_returns(super::call::never_jumps);
        Ok(self.function)
    }
}
