//! Turns the names of a rule file into Rust identifiers that are valid, distinct, and not keywords.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use rustc_hash::FxHashSet;

/// Rust's keywords, those of the two macros, and what they and the generated code declare or use.
const TAKEN: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen \
    if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try type typeof \
    unsafe unsized use virtual where while yield \
    agg lattice relation scc_times scc_iters update_time_nanos update_indices_duration before_rule before_rule_var \
    Self Box Clone Copy Crepe Debug Default Directives Dual Eq Err ExitCode Extend File Float From Hash Inputs Into IntoIterator \
    Iterator LazyLock None Ok Option Ord Outputs PartialEq Result Rules Some String Symbol Table Tables Vec DIRECTIVES";

#[derive(Clone, Copy)]
pub enum Case {
    Snake,
    Camel,
    Shouty,
}

/// Names differ even in lower case, which crepe makes of them.
#[derive(Clone, Default)]
pub struct Names(FxHashSet<String>);

impl Names {
    pub fn fresh(&mut self, written: &str, case: Case) -> String {
        let plain: String = written
            .chars()
            .map(|each| if each.is_ascii_alphanumeric() { each } else { '_' })
            .take(60)
            .collect();
        // Ascent names its indexes so.
        let plain = plain.to_snake_case().replace("_indices", "_index");
        let plain = if plain.starts_with(char::is_alphabetic) { plain } else { format!("x_{plain}") };
        let (base, joint) = match case {
            Case::Snake => (plain.to_snake_case(), "_"),
            Case::Camel => (plain.to_upper_camel_case(), ""),
            Case::Shouty => (plain.to_shouty_snake_case(), "_"),
        };
        let is_taken = |name: &String| {
            TAKEN.split_whitespace().any(|taken| taken == name || taken == name.to_lowercase())
        };
        let mut candidates = [base.clone(), format!("{base}_")]
            .into_iter()
            .chain((2..).map(|number| format!("{base}{joint}{number}")));
        candidates
            .find(|name| !is_taken(name) && self.0.insert(name.to_lowercase()))
            .expect("numbers do not run out")
    }
}
