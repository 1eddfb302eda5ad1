//! Writes one lowered rule in the syntax of Ascent or of crepe.

use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::expression::{Speller, application, receiver};
use super::lower::Lowered;
use super::module::Module;
use super::names::{Case, Names};
use super::{Target, order};
use crate::datalog::program::{
    Aggregate, Aggregator, Apply, Atom, Compare, Comparison, Literal, Record, RelationId, Rule, Term,
    VariableId,
};
use crate::datalog::value::functor::{Functor, Slot};
use crate::datalog::value::{CompoundForm, Kind};

pub struct RuleWriter<'a, 'c> {
    target: Target,
    lowered: &'a Lowered,
    relation_names: &'a IndexVec<RelationId, String>,
    speller: &'a mut Speller<'c>,
    /// For crepe: each aggregate so far, with the name of the relation through which its rule gets the results.
    pub lookups: Vec<(String, Aggregate)>,
}

pub fn aggregated_atom(aggregate: &Aggregate) -> &Atom {
    let [Literal::Atom(atom)] = &aggregate.body[..] else { unreachable!("a lowered aggregate has one atom") };
    atom
}

/// Of the first `arity` columns of the aggregated atom, those whose value is known before it is aggregated.
pub fn key_columns(aggregate: &Aggregate, arity: usize) -> Vec<usize> {
    let is_known = |term: &Term| {
        matches!(term, Term::Constant(_)) || term.variable().is_some() && aggregate.given.contains(term)
    };
    aggregated_atom(aggregate).terms[..arity].iter().positions(is_known).collect()
}

pub fn result_kind(aggregate: &Aggregate) -> Kind {
    if aggregate.aggregator == Aggregator::Mean { Kind::Float } else { aggregate.kind }
}

/// The variables that have a value so far: each one's name, and whether it is a reference.
struct Body<'w, 'a, 'c> {
    writer: &'w mut RuleWriter<'a, 'c>,
    rule: &'w Rule,
    bound: FxHashMap<VariableId, (String, bool)>,
    names: Names,
    parts: Vec<String>,
    /// What must hold after the part that is being written.
    tests: Vec<String>,
}

impl<'a, 'c> RuleWriter<'a, 'c> {
    pub fn new(module: &'a mut Module<'c>) -> Self {
        RuleWriter {
            target: module.translation.target,
            lowered: module.lowered,
            relation_names: &module.relation_names,
            speller: &mut module.speller,
            lookups: Vec::new(),
        }
    }

    /// The rules, with a blank line before those of each relation.
    pub fn write_all<'r>(&mut self, rules: impl IntoIterator<Item = &'r Rule>) -> String {
        let mut text = String::new();
        for (_, rules) in &rules.into_iter().chunk_by(|rule| rule.head.relation) {
            text.push('\n');
            text.extend(rules.map(|rule| self.write(rule) + "\n"));
        }
        text
    }

    fn write(&mut self, rule: &Rule) -> String {
        let relations = &self.lowered.relations;
        let arrow = if self.target == Target::Crepe { "<-" } else { "<--" };
        let stratum = Some(relations[rule.head.relation].stratum).filter(|&stratum| stratum != usize::MAX);
        let mut body = Body {
            writer: self,
            rule,
            bound: FxHashMap::default(),
            names: Names::default(),
            parts: Vec::new(),
            tests: Vec::new(),
        };
        order::body(rule, |relation| Some(relations[relation].stratum) == stratum)
            .into_iter()
            .for_each(|literal| body.literal(literal));
        let head = body.head();
        match format!("    {head} {arrow} {};", body.parts.join(", ")) {
            _ if body.parts.is_empty() => format!("    {head};"),
            line if line.len() <= 100 => line,
            _ => format!("    {head} {arrow}\n        {};", body.parts.join(",\n        ")),
        }
    }
}

