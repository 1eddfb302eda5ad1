//! LLVM IR that is written by hand, and so needs no clang.

use taclog::frontend::Language;

use crate::common::runs::lower;
use crate::common::{Folder, analyze, analyzer, assert_contains, project};

fn relation(name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(project("tests/programs/typed.ll")).unwrap();
    analyze(&analyzer(name), Language::Llvm, &text)
        .rows(name)
        .unwrap()
        .iter()
        .map(|row| row.join(" "))
        .collect()
}

#[track_caller]
fn assert_has(name: &str, row: &str) {
    assert!(relation(name).contains(&row.to_owned()), "{row} is not among {:#?}", relation(name));
}

#[test]
fn an_alloca_that_is_only_loaded_and_stored_is_a_source_variable() {
    assert_eq!(relation("source_variable"), ["count%n"]);
    assert_eq!(relation("slot"), ["count&shared count shared i32"]);
    assert_eq!(relation("phi"), ["count/loop count%n"]);
}

#[test]
fn a_phi_reads_at_the_end_of_its_predecessor() {
    assert_has("live_out", "count/entry count%list");
    assert!(!relation("live_in").contains(&"count/loop count%list".to_owned()));
}

#[test]
fn an_unknown_instruction_keeps_its_definition_and_uses() {
    assert_has("unmodelled", "count:12 instruction frobnicate");
    assert_has("def_use", "count:12 count:13 count%odd");
    assert_has("def_use", "count:arg2 count:12 count%limit");
}

#[test]
fn fields_and_constant_expressions_become_byte_offsets() {
    assert_eq!(relation("byte_offset"), ["count:5 8"]);
    assert_has("initializer", "first ptr &text +1");
}

