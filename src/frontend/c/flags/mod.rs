//! The flags with which a C file is preprocessed.
//!
//! A build's command is someone else's text, and a compiler has flags that write files and load code. So no word is
//! handed on as it stands. Each flag is recognized, and is then written anew, left out, or refused. The compiler's
//! driver starts a second program, which reads more flags from any argument that starts with `@`, so no value may.

mod response;
mod tables;

use std::path::{Path, PathBuf};

use self::response::ResponseFiles;
use self::tables::{lists, lists_family};

/// What a command says about the meaning of its file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    /// In the order in which they take effect. Each is one word, or a few.
    flags: Vec<Vec<String>>,
    /// What `-x` names.
    pub language: Option<String>,
    pub response_files: Vec<PathBuf>,
}

/// Where flags come from, and so what becomes of those that taclog does not know.
#[derive(Clone, Copy)]
pub enum Author<'a> {
    /// They go to the compiler.
    User,
    /// They stop the job, unless the user has named them.
    Input { named_by_user: &'a [&'a str] },
}

/// Reads the flags of one command.
pub struct FlagReader<'a> {
    response_files: ResponseFiles<'a>,
    found: Flags,
    /// What `-Wp,` and `-Xpreprocessor` pass on, and what `-Xclang` does. These come after the command's own flags.
    passed_on: [Vec<String>; 2],
    precompiled_header: Option<String>,
}

impl<'a> FlagReader<'a> {
    /// The compiler will run in `folder`. `may_read` says which response files may be opened.
    pub fn new(folder: &'a Path, may_read: &'a dyn Fn(&Path) -> bool) -> Self {
        FlagReader {
            response_files: ResponseFiles::new(folder, may_read),
            found: Flags::default(),
            passed_on: Default::default(),
            precompiled_header: None,
        }
    }

