//! Imports follow the pipeline one way.

use std::fs;

use itertools::Itertools;

use crate::common::project;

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
