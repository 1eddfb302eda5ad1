//! The driver's hold on a worker process. Whatever becomes of the process, its input gets a true status.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::Stop;
use super::plan::Settings;
use super::record::{Record, Status};
use super::worker::{MARK, Reply, Request};
use crate::diagnostic::{Error, Result};

/// How long a worker may stay silent after its own timeout, or twice that timeout, to write its result.
const GRACE: f64 = 60.0;

/// A signal that is meant for the whole run may reach a worker first.
const SIGNAL_DELAY: Duration = Duration::from_millis(500);

pub struct Process {
    child: Child,
    /// At the end, the last lines that it printed besides.
    replies: Receiver<Result<Reply, String>>,
    pub is_fresh: bool,
}

impl Process {
    pub fn start(arguments: &[OsString], settings: &Settings, stop: &Stop) -> Result<Process> {
        let spawn = || {
            let (reader, writer) = io::pipe()?;
            let mut command = Command::new(std::env::current_exe()?);
            command
                .args(arguments)
                .env("RUST_BACKTRACE", "0")
                .stdin(Stdio::piped())
                .stdout(writer.try_clone()?)
                .stderr(writer);
            // Ctrl-C then reaches the driver alone, and the tools that a worker starts can be ended with it.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            Ok::<_, io::Error>((command.spawn()?, reader))
        };
        let (child, reader) =
            spawn().map_err(|cause| Error::new(format_args!("cannot start a worker: {cause}")))?;
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            let mut reader = BufReader::new(reader);
            let mut line = Vec::new();
            let mut printed = VecDeque::new();
            while reader.by_ref().take(1 << 24).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
                match line.strip_prefix(MARK.as_bytes()).and_then(|json| serde_json::from_slice(json).ok()) {
                    Some(reply) => {
                        printed.clear();
                        _ = sender.send(Ok(reply));
                    }
                    None if line.trim_ascii().is_empty() || line.starts_with(b"note:") => {}
                    None => printed.push_back(format!("{:.300}", String::from_utf8_lossy(&line).trim())),
                }
                printed.drain(..printed.len().saturating_sub(4));
                line.clear();
            }
            _ = sender.send(Err(printed.iter().join(" ")));
        });
        let mut process = Process { child, replies, is_fresh: true };
        match process.listen(None, stop)? {
            Reply::Ready(theirs) if theirs == *settings => Ok(process),
            Reply::Fatal(cause) | Reply::Failed(Record { cause, .. }) => {
                Err(Error::new(format_args!("a worker could not start: {cause}")))
            }
            _ => Err(Error::new("the rules, their facts or taclog itself changed during the run")),
        }
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.try_wait().is_ok_and(|status| status.is_none())
    }

    pub fn ask(&mut self, request: &Request, stop: &Stop) -> Result<Reply> {
        let line = serde_json::to_string(request).expect("it has only text and numbers") + "\n";
        // If it has died, listening says how.
        _ = self.child.stdin.as_mut().expect("it is piped").write_all(line.as_bytes());
        self.listen(request.limits.seconds, stop)
    }

    fn listen(&mut self, timeout: Option<f64>, stop: &Stop) -> Result<Reply> {
        let start = Instant::now();
        let (status, cause) = loop {
            match self.replies.recv_timeout(Duration::from_millis(50)) {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(printed)) => break self.autopsy(&printed, stop)?,
                Err(RecvTimeoutError::Disconnected) => break self.autopsy("", stop)?,
                Err(RecvTimeoutError::Timeout) => stop.check()?,
            }
            if let Some(most) = timeout.filter(|most| start.elapsed().as_secs_f64() > 2.0 * most + GRACE) {
                break (Status::Timeout, format!("killed long after the `--timeout` of {most} s"));
            }
        };
        Ok(Reply::Failed(Record { seconds: start.elapsed().as_secs_f64(), ..Record::failure(status, cause) }))
    }

    fn autopsy(&mut self, printed: &str, stop: &Stop) -> Result<(Status, String)> {
        let status = self.child.wait().map_err(|cause| Error::new(format_args!("lost a worker: {cause}")))?;
        let ending = status.to_string();
        if printed.contains("memory allocation of") {
            return Ok((Status::Memory, printed.to_owned()));
        }
        if ending.contains("SIGXFSZ") {
            return Err(Error::new("cannot write a result: the file is larger than this process may write"));
        }
        if ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP"].iter().any(|signal| ending.contains(signal)) {
            std::thread::sleep(SIGNAL_DELAY);
            stop.check()?;
        }
        Ok((Status::Crash, format!("the worker ended with {ending} {printed}").trim_end().to_owned()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A worker that has ended at a limit may have left a compiler running.
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
