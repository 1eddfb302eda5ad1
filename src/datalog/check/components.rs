//! Replaces each `.init` by the items of its component, under names that start with the instance's.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::datalog::program::Layer;
use crate::datalog::syntax::ast::{Component, ComponentUse, Instance, Item, Name, Qualifier};
use crate::datalog::syntax::walk::Sort;
use crate::diagnostic::{Diagnostic, SourceId};

/// Of instances within instances, and of bases of bases.
const MAX_DEPTH: usize = 100;
const MAX_ITEMS: usize = 2_000_000;

/// A component, with the one that it is written in.
struct Scope<'a> {
    component: &'a Component,
    outer: Option<Rc<Scope<'a>>>,
    layer: Layer,
}

/// What each parameter stands for.
type Binding<'a> = FxHashMap<&'a str, &'a Name>;

type Expanded<T> = Result<T, Box<Diagnostic>>;

struct Expander<'a> {
    outermost: FxHashMap<(Layer, &'a str), &'a Component>,
    work: usize,
}

/// `None` if something was reported that would leave names undeclared.
pub fn instantiate(
    items: Vec<(Layer, Item)>,
    library_files: &[SourceId],
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Vec<(Layer, Item)>> {
    let outermost = items.iter().filter_map(|(layer, item)| {
        Some(((*layer, as_component(item)?.head.name.text.as_str()), as_component(item)?))
    });
    let mut expander = Expander { outermost: outermost.collect(), work: 0 };
    let mut errors = Vec::new();
    check_names(&items, diagnostics);
    for (layer, item) in &items {
        if let Item::Component(component) = item {
            expander.check(&Rc::new(Scope { component, outer: None, layer: *layer }), &mut errors);
        }
    }
    let mut expansions = Vec::new();
    for (layer, item) in &items {
        if let (Item::Instance(instance), true) = (item, expander.work <= MAX_ITEMS) {
            expansions.extend(
                expander
                    .instance(instance, None, *layer, &Binding::default(), 0)
                    .map_err(|error| errors.push(*error)),
            );
        }
    }
    if !errors.is_empty() {
        diagnostics.append(&mut errors);
        return None;
    }
    let mut expansions = expansions.into_iter();
    let mut all = Vec::new();
    for (layer, item) in items {
        match item {
            Item::Component(_) => {}
            Item::Instance(_) => {
                let mut items = expansions.next()?;
                keep_library_meanings(&mut items, if layer == Layer::User { library_files } else { &[] });
                all.extend(items.into_iter().map(|item| (layer, item)));
            }
            plain => all.push((layer, plain)),
        }
    }
    Some(all)
}

/// The files in which the library has components.
pub fn library_files(items: &[(Layer, Item)]) -> Vec<SourceId> {
    let components =
        items.iter().filter(|(layer, _)| *layer == Layer::Library).filter_map(|(_, item)| as_component(item));
    components.map(|component| component.head.name.span.source).collect()
}

/// What a component of the library names from outside itself stays the library's, whatever the user hides.
fn keep_library_meanings(items: &mut [Item], library_files: &[SourceId]) {
    let declared: FxHashSet<String> =
        items.iter().flat_map(Item::declared).map(|(_, name)| name.text.clone()).collect();
    for item in items {
        item.rename(&mut |_, name| {
            if library_files.contains(&name.span.source)
                && !declared.contains(&name.text)
                && !super::types::PRIMITIVES.contains(&name.text.as_str())
            {
                name.text.insert_str(0, super::names::IN_LIBRARY);
            }
        });
    }
}

fn as_component(item: &Item) -> Option<&Component> {
    if let Item::Component(component) = item { Some(component) } else { None }
}

/// Outside components, these share their names with types and relations.
fn check_names(items: &[(Layer, Item)], diagnostics: &mut Vec<Diagnostic>) {
    let mut taken = FxHashMap::default();
    for stage in 0..3 {
        for (layer, item) in items {
            let name = match (stage, item) {
                (0, Item::Type(declaration)) => &declaration.name,
                (0, Item::Relation(relation)) => &relation.name,
                (1, Item::Component(component)) => &component.head.name,
                (2, Item::Instance(instance)) => &instance.name,
                _ => continue,
            };
            if let Some(first) = taken.insert((*layer, &name.text), name.span).filter(|_| stage > 0) {
                diagnostics.push(
                    Diagnostic::error(name.span, format!("the name `{}` is taken", name.text))
                        .related(first, "by this"),
                );
            }
        }
    }
}

impl Component {
    fn overrides(&self) -> impl Iterator<Item = &Name> {
        self.items.iter().filter_map(|item| if let Item::Override(name) = item { Some(name) } else { None })
    }
}

impl<'a> Scope<'a> {
    fn outwards(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Scope<'a>>> {
        std::iter::successors(Some(self), |scope| scope.outer.as_ref())
    }

    fn has_parameter(self: &Rc<Self>, name: &Name) -> bool {
        self.outwards()
            .flat_map(|scope| &scope.component.head.arguments)
            .any(|parameter| parameter.text == name.text)
    }
}

impl<'a> Expander<'a> {
    /// Looks in the components around a place and in their bases, and then outside all.
    fn find(
        &self,
        name: &str,
        from: Option<&Rc<Scope<'a>>>,
        layer: Layer,
        searched: &mut Vec<&'a Component>,
    ) -> Option<Rc<Scope<'a>>> {
        let outermost = |layer| {
            Some(Rc::new(Scope { component: self.outermost.get(&(layer, name))?, outer: None, layer }))
        };
        let nested = from
            .into_iter()
            .flat_map(Scope::outwards)
            .find_map(|scope| self.find_within(name, scope, searched));
        nested.or_else(|| outermost(layer)).or_else(|| outermost(Layer::Library))
    }

    fn find_within(
        &self,
        name: &str,
        scope: &Rc<Scope<'a>>,
        searched: &mut Vec<&'a Component>,
    ) -> Option<Rc<Scope<'a>>> {
        if let Some(component) =
            scope.component.items.iter().filter_map(as_component).find(|each| each.head.name.text == name)
        {
            return Some(Rc::new(Scope { component, outer: Some(scope.clone()), layer: scope.layer }));
        }
        if searched.len() > 10 * MAX_DEPTH
            || searched.iter().any(|&other| std::ptr::eq(other, scope.component))
        {
            return None;
        }
        searched.push(scope.component);
        scope.component.bases.iter().find_map(|base| {
            let base =
                self.find(&base.name.text, scope.outer.as_ref(), scope.layer, &mut searched.clone())?;
            self.find_within(name, &base, searched)
        })
    }

    /// The component that a use means, and what its parameters stand for.
    fn resolve(
        &self,
        used: &'a ComponentUse,
        from: Option<&Rc<Scope<'a>>>,
        layer: Layer,
        binding: &Binding<'a>,
    ) -> Expanded<(Rc<Scope<'a>>, Binding<'a>)> {
        let bound = |name: &'a Name| binding.get(name.text.as_str()).copied().unwrap_or(name);
        let name = &bound(&used.name).text;
        // An argument is a name of whoever gave it, who may be the user.
        let layer = if binding.contains_key(used.name.text.as_str()) { Layer::User } else { layer };
        let Some(scope) = self.find(name, from, layer, &mut Vec::new()) else {
            let error = Diagnostic::error(used.name.span, format!("the component `{name}` is not declared"));
            return Err(error.suggest(name, self.outermost.keys().map(|&(_, name)| name)).into());
        };
        let head = &scope.component.head;
        if head.arguments.len() != used.arguments.len() {
            let cause =
                format!("`{name}` has {} parameters, not {}", head.arguments.len(), used.arguments.len());
            return Err(Diagnostic::error(used.name.span, cause)
                .related(head.name.span, "declared here")
                .into());
        }
        let mut inner = if scope.outer.is_some() { binding.clone() } else { Binding::default() };
        inner.extend(
            head.arguments
                .iter()
                .map(|parameter| parameter.text.as_str())
                .zip(used.arguments.iter().map(bound)),
        );
        Ok((scope, inner))
    }

    /// What can be checked of a component without its arguments.
    fn check(&self, scope: &Rc<Scope<'a>>, errors: &mut Vec<Diagnostic>) {
        let component = scope.component;
        let name = &scope.component.head.name;
        let mut family = vec![scope.clone()];
        let mut next = 0;
        while let Some(member) = family.get(next).cloned() {
            next += 1;
            for base in member.component.bases.iter().filter(|base| !member.has_parameter(&base.name)) {
                match self.resolve(base, member.outer.as_ref(), member.layer, &Binding::default()) {
                    Ok((base, _)) if std::ptr::eq(base.component, component) => {
                        errors.push(Diagnostic::error(
                            name.span,
                            format!("the component `{}` inherits from itself", name.text),
                        ));
                    }
                    Ok((base, _))
                        if family.len() <= 10 * MAX_DEPTH
                            && !family.iter().any(|known| std::ptr::eq(known.component, base.component)) =>
                    {
                        family.push(base)
                    }
                    Ok(_) => {}
                    Err(error) => errors.push(*error),
                }
            }
        }
        for (overridden, (position, member)) in
            itertools::iproduct!(Vec::from_iter(component.overrides()), family.iter().enumerate())
        {
            for item in &member.component.items {
                let Item::Relation(relation) = item else { continue };
                if relation.name.text == overridden.text
                    && (position == 0 || !relation.qualifiers.contains(&Qualifier::Overridable))
                {
                    let why = if position == 0 { "it does not inherit" } else { "is not `overridable`" };
                    let error = Diagnostic::error(
                        name.span,
                        format!("`{}` overrides `{}`, which {why}", name.text, overridden.text),
                    );
                    errors.push(error.related(relation.name.span, "declared here"));
                }
            }
        }
        for item in &component.items {
            match item {
                Item::Component(component) => self.check(
                    &Rc::new(Scope { component, outer: Some(scope.clone()), layer: scope.layer }),
                    errors,
                ),
                Item::Instance(instance) if !scope.has_parameter(&instance.component.name) => {
                    errors.extend(
                        self.resolve(&instance.component, Some(scope), scope.layer, &Binding::default())
                            .err()
                            .map(|error| *error),
                    );
                }
                _ => {}
            }
        }
    }

    fn instance(
        &mut self,
        instance: &'a Instance,
        from: Option<&Rc<Scope<'a>>>,
        layer: Layer,
        binding: &Binding<'a>,
        depth: usize,
    ) -> Expanded<Vec<Item>> {
        let mut items = Vec::new();
        self.collect(&instance.component, from, layer, binding, &[], depth, &mut items)?;
        let declared: FxHashSet<(Sort, String)> =
            items.iter().flat_map(Item::declared).map(|(sort, name)| (sort, name.text.clone())).collect();
        self.work += items.len();
        for item in &mut items {
            item.rename(&mut |sort, name| {
                let key = (sort, std::mem::take(&mut name.text));
                name.text =
                    if declared.contains(&key) { format!("{}.{}", instance.name.text, key.1) } else { key.1 };
            });
        }
        Ok(items)
    }

    /// Appends the items of a component and of its bases.
    #[expect(clippy::too_many_arguments, reason = "the state of a recursive descent")]
    fn collect(
        &mut self,
        used: &'a ComponentUse,
        from: Option<&Rc<Scope<'a>>>,
        layer: Layer,
        binding: &Binding<'a>,
        overridden: &[&'a Name],
        depth: usize,
        items: &mut Vec<Item>,
    ) -> Expanded<()> {
        self.work += 1;
        if depth > MAX_DEPTH || self.work > MAX_ITEMS {
            let cause =
                format!("components go past the limit of {MAX_DEPTH} levels or {MAX_ITEMS} items here");
            return Err(Diagnostic::error(used.name.span, cause).into());
        }
        let (scope, binding) = self.resolve(used, from, layer, binding)?;
        let in_bases: Vec<&Name> = overridden.iter().copied().chain(scope.component.overrides()).collect();
        for base in &scope.component.bases {
            self.collect(base, scope.outer.as_ref(), scope.layer, &binding, &in_bases, depth + 1, items)?;
        }
        for item in &scope.component.items {
            let mut item = match item {
                Item::Component(_) | Item::Override(_) => continue,
                Item::Instance(inner) => {
                    items.extend(self.instance(inner, Some(&scope), scope.layer, &binding, depth + 1)?);
                    continue;
                }
                plain => plain.clone(),
            };
            if let Item::Clause(clause) = &mut item {
                clause.heads.retain(|head| {
                    !overridden.iter().any(|name| head.relation.text.split('.').next() == Some(&name.text))
                });
                if clause.heads.is_empty() {
                    continue;
                }
            }
            item.rename(&mut |sort, name| {
                if let Some(argument) = binding.get(name.text.as_str()).filter(|_| sort == Sort::Type) {
                    name.clone_from(argument);
                }
            });
            self.work += 1;
            items.push(item);
        }
        Ok(())
    }
}
