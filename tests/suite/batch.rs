//! `taclog batch` and `taclog merge`, with real processes and signals.

use std::process::{Child, Stdio};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use crate::common::corpus::{self, ANALYSES, assert_same_relations, saved, statuses, wait_until};
use crate::common::{Folder, assert_contains};

/// A function's name says what its program does to a worker.
const TRAPS: &str = r#"
    .decl name(text: symbol) .output name
    .decl tick, fill(n: number)
    tick(0) :- function(_, "endless").
    tick(n + 1) :- tick(n).
    .decl pair(a: number, b: number)
    fill(n) :- function(_, "hungry"), n = range(0, 100000).
    pair(a * 100000 + b, a) :- fill(a), fill(b).
    name(text) :- function(_, text), !tick(-5), count : pair(_, _) >= 0."#;

fn with_traps(names: &[&str]) -> Folder {
    let folder = Folder::with(&[("traps.dl", TRAPS)]);
    names
        .iter()
        .for_each(|name| folder.write(&format!("in/{name}.tac"), format!("func {name}() {{ return }}")));
    folder
}

fn start(folder: &Folder, arguments: &str) -> Child {
    folder.command("taclog", arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The ids and parents of the processes that run.
fn processes() -> Vec<(u32, Option<u32>)> {
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let running = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    running.map(|process| (process.pid().as_u32(), process.parent().map(|parent| parent.as_u32()))).collect()
}

fn workers_of(driver: &Child) -> Vec<u32> {
    processes().into_iter().filter(|&(_, parent)| parent == Some(driver.id())).map(|(id, _)| id).collect()
}

fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process.cast_signed()).unwrap(), signal).unwrap();
}

#[test]
fn each_input_has_its_status_and_the_rows_of_analyze() {
    let folder = Folder::new();
    corpus::assert_batch_is_right(&folder, &corpus::mixed(&folder, 40));
    assert_contains(&folder.read("out/summary.csv"), "\"corpus/broken.tac:2:5: ");
    assert_contains(
        &folder.refusal(&format!("batch corpus {ANALYSES} -o out --strict")),
        "6 of the inputs failed",
    );
}

#[test]
fn limits_cost_one_input_and_are_told_apart() {
    let folder = with_traps(&["endless", "fine", "hungry"]);
    folder.taclog("batch in/endless.tac in/fine.tac -r traps.dl -o slow --timeout 1 -j1");
    assert_eq!(Vec::from_iter(statuses(&folder, "slow").into_values()), ["timeout", "ok"]);
    assert_contains(&folder.read("slow/summary.csv"), "adding to `tick`");
    folder.write("in/later.tac", "return");
    let hungry = "batch in/hungry.tac in/later.tac -r traps.dl -o large -j1 --max-memory";
    folder.taclog(&format!("{hungry} 150"));
    assert_eq!(Vec::from_iter(statuses(&folder, "large").into_values()), ["memory", "ok"]);
    assert_contains(&folder.tool("taclog", &format!("{hungry} 150")).1, "2 done before");
    assert_contains(
        &folder.tool("taclog", &format!("{hungry} 160")).1,
        "1 done before, 1 redone with a higher limit",
    );
    assert_contains(&folder.tool("taclog", &format!("{hungry} 160 --retry")).1, "1 done before, 1 retried");
}

#[test]
fn a_crash_an_interrupt_and_a_second_run_end_cleanly() {
    let (folder, arguments) = (with_traps(&["early", "endless", "later"]), "batch in -r traps.dl -o out -j1");
    for ending in [Signal::INT, Signal::KILL] {
        let driver = start(&folder, arguments);
        wait_until(|| saved(&folder, "out") == 1 && !workers_of(&driver).is_empty());
        assert_contains(&folder.refusal(arguments), "another `taclog batch`");
        let workers = workers_of(&driver);
        signal(driver.id(), ending);
        let said = String::from_utf8(driver.wait_with_output().unwrap().stderr).unwrap();
        assert_eq!(said.contains("1 of 3 inputs are done and safe"), ending == Signal::INT, "{said}");
        wait_until(|| !processes().iter().any(|(id, _)| workers.contains(id)));
    }
    assert_contains(&folder.refusal("merge out"), "not finished");
    folder.taclog("merge out --partial");
    assert_eq!(folder.read("out/name.csv"), "input,text\nin/early.tac,early\n");

    let mut driver = start(&folder, arguments);
    let is_analyzing = |&id: &u32| {
        std::fs::read_dir(format!("/proc/{id}/task")).map_or(true, |threads| threads.count() >= 4)
    };
    wait_until(|| workers_of(&driver).iter().any(is_analyzing));
    signal(workers_of(&driver)[0], Signal::ABORT);
    assert!(driver.wait().unwrap().success());
    assert_eq!(Vec::from_iter(statuses(&folder, "out").into_values()), ["ok", "crash", "ok"]);
}

