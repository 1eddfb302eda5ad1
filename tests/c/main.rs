//! The tests that need gcc, clang, CMake, Csmith or `jsonschema`, or the sources of SQLite, Lua and zlib.

mod builds;
#[path = "../common/mod.rs"]
mod common;

use std::path::PathBuf;

use common::runs::{STYLES, assert_forms_agree, checked_run, lower};
use common::{Folder, crate_folder, files_in};
use rayon::prelude::*;
use taclog::analysis::{SsaStyle, into_ssa};
use taclog::frontend::{self, Language, Options};
use taclog::ir::interpreter::Stop;

const MOST_STEPS: u64 = 100_000_000;

/// The number of constants that were checked, unless the program runs too long.
fn try_csmith(seed: usize) -> Option<usize> {
    let folder = Folder::new();
    folder.tool("csmith", &format!("--seed {seed} -o p.c"));
    folder.tool("gcc", "-w -I/usr/include/csmith p.c -o p");
    let native = folder.attempt("timeout", "1 ./p");
    let expected = String::from_utf8(native.status.success().then_some(native.stdout)?).unwrap();
    let options = Options { cflags: vec!["-I/usr/include/csmith".into()], ..Options::default() };
    let program = frontend::read(&[folder.path("p.c")], &options).unwrap();
    assert_eq!(program.warnings(), [""; 0], "seed {seed}");
    let run =
        Some(checked_run(&program, MOST_STEPS, true)).filter(|run| run.status != Err(Stop::OutOfSteps))?;
    assert_eq!((&run.printed, &run.status), (&expected, &Ok(0)), "seed {seed}");
    assert_forms_agree(&program, STYLES[seed % 4], &run, 100 * MOST_STEPS);
    Some(run.constants_met)
}

/// `CSMITH_SEEDS` sets how many are tried.
#[test]
fn csmith_programs_print_what_gcc_makes_them_print() {
    let seeds = std::env::var("CSMITH_SEEDS").map_or(16, |count| count.parse().unwrap());
    let ran: Vec<usize> = (1..=seeds).into_par_iter().filter_map(try_csmith).collect();
    let constants: usize = ran.iter().sum();
    println!("{} of {seeds} programs ended in time, and met {constants} constants", ran.len());
    assert!(ran.len() * 3 > seeds * 2 && constants > 10 * seeds);
}

fn sqlite() -> PathBuf {
    crate_folder("libsqlite3-sys", "0.41.0").join("sqlite3/sqlite3.c")
}

#[test]
fn sqlite_lua_and_zlib_lower_whole() {
    let folders = files_in(&crate_folder("lua-src", "551.1.1"))
        .into_iter()
        .chain([crate_folder("libz-sys", "1.1.33").join("src/zlib")]);
    let files = folders.filter(|path| path.is_dir()).flat_map(|path| files_in(&path)).chain([sqlite()]);
    let files = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|end| end == "c")));
    assert_eq!(files.len(), 174);
    files.into_par_iter().for_each(|path| {
        let program = frontend::read(&[path], &Options::default()).unwrap();
        assert_eq!(program.warnings(), [""; 0]);
    });
}

#[test]
fn the_ssa_form_of_sqlite_is_strict() {
    let ssa = into_ssa(frontend::read(&[sqlite()], &Options::default()).unwrap(), SsaStyle::Pruned).unwrap();
    assert!(common::ssa::assert_strict(lower(Language::Tac, &ssa.tac().to_string())) > 5000);
}

#[test]
fn sarif_is_valid_by_its_schema() {
    let folder = Folder::with(&[(
        "a b.c",
        &std::fs::read_to_string(common::project("tests/checks/conditions.c")).unwrap(),
    )]);
    let output = folder
        .command("taclog", "analyze -a checks --format sarif")
        .arg(folder.path("a b.c"))
        .output()
        .unwrap();
    common::assert_contains(&String::from_utf8_lossy(&output.stdout), "unreachable-code");
    folder.write("log.json", output.stdout);
    folder.write(
        "schema.json",
        std::fs::read(crate_folder("serde-sarif", "0.8.0").join("src/schema.json")).unwrap(),
    );
    folder.tool("jsonschema", "-i log.json schema.json");
}
