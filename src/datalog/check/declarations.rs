//! Checks `.functor` and `.decl`, and directives such as `.input` that apply to a relation.

use super::names::Names;
use super::types::TypeId;
use super::{Checker, Details, MAX_COLUMNS};
use crate::datalog::external::External;
use crate::datalog::io::Channel;
use crate::datalog::program::{Declaration, Layer, RelationId, Upkeep};
use crate::datalog::syntax::ast::{self, DirectiveKind, Item, Merge, Qualifier};
use crate::datalog::value::join::Join;
use crate::datalog::value::{Column, Kind};
use crate::diagnostic::Diagnostic;

type Checked = Result<(), Box<Diagnostic>>;

impl Checker<'_> {
    /// Each sort comes after those that it can refer to.
    pub(super) fn declare_all(&mut self, items: &[(Layer, Item)]) {
        for stage in 0..5 {
            for (layer, item) in items {
                let checked = match (stage, item) {
                    (0, Item::Functor(functor)) => self.declare_functor(*layer, functor),
                    (1, Item::Lattice(lattice)) => self.declare_lattice(*layer, lattice),
                    (2, Item::Relation(relation)) if relation.history_of.is_none() => {
                        self.declare_relation(*layer, relation)
                    }
                    (3, Item::Relation(relation)) if let Some(source) = &relation.history_of => {
                        self.declare_history(*layer, relation, source)
                    }
                    (4, Item::Directive(directive)) => self.direct(*layer, directive),
                    _ => Ok(()),
                };
                self.report(checked);
            }
        }
    }

    fn column(&mut self, layer: Layer, name: &str, type_name: &ast::Name) -> (Column, Option<TypeId>) {
        let id = self.report(self.types.find(layer, type_name)).flatten();
        (self.types.column(name, type_name, id), id)
    }

    fn declare_functor(&mut self, layer: Layer, functor: &ast::FunctorDeclaration) -> Checked {
        self.functor_names.declare(layer, &functor.name, self.context.externals.next_idx())?;
        let parameters =
            functor.parameters.iter().map(|parameter| (parameter.name.text.as_str(), &parameter.type_name));
        let (mut parameters, types): (Vec<_>, Vec<_>) = parameters
            .chain([("its result", &functor.result)])
            .map(|(name, type_name)| {
                let (column, id) = self.column(layer, name, type_name);
                if matches!(column.kind, Kind::Compound(_)) && !functor.is_stateful {
                    self.diagnostics.push(Diagnostic::error(
                        type_name.span,
                        "only a `stateful` functor can take or give records",
                    ));
                }
                (column, id)
            })
            .unzip();
        self.functor_types.push(types);
        self.context.externals.push(External {
            name: functor.name.text.clone(),
            span: functor.name.span,
            layer,
            result: parameters.pop().expect("the result is last"),
            parameters,
            is_stateful: functor.is_stateful,
            is_used: false,
            code: None,
        });
        Ok(())
    }

    fn add_relation(
        &mut self,
        layer: Layer,
        written: &ast::RelationDeclaration,
        columns: Vec<Column>,
        column_types: Vec<Option<TypeId>>,
    ) -> Result<RelationId, Box<Diagnostic>> {
        let name = &written.name;
        let visibility = self.names.visibility(layer, written);
        self.names.declare(layer, name, visibility, self.relations.next_idx())?;
        if let Some(type_span) = self.types.declared_at(layer, &name.text) {
            let error = Diagnostic::error(name.span, format!("`{}` is also the name of a type", name.text));
            self.diagnostics.push(error.related(type_span, "declared here"));
        }
        self.details.push(Details {
            column_types,
            is_inline: false,
            is_open: false,
            lattice_columns: Vec::new(),
        });
        Ok(self.relations.push(Declaration {
            name: name.text.clone(),
            layer,
            visibility,
            span: name.span,
            columns,
            inputs: Vec::new(),
            outputs: Vec::new(),
            prints_size: false,
            facts: Vec::new(),
            rules: Vec::new(),
            upkeep: Upkeep::default(),
            history_of: None,
            is_inlined_away: false,
            demand: Default::default(),
        }))
    }

    fn declare_relation(&mut self, layer: Layer, written: &ast::RelationDeclaration) -> Checked {
        let ast::RelationDeclaration { name, attributes, qualifiers, .. } = written;
        let (columns, types) = attributes
            .iter()
            .map(|attribute| self.column(layer, &attribute.name.text, &attribute.type_name))
            .unzip();
        let id = self.add_relation(layer, written, columns, types)?;
        let mut positions = Names::new("column");
        for (position, attribute) in attributes.iter().enumerate() {
            self.report(positions.declare(layer, &attribute.name, position));
            let merged = self.declare_merge(id, position, attribute);
            self.report(merged);
        }
        for domain in &written.choice_domains {
            let columns = domain.iter().filter_map(|key| self.report(positions.find(layer, key))).collect();
            self.relations[id].upkeep.choice_domains.push(columns);
        }

        let has = |qualifier| qualifiers.contains(&qualifier);
        let is_excluded = |(key, names): &(String, String)| {
            key == "inline-exclude" && names.split(',').any(|each| each.trim() == name.text)
        };
        self.details[id].is_inline =
            has(Qualifier::Inline) && !has(Qualifier::NoInline) && !self.pragmas.iter().any(is_excluded);
        self.details[id].is_open = has(Qualifier::Overridable);
        let upkeep = &mut self.relations[id].upkeep;
        upkeep.is_equivalence = has(Qualifier::Eqrel);
        let manners = [upkeep.is_equivalence, !upkeep.choice_domains.is_empty(), !upkeep.joins.is_empty()];
        let cause = match &attributes[..] {
            _ if attributes.len() > MAX_COLUMNS => {
                format!("this relation has more than the limit of {MAX_COLUMNS} columns")
            }
            _ if manners.iter().filter(|&&has| has).count() > 1 => {
                "a relation can have only one of `eqrel`, `choice-domain` and lattice columns".into()
            }
            [] if has(Qualifier::BtreeDelete) => "a relation without columns cannot be `btree_delete`".into(),
            [left, right] if left.type_name.text == right.type_name.text => return Ok(()),
            _ if has(Qualifier::Eqrel) => "an `eqrel` relation has two columns of one type".into(),
            _ => return Ok(()),
        };
        Err(Diagnostic::error(name.span, cause).into())
    }

    fn declare_merge(&mut self, id: RelationId, position: usize, attribute: &ast::Attribute) -> Checked {
        let (Some(merge), Some(ty)) = (attribute.merge, self.details[id].column_types[position]) else {
            return Ok(());
        };
        let (kind, ast::Name { text, span }) = (self.types.kind(ty), &attribute.type_name);
        let join = match merge {
            Merge::Extreme(functor) if matches!(kind, Kind::Compound(_)) => {
                return Err(Diagnostic::error(
                    *span,
                    format!("records have no order, so this column cannot be `{functor}`"),
                )
                .into());
            }
            Merge::Extreme(functor) => self.context.joins.push(Join::Functor(functor, kind)),
            Merge::Lattice => {
                let missing = || Diagnostic::error(*span, format!("the type `{text}` has no `.lattice`"));
                let Some(lattice) = *self.lattices.get(&ty).ok_or_else(missing)? else { return Ok(()) };
                self.details[id].lattice_columns.push((position, lattice));
                lattice.upper
            }
        };
        self.relations[id].upkeep.joins.push((position, join));
        Ok(())
    }

    fn declare_history(
        &mut self,
        layer: Layer,
        written: &ast::RelationDeclaration,
        source: &ast::Name,
    ) -> Checked {
        let id = self.names.find(layer, source, &self.relations)?;
        self.check_ownership(layer, id, source)?;
        let (round, round_type) =
            self.column(layer, "iteration", &ast::Name { text: "unsigned".into(), span: source.span });
        let columns = self.relations[id].columns.iter().cloned().chain([round]).collect();
        let types = self.details[id].column_types.iter().copied().chain([round_type]).collect();
        let history = self.add_relation(layer, written, columns, types)?;
        self.relations[history].history_of = Some(id);
        self.relations[id].upkeep.histories.push(history);
        Ok(())
    }

    fn direct(&mut self, layer: Layer, directive: &ast::Directive) -> Checked {
        let ast::Directive { kind, relation: name, options } = directive;
        let id = self.names.find(layer, name, &self.relations)?;
        if matches!(kind, DirectiveKind::Input | DirectiveKind::LimitSize) {
            self.check_ownership(layer, id, name)?;
        }
        let relation = &mut self.relations[id];
        if self.details[id].is_inline {
            let error = Diagnostic::error(
                relation.span,
                format!("`{}` is `inline`, so it cannot have an `.{kind}`", name.text),
            );
            return Err(error.related(name.span, "which it has here").into());
        }
        let is_repeated = match kind {
            DirectiveKind::Input | DirectiveKind::Output => {
                let channel = Channel::new(directive, layer, relation.columns.len(), &mut self.diagnostics)?;
                if *kind == DirectiveKind::Input { &mut relation.inputs } else { &mut relation.outputs }
                    .push(channel);
                false
            }
            DirectiveKind::PrintSize => std::mem::replace(&mut relation.prints_size, true),
            DirectiveKind::LimitSize => {
                let limit =
                    options.iter().find(|(key, _)| key.text == "n").and_then(|(_, value)| value.parse().ok());
                let limit = limit.ok_or_else(|| {
                    Diagnostic::error(name.span, "`.limitsize` needs a size, as in `(n=1000)`")
                })?;
                relation.upkeep.size_limit.replace(limit).is_some()
            }
        };
        if is_repeated {
            Err(Diagnostic::error(name.span, format!("`{}` has a `.{kind}` already", name.text)).into())
        } else {
            Ok(())
        }
    }

    /// Adding to a relation of the library would change its analyses behind the user's back, unless it is there for that.
    pub(super) fn check_ownership(&self, layer: Layer, id: RelationId, name: &ast::Name) -> Checked {
        if self.relations[id].layer == layer || self.details[id].is_open {
            return Ok(());
        }
        let cause = format!("`{}` comes with taclog, and a rule file cannot add to it", name.text);
        let help = "declare a relation of your own with `.decl`; it may have the same name";
        Err(Diagnostic::error(name.span, cause).help(help).into())
    }
}
