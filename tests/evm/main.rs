//! The tests that need Node, and the compilers and contracts that `npm ci` fetches.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../src/frontend/evm/opcode.rs"]
#[allow(dead_code, reason = "the frontend uses the rest")]
mod opcode;
mod replay;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use alloy_primitives::{U256, keccak256};
use common::contracts::{published, runtime_code};
use common::{Folder, project};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;
use replay::{Lifted, likely_word};
use serde_json::{Value, json};
use taclog::analysis::Focus;
use taclog::facts::Subject;
use taclog::frontend::{self, Options};

const BUILDS: [&str; 5] = ["NEW plain", "NEW optimized", "NEW ir", "OLD plain", "OLD optimized"];

fn compile(source: &Path, build: &str) -> Value {
    let mut node = Folder::new().command("node", "");
    let output = node
        .current_dir(project(""))
        .arg("tests/evm/compile.js")
        .arg(source)
        .args(build.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{build}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// solc's input and output, by file and build.
static COMPILED: LazyLock<BTreeMap<(&str, &str), Value>> = LazyLock::new(|| {
    let jobs = itertools::iproduct!(["checks", "control"], BUILDS).collect_vec();
    let run =
        |(name, build)| ((name, build), compile(&project(&format!("tests/evm/contracts/{name}.sol")), build));
    std::thread::scope(|scope| {
        let halves = jobs
            .chunks(BUILDS.len())
            .map(|half| scope.spawn(|| half.iter().copied().map(run).collect_vec()))
            .collect_vec();
        halves.into_iter().flat_map(|half| half.join().unwrap()).collect()
    })
});

fn spelled(parameter: &Value) -> String {
    let ty = parameter["type"].as_str().unwrap();
    parameter["components"]
        .as_array()
        .map_or(ty.into(), |parts| ty.replace("tuple", &format!("({})", parts.iter().map(spelled).join(","))))
}

/// The words of a random value, and whether they stand behind an offset.
fn encode(ty: &str, components: &Value, rng: &mut Rng) -> (Vec<U256>, bool) {
    if let Some((element, length)) = ty.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        let count = length.parse().unwrap_or_else(|_| rng.usize(..4));
        let (words, is_dynamic) = sequence((0..count).map(|_| encode(element, components, rng)).collect());
        return (
            length.is_empty().then_some(U256::from(count)).into_iter().chain(words).collect(),
            is_dynamic || length.is_empty(),
        );
    }
    let bits = |family| ty.strip_prefix(family).and_then(|digits: &str| digits.parse::<usize>().ok());
    match ty {
        "tuple" => parameters(components, rng),
        "bytes" | "string" => {
            let length = *rng.choice(&[0, 4, 43, 65]).unwrap();
            (
                std::iter::once(U256::from(length))
                    .chain((0..usize::div_ceil(length, 32)).map(|_| likely_word(rng)))
                    .collect(),
                true,
            )
        }
        _ => {
            let width = if ty == "bool" {
                1
            } else {
                bits("uint").or(bits("int").map(|bits| bits - 1)).unwrap_or(160)
            };
            (
                vec![bits("bytes").map_or(likely_word(rng) & (U256::MAX >> (256 - width)), |size| {
                    likely_word(rng) << (256 - 8 * size)
                })],
                false,
            )
        }
    }
}

fn parameters(all: &Value, rng: &mut Rng) -> (Vec<U256>, bool) {
    sequence(
        all.as_array()
            .unwrap()
            .iter()
            .map(|each| encode(each["type"].as_str().unwrap(), &each["components"], rng))
            .collect(),
    )
}

fn sequence(parts: Vec<(Vec<U256>, bool)>) -> (Vec<U256>, bool) {
    let length: usize =
        parts.iter().map(|(words, is_dynamic)| if *is_dynamic { 1 } else { words.len() }).sum();
    let (mut heads, mut tails) = (Vec::new(), Vec::new());
    for (words, is_dynamic) in &parts {
        heads.extend(is_dynamic.then_some(U256::from(32 * (length + tails.len()))));
        if *is_dynamic { &mut tails } else { &mut heads }.extend(words);
    }
    ([heads, tails].concat(), parts.iter().any(|(_, is_dynamic)| *is_dynamic))
}

/// Lifts the bare code, and gives how many of its blocks the calls have run, and how many it has.
fn check_lifting(name: &str, artifact: &Value, keeps_private: bool) -> [usize; 2] {
    let (digits, folder) = (runtime_code(artifact), Folder::new());
    folder.write("code.hex", digits);
    let program =
        frontend::read(&[folder.path("code.hex")], &Options { keeps_private, ..Options::default() }).unwrap();
    let analyzer = common::analyzer(&format!("{} unmodelled public_function", replay::RELATIONS));
    let answers = analyzer.run(Subject::Program(program.clone()), Focus::default()).unwrap();
    assert_eq!(answers.rows("unmodelled").unwrap(), [[""; 2]; 0], "{name}");
    common::ssa::assert_strict(program);

    let functions =
        artifact["abi"].as_array().unwrap().iter().filter(|entry| entry["type"] == "function").collect_vec();
    let selector = |function: &Value| {
        let types = function["inputs"].as_array().unwrap().iter().map(spelled).join(",");
        keccak256(format!("{}({types})", function["name"].as_str().unwrap()))[..4].to_vec()
    };
    let found =
        answers.rows("public_function").unwrap().into_iter().map(|row| row[1].clone()).sorted().collect_vec();
    // A library's ABI spells its types otherwise than its selectors do.
    if digits.starts_with("730000") {
        assert_eq!(found.len(), functions.len(), "{name}");
    } else {
        assert_eq!(
            found,
            functions
                .iter()
                .map(|each| alloy_primitives::hex::encode_prefixed(selector(each)))
                .sorted()
                .collect_vec(),
            "{name}"
        );
    }

    let mut linked = digits.as_bytes().to_vec();
    while let Some(start) = linked.iter().position(|&digit| digit == b'_') {
        linked[start..start + 40].fill(b'7');
    }
    let (code, mut lifted, mut rng) =
        (alloy_primitives::hex::decode(linked).unwrap(), Lifted::of(&answers), Rng::with_seed(1));
    let rounds = std::env::var("EVM_CALLS").map_or(40, |count| count.parse().unwrap());
    for (function, _) in functions.iter().map(Some).chain([None]).cartesian_product(0..rounds) {
        let mut data = function.map_or(vec![7; 4], |function| {
            let words = parameters(&function["inputs"], &mut rng).0;
            [selector(function), words.iter().flat_map(U256::to_be_bytes::<32>).collect()].concat()
        });
        data.truncate(if rng.u8(..10) == 0 { rng.usize(..=data.len()) } else { usize::MAX });
        lifted.replay("contract.dispatcher", &replay::execute(&code, data, &mut rng));
    }
    [lifted.visited.len(), lifted.block_count()]
}

fn check_all(contracts: Vec<(String, &Value)>) {
    for keeps_private in [false, true] {
        let counts =
            contracts.par_iter().map(|(name, artifact)| check_lifting(name, artifact, keeps_private));
        let [run, all] = counts.reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
        println!("{} contracts: the calls ran {run} of {all} blocks", contracts.len());
        assert!(run * 4 > all);
    }
}

#[test]
fn published_contracts_are_lifted_whole_and_run_as_in_revm() {
    let all = published();
    check_all(all.iter().map(|(path, artifact)| (path.display().to_string(), artifact)).collect());
}

#[test]
fn fixtures_are_lifted_whole_and_run_as_in_revm() {
    let contracts = COMPILED.iter().flat_map(|((file, build), compiled)| {
        let listed = compiled["output"]["contracts"][format!("{file}.sol")].as_object().unwrap();
        listed.iter().map(move |(name, artifact)| (format!("{name}, {build}"), artifact))
    });
    check_all(contracts.filter(|(_, artifact)| !runtime_code(artifact).is_empty()).collect());
}

fn analyzed(compiled: &Value, options: &str) -> Folder {
    let folder = Folder::with(&[("all.json", &compiled.to_string())]);
    folder.taclog(&format!("analyze all.json {options} -o out"));
    folder
}

#[test]
fn each_check_tells_a_flawed_contract_from_its_twin_in_every_build() {
    let source = fs::read_to_string(project("tests/evm/contracts/checks.sol")).unwrap();
    let marked = source.lines().filter_map(|line| {
        Some((line.strip_prefix("contract ")?.split(' ').next()?, line.split_once("finds: ")?.1))
    });
    let expected = BTreeSet::from_iter(
        marked.flat_map(|(name, checks)| checks.split(' ').map(move |check| format!("{name} {check}"))),
    );
    assert_eq!(expected.iter().map(|line| line.split_once(' ').unwrap().1).unique().count(), 16);
    for build in BUILDS {
        let findings = analyzed(&COMPILED[&("checks", build)], "-a contracts").csv("out/finding.csv");
        let found = BTreeSet::from_iter(
            findings.iter().map(|row| format!("{} {}", row[1].split('.').next().unwrap(), row[0])),
        );
        assert_eq!(found.symmetric_difference(&expected).collect_vec(), [""; 0], "{build}");
    }
}

#[test]
fn findings_stand_at_their_source_lines() {
    for build in BUILDS {
        let compiled = &COMPILED[&("checks", build)];
        let folder = Folder::with(&[("all.json", &compiled.to_string())]);
        let printed: Value =
            serde_json::from_str(&folder.taclog("analyze all.json -a contracts --format json")).unwrap();
        let finding =
            printed["findings"].as_array().unwrap().iter().find(|each| each["check"] == "tx-origin").unwrap();
        let source = compiled["input"]["sources"]["checks.sol"]["content"].as_str().unwrap();
        assert_eq!(finding["file"], "checks.sol");
        assert_eq!(
            finding["line"],
            source.lines().position(|line| line.contains("tx.origin == owner")).unwrap() + 1,
            "{build}"
        );
    }
}

#[test]
fn a_shared_function_does_not_merge_its_callers() {
    for build in BUILDS {
        let folder =
            analyzed(&COMPILED[&("control", build)], "--only storage_store,private_function,function");
        let stores = folder
            .csv("out/storage_store.csv")
            .into_iter()
            .filter(|row| row[0].contains(".store:"))
            .map(|row| row[1..].join(" = "));
        assert_eq!(stores.sorted().collect_vec(), ["Shared:0 = i256 11", "Shared:1 = i256 22"], "{build}");
        assert!(folder.csv("out/private_function.csv").iter().any(|row| row[0] == "Shared"), "{build}");
        assert!(
            folder.csv("out/function.csv").iter().any(|row| row[0].starts_with("Recursive.private_")),
            "{build}"
        );
    }
}

#[test]
fn creation_code_gives_the_code_that_it_deploys() {
    let fixtures = BUILDS
        .map(|build| COMPILED[&("control", build)]["output"]["contracts"]["control.sol"]["Loops"].clone());
    published()
        .into_iter()
        .map(|(_, artifact)| artifact)
        .chain(fixtures)
        .collect_vec()
        .into_par_iter()
        .for_each(|artifact| {
            let creation =
                artifact["bytecode"].as_str().or(artifact["evm"]["bytecode"]["object"].as_str()).unwrap();
            let folder =
                Folder::with(&[("creation.hex", creation), ("runtime.hex", runtime_code(&artifact))]);
            let [creation, runtime] = ["creation", "runtime"]
                .map(|name| folder.taclog(&format!("show {name}.hex --function dispatcher")));
            assert_eq!(creation, runtime);
            common::assert_contains(&folder.taclog("show creation.hex --function constructor"), "codecopy");
        });
}

#[test]
fn the_example_is_what_solc_makes_of_its_source() {
    let built =
        &compile(&project("examples/bank.sol"), "NEW optimized")["output"]["contracts"]["bank.sol"]["Bank"];
    let runtime = &built["evm"]["deployedBytecode"];
    let contract = json!({ "abi": built["abi"], "bin-runtime": runtime["object"], "srcmap-runtime": runtime["sourceMap"] });
    let example: Value = serde_json::from_slice(&fs::read(project("examples/bank.json")).unwrap()).unwrap();
    assert_eq!(example, json!({ "contracts": { "bank.sol:Bank": contract }, "sourceList": ["bank.sol"] }));
}

#[test]
fn the_instruction_set_is_that_of_revm() {
    use revm_interpreter::bytecode::opcode::OpCode;
    for byte in 0..=u8::MAX {
        let Some(theirs) = OpCode::new(byte) else {
            assert!(opcode::operation(byte).is_none(), "{byte:#x} is no instruction");
            continue;
        };
        let name = theirs.as_str().to_lowercase().replace("difficulty", "prevrandao");
        let leaves_no_step = ["push", "dup", "swap", "exchange", "pop", "pc", "jump"];
        if leaves_no_step.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        let ours = opcode::operation(byte).expect(&name);
        assert_eq!(
            (ours.name, ours.operands, u8::from(ours.has_result), opcode::halts(byte)),
            (&*name, theirs.inputs().into(), theirs.outputs(), theirs.info().is_terminating())
        );
    }
}
