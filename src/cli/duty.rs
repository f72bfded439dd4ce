//! What roles with a duty report, and how the PM takes it up.

use crate::ops;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::call::Call;
use crate::board::TaskId;
use crate::error::{AboutFile, Error, Result};
use crate::phrase::phrase;
use crate::rules::advising::{AdviceReport, Choice, Intent};
use crate::rules::faults;
use crate::rules::verification::{AnswerReport, Response, Ruling};

#[derive(clap::Args)]
struct Source {
    /// Read the report as JSON from this file [default: standard input]
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
}

impl Source {
    fn read<R: DeserializeOwned>(&self, call: &Call) -> Result<R> {
        let mut text = String::new();
        match self.file.as_ref().filter(|file| file.as_os_str() != "-" && !super::keep::is_relayed()) {
            Some(file) => text = std::fs::read_to_string(call.folder().join(file)).about(file)?,
            None if io::stdin().is_terminal() => {}
            None => _ = io::stdin().read_to_string(&mut text).about(Path::new("stdin"))?,
        }
        if text.trim().is_empty() {
            return Err(Error::usage(phrase!("there is no report", "没有收到汇报")).hint(phrase!(
                "Give JSON on standard input or with --file. --help shows its form.",
                "请通过标准输入或 --file 提供 JSON，格式见 --help。"
            )));
        }
        let value = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::usage(phrase!("the report is not JSON: {error}", "汇报不是 JSON：{error}"))
        })?;
        faults::parse(value)
    }
}

const BREAKDOWN: &str = r#"The JSON:
  {"summary": TEXT, "documents": [{"path": "spec/NAME.md", "text": TEXT}],
   "tasks": [{"key": NAME, "title": TEXT, "owner": ROLE, "criteria": [TEXT], "depends_on": [KEY or ID],
              "files": [PATH], "context": [PATH], "priority": 0 to 3, "exclusive": false}]}"#;

/// Add a plan's tasks as drafts, with the interfaces that they share
#[derive(clap::Args)]
#[command(after_help = BREAKDOWN)]
pub struct Propose {
    #[command(flatten)]
    source: Source,
}

impl Propose {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::propose(project, caller, &self.source.read(call)?))
    }
}

/// Make drafts ready
#[derive(clap::Args)]
pub struct Release {
    /// The drafts [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
}

impl Release {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::release(project, caller, &self.ids))
    }
}

/// Ask the PM to replace a task by its parts
#[derive(clap::Args)]
#[command(after_help = BREAKDOWN)]
pub struct Split {
    id: TaskId,
    #[command(flatten)]
    source: Source,
}

impl Split {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::split(project, caller, &self.id, &self.source.read(call)?))
    }
}

/// Tell the PM what you would change, before you write
#[derive(clap::Args)]
#[command(after_help = r#"The JSON: {"files": [PATH], "changes": TEXT}"#)]
pub struct Intend {
    id: TaskId,
    /// The files that you would change
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "message")]
    files: Vec<String>,
    /// What you would change in them
    #[arg(
        short,
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        requires = "files",
        conflicts_with = "file"
    )]
    message: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl Intend {
    pub fn run(self, call: &Call) -> Result<()> {
        let intent = match self.message {
            Some(changes) => Intent { files: self.files, changes },
            None => self.source.read(call)?,
        };
        call.change(|project, caller| ops::intend(project, caller, &self.id, &intent))
    }
}

/// Propose a line for the project's conventions, so that a clash does not recur
#[derive(clap::Args)]
pub struct Convention {
    /// The task on which it came up
    id: TaskId,
    /// The line
    #[arg(short, long, value_name = "LINE", allow_hyphen_values = true)]
    message: String,
}

impl Convention {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::convention(project, caller, &self.id, &self.message))
    }
}

/// Accept the split, intent or convention that waits on a task. `answer` declines it
#[derive(clap::Args)]
pub struct Accept {
    id: TaskId,
}

impl Accept {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::accept(project, caller, &self.id))
    }
}

