//! `.input` and `.output` in each format.

use itertools::Itertools;

use crate::common::{Folder, assert_contains, files_in};

const DECLARATIONS: &str = ".type L = [s: symbol, l: L] .type T = A {} | B {s: symbol, t: T}
    .decl r, back(s: symbol, n: number, u: unsigned, f: float, l: L, t: T)\n";

fn facts(symbols: &[&str]) -> String {
    symbols
        .iter()
        .map(|s| {
            format!("r({s:?}, -2147483648, 4294967295, 0.1 / 3, [{s:?}, [\"\", nil]], $B({s:?}, $A())).\n")
        })
        .join("")
}

#[test]
fn what_is_written_reads_back_the_same() {
    let plain = ["", " x ", "\"", "a\"b\\", "\\\"", "nil", "a]b)c", "[", "é$A", "'; DROP TABLE r; --"];
    let (commas, controls) = (["a, b"], ["a\tb", "line\nbreak\r\n", "\r"]);
    let all = [&plain[..], &commas, &controls].concat();
    let formats = [
        ("", [&plain[..], &commas].concat()),
        (", compress=true, headers=true", plain.to_vec()),
        (r#", delimiter="||""#, plain.to_vec()),
        (r#", delimiter=",""#, plain[..7].to_vec()),
        (", rfc4180=true, headers=true", all.clone()),
        (r#", rfc4180=true, delimiter="\t""#, all.clone()),
        (", IO=jsonfile", all.clone()),
        (", IO=jsonfile, format=object", all.clone()),
        (", IO=sqlite, name=r", all),
    ];
    for (options, symbols) in formats {
        let (program, options) =
            (format!("{DECLARATIONS}{}", facts(&symbols)), format!("(filename=\"data\"{options})"));
        let compare = ".decl same(s: symbol) .printsize back, same\nsame(s) :- r(s, n, u, f, l, t), back(s, n, u, f, l, t).";
        let folder = Folder::with(&[
            ("write.dl", &format!("{program}.output r{options}")),
            ("read.dl", &format!("{program}.input back{options}\n{compare}")),
        ]);
        folder.taclog("run write.dl");
        assert_eq!(
            folder.taclog("run read.dl"),
            format!("back\t{0}\nsame\t{0}\n", symbols.len()),
            "{options}"
        );
    }
}

#[test]
fn what_would_corrupt_a_plain_file_is_refused() {
    for symbol in ["a\tb", "a\nb"] {
        let folder = Folder::with(&[("write.dl", &format!("{DECLARATIONS}{}.output r", facts(&[symbol])))]);
        assert_contains(&folder.refusal("run write.dl"), "rfc4180=true");
        assert_eq!(files_in(&folder.path("")).len(), 1);
    }
}

fn copying(columns: &str, options: &str, content: &str) -> Folder {
    Folder::with(&[
        ("copy.dl", &format!(".decl r({columns})\n.input r(filename=\"r.facts\"{options})\n.output r")),
        ("r.facts", content),
    ])
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let cases = [
        ("", "\u{feff}a\t1\r\n\r\n\"b\"\t2"),
        ("", "\n  \na\t 1 \t\n\"b\"\t0x2\t\n\n"),
        (", rfc4180=true, headers=true", "name,n\r\n\"a\",\"1\"\r\n\r\n\"\"\"b\"\"\",2"),
        (r#", columns="2:0""#, "1\tx\ta\ty\n2\tx\t\"b\"\ty\n"),
        (", IO=jsonfile", r#"[["a", 1], {"n": 2, "s": "\"b\""}]"#),
    ];
    for (options, content) in cases {
        let folder = copying("s: symbol, n: number", options, content);
        folder.taclog("run copy.dl");
        assert_eq!(folder.read("r.csv"), "\"b\"\t2\na\t1\n", "{content:?}");
    }
    let folder = copying("s: symbol", "", "a\n\nb\n");
    folder.taclog("run copy.dl");
    assert_eq!(folder.read("r.csv"), "\na\nb\n");
}

#[test]
fn what_does_not_fit_is_refused_with_its_place() {
    let cases = [
        ("", "a\t1\nb\n", "r.facts:2:1", "has 1 column, but 2 are expected"),
        ("", "a\t1\tmore\n", "r.facts:1:5", "has 3 columns, but 2 are expected"),
        (r#", delimiter=";""#, "a;1\nb;2;more\n", "r.facts:2:5", "has 3 columns"),
        ("", "a\t1\nb\t2147483648\n", "r.facts:2:3", "out of range"),
        ("", "name\tn\na\t1\n", "r.facts:1:6", "is not a 32-bit number"),
        ("", "a,1\n", "r.facts:1:1", r#"needs `delimiter=","`"#),
        (", rfc4180=true", "a,1\n\"b,2\nc,3\n", "r.facts:2:1", "never closed"),
        (", IO=jsonfile", "[[\"a\", 1],\n [\"b\", 1.5]]", "r.facts:2:8", "not a `number`"),
        (", IO=jsonfile", "[[\"a\", 1],\n [\"b\"", "r.facts:2:", "not a JSON list"),
        (
            ", IO=sqlite",
            "no database, but long enough to be taken for one",
            "r.facts",
            "cannot read the table `r`",
        ),
    ];
    for (options, content, place, cause) in cases {
        let message = copying("s: symbol, n: number", options, content).refusal("run copy.dl");
        [place, cause].iter().for_each(|part| assert_contains(&message, part));
    }
}

#[test]
fn a_record_may_nest_to_any_depth() {
    let deep = format!("{}nil{}\n", "[1, ".repeat(200_000), "]".repeat(200_000));
    let folder = Folder::with(&[
        ("deep.dl", ".type L = [n: number, l: L] .decl r(l: L) input output"),
        ("r.facts", &deep),
    ]);
    folder.taclog("run deep.dl");
    assert!(folder.read("r.csv") == deep);
}

#[test]
fn standard_input_and_output() {
    let folder = Folder::with(&[
        ("pipe.dl", ".decl r(n: number) .input r(IO=stdin) .output r(IO=stdout) .output r(IO=json)"),
        ("typed", "2\n1\n"),
    ]);
    let output = folder
        .command("taclog", "run pipe.dl")
        .stdin(std::fs::File::open(folder.path("typed")).unwrap())
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        "---------------\nr\n===============\n1\n2\n===============\n[[1],\n[2]]\n"
    );
}

#[test]
fn a_database_keeps_its_other_tables_and_is_untouched_by_a_failure() {
    let database = r#"(IO=sqlite, dbname="all.db")"#;
    let reading = format!(".decl a, b(s: symbol) .input a{database} b(cat(s, \"\\t\")) :- a(s).");
    let folder = Folder::with(&[
        ("first.dl", &format!(".decl a(s: symbol) a(\"x\"). .output a{database}")),
        ("failing.dl", &format!("{reading} .output b{database} .output b(IO=stdout)")),
        ("over.dl", &format!("{reading} .output a{database}")),
        ("second.dl", &format!("{reading} .output b{database}")),
        ("count.dl", &format!(".decl a, b(s: symbol) .input a, b{database} .printsize a, b")),
    ]);
    folder.taclog("run first.dl");
    folder.refusal("run failing.dl");
    assert_contains(&folder.refusal("run over.dl"), "would replace an input");
    assert_contains(&folder.refusal("run count.dl"), "no such table: b");
    folder.taclog("run second.dl");
    assert_eq!(folder.taclog("run count.dl"), "a\t1\nb\t1\n");
}

#[test]
fn a_quote_within_a_field_is_text_in_every_row() {
    let rules = ".decl r(a: symbol, b: symbol) .input r(rfc4180=true) .output r";
    for end in ["", "\n", "\r\n"] {
        let folder =
            Folder::with(&[("a.dl", rules), ("r.facts", &format!("5\" disk,x\n\"a,b\",7\" disk{end}"))]);
        folder.taclog("run a.dl");
        assert_eq!(folder.read("r.csv"), "5\" disk\tx\na,b\t7\" disk\n");
        folder.write("r.facts", format!("a,b\n5\" disk,\"open{end}"));
        assert_contains(&folder.refusal("run a.dl"), "never closed");
    }
}

/// Soufflé stores the bits of each value as a signed integer, in a table behind a view.
#[test]
fn a_database_of_souffles_is_read_by_its_encoding() {
    let narrow = [(-2.5f32).to_bits().cast_signed(), 4_000_000_000u32.cast_signed()].map(i64::from);
    let wide = [(-2.5f64).to_bits().cast_signed(), 4_000_000_000];
    for [float, unsigned] in [narrow, wide] {
        let folder = Folder::with(&[
            ("a.dl", ".decl r(f: float, u: unsigned, n: number, s: symbol) .input r(IO=sqlite) .output r"),
            (
                "b.dl",
                ".type R = [n: number] .decl r(f: float, u: unsigned, n: R, s: symbol) .input r(IO=sqlite) .output r",
            ),
        ]);
        let tables = format!(
            "CREATE TABLE _r ('0' INTEGER, '1' INTEGER, '2' INTEGER, '3' INTEGER);
             CREATE TABLE __SymbolTable (id INTEGER PRIMARY KEY, symbol TEXT UNIQUE);
             CREATE VIEW r AS SELECT _r.'0', _r.'1', _r.'2', symbol FROM _r, __SymbolTable WHERE _r.'3' = id;
             INSERT INTO __SymbolTable VALUES (1, 'text');
             INSERT INTO _r VALUES ({float}, {unsigned}, -7, 1);"
        );
        rusqlite::Connection::open(folder.path("r.sqlite")).unwrap().execute_batch(&tables).unwrap();
        folder.taclog("run a.dl");
        assert_eq!(folder.read("r.csv"), "-2.5\t4000000000\t-7\ttext\n");
        assert_contains(&folder.refusal("run b.dl"), "only its own number for the record");
    }
}
