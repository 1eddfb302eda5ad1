//! `--word-size 64`. The expected values are Rust's own 64-bit arithmetic.

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use taclog::Source;
use taclog::datalog::{Database, Field, Options, Program, WordSize};

use crate::common::{Folder, assert_contains};

fn wide(rules: &str) -> Program {
    let options = Options { word_size: WordSize::Bits64, ..Options::default() };
    Program::compile_with(Source::new("rules.dl", rules), &options).unwrap()
}

/// On both sides of each boundary at which the encoding changes, and some at random.
fn numbers() -> Vec<i64> {
    let mut rng = Rng::with_seed(1);
    let edges = [0, 1 << 31, 1 << 32, -(1 << 31), i64::MAX].into_iter().flat_map(|edge| [edge - 1, edge]);
    edges.chain([i64::MIN]).chain((0..40).map(|_| rng.i64(..) >> rng.u32(..64))).sorted().dedup().collect()
}

#[test]
fn arithmetic_order_and_aggregates_have_64_bits() {
    let program = wide(
        ".decl n(a: number)
        .decl operations(a: number, b: number, both: number, product: number, quotient: number, shifted: unsigned)
        operations(a, b, a + b, a * b, a / (b bor 1), to_unsigned(a) bshr to_unsigned(b)) :- n(a), n(b), a < b.
        .decl next(a: number, b: number, total: number)
        next(a, b, total) :- n(a), b = min x : { n(x), x > a }, total = sum x : { n(x), x <= a }.
        .decl third(a: number, x: float) third(a, to_float(a) / 3.0) :- n(a).
        .output operations, next, third",
    );
    let mut database = Database::new(&program);
    let numbers = numbers();
    numbers.iter().for_each(|&number| database.insert("n", &[Field::Number64(number)]).unwrap());
    database.run().unwrap();

    let pairs = iproduct!(numbers.iter().copied(), numbers.iter().copied()).filter(|(a, b)| a < b);
    let operations = |(a, b): (i64, i64)| {
        (a, b, a.wrapping_add(b), a.wrapping_mul(b), a.wrapping_div(b | 1), (a as u64).wrapping_shr(b as u32))
    };
    let rows = database.rows_as::<(i64, i64, i64, i64, i64, u64)>("operations").unwrap();
    assert_eq!(rows, pairs.map(operations).collect_vec());
    let total = |a: i64| numbers.iter().filter(|&&x| x <= a).fold(0i64, |sum, &x| sum.wrapping_add(x));
    let next = numbers.windows(2).map(|two| (two[0], two[1], total(two[0])));
    assert_eq!(database.rows_as::<(i64, i64, i64)>("next").unwrap(), next.collect_vec());
    let thirds = numbers.iter().map(|&a| (a, a as f64 / 3.0));
    assert_eq!(database.rows_as::<(i64, f64)>("third").unwrap(), thirds.collect_vec());
}

#[test]
fn wide_values_go_through_every_kind_of_file() {
    let rows = "-9223372036854775808\t18446744073709551615\t0.10000000000000001\t[4294967296]\n\
                -1\t2147483648\t1.0000000000000001e+300\t[-5]\n7\t7\t7\tnil\n";
    let declaration = ".type Box = [n: number] .decl r(n: number, u: unsigned, f: float, b: Box)";
    for channel in
        ["IO=file, filename=\"r.txt\"", "IO=jsonfile, filename=\"r.json\"", "IO=sqlite, dbname=\"r.db\""]
    {
        let folder = Folder::with(&[
            ("r.facts", rows),
            ("write.dl", &format!("{declaration} .input r .output r({channel})")),
            ("read.dl", &format!("{declaration} .input r({channel}) .output r")),
        ]);
        folder.taclog("run write.dl --word-size 64");
        folder.taclog("run read.dl --word-size 64");
        assert_eq!(folder.read("r.csv"), rows, "{channel}");
    }
    // A file of whole numbers alone has a reader of its own.
    let rules =
        ".decl n, m(x: number) .input n .output m m(x + y) :- n(x), y = range(0x100000000, 0x100000002).";
    let folder = Folder::with(&[("n.facts", "-1\n5\n"), ("n.dl", rules)]);
    folder.taclog("run n.dl --word-size 64");
    assert_eq!(folder.read("m.csv"), "4294967295\n4294967296\n4294967301\n4294967302\n");
}

#[test]
fn what_needs_the_other_word_size_says_so() {
    let folder =
        Folder::with(&[("a.dl", ".decl a(x: unsigned) .output a\na(0x100000000)."), ("p.tac", "x = 1\n")]);
    assert_contains(&folder.refusal("run a.dl"), "--word-size 64");
    folder.taclog("check a.dl --word-size 64");
    assert_contains(&folder.refusal("analyze p.tac -r a.dl --word-size 64"), "32-bit numbers");
    assert_contains(&folder.refusal("compile a.dl --to ascent --word-size 64"), "32-bit numbers");
}
