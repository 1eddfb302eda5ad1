//! Rewrites rules into the subset that Ascent and crepe can express, and reports what does not fit. An aggregate in
//! that subset ranges over a single atom, so a larger body is moved into a helper relation.

use fixedbitset::FixedBitSet;
use index_vec::IndexVec;
use itertools::Itertools;

use super::{Target, Translation};
use crate::datalog::io::{Channel, Encoding};
use crate::datalog::program::grounding;
use crate::datalog::program::{
    Aggregate, Aggregator, Atom, Layer, Literal, Program, RelationId, Rule, Term, Variable, VariableId,
};
use crate::datalog::value::Kind;
use crate::datalog::value::functor::Functor;
use crate::datalog::value::join::Join;
use crate::diagnostic::{Diagnostic, Span};

/// The standard library hashes no longer tuple.
const MAX_COLUMNS: usize = 12;

pub struct Relation {
    pub name: String,
    pub kinds: Vec<Kind>,
    pub is_needed: bool,
    /// The program's relation whose inputs and facts it starts with.
    pub given: Option<RelationId>,
    /// If it is a lattice of Ascent's, which is always in the last column: `min` or `max`.
    pub keeps: Option<Functor>,
    pub stratum: usize,
}

/// The program's relations keep their ids.
pub struct Lowered {
    pub relations: IndexVec<RelationId, Relation>,
    pub rules: Vec<Rule>,
    /// The relations that the caller can fill.
    pub inputs: Vec<RelationId>,
}

struct Lowering<'a> {
    program: &'a Program,
    translation: &'a Translation,
    lowered: Lowered,
    refusals: Vec<Diagnostic>,
}

pub fn lower(program: &Program, translation: &Translation) -> Result<Lowered, Vec<Diagnostic>> {
    let needed = program.needed_for(&translation.outputs);
    let stratum_of = program.stratum_of();
    let is_input = |&id: &RelationId| {
        needed[id]
            && (!program.relations[id].inputs.is_empty()
                || translation.more_inputs.iter().any(|&(other, _)| other == id))
    };
    let inputs: Vec<RelationId> = program.relations.indices().filter(is_input).collect();
    let relations = program.relations.iter_enumerated().map(|(id, declaration)| Relation {
        name: declaration.name.clone(),
        kinds: declaration.columns.iter().map(|column| column.kind).collect(),
        is_needed: needed[id],
        given: (inputs.contains(&id) || !declaration.facts.is_empty()).then_some(id),
        keeps: None,
        stratum: stratum_of[id],
    });
    let lowered = Lowered { relations: relations.collect(), rules: Vec::new(), inputs };
    let mut lowering = Lowering { program, translation, lowered, refusals: Vec::new() };
    let ids: Vec<RelationId> = program.relations.indices().filter(|&id| needed[id]).collect();
    for &id in &ids {
        program.relations[id].rules.iter().for_each(|&rule| lowering.rule(Rule::clone(&program.rules[rule])));
    }
    ids.into_iter().for_each(|id| lowering.relation(id));
    if lowering.refusals.is_empty() { Ok(lowering.lowered) } else { Err(lowering.refusals) }
}

