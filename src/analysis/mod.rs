//! The main job: chooses the relations to compute from the shipped rules and the user's, fills in a
//! program's facts, and evaluates. It computes no analysis itself.

mod answers;
pub mod catalog;
mod scope;
#[cfg(feature = "ascent")]
mod second_opinion;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use strum::IntoEnumIterator;

pub use answers::Answers;

use self::catalog::{ANALYSES, RuleFile};
use self::scope::Scope;
use crate::datalog::io::Channel;
use crate::datalog::program::Layer;
use crate::datalog::{Database, Monitor, Options, Program, RelationId};
use crate::diagnostic::{Error, Result, Source};
use crate::facts::{Fact, Subject};

/// The relations that hold at every statement, and by default are given at `heap_checkpoint` only.
const HEAP_RELATIONS: [&str; 3] = ["direction", "interference", "shape"];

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
#[derive(Default)]
pub struct Request {
    /// Shipped analyses, by name. With neither these nor rule files, all of them.
    pub analyses: Vec<String>,
    /// The user's own rules.
    pub rule_files: Vec<Source>,
    /// Where the `.input`s of those rules are.
    pub own_facts: Option<PathBuf>,
    /// The relations to give in place of the outputs.
    pub only: Vec<String>,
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
    own_facts: Option<PathBuf>,
    every_statement: bool,
    engine: Engine,
    /// The options that can change an answer, besides the rules and the outputs.
    pub(crate) manner: String,
}

/// How one program is analyzed.
#[derive(Clone, Copy, Default)]
pub struct Focus<'a> {
    /// The only function to give rows of.
    pub function: Option<&'a str>,
    /// Whether to keep the facts that it takes to show the program beside the answers.
    pub keeps_listing: bool,
    /// Whether to keep all facts.
    pub keeps_all_facts: bool,
    /// Made for [`Analyzer::rules`].
    pub monitor: Option<&'a Monitor<'a>>,
}

impl Analyzer {
    /// Checks the rules, and the names in the request.
    pub fn new(request: Request) -> Result<Analyzer> {
        let named: Vec<_> =
            request.analyses.iter().map(|name| RuleFile::find(name, ANALYSES)).try_collect()?;
        let takes_all = named.is_empty() && request.rule_files.is_empty();
        let mut analyses: Vec<_> = ANALYSES.iter().filter(|file| takes_all || named.contains(file)).collect();
        let first_file = request.rule_files.first().map(|source| source.name.clone());
        if let Some(file) = first_file.as_ref().filter(|_| request.engine != Engine::Taclog) {
            return Err(Error::new(format_args!(
                "{file}:1: Ascent runs only the shipped analyses; `taclog compile` translates rules of your own"
            )));
        }
        let rules = catalog::compile(request.rule_files, &request.options)?;

        let mut outputs: Vec<_> =
            analyses.iter().flat_map(|file| file.outputs(&rules)).chain(rules.outputs()).unique().collect();
        if !request.only.is_empty() {
            outputs =
                request.only.iter().unique().map(|name| rules.find_relation(name.trim())).try_collect()?;
            analyses.clear();
        }
        if let Some(file) = first_file.filter(|_| outputs.is_empty()) {
            return Err(Error::new(format_args!(
                "{file}:1: the rules ask for nothing; name a relation with `.output`"
            )));
        }
        if let Some(name) = outputs.iter().map(|&id| &rules.relations[id].name).duplicates().next() {
            let own = &rules.relations[rules.find_relation(name)?];
            let cause = format!("`{name}` is also an output of an analysis that `-a` names; rename this one");
            return Err(rules.sources.error(&[crate::diagnostic::Diagnostic::error(own.span, cause)]));
        }
        let own_facts = request.own_facts.or_else(|| rules.pragma("fact-dir").map(PathBuf::from));
        Ok(Analyzer {
            rules,
            analyses,
            outputs,
            own_facts,
            every_statement: request.every_statement,
            engine: request.engine,
            manner: format!(
                "{:?}",
                (request.every_statement, request.engine, &request.options.macros, request.options.legacy)
            ),
        })
    }

    /// The checked rules, shipped and own.
    pub fn rules(&self) -> &Program {
        &self.rules
    }

    /// The relations that are asked for.
    pub fn outputs(&self) -> &[RelationId] {
        &self.outputs
    }

    /// The shipped relations that are filled from outside, each with whether it is a fact.
    pub fn shipped_inputs(&self) -> Vec<(RelationId, bool)> {
        Fact::iter()
            .map(|fact| (fact.relation(&self.rules), true))
            .chain([(self.shipped("heap_checkpoints_only"), false)])
            .collect()
    }

