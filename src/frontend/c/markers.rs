//! What the compiler says of the files that it has read: line markers, and the rule that it writes for `make`.

use std::ops::Range;
use std::path::PathBuf;

/// `# 12 "name" 1 3`
pub struct Marker {
    pub path: PathBuf,
    /// Where the name is in the text, with its quotes.
    pub name_at: Range<usize>,
    /// The flag 1: the file is entered here, and not only named by a `#line`.
    pub is_entered: bool,
    /// The flag 3.
    pub is_system: bool,
}

impl Marker {
    pub fn all_in(text: &[u8]) -> impl Iterator<Item = Marker> {
        let later = memchr::memmem::find_iter(text, b"\n# ").map(|newline| newline + 1);
        text.starts_with(b"# ").then_some(0).into_iter().chain(later).filter_map(|start| {
            let line =
                &text[start..memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |end| start + end)];
            let open = memchr::memchr(b'"', line)?;
            let close = memchr::memrchr(b'"', line)?;
            let flags = &line[close + 1..];
            line.get(2).is_some_and(u8::is_ascii_digit).then(|| Marker {
                path: path_in_quotes(&line[open..=close]),
                name_at: start + open..start + close + 1,
                is_entered: flags.contains(&b'1'),
                is_system: flags.contains(&b'3'),
            })
        })
    }
}

fn path_of_bytes(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// A marker's file name. GCC escapes a line break as `\n`, and clang any odd byte in octal.
pub fn path_in_quotes(quoted: &[u8]) -> PathBuf {
    let mut rest = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return path_of_bytes(bytes),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, after)
            }
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

/// The files in a rule for `make`. Unlike the markers, it has those of `#embed` too.
pub fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let (mut paths, mut name) = (Vec::new(), Vec::new());
    let mut rest = rule.splitn(2, |&byte| byte == b':').nth(1).unwrap_or_default();
    loop {
        rest = match rest {
            [b'\\', byte @ (b' ' | b'\t' | b'#'), after @ ..] | [b'$', byte @ b'$', after @ ..] => {
                name.push(*byte);
                after
            }
            [b'\\', b'\n', after @ ..] | [b' ' | b'\n', after @ ..] => {
                paths.extend((!name.is_empty()).then(|| path_of_bytes(std::mem::take(&mut name))));
                after
            }
            [byte, after @ ..] => {
                name.push(*byte);
                after
            }
            [] => return paths,
        };
    }
}
