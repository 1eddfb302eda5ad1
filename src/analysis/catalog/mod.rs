//! The rule files that come with taclog, and what their headers declare.
//!
//! A file opens with a comment whose first line says what it answers. Two kinds of comment lines may follow:
//!
//! - `// Uses: folder/file …` lists the files whose declarations it names.
//! - `// Scope: function` promises that its rows about one function follow from that function's facts alone.

#[cfg(test)]
mod tests;

use itertools::Itertools;

use crate::datalog::program::Layer;
use crate::datalog::value::context::Context;
use crate::datalog::{self, Options, Program, RelationId};
use crate::diagnostic::{Error, Result, Source, Span};
use crate::facts;

/// The folders of `rules/`, each with its topic. A file uses only its own folder and those before it.
pub const FOLDERS: [(&str, &str); 9] = [
    ("core", "Statements and functions"),
    ("cfg", "Control flow"),
    ("dataflow", "Dataflow"),
    ("models", "Library functions"),
    ("pointer", "Pointers and calls"),
    ("shape", "Heap shape"),
    ("flow", "Slices and taint"),
    ("checks", "Checks"),
    ("contracts", "Smart contracts"),
];

/// A file of `rules/`. One with outputs is an analysis; the others hold what analyses share.
#[derive(Debug)]
pub struct RuleFile {
    /// The file's name, without its folder and `.dl`.
    pub name: &'static str,
    /// Where it is in the repository, which is also what messages call it.
    pub path: &'static str,
    text: fn() -> &'static str,
}

impl PartialEq for RuleFile {
    fn eq(&self, other: &RuleFile) -> bool {
        self.name == other.name
    }
}

#[cfg(not(rules_from_checkout))]
macro_rules! text_of {
    ($path:expr) => {
        include_str!(concat!("../../..", $path))
    };
}

/// The build that `cargo test` makes reads the files when it runs, so that an edit of one needs no new build.
#[cfg(rules_from_checkout)]
macro_rules! text_of {
    ($path:expr) => {{
        static TEXT: std::sync::OnceLock<String> = std::sync::OnceLock::new();
        read_once(&TEXT, concat!(env!("CARGO_MANIFEST_DIR"), $path))
    }};
}

#[cfg(rules_from_checkout)]
fn read_once(text: &'static std::sync::OnceLock<String>, path: &str) -> &'static str {
    text.get_or_init(|| std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}")))
}

macro_rules! rule_files {
    ($($folder:literal / $name:literal,)*) => {
        &[$(RuleFile {
            name: $name,
            path: concat!("rules/", $folder, "/", $name, ".dl"),
            text: || text_of!(concat!("/rules/", $folder, "/", $name, ".dl")),
        }),*]
    };
}

/// What `-a` can name.
pub static ANALYSES: &[RuleFile] = rule_files! {
    "dataflow" / "reaching",
    "dataflow" / "liveness",
    "cfg" / "dominance",
    "dataflow" / "phi",
    "shape" / "shape",
    "cfg" / "postdominance",
    "cfg" / "control-dependence",
    "cfg" / "loops",
    "pointer" / "hierarchy",
    "pointer" / "callgraph",
    "flow" / "slice",
    "dataflow" / "available",
    "dataflow" / "very-busy",
    "dataflow" / "constants",
    "dataflow" / "values",
    "pointer" / "points-to",
    "shape" / "connection",
    "shape" / "parallel",
    "flow" / "taint",
    "checks" / "checks",
    "contracts" / "contracts",
};

/// What the analyses build on.
pub static SUPPORT: &[RuleFile] = rule_files! {
    "core" / "statements",
    "core" / "opcodes",
    "core" / "functions",
    "core" / "findings",
    "core" / "request",
    "cfg" / "dominator-tree",
    "cfg" / "dominator-numbers",
    "dataflow" / "dataflow",
    "dataflow" / "ssa",
    "dataflow" / "expressions",
    "models" / "library",
    "pointer" / "program",
    "pointer" / "pointers",
    "pointer" / "addresses",
    "pointer" / "calls",
    "shape" / "effects",
    "shape" / "local-shape",
    "shape" / "heap-frames",
    "shape" / "heap-cells",
    "shape" / "heap-steps",
    "shape" / "heap-state",
    "shape" / "heap-calls",
    "shape" / "heap-causes",
    "shape" / "heap-joins",
    "contracts" / "evm-code",
    "contracts" / "evm-data",
    "contracts" / "evm-attacker",
};

/// The facts, under the name by which `taclog rules` knows them.
pub static SCHEMA: RuleFile = RuleFile { name: "facts", path: facts::SCHEMA_PATH, text: || facts::SCHEMA };

/// What is run when nothing is asked for, and what reports draw as a textbook would.
pub fn default_analyses() -> &'static [RuleFile] {
    &ANALYSES[..5]
}

