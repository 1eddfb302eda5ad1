//! Joins the programs of several inputs into one, as a linker would.

use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Constant, ConstantValue, Linkage, Location, Name, Object, Program};
use crate::diagnostic::{Error, Result};

/// What defines a name in one of the parts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Definer {
    Global(usize),
    Function(usize),
    Alias(usize),
}

struct Definition<'a> {
    name: &'a Name,
    linkage: Linkage,
    /// A global without a value is only declared here.
    has_value: bool,
    location: Location,
    definer: Definer,
}

impl Program {
    /// A static whose name is taken gets a suffix, a weak definition gives way to a stronger one, and each alias is
    /// replaced by what it stands for.
    pub(crate) fn link(mut parts: Vec<Program>) -> Result<Program> {
        follow_redirections(&mut parts);
        if parts.len() == 1 && parts[0].aliases.is_empty() {
            return Ok(parts.remove(0));
        }
        let mut taken: FxHashSet<Name> = parts.iter().flat_map(Program::public_names).collect();
        for part in &mut parts {
            part.flatten_aliases()?;
            part.rename_statics(&mut taken);
        }
        let winners = choose_definitions(&parts)?;
        let mut whole = Program::default();
        for (number, mut part) in parts.into_iter().enumerate() {
            let has_won = |definer| winners.contains(&(number, definer));
            let orphans = part.orphans(has_won);
            part.drop_overridden(has_won, &mut taken);
            part.drop_functions(&orphans);
            whole.append(part);
        }
        whole.replace_aliases();
        Ok(whole)
    }

    fn append(&mut self, mut part: Program) {
        let first_file = self.files.len();
        part.for_each_location(|location| location.file += first_file);
        self.files.extend(part.files);
        self.classes.extend(part.classes);
        self.globals.extend(part.globals);
        self.functions.extend(part.functions);
        self.aliases.extend(part.aliases);
        self.included.extend(part.included);
        self.warnings.extend(part.warnings);
        self.unread.extend(part.unread);
    }

    /// For the parts of a build, which may make several programs: a second definition of a name is kept to its own
    /// part. That is worth a warning unless the name is `main`, or both are the same lines compiled twice.
    pub(crate) fn set_duplicates_apart(parts: &mut [Program]) {
        let mut first_places = FxHashMap::default();
        for part in parts {
            let (mut repeated, mut warnings) = (Vec::new(), Vec::new());
            for each in part.definitions().filter(|each| each.linkage == Linkage::Exported && each.has_value)
            {
                let name = each.name;
                let place = part.place(each.location);
                let Some(first_place) = first_places.get(name) else {
                    first_places.insert(name.clone(), place);
                    continue;
                };
                repeated.push(each.definer);
                if name.as_str() != "main" && *first_place != place {
                    warnings.push(format!(
                        "warning: {place}: `{name}` is defined again; other files are taken to mean the first"
                    ));
                }
            }
            repeated.into_iter().for_each(|definer| *part.symbol_mut(definer).1 = Linkage::Static);
            part.warnings.extend(warnings);
        }
    }

    pub(super) fn place(&self, at: Location) -> String {
        format!("{}:{}", self.files[at.file], at.line)
    }

