//! Which C a unit is written in, and for which machine. The macros that the compiler has predefined say most of it,
//! and its flags the rest.

use rucc_base::float::Format;
use rucc_session::Std;
use rucc_target::{BitFieldStyle, TargetInfo, Triple};
use rucc_tuple::{Arch, DataModel, Env, Os, TargetTuple};

use super::Job;

/// Each with the macro that names it. Those of 64 bits that have a twin of 32 share that macro with it.
const ARCHITECTURES: [(&str, Arch); 8] = [
    ("__x86_64__", Arch::X86_64),
    ("__i386__", Arch::X86),
    ("__aarch64__", Arch::Aarch64),
    ("__arm__", Arch::Arm),
    ("__riscv", Arch::Riscv64),
    ("_M_X64", Arch::X86_64),
    ("_M_IX86", Arch::X86),
    ("_M_ARM64", Arch::Aarch64),
];

const SYSTEMS: [(&str, Os, Env); 8] = [
    ("__ANDROID__", Os::Linux, Env::Android),
    ("__linux__", Os::Linux, Env::Gnu),
    ("__APPLE__", Os::MacOs, Env::None),
    ("__MINGW32__", Os::Windows, Env::Gnu),
    ("_WIN32", Os::Windows, Env::Msvc),
    ("__FreeBSD__", Os::FreeBsd, Env::None),
    ("__NetBSD__", Os::NetBsd, Env::None),
    ("__OpenBSD__", Os::OpenBsd, Env::None),
];

const WAY_OUT: &str = "have clang write LLVM IR, and analyze that";

pub struct Dialect {
    pub std: Std,
    pub gnu: bool,
    pub target: TargetInfo,
    pub short_enums: bool,
    pub ms_extensions: bool,
    pub gnu89_inline: bool,
    pub is_clang: bool,
    /// The largest alignment that a member of a struct has, by `-fpack-struct`.
    pub packing: Option<u32>,
}

/// For a predefined macro, the first token of its definition, or "" if it has none.
pub type Predefined<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

impl Dialect {
    pub fn of(job: &Job, predefined: Predefined) -> Result<Dialect, String> {
        let has = |name| predefined(name).is_some();
        let std = match predefined("__STDC_VERSION__") {
            None if has("__STDC__") => Std::C89,
            Some(version) if version < "199901L" => Std::C89,
            Some(version) if version > "201710L" => Std::C23,
            _ => Std::C17,
        };
        let mut target = target(predefined).map_err(|cause| {
            let is_about_target = |flag: &&str| flag.starts_with("-m") || flag.starts_with("--target");
            let compiler = job.compiler.program.file_name().unwrap_or_default().to_string_lossy();
            let command = itertools::join(
                std::iter::once(&*compiler).chain(job.switches().filter(is_about_target)),
                " ",
            );
            format!("the target of `{command}` {cause}; {WAY_OUT}")
        })?;
        if let Some(is_microsoft) = switch(job, "-m", "ms-bitfields") {
            let style = if is_microsoft { BitFieldStyle::Microsoft } else { BitFieldStyle::Itanium };
            target.unnamed_bit_field_aligns = target.unnamed_bit_field_aligns_under(style);
            target.bit_field_style = style;
        }
        let has_short_enums = predefined("__ARM_SIZEOF_MINIMAL_ENUM") == Some("1");
        Ok(Dialect {
            std,
            gnu: !has("__STRICT_ANSI__"),
            short_enums: switch(job, "-f", "short-enums").unwrap_or(has_short_enums),
            ms_extensions: switch(job, "-f", "ms-extensions").unwrap_or(target.tuple.os() == Os::Windows),
            gnu89_inline: switch(job, "-f", "gnu89-inline").unwrap_or(false),
            is_clang: has("__clang__"),
            packing: packing(job)?,
            target,
        })
    }
}

/// Whether the last of `-fNAME` and `-fno-NAME` turns a feature on.
fn switch(job: &Job, prefix: &str, name: &str) -> Option<bool> {
    job.switches().rev().find_map(|flag| match flag.strip_prefix(prefix)?.strip_suffix(name)? {
        "" => Some(true),
        "no-" => Some(false),
        _ => None,
    })
}

