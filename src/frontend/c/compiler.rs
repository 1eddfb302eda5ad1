//! Runs the C compiler: to preprocess, and to tell bad C from C that taclog cannot read.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use itertools::Itertools;

use super::flags::inert_path;
use super::markers::{self, Marker};
use super::toolchain::Compiler;
use super::{Input, Job};
use crate::diagnostic::{Error, Result};
use crate::files::{self, Project, read_log};
use crate::tools;

/// Macros can multiply a small file. SQLite comes to 3 MiB.
const MAX_PREPROCESSED_BYTES: u64 = 256 << 20;

const MOST_LINES_SHOWN: usize = 40;

/// A build needs headers from outside its project. A file there with none of these extensions is no header.
const C_EXTENSIONS: [&str; 10] = ["h", "c", "i", "inc", "inl", "def", "tbl", "hh", "hpp", "hxx"];

/// What the compiler is given to read.
enum Operand<'a> {
    /// The job's input.
    Source,
    /// Text that needs no preprocessing.
    Preprocessed(&'a [u8]),
    Nothing,
}

/// What has come of running the compiler.
struct Outcome {
    printed: Vec<u8>,
    /// Its messages, if it has failed.
    complaint: Option<String>,
    dependencies: Vec<PathBuf>,
}

impl Job<'_> {
    fn is_preprocessed(&self) -> bool {
        matches!(&self.input, Input::File(path) if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("i")))
    }

    pub(super) fn preprocess(&self, project: &Project) -> Result<Vec<u8>> {
        if let Input::File(path) = &self.input {
            let unreadable =
                |cause| Error::in_file(&self.name(), format_args!("cannot read the file: {cause}"));
            let file = files::open(&self.folder.join(path)).map_err(unreadable)?;
            if self.is_preprocessed() {
                return self.with_predefined_macros(self.bounded(file)?);
            }
        }
        let Outcome { printed, complaint, dependencies } = self.run(&["-E", "-dD"], Operand::Source)?;
        // Before any message is shown, since it may quote a file that should not have been read.
        let entered = Marker::all_in(&printed).filter(|marker| marker.is_entered).map(|marker| marker.path);
        let own = if let Input::File(path) = &self.input { Some(path.clone()) } else { None };
        // The rule for `make` cannot spell every name, and the markers lack only what is embedded.
        for path in entered.chain(dependencies).filter(|path| Some(path) != own.as_ref()).unique() {
            self.check_included(&self.folder.join(path), project)?;
        }
        // A file that the user names is checked as every input is.
        if let Some(path) = own.filter(|_| !self.folder.as_os_str().is_empty()) {
            self.check_included(&self.folder.join(path), project)?;
        }
        match complaint {
            Some(said) => Err(self.refusal(&said)),
            None if !printed.starts_with(b"#") => {
                Err(self.refusal("error: it has printed no preprocessed text"))
            }
            None => Ok(printed),
        }
    }

    fn check_included(&self, path: &Path, project: &Project) -> Result<()> {
        read_log::note(path);
        let Ok(resolved) = path.canonicalize() else { return Ok(()) };
        let has_c_extension = resolved
            .extension()
            .is_some_and(|end| C_EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)));
        if has_c_extension || project.holds(&resolved) || resolved == Path::new("/dev/null") {
            return Ok(());
        }
        Err(Error::in_file(
            &self.name(),
            format_args!(
                "it reads {}, which is no header and lies outside the project; {}",
                resolved.display(),
                Project::WAY_OUT
            ),
        ))
    }

    /// A `.i` file that `-dD` did not write says nothing of its target. The user's compiler and flags then do.
    fn with_predefined_macros(&self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        files::end_lines_with_line_feeds(&mut text);
        let has_choice = Compiler::named_in_environment().is_some() || self.switches().next().is_some();
        if !has_choice || memchr::memmem::find(&text, b"#define __STDC__ ").is_some() {
            return Ok(text);
        }
        let Outcome { printed, complaint, .. } = self.run(&["-E", "-dD"], Operand::Nothing)?;
        let back = format!("\n# 1 {}\n", quoted(&self.name().to_string_lossy()));
        complaint
            .map_or_else(|| Ok([&printed, back.as_bytes(), &text].concat()), |said| Err(self.refusal(&said)))
    }

    /// Fails if the compiler refuses the unit, which has been preprocessed to `text`. `own_error` is the first that
    /// taclog has found.
    pub fn validate(&self, text: &[u8], is_clang: bool, own_error: &str) -> Result<()> {
        // Given the source, GCC would load any precompiled header that lies beside a header. Clang does not, but it
        // would preprocess the text again.
        let operand =
            if is_clang && !self.is_preprocessed() { Operand::Source } else { Operand::Preprocessed(text) };
        match self.run(&["-fsyntax-only"], operand)?.complaint {
            None => Ok(()),
            // Nothing has vetted what this text includes, so what the compiler says of it is not shown.
            Some(_) if self.is_preprocessed() => Err(self.refusal(&format!("error: {own_error}"))),
            Some(said) => Err(self.refusal(&said)),
        }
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

    fn run(&self, mode: &[&str], operand: Operand) -> Result<Outcome> {
        let Compiler { program, arguments } = &self.compiler;
        let failed = |cause: io::Error| {
            let help = "install a C compiler, or name one in CC";
            Error::in_file(&self.name(), format_args!("cannot run `{}`: {cause}; {help}", program.display()))
        };
        // Whatever the compiler writes goes here, even the dump of a crash.
        let scratch = tempfile::tempdir().map_err(failed)?;
        let rule = scratch.path().join("rule");
        let mut messages = tempfile::tempfile().map_err(failed)?;
        let (operands, input) = self.operands(operand).map_err(failed)?;

        let mut command = tools::command(program).map_err(failed)?;
        command.args(arguments).args(mode).args(["-MD", "-MT", "unit", "-MF"]).arg(&rule);
        command.args(self.flags.words()).arg("-w").args(operands);
        command
            .current_dir(Path::new(".").join(&self.folder))
            .env("LC_ALL", "C")
            .env("TMPDIR", scratch.path());
        command.stdin(input).stdout(Stdio::piped()).stderr(messages.try_clone().map_err(failed)?);
        let mut child = command.spawn().map_err(failed)?;
        let printed = self.bounded(child.stdout.take().expect("it is piped"));
        let has_succeeded = child.wait().map_err(failed)?.success();

        let mut said = Vec::new();
        messages.rewind().and_then(|()| messages.take(1 << 16).read_to_end(&mut said)).map_err(failed)?;
        Ok(Outcome {
            printed: printed?,
            complaint: (!has_succeeded).then(|| String::from_utf8_lossy(&said).into_owned()),
            dependencies: markers::prerequisites(&fs::read(rule).unwrap_or_default()),
        })
    }

    /// The last words of the command, and its standard input.
    fn operands(&self, operand: Operand) -> io::Result<(Vec<OsString>, Stdio)> {
        let from_input = |language: &str| ["-x", language, "-"].map(OsString::from).to_vec();
        match (operand, &self.input) {
            (Operand::Nothing, _) => Ok((from_input("c"), Stdio::null())),
            // GCC loads a precompiled header that a pragma names, unless a declaration comes before it.
            (Operand::Preprocessed(text), _) => {
                Ok((from_input("cpp-output"), file_of(&[b"extern int __taclog_start;\n", text])?.into()))
            }
            (Operand::Source, Input::Text(source)) => {
                let start = format!("#line 1 {}\n", quoted(&source.name));
                Ok((from_input("c"), file_of(&[start.as_bytes(), source.text.as_bytes()])?.into()))
            }
            // The driver hands the last part of an operand's path to a second program, as an argument of its own.
            (Operand::Source, Input::File(path))
                if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@")) =>
            {
                let included = ["-Xpreprocessor", "-include", "-Xpreprocessor"].map(OsString::from);
                Ok(([&included[..], &[inert_path(path).into()], &from_input("c")].concat(), Stdio::null()))
            }
            (Operand::Source, Input::File(path)) => {
                Ok((vec!["-x".into(), "c".into(), inert_path(path).into()], Stdio::null()))
            }
        }
    }

    /// The compiler's messages, without the lines of source that it shows, since a `#line` can name any file.
    fn refusal(&self, said: &str) -> Error {
        let is_message = |line: &&str| {
            !line.starts_with(char::is_whitespace) && (line.contains("error: ") || line.contains(": note: "))
        };
        let mut lines = said.lines().filter(is_message).skip_while(|line| !line.contains("error: "));
        let first = lines.next().unwrap_or("it gave no reason");
        let has_any = |parts: &[&str]| parts.iter().any(|part| first.contains(part));
        let help = if has_any(&["No such file", "file not found"]) {
            Some("help: name the folder of a header with --cflags -IDIR")
        } else if has_any(&["unrecognized command-line option", "unknown argument", "unsupported option"]) {
            Some("help: name the build's own compiler in CC, or leave the flag out with --ignore-flag")
        } else {
            None
        };
        let lines = std::iter::once(first).chain(lines.take(MOST_LINES_SHOWN)).chain(help).format("\n");
        let program = self.compiler.program.file_name().unwrap_or_default().display();
        Error::in_file(&self.name(), format_args!("`{program}` refuses it: {lines}"))
    }
}

/// As a string of C.
fn quoted(name: &str) -> String {
    format!(
        "\"{}\"",
        name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
    )
}

fn file_of(parts: &[&[u8]]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.rewind().map(|()| file)
}
