//! Times `taclog batch` on generated programs of twelve lines, and watches the driver's memory.
//!
//! `cargo bench --bench batch`

#[path = "../tests/common/mod.rs"]
mod common;

use std::process::Stdio;
use std::time::{Duration, Instant};

use common::{Folder, corpus};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The seconds that it takes, and the most MiB that the driver is seen to have.
fn batch(folder: &Folder, options: &str) -> (f64, f64) {
    let (start, mut system, mut peak) = (Instant::now(), System::new().unwrap(), 0);
    let mut command =
        folder.command("taclog", &format!("batch corpus -a reaching,liveness,dominance,phi {options}"));
    let mut driver = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let id = Pid::from_u32(driver.id());
    while driver.try_wait().unwrap().is_none() {
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[id]),
            false,
            ProcessRefreshKind::nothing().with_memory().without_tasks(),
        );
        peak = peak.max(system.process(id).map_or(0, |process| process.memory()));
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(driver.wait().unwrap().success());
    (start.elapsed().as_secs_f64(), peak as f64 / f64::from(1 << 20))
}

fn main() {
    println!("| Inputs | Each | Driver's memory | `-j1` | Each, when resumed |\n|---|---|---|---|---|");
    for count in [10_000, 100_000] {
        let folder = Folder::new();
        corpus::generated(&folder, count, 10);
        let (seconds, mib) = batch(&folder, "-j2 -o out");
        let alone = (count == 10_000).then(|| format!("{:.2}×", batch(&folder, "-j1 -o alone").0 / seconds));
        let [each, resumed] =
            [seconds, batch(&folder, "-j2 -o out").0].map(|seconds| seconds * 1000.0 / count as f64);
        println!(
            "| {count} | {each:.2} ms | {mib:.0} MiB | {} | {resumed:.2} ms |",
            alone.unwrap_or_default()
        );
    }
}
