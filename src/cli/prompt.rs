//! The prompt of `taclog query`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::SystemTime;

use crate::analysis::{Inquiry, Request};
use crate::report::RowFormat;
use crate::{Error, Result, Source};
use itertools::Itertools;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::question::{Asked, Purpose};
use super::suggestions::Vocabulary;
use super::{print, tell, why};

const HELP: &str = "\
live_in(b, v), block(b, _, \"L1\")   asks. A relation's name alone gives all its rows
.decl big(v: Var)                  declares, and a line that ends in a dot adds a rule or a fact
:why QUESTION                      explains the first row, or why there is none
:load FILE.dl                      adds a rule file
:reload                            reads the files again, and keeps the results that they do not change
:rules                             prints what has been added here
:undo                              takes the last addition back
:quit                              as does Ctrl-D";

pub const COMMANDS: [&str; 7] = [":why", ":load", ":reload", ":rules", ":undo", ":help", ":quit"];

/// On a terminal.
const MOST_ROWS: usize = 200;

#[derive(Clone)]
enum Addition {
    Typed(String),
    File(PathBuf),
}

struct Prompt {
    asked: Asked,
    format: RowFormat,
    inquiry: Inquiry,
    /// The rule files as last read, with the additions.
    request: Request,
    additions: Vec<Addition>,
    /// When the program's files had last changed, as of their reading.
    stamps: Vec<(PathBuf, Option<SystemTime>)>,
    editor: Editor<Vocabulary, FileHistory>,
}

fn stamp(path: PathBuf) -> (PathBuf, Option<SystemTime>) {
    let time = path.metadata().and_then(|about| about.modified()).ok();
    (path, time)
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("taclog");
    std::fs::create_dir_all(&folder).ok().map(|()| folder.join("history"))
}

pub fn run(asked: Asked, format: RowFormat) -> Result<()> {
    let broken = |cause| Error::new(format_args!("cannot read the prompt: {cause}"));
    let editor = Editor::with_config(Config::builder().completion_type(CompletionType::List).build())
        .map_err(broken)?;
    let request = asked.request()?;
    let inquiry = Inquiry::new(None, false);
    let mut prompt =
        Prompt { asked, format, inquiry, request, additions: Vec::new(), stamps: Vec::new(), editor };
    prompt.read_program()?;
    prompt.read_rules(Vec::new())?;

    let is_typed = io::stdin().is_terminal();
    let history = is_typed.then(history_file).flatten();
    history.iter().for_each(|file| _ = prompt.editor.load_history(file));
    if is_typed {
        tell("Type a question, or :help. Tab completes.");
    }
    let mut entry = String::new();
    let mut has_failed = false;
    loop {
        match prompt.editor.readline(if entry.is_empty() { "?- " } else { "   " }) {
            Ok(line) => entry = format!("{entry}\n{line}").trim().to_owned(),
            Err(ReadlineError::Interrupted) => entry.clear(),
            Err(ReadlineError::Eof) if entry.is_empty() => break,
            Err(ReadlineError::Eof) => {
                return Err(Error::new(format_args!("the input ends within `{entry}`")));
            }
            Err(cause) => return Err(broken(cause)),
        }
        if entry.is_empty() || entry.ends_with([',', ';']) || entry.ends_with(":-") {
            continue;
        }
        _ = prompt.editor.add_history_entry(&entry);
        history.iter().for_each(|file| _ = prompt.editor.append_history(file));
        if [":quit", ":q", "quit", "exit"].contains(&&*entry) {
            break;
        }
        prompt.asked.restart_clock();
        has_failed |= prompt.obey(&std::mem::take(&mut entry), is_typed).map_err(tell).is_err();
    }
    std::mem::forget(prompt.inquiry);
    if has_failed && !is_typed { Err(Error::new("not every line could be answered")) } else { Ok(()) }
}

