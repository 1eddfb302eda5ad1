//! Gives every field and method an id, and finds the one that a reference means (the JVM's specification, 5.4.3).
//! A second member of one name in a class is `name~2`.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use noak::AccessFlags;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::model::{Action, Class, Classes, Invocation, JavaType, Member, OBJECT, REFERENCE, STRING, Text};
use crate::ir::{self, Claims, Constant, FileId, Global, Linkage, Location, Modifier, Name, Program, Type};

const MODIFIERS: [(AccessFlags, Modifier); 11] = [
    (AccessFlags::PUBLIC, Modifier::Public),
    (AccessFlags::PROTECTED, Modifier::Protected),
    (AccessFlags::PRIVATE, Modifier::Private),
    (AccessFlags::STATIC, Modifier::Static),
    (AccessFlags::FINAL, Modifier::Final),
    (AccessFlags::ABSTRACT, Modifier::Abstract),
    (AccessFlags::INTERFACE, Modifier::Interface),
    (AccessFlags::NATIVE, Modifier::Native),
    (AccessFlags::SYNCHRONIZED, Modifier::Synchronized),
    (AccessFlags::VOLATILE, Modifier::Volatile),
    (AccessFlags::SYNTHETIC, Modifier::Synthetic),
];

struct Entry {
    id: Name,
    flags: AccessFlags,
    is_declared: bool,
}

#[derive(Default)]
pub struct Symbols {
    members: IndexMap<Arc<Member>, Entry, FxBuildHasher>,
    /// Methods and static fields share their ids, and the other fields have their own.
    globals: Claims,
    instance_fields: Claims,
    /// What each reference means, by the kind of call, and whether that call is virtual.
    callees: [FxHashMap<Arc<Member>, (Name, bool)>; 3],
    /// The same, with whether the field is volatile.
    fields: FxHashMap<Arc<Member>, (Name, bool)>,
    class_objects: IndexSet<Text>,
}

pub fn class_object(class: &str) -> Name {
    Name::new(format!("{class}.class"))
}

/// What turns an object into text, and so may run its `toString`.
pub fn value_of() -> Arc<Member> {
    Member::method(STRING, "valueOf", vec![JavaType::class(OBJECT)], JavaType::class(STRING))
}

pub fn needs_value_of(ty: &JavaType) -> bool {
    ty.kind == Some(REFERENCE) && ty.name != STRING
}

/// The class and those above it, up to the first that the program lacks.
fn lineage<'a>(class: &'a Text, classes: &'a Classes) -> impl Iterator<Item = &'a Text> {
    std::iter::successors(Some(class), |class| classes.get(*class)?.parent.as_ref()).take(classes.len() + 1)
}

/// Those that it implements, directly or not.
fn interfaces<'a>(class: &'a Text, classes: &'a Classes) -> IndexSet<&'a Text> {
    let direct = |class: &Text| classes.get(class).into_iter().flat_map(|class| &class.interfaces);
    let mut all = IndexSet::from_iter(lineage(class, classes).flat_map(direct));
    let mut done = 0;
    while let Some(&interface) = all.get_index(done) {
        all.extend(direct(interface));
        done += 1;
    }
    all
}

fn modifiers(flags: AccessFlags, is_declared: bool) -> Vec<Modifier> {
    let set = MODIFIERS.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, modifier)| modifier);
    set.chain((!is_declared).then_some(Modifier::Undeclared)).collect()
}

