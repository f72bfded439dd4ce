//! One call of the program: where it is, who makes it, and how it wants to be answered.

use crate::api;
use crate::ops;
use crate::ops::{CommitOutcome, Receipt};
use crate::printable;
use serde::Serialize;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use super::page::{Page, Tone};
use crate::board::RoleName;
use crate::error::{AboutFile, Error, Result};
use crate::language::Language;
use crate::phrase::{phrase, say};
use crate::project::Project;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// Run as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true, value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
    /// The board's file or folder, where it has no usual name or there are several
    #[arg(long, value_name = "PATH", global = true)]
    board: Option<PathBuf>,
    /// Who is calling [default: HELMROOM_ROLE]
    #[arg(long = "as", value_name = "ROLE", global = true, value_parser = role_name)]
    caller: Option<RoleName>,
    /// The language of the output [default: from the locale]
    #[arg(long, global = true, value_parser = ["en", "zh"])]
    lang: Option<String>,
    /// Print JSON. Errors still go to standard error
    #[arg(long, global = true)]
    json: bool,
}

pub fn role_name(typed: &str) -> Result<RoleName, &'static str> {
    Some(typed.trim()).filter(|name| !name.is_empty()).map(RoleName::from).ok_or("the name is empty")
}

pub struct Call {
    options: Options,
    /// This process was started under this role.
    pub inherited_role: Option<RoleName>,
    pub language: Language,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl Call {
    pub fn new(options: Options) -> Self {
        let locale =
            options.lang.clone().or_else(|| ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(variable));
        let is_chinese = locale.is_some_and(|locale| locale.to_ascii_lowercase().starts_with("zh"));
        Self {
            options,
            inherited_role: variable("HELMROOM_ROLE").map(|name| name.trim().into()),
            language: if is_chinese { Language::Chinese } else { Language::English },
        }
    }

    pub fn folder(&self) -> &Path {
        self.options.folder.as_deref().unwrap_or(Path::new("."))
    }

    pub fn board(&self) -> Option<&Path> {
        self.options.board.as_deref()
    }

    pub fn wants_json(&self) -> bool {
        self.options.json
    }

    pub fn project(&self) -> Result<Project> {
        ops::open_project(self.folder(), self.options.board.as_deref())
    }

    /// Returns the name that the call is made under. An agent's process keeps the role it was started with.
    pub fn caller(&self) -> Result<Option<RoleName>> {
        match (&self.inherited_role, &self.options.caller) {
            (Some(started), Some(given)) if !started.is_pm() && !started.is(given) => {
                Err(Error::refused(phrase!(
                    "this process was started as {started}, and cannot act as {given}",
                    "此进程以 {started} 的身份启动，不能改用 {given} 的身份"
                ))
                .hint(phrase!(
                    "Hand in your work with `helmroom submit`, or put it to the PM with `helmroom ask`.",
                    "请用 `helmroom submit` 提交工作，或用 `helmroom ask` 请 PM 决定。"
                )))
            }
            (started, given) => Ok(given.clone().or_else(|| started.clone())),
        }
    }

    /// Makes a change to the board as the caller, commits it, and prints the result.
    pub fn change(&self, make: impl FnOnce(&Project, Option<&RoleName>) -> Result<Receipt>) -> Result<()> {
        // The process ends sooner than each task could be freed.
        let project = ManuallyDrop::new(self.project()?);
        let receipt = make(&project, self.caller()?.as_ref())?;
        self.confirm(&receipt, &ops::commit_before_exit(&project, &receipt))
    }

    pub fn confirm(&self, receipt: &Receipt, outcome: &CommitOutcome) -> Result<()> {
        self.warn_if_waiting(outcome);
        self.answer(
            || api::Change::of(receipt, outcome, self.language),
            |page| write_change(page, receipt.summary.get(self.language), outcome),
        )
    }

    pub fn warn_if_waiting(&self, outcome: &CommitOutcome) {
        if let CommitOutcome::Waiting(why) = outcome {
            let why = why.describe(self.language);
            self.warn(&say!(
                self.language,
                "the change is in the files, but not committed yet: {why}\nIt is committed with the next change, or by `helmroom commit`.",
                "改动已写入文件，但尚未提交：{why}\n它会随下一次改动提交，也可运行 `helmroom commit`。"
            ));
        }
    }

    /// Prints whichever of the two forms was asked for.
    pub fn answer<T: Serialize>(&self, json: impl FnOnce() -> T, text: impl FnOnce(&mut Page)) -> Result<()> {
        if self.wants_json() {
            return self.print_json(&json()).map(drop);
        }
        self.print_page(text)
    }

    pub fn print_page(&self, text: impl FnOnce(&mut Page)) -> Result<()> {
        let mut page = self.page(&io::stdout());
        text(&mut page);
        self.print(&page.into_text()).map(drop)
    }

    pub fn print_json(&self, answer: &impl Serialize) -> Result<Reader> {
        let json = serde_json::to_string(answer).about(Path::new("stdout"))?;
        self.print(&(printable::json(&json) + "\n"))
    }

    /// `text` is printed as it is.
    pub fn print(&self, text: &str) -> Result<Reader> {
        self.print_bytes(text.as_bytes())
    }

    pub fn print_bytes(&self, bytes: &[u8]) -> Result<Reader> {
        let mut output = io::stdout().lock();
        match output.write_all(bytes).and_then(|()| output.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Reader::Gone),
            written => written.map(|()| Reader::Listening).about(Path::new("stdout")),
        }
    }

    pub fn complain(&self, error: &Error) {
        self.aside(Tone::Bad, self.language.pick("error: ", "错误："), &error.describe(self.language));
    }

    pub fn warn(&self, text: &str) {
        self.aside(Tone::Attention, self.language.pick("warning: ", "警告："), text);
    }

    pub fn remark(&self, text: &str) {
        self.aside(Tone::Plain, "", text);
    }

    fn aside(&self, tone: Tone, label: &str, text: &str) {
        let mut page = self.page(&io::stderr());
        page.put(tone, label);
        page.lines("", text);
        // A failure of standard error has nowhere left to be reported.
        let _ = io::stderr().write_all(page.into_text().as_bytes());
    }

    fn page(&self, stream: &impl IsTerminal) -> Page {
        Page::new(self.language, has_colour(stream))
    }
}

pub fn write_change(page: &mut Page, summary: &str, outcome: &CommitOutcome) {
    page.put(Tone::Plain, summary);
    if let CommitOutcome::Committed(commit) = outcome {
        page.put(Tone::Faint, format!(" · {}", commit.short()));
    }
    page.end_line();
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    variable("NO_COLOR").is_none()
        && variable("TERM").is_none_or(|name| name != "dumb")
        && stream.is_terminal()
}

#[derive(PartialEq, Eq)]
pub enum Reader {
    Listening,
    /// The pipe was closed, as `head` does once it has enough.
    Gone,
}