impl Prompt {
    fn obey(&mut self, entry: &str, is_typed: bool) -> Result<()> {
        let (command, rest) =
            entry.split_once(char::is_whitespace).map_or((entry, ""), |(word, rest)| (word, rest.trim()));
        let mut additions = self.additions.clone();
        match command {
            ":help" | "help" | "?" => return print(|out| writeln!(out, "{HELP}")),
            ":why" => {
                return self.ask(rest, Purpose::Proof, |reply, project| {
                    why::Manner::default().explain(reply, project)
                });
            }
            ":rules" => {
                let text = |addition: &Addition| match addition {
                    Addition::Typed(text) => text.clone(),
                    Addition::File(path) => format!(".include {:?}", path.display().to_string()),
                };
                return print(|out| additions.iter().try_for_each(|each| writeln!(out, "{}", text(each))));
            }
            ":load" if !rest.is_empty() => additions.push(Addition::File(rest.into())),
            ":undo" => _ = additions.pop().ok_or_else(|| Error::new("nothing has been added"))?,
            ":reload" if self.stamps.iter().any(|old| stamp(old.0.clone()) != *old) => self.read_program()?,
            ":reload" => {}
            _ if command.starts_with(':') => {
                return Err(Error::new(format_args!("the commands are\n{HELP}")));
            }
            _ if entry.starts_with("//") => return Ok(()),
            _ => {
                let is_directive = entry.starts_with(['.', '#']);
                let format = self.format;
                let most_rows = if is_typed { MOST_ROWS } else { usize::MAX };
                if is_directive || entry.ends_with('.') || entry.contains(":-") {
                    additions.push(Addition::Typed(entry.to_owned()));
                    let added = self.read_rules(additions);
                    // What cannot be a fact is a question with a dot at its end.
                    if added.is_ok() || is_directive || entry.ends_with('.') && entry.contains(":-") {
                        return added.inspect(|()| {
                            if is_typed {
                                tell("added")
                            }
                        });
                    }
                }
                return self
                    .ask(entry, Purpose::Rows, |reply, _| super::query::table(reply, format, most_rows));
            }
        }
        self.read_rules(additions)
    }

    fn ask(
        &mut self,
        text: &str,
        purpose: Purpose,
        write: impl FnOnce(&mut crate::analysis::Reply, &crate::Project) -> Vec<u8>,
    ) -> Result<()> {
        let question = self.asked.prepare(&self.inquiry, &self.request, Some(["question", text]))?;
        let project = self.asked.inputs.project();
        let written =
            self.asked.answer(&mut self.inquiry, &question, purpose, |reply| write(reply, project))?;
        self.asked.inputs.tell_of_sources_left_out();
        print(|out| out.write_all(&written.unwrap_or_default()))
    }

    fn read_program(&mut self) -> Result<()> {
        let files = self.asked.inputs.files().into_iter().filter(|_| self.asked.is_about_program());
        let stamps = files.map(stamp).collect_vec();
        self.inquiry = self.asked.inquiry(false)?;
        self.stamps =
            stamps.into_iter().chain(self.inquiry.included_files().iter().cloned().map(stamp)).collect();
        Ok(())
    }

    /// Reads the rule files, and takes them with these additions if all is well.
    fn read_rules(&mut self, additions: Vec<Addition>) -> Result<()> {
        let mut request = self.asked.request()?;
        for (number, addition) in (1..).zip(&additions) {
            request.rule_files.push(match addition {
                Addition::Typed(text) => Source::new(format!("addition {number}"), format!("{text}\n")),
                Addition::File(path) => Source::read(path)?,
            });
        }
        let rules = self.asked.prepare(&self.inquiry, &request, None)?;
        // A relation is declared a line before its first rule, which is no cause for a warning.
        let is_news = |warning: &String| {
            !matches!(additions.last(), Some(Addition::Typed(_))) && !warning.contains("--> addition ")
        };
        self.asked.files.rules.warn(rules.rules().warnings().filter(is_news));
        self.asked.answer(&mut self.inquiry, &rules, Purpose::Rows, |_| ())?;
        self.editor.set_helper(Some(Vocabulary(rules.vocabulary())));
        (self.request, self.additions) = (request, additions);
        Ok(())
    }
}
