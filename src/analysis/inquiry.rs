//! Questions about one program, or about plain rules and their facts. What one question has computed, the next
//! takes over, unless a rule or a file behind it has changed.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashSet;
use strum::IntoEnumIterator;

use super::{Analyzer, Request};
use crate::datalog::program::{Layer, QUESTION, Term};
use crate::datalog::{Database, Explanation, Keeping, Kept, Monitor, Program, RelationId};
use crate::diagnostic::{Result, Source, closest};
use crate::facts::{Fact, Subject};

/// The facts that declare ids, with the type of those.
const IDS: [(Fact, &str); 4] = [
    (Fact::Function, "Function"),
    (Fact::Block, "Block"),
    (Fact::Statement, "Stmt"),
    (Fact::Variable, "Var"),
];

/// What questions are put to.
pub struct Inquiry {
    /// Until its facts have been made.
    subject: Option<Subject>,
    has_program: bool,
    is_single: bool,
    kept: Kept,
}

/// Checked rules, with the question if there is one.
pub struct Question(Rules);

enum Rules {
    AboutProgram(Analyzer),
    /// With the folder of their facts.
    Plain(Program, PathBuf),
}

/// The rows of a [`Question`], and all that they were made of.
pub struct Reply<'a> {
    pub(crate) database: Database<'a>,
    pub(crate) relation: RelationId,
    pub(crate) has_program: bool,
}

impl Question {
    /// The rules, shipped and own.
    pub fn rules(&self) -> &Program {
        match &self.0 {
            Rules::AboutProgram(analyzer) => analyzer.rules(),
            Rules::Plain(program, _) => program,
        }
    }

    /// The relation of its rows.
    pub fn relation(&self) -> Option<RelationId> {
        self.rules().relation(QUESTION)
    }

    /// The public relations with their columns, in the order of their names.
    pub fn vocabulary(&self) -> Vec<(String, Vec<String>)> {
        let rules = self.rules();
        let public =
            rules.relation_ids().rev().filter(|&id| rules.is_public(id) && rules.name_of(id) != QUESTION);
        let described = public.map(|id| (rules.name_of(id).to_owned(), rules.column_names(id)));
        described.unique_by(|(name, _)| name.clone()).sorted().collect()
    }

    /// Refuses a question that names a private relation of the shipped rules.
    pub fn check_public(&self) -> Result<()> {
        self.relation().map_or(Ok(()), |question| self.rules().check_uses_only_public(question))
    }

    fn folder(&self) -> &Path {
        match &self.0 {
            Rules::AboutProgram(analyzer) => analyzer.own_facts(),
            Rules::Plain(_, folder) => folder,
        }
    }
}

impl Inquiry {
    /// Without a subject, the rules are all there is. For a single question, only the facts that it needs are made.
    pub fn new(subject: Option<Subject>, is_single: bool) -> Inquiry {
        Inquiry { has_program: subject.is_some(), subject, is_single, kept: Kept::default() }
    }

    /// The files that were read besides the inputs, until the first answer.
    pub fn included_files(&self) -> &[PathBuf] {
        self.subject.as_ref().and_then(Subject::program).map_or(&[], |program| &program.included)
    }

    /// Checks the rules and the question. The result is good until the next [`Inquiry::answer`] to another.
    pub fn prepare(&self, request: Request, question: Option<Source>) -> Result<Question> {
        if self.has_program {
            return Analyzer::asking(request, question, &self.kept.context)
                .map(Rules::AboutProgram)
                .map(Question);
        }
        let files = request.rule_files.into_iter().map(|source| (Layer::User, source));
        let program = Program::compile_asking(files, question, &self.kept.context, &request.options)?;
        let folder = request.own_facts.unwrap_or_else(|| program.pragma("fact-dir").unwrap_or("").into());
        Ok(Question(Rules::Plain(program, folder)))
    }

