//! The grammar of declarations, directives and components.

use super::ast::{
    Attribute, Component, ComponentUse, Directive, DirectiveKind, Expression, Form, FunctorDeclaration,
    Instance, Item, Lattice, Merge, Name, Qualifier, RelationDeclaration, TypeDeclaration, TypeDefinition,
};
use super::clause::{clause, expression};
use super::cursor::{Cursor, Parsed};
use super::lexer::{DIRECTIVES, TokenKind};
use crate::datalog::value::functor::Functor;
use crate::diagnostic::Diagnostic;

/// Up to the end of the file, or in a component to its `}`.
pub fn items(cursor: &mut Cursor, in_component: bool) -> Vec<Item> {
    let mut items = Vec::new();
    while cursor.peek().kind != TokenKind::End && !(in_component && cursor.at("}")) {
        let start = cursor.position();
        let depth = cursor.depth;
        let is_declaration = cursor.peek().kind == TokenKind::Directive || cursor.at(".");
        if let Err(diagnostic) = item(cursor, in_component, &mut items) {
            cursor.diagnostics.push(*diagnostic);
            cursor.has_lost_declaration |= is_declaration;
            cursor.depth = depth;
            skip_to_next_item(cursor, start, in_component);
        }
    }
    items
}

fn skip_to_next_item(cursor: &mut Cursor, start: usize, in_component: bool) {
    if cursor.position() == start {
        cursor.advance();
    }
    let closes = |cursor: &Cursor| in_component && cursor.at("}") && cursor.peek().starts_line;
    while (cursor.at(".plan") || !matches!(cursor.peek().kind, TokenKind::Directive | TokenKind::End))
        && !closes(cursor)
    {
        if cursor.advance().is(".") && cursor.peek().starts_line && !cursor.at(".plan") {
            break;
        }
    }
}

fn item(cursor: &mut Cursor, in_component: bool, items: &mut Vec<Item>) -> Parsed<()> {
    if cursor.at(".") && cursor.ahead(1).kind == TokenKind::Word {
        let written = format!(".{}", cursor.ahead(1).text);
        let error = Diagnostic::error(cursor.ahead(1).span, format!("unknown directive `{written}`"));
        return Err(error.suggest(&written, DIRECTIVES).into());
    }
    if cursor.peek().kind != TokenKind::Directive {
        items.push(Item::Clause(clause(cursor)?));
        return Ok(());
    }
    let keyword = cursor.advance();
    let misplaced = |place: &str| {
        Err(Diagnostic::error(keyword.span, format!("`{}` belongs {place}", keyword.text)).into())
    };
    let item = match keyword.text.as_str() {
        ".decl" => return relation_declarations(cursor, items),
        ".input" => return directives(cursor, DirectiveKind::Input, items),
        ".output" => return directives(cursor, DirectiveKind::Output, items),
        ".printsize" => return directives(cursor, DirectiveKind::PrintSize, items),
        ".limitsize" => return directives(cursor, DirectiveKind::LimitSize, items),
        ".functor" | ".pragma" if in_component => return misplaced("outside any component"),
        ".override" if !in_component => return misplaced("inside a component"),
        ".type" | ".symbol_type" | ".number_type" => Item::Type(type_declaration(cursor)?),
        ".functor" => Item::Functor(functor_declaration(cursor)?),
        ".lattice" => Item::Lattice(lattice(cursor)?),
        ".comp" => Item::Component(component(cursor)?),
        ".override" => Item::Override(cursor.name("a relation")?),
        ".init" => {
            let name = cursor.name("the instance's name")?;
            cursor.expect("=")?;
            Item::Instance(Instance { name, component: component_use(cursor)? })
        }
        ".pragma" => {
            let key = cursor.text("the option's name in quotes")?;
            Item::Pragma(key, cursor.text("").unwrap_or_default())
        }
        _ => return misplaced("right after a rule"),
    };
    items.push(item);
    Ok(())
}

