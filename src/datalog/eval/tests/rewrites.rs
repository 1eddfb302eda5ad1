//! Random programs in the forms that the rewrites look for, against the naive evaluator. Only the last relation is
//! wanted, so that the others may be shared, merged or computed in part.

use fastrand::Rng;
use itertools::Itertools;

use super::model::{self, Atom, Literal, Relation, Rule, Term, Type, Value};
use super::{naive, pools};
use crate::Source;
use crate::datalog::{Database, Keeping, Kept, Monitor, Program};

/// The arity and the level of each relation. The first few have only facts, and the very first is small.
const RELATIONS: [(usize, usize); 11] =
    [(1, 0), (2, 0), (2, 0), (3, 0), (2, 1), (2, 1), (2, 2), (1, 2), (2, 3), (1, 3), (2, 4)];

struct Generator<'a> {
    rng: &'a mut Rng,
    /// The variables below this have values.
    bound: usize,
    /// No variable from this one on has been used.
    unused: usize,
}

impl Generator<'_> {
    fn number(&mut self) -> Value {
        Value::Number((self.rng.i32(0..14) - 3) * 11)
    }

    fn known(&mut self) -> Term {
        match self.bound {
            1.. if self.rng.u8(..8) > 0 => Term::Variable(self.rng.usize(..self.bound)),
            _ => Term::Constant(self.number()),
        }
    }

    /// Often one of the highest level that it may read.
    fn relation(&mut self, highest_level: usize) -> usize {
        let lowest = if self.rng.bool() { highest_level } else { 0 };
        let fitting = RELATIONS.iter().positions(|(_, level)| (lowest..=highest_level).contains(level));
        self.rng.choice(fitting.collect_vec()).unwrap()
    }

    /// It is linked to the atoms before it, or has a constant, in one column. The others mostly get new variables.
    fn atom(&mut self, highest_level: usize, is_linked: bool, next: fn(&mut Self) -> usize) -> Atom {
        let relation = self.relation(highest_level);
        let link = is_linked.then(|| (self.rng.usize(..RELATIONS[relation].0), self.known()));
        let term = |column| match &link {
            Some((linked, term)) if *linked == column => term.clone(),
            _ if self.rng.u8(..10) == 0 => self.known(),
            _ => Term::Variable(next(self)),
        };
        Atom { relation, terms: (0..RELATIONS[relation].0).map(term).collect() }
    }

    fn outer_variable(&mut self) -> usize {
        self.bound += 1;
        self.bound - 1
    }

    fn inner_variable(&mut self) -> usize {
        self.unused += 1;
        self.unused - 1
    }

    fn comparison(&mut self, left: Term) -> Literal {
        Literal::Compare(self.rng.choice(["<", "<=", ">", ">=", "!="]).unwrap(), left, self.known())
    }

    fn aggregate(&mut self, level: usize) -> Literal {
        let first = self.unused;
        let is_linked = self.rng.u8(..4) > 0;
        let mut body = vec![Literal::Atom(self.atom(level - 1, is_linked, Self::inner_variable))];
        let target = (self.unused > first).then_some(first);
        body.extend(target.filter(|_| self.rng.bool()).map(|target| self.comparison(Term::Variable(target))));
        let function = if target.is_some() { self.rng.choice(["min", "max"]).unwrap() } else { "count" };
        Literal::Aggregate { result: self.outer_variable(), function, target, body }
    }

    fn body(&mut self, level: usize, may_recurse: bool) -> Vec<Literal> {
        (self.bound, self.unused) = (0, 100);
        let highest_level = if may_recurse { level } else { level - 1 };
        let has_constant = self.rng.usize(..5) < level;
        let mut body = vec![Literal::Atom(self.atom(highest_level, has_constant, Self::outer_variable))];
        for _ in 0..self.rng.usize(..4) {
            body.push(match self.rng.u8(..10) {
                0 => {
                    let relation = self.relation(level - 1);
                    Literal::Negation(Atom {
                        relation,
                        terms: (0..RELATIONS[relation].0).map(|_| self.known()).collect(),
                    })
                }
                1 => {
                    let left = self.known();
                    self.comparison(left)
                }
                2 => self.aggregate(level),
                3..7 => Literal::Atom(self.atom(0, true, Self::outer_variable)),
                _ => Literal::Atom(self.atom(highest_level, true, Self::outer_variable)),
            });
        }
        body
    }

    fn head(&mut self, relation: usize) -> Atom {
        Atom { relation, terms: (0..RELATIONS[relation].0).map(|_| self.known()).collect() }
    }
}

