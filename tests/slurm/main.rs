//! The tests that need a Slurm cluster whose nodes share the temporary folder.

#[path = "../common/mod.rs"]
mod common;

use common::corpus::{self, ANALYSES, assert_same_relations, saved, wait_until};
use common::{Folder, assert_contains};

const OUTPUT: &str = "it's$(out)%a";

/// Gives the ids of the array and of the merge.
fn submit(folder: &Folder) -> Vec<String> {
    let printed = folder
        .taclog(&format!("batch corpus {ANALYSES} -o {OUTPUT} --slurm 3 -j1 --sbatch=--comment=passed-on"));
    job_ids(&printed)
}

fn job_ids(printed: &str) -> Vec<String> {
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

/// The test cluster has Slurm's default `MaxArraySize`, so a script stands in for `scontrol` to report a lower one.
#[test]
fn several_quiet_arrays_are_followed_by_one_merge() {
    let folder = Folder::new();
    corpus::generated(&folder, 30, 10);
    folder.write_script("bin/scontrol", "echo 'MaxArraySize = 3'");
    // Without `--ignore-pbs`, `sbatch` would take this line of the script for an option, and hold the job.
    let hostile = "a\n#PBS -h\n.tac";
    folder.write(hostile, "return");
    let mut batch = folder.command("taclog", &format!("batch corpus {ANALYSES} -o out --slurm 3 -j1"));
    batch.args([hostile, "--sbatch", "--array 1-3%2 --quiet"]).env("PATH", folder.path_with("bin"));
    let (status, printed) = common::outcome(&mut batch);
    let jobs = job_ids(&printed);
    assert_eq!((status, jobs.len()), (Some(0), 3), "{printed}");
    assert!(!folder.tool("scontrol", &format!("show job {}", jobs[2])).0.contains("ArrayJobId"));
    wait_for(&folder, &jobs);
    assert_contains(&folder.read("out/slurm/merge.log"), "31 inputs, 31 ok");
}