fn type_declaration(cursor: &mut Cursor) -> Parsed<TypeDeclaration> {
    let keyword = cursor.previous();
    let name = cursor.name("the type's name")?;
    let definition =
        if keyword.is(".type") && cursor.eat("<:") {
            TypeDefinition::Subtype(cursor.qualified_name("a type")?)
        } else if !keyword.is(".type") || !cursor.eat("=") {
            let base = if keyword.is(".number_type") { "number" } else { "symbol" };
            TypeDefinition::Subtype(Name { text: base.into(), span: name.span })
        } else if cursor.at("[") {
            TypeDefinition::Record(cursor.list("[", "]", field)?)
        } else if cursor.ahead(1).is("{") {
            TypeDefinition::Sum(cursor.separated("|", |cursor| {
                Ok((cursor.name("a branch's name")?, cursor.list("{", "}", field)?))
            })?)
        } else {
            TypeDefinition::Union(cursor.separated("|", |cursor| cursor.qualified_name("a type"))?)
        };
    Ok(TypeDeclaration { name, definition })
}

fn field(cursor: &mut Cursor) -> Parsed<Attribute> {
    let name = cursor.name("a column's name")?;
    if !cursor.eat(":") {
        return Err(cursor.expected("`:` and the column's type"));
    }
    Ok(Attribute { name, type_name: cursor.qualified_name("a type")?, merge: None })
}

fn column(cursor: &mut Cursor) -> Parsed<Attribute> {
    let field = field(cursor)?;
    let merge = if cursor.eat("<") {
        cursor.expect(">").map(|()| Some(Merge::Lattice))?
    } else if cursor.eat("min") {
        Some(Merge::Extreme(Functor::Min))
    } else {
        cursor.eat("max").then_some(Merge::Extreme(Functor::Max))
    };
    Ok(Attribute { merge, ..field })
}

fn relation_declarations(cursor: &mut Cursor, items: &mut Vec<Item>) -> Parsed<()> {
    let names = cursor.separated(",", |cursor| cursor.name("the relation's name"))?;
    let mut attributes = Vec::new();
    let mut history_of = None;
    let mut choice_domains = Vec::new();
    if cursor.eat("=") {
        cursor.expect("debug_delta")?;
        cursor.expect("(")?;
        history_of = Some(cursor.qualified_name("a relation")?);
        cursor.expect(")")?;
    } else {
        attributes = cursor.list("(", ")", column)?;
    }
    let qualifiers = qualifiers(cursor);
    if cursor.eat("choice-domain") {
        let key = |cursor: &mut Cursor| cursor.name("a column's name");
        let keys = |cursor: &mut Cursor| {
            if cursor.eat("(") {
                cursor.separated(",", key).and_then(|keys| cursor.expect(")").map(|()| keys))
            } else {
                Ok(vec![key(cursor)?])
            }
        };
        choice_domains = cursor.separated(",", keys)?;
    }
    for name in names {
        let old_forms = [
            (Qualifier::Input, DirectiveKind::Input),
            (Qualifier::Output, DirectiveKind::Output),
            (Qualifier::Printsize, DirectiveKind::PrintSize),
        ];
        let kinds = old_forms.into_iter().filter(|(qualifier, _)| qualifiers.contains(qualifier));
        items.extend(kinds.map(|(_, kind)| {
            Item::Directive(Directive { kind, relation: name.clone(), options: Vec::new() })
        }));
        let attributes = attributes.clone();
        let qualifiers = qualifiers.clone();
        let choice_domains = choice_domains.clone();
        items.push(Item::Relation(RelationDeclaration {
            name,
            attributes,
            qualifiers,
            choice_domains,
            history_of: history_of.clone(),
        }));
    }
    Ok(())
}

