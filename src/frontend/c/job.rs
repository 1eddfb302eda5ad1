//! One translation unit, and how it is to be preprocessed.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::flags::{Author, FlagReader, Flags};
use super::markers::Marker;
use super::toolchain::Compiler;
use crate::diagnostic::{Error, Result, Source};
use crate::files::{self, Project};

pub enum Input<'a> {
    File(PathBuf),
    Text(&'a Source),
}

pub struct Job<'a> {
    pub input: Input<'a>,
    pub compiler: Compiler,
    pub flags: Flags,
    /// Where the compiler runs, and so what relative paths start from. Empty for the current folder.
    pub folder: PathBuf,
    /// What [`Job::fingerprint`] has had preprocessed, until it is needed again.
    preprocessed: Mutex<Option<Vec<u8>>>,
}

impl<'a> Job<'a> {
    pub fn new(input: Input<'a>, compiler: Compiler, flags: Flags, folder: PathBuf) -> Self {
        Job { input, compiler, flags, folder, preprocessed: Mutex::default() }
    }

    /// For an input that no build lists.
    pub fn with_user_flags(input: Input<'a>, cflags: &[String]) -> Result<Self> {
        let mut reader = FlagReader::new(Path::new(""), &|_| true);
        reader
            .read(cflags.to_vec(), Author::User)
            .map_err(|cause| Error::new(format_args!("--cflags: {cause}")))?;
        Ok(Job::new(input, Compiler::usual(), reader.finish(), PathBuf::new()))
    }

    /// A path of the compiler's, as the user would write it from here.
    pub fn path_of(&self, path: &Path) -> PathBuf {
        if self.folder.as_os_str().is_empty() {
            path.to_owned()
        } else {
            files::from_here(&self.folder.join(path))
        }
    }

    pub fn name(&self) -> PathBuf {
        match &self.input {
            Input::File(path) => self.path_of(path),
            Input::Text(source) => source.name.clone().into(),
        }
    }

    /// Whether a line marker's path is that of the input itself.
    pub fn is_named(&self, path: &Path) -> bool {
        let plain = |path| Path::components(path).filter(|part| *part != std::path::Component::CurDir);
        match &self.input {
            Input::File(own) => plain(own).eq(plain(path)),
            Input::Text(source) => Path::new(&source.name) == path,
        }
    }

    /// The flags that are one word each, those in `CC` first.
    pub fn switches(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.compiler.arguments.iter().map(String::as_str).chain(self.flags.switches())
    }

    /// The text has line markers, and keeps the `#define`s.
    pub fn preprocessed(&self, project: &Project) -> Result<Vec<u8>> {
        let kept = self.preprocessed.lock().expect("nothing panics with it").take();
        kept.map_or_else(|| self.preprocess(project), Ok)
    }

    /// Adds all that the unit's meaning and its columns depend on, but for the name and the text of its own file.
    pub fn fingerprint(
        &self,
        project: &Project,
        keeps_text: bool,
        hasher: &mut blake3::Hasher,
    ) -> Result<()> {
        let text = self.preprocess(project)?;
        hasher.update(format!("{:?} {:?}", self.compiler, Vec::from_iter(self.flags.words())).as_bytes());
        let mut done = 0;
        let mut headers = indexmap::IndexSet::new();
        for marker in Marker::all_in(&text) {
            if self.is_named(&marker.path) {
                hasher.update(&text[done..marker.name_at.start]);
                done = marker.name_at.end;
            } else if !marker.is_system {
                headers.insert(marker.path);
            }
        }
        hasher.update(&text[done..]);
        for header in headers {
            let written = files::read_source_bytes(&self.folder.join(header)).unwrap_or_default();
            hasher.update(blake3::hash(&written).as_bytes());
        }
        *self.preprocessed.lock().expect("nothing panics with it") = keeps_text.then_some(text);
        Ok(())
    }
}
