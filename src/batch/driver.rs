//! Goes through a corpus: reuses each result that is current, and has a worker make the others.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::corpus::{Corpus, Input};
use super::plan::{Plan, Settings};
use super::process::Process;
use super::record::{Limits, Record, Status};
use super::state::{self, Entry, State, failed};
use super::worker::{Reply, Request, Task};
use super::{Job, Run, Shard, Stop, Tally, digest, digest_of_file, tell};
use crate::diagnostic::{Error, Result};
use crate::files::replaces_input;
use crate::frontend::Inputs;
use crate::memory::Memory;

/// A worker that has needed more is replaced, so that what it holds on to counts against no other input.
const MOST_RETAINED: u64 = 96 << 20;

/// Between the lines of progress in a log.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

struct Driver<'a> {
    run: &'a Run,
    state: &'a State,
    settings: &'a Settings,
    limits: Limits,
    id: u64,
    sees_names: bool,
    reading: &'a crate::frontend::Options,
    /// The files that the merge will replace.
    outputs: Vec<PathBuf>,
    stop: Stop,
    bar: ProgressBar,
    shared: Mutex<Shared>,
}

struct Shared {
    corpus: Corpus,
    /// The name of the last input that was taken.
    last: String,
    journal: File,
    /// The keys that workers have now.
    under_way: HashSet<String>,
    /// How many inputs were treated in each way, and how many new results have each status.
    ways: BTreeMap<&'static str, usize>,
    statuses: BTreeMap<Status, usize>,
    logged: Instant,
    failure: Option<Error>,
}

impl Job {
    /// Finds the inputs of a run, and notes in its folder what the run is for.
    pub(super) fn prepare(&self, run: &Run, state: &State, shard: Shard) -> Result<(Plan, Corpus, usize)> {
        let tables = self.tables()?;
        let corpus = Corpus::new()?;
        let skipped = corpus.find(run, self.reading.language.is_some())?;
        let (names, count) = corpus.keep(shard)?;
        if skipped > 0 {
            tell(format_args!("skipped {} of no known kind", crate::diagnostic::counted(skipped, "file")));
        }
        if names.is_empty() {
            return Err(Error::new(format_args!(
                "there is no input; folders give their {} files, or with --lang all",
                crate::frontend::EXTENSIONS
            )));
        }
        let spared = self.analyzer.input_files().into_iter().chain(run.lists.iter().cloned());
        let spared = spared.filter_map(|path| Some(path.canonicalize().ok()?.to_str()?.to_owned())).collect();
        let plan = Plan { settings: self.settings()?, corpus: names, shards: shard.count, tables, spared };
        super::merge::existing_targets(&run.output, &plan)?;
        state.set_plan(&plan)?;
        Ok((plan, corpus, count))
    }

    /// Brings the results of a corpus up to date, and merges them unless it is a shard. It shows its progress on
    /// standard error.
    pub fn run(&self, run: &Run) -> Result<Tally> {
        let mut state = State::of(&run.output);
        let shard = run.shard.unwrap_or(Shard::WHOLE);
        self.tables()?;
        state.lock_for_run(run.shard, run.waits)?;
        let (plan, corpus, count) = self.prepare(run, &state, shard)?;
        let earlier = state.histories().into_iter().flat_map(|path| state::entries(&path));
        earlier.filter(|entry| shard.has(&entry.name)).try_for_each(|entry| corpus.note(&entry))?;
        let journal_path = state.shard_file(shard, "journal");
        let journal = state::open_to_append(&journal_path)?;

        let workers = run.workers.min(count).max(1);
        let share = || Some(Memory::new()?.default_limit()? / workers as u64);
        let style = ProgressStyle::with_template("{bar:24} {human_pos}/{human_len}  {msg}  {eta} left")
            .expect("the template is valid");
        let (ways, statuses, under_way) = Default::default();
        let driver = Driver {
            run,
            state: &state,
            settings: &plan.settings,
            limits: Limits {
                seconds: self.timeout.map(|timeout| timeout.as_secs_f64()),
                bytes: self.max_memory.or_else(share),
            },
            id: fastrand::u64(1..1 << 53),
            sees_names: self.sees_names(),
            reading: &self.reading,
            outputs: super::merge::existing_targets(&run.output, &plan)?,
            stop: Stop::on_signals(),
            bar: ProgressBar::new(count as u64).with_style(style),
            shared: Mutex::new(Shared {
                corpus,
                last: String::new(),
                journal,
                under_way,
                ways,
                statuses,
                logged: Instant::now(),
                failure: None,
            }),
        };
        std::thread::scope(|scope| {
            let driver = &driver;
            (0..workers).for_each(|slot| _ = scope.spawn(move || driver.work(slot)));
        });
        let done = driver.bar.position();
        driver.bar.finish_and_clear();
        let (stop, Shared { corpus, ways, failure, .. }) =
            (driver.stop, driver.shared.into_inner().expect("no thread panics"));
        let resumable = |error: Error| {
            Error::new(format_args!(
                "{}\n{} of {} inputs are done and safe; the same command resumes",
                error.cause(),
                HumanCount(done),
                HumanCount(count as u64)
            ))
        };
        _ = fs::remove_dir_all(state.shard_file(shard, "scratch"));
        failure.map_or(Ok(()), Err).map_err(resumable)?;
        tell(ways.iter().map(|(way, &count)| format!("{} {way}", HumanCount(count as u64))).format(", "));

        let list = |out: &mut dyn Write| {
            writeln!(out, "{}", plan.mark())?;
            let line = |entry| writeln!(out, "{}", serde_json::json!(entry)).map_err(Error::new);
            corpus.for_each_entry(line).map_err(|error| io::Error::other(error.cause()))
        };
        state::write_whole(&state.shard_file(shard, "list"), list).map_err(resumable)?;
        fs::remove_file(&journal_path).map_err(failed(&journal_path))?;
        match run.shard {
            Some(_) => Tally::of(&plan, &corpus, &state),
            None => state
                .lock_for_merge()
                .and_then(|()| super::merge::write(&run.output, &state, &plan, &corpus, false, &stop))
                .map_err(resumable),
        }
    }
}

