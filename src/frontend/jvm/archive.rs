//! Finds the class files in folders and jars, and gives their bytes.

use std::io::{self, BufReader, Cursor, Read as _, Seek};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use super::versions::{self, MANIFEST};
use super::{Flaw, Read, flaw};
use crate::diagnostic::{Error, Result, counted};
use crate::files::{self, MAX_FILE_BYTES};
use crate::frontend::Language;
use crate::ir::Program;

const MAX_CLASS_BYTES: u64 = 64 << 20;
const MAX_MANIFEST_BYTES: u64 = 16 << 20;

/// Of archives within archives.
const MAX_NESTING: usize = 4;

pub struct ClassFile {
    /// Its path, or `app.jar!/com/Main.class`.
    pub origin: String,
    pub bytes: Read<Vec<u8>>,
}

fn within(folder: &Path) -> impl Iterator<Item = std::result::Result<PathBuf, walkdir::Error>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        !entry.file_type().is_dir() && Language::of(entry.path()) == Some(Language::Jvm)
    };
    WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter(|found| found.as_ref().err().is_none_or(|error| error.loop_ancestor().is_none()))
        .filter_ok(is_wanted)
        .map_ok(walkdir::DirEntry::into_path)
}

/// Whether there is a class file or a jar anywhere in the folder.
pub fn holds_classes(folder: &Path) -> bool {
    within(folder).any(|found| found.is_ok())
}

/// Those in a folder that a JVM could load, if it were a jar.
fn loaded_from(folder: &Path) -> Result<Vec<PathBuf>> {
    let files: Vec<PathBuf> = within(folder).try_collect().map_err(|cause| Error::in_file(folder, cause))?;
    let names =
        files.iter().map(|file| file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")).collect_vec();
    let manifest_in = |root: &Path| files::read_source_bytes(&root.join(MANIFEST));
    let is_multi_release = |root: &str| {
        let manifest = manifest_in(Path::new(root)).or_else(|| manifest_in(folder));
        manifest.is_some_and(|manifest| versions::is_multi_release(&manifest))
    };
    // Whoever names a folder of one version means its classes.
    let is_named = folder.to_string_lossy().contains("META-INF/versions");
    let are_loaded = versions::are_loaded(&names, is_multi_release);
    Ok(files
        .into_iter()
        .zip(are_loaded)
        .filter_map(|(file, is_loaded)| (is_loaded || is_named).then_some(file))
        .collect())
}

/// What is left unread goes into the program's warnings.
pub fn find(paths: &[PathBuf], opens_nested_jars: bool, program: &mut Program) -> Result<Vec<ClassFile>> {
    let mut search = Search { found: Vec::new(), bytes_left: MAX_FILE_BYTES, opens_nested_jars, program };
    for path in paths {
        let files = if path.is_dir() { loaded_from(path)? } else { vec![path.clone()] };
        for file in files {
            search
                .file(&file)
                .map_err(|cause| Error::in_file(&file, format_args!("cannot read the file: {cause}")))?;
        }
    }
    match paths {
        [first, ..] if search.found.is_empty() => {
            let help = if search.program.unread.is_empty() {
                ""
            } else {
                "; --nested-jars opens the jars within it"
            };
            Err(Error::in_file(first, format_args!("there is no class file in this{help}")))
        }
        _ => Ok(search.found),
    }
}

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, "the classes are together larger than the limit of 2 GiB")
}

struct Search<'a> {
    found: Vec<ClassFile>,
    bytes_left: u64,
    opens_nested_jars: bool,
    program: &'a mut Program,
}

