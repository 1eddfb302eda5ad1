//! What `invokedynamic` and `ldc` stand for. A lambda becomes the class that `LambdaMetafactory` would make of it.

use std::sync::Arc;

use compact_str::format_compact;
use itertools::Itertools;
use noak::AccessFlags;
use noak::reader::attributes::BootstrapMethods;
use noak::reader::cpool::{self, Index, Item, MethodKind};

use super::model::{
    Action, Class, Code, DOUBLE, FLOAT, Field, INT, Instruction, Invocation, JavaType, LONG, Member, Method,
    OBJECT, REFERENCE, Text, words,
};
use super::pool::{self, Pool};
use super::{Read, decode, flaw};
use crate::ir::{Constant, Name, Op};

/// The flags of `altMetafactory`.
const SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;

const BOXES: [(&str, &str, crate::ir::Type); 8] = [
    ("int", "java.lang.Integer", INT),
    ("long", "java.lang.Long", LONG),
    ("float", "java.lang.Float", FLOAT),
    ("double", "java.lang.Double", DOUBLE),
    ("boolean", "java.lang.Boolean", INT),
    ("char", "java.lang.Character", INT),
    ("short", "java.lang.Short", INT),
    ("byte", "java.lang.Byte", INT),
];

pub struct Bootstraps<'b> {
    /// Each method with its arguments.
    table: Vec<(Index<cpool::MethodHandle<'b>>, Vec<Item<'b>>)>,
    host: Text,
    origin: String,
    source: String,
    pub lambdas: Vec<Class>,
}

impl<'b> Bootstraps<'b> {
    pub fn of(file: &noak::reader::Class<'b>, host: &Class) -> Read<Self> {
        let mut table = Vec::new();
        for row in file
            .attributes()
            .find_attribute::<BootstrapMethods>(file.pool())?
            .iter()
            .flat_map(|all| all.methods())
        {
            let row = row?;
            let arguments = row.arguments().into_iter().map(|index| file.pool().get(index?).cloned());
            table.push((row.method_ref(), arguments.try_collect()?));
        }
        let origin = host.origin.clone();
        let source = host.source.clone();
        Ok(Bootstraps { table, host: host.name.clone(), origin, source, lambdas: Vec::new() })
    }

    fn row(&self, number: u16, pool: &mut Pool<'_, 'b>) -> Read<(String, Vec<Item<'b>>)> {
        let Some((handle, arguments)) = self.table.get(usize::from(number)) else {
            return flaw(format!("there is no bootstrap method {number}"));
        };
        let (_, method) = pool.handle(pool.entries.get(*handle)?)?;
        Ok((format!("{}.{}", method.class, method.name), arguments.clone()))
    }

    pub fn constant(&self, item: &Item<'b>, pool: &mut Pool<'_, 'b>) -> Read<Vec<Action>> {
        let made = |name, takes| Action::Intrinsic { name, takes, gives: Some(REFERENCE) };
        Ok(match item {
            Item::Class(class) => vec![Action::ClassObject(pool.class_named(class.name)?)],
            Item::MethodType(it) => {
                let descriptor = Constant::string(pool::text(pool.utf8(it.descriptor)?).as_bytes());
                vec![Action::Push(descriptor), made("jvm.method_type", vec![REFERENCE])]
            }
            Item::MethodHandle(handle) => {
                let (kind, member) = pool.handle(handle)?;
                let name =
                    Action::Push(Constant::string(format!("{}.{}", member.class, member.name).as_bytes()));
                let target = invocation(kind).map_or(name, |how| Action::Handle(how, member));
                vec![target, made("jvm.method_handle", vec![REFERENCE])]
            }
            Item::Dynamic(it) => {
                let (method, arguments) = self.row(it.bootstrap_method_attr, pool)?;
                unknown(&method, &arguments, &*pool.typed_name(Text::default(), it.name_and_type)?, pool)?
            }
            _ => vec![Action::Push(
                pool.literal(item)?.map_or_else(|| flaw("`ldc` names what is no constant"), Ok)?,
            )],
        })
    }

