//! Warns about rules that are valid but most likely a mistake.

use index_vec::IndexVec;
use itertools::Itertools;

use crate::datalog::program::{Layer, Literal, Program, QUESTION, RelationId, RuleId};
use crate::datalog::syntax::ast::Clause;
use crate::datalog::syntax::walk::listing_variables;
use crate::diagnostic::{Diagnostic, SourceId};

pub fn single_variables(clause: &Clause, diagnostics: &mut Vec<Diagnostic>) {
    let mut uses = Vec::new();
    clause.walk(&mut listing_variables(&mut uses));
    let counts = uses.iter().filter_map(|each| each.variable()).counts();
    for (name, span) in uses.iter().filter_map(|each| Some((each.variable()?, each.span))) {
        if counts[name] == 1 && !name.starts_with('_') {
            let warning = Diagnostic::warning(span, format!("the variable `{name}` is used only once"));
            let others = counts.keys().copied().filter(|&other| other != name);
            diagnostics.push(
                warning.help(format!("if that is meant, write `_` or `_{name}`")).suggest(name, others),
            );
        }
    }
}

/// Those that have no rule at all, and recursive ones that nothing starts off. Relations that are empty
/// because of these are not named again.
pub fn unfillable_relations(
    program: &Program,
    library_files: &[SourceId],
    diagnostics: &mut Vec<Diagnostic>,
) {
    let has_own_tuples = |id: RelationId| {
        let relation = &program.relations[id];
        !relation.inputs.is_empty()
            || !relation.facts.is_empty()
            || relation.history_of.is_some()
            || relation.is_inlined_away
    };
    let mut can_fill: IndexVec<RelationId, bool> = program.relations.indices().map(has_own_tuples).collect();
    let suppressed: Vec<&str> =
        program.pragma("suppress-warnings").unwrap_or("").split(',').map(str::trim).collect();
    for stratum in &program.strata {
        let can_fire = |rule: RuleId, can_fill: &IndexVec<RelationId, bool>| {
            let rule = &program.rules[rule];
            !rule.removes
                && rule
                    .body
                    .iter()
                    .all(|literal| !matches!(literal, Literal::Atom(atom) if !can_fill[atom.relation]))
        };
        let mut grew = true;
        while std::mem::take(&mut grew) {
            for &id in &stratum.relations {
                if !can_fill[id] && program.relations[id].rules.iter().any(|&rule| can_fire(rule, &can_fill))
                {
                    (can_fill[id], grew) = (true, true);
                }
            }
        }
        for &id in &stratum.relations {
            let relation = &program.relations[id];
            if std::mem::replace(&mut can_fill[id], true)
                || relation.layer == Layer::Library
                || relation.name == QUESTION
                || library_files.contains(&relation.span.source)
                || suppressed.iter().any(|&name| name == "*" || name == relation.name)
            {
                continue;
            }
            let why = if relation.rules.is_empty() {
                "has no rule, fact or `.input`"
            } else {
                "has only rules that need a tuple of it first"
            };
            let warning =
                Diagnostic::warning(relation.span, format!("`{}` {why}, so it stays empty", relation.name));
            diagnostics.push(match program.relation_in(Layer::Library, &relation.name) {
                Some(hidden) if program.is_public(hidden) => {
                    warning.help("this hides taclog's relation of that name; to use that, drop the `.decl`")
                }
                _ => warning,
            });
        }
    }
}
