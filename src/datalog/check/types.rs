//! Declared types. Subtypes form a tree under each primitive type, and a union is a set of its nodes. A
//! record or an algebraic data type stands alone.

use index_vec::IndexVec;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;

use super::MAX_COLUMNS;
use super::names::Names;
use crate::datalog::program::Layer;
use crate::datalog::syntax::ast::{Attribute, Item, Name, TypeDeclaration, TypeDefinition};
use crate::datalog::value::functor::ORDERED;
use crate::datalog::value::{Branch, Column, Compound, CompoundForm, CompoundId, Kind};
use crate::diagnostic::{Diagnostic, Span};

index_vec::define_index_type! { pub struct TypeId = u32; }

/// In the order of [`ORDERED`].
pub const PRIMITIVES: [&str; 4] = ["number", "unsigned", "float", "symbol"];

/// The subtrees whose values a type holds.
pub type Extent = Vec<TypeId>;

struct Type {
    name: String,
    kind: Kind,
    parent: Option<TypeId>,
    /// Empty if the declaration is in error.
    extent: Extent,
}

/// For each branch, the type of each field. `None` where that is in error.
type FieldTypes = Vec<Vec<Option<TypeId>>>;

pub struct Types {
    names: Names<TypeId>,
    types: IndexVec<TypeId, Type>,
    /// Each with its position in its type.
    pub branches: Names<(CompoundId, usize)>,
    compounds: IndexVec<CompoundId, (Compound, FieldTypes)>,
}

impl Types {
    pub fn declare(items: &[(Layer, Item)], diagnostics: &mut Vec<Diagnostic>) -> Types {
        let mut types = Types {
            names: Names::new("type"),
            types: IndexVec::new(),
            branches: Names::new("branch"),
            compounds: IndexVec::new(),
        };
        for (name, &kind) in PRIMITIVES.into_iter().zip(ORDERED) {
            let extent = vec![types.types.next_idx()];
            types.types.push(Type { name: name.to_owned(), kind, parent: None, extent });
        }
        let mut declarations = distinct_declarations(items);
        declarations.retain(|(layer, declaration)| {
            types.reserve(*layer, declaration).map_err(|error| diagnostics.push(*error)).is_ok()
        });
        types.define_all(&declarations, diagnostics);
        for (position, (layer, declaration)) in declarations.into_iter().enumerate() {
            types.define_fields(
                TypeId::new(PRIMITIVES.len() + position),
                layer,
                &declaration.definition,
                diagnostics,
            );
        }
        types
    }

    fn reserve(
        &mut self,
        layer: Layer,
        TypeDeclaration { name, definition }: &TypeDeclaration,
    ) -> Result<(), Box<Diagnostic>> {
        if PRIMITIVES.contains(&name.text.as_str()) {
            return Err(Diagnostic::error(name.span, format!("`{}` is a built-in type", name.text)).into());
        }
        let id = self.types.next_idx();
        self.names.declare(layer, name, id)?;
        let form = match definition {
            TypeDefinition::Record(_) => Some(CompoundForm::Record),
            TypeDefinition::Sum(branches) if branches.iter().all(|(_, fields)| fields.is_empty()) => {
                Some(CompoundForm::Enumeration)
            }
            TypeDefinition::Sum(_) => Some(CompoundForm::Sum),
            TypeDefinition::Subtype(_) | TypeDefinition::Union(_) => None,
        };
        let compound = form.map(|form| {
            self.compounds
                .push((Compound { name: name.text.clone(), form, branches: Vec::new() }, Vec::new()))
        });
        let (kind, extent) =
            compound.map_or((Kind::Number, Vec::new()), |compound| (Kind::Compound(compound), vec![id]));
        self.types.push(Type { name: name.text.clone(), kind, parent: None, extent });
        Ok(())
    }

