//! What an agent does: find a task, read its brief, claim it, report on it and hand it in.

use super::call::{Call, role_name};
use super::list::row;
use super::page::Tone;
use crate::api;
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::ops;
use crate::ops::{Proposal, WaitLimit};
use crate::phrase::say;
use crate::rules::question::Question;
use crate::rules::schedule::Schedule;

/// Print all that a new or restarted agent needs to read; `brief pm` does it for the PM
#[derive(clap::Args)]
pub struct Brief {
    #[arg(value_parser = role_name)]
    role: RoleName,
    /// The task [default: the one that the role is working on, or would take next]
    id: Option<TaskId>,
}

impl Brief {
    pub fn run(self, call: &Call) -> Result<()> {
        let brief = ops::brief(&call.project()?, &self.role, self.id.as_ref(), call.language)?;
        let tokens = brief.tokens();
        call.answer(
            || api::BriefText::of(&self.role, &brief),
            |page| {
                page.lines("", &brief.text);
                page.line(
                    Tone::Faint,
                    say!(call.language, "(about {tokens} tokens)", "（约 {tokens} tokens）"),
                );
            },
        )
    }
}

/// Name the caller's next task that can be claimed, rejected work first
#[derive(clap::Args)]
pub struct Next {
    /// Wait until there is one. Exits 4 on a stop
    #[arg(long)]
    wait: bool,
}

impl Next {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, caller) = (call.project()?, call.caller()?);
        let (mut snapshot, mut task) = ops::next(&project, caller.as_ref(), WaitLimit::None)?;
        if self.wait && task.is_none() {
            call.remark(call.language.pick("Waiting for a task", "正在等待任务"));
            (snapshot, task) = ops::next(&project, caller.as_ref(), WaitLimit::Endless)?;
        }
        let nothing = call.language.pick(
            "No task can start now. `helmroom next --wait` waits for one.",
            "目前没有可以开始的任务。`helmroom next --wait` 会一直等到有为止。",
        );
        call.answer(
            || api::Next::of(&snapshot, task.as_ref()),
            |page| match &task {
                Some(task) => page.table("", [row(&snapshot, &Schedule::of(&snapshot), task, call.language)]),
                None => page.line(Tone::Plain, nothing),
            },
        )
    }
}

/// Take a task that is ready or rejected, and start on it
#[derive(clap::Args)]
pub struct Claim {
    id: TaskId,
}

impl Claim {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::claim(project, caller, &self.id))
    }
}

/// Hand a task in for review
#[derive(clap::Args)]
pub struct Submit {
    id: TaskId,
    /// What was done, and how it was checked
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Something that is unfinished or doubtful. Repeat for more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    problem: Vec<String>,
}

impl Submit {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| {
            ops::submit(project, caller, &self.id, self.message.as_deref(), &self.problem)
        })
    }
}

/// Add a note to a task
#[derive(clap::Args)]
pub struct Note {
    id: TaskId,
    /// The note
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

impl Note {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::note(project, caller, &self.id, &self.message))
    }
}

/// Put a question to the PM, or a request to block or split a task
#[derive(clap::Args)]
pub struct Ask {
    id: TaskId,
    /// The question, or the reason for the request
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
    /// Ask that the task be blocked
    #[arg(long, conflicts_with = "split")]
    block: bool,
    /// Ask that the task be split
    #[arg(long)]
    split: bool,
    /// An answer that the PM can give with one key. Repeat for more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["block", "split"])]
    option: Vec<String>,
    /// The answer that you would choose
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["block", "split"])]
    default: Option<String>,
}

impl Ask {
    pub fn run(self, call: &Call) -> Result<()> {
        let proposal = self.block.then_some(Proposal::Block).or(self.split.then_some(Proposal::Split));
        let question = Question { text: self.message, options: self.option, default: self.default };
        call.change(|project, caller| ops::ask(project, caller, &self.id, proposal, &question))
    }
}

/// Say that you have read a task's changed context, and work on from it
#[derive(clap::Args)]
pub struct Ack {
    id: TaskId,
}

impl Ack {
    pub fn run(self, call: &Call) -> Result<()> {
        call.change(|project, caller| ops::acknowledge(project, caller, &self.id))
    }
}
