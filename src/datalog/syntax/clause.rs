//! The grammar of rules and facts, down to expressions.

use super::ast::{
    Aggregate, Atom, Clause, Expression, Form, Formula, Item, Literal, Name, Operation, Order,
    RelationDeclaration,
};
use super::cursor::{Cursor, Parsed};
use super::lexer::{Token, TokenKind};
use crate::datalog::program::{Aggregator, Comparison, QUESTION};
use crate::datalog::value::functor::Functor;
use crate::diagnostic::Diagnostic;

/// Prefix operators bind tighter than every infix one but `^`.
const PREFIX_STRENGTH: u8 = 10;

pub fn clause(cursor: &mut Cursor) -> Parsed<Clause> {
    let heads = cursor.separated(",", atom)?;
    let subsumed_by = (heads.len() == 1 && cursor.eat("<=")).then(|| atom(cursor)).transpose()?;
    let has_body = cursor.eat(":-");
    if !has_body && (heads.len() > 1 || subsumed_by.is_some()) {
        return Err(cursor.expected("`:-`"));
    }
    let body = if has_body { disjunction(cursor)? } else { Formula::All(Vec::new()) };
    if !cursor.eat(".") {
        return Err(cursor.expected(if has_body { "`,` or `.`" } else { "`:-` or `.`" }));
    }
    let plan = if has_body && cursor.eat(".plan") { cursor.separated(",", order)? } else { Vec::new() };
    Ok(Clause { heads, subsumed_by, body, plan })
}

pub fn question(cursor: &mut Cursor) -> Parsed<Vec<Item>> {
    let start = cursor.peek().span;
    let body = disjunction(cursor)?;
    let name = Name { text: QUESTION.into(), span: cursor.since(start) };
    cursor.eat(".");
    if cursor.peek().kind != TokenKind::End {
        return Err(cursor.expected("`,` or the end of the question"));
    }
    let heads = vec![Atom { span: name.span, relation: name.clone(), arguments: Vec::new() }];
    let (attributes, qualifiers, choice_domains) = Default::default();
    Ok(vec![
        Item::Relation(RelationDeclaration {
            name,
            attributes,
            qualifiers,
            choice_domains,
            history_of: None,
        }),
        Item::Clause(Clause { heads, subsumed_by: None, body, plan: Vec::new() }),
    ])
}

fn order(cursor: &mut Cursor) -> Parsed<Order> {
    let number = |cursor: &mut Cursor| {
        let number = cursor.peek().text.parse().ok().filter(|_| cursor.peek().kind == TokenKind::Numeral);
        number.ok_or_else(|| cursor.expected("a whole number")).inspect(|_| _ = cursor.advance())
    };
    let version = number(cursor)?;
    cursor.expect(":")?;
    let start = cursor.peek().span;
    Ok(Order { version, atoms: cursor.list("(", ")", number)?, span: cursor.since(start) })
}

fn atom(cursor: &mut Cursor) -> Parsed<Atom> {
    let relation = cursor.qualified_name("a relation")?;
    let arguments = cursor.list("(", ")", expression)?;
    Ok(Atom { span: cursor.since(relation.span), relation, arguments })
}

fn disjunction(cursor: &mut Cursor) -> Parsed<Formula> {
    Ok(Formula::Any(cursor.separated(";", |cursor| Ok(Formula::All(cursor.separated(",", conjunct)?)))?))
}