    /// Computes what the question needs, and hands on the reply. Rules without a question only get their facts.
    pub fn answer<T>(
        &mut self,
        question: &Question,
        keeping: Keeping,
        monitor: &Monitor,
        use_it: impl FnOnce(&mut Reply) -> T,
    ) -> Result<Option<T>> {
        let mut database =
            Database::resume(question.rules(), std::mem::take(&mut self.kept), question.folder(), keeping);
        let wanted = Vec::from_iter(question.relation());
        let outcome = self
            .fill(&mut database, question, &wanted)
            .and_then(|()| database.evaluate_watched(&wanted, monitor));
        let mut reply = Reply {
            database,
            relation: wanted.first().copied().unwrap_or(RelationId::new(0)),
            has_program: self.has_program,
        };
        let outcome = outcome.map(|()| (!wanted.is_empty()).then(|| use_it(&mut reply)));
        self.kept = reply.database.into_kept();
        outcome
    }

    fn fill(&mut self, database: &mut Database, question: &Question, wanted: &[RelationId]) -> Result<()> {
        let rules = question.rules();
        let Rules::AboutProgram(analyzer) = &question.0 else {
            return database.read_inputs_for(wanted, question.folder());
        };
        let facts = Fact::iter()
            .filter(|fact| !self.is_single || matches!(fact, Fact::Location | Fact::StatementText));
        let facts = Vec::from_iter(facts.map(|fact| fact.relation(rules)));
        analyzer.fill(database, self.subject.take(), &[wanted, &facts].concat())?;
        facts.into_iter().for_each(|fact| database.finish(fact));
        Ok(())
    }
}

impl Reply<'_> {
    /// How many rows the question has.
    pub fn size(&self) -> usize {
        self.database.size(self.relation)
    }

    /// Why the first rows hold, or why there is none. It stops adding steps at about `most_steps`.
    pub fn explain(&mut self, most_rows: usize, most_steps: usize) -> Explanation {
        self.database.explain(self.relation, most_rows, most_steps)
    }

    /// What was doubtful in the evaluation, and each id in the question that the program does not have.
    pub fn warnings(&self) -> Vec<String> {
        let rules = self.database.program;
        let symbols = self.database.symbols();
        let mut written = Vec::new();
        for atom in rules.body_atoms(self.relation) {
            for (column, &term) in rules.columns_of(atom.relation).iter().zip(&atom.terms) {
                let declared = IDS.iter().find(|(_, name)| self.has_program && *name == column.type_name);
                if let (Some(&(fact, _)), Term::Constant(id)) = (declared, term) {
                    written.push((fact, id));
                }
            }
        }
        let doubt = |(fact, id): (Fact, _)| {
            let mut ids = FxHashSet::default();
            self.database.for_each(fact.relation(rules), |tuple| _ = ids.insert(tuple[0]));
            (!ids.contains(&id)).then_some(())?;
            let text = symbols.get(id);
            let known = ids.iter().map(|&id| symbols.get(id)).sorted();
            let ends_so =
                |whole: &&str| whole.strip_suffix(text).is_some_and(|start| start.ends_with(['/', '%', ':']));
            let meant = known.clone().find(ends_so).or_else(|| closest(text, known));
            let hint = meant.map_or_else(String::new, |meant| format!("; did you mean {meant:?}?"));
            Some(format!("warning: no {} has the id {text:?}{hint}", fact.name()))
        };
        written.into_iter().filter_map(doubt).unique().chain(self.database.warnings()).collect()
    }
}

/// Explains each row of a question, or why it has none, in about so many steps: what `taclog why --all` does.
pub fn why(
    subject: Option<Subject>,
    request: Request,
    question: Source,
    steps: usize,
) -> Result<Explanation> {
    let mut inquiry = Inquiry::new(subject, true);
    let question = inquiry.prepare(request, Some(question))?;
    let monitor = Monitor::new(question.rules()).noting_empty(question.relation().as_slice());
    Ok(inquiry
        .answer(&question, Keeping::Proofs, &monitor, |reply| reply.explain(usize::MAX, steps))?
        .expect("there is a question"))
}