impl Driver<'_> {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().expect("no thread panics")
    }

    fn work(&self, slot: usize) {
        let scratch = self
            .state
            .shard_file(self.run.shard.unwrap_or(Shard::WHOLE), "scratch")
            .join(format!("{}-{slot}", self.id));
        let mut process = None;
        let mut take_all = || {
            loop {
                let mut shared = self.shared();
                let Some(input) = shared.corpus.after(&shared.last)? else { return Ok(()) };
                shared.last.clone_from(&input.name);
                drop(shared);
                self.stop.check()?;
                self.treat(&input, &mut process, &scratch)?;
            }
        };
        if let Err(error) = take_all() {
            self.shared().failure.get_or_insert(error);
            self.stop.set();
        }
    }

    fn treat(&self, input: &Input, process: &mut Option<Process>, scratch: &Path) -> Result<()> {
        let stamp = || fs::metadata(&input.path).ok().map(|about| (about.len(), about.modified().ok()));
        let before = stamp();
        let content = content_of(&input.path);
        if !self.outputs.is_empty()
            && input.path.canonicalize().is_ok_and(|path| self.outputs.contains(&path))
        {
            return Err(replaces_input(&input.path));
        }
        // A failure to find the surroundings is the input's result, and one that is never reused.
        let (mut surroundings, mut early_failure) = (None, None);
        if content.is_ok() && Inputs::has_surroundings(&input.path, self.reading) {
            let outputs = self.outputs.iter().map(OsString::from).collect();
            match self.ask(&input.path, Task::Fingerprint { outputs }, process)? {
                Reply::Fingerprint(digest) => surroundings = Some(digest),
                other => early_failure = Some(other),
            }
        }
        let content_digest = content.clone().unwrap_or_else(|cause| digest([cause]));
        let entry = self.entry(input, content_digest, surroundings, early_failure.is_some());
        let path = self.state.result(&entry.key);

        let is_unchanged = input.earlier.as_ref() == Some(&entry);
        let reuse = if is_unchanged { "done before" } else { "identical to another" };
        if !self.shared().under_way.insert(entry.key.clone()) {
            return self.finish(&entry, is_unchanged, reuse, None);
        }
        let way = match Record::open(&path) {
            Some((record, _)) if record.run == self.id => reuse,
            Some(_) if early_failure.is_some() => "retried",
            Some((record, _)) if record.status == Status::Ok => reuse,
            Some(_) if self.run.retry => "retried",
            Some((record, _)) if record.has_more_room(self.limits) => "redone with a higher limit",
            Some(_) => reuse,
            None => input.earlier.as_ref().map_or("analyzed", |earlier| why_redone(earlier, &entry)),
        };
        let mut status = None;
        if way != reuse {
            if way.starts_with("redone") && !self.shared().ways.contains_key(way) {
                self.bar.suspend(|| tell(format_args!("{:?} is {way}", input.name)));
            }
            let reply = match (content, early_failure) {
                (_, Some(reply)) => reply,
                (Ok(_), None) => {
                    let task =
                        Task::Analyze { result: path.clone().into(), scratch: scratch.into(), run: self.id };
                    self.ask(&input.path, task, process)?
                }
                (Err(cause), None) => Reply::Failed(Record {
                    place: Some(String::new()),
                    ..Record::failure(Status::Error, cause)
                }),
            };
            let record = match reply {
                Reply::Saved(record) => record,
                Reply::Failed(record) => Record::save(&path, scratch, |_| {
                    Ok(Record { limits: self.limits, run: self.id, ..record })
                })?,
                Reply::Fatal(cause) => return Err(Error::new(cause)),
                Reply::Ready(_) | Reply::Fingerprint(_) => {
                    return Err(Error::new("a worker answered out of turn"));
                }
            };
            if stamp() != before {
                fs::remove_file(&path).map_err(failed(&path))?;
                return Err(Error::in_file(&input.path, "this file changed while it was being analyzed"));
            }
            status = Some(record.status);
        }
        self.shared().under_way.remove(&entry.key);
        self.finish(&entry, is_unchanged, way, status)
    }

    /// Its key is a digest of all that the result depends on. Copies of a file share it, unless the name matters.
    fn entry(&self, input: &Input, content: String, surroundings: Option<String>, has_failed: bool) -> Entry {
        let kind = input.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        // What is read from these is named after them, or found beside them.
        let is_container = ["json", "jar", "war", "jmod"].contains(&kind.as_str());
        // Whether a link may be followed depends on where it is.
        let name_matters = self.sees_names || is_container || has_failed || input.path.is_symlink();
        let name = if name_matters { input.name.as_str() } else { "" };
        let Settings { rules, options, taclog } = self.settings;
        let key = digest::<&str>([
            &*content,
            surroundings.as_deref().unwrap_or(""),
            &kind,
            rules,
            options,
            taclog,
            name,
        ]);
        Entry { name: input.name.clone(), key, content, surroundings, settings: self.settings.clone() }
    }

    fn ask(&self, input: &Path, task: Task, slot: &mut Option<Process>) -> Result<Reply> {
        let request = Request { input: input.into(), limits: self.limits, task };
        loop {
            let alive = slot.take().and_then(|mut process| process.is_alive().then_some(process));
            let mut process = alive
                .map_or_else(|| Process::start(&self.run.worker_arguments, self.settings, &self.stop), Ok)?;
            let was_fresh = std::mem::take(&mut process.is_fresh);
            let reply = process.ask(&request, &self.stop)?;
            let (Reply::Saved(record) | Reply::Failed(record)) = &reply else {
                // A fingerprint leaves little behind.
                process.is_fresh = was_fresh;
                *slot = Some(process);
                return Ok(reply);
            };
            if matches!(record.status, Status::Ok | Status::Error)
                && record.peak_bytes.is_none_or(|peak| peak < MOST_RETAINED)
            {
                *slot = Some(process);
            }
            // Under a tight limit, what earlier inputs left behind could be the cause.
            if was_fresh || record.status != Status::Memory || self.limits.bytes > Some(10 * MOST_RETAINED) {
                return Ok(reply);
            }
        }
    }

    fn finish(
        &self,
        entry: &Entry,
        is_unchanged: bool,
        way: &'static str,
        status: Option<Status>,
    ) -> Result<()> {
        let mut shared = self.shared();
        if !is_unchanged {
            // The line break comes first, to end a line that a kill has cut short.
            let written = shared.journal.write_all(format!("\n{}", serde_json::json!(entry)).as_bytes());
            written.map_err(|cause| {
                Error::in_file(&self.run.output, format_args!("cannot write the journal: {cause}"))
            })?;
            shared.corpus.note(entry)?;
        }
        *shared.ways.entry(way).or_default() += 1;
        self.bar.inc(1);
        let Some(status) = status else {
            // What is done already says nothing of the time that the rest will take.
            if shared.statuses.is_empty() {
                self.bar.reset_eta();
            }
            return Ok(());
        };
        *shared.statuses.entry(status).or_default() += 1;
        self.bar.set_message(
            shared.statuses.iter().map(|(status, count)| format!("{count} {status}")).join(", "),
        );
        if self.bar.is_hidden() && shared.logged.elapsed() > LOG_INTERVAL {
            shared.logged = Instant::now();
            tell(format_args!(
                "{}/{}  {}  {} left",
                self.bar.position(),
                self.bar.length().unwrap_or(0),
                self.bar.message(),
                HumanDuration(self.bar.eta())
            ));
        }
        Ok(())
    }
}

