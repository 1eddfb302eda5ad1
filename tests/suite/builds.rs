//! `compile_commands.json`: each flag is honoured or named, and the compiler is the build's.

use crate::common::runs::checked_run;
use crate::common::{Folder, assert_contains, outcome, project};

const CHOICE: &str = "#if SAFE\nvoid safe(void) {}\n#else\nvoid unsafe(void) {}\n#endif";

#[test]
fn each_spelling_of_a_flag_has_its_effect() {
    let folder = Folder::with(&[
        ("a.c", CHOICE),
        ("safe.h", "#define SAFE 1"),
        ("with space/own.h", "#define SAFE 1"),
        ("flags.rsp", "\u{feff}-O2\r\n@more/inner.rsp"),
        ("more/inner.rsp", "-I\"with space\" '-incl'ude own\\.h"),
    ]);
    let spellings = [
        "@flags.rsp",
        "-Wp,@flags.rsp",
        "-D SAFE",
        "-Wp,-MD,a.d,-DSAFE",
        "-Wp,-DSAFE -USAFE",
        "-Xpreprocessor -D -Xpreprocessor SAFE",
        "-Xclang -include-pch -Xclang safe.h.pch -Xclang -include -Xclang safe.h",
        "--include safe.h",
        "--include=safe.h",
        "--imacros=safe.h",
        "--define-macro=SAFE",
        "--define-macro SAFE",
        "--include-directory='with space' -includeown.h",
        "-iprefix 'with ' -iwithprefix space -include own.h",
        "--std=c99 -DSAFE=__STDC_VERSION__==199901L",
        "--std c99 -DSAFE=__STDC_VERSION__==199901L",
        "-fno-signed-char -DSAFE=__CHAR_UNSIGNED__",
        "-fshort-wchar -DSAFE=__SIZEOF_WCHAR_T__==2",
        "-fopenmp -DSAFE=_OPENMP",
        "-fstack-protector-all -DSAFE=__SSP_ALL__",
        "-DSAFE -MF -USAFE -g3 -Wall -pipe -fno-tree-vectorize -ffunction-sections --param a=1 -Wl,-z,now",
    ];
    for flags in spellings {
        folder.write_database("a.c", &[&format!("cc {flags}")]);
        assert_contains(&folder.taclog("show compile_commands.json"), "func safe");
    }
    assert_contains(&folder.taclog("show a.c --cflags @flags.rsp"), "func safe");
}

#[test]
fn flags_that_change_types_give_what_the_compiled_program_prints() {
    let folder =
        Folder::with(&[("a.c", &std::fs::read_to_string(project("tests/programs/layouts.c")).unwrap())]);
    let mut seen = std::collections::BTreeSet::new();
    let cases = [
        "-fsigned-char",
        "-fno-signed-char",
        "-fshort-wchar",
        "-fshort-enums",
        "-fshort-enums -fno-short-enums -fpack-struct=4",
        "-fpack-struct=2",
        "-fpack-struct",
    ];
    for flags in cases {
        folder.write_database("a.c", &[&format!("cc {flags}")]);
        folder.tool("cc", &format!("-w {flags} a.c -o native"));
        let expected = folder.tool(folder.path("native").to_str().unwrap(), "").0;
        let program =
            taclog::frontend::read(&[folder.path("compile_commands.json")], &Default::default()).unwrap();
        assert_eq!(checked_run(&program, 100_000, true).printed, expected, "{flags}");
        assert!(seen.insert(expected), "{flags} changes nothing");
    }
}

