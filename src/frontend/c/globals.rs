//! A translation unit's functions and objects: all that the user's files define, and whatever those mention.

use std::collections::VecDeque;

use rucc_sema::{DeclFlags, DeclId, DeclKind, LabelId, StrId};
use rucc_types::{Qualifiers, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body;
use super::symbols::{Reference, Symbols};
use super::syntax::Unit;
use crate::ir::{
    Alias, Claims, Constant, ConstantValue, Function, Global, Linkage, Name, Object, Program, Type,
};

/// The function that is being lowered, as far as the initializers of its statics can see it.
pub struct Within {
    pub function: Name,
    pub label_namer: Claims,
    pub labels: FxHashMap<LabelId, Name>,
    /// Those whose address is taken.
    pub computed_targets: indexmap::IndexSet<LabelId>,
}

impl Within {
    fn new(function: Name) -> Within {
        let mut label_namer = Claims::default();
        label_namer.fresh("entry");
        Within { function, label_namer, labels: FxHashMap::default(), computed_targets: Default::default() }
    }
}

pub struct Globals<'u> {
    pub unit: &'u Unit,
    pub within: Within,
    pub program: Program,
    symbols: Symbols<'u>,
    /// The symbol of each declaration with linkage that has been mentioned, and all those symbols.
    linked: FxHashMap<DeclId, Name>,
    mentioned: FxHashSet<Name>,
    waiting: VecDeque<(DeclId, Name)>,
    /// Of the objects that have no linkage: statics of functions, and literals.
    unlinked: FxHashMap<DeclId, Name>,
    strings: FxHashMap<Vec<u8>, Name>,
    namer: Claims,
}

pub fn lower(unit: &Unit) -> Program {
    let mut globals = Globals {
        unit,
        within: Within::new(Name::new("")),
        program: Program::default(),
        symbols: Symbols::of(unit),
        linked: FxHashMap::default(),
        mentioned: FxHashSet::default(),
        waiting: VecDeque::new(),
        unlinked: FxHashMap::default(),
        strings: FxHashMap::default(),
        namer: Claims::default(),
    };
    for id in unit.own_definitions() {
        // A header offers these to every file, which need not use them.
        let is_offered = unit.tree[id].flags.contains(DeclFlags::DECLARED_INLINE)
            && unit.origins.of(unit.span_of(id)).0.file != 0;
        if !is_offered || unit.linkage(id) == Linkage::Exported {
            globals.name(id);
        }
    }
    while let Some((id, symbol)) = globals.waiting.pop_front() {
        globals.define(id, symbol);
    }
    let files = &unit.origins.files;
    Program {
        files: files.iter().map(|file| file.path.display().to_string()).collect(),
        included: files.iter().filter(|file| file.is_included).map(|file| file.path.clone()).collect(),
        ..globals.program
    }
}

impl<'u> Globals<'u> {
    /// The name of a function or of an object that outlives calls. It will be in the program.
    pub fn name(&mut self, id: DeclId) -> Name {
        let unit = self.unit;
        let (Some(written), false) = (unit.name_of(id), unit.tree[id].linkage == rucc_sema::Linkage::None)
        else {
            return self.unlinked_name(id);
        };
        if let Some(symbol) = self.linked.get(&id) {
            return symbol.clone();
        }
        let Reference { symbol, declaration, redirection } = self.symbols.reference(written, id);
        let symbol = Name::new(symbol);
        if self.mentioned.insert(symbol.clone()) {
            self.waiting.push_back((declaration, symbol.clone()));
            self.program.redirections.extend(redirection.map(|other| (symbol.clone(), Name::new(other))));
        }
        self.linked.insert(id, symbol.clone());
        symbol
    }

    fn unlinked_name(&mut self, id: DeclId) -> Name {
        if let Some(name) = self.unlinked.get(&id) {
            return name.clone();
        }
        let wanted = self.unit.name_of(id).map_or_else(
            || ".literal".into(),
            |name| format!("{}.{name}", self.within.function.as_written()),
        );
        let name = self.namer.fresh(&wanted);
        self.unlinked.insert(id, name.clone());
        // At once, since its initializer may take the address of a label.
        self.define_object(id, name.clone(), Linkage::Static);
        name
    }

