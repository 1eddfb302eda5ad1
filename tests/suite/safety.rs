//! Inputs that try to make taclog run code, or show a file from outside their project.

use std::fs;
use std::process::Command;

use crate::common::{Folder, assert_contains, outcome, project};

const MAIN: &str = "int main(void) { return 0; }";
const SECRET: &str = "canary";

/// A folder `project`, with `private/notes.txt` beside it.
fn with_secret() -> Folder {
    let notes = format!("{SECRET}=\"{SECRET} {SECRET} {SECRET}\";\n#{SECRET}\n").repeat(100);
    Folder::with(&[("private/notes.txt", &notes), ("project/main.c", MAIN)])
}

fn in_project(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command("taclog", arguments);
    command.current_dir(folder.path("project"));
    command
}

/// Each flag would have the compiler replace `precious`, or run `evil`.
#[test]
fn no_flag_of_a_build_writes_a_file_or_runs_a_program() {
    let folder = Folder::with(&[
        ("a.c", MAIN),
        ("more", "X -MD precious"),
        ("flags.rsp", "-MD -MF precious -wrapper ./evil @inner.rsp"),
        ("inner.rsp", "-o precious -D@more"),
        ("evil.specs", "*cpp:\n-MD precious\n"),
    ]);
    ["evil", "bin/cc1", "bin/gcc"].iter().for_each(|name| folder.write_script(name, "echo ran > precious"));
    let attached = [
        "-D",
        "-U",
        "-I",
        "-include",
        "-imacros",
        "-isystem",
        "-iquote",
        "-idirafter",
        "-iprefix",
        "-isysroot",
    ];
    let after_equals = [
        "--sysroot",
        "--include",
        "--define-macro",
        "-std",
        "-march",
        "-mtune",
        "--target",
        "-finput-charset",
    ];
    let commands = itertools::chain!(
        attached.iter().flat_map(|flag| [format!("cc {flag}@more"), format!("cc -Wp,{flag},@more")]),
        after_equals.iter().map(|flag| format!("cc {flag}=@more")),
        [
            "cc @flags.rsp",
            "cc -Wp,@flags.rsp",
            "cc -Wp,-MD,precious",
            "cc -Xpreprocessor -MD -Xpreprocessor precious",
            "cc -Xpreprocessor @more",
            "cc -o precious",
            "cc --output=precious",
            "cc -MD -MFprecious",
            "cc -aux-info precious",
            "cc -wrapper ./evil",
            "cc -Bbin",
            "cc -specs=evil.specs",
            "cc -fplugin=./evil",
            "cc -D '' -o precious",
            "cc -I '' -wrapper ./evil",
            "./evil",
            "bin/gcc",
            "ccache ./evil",
            "COMPILER_PATH=bin cc",
        ]
        .map(str::to_owned)
    );
    for command in commands {
        folder.write("precious", "precious");
        folder.write_database("a.c", &[&command]);
        let (status, said) =
            outcome(&mut folder.command("taclog", "analyze compile_commands.json -a checks"));
        assert!(matches!(status, Some(0 | 1)), "{command}: {said}");
        assert_eq!(folder.read("precious"), "precious", "{command}");
    }
}

#[test]
fn a_files_name_is_only_a_name() {
    let folder =
        Folder::with(&[("x.c", "x -MD precious"), ("x.o", "x -MD precious"), ("precious", "precious")]);
    folder.write("src/own.h", "int zero(void) { int z = 0; return 1 / z; }");
    for name in ["@x.c", "src/@x.c", "-oprecious.c", "@src/-x.c", "src/$(true) `a` 'b\nc.c"] {
        let header = if name.starts_with("src") { "#include \"own.h\"" } else { "int zero(void);" };
        folder.write(name, format!("{header}\n{MAIN}"));
        let entry = serde_json::json!([{ "directory": ".", "file": name, "arguments": ["cc", "-c"] }]);
        folder.write("compile_commands.json", entry.to_string());
        for input in [name, "compile_commands.json"] {
            let (status, said) = outcome(folder.command("taclog", "show --").arg(input));
            assert!(status == Some(0) && said.contains("func main"), "{name}: {said}");
            assert_eq!(folder.read("precious"), "precious", "{name}");
        }
    }
}