fn program(rng: &mut Rng) -> model::Program {
    let mut generator = Generator { rng, bound: 0, unused: 0 };
    let mut relations = Vec::new();
    let mut rules = Vec::new();
    for (id, (arity, level)) in RELATIONS.into_iter().enumerate() {
        let count = [2, 24, 16, 30].get(id).copied().unwrap_or(0);
        let facts = (0..count).map(|_| (0..arity).map(|_| generator.number()).collect()).collect();
        relations.push(Relation { columns: vec![Type::Number; arity], level, facts, is_inline: false });
        for nth in 0..if level == 0 { 0 } else { generator.rng.usize(1..4) } {
            let body = generator.body(level, nth > 0);
            rules.push(Rule { head: generator.head(id), body: body.clone() });
            // The same body in another rule of the level.
            if generator.rng.u8(..4) == 0 {
                let other = RELATIONS.iter().rposition(|&(_, own)| own == level).unwrap();
                rules.push(Rule { head: generator.head(other), body });
            }
        }
    }
    // Relation 5 becomes a twin of 4.
    if rng.u8(..4) == 0 {
        let reads = |rule: &Rule, id| {
            rule.body.iter().any(|each| matches!(each, Literal::Atom(atom) if atom.relation == id))
        };
        rules.retain(|rule| rule.head.relation != 5 && !(rule.head.relation == 4 && reads(rule, 5)));
        for mut twin in rules.iter().filter(|rule| rule.head.relation == 4).cloned().collect_vec() {
            twin.head.relation = 5;
            for literal in &mut twin.body {
                if let Literal::Atom(Atom { relation: relation @ 4, .. }) = literal {
                    *relation = 5;
                }
            }
            rules.push(twin);
        }
    }
    model::Program { relations, rules }
}

#[test]
fn each_rewrite_keeps_the_wanted_relation() {
    let pools = pools();
    let mut seen =
        [("(demand for", 0), ("(shared join)", 0), ("joined once", 0), ("a range of", 0), ("!(", 0)];
    for seed in 0..2500 {
        let program = program(&mut Rng::with_seed(seed));
        let Some(expected) = naive::evaluate(&program, 2_000_000) else { continue };
        let expected =
            expected.last().unwrap().iter().map(|tuple| tuple.iter().map(Value::field).collect_vec());
        let compiled = Program::compile(Source::new("rules.dl", program.to_string())).unwrap();
        let wanted = *compiled.outputs().last().unwrap();
        for (pool, monitor) in pools.iter().zip([Monitor::profiling(&compiled), Monitor::new(&compiled)]) {
            let mut database = Database::new(&compiled);
            pool.install(|| database.evaluate_watched(&[wanted], &monitor)).unwrap();
            let rows = database.rows_as_text(wanted).into_iter().sorted();
            assert!(rows.eq(expected.clone().sorted()), "seed {seed}:\n{program}");

            let costs = monitor.costs().unwrap_or_default();
            let steps = costs.iter().flat_map(|cost| &cost.rules).flat_map(|rule| &rule.plan);
            let shown = costs.iter().map(|cost| &cost.name).chain(steps).join("\n");
            seen.iter_mut().for_each(|(sign, count)| *count += usize::from(shown.contains(*sign)));
        }
    }
    assert!(seen.iter().all(|&(_, count)| count >= 50), "{seen:?}");
}

#[test]
fn a_proof_is_the_same_whether_or_not_its_relations_are_whole() {
    let mut with_partial_relations = 0;
    for seed in 0..1500 {
        let program = program(&mut Rng::with_seed(seed));
        let compiled = Program::compile(Source::new("rules.dl", program.to_string())).unwrap();
        let question = *compiled.outputs().last().unwrap();
        let needed = compiled.needed_for(&[question]);
        let [on_demand, whole] = [Keeping::Proofs, Keeping::All].map(|keeping| {
            let mut database = Database::resume(&compiled, Kept::default(), "".as_ref(), keeping);
            database.evaluate(&[question]).unwrap();
            let is_partial = |id| needed[id] && !database.is_finished(id);
            with_partial_relations += usize::from(compiled.relations.indices().any(is_partial));
            serde_json::to_string(&database.explain(question, 5, 200)).unwrap()
        });
        assert_eq!(on_demand, whole, "seed {seed}:\n{program}");
    }
    assert!(with_partial_relations >= 20, "{with_partial_relations}");
}
