//! The main job: chooses the relations to compute from the shipped rules and the user's, fills in a
//! program's facts, and evaluates. It computes no analysis itself.

mod answers;
mod brief;
pub(crate) mod catalog;
mod findings;
mod functors;
mod inquiry;
mod scope;
mod second_opinion;
mod ssa;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::IntoEnumIterator;

pub use answers::Answers;
pub use findings::Finding;
pub use inquiry::why;
pub(crate) use inquiry::{Inquiry, Question, Reply};
pub use second_opinion::Engine;
pub use ssa::{SsaStyle, into_ssa};

use self::brief::Brief;
use self::catalog::{ANALYSES, RuleFile, default_analyses};
use self::scope::Scope;
use crate::datalog::io::Channel;
use crate::datalog::program::Layer;
use crate::datalog::value::Kind;
use crate::datalog::value::context::Context;
use crate::datalog::{Database, Monitor, Options, Program, RelationId};
use crate::diagnostic::{Error, Result, Source};
use crate::facts::{Fact, Subject};

const FINDINGS: &str = "finding";

/// What to compute.
#[derive(Clone, Default)]
pub struct Request {
    /// Shipped analyses, by name. With neither these nor rule files, the default ones.
    pub analyses: Vec<String>,
    /// The user's own rules.
    pub rule_files: Vec<Source>,
    /// Where the `.input`s of those rules are.
    pub own_facts: Option<PathBuf>,
    /// The relations to give in place of the outputs.
    pub only: Vec<String>,
    /// The relations to give round by round as well. An empty name stands for the outputs.
    pub traced: Vec<String>,
    /// Whether the heap is given at every statement.
    pub every_statement: bool,
    /// What evaluates the rules.
    pub engine: Engine,
    /// How the user's rules are read.
    pub options: Options,
}

/// A request whose rules have been checked. It can be run on any number of programs.
pub struct Analyzer {
    rules: Program,
    pub(crate) analyses: Vec<&'static RuleFile>,
    pub(crate) outputs: Vec<RelationId>,
    traced: Vec<RelationId>,
    /// The output that is reported as warnings.
    pub(crate) findings: Option<RelationId>,
    own_facts: Option<PathBuf>,
    every_statement: bool,
    engine: Engine,
    has_own_rules: bool,
    /// The options that can change an answer, besides the rules and the outputs.
    pub(crate) manner: String,
}

/// How one program is analyzed.
#[derive(Clone, Copy, Default)]
pub struct Focus<'a> {
    /// The only function to give rows of.
    pub function: Option<&'a str>,
    /// Shipped relations to compute besides the outputs.
    pub besides: &'a [&'a str],
    /// Whether to keep all facts.
    pub keeps_all_facts: bool,
}

impl Analyzer {
    /// Checks the rules, and the names in the request.
    pub fn new(request: Request) -> Result<Analyzer> {
        Analyzer::with(request, None)
    }

    /// One that gives these shipped relations, which may be private.
    pub(crate) fn giving(relations: Vec<String>) -> Result<Analyzer> {
        let mut analyzer = Analyzer::asking(Request::default(), None, &Context::default())?;
        analyzer.outputs = relations.iter().map(|name| analyzer.shipped(name)).collect();
        analyzer.analyses.clear();
        Ok(analyzer)
    }

    /// One that has all shipped rules and needs no output.
    fn asking(request: Request, question: Option<Source>, earlier: &Context) -> Result<Analyzer> {
        Analyzer::with(request, Some((question, earlier)))
    }

