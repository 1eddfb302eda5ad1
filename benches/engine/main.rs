//! Times taclog beside its peers, as whole processes, and checks that all print the same sizes.
//!
//! `cargo bench --bench engine -- [--ten] [WORKLOAD…]`. `--ten` adds ten copies of the facts. The workloads on SQLite need
//! `clang`, or the compiler that `CLANG` names, `java` needs a JDK, and `contracts` what `npm ci` fetches.

mod by_hand;
#[path = "../../tests/common/mod.rs"]
mod common;
mod facts;
mod growth;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use common::{crate_folder, project};
use facts::Facts;
use wait4::Wait4;

const TACLOG: &str = env!("CARGO_BIN_EXE_taclog");
const WORKLOADS: [&str; 9] = [
    "liveness",
    "liveness_turned",
    "reachability",
    "contexts",
    "generations",
    "triangles",
    "records",
    "strings",
    "strata",
];

/// Programs that a plain evaluation does not finish, or only at many times the cost.
const CLIFFS: [&str; 6] = ["demand", "dispatch", "intervals", "unification", "wide", "numbered"];

const JOBS: [(&str, fn()); 5] =
    [("cliffs", cliffs), ("analyze", analyze), ("java", java), ("contracts", contracts), ("growth", growth)];

fn work(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench").join(path)
}

/// The arguments are separated by spaces.
fn command(program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(work(""));
    command
}

struct Measure {
    seconds: f64,
    mib: f64,
    printed: String,
}

fn once(command: &mut Command) -> Measure {
    let (start, mut printed) = (Instant::now(), String::new());
    let mut child =
        command.stdout(Stdio::piped()).spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
    let usage = child.wait4().unwrap();
    assert!(usage.status.success(), "{command:?}");
    Measure {
        seconds: start.elapsed().as_secs_f64(),
        mib: usage.rusage.maxrss as f64 / f64::from(1 << 20),
        printed,
    }
}

