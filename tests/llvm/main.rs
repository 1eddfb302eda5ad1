//! The tests that need clang 14 and 19 with their LLVM tools. `opt` is the oracle.

#[path = "../common/mod.rs"]
mod common;
mod linking;
mod opt;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use common::{
    Folder, assert_contains, assert_reads_back, assert_same_files, corpus, crate_folder, files_in, project,
};
use itertools::{Itertools, iproduct};

const UNOPTIMIZED: &str = "-O0 -Xclang -disable-O0-optnone";
const NAMED: &str = "-fno-discard-value-names";

fn with_source(name: &str) -> Folder {
    Folder::with(&[(name, &fs::read_to_string(project("tests/llvm/programs").join(name)).unwrap())])
}

fn with_sqlite() -> Folder {
    let folder = Folder::new();
    folder.write(
        "sqlite3.c",
        fs::read(crate_folder("libsqlite3-sys", "0.41.0").join("sqlite3/sqlite3.c")).unwrap(),
    );
    folder
}

#[track_caller]
fn assert_same(ours: &opt::Triples, theirs: &opt::Triples, what: &str) {
    assert!(!theirs.is_empty(), "{what}");
    assert_eq!(ours.symmetric_difference(theirs).next(), None, "{what}");
}

/// Gives the number of mem2reg's φs that were compared.
fn assert_agrees_with_opt(folder: &Folder, version: u32, options: &str) -> usize {
    folder
        .taclog("analyze module.ll --only function,block,variable,source_variable,idom,frontier,phi -o out");
    assert_same(&opt::ours(folder, "idom"), &opt::tree(folder, version, "domtree", "module.ll"), options);
    assert_same(&opt::ours(folder, "frontier"), &opt::frontiers(folder, version, "module.ll"), options);
    if !options.contains(NAMED) {
        return 0;
    }
    let (theirs, ours) = (opt::promoted_phis(folder, version, "module.ll"), opt::ours(folder, "phi"));
    let sources: BTreeSet<String> = folder.csv("out/source_variable.csv").into_iter().flatten().collect();
    let of_variables: Vec<_> =
        theirs.iter().filter(|[function, _, name]| sources.contains(&format!("{function}%{name}"))).collect();
    assert_eq!(of_variables.iter().find(|&&phi| !ours.contains(phi)), None, "{options}");
    assert!(of_variables.len() * 10 >= theirs.len() * 9, "few of the promoted allocas are variables");
    of_variables.len()
}

/// Post-dominators are compared in the functions that have no endless loop.
fn assert_loops_agree_with_opt(folder: &Folder) {
    folder.write("endless.dl", folder.taclog("rules --copy endless_path"));
    folder.taclog("analyze module.ll -r endless.dl --only function,block,variable,ipdom,endless_path,natural_loop,irreducible,irreducible_entry -o out");
    let endless =
        BTreeSet::from_iter(opt::ours(folder, "endless_path").into_iter().map(|[function, ..]| function));
    assert!(endless.len() < 5);
    let [ours, theirs] = [opt::ours(folder, "ipdom"), opt::tree(folder, 19, "postdomtree", "module.ll")]
        .map(|all| all.into_iter().filter(|[function, ..]| !endless.contains(function)).collect());
    assert_same(&ours, &theirs, "post-dominators");
    assert_same(&opt::ours(folder, "natural_loop"), &opt::loops(folder, 19, "module.ll"), "loops");

    let [entries, blocks] = ["irreducible_entry", "irreducible"].map(|relation| {
        opt::ours(folder, relation)
            .into_iter()
            .map(|[function, region, block]| ((function, region), block))
            .into_grouping_map()
            .collect::<BTreeSet<_>>()
    });
    let is_outermost = |(key, own): &(&(String, String), &BTreeSet<String>)| {
        !blocks.iter().any(|(other, more)| other != *key && other.0 == key.0 && more.is_superset(own))
    };
    let ours = BTreeSet::from_iter(
        blocks
            .iter()
            .filter(is_outermost)
            .map(|(key, own)| (key.0.clone(), entries[key].clone(), own.clone())),
    );
    assert!(!ours.is_empty());
    assert_eq!(ours, opt::irreducible_cycles(folder, 19, "module.ll"));
}

