//! Bitcode to text, through LLVM's own `llvm-dis`.

use std::path::Path;

use crate::diagnostic::{Error, Result, Source};
use crate::{files, tools};

pub fn disassemble(path: &Path) -> Result<Source> {
    // Newer versions read older bitcode, so the newest comes first.
    let installed =
        (14..=30).rev().map(|version| format!("llvm-dis-{version}").into()).chain(["llvm-dis".into()]);
    let programs: Vec<_> =
        std::env::var_os("LLVM_DIS").map_or_else(|| installed.collect(), |chosen| vec![chosen]);
    let mut complaint = None;
    for program in programs {
        let bitcode = files::open(path)
            .map_err(|cause| Error::in_file(path, format_args!("cannot read the file: {cause}")))?;
        // The file goes to standard input, so its name is no argument.
        match tools::command(&program)
            .and_then(|mut command| command.args(["-o", "-"]).stdin(bitcode).output())
        {
            Ok(output) if output.status.success() => {
                return Source::from_reader(&path.display().to_string(), &output.stdout[..], 0);
            }
            Ok(output) => {
                _ = complaint.get_or_insert_with(|| String::from_utf8_lossy(&output.stderr).trim().to_owned())
            }
            Err(_) => {}
        }
    }
    let missing = || "reading bitcode needs `llvm-dis`; install LLVM, or name the program in LLVM_DIS".into();
    Err(Error::in_file(path, complaint.unwrap_or_else(missing)))
}