impl Body<'_, '_, '_> {
    fn is_ascent(&self) -> bool {
        self.writer.target != Target::Crepe
    }

    fn unbound(&self, term: Term) -> Option<VariableId> {
        term.variable().filter(|variable| !self.bound.contains_key(variable))
    }

    fn bind(&mut self, variable: VariableId, is_reference: bool) -> String {
        let written =
            self.rule.variables.get(variable).map_or("", |variable| variable.name.trim_matches(['?', '_']));
        let name = self.names.fresh(if written.is_empty() { "value" } else { written }, Case::Snake);
        self.bound.insert(variable, (name.clone(), is_reference));
        name
    }

    fn value(&mut self, term: Term, kind: Kind) -> String {
        match term {
            Term::Variable(variable) => {
                format!("{}{}", if self.bound[&variable].1 { "*" } else { "" }, self.bound[&variable].0)
            }
            Term::Constant(value) => self.writer.speller.constant(kind, value),
            Term::Any => "_".into(),
        }
    }

    /// Both macros take a variable as it is, reference or not.
    fn argument(&mut self, term: Term, kind: Kind) -> String {
        match term.variable() {
            Some(variable) => self.bound[&variable].0.clone(),
            None => self.value(term, kind),
        }
    }

    /// A name to put a value in. If the term has one already, the two are compared afterwards.
    fn destination(&mut self, term: Term, kind: Kind, is_reference: bool) -> String {
        if let Some(variable) = self.unbound(term) {
            return self.bind(variable, is_reference);
        }
        let name = self.names.fresh("found", Case::Snake);
        let known = self.value(term, kind);
        self.tests.push(format!("{}{name} == {known}", if is_reference { "*" } else { "" }));
        name
    }

    fn push(&mut self, part: Option<String>) {
        let is_ascent = self.is_ascent();
        let tests = self
            .tests
            .drain(..)
            .map(|test| if is_ascent { format!("if {test}") } else { format!("({test})") });
        self.parts.extend(part.into_iter().chain(tests));
    }

    fn call(&self, atom: &Atom, arguments: Vec<String>) -> String {
        format!("{}({})", self.writer.relation_names[atom.relation], arguments.join(", "))
    }

    /// A relation without columns has a term that stands for none.
    fn columns(&self, atom: &Atom) -> Vec<(Term, Kind)> {
        atom.terms
            .iter()
            .copied()
            .zip(self.writer.lowered.relations[atom.relation].kinds.iter().copied())
            .collect()
    }

    fn head(&mut self) -> String {
        let head = &self.rule.head;
        let mut arguments =
            self.columns(head).into_iter().map(|(term, kind)| self.argument(term, kind)).collect_vec();
        if self.writer.lowered.relations[head.relation].keeps == Some(Functor::Min) {
            let (term, kind) = self.columns(head).pop().expect("a lattice has a column");
            arguments.splice(arguments.len() - 1.., [format!("Dual({})", self.value(term, kind))]);
        }
        self.call(head, arguments)
    }

    fn literal(&mut self, literal: &Literal) {
        let part = match literal {
            Literal::Atom(atom) => Some(self.atom(atom)),
            Literal::Negation(atom) => {
                let arguments =
                    self.columns(atom).into_iter().map(|(term, kind)| self.argument(term, kind)).collect();
                Some(format!("!{}", self.call(atom, arguments)))
            }
            Literal::Compare(compare) => self.compare(compare),
            Literal::Apply(apply) => self.apply(apply),
            Literal::Record(record) => Some(self.record(record)),
            Literal::Aggregate(aggregate) if self.is_ascent() => Some(self.aggregate(aggregate)),
            Literal::Aggregate(aggregate) => Some(self.lookup(aggregate)),
        };
        self.push(part);
    }

    fn atom(&mut self, atom: &Atom) -> String {
        let columns = self.columns(atom);
        let keeps = self.writer.lowered.relations[atom.relation].keeps;
        let is_reference = self.is_ascent();
        let new = atom.terms.iter().map(|&term| self.unbound(term).is_some()).collect_vec();
        let argument = |(column, &(term, kind)): (usize, &(Term, Kind))| match keeps
            .filter(|_| column + 1 == columns.len())
        {
            _ if term == Term::Any => "_".into(),
            Some(Functor::Min) => format!("?Dual({})", self.destination(term, kind, true)),
            Some(_) => self.destination(term, kind, true),
            None if new[column] => self.destination(term, kind, is_reference),
            None => self.argument(term, kind),
        };
        let arguments = columns.iter().enumerate().map(argument).collect();
        self.call(atom, arguments)
    }

    fn compare(&mut self, &Compare { comparison, kind: manner, sides }: &Compare) -> Option<String> {
        let kind = sides
            .iter()
            .find_map(|side| side.variable())
            .map_or(manner, |variable| self.rule.variables[variable].kind);
        if let Some(side) = sides.iter().position(|&side| self.unbound(side).is_some()) {
            let value = self.value(sides[1 - side], kind);
            return Some(format!("let {} = {value}", self.destination(sides[side], kind, false)));
        }
        let [left, right] = sides
            .map(|side| self.value(side, kind))
            .map(|side| if manner == Kind::Float { receiver(&side, kind) + ".0" } else { side });
        self.tests.push(match sides {
            [Term::Constant(left), Term::Constant(right)] => {
                comparison.holds(manner, left, right, self.writer.speller.context).to_string()
            }
            _ if comparison == Comparison::Equal => format!("{left} == {right}"),
            _ => format!("{left} {comparison} {right}"),
        });
        None
    }

    fn apply(&mut self, &Apply { functor, kind, ref arguments, result, .. }: &Apply) -> Option<String> {
        let (value, result_kind) = if let Functor::External(id) = functor {
            let external = &self.writer.speller.context.externals[id];
            let arguments = arguments
                .iter()
                .zip(&external.parameters)
                .map(|(&term, parameter)| self.value(term, parameter.kind))
                .join(", ");
            (
                format!("super::{}({arguments})", Names::default().fresh(&external.name, Case::Snake)),
                external.result.kind,
            )
        } else {
            let signature = functor.signature();
            let kind_of = |slot| if let Slot::Fixed(fixed) = slot { fixed } else { kind };
            let slots = signature
                .arguments
                .iter()
                .chain(std::iter::repeat(&signature.arguments[signature.arguments.len() - 1]));
            let arguments = arguments
                .iter()
                .zip(slots)
                .map(|(&term, &slot)| self.value(term, kind_of(slot)))
                .collect_vec();
            (application(functor, kind, &arguments), kind_of(signature.result))
        };
        let name = self.destination(result, result_kind, false);
        Some(if functor == Functor::Range {
            self.for_each(&name, &value)
        } else {
            format!("let {name} = {value}")
        })
    }

    /// Binds a name to each of some values in turn.
    fn for_each(&mut self, name: &str, values: &str) -> String {
        if self.is_ascent() {
            return format!("for {name} in {values}");
        }
        // crepe does not count the variable of a `for` as bound, so a later atom would bind it anew.
        let each = self.names.fresh("each", Case::Snake);
        format!("for {each} in {values}, let {name} = {each}")
    }

    fn record(&mut self, record: &Record) -> String {
        let id = record.compound.expect("a record without a type is refused");
        let compound = &self.writer.speller.context.compounds[id];
        let kind = Kind::Compound(id);
        let (branch, fields) = match (compound.form, &record.fields[..]) {
            (CompoundForm::Sum, [Term::Constant(branch), fields @ ..]) => (*branch as usize, fields),
            (_, fields) => (0, fields),
        };
        let fields =
            fields.iter().copied().zip(compound.branches[branch].fields.iter().map(|field| field.kind));
        if self.unbound(record.whole).is_some() {
            let values = fields.map(|(term, kind)| self.value(term, kind)).collect_vec();
            let name = self.destination(record.whole, kind, false);
            return format!(
                "let {name} = {}::from({})",
                self.writer.speller.ty(kind),
                self.writer.speller.variant(id, branch, &values)
            );
        }
        let whole = receiver(&self.value(record.whole, kind), kind);
        let names = fields.map(|(term, kind)| self.destination(term, kind, false)).collect_vec();
        format!(
            "{}let {} = {whole}.get()",
            if self.is_ascent() { "if " } else { "" },
            self.writer.speller.variant(id, branch, &names)
        )
    }

    /// crepe gets the results of an aggregate as the one tuple of a relation, and looks up the group's.
    fn lookup(&mut self, aggregate: &Aggregate) -> String {
        let relation = self.writer.speller.names.fresh("aggregate", Case::Camel);
        let groups = self.names.fresh("groups", Case::Snake);
        let columns = self.columns(aggregated_atom(aggregate));
        let key = key_columns(aggregate, columns.len()).into_iter().map(|column| columns[column]);
        let key = Speller::tuple(key.map(|(term, kind)| self.value(term, kind)).collect_vec());
        let result = self.destination(aggregate.result, result_kind(aggregate), false);
        self.parts.push(format!("{relation}({groups})"));
        self.writer.lookups.push((relation, aggregate.clone()));
        self.for_each(&result, &format!("{groups}.get({key})"))
    }

    fn aggregate(&mut self, aggregate: &Aggregate) -> String {
        let atom = aggregated_atom(aggregate);
        let target =
            if aggregate.target == Term::Any { String::new() } else { self.names.fresh("each", Case::Snake) };
        let columns = self.columns(atom);
        let argument = |(term, kind): (Term, Kind)| match term {
            _ if term == aggregate.target && term != Term::Any => target.clone(),
            Term::Variable(_) if !aggregate.given.contains(&term) => "_".into(),
            _ => self.argument(term, kind),
        };
        let arguments = columns.into_iter().map(argument).collect();
        let result = self.destination(aggregate.result, result_kind(aggregate), false);
        format!(
            "agg {result} = (functors::{})({target}) in {}",
            aggregate.aggregator,
            self.call(atom, arguments)
        )
    }
}