    /// Defines each subtype and union after those that it is made from.
    fn define_all(&mut self, declarations: &[(Layer, &TypeDeclaration)], diagnostics: &mut Vec<Diagnostic>) {
        let mut made_from = DiGraphMap::<TypeId, ()>::new();
        for (position, (layer, declaration)) in declarations.iter().enumerate() {
            let id = made_from.add_node(TypeId::new(PRIMITIVES.len() + position));
            for part in parts(declaration).iter().filter_map(|part| self.names.get(*layer, &part.text)) {
                made_from.add_edge(id, part, ());
            }
        }
        for group in kosaraju_scc(&made_from) {
            for &id in &group {
                let (layer, declaration) = declarations[id.index() - PRIMITIVES.len()];
                if group.len() > 1 || made_from.contains_edge(id, id) {
                    let cause = format!("the type `{}` is defined in terms of itself", declaration.name.text);
                    diagnostics.push(Diagnostic::error(declaration.name.span, cause));
                } else if let Err(error) = self.define(id, layer, declaration) {
                    diagnostics.push(*error);
                }
            }
        }
    }

    fn define(
        &mut self,
        id: TypeId,
        layer: Layer,
        declaration: &TypeDeclaration,
    ) -> Result<(), Box<Diagnostic>> {
        let found: Vec<_> = parts(declaration).iter().map(|part| self.find(layer, part)).try_collect()?;
        let Some(members) =
            found.into_iter().collect::<Option<Vec<TypeId>>>().filter(|members| !members.is_empty())
        else {
            return Ok(());
        };
        let error = |cause: String| Err(Diagnostic::error(declaration.name.span, cause).into());
        let kind = self.kind(members[0]);
        let compound = members.iter().find(|&&member| matches!(self.kind(member), Kind::Compound(_)));
        if let Some(&compound) = compound
            .filter(|_| members.len() > 1 || matches!(declaration.definition, TypeDefinition::Subtype(_)))
        {
            return error(format!(
                "`{}` has fields or branches, so it cannot have subtypes or be in a union",
                self.name(compound)
            ));
        }
        if let Some(&other) = members.iter().find(|&&member| self.kind(member) != kind) {
            return error(format!("a union cannot mix {kind} and {}", self.kind(other)));
        }
        let extent: Extent =
            members.iter().flat_map(|&member| self.extent(member)).copied().sorted().dedup().collect();
        let (parent, extent) = match (&declaration.definition, &extent[..]) {
            (TypeDefinition::Subtype(_), &[parent]) => (Some(parent), vec![id]),
            (TypeDefinition::Subtype(base), _) => {
                return error(format!("the union `{}` cannot have subtypes", base.text));
            }
            _ => (None, extent),
        };
        self.types[id] = Type { name: declaration.name.text.clone(), kind, parent, extent };
        Ok(())
    }

    fn define_fields(
        &mut self,
        id: TypeId,
        layer: Layer,
        definition: &TypeDefinition,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        let (Kind::Compound(compound), mut report) =
            (self.kind(id), |error: Box<Diagnostic>| diagnostics.push(*error))
        else {
            return;
        };
        let branches: Vec<(Option<&Name>, &Vec<Attribute>)> = match definition {
            TypeDefinition::Record(fields) => vec![(None, fields)],
            TypeDefinition::Sum(branches) => branches
                .iter()
                .sorted_by_key(|(name, _)| &name.text)
                .map(|(name, fields)| (Some(name), fields))
                .collect(),
            TypeDefinition::Subtype(_) | TypeDefinition::Union(_) => return,
        };
        for (position, (name, fields)) in branches.into_iter().enumerate() {
            name.into_iter().for_each(|name| {
                self.branches.declare(layer, name, (compound, position)).unwrap_or_else(&mut report)
            });
            if let Some(extra) = fields.get(MAX_COLUMNS) {
                report(
                    Diagnostic::error(
                        extra.name.span,
                        format!("this is more than the limit of {MAX_COLUMNS} fields"),
                    )
                    .into(),
                );
            }
            let mut field_names = Names::new("field");
            let field = |field: &Attribute| {
                // Soufflé lets the fields of a branch share a name.
                field_names
                    .declare(layer, &field.name, ())
                    .err()
                    .filter(|_| name.is_none())
                    .into_iter()
                    .for_each(&mut report);
                let id = self.find(layer, &field.type_name).map_err(&mut report).ok().flatten();
                (self.column(&field.name.text, &field.type_name, id), id)
            };
            let (fields, types) = fields.iter().map(field).unzip();
            self.compounds[compound]
                .0
                .branches
                .push(Branch { name: name.map_or_else(String::new, |name| name.text.clone()), fields });
            self.compounds[compound].1.push(types);
        }
    }

