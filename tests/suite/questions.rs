//! `query`, its prompt, and `why`. `engine::proofs` checks proofs of random programs.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::common::{Folder, assert_contains};

const PROGRAM: &str = "func f(n) {\n  x = 0\nL: x = x + n\n  if x < 9 goto L\n  return x\n}\n";

const RULES: &str = r#".decl edge(a: symbol, b: symbol, cost: number)
.input edge
.decl best(to: symbol, cost: number min)
best("a", 0).
best(y, c + w) :- best(x, c), edge(x, y, w).
.decl same(a: symbol, b: symbol) eqrel
same(x, y) :- edge(x, y, w), w < 3.
.decl sink(node: symbol, incoming: number)
sink(y, n) :- edge(_, y, _), !edge(y, _, _), n = count : edge(_, y, _).
"#;

fn folder() -> Folder {
    Folder::with(&[("p.tac", PROGRAM), ("g.dl", RULES), ("edge.facts", "a\tb\t1\nb\tc\t2\na\tc\t7\n")])
}

/// The messages, and then the output.
fn ask(folder: &Folder, command: &str, question: &str) -> String {
    let output = folder.command("taclog", command).args(["-e", question]).output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(output.status.success(), !text.starts_with("error"), "{text}");
    text
}

#[test]
fn a_question_gives_the_values_of_its_named_variables() {
    let folder = folder();
    for (command, question, expected) in [
        ("query p.tac", r#"live_in(b, v), variable(v, _, "x")"#, "b     v\nf/L   f%x\nf/B2  f%x\n2 rows\n"),
        ("query p.tac", r#"phi("f/L", "f%x")."#, "yes\n"),
        ("query g.dl --format csv", "best", "to,cost\na,0\nb,1\nc,3\n"),
        ("query g.dl --format csv", "edge(x, _y, 7); best(x, c), c = 1", "x\na\nb\n"),
        ("query g.dl --format csv", "n = max w : edge(_, _, w)", "n\n7\n"),
        ("query g.dl", "best(x, _), edge(x, x, _)", "note: `edge(x, x, _)` matches nothing\n0 rows\n"),
    ] {
        assert_eq!(ask(&folder, command, question), expected, "{question}");
    }
    assert_contains(
        &ask(&folder, "query p.tac", r#"live_in("L", v)"#),
        r#"no block has the id "L"; did you mean "f/L"?"#,
    );
    assert_contains(&ask(&folder, "query p.tac", "live_inn(b, v)"), "did you mean `live_in`?");
    assert_contains(&ask(&folder, "query p.tac", "!edge(a, _)"), "`a` is unbound");
    assert_contains(&ask(&folder, "query p.tac", "edge(a, b) :- exit(a, b)."), "-e:1:12");
}

#[test]
fn a_proof_goes_through_lattices_equivalences_negations_and_aggregates() {
    let folder = folder();
    let why = |question| ask(&folder, "why g.dl", question);
    let best = r#"best("c", 3)  by g.dl:5
├─ best("b", 1)  by g.dl:5
│  ├─ best("a", 0)  fact
│  ├─ edge("a", "b", 1)  fact
│  └─ 1 = 0 + 1
├─ edge("b", "c", 2)  fact
└─ 3 = 1 + 2
"#;
    assert_eq!(why(r#"best("c", _)"#), best);
    let sink = r#"sink("c", 2)  by g.dl:9
├─ edge("a", "c", 7)  fact
├─ !edge("c", _, _)
└─ 2 = count : { edge(_, "c", _) }
   ├─ edge("a", "c", 7)  fact
   └─ edge("b", "c", 2)  fact
"#;
    assert_eq!(why("sink(_, _)"), sink);
    let steps = Vec::from_iter(
        why(r#"same("c", "a")"#).lines().filter(|line| line.contains("same(")).map(str::to_owned),
    );
    assert_eq!(
        steps,
        [
            r#"same("c", "a")  by equivalence, from"#,
            r#"├─ same("b", "c")  by g.dl:7"#,
            r#"└─ same("a", "b")  by g.dl:7"#
        ]
    );
}

#[test]
fn a_tuple_that_does_not_hold_gets_the_literal_that_fails() {
    let folder = folder();
    let why = |question| ask(&folder, "why g.dl", question);
    let blocked = "sink(\"b\", 1) does not hold\n└─ g.dl:9 fails at !edge(\"b\", _, _)\n   └─ edge(\"b\", \"c\", 2)  fact\n";
    assert_eq!(why(r#"sink("b", 1)"#), blocked);
    assert_contains(&why(r#"sink("a", 0)"#), r#"edge(_, "a", _) is not among the facts"#);
    assert_contains(&why(r#"sink("c", 5)"#), "fails at 5 = count : { edge(_, \"c\", _) }\n   └─ 2 = count");
    assert_contains(&why(r#"best("c", 7)"#), r#"g.dl:5 gives best("c", 7), but"#);
}

#[test]
fn a_proof_about_a_program_shows_source_lines_and_can_be_cut_short() {
    let folder = folder();
    folder.write("own.dl", ".decl carried(var: Var)\ncarried(v) :- phi(_, v).");
    let whole = ask(&folder, "why p.tac -r own.dl", "carried(_)");
    assert!(
        whole.starts_with(
            "carried(\"f%x\")  by own.dl:2\n└─ phi(\"f/L\", \"f%x\")  by rules/dataflow/phi.dl:"
        ),
        "{whole}"
    );
    assert_contains(&whole, "f:2 is p.tac:3: L: x = x + n");
    assert_eq!(ask(&folder, "why p.tac -r own.dl -j1", "carried(_)"), whole);
    assert!(!whole.contains('…'));
    assert_contains(&ask(&folder, "why p.tac -r own.dl --steps 2", "carried(_)"), "--steps all");
}

#[test]
fn a_long_proof_is_drawn_in_pieces_of_bounded_depth() {
    let length = crate::common::cases(20000);
    let rules = format!(".decl n(x: number)\nn(0).\nn(x + 1) :- n(x), x < {length}.");
    let proof = ask(&Folder::with(&[("n.dl", &rules)]), "why n.dl --steps all", &format!("n({length})"));
    assert_eq!(proof.matches("by n.dl:3").count() as u64, length);
    assert!(proof.lines().all(|line| line.chars().count() < 100));
}

#[test]
fn the_prompt_takes_rules_and_keeps_what_a_reload_does_not_change() {
    let folder = folder();
    // The profile shows which rules have run.
    folder.write("own.dl", ".decl merged(var: Var)\nmerged(v) :- phi(_, v).");
    let (output, input) = std::io::pipe().unwrap();
    let mut command = folder.command("taclog", "query p.tac -r own.dl --format csv --profile=all");
    let mut child =
        command.stdin(Stdio::piped()).stdout(input.try_clone().unwrap()).stderr(input).spawn().unwrap();
    drop(command);
    let (mut keys, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(output).lines().map(Result::unwrap));
    let mut say = |typed: &str| {
        writeln!(keys, "{typed}\nend = 0").unwrap();
        itertools::join(lines.by_ref().take_while(|line| line != "end").map(|line| line + "\n"), "")
    };
    let first = say("merged");
    assert!(first.contains("  idom\n") && first.contains("var\nf%x\n"), "{first}");

    folder.write("own.dl", ".decl merged(var: Var)\nmerged(v) :- phi_maximal(_, v), !phi(_, v).");
    let second = say(":reload\nmerged");
    assert!(!second.contains("  idom\n") && second.contains("var\nf%n\n"), "{second}");
    let added = say(
        ".decl named(name: symbol)\nnamed(n) :-\n  merged(v), variable(v, _, n).\nnamed(\"more\").\nnamed(n).",
    );
    assert!(!added.contains("own.dl:2") && added.contains("n\nmore\nn\n"), "{added}");
    assert_contains(&say(":undo\n:why named(\"more\")"), r#"named("more") does not hold"#);
    assert_contains(&say("named(1)."), "error");

    folder.write("p.tac", PROGRAM.replace("(n)", "(n, other)"));
    assert_contains(&say(":reload\nnamed"), "name\nn\nother\n");
    drop(keys);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn what_cannot_be_followed_says_so() {
    let rules = ".decl n(x: number) .decl g(x: float) .decl f(x: float, y: float)\nn(autoinc()) :- g(_).\ng(0). f(x, y) :- g(z), y = z / z, x = y.";
    let folder = Folder::with(&[("p.dl", rules)]);
    ["n", "f"].iter().for_each(|name| assert_contains(&ask(&folder, "why p.dl", name), "not followed"));
}
