//! What reaches the control room, and what it asks for in return.

use std::sync::Arc;

use crossterm::event::Event;

use super::state::crew::Crew;
use super::state::diff::{Chunk, Colours};
use super::state::diff_view::{DiffSubject, LoadedDiff};
use super::state::field::DraftKey;
use crate::board::{Place, RoleName, TaskId};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::history::{HistorySummary, ReviewFile, TimelineEntry, TimelineFilter};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::store::ReviewDraft;
use crate::store::journal::RunId;
use crate::watch::Update;
use crate::write::{CommitOutcome, EditorCopy, Operation, Receipt};

pub enum Message {
    Input(Event),
    /// A frame is on the screen, so the sizes of things are known.
    Drawn,
    /// A time that is shown has aged.
    Tick,
    Watched(Update, Box<Crew>),
    ErrandEnded(BackgroundCommand, Result<Answer>),
    Brief(Option<String>),
    Surveyed(Arc<HistorySummary>),
    Loaded(DiffSubject, Result<Arc<LoadedDiff>>),
    Coloured(Chunk, Colours),
    Moments(TimelineFilter, Result<Vec<TimelineEntry>>),
    /// An approval was held back, since the task has changes that were not shown.
    Unseen(TaskId, Arc<LoadedDiff>),
    /// A write that was asked for has ended, and the typed text that it used can go if it worked.
    Written(Result<Option<Receipt>>, Option<DraftKey>),
    Committed(Receipt, CommitOutcome),
    EditorReady(EditorCopy),
    /// Something failed that nobody was waiting for.
    Trouble(Error),
}

pub enum Effect {
    Quit,
    Bell,
    Repaint,
    RunEditor(EditorCopy),
    /// Gives it the terminal until it ends.
    Lend(BackgroundCommand),
    Work(Job),
}

pub enum Job {
    Stop(Option<RoleName>),
    Write(Write),
    CommitWaiting,
    BackgroundCommand(BackgroundCommand),
    Brief(RunId),
    SaveDraft(TaskId, ReviewDraft),
    Load(DiffSubject, Arc<Snapshot>),
    Colour(Chunk, Arc<ReviewFile>),
    Moments(TimelineFilter, usize, Arc<Snapshot>),
    /// Agents may have gone quiet.
    Summarize(Arc<Snapshot>),
}

/// These are done one after another, so that `u` always undoes the key before it.
pub enum Write {
    Perform(Operation, Option<DraftKey>),
    /// Approves only if the task has no changes, or just these commits.
    ApproveIfShown(TaskId, Option<Vec<ObjectId>>),
    CopyForEditor(Place, Option<TaskId>),
    Edited(EditorCopy, Result<()>),
}

/// A command of the PM's that may take long, and outlives the control room.
#[derive(Clone, Debug, PartialEq)]
pub enum BackgroundCommand {
    Start,
    End,
    Plan(String),
    Merge(TaskId),
    RollBack(TaskId),
    Restart(RoleName),
    TakeOver(RoleName, Option<TaskId>),
}

/// What an errand's command printed with `--json`.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Answer {
    pub id: Option<TaskId>,
    pub message: String,
    pub warnings: Vec<String>,
    pub tasks: Vec<Answer>,
    pub landings: Vec<Answer>,
}

impl BackgroundCommand {
    pub fn arguments(&self) -> Vec<String> {
        let words = match self {
            Self::Start => vec!["run", "--detach"],
            Self::End => vec!["run", "--end"],
            Self::Plan(text) => vec!["plan", "--", text],
            Self::Merge(task) => vec!["merge", "--", task.as_str()],
            Self::RollBack(task) => vec!["rollback", "--", task.as_str()],
            Self::Restart(role) => vec!["restart", "--", role.as_str()],
            Self::TakeOver(role, task) => ["takeover", "--", role.as_str()]
                .into_iter()
                .chain(task.as_ref().map(TaskId::as_str))
                .collect(),
        };
        words.into_iter().map(str::to_owned).collect()
    }

    pub fn name(&self) -> Phrase {
        match self {
            Self::Start => phrase!("Start the supervisor", "启动监管进程"),
            Self::End => phrase!("End the supervisor", "结束监管进程"),
            Self::Plan(text) => phrase!("Plan: {text}", "规划：{text}"),
            Self::Merge(task) => phrase!("Merge {task}", "合并 {task}"),
            Self::RollBack(task) => phrase!("Roll back {task}", "回滚 {task}"),
            Self::Restart(role) => phrase!("Restart {role}", "重启 {role}"),
            Self::TakeOver(role, _) => phrase!("Take over from {role}", "接管 {role}"),
        }
    }
}