impl Search<'_> {
    fn file(&mut self, path: &Path) -> io::Result<()> {
        let file = files::open(path)?;
        let is_archive = Language::of(path) == Some(Language::Jvm)
            && !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("class"));
        if !is_archive {
            let size = file.metadata()?.len();
            return self.add(path.display().to_string(), Ok((size, file)));
        }
        self.archive(&path.display().to_string(), BufReader::new(file), 1)
    }

    /// Its own classes come first, and then those of the jars within it, as on the class path of a web application.
    fn archive(&mut self, origin: &str, reader: impl io::Read + Seek, depth: usize) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(reader)?;
        let name =
            |place| archive.name_for_index(place).and_then(|name| name.ok()).unwrap_or_default().into_owned();
        let names = (0..archive.len()).map(name).collect_vec();
        let mut manifest = Vec::new();
        if let Some(place) = names.iter().position(|name| name.eq_ignore_ascii_case(MANIFEST)) {
            _ = archive
                .by_index(place)
                .map(|entry| entry.take(MAX_MANIFEST_BYTES).read_to_end(&mut manifest));
        }
        let is_multi_release = versions::is_multi_release(&manifest);
        // A war or a Spring Boot jar has its classes in a folder, and one manifest for all.
        let are_loaded = versions::are_loaded(&names, |_| is_multi_release);
        // macOS adds files that only look like classes.
        let entries = names
            .iter()
            .enumerate()
            .filter(|&(place, name)| are_loaded[place] && !name.starts_with("__MACOSX/"));
        let origin_of = |name: &str| format!("{origin}!/{}", name.escape_debug());

        let classes = entries.clone().filter(|(_, name)| name.ends_with(".class")).collect_vec();
        let stated = classes.iter().filter_map(|(place, _)| Some(archive.by_index_raw(*place).ok()?.size()));
        if stated.filter(|&size| size <= MAX_CLASS_BYTES).sum::<u64>() > self.bytes_left {
            return Err(too_large());
        }
        for (place, name) in classes {
            let entry = archive.by_index(place).map(|entry| (entry.size(), entry)).map_err(io::Error::from);
            self.add(origin_of(name), entry)?;
        }

        let nested =
            entries.filter(|(_, name)| name.ends_with(".jar") || name.ends_with(".war")).collect_vec();
        if !nested.is_empty() && (!self.opens_nested_jars || depth == MAX_NESTING) {
            let help =
                if self.opens_nested_jars { "they lie too deep" } else { "--nested-jars has them read" };
            let count = nested.len();
            self.program.warnings.push(format!(
                "warning: {origin}:1: the {count} jars within it count as unknown code; {help}"
            ));
            self.program.unread.push(format!("{} within {origin}", counted(count, "jar")));
            return Ok(());
        }
        for (place, name) in nested {
            let mut bytes = Vec::new();
            let read = archive.by_index(place).map_err(io::Error::from).and_then(|entry| {
                let fits = entry.size() <= self.bytes_left;
                if fits { entry.take(self.bytes_left + 1).read_to_end(&mut bytes) } else { Err(too_large()) }
            });
            let opened = read.and_then(|size| {
                self.bytes_left = self.bytes_left.checked_sub(size as u64).ok_or_else(too_large)?;
                self.archive(&origin_of(name), Cursor::new(bytes), depth + 1)
            });
            match opened {
                Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => return Err(cause),
                Err(cause) => {
                    self.found.push(ClassFile { origin: origin_of(name), bytes: flaw(cause.to_string()) })
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, origin: String, opened: io::Result<(u64, impl io::Read)>) -> io::Result<()> {
        let mut bytes = Vec::new();
        // An archive may lie about the size.
        let size = opened.and_then(|(stated, reader)| match stated {
            ..=MAX_CLASS_BYTES => {
                reader.take(MAX_CLASS_BYTES + 1).read_to_end(&mut bytes).map(|size| size as u64)
            }
            _ => Ok(stated),
        });
        self.bytes_left = self.bytes_left.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        let bytes = match size {
            Ok(..=MAX_CLASS_BYTES) => Ok(bytes),
            Ok(_) => flaw("it is larger than the limit of 64 MiB"),
            Err(cause) => Err(Flaw(cause.to_string())),
        };
        self.found.push(ClassFile { origin, bytes });
        Ok(())
    }
}