    fn definitions(&self) -> impl Iterator<Item = Definition<'_>> {
        let definition = |name, linkage, location, definer| Definition {
            name,
            linkage,
            has_value: true,
            location,
            definer,
        };
        let globals = self.globals.iter().enumerate().map(move |(at, global)| Definition {
            has_value: global.initializer.is_some(),
            ..definition(&global.name, global.linkage, global.location, Definer::Global(at))
        });
        let functions = self.functions.iter().enumerate().map(move |(at, function)| {
            definition(&function.name, function.linkage, function.location, Definer::Function(at))
        });
        let aliases = self.aliases.iter().enumerate().map(move |(at, alias)| {
            definition(&alias.name, alias.linkage, alias.location, Definer::Alias(at))
        });
        globals.chain(functions).chain(aliases)
    }

    fn symbol_mut(&mut self, definer: Definer) -> (&mut Name, &mut Linkage) {
        match definer {
            Definer::Global(at) => {
                let global = &mut self.globals[at];
                (&mut global.name, &mut global.linkage)
            }
            Definer::Function(at) => {
                let function = &mut self.functions[at];
                (&mut function.name, &mut function.linkage)
            }
            Definer::Alias(at) => {
                let alias = &mut self.aliases[at];
                (&mut alias.name, &mut alias.linkage)
            }
        }
    }

    fn statics(&self) -> impl Iterator<Item = &Name> {
        self.definitions().filter(|each| each.linkage == Linkage::Static).map(|each| each.name)
    }

    /// What it exports, and what it expects from outside.
    fn public_names(&self) -> FxHashSet<Name> {
        fn mentioned(constant: &Constant, names: &mut FxHashSet<Name>) {
            match &constant.value {
                ConstantValue::Address(Object::Global(name), _) => _ = names.insert(name.clone()),
                ConstantValue::Aggregate(parts) => parts.iter().for_each(|(_, part)| mentioned(part, names)),
                ConstantValue::Opaque(_, parts) => parts.iter().for_each(|part| mentioned(part, names)),
                _ => {}
            }
        }
        let mut names = self.definitions().map(|each| each.name.clone()).collect();
        let initializers = self.globals.iter().flat_map(|global| &global.initializer);
        let constants = self.functions.iter().flat_map(|function| &function.constants);
        let targets = self.aliases.iter().map(|alias| &alias.target);
        initializers.chain(constants).chain(targets).for_each(|constant| mentioned(constant, &mut names));
        self.statics().for_each(|name| _ = names.remove(name));
        names
    }

    fn rename_statics(&mut self, taken: &mut FxHashSet<Name>) {
        let clashing: Vec<Name> =
            self.statics().filter(|&name| !taken.insert(name.clone())).cloned().collect();
        self.rename(&clashing.into_iter().map(|name| (name.clone(), free_name(&name, taken))).collect());
    }

    fn rename(&mut self, renamed: &FxHashMap<Name, Name>) {
        if renamed.is_empty() {
            return;
        }
        let rename = |name: &mut Name| renamed.get(name).into_iter().for_each(|new| name.clone_from(new));
        self.globals.iter_mut().for_each(|global| rename(&mut global.name));
        self.functions.iter_mut().for_each(|function| rename(&mut function.name));
        self.aliases.iter_mut().for_each(|alias| rename(&mut alias.name));
        let companions = std::mem::take(&mut self.companions).into_iter();
        self.companions =
            companions.map(|(name, owner)| (renamed.get(&name).cloned().unwrap_or(name), owner)).collect();
        self.change_addresses(&|value| match value {
            ConstantValue::Address(Object::Global(name), _) | ConstantValue::Label(name, _) => rename(name),
            _ => {}
        });
    }

    /// Shows `change` each address of a global, a function or a label, wherever it stands.
    pub(super) fn change_addresses(&mut self, change: &impl Fn(&mut ConstantValue)) {
        let initializers = self.globals.iter_mut().flat_map(|global| &mut global.initializer);
        let targets = self.aliases.iter_mut().map(|alias| &mut alias.target);
        initializers.chain(targets).for_each(|constant| constant.change_addresses(change));
        for function in &mut self.functions {
            function.change_constants(|constant| constant.change_addresses(change));
        }
    }

    fn for_each_location(&mut self, mut change: impl FnMut(&mut Location)) {
        self.globals.iter_mut().for_each(|global| change(&mut global.location));
        self.aliases.iter_mut().for_each(|alias| change(&mut alias.location));
        for function in &mut self.functions {
            change(&mut function.location);
            function.statements_mut().for_each(|each| change(&mut each.location));
        }
    }

    /// The companions of the symbols that another part's have overridden.
    fn orphans(&self, has_won: impl Fn(Definer) -> bool) -> FxHashSet<Name> {
        let has_lost = |each: &Definition| each.has_value && !has_won(each.definer);
        let overridden: FxHashSet<&Name> =
            self.definitions().filter(has_lost).map(|each| each.name).collect();
        self.companions
            .iter()
            .filter(|(_, owner)| overridden.contains(owner))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Drops those of these functions that no code names. Their entries in tables, as of constructors, become null.
    fn drop_functions(&mut self, names: &FxHashSet<Name>) {
        if names.is_empty() {
            return;
        }
        let in_code =
            self.functions.iter().flat_map(|function| &function.constants).filter_map(Constant::global);
        let named: FxHashSet<&Name> =
            in_code.chain(self.aliases.iter().filter_map(|alias| alias.aliased())).collect();
        let dropped: FxHashSet<&Name> = names.iter().filter(|name| !named.contains(name)).collect();
        self.functions.retain(|function| !dropped.contains(&function.name));
        self.change_addresses(&|value| {
            if matches!(value, ConstantValue::Address(Object::Global(name), _) if dropped.contains(name)) {
                *value = ConstantValue::Number("0".into());
            }
        });
    }

    /// An alias is bound to the definition in its own part. If that is overridden, it stays under another name.
    fn drop_overridden(&mut self, has_won: impl Fn(Definer) -> bool, taken: &mut FxHashSet<Name>) {
        retain_by_position(&mut self.aliases, |at| has_won(Definer::Alias(at)));
        let aliased: FxHashSet<&Name> = self.aliases.iter().filter_map(|alias| alias.aliased()).collect();
        let is_still_needed = |each: &Definition| {
            matches!(each.linkage, Linkage::Weak | Linkage::Common)
                && !matches!(each.definer, Definer::Alias(_))
                && !has_won(each.definer)
                && aliased.contains(each.name)
        };
        let kept = Vec::from_iter(self.definitions().filter(is_still_needed).map(|each| each.definer));
        let mut renamed = FxHashMap::default();
        for &definer in &kept {
            let (name, linkage) = self.symbol_mut(definer);
            let new = free_name(name, taken);
            renamed.insert(std::mem::replace(name, new.clone()), new);
            *linkage = Linkage::Static;
        }
        for alias in &mut self.aliases {
            if let ConstantValue::Address(Object::Global(name), _) = &mut alias.target.value
                && let Some(new) = renamed.get(name)
            {
                name.clone_from(new);
            }
        }
        let kept = FxHashSet::from_iter(kept);
        let stays = |definer| has_won(definer) || kept.contains(&definer);
        retain_by_position(&mut self.globals, |at| stays(Definer::Global(at)));
        retain_by_position(&mut self.functions, |at| stays(Definer::Function(at)));
    }
}