    pub fn column(&self, name: &str, type_name: &Name, id: Option<TypeId>) -> Column {
        Column {
            name: name.to_owned(),
            type_name: type_name.text.clone(),
            kind: id.map_or(Kind::Number, |id| self.kind(id)),
        }
    }

    pub fn compounds(&self) -> IndexVec<CompoundId, Compound> {
        self.compounds.iter().map(|(compound, _)| compound.clone()).collect()
    }

    pub fn compound(&self, id: CompoundId) -> &Compound {
        &self.compounds[id].0
    }

    pub fn fields(&self, id: CompoundId, branch: usize) -> &[Option<TypeId>] {
        &self.compounds[id].1[branch]
    }

    pub fn declared_at(&self, layer: Layer, name: &str) -> Option<Span> {
        self.names.declared_at(layer, name)
    }

    /// `None` for a type whose own declaration has been reported.
    pub fn find(&self, layer: Layer, name: &Name) -> Result<Option<TypeId>, Box<Diagnostic>> {
        let primitive = PRIMITIVES.iter().position(|&primitive| primitive == name.text).map(TypeId::new);
        let id = primitive.or_else(|| self.names.get(layer, &name.text));
        let id = id.ok_or_else(|| self.names.unknown(layer, name, &PRIMITIVES))?;
        Ok((!self.extent(id).is_empty()).then_some(id))
    }

    pub fn kind(&self, id: TypeId) -> Kind {
        self.types[id].kind
    }

    pub fn name(&self, id: TypeId) -> &str {
        &self.types[id].name
    }

    pub fn extent(&self, id: TypeId) -> &[TypeId] {
        &self.types[id].extent
    }

    /// Whether a node of the tree lies under one of these.
    pub fn is_within(&self, node: TypeId, extent: &[TypeId]) -> bool {
        std::iter::successors(Some(node), |&node| self.types[node].parent)
            .any(|above| extent.contains(&above))
    }

    /// The values that both hold.
    pub fn meet(&self, left: &[TypeId], right: &[TypeId]) -> Extent {
        let from_left = left.iter().filter(|&&node| self.is_within(node, right));
        let from_right = right.iter().filter(|&&node| !left.contains(&node) && self.is_within(node, left));
        from_left.chain(from_right).copied().collect()
    }
}

fn parts(declaration: &TypeDeclaration) -> &[Name] {
    match &declaration.definition {
        TypeDefinition::Subtype(base) => std::slice::from_ref(base),
        TypeDefinition::Union(members) => members,
        TypeDefinition::Record(_) | TypeDefinition::Sum(_) => &[],
    }
}

/// A user's declaration that repeats the library's, as an exported schema does, means the library's type.
fn distinct_declarations(items: &[(Layer, Item)]) -> Vec<(Layer, &TypeDeclaration)> {
    let declarations = items.iter().filter_map(|(layer, item)| {
        if let Item::Type(declaration) = item { Some((*layer, declaration)) } else { None }
    });
    let mut own: FxHashMap<&str, &TypeDeclaration> = FxHashMap::default();
    let (library, mut user): (Vec<_>, Vec<_>) = declarations.partition(|(layer, _)| *layer == Layer::Library);
    own.extend(user.iter().map(|(_, declaration)| (declaration.name.text.as_str(), *declaration)));
    // The library declares a type after its parts.
    for (_, shipped) in &library {
        let is_repeat = |repeat: &&TypeDeclaration| {
            std::mem::discriminant(&repeat.definition) == std::mem::discriminant(&shipped.definition)
                && !parts(shipped).is_empty()
                && parts(repeat)
                    .iter()
                    .map(|part| &part.text)
                    .eq(parts(shipped).iter().map(|part| &part.text))
                && parts(repeat).iter().all(|part| !own.contains_key(part.text.as_str()))
        };
        if let Some(repeat) = own.get(shipped.name.text.as_str()).copied().filter(is_repeat) {
            own.remove(shipped.name.text.as_str());
            user.retain(|&(_, other)| !std::ptr::eq(other, repeat));
        }
    }
    [library, user].concat()
}
