//! Runs a program in the interpreter, in each of its forms, and holds the analyses against what happens.

use std::collections::{HashMap, HashSet};

use taclog::Source;
use taclog::analysis::{Focus, SsaStyle, into_ssa};
use taclog::facts::Subject;
use taclog::frontend::Language;
use taclog::ir::Program;
use taclog::ir::interpreter::Stop;

pub const STYLES: [SsaStyle; 4] =
    [SsaStyle::Pruned, SsaStyle::SemiPruned, SsaStyle::Minimal, SsaStyle::Maximal];

pub fn lower(language: Language, text: &str) -> Program {
    language.lower(&Source::new("input", text)).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn reread(program: &Program) -> Program {
    lower(Language::Tac, &program.tac().to_string())
}

pub struct Run {
    pub printed: String,
    pub status: Result<i32, Stop>,
    /// How many constants were claimed for statements that ran.
    pub constants_met: usize,
}

/// Fails if a claimed constant is contradicted, a dead block runs, or a statement differs from its value's leader.
/// The last is only looked at without recursion, which would need a value for each frame.
pub fn checked_run(program: &Program, most_steps: u64, checks_leaders: bool) -> Run {
    let analyzer = super::analyzer(&format!(
        "statement variable constant_def constant_use def dead_block {}",
        if checks_leaders { "value_number" } else { "" }
    ));
    let answers = analyzer.run(Subject::Program(program.clone()), Focus::default()).unwrap();
    let [statements, variables, defs, dead] =
        ["statement", "variable", "def", "dead_block"].map(|name| answers.rows(name).unwrap());
    let numbered = |rows: &[Vec<String>]| {
        HashMap::<String, usize>::from_iter(rows.iter().map(|row| row[0].clone()).zip(0..))
    };
    let (statement, variable, dead, defs) = (
        numbered(&statements),
        numbered(&variables),
        HashSet::<_>::from_iter(dead.concat()),
        HashSet::<_>::from_iter(defs),
    );
    let is_dead = Vec::from_iter(statements.iter().map(|row| dead.contains(&row[1])));
    let (mut claims, mut leaders) = (vec![Vec::new(); statements.len()], Vec::from_iter(0..statements.len()));
    let still_held =
        answers.rows("constant_use").unwrap().into_iter().filter(|row| !defs.contains(&row[..2]));
    for row in answers.rows("constant_def").unwrap().into_iter().chain(still_held) {
        // Floats are only copied.
        claims[statement[&row[0]]]
            .extend(row[2].parse::<i128>().ok().map(|value| (variable[&row[1]], value)));
    }
    for row in answers.rows("value_number").unwrap().into_iter().filter(|_| checks_leaders) {
        leaders[statement[&row[0]]] = statement[&row[1]];
    }
    let (mut latest, mut has_run) = (vec![None; statements.len()], vec![false; statements.len()]);
    let (printed, status) = program.interpret(most_steps, 0, |step| {
        let at = step.statement;
        assert!(!is_dead[at], "{} runs", statements[at][0]);
        for &(variable, claimed) in &claims[at] {
            let actual = step.variable(variable).unwrap_or(0);
            // The interpreter keeps an `i1` signed.
            assert!(
                actual == claimed || (actual, claimed) == (-1, 1),
                "{} is {actual} at {}, not {claimed}",
                variables[variable][0],
                statements[at][0]
            );
        }
        (latest[at], has_run[at]) = (step.result(), true);
        assert_eq!(latest[at], latest[leaders[at]], "{} and its leader", statements[at][0]);
    });
    Run {
        printed,
        status,
        constants_met: claims
            .iter()
            .zip(has_run)
            .filter(|(_, has_run)| *has_run)
            .map(|(claims, _)| claims.len())
            .sum(),
    }
}

/// Its SSA form is strict and prints the same, and so does that without its φs. Both go through their text.
pub fn assert_forms_agree(program: &Program, style: SsaStyle, run: &Run, most_steps: u64) {
    let ssa = reread(&into_ssa(program.clone(), style).unwrap());
    super::ssa::assert_strict(ssa.clone());
    let mut plain = ssa.clone();
    plain.leave_ssa();
    assert!(!plain.tac().to_string().contains("= phi("));
    for form in [ssa, reread(&plain)] {
        let Run { printed, status, .. } = checked_run(&form, most_steps, false);
        if run.status == Err(Stop::OutOfSteps) {
            assert!(printed.starts_with(&run.printed) || run.printed.starts_with(&printed), "{}", form.tac());
        } else {
            assert_eq!((&printed, &status), (&run.printed, &run.status), "{style:?}");
        }
    }
}
