//! The rule files that come with taclog.

use itertools::Itertools;

use crate::datalog::program::Layer;
use crate::datalog::value::context::Context;
use crate::datalog::{Options, Program, RelationId};
use crate::diagnostic::{Error, Result, Source};
use crate::facts;

/// A file of `rules/`. One with outputs is an analysis; the others hold what analyses share.
#[derive(Debug, PartialEq, Eq)]
pub struct RuleFile {
    /// The file's name, without `.dl`.
    pub name: &'static str,
    /// The rules.
    pub text: &'static str,
}

macro_rules! rule_files {
    ($($name:literal),*) => {
        &[$(RuleFile { name: $name, text: include_str!(concat!("../../rules/", $name, ".dl")) }),*]
    };
}

/// What `-a` can name.
pub const ANALYSES: &[RuleFile] = rule_files![
    "reaching",
    "liveness",
    "dominance",
    "phi",
    "shape",
    "postdominance",
    "control-dependence",
    "loops",
    "hierarchy",
    "callgraph",
    "slice",
    "available",
    "very-busy",
    "constants",
    "values",
    "points-to",
    "connection",
    "parallel",
    "taint",
    "checks",
    "contracts"
];

/// What is run when nothing is asked for, and what reports draw as a textbook would.
pub const DEFAULT: &[RuleFile] = ANALYSES.split_at(5).0;

/// What the analyses build on.
pub const SUPPORT: &[RuleFile] = rule_files![
    "flow",
    "dataflow",
    "dominator-tree",
    "dominator-search",
    "ssa",
    "expressions",
    "pointers",
    "addresses",
    "calls",
    "library",
    "local-shape",
    "heap-frames",
    "heap-cells",
    "heap-steps",
    "heap-state",
    "heap-calls",
    "heap-causes",
    "heap-joins",
    "evm-code",
    "evm-data",
    "evm-attacker"
];

/// The facts, under the name by which `taclog rules` knows them.
pub const SCHEMA: RuleFile = RuleFile { name: "facts", text: facts::SCHEMA };

/// The schema, and every file of `rules/`.
pub fn all() -> impl Iterator<Item = &'static RuleFile> {
    itertools::chain!([&SCHEMA], SUPPORT, ANALYSES)
}

impl RuleFile {
    /// The one of that name among these.
    pub fn find(name: &str, among: impl IntoIterator<Item = &'static RuleFile>) -> Result<&'static RuleFile> {
        let found = among.into_iter().find(|file| file.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::new(format_args!("there is no analysis `{name}`")))
    }

    /// The first line of its opening comment.
    pub fn question(&self) -> &'static str {
        self.text.lines().next().unwrap_or("").trim_start_matches("// ")
    }

    pub(super) fn path(&self) -> String {
        if *self == SCHEMA { facts::schema().1.name } else { format!("rules/{}.dl", self.name) }
    }

    /// The relations that it declares, outside components.
    pub fn relations(&self, rules: &Program) -> Vec<RelationId> {
        let path = self.path();
        let is_its = |&id: &RelationId| {
            let relation = &rules.relations[id];
            relation.layer == Layer::Library
                && !relation.name.contains('.')
                && rules.sources.get(relation.span.source).name == path
        };
        rules.relations.indices().filter(is_its).collect()
    }

    /// The relations that it gives as answers, in the order of its `.output`.
    pub fn outputs(&self, rules: &Program) -> Vec<RelationId> {
        let path = self.path();
        let directed_at = |id: RelationId| {
            rules.relations[id]
                .outputs
                .iter()
                .find(|output| {
                    output.layer == Layer::Library && rules.sources.get(output.span.source).name == path
                })
                .map(|output| (output.span, id))
        };
        rules.relations.indices().filter_map(directed_at).sorted().map(|(_, id)| id).collect()
    }
}

/// What the default analyses need. Checking no more than these keeps a small job quick.
pub(super) fn default_files() -> Vec<&'static RuleFile> {
    let is_needed = |file: &&RuleFile| {
        DEFAULT.contains(file)
            || ["postdominance", "hierarchy"].contains(&file.name)
            || !ANALYSES.contains(file) && file.name != "expressions" && !file.name.starts_with("evm-")
    };
    all().filter(is_needed).collect()
}

/// Compiles the schema, every shipped file and then the user's.
pub fn compile(own: Vec<Source>, options: &Options) -> Result<Program> {
    compile_some(all().collect(), own, None, &Context::default(), options)
}

pub(super) fn compile_some(
    files: Vec<&RuleFile>,
    own: Vec<Source>,
    question: Option<Source>,
    earlier: &Context,
    options: &Options,
) -> Result<Program> {
    let shipped = files.into_iter().map(|file| (Layer::Library, Source::new(file.path(), file.text)));
    let mut rules = Program::compile_asking(
        shipped.chain(own.into_iter().map(|source| (Layer::User, source))),
        question,
        earlier,
        options,
    )?;
    rules.link(Layer::Library, &super::functors::all()).map(|()| rules)
}
