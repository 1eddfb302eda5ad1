//! Class files that javac does not write, put together here: old subroutines, every shuffle of the stack, and damage.

use std::io::Write;

use fastrand::Rng;
use itertools::Itertools;
use taclog::analysis::{SsaStyle, into_ssa};
use taclog::frontend::{self, Options};

use crate::common::{Folder, assert_contains};

/// A class with one static method `run`. Each handler is a start, an end and a target, and takes all exceptions.
fn class(name: &str, descriptor: &str, code: &[u8], handlers: &[[u16; 3]]) -> Vec<u8> {
    let words = |numbers: &[u16]| numbers.iter().flat_map(|number| number.to_be_bytes()).collect_vec();
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    let texts = [name, "java/lang/Object", "run", descriptor, "Code"]
        .map(|text| [&[1], &sized(text.as_bytes())[2..]].concat());
    let table = handlers.iter().flat_map(|row| words(&[&row[..], &[0]].concat())).collect();
    let body = [words(&[20, 400]), sized(code), words(&[handlers.len() as u16]), table, words(&[0])].concat();
    let members = words(&[0x21, 6, 7, 0, 0, 1, 0x09, 3, 4, 1, 5]);
    [
        words(&[0xcafe, 0xbabe, 3, 45, 8]),
        texts.concat(),
        vec![7, 0, 1, 7, 0, 2],
        members,
        sized(&body),
        words(&[0]),
    ]
    .concat()
}

fn jar(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut jar = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        jar.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        jar.write_all(bytes).unwrap();
    }
    jar.finish().unwrap().into_inner()
}

const RETURN: u8 = 0xb1;

/// `x = 1`, two calls of a subroutine that doubles it and calls one that adds 3, and `return x`.
const WITH_SUBROUTINES: [u8; 31] = [
    0x04, 0x3b, 0xa8, 0, 8, 0xa8, 0, 5, 0x1a, 0xac, // 0: the method
    0x4c, 0x1a, 0x05, 0x68, 0x3b, 0xa8, 0, 5, 0xa9, 1, // 10: the first subroutine
    0xc4, 0x3a, 1, 0, 0x84, 0, 3, 0xc4, 0xa9, 1, 0, // 20: the second, with its address in local 256
];

#[test]
fn each_call_of_a_subroutine_returns_to_its_own_place() {
    let folder = Folder::new();
    folder.write("A.class", class("A", "()I", &WITH_SUBROUTINES, &[]));
    folder.write("own.dl", ".decl gives(n: symbol) .output gives\ngives(n) :- statement(s, _, _, \"return\"), constant_use(s, _, n).");
    assert_contains(&folder.taclog("analyze A.class -r own.dl -o out"), "0 unmodelled");
    assert_eq!(folder.csv("out/gives.csv"), [[((2 + 3) * 2 + 3).to_string()]]);
}

#[test]
fn the_stack_is_shuffled_as_the_specification_draws_it() {
    // A capital letter is a `long` or a `double`. The top is on the right.
    let cases = [
        (0x57, "ab", "a"),
        (0x58, "abc", "a"),
        (0x58, "aB", "a"),
        (0x59, "a", "aa"),
        (0x5a, "ab", "bab"),
        (0x5b, "abc", "cabc"),
        (0x5b, "Ab", "bAb"),
        (0x5c, "ab", "abab"),
        (0x5c, "A", "AA"),
        (0x5d, "abc", "bcabc"),
        (0x5d, "aB", "BaB"),
        (0x5e, "abcd", "cdabcd"),
        (0x5e, "abC", "CabC"),
        (0x5e, "Abc", "bcAbc"),
        (0x5e, "AB", "BAB"),
        (0x5f, "ab", "ba"),
    ];
    for ((opcode, before, after), (letter, wide)) in itertools::iproduct!(cases, [('J', 1), ('D', 3)]) {
        let family = |value: char| if value.is_uppercase() { wide } else { 0 };
        let descriptor =
            String::from_iter(before.chars().map(|value| if value.is_uppercase() { letter } else { 'I' }));
        let slot = |place: usize| (place + before[..place].matches(char::is_uppercase).count()) as u8;
        let loads = before.char_indices().flat_map(|(place, value)| [0x15 + family(value), slot(place)]);
        let stores =
            after.chars().rev().zip((20..).step_by(2)).flat_map(|(value, slot)| [0x36 + family(value), slot]);
        let folder = Folder::new();
        folder.write(
            "A.class",
            class(
                "A",
                &format!("({descriptor})V"),
                &loads.chain([opcode]).chain(stores).chain([RETURN]).collect_vec(),
                &[],
            ),
        );
        let printed = folder.taclog("show A.class");
        let stored = printed
            .lines()
            .rev()
            .filter_map(|line| before.chars().nth(line.split_once("= arg")?.1.parse::<usize>().unwrap() - 1));
        assert_eq!(String::from_iter(stored), after, "{opcode:#x} on {before}");
    }
}

