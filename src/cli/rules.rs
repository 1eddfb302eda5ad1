//! `taclog rules`

use crate::analysis::catalog::{self, RuleFile};
use crate::{Result, report};

use super::{names, print};

#[derive(clap::Args)]
pub struct Options {
    /// The rule file to print
    #[arg(ignore_case = true, value_parser = names(catalog::all()))]
    name: Option<String>,
    /// Describe every public relation, in Markdown
    #[arg(long, conflicts_with = "name")]
    reference: bool,
    /// Print the rules of these relations and of the private ones that they need, to paste into a file of your own
    #[arg(long, value_name = "RELATION", value_delimiter = ',', conflicts_with_all = ["name", "reference"])]
    copy: Vec<String>,
}

pub fn run(Options { name, reference, copy }: Options) -> Result<()> {
    if !copy.is_empty() {
        let text = catalog::copy_of(&Vec::from_iter(copy.iter().map(|name| name.trim())))?;
        // The first line break lets this be appended to a file that does not end in one.
        return print(|out| write!(out, "\n{text}"));
    }
    if let Some(name) = name {
        let file = RuleFile::find(&name, catalog::all())?;
        return print(|out| out.write_all(file.text().as_bytes()));
    }
    let rules = catalog::compile(Vec::new(), &Default::default())?;
    print(|out| if reference { report::reference(&rules, out) } else { report::catalog(&rules, out) })
}
