//! Which rows are about one function, going by the ids in them.

use itertools::Itertools;

use super::catalog;
use crate::datalog::value::{Kind, Value};
use crate::datalog::{Database, Program, RelationId};
use crate::diagnostic::Result;
use crate::facts::Fact;
use crate::ir::functions_called;

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Nobody,
    Chosen,
    OtherFunction,
    /// A block, statement, variable or slot of another function.
    OtherPart,
}

/// By symbol.
pub struct Scope(Vec<Owner>);

impl Scope {
    /// Of the functions that have this name or this id.
    pub fn of(database: &Database, name: &str) -> Result<Scope> {
        let symbols = database.symbols();
        let relation = |fact: Fact| fact.relation(database.program);
        let mut owners = vec![Owner::Nobody; symbols.len()];
        let mut functions = Vec::new();
        database.for_each(relation(Fact::Function), |tuple| functions.push([tuple[0], tuple[1]]));
        let names = functions.iter().map(|function| function.map(|symbol| symbols.get(symbol))).collect_vec();
        for ([id, _], is_chosen) in functions.iter().zip(functions_called(name, &names)?) {
            owners[*id as usize] = if is_chosen { Owner::Chosen } else { Owner::OtherFunction };
        }
        for fact in [Fact::Block, Fact::Statement, Fact::Variable, Fact::Slot] {
            database.for_each(relation(fact), |tuple| {
                owners[tuple[0] as usize] =
                    if owners[tuple[1] as usize] == Owner::Chosen { Owner::Chosen } else { Owner::OtherPart };
            });
        }
        Ok(Scope(owners))
    }

    /// Drops the rows that name other functions' parts and nothing of the chosen one. Unless
    /// `keeps_context`, those that name only other functions go too.
    pub fn narrow(&self, database: &mut Database, relation: RelationId, keeps_context: bool) {
        let rules = database.program;
        // In a fact, a plain symbol is a name, which may by chance be a function's too.
        let is_fact = !rules.has_rules(relation) && rules.name_of(relation).parse::<Fact>().is_ok();
        let may_be_id = |column: &crate::datalog::value::Column| {
            column.kind == Kind::Symbol && !(is_fact && column.type_name == "symbol")
        };
        let columns: Vec<usize> = rules.columns_of(relation).iter().positions(may_be_id).collect();
        database.retain(relation, |tuple: &[Value]| {
            let has =
                |owner| columns.iter().any(|&column| self.0.get(tuple[column] as usize) == Some(&owner));
            if is_fact && has(Owner::OtherPart) {
                false
            } else {
                has(Owner::Chosen) || !has(Owner::OtherPart) && (keeps_context || !has(Owner::OtherFunction))
            }
        });
    }
}

/// Whether the rows of these relations about one function follow from the facts of that function alone.
pub fn is_intraprocedural(rules: &Program, wanted: &[RelationId]) -> bool {
    let needed = rules.needed_for(wanted);
    let mut others = catalog::all().filter(|file| !file.is_intraprocedural());
    !others.any(|file| file.relations(rules).into_iter().any(|id| needed[id] && rules.has_rules(id)))
}