impl Symbols {
    pub fn of(classes: &Classes) -> Symbols {
        let mut symbols = Symbols::default();
        for class in classes.values() {
            class
                .methods
                .iter()
                .for_each(|method| _ = symbols.add(method.member.clone(), method.flags, true));
            class.fields.iter().for_each(|field| _ = symbols.add(field.member.clone(), field.flags, true));
        }
        let bodies = classes
            .values()
            .flat_map(|class| &class.methods)
            .filter_map(|method| method.code.as_ref()?.as_ref().ok());
        for instruction in bodies.flat_map(|code| &code.instructions) {
            match &instruction.action {
                Action::Invoke(how, method) | Action::Handle(how, method) => {
                    symbols.note_call(*how, method, classes)
                }
                Action::Concatenate(parts)
                    if parts.iter().any(|part| part.as_ref().is_err_and(needs_value_of)) =>
                {
                    symbols.note_call(Invocation::Static, &value_of(), classes)
                }
                Action::Field { member, is_static, .. } => symbols.note_field(member, *is_static, classes),
                Action::Closure(_, fields) => {
                    fields.iter().for_each(|field| symbols.note_field(field, false, classes))
                }
                Action::ClassObject(class) => _ = symbols.class_objects.insert(class.clone()),
                _ => {}
            }
        }
        symbols
    }

    pub fn method_id(&self, declared: &Member) -> &Name {
        &self.members[declared].id
    }

    pub fn callee(&self, how: Invocation, method: &Member) -> &(Name, bool) {
        &self.callees[how as usize][method]
    }

    pub fn field(&self, field: &Member) -> &(Name, bool) {
        &self.fields[field]
    }

    fn add(&mut self, member: Arc<Member>, flags: AccessFlags, is_declared: bool) -> &Entry {
        self.members.entry(member).or_insert_with_key(|member| {
            let is_global = member.parameters.is_some() || flags.contains(AccessFlags::STATIC);
            let taken = if is_global { &mut self.globals } else { &mut self.instance_fields };
            Entry { id: taken.fresh(&format!("{}.{}", member.class, member.name)), flags, is_declared }
        })
    }

    /// The member as one of the class's, if the class declares it.
    fn declared(&self, class: &Text, member: &Member) -> Option<(&Arc<Member>, &Entry)> {
        self.members
            .get_key_value(&Member { class: class.clone(), ..member.clone() })
            .filter(|(_, entry)| entry.is_declared)
    }

    fn note_call(&mut self, how: Invocation, method: &Arc<Member>, classes: &Classes) {
        if self.callees[how as usize].contains_key(method) {
            return;
        }
        let is_array = method.class.ends_with("[]");
        let is_private = self
            .declared(&method.class, method)
            .is_some_and(|(_, entry)| entry.flags.contains(AccessFlags::PRIVATE));
        // The JVM itself runs the methods of these that take any arguments.
        let is_polymorphic = method.class == "java.lang.invoke.VarHandle"
            && self.declared(&method.class, method).is_none()
            || method.class == "java.lang.invoke.MethodHandle"
                && matches!(method.name.as_str(), "invoke" | "invokeExact" | "invokeBasic");
        let is_virtual = how == Invocation::Virtual && !is_array && !is_private && !is_polymorphic;
        let meant = if is_array {
            Arc::new(Member { class: OBJECT.into(), ..(**method).clone() })
        } else if is_virtual || is_polymorphic || method.name == "<init>" {
            method.clone()
        } else {
            self.inherited_method(method, classes)
        };
        let flags = if how == Invocation::Static { AccessFlags::STATIC } else { AccessFlags::empty() };
        let id = self.add(meant, flags, false).id.clone();
        self.callees[how as usize].insert(method.clone(), (id, is_virtual));
    }

    fn inherited_method(&self, method: &Member, classes: &Classes) -> Arc<Member> {
        let top = lineage(&method.class, classes).last().unwrap_or(&method.class);
        let from_interface = || {
            let has_code = |class: &&Text| {
                self.declared(class, method)
                    .is_some_and(|(_, entry)| !entry.flags.contains(AccessFlags::ABSTRACT))
            };
            let offered = interfaces(&method.class, classes).into_iter().filter(has_code).collect_vec();
            let hidden =
                IndexSet::<&Text>::from_iter(offered.iter().flat_map(|each| interfaces(each, classes)));
            self.declared(
                offered.into_iter().find(|each| !hidden.contains(each)).filter(|_| top == OBJECT)?,
                method,
            )
        };
        let found = lineage(&method.class, classes)
            .find_map(|class| self.declared(class, method))
            .or_else(from_interface);
        found.map_or_else(
            || Arc::new(Member { class: top.clone(), ..method.clone() }),
            |(member, _)| member.clone(),
        )
    }