/// For an input that had another result in an earlier run.
fn why_redone(earlier: &Entry, now: &Entry) -> &'static str {
    let changes = [
        (earlier.content != now.content, "redone because the content changed"),
        (earlier.settings.taclog != now.settings.taclog, "redone because taclog changed"),
        (earlier.settings.rules != now.settings.rules, "redone because the rules changed"),
        (earlier.settings.options != now.settings.options, "redone because the options changed"),
        (earlier.surroundings.is_none() && now.surroundings.is_some(), "retried"),
        (
            earlier.surroundings != now.surroundings,
            "redone because a header, a source or the compiler changed",
        ),
    ];
    changes.into_iter().find_map(|(has_changed, reason)| has_changed.then_some(reason)).unwrap_or("analyzed")
}

/// A digest of a file, or why it cannot be analyzed.
fn content_of(path: &Path) -> Result<String, String> {
    let unreadable = |cause| format!("cannot read the file: {cause}");
    match fs::metadata(path).map_err(unreadable)? {
        about if about.is_dir() => Err(fs::read_dir(path)
            .err()
            .map_or("cannot read the folder".into(), |cause| format!("cannot read the folder: {cause}"))),
        about if !about.is_file() => Err("this is not a regular file".into()),
        about if about.len() > crate::files::MAX_FILE_BYTES => {
            Err("the file is larger than the limit of 2 GiB".into())
        }
        _ => digest_of_file(path).map_err(unreadable),
    }
}
