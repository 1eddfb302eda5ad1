//! The user's options for `sbatch`, without those that taclog has to decide itself.

use crate::diagnostic::{Error, Result};

/// The one-letter options that take no value, and so can be written in a group such as `-Qv`.
const SWITCHES: &str = "hHOQsvVW";

/// Long options that would submit no job, or another than ours, each with its shortest spelling.
const REFUSED: [(&str, &str); 5] = [
    ("--test-only", "--te"),
    ("--wrap", "--wr"),
    ("--help", "--he"),
    ("--usage", "--usa"),
    ("--version", "--vers"),
];

#[derive(Debug, Default, PartialEq)]
pub struct SbatchOptions {
    /// For the arrays and for the merge.
    pub shared: Vec<String>,
    /// What `--array` says, which is for the shards alone.
    pub array: Option<String>,
}

/// `sbatch` takes any start of a long option that no other has.
fn abbreviates(word: &str, name: &str, shortest: &str) -> bool {
    word.starts_with(shortest) && name.starts_with(word)
}

impl SbatchOptions {
    /// `--quiet` is left out, since it keeps `sbatch` from printing the id that the merge must wait for.
    pub fn parse(words: &[String]) -> Result<SbatchOptions> {
        let mut options = SbatchOptions::default();
        let mut words = words.iter();
        let refusal = |word: &str| {
            Error::new(format_args!("with --sbatch '{word}', `sbatch` would not submit the shards"))
        };
        while let Some(word) = words.next() {
            let (name, value) =
                word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            if REFUSED.iter().any(|(refused, shortest)| abbreviates(name, refused, shortest)) {
                return Err(refusal(word));
            } else if abbreviates(name, "--array", "--ar") {
                options.array =
                    Some(value.or_else(|| words.next().map(String::as_str)).unwrap_or("").to_owned());
            } else if let Some(group) = word.strip_prefix('-').filter(|group| !group.starts_with('-')) {
                let (switches, rest) =
                    group.split_at(group.find(|each| !SWITCHES.contains(each)).unwrap_or(group.len()));
                if switches.contains(['h', 'V']) {
                    return Err(refusal(word));
                }
                options
                    .shared
                    .extend(switches.chars().filter(|&each| each != 'Q').map(|each| format!("-{each}")));
                match rest.strip_prefix('a') {
                    Some("") => options.array = Some(words.next().cloned().unwrap_or_default()),
                    Some(joined) => options.array = Some(joined.to_owned()),
                    None => options.shared.extend((!rest.is_empty()).then(|| format!("-{rest}"))),
                }
            } else if !abbreviates(word, "--quiet", "--qu") {
                options.shared.push(word.clone());
            }
        }
        Ok(options)
    }
}

/// One job array.
#[derive(Debug, PartialEq)]
pub struct Array {
    /// As `--array` takes them.
    pub indexes: String,
    /// What a task adds to its index to get its shard.
    pub offset: u32,
}

impl Array {
    /// Arrays that cover the shards, or those of them that the user has chosen, with no index above `largest`.
    pub fn covering(shards: u32, chosen: Option<&str>, largest: u32) -> Result<Vec<Array>> {
        let all = format!("1-{shards}");
        let chosen = chosen.unwrap_or(&all);
        let (indexes, throttle) = chosen.split_at(chosen.find('%').unwrap_or(chosen.len()));
        let bounds = indexes.split(',').flat_map(|range| range.split(':').next().unwrap_or("").split('-'));
        let bounds: Option<Vec<u32>> =
            bounds.map(|bound| bound.parse().ok().filter(|bound| (1..=shards).contains(bound))).collect();
        let wrong = |cause| Err(Error::new(format_args!("--sbatch '--array={chosen}': {cause}")));
        match bounds {
            None => wrong(format!("its indexes are the shards, which go from 1 to {shards}")),
            Some(bounds) if bounds.iter().all(|&bound| bound <= largest) => {
                Ok(vec![Array { indexes: chosen.to_owned(), offset: 0 }])
            }
            Some(_) if indexes != all => {
                wrong(format!("this cluster's indexes end at {largest}; give `{all}`"))
            }
            Some(_) => {
                let array = |offset: u32| Array {
                    indexes: format!("1-{}{throttle}", largest.min(shards - offset)),
                    offset,
                };
                Ok((0..shards).step_by(largest as usize).map(array).collect())
            }
        }
    }

    /// Whether only so many of its tasks may run at once.
    pub fn is_throttled(&self) -> bool {
        self.indexes.contains('%')
    }
}