    pub fn string(&mut self, id: StrId, at: rucc_diag::Span) -> Name {
        let bytes = self.unit.tree[id].bytes(&self.unit.target);
        let define = |bytes: &Vec<u8>| {
            let name = self.namer.fresh(".str");
            let ty = Type::Bytes(bytes.len() as u64);
            let initializer = Some(Constant { ty, value: ConstantValue::String(bytes[..].into()) });
            let location = self.unit.origins.of(at).0;
            self.program.globals.push(Global {
                name: name.clone(),
                linkage: Linkage::Static,
                ty,
                is_read_only: true,
                initializer,
                location,
            });
            name
        };
        self.strings.entry(bytes).or_insert_with_key(define).clone()
    }

    pub fn label(&mut self, id: LabelId) -> Name {
        let Within { labels, label_namer, .. } = &mut self.within;
        labels
            .entry(id)
            .or_insert_with(|| label_namer.fresh(self.unit.names.resolve(self.unit.tree[id].name)))
            .clone()
    }

    fn define(&mut self, id: DeclId, symbol: Name) {
        let unit = self.unit;
        let mut name = symbol;
        let mut linkage = unit.linkage(id);
        let location = unit.origins.of(unit.span_of(id)).0;
        if let Some(aliased) = unit.aliased_by(id) {
            let target =
                self.symbols.definition(&aliased).map_or_else(|| Name::new(aliased), |it| self.name(it));
            let target = Constant::address(Object::Global(target));
            return if unit.tree.is_ifunc(id) {
                self.define_ifunc(id, Function::new(name, linkage, location), target)
            } else {
                self.program.aliases.push(Alias { name, linkage, target, location })
            };
        }
        // Rules know a definition by its name in C, so its label becomes an alias of that.
        if let Some(written) = self.symbols.name_besides_label(id).filter(|_| unit.defines(id)).map(Name::new)
        {
            let target = Constant::address(Object::Global(written.clone()));
            self.program.aliases.push(Alias { name, linkage, target, location });
            (name, linkage) = (written, Linkage::Static);
        }
        if unit.tree[id].kind != DeclKind::Function {
            self.define_object(id, name, linkage);
        } else if unit.tree[id].body.is_some() && unit.defines(id) {
            self.define_function(id, name, linkage);
        }
    }

    fn define_function(&mut self, id: DeclId, name: Name, linkage: Linkage) {
        self.within = Within::new(name);
        let function = Function { linkage, ..body::lower(self, id) };
        if self.unit.tree[id].startup.asked() {
            // The loader calls it, as through a table of addresses.
            self.program.globals.push(Global {
                name: self.namer.fresh(".startup"),
                linkage: Linkage::Static,
                ty: Type::Pointer,
                is_read_only: true,
                initializer: Some(Constant::address(Object::Global(function.name.clone()))),
                location: function.location,
            });
        }
        self.program.functions.push(function);
    }

    fn define_ifunc(&mut self, id: DeclId, mut function: Function, resolver: Constant) {
        let unit = self.unit;
        let TypeKind::Function(signature) = unit.kind(unit.tree[id].ty) else { return };
        let signature = unit.types.signature(signature);
        let parameters = Vec::from_iter(signature.params.iter().map(|&ty| unit.lower_type(ty)));
        let result =
            (!rucc_types::is_void(&unit.types, signature.ret)).then(|| unit.lower_type(signature.ret));
        function.is_variadic = signature.variadic || !signature.prototyped;
        function.dispatch_through(resolver, &parameters, result);
        self.program.functions.push(function);
    }

    fn define_object(&mut self, id: DeclId, name: Name, linkage: Linkage) {
        let unit = self.unit;
        let declaration = &self.unit.tree[id];
        let ty = match (unit.lower_type(declaration.ty), unit.tree.extent(id)) {
            (Type::Bytes(size), extent) => Type::Bytes(size.max(extent)),
            (Type::Refs(size), extent) => Type::Refs(size.max(extent)),
            (scalar, _) => scalar,
        };
        let initializer = unit.defines(id).then(|| self.initial_value(id, ty));
        let is_read_only = unit.types.object_quals(declaration.ty).has(Qualifiers::CONST)
            && !unit.is_volatile(declaration.ty);
        let location = unit.origins.of(unit.span_of(id)).0;
        self.program.globals.push(Global { name, linkage, ty, is_read_only, initializer, location });
    }
}
