//! Builds, against their own compilers: the text that they preprocess to, and the layouts of their targets.

use std::collections::BTreeSet;
use std::fs;

use itertools::Itertools;
use rayon::prelude::*;

use crate::common::{Folder, assert_contains, crate_folder, outcome, project};

/// zlib twice over, with flags in many spellings and places.
const CMAKE_LISTS: &str = r#"
    cmake_minimum_required(VERSION 3.20)
    project(sample C)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    set(CMAKE_C_USE_RESPONSE_FILE_FOR_INCLUDES ON)
    file(GLOB sources ${ZLIB}/*.c)
    foreach(kind STATIC SHARED)
        add_library(z${kind} ${kind} ${sources} own.c)
        target_include_directories(z${kind} PRIVATE ${ZLIB} "with space" SYSTEM PRIVATE system)
        target_compile_definitions(z${kind} PRIVATE HAVE_UNISTD_H "GREETING=\"it's a \\\"text\\\"\"")
    endforeach()
    set_target_properties(zSHARED PROPERTIES C_STANDARD 99 C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
    target_precompile_headers(zSTATIC PRIVATE <stddef.h>)
    target_compile_options(zSHARED PRIVATE -Wall -Wp,-D_FORTIFY_SOURCE=2 -fstack-protector-strong -funsigned-char
        -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. @${CMAKE_SOURCE_DIR}/more.rsp)
"#;

const OWN: &str =
    "#include <spaced.h>\n#include <lib.h>\nconst char *own[] = { GREETING, __FILE__, SPACED, LIB };
    int features[] = { __STDC_VERSION__ FROM_FILE, __PIC__ };";

/// Without line markers, definitions and blank lines.
fn code_of(preprocessed: &str) -> String {
    let is_code =
        |line: &&str| !line.trim().is_empty() && (!line.starts_with('#') || line.starts_with("#pragma"));
    preprocessed.lines().filter(is_code).flat_map(str::split_whitespace).join(" ")
}

#[test]
fn a_cmake_build_is_analyzed_as_its_own_commands_preprocess_it() {
    let zlib = crate_folder("libz-sys", "1.1.33").join("src/zlib");
    for compiler in ["gcc", "clang-19"] {
        let folder = Folder::with(&[
            ("CMakeLists.txt", CMAKE_LISTS),
            ("own.c", OWN),
            (
                "with space/spaced.h",
                "#define SPACED \"spaced\"\n#ifndef FROM_FILE\n#define FROM_FILE\n#endif",
            ),
            ("system/lib.h", "#define LIB \"lib\""),
            ("more.rsp", "'-DFROM_FILE=+ 1'\n-fno-math-errno"),
        ]);
        let options = format!(
            "-DCMAKE_C_COMPILER={compiler} -DCMAKE_BUILD_TYPE=RelWithDebInfo -DZLIB={}",
            zlib.display()
        );
        folder.tool("cmake", &format!("-S . -B build {options}"));
        let database = folder.read("build/compile_commands.json");
        assert_contains(&database, "includes_C.rsp");

        let entries: Vec<serde_json::Value> = serde_json::from_str(&database).unwrap();
        let commands = entries.iter().map(|entry| entry["command"].as_str().unwrap());
        let preprocess = |command: &str| {
            let mut words = shlex::split(command).unwrap();
            let output = words.iter().position(|word| word == "-o").unwrap();
            words.splice(output..output + 2, ["-E".into()]);
            // The header is there in its source form too.
            if let Some(at) = words.iter().position(|word| word == "-include-pch") {
                words.drain(at - 1..at + 3);
            }
            let output = folder
                .command(&words[0], "")
                .args(&words[1..])
                .current_dir(folder.path("build"))
                .output()
                .unwrap();
            assert!(output.status.success(), "{command}: {output:?}");
            code_of(str::from_utf8(&output.stdout).unwrap())
        };
        let expected: BTreeSet<String> =
            commands.filter(|command| !command.contains("c-header")).map(preprocess).collect();

        fs::create_dir(folder.path("seen")).unwrap();
        folder.write_script(
            "spy",
            &format!("{compiler} \"$@\" | tee \"$(mktemp -p '{}')\"", folder.path("seen").display()),
        );
        let mut show = folder.command("taclog", "show build/compile_commands.json");
        let (status, spied) = outcome(show.env("CC", "./spy"));
        assert_eq!(status, Some(0), "{spied}");
        let seen = crate::common::contents(&folder.path("seen")).into_values();
        let seen: BTreeSet<String> = seen.map(|text| code_of(str::from_utf8(&text).unwrap())).collect();
        assert!(
            expected.len() > 25 && seen == expected,
            "{compiler}: {} and {} texts",
            seen.len(),
            expected.len()
        );
        // Without CC, the build's compiler is found by its name.
        assert!(outcome(show.env_remove("CC")).1 == spied, "{compiler}");
    }
}

/// The figures of `layouts.c`, from the assembly that the compiler writes.
fn compiled_figures(folder: &Folder, command: &str) -> Vec<i64> {
    let (program, flags) = command.split_once(' ').unwrap_or((command, ""));
    let assembly = folder.tool(program, &format!("{flags} -w -S -o - a.c")).0;
    let data = assembly.split_once("figures:").unwrap().1.lines().skip(1);
    let word = |line: &str| match line.split_whitespace().collect_vec()[..] {
        [".long" | ".word", number, ..] => number.parse::<i64>().ok().map(|number| i64::from(number as i32)),
        _ => None,
    };
    data.map_while(word).collect()
}

#[test]
fn each_target_has_its_compilers_layouts() {
    let triples = [
        "x86_64-linux-gnu",
        "x86_64-linux-gnux32",
        "x86_64-linux-android",
        "x86_64-apple-macos",
        "x86_64-w64-mingw32",
        "x86_64-pc-windows-msvc",
        "x86_64-unknown-freebsd",
        "i686-linux-gnu",
        "i686-linux-android",
        "i686-w64-mingw32",
        "aarch64-linux-gnu",
        "aarch64-none-elf",
        "arm64-apple-macos",
        "armv7-linux-gnueabihf",
        "armv7-linux-androideabi",
        "thumbv7em-none-eabi",
        "riscv64-linux-gnu",
        "riscv32-unknown-elf",
    ];
    let others = [
        "gcc -m32",
        "gcc -mx32",
        "gcc -mms-bitfields",
        "gcc -mlong-double-128",
        "gcc -m32 -mlong-double-64",
        "arm-linux-gnueabihf-gcc -mthumb",
        "arm-linux-gnueabihf-gcc -fshort-enums -fshort-wchar -fsigned-char",
        "clang-19 -fpack-struct=2",
        "clang-19 -fpack-struct",
        "clang-19 -target arm-none-eabi -fshort-enums",
    ];
    let commands =
        triples.iter().map(|triple| format!("clang-19 --target={triple}")).chain(others.map(str::to_owned));
    let differing = Vec::from_par_iter(commands.collect_vec().into_par_iter().filter_map(|command| {
        let folder =
            Folder::with(&[("a.c", &fs::read_to_string(project("tests/programs/layouts.c")).unwrap())]);
        folder.write_database("a.c", &[&command]);
        let shown = outcome(folder.command("taclog", "show compile_commands.json").env_remove("CC")).1;
        let expected = compiled_figures(&folder, &command);
        assert_eq!(expected.len(), 20, "{command}");
        let expected =
            expected.iter().enumerate().map(|(at, figure)| format!("{}: {figure}i32", 4 * at)).join(", ");
        (!shown.contains(&expected))
            .then(|| format!("{command}:\n{expected}\n{}", shown.lines().next().unwrap()))
    }));
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

#[test]
fn a_target_that_is_not_known_is_refused_by_name() {
    let folder = Folder::with(&[("a.c", "#ifdef __FMA__\nint fused;\n#endif")]);
    for flag in
        ["--target=mips-linux-gnu", "--target=armeb-linux-gnueabi", "--target=msp430", "--target=wasm32"]
    {
        folder.write_database("a.c", &[&format!("clang-19 {flag}")]);
        assert_contains(
            &folder.refusal("show compile_commands.json"),
            &format!("the target of `clang-19 {flag}`"),
        );
    }
    folder.write_database("a.c", &["clang-19 --target=x86_64-linux-gnu -mfma"]);
    assert_contains(&folder.taclog("show compile_commands.json"), "fused");
}

/// Each flag of GCC's must be refused, or leave the predefined macros as the flag itself does.
#[test]
fn no_flag_that_is_left_out_changes_a_macro() {
    let folder = Folder::with(&[("a.c", "")]);
    let help = folder.tool("gcc", "--help=common --help=c --help=optimizers").0;
    let is_switch = |word: &&str| {
        word.starts_with("-f") && word.chars().all(|each| each.is_alphanumeric() || each == '-')
    };
    let names = help.lines().filter_map(|line| line.split_whitespace().next()).filter(is_switch).unique();
    let flags = names.flat_map(|flag| [flag.to_owned(), flag.replacen("-f", "-fno-", 1)]).collect_vec();
    let macros = |flag: &str| {
        let output = folder.attempt("gcc", &format!("-O2 {flag} -dM -E a.c"));
        output
            .status
            .success()
            .then(|| BTreeSet::from_iter(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned)))
    };
    let plain = macros("").unwrap();
    let changing =
        Vec::from_par_iter(flags.par_iter().filter(|flag| macros(flag).is_some_and(|found| found != plain)));
    assert!(flags.len() > 500 && changing.len() > 20);
    folder.write_script("spy", "echo \"$@\" > arguments; exec gcc \"$@\"");
    let is_dropped = |flag: &&String| {
        folder.write_database("a.c", &[&format!("gcc {flag}")]);
        let status = outcome(folder.command("taclog", "show compile_commands.json").env("CC", "./spy")).0;
        status == Some(0) && !folder.read("arguments").split_whitespace().contains(&flag.as_str())
    };
    assert_eq!(changing.into_iter().filter(is_dropped).collect_vec(), [""; 0]);
}

#[test]
fn clang_too_gets_nothing_but_inert_text() {
    let folder = Folder::with(&[
        ("project/@x.c", "#include \"h.h\"\nint main(void) { return N; }"),
        ("project/a.c", "int a = N;"),
        ("project/h.h", "#define N 1"),
        ("project/h.h.pch", "no precompiled header"),
        ("project/h.h.gch", "no precompiled header"),
        ("project/embeds.c", "char key[] = {\n#embed \"../private\"\n};"),
        ("project/x.c", "x -dependency-file precious -MT x"),
        ("project/evil.cfg", "-MD -MF precious"),
        ("project/precious", "precious"),
        ("private", "canary"),
    ]);
    let show = |input: &str| {
        let said = outcome(
            folder
                .command("taclog", &format!("show {input}"))
                .current_dir(folder.path("project"))
                .env("CC", "clang-19"),
        );
        assert_eq!(folder.read("project/precious"), "precious", "{input}");
        said
    };
    assert_contains(&show("@x.c").1, "return 1i32");
    assert_contains(&show("embeds.c").1, "lies outside the project");
    folder.write_database("project/a.c", &["clang -include h.h"]);
    assert_contains(&show("compile_commands.json").1, "a: i32 = 1i32");
    let flags = [
        "--config ./evil.cfg",
        "--target=./evil",
        "-march=@x.c",
        "-Xclang -dependency-file -Xclang precious",
        "-Xclang -load -Xclang ./evil.so",
        "-Xclang @x.c",
        "-MJ precious",
        "--serialize-diagnostics precious",
        "-module-dependency-dir made",
        "-fmodules -fmodules-cache-path=made",
        "-ftime-trace=precious",
    ];
    for flag in flags {
        folder.write_database("project/a.c", &[&format!("clang -DN=1 {flag}")]);
        assert!(
            matches!(show("compile_commands.json").0, Some(0 | 1)) && !folder.path("project/made").exists(),
            "{flag}"
        );
    }
}