#[test]
fn a_loop_may_permute_the_stack() {
    // 1 and 2 are swapped until the parameter is zero, and then subtracted.
    let code = [0x04, 0x05, 0x5f, 0x1a, 0x9a, 0xff, 0xfe, 0x64, 0xac];
    let folder = Folder::new();
    folder.write("A.class", class("A", "(I)I", &code, &[]));
    assert_contains(
        &folder.taclog("show A.class"),
        "let t3: i32 = t2\n    let t4: i32 = t1\n    let t1: i32 = t3\n    let t2: i32 = t4\n",
    );
}

#[test]
fn damage_is_reported_by_name_and_the_rest_is_analyzed() {
    let (good, other) = (class("Good", "()V", &[RETURN], &[]), class("Cut", "()V", &[RETURN], &[]));
    let entries = [
        ("p/Cut.class", &other[..40]),
        ("Good.class", &good),
        ("Odd.class", &class("Odd", "()V", &[0x60, RETURN], &[])),
    ];
    let folder =
        Folder::with(&[("A.java", "class A {}"), ("text.jar", "no archive"), ("empty/notes.txt", "")]);
    folder.write("app.jar", jar(&entries));
    let (printed, said) = folder.tool("taclog", "analyze app.jar --only function");
    assert_contains(&said, "app.jar!/p/Cut.class:1: this is no valid class file");
    assert_contains(
        &said,
        "app.jar!/Odd.class:1: `Odd.run` is corrupt, and counts as unknown code: the stack lacks [i32 i32] at offset 0",
    );
    assert_contains(&printed, "Good.run");
    assert_contains(&printed, "2 unmodelled (corrupt class: 1, corrupt method: 1)");

    folder.write("Cut.class", &other[..40]);
    folder.write("none.jar", jar(&[("notes.txt", b"")]));
    folder.write("large.jar", jar(&[("Large.class", &vec![0; (64 << 20) + 1])]));
    for (input, cause) in [
        ("Cut.class", "Cut.class:1: this is no valid class file"),
        ("A.java", "javac -g"),
        ("text.jar", "text.jar: cannot read the file"),
        ("none.jar", "no class file"),
        ("empty", "no class files"),
        ("large.jar", "limit of 64 MiB"),
    ] {
        assert_contains(&folder.refusal(&format!("analyze {input}")), cause);
    }
}

#[test]
fn folders_jars_and_files_give_one_result_and_the_first_of_a_name_counts() {
    let (first, second, folder) =
        (class("p/A", "()I", &WITH_SUBROUTINES, &[]), class("p/A", "()V", &[RETURN], &[]), Folder::new());
    folder.write("classes/p/A.CLASS", &first);
    folder.write(
        "app.jar",
        jar(&[("p/A.class", &first), ("other/p/A.class", &second), ("__MACOSX/p/._A.class", b"")]),
    );
    let (printed, said) = folder.tool("taclog", "show app.jar");
    assert_eq!(
        said,
        "warning: app.jar!/other/p/A.class:1: an earlier class has the same name, so this one is left out\n"
    );
    assert_eq!(folder.taclog("show classes"), printed);
    assert_eq!(folder.taclog("analyze classes"), folder.taclog("analyze classes/p/A.CLASS"));
}