    fn note_field(&mut self, field: &Arc<Member>, is_static: bool, classes: &Classes) {
        if self.fields.contains_key(field) {
            return;
        }
        let own_or_constant = |class: &Text| {
            let direct = || classes.get(class).into_iter().flat_map(|class| &class.interfaces);
            let mut above = direct()
                .filter(|_| is_static)
                .flat_map(|each| std::iter::once(each).chain(interfaces(each, classes)));
            self.declared(class, field)
                .or_else(|| above.find_map(|interface| self.declared(interface, field)))
        };
        let meant = lineage(&field.class, classes)
            .find_map(own_or_constant)
            .map(|(member, _)| member.clone())
            .unwrap_or_else(|| {
                let top = lineage(&field.class, classes)
                    .last()
                    .filter(|top| *top != OBJECT)
                    .unwrap_or(&field.class);
                Arc::new(Member { class: top.clone(), ..(**field).clone() })
            });
        let entry =
            self.add(meant, if is_static { AccessFlags::STATIC } else { AccessFlags::empty() }, false);
        let meaning = (entry.id.clone(), entry.flags.contains(AccessFlags::VOLATILE));
        self.fields.insert(field.clone(), meaning);
    }

    /// Gives the program its classes and its globals. Each class's source is the file beside it.
    pub fn declare(&self, classes: &Classes, files: &[FileId], program: &mut Program) {
        let above = classes.values().flat_map(|class| class.parent.iter().chain(&class.interfaces));
        let named = IndexSet::<&Text>::from_iter(
            classes.keys().chain(above).chain(self.members.keys().map(|member| &member.class)),
        );
        program.classes.extend(named.iter().map(|&name| outline(name, classes.get(name))));
        let values = FxHashMap::from_iter(
            classes.values().flat_map(|class| &class.fields).map(|field| (&field.member, &field.value)),
        );
        let mut global = |name, class: &Text, ty, flags: AccessFlags, value: Option<Option<Constant>>| {
            let file = classes.get_index_of(class).map_or(FileId::new(0), |class| files[class]);
            program.globals.push(Global {
                name,
                linkage: if flags.contains(AccessFlags::PRIVATE) {
                    Linkage::Static
                } else {
                    Linkage::Exported
                },
                ty,
                is_read_only: flags.contains(AccessFlags::FINAL) && matches!(value, Some(Some(_))),
                initializer: value.map(|value| value.unwrap_or_else(|| zero(ty))),
                location: Location { file, line: 0, column: 0 },
            })
        };
        for (member, Entry { id, flags, is_declared }) in &self.members {
            if member.parameters.is_none() && flags.contains(AccessFlags::STATIC) {
                let value = values.get(member).map(|&value| value.clone());
                global(id.clone(), &member.class, member.ty.kind.unwrap_or(REFERENCE), *flags, value);
            }
            let class = named.get_index_of(&member.class).expect("each member's class is named");
            program.classes[class].members.push(ir::Member {
                id: id.clone(),
                name: Name::new(&member.name),
                parameters: member
                    .parameters
                    .as_ref()
                    .map(|types| types.iter().map(|ty| Name::new(&ty.name)).collect()),
                ty: Name::new(&member.ty.name),
                modifiers: modifiers(*flags, *is_declared),
            });
        }
        self.class_objects
            .iter()
            .for_each(|class| global(class_object(class), class, REFERENCE, AccessFlags::empty(), None));
    }
}

fn zero(ty: Type) -> Constant {
    Constant::number(ty, if matches!(ty, Type::Float(_)) { "0.0" } else { "0" })
}

fn outline(name: &str, class: Option<&Class>) -> ir::Class {
    ir::Class {
        name: Name::new(name),
        parent: class.and_then(|class| class.parent.as_ref()).map(Name::new),
        interfaces: class.iter().flat_map(|class| &class.interfaces).map(Name::new).collect(),
        modifiers: modifiers(class.map_or(AccessFlags::empty(), |class| class.flags), class.is_some()),
        members: Vec::new(),
    }
}
