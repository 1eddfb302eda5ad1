//! The main job: chooses the relations to compute from the shipped rules and the user's, fills in a
//! program's facts, and evaluates. It computes no analysis itself.

mod answers;
pub(crate) mod catalog;
mod findings;
mod functors;
mod inquiry;
mod scope;
#[cfg(feature = "ascent")]
mod second_opinion;
mod ssa;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::IntoEnumIterator;

pub use answers::Answers;
pub use findings::Finding;
pub use inquiry::why;
pub(crate) use inquiry::{Inquiry, Question, Reply};
pub use ssa::{SsaStyle, into_ssa};

use self::catalog::{ANALYSES, DEFAULT, RuleFile};
use self::scope::Scope;
use crate::datalog::io::Channel;
use crate::datalog::program::Layer;
use crate::datalog::value::Kind;
use crate::datalog::value::context::Context;
use crate::datalog::{Database, Monitor, Options, Program, RelationId};
use crate::diagnostic::{Error, Result, Source};
use crate::facts::{Fact, Subject};

/// The relations that hold at every statement, and by default are given at `heap_checkpoint` only.
const HEAP_RELATIONS: [&str; 5] = ["direction", "interference", "shape", "shape_cause", "connection"];

/// Every shipped analysis that looks from one function into another needs one of these.
const ACROSS_FUNCTIONS: [&str; 2] = ["large_program", "contract_function"];

const FINDINGS: &str = "finding";

