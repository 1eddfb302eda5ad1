//! What `batch --slurm` asks of `sbatch`, with a script in its place. `tests/slurm` has a real cluster.

use std::ffi::OsStr;

use crate::common::corpus::{self, ANALYSES};
use crate::common::{Folder, assert_contains, outcome};

/// Submits, and gives the arguments of each `sbatch` but for those about names and logs.
fn submitted(
    folder: &Folder,
    array_size: u32,
    arguments: &[impl AsRef<OsStr>],
) -> Result<Vec<String>, String> {
    let log = folder.path("submitted").display().to_string();
    folder.write("submitted", "");
    let sbatch =
        format!("echo \"$*$SBATCH_ARRAY_INX\" >> '{log}'; echo \"$(($(wc -l < '{log}') + 100));cluster\"");
    folder.write_script("bin/sbatch", &sbatch);
    folder.write_script("bin/scontrol", &format!("echo 'MaxArraySize            = {array_size}'"));
    let mut batch = folder.command("taclog", &format!("batch corpus {ANALYSES} -o out"));
    batch.args(arguments).env("PATH", folder.path_with("bin")).env("SBATCH_ARRAY_INX", "1-9");
    let (status, said) = outcome(&mut batch);
    let is_telling =
        |word: &&str| !["--parsable", "--job-name", "--output"].iter().any(|start| word.starts_with(start));
    let calls = folder.read("submitted");
    let calls = calls
        .lines()
        .map(|line| line.strip_prefix("--parsable --ignore-pbs ").unwrap().split(' ').filter(is_telling));
    if status == Some(0) { Ok(calls.map(|words| itertools::join(words, " ")).collect()) } else { Err(said) }
}

#[test]
fn the_merge_is_one_job_that_waits_however_the_options_are_spelled() {
    let folder = Folder::new();
    corpus::generated(&folder, 4, 5);
    let spellings = [
        "-v --array 1-4%2 --quiet -p long",
        "-v --array=1-4%2 --qui -p long",
        "-v --arr 1-4%2 -Q -p long",
        "-v -a 1-4%2 -p long",
        "-vQa1-4%2 -p long",
    ];
    for options in spellings {
        assert_eq!(
            submitted(&folder, 1001, &["--slurm=4", "--sbatch", options]).unwrap(),
            ["-v -p long --array=1-4%2 shard.sh 0", "-v -p long --dependency=afterany:101 merge.sh"]
        );
    }
    for (options, cause) in
        [("--array=0-3", "from 1 to 4"), ("--test-only", "would not submit"), ("--wrap=ls", "--wrap")]
    {
        assert_contains(&submitted(&folder, 1001, &["--slurm=4", "--sbatch", options]).unwrap_err(), cause);
        assert_eq!(folder.read("submitted"), "");
    }
}

#[test]
fn more_shards_than_an_array_holds_go_into_several() {
    let folder = Folder::new();
    corpus::generated(&folder, 20, 5);
    assert_eq!(
        submitted(&folder, 1001, &["--slurm=2000", "--sbatch=--array=1-2000%50"]).unwrap(),
        [
            "--array=1-1000%50 shard.sh 0",
            "--array=1-1000%50 --dependency=afterany:101 shard.sh 1000",
            "--dependency=afterany:101:102 merge.sh"
        ]
    );

    // The scripts run as the cluster would run them, with a name that is shell syntax among the arguments.
    let hostile = "a'\n#PBS -o x\n$(touch ran) `touch ran`.tac";
    folder.write(hostile, "return");
    let calls = submitted(&folder, 3, &["--slurm=5", hostile]).unwrap();
    assert_eq!(calls[..3], ["--array=1-2 shard.sh 0", "--array=1-2 shard.sh 2", "--array=1-1 shard.sh 4"]);
    for (offset, index) in [(0, 1), (0, 2), (2, 1), (2, 2), (4, 1)] {
        let mut task = folder.command("sh", &format!("out/slurm/shard.sh {offset}"));
        assert_eq!(outcome(task.env("SLURM_ARRAY_TASK_ID", index.to_string())).0, Some(0));
    }
    assert_contains(&folder.tool("sh", "out/slurm/merge.sh").0, "21 inputs, 21 ok");
    assert!(!folder.path("ran").exists());
}

#[test]
fn the_memory_of_the_job_sets_the_default_limit() {
    let rules = ".decl pair(a: number, b: number) .printsize pair\npair(a * 100000 + b, a) :- a = range(0, 20000), b = range(0, 20000).";
    let folder = Folder::with(&[("a.dl", rules)]);
    let allocations = [
        [("SLURM_MEM_PER_NODE", "100"), ("SLURM_CPUS_ON_NODE", "4")],
        [("SLURM_MEM_PER_CPU", "25"), ("SLURM_CPUS_ON_NODE", "4")],
    ];
    for allocation in allocations {
        assert_contains(
            &outcome(folder.command("taclog", "run a.dl").envs(allocation)).1,
            "`--max-memory` of 80.0 MiB",
        );
    }
}