#[test]
fn no_program_or_specs_file_is_taken_from_a_relative_folder() {
    let folder = Folder::with(&[("build/a.c", MAIN), ("build/specs", "*cpp:\n-MD ../ran\n"), ("a.bc", "BC")]);
    let ran = folder.path("ran");
    for name in ["build/cc", "build/cc1", "cc", "llvm-dis-30", "llvm-dis"] {
        folder.write_script(name, &format!("echo > '{}'", ran.display()));
    }
    folder.write_database("build/a.c", &["cc"]);
    for (input, status) in [("build/compile_commands.json", 0), ("build/a.c", 0), ("a.bc", 1)] {
        let mut command = folder.command("taclog", &format!("show {input}"));
        command.env("PATH", format!(".::{}", std::env::var("PATH").unwrap()));
        assert_eq!(
            outcome(command.env("COMPILER_PATH", ".").env("LIBRARY_PATH", ":.")).0,
            Some(status),
            "{input}"
        );
        assert!(!ran.exists(), "{input}");
    }
}

#[test]
fn the_name_of_bitcode_does_not_reach_llvm_dis() {
    let folder = Folder::with(&[("@-x.bc", "define void @f() {\n ret void\n}")]);
    folder.write_script("disassemble", "echo \"$@\" > arguments; cat");
    let (status, said) = outcome(folder.command("taclog", "show @-x.bc").env("LLVM_DIS", "./disassemble"));
    assert!(status == Some(0) && said.contains("func f"), "{said}");
    assert_eq!(folder.read("arguments"), "-o -\n");
}

#[test]
fn an_export_loads_no_library_and_reads_no_file_from_outside() {
    let folder = with_secret();
    let loader =
        "int creat(const char *, int);\n__attribute__((constructor)) void f(void) { creat(\"ran\", 0600); }";
    folder.write("loader.c", loader);
    folder.tool("cc", "-shared -fPIC loader.c -o project/libfunctors.so");
    folder.taclog("facts project/main.c -o project/facts");
    let schema = folder.read("project/facts/schema.dl");
    let schemas = [
        (format!("{schema}.functor f(): number .decl n(n: number) .output n n(@f())."), 0),
        (format!("{schema}#include \"../../private/notes.txt\"\n"), 1),
        (format!("{schema}.include \"../../private/notes.txt\"\n"), 1),
        (schema.replace("\"edge.csv\"", "\"../../private/notes.txt\""), 1),
    ];
    for (schema, expected) in schemas {
        folder.write("project/facts/schema.dl", schema);
        let (status, said) = outcome(&mut in_project(&folder, "analyze facts"));
        assert!(status == Some(expected) && !said.contains(SECRET), "{said}");
        assert!(!folder.path("project/ran").exists());
    }
    fs::remove_file(folder.path("project/facts/schema.dl")).unwrap();
    folder.link("project/facts/schema.dl", "../../private/notes.txt");
    assert_contains(&outcome(&mut in_project(&folder, "analyze facts")).1, "outside its folder");
}

