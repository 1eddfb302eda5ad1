//! Records and branches as text: `[1, [a, nil]]` and `$Pair(1, $None)`. They can nest to any depth.

use rustc_hash::FxHashSet;

use crate::datalog::value::context::Context;
use crate::datalog::value::quoting;
use crate::datalog::value::{Column, CompoundForm, CompoundId, Kind, NIL, Value};

enum Piece<'a> {
    Text(&'a str),
    /// With the bracket that closes what it is in.
    Value(Kind, Value, char),
    /// The end of the record with this number.
    End(Value),
}

/// A symbol is quoted if `quotes_all`, or if it would not read back otherwise.
pub fn print(id: CompoundId, value: Value, context: &Context, quotes_all: bool) -> String {
    let mut text = String::new();
    let mut waiting = vec![Piece::Value(Kind::Compound(id), value, ']')];
    // Only a cast can forge a record that holds itself.
    let mut around = FxHashSet::default();
    while let Some(piece) = waiting.pop() {
        match piece {
            Piece::Text(plain) => text.push_str(plain),
            Piece::End(record) => _ = around.remove(&record),
            Piece::Value(kind @ (Kind::Number | Kind::Unsigned | Kind::Float), value, _) => {
                text.push_str(&context.numeric_text(kind, value))
            }
            Piece::Value(Kind::Symbol, value, close) => {
                text.push_str(&quoting::write(context.symbols.get(value), close, quotes_all))
            }
            Piece::Value(Kind::Compound(id), value, _) => {
                let compound = &context.compounds[id];
                let is_real = compound.form == CompoundForm::Enumeration || !around.contains(&value);
                let Some((branch, values)) = compound.open(value, &context.records).filter(|_| is_real)
                else {
                    text.push_str("nil");
                    continue;
                };
                let (open, close) = match compound.form {
                    CompoundForm::Record => ("[", "]"),
                    _ if values.is_empty() => ("", ""),
                    _ => ("(", ")"),
                };
                text.extend([
                    if compound.form == CompoundForm::Record { "" } else { "$" },
                    &branch.name,
                    open,
                ]);
                if !values.is_empty() {
                    around.insert(value);
                    waiting.push(Piece::End(value));
                }
                waiting.push(Piece::Text(close));
                for (position, (field, &part)) in branch.fields.iter().zip(values).enumerate().rev() {
                    waiting.push(Piece::Value(field.kind, part, close.chars().next().unwrap_or(']')));
                    waiting.push(Piece::Text(if position > 0 { ", " } else { "" }));
                }
            }
        }
    }
    text
}

/// A record or a branch whose fields are being read.
struct Open {
    id: CompoundId,
    branch: usize,
    close: char,
    values: Vec<Value>,
}

struct Parser<'t, 'c> {
    rest: &'t str,
    context: &'c Context,
}

pub fn parse(column: &Column, text: &str, context: &Context) -> Result<Value, String> {
    let mut parser = Parser { rest: text, context };
    let value = parser.whole(column);
    value.map_err(|wanted| {
        let found = if parser.rest.is_empty() {
            "its end".into()
        } else {
            format!("{:?}", &parser.rest[..parser.rest.floor_char_boundary(20)])
        };
        format!(
            "this is not a `{}`, which column `{}` holds: expected {wanted} at {found}",
            column.type_name, column.name
        )
    })
}

/// What was expected.
type Parsed<T> = Result<T, String>;

impl Parser<'_, '_> {
    fn eat(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, sign: char) -> Parsed<()> {
        if self.eat(sign.encode_utf8(&mut [0; 4])) { Ok(()) } else { Err(format!("`{sign}`")) }
    }

    fn whole(&mut self, column: &Column) -> Parsed<Value> {
        let mut open = Vec::<Open>::new();
        let mut kind = column.kind;
        loop {
            let mut finished = self.start(kind, &mut open)?;
            kind = loop {
                let Some(innermost) = open.last_mut() else {
                    return finished
                        .filter(|_| self.rest.trim().is_empty())
                        .ok_or_else(|| "nothing more".to_owned());
                };
                innermost.values.extend(finished);
                let compound = &self.context.compounds[innermost.id];
                if let Some(next) = compound.branches[innermost.branch].fields.get(innermost.values.len()) {
                    finished.iter().try_for_each(|_| self.expect(','))?;
                    break next.kind;
                }
                self.expect(innermost.close)?;
                finished = Some(compound.close(innermost.branch, &innermost.values, &self.context.records));
                open.pop();
            };
        }
    }

    /// Reads a value that has no parts, or opens one that has.
    fn start(&mut self, kind: Kind, open: &mut Vec<Open>) -> Parsed<Option<Value>> {
        self.rest = self.rest.trim_start();
        let Kind::Compound(id) = kind else {
            return self.primitive(kind, open.last().map_or(']', |outer| outer.close)).map(Some);
        };
        let compound = &self.context.compounds[id];
        if compound.form == CompoundForm::Record {
            if self.eat("nil") {
                return Ok(Some(NIL));
            }
            self.expect('[')?;
            open.push(Open { id, branch: 0, close: ']', values: Vec::new() });
            return Ok(None);
        }
        self.expect('$')?;
        let after =
            self.rest.trim_start_matches(|each: char| each.is_ascii_alphanumeric() || "_?.".contains(each));
        let branch = compound
            .branch_named(&self.rest[..self.rest.len() - after.len()])
            .ok_or_else(|| format!("a branch of `{}`", compound.name))?;
        self.rest = after;
        if compound.branches[branch].fields.is_empty() {
            self.eat("()");
            return Ok(Some(compound.close(branch, &[], &self.context.records)));
        }
        self.expect('(')?;
        open.push(Open { id, branch, close: ')', values: Vec::new() });
        Ok(None)
    }

    fn primitive(&mut self, kind: Kind, close: char) -> Parsed<Value> {
        if kind == Kind::Symbol {
            let symbol = quoting::read(&mut self.rest, close).ok_or("a symbol and its end")?;
            return Ok(self.context.symbols.make(&symbol));
        }
        let (text, rest) = self.rest.split_at(self.rest.find([',', close]).unwrap_or(self.rest.len()));
        self.context
            .parse_numeric(kind, text.trim())
            .inspect(|_| self.rest = rest)
            .ok_or_else(|| format!("a {}-bit {kind}", self.context.word_size))
    }
}
