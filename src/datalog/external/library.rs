//! Calls functions of the user's shared libraries, with the C types that Soufflé gives them: `int32_t`,
//! `uint32_t`, `float` and `const char *`, or with 64-bit words `int64_t`, `uint64_t` and `double`.
#![allow(unsafe_code, reason = "foreign code can only be trusted to match its declaration")]

use std::ffi::{CStr, CString, OsString, c_char};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use libloading::Library;

use super::{Code, External, Functors};
use crate::datalog::Field;
use crate::datalog::value::Kind;

/// The conventions of 64-bit Unix pass whole numbers and pointers in one sequence of places and floats in
/// another, and let a callee ignore those that it does not take. A `float` is the low half of a `double`'s
/// register. So one signature fits every functor.
const IS_SUPPORTED: bool = cfg!(all(unix, any(target_arch = "x86_64", target_arch = "aarch64")));
const MOST_OF_A_SORT: usize = 8;

#[rustfmt::skip]
type Function<R> = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize, usize, usize, f64, f64, f64, f64, f64, f64, f64, f64) -> R;

/// A library may answer with a pointer to a buffer of its own, so calls take turns.
static TURN: Mutex<()> = Mutex::new(());

pub struct Libraries(Result<Vec<Arc<Library>>, String>);

impl Functors {
    /// Each library's file name, and where it is found.
    fn search(&self) -> Vec<(OsString, Option<PathBuf>)> {
        let default_name = ["functors".to_owned()];
        let default_folder = [PathBuf::from(".")];
        let names = if self.libraries.is_empty() { &default_name[..] } else { &self.libraries };
        let folders =
            if self.library_folders.is_empty() { &default_folder[..] } else { &self.library_folders };
        let find = |file: OsString| {
            let path = folders
                .iter()
                .map(|folder| Path::new(".").join(folder).join(&file))
                .find(|path| path.exists());
            (file, path)
        };
        names.iter().map(libloading::library_filename).map(find).collect()
    }

    /// The libraries that exist.
    pub fn library_files(&self) -> Vec<PathBuf> {
        self.search().into_iter().filter_map(|(_, path)| path).collect()
    }
}

impl Libraries {
    pub fn open(functors: &Functors) -> Libraries {
        let open = |(file, path): (OsString, Option<PathBuf>)| {
            let Some(path) = path else {
                return Err(format!(
                    "there is no {}; `-l NAME` names a library, and `-L DIR` its folder",
                    file.display()
                ));
            };
            crate::files::read_log::note(&path);
            // SAFETY: the user has asked for this library's code to run.
            let library = unsafe { Library::new(&path) };
            library.map(Arc::new).map_err(|cause| {
                let detail =
                    std::error::Error::source(&cause).map_or_else(|| cause.to_string(), ToString::to_string);
                format!("cannot load {}: {detail}", path.display())
            })
        };
        Libraries(functors.search().into_iter().map(open).collect())
    }

    pub fn function(&self, external: &External, is_wide: bool) -> Result<Code, String> {
        let floats = external.parameters.iter().filter(|parameter| parameter.kind == Kind::Float).count();
        if external.is_stateful {
            return Err("a `stateful` functor needs Soufflé's own C++ tables, so no library can give it; use a built-in join or a Rust closure".into());
        } else if !IS_SUPPORTED {
            return Err("libraries can be called only on Unix, on x86-64 and AArch64".into());
        } else if floats.max(external.parameters.len() - floats) > MOST_OF_A_SORT {
            return Err(format!(
                "a library's functor takes at most {MOST_OF_A_SORT} floats and {MOST_OF_A_SORT} other arguments"
            ));
        }
        // SAFETY: only the address is taken.
        let has_it = |library: &&Arc<Library>| {
            unsafe { library.get::<Function<usize>>(external.name.as_str()) }.is_ok()
        };
        let library = self
            .0
            .as_ref()?
            .iter()
            .find(has_it)
            .ok_or("no library exports it; in C++ it needs `extern \"C\"`")?
            .clone();
        // SAFETY: the declaration is the user's word for the function's type, and the closure keeps it loaded.
        let (whole, float) = unsafe {
            let find = "the library has it";
            (
                *library.get::<Function<usize>>(external.name.as_str()).expect(find),
                *library.get::<Function<f64>>(external.name.as_str()).expect(find),
            )
        };
        let result = external.result.kind;
        Ok(Arc::new(move |arguments| {
            let _loaded = &library;
            let (mut words, mut floats, mut strings) = (Vec::new(), Vec::new(), Vec::new());
            for argument in arguments {
                match argument {
                    Field::Number(number) => words.push(*number as usize),
                    Field::Unsigned(number) => words.push(*number as usize),
                    Field::Float(float) => floats.push(f64::from_bits(float.to_bits().into())),
                    Field::Number64(number) => words.push(*number as usize),
                    Field::Unsigned64(number) => words.push(*number as usize),
                    Field::Float64(float) => floats.push(*float),
                    Field::Symbol(text) => {
                        strings.push(
                            CString::new(text.as_str())
                                .map_err(|_| "a symbol with a zero byte cannot be passed to C")?,
                        );
                        words.extend(strings.last().map(|string| string.as_ptr().expose_provenance()));
                    }
                    _ => unreachable!("only a stateful functor takes records"),
                }
            }
            let _turn = TURN.lock();
            // SAFETY: as above. The strings outlive the call, and the result is copied before the next one.
            unsafe {
                Ok(match result {
                    Kind::Float if is_wide => Field::Float64(call(float, &words, &floats)),
                    Kind::Number if is_wide => Field::Number64(call(whole, &words, &floats) as i64),
                    Kind::Unsigned if is_wide => Field::Unsigned64(call(whole, &words, &floats) as u64),
                    Kind::Float => {
                        Field::Float(f32::from_bits(call(float, &words, &floats).to_bits() as u32))
                    }
                    Kind::Number => Field::Number(call(whole, &words, &floats) as i32),
                    Kind::Unsigned => Field::Unsigned(call(whole, &words, &floats) as u32),
                    _ => match std::ptr::with_exposed_provenance::<c_char>(call(whole, &words, &floats)) {
                        text if text.is_null() => return Err("it gave a null pointer".into()),
                        text => CStr::from_ptr(text).to_str().map_err(|_| "its result is not UTF-8")?.into(),
                    },
                })
            }
        }))
    }
}

unsafe fn call<R>(function: Function<R>, words: &[usize], floats: &[f64]) -> R {
    let [a, b, c, d, e, f, g, h] = std::array::from_fn(|at| words.get(at).copied().unwrap_or(0));
    let [s, t, u, v, w, x, y, z] = std::array::from_fn(|at| floats.get(at).copied().unwrap_or(0.0));
    // SAFETY: the caller's.
    unsafe { function(a, b, c, d, e, f, g, h, s, t, u, v, w, x, y, z) }
}