impl Lowering<'_> {
    fn refuse(&mut self, span: Span, what: &str) {
        self.refusals
            .push(Diagnostic::error(span, format!("{} cannot express {what}", self.translation.target)));
    }

    fn helper(&mut self, of: RelationId, suffix: &str, kinds: Vec<Kind>, span: Span) -> RelationId {
        if kinds.len() > MAX_COLUMNS {
            self.refuse(span, &format!("an aggregate over more than {MAX_COLUMNS} variables"));
        }
        let name = format!("{}_{suffix}", self.lowered.relations[of].name);
        self.lowered.relations.push(Relation {
            name,
            kinds,
            is_needed: true,
            given: None,
            keeps: None,
            stratum: usize::MAX,
        })
    }

    /// Atoms are given by their relations and the numbers of their variables.
    fn add_plain_rule(
        &mut self,
        of: RelationId,
        head: (RelationId, &[usize]),
        body: &[(RelationId, &[usize])],
    ) {
        let declaration = &self.program.relations[of];
        let atom = |&(relation, variables): &(RelationId, &[usize])| Atom {
            relation,
            terms: variables.iter().map(|&number| Term::Variable(VariableId::new(number))).collect(),
            span: declaration.span,
        };
        let columns = declaration.columns.iter().chain(declaration.columns.first());
        let variables = columns
            .map(|column| Variable {
                name: column.name.as_str().into(),
                kind: column.kind,
                span: declaration.span,
            })
            .collect();
        self.lowered.rules.push(Rule {
            layer: Layer::User,
            head: atom(&head),
            body: body.iter().map(atom).map(Literal::Atom).collect(),
            variables,
            removes: false,
        });
    }

    fn relation(&mut self, id: RelationId) {
        let declaration = &self.program.relations[id];
        let upkeep = &declaration.upkeep;
        let span = declaration.span;
        let arity = declaration.columns.len();
        let extreme = match upkeep.joins[..] {
            [(column, join)]
                if let Join::Functor(
                    extreme @ (Functor::Min | Functor::Max),
                    Kind::Number | Kind::Unsigned,
                ) = self.program.context.joins[join] =>
            {
                Some((column, extreme))
            }
            _ => None,
        };
        let unsupported = [
            (!upkeep.choice_domains.is_empty(), "`choice-domain`"),
            (upkeep.has_subsumption, "subsumption"),
            (upkeep.size_limit.is_some(), "`.limitsize`"),
            (declaration.history_of.is_some(), "`debug_delta`"),
            (arity > MAX_COLUMNS, "a relation of more than 12 columns"),
            (!upkeep.joins.is_empty() && self.translation.target == Target::Crepe, "a lattice column"),
            (
                !upkeep.joins.is_empty() && extreme.is_none(),
                "a lattice, other than one `min` or `max` of whole numbers",
            ),
        ];
        unsupported
            .into_iter()
            .filter(|&(applies, _)| applies)
            .take(1)
            .for_each(|(_, what)| self.refuse(span, what));
        let own_outputs = declaration.outputs.iter().filter(|output| output.layer == Layer::User);
        declaration
            .inputs
            .iter()
            .chain(own_outputs)
            .filter(|_| self.translation.has_main)
            .for_each(|channel| self.channel(channel, id));

        let (all, kinds): (Vec<usize>, _) = ((0..arity).collect(), self.lowered.relations[id].kinds.clone());
        if upkeep.is_equivalence {
            self.add_plain_rule(id, (id, &[1, 0]), &[(id, &[0, 1])]);
            self.add_plain_rule(id, (id, &[0, 2]), &[(id, &[0, 1]), (id, &[1, 2])]);
        }
        // crepe's inputs have no rules and are no outputs.
        let is_derived =
            !declaration.rules.is_empty() || upkeep.is_needed() || self.translation.outputs.contains(&id);
        if (extreme.is_some() || self.translation.target == Target::Crepe && is_derived)
            && self.lowered.relations[id].given.is_some()
        {
            let given = self.helper(id, "given", kinds, span);
            self.lowered.relations[given].given = self.lowered.relations[id].given.take();
            self.add_plain_rule(id, (id, &all), &[(given, &all)]);
        }
        if let Some((column, extreme)) = extreme {
            self.lattice(id, column, extreme);
        }
    }

    /// The rules of the stratum work on a lattice, and later ones on a plain copy of it.
    fn lattice(&mut self, id: RelationId, column: usize, extreme: Functor) {
        let mut kinds = self.lowered.relations[id].kinds.clone();
        let stratum = self.lowered.relations[id].stratum;
        kinds[column..].rotate_left(1);
        let (all, mut moved): (Vec<usize>, Vec<usize>) =
            ((0..kinds.len()).collect(), (0..kinds.len()).collect());
        moved[column..].rotate_left(1);
        let lattice = self.helper(id, "best", kinds, self.program.relations[id].span);
        let Lowered { relations, rules, .. } = &mut self.lowered;
        (relations[lattice].keeps, relations[lattice].stratum) = (Some(extreme), stratum);
        for rule in rules.iter_mut().filter(|rule| relations[rule.head.relation].stratum == stratum) {
            let atoms = rule
                .body
                .iter_mut()
                .filter_map(|literal| if let Literal::Atom(atom) = literal { Some(atom) } else { None });
            for atom in atoms.chain([&mut rule.head]).filter(|atom| atom.relation == id) {
                atom.relation = lattice;
                atom.terms[column..].rotate_left(1);
            }
        }
        relations[id].stratum = usize::MAX;
        self.add_plain_rule(id, (id, &all), &[(lattice, &moved)]);
    }

    fn channel(&mut self, channel: &Channel, id: RelationId) {
        let has_records =
            self.lowered.relations[id].kinds.iter().any(|kind| matches!(kind, Kind::Compound(_)));
        let what = match channel.encoding {
            Encoding::Json { .. } => "JSON",
            Encoding::Sqlite => "SQLite",
            Encoding::Size => "`IO=stdoutprintsize`",
            Encoding::Delimited if channel.is_compressed => "`compress`",
            Encoding::Delimited if channel.format.rfc4180 && has_records => "records with `rfc4180`",
            Encoding::Delimited => return,
        };
        let error = Diagnostic::error(channel.span, format!("the generated `main` does not support {what}"));
        self.refusals.push(error.help("drop `--main`, and hand the tuples to `run` yourself"));
    }

    fn rule(&mut self, mut rule: Rule) {
        let is_aggregate = |literal: &Literal| matches!(literal, Literal::Aggregate(_));
        let (mut waiting, plain): (Vec<_>, Vec<_>) =
            std::mem::take(&mut rule.body).into_iter().partition(is_aggregate);
        rule.body = plain;
        while !waiting.is_empty() {
            let mut bound = FixedBitSet::new();
            grounding::spread(&rule.body, &mut bound);
            let next = waiting
                .iter()
                .position(|literal| literal.is_ready(|variable| bound.contains(variable.index())))
                .unwrap_or(0);
            let Literal::Aggregate(aggregate) = waiting.remove(next) else {
                unreachable!("only aggregates wait")
            };
            let lowered = self.aggregate(&rule, aggregate);
            rule.body.push(lowered);
        }
        for literal in &rule.body {
            match literal {
                Literal::Apply(apply) => {
                    let what = match (apply.functor, apply.kind) {
                        (Functor::Autoinc, _) => "`autoinc()`",
                        (Functor::Round, _) => "`recursive_iteration_cnt()`",
                        (Functor::Join(_), _) => "a lattice's `Glb`",
                        (Functor::Ord, Kind::Symbol | Kind::Compound(_)) => "`ord` of a symbol or a record",
                        (Functor::Cast(Kind::Symbol | Kind::Compound(_)), _)
                        | (Functor::Cast(_), Kind::Symbol | Kind::Compound(_)) => {
                            "a cast between a number and a symbol or a record"
                        }
                        (Functor::External(_), _) if self.translation.has_main => {
                            "a `.functor` together with `--main`"
                        }
                        _ => continue,
                    };
                    self.refuse(apply.span, what);
                }
                Literal::Record(record) if record.compound.is_none() => {
                    self.refuse(rule.head.span, "a record that has no declared type")
                }
                _ => {}
            }
        }
        self.lowered.rules.push(rule);
    }

    fn aggregate(&mut self, rule: &Rule, aggregate: Aggregate) -> Literal {
        let span = aggregate.span;
        let is_negation = aggregate.aggregator == Aggregator::Any;
        if let Aggregator::External(_) = aggregate.aggregator {
            self.refuse(span, "an `@@` aggregate");
        }
        let given: Vec<VariableId> =
            aggregate.given.iter().filter_map(|term| term.variable()).unique().collect();
        if let ([Literal::Atom(atom)], None, false) =
            (&aggregate.body[..], &aggregate.distinct_by, is_negation)
            && aggregate.body[0].variables().filter(|variable| !given.contains(variable)).all_unique()
            && (aggregate.target == Term::Any
                || aggregate
                    .target
                    .variable()
                    .is_some_and(|target| !given.contains(&target) && atom.terms.contains(&aggregate.target)))
        {
            return Literal::Aggregate(aggregate);
        }

        let gives_many = |literal: &&Literal| {
            matches!(literal, Literal::Atom(_))
                || matches!(literal, Literal::Apply(apply) if apply.functor == Functor::Range)
        };
        let telling: Vec<Term> = match &aggregate.distinct_by {
            Some(terms) => terms.clone(),
            None => aggregate
                .body
                .iter()
                .filter(|_| aggregate.aggregator.counts_repeats())
                .filter(gives_many)
                .flat_map(Literal::terms)
                .collect(),
        };
        let own = telling
            .into_iter()
            .filter_map(Term::variable)
            .filter(|&variable| !given.contains(&variable) && aggregate.target != Term::Variable(variable));
        let columns: Vec<VariableId> = given.iter().copied().chain(own.unique()).collect();
        let has_target = aggregate.target != Term::Any;
        let kinds = columns
            .iter()
            .map(|&variable| rule.variables[variable].kind)
            .chain(has_target.then_some(aggregate.kind));
        let relation = self.helper(
            rule.head.relation,
            if is_negation { "unless" } else { "solutions" },
            kinds.collect(),
            span,
        );
        let head = Atom {
            relation,
            terms: columns
                .iter()
                .copied()
                .map(Term::Variable)
                .chain(has_target.then_some(aggregate.target))
                .collect(),
            span,
        };

        let mut body = aggregate.body.clone();
        let mut bound = FixedBitSet::new();
        grounding::spread(&body, &mut bound);
        if !given.iter().all(|variable| bound.contains(variable.index())) {
            let Some(asked) = self.asked(rule, &given, aggregate.result, span) else {
                return Literal::Aggregate(aggregate);
            };
            body.insert(0, Literal::Atom(asked));
        }
        self.rule(Rule { head: head.clone(), body, ..rule.clone() });

        // Any variable of its own will do to name the target's column.
        let mut read = head;
        read.terms[given.len()..].fill(Term::Any);
        if is_negation {
            return Literal::Negation(read);
        }
        let target = if has_target { Term::Variable(rule.variables.next_idx()) } else { Term::Any };
        read.terms.last_mut().filter(|_| has_target).into_iter().for_each(|last| *last = target);
        Literal::Aggregate(Aggregate {
            target,
            body: vec![Literal::Atom(read)],
            distinct_by: None,
            ..aggregate
        })
    }

    /// A relation of at least the values for which a rule asks an aggregate. It must be finished before the rule runs.
    fn asked(&mut self, rule: &Rule, given: &[VariableId], result: Term, span: Span) -> Option<Atom> {
        let stratum_of = |relation: RelationId| self.lowered.relations[relation].stratum;
        let stratum = Some(stratum_of(rule.head.relation)).filter(|&stratum| stratum != usize::MAX);
        let mut finished: Vec<&Literal> = rule.body.iter().filter(|literal| !matches!(literal, Literal::Atom(atom) if Some(stratum_of(atom.relation)) == stratum)).collect();
        let grounds = |literals: &[&Literal]| {
            let mut bound = FixedBitSet::new();
            grounding::spread(literals.iter().copied(), &mut bound);
            given.iter().all(|variable| bound.contains(variable.index())).then_some(bound)
        };
        // What waits for the result would only multiply the work.
        let earlier = finished
            .iter()
            .copied()
            .filter(|literal| literal.variables().all(|variable| Term::Variable(variable) != result))
            .collect_vec();
        if grounds(&earlier).is_some() {
            finished = earlier;
        }
        let Some(bound) = grounds(&finished) else {
            self.refuse(span, "an aggregate or a negated `inline` atom that only tests a value which comes from the rule's own recursion");
            return None;
        };
        finished.retain(|literal| literal.is_ready(|variable| bound.contains(variable.index())));
        let mut connected = given.to_vec();
        let mut body = Vec::new();
        while let Some(position) = finished
            .iter()
            .position(|literal| literal.variables().any(|variable| connected.contains(&variable)))
        {
            connected.extend(finished[position].variables());
            body.push(finished.remove(position).clone());
        }
        let relation = self.helper(
            rule.head.relation,
            "asks",
            given.iter().map(|&variable| rule.variables[variable].kind).collect(),
            span,
        );
        let head = Atom { relation, terms: given.iter().copied().map(Term::Variable).collect(), span };
        self.lowered.rules.push(Rule { head: head.clone(), body, ..rule.clone() });
        Some(head)
    }
}
