//! EVM bytecode as people have it, and bytecode that no compiler wrote.

use std::fs;

use alloy_primitives::hex;
use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};
use taclog::frontend::Language;

use crate::common::{Folder, analyze, analyzer, assert_contains, project};
use crate::replay::{self, Lifted, likely_word};

fn bank() -> Value {
    serde_json::from_slice::<Value>(&fs::read(project("examples/bank.json")).unwrap()).unwrap()["contracts"]["bank.sol:Bank"].take()
}

fn digits() -> String {
    bank()["bin-runtime"].as_str().unwrap().to_owned()
}

#[test]
fn every_way_of_saving_the_code_gives_one_program() {
    let (digits, folder) = (digits(), Folder::new());
    let wrapped = digits.as_bytes().chunks(64).map(|line| str::from_utf8(line).unwrap()).join("\r\n");
    // It copies the code behind it to memory, and returns that.
    let creation = format!("61{:04x}80600a5f395ff3{digits}", digits.len() / 2);
    let variants = [
        ("a.hex", format!("\u{feff}0X{}\n\n", digits.to_uppercase())),
        ("b.HEX", wrapped),
        (
            "c.bin",
            format!(
                "\n======= bank.sol:Bank =======\nBinary of the runtime part:\n{digits}\n\n// $0$ -> Library\n"
            ),
        ),
        ("d.hex", format!("\"0x{digits}\"")),
        ("e.json", json!({ "jsonrpc": "2.0", "result": format!("0x{digits}") }).to_string()),
        ("f.json", json!({ "bytecode": "0x00", "deployedBytecode": format!("0x{digits}") }).to_string()),
        ("g.json", json!({ "deployedBytecode": { "object": format!("0x{digits}") } }).to_string()),
        (
            "deep.json",
            format!(r#"{{"ast": {}{}, "bytecode": "{digits}"}}"#, "[".repeat(1000), "]".repeat(1000)),
        ),
        ("h.json", json!({ "evm": { "bytecode": { "object": creation } } }).to_string()),
    ];
    folder.write("clean.hex", &digits);
    let expected = folder.taclog("show clean.hex");
    for (name, text) in variants {
        folder.write(name, text);
        let printed = folder.taclog(&format!("show {name}"));
        assert!(printed.ends_with(&expected[expected.find("\nfunc").unwrap()..]), "{name}");
    }
    crate::common::assert_reads_back(&folder, "clean.hex");
    assert_contains(&folder.taclog("show clean.hex a.hex"), "func @contract_2.dispatcher");
}

#[test]
fn the_artifact_of_one_contract_has_lines_and_names() {
    let bank = bank();
    let code = json!({ "object": bank["bin-runtime"], "sourceMap": bank["srcmap-runtime"] });
    let metadata = json!({ "settings": { "compilationTarget": { "src/Bank.sol": "Bank" } } });
    let artifact =
        json!({ "abi": bank["abi"], "deployedBytecode": code, "metadata": metadata, "id": 0 }).to_string();
    let source = fs::read_to_string(project("examples/bank.sol")).unwrap();
    let folder = Folder::with(&[("app/out/Bank.sol/Bank.json", &artifact), ("app/src/Bank.sol", &source)]);
    let line = source.lines().position(|line| line.contains(".call{")).unwrap() + 1;
    assert_contains(
        &folder.taclog("analyze app/out/Bank.sol/Bank.json -a contracts --function withdraw"),
        &format!("app/src/Bank.sol:{line}:"),
    );
}

#[test]
fn what_is_no_code_is_refused_with_its_place() {
    let cases = [
        ("a.hex", "6001\n60zz", "a.hex:2:3", "'z' is no hexadecimal digit"),
        ("a.hex", "60016", "a.hex:1:5", "half a byte"),
        ("a.hex", "0x6001\n0x6002", "a.hex:2:1", "a second piece of code"),
        ("a.hex", "0x", "a.hex:1:1", "no code"),
        ("a.hex", "ef0100aa", "a.hex:1:1", "only delegates"),
        ("a.hex", &"00".repeat((1 << 20) + 1), "a.hex:1:", "limit of 1 MiB"),
        ("a.json", "{\n\"bytecode\": \"60xx\"}", "a.json:2:16", "no hexadecimal digit"),
        ("a.json", "{\n\"bytecode\": ", "a.json:2:", "not valid JSON"),
        ("a.json", "{\"name\": \"app\"}", "a.json:1:1", "no bytecode"),
        ("a.json", "{\"bytecode\": \"0x\"}", "a.json:1:1", "an interface"),
        ("a.sol", "contract A {}", "a.sol", "solc --combined-json"),
    ];
    for (name, text, place, cause) in cases {
        let message = Folder::with(&[(name, text)]).refusal(&format!("analyze {name}"));
        [place, cause].into_iter().for_each(|part| assert_contains(&message, part));
    }
}

#[test]
fn a_jump_to_what_the_call_gives_is_counted_and_its_targets_are_analyzed() {
    // CALLDATALOAD(0) JUMP, and then JUMPDEST SELFDESTRUCT(CALLER).
    let printed = Folder::with(&[("a.hex", "5f35565b33ff")]).taclog("analyze a.hex -a contracts");
    ["1 unmodelled (jump: 1)", "[reachable-selfdestruct]"]
        .into_iter()
        .for_each(|part| assert_contains(&printed, part));
}

/// Pieces that mostly keep the stack in order, and jump among each other.
fn random_program(rng: &mut Rng) -> Vec<u8> {
    const PIECE: usize = 40;
    let (count, mut code) = (rng.usize(2..8), [[0x60, 0x00, 0x35]; 4].concat());
    code.extend([0x80; 28]);
    for _ in 0..count {
        let (mut piece, label) =
            (vec![0x5b], |rng: &mut Rng| [0x61, 0, (PIECE * rng.usize(1..=count.min(6))) as u8]);
        match rng.u8(..8) {
            0 | 1 => piece.extend([0x7f].into_iter().chain(likely_word(rng).to_be_bytes::<32>()).chain([
                0x60,
                rng.u8(..40),
                rng.u8(0x01..=0x1e),
                0x01,
            ])),
            2 => piece.extend(label(rng).into_iter().chain(label(rng)).chain([0x56])),
            3 => piece.extend([0x90, 0x56]),
            4 => piece.extend([
                0x5f,
                0x60,
                rng.u8(..3),
                0x81 + rng.u8(..3),
                rng.u8(0x01..=0x1e),
                0x55,
                rng.u8(0xe6..=0xe8),
                rng.u8(128..143),
            ]),
            _ => piece.extend(
                [0x81, rng.u8(0x01..=0x1e), rng.u8(0x90..0x94), 0x80, 0x54, 0x15]
                    .into_iter()
                    .chain(label(rng))
                    .chain([0x57]),
            ),
        }
        piece.resize(PIECE, 0x5b);
        code.extend(piece);
    }
    code
}

/// `FUZZ_ROUNDS` sets how many are tried.
#[test]
fn random_and_damaged_code_runs_as_in_revm() {
    let (analyzer, bank) =
        (analyzer(&format!("{} finding", replay::RELATIONS)), hex::decode(digits()).unwrap());
    let mut blocks_run = 0;
    for seed in
        0..std::env::var("FUZZ_ROUNDS").map_or(crate::common::cases(120), |rounds| rounds.parse().unwrap())
    {
        let (mut rng, mut code) = (Rng::with_seed(seed), bank.clone());
        match seed % 8 {
            0 => code = std::iter::once(0x5f).chain((0..rng.usize(..200)).map(|_| rng.u8(..))).collect(),
            1 => code.truncate(rng.usize(1..bank.len())),
            2 | 3 => (0..3).for_each(|_| code[rng.usize(1..bank.len())] = rng.u8(..)),
            _ => code = random_program(&mut rng),
        }
        println!("seed {seed}: {}", hex::encode(&code));
        let mut lifted = Lifted::of(&analyze(&analyzer, Language::Evm, &hex::encode(&code)));
        for selector in ["d0e30db0", "3ccfd60b", "00000000", ""] {
            let data = [hex::decode(selector).unwrap(), likely_word(&mut rng).to_be_bytes_vec()].concat();
            lifted.replay("contract.dispatcher", &replay::execute(&code, data, &mut rng));
        }
        blocks_run += lifted.visited.len();
        assert!(lifted.block_count() > 0);
    }
    assert!(blocks_run as u64 > crate::common::cases(300));
}