fn retain_by_position<T>(items: &mut Vec<T>, is_kept: impl Fn(usize) -> bool) {
    let mut positions = 0..;
    items.retain(|_| positions.next().is_some_and(&is_kept));
}

fn free_name(name: &Name, taken: &mut FxHashSet<Name>) -> Name {
    let mut candidates = (2..).map(|number| name.with_suffix(number));
    candidates.find(|new| taken.insert(new.clone())).expect("numbers do not run out")
}

/// A redirection holds where some part defines its symbol.
fn follow_redirections(parts: &mut [Program]) {
    let symbols: FxHashSet<&Name> = parts.iter().flat_map(|part| part.redirections.values()).collect();
    if symbols.is_empty() {
        return;
    }
    let is_wanted =
        |each: &Definition| each.has_value && each.linkage != Linkage::Static && symbols.contains(each.name);
    let definitions = parts.iter().flat_map(Program::definitions);
    let defined: FxHashSet<Name> = definitions.filter(is_wanted).map(|each| each.name.clone()).collect();
    for part in parts {
        let mut redirections = std::mem::take(&mut part.redirections);
        redirections.retain(|_, symbol| defined.contains(symbol));
        part.rename(&redirections);
    }
}

/// For each name, the number of a part and the definition in it that is strongest, or the first of those.
fn choose_definitions(parts: &[Program]) -> Result<FxHashSet<(usize, Definer)>> {
    let strength = |each: &Definition| each.has_value.then(|| each.linkage.strength());
    let is_strong = |each: &Definition| strength(each) == Some(Linkage::Exported.strength());
    let mut winners = IndexMap::<&Name, (usize, Definition)>::new();
    for (number, part) in parts.iter().enumerate() {
        for new in part.definitions() {
            match winners.entry(new.name) {
                Entry::Vacant(entry) => _ = entry.insert((number, new)),
                Entry::Occupied(entry) if is_strong(&new) && is_strong(&entry.get().1) => {
                    let (first_part, first) = entry.get();
                    return Err(Error::new(format_args!(
                        "{}: `{}` is already defined at {}; the inputs must form one program",
                        part.place(new.location),
                        new.name.as_str(),
                        parts[*first_part].place(first.location)
                    )));
                }
                Entry::Occupied(mut entry) if strength(&new) > strength(&entry.get().1) => {
                    entry.insert((number, new));
                }
                Entry::Occupied(_) => {}
            }
        }
    }
    Ok(winners.into_values().map(|(number, each)| (number, each.definer)).collect())
}
