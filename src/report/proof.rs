//! An explanation as a tree. A step that is used again is drawn once, and what lies deep is drawn apart.

use std::collections::VecDeque;
use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::printable;
use super::sources::SourceFiles;
use crate::analysis::Reply;
use crate::datalog::value::{Kind, Value};
use crate::datalog::{Explanation, Reason, Step};
use crate::diagnostic::counted;
use crate::facts::Fact;
use crate::files::Project;

const DEEPEST: usize = 16;

/// Of a source line, in characters.
const MOST_SHOWN: usize = 100;

struct Drawing<'a> {
    reply: &'a Reply<'a>,
    steps: &'a [Step],
    /// For each statement that has not been named yet, its place and its line.
    statements: FxHashMap<Value, String>,
    drawn: FxHashSet<usize>,
    /// The steps that are drawn apart, with their numbers.
    deferred: VecDeque<usize>,
    numbers: FxHashMap<usize, usize>,
}

/// Draws each root, with every statement as its line of source where it is first named.
pub fn proof(
    reply: &Reply,
    explanation: &Explanation,
    project: &Project,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (steps, (drawn, deferred, numbers)) = (&explanation.steps[..], Default::default());
    let mut drawing =
        Drawing { reply, steps, statements: statements(reply, steps, project), drawn, deferred, numbers };
    explanation.roots.iter().try_for_each(|&root| drawing.draw(root, ["", ""], 0, out))?;
    while let Some(step) = drawing.deferred.pop_front() {
        write!(out, "\n[{}] ", drawing.numbers[&step])?;
        drawing.draw(step, ["", ""], 0, out)?;
    }
    match steps.iter().filter(|step| step.reason == Reason::Cut).count() {
        0 => Ok(()),
        cut => writeln!(
            out,
            "\n… marks {} not followed further. Ask why one holds, or add `--steps all`.",
            counted(cut, "tuple")
        ),
    }
}

fn symbols<'a>(reply: &'a Reply, step: &'a Step) -> impl Iterator<Item = Value> + 'a {
    let fields =
        step.atom.iter().flat_map(|(id, values)| reply.database.program.columns_of(*id).iter().zip(values));
    fields.filter(|(column, _)| column.kind == Kind::Symbol).filter_map(|(_, value)| *value)
}

fn statements(reply: &Reply, steps: &[Step], project: &Project) -> FxHashMap<Value, String> {
    let database = &reply.database;
    let mut files = SourceFiles::of(project);
    let mut lines = FxHashMap::default();
    if !reply.has_program {
        return lines;
    }
    let named: FxHashSet<Value> = steps.iter().flat_map(|step| symbols(reply, step)).collect();
    let text = |symbol| database.symbols().get(symbol);
    database.for_each(Fact::StatementText.relation(database.program), |row| {
        lines.extend(named.contains(&row[0]).then(|| (row[0], text(row[1]).to_owned())))
    });
    database.for_each(Fact::Location.relation(database.program), |row| {
        if let Some(line) = lines.get_mut(&row[0]) {
            let source = files
                .line(text(row[1]), row[2])
                .map(|source| String::from_utf8_lossy(source.trim_ascii()).replace('\t', " "));
            let shown = String::from_iter(source.as_deref().unwrap_or(line).chars().take(MOST_SHOWN));
            *line = format!("{}:{}: {shown}", text(row[1]), row[2]);
        }
    });
    lines
}

impl Drawing<'_> {
    /// The margins are those of its own line, and of the lines below it.
    fn draw(
        &mut self,
        at: usize,
        [own, below]: [&str; 2],
        depth: usize,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let step = &self.steps[at];
        let is_branch = !step.premises.is_empty();
        if is_branch && depth >= DEEPEST && !self.drawn.contains(&at) && !self.numbers.contains_key(&at) {
            self.numbers.insert(at, self.numbers.len() + 1);
            self.deferred.push_back(at);
        }
        let number = self.numbers.get(&at).filter(|_| depth > 0).map(|number| format!("see [{number}]"));
        if let Some(pointer) =
            number.or_else(|| (is_branch && !self.drawn.insert(at)).then(|| "as above".to_owned()))
        {
            let verb = if step.reason == Reason::Absent { " does not hold," } else { " " };
            return writeln!(out, "{own}{}{verb} {pointer}", printable(&step.text));
        }
        writeln!(out, "{own}{}", printable(&self.line(step)))?;
        for symbol in symbols(self.reply, step) {
            if let Some(line) = self.statements.remove(&symbol) {
                let stem = if is_branch { "│" } else { " " };
                let id = self.reply.database.symbols().get(symbol);
                writeln!(out, "{below}{stem}   {}", printable(&format!("{id} is {line}")))?;
            }
        }
        for (position, &premise) in step.premises.iter().enumerate() {
            let is_last = position + 1 == step.premises.len() && step.more == 0;
            let margins = if is_last { ["└─ ", "   "] } else { ["├─ ", "│  "] }
                .map(|margin| format!("{below}{margin}"));
            self.draw(premise, [&margins[0], &margins[1]], depth + 1, out)?;
        }
        if step.more > 0 && is_branch {
            writeln!(out, "{below}└─ and {} more", indicatif::HumanCount(step.more as u64))?;
        }
        Ok(())
    }

    fn line(&self, Step { text, reason, rule, atom, .. }: &Step) -> String {
        let rule = rule.as_deref().unwrap_or("the question");
        let is_fact = || atom.as_ref().is_some_and(|(id, _)| !self.reply.database.program.has_rules(*id));
        match reason {
            Reason::Fact => format!("{text}  fact"),
            Reason::Rule => format!("{text}  by {rule}"),
            Reason::Join => format!("{text}  joins"),
            Reason::Equivalence => format!("{text}  by equivalence, from"),
            Reason::Negation | Reason::Computed | Reason::Aggregate => text.clone(),
            Reason::Untraced => {
                format!("{text}  not followed: it has a NaN, or a number from autoinc() or debug_delta")
            }
            Reason::Absent if is_fact() => format!("{text} is not among the facts"),
            Reason::Absent => format!("{text} does not hold"),
            Reason::Fails => format!("{rule} fails at {text}"),
            Reason::False => format!("{text} is false"),
            Reason::Dropped => {
                format!("{rule} gives {text}, but a choice, lattice, subsumption or size limit drops it")
            }
            Reason::Cut => format!("{text}  …"),
        }
    }
}
