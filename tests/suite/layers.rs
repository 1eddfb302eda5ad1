//! Imports follow the pipeline one way, and so do the rule files.

use std::fs;

use itertools::Itertools;
use petgraph::graphmap::DiGraphMap;

use crate::common::{files_in, project};

/// Each layer, and those that it may use besides the basics.
const LAYERS: [(&str, &[&str]); 8] = [
    ("ir", &[]),
    ("frontend", &["ir"]),
    ("datalog", &[]),
    ("facts", &["ir", "frontend", "datalog"]),
    ("analysis", &["ir", "datalog", "facts"]),
    ("report", &["ir", "datalog", "facts", "analysis"]),
    ("batch", &["frontend", "datalog", "facts", "analysis", "report"]),
    ("cli", &["ir", "frontend", "datalog", "facts", "analysis", "report", "batch"]),
];

const FRONTENDS: [&str; 5] = ["c", "evm", "jvm", "llvm", "tac"];

/// The first names of the paths that follow the prefix, also where braces group them.
fn named_after<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let word =
        |rest: &'a str| rest.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let paths = text.split(prefix).skip(1);
    paths
        .flat_map(|rest| {
            rest.strip_prefix('{')
                .map_or(vec![rest], |group| group.split(';').next().unwrap().split(',').collect())
        })
        .map(word)
        .collect()
}

#[test]
fn a_layer_uses_only_those_before_it() {
    let mut uses = 0;
    for (layer, allowed) in LAYERS {
        let root = project("src").join(layer);
        for path in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
            let Some(text) =
                fs::read_to_string(&path).ok().filter(|_| path.extension().is_some_and(|end| end == "rs"))
            else {
                continue;
            };
            let text = text.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n");
            let within = path.strip_prefix(&root).unwrap();
            let depth = within.iter().count() - usize::from(within.ends_with("mod.rs"));
            let from_root =
                [named_after(&text, "crate::"), named_after(&text, &"super::".repeat(depth + 1))].concat();
            for used in from_root
                .into_iter()
                .filter(|used| *used != layer && LAYERS.iter().any(|(name, _)| name == used))
            {
                assert!(allowed.contains(&used), "{} uses `{used}`", path.display());
                uses += 1;
            }
            let own = within.iter().next().unwrap();
            if layer == "frontend" && FRONTENDS.iter().any(|name| own == *name) {
                let beside =
                    [named_after(&text, "crate::frontend::"), named_after(&text, &"super::".repeat(depth))]
                        .concat();
                assert_eq!(
                    beside.iter().find(|used| FRONTENDS.contains(used) && own != **used),
                    None,
                    "{}",
                    path.display()
                );
            }
        }
    }
    assert!(uses > 100);
}

const RULE_LAYERS: [&str; 9] =
    ["core", "cfg", "dataflow", "models", "pointer", "shape", "flow", "checks", "contracts"];

/// Each rule file's `folder/name`, and its text.
fn rule_files() -> Vec<(String, String)> {
    let root = project("rules");
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        (name.iter().map(|part| part.to_str().unwrap()).join("/"), fs::read_to_string(path).unwrap())
    };
    files_in(&root).iter().flat_map(|folder| files_in(folder)).map(read).collect()
}

/// The library's unit tests check that a file needs no more than its `// Uses:` lists.
#[test]
fn rule_files_depend_one_way() {
    let layer =
        |name: &str| RULE_LAYERS.iter().position(|&folder| name.split('/').next() == Some(folder)).unwrap();
    let files = rule_files();
    let mut graph = DiGraphMap::<&str, ()>::new();
    for (name, text) in &files {
        for used in
            text.lines().filter_map(|line| line.strip_prefix("// Uses:")).flat_map(str::split_whitespace)
        {
            assert!(layer(used) <= layer(name), "{name} uses {used}");
            graph.add_edge(name, used, ());
        }
    }
    assert!(graph.edge_count() > 100);
    let cycle = petgraph::algo::toposort(&graph, None).err();
    assert_eq!(cycle.map(|cycle| cycle.node_id()), None, "this file is on a cycle");
}

#[test]
fn rule_lines_stay_within_120_columns() {
    for (name, text) in rule_files() {
        for (number, line) in (1..).zip(text.lines()) {
            assert!(line.chars().count() <= 120, "rules/{name}.dl:{number}");
        }
    }
}
