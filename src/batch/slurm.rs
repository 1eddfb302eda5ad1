//! Submits the shards of a run as a Slurm job array, and a merge that follows them.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use super::state::{self, State};
use super::{Job, Run, Shard};
use crate::diagnostic::{Error, Result};

/// Words for a shell, which stay words whatever they hold.
fn quoted<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> Vec<u8> {
    shlex::bytes::try_join(words.into_iter().map(OsStr::as_encoded_bytes))
        .expect("an argument has no zero byte")
}

/// Gives the job's id.
fn sbatch(folder: &Path, options: &[String], own: &[&str]) -> Result<String> {
    // The user's options come later, and so win.
    let (script, own) = own.split_last().expect("there is a script");
    let mut command = Command::new("sbatch");
    command
        .current_dir(folder)
        .arg("--parsable")
        .args(own)
        .args(options)
        .arg(script)
        .stdin(Stdio::null())
        .stderr(Stdio::inherit());
    let output =
        command.output().map_err(|cause| Error::new(format_args!("cannot run `sbatch`: {cause}")))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let id = printed.trim().split(';').next().filter(|id| output.status.success() && !id.is_empty());
    id.map(str::to_owned)
        .ok_or_else(|| Error::new(format_args!("`sbatch` did not submit {}", folder.join(script).display())))
}

impl Job {
    /// `arguments` make this executable do a shard, once `--shard I/N` is put after the first of them. Gives the
    /// ids of the array and of the merge.
    pub fn submit(
        &self,
        run: &Run,
        shards: u32,
        arguments: &[OsString],
        is_strict: bool,
        options: &[String],
    ) -> Result<[String; 2]> {
        let (state, folder) = (State::of(&run.output), run.output.join("slurm"));
        state.plan()?;
        self.prepare(run, &state, Shard { number: 1, count: shards })?;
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
        let log = |name: &str| format!("--output={logs}/{name}");
        let script = |name: &str, command: &[&[u8]]| {
            let start = [
                b"#!/bin/sh\ncd ",
                &quoted([here.as_os_str()])[..],
                b" || exit\nexec ",
                &quoted([executable.as_os_str()]),
            ]
            .concat();
            state::write_whole(&folder.join(name), |out| {
                out.write_all(&[&start[..], b" ", &command.join(&b' '), b"\n"].concat())
            })
        };
        let shard = format!("--shard \"$SLURM_ARRAY_TASK_ID/{shards}\"");
        let [first, rest] =
            [&arguments[..1], &arguments[1..]].map(|words| quoted(words.iter().map(OsString::as_os_str)));
        script("shard.sh", &[&first, shard.as_bytes(), &rest])?;
        script(
            "merge.sh",
            &[if is_strict { b"merge --strict --" } else { b"merge --" }, &quoted([run.output.as_os_str()])],
        )?;

        let array = sbatch(
            &folder,
            options,
            &["--job-name=taclog", &format!("--array=1-{shards}"), &log("shard-%a.log"), "shard.sh"],
        )?;
        // After a task has failed the merge says which, where `afterok` would leave it waiting for ever.
        let after = format!("--dependency=afterany:{array}");
        let for_merge = Vec::from_iter(
            options.iter().filter(|option| !option.starts_with("--array=")).cloned().chain([after]),
        );
        let merge = sbatch(&folder, &for_merge, &["--job-name=taclog-merge", &log("merge.log"), "merge.sh"]);
        let without_merge = |error: Error| {
            Error::new(format_args!(
                "{}\njob {array} is submitted; run `taclog merge` when it is done",
                error.cause()
            ))
        };
        Ok([array.clone(), merge.map_err(without_merge)?])
    }
}
