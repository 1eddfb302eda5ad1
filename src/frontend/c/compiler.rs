//! Runs the system's C compiler: to preprocess, and to tell bad C from C that taclog cannot read.

use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use itertools::Itertools;

use crate::diagnostic::{Error, Result, Source};

/// Macros can multiply a small file. SQLite comes to 3 MiB.
const MAX_PREPROCESSED_BYTES: u64 = 256 << 20;

const MOST_LINES_SHOWN: usize = 40;

pub enum Input<'a> {
    File(PathBuf),
    Text(&'a Source),
}

/// One translation unit.
pub struct Job<'a> {
    pub input: Input<'a>,
    pub flags: Vec<String>,
    /// Where the compiler runs, and so what relative paths start from. Empty for the current folder.
    pub folder: PathBuf,
}

impl Job<'_> {
    /// A path of the compiler's, as the user would write it from here.
    pub fn path_of(&self, path: &Path) -> PathBuf {
        if self.folder.as_os_str().is_empty() {
            return path.to_owned();
        }
        let joined = self.folder.join(path);
        let whole = joined.canonicalize().unwrap_or(joined);
        let here = Path::new(".").canonicalize().unwrap_or_default();
        whole.strip_prefix(here).map_or_else(|_| whole.clone(), Path::to_owned)
    }

    pub fn name(&self) -> PathBuf {
        match &self.input {
            Input::File(path) => self.path_of(path),
            Input::Text(source) => source.name.clone().into(),
        }
    }

    fn preprocessed_file(&self) -> Option<&Path> {
        let Input::File(path) = &self.input else { return None };
        path.extension().is_some_and(|end| end.eq_ignore_ascii_case("i")).then_some(path)
    }

    /// The text has line markers, and keeps the `#define`s.
    pub fn preprocess(&self) -> Result<Vec<u8>> {
        let unreadable = |cause| Error::in_file(&self.name(), format_args!("cannot read the file: {cause}"));
        let file = match &self.input {
            Input::File(path) => Some(std::fs::File::open(self.folder.join(path)).map_err(unreadable)?),
            Input::Text(_) => None,
        };
        match file.filter(|_| self.preprocessed_file().is_some()) {
            Some(file) => self.bounded(file),
            None => self.run(&["-E", "-dD"]),
        }
    }

    /// Fails with the compiler's own messages if it refuses the file.
    pub fn validate(&self) -> Result<()> {
        self.run(&["-fsyntax-only"]).map(drop)
    }

    fn bounded(&self, reader: impl Read) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        match reader.take(MAX_PREPROCESSED_BYTES + 1).read_to_end(&mut text) {
            Ok(size) if size as u64 <= MAX_PREPROCESSED_BYTES => Ok(text),
            Ok(_) => {
                Err(Error::in_file(&self.name(), "preprocessed, it is larger than the limit of 256 MiB"))
            }
            Err(cause) => Err(Error::in_file(&self.name(), format_args!("cannot read the file: {cause}"))),
        }
    }

    fn run(&self, mode: &[&str]) -> Result<Vec<u8>> {
        let named =
            std::env::var("CC").ok().and_then(|words| shlex::split(&words)).filter(|words| !words.is_empty());
        let compiler = named.unwrap_or_else(|| vec!["cc".into()]);
        let failed = |cause: io::Error| {
            Error::in_file(
                &self.name(),
                format_args!(
                    "cannot run `{}`: {cause}; install a C compiler, or name one in CC",
                    compiler[0]
                ),
            )
        };
        let mut messages = tempfile::tempfile().map_err(failed)?;
        let (argument, input) = self.argument().map_err(failed)?;
        let language = if self.preprocessed_file().is_some() { "cpp-output" } else { "c" };
        let mut command = Command::new(&compiler[0]);
        command.args(&compiler[1..]).args(&self.flags).args(mode).args(["-w", "-x", language]).arg(argument);
        command.current_dir(Path::new(".").join(&self.folder)).env("LC_ALL", "C");
        command.stdin(input).stdout(Stdio::piped()).stderr(messages.try_clone().map_err(failed)?);
        let mut child = command.spawn().map_err(failed)?;
        let text = self.bounded(child.stdout.take().expect("it is piped"));
        if child.wait().map_err(failed)?.success() || text.is_err() {
            return text;
        }
        let mut said = Vec::new();
        messages.rewind().and_then(|()| messages.take(1 << 16).read_to_end(&mut said)).map_err(failed)?;
        let said =
            String::from_utf8_lossy(&said).replace(|each: char| each.is_control() && each != '\n', " ");
        let first = said.lines().find(|line| line.contains("error")).unwrap_or("it gave no reason");
        let hint = if first.contains("No such file") || first.contains("file not found") {
            "\nhelp: name the folder of a header with --cflags -IDIR"
        } else {
            ""
        };
        Err(Error::in_file(
            &self.name(),
            format_args!(
                "`{}` refuses it: {first}\n{}{hint}",
                compiler[0],
                said.lines().skip_while(|&line| line == first).take(MOST_LINES_SHOWN).format("\n")
            ),
        ))
    }

    fn argument(&self) -> io::Result<(OsString, Stdio)> {
        match &self.input {
            // The compiler would take such a name for an option, or for a file of options.
            Input::File(path) if path.to_string_lossy().starts_with(['-', '@']) => {
                Ok((Path::new(".").join(path).into(), Stdio::null()))
            }
            Input::File(path) => Ok((path.into(), Stdio::null())),
            Input::Text(source) => {
                let mut file = tempfile::tempfile()?;
                let name = source.name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
                write!(file, "#line 1 \"{name}\"\n{}", source.text)?;
                file.rewind().map(|()| ("-".into(), file.into()))
            }
        }
    }
}
