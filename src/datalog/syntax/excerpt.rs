//! Extracts the text that defines some relations of a library, so that a user can paste it into a rule file.

use std::ops::Range;

use itertools::Itertools;

use super::Reader;
use super::ast::{Item, Name, Qualifier};
use super::walk::Sort;
use crate::datalog::Options;
use crate::datalog::program::Layer;
use crate::diagnostic::Source;

/// A declaration, an `.init` or a line of clauses, with the comment above it.
#[derive(Default)]
struct Passage {
    text: String,
    /// The relations and instances that it declares or adds to.
    defines: Vec<String>,
    /// Those that it names in any way.
    mentions: Vec<String>,
    declares_public: bool,
}

/// The declarations and the rules of these relations, with those of all that they need and that is not public.
/// Every item in the files must start a line, and indent its further lines.
pub fn excerpt(files: impl IntoIterator<Item = Source>, relations: &[&str]) -> String {
    let passages = files.into_iter().flat_map(passages).collect_vec();
    let defining = |name: &str| {
        passages.iter().filter(|passage| passage.defines.iter().any(|own| own == name)).collect_vec()
    };
    let mut copied = relations.iter().map(|name| outermost(name)).collect_vec();
    let mut next = 0;
    while let Some(name) = copied.get(next) {
        next += 1;
        for mentioned in defining(name).into_iter().flat_map(|passage| &passage.mentions) {
            let is_public = defining(mentioned).iter().any(|passage| passage.declares_public);
            if !is_public && !copied.contains(mentioned) {
                copied.push(mentioned.clone());
            }
        }
    }
    let is_copied = |passage: &&Passage| passage.defines.iter().any(|name| copied.contains(name));
    let mut text = String::new();
    for passage in passages.iter().filter(is_copied) {
        if !text.is_empty() && passage.text.starts_with(['/', '.']) {
            text.push('\n');
        }
        text += &passage.text.replace(") public", ")").replace(") internal", ")");
    }
    text
}

/// The instance, for a relation such as `instance.relation`.
fn outermost(name: &str) -> String {
    name.split_once('.').map_or(name, |(instance, _)| instance).to_owned()
}

fn passages(file: Source) -> Vec<Passage> {
    let ranges = passage_ranges(&file.text);
    let with_text = |range: &Range<usize>| Passage {
        text: format!("{}\n", file.text[range.clone()].trim_end()),
        ..Passage::default()
    };
    let mut passages = ranges.iter().map(with_text).collect_vec();
    for mut item in Reader::new(&Options::default()).parse(Layer::Library, file) {
        let defined: Vec<&Name> = match &item {
            Item::Relation(relation) => vec![&relation.name],
            Item::Instance(instance) => vec![&instance.name],
            Item::Clause(clause) => clause.heads.iter().map(|head| &head.relation).collect(),
            _ => continue,
        };
        let start = defined[0].span.start as usize;
        let passage = &mut passages[ranges.partition_point(|range| range.end <= start)];
        passage.defines.extend(defined.iter().map(|name| outermost(&name.text)));
        if let Item::Relation(relation) = &item {
            passage.declares_public = relation.qualifiers.contains(&Qualifier::Public);
        }
        item.rename(&mut |sort, name| {
            if sort == Sort::Relation {
                passage.mentions.push(outermost(&name.text));
            }
        });
    }
    passages
}

/// A passage starts at each line that is not indented, unless a comment stands right above it.
fn passage_ranges(text: &str) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut follows_comment = false;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        match ranges.last_mut() {
            Some(last) if follows_comment || line.starts_with([' ', ')', '}', '\n']) => last.end = end,
            _ => ranges.push(start..end),
        }
        follows_comment = line.starts_with("//");
        start = end;
    }
    ranges
}
