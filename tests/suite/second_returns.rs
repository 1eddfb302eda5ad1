//! The edges by which `setjmp` returns again.

use taclog::analysis::{SsaStyle, into_ssa};
use taclog::frontend::Language;

use crate::common::runs::lower;
use crate::common::{Folder, analyze, analyzer, assert_contains, assert_reads_back, rows};

const PRELUDE: &str = "#include <setjmp.h>\njmp_buf a, b; void *own[5]; int work(void); void use(int);\n";

/// In each, `seen` can be read with each of so many values that are assigned to it.
const BODIES: [(&str, usize); 7] = [
    ("int seen = 0; if (setjmp(a)) return 10 / seen; seen = 1; work(); return 0;", 2),
    ("int seen = 0; if (__builtin_setjmp(own)) return 10 / seen; seen = 1; __builtin_longjmp(own, 1);", 2),
    // No call follows the second value, and a call that jumps gives no result.
    ("int seen = 0; if (setjmp(a)) return seen; use(0); seen = 1; return n;", 1),
    ("int seen = 0; if (setjmp(a)) return seen; seen = work(); return n;", 1),
    // Only after the first has returned again does the second get a later value.
    (
        "int seen = 0; if (setjmp(a)) { seen = 1; longjmp(b, 1); } if (setjmp(b)) return 10 / seen; longjmp(a, 1);",
        2,
    ),
    ("int seen = 0; if (n && setjmp(a)) return 10 / seen; seen = 1; work(); return 0;", 2),
    ("int seen; if (setjmp(a)) return 10 / seen; seen = 1; work(); return 0;", 1),
];

#[test]
fn a_value_reaches_the_second_return_if_a_call_follows_it() {
    let analyzer = analyzer("def_use");
    for (body, expected) in BODIES {
        let text = format!("{PRELUDE}int f(int n) {{ {body} }}");
        let chains = rows(&analyze(&analyzer, Language::C, &text), "def_use");
        assert_eq!(chains.iter().filter(|row| row[2] == "f%seen").count(), expected, "{body}");

        let folder = Folder::with(&[("a.c", &text)]);
        let printed = folder.taclog("analyze a.c -a checks");
        let is_false = |check: &&str| printed.contains(check);
        assert_eq!(
            ["unreachable", "constant-condition", "division", "uninitialized"].iter().find(|it| is_false(it)),
            None,
            "{body}"
        );
        assert_reads_back(&folder, "a.c");
        crate::common::ssa::assert_strict(into_ssa(lower(Language::C, &text), SsaStyle::Pruned).unwrap());
    }
}

#[test]
fn ir_and_tac_get_the_edges_too() {
    let ir = "declare i32 @save() #0\ndeclare void @work()\nattributes #0 = { returns_twice }
        define i32 @f() {
        start:
            %seen = alloca i32
            store i32 0, ptr %seen
            %again = call i32 @save()
            switch i32 %again, label %end [i32 0, label %first]
        first:
            store i32 1, ptr %seen
            call void @work()
            store i32 2, ptr %seen
            br label %done
        end:
            %value = load i32, ptr %seen
            br label %done
        done:
            %result = phi i32 [0, %first], [%value, %end]
            ret i32 %result
        }";
    let tac = "func f() { seen = 0; again = twice call save(); if again goto L; seen = 1; work(); seen = 2; return 0\nL: return seen }";
    let analyzer = analyzer("def_use");
    for (language, text) in [(Language::Llvm, ir), (Language::Tac, tac)] {
        let chains = rows(&analyze(&analyzer, language, text), "def_use");
        assert_eq!(chains.iter().filter(|row| row[2] == "f%seen").count(), 2, "{text}");
        crate::common::ssa::assert_strict(into_ssa(lower(language, text), SsaStyle::Pruned).unwrap());
    }
}

#[test]
fn many_calls_of_setjmp_take_a_linear_number_of_edges() {
    let text = format!(
        "{PRELUDE}int f(void) {{ int seen = 0; {} return 0; }}",
        "if (setjmp(a)) use(seen); else { seen++; work(); }".repeat(500)
    );
    let folder = Folder::with(&[("a.c", &text)]);
    assert_contains(&folder.taclog("analyze a.c -a checks"), "0 findings");
    assert_reads_back(&folder, "a.c");
    assert!(folder.csv("original/edge.csv").len() < 20 * 500);
}
