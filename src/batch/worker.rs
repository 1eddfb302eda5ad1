//! A worker process: checks the rules once, then analyzes each input that its driver names, and saves the
//! result. It ends itself at a limit, and as soon as the driver is gone.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::Job;
use super::plan::{Settings, TableKind};
use super::record::{Limits, Record, Status};
use crate::analysis::{Answers, Focus};
use crate::datalog::Monitor;
use crate::datalog::io::{Format, Listing};
use crate::diagnostic::{Error, Result};
use crate::facts::{self, Fact, Subject};
use crate::files::{Project, read_log, replaces_input};
use crate::frontend::Inputs;
use crate::memory::Memory;

/// Tells a reply from what a functor or a panic prints.
pub const MARK: &str = "\u{1}taclog ";

const INTERVAL: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub input: OsString,
    pub limits: Limits,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// To give a digest of the input's surroundings, such as its headers. None of them may be one of these outputs.
    Fingerprint {
        outputs: Vec<OsString>,
    },
    Analyze {
        result: OsString,
        scratch: OsString,
        run: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready(Settings),
    Fingerprint(String),
    Saved(Record),
    /// It is the driver's to save.
    Failed(Record),
    /// The fault is not the input's, and the run must end.
    Fatal(String),
}

fn reply(reply: &Reply) {
    let line = format!("\n{MARK}{}\n", serde_json::to_string(reply).expect("it has only text and numbers"));
    _ = io::stdout().write_all(line.as_bytes());
}

/// The input that is being analyzed.
struct Current<'j> {
    start: Instant,
    limits: Limits,
    monitor: Arc<Monitor<'j>>,
}

/// An input whose fingerprint has been taken. Its analysis, if that is asked for next, goes on from here.
struct Prepared<'j> {
    input: OsString,
    inputs: Inputs<'j>,
    spent: Duration,
}

