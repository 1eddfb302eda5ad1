//! Writes the rules as one invocation of Ascent's macro, and the function that runs it.

use std::fmt::Write;

use itertools::Itertools;

use super::Target;
use super::module::Module;
use super::rule::RuleWriter;
use crate::datalog::value::functor::Functor;

pub fn write(module: &mut Module) {
    let is_parallel = module.translation.target == Target::AscentPar;
    let name = if is_parallel { "ascent_par" } else { "ascent" };
    let mut code = format!("ascent::{name}! {{\n    struct Rules;\n\n");
    for id in module.needed() {
        let keeps = module.lowered.relations[id].keeps;
        let mut types = module.types(id).map(str::to_owned).collect_vec();
        if let (Some(Functor::Min), Some(last)) = (keeps, types.last_mut()) {
            *last = format!("Dual<{last}>");
        }
        let keyword = if keeps.is_some() { "lattice" } else { "relation" };
        _ = writeln!(code, "    {keyword} {}({});", module.relation_names[id], types.join(", "));
    }
    let rules = &module.lowered.rules;
    code += &RuleWriter::new(module).write_all(rules);
    module.items.push(code + "}");

    let mut statements = String::from("    let mut rules = Rules::default();\n");
    for id in module.needed() {
        if let Some(source) = module.lowered.relations[id].given {
            let tuples = module.given_tuples(source);
            _ = writeln!(statements, "    rules.{} = {tuples}.collect();", module.relation_names[id]);
        }
    }
    statements += "    rules.run();\n";
    let conversion = if is_parallel { ".into_iter().collect()" } else { "" };
    module.add_run(&statements, |field| format!("rules.{field}{conversion}"));
}
