//! The first pass over a module: where its functions, globals and metadata stand, and what its types are.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowered;
use super::debug::DebugInfo;
use super::layout::Layout;
use super::lexer::{Kind, Lexer, Token};
use crate::diagnostic::{LineIndex, Problem, Source};
use crate::frontend::tokens::Parser;
use crate::ir::{self, FileId, Global, Linkage, Location, Name};

pub struct Module<'t> {
    pub text: &'t str,
    lines: LineIndex,
    pub layout: Layout,
    pub debug: DebugInfo<'t>,
    /// Every `@name`. A function's has the place of its attributes.
    pub names: FxHashMap<Name, Option<usize>>,
    /// The functions that are declared to return twice, or known to.
    pub returning_twice: FxHashSet<Name>,
    /// What the target puts before each name in an object file.
    symbol_prefix: &'static [u8],
    /// Whether each attribute group has `returns_twice`.
    attribute_groups: FxHashMap<u32, bool>,
    /// Where each `define`, global variable, alias and ifunc starts.
    pub functions: Vec<usize>,
    pub globals: Vec<usize>,
    pub aliases: Vec<usize>,
    pub ifuncs: Vec<usize>,
    /// Each static function in the comdat of another symbol, with that symbol.
    pub companions: FxHashMap<Name, Name>,
}

impl<'t> Module<'t> {
    pub fn scan(source: &'t Source) -> Lowered<Self> {
        let text = source.text.as_str();
        let mut module = Module {
            text,
            lines: LineIndex::new(text),
            layout: Layout::new("", IndexMap::default())?,
            debug: DebugInfo::new(text, &source.name),
            names: FxHashMap::default(),
            returning_twice: FxHashSet::default(),
            symbol_prefix: b"",
            attribute_groups: FxHashMap::default(),
            functions: Vec::new(),
            globals: Vec::new(),
            aliases: Vec::new(),
            ifuncs: Vec::new(),
            companions: FxHashMap::default(),
        };
        let mut lexer = Lexer::new(text, 0);
        let mut types = IndexMap::default();
        let mut data_layout = "";
        if lexer.token.kind == Kind::End {
            return Err(Problem::new(0..0, "the file has no LLVM IR in it"));
        }
        while lexer.token.kind != Kind::End {
            let before = lexer.clone();
            let first = lexer.advance();
            match (first.kind, first.text) {
                (Kind::Word, "define" | "declare") => module.scan_function(first, &mut lexer)?,
                (Kind::Word, "attributes") => module.scan_attributes(&mut lexer)?,
                (Kind::Word, "target" | "source_filename" | "module") => {
                    let is_layout = lexer.token.is("datalayout");
                    while matches!(lexer.token.kind, Kind::Word) && !lexer.at_definition_end()
                        || lexer.token.is("=")
                    {
                        lexer.advance();
                    }
                    let value = lexer.take(Kind::String, "a string")?.text.trim_matches('"');
                    data_layout = if is_layout { value } else { data_layout };
                }
                (Kind::Local, _) => {
                    lexer.expect("=")?;
                    lexer.expect("type")?;
                    types.insert(first.name(), lexer.ty()?);
                }
                (Kind::Global, _) => module.scan_global(first, &mut lexer)?,
                (Kind::Metadata, _) => {
                    lexer.expect("=")?;
                    first.number().into_iter().try_for_each(|number| module.debug.define(number, &lexer))?;
                    lexer.skip_metadata()?;
                }
                // How comdats are chosen, summaries and orders of use say nothing about what the program does.
                (Kind::Word, word) if word.starts_with('$') || word.starts_with("uselistorder") => {
                    lexer.skip_definition()?
                }
                (Kind::Sign, "^") => lexer.skip_definition()?,
                _ => return Err(before.expected("a definition of LLVM IR, such as `define`")),
            }
        }
        module.layout = Layout::new(data_layout, types)?;
        // Mach-O, and COFF on 32-bit x86.
        if data_layout.split('-').any(|part| part == "m:o" || part == "m:x") {
            module.symbol_prefix = b"_";
        }
        let functions =
            module.names.iter().filter(|&(name, &at)| module.is_declared_to_return_twice(name, at));
        module.returning_twice = functions.map(|(name, _)| name.clone()).collect();
        Ok(module)
    }

    /// The name under which an `@name` links. One that starts with the byte 1 is an asm label, and has the target's
    /// prefix spelled out.
    pub fn symbol(&self, token: Token) -> Name {
        if !token.text.starts_with("\"\\01") {
            return token.name();
        }
        let label = &token.unescaped()[1..];
        Name::new(label.strip_prefix(self.symbol_prefix).unwrap_or(label))
    }

    fn declare(&mut self, name: Token, attributes: Option<usize>) -> Lowered<()> {
        match self.names.insert(name.name(), attributes) {
            Some(_) => Err(Problem::new(name.at(), format!("`@{}` is defined twice", name.text))),
            None => Ok(()),
        }
    }

    fn scan_function(&mut self, keyword: Token, lexer: &mut Lexer) -> Lowered<()> {
        let (linkage, name) = lexer.linkage_and_name()?;
        if !lexer.token.is("(") {
            return Err(lexer.expected("`(`"));
        }
        lexer.skip_group()?;
        self.declare(name, (!lexer.at_definition_end()).then_some(lexer.token.start))?;
        if keyword.is("declare") {
            return lexer.skip_definition();
        }
        self.functions.push(keyword.start);
        lexer.skip_to_body(|lexer| {
            if linkage == Linkage::Static
                && let Some(owner) = lexer.comdat()
            {
                self.companions.insert(name.name(), owner);
            }
            Ok(())
        })?;
        if !lexer.skip_body() {
            let end = self.text.len();
            let (line, _) = self.lines.line_and_column(keyword.start);
            return Err(Problem::new(
                end..end,
                format!(
                    "the file ends inside `@{}`, which starts at line {line}; it has been cut off",
                    name.text
                ),
            ));
        }
        Ok(())
    }