impl Job {
    /// Is a worker of [`Job::run`], over standard input and output. It ends the process.
    pub fn serve(&self) -> ! {
        reply(&self.settings().map_or_else(|error| Reply::Fatal(error.cause().into()), Reply::Ready));
        let (current, (sender, requests)) = (&Mutex::new(None), mpsc::channel::<Request>());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let lines = io::stdin().lock().lines().map_while(Result::ok);
                lines
                    .map_while(|line| serde_json::from_str(&line).ok())
                    .for_each(|request| _ = sender.send(request));
                std::process::exit(0)
            });
            scope.spawn(|| self.watch(current));
            // A panic would else wait for the threads above.
            let mut prepared = None;
            let answer_all =
                || requests.iter().for_each(|request| reply(&self.answer(request, &mut prepared, current)));
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(answer_all));
            std::process::exit(101)
        })
    }

    fn watch(&self, current: &Mutex<Option<Current>>) {
        let mut memory = Memory::new();
        loop {
            std::thread::sleep(INTERVAL);
            let current = current.lock().expect("nothing panics with it");
            let Some(Current { start, limits, monitor }) =
                current.as_ref().filter(|current| current.start.elapsed() > INTERVAL)
            else {
                continue;
            };
            let seconds = start.elapsed().as_secs_f64();
            let used = memory.as_mut().and_then(Memory::in_use);
            if let Some((status, cause)) = breach(*limits, seconds, used) {
                let record = self.failure(status, &monitor.blame(&cause), None);
                reply(&Reply::Failed(Record { seconds, peak_bytes: Memory::peak().or(used), ..record }));
                std::process::exit(1);
            }
        }
    }

    fn inputs(&self, path: &Path) -> Result<Inputs<'_>> {
        let folders = self.folders.iter().filter(|folder| path.starts_with(folder)).cloned();
        let named = Vec::from_iter(folders.chain([path.to_owned()]));
        Inputs::find(
            &[path.to_owned()],
            &self.reading,
            Project::new(&named, &self.reading.source_roots).into(),
        )
    }

    fn answer<'j>(
        &'j self,
        Request { input, limits, task }: Request,
        prepared: &mut Option<Prepared<'j>>,
        current: &Mutex<Option<Current<'j>>>,
    ) -> Reply {
        let earlier =
            prepared.take().filter(|earlier| earlier.input == input && matches!(task, Task::Analyze { .. }));
        let start = Instant::now() - earlier.as_ref().map_or(Duration::ZERO, |earlier| earlier.spent);
        let path = Path::new(&input);
        let monitor = Arc::new(Monitor::new(self.analyzer.rules()));
        Memory::forget_peak();
        read_log::start();
        *current.lock().expect("nothing panics with it") =
            Some(Current { start, limits, monitor: monitor.clone() });
        // A result that is complete is not given up while it is being written.
        let stop_watching = || *current.lock().expect("nothing panics with it") = None;
        let measured = |record| Record {
            seconds: start.elapsed().as_secs_f64(),
            peak_bytes: Memory::peak(),
            limits,
            ..record
        };
        let failed = |error| Reply::Failed(measured(self.failure(Status::Error, &error, Some(path))));
        let inputs = earlier.map_or_else(|| self.inputs(path), |earlier| Ok(earlier.inputs));

        match task {
            Task::Fingerprint { outputs } => {
                let found = inputs.and_then(|inputs| Ok((inputs.fingerprint()?, inputs)));
                stop_watching();
                if let Some(output) = outputs.iter().map(Path::new).find(|output| read_log::has(output)) {
                    return Reply::Fatal(format!(
                        "{}, as {} reads it",
                        replaces_input(output).cause(),
                        path.display()
                    ));
                }
                found.map_or_else(failed, |(fingerprint, inputs)| {
                    *prepared = Some(Prepared { input: input.clone(), inputs, spent: start.elapsed() });
                    Reply::Fingerprint(fingerprint)
                })
            }
            Task::Analyze { result, scratch, run } => {
                let focus = Focus {
                    function: self.function.as_deref(),
                    keeps_all_facts: self.with_facts,
                    ..Focus::default()
                };
                let answers = inputs.and_then(|inputs| inputs.read()).and_then(|program| {
                    let warning = program.warnings.first().cloned();
                    Ok((self.analyzer.run_watched(Subject::Program(program), focus, &monitor)?, warning))
                });
                stop_watching();
                if let Some((status, cause)) = breach(limits, start.elapsed().as_secs_f64(), Memory::peak()) {
                    return Reply::Failed(measured(Record::failure(status, cause)));
                }
                answers.map_or_else(failed, |(answers, warning)| {
                    let cause = answers.warnings().into_iter().next().or(warning).unwrap_or_default();
                    let file = facts::inert_path(&input.to_string_lossy());
                    let saved = self.save(&answers, result.as_ref(), scratch.as_ref(), |record| {
                        measured(Record { cause, file, run, ..record })
                    });
                    saved.map_or_else(|error| Reply::Fatal(error.cause().into()), Reply::Saved)
                })
            }
        }
    }

    /// `complete` adds all but the sizes to the record.
    fn save(
        &self,
        answers: &Answers,
        result: &Path,
        scratch: &Path,
        complete: impl FnOnce(Record) -> Record,
    ) -> Result<Record> {
        let database = &answers.database;
        let format = Format { headers: false, ..Format::csv() };
        let listing = Listing::new(database);
        Record::save(result, scratch, |out| {
            let mut tables = Vec::new();
            for (id, kind) in self.relations() {
                let before = out.bytes;
                let size = database.size(id);
                if kind != TableKind::Size && size > 0 {
                    listing.write(id, &format, out)?;
                }
                tables.push((size, out.bytes - before));
            }
            let unmodelled = database.size(Fact::Unmodelled.relation(database.program));
            Ok(complete(Record { tables, unmodelled, ..Record::default() }))
        })
    }

    /// The input's name is left out, since its copies share the record.
    fn failure(&self, status: Status, error: &Error, input: Option<&Path>) -> Record {
        let (cause, place) = error.in_brief();
        let own_start = input.map(|path| format!("{}: ", path.display()));
        let (cause, place) = match (
            place,
            own_start.and_then(|start| error.cause().strip_prefix(&start).map(str::to_owned)),
        ) {
            (_, Some(rest)) => (rest.lines().next().unwrap_or("").to_owned(), Some(String::new())),
            (Some((file, line)), _)
                if self.analyzer.input_files().iter().any(|own| own == Path::new(file)) =>
            {
                (format!("{file}{line}: {cause}"), None)
            }
            (place, _) => (cause.to_owned(), place.map(|(_, line)| line.to_owned())),
        };
        Record { place, ..Record::failure(status, cause) }
    }
}

fn breach(limits: Limits, seconds: f64, bytes: Option<u64>) -> Option<(Status, String)> {
    let memory = limits
        .bytes
        .filter(|&most| bytes > Some(most))
        .map(|most| (Status::Memory, format!("stopped at the `--max-memory` of {}", ByteSize(most))));
    memory.or_else(|| {
        limits
            .seconds
            .filter(|&most| seconds > most)
            .map(|most| (Status::Timeout, format!("stopped at the `--timeout` of {most} s")))
    })
}