/// What evaluates the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// taclog's own
    #[default]
    Taclog,
    /// Ascent, for a second opinion on the shipped analyses
    #[cfg(feature = "ascent")]
    Ascent,
}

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
            .filter(|file| takes_all && DEFAULT.contains(file) || named.contains(file))
            .collect();
        let first_file = request.rule_files.first().map(|source| source.name.clone());
        if let Some(file) = first_file.as_ref().filter(|_| request.engine != Engine::Taclog) {
            return Err(Error::new(format_args!(
                "{file}:1: Ascent runs only the shipped analyses; `taclog compile` translates rules of your own"
            )));
        }
        if !request.traced.is_empty() && request.engine != Engine::Taclog {
            return Err(Error::new("only taclog's own engine can trace"));
        }
        let is_default = first_file.is_none()
            && !is_inquiry
            && request.traced.is_empty()
            && request.only.is_empty()
            && analyses.iter().all(|file| DEFAULT.contains(file));
        let files = if is_default { catalog::default_files() } else { catalog::all().collect() };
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
            outputs =
                request.only.iter().unique().map(|name| rules.find_relation(name.trim())).try_collect()?;
            analyses.clear();
        }
        if let Some(file) = first_file.as_ref().filter(|_| outputs.is_empty() && !is_inquiry) {
            return Err(Error::new(format_args!(
                "{file}:1: the rules ask for nothing; name a relation with `.output`"
            )));
        }
        if let Some(name) = outputs.iter().map(|&id| &rules.relations[id].name).duplicates().next() {
            let own = &rules.relations[rules.find_relation(name)?];
            let cause = format!("`{name}` is also an output of an analysis that `-a` names; rename this one");
            return Err(rules.sources.error(&[crate::diagnostic::Diagnostic::error(own.span, cause)]));
        }
        let is_findings = |&id: &RelationId| {
            rules.relations[id].name == FINDINGS
                && rules.relations[id].columns.iter().map(|column| column.kind).eq([Kind::Symbol; 3])
        };
        let findings = outputs.iter().copied().find(is_findings);
        let own_facts = request.own_facts.or_else(|| rules.pragma("fact-dir").map(PathBuf::from));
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
            manner: format!(
                "{:?}",
                (request.every_statement, request.engine, &request.options.macros, request.options.legacy)
            ),
        })
    }

    /// Whether the answers have findings.
    pub(crate) fn has_findings(&self) -> bool {
        self.findings.is_some()
    }

    /// What is doubtful in the rules and in the request.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let is_empty = |name: &str| {
            let relation = &self.rules.relations[self.shipped(name)];
            relation.rules.is_empty() && relation.facts.is_empty() && relation.inputs.is_empty()
        };
        let lacks = |names: &[&str]| {
            self.analyses.iter().any(|file| file.name == "taint") && names.iter().all(|name| is_empty(name))
        };
        let is_idle = lacks(&["taint_source", "taint_source_argument", "taint_source_parameter"])
            || lacks(&["taint_sink", "taint_sink_argument"]);
        let advice = r#"warning: `taint` finds nothing until a file given with -r names a source and a sink, as in: taint_source("getenv"). taint_sink("system")."#;
        self.rules.warnings().chain(is_idle.then(|| advice.to_owned()))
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
            .chain([(self.shipped("heap_checkpoints_only"), false)])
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
        let own: Vec<_> =
            self.outputs.iter().copied().filter(|&id| rules.relations[id].layer == Layer::User).collect();

        let thinned: Vec<_> = HEAP_RELATIONS
            .iter()
            .filter_map(|name| rules.relation_in(Layer::Library, name))
            .filter(|id| !self.every_statement && wanted.contains(id))
            .collect();
        let own = [own, Vec::from_iter(self.findings)].concat();
        let rules_read_the_heap = rules.needed_for(&own)[self.shipped("heap_point")];
        let checkpoints = self.shipped("heap_checkpoint");
        wanted.extend((rules_read_the_heap && !thinned.is_empty()).then_some(checkpoints));

        let mut database = Database::new(rules);
        wanted.extend(&self.traced);
        if !self.traced.is_empty() {
            database.keep_all();
        }
        self.fill(&mut database, Some(subject), &wanted)?;
        if !self.every_statement && !rules_read_the_heap {
            database.extend([(self.shipped("heap_checkpoints_only"), vec![0])]);
        }
        let scope = focus.function.map(|name| Scope::of(&database, name)).transpose()?;
        let stays_within = |_: &&Scope| {
            let needed = rules.needed_for(&wanted);
            let mut across = ACROSS_FUNCTIONS.iter();
            !self.has_own_rules
                && !across.any(|name| rules.relation_in(Layer::Library, name).is_some_and(|id| needed[id]))
        };
        if let Some(scope) = scope.as_ref().filter(stays_within) {
            Fact::iter()
                .filter(|&fact| fact != Fact::Function)
                .for_each(|fact| scope.narrow(&mut database, fact.relation(rules), true));
        }
        match self.engine {
            Engine::Taclog => database.evaluate_watched(&wanted, monitor)?,
            #[cfg(feature = "ascent")]
            Engine::Ascent => second_opinion::evaluate(
                &mut database,
                &Vec::from_iter(self.shipped_inputs().into_iter().map(|(id, _)| id)),
                &wanted,
            )?,
        }
        let traces = self.traced.iter().map(|&relation| database.trace(relation)).try_collect()?;

        if rules_read_the_heap {
            let mut is_checkpoint = fixedbitset::FixedBitSet::with_capacity(database.symbols().len());
            database.for_each(checkpoints, |tuple| is_checkpoint.insert(tuple[0] as usize));
            thinned.iter().for_each(|&relation| {
                database.retain(relation, |tuple| is_checkpoint.contains(tuple[0] as usize))
            });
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
        let declaration = &self.rules.relations[relation];
        let fact: Fact = declaration.name.parse().ok()?;
        let kinds =
            |relation: RelationId| self.rules.relations[relation].columns.iter().map(|column| column.kind);
        let is_given =
            input.path_in(self.own_facts()).is_none_or(|path| self.own_facts.is_some() && path.exists());
        (kinds(relation).eq(kinds(fact.relation(&self.rules))) && !is_given).then_some(fact)
    }

    fn fill(&self, database: &mut Database, subject: Option<Subject>, wanted: &[RelationId]) -> Result<()> {
        // Ascent computes all that its code has, wanted or not.
        let every_output = DEFAULT
            .iter()
            .filter(|_| self.engine != Engine::Taclog)
            .flat_map(|file| file.outputs(&self.rules));
        let needed = self.rules.needed_for(&Vec::from_iter(every_output.chain(wanted.iter().copied())));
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
    let analysis_of = |sources: &crate::diagnostic::Sources, rule: &crate::datalog::program::Rule| {
        ANALYSES.iter().find(|file| file.path() == sources.get(rule.head.span.source).name)
    };
    let relation = &rules.relations[id];
    let is_added_to = !relation.facts.is_empty()
        || !relation.inputs.is_empty()
        || relation.rules.iter().any(|&rule| analysis_of(&rules.sources, &rules.rules[rule]).is_none());
    if is_added_to || named.iter().any(|file| file.outputs(rules).contains(&id)) {
        rules.retain_rules(id, |sources, rule| {
            analysis_of(sources, rule).is_none_or(|file| named.contains(&file))
        });
    }
    is_added_to.then_some(id)
}
