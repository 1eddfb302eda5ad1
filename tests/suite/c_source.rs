//! The C frontend, with the `cc` that Rust links with.

use taclog::frontend::Language;

use crate::common::runs::{STYLES, assert_forms_agree, checked_run, lower};
use crate::common::{Folder, assert_contains, assert_reads_back, outcome, project};

#[test]
fn the_lowering_does_what_the_compiled_program_does() {
    let text = std::fs::read_to_string(project("tests/programs/semantics.c")).unwrap();
    let folder = Folder::with(&[("p.c", &text)]);
    folder.tool("cc", "-w p.c -o p");
    let program = lower(Language::C, &text);
    assert_eq!(program.warnings(), [""; 0]);
    let run = checked_run(&program, 100_000, true);
    assert_eq!(run.status, Ok(0), "{}", run.printed);
    itertools::assert_equal(
        run.printed.lines(),
        folder.tool(folder.path("p").to_str().unwrap(), "").0.lines(),
    );
    STYLES.into_iter().for_each(|style| assert_forms_agree(&program, style, &run, 1_000_000));
    assert_reads_back(&folder, "p.c");
}

#[test]
fn answers_have_the_names_lines_and_columns_of_the_source() {
    let text = "#include \"half.h\"\n#define TWICE(x) \\\n ((x) + (x))\nint f(int n) {\n\tint  sum =  TWICE(\n n);   sum  =  half(sum);\n return sum; }";
    for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let folder = Folder::with(&[
            ("-a\"b c.c", &text),
            ("half.h", "\nstatic int half(int whole) { return whole / 2; }"),
        ]);
        let output = folder
            .command("taclog", "analyze --only location,statement_text -o out --")
            .arg("-a\"b c.c")
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let rows = folder.csv("out/statement_text.csv").into_iter().zip(folder.csv("out/location.csv"));
        let placed =
            Vec::from_iter(rows.map(|(text, at)| {
                format!("{} {}:{}:{}", text[1], at[1].trim_start_matches("./"), at[2], at[3])
            }));
        for expected in [
            "sum = call half(sum) -a\"b c.c:6:8",
            "return sum -a\"b c.c:7:2",
            "t1 = whole / 2i32 half.h:2:37",
        ] {
            assert!(placed.contains(&expected.to_owned()), "{expected} in {placed:#?}");
        }
    }
}

#[test]
fn files_form_one_program_with_flags_or_a_database() {
    let database = r#"[
        {"directory": "../src", "file": "a.c", "command": "cc -I ../include -DSTEP='(1 + 1)' -MF made -fplugin=none -c a.c"},
        {"directory": "..", "file": "src/b.c", "arguments": ["cc", "-Iinclude", "-DSTEP=2", "-o", "b.o", "src/b.c"]},
        {"directory": "..", "file": "src/tool.c", "arguments": ["cc"]},
        {"directory": "..", "file": "src/other.cpp", "arguments": ["c++"]}]"#;
    let folder = Folder::with(&[
        ("include/lib.h", "int next(int);\nstatic inline int unused(void) { return 0; }"),
        (
            "src/a.c",
            "#include <lib.h>\nstatic int own(void) { return STEP; }\nint main(void) { return next(own()); }",
        ),
        (
            "src/b.c",
            "#include <lib.h>\nstatic int own(void) { return STEP; }\nint next(int n) { return n + own(); }",
        ),
        ("src/tool.c", "int main(void) { return 0; }"),
        ("build/compile_commands.json", database),
    ]);
    let functions = |inputs: &str| {
        let said = folder.tool("taclog", &format!("analyze {inputs} --only function -o out")).1;
        (
            Vec::from_iter(folder.csv("out/function.csv").into_iter().map(|mut row| row.remove(0))).join(" "),
            said,
        )
    };
    assert_eq!(functions("src/a.c src/b.c --cflags -Iinclude --cflags=-DSTEP=2").0, "own main own~2 next");
    let (all, said) = functions("build/compile_commands.json");
    assert_eq!(all, "own main own~2 next main~2");
    assert_contains(&said, "1 of its files are not C");
    assert_eq!(functions("build/compile_commands.json src/b.c").0, "own next");
    assert!(!folder.path("src/made").exists());
    assert_contains(&folder.refusal("analyze src/a.c"), "--cflags -IDIR");
    folder.write("build/compile_commands.json", "[\n{\"file\": 3}]");
    assert_contains(&folder.refusal("analyze build/compile_commands.json"), "compile_commands.json:2: ");
}

#[test]
fn bad_c_is_refused_and_c_past_our_reach_is_unknown() {
    let chain = format!("int f(int x) {{\nreturn x{}; }}", "+x".repeat(30_000));
    let folder = Folder::with(&[
        ("bad.c", "int fine(void) { return 1; }\nint bad(void) { return missing + ; }"),
        (
            "odd.c",
            "int g;\nint odd(int n) { struct { char bytes[n]; int last; } s; s.last = g; return s.last; }\nint fine(void) { return odd(1); }",
        ),
        ("chain.c", &chain),
    ]);
    assert_contains(&folder.refusal("analyze bad.c"), "bad.c:2:");
    assert_contains(&folder.refusal("analyze chain.c"), "chain.c:2:");
    let (printed, said) = folder.tool("taclog", "analyze odd.c -o out");
    assert_contains(&said, "odd.c:2:");
    assert_contains(&said, "`odd` is treated as unknown");
    assert_contains(&printed, "2 functions");
    assert_contains(&printed, "1 unmodelled (function that could not be lowered: 1)");
    let without = folder.command("taclog", "analyze odd.c").env("CC", "no-such-compiler").output().unwrap();
    assert_contains(&String::from_utf8_lossy(&without.stderr), "install a C compiler");
}

