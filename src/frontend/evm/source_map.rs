//! Where each instruction is: in the source if a source map and the source are there, and else in the input.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::code::Code;
use crate::diagnostic::{LineIndex, Source};
use crate::files::Project;
use crate::ir::{FileId, Location, Program};

/// A file that locations point into.
pub struct Text {
    file: FileId,
    lines: LineIndex,
}

/// By offset. What the compiler has added has none, and takes that of the code before it.
pub struct Locations(Vec<Option<Location>>);

impl Text {
    pub fn new(source: &Source, program: &mut Program) -> Text {
        Text { file: program.files.push(source.name.clone()), lines: LineIndex::new(&source.text) }
    }

    pub fn location(&self, place: usize) -> Location {
        let (line, column) = self.lines.line_and_column(place);
        Location { file: self.file, line, column }
    }
}

/// A path is looked for from the artifact's folder upward, and then as any other source is.
pub fn find_source(path: &str, artifact: &Path, project: &Project) -> Option<PathBuf> {
    project.find_source(Path::new(path), artifact.ancestors().skip(1))
}

pub fn texts(
    sources: BTreeMap<u64, (String, Option<String>)>,
    artifact: &Path,
    project: &Project,
    program: &mut Program,
) -> BTreeMap<u64, Text> {
    let text = |(number, (path, content)): (u64, (String, Option<String>))| {
        let found = find_source(&path, artifact, project);
        let source = match content {
            Some(content) => Source::new(found.map_or(path, |found| found.display().to_string()), content),
            None => Source::read(found.as_ref()?).ok().inspect(|_| program.included.extend(found))?,
        };
        Some((number, Text::new(&source, program)))
    };
    sources.into_iter().filter_map(text).collect()
}

impl Locations {
    pub fn in_input(input: &Text, places: &[usize]) -> Locations {
        Locations(places.iter().map(|&place| Some(input.location(place))).collect())
    }

    /// Each instruction has `start:length:file:…`, in which what is left out stays as it was.
    pub fn mapped(map: &str, code: &Code, texts: &BTreeMap<u64, Text>) -> Option<Locations> {
        let mut locations = Vec::new();
        let mut fields = [""; 3];
        let mut whole = None;
        for (entry, &offset) in map.split(';').zip(&code.offsets) {
            fields
                .iter_mut()
                .zip(entry.split(':'))
                .filter(|(_, new)| !new.is_empty())
                .for_each(|(old, new)| *old = new);
            locations.resize(offset as usize, None);
            // The first instruction has the span of the whole contract, as have the compiler's helpers.
            let is_telling = *whole.get_or_insert(fields) != fields || offset == 0;
            let text = fields[2].parse().ok().and_then(|number| texts.get(&number)).filter(|_| is_telling);
            locations.push(text.zip(fields[0].parse().ok()).map(|(text, start)| text.location(start)));
        }
        locations.iter().any(Option::is_some).then_some(Locations(locations))
    }

    pub fn at(&self, offset: u32) -> Option<Location> {
        *self.0.get(offset as usize)?
    }
}
