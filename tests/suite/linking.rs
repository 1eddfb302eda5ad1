//! Aliases, weak definitions, asm labels and indirect functions. The system's linker is the oracle for C.

use crate::common::runs::checked_run;
use crate::common::{Folder, assert_contains, assert_reads_back};

const FIRST: &str = r#"
    int printf(const char *, ...);
    #define SAYS(name) void name(void) { printf(#name " of the first\n"); }
    SAYS(plain) static SAYS(hidden) __attribute__((weak)) SAYS(fallback)
    void second_name(void) __attribute__((alias("plain")));
    void third_name(void) __attribute__((alias("second_name")));
    void window(void) __attribute__((alias("hidden")));
    void handler(void) __attribute__((weak, alias("hidden")));
    void unused_handler(void) __attribute__((weak, alias("hidden")));
    void own_fallback(void) __attribute__((alias("fallback")));
    #pragma weak by_pragma
    SAYS(by_pragma)
    void labelled(void) __asm__("the_label");
    SAYS(labelled)
    void renamed(void) __asm__("plain_too");
    static void maybe(void) __attribute__((weakref("plain_too")));
    static int add(int a, int b) { return a + b; }
    static void *choose(void) { return add; }
    int chosen(int, int) __attribute__((ifunc("choose")));
    __attribute__((weak)) int weak_number = 1;
    int number = 2;
    extern int same_number __attribute__((alias("number")));
    inline SAYS(inlined)
    void (*const table[])(void) = { handler, second_name, renamed };
    void from_first(void) { handler(); fallback(); by_pragma(); labelled(); renamed(); maybe(); inlined(); }
"#;

const SECOND: &str = r#"
    int printf(const char *, ...);
    #define SAYS(name) void name(void) { printf(#name " of the second\n"); }
    SAYS(handler) SAYS(fallback) SAYS(by_pragma) SAYS(plain_too) SAYS(labelled) static SAYS(hidden)
    __attribute__((weak)) SAYS(inlined)
    void second_name(void), third_name(void), window(void), unused_handler(void), own_fallback(void), the_label(void);
    void from_first(void);
    extern void (*const table[3])(void);
    int chosen(int, int), weak_number;
    extern int same_number, number, other __asm__("number");
    int main(void) {
        second_name(); third_name(); window(); unused_handler(); own_fallback(); the_label(); labelled(); hidden();
        from_first();
        for (int i = 0; i < 3; i++) table[i]();
        same_number += 5;
        other *= 2;
        printf("%d %d %d\n", chosen(20, 22), weak_number, number);
        return 0;
    }
"#;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn linked_c_calls_what_the_linked_program_calls() {
    let folder = Folder::with(&[("first.c", FIRST), ("second.c", SECOND)]);
    for order in [["first.c", "second.c"], ["second.c", "first.c"]] {
        folder.tool("cc", &format!("-w {} -o native", order.join(" ")));
        let expected = folder.tool(folder.path("native").to_str().unwrap(), "").0;
        let program =
            taclog::frontend::read(&order.map(|name| folder.path(name)), &Default::default()).unwrap();
        let run = checked_run(&program, 10_000, false);
        assert_eq!((run.printed, run.status), (expected, Ok(0)));
        assert_reads_back(&folder, &order.join(" "));
    }
}

#[test]
fn a_system_headers_label_counts_only_where_the_program_defines_it() {
    let folder = Folder::with(&[
        ("system/lib.h", "void open_file(void) __asm__(\"open_file64\");"),
        (
            "a.c",
            "#include <lib.h>\nvoid shell(void) __asm__(\"system\");\nvoid f(void) { open_file(); shell(); }",
        ),
        ("b.c", "void open_file64(void) {}"),
    ]);
    let callees = |inputs: &str| {
        folder.taclog(&format!("analyze {inputs} --cflags -isystemsystem --only direct_call -o out"));
        Vec::from_iter(folder.csv("out/direct_call.csv").into_iter().map(|mut row| row.remove(1)))
    };
    assert_eq!(callees("a.c"), ["open_file", "system"]);
    assert_eq!(callees("a.c b.c"), ["open_file64", "system"]);
}

#[test]
fn aliases_and_ifuncs_of_ir_link_across_modules() {
    let first = r#"
        @pair = internal global [2 x i32] zeroinitializer
        @second = alias i32, getelementptr ([2 x i32], ptr @pair, i32 0, i32 1)
        @complete = alias void (), ptr @base
        @hook = weak alias void (), ptr @base
        @chosen = ifunc i32 (i32), ptr @choose
        define internal void @base() { ret void }
        define void @"\01labelled"() { call void @hook()
            ret void }
        define available_externally void @inlined() { ret void }
        define internal i32 @same(i32 %x) { ret i32 %x }
        define internal ptr @choose() { ret ptr @same }"#;
    let second = r#"
        @second = external global i32
        declare void @complete()
        declare void @labelled()
        declare i32 @chosen(i32)
        define void @hook() { ret void }
        define linkonce_odr void @inlined() { call void @hook()
            ret void }
        define void @main() {
            call void @complete()
            call void @labelled()
            call void @inlined()
            %x = call i32 @chosen(i32 1)
            store i32 %x, ptr @second
            ret void
        }"#;
    let folder = Folder::with(&[
        ("a.ll", first),
        ("b.ll", second),
        ("loop.ll", "@a = alias i8, ptr @b\n@b = alias i8, ptr @a"),
    ]);
    folder.taclog("analyze a.ll b.ll --only call_graph,exported,constant_address -o out");
    let edges = itertools::sorted(folder.csv("out/call_graph.csv").iter().map(|row| row.join(">")));
    assert_eq!(
        itertools::join(edges, " "),
        "chosen>choose chosen>same inlined>hook labelled>hook main>base main>chosen main>inlined main>labelled"
    );
    assert_contains(&folder.read("out/exported.csv"), "\nbase\n");
    assert_contains(&folder.read("out/constant_address.csv"), ",pair,4\n");
    assert_contains(&folder.refusal("show loop.ll"), "loop.ll:1: the alias `a` leads into a circle");
}
