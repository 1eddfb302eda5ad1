//! Source locations from debug metadata. A node is read only when an instruction points to it.

use std::path::Path;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::Lowered;
use super::lexer::{Kind, Lexer, Token};
use crate::diagnostic::Problem;
use crate::files::from_here;
use crate::frontend::tokens::Parser;
use crate::ir::{FileId, Location};

pub struct DebugInfo<'t> {
    text: &'t str,
    /// Where each numbered node's definition starts.
    nodes: FxHashMap<u32, u32>,
    file_nodes: FxHashMap<u32, FileId>,
    /// The input itself comes first.
    pub files: IndexSet<String>,
}

/// The file of each scope that has been looked up.
pub type ScopeFiles = FxHashMap<u32, Option<FileId>>;

#[derive(Default)]
struct Fields<'t> {
    line: u32,
    column: u32,
    scope: Option<Token<'t>>,
    file: Option<u32>,
    filename: Option<Token<'t>>,
    directory: Option<Token<'t>>,
}

impl<'t> DebugInfo<'t> {
    pub fn new(text: &'t str, input_name: &str) -> Self {
        DebugInfo {
            text,
            nodes: FxHashMap::default(),
            file_nodes: FxHashMap::default(),
            files: [input_name.to_owned()].into(),
        }
    }

    /// Notes the node whose definition is next.
    pub fn define(&mut self, number: u32, definition: &Lexer<'t>) -> Lowered<()> {
        self.nodes.insert(number, definition.token.start as u32);
        if (definition.token.text == "DIFile"
            || definition.token.is("distinct") && definition.second().text == "DIFile")
            && let Fields { filename: Some(name), directory, .. } = fields(definition.clone())?
        {
            let text = |token: Token| String::from_utf8_lossy(&token.unescaped()).into_owned();
            let (file, _) =
                self.files.insert_full(source_path(&directory.map(text).unwrap_or_default(), text(name)));
            self.file_nodes.insert(number, FileId::new(file));
        }
        Ok(())
    }

    fn node(&self, reference: Token) -> Lowered<Fields<'t>> {
        let Some(number) = reference.number() else { return Ok(Fields::default()) };
        let undefined = || {
            Problem::new(
                reference.at(),
                format!("`!{number}` is not defined; the file may have been cut off"),
            )
        };
        fields(Lexer::new(self.text, *self.nodes.get(&number).ok_or_else(undefined)? as usize))
    }

    /// Where a `DILocation` or a `DISubprogram` points, if it has a line.
    pub fn location(&self, reference: Token, scopes: &mut ScopeFiles) -> Lowered<Option<Location>> {
        let Fields { line, column, scope, file, .. } = self.node(reference)?;
        let file_of = |node: Option<u32>| self.file_nodes.get(&node?).copied();
        let file = match scope.and_then(|scope| Some((scope, scope.number()?))) {
            Some((scope, number)) if file.is_none() => match scopes.get(&number) {
                Some(&known) => known,
                None => *scopes.entry(number).or_insert(file_of(self.node(scope)?.file)),
            },
            _ => file_of(file),
        };
        Ok(file.filter(|_| line > 0).map(|file| Location { file, line, column }))
    }
}

/// A name is relative to the directory in which the compiler ran. If the IR was made on another machine, the name
/// alone may still lead to the source from here.
fn source_path(directory: &str, name: String) -> String {
    let alone = Path::new(&name);
    let joined = Path::new(directory).join(&name);
    if directory.is_empty() || alone.is_absolute() || !joined.exists() && alone.is_file() {
        return name;
    }
    from_here(&joined).display().to_string()
}

fn fields(mut lexer: Lexer<'_>) -> Lowered<Fields<'_>> {
    let mut found = Fields::default();
    lexer.eat("distinct");
    lexer.advance();
    if lexer.eat("(") {
        while !lexer.eat(")") {
            if lexer.token.kind != Kind::Label {
                lexer.skip_group()?;
                continue;
            }
            match (lexer.advance().text, lexer.token) {
                ("line", value) => found.line = value.number().unwrap_or(0),
                ("column", value) => found.column = value.number().unwrap_or(0),
                ("scope", value) => found.scope = Some(value),
                ("file", value) => found.file = value.number(),
                ("filename", value) => found.filename = Some(value),
                ("directory", value) => found.directory = Some(value),
                _ => {}
            }
        }
    }
    Ok(found)
}
