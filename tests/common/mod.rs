//! What the test binaries share: running `taclog`, and analyzing a text in process.
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod contracts;
pub mod corpus;
pub mod docs;
pub mod heap;
pub mod runs;
pub mod ssa;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use taclog::Source;
use taclog::analysis::{Analyzer, Answers, Focus, Request};
use taclog::facts::Subject;
use taclog::frontend::Language;

pub type Rows = BTreeSet<Vec<String>>;

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files of a folder, sorted.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// Each file's name and content.
pub fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let read =
        |path: PathBuf| (path.file_name().unwrap().to_string_lossy().into_owned(), fs::read(&path).unwrap());
    files_in(folder).into_iter().filter(|path| path.is_file()).map(read).collect()
}

pub fn assert_same_files(left: &Path, right: &Path) {
    let (left, right) = (contents(left), contents(right));
    assert!(!left.is_empty());
    assert_eq!(Vec::from_iter(left.keys()), Vec::from_iter(right.keys()));
    left.iter().for_each(|(name, content)| assert!(*content == right[name], "{name} differs"));
}

/// A temporary folder in which commands run.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder::new();
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// A shell script that can be run.
    #[cfg(unix)]
    pub fn write_script(&self, name: &str, body: &str) {
        // Another test's new process could inherit a file that this one has open, which then could not be run.
        self.write("script.new", format!("#!/bin/sh\n{body}\n"));
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        assert!(self.command("install", "script.new").arg(self.path(name)).status().unwrap().success());
        fs::remove_file(self.path("script.new")).unwrap();
    }

    #[cfg(unix)]
    pub fn link(&self, name: &str, target: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    /// A `compile_commands.json` beside the file, with an entry for each command.
    pub fn write_database(&self, file: &str, commands: &[&str]) {
        let (folder, file) = file.rsplit_once('/').unwrap_or((".", file));
        let entry = |command| serde_json::json!({ "directory": ".", "file": file, "command": format!("{command} -c {file}") });
        let entries = Vec::from_iter(commands.iter().map(entry));
        self.write(&format!("{folder}/compile_commands.json"), format!("{:#}", serde_json::json!(entries)));
    }

    /// The PATH, with a folder of this one before the others.
    pub fn path_with(&self, name: &str) -> String {
        format!("{}:{}", self.path(name).display(), std::env::var("PATH").unwrap())
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// The rows under the header.
    pub fn csv(&self, name: &str) -> Vec<Vec<String>> {
        let records = csv::Reader::from_path(self.path(name)).unwrap().into_records();
        records.map(|record| record.unwrap().iter().map(str::to_owned).collect()).collect()
    }

    /// The arguments are separated by spaces.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command =
            Command::new(if program == "taclog" { env!("CARGO_BIN_EXE_taclog") } else { program });
        command.args(arguments.split_whitespace()).current_dir(self.path(""));
        command
    }

    pub fn attempt(&self, program: &str, arguments: &str) -> Output {
        self.command(program, arguments)
            .output()
            .unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"))
    }

    /// Gives the standard output and the standard error of a command that must succeed.
    pub fn tool(&self, program: &str, arguments: &str) -> (String, String) {
        let output = self.attempt(program, arguments);
        let [printed, said] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(output.status.success(), "{program} {arguments}: {said}");
        (printed, said)
    }

    pub fn taclog(&self, arguments: &str) -> String {
        self.tool("taclog", arguments).0
    }

    /// Gives the message of a command that must fail with status 1.
    pub fn refusal(&self, arguments: &str) -> String {
        let output = self.attempt("taclog", arguments);
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "taclog {arguments}: {said}");
        said
    }
}

/// A command's exit status, and all that it has printed.
pub fn outcome(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned())
}

/// Has Cargo fetch a crate, for the C sources that it bundles.
pub fn crate_folder(name: &str, version: &str) -> PathBuf {
    let manifest = format!(
        "[package]\nname = \"fetch\"\nedition = \"2024\"\n[dependencies]\n{name} = {{ version = \"={version}\", default-features = false }}\n[workspace]"
    );
    let folder = Folder::with(&[("Cargo.toml", &manifest), ("src/lib.rs", "")]);
    let metadata = folder.tool(env!("CARGO"), "metadata --format-version 1").0;
    let manifest = metadata.split('"').find(|text| text.ends_with(&format!("{name}-{version}/Cargo.toml")));
    Path::new(manifest.unwrap()).parent().unwrap().to_owned()
}

/// How many random cases a property test tries: all when `THOROUGH` is set, as in CI, and else a twentieth.
pub fn cases(all: u64) -> u64 {
    if std::env::var_os("THOROUGH").is_some() { all } else { all / 20 }
}

/// An analyzer that gives these relations, with the heap at every statement.
pub fn analyzer(relations: &str) -> Analyzer {
    let only = relations.split_whitespace().map(str::to_owned).collect();
    Analyzer::new(Request { only, every_statement: true, ..Request::default() }).unwrap()
}

pub fn analyze<'a>(analyzer: &'a Analyzer, language: Language, text: &str) -> Answers<'a> {
    let program =
        language.lower(&Source::new("input", text)).unwrap_or_else(|error| panic!("{error}\n{text}"));
    analyzer.run(Subject::Program(program), Focus::default()).unwrap()
}

pub fn rows(answers: &Answers, relation: &str) -> Rows {
    answers.rows(relation).unwrap().into_iter().collect()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// The program's TAC text has the same facts as the program, apart from where its statements stand.
pub fn assert_reads_back(folder: &Folder, input: &str) {
    folder.write("printed.tac", folder.taclog(&format!("show {input} --as tac")));
    folder.taclog(&format!("facts {input} -o original"));
    folder.taclog("facts printed.tac -o reread");
    for name in contents(&folder.path("original"))
        .keys()
        .filter(|&name| !["location.csv", "origin.csv", "code_offset.csv"].contains(&name.as_str()))
    {
        let [original, reread] = ["original", "reread"].map(|side| folder.read(&format!("{side}/{name}")));
        let [original, reread] = [&original, &reread].map(|text| BTreeSet::from_iter(text.lines()));
        assert_eq!(original.symmetric_difference(&reread).next(), None, "{name} of {input}");
    }
}
