//! Watches a job from another thread: shows on the terminal what it is doing, and ends the process if it
//! passes a limit. The engine itself never has to look at a clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::datalog::{Monitor, Program, RelationId};
use crate::signals::{self, Defer};
use crate::{Error, Memory, Outputs, report};
use bytesize::ByteSize;
use indicatif::{ProgressBar, ProgressStyle};

const INTERVAL: Duration = Duration::from_millis(20);

/// How long a job runs before its progress is shown.
const PATIENCE: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// Stop after so many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Stop at so much memory: MiB, or with a unit as in 8GiB [default: 80% of what the machine, its cgroup or its Slurm job has]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub max_memory: Option<u64>,
    #[arg(skip = Instant::now())]
    pub start: Instant,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Profiling {
    /// List each rule's time, tuples, memory and plan on standard error, also after a timeout or Ctrl-C
    #[arg(long, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "slow", ignore_case = true)]
    profile: Option<Detail>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Detail {
    /// Your rules, and the shipped ones that take over 1% of the time
    Slow,
    /// All rules that ran
    All,
}

#[derive(clap::Args)]
pub struct Tracing {
    /// Print these relations round by round, on a small input [default: the outputs]
    #[arg(long, value_name = "RELATION", value_delimiter = ',', num_args = 0..=1, default_missing_value = "")]
    pub trace: Vec<String>,
}

/// An evaluation that is watched.
pub struct Watched<'p> {
    pub monitor: Monitor<'p>,
    detail: Option<Detail>,
    is_interrupted: Arc<AtomicBool>,
}

impl Profiling {
    /// The outputs get notes if they come out empty.
    pub fn of<'p>(self, rules: &'p Program, outputs: &[RelationId]) -> Watched<'p> {
        let is_interrupted =
            if self.profile.is_some() { signals::defer(Defer::Once) } else { Arc::default() };
        let monitor = if self.profile.is_some() { Monitor::profiling(rules) } else { Monitor::new(rules) };
        Watched { monitor: monitor.noting_empty(outputs), detail: self.profile, is_interrupted }
    }
}

impl Watched<'_> {
    fn tell_costs(&self, start: Instant) {
        if let Some(costs) = self.monitor.costs() {
            let mut out = std::io::BufWriter::new(std::io::stderr().lock());
            _ = report::profile(&costs, start.elapsed(), self.detail == Some(Detail::All), &mut out);
        }
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .strip_suffix('s')
        .unwrap_or(text)
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number above 0")
}

fn size(text: &str) -> Result<u64, &'static str> {
    let with_unit = if text.parse::<f64>().is_ok() { format!("{text} MiB") } else { text.to_owned() };
    with_unit
        .parse::<ByteSize>()
        .ok()
        .map(|size| size.as_u64())
        .filter(|&bytes| bytes > 0)
        .ok_or("expected a size such as 500 (MiB), 500MB or 8GiB")
}

#[derive(Default)]
pub struct Watch {
    is_writing: AtomicBool,
}

impl Watch {
    /// The job has its answers, and writes them from here on.
    pub fn writing(&self) {
        self.is_writing.store(true, Relaxed);
    }
}

pub fn watch<T>(watched: Option<&Watched>, limits: Limits, job: impl FnOnce(&Watch) -> T) -> T {
    let monitor = watched.map(|watched| &watched.monitor);
    let (watch, (alive, ended), start) = (&Watch::default(), mpsc::channel::<()>(), limits.start);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut memory = None;
            let mut most = limits.max_memory;
            let mut line = None;
            while ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let is_writing = watch.is_writing.load(Relaxed);
                let memory = memory.get_or_insert_with(Memory::new);
                let timeout = limits.timeout.filter(|&timeout| start.elapsed() > timeout);
                let breach = timeout
                    .map(|timeout| format!("stopped at the `--timeout` of {} s", timeout.as_secs_f64()))
                    .or_else(|| memory_breach(memory.as_mut()?, &mut most))
                    .or_else(|| watched?.is_interrupted.load(Relaxed).then(|| "interrupted".to_owned()));
                if let Some(cause) = breach {
                    Outputs::abandon_all();
                    line.iter().for_each(ProgressBar::finish_and_clear);
                    watched.inspect(|watched| watched.tell_costs(start));
                    super::tell(match monitor {
                        _ if is_writing => {
                            Error::new(format_args!("{cause} while writing, so no file was written"))
                        }
                        Some(monitor) => monitor.blame(&cause),
                        None => Error::new(&cause),
                    });
                    std::process::exit(1);
                }
                if start.elapsed() > PATIENCE {
                    line.get_or_insert_with(spinner).set_message(match monitor.and_then(Monitor::relation) {
                        Some(relation) => format!("computing {relation}"),
                        None => if is_writing { "writing" } else { "reading" }.to_owned(),
                    });
                }
            }
            line.iter().for_each(ProgressBar::finish_and_clear);
            watched.inspect(|watched| watched.tell_costs(start));
        });
        let _alive = alive;
        job(watch)
    })
}

/// It draws only on a terminal.
fn spinner() -> ProgressBar {
    ProgressBar::new_spinner().with_style(
        ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid"),
    )
}

/// Gives a cause if more is in use than the limit, which is worked out when first needed.
fn memory_breach(memory: &mut Memory, limit: &mut Option<u64>) -> Option<String> {
    *limit = limit.or_else(|| memory.default_limit());
    let limit = (*limit)?;
    (memory.in_use()? > limit).then(|| format!("stopped at the `--max-memory` of {}", ByteSize(limit)))
}
