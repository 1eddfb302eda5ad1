//! The tests of the page and of the drawings that need Node, Chromium and Graphviz. `npm ci` installs their packages.

#[path = "../common/mod.rs"]
mod common;

use std::fs;

use common::{Folder, crate_folder, project};

const HOSTILE_RULES: &str = r#"
    .decl named(var: Var, name: symbol) .output named
    named(v, name) :- variable(v, _, name).
    finding("<i>check</i>", s, "<img src=x onerror=window.hacked=1>") :- direct_call(s, _)."#;

#[test]
fn chromium_clicks_through_the_pages() {
    let folder = Folder::with(&[("hostile.dl", HOSTILE_RULES), ("corpus/<b>bad.tac", "x = = 1")]);
    let examples = ["if_else.tac", "loop.tac", "cycle.tac", "slips.c", "live_across_loop.dl"]
        .map(|name| format!("examples/{name}"));
    for path in examples.iter().map(String::as_str).chain(["tests/browser/hostile.tac"]).map(project) {
        folder.write(
            &format!("corpus/{}", path.file_name().unwrap().display()),
            fs::read(path.clone()).unwrap(),
        );
    }
    fs::copy(crate_folder("libsqlite3-sys", "0.41.0").join("sqlite3/sqlite3.c"), folder.path("sqlite3.c"))
        .unwrap();
    for command in [
        "report corpus/if_else.tac -o if_else.html",
        "report corpus/loop.tac -r corpus/live_across_loop.dl -o loop.html",
        "report corpus/cycle.tac -o cycle.html",
        "report corpus/slips.c -o slips.html",
        "report corpus/hostile.tac -r hostile.dl -o hostile.html",
        "report sqlite3.c -o sqlite.html",
        "facts corpus/loop.tac -o facts",
        "report facts -o facts.html",
        "batch corpus -a checks -o results",
        "report results -o batch.html",
    ] {
        folder.taclog(command);
    }
    assert!(fs::metadata(folder.path("sqlite.html")).unwrap().len() <= 30_000_000);
    for picture in ["cfg", "domtree", "callgraph", "heap"] {
        let show =
            |format| folder.taclog(&format!("show corpus/hostile.tac --as {picture} --format {format}"));
        folder.write(&format!("{picture}.svg"), show("svg"));
        folder.write("drawn.dot", show("dot"));
        let (drawn, said) = folder.tool("dot", "-Tsvg drawn.dot");
        assert_eq!(said, "");
        folder.write(&format!("{picture}-by-dot.svg"), drawn);
    }
    let outcome = folder
        .command("node", "--test")
        .arg(project("tests/browser/pages.js"))
        .output()
        .expect("Node is installed");
    assert!(
        outcome.status.success(),
        "{}",
        String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat())
    );
}
