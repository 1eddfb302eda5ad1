//! Output files: they replace no input, and are never left half done.

use std::fs;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::corpus::{self, wait_until};
use crate::common::{Folder, assert_contains, contents, files_in, project};

#[test]
fn no_command_writes_over_a_file_that_it_has_read() {
    let database = r#"[{"directory": ".", "file": "a.c", "command": "cc @flags.rsp"}, {"directory": ".", "file": "b.cpp", "command": "c++"}]"#;
    let debugged = "define void @f() {\n ret void, !dbg !1\n}\n!1 = !DILocation(line: 1, scope: !2)\n!2 = !DISubprogram(file: !3)\n!3 = !DIFile(filename: \"b.cpp\")\n";
    let folder = Folder::with(&[
        (
            "a.c",
            "#include \"a.h\"\nint table[] = {\n#include \"out/edge.csv\"\n};\nint main(void) { return N; }",
        ),
        ("a.h", "#define N 0"),
        ("b.cpp", "int b;"),
        ("b.ll", debugged),
        ("flags.rsp", "-DX"),
        ("compile_commands.json", database),
        ("out/edge.csv", "1, 2"),
        ("out/summary.csv", "return"),
        ("own.dl", "#include \"more.dl\""),
        ("more.dl", ".output edge"),
        (
            "empty.dl",
            ".decl a, b(n: number) .input a(filename=\"empty\") .output b(IO=sqlite, dbname=\"empty\") b(n) :- a(n).",
        ),
        ("empty", ""),
    ]);
    for name in ["bank.json", "bank.sol"] {
        folder.write(name, fs::read(project("examples").join(name)).unwrap());
    }
    folder.link("link.html", "a.h");
    let before = [contents(&folder.path("")), contents(&folder.path("out"))];
    let commands = [
        "report compile_commands.json -o a.c",
        "report compile_commands.json -o b.cpp",
        "report compile_commands.json -o flags.rsp",
        "report a.c -o a.h",
        "report a.c -o link.html",
        "report a.c -r own.dl -o more.dl",
        "report b.ll -o b.cpp",
        "report bank.json -o bank.sol",
        "facts a.c -o out",
        "analyze a.c --only edge -o out",
        "batch a.c --only edge -o out",
        "batch out/summary.csv --lang tac -a phi -o out",
        "run empty.dl",
    ];
    for command in commands {
        assert_contains(&folder.refusal(command), "would replace an input");
        assert!(before == [contents(&folder.path("")), contents(&folder.path("out"))], "{command}");
    }
}

#[test]
fn a_link_under_an_outputs_name_does_not_lead_out_of_the_folder() {
    let folder =
        Folder::with(&[("private", "precious"), ("project/a.tac", "return"), ("project/kept/page", "")]);
    let in_project = |arguments| {
        crate::common::outcome(folder.command("taclog", arguments).current_dir(folder.path("project")))
    };
    folder.link("project/report.html", "../private");
    folder.link("project/out/edge.csv", "../../private");
    for command in ["report a.tac", "facts a.tac -o out"] {
        assert_contains(&in_project(command).1, "this output is a link");
        assert_eq!(folder.read("private"), "precious");
    }
    folder.link("project/own.html", "kept/page");
    for command in ["report a.tac -o own.html", "report a.tac -o /dev/null", "report a.tac -o /dev/stdout"] {
        assert_eq!(in_project(command).0, Some(0), "{command}");
    }
    assert_contains(&folder.read("project/kept/page"), "<html");
}

#[test]
fn tables_that_another_run_has_left_are_named() {
    let folder = Folder::with(&[("a.tac", "x = 1\nreturn x")]);
    let said = |command: &str| folder.tool("taclog", command).1;
    for command in ["analyze", "batch"] {
        let run = |analysis| said(&format!("{command} a.tac -a {analysis} -o {command}"));
        assert!(!run("liveness").contains("warning") && !run("liveness").contains("warning"));
        assert_contains(&run("phi"), "2 tables that this run did not write: live_in.csv, live_out.csv");
    }
    assert_contains(&said("facts a.tac -o analyze"), "did not write: live_in.csv");
    assert_eq!(said("facts a.tac -o facts") + &said("analyze facts -a phi -o facts"), "");
}

