//! Symbols that stand for others: aliases, which linking replaces, and indirect functions, which get a body.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Block, Constant, ConstantValue, Function, Linkage, Location, Name, Object, Op, Operand, Origin, Program,
    Statement, Type, Variable,
};
use crate::diagnostic::{Error, Result};

/// A second name for a function or a global, or for a place within one.
#[derive(Clone, Debug)]
pub(crate) struct Alias {
    pub name: Name,
    pub linkage: Linkage,
    pub target: Constant,
    pub location: Location,
}

impl Alias {
    /// The function, global or other alias that it points into.
    pub(super) fn aliased(&self) -> Option<&Name> {
        match &self.target.value {
            ConstantValue::Address(Object::Global(name), _) => Some(name),
            _ => None,
        }
    }
}

/// The address so many bytes past a target.
fn moved(target: &Constant, bytes: i32) -> ConstantValue {
    match &target.value {
        ConstantValue::Address(object, start) if let Some(offset) = start.checked_add(bytes) => {
            ConstantValue::Address(object.clone(), offset)
        }
        value if bytes == 0 => value.clone(),
        _ => ConstantValue::Opaque("alias".into(), vec![target.clone()]),
    }
}

impl Program {
    /// Within one part, makes an alias of an alias point at what that one does.
    pub(super) fn flatten_aliases(&mut self) -> Result<()> {
        let positions: FxHashMap<Name, usize> =
            self.aliases.iter().enumerate().map(|(at, alias)| (alias.name.clone(), at)).collect();
        for first in 0..self.aliases.len() {
            let next = |&at: &usize| positions.get(self.aliases[at].aliased()?).copied();
            let chain = Vec::from_iter(std::iter::successors(Some(first), next).take(self.aliases.len() + 1));
            if chain.len() > self.aliases.len() {
                let Alias { name, location, .. } = &self.aliases[first];
                let place = self.place(*location);
                return Err(Error::new(format_args!(
                    "{place}: the alias `{name}` leads into a circle of aliases"
                )));
            }
            for pair in chain.windows(2).rev() {
                if let ConstantValue::Address(_, bytes) = self.aliases[pair[0]].target.value {
                    self.aliases[pair[0]].target.value = moved(&self.aliases[pair[1]].target, bytes);
                }
            }
        }
        Ok(())
    }

    /// In the whole program, puts each alias's target in its place. What an exported alias names is exported too.
    pub(super) fn replace_aliases(&mut self) {
        // A target that its own part only declares, or has lost to another, may be an alias there. If these form a
        // circle, its names stay undefined.
        _ = self.flatten_aliases();
        let aliases = std::mem::take(&mut self.aliases);
        if aliases.is_empty() {
            return;
        }
        let targets: FxHashMap<&Name, &Constant> =
            aliases.iter().map(|alias| (&alias.name, &alias.target)).collect();
        self.change_addresses(&|value| {
            if let ConstantValue::Address(Object::Global(name), bytes) = value
                && let Some(target) = targets.get(name)
            {
                *value = moved(target, *bytes);
            }
        });
        let exported = aliases.iter().filter(|alias| alias.linkage != Linkage::Static);
        let exported: FxHashSet<&Name> = exported.filter_map(Alias::aliased).collect();
        let globals = self.globals.iter_mut().map(|global| (&global.name, &mut global.linkage));
        let functions = self.functions.iter_mut().map(|function| (&function.name, &mut function.linkage));
        for (name, linkage) in globals.chain(functions) {
            if *linkage == Linkage::Static && exported.contains(name) {
                *linkage = Linkage::Exported;
            }
        }
    }
}

impl Function {
    /// Gives an indirect function (an ifunc) its body: it calls what the resolver returns, with its own arguments.
    pub(crate) fn dispatch_through(&mut self, resolver: Constant, parameters: &[Type], result: Option<Type>) {
        let resolver = self.intern(resolver);
        let location = self.location;
        let mut statements = Vec::new();
        let mut emit = |op, operands: Vec<Operand>, ty: Option<Type>| {
            let name = Name::new(format!("t{}", self.variables.len() + 1));
            let result = ty.map(|ty| self.variables.push(Variable { name, ty, is_source: false }));
            let statement = Statement::new(op, operands, location).defining(result);
            statements.push(Statement { origin: Origin::Implicit, ..statement });
            Vec::from_iter(result.map(Operand::Variable))
        };
        let mut arguments =
            Vec::from_iter(parameters.iter().flat_map(|&ty| emit(Op::Parameter, vec![], Some(ty))));
        if self.is_variadic {
            let reason = "variable arguments of an indirect function";
            arguments.extend(emit(Op::Unknown(reason.into()), vec![], Some(Type::Pointer)));
        }
        let callee = emit(Op::Call { returns_twice: false }, vec![resolver], Some(Type::Pointer));
        let results = emit(Op::Call { returns_twice: false }, [callee, arguments].concat(), result);
        emit(Op::Return, results, None);
        self.blocks.push(Block { label: Name::new("entry"), statements });
    }
}