#[test]
fn exceptions_are_edges_and_resume_is_an_exit() {
    assert_has("edge", r#""-guarded"/1 "-guarded"/4"#);
    assert_has("exit", r#""-guarded" "-guarded"/4"#);
}

#[test]
fn locations_come_from_debug_information_or_else_the_input() {
    assert_has("location", "count:1 ./@typed.c 4 7");
    assert_has("location", "count:2 input 16 3");
}

#[test]
fn each_spelling_of_a_number_gives_the_same_constant_as_the_plain_one() {
    let cases = [
        ("i32", "u0x8000", "32768"),
        ("i32", "s0x8000", "-32768"),
        ("i16", "s0x0001", "-1"),
        ("i16", "u0xFFFF", "-1"),
        ("i8", "255", "-1"),
        ("i64", "18446744073709551615", "-1"),
        ("i1", "-1", "true"),
        ("i128", "u0x10000000000000000", "18446744073709551616"),
        ("double", "+4.5e-13", "4.5e-13"),
        ("double", "-0x1.8p+3", "-12.0"),
        ("double", "f0x3FF0000000000000", "1.0"),
        ("double", "+nan(0x1)", "0x7FF8000000000001"),
        ("float", "f0x3DCCCCCD", "0x3FB99999A0000000"),
        ("float", "1.000000e-01", "0x3FB99999A0000000"),
        ("float", "-inf", "0xFFF0000000000000"),
        ("float", "+qnan", "0x7FF8000000000000"),
        ("float", "+snan(0x1)", "0x7FF0000020000000"),
        ("half", "1.0", "0xH3C00"),
        ("half", "0x3FF0000000000000", "f0x3C00"),
        ("bfloat", "-2.0", "0xRC000"),
        ("x86_fp80", "1.0", "0xK3FFF8000000000000000"),
        ("fp128", "f0x3FFF0000000000000000000000000000", "0xL00000000000000003FFF000000000000"),
        ("fp128", "1.0", "0xL00000000000000003FFF000000000000"),
    ];
    let shown = |ty, number| {
        let text = format!(
            "@g = global {ty} {number}\ndefine void @f() {{\n call void @f({ty} noundef {number})\n ret void\n}}"
        );
        lower(Language::Llvm, &text).tac().to_string()
    };
    cases
        .into_iter()
        .for_each(|(ty, spelling, plain)| assert_eq!(shown(ty, spelling), shown(ty, plain), "{spelling}"));
}

#[test]
fn comments_byte_types_and_the_newer_instructions_are_read() {
    let text = r#"/* define void @not() { */
        define i64 @f(ptr captures(none) %p, b64 %raw) { /* } " ; */
            %a = ptrtoaddr ptr %p to i64 /* two
            lines */ %b = bitcast b64 %raw to i64
            %c = call i64 @f(ptr /* immarg */ %p, b64 7)
            ret i64 %a
        }
        !0 = !{/* ) */
        }"#;
    let printed = lower(Language::Llvm, text).tac().to_string();
    ["ptrtoint p", "b: i64 = raw", "call f(p, 7i64)"].iter().for_each(|part| assert_contains(&printed, part));
    assert!(!printed.contains("unknown") && !printed.contains("not"), "{printed}");
}

#[test]
fn callbr_has_its_targets_in_the_old_form_and_the_new() {
    for arguments in ["i32 %x, i8* blockaddress(@f, %away)", "i32 %x"] {
        let text = format!(
            "define i32 @f(i32 %x) {{\n %y = callbr i32 asm \"\", \"=r,r,!i\"({arguments})\n to label %on [label %away]\non:\n ret i32 %y\naway:\n ret i32 0\n}}"
        );
        let analyzer = analyzer("edge def_use");
        let answers = analyze(&analyzer, Language::Llvm, &text);
        assert_eq!(answers.rows("edge").unwrap(), [["f/0", "f/on"], ["f/0", "f/away"]]);
        assert_eq!(answers.rows("def_use").unwrap(), [["f:arg1", "f:1", "f%x"], ["f:1", "f:2", "f%y"]]);
    }
}

#[test]
fn a_files_name_starts_from_its_directory() {
    let folder = Folder::with(&[("src/a.c", "\nthe source\n"), ("build/keep", "")]);
    let file_of = |directory: &str, name: &str| {
        let text = format!(
            "define void @f() {{\n ret void, !dbg !1\n}}\n!1 = !DILocation(line: 2, scope: !2)\n!2 = distinct !DISubprogram(file: !3)\n!3 = !DIFile(filename: \"{name}\", directory: \"{directory}\")\n"
        );
        folder.write("a.ll", text);
        folder.taclog("analyze a.ll --only location -o out");
        folder.csv("out/location.csv").remove(0).remove(1)
    };
    assert_eq!(file_of(folder.path("build").to_str().unwrap(), "../src/a.c"), "src/a.c");
    assert_eq!(file_of("src", "a.c"), "src/a.c");
    assert_eq!(file_of("/another/machine", "src/a.c"), "src/a.c");
    assert_eq!(file_of("/another/machine/build", "../lib/b.c"), "/another/machine/lib/b.c");
}

#[test]
fn line_breaks_mean_nothing() {
    let lines = [
        "@a = internal global i32 1 , align 4",
        "!0 = !{}",
        "@b = global i32 2",
        "declare void @g( i32 ) nounwind",
        "define i32 @f( ptr %p ) {",
        "%v = load volatile i32 , ptr %p , align 4 , !note !0",
        "store i32 %v , ptr @a",
        "fence acquire",
        "call fastcc void @g( i32 %v ) #0",
        "%w = add nsw i32 %v , 1",
        "br label %end",
        "end:",
        "ret i32 %w",
        "}",
        "attributes #0 = { nounwind }",
    ];
    let shown = |text: String| lower(Language::Llvm, &text).tac().to_string();
    assert_eq!(shown(lines.join(" ")), shown(lines.join("\n")));
    let word_by_word =
        lines.map(|line| if line.starts_with("fence") { line.into() } else { line.replace(' ', "\n ") });
    assert_eq!(shown(word_by_word.join("\n")), shown(lines.join("\n")));
}