fn conjunct(cursor: &mut Cursor) -> Parsed<Formula> {
    cursor.descend()?;
    let first = cursor.peek();
    let is_call = first.kind == TokenKind::Word && cursor.ahead(1).is("(");
    let formula = if cursor.eat("!") {
        Formula::Not(Box::new(conjunct(cursor)?))
    } else if cursor.eat("true") || cursor.eat("false") {
        let zero = Expression { form: Form::Numeral("0".into()), span: first.span };
        let comparison = if first.is("true") { Comparison::Equal } else { Comparison::NotEqual };
        Formula::Literal(Literal::Compare(comparison, zero.clone(), zero))
    } else if first.is("(") && !continues_expression(cursor.ahead(cursor.closing(0).0 + 1)) {
        cursor.advance();
        let inner = disjunction(cursor)?;
        cursor.expect(")")?;
        inner
    } else if is_call && (first.is("match") || first.is("contains")) {
        let functor = if cursor.advance().is("match") { Functor::Match } else { Functor::Contains };
        let form = Form::Apply(functor, cursor.list("(", ")", expression)?);
        Formula::Literal(Literal::Test(Expression { form, span: cursor.since(first.span) }))
    } else if cursor.at_atom() {
        Formula::Literal(Literal::Atom(atom(cursor)?))
    } else {
        let left = expression(cursor)?;
        let comparison =
            comparison(cursor.peek()).ok_or_else(|| cursor.expected("a comparison such as `=`"))?;
        cursor.advance();
        Formula::Literal(Literal::Compare(comparison, left, expression(cursor)?))
    };
    cursor.depth -= 1;
    Ok(formula)
}

fn comparison(token: &Token) -> Option<Comparison> {
    (token.kind == TokenKind::Punctuation).then(|| token.text.parse().ok())?
}

fn continues_expression(token: &Token) -> bool {
    comparison(token).is_some() || infix(token).is_some()
}

fn infix(token: &Token) -> Option<(Functor, u8)> {
    let functor = (token.kind != TokenKind::Text).then(|| token.text.parse().ok())??;
    let strength = match functor {
        Functor::LogicalOr => 1,
        Functor::LogicalXor => 2,
        Functor::LogicalAnd => 3,
        Functor::BitOr => 4,
        Functor::BitXor => 5,
        Functor::BitAnd => 6,
        Functor::ShiftLeft | Functor::ShiftRight | Functor::ShiftRightUnsigned => 7,
        Functor::Add | Functor::Subtract => 8,
        Functor::Multiply | Functor::Divide | Functor::Remainder => 9,
        Functor::Power => 11,
        _ => return None,
    };
    Some((functor, strength))
}

pub fn expression(cursor: &mut Cursor) -> Parsed<Expression> {
    operation(cursor, 0)
}

/// An expression whose infix operators bind at least as tightly as `weakest`.
fn operation(cursor: &mut Cursor, weakest: u8) -> Parsed<Expression> {
    let depth = cursor.depth;
    cursor.descend()?;
    let mut left = prefixed(cursor)?;
    while let Some((functor, strength)) = infix(cursor.peek()).filter(|&(_, strength)| strength >= weakest) {
        cursor.advance();
        // A chain deepens the tree as brackets do.
        cursor.descend()?;
        let right = operation(cursor, strength + u8::from(functor != Functor::Power))?;
        left = Expression { span: cursor.since(left.span), form: Form::Apply(functor, vec![left, right]) };
    }
    cursor.depth = depth;
    Ok(left)
}

fn prefixed(cursor: &mut Cursor) -> Parsed<Expression> {
    let start = cursor.peek().span;
    let operators = [("-", Functor::Negate), ("bnot", Functor::BitNot), ("lnot", Functor::LogicalNot)];
    let Some((_, functor)) = operators.into_iter().find(|(text, _)| cursor.eat(text)) else {
        return primary(cursor);
    };
    let operand = operation(cursor, PREFIX_STRENGTH)?;
    let form = match &operand.form {
        // The least number has no positive twin to negate.
        Form::Numeral(digits) if functor == Functor::Negate && !digits.starts_with('-') => {
            Form::Numeral(format!("-{digits}"))
        }
        _ => Form::Apply(functor, vec![operand]),
    };
    Ok(Expression { form, span: cursor.since(start) })
}