/// Inputs with a finding whose location is in the file `name`.
fn write_inputs_naming(folder: &Folder, name: &str) -> [&'static str; 4] {
    let artifact = fs::read_to_string(project("examples/bank.json")).unwrap();
    folder.write("project/a.json", artifact.replace("[\"bank.sol\"]", &format!("[\"{name}\"]")));
    folder.write("project/a.c", format!("#line 1 \"{name}\"\nint f(int z) {{ z = 0; return 1 / z; }}"));
    let metadata = format!(
        "!1 = !DILocation(line: 1, scope: !2)\n!2 = !DISubprogram(file: !3)\n!3 = !DIFile(filename: \"{name}\")\n"
    );
    folder.write(
        "project/a.ll",
        format!("define i32 @f() {{\n %x = sdiv i32 1, 0, !dbg !1\n ret i32 %x, !dbg !1\n}}\n{metadata}"),
    );
    assert_eq!(outcome(&mut in_project(folder, "facts a.ll -o facts")).0, Some(0));
    ["a.json -a contracts", "a.c -a checks", "a.ll -a checks", "facts -a checks"]
}

/// The page with its data, which is packed, in the clear.
fn unpacked(page: &str) -> String {
    use base64::Engine;
    let pieces = page.split(|each: char| !each.is_ascii_alphanumeric() && !"+/=".contains(each));
    let packed = pieces.filter_map(|piece| base64::prelude::BASE64_STANDARD.decode(piece).ok());
    let inflate = |bytes: Vec<u8>| std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..])).ok();
    packed.filter_map(inflate).chain([page.to_owned()]).collect()
}

#[test]
fn a_source_outside_the_project_is_shown_only_under_a_source_root() {
    let folder = with_secret();
    folder.link("project/link.sol", "../private/notes.txt");
    folder.link("project/folder", "../private");
    let absolute = folder.path("private/notes.txt");
    for name in [absolute.to_str().unwrap(), "../private/notes.txt", "link.sol", "folder/notes.txt"] {
        for input in write_inputs_naming(&folder, name) {
            for command in ["analyze", "report", "why -e finding(_,_,_)"] {
                let shown = |more: &str| {
                    let (status, said) =
                        outcome(&mut in_project(&folder, &format!("{command} {input} {more}")));
                    assert_eq!(status, Some(0), "{said}");
                    if command == "report" {
                        said + &unpacked(&folder.read("project/report.html"))
                    } else {
                        said
                    }
                };
                let said = shown("");
                assert!(!said.contains(SECRET), "{command} {input}, {name}: {said}");
                assert_eq!(
                    said.matches("outside the project").count(),
                    1,
                    "{command} {input}, {name}: {said}"
                );
                if name == "link.sol" {
                    assert_contains(&shown("--source-root ../private"), SECRET);
                }
            }
        }
    }
}

#[test]
fn the_repository_of_the_input_is_its_project_but_for_its_own_data() {
    let folder = with_secret();
    folder.write("project/.git/config", SECRET);
    folder.write("project/src/a.c", "the source, of which this is the first line");
    for (name, is_shown) in [("src/a.c", true), (".git/config", false)] {
        write_inputs_naming(&folder, folder.path("project").join(name).to_str().unwrap());
        let mut from_elsewhere = folder.command("taclog", "analyze ../project/a.ll -a checks");
        let said = outcome(from_elsewhere.current_dir(folder.path("private"))).1;
        assert_eq!(said.contains("1 | "), is_shown, "{said}");
    }
}

