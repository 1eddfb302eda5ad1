//! Corpora for `taclog batch`, and checks of what it writes.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use taclog::analysis::{Analyzer, Focus, Request};
use taclog::facts::Subject;

use super::{Folder, contents};

pub const ANALYSES: &str = "-a liveness,phi";

/// A different one for each seed.
pub fn program(seed: u64, lines: usize) -> String {
    let rng = &mut Rng::with_seed(seed);
    let line = |at| match [rng.usize(..4), rng.usize(..4), rng.usize(..4), rng.usize(..lines)] {
        [0, a, b, target] => format!("L{at}: if v{a} < v{b} goto L{target}\n"),
        [a, b, c, _] => format!("L{at}: v{a} = v{b} + v{c}\n"),
    };
    format!("v0 = {seed}\n{}return v1\n", (0..lines).map(line).collect::<String>())
}

/// Gives their names.
pub fn generated(folder: &Folder, count: u64, lines: usize) -> Vec<String> {
    let write = |seed| {
        let name = format!("corpus/{}/p{}.tac", seed % 7, seed / 7);
        folder.write(&name, program(seed, lines));
        name
    };
    (0..count).map(write).collect()
}

/// Generated programs, among them some of the same name, and all that a real corpus has besides. Gives each
/// input's status.
#[cfg(unix)]
pub fn mixed(folder: &Folder, count: u64) -> BTreeMap<String, &'static str> {
    let mut expected = BTreeMap::from_iter(generated(folder, count, 10).into_iter().map(|name| (name, "ok")));
    let odd = [
        ("with space.tac", program(1, 10), "ok"),
        ("\"quoted\", it's.tac", program(2, 12), "ok"),
        ("line\nbreak.TAC", program(3, 12), "ok"),
        ("large.tac", program(4, 3000), "ok"),
        ("broken.tac", "x = 1\ny = = 2\n".into(), "error"),
        ("broken\ntoo.tac", "x = 1\ny = = 2\n".into(), "error"),
        ("cut.ll", "define void @f() {\n".into(), "error"),
        ("empty.tac", String::new(), "error"),
        ("huge.ll", String::new(), "error"),
    ];
    for (name, text, status) in odd {
        folder.write(&format!("corpus/{name}"), text);
        expected.insert(format!("corpus/{name}"), status);
    }
    fs::File::create(folder.path("corpus/huge.ll")).unwrap().set_len(3 << 30).unwrap();
    folder.write("corpus/README", "of no known kind");
    for (target, link) in [("..", "corpus/0/loop"), ("itself.tac", "corpus/itself.tac")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    expected.insert("corpus/itself.tac".into(), "error");
    expected
}

pub fn statuses(folder: &Folder, output: &str) -> BTreeMap<String, String> {
    folder
        .csv(&format!("{output}/summary.csv"))
        .into_iter()
        .map(|row| (row[0].clone(), row[1].clone()))
        .collect()
}

/// Runs a batch, and compares it with the analysis of each input alone.
pub fn assert_batch_is_right(folder: &Folder, expected: &BTreeMap<String, &str>) {
    let (_, said) = folder.tool("taclog", &format!("batch corpus {ANALYSES} -o out"));
    super::assert_contains(&said, "skipped 2 files");
    itertools::assert_equal(
        statuses(folder, "out"),
        expected.iter().map(|(name, &status)| (name.clone(), status.to_owned())),
    );

    let analyzer =
        Analyzer::new(Request { analyses: vec!["liveness".into(), "phi".into()], ..Request::default() })
            .unwrap();
    let mut tables = ["live_in", "live_out", "phi", "phi_minimal"]
        .map(|name| (name, folder.csv(&format!("out/{name}.csv")).into_iter()));
    for row in folder.csv("out/summary.csv") {
        let answers = Subject::read(&[folder.path(&row[0])], &Default::default())
            .and_then(|subject| analyzer.run(subject, Focus::default()));
        assert_eq!(answers.is_ok(), row[1] == "ok", "{row:?}");
        assert_eq!(row[4].starts_with(&row[0]), row[1] != "ok", "{row:?}");
        let Ok(answers) = answers else { continue };
        assert_eq!(row[5], answers.rows("live_in").unwrap().len().to_string());
        for (name, merged) in &mut tables {
            answers
                .rows(name)
                .unwrap()
                .into_iter()
                .for_each(|own| assert_eq!(merged.next().unwrap(), [&row[..1], &own].concat()));
        }
    }
    assert!(tables.iter_mut().all(|(_, merged)| merged.next().is_none()));
}

/// But for the summary, whose times differ.
pub fn assert_same_relations(folder: &Folder, outputs: [&str; 2]) {
    let [left, right] = outputs.map(|output| {
        let mut files = contents(&folder.path(output));
        files.remove("summary.csv").unwrap();
        (files, statuses(folder, output))
    });
    assert!(!left.0.is_empty() && left == right, "{outputs:?} differ");
}

/// How many results are saved.
pub fn saved(folder: &Folder, output: &str) -> usize {
    let groups = fs::read_dir(folder.path(&format!("{output}/.batch/results"))).into_iter().flatten();
    groups.map(|group| fs::read_dir(group.unwrap().path()).unwrap().count()).sum()
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "it never came to pass");
        std::thread::sleep(std::time::Duration::from_millis(3));
    }
}