fn packing(job: &Job) -> Result<Option<u32>, String> {
    if switch(job, "-f", "pack-struct") == Some(true) {
        return Ok(Some(1));
    }
    match job.switches().rev().find_map(|flag| flag.strip_prefix("-fpack-struct=")) {
        None => Ok(None),
        Some(bytes) if let Ok(bytes @ (1 | 2 | 4 | 8 | 16)) = bytes.parse() => Ok(Some(bytes)),
        Some(bytes) => Err(format!("taclog cannot honour `-fpack-struct={bytes}`; {WAY_OUT}")),
    }
}

/// An error goes on from "the target".
fn target(predefined: Predefined) -> Result<TargetInfo, String> {
    let has = |name| predefined(name).is_some();
    let number = |name| predefined(name)?.parse::<u32>().ok();
    if !has("__STDC__") && !has("__CHAR_BIT__") {
        return Triple::host()
            .map(TargetInfo::new)
            .ok_or("is this machine, whose C taclog does not know".into());
    }
    let unknown = || "is none of x86, x86-64, 32-bit ARM, AArch64 and RISC-V".to_owned();
    let (_, arch) = ARCHITECTURES.into_iter().find(|(name, _)| has(name)).ok_or_else(unknown)?;
    let (_, os, env) = SYSTEMS.into_iter().find(|(name, ..)| has(name)).unwrap_or(("", Os::None, Env::None));
    if predefined("__BYTE_ORDER__").is_some_and(|order| order != "__ORDER_LITTLE_ENDIAN__") {
        return Err("is big-endian, which taclog's C frontend does not follow".into());
    }
    if arch == Arch::Arm && !has("__ARM_EABI__") {
        return Err("has an ABI other than ARM's EABI".into());
    }
    let builder = match (arch, number("__SIZEOF_POINTER__")) {
        (Arch::Riscv64, Some(4)) => TargetTuple::builder(Arch::Riscv32, os),
        (Arch::X86_64, Some(4)) => TargetTuple::builder(arch, os).data_model(DataModel::Ilp32On64),
        _ => TargetTuple::builder(arch, os),
    };
    let mut target = TargetInfo::for_tuple(builder.env(env).build().map_err(|_| unknown())?);

    target.char_is_signed = !has("__CHAR_UNSIGNED__");
    if let Some(bytes) = number("__SIZEOF_WCHAR_T__") {
        target.wchar_width = 8 * bytes;
        // GCC gives the least value, and clang a macro of its own.
        let is_unsigned =
            has("__WCHAR_UNSIGNED__") || predefined("__WCHAR_MIN__").is_some_and(|it| it.starts_with('0'));
        target.wchar_is_signed = !is_unsigned;
    }
    // x86 has other `long double`s than the x87's on Android, and by a flag.
    match number("__LDBL_MANT_DIG__").filter(|_| matches!(arch, Arch::X86 | Arch::X86_64)) {
        Some(53) => target.scalars.long_double = target.scalars.double,
        Some(113) => {
            let long_double = &mut target.scalars.long_double;
            (long_double.format, long_double.size, long_double.align) = (Format::Quad, 16, 16);
        }
        _ => {}
    }
    target.long_double_format = target.scalars.long_double.format;
    target.long_double_width = 8 * target.scalars.long_double.size as u32;

    let expected = [
        ("__SIZEOF_SHORT__", 2),
        ("__SIZEOF_INT__", 4),
        ("__SIZEOF_LONG__", target.long_width / 8),
        ("__SIZEOF_POINTER__", target.pointer_width / 8),
        ("__SIZEOF_DOUBLE__", 8),
        ("__SIZEOF_LONG_DOUBLE__", target.long_double_width / 8),
        ("__LDBL_MANT_DIG__", target.long_double_format.precision()),
    ];
    match expected.into_iter().find(|&(name, value)| number(name).is_some_and(|stated| stated != value)) {
        Some((name, value)) => Err(format!("has a {name} other than {value}, which taclog expects of it")),
        None => Ok(target),
    }
}
