//! Submits the shards of a run as Slurm job arrays, and a merge that follows them.

mod options;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use itertools::Itertools;

use self::options::{Array, SbatchOptions};
use super::state::{self, State};
use super::{Job, Run, Shard};
use crate::diagnostic::{Error, Result};
use crate::tools;

/// Slurm's default for `MaxArraySize`. The largest index is one less.
const USUAL_ARRAY_SIZE: u32 = 1001;

/// The ids of the jobs.
pub struct Submitted {
    pub arrays: Vec<String>,
    pub merge: String,
}

/// Words for a shell, which stay words whatever they hold.
fn quoted<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    shlex::bytes::try_join(words.into_iter().map(OsStr::as_encoded_bytes))
        .expect("an argument has no zero byte")
}

/// The largest index that an array which starts at 1 may have.
fn largest_index() -> u32 {
    let asked = tools::command("scontrol").and_then(|mut command| command.args(["show", "config"]).output());
    let settings =
        asked.map(|output| String::from_utf8_lossy(&output.stdout).to_lowercase()).unwrap_or_default();
    let setting = |name: &str| {
        let value = settings.split_once(name)?.1.trim_start_matches([' ', '=']);
        value.split(|each: char| !each.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    let by_size = setting("maxarraysize").unwrap_or(USUAL_ARRAY_SIZE).saturating_sub(1);
    by_size.min(setting("max_array_tasks").unwrap_or(u32::MAX)).max(1)
}

/// The folder of a run's scripts and logs.
struct Scripts<'a> {
    folder: PathBuf,
    /// The same, as the start of a pattern for `--output`.
    logs: String,
    /// How each script starts: it goes to the current folder, and becomes this executable.
    preamble: Vec<u8>,
    user_options: &'a [String],
}

impl<'a> Scripts<'a> {
    fn in_folder(folder: PathBuf, user_options: &'a [String]) -> Result<Self> {
        let located =
            std::env::current_exe().and_then(|executable| Ok((executable, std::env::current_dir()?)));
        let (executable, here) = located
            .map_err(|cause| Error::new(format_args!("cannot find taclog or the current folder: {cause}")))?;
        // Slurm expands `%` in the whole path of a log, and has no way to write a backslash there.
        let logs = here
            .join(&folder)
            .to_str()
            .filter(|path| !path.contains('\\'))
            .map(|path| path.replace('%', "%%"));
        let logs = logs.ok_or_else(|| {
            Error::in_file(&folder, "Slurm cannot log to a path that has a backslash or is not UTF-8")
        })?;
        let [here, executable] = [here, executable].map(|path| quoted([path.as_os_str()]));
        let preamble = [b"#!/bin/sh\ncd ", &here[..], b" || exit\nexec ", &executable].concat();
        Ok(Scripts { folder, logs, preamble, user_options })
    }

    fn write(&self, name: &str, arguments: &[&[u8]]) -> Result<()> {
        let text = [&self.preamble[..], b" ", &arguments.join(&b' '), b"\n"].concat();
        state::write_whole(&self.folder.join(name), |out| out.write_all(&text))
    }

    /// Gives the job's id. The user's options win over the name and the log, and `last` over theirs. `script` is
    /// the name of one, and its arguments.
    fn submit(&self, job_name: &str, log: &str, last: &[String], script: &[&str]) -> Result<String> {
        let failed = |cause| Error::new(format_args!("cannot run `sbatch`: {cause}"));
        let mut command = tools::command("sbatch").map_err(failed)?;
        // A path in the script could hold a line break, and then `#PBS` with options.
        command.args(["--parsable", "--ignore-pbs"]);
        command.arg(format!("--job-name={job_name}")).arg(format!("--output={}/{log}", self.logs));
        command.args(self.user_options).args(last).args(script);
        command.env_remove("SBATCH_ARRAY_INX").current_dir(&self.folder);
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(failed)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        // With `--wait`, the status is that of the job, which was submitted all the same.
        let ids = printed.lines().filter_map(|line| line.trim().split(';').next());
        let id = ids.rev().find(|id| id.parse::<u64>().is_ok()).map(str::to_owned);
        let path = self.folder.join(Path::new(script[0]));
        id.ok_or_else(|| Error::new(format_args!("`sbatch` did not submit {}", path.display())))
    }

    /// Adds the id of each array to `ids`, and gives that of the merge.
    fn submit_all(&self, arrays: &[Array], ids: &mut Vec<String>) -> Result<String> {
        // After a task has failed the merge says which, where `afterok` would leave it waiting for ever.
        let after = |ids: &[String]| format!("--dependency=afterany:{}", ids.join(":"));
        for array in arrays {
            let mut last = vec![format!("--array={}", array.indexes)];
            // So that the limit on tasks at once holds for all arrays together.
            last.extend(
                ids.last_chunk::<1>().filter(|_| array.is_throttled()).map(|previous| after(previous)),
            );
            let log = if array.offset == 0 {
                "shard-%a.log".into()
            } else {
                format!("shard-{}+%a.log", array.offset)
            };
            ids.push(self.submit("taclog", &log, &last, &["shard.sh", &array.offset.to_string()])?);
        }
        self.submit("taclog-merge", "merge.log", &[after(ids)], &["merge.sh"])
    }
}

impl Job {
    /// `arguments` make this executable do a shard, once `--shard I/N` is put after the first of them.
    pub fn submit(
        &self,
        run: &Run,
        shards: u32,
        arguments: &[OsString],
        is_strict: bool,
        options: &[String],
    ) -> Result<Submitted> {
        let options = SbatchOptions::parse(options)?;
        let arrays = Array::covering(shards, options.array.as_deref(), largest_index())?;
        let state = State::of(&run.output);
        state.plan()?;
        self.prepare(run, &state, Shard { number: 1, count: shards })?;

        let scripts = Scripts::in_folder(run.output.join("slurm"), &options.shared)?;
        let shard = format!("--shard \"$((SLURM_ARRAY_TASK_ID + ${{1:-0}}))/{shards}\"");
        let [first, rest] =
            [&arguments[..1], &arguments[1..]].map(|words| quoted(words.iter().map(OsString::as_os_str)));
        scripts.write("shard.sh", &[&first, shard.as_bytes(), &rest])?;
        let merge: &[u8] = if is_strict { b"merge --strict --" } else { b"merge --" };
        scripts.write("merge.sh", &[merge, &quoted([run.output.as_os_str()])])?;

        let mut ids = Vec::new();
        match scripts.submit_all(&arrays, &mut ids) {
            Ok(merge) => Ok(Submitted { arrays: ids, merge }),
            Err(error) if ids.is_empty() => Err(error),
            Err(error) => {
                let next = if ids.len() == arrays.len() {
                    "run `taclog merge`"
                } else {
                    "give the same command again"
                };
                let ids = ids.iter().format(", ");
                Err(Error::new(format_args!(
                    "{}\njob {ids} is submitted; {next} when it is done",
                    error.cause()
                )))
            }
        }
    }
}