/// The fastest of five runs, or of as many as start within twelve seconds. The first may find the memory cold.
fn best(mut command: Command) -> Measure {
    let start = Instant::now();
    let runs = (0..5).take_while(|_| start.elapsed().as_secs() < 12).map(|_| once(&mut command));
    runs.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

fn clang_name() -> std::ffi::OsString {
    env::var_os("CLANG").unwrap_or("clang".into())
}

fn clang() -> Command {
    let mut clang = command(clang_name(), "-O0 -fno-discard-value-names -S -emit-llvm");
    clang.arg(crate_folder("libsqlite3-sys", "0.41.0").join("sqlite3/sqlite3.c"));
    clang
}

/// A child's peak memory starts from its parent's, so whatever takes memory here gets a process of its own.
fn itself(arguments: &str) {
    assert!(command(env::current_exe().unwrap(), arguments).status().unwrap().success(), "{arguments}");
}

fn generate(name: &str, copies: u32) {
    if name.starts_with("liveness") && !work("sqlite").exists() {
        once(&mut clang());
        once(&mut command(
            TACLOG,
            "analyze sqlite3.ll --only statement,variable,next_statement,def,use -o sqlite",
        ));
    }
    let mut all = Facts::default();
    for copy in 0..copies {
        match name {
            "liveness" | "liveness_turned" => {
                facts::liveness(&mut all, copy, &work("sqlite"), name != "liveness")
            }
            "reachability" => facts::reachability(&mut all, copy),
            "contexts" => facts::contexts(&mut all, copy),
            "generations" | "numbered" => facts::generations(&mut all, copy),
            "triangles" => facts::triangles(&mut all, copy),
            "records" => facts::records(&mut all, copy),
            "strings" => facts::strings(&mut all, copy),
            "demand" => facts::demand(&mut all, copy),
            "dispatch" => facts::dispatch(&mut all, copy),
            "intervals" => facts::intervals(&mut all, copy),
            "unification" => facts::unification(&mut all, copy),
            "wide" => facts::wide(&mut all, copy),
            _ => facts::strata(&mut all, copy),
        }
    }
    all.save(&work(&format!("{name}-{copies}")));
}

fn build_peers(names: &[&str]) {
    fs::create_dir_all(work("peers/src/bin")).unwrap();
    let manifest =
        "[package]\nname = \"peers\"\nedition = \"2024\"\n[workspace]\n[dependencies]\nascent = \"0.8.1\"";
    let mut build = command(
        env!("CARGO"),
        "build --quiet --release --manifest-path peers/Cargo.toml --target-dir peers/target",
    );
    let mut files = vec![(work("peers/Cargo.toml"), manifest.to_owned())];
    for (name, target) in itertools::iproduct!(names, ["ascent", "ascent-par"]) {
        let code = once(&mut command(TACLOG, &format!("compile {name}.dl --main --to {target}"))).printed;
        files.push((work(&format!("peers/src/bin/{name}-{target}.rs")), code));
        build.args(["--bin", &format!("{name}-{target}")]);
    }
    // Cargo goes by the times of files.
    files.retain(|(path, text)| fs::read_to_string(path).ok().as_ref() != Some(text));
    files.into_iter().for_each(|(path, text)| fs::write(path, text).unwrap());
    once(&mut build);
}

fn copy_program(name: &str) {
    fs::copy(project(&format!("benches/programs/{name}.dl")), work(&format!("{name}.dl"))).unwrap();
}

fn run_program(name: &str, copies: u32, options: &str) -> Measure {
    best(command(TACLOG, &format!("run {name}.dl -F {name}-{copies} {options}")))
}

/// How many times as long the other takes, which must print the same.
fn ratio(name: &str, ours: &Measure, other: Measure) -> String {
    assert_eq!(other.printed, ours.printed, "{name}");
    format!("{:.1}×", other.seconds / ours.seconds)
}

/// The time and the memory for ten copies of the facts, as multiples of those for one.
fn ten_copies(name: &str, one: &Measure) -> String {
    itself(&format!("generate {name} 10"));
    let ten = run_program(name, 10, "");
    fs::remove_dir_all(work(&format!("{name}-10"))).unwrap();
    format!("{:.1}×, {:.1}×", ten.seconds / one.seconds, ten.mib / one.mib)
}

fn workload(name: &str, with_ten: bool) {
    itself(&format!("generate {name} 1"));
    let ours = run_program(name, 1, "");
    let ratio = |other| ratio(name, &ours, other);
    let by_hand = ["liveness", "reachability"]
        .contains(&name)
        .then(|| ratio(best(command(env::current_exe().unwrap(), &format!("solve {name} {name}-1")))));
    let peer = |target| {
        ratio(best(command(work(&format!("peers/target/release/{name}-{target}")), &format!("-F {name}-1"))))
    };
    let one_thread = ratio(run_program(name, 1, "-j1"));
    let others = [one_thread, by_hand.unwrap_or_default(), peer("ascent"), peer("ascent-par")];
    let ten = with_ten.then(|| ten_copies(name, &ours));
    println!(
        "| {name} | {:.2} s | {:.0} MiB | {} | {} |",
        ours.seconds,
        ours.mib,
        others.join(" | "),
        ten.unwrap_or_default()
    );
}

/// Where a program has a part under `BY_HAND`, that is the same program as an expert would tune it.
fn cliffs() {
    println!(
        "\n| Workload | Time | Memory | `-j1` | Tuned by hand | Ten copies: time, memory |\n|---|---|---|---|---|---|"
    );
    for name in CLIFFS {
        copy_program(name);
        itself(&format!("generate {name} 1"));
        let ours = run_program(name, 1, "");
        let ratio = |options| ratio(name, &ours, run_program(name, 1, options));
        let is_tuned = fs::read_to_string(work(&format!("{name}.dl"))).unwrap().contains("BY_HAND");
        let tuned = if is_tuned { ratio("-M BY_HAND") } else { String::new() };
        let others = [ratio("-j1"), tuned, ten_copies(name, &ours)].join(" | ");
        println!("| {name} | {:.2} s | {:.0} MiB | {others} |", ours.seconds, ours.mib);
    }
}

fn analyze() {
    println!("\n| `taclog` | Time | Memory | `-j1` | clang |\n|---|---|---|---|---|");
    let clang = best(clang()).seconds;
    fs::copy(crate_folder("libsqlite3-sys", "0.41.0").join("sqlite3/sqlite3.c"), work("sqlite3.c")).unwrap();
    for options in [
        "analyze sqlite3.ll -a reaching,liveness,dominance,phi -o out",
        "analyze sqlite3.ll -o out",
        "analyze sqlite3.ll -a points-to -o out",
        "analyze sqlite3.ll -a phi -o out",
        r#"why sqlite3.ll -e phi("sqlite3VdbeExec/do.body","sqlite3VdbeExec%pIn1")"#,
        "analyze sqlite3.c --only function -o out",
        "analyze sqlite3.c -a checks -o out",
        "report sqlite3.c",
    ] {
        let [ours, alone] = ["", "-j1"].map(|jobs| best(command(TACLOG, &format!("{options} {jobs}"))));
        let [alone, clang] = [alone.seconds, clang].map(|seconds| seconds / ours.seconds);
        println!("| `{options}` | {:.2} s | {:.0} MiB | {alone:.1}× | {clang:.1}× |", ours.seconds, ours.mib);
    }
    fs::copy(project("examples/loop.tac"), work("loop.tac")).unwrap();
    let small = best(command(TACLOG, "analyze loop.tac"));
    println!("| `analyze examples/loop.tac` | {:.0} ms | {:.0} MiB | | |", small.seconds * 1000.0, small.mib);
}

fn java() {
    let settings =
        Command::new("java").args(["-XshowSettings:properties", "-version"]).output().unwrap().stderr;
    let home = String::from_utf8(settings)
        .unwrap()
        .lines()
        .find_map(|line| line.trim().strip_prefix("java.home = ").map(PathBuf::from));
    _ = fs::remove_dir_all(work("java.base"));
    once(command("jmod", "extract --dir java.base").arg(home.unwrap().join("jmods/java.base.jmod")));
    let mut javap = command("javap", "-c -p");
    let classes =
        walkdir::WalkDir::new(work("java.base/classes")).into_iter().map(|entry| entry.unwrap().into_path());
    javap.args(classes.filter(|path| path.extension().is_some_and(|end| end == "class")));
    let javap = best(javap).seconds;
    println!("\n| `taclog` | Time | Memory | javap |\n|---|---|---|---|");
    for options in
        ["-a reaching,liveness,dominance,phi", "-a reaching,liveness,dominance,phi -o out", "-o out"]
    {
        let options = format!("analyze java.base/classes {options}");
        let ours = best(command(TACLOG, &options));
        println!(
            "| `{options}` | {:.1} s | {:.0} MiB | {:.1}× |",
            ours.seconds,
            ours.mib,
            javap / ours.seconds
        );
    }
}

/// The peer is taclog itself, when it only lifts the code.
fn contracts() {
    let sized = common::contracts::published()
        .into_iter()
        .filter(|(_, artifact)| common::contracts::runtime_code(artifact).len() > 600);
    let time = |path: &Path, options| {
        best({
            let mut taclog = command(TACLOG, options);
            taclog.arg(path);
            taclog
        })
    };
    let measures = Vec::from_iter(sized.map(|(path, _)| {
        ["analyze -a contracts", "analyze --only function"].map(|options| time(&path, options))
    }));
    let mean =
        |side: usize| measures.iter().map(|pair| pair[side].seconds).sum::<f64>() / measures.len() as f64;
    let most = |of: fn(&Measure) -> f64| measures.iter().map(|[checks, _]| of(checks)).fold(0.0, f64::max);
    println!("\n| Contracts | Mean | Slowest | Memory | Lifting alone |\n|---|---|---|---|---|");
    println!(
        "| {} | {:.0} ms | {:.0} ms | {:.0} MiB | {:.1}× |",
        measures.len(),
        mean(0) * 1e3,
        most(|it| it.seconds) * 1e3,
        most(|it| it.mib),
        mean(1) / mean(0)
    );
}

fn write_programs(form: growth::Form, size: usize) {
    for (end, text) in [
        ("tac", growth::tac(form, size)),
        ("c", growth::c(form, size)),
        ("java", growth::java(form, size)),
        ("hex", growth::evm(form, size)),
    ] {
        fs::write(work(&format!("{form:?}{size}.{end}")), text).unwrap();
    }
}

fn growth() {
    println!("\n| Ten times as much | TAC | C | LLVM | Java | EVM |\n|---|---|---|---|---|---|");
    for (row, (form, usual)) in growth::FORMS.into_iter().enumerate() {
        let measures = [usual, 10 * usual].map(|size| {
            let name = format!("{form:?}{size}");
            itself(&format!("write {row} {size}"));
            once(&mut command(clang_name(), &format!("-O0 -S -emit-llvm -fbracket-depth=1000 {name}.c")));
            let has_java = growth::fits_java(form, 10 * usual);
            if has_java {
                once(&mut command("javac", &format!("-g -J-Xss64m -d {name} {name}.java")));
            }
            [".tac", ".c", ".ll", "", ".hex"].map(|end| {
                let job = format!("analyze {name}{end} --only live_in,def_use,idom,phi,shape -o out");
                (has_java || !end.is_empty()).then(|| best(command(TACLOG, &job)))
            })
        });
        let cell = |pair: (&Option<Measure>, &Option<Measure>)| {
            let (Some(small), Some(large)) = pair else { return String::new() };
            format!(
                "{:.2} s, {:.0}×, {:.1}×",
                large.seconds,
                large.seconds / small.seconds,
                large.mib / small.mib
            )
        };
        println!(
            "| {form:?}: {} | {} |",
            10 * usual,
            Vec::from_iter(measures[0].iter().zip(&measures[1]).map(cell)).join(" | ")
        );
    }
}

fn main() {
    let arguments = Vec::from_iter(env::args().skip(1));
    let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
    match arguments[..] {
        ["generate", name, copies] => return generate(name, copies.parse().unwrap()),
        ["write", row, size] => {
            return write_programs(growth::FORMS[row.parse::<usize>().unwrap()].0, size.parse().unwrap());
        }
        ["job", name] => return JOBS.iter().filter(|(own, _)| *own == name).for_each(|(_, run)| run()),
        ["solve", "liveness", folder] => return by_hand::liveness(folder.as_ref()),
        ["solve", "reachability", folder] => return by_hand::reachability(folder.as_ref()),
        _ => {}
    }
    let named = Vec::from_iter(arguments.iter().copied().filter(|word| !word.starts_with('-')));
    assert!(
        named.iter().all(|&name| WORKLOADS.contains(&name) || JOBS.iter().any(|(own, _)| name == *own)),
        "there are {WORKLOADS:?} and {:?}",
        JOBS.map(|(name, _)| name)
    );
    let chosen =
        Vec::from_iter(WORKLOADS.into_iter().filter(|name| named.is_empty() || named.contains(name)));
    fs::create_dir_all(work("")).unwrap();
    if !chosen.is_empty() {
        chosen.iter().for_each(|name| copy_program(name));
        build_peers(&chosen);
        println!(
            "| Workload | Time | Memory | `-j1` | By hand | Ascent | Ascent, parallel | Ten copies: time, memory |\n|---|---|---|---|---|---|---|---|"
        );
        chosen.iter().for_each(|name| workload(name, arguments.contains(&"--ten")));
    }
    JOBS.iter()
        .filter(|(name, _)| named.is_empty() || named.contains(name))
        .for_each(|(name, _)| itself(&format!("job {name}")));
}
