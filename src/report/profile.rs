//! What the rules have cost, as a table.

use std::io::{self, Write};
use std::time::Duration;

use bytesize::ByteSize;
use indicatif::HumanCount;

use super::printable;
use crate::datalog::RelationCost;
use crate::diagnostic::counted;

/// What is shipped is left out if it took less than this part of the time.
const NOTABLE: f64 = 0.01;

/// Each relation with its rules and their plans, the slowest first.
pub fn profile(
    costs: &[RelationCost],
    elapsed: Duration,
    shows_all: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let in_rules: Duration = costs.iter().map(|cost| cost.time).sum();
    let is_shown = |cost: &RelationCost, time: Duration| {
        shows_all || !cost.is_shipped || time >= in_rules.mul_f64(NOTABLE)
    };
    let figures = |time: Duration, tuples: usize, bytes: usize| {
        let tuples = HumanCount(tuples as u64).to_string();
        let bytes = ByteSize(bytes as u64).to_string();
        format!("{:>9.1} {tuples:>13} {bytes:>10}", time.as_secs_f64() * 1000.0)
    };
    writeln!(out, "{:>9} {:>13} {:>10}  relation, rules and plans", "ms", "tuples", "memory")?;
    let mut hidden = 0;
    for cost in costs {
        if !is_shown(cost, cost.time) {
            hidden += cost.rules.len();
            continue;
        }
        writeln!(out, "{}  {}", figures(cost.time, cost.tuples, cost.bytes), cost.name)?;
        for rule in &cost.rules {
            if !is_shown(cost, rule.time) {
                hidden += 1;
                continue;
            }
            let state = if rule.is_running { " (running)" } else { "" };
            writeln!(
                out,
                "{}    {}{state}",
                figures(rule.time, rule.tuples, rule.bytes),
                printable(&rule.place)
            )?;
            rule.plan.iter().try_for_each(|step| writeln!(out, "{:40}{}", "", printable(step)))?;
        }
    }
    write!(out, "{:.3} s in rules, of {:.3} s in all", in_rules.as_secs_f64(), elapsed.as_secs_f64())?;
    if hidden > 0 {
        write!(out, "; `--profile=all` adds {} that took less", counted(hidden, "shipped rule"))?;
    }
    writeln!(out)
}
