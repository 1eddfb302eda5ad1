//! What `query` and `why` share: their inputs, and the way from a question to its reply.

use std::path::PathBuf;

use crate::analysis::{Inquiry, Question, Reply, Request};
use crate::datalog::Keeping;
use crate::{Result, Source};

use super::inputs::Inputs;
use super::request::RuleFiles;
use super::watch::{Limits, Profiling, watch};

/// What is wanted of a question.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Its rows, with a note if there are none. It can name only public relations.
    Rows,
    /// A proof, which can be of any relation.
    Proof,
}

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.help("The files of one program, a folder that `taclog facts` wrote, or a plain Datalog program (.dl)")))]
pub struct Asked {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub files: RuleFiles,
    #[command(flatten)]
    profiling: Profiling,
    #[command(flatten)]
    limits: Limits,
}

impl Asked {
    /// The inputs, if they are rules.
    fn plain(&self) -> &[PathBuf] {
        let is_rules = |path: &&PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("dl"));
        match self.inputs.paths.iter().filter(is_rules).count() {
            0 => &[],
            count if count == self.inputs.paths.len() => &self.inputs.paths,
            _ => super::misused("rules about a program go after -r"),
        }
    }

    pub fn is_about_program(&self) -> bool {
        self.plain().is_empty()
    }

    /// Reads the rule files.
    pub fn request(&self) -> Result<Request> {
        let mut request = self.files.request()?;
        request
            .rule_files
            .splice(..0, self.plain().iter().map(|path| Source::read(path)).collect::<Result<Vec<_>>>()?);
        Ok(request)
    }

    /// Reads the program.
    pub fn inquiry(&self, is_single: bool) -> Result<Inquiry> {
        let subject =
            watch(None, self.limits, |_| self.is_about_program().then(|| self.inputs.subject()).transpose())?;
        Ok(Inquiry::new(subject, is_single))
    }

    /// From now on, time counts anew.
    pub fn restart_clock(&mut self) {
        self.limits.start = std::time::Instant::now();
    }

    /// The question comes with what messages call it. A relation's name alone asks for all its rows.
    pub fn prepare(
        &self,
        inquiry: &Inquiry,
        request: &Request,
        question: Option<[&str; 2]>,
    ) -> Result<Question> {
        let prepare = |source| watch(None, self.limits, |_| inquiry.prepare(request.clone(), source));
        let Some([title, text]) = question else { return prepare(None) };
        let name = text.trim();
        if name.is_empty() || !name.chars().all(|each| each.is_alphanumeric() || "_.?".contains(each)) {
            return prepare(Some(Source::new(title, text)));
        }
        let without_question = prepare(None)?;
        let rules = without_question.rules();
        let columns = rules.relation(name).map(|id| rules.column_names(id).join(", "));
        prepare(Some(Source::new(title, format!("{name}({})", columns.unwrap_or_default()))))
    }

    /// The warnings come before what is done with the reply.
    pub fn answer<T>(
        &self,
        inquiry: &mut Inquiry,
        question: &Question,
        purpose: Purpose,
        use_it: impl FnOnce(&mut Reply) -> T,
    ) -> Result<Option<T>> {
        let is_query = purpose == Purpose::Rows;
        if is_query {
            question.check_public()?;
        }
        let watched =
            self.profiling.of(question.rules(), question.relation().filter(|_| is_query).as_slice());
        let keeping = if is_query { Keeping::Computed } else { Keeping::Proofs };
        let answered = watch(Some(&watched), self.limits, |_| {
            inquiry.answer(question, keeping, &watched.monitor, |reply| (reply.warnings(), use_it(reply)))
        })?;
        Ok(answered.map(|(warnings, result)| {
            self.files.rules.warn(warnings);
            self.files.rules.note(watched.monitor.notes());
            result
        }))
    }

    /// One question, from the command line. Gives what `write` has written.
    pub fn once(
        &self,
        text: &str,
        purpose: Purpose,
        write: impl FnOnce(&mut Reply) -> Vec<u8>,
    ) -> Result<()> {
        let request = self.request()?;
        let mut inquiry = self.inquiry(true)?;
        let question = self.prepare(&inquiry, &request, Some(["-e", text]))?;
        self.files.rules.warn(question.rules().warnings());
        let written = self.answer(&mut inquiry, &question, purpose, write)?;
        self.inputs.tell_of_sources_left_out();
        // The process is about to end, which frees the memory faster.
        std::mem::forget(inquiry);
        super::print(|out| out.write_all(&written.unwrap_or_default()))
    }
}
