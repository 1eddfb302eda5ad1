//! Chooses the compiler that preprocesses a file.
//!
//! The compiler decides the target, the system headers and many macros, so it should be the build's own. But no path
//! in a build's command is run. Only its last part is used, to look for a compiler of that name on the user's PATH.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::tools;

/// Programs that a build puts before its compiler.
const LAUNCHERS: [&str; 6] = ["ccache", "sccache", "distcc", "icecc", "buildcache", "env"];

/// The compilers that are looked for. Each name may have a target before it and a version after it.
const C_DRIVERS: [&str; 3] = ["gcc", "cc", "clang"];
const CPP_DRIVERS: [&str; 3] = ["g++", "c++", "clang++"];

/// Other compilers for the machine on which they run, that take GCC's flags.
const NATIVE_COMPILERS: [&str; 6] = ["c89", "c99", "icc", "icx", "mpicc", "tcc"];

/// The newest version of a compiler that is looked for by its number.
const NEWEST_VERSION: u32 = 30;

/// A program, and the arguments that the user has given it in `CC`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Compiler {
    pub program: PathBuf,
    pub arguments: Vec<String>,
}

/// A name such as `arm-none-eabi-gcc-13`, in its parts.
struct DriverName<'a> {
    target: Option<&'a str>,
    driver: &'a str,
}

impl<'a> DriverName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let is_plain = name.chars().all(|each| each.is_ascii_alphanumeric() || "-_.+".contains(each));
        let mut stem = name.strip_suffix(".exe").unwrap_or(name);
        // As in `gcc-12-posix`.
        while let Some((start, end)) = stem.rsplit_once('-')
            && (end.starts_with(|first: char| first.is_ascii_digit()) || end == "posix" || end == "win32")
        {
            stem = start;
        }
        let (target, driver) =
            stem.rsplit_once('-').map_or((None, stem), |(target, driver)| (Some(target), driver));
        (is_plain && (C_DRIVERS.contains(&driver) || CPP_DRIVERS.contains(&driver)))
            .then_some(DriverName { target, driver })
    }
}

/// Also of a path from Windows.
fn last_part(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or(program)
}

/// Where the compiler stands in a command.
pub fn position_in(command: &[String]) -> Option<usize> {
    let is_launcher = |word: &String| LAUNCHERS.contains(&last_part(word)) || word.starts_with("CCACHE_");
    command.iter().position(|word| !is_launcher(word))
}

/// Whether the program takes even a `.c` file for C++.
pub fn is_for_cpp(program: &str) -> bool {
    DriverName::parse(last_part(program)).is_some_and(|name| CPP_DRIVERS.contains(&name.driver))
}

impl Compiler {
    fn plain(program: impl Into<PathBuf>) -> Compiler {
        Compiler { program: program.into(), arguments: Vec::new() }
    }

    pub fn named_in_environment() -> Option<Compiler> {
        let mut words = shlex::split(&std::env::var("CC").ok()?)?.into_iter();
        Some(Compiler { program: words.next()?.into(), arguments: words.collect() })
    }

    /// The one that `CC` names, or else `cc`.
    pub fn usual() -> Compiler {
        Compiler::named_in_environment().unwrap_or_else(|| Compiler::plain("cc"))
    }

    /// The compiler to use for a build's, with a warning if it is a substitute that the user has not chosen.
    pub fn standing_for(program: &str) -> Result<(Compiler, Option<String>), String> {
        let name = last_part(program);
        let chosen = Compiler::named_in_environment();
        if matches!(name.to_lowercase().trim_end_matches(".exe"), "cl" | "clang-cl") {
            return Err(format!(
                "taclog does not read the flags of `{name}`; have clang write LLVM IR and analyze that"
            ));
        }
        let substitute = |compiler: Compiler| {
            let warning =
                format!("`{program}` is not on the PATH, so `{}` preprocesses", compiler.program.display());
            (compiler, Some(warning))
        };
        let Some(DriverName { target, driver }) = DriverName::parse(name) else {
            return match chosen {
                Some(chosen) => Ok((chosen, None)),
                None if NATIVE_COMPILERS.contains(&name) => {
                    Ok((Compiler::usual(), Some(format!("`cc` preprocesses in place of `{program}`"))))
                }
                None => Err(format!(
                    "taclog does not run `{program}`, and cannot tell its target; name a GCC or clang for that target in CC"
                )),
            };
        };
        let installed = tools::all_on_path(OsStr::new(name));
        if chosen.is_none() && !installed.is_empty() {
            let is_meant = |path: &&PathBuf| name == program || is_same_file(path, Path::new(program));
            return Ok(match installed.iter().find(is_meant) {
                Some(path) => (Compiler::plain(path), None),
                None => substitute(Compiler::plain(&installed[0])),
            });
        }
        let (compiler, warning) = match chosen.clone() {
            Some(chosen) => (chosen, None),
            None => substitute(any_version_of(driver).unwrap_or_else(Compiler::usual)),
        };
        // One word, as in `musl-gcc`, need not be a target.
        let is_target =
            |target: &&str| chosen.is_none() || target.contains('-') || ["avr", "msp430"].contains(target);
        match target.filter(is_target) {
            Some(target) if compiler.target().is_none_or(|own| !is_same_target(&own, target)) => {
                Err(format!(
                    "it is built by `{name}`, and `{}` is for another target; put `{name}` on the PATH and leave CC unset, \
                 or set CC='clang --target={target}'",
                    compiler.program.display()
                ))
            }
            _ => Ok((compiler, warning)),
        }
    }

    /// Its target's triple.
    fn target(&self) -> Option<String> {
        let mut command = tools::command(&self.program).ok()?;
        let output = command.args(&self.arguments).arg("-dumpmachine").stdin(Stdio::null()).output().ok()?;
        String::from_utf8(output.stdout).ok().map(|triple| triple.trim().to_owned())
    }
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    right.is_absolute()
        && left.canonicalize().is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
}

fn any_version_of(driver: &str) -> Option<Compiler> {
    let numbered = (1..=NEWEST_VERSION).rev().map(|version| format!("{driver}-{version}"));
    let mut names = std::iter::once(driver.to_owned()).chain(numbered);
    names.find(|name| !tools::all_on_path(OsStr::new(name)).is_empty()).map(Compiler::plain)
}

/// Triples of one target differ in their vendor, and in how closely they name the processor.
fn is_same_target(left: &str, right: &str) -> bool {
    fn essence(triple: &str) -> (&str, [bool; 7]) {
        let architecture = match triple.split('-').next().unwrap_or("") {
            "i386" | "i486" | "i586" | "i686" => "x86",
            "arm64" => "aarch64",
            "amd64" => "x86_64",
            name if (name.starts_with("arm") || name.starts_with("thumb")) && !name.contains("eb") => "arm",
            name => name,
        };
        let systems: [&[&str]; 7] = [
            &["linux"],
            &["mingw", "windows"],
            &["darwin", "macos"],
            &["bsd"],
            &["android"],
            &["musl"],
            &["x32"],
        ];
        (architecture, systems.map(|names| names.iter().any(|name| triple.contains(name))))
    }
    essence(left) == essence(right)
}
