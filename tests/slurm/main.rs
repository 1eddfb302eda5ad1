//! The test that needs a Slurm cluster whose nodes share the temporary folder.

#[path = "../common/mod.rs"]
mod common;

use common::corpus::{self, ANALYSES, assert_same_relations, saved, wait_until};
use common::{Folder, assert_contains};

const OUTPUT: &str = "it's$(out)%a";

/// Gives the ids of the array and of the merge.
fn submit(folder: &Folder) -> Vec<String> {
    let printed = folder
        .taclog(&format!("batch corpus {ANALYSES} -o {OUTPUT} --slurm 3 -j1 --sbatch=--comment=passed-on"));
    printed.split(' ').filter(|word| word.parse::<u64>().is_ok()).map(str::to_owned).collect()
}

fn wait_for(folder: &Folder, jobs: &[String]) {
    wait_until(|| {
        std::thread::sleep(std::time::Duration::from_millis(200));
        folder.tool("squeue", &format!("--noheader --jobs {}", jobs.join(","))).0.is_empty()
    });
}

#[test]
fn a_cancelled_task_is_resubmitted_and_the_merge_is_whole() {
    let folder = Folder::new();
    corpus::generated(&folder, 900, 150);
    let jobs = submit(&folder);
    assert_contains(&folder.tool("scontrol", &format!("show job {}", jobs[1])).0, "Comment=passed-on");
    wait_until(|| {
        saved(&folder, OUTPUT) > 10 && folder.path(&format!("{OUTPUT}/.batch/shards/1-of-3.journal")).exists()
    });
    folder.tool("scancel", &format!("{}_1", jobs[0]));
    wait_for(&folder, &jobs);
    assert_contains(&folder.read(&format!("{OUTPUT}/slurm/merge.log")), ": 1/3\n");
    assert!(!folder.path(&format!("{OUTPUT}/summary.csv")).exists());

    wait_for(&folder, &submit(&folder));
    assert_contains(&folder.read(&format!("{OUTPUT}/slurm/merge.log")), "900 inputs, 900 ok");
    folder.taclog(&format!("batch corpus {ANALYSES} -o calm"));
    assert_same_relations(&folder, ["calm", OUTPUT]);
}