/// `FUZZ_ROUNDS` sets how many are tried.
#[test]
fn mutated_classes_are_refused_or_have_a_strict_ssa_form() {
    let divides = [0x1a, 0x1b, 0x6c, 0x3c, 0x1b, 0x99, 0, 6, 0xa7, 0xff, 0xf8, 0x1a, 0xac, 0x4d, 0x1b, 0xac];
    let samples =
        [class("A", "()I", &WITH_SUBROUTINES, &[[0, 18, 10]]), class("A", "(II)I", &divides, &[[0, 11, 13]])];
    let (folder, mut whole) = (Folder::new(), 0);
    for seed in
        0..std::env::var("FUZZ_ROUNDS").map_or(crate::common::cases(3000), |rounds| rounds.parse().unwrap())
    {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(&samples).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(rng.clone().usize(..100)..bytes.len()), rng.usize(..bytes.len()));
            bytes[at] = if rng.bool() { rng.u8(..) } else { bytes[other] };
        }
        folder.write("A.class", bytes);
        let Ok(program) = frontend::read(&[folder.path("A.class")], &Options::default()) else { continue };
        whole += usize::from(program.warnings().is_empty());
        if program.warnings().is_empty() && whole % 8 == 0 {
            crate::common::ssa::assert_strict(into_ssa(program, SsaStyle::Pruned).unwrap());
        }
    }
    assert!(whole as u64 > crate::common::cases(100));
}

/// Its method returns the number.
fn returning(name: &str, number: u8) -> Vec<u8> {
    class(name, "()I", &[0x10, number, 0xac], &[])
}

#[test]
fn a_multi_release_jar_gives_the_newest_class_packed_or_unpacked() {
    let cases = [
        ("Manifest-Version: 1.0\r\nmulti-release: TRUE\r\n\r\n", 17),
        ("Manifest-Version: 1.0\n", 1),
        ("Manifest-Version: 1.0\n\nName: p/A.class\nMulti-Release: true\n", 1),
    ];
    for (manifest, expected) in cases {
        let versions = [9, 17, 11, 8, 99]
            .map(|release| (format!("META-INF/versions/{release}/p/A.class"), returning("p/A", release)));
        let others =
            [("META-INF/MANIFEST.MF".into(), manifest.into()), ("p/A.class".into(), returning("p/A", 1))];
        let entries =
            versions.iter().chain(&others).map(|(name, bytes)| (name.as_str(), &bytes[..])).collect_vec();
        let folder = Folder::new();
        folder.write("app.jar", jar(&entries));
        entries.iter().for_each(|(name, bytes)| folder.write(&format!("unpacked/{name}"), bytes));
        for input in ["app.jar", "unpacked"] {
            let (printed, said) = folder.tool("taclog", &format!("show {input}"));
            assert_contains(&printed, &format!("return {expected}i32"));
            assert_eq!(said, "");
        }
    }
}

#[test]
fn nested_jars_are_read_when_asked_for_and_else_fail_the_gate() {
    let library = jar(&[("A.class", &returning("A", 2)), ("B.class", &returning("B", 3))]);
    let folder = Folder::new();
    folder.write(
        "app.jar",
        jar(&[("BOOT-INF/lib/l.jar", &library), ("BOOT-INF/classes/A.class", &returning("A", 1))]),
    );
    let (printed, said) = folder.tool("taclog", "show app.jar");
    assert!(!printed.contains("B.run") && said.contains("--nested-jars"), "{printed}{said}");
    assert_contains(&folder.refusal("analyze app.jar -a checks --deny"), "1 jar within app.jar");
    let printed = folder.taclog("show app.jar --nested-jars");
    assert!(
        printed.contains("return 1i32")
            && printed.contains("return 3i32")
            && !printed.contains("return 2i32")
    );
    folder.taclog("analyze app.jar -a checks --deny --nested-jars");

    folder.write("app.war", jar(&[("WEB-INF/lib/l.jar", &library), ("WEB-INF/lib/broken.jar", b"no zip")]));
    assert_contains(&folder.refusal("show app.war"), "--nested-jars");
    let said = folder.refusal("analyze app.war -a checks --deny --nested-jars");
    assert!(said.contains("app.war!/WEB-INF/lib/broken.jar") && said.contains("corrupt class: 1"), "{said}");
}