fn qualifiers(cursor: &mut Cursor) -> Vec<Qualifier> {
    use Qualifier::*;
    let mut all: Vec<Qualifier> = Vec::new();
    while let (TokenKind::Word, Ok(qualifier)) = (cursor.peek().kind, cursor.peek().text.parse()) {
        // The word may be the name of a relation, and start the next clause.
        if !Qualifier::is_reserved(qualifier) && cursor.at_atom() {
            break;
        }
        let is_storage = |qualifier| matches!(qualifier, Brie | Btree | BtreeDelete | Eqrel);
        let span = cursor.advance().span;
        if let Some(earlier) =
            all.iter().find(|&&earlier| earlier == qualifier || is_storage(earlier) && is_storage(qualifier))
        {
            cursor.diagnostics.push(Diagnostic::error(span, format!("the relation is already `{earlier}`")));
        }
        all.push(qualifier);
    }
    all
}

fn directives(cursor: &mut Cursor, kind: DirectiveKind, items: &mut Vec<Item>) -> Parsed<()> {
    let relations = cursor.separated(",", |cursor| cursor.qualified_name("a relation"))?;
    let option = |cursor: &mut Cursor| {
        let key = cursor.name("an option's name")?;
        cursor.expect("=")?;
        match cursor.peek().kind {
            TokenKind::Word | TokenKind::Text | TokenKind::Numeral => {
                Ok((key, cursor.advance().text.to_string()))
            }
            _ => Err(cursor.expected("the option's value")),
        }
    };
    let options = if cursor.at("(") { cursor.list("(", ")", option)? } else { Vec::new() };
    let direct = |relation| Item::Directive(Directive { kind, relation, options: options.clone() });
    items.extend(relations.into_iter().map(direct));
    Ok(())
}

fn functor_declaration(cursor: &mut Cursor) -> Parsed<FunctorDeclaration> {
    let name = cursor.name("the functor's name")?;
    let parameter = |cursor: &mut Cursor| match cursor.ahead(1).is(":") {
        true => field(cursor),
        false => cursor.qualified_name("a type").map(|type_name| Attribute {
            name: type_name.clone(),
            type_name,
            merge: None,
        }),
    };
    let parameters = cursor.list("(", ")", parameter)?;
    cursor.expect(":")?;
    Ok(FunctorDeclaration {
        name,
        parameters,
        result: cursor.qualified_name("the result's type")?,
        is_stateful: cursor.eat("stateful"),
    })
}

fn lattice(cursor: &mut Cursor) -> Parsed<Lattice> {
    let type_name = cursor.qualified_name("a type")?;
    cursor.expect("<")?;
    cursor.expect(">")?;
    let operator = |cursor: &mut Cursor| {
        let name = cursor.name("`Bottom`, `Top`, `Lub` or `Glb`")?;
        cursor.expect("->")?;
        Ok((name, join(cursor)?))
    };
    Ok(Lattice { type_name, operators: cursor.list("{", "}", operator)? })
}

fn join(cursor: &mut Cursor) -> Parsed<Expression> {
    let start = cursor.peek().span;
    if !cursor.eat("flat") {
        return expression(cursor);
    }
    ["(", "_", ",", "_", ")"].into_iter().try_for_each(|sign| cursor.expect(sign))?;
    Ok(Expression { form: Form::FlatJoin, span: cursor.since(start) })
}

fn component_use(cursor: &mut Cursor) -> Parsed<ComponentUse> {
    let name = cursor.name("a component")?;
    let arguments = if cursor.at("<") {
        cursor.list("<", ">", |cursor| cursor.qualified_name("a type or a component"))?
    } else {
        Vec::new()
    };
    Ok(ComponentUse { name, arguments })
}

fn component(cursor: &mut Cursor) -> Parsed<Component> {
    let head = component_use(cursor)?;
    let mut bases = Vec::new();
    while cursor.eat(":") || cursor.eat(",") {
        bases.push(component_use(cursor)?);
    }
    cursor.expect("{")?;
    cursor.descend()?;
    let items = items(cursor, true);
    cursor.depth -= 1;
    if !cursor.eat("}") {
        return Err(cursor.expected("`}`").related(head.name.span, "to close this component").into());
    }
    Ok(Component { head, bases, items })
}
