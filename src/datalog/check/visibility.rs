//! Decides which files can use a relation, and looks up a relation's name as one file sees it.
//!
//! A *module* is one file of the user's, or one folder of the library. A module that marks any relation `public`
//! keeps its other relations private. Plain Soufflé files have no such mark, so nothing in them is private. A folder
//! of the library needs no mark: it keeps its relations private unless it only declares them, as the schema does.

use std::path::Path;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::Names;
use crate::datalog::program::{Declaration, Layer, QUESTION, RelationId, Visibility, private_use};
use crate::datalog::syntax::ast::{DirectiveKind, Item, Name, Qualifier, RelationDeclaration};
use crate::diagnostic::{Diagnostic, SourceId, Sources};

/// The names of all relations.
pub struct RelationNames {
    /// All of the library's, and those of the user's that are not private.
    shared: Names<RelationId>,
    /// The relations of each user's file that keeps some private. Two files may have private ones of one name.
    by_file: FxHashMap<SourceId, Names<RelationId>>,
    /// For each file of the library, the first file of its folder, which stands for the module.
    library_modules: Vec<SourceId>,
    /// The modules whose relations are private by default.
    closed_modules: FxHashSet<SourceId>,
    /// Each relation that has an `.output` or a `.printsize`, with the module in which that is written.
    outputs: FxHashSet<(SourceId, String)>,
    /// The text of the question, which can name any relation.
    question: Option<SourceId>,
}

impl RelationNames {
    /// The library's files are the first `library_size` of the sources.
    pub fn new(items: &[(Layer, Item)], sources: &Sources, library_size: usize) -> Self {
        let mut first_in_folder = FxHashMap::default();
        let module_of = |(position, path)| {
            *first_in_folder.entry(Path::new(path).parent()).or_insert(SourceId::new(position))
        };
        let mut names = RelationNames {
            shared: Names::new("relation"),
            by_file: FxHashMap::default(),
            library_modules: sources.names().take(library_size).enumerate().map(module_of).collect(),
            closed_modules: FxHashSet::default(),
            outputs: FxHashSet::default(),
            question: None,
        };
        for (layer, item) in items {
            match item {
                Item::Relation(relation) if relation.name.text == QUESTION => {
                    names.question = Some(relation.name.span.source);
                }
                Item::Relation(relation) if relation.qualifiers.contains(&Qualifier::Public) => {
                    names.closed_modules.insert(names.module_of(&relation.name));
                }
                Item::Clause(clause) if *layer == Layer::Library => {
                    names.closed_modules.insert(names.module_of(&clause.heads[0].relation));
                }
                Item::Directive(directive)
                    if matches!(directive.kind, DirectiveKind::Output | DirectiveKind::PrintSize) =>
                {
                    let name = &directive.relation;
                    names.outputs.insert((names.module_of(name), name.text.clone()));
                }
                _ => {}
            }
        }
        names
    }

    /// The module in which the name is written.
    fn module_of(&self, name: &Name) -> SourceId {
        self.library_modules.get(name.span.source.index()).copied().unwrap_or(name.span.source)
    }

    pub fn visibility(&self, layer: Layer, relation: &RelationDeclaration) -> Visibility {
        let RelationDeclaration { name, qualifiers, .. } = relation;
        let module = self.module_of(name);
        let belongs_to_instance = name.text.contains('.');
        if qualifiers.contains(&Qualifier::Public) || belongs_to_instance && layer == Layer::User {
            Visibility::Public
        } else if qualifiers.contains(&Qualifier::Internal) || belongs_to_instance {
            Visibility::Internal
        } else if !self.closed_modules.contains(&module)
            || qualifiers.contains(&Qualifier::Overridable)
            || self.outputs.contains(&(module, name.text.clone()))
        {
            Visibility::Public
        } else {
            Visibility::Private
        }
    }

    pub fn declare(
        &mut self,
        layer: Layer,
        name: &Name,
        visibility: Visibility,
        id: RelationId,
    ) -> Result<(), Box<Diagnostic>> {
        if layer == Layer::Library {
            return self.shared.declare(layer, name, id);
        }
        let file = name.span.source;
        // A file's own table has its public relations too, so that it catches any name that the file repeats.
        if self.closed_modules.contains(&file) {
            self.by_file.entry(file).or_insert_with(|| Names::new("relation")).declare(layer, name, id)?;
        }
        if visibility == Visibility::Private { Ok(()) } else { self.shared.declare(layer, name, id) }
    }

    /// The relation that holds the answers, if there is a question.
    pub fn question(&self) -> Option<RelationId> {
        self.shared.get(Layer::User, QUESTION)
    }

    pub fn find(
        &self,
        layer: Layer,
        name: &Name,
        relations: &IndexVec<RelationId, Declaration>,
    ) -> Result<RelationId, Box<Diagnostic>> {
        let own = self.by_file.get(&name.span.source).and_then(|own| own.get(layer, &name.text));
        let private_elsewhere =
            || self.by_file.values().filter_map(|names| names.get(layer, &name.text)).min();
        let Some(id) = own.or_else(|| self.shared.get(layer, &name.text)).or_else(private_elsewhere) else {
            let visible = relations.iter().filter(|relation| self.can_see(name, relation));
            let error = Diagnostic::error(name.span, format!("the relation `{}` is not declared", name.text));
            return Err(error.suggest(&name.text, visible.map(|relation| relation.name.as_str())).into());
        };
        if self.question == Some(name.span.source) || self.can_see(name, &relations[id]) {
            Ok(id)
        } else {
            Err(private_use(relations, id, name.span).into())
        }
    }

    /// Whether the relation can be used where the name is written.
    fn can_see(&self, name: &Name, relation: &Declaration) -> bool {
        let module = self.module_of(name);
        let declared_in = relation.span.source;
        let is_in_library = module.index() < self.library_modules.len();
        match (relation.visibility, relation.layer) {
            (Visibility::Public, _) | (Visibility::Internal, Layer::User) => true,
            (Visibility::Internal, Layer::Library) => is_in_library,
            (Visibility::Private, Layer::Library) => self.library_modules[declared_in.index()] == module,
            (Visibility::Private, Layer::User) => declared_in == module,
        }
    }
}
