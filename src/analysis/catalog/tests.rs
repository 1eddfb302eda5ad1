//! The layout of the rule library.

use rayon::prelude::*;

use super::*;

fn rule_files() -> impl Iterator<Item = &'static RuleFile> {
    SUPPORT.iter().chain(ANALYSES)
}

fn compile_only(files: Vec<&RuleFile>) -> Result<Program> {
    compile_some(files, Vec::new(), None, &Context::default(), &Options::default())
}

#[test]
fn every_file_of_the_folder_is_listed() {
    let root = env!("CARGO_MANIFEST_DIR");
    let entries = walkdir::WalkDir::new(format!("{root}/rules")).into_iter().map(|entry| entry.unwrap());
    let on_disk = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    let listed = rule_files().map(|file| std::path::Path::new(root).join(file.path));
    assert_eq!(on_disk.sorted().collect_vec(), listed.sorted().collect_vec());
    assert!(all().map(|file| file.name).all_unique());
}

#[test]
fn a_file_needs_no_more_than_it_declares() {
    for file in rule_files() {
        if let Err(error) = compile_only(with_dependencies(std::slice::from_ref(file))) {
            panic!("the `// Uses:` of {} is incomplete:\n{error}", file.path);
        }
    }
}

/// A file may add rules to a relation of another. No analysis may lose such a rule with the files that it leaves out.
#[test]
fn an_analysis_has_the_same_rules_without_the_files_that_it_does_not_use() {
    let whole = compile_only(all().collect()).unwrap();
    for file in ANALYSES {
        let sizes = |rules: &Program| {
            let mut outputs = file.outputs(rules);
            outputs.retain(|&id| rules.name_of(id) != "finding");
            let needed = rules.needed_for(&outputs);
            let size = |id| (rules.name_of(id).to_owned(), rules.body_atoms(id).len());
            rules.relation_ids().filter(|&id| needed[id]).map(size).sorted().collect_vec()
        };
        let alone = compile_only(with_dependencies(std::slice::from_ref(file))).unwrap();
        assert_eq!(sizes(&alone), sizes(&whole), "{}", file.path);
    }
}

#[test]
fn the_public_vocabulary_is_small_and_has_all_outputs() {
    let rules = compile_only(all().collect()).unwrap();
    assert!(rules.relation_ids().filter(|&id| rules.is_public(id)).count() <= 200);
    for id in ANALYSES.iter().flat_map(|file| file.outputs(&rules)).chain(SCHEMA.relations(&rules)) {
        assert!(rules.is_public(id), "{}", rules.name_of(id));
    }
}

#[test]
fn every_private_relation_serves_a_public_one() {
    let rules = compile_only(all().collect()).unwrap();
    let needed = rules.needed_for(&rules.relation_ids().filter(|&id| rules.is_public(id)).collect_vec());
    for file in rule_files() {
        for id in file.relations(&rules).into_iter().filter(|&id| !needed[id]) {
            let name = rules.name_of(id);
            let is_inline = file
                .text()
                .lines()
                .any(|line| line.starts_with(&format!(".decl {name}(")) && line.contains(" inline"));
            // An instance need not use all of its component, and taclog itself reads `brief_output`.
            assert!(is_inline || name.contains('.') || name == "brief_output", "nothing uses `{name}`");
        }
    }
}

#[test]
fn the_copy_of_every_relation_is_a_valid_rule_file() {
    let rules = compile_only(all().collect()).unwrap();
    let private = rules.relation_ids().filter(|&id| !rules.is_public(id));
    let names = private.map(|id| rules.name_of(id).split('.').next().unwrap()).unique().collect_vec();
    assert!(names.len() > 200);
    names.into_par_iter().for_each(|name| {
        let copy = datalog::excerpt(rule_files().map(RuleFile::source), &[name]);
        match compile(vec![Source::new("copy.dl", copy)], &Options::default()) {
            Ok(with_copy) => assert!(with_copy.relation_ids().count() > rules.relation_ids().count()),
            Err(error) => panic!("{name}: {error}"),
        }
    });
}