    fn scan_attributes(&mut self, lexer: &mut Lexer) -> Lowered<()> {
        let group = lexer.take(Kind::Hash, "`#` and a number")?;
        lexer.expect("=")?;
        lexer.expect("{")?;
        let mut returns_twice = false;
        while !lexer.eat("}") {
            returns_twice |= lexer.token.is("returns_twice");
            lexer.skip_group()?;
        }
        self.attribute_groups.extend(group.number().map(|number| (number, returns_twice)));
        Ok(())
    }

    fn scan_global(&mut self, name: Token, lexer: &mut Lexer) -> Lowered<()> {
        match lexer.global_kind()?.1.text {
            "alias" => self.aliases.push(name.start),
            "ifunc" => self.ifuncs.push(name.start),
            _ => self.globals.push(name.start),
        }
        self.declare(name, None)?;
        lexer.skip_definition()
    }

    pub fn global(&self, start: usize) -> Lowered<Global> {
        let mut lexer = Lexer::new(self.text, start);
        let name = self.symbol(lexer.advance());
        let (linkage, keyword) = lexer.global_kind()?;
        let ty = lexer.ty()?;
        let initializer = linkage.map(|_| self.constant(&mut lexer, &ty)).transpose()?;
        Ok(Global {
            name,
            linkage: linkage.unwrap_or(Linkage::Exported),
            ty: self.layout.lower(&ty)?,
            is_read_only: keyword.is("constant"),
            initializer,
            location: self.location(start),
        })
    }

    /// Whether an attribute, or a `#group` of them, says `returns_twice`.
    pub fn returns_twice(&self, attribute: Token) -> Lowered<bool> {
        let Some(group) = attribute.number().filter(|_| attribute.kind == Kind::Hash) else {
            return Ok(attribute.is("returns_twice"));
        };
        let undefined = || {
            Problem::new(
                attribute.at(),
                format!("`attributes #{group}` is not defined; the file may have been cut off"),
            )
        };
        self.attribute_groups.get(&group).copied().ok_or_else(undefined)
    }

    /// Whether a function's declaration, or its very name, says that it returns twice.
    fn is_declared_to_return_twice(&self, function: &Name, attributes: Option<usize>) -> bool {
        if ir::returns_twice_by_name(function.as_str()) || function.as_str() == "llvm.eh.sjlj.setjmp" {
            return true;
        }
        let Some(mut lexer) = attributes.map(|at| Lexer::new(self.text, at)) else { return false };
        while !self.returns_twice(lexer.token).unwrap_or(false) {
            if lexer.token.is("{") || lexer.skip_group().is_err() || lexer.at_definition_end() {
                return false;
            }
        }
        true
    }

    /// A place in the input itself.
    pub fn location(&self, offset: usize) -> Location {
        let (line, column) = self.lines.line_and_column(offset);
        Location { file: FileId::new(0), line, column }
    }
}

fn linkage(word: &Token) -> Option<Linkage> {
    match word.text {
        _ if word.kind != Kind::Word => None,
        "private" | "internal" | "appending" => Some(Linkage::Static),
        "common" => Some(Linkage::Common),
        "weak" | "linkonce" => Some(Linkage::Weak),
        "weak_odr" | "linkonce_odr" => Some(Linkage::Equivalent),
        "available_externally" => Some(Linkage::Inline),
        _ => None,
    }
}

impl<'t> Lexer<'t> {
    /// From behind `define` or `declare` to the function's name.
    pub fn linkage_and_name(&mut self) -> Lowered<(Linkage, Token<'t>)> {
        let found = linkage(&self.token).unwrap_or(Linkage::Exported);
        while self.token.kind != Kind::Global {
            if self.token.is("define") || self.token.is("declare") {
                return Err(self.expected("the function's name"));
            }
            self.skip_group()?;
        }
        Ok((found, self.advance()))
    }

    /// From behind the parameters to the `{`, showing `visit` the place of each thing on the way.
    pub fn skip_to_body(&mut self, mut visit: impl FnMut(&Self) -> Lowered<()>) -> Lowered<()> {
        while !self.token.is("{") {
            if self.token.is("define") || self.token.is("declare") {
                return Err(self.expected("`{`"));
            }
            visit(self)?;
            if self.eat("prefix") || self.eat("prologue") {
                self.ty()?;
            }
            self.skip_group()?;
        }
        Ok(())
    }

    /// The name in `comdat($name)`, if that comes next.
    fn comdat(&self) -> Option<Name> {
        let mut ahead = self.clone();
        let name =
            (ahead.eat("comdat") && ahead.eat("(")).then(|| ahead.advance())?.text.strip_prefix('$')?;
        Some(if name.is_empty() { ahead.token.name() } else { Name::new(name) })
    }

    /// From the `=` of a global to the keyword that says what it is. It has no linkage if it is defined elsewhere.
    pub fn global_kind(&mut self) -> Lowered<(Option<Linkage>, Token<'t>)> {
        self.expect("=")?;
        let is_external = self.token.is("external") || self.token.is("extern_weak");
        let found = (!is_external).then(|| linkage(&self.token).unwrap_or(Linkage::Exported));
        while !["global", "constant", "alias", "ifunc"].iter().any(|keyword| self.token.is(keyword)) {
            if self.at_definition_end() {
                return Err(self.expected("`global` or `constant`"));
            }
            self.skip_group()?;
        }
        Ok((found, self.advance()))
    }
}
