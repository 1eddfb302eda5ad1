//! Mutated inputs for each reader. None may panic, and every refusal must name a place. `FUZZ_ROUNDS`
//! makes the runs longer.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use taclog::Source;
use taclog::analysis::{Focus, Request, why};
use taclog::datalog::Program;
use taclog::facts::Subject;
use taclog::frontend::Language;

use crate::common::{Folder, analyzer, files_in, project};

const SPLINTERS: [&str; 24] = [
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    "\"",
    "\\",
    "\n",
    "\r",
    ":",
    ".",
    "-",
    "!",
    "*",
    "é",
    "\0",
    "_",
    "0",
    "0x",
    "4294967296",
    "99999999999999999999",
    "",
];

fn mutate(text: &str, rng: &mut Rng) -> String {
    let mut pieces: Vec<&str> = text
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.floor_char_boundary(piece.len() - 1))))
        .collect();
    pieces.retain(|piece| !piece.is_empty());
    for _ in 0..rng.usize(1..4) {
        let (at, other) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        match rng.u8(..12) {
            0 => pieces.truncate(at + 1),
            1 | 2 => pieces[at] = "",
            3 | 4 => pieces.insert(at, rng.choice(SPLINTERS).unwrap()),
            5 | 6 => pieces[at] = rng.choice(SPLINTERS).unwrap(),
            7 => {
                _ = pieces
                    .splice(at..at, pieces[other..].iter().copied().take(rng.usize(..20)).collect::<Vec<_>>())
            }
            _ => pieces[at] = pieces[other],
        }
    }
    pieces.concat()
}

fn fuzz(samples: &[String], rounds: u64, read: impl Fn(usize, &str) -> taclog::Result<()>) {
    let rounds =
        std::env::var("FUZZ_ROUNDS").map_or(crate::common::cases(rounds), |rounds| rounds.parse().unwrap());
    let mut accepted = 0;
    for seed in 0..rounds {
        let sample = seed as usize % samples.len();
        let text = mutate(&samples[sample], &mut Rng::with_seed(seed));
        match catch_unwind(AssertUnwindSafe(|| read(sample, &text))) {
            Ok(Ok(())) => accepted += 1,
            Ok(Err(error)) => assert!(error.to_string().contains("-->"), "seed {seed}: {error}"),
            Err(_) => panic!("seed {seed} panics on:\n{text}"),
        }
    }
    assert!(0 < accepted && accepted < rounds);
}

fn samples(folders: &[&str], extension: &str) -> Vec<String> {
    let files = folders.iter().flat_map(|folder| files_in(&project(folder)));
    files
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

fn fuzz_frontend(language: Language, extension: &str) {
    let analyzer = analyzer("statement_text operand constant def_use phi");
    fuzz(&samples(&["examples", "tests/programs"], extension), 4000, |_, text| {
        let program = language.lower(&Source::new("input", text))?;
        let printed = program.tac().to_string();
        if let Err(error) = Language::Tac.lower(&Source::new("printed", &printed)) {
            assert!(printed.is_empty() || language != Language::Tac, "{error}");
        }
        analyzer.run(Subject::Program(program), Focus::default()).map(drop)
    });
}

#[test]
fn tac_text() {
    fuzz_frontend(Language::Tac, "tac");
}

#[test]
fn llvm_ir() {
    fuzz_frontend(Language::Llvm, "ll");
}

#[test]
fn rules() {
    fuzz(&samples(&["tests/programs"], "dl"), 6000, |_, text| {
        Program::compile(Source::new("rules.dl", text)).map(drop)
    });
}

#[test]
fn fact_folders() {
    let folder = Folder::new();
    folder.write("program.tac", fs::read(project("tests/programs/notations.tac")).unwrap());
    folder.taclog("facts program.tac -o facts");
    let names = ["statement", "edge", "constant", "block"].map(|name| format!("facts/{name}.csv"));
    let (originals, analyzer) = (names.each_ref().map(|name| folder.read(name)), analyzer("phi"));
    fuzz(&originals, 500, |sample, text| {
        folder.write(&names[sample], text);
        let outcome = analyzer.run(Subject::Folder(folder.path("facts")), Focus::default()).map(drop);
        folder.write(&names[sample], &originals[sample]);
        outcome
    });
}

#[test]
fn fact_files() {
    let options =
        ["", r#"(delimiter=",")"#, "(rfc4180=true)", "(IO=jsonfile)", "(IO=jsonfile, format=object)"];
    let declarations = ".type L = [s: symbol, l: L] .type T = A {} | B {f: float, t: T}\n.decl r(s: symbol, l: L, t: T, u: unsigned)\n.printsize r";
    let (folder, facts) =
        (Folder::new(), r#"r("a b", ["x", ["y]", nil]], $B(1.5, $B(2, $A())), 7). r("c", nil, $A(), 0)."#);
    let written = options.map(|options| {
        folder.write("write.dl", format!("{declarations}\n{facts}\n.output r{options}"));
        folder.taclog("run write.dl");
        folder.read(if options.contains("json") { "r.json" } else { "r.csv" })
    });
    let readers = options.map(|options| {
        Program::compile(Source::new("read.dl", format!("{declarations}\n.input r{options}"))).unwrap()
    });
    fuzz(&written, 3000, |sample, text| {
        folder.write(if options[sample].contains("json") { "r.json" } else { "r.facts" }, text);
        taclog::datalog::Database::new(&readers[sample]).read_inputs(&folder.path(""))
    });
}

#[test]
fn questions_and_their_explanations() {
    let rules = ".type P = [n: number, s: symbol]
        .decl e, path(a: number, b: number) .decl tag(p: P) .decl low(a: number, b: number min)
        e(1, 2). e(2, 3). e(3, 0). tag([a, \"x\"]) :- e(a, _). low(a, b) :- path(a, b).
        path(a, b) :- e(a, b). path(a, c) :- path(a, b), path(b, c), a != c.";
    let questions = [
        "path(1, x), !e(x, 1), tag([x, s]), n = count : { path(_, y), y < x }",
        "(low(a, 0); e(a, a + 1)), m = min b : e(a, b), 6 / m > 1, cat(\"a\", \"b\") = t.",
        "path(3, 1), x = range(0, 3), !(e(x, _), x > 1), tag(p), p != nil",
    ];
    fuzz(&questions.map(str::to_owned), 3000, |_, text| {
        let request = Request { rule_files: vec![Source::new("rules.dl", rules)], ..Request::default() };
        why(None, request, Source::new("question", text), 1000).map(drop)
    });
}