    pub fn call_site(
        &mut self,
        site: &cpool::InvokeDynamic<'b>,
        pool: &mut Pool<'_, 'b>,
    ) -> Read<Vec<Action>> {
        let (method, arguments) = self.row(site.bootstrap_method_attr, pool)?;
        let call = pool.typed_name(Text::default(), site.name_and_type)?;
        let values = call.parameters().iter().cloned().map(Err);
        let known = match method.strip_prefix("java.lang.invoke.").filter(|_| call.ty.kind == Some(REFERENCE))
        {
            Some("LambdaMetafactory.metafactory" | "LambdaMetafactory.altMetafactory") => {
                self.lambda(&call, &arguments, pool)?
            }
            Some("StringConcatFactory.makeConcat") => Some(Action::Concatenate(values.collect())),
            Some("StringConcatFactory.makeConcatWithConstants") => {
                recipe(values, &arguments, pool)?.map(Action::Concatenate)
            }
            _ => None,
        };
        known.map_or_else(|| unknown(&method, &arguments, &call, pool), |action| Ok(vec![action]))
    }

    fn lambda(
        &mut self,
        call: &Member,
        arguments: &[Item<'b>],
        pool: &mut Pool<'_, 'b>,
    ) -> Read<Option<Action>> {
        let [erased, Item::MethodHandle(handle), instantiated, extra @ ..] = arguments else {
            return Ok(None);
        };
        let (kind, target) = pool.handle(handle)?;
        let name = format_compact!("{}$$Lambda${}", self.host, self.lambdas.len() + 1);
        let typed = |item: &Item| match item {
            Item::MethodType(it) => {
                let found = pool::member(name.clone(), Default::default(), pool.utf8(it.descriptor)?)?;
                Ok(Member::method(&name, &call.name, found.parameters().to_vec(), found.ty.clone()))
            }
            _ => flaw("a lambda lacks its method's type"),
        };
        let mut interfaces = vec![call.ty.name.clone()];
        let mut declared = vec![typed(erased)?];
        let mut extra = extra.iter();
        let number = |item: Option<&Item>| if let Some(Item::Integer(it)) = item { it.value } else { 0 };
        let flags = number(extra.next());
        for _ in 0..if flags & HAS_MARKERS == 0 { 0 } else { number(extra.next()) } {
            let Some(Item::Class(marker)) = extra.next() else { return Ok(None) };
            interfaces.push(pool.class_named(marker.name)?);
        }
        for _ in 0..if flags & HAS_BRIDGES == 0 { 0 } else { number(extra.next()) } {
            let Some(bridge) = extra.next() else { return Ok(None) };
            declared.push(typed(bridge)?);
        }
        interfaces.extend((flags & SERIALIZABLE != 0).then(|| "java.io.Serializable".into()));

        let field = |(place, ty): (usize, &JavaType)| {
            Arc::new(Member {
                class: name.clone(),
                name: format_compact!("captured{}", place + 1),
                parameters: None,
                ty: ty.clone(),
            })
        };
        let captures = call.parameters().iter().enumerate().map(field).collect_vec();
        let instantiated = typed(instantiated)?;
        let made = AccessFlags::FINAL | AccessFlags::SYNTHETIC;
        let mut methods = Vec::new();
        for member in declared.into_iter().unique() {
            let Some(actions) = forwarding(&member, &instantiated, &captures, kind, &target) else {
                return Ok(None);
            };
            let instructions = actions.into_iter().map(|action| Instruction::new(action, 0..0, 0)).collect();
            methods.push(Method {
                member,
                flags: made | AccessFlags::PUBLIC,
                code: Some(Ok(Code { instructions, ..Code::default() })),
            });
        }
        let fields = captures.iter().map(|member| Field {
            member: member.clone(),
            flags: made | AccessFlags::PRIVATE,
            value: None,
        });
        self.lambdas.push(Class {
            name: name.clone(),
            origin: self.origin.clone(),
            source: self.source.clone(),
            flags: made,
            parent: Some(OBJECT.into()),
            interfaces,
            fields: fields.collect(),
            methods,
        });
        Ok(Some(Action::Closure(name, captures)))
    }
}

fn invocation(kind: MethodKind) -> Option<Invocation> {
    match kind {
        MethodKind::InvokeStatic => Some(Invocation::Static),
        MethodKind::InvokeSpecial | MethodKind::NewInvokeSpecial => Some(Invocation::Special),
        MethodKind::InvokeVirtual | MethodKind::InvokeInterface => Some(Invocation::Virtual),
        _ => None,
    }
}

/// The methods that it has handles of are operands too, so that they count as handed out.
fn unknown(method: &str, arguments: &[Item], site: &Member, pool: &mut Pool) -> Read<Vec<Action>> {
    let mut actions = Vec::new();
    let mut takes = site.takes(false);
    for argument in arguments {
        let Item::MethodHandle(handle) = argument else { continue };
        let (kind, member) = pool.handle(handle)?;
        actions.extend(invocation(kind).map(|how| Action::Handle(how, member)));
    }
    takes.extend(actions.iter().map(|_| REFERENCE));
    let reason = format_compact!("bootstrap method {}", Name::new(method).as_str());
    actions.push(Action::throwing(Op::Unknown(reason), &takes, site.ty.kind));
    Ok(actions)
}

/// In a recipe U+0001 stands for the next value, and U+0002 for the next constant.
fn recipe(
    mut values: impl Iterator<Item = Result<Constant, JavaType>>,
    arguments: &[Item],
    pool: &Pool,
) -> Read<Option<Vec<Result<Constant, JavaType>>>> {
    let [Item::String(recipe), constants @ ..] = arguments else { return Ok(None) };
    let mut parts = Vec::new();
    let mut constants = constants.iter();
    for piece in pool::text(pool.utf8(recipe.string)?).split_inclusive(['\u{1}', '\u{2}']) {
        let literal = piece.trim_end_matches(['\u{1}', '\u{2}']);
        parts.extend((!literal.is_empty()).then(|| Some(Ok(Constant::string(literal.as_bytes())))));
        match &piece[literal.len()..] {
            "\u{1}" => parts.push(values.next()),
            "\u{2}" => {
                parts.push(constants.next().map(|item| pool.literal(item)).transpose()?.flatten().map(Ok))
            }
            _ => {}
        }
    }
    Ok(parts.into_iter().collect::<Option<_>>().filter(|_| values.next().is_none()))
}

/// The code of a lambda's method: it hands what was captured, and its own arguments, to the target.
fn forwarding(
    own: &Member,
    instantiated: &Member,
    captures: &[Arc<Member>],
    kind: MethodKind,
    target: &Arc<Member>,
) -> Option<Vec<Action>> {
    let how = invocation(kind)?;
    let constructs = kind == MethodKind::NewInvokeSpecial;
    let receiver = (how != Invocation::Static && !constructs).then(|| JavaType::class(&target.class));
    let mut wanted = receiver.iter().chain(target.parameters());
    let mut actions =
        if constructs { vec![decode::new(&target.class, &[]), Action::Duplicate(1, 0)] } else { Vec::new() };
    for member in captures {
        actions.extend([
            Action::Load(0, REFERENCE),
            Action::Field { member: member.clone(), is_static: false, is_store: false },
        ]);
        adapt(&member.ty, wanted.next()?, &mut actions)?;
    }
    let mut slot = 1;
    for (declared, precise) in own.parameters().iter().zip(instantiated.parameters()) {
        actions.push(Action::Load(slot, declared.kind?));
        slot += words(declared.kind?);
        adapt(if precise.kind == declared.kind { precise } else { declared }, wanted.next()?, &mut actions)?;
    }
    actions.push(Action::Invoke(how, target.clone()));
    let result = if constructs { JavaType::class(&target.class) } else { target.ty.clone() };
    match own.ty.kind {
        Some(_) => adapt(&result, &own.ty, &mut actions)?,
        None => actions.push(Action::Pop(result.kind.map_or(0, words))),
    }
    actions.push(Action::Return(own.ty.kind));
    wanted.next().is_none().then_some(actions)
}

/// Boxes, unboxes or widens the top of the stack.
fn adapt(from: &JavaType, to: &JavaType, actions: &mut Vec<Action>) -> Option<()> {
    let mut held = from.kind?;
    if (held == REFERENCE) != (to.kind? == REFERENCE) {
        let named =
            |name: &str| BOXES.into_iter().find(|&(primitive, class, _)| name == primitive || name == class);
        let (primitive, class, kind) = named(&from.name).or(named(&to.name))?;
        let primitive = JavaType { name: primitive.into(), kind: Some(kind) };
        actions.push(if held == REFERENCE {
            Action::Invoke(
                Invocation::Virtual,
                Member::method(class, &format!("{}Value", primitive.name), Vec::new(), primitive),
            )
        } else {
            Action::Invoke(
                Invocation::Static,
                Member::method(class, "valueOf", vec![primitive], JavaType::class(class)),
            )
        });
        held = if held == REFERENCE { kind } else { REFERENCE };
    }
    actions.extend((held != to.kind?).then_some(Action::convert(held, to.kind?)));
    Some(())
}
