//! The file system. Reads a user's file as text, and writes outputs so that either all of them
//! appear, whole, or none does.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::TempPath;

use crate::diagnostic::{Error, Problem, Result, Source};

/// Places in a text are kept in 32 bits.
pub(crate) const MAX_FILE_BYTES: u64 = 2 << 30;

/// Starts the name of an output that is not finished.
pub(crate) const STAGED_PREFIX: &str = ".taclog-staged";

impl Source {
    /// Reads a file of UTF-8, or of UTF-16 with a byte order mark.
    pub fn read(path: &Path) -> Result<Source> {
        let failed = |cause| Error::in_file(path, format_args!("cannot read the file: {cause}"));
        let file = File::open(path).map_err(failed)?;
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

type Finish = Box<dyn FnOnce() -> Result<()> + Send>;

/// Output files in the making. Nothing is visible under its own name before [`Outputs::commit`].
pub struct Outputs {
    inputs: Vec<PathBuf>,
    /// Dropping one takes back what it would finish.
    unfinished: Mutex<Vec<Finish>>,
    staged: Mutex<Vec<(TempPath, PathBuf)>>,
}

impl Outputs {
    /// Outputs that will refuse to replace any of these inputs.
    pub fn sparing<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Self {
        let inputs = inputs.into_iter().filter_map(|path| path.canonicalize().ok()).collect();
        Outputs { inputs, unfinished: Mutex::default(), staged: Mutex::default() }
    }

    /// Fills a temporary file beside `path`, making its folder if need be.
    pub fn write(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let failed = |cause| Error::in_file(path, format_args!("cannot write the file: {cause}"));
        // A device or a pipe must not be replaced. A folder fails here, before anything is committed.
        let is_special = fs::metadata(path).is_ok_and(|existing| !existing.is_file());
        let opened = if is_special { path.to_owned() } else { self.stage(path)? };
        File::options().write(true).open(opened).and_then(|file| buffered(file, fill)).map_err(failed)
    }

    pub(crate) fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    pub(crate) fn before_commit(&self, finish: impl FnOnce() -> Result<()> + Send + 'static) {
        self.unfinished.lock().expect("no writer panics").push(Box::new(finish));
    }

    /// An empty file that will get the name `path`.
    pub(crate) fn stage(&self, path: &Path) -> Result<PathBuf> {
        let failed = |cause| Error::in_file(path, format_args!("cannot write the file: {cause}"));
        let target = resolve(path).map_err(failed)?;
        if self.inputs.contains(&target) {
            return Err(Error::in_file(path, "this output would replace an input; write it elsewhere"));
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let folder = target.parent().unwrap_or(Path::new("."));
        let mut staged = self.staged.lock().expect("no writer panics");
        let temporary = builder.prefix(STAGED_PREFIX).tempfile_in(folder).map_err(failed)?.into_temp_path();
        if staged.iter().any(|(_, other)| *other == target) {
            return Err(Error::in_file(path, "two outputs would be written to this file"));
        }
        let name = temporary.to_path_buf();
        staged.push((temporary, target));
        Ok(name)
    }

    /// Takes back all that was written, for a process that is about to end. The locks stay held, so that
    /// no other thread starts a file meanwhile.
    pub(crate) fn abandon(&self) {
        let (mut unfinished, mut staged) = (
            self.unfinished.lock().expect("no writer panics"),
            self.staged.lock().expect("no writer panics"),
        );
        unfinished.clear();
        staged.clear();
        std::mem::forget((unfinished, staged));
    }

    /// Gives every file its name.
    pub fn commit(self) -> Result<()> {
        self.unfinished
            .into_inner()
            .expect("no writer panics")
            .into_iter()
            .try_for_each(|finish| finish())?;
        for (temporary, target) in self.staged.into_inner().expect("no writer panics") {
            let persisted = temporary.persist(&target);
            persisted
                .map_err(|cause| Error::in_file(&target, format_args!("cannot write the file: {cause}")))?;
        }
        Ok(())
    }
}

/// The place that writing to `path` would change, with links followed.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidFilename.into());
    };
    fs::create_dir_all(folder)?;
    path.canonicalize().or_else(|_| Ok(folder.canonicalize()?.join(name)))
}

fn buffered(file: File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    fill(&mut writer)?;
    writer.flush()
}
