//! Separate modules must give the call graph of the one module that `llvm-link` makes of them.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};

use crate::common::{Folder, crate_folder, project};
use crate::{compile_all, lua_sources};

/// How often each edge occurs. A second static of one name is `name~2` to taclog, and `name.17` to `llvm-link`.
fn call_graph(folder: &Folder, inputs: &str) -> BTreeMap<[String; 2], usize> {
    folder.taclog(&format!("analyze {inputs} --only call_graph -o out"));
    let plain = |name: &String| {
        let without_number = name.trim_end_matches(|each: char| each.is_ascii_digit());
        without_number.strip_suffix(['~', '.']).unwrap_or(name).to_owned()
    };
    folder
        .csv("out/call_graph.csv")
        .iter()
        .map(|row| [plain(&row[0]), plain(&row[1])])
        .counts()
        .into_iter()
        .collect()
}

/// Gives the number of edges.
fn assert_links_alike(folder: &Folder, version: u32, modules: &str) -> usize {
    folder.tool(&format!("llvm-link-{version}"), &format!("-S {modules} -o linked.ll"));
    let (ours, theirs) = (call_graph(folder, modules), call_graph(folder, "linked.ll"));
    let differing = ours.keys().chain(theirs.keys()).filter(|&edge| ours.get(edge) != theirs.get(edge));
    assert_eq!(differing.unique().collect_vec(), [&[""; 2]; 0], "LLVM {version}: {modules}");
    ours.len()
}

#[test]
fn lua_and_zlib() {
    let folder = Folder::new();
    for (sources, into) in
        [(lua_sources(), "lua"), (crate_folder("libz-sys", "1.1.33").join("src/zlib"), "zlib")]
    {
        assert!(assert_links_alike(&folder, 19, &compile_all(&folder, &sources, into).join(" ")) > 300);
    }
}

#[test]
fn a_cpp_program_of_several_files() {
    let folder = Folder::new();
    for (version, level) in iproduct!([14, 19], ["-O0", "-O2"]) {
        for name in ["main", "shapes", "registry"] {
            let source = project(&format!("tests/llvm/programs/linked/{name}.cpp"));
            let mut compile =
                folder.command(&format!("clang-{version}"), &format!("{level} -std=c++17 -S -emit-llvm"));
            assert!(compile.arg(source).status().unwrap().success());
        }
        assert!(folder.read("shapes.ll").contains(" alias "));
        for modules in ["main.ll shapes.ll registry.ll", "registry.ll shapes.ll main.ll"] {
            assert!(assert_links_alike(&folder, version, modules) > 20);
        }
    }
}
