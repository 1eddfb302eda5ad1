//! Starts other programs: the C compiler, `llvm-dis` and Slurm's commands.
//!
//! They may run in a folder of someone else's. So a program is looked up before it starts, and neither taclog nor
//! the program searches a relative folder for code.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The lists of folders in which programs, shared libraries, and GCC's `specs` file are looked for. An empty entry
/// means the current folder.
const SEARCH_PATHS: [&str; 6] =
    ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "COMPILER_PATH", "LIBRARY_PATH", "GCONV_PATH"];

fn absolute_folders(variable: &str) -> Option<OsString> {
    let list = env::var_os(variable)?;
    env::join_paths(env::split_paths(&list).filter(|folder| folder.is_absolute()))
        .ok()
        .filter(|it| !it.is_empty())
}

/// Every program of this name on the PATH, in its order.
pub fn all_on_path(name: &OsStr) -> Vec<PathBuf> {
    which::which_in_global(name, absolute_folders("PATH")).into_iter().flatten().collect()
}

/// A command for a program that is named by a path, or by a name on the PATH.
pub fn command(program: impl AsRef<Path>) -> io::Result<Command> {
    let program = program.as_ref();
    let found = if program.components().count() > 1 {
        std::path::absolute(program)?
    } else {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "it is not on the PATH");
        all_on_path(program.as_os_str()).into_iter().next().ok_or_else(missing)?
    };
    let mut command = Command::new(found);
    for variable in SEARCH_PATHS {
        match absolute_folders(variable) {
            Some(folders) => command.env(variable, folders),
            None => command.env_remove(variable),
        };
    }
    Ok(command)
}