#[test]
fn neither_the_compiler_nor_a_link_gives_a_private_file_away() {
    let folder = with_secret();
    folder.write("private/valid", format!("char *key = \"{SECRET}\";"));
    folder.write("private/flags", format!("-{SECRET}"));
    folder.write("private/keys.json", format!("{{\"{SECRET}\": 1}}"));
    folder.write("project/includes.c", "#include \"../private/notes.txt\"");
    folder.write("project/valid.c", "#include \"innocent.h\"");
    folder.write("project/quotes.c", "#line 1 \"../private/notes.txt\"\nint f(void) { return +; }");
    folder.write("project/stops.c", "#line 1 \"../private/notes.txt\"\n#error");
    let links =
        [("innocent.h", "valid"), ("link.c", "valid"), ("link.tac", "notes.txt"), ("link.json", "keys.json")];
    links
        .iter()
        .for_each(|(link, target)| folder.link(&format!("project/{link}"), &format!("../private/{target}")));
    let refused = |input: &str| {
        let (status, said) = outcome(&mut in_project(&folder, &format!("show {input}")));
        assert!(status == Some(1) && !said.contains(SECRET), "{input}: {said}");
    };
    ["includes.c", "valid.c", "quotes.c", "stops.c", "link.c", "link.tac", "link.json"]
        .into_iter()
        .for_each(refused);
    for command in
        ["cc -include ../private/valid", "cc -imacros ../private/notes.txt", "cc @../private/flags"]
    {
        folder.write_database("project/main.c", &[command]);
        refused("compile_commands.json");
    }
    folder.write(
        "project/compile_commands.json",
        r#"[{"directory": "../private", "file": "valid", "command": "cc -xc"}]"#,
    );
    refused("compile_commands.json");

    assert_contains(&outcome(&mut in_project(&folder, "show valid.c --source-root ../private")).1, SECRET);
    folder.write("private/library.h", "int library(void) { return 1; }");
    folder.write("project/user.c", "#include <library.h>");
    assert_contains(
        &outcome(&mut in_project(&folder, "show user.c --cflags -I../private")).1,
        "func library",
    );
}

#[test]
fn a_message_holds_no_control_character_of_an_input() {
    let entry = r#"[{"directory": ".", "file": "\u001b]0;title\u0007.c", "command": "cc"}]"#;
    let said = Folder::with(&[("compile_commands.json", entry)]).refusal("show compile_commands.json");
    assert!(said.contains("title") && !said.contains(['\x1b', '\x07']), "{said:?}");
}

#[test]
fn a_gate_does_not_pass_code_that_it_has_not_seen() {
    let folder = Folder::with(&[
        ("nested.c", "int f(int n) { struct { char bytes[n]; int last; } s; s.last = 1; return s.last; }"),
        ("assembly.c", "void f(void) { __asm__(\"\"); }"),
        // It jumps to where the caller's data says.
        ("jump.hex", "60003556"),
        (
            "compile_commands.json",
            r#"[{"directory": ".", "file": "assembly.c", "command": "cc"}, {"directory": ".", "file": "b.cpp", "command": "c++"}]"#,
        ),
    ]);
    folder.taclog("facts nested.c -o facts");
    let cases = [
        ("nested.c -a checks", "function that could not be lowered: 1"),
        ("facts -a checks", "function that could not be lowered: 1"),
        ("jump.hex -a contracts", "jump: 1"),
        ("compile_commands.json -a checks", "1 file of compile_commands.json in another language"),
    ];
    for (input, cause) in cases {
        assert_contains(
            &folder.refusal(&format!("analyze {input} --deny")),
            &format!("not analyzed ({cause})"),
        );
        folder.taclog(&format!("analyze {input} --deny --allow-unanalyzed"));
    }
    folder.taclog("analyze assembly.c -a checks --deny");
}

#[test]
fn the_folder_of_someone_elses_batch_leads_nowhere_else() {
    let folder = with_secret();
    let run = |arguments| outcome(&mut in_project(&folder, arguments));
    assert_eq!(run("batch main.c -a checks -o out").0, Some(0));
    fs::remove_file(folder.path("project/out/finding.csv")).unwrap();
    folder.link("project/out/finding.csv", "../../private/notes.txt");
    assert_contains(&run("report out").1, "outside its folder");

    let plan = folder.read("project/out/.batch/plan.json");
    folder.write("project/out/.batch/plan.json", plan.replace("\"finding\"", "\"../../private/made\""));
    assert_contains(&run("merge out").1, "no relation's name");
    folder.link("project/other/.batch/shards/1-of-1.journal", "../../../../private/made");
    assert_contains(&run("batch main.c -a checks -o other").1, "this is a link");
    assert_eq!(crate::common::files_in(&folder.path("private")).len(), 1);
}
