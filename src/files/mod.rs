//! The file system: reading a user's file as text, which files may be shown, and writing outputs.

mod outputs;
mod project;
pub(crate) mod read_log;
mod staging;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use outputs::Outputs;
pub(crate) use outputs::{check_link, replaces_input};
pub(crate) use project::{Project, from_here};

use crate::diagnostic::{Error, Problem, Result, Source};

/// Places in a text are kept in 32 bits.
pub(crate) const MAX_FILE_BYTES: u64 = 2 << 30;

/// Opens an input, which no output may then replace.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    read_log::note(path);
    File::open(path)
}

/// Whether the path names a stream of the system's, as `/dev/stdin` and `/dev/null` do.
pub(crate) fn is_stream(path: &Path) -> bool {
    const STREAMS: [&str; 9] = ["stdin", "stdout", "stderr", "fd", "null", "zero", "full", "tty", "pts"];
    let is_descriptor =
        path.starts_with("/proc") && path.parent().is_some_and(|folder| folder.ends_with("fd"));
    is_descriptor || STREAMS.iter().any(|name| path.starts_with(Path::new("/dev").join(name)))
}

/// The bytes of a program's source, in which every line ends as [`end_lines_with_line_feeds`] has it. `None` unless
/// it is a regular file that can be read.
pub(crate) fn read_source_bytes(path: &Path) -> Option<Vec<u8>> {
    let size = path.metadata().ok().filter(|about| about.is_file() && about.len() < MAX_FILE_BYTES)?.len();
    let mut bytes = Vec::with_capacity(size as usize + 1);
    open(path).ok()?.take(size).read_to_end(&mut bytes).ok()?;
    end_lines_with_line_feeds(&mut bytes);
    Some(bytes)
}

/// To a compiler, a carriage return alone ends a line too. Each becomes a line feed, so all offsets stay.
pub(crate) fn end_lines_with_line_feeds(text: &mut [u8]) {
    let mut from = 0;
    while let Some(distance) = memchr::memchr(b'\r', &text[from..]) {
        from += distance + 1;
        if text.get(from) != Some(&b'\n') {
            text[from - 1] = b'\n';
        }
    }
}

impl Source {
    /// Reads a file of UTF-8, or of UTF-16 with a byte order mark.
    pub fn read(path: &Path) -> Result<Source> {
        let failed = |cause| Error::in_file(path, format_args!("cannot read the file: {cause}"));
        let file = open(path).map_err(failed)?;
        let size = file.metadata().map_err(failed)?.len();
        Source::from_reader(&path.display().to_string(), file, size)
    }

    pub(crate) fn from_reader(name: &str, reader: impl Read, expected_size: u64) -> Result<Source> {
        let too_large = || Error::new(format_args!("{name}: the file is larger than the limit of 2 GiB"));
        if expected_size > MAX_FILE_BYTES {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(expected_size as usize + 1);
        let read = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
        read.map_err(|cause| Error::new(format_args!("{name}: cannot read the file: {cause}")))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(too_large());
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let mut source = Source::new(name, text);
        if !source.text.contains('\n') {
            // Lines may end in a bare carriage return.
            source.text = source.text.replace('\r', "\n");
        }
        if malformed {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(source.error(Problem::new(at..at, "this is not UTF-8 text; save the file as UTF-8")));
        }
        Ok(source)
    }
}