#[test]
fn preprocessed_c_and_its_tree() {
    let folder = Folder::with(&[
        ("a.c", "#include <stdio.h>\nlong f(char c) {\n return c + 1; }"),
        ("plain.i", "\nint g(void) { return 0; }"),
    ]);
    folder.tool("cc", "-E a.c -o a.i");
    assert_eq!(folder.taclog("show a.i"), folder.taclog("show a.c"));
    assert_contains(&folder.taclog("analyze a.i plain.i --only location"), "plain.i  2     15");
    let tree = folder.taclog("show a.c --as ast");
    assert!(tree.contains("convert arithmetic : long") && !tree.contains("printf"), "{tree}");
    assert_contains(&folder.refusal("show a.c --as ast --function none"), "no function `none`");
}

#[test]
fn a_batch_follows_headers() {
    let (uses, alone) = (
        "#include \"size.h\"\nint f(void) { int n = SIZE; return n; }",
        "int f(void) { int n = 3; return n; }",
    );
    let folder = Folder::with(&[
        ("in/a/p.c", uses),
        ("in/b/p.c", uses),
        ("in/a/size.h", "#define SIZE 1"),
        ("in/c.c", alone),
        ("in/d.c", alone),
    ]);
    let batch = || {
        let said = folder.tool("taclog", "batch in --only constant_def -o out").1;
        (
            said,
            Vec::from_iter(folder.csv("out/constant_def.csv").into_iter().map(|mut row| row.remove(3)))
                .join(" "),
        )
    };
    let (said, values) = batch();
    assert_contains(&said, "3 analyzed, 1 identical");
    assert_eq!(values, "1 3 3");
    folder.write("in/a/size.h", "#define SIZE 7");
    folder.write("in/b/size.h", "#define SIZE 2");
    let (said, values) = batch();
    assert_contains(
        &said,
        "2 done before, 1 redone because a header, a source or the compiler changed, 1 retried",
    );
    assert_eq!(values, "7 2 3 3");
}

#[test]
fn a_batch_keys_c_on_what_the_preprocessor_gives() {
    let text = "#include \"name.h\"\n#if __has_include(<other.h>)\n#include <other.h>\n#endif\n#ifdef CHOSEN\n#undef NAME\n#define NAME chosen\n#endif\nvoid NAME(void); void f(void) { NAME(); }";
    let folder = Folder::with(&[("in/a.c", text), ("include/name.h", "#define NAME first")]);
    let callee = |compiler: &str| {
        let mut batch = folder.command("taclog", "batch in --only direct_call --cflags -Iinclude -o out");
        assert_eq!(outcome(batch.env("CC", compiler)).0, Some(0));
        folder.csv("out/direct_call.csv").remove(0).remove(2)
    };
    assert_eq!(callee("cc"), "first");
    folder.write("in/name.h", "#define NAME shadowing");
    assert_eq!(callee("cc"), "shadowing");
    folder.write("include/other.h", "#undef NAME\n#define NAME found");
    assert_eq!(callee("cc"), "found");
    assert_eq!(callee("cc -DCHOSEN"), "chosen");
}

#[test]
fn any_line_end_gives_the_same_findings() {
    let text = std::fs::read_to_string(project("examples/slips.c")).unwrap();
    let mixed =
        String::from_iter(text.lines().zip(["\r", "\r\n", "\r"].iter().cycle()).flat_map(|(a, b)| [a, b]));
    let folder = Folder::with(&[("a.c", &text)]);
    let expected = folder.taclog("analyze a.c -a checks");
    assert_contains(&expected, "[dead-store]");
    for text in [text.replace('\n', "\r"), mixed] {
        folder.write("a.c", text);
        assert_eq!(folder.taclog("analyze a.c -a checks"), expected);
    }
}

/// On a thread with little stack, as a user of the library may have.
#[test]
fn a_chain_may_be_as_long_as_the_stated_limit() {
    let links: [fn(usize) -> String; 5] = [
        |n| format!("if (g(x) == {n} && x > -1) x = -{n}; else "),
        |n| format!("if (x == {n}) {{ x = g(x); }} else "),
        |_| "if (x) do x++; while (g(x)); else ".into(),
        |n| format!("case -{n}: "),
        |_| "g(-x) + ".into(),
    ];
    for link in links {
        let text = |count| {
            format!(
                "int g(int);\nint f(int x) {{ switch (x) {{ {} x; }} return x; }}",
                String::from_iter((0..count).map(link))
            )
        };
        assert_eq!(lower(Language::C, &text(20_000)).warnings(), [""; 0]);
        let refusal = Language::C.lower(&taclog::Source::new("long.c", text(22_000))).unwrap_err();
        assert_contains(&refusal.to_string(), "longer than the limit of 20000");
    }
}

#[test]
fn many_findings_on_one_long_line_show_only_their_surroundings() {
    let folder = Folder::with(&[(
        "a.c",
        &format!("int f(int x) {{ int zero = 0; {} return x; }}", "x /= zero; ".repeat(500)),
    )]);
    let printed = folder.taclog("analyze a.c -a checks");
    assert_contains(&printed, "500 findings");
    let lines = Vec::from_iter(printed.lines());
    for shown in lines.chunks_exact(3).take(500) {
        assert!(
            shown[1].len() < 260 && shown[1][shown[2].find('^').unwrap()..].starts_with("x /= zero"),
            "{shown:?}"
        );
    }
}