fn primary(cursor: &mut Cursor) -> Parsed<Expression> {
    let first = cursor.peek();
    let arguments = |cursor: &mut Cursor| cursor.list("(", ")", expression);
    let form = match first.kind {
        TokenKind::Numeral => Form::Numeral(cursor.advance().text.to_string()),
        TokenKind::Text => Form::Text(cursor.advance().text.to_string()),
        TokenKind::Word => worded(cursor)?,
        _ if cursor.at("[") => Form::Record(cursor.list("[", "]", expression)?),
        _ if cursor.eat("$") => match cursor.peek() {
            _ if cursor.at_atom() => Form::Branch(cursor.qualified_name("a branch")?, arguments(cursor)?),
            next if next.kind == TokenKind::Word && !next.is_keyword() => {
                Form::Branch(cursor.name("a branch")?, Vec::new())
            }
            _ => Form::Apply(Functor::Autoinc, Vec::new()),
        },
        _ if cursor.eat("@") => match cursor.eat("@") {
            true => external_aggregate(cursor)?,
            false => Form::External(cursor.name("a functor")?, arguments(cursor)?),
        },
        _ if cursor.eat("(") => {
            let inner = expression(cursor)?;
            cursor.expect(")")?;
            inner.form
        }
        _ => return Err(cursor.expected("a variable, a constant or an expression")),
    };
    Ok(Expression { form, span: cursor.since(first.span) })
}

fn worded(cursor: &mut Cursor) -> Parsed<Form> {
    let word = cursor.peek();
    let next = cursor.ahead(1);
    let is_call = next.is("(");
    let starts_aggregate = !(is_call && cursor.closing(1).1
        || [")", ",", ".", "]"].iter().any(|end| next.is(end))
        || comparison(next).is_some());
    Ok(match (word.text.parse::<Aggregator>(), word.text.parse::<Functor>()) {
        (Ok(aggregator), _) if starts_aggregate => {
            cursor.advance();
            let target = (aggregator != Aggregator::Count).then(|| expression(cursor)).transpose()?;
            cursor.expect(":")?;
            Form::Aggregate(Box::new(Aggregate {
                operation: Operation::BuiltIn(aggregator),
                target,
                body: aggregate_body(cursor)?,
            }))
        }
        (_, Ok(functor))
            if is_call && infix(word).is_none() && !matches!(functor, Functor::Match | Functor::Contains) =>
        {
            cursor.advance();
            Form::Apply(functor, cursor.list("(", ")", expression)?)
        }
        _ if is_call && cursor.eat("as") => {
            cursor.advance();
            let inner = expression(cursor)?;
            cursor.expect(",")?;
            let type_name = cursor.qualified_name("a type")?;
            cursor.expect(")")?;
            Form::Cast(Box::new(inner), type_name)
        }
        _ if cursor.eat("_") => Form::Wildcard,
        _ if cursor.eat("nil") => Form::Nil,
        _ if is_call && !word.is_keyword() => {
            let error = Diagnostic::error(word.span, format!("`{}` is no built-in functor", word.text));
            return Err(error
                .help(format!(
                    "a functor of your own is written `@{}(…)`, and a relation cannot stand here",
                    word.text
                ))
                .into());
        }
        _ => Form::Variable(cursor.name("a variable, a constant or an expression")?.text),
    })
}

/// `name target : start, body`
fn external_aggregate(cursor: &mut Cursor) -> Parsed<Form> {
    let name = cursor.name("a functor")?;
    let target = Some(expression(cursor)?);
    cursor.expect(":")?;
    let operation = Operation::External(name, expression(cursor)?);
    cursor.expect(",")?;
    Ok(Form::Aggregate(Box::new(Aggregate { operation, target, body: aggregate_body(cursor)? })))
}

fn aggregate_body(cursor: &mut Cursor) -> Parsed<Formula> {
    if !cursor.eat("{") {
        return Ok(Formula::Literal(Literal::Atom(atom(cursor)?)));
    }
    let body = disjunction(cursor)?;
    cursor.expect("}").map(|()| body)
}