#[test]
fn killed_twenty_times_it_ends_as_if_undisturbed() {
    let (folder, mut rng) = (Folder::new(), Rng::with_seed(0));
    let size = crate::common::cases(1200) as usize;
    corpus::generated(&folder, size as u64, 10);
    folder.taclog(&format!("batch corpus {ANALYSES} -o calm"));
    for kill in 0..20 {
        let (mut driver, enough) = (
            start(&folder, &format!("batch corpus {ANALYSES} -o out")),
            saved(&folder, "out") + rng.usize(1..size / 12),
        );
        // The last kills fall on the merge.
        wait_until(|| saved(&folder, "out") >= if kill < 16 { enough.min(size) } else { size });
        std::thread::sleep(std::time::Duration::from_millis(rng.u64(..if kill < 16 { 3 } else { 400 })));
        driver.kill().and_then(|()| driver.wait()).unwrap();
    }
    folder.taclog(&format!("batch corpus {ANALYSES} -o out"));
    assert_same_relations(&folder, ["calm", "out"]);
}

#[test]
fn what_has_changed_is_redone_and_copies_are_not() {
    let rules = "#include \"more.dl\"\n.decl size(Input: number) .output size\nsize(n + MORE) :- n = count : statement(_, _, _, _).";
    let folder = Folder::with(&[
        ("a.dl", rules),
        ("more.dl", "#define MORE 0"),
        ("in/a.tac", "return"),
        ("in/b.tac", "return"),
        ("=c.tac", "x = 1\nreturn"),
    ]);
    folder.write("list", "\u{feff}=c.tac\r\n\r\nin/a.tac\r\nmissing.tac");
    let said = |more: &str| folder.tool("taclog", &format!("batch in --list list -r a.dl -o out {more}")).1;
    assert_contains(&said(""), "3 analyzed, 1 identical to another");
    assert_eq!(folder.read("out/size.csv"), "input,Input_2\n./=c.tac,2\nin/a.tac,1\nin/b.tac,1\n");
    assert_eq!(said(""), "4 done before\n");
    folder.write("in/b.tac", "y = 1\ny = 2\nreturn");
    assert_contains(&said(""), "\"in/b.tac\" is redone because the content changed");
    folder.write("more.dl", "#define MORE 10");
    assert_contains(&said(""), "4 redone because the rules changed");
    assert_eq!(folder.read("out/size.csv"), "input,Input_2\n./=c.tac,12\nin/a.tac,11\nin/b.tac,13\n");
    assert_contains(&said("--facts"), "4 redone because the options changed");
}

#[test]
fn a_copy_has_its_own_name_in_its_rows() {
    let rules =
        ".decl here(file: symbol) .output here\nhere(cat(file, \"!\\n\")) :- location(_, file, _, _).";
    let folder = Folder::with(&[("a.dl", rules), ("in/a.tac", "return"), ("in/b,.tac", "return")]);
    assert_contains(
        &folder.tool("taclog", "batch in -a liveness --facts -o out").1,
        "1 analyzed, 1 identical",
    );
    folder.taclog("batch in -r a.dl -o own");
    for (file, column, end) in [("out/facts/location.csv", 2, ""), ("own/here.csv", 1, "!\n")] {
        let rows = folder.csv(file);
        assert!(
            rows.len() == 2 && rows.iter().all(|row| row[column] == format!("{}{end}", row[0])),
            "{rows:?}"
        );
    }
}