    fn with(request: Request, inquiry: Option<(Option<Source>, &Context)>) -> Result<Analyzer> {
        let is_inquiry = inquiry.is_some();
        let fresh = Context::default();
        let (question, earlier) = inquiry.unwrap_or((None, &fresh));
        let named: Vec<_> =
            request.analyses.iter().map(|name| RuleFile::find(name, ANALYSES)).try_collect()?;
        let takes_all = named.is_empty() && request.rule_files.is_empty();
        let mut analyses: Vec<_> = ANALYSES
            .iter()
            .filter(|file| takes_all && default_analyses().contains(file) || named.contains(file))
            .collect();
        let first_file = request.rule_files.first().map(|source| source.name.clone());
        if !request.traced.is_empty() && request.engine != Engine::Taclog {
            return Err(Error::new("only taclog's own engine can trace"));
        }
        let is_default = first_file.is_none()
            && !is_inquiry
            && request.traced.is_empty()
            && request.only.is_empty()
            && analyses.iter().all(|file| default_analyses().contains(file));
        let files = if is_default {
            catalog::with_dependencies(default_analyses())
        } else {
            catalog::all().collect()
        };
        let mut rules =
            catalog::compile_some(files, request.rule_files, question, earlier, &request.options)?;
        let own_findings = choose_findings(&mut rules, &named);

        let mut outputs: Vec<_> = analyses
            .iter()
            .flat_map(|file| file.outputs(&rules))
            .chain(rules.outputs())
            .chain(own_findings)
            .unique()
            .collect();
        if !request.only.is_empty() {
            outputs = request
                .only
                .iter()
                .unique()
                .map(|name| rules.find_public_relation(name.trim()))
                .try_collect()?;
            analyses.clear();
        }
        if let Some(file) = first_file.as_ref().filter(|_| outputs.is_empty() && !is_inquiry) {
            return Err(Error::new(format_args!(
                "{file}:1: the rules ask for nothing; name a relation with `.output`"
            )));
        }
        if let Some(name) = outputs.iter().map(|&id| rules.name_of(id)).duplicates().next() {
            let cause = format!("`{name}` is also an output of an analysis that `-a` names; rename this one");
            return Err(rules.error_about(rules.find_relation(name)?, cause));
        }
        let is_findings = |&id: &RelationId| {
            let kinds = rules.columns_of(id).iter().map(|column| column.kind);
            rules.name_of(id) == FINDINGS && kinds.eq([Kind::Symbol; 3])
        };
        let findings = outputs.iter().copied().find(is_findings);
        let own_facts = request.own_facts.or_else(|| rules.pragma("fact-dir").map(PathBuf::from));
        let Options { macros, legacy, pragmas, skips_preprocessor, .. } = &request.options;
        let mut manner = format!("{:?}", (request.every_statement, request.engine, macros, legacy));
        // Stored results are found by this text, so it stays as it is where these options are not used.
        if !pragmas.is_empty() || *skips_preprocessor {
            manner += &format!("{:?}", (pragmas, skips_preprocessor));
        }
        Ok(Analyzer {
            traced: rules.relations_named(&request.traced, &outputs)?,
            rules,
            analyses,
            outputs,
            findings,
            own_facts,
            every_statement: request.every_statement,
            engine: request.engine,
            has_own_rules: first_file.is_some(),
            manner,
        })
    }

    /// Whether the answers have findings.
    pub(crate) fn has_findings(&self) -> bool {
        self.findings.is_some()
    }