/// The schema, and every file of `rules/`.
pub fn all() -> impl Iterator<Item = &'static RuleFile> {
    itertools::chain!([&SCHEMA], SUPPORT, ANALYSES)
}

/// These files, all that they use directly or not, and the schema. Checking no more keeps a small job quick.
pub(super) fn with_dependencies(files: &'static [RuleFile]) -> Vec<&'static RuleFile> {
    let mut needed = vec![&SCHEMA];
    let mut waiting = files.iter().collect_vec();
    while let Some(file) = waiting.pop() {
        if !needed.contains(&file) {
            needed.push(file);
            waiting.extend(file.uses());
        }
    }
    all().filter(|file| needed.contains(file)).collect()
}

impl RuleFile {
    /// The one of that name among these.
    pub fn find(name: &str, among: impl IntoIterator<Item = &'static RuleFile>) -> Result<&'static RuleFile> {
        let found = among.into_iter().find(|file| file.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::new(format_args!("there is no analysis `{name}`")))
    }

    /// The rules.
    pub fn text(&self) -> &'static str {
        (self.text)()
    }

    /// The first line of its opening comment.
    pub fn question(&self) -> &'static str {
        self.text().lines().next().unwrap_or("").trim_start_matches("// ")
    }

    /// Whether it is in that folder of `rules/`.
    pub fn is_in(&self, folder: &str) -> bool {
        self.path.split('/').nth(1) == Some(folder)
    }

    /// The words of the header's lines that start so.
    fn header(&self, start: &'static str) -> impl Iterator<Item = &'static str> {
        let header = self.text().lines().take_while(|line| line.is_empty() || line.starts_with("//"));
        header.filter_map(move |line| line.strip_prefix(start)).flat_map(str::split_whitespace)
    }

    fn uses(&self) -> impl Iterator<Item = &'static RuleFile> {
        self.header("// Uses:").map(|used| {
            let is_it = |file: &&RuleFile| {
                used.split_once('/').is_some_and(|(folder, name)| file.name == name && file.is_in(folder))
            };
            all().find(is_it).expect("a shipped file uses only shipped files")
        })
    }

    /// Whether its rules look at one function at a time.
    pub(super) fn is_intraprocedural(&self) -> bool {
        self.header("// Scope:").eq(["function"])
    }

    pub(super) fn holds(&self, rules: &Program, span: Span) -> bool {
        rules.file_of(span) == self.path
    }

    fn source(&self) -> Source {
        Source::new(self.path, self.text())
    }

    /// The relations that it declares, with those of the library's instances of its components.
    pub fn relations(&self, rules: &Program) -> Vec<RelationId> {
        let is_its = |&id: &RelationId| rules.is_shipped(id) && self.holds(rules, rules.declared_at(id));
        rules.relation_ids().filter(is_its).collect()
    }

    /// The relations that it gives as answers, in the order of its `.output`.
    pub fn outputs(&self, rules: &Program) -> Vec<RelationId> {
        let directed_at = |id: RelationId| {
            let mut outputs = rules.outputs_of(id).iter();
            let own = outputs.find(|output| output.layer == Layer::Library && self.holds(rules, output.span));
            own.map(|output| (output.span, id))
        };
        rules.relation_ids().filter_map(directed_at).sorted().map(|(_, id)| id).collect()
    }
}

/// The rules of shipped relations and of the private ones that they need, as text for a user's file.
pub fn copy_of(relations: &[&str]) -> Result<String> {
    let rules = compile(Vec::new(), &Options::default())?;
    for name in relations {
        // `find_relation` has the error for an unknown name, but would refuse an `inline` relation too.
        let id = rules.relation(name).map_or_else(|| rules.find_relation(name), Ok)?;
        if SCHEMA.holds(&rules, rules.declared_at(id)) {
            return Err(Error::new(format_args!("`{name}` is a fact, so it has no rules to copy")));
        }
    }
    Ok(datalog::excerpt(SUPPORT.iter().chain(ANALYSES).map(RuleFile::source), relations))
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
    let shipped = files.into_iter().map(|file| (Layer::Library, file.source()));
    let mut rules = Program::compile_asking(
        shipped.chain(own.into_iter().map(|source| (Layer::User, source))),
        question,
        earlier,
        options,
    )?;
    rules.link(Layer::Library, &super::functors::all()).map(|()| rules)
}