#[test]
fn bad_requests_are_refused_before_any_input() {
    let folder = Folder::with(&[
        ("a.dl", "\n.decl Summary(x: number) .output Summary Summary(1)."),
        ("b.dl", "a(x) :- ."),
        ("in/a.tac", "return"),
        ("none/x", ""),
    ]);
    assert_contains(&folder.refusal("batch in -r a.dl -o out"), "a.dl:2:");
    assert_contains(&folder.refusal("batch in -r b.dl -o out"), "b.dl:1:");
    assert_eq!(folder.attempt("taclog", "batch in -o out").status.code(), Some(2));
    assert!(!folder.path("out").exists());
    assert_contains(&folder.refusal("batch none -a phi -o out"), "there is no input");
    assert_contains(&folder.refusal("batch absent -a phi -o out"), "absent: ");
}

#[test]
fn a_result_that_cannot_be_written_stops_the_run_and_blames_no_input() {
    let folder = Folder::with(&[
        ("corpus/a.tac", &corpus::program(0, 5)),
        ("corpus/b.tac", &corpus::program(1, 2000)),
    ]);
    let arguments = format!("batch corpus {ANALYSES} -j1 -o");
    // With the signal ignored, the limit makes writing fail as on a full disk.
    let mut limited = folder.command("sh", "-c");
    limited
        .arg(format!("trap '' XFSZ; ulimit -f 32; exec \"$0\" {arguments} out"))
        .arg(env!("CARGO_BIN_EXE_taclog"));
    let output = limited.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&output.stderr), "cannot write the file");
    assert_contains(&folder.tool("taclog", &format!("{arguments} out")).1, "1 analyzed, 1 done before");
    folder.taclog(&format!("{arguments} calm"));
    assert_same_relations(&folder, ["calm", "out"]);
}

#[test]
fn shards_merge_to_the_whole_once_all_agree() {
    let folder = Folder::new();
    corpus::generated(&folder, 40, 10);
    folder.taclog(&format!("batch corpus {ANALYSES} -o whole"));
    let shard = |number: u32, analyses: &str| {
        folder.taclog(&format!("batch corpus {analyses} -o out --shard {number}/3"))
    };
    for (number, analyses) in [(2, "-a dominance"), (3, ANALYSES)] {
        shard(number, analyses);
    }
    assert_contains(&folder.refusal("merge out"), ": 1/3, 2/3\n");
    [1, 2].into_iter().for_each(|number| _ = shard(number, ANALYSES));
    assert_contains(&folder.taclog("merge out"), "40 inputs, 40 ok");
    assert_same_relations(&folder, ["whole", "out"]);
}

/// Written from the description in docs/batch.md. Every later taclog must merge it.
#[test]
fn format_1_merges() {
    let settings = r#"{"options":"o","rules":"r","taclog":"t"}"#;
    let plan = format!(
        r#"{{"format":1,"plan":{{"settings":{settings},"corpus":"c","shards":1,"spared":[],"tables":[{{"name":"a","columns":["x"],"kind":"output"}}]}}}}"#
    );
    let list = format!(
        "{{\"corpus\":\"c\",\"settings\":{settings}}}\n{{\"name\":\"p.tac\",\"key\":\"abcd\",\"content\":\"e\",\"settings\":{settings}}}\n"
    );
    let record = r#"{"status":"ok","seconds":1.5,"peak_bytes":1048576,"cause":"","place":null,"tables":[[2,4]],"unmodelled":3,"file":"p.tac","limits":{"seconds":null,"bytes":null},"run":1}"#;
    let mut files = vec![("out/.batch/plan.json", &plan[..]), ("out/.batch/shards/1-of-1.list", &list)];
    let result = format!("7\n8\n{record}\x04\0\0\0\0\0\0\0");
    files.push(("out/.batch/results/ab/cd", &result));
    let folder = Folder::with(&files);
    folder.taclog("merge out");
    assert_eq!(folder.read("out/a.csv"), "input,x\np.tac,7\np.tac,8\n");
    assert_eq!(
        folder.read("out/summary.csv"),
        "input,status,seconds,peak_mib,message,a,unmodelled\np.tac,ok,1.5000,1,,2,3\n"
    );
    folder.write("out/.batch/plan.json", plan.replace("\"format\":1", "\"format\":99"));
    assert_contains(&folder.refusal("merge out"), "needs a later taclog");
}