    /// Adds the words of a command, without its program.
    pub fn read(&mut self, words: Vec<String>, author: Author) -> Result<(), String> {
        // What is in a response file is not the user's word, even if its name is.
        let has_file = words.iter().any(|word| word.starts_with('@') || word.contains(",@"));
        let own = words.clone();
        let own = Vec::from_iter(own.iter().map(String::as_str));
        let words = self.response_files.expand(words)?;
        let is_own = |word: &str| matches!(author, Author::User) && (!has_file || own.contains(&word));
        let is_waived =
            |word: &str| matches!(author, Author::Input { named_by_user } if named_by_user.contains(&word));

        self.take_all(words, &is_own, &is_waived, None)?;
        let [for_preprocessor, for_frontend] = std::mem::take(&mut self.passed_on);
        for (words, carrier) in [(for_preprocessor, "-Xpreprocessor"), (for_frontend, "-Xclang")] {
            let words = self.response_files.expand(words)?;
            self.take_all(words, &is_own, &is_waived, Some(carrier))?;
        }
        match self.precompiled_header.take() {
            Some(header) if !self.found.flags.iter().any(|flag| flag.contains(&"-include".into())) => {
                Err(format!(
                    "taclog reads no precompiled header, so it cannot honour `-include-pch {header}`; name its source with \
                 --cflags '-include HEADER' --ignore-flag -include-pch"
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Flags {
        Flags { response_files: self.response_files.read, ..self.found }
    }

    /// `carrier` is the flag that has passed these words on.
    fn take_all(
        &mut self,
        words: Vec<String>,
        is_own: &dyn Fn(&str) -> bool,
        is_waived: &dyn Fn(&str) -> bool,
        carrier: Option<&str>,
    ) -> Result<(), String> {
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            if word == "--" {
                break;
            }
            if word == "-include-pch" && is_waived(&word) {
                words.next();
            } else if self.take(&word, &mut words, carrier.is_none())? || is_waived(&word) {
                continue;
            } else if is_own(&word) && !lists(tables::REFUSED, &word) {
                let value = words.next_if(|next| !next.starts_with('-') && is_own(next));
                let carried = |word| carrier.map(str::to_owned).into_iter().chain([word]);
                self.found.flags.push([word].into_iter().chain(value).flat_map(carried).collect());
            } else {
                return Err(refusal(&word));
            }
        }
        Ok(())
    }

    /// Takes a flag and its value. Says whether it is one that can be honoured or left out.
    fn take(
        &mut self,
        word: &str,
        rest: &mut impl Iterator<Item = String>,
        is_outermost: bool,
    ) -> Result<bool, String> {
        let word = &usual_spelling(word, rest);
        let mut value_after = |name: &str| match &word[name.len()..] {
            "" => {
                rest.next().filter(|value| !value.is_empty()).ok_or_else(|| format!("`{name}` has no value"))
            }
            joined => Ok(joined.to_owned()),
        };
        let feature = word.strip_prefix("-f").map(|name| name.strip_prefix("no-").unwrap_or(name));
        let flags = &mut self.found.flags;
        match word.as_str() {
            // A shell would have put flags here.
            _ if !word.starts_with('-') => return Ok(!word.starts_with(['$', '`'])),
            _ if is_outermost && let Some(list) = word.strip_prefix("-Wp,") => {
                self.passed_on[0].extend(list.split(',').map(str::to_owned))
            }
            "-Xpreprocessor" if is_outermost => self.passed_on[0].push(value_after(word)?),
            "-Xclang" if is_outermost => self.passed_on[1].push(value_after(word)?),
            _ if is_outermost && let Some(flag) = word.strip_prefix("-Xclang=") => {
                self.passed_on[1].push(flag.into())
            }
            _ if word.eq_ignore_ascii_case("-fexec-charset=utf-8") => {}
            _ if lists(tables::REFUSED, word) => return Ok(false),
            "-include-pch" => self.precompiled_header = Some(value_after(word)?),
            _ if lists(tables::IGNORED_WITH_VALUE, word) || word.starts_with("-plugin-arg-") => {
                _ = rest.next()
            }
            _ if word.starts_with("-x") && !word.contains(char::is_uppercase) => {
                self.found.language = Some(value_after("-x")?).filter(|language| language != "none")
            }
            _ if word.starts_with("-D") || word.starts_with("-U") => {
                let name = &word[..2];
                let definition = value_after(&word[..2])?;
                if !definition
                    .starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$')
                {
                    return Err(format!("`{name}{definition}` names no macro"));
                }
                flags.push(vec![format!("{name}{definition}")]);
            }
            "-arch" => {
                let architecture = value_after(word)?;
                if !is_plain(&architecture) || architecture.starts_with('-') {
                    return Ok(false);
                }
                flags.push(vec![word.clone(), architecture]);
            }
            _ if word != "-I-"
                && let Some(name) = tables::WITH_PATH.split(' ').find(|name| word.starts_with(name)) =>
            {
                let path =
                    if name.ends_with('=') { word[name.len()..].to_owned() } else { value_after(name)? };
                flags.push(with_path(name, &path));
            }
            _ if lists(tables::PATH_MAPS, word) => flags.push(vec![word.clone()]),
            _ if word.starts_with("-mllvm=") => {}
            _ if lists(tables::PASSED, word)
                || feature.is_some_and(|name| lists(tables::PASSED_FEATURES, name)) =>
            {
                if !is_plain(word) {
                    return Ok(false);
                }
                flags.push(vec![word.clone()]);
            }
            _ => {
                let is_ignored_feature =
                    feature.is_some_and(|name| lists_family(tables::IGNORED_FEATURES, name));
                return Ok(is_ignored_feature || lists(tables::IGNORED, word));
            }
        }
        Ok(true)
    }
}

fn refusal(flag: &str) -> String {
    let other_way = if lists(tables::REFUSED, flag) {
        "have clang write LLVM IR and analyze that".to_owned()
    } else {
        format!("if you trust it, give it to the compiler with --cflags '{flag}'")
    };
    format!(
        "the flag `{flag}` may change what the file means; leave it out with --ignore-flag '{flag}', or {other_way}"
    )
}

/// For a synonym, also joins the value to it.
fn usual_spelling(word: &str, rest: &mut impl Iterator<Item = String>) -> String {
    let (name, joined) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let Some((_, usual)) = tables::SYNONYMS.iter().find(|(synonym, _)| *synonym == name) else {
        return word.to_owned();
    };
    let next = (joined.is_none() && usual.ends_with('=')).then(|| rest.next()).flatten();
    format!("{usual}{}", joined.or(next.as_deref()).unwrap_or(""))
}

/// Whether it can be neither a path nor a response file, whatever parts the compiler splits it into.
fn is_plain(word: &str) -> bool {
    word.chars().all(|each| each.is_ascii_alphanumeric() || "-_.+=,:".contains(each))
}

/// The same path, which no program takes for a flag or a response file.
pub fn inert_path(path: &Path) -> PathBuf {
    let is_misread = matches!(path.as_os_str().as_encoded_bytes().first(), Some(b'-' | b'@'));
    if is_misread { Path::new(".").join(path) } else { path.to_owned() }
}

fn with_path(name: &str, path: &str) -> Vec<String> {
    let path = inert_path(Path::new(path)).display().to_string();
    match name {
        // Clang's driver would load a precompiled header that lies beside the file.
        "-include" => ["-Xpreprocessor", name, "-Xpreprocessor", &path].map(str::to_owned).into(),
        _ if name.ends_with('=') => vec![format!("{name}{path}")],
        _ => vec![name.to_owned(), path],
    }
}

impl Flags {
    /// For the compiler's command line.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().flatten().map(String::as_str)
    }

    /// The flags that are one word each.
    pub fn switches(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.flags.iter().filter(|flag| flag.len() == 1).map(|flag| flag[0].as_str())
    }
}