#[test]
fn sqlite_unoptimized() {
    let (folder, options) = (with_sqlite(), format!("{UNOPTIMIZED} {NAMED}"));
    folder.tool("clang-19", &format!("{options} -S -emit-llvm sqlite3.c -o module.ll"));
    assert!(assert_agrees_with_opt(&folder, 19, &options) > 5000);
    assert_loops_agree_with_opt(&folder);
    assert_reads_back(&folder, "module.ll");

    let rules = fs::read_to_string(project("examples/live_across_loop.dl")).unwrap();
    folder.write("own.dl", rules);
    for input in ["module.ll", "original"] {
        folder.taclog(&format!(
            "analyze {input} -a reaching,liveness,dominance,phi,shape -r own.dl -o from-{input}"
        ));
    }
    assert_same_files(&folder.path("from-module.ll"), &folder.path("from-original"));
    assert_contains(&folder.read("from-original/loop_carried.csv"), "\nsqlite3StrICmp,for.cond,a\n");
}

#[test]
fn sqlite_optimized() {
    let folder = with_sqlite();
    folder.tool("clang-19", "-O2 -S -emit-llvm sqlite3.c -o module.ll");
    assert_agrees_with_opt(&folder, 19, "-O2");
    assert_loops_agree_with_opt(&folder);
    assert_reads_back(&folder, "module.ll");
}

/// Compiles the C files of a folder into another, and gives the names of their IR.
fn compile_all(folder: &Folder, sources: &Path, into: &str) -> Vec<String> {
    fs::create_dir_all(folder.path(into)).unwrap();
    let compile = |source: PathBuf| {
        let module = format!("{into}/{}.ll", source.file_stem().unwrap().display());
        let options = format!("{NAMED} -w -DHAVE_UNISTD_H -S -emit-llvm -o {module}");
        assert!(folder.command("clang-19", &options).arg(source).status().unwrap().success());
        module
    };
    files_in(sources)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|end| end == "c"))
        .map(compile)
        .collect()
}

fn lua_sources() -> PathBuf {
    let versions = files_in(&crate_folder("lua-src", "551.1.1"));
    versions
        .into_iter()
        .find(|path| path.file_name().unwrap().to_string_lossy().starts_with("lua-5.4"))
        .unwrap()
}

#[test]
fn a_batch_of_lua_zlib_and_odd_files_has_the_rows_of_analyze() {
    let folder = Folder::new();
    let mut expected = corpus::mixed(&folder, 2000);
    for (sources, into) in
        [(lua_sources(), "corpus/lua"), (crate_folder("libz-sys", "1.1.33").join("src/zlib"), "corpus/zlib")]
    {
        expected.extend(compile_all(&folder, &sources, into).into_iter().map(|name| (name, "ok")));
    }
    assert!(expected.len() > 2050);
    corpus::assert_batch_is_right(&folder, &expected);
}

#[test]
fn three_engines_agree_on_lua() {
    let folder = Folder::new();
    let modules = compile_all(&folder, &lua_sources(), "lua").join(" ");
    for engine in ["taclog", "ascent", "crepe"] {
        folder.taclog(&format!(
            "analyze {modules} -a reaching,liveness,dominance,phi --engine {engine} -o {engine}"
        ));
        assert_same_files(&folder.path("taclog"), &folder.path(engine));
    }
    assert!(folder.csv("ascent/phi.csv").len() > 1000);
}

#[test]
fn c_and_cpp_in_every_configuration() {
    let mut phis = 0;
    for (source, version, level, extra) in
        iproduct!(["control.c", "classes.cpp"], [14, 19], [UNOPTIMIZED, "-O2"], ["", "-g", NAMED])
    {
        let (folder, options) = (with_source(source), format!("{level} {extra} {source}"));
        folder.tool(&format!("clang-{version}"), &format!("{options} -S -emit-llvm -o module.ll"));
        phis += assert_agrees_with_opt(&folder, version, &options);
        assert_reads_back(&folder, "module.ll");
        let reasons: BTreeSet<String> =
            folder.csv("original/unmodelled.csv").into_iter().map(|mut row| row.remove(1)).collect();
        let expected = if source == "control.c" { &["inline assembly"][..] } else { &[] };
        assert_eq!(Vec::from_iter(reasons), expected, "clang {version} {options}");
    }
    assert!(phis > 10);
}

