//! Where a definition or an instruction ends.
//!
//! Line breaks mean nothing in LLVM's grammar, so what starts the next one ends it. But a reader that passes over
//! what it does not know needs the lines too, to find an instruction of a later LLVM, or text that is no IR.

use super::Lowered;
use super::lexer::{Kind, Lexer};

const OPCODES: &str = "ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret unreachable \
    fneg add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor extractelement \
    insertelement shufflevector extractvalue insertvalue alloca load store fence cmpxchg atomicrmw getelementptr \
    trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast icmp \
    fcmp phi select freeze call tail musttail notail va_arg landingpad catchpad cleanuppad uselistorder";

impl Lexer<'_> {
    pub fn at_line_end(&self) -> bool {
        self.token.starts_line || self.token.kind == Kind::End
    }

    /// Whether the next token starts an instruction or a block, or closes the function.
    pub fn at_next_instruction(&self) -> bool {
        match self.token.kind {
            Kind::End | Kind::Label => true,
            Kind::Local => self.second().is("="),
            Kind::Hash => self.token.text.starts_with("dbg_"),
            Kind::Word => {
                self.token.text != "align" && OPCODES.split(' ').any(|opcode| opcode == self.token.text)
            }
            _ => self.token.is("}"),
        }
    }

    /// For an instruction whose operands have been read.
    pub fn at_instruction_end(&self) -> bool {
        match self.token.kind {
            Kind::Word | Kind::Local if self.token.starts_line => true,
            Kind::Sign if self.token.starts_line => !self.token.is(",") && !self.token.is("["),
            _ => self.at_next_instruction(),
        }
    }

    /// Outside functions. A definition goes on in the next line if that is indented.
    pub fn at_definition_end(&self) -> bool {
        let token = self.token;
        if token.starts_line && self.text[..token.start].ends_with('\n') {
            return true;
        }
        match (token.kind, token.text) {
            (Kind::End, _) | (Kind::Sign, "^") => true,
            (
                Kind::Word,
                "define" | "declare" | "attributes" | "source_filename" | "module" | "uselistorder",
            ) => true,
            (Kind::Word, "target") => !self.second().is("("),
            (Kind::Word, word) => word.starts_with('$'),
            (Kind::Global | Kind::Local | Kind::Metadata, _) => self.second().is("="),
            _ => false,
        }
    }

    pub fn skip_definition(&mut self) -> Lowered<()> {
        while !self.at_definition_end() {
            self.skip_group()?;
        }
        Ok(())
    }

    /// As [`Lexer::skip_definition`], without reading the tokens of a line that is plainly one whole node.
    pub fn skip_metadata(&mut self) -> Lowered<()> {
        let end = self.line_end(self.token.start);
        let line = self.text[self.token.start..end].trim_end_matches('\r');
        let may_hold_more = memchr::memchr3(b'=', b'@', b'*', line.as_bytes()).is_some();
        if end == self.text.len() || !line.ends_with([')', '}']) || may_hold_more {
            return self.skip_definition();
        }
        self.token.end = end;
        self.advance();
        Ok(())
    }
}