/// Pass submitted work up to the PM, or send it back with findings
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("ruling").conflicts_with("file"), after_help = r#"The JSON:
  {"verdict": "pass" or "fail", "summary": TEXT, "criteria": [{"number": 1, "met": true, "remark": TEXT}],
   "findings": [{"severity": "critical", "major" or "minor", "place": "FILE:LINE", "problem": TEXT, "suggestion": TEXT}]}"#)]
pub struct Verdict {
    id: TaskId,
    /// Pass it, with every criterion met and no findings
    #[arg(long, group = "ruling")]
    pass: bool,
    /// Send it back, with no findings
    #[arg(long, group = "ruling")]
    fail: bool,
    /// With --fail: the criteria that are not met, counted from 1. The others are
    #[arg(long, value_name = "NUMBER", value_delimiter = ',', requires = "ruling", conflicts_with = "pass")]
    unmet: Vec<usize>,
    /// What you ran, and what you saw
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, requires = "ruling")]
    message: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl Verdict {
    pub fn run(self, call: &Call) -> Result<()> {
        if !self.pass && !self.fail {
            return call
                .change(|project, caller| ops::verdict(project, caller, &self.id, &self.source.read(call)?));
        }
        let (ruling, summary) =
            (if self.pass { Ruling::Pass } else { Ruling::Fail }, self.message.unwrap_or_default());
        call.change(|project, caller| {
            ops::short_verdict(project, caller, &self.id, ruling, &self.unmet, &summary)
        })
    }
}

/// Answer a verdict's findings: fixed, or why not
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("outcome").requires("findings"),
    after_help = r#"The JSON: {"answers": [{"finding": "F1", "fixed": true, "text": TEXT}]}"#
)]
pub struct Respond {
    id: TaskId,
    /// The findings that get this answer, such as F1
    #[arg(value_name = "FINDING", requires_all = ["outcome", "message"], conflicts_with = "file")]
    findings: Vec<String>,
    /// It is fixed
    #[arg(long, group = "outcome")]
    fixed: bool,
    /// It stays as it is
    #[arg(long, group = "outcome")]
    not_fixed: bool,
    /// How it was fixed, or why it was not
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, requires = "findings")]
    message: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl Respond {
    pub fn run(self, call: &Call) -> Result<()> {
        let response = match self.message {
            Some(text) => {
                let answer = |finding| AnswerReport { finding, fixed: self.fixed, text: text.clone() };
                Response { answers: self.findings.into_iter().map(answer).collect() }
            }
            None => self.source.read(call)?,
        };
        call.change(|project, caller| ops::respond(project, caller, &self.id, &response))
    }
}

/// Choose how a task that keeps failing goes on
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("choice").conflicts_with("file"), after_help = r#"The JSON, one of:
  {"choice": "approach", "text": TEXT}
  {"choice": "stronger_model", "text": TEXT}
  {"choice": "split", "text": TEXT, "tasks": […], "documents": […]}, as for `split`
  {"choice": "pm", "failed": TEXT, "tried": TEXT, "look_at": TEXT}"#)]
pub struct Advise {
    id: TaskId,
    /// Try again in this other way
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "choice")]
    approach: Option<String>,
    /// Try again with the owner's `stronger_model`
    #[arg(long, group = "choice")]
    stronger_model: bool,
    /// Put it to the PM: what failed, what was tried, and what to look at
    #[arg(long, num_args = 3, value_names = ["FAILED", "TRIED", "LOOK_AT"], allow_hyphen_values = true, group = "choice")]
    pm: Vec<String>,
    #[command(flatten)]
    source: Source,
}

impl Advise {
    pub fn run(self, call: &Call) -> Result<()> {
        let blank = AdviceReport::default();
        let report = match (self.approach, <[String; 3]>::try_from(self.pm)) {
            (Some(text), _) => AdviceReport { choice: Choice::Approach, text, ..blank },
            (_, Ok([failed, tried, look_at])) => {
                AdviceReport { choice: Choice::Pm, failed, tried, look_at, ..blank }
            }
            _ if self.stronger_model => AdviceReport { choice: Choice::StrongerModel, ..blank },
            _ => self.source.read(call)?,
        };
        call.change(|project, caller| ops::advise(project, caller, &self.id, &report))
    }
}
