//! The result of one input, as a file: the CSV rows of each table, then a [`Record`] in JSON, then where that
//! starts. It gets its name only once it is whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Error, Result};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    Error,
    Timeout,
    Memory,
    Crash,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    pub seconds: Option<f64>,
    pub bytes: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub status: Status,
    pub seconds: f64,
    pub peak_bytes: Option<u64>,
    pub cause: String,
    /// If the cause is in the input: what follows its name, such as `:3:7`.
    pub place: Option<String>,
    /// The rows and the bytes of each table, unless it failed.
    pub tables: Vec<(usize, u64)>,
    pub unmodelled: usize,
    /// The input as `location` names it.
    pub file: String,
    pub limits: Limits,
    /// Tells the run that made it from others.
    pub run: u64,
}

impl Record {
    pub fn failure(status: Status, cause: impl Into<String>) -> Record {
        Record { status, cause: cause.into(), ..Record::default() }
    }

    pub fn message(&self, name: &str) -> String {
        self.place
            .as_ref()
            .map_or_else(|| self.cause.clone(), |place| format!("{name}{place}: {}", self.cause))
    }

    /// Whether it ran into a limit that is higher now.
    pub fn has_more_room(&self, now: Limits) -> bool {
        match self.status {
            Status::Timeout => now.seconds.is_none() || now.seconds > self.limits.seconds,
            Status::Memory => now.bytes > self.limits.bytes,
            _ => false,
        }
    }

    /// With the file at its first table. `None` unless it is there and whole.
    pub fn open(path: &Path) -> Option<(Record, File)> {
        let mut file = File::open(path).ok()?;
        let mut start = [0; 8];
        let mut json = Vec::new();
        let end = file.seek(SeekFrom::End(-8)).ok()?;
        file.read_exact(&mut start).ok()?;
        let start = u64::from_le_bytes(start);
        json.resize(end.checked_sub(start).filter(|&length| length < 1 << 24)? as usize, 0);
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(&mut json))
            .and_then(|()| file.rewind())
            .ok()?;
        let record: Record = serde_json::from_slice(&json).ok()?;
        (record.tables.iter().map(|&(_, bytes)| bytes).sum::<u64>() == start).then_some((record, file))
    }

    /// `fill` writes the tables, and gives the record.
    pub fn save(
        path: &Path,
        scratch: &Path,
        fill: impl FnOnce(&mut Counted) -> io::Result<Record>,
    ) -> Result<Record> {
        let save = || {
            let mut out =
                Counted { file: BufWriter::with_capacity(1 << 16, File::create(scratch)?), bytes: 0 };
            let record = fill(&mut out)?;
            serde_json::to_writer(&mut out.file, &record)?;
            out.file.write_all(&out.bytes.to_le_bytes()).and_then(|()| out.flush())?;
            drop(out);
            fs::rename(scratch, path).or_else(|_| {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::rename(scratch, path)
            })?;
            Ok(record)
        };
        save().map_err(|cause: io::Error| {
            _ = fs::remove_file(scratch);
            Error::in_file(path, format_args!("cannot write the file: {cause}"))
        })
    }
}

pub struct Counted {
    file: BufWriter<File>,
    pub bytes: u64,
}

impl Write for Counted {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|&count| self.bytes += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