    /// What is doubtful in the rules and in the request.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let is_empty = |name: &str| !self.rules.is_added_to(self.shipped(name));
        let lacks = |names: &[&str]| {
            self.analyses.iter().any(|file| file.name == "taint") && names.iter().all(|name| is_empty(name))
        };
        let is_idle = lacks(&["taint_source", "taint_source_argument", "taint_source_parameter"])
            || lacks(&["taint_sink", "taint_sink_argument"]);
        let advice = r#"warning: `taint` finds nothing until a file given with -r names a source and a sink, as in: taint_source("getenv"). taint_sink("system")."#;
        self.rules.warnings().chain(is_idle.then(|| advice.to_owned()))
    }

    /// Which engine computes which outputs, if the request names another than taclog's.
    pub fn engine_notes(&self) -> Vec<String> {
        self.engine.notes(&self.rules, &self.outputs)
    }

    /// The checked rules, shipped and own.
    pub(crate) fn rules(&self) -> &Program {
        &self.rules
    }

    /// The relations that are asked for.
    pub(crate) fn outputs(&self) -> &[RelationId] {
        &self.outputs
    }

    /// The shipped relations that are filled from outside, each with whether it is a fact.
    pub(crate) fn shipped_inputs(&self) -> Vec<(RelationId, bool)> {
        Fact::iter()
            .map(|fact| (fact.relation(&self.rules), true))
            .chain([(self.shipped(brief::SWITCH), false)])
            .collect()
    }

    /// The user's rule files, and those that their `.input`s read.
    pub(crate) fn input_files(&self) -> Vec<PathBuf> {
        self.fact_files().into_iter().chain(self.rules.source_files().map(Path::to_owned)).collect()
    }

    pub(crate) fn fact_files(&self) -> Vec<PathBuf> {
        let from_files =
            self.rules.inputs().filter(|&(relation, input)| self.fact_for(relation, input).is_none());
        from_files.filter_map(|(_, input)| input.path_in(self.own_facts())).collect()
    }

    /// Analyzes one program.
    pub fn run(&self, subject: Subject, focus: Focus) -> Result<Answers<'_>> {
        self.run_watched(subject, focus, &Monitor::new(&self.rules))
    }

    pub(crate) fn run_watched(
        &self,
        subject: Subject,
        focus: Focus,
        monitor: &Monitor,
    ) -> Result<Answers<'_>> {
        let rules = &self.rules;
        let facts = Fact::ALWAYS
            .into_iter()
            .chain(self.findings.map(|_| Fact::Location))
            .chain(Fact::iter().filter(|_| focus.keeps_all_facts));
        let mut wanted: Vec<_> =
            facts.map(|fact| fact.relation(rules)).chain(self.outputs.iter().copied()).collect();
        wanted.extend(focus.besides.iter().map(|name| self.shipped(name)));
        let brief = (!self.every_statement).then(|| Brief::new(self, &wanted));
        wanted.extend(brief.iter().flat_map(Brief::wanted));

        let mut database = Database::new(rules);
        wanted.extend(&self.traced);
        if !self.traced.is_empty() {
            database.keep_all();
        }
        let delegated = self.engine.share_of(rules, &self.outputs);
        let their_facts = self.engine.facts(rules).into_iter().filter(|_| !delegated.is_empty());
        self.fill(&mut database, Some(subject), &Vec::from_iter(their_facts.chain(wanted.clone())))?;
        if let Some(brief) = &brief {
            brief.fill(self, &mut database);
        }
        let scope = focus.function.map(|name| Scope::of(&database, name)).transpose()?;
        if let Some(scope) = &scope
            && !self.has_own_rules
            && scope::is_intraprocedural(rules, &wanted)
        {
            for fact in Fact::iter().filter(|&fact| fact != Fact::Function) {
                scope.narrow(&mut database, fact.relation(rules), true);
            }
        }

        // The other engine goes first, since ours frees each fact after its last use.
        let their_rows = self.engine.evaluate(&mut database, &delegated);
        let ours = wanted.iter().copied().filter(|id| !delegated.contains(id)).collect_vec();
        database.evaluate_watched(&ours, monitor)?;
        for (relation, values) in their_rows {
            database.replace(relation, &values);
        }
        let traces = self.traced.iter().map(|&relation| database.trace(relation)).try_collect()?;

        if let Some(brief) = &brief {
            brief.filter(&mut database);
        }
        if let Some(scope) = scope {
            // A cause may be in another function, and is shown with its text.
            let is_context = |relation| {
                !self.outputs.contains(&relation)
                    && [Fact::StatementText, Fact::Location]
                        .iter()
                        .any(|fact| fact.relation(rules) == relation)
            };
            wanted
                .iter()
                .unique()
                .filter(|&&relation| !is_context(relation))
                .for_each(|&relation| scope.narrow(&mut database, relation, false));
        }
        Ok(Answers { analyzer: self, database, traces })
    }

    pub(crate) fn shipped(&self, name: &str) -> RelationId {
        self.rules.relation_in(Layer::Library, name).expect("the shipped rules declare it")
    }

    fn own_facts(&self) -> &Path {
        self.own_facts.as_deref().unwrap_or(Path::new(""))
    }

    /// A file that was written for an export declares facts and reads them with `.input`. It gets the
    /// program's, unless `-F` has a file for them.
    fn fact_for(&self, relation: RelationId, input: &Channel) -> Option<Fact> {
        let fact: Fact = self.rules.name_of(relation).parse().ok()?;
        let kinds = |relation: RelationId| self.rules.columns_of(relation).iter().map(|column| column.kind);
        let is_given =
            input.path_in(self.own_facts()).is_none_or(|path| self.own_facts.is_some() && path.exists());
        (kinds(relation).eq(kinds(fact.relation(&self.rules))) && !is_given).then_some(fact)
    }

    fn fill(&self, database: &mut Database, subject: Option<Subject>, wanted: &[RelationId]) -> Result<()> {
        if self.rules.context.is_wide() {
            return Err(crate::Error::new(
                "the facts of a program have 32-bit numbers; to use them with 64, export them with `taclog facts` and \
                 give the folder to `taclog run --word-size 64`",
            ));
        }
        let needed = self.rules.needed_for(wanted);
        let inputs =
            self.rules.inputs().filter(|&(relation, _)| needed[relation] && !database.is_finished(relation));
        let (copies, files): (Vec<_>, Vec<_>) =
            inputs.partition_map(|(relation, input)| match self.fact_for(relation, input) {
                Some(fact) => itertools::Either::Left((relation, fact)),
                None => itertools::Either::Right((relation, input)),
            });
        let is_wanted = |fact: Fact| {
            needed[fact.relation(&self.rules)] || copies.iter().any(|&(_, copied)| copied == fact)
        };
        subject.into_iter().try_for_each(|subject| subject.fill(database, is_wanted))?;
        for (relation, fact) in copies {
            let mut values = Vec::new();
            database.for_each(fact.relation(&self.rules), |tuple| values.extend_from_slice(tuple));
            database.extend([(relation, values)]);
        }
        database.read_channels(files, self.own_facts())
    }
}

/// Several analyses add to `finding`, and only those that are named may. With none named, and no finding of the
/// user's, all do. Gives the relation if the user adds to it.
fn choose_findings(rules: &mut Program, named: &[&RuleFile]) -> Option<RelationId> {
    let id = rules.relation_in(Layer::Library, FINDINGS)?;
    let is_added_to = rules.is_added_to(id);
    if is_added_to || named.iter().any(|file| file.outputs(rules).contains(&id)) {
        rules.retain_shipped_rules(id, |path| named.iter().any(|file| file.path == path));
    }
    is_added_to.then_some(id)
}