    /// The user's rule files, and those that their `.input`s read.
    pub fn input_files(&self) -> Vec<PathBuf> {
        self.fact_files().into_iter().chain(self.rules.source_files().map(Path::to_owned)).collect()
    }

    pub(crate) fn fact_files(&self) -> Vec<PathBuf> {
        let from_files =
            self.rules.inputs().filter(|&(relation, input)| self.fact_for(relation, input).is_none());
        from_files.filter_map(|(_, input)| input.path_in(self.own_facts())).collect()
    }

    /// Analyzes one program.
    pub fn run(&self, subject: Subject, focus: Focus) -> Result<Answers<'_>> {
        let rules = &self.rules;
        let listing = [
            Fact::Edge,
            Fact::Entry,
            Fact::Def,
            Fact::StatementText,
            Fact::Load,
            Fact::Store,
            Fact::Allocation,
            Fact::SourceVariable,
        ];
        let facts = Fact::ALWAYS
            .into_iter()
            .chain(listing.into_iter().filter(|_| focus.keeps_listing))
            .chain(Fact::iter().filter(|_| focus.keeps_all_facts));
        let mut wanted: Vec<_> =
            facts.map(|fact| fact.relation(rules)).chain(self.outputs.iter().copied()).collect();
        let own: Vec<_> =
            self.outputs.iter().copied().filter(|&id| rules.relations[id].layer == Layer::User).collect();

        let thinned: Vec<_> = HEAP_RELATIONS
            .iter()
            .map(|name| self.shipped(name))
            .filter(|id| !self.every_statement && wanted.contains(id))
            .collect();
        let rules_read_the_heap = rules.needed_for(&own)[self.shipped("heap_point")];
        let checkpoints = self.shipped("heap_checkpoint");
        wanted.extend((rules_read_the_heap && !thinned.is_empty()).then_some(checkpoints));

        let mut database = Database::new(rules);
        self.fill(&mut database, subject, &wanted)?;
        if !self.every_statement && !rules_read_the_heap {
            database.extend([(self.shipped("heap_checkpoints_only"), vec![0])]);
        }
        let scope = focus.function.map(|name| Scope::of(&database, name)).transpose()?;
        // The shipped analyses stay within a function, but the user's rules may not.
        if let Some(scope) = scope.as_ref().filter(|_| own.is_empty()) {
            Fact::iter()
                .filter(|&fact| fact != Fact::Function)
                .for_each(|fact| scope.narrow(&mut database, fact.relation(rules), true));
        }
        match self.engine {
            Engine::Taclog => {
                database.evaluate_watched(&wanted, focus.monitor.unwrap_or(&Monitor::new(rules)))?
            }
            #[cfg(feature = "ascent")]
            Engine::Ascent => second_opinion::evaluate(
                &mut database,
                &Vec::from_iter(self.shipped_inputs().into_iter().map(|(id, _)| id)),
                &wanted,
            )?,
        }

        if rules_read_the_heap {
            let mut is_checkpoint = fixedbitset::FixedBitSet::with_capacity(database.symbols().len());
            database.for_each(checkpoints, |tuple| is_checkpoint.insert(tuple[0] as usize));
            thinned.iter().for_each(|&relation| {
                database.retain(relation, |tuple| is_checkpoint.contains(tuple[0] as usize))
            });
        }
        if let Some(scope) = scope {
            wanted.iter().unique().for_each(|&relation| scope.narrow(&mut database, relation, false));
        }
        Ok(Answers { analyzer: self, database })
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

    fn fill(&self, database: &mut Database, subject: Subject, wanted: &[RelationId]) -> Result<()> {
        // Ascent computes all that its code has, wanted or not.
        let every_output = ANALYSES
            .iter()
            .filter(|_| self.engine != Engine::Taclog)
            .flat_map(|file| file.outputs(&self.rules));
        let needed = self.rules.needed_for(&Vec::from_iter(every_output.chain(wanted.iter().copied())));
        let inputs = self.rules.inputs().filter(|&(relation, _)| needed[relation]);
        let (copies, files): (Vec<_>, Vec<_>) =
            inputs.partition_map(|(relation, input)| match self.fact_for(relation, input) {
                Some(fact) => itertools::Either::Left((relation, fact)),
                None => itertools::Either::Right((relation, input)),
            });
        subject.fill(database, |fact| {
            needed[fact.relation(&self.rules)] || copies.iter().any(|&(_, copied)| copied == fact)
        })?;
        for (relation, fact) in copies {
            let mut values = Vec::new();
            database.for_each(fact.relation(&self.rules), |tuple| values.extend_from_slice(tuple));
            database.extend([(relation, values)]);
        }
        database.read_channels(files, self.own_facts())
    }
}