fn staged_in(folder: &Folder) -> usize {
    let is_staged = |path: &std::path::PathBuf| path.to_string_lossy().contains(".taclog-staged");
    files_in(&folder.path("out")).into_iter().filter(is_staged).count()
}

/// A run that has staged a file in `out`, and waits for someone to read what it prints.
fn start_stuck(folder: &Folder, prelude: &str) -> Child {
    folder.write(
        "a.dl",
        ".decl a, b(n: number) .output a .output b(IO=stdout) a(1). b(n) :- n = range(0, 100000).",
    );
    folder.write("out/a.csv", "old");
    let before = staged_in(folder);
    let mut shell = folder.command("sh", "-c");
    shell.arg(format!("{prelude} exec \"$0\" run a.dl -D out")).arg(env!("CARGO_BIN_EXE_taclog"));
    let child = shell.stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| staged_in(folder) > before);
    child
}

#[test]
fn a_signal_leaves_the_old_files_and_nothing_else() {
    use std::os::unix::process::ExitStatusExt;
    let folder = Folder::new();
    let mut child = start_stuck(&folder, "");
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
    assert_eq!((staged_in(&folder), folder.read("out/a.csv")), (0, "old".into()));

    // As under `nohup`.
    let child = start_stuck(&folder, "trap '' HUP;");
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    assert!(child.wait_with_output().unwrap().status.success());
    assert_eq!(folder.read("out/a.csv"), "1\n");
}

#[test]
fn the_next_run_removes_what_a_kill_has_left_but_not_what_is_in_use() {
    let folder = Folder::with(&[("a.tac", "return")]);
    let mut killed = start_stuck(&folder, "");
    let running = start_stuck(&folder, "");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    folder.write("out/.taclog-stagedAbc123", "");
    folder.taclog("facts a.tac -o out");
    assert_eq!(staged_in(&folder), 1);
    assert!(running.wait_with_output().unwrap().status.success());
    assert_eq!((staged_in(&folder), folder.read("out/a.csv")), (0, "1\n".into()));
}

/// The signal is sent once the first file has its name, or as near to that as this can tell.
#[test]
fn an_export_that_is_stopped_while_it_is_renamed_is_never_a_mixture() {
    let folder =
        Folder::with(&[("old.tac", "func old(p) { return *p }"), ("new.tac", &corpus::program(0, 50))]);
    let [old, new] = ["old", "new"].map(|name| {
        folder.taclog(&format!("facts {name}.tac -o {name}"));
        contents(&folder.path(name))
    });
    for signal in [Signal::TERM, Signal::KILL].repeat(10) {
        folder.taclog("facts old.tac -o out");
        let mut child =
            folder.command("taclog", "facts new.tac -o out").stdout(Stdio::null()).spawn().unwrap();
        let is_untouched =
            |name: &str| fs::read(folder.path("out").join(name)).is_ok_and(|found| found == old[name]);
        while is_untouched("schema.dl") && is_untouched("statement.csv") {}
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap();
        let found = contents(&folder.path("out"));
        assert!(found == new || signal == Signal::KILL && !found.contains_key("schema.dl"), "{signal:?}");
    }
}

#[test]
fn a_batch_notices_a_source_that_has_appeared() {
    let folder =
        Folder::with(&[("in/bank.json", &fs::read_to_string(project("examples/bank.json")).unwrap())]);
    fs::create_dir(folder.path("out")).unwrap();
    let file = || {
        // The corpus is outside the current folder.
        let mut batch = folder.command("taclog", "batch ../in --only location -o .");
        assert!(batch.current_dir(folder.path("out")).output().unwrap().status.success());
        folder.csv("out/location.csv").remove(0).remove(2)
    };
    assert_eq!(file(), "../in/bank.json");
    folder.write("in/bank.sol", fs::read(project("examples/bank.sol")).unwrap());
    assert_eq!(file(), "../in/bank.sol");
}