#[test]
fn a_flag_that_cannot_be_honoured_is_named_with_the_ways_out() {
    let folder =
        Folder::with(&[("a.c", CHOICE), ("own.specs", "*cpp:\n+ -DSAFE\n"), ("loop.rsp", "@loop.rsp")]);
    let flags = [
        "-fnever-heard-of",
        "-funsigned-bitfields",
        "-fexec-charset=IBM1047",
        "-malign-double",
        "-undef",
        "-specs=own.specs",
        "$FLAGS",
    ];
    for flag in flags {
        folder.write_database("a.c", &[&format!("cc {flag}")]);
        let said = folder.refusal("show compile_commands.json");
        assert_contains(&said, &format!("compile_commands.json:2: a.c: the flag `{flag}`"));
        assert_contains(&said, &format!("--ignore-flag '{flag}'"));
        assert_contains(
            &folder.taclog(&format!("show compile_commands.json --ignore-flag {flag}")),
            "func unsafe",
        );
    }
    let others = [
        ("cc @absent.rsp", "`@absent.rsp` is not there"),
        ("cc @loop.rsp", "limit of 1000 files"),
        ("cc -include-pch a.pch", "-include-pch a.pch"),
        ("cl.exe /DSAFE", "flags of `cl.exe`"),
        ("iccarm", "name a GCC or clang for that target in CC"),
        ("/opt/sdk/bin/xtensa-esp32-elf-gcc", "put `xtensa-esp32-elf-gcc` on the PATH"),
    ];
    for (command, cause) in others {
        folder.write_database("a.c", &[command]);
        assert_contains(&folder.refusal("show compile_commands.json"), cause);
    }
}

#[test]
fn the_compiler_is_the_builds_own_if_that_is_on_the_path() {
    let folder = Folder::with(&[("a.c", CHOICE)]);
    folder.write_script("bin/gcc-99", "exec cc -DSAFE \"$@\"");
    let shown = |command: &str, compiler: Option<&str>| {
        folder.write_database("a.c", &[command]);
        let mut show = folder.command("taclog", "show compile_commands.json");
        outcome(
            show.env("PATH", folder.path_with("bin"))
                .env_remove("CC")
                .envs(compiler.map(|name| ("CC", name))),
        )
        .1
    };
    for command in ["gcc-99", "ccache gcc-99", folder.path("bin/gcc-99").to_str().unwrap()] {
        assert!(shown(command, None).starts_with("func safe"), "{command}");
    }
    let said = shown("/elsewhere/gcc-99", None);
    assert!(said.contains("`/elsewhere/gcc-99` is not on the PATH") && said.contains("func safe"), "{said}");
    assert!(shown("gcc-99", Some("cc")).starts_with("func unsafe"));
    assert!(shown("some-wrapper", Some("cc")).starts_with("func unsafe"));
    assert_contains(&shown("mips-linux-gnu-gcc", Some("cc")), "is for another target");
}

#[test]
fn only_the_compilers_own_macros_say_what_the_target_is() {
    let text = "#undef __CHAR_UNSIGNED__\n#define __i386__ 1\nint size = sizeof(void *), top = (char) 255;";
    let folder = Folder::with(&[("a.c", text)]);
    let printed = folder.taclog("show a.c --cflags -funsigned-char --cflags -D__arm__");
    assert_contains(&printed, &format!("size: i32 = {}i32", size_of::<usize>()));
    assert_contains(&printed, "top: i32 = 255i32");
}

#[test]
fn a_file_is_analyzed_once_for_each_meaning_that_its_entries_give_it() {
    let folder = Folder::with(&[("a.c", &format!("{CHOICE}\nvoid both(void) {{}}")), ("b.c", "int b;")]);
    let functions = |commands: &[&str], more: &str| {
        folder.write_database("a.c", commands);
        let said =
            folder.tool("taclog", &format!("analyze compile_commands.json {more} --only function -o out")).1;
        (itertools::join(folder.csv("out/function.csv").iter().map(|row| &row[0]), " "), said)
    };
    assert_eq!(functions(&["cc", "cc -fPIC -DUNUSED"], ""), ("unsafe both".into(), String::new()));
    for more in ["", "a.c"] {
        let (all, said) = functions(&["cc", "cc -DSAFE", "cc -fPIC"], more);
        assert_eq!((all.as_str(), said.lines().count()), ("unsafe both safe both~2", 1));
        assert_contains(&said, "a.c: its entries differ in meaning");
    }
    assert_contains(&functions(&["cc"], "b.c").1, "b.c: compile_commands.json does not list it");
    assert_contains(&functions(&["cc", "c++"], "").1, "1 of its files are not C");
}
