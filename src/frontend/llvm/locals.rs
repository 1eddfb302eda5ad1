//! Decides what each `alloca` of fixed size becomes. One that is only loaded and stored, whole, is a source
//! variable. Any other in the entry block is a slot. The rest stay statements.

use index_vec::{IndexVec, index_vec};

use super::call::calls_marker;
use crate::ir::{Access, Constant, Function, Object, Op, Operand, Slot, Statement, Type, VariableId};

pub struct Alloca {
    /// The register that holds its address.
    pub variable: VariableId,
    pub ty: Type,
    pub is_in_entry: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Usage {
    Unused,
    /// Only loaded and stored, with this type.
    Accessed(Type),
    Other,
}

#[derive(Clone, Copy)]
enum Fate {
    Stays,
    Promoted,
    /// It gives way to a slot's address.
    Replaced(Operand),
    Dropped,
}

pub fn settle(function: &mut Function, allocas: &[Alloca]) {
    let mut fates = index_vec![Fate::Stays; function.variables.len()];
    drop_lifetime_markers(function, &mut fates);
    let usages = usages(function);
    for alloca in allocas {
        let promoted = match usages[alloca.variable] {
            Usage::Unused => Some(alloca.ty),
            // rustc gives every `alloca` the type of so many bytes.
            Usage::Accessed(ty)
                if ty == alloca.ty || matches!(alloca.ty, Type::Bytes(size) if fills(ty, size)) =>
            {
                Some(ty)
            }
            _ => None,
        };
        let variable = &mut function.variables[alloca.variable];
        if let Some(ty) = promoted {
            (variable.ty, variable.is_source, fates[alloca.variable]) = (ty, true, Fate::Promoted);
        } else if alloca.is_in_entry {
            let slot = function.slots.push(Slot { name: variable.name.clone(), ty: alloca.ty });
            fates[alloca.variable] = Fate::Replaced(function.intern(Constant::address(Object::Slot(slot))));
        }
    }
    for block in &mut function.blocks {
        block.statements.retain_mut(|statement| rewrite(statement, &fates));
    }
    function.keep_variables(|id| matches!(fates[id], Fate::Stays | Fate::Promoted));
}

fn fills(ty: Type, size: u64) -> bool {
    match ty {
        Type::Integer(bits) | Type::Float(bits) => u64::from(bits) == size.saturating_mul(8),
        Type::Pointer => size == 8 || size == 4,
        Type::Bytes(own) | Type::Refs(own) => own == size,
        Type::Any => false,
    }
}

/// Also drops the casts that typed pointers need for them.
fn drop_lifetime_markers(function: &mut Function, fates: &mut IndexVec<VariableId, Fate>) {
    let mut marked = Vec::new();
    for block in function.blocks.indices() {
        let mut statements = std::mem::take(&mut function.blocks[block].statements);
        let markers =
            statements.extract_if(.., |statement| calls_marker(function, statement, "llvm.lifetime."));
        marked.extend(markers.flat_map(|marker| marker.operands).filter_map(Operand::variable));
        function.blocks[block].statements = statements;
    }
    if marked.is_empty() {
        return;
    }
    marked.sort_unstable();
    let usages = usages(function);
    for block in &mut function.blocks {
        block.statements.retain(|statement| {
            let is_cast = matches!(statement.op, Op::Copy | Op::Address(Access::Offset(0)));
            let only_marked = |&result: &VariableId| {
                usages[result] == Usage::Unused && marked.binary_search(&result).is_ok()
            };
            let dropped = statement.results.first().filter(|&result| is_cast && only_marked(result));
            dropped.inspect(|&&result| fates[result] = Fate::Dropped).is_none()
        });
    }
}

fn usages(function: &Function) -> IndexVec<VariableId, Usage> {
    let mut usages = index_vec![Usage::Unused; function.variables.len()];
    for statement in function.statements() {
        for (position, operand) in statement.operands.iter().enumerate() {
            let Some(usage) = operand.variable().map(|id| &mut usages[id]) else { continue };
            let this = match statement.op {
                _ if position > 0 || statement.is_volatile => Usage::Other,
                Op::Load(Access::Direct) => Usage::Accessed(function.variables[statement.results[0]].ty),
                Op::Store(Access::Direct) => Usage::Accessed(function.type_of(statement.operands[1])),
                _ => Usage::Other,
            };
            *usage = if *usage == Usage::Unused || *usage == this { this } else { Usage::Other };
        }
    }
    usages
}

/// Says whether the statement is kept.
fn rewrite(statement: &mut Statement, fates: &IndexVec<VariableId, Fate>) -> bool {
    let promoted = statement
        .operands
        .first()
        .and_then(|first| first.variable())
        .filter(|&id| matches!(fates[id], Fate::Promoted));
    match (&statement.op, promoted) {
        (Op::Alloca, _) if !matches!(fates[statement.results[0]], Fate::Stays) => return false,
        (Op::Load(_), Some(_)) => statement.op = Op::Copy,
        (Op::Store(_), Some(variable)) => {
            statement.op = Op::Copy;
            statement.operands.remove(0);
            statement.results.push(variable);
        }
        _ => {}
    }
    for operand in &mut statement.operands {
        if let Some(Fate::Replaced(address)) = operand.variable().map(|id| fates[id]) {
            *operand = address;
        }
    }
    true
}