#[test]
fn shapes_of_c_programs() {
    for version in [14, 19] {
        let folder = with_source("control.c");
        folder.tool(&format!("clang-{version}"), &format!("{NAMED} -g control.c -S -emit-llvm"));
        folder.taclog("analyze control.ll -a shape -o out");
        let shapes = |pointer: &str| {
            Vec::from_iter(
                folder
                    .csv("out/shape.csv")
                    .into_iter()
                    .filter(|row| row[1] == pointer)
                    .map(|mut row| row.remove(2)),
            )
        };
        assert_eq!(BTreeSet::from_iter(shapes("list%head")), ["Tree".to_owned()].into());
        assert_eq!(shapes("ring%a").last().unwrap(), "Cycle");
    }
}

#[test]
fn the_ir_of_c_programs_has_their_exact_shapes() {
    let (folder, analyzer) = (Folder::new(), common::heap::analyzer());
    for module in compile_all(&folder, &project("tests/shapes"), "shapes") {
        let program = taclog::frontend::read(&[folder.path(&module)], &Default::default()).unwrap();
        common::heap::assert_exact_shapes(&analyzer, &program, &module);
    }
}

#[test]
fn clang_preprocesses_as_gcc_does() {
    let text = fs::read_to_string(project("tests/programs/semantics.c")).unwrap();
    let folder = Folder::with(&[("p.c", &text)]);
    for compiler in ["gcc", "clang-14", "clang-19"] {
        let output = folder
            .command("taclog", &format!("analyze p.c -a reaching,checks -o {compiler}"))
            .env("CC", compiler)
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        assert_same_files(&folder.path("gcc"), &folder.path(compiler));
    }
}

#[test]
fn bitcode_gives_the_same_as_text() {
    for version in [14, 19] {
        let folder = with_source("control.c");
        for (flag, file) in [("-S", "control.ll"), ("-c", "control.bc")] {
            folder.tool(&format!("clang-{version}"), &format!("{NAMED} {flag} -emit-llvm control.c"));
            folder.taclog(&format!("analyze {file} -a dominance,phi -o from-{file}"));
        }
        assert_same_files(&folder.path("from-control.ll"), &folder.path("from-control.bc"));
        folder.write("broken.bc", "BC but no more");
        assert_contains(&folder.refusal("analyze broken.bc"), "broken.bc");
    }
}

/// rustc's LLVM is newer than `opt`, so only the count of blocks is checked against the text.
#[test]
fn rust() {
    for options in ["", "-g", "-O"] {
        let folder = with_source("words.rs");
        folder.tool("rustc", &format!("{options} --edition 2021 --crate-type lib --emit llvm-ir words.rs"));
        assert_contains(&folder.taclog("analyze words.ll -o out"), " 0 unmodelled");
        assert_reads_back(&folder, "words.ll");
        let text = folder.read("words.ll");
        let labels = text.lines().filter(|line| {
            line.split(';').next().unwrap().trim_end().ends_with(':')
                || line.contains(" ; preds = ")
                || line.ends_with("No predecessors!")
        });
        assert_eq!(folder.csv("original/block.csv").len(), labels.count());
    }
}

/// The blocks of such a function are not LLVM's, so `opt` is no oracle for it.
#[test]
fn setjmp_and_asm_goto_in_every_configuration() {
    let text = "#include <setjmp.h>\njmp_buf env; int work(int); void undo(int);
        int f(int n) { int stage = 0; if (n && setjmp(env)) { if (stage == 1) undo(1); return 10 / stage; }
            stage = 1; while (work(n)) n--; return n; }
        int g(int x) { __asm__ goto(\"\" : : \"r\"(x) : : away); return 1; away: return 2; }";
    let folder = Folder::with(&[("a.c", text)]);
    for (version, options) in iproduct!([14, 19], ["-O0", "-O0 -g -fno-builtin", "-O2"]) {
        folder.tool(&format!("clang-{version}"), &format!("{options} {NAMED} -S -emit-llvm a.c"));
        let printed = folder.taclog("analyze a.ll -a checks");
        assert!(options == "-O2" || printed.contains("0 findings"), "clang {version} {options}: {printed}");
        assert_contains(&printed, "2 unmodelled (call that returns twice: 1, inline assembly: 1)");
        assert_reads_back(&folder, "a.ll");
        let program = taclog::frontend::read(&[folder.path("a.ll")], &Default::default()).unwrap();
        common::ssa::assert_strict(taclog::analysis::into_ssa(program, Default::default()).unwrap());
    }
}
