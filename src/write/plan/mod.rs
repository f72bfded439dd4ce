//! Works out what a change would write, and writes nothing.

pub mod alerts;
pub mod duties;
pub mod editor;
mod fresh_start;
mod grants;
pub mod import;
pub mod merging;
pub mod overlay;
pub mod planning;
mod questions;
pub mod restore;
pub mod role_answer;
pub mod running;
pub mod settings;
pub mod standing_rules;
pub mod stop;
pub mod task_edit;
pub mod tasks;
pub mod teaching;
pub mod trust;
pub mod undo;

use super::Receipt;
use crate::board::{Entry, Patch, Task, TaskId};
use crate::git::{ObjectId, Trailer};
use crate::history;
use crate::phrase::Phrase;
use crate::printable;
use crate::rules::ledger_state::Fact;
use crate::rules::{Action, criterion};
use crate::store::QuestionTimes;
use crate::store::journal::{RunId, RunResult};
use crate::store::{ChangeId, Snoozes};

/// What an operation has worked out, before anything is written.
#[derive(Default)]
pub struct Plan {
    pub action: Action,
    /// This is the task as the change leaves it.
    pub task: Option<Task>,
    /// Names what the commit's subject is about, where that is not the task.
    pub object: Option<String>,
    pub summary: Option<Phrase>,
    pub several: Vec<(Option<String>, TaskId)>,
    pub body: Option<String>,
    pub commits: Vec<String>,
    pub unmerged_tip: Option<String>,
    /// This is the last commit of the work that is handed in.
    pub work_tip: Option<String>,
    pub undoes: Option<ChangeId>,
    pub patch: Patch,
    pub facts: Vec<Fact>,
    /// These are written first, even where the plan is idle.
    pub local: Vec<LocalWrite>,
    /// Set when helmroom acts for the PM. `undo` skips these changes.
    pub stand_in: Option<&'static str>,
    /// An idle plan has nothing to commit, and `summary` says why.
    pub is_idle: bool,
}

/// A write that is part of no commit.
pub enum LocalWrite {
    /// Adds facts to the ledger that concern this machine alone.
    Observation(Vec<Fact>),
    /// Starts the ledger anew from these facts, after it was lost or damaged.
    Repair(Vec<Fact>),
    /// Keeps what an agent says of its work until its run has ended.
    HandIn(RunId, RunResult),
    /// Puts back the text that the plan's own patch starts from.
    Restoration(Patch),
    /// Keeps commits that a decision is about under refs with this prefix.
    Keep(&'static str, Vec<ObjectId>),
    /// Points this ref at the commit.
    Save(String, ObjectId),
    /// Replaces the times of the task's questions.
    QuestionTimes(TaskId, QuestionTimes),
    /// Records the commit that this verdict on the task is about.
    Judged(TaskId, Entry, ObjectId),
    Snoozes(Snoozes),
}

impl Plan {
    /// Records that the task is approved with these commits, and keeps them.
    pub fn approve_commits(&mut self, task: &TaskId, commits: Vec<ObjectId>) {
        self.facts.push(Fact::Approved(task.clone(), commits.iter().map(ObjectId::to_string).collect()));
        self.local.push(LocalWrite::Keep(history::APPROVED_REFS, commits));
    }

    /// Lets the commands run of those criteria, as the change leaves them, that the PM has written.
    pub fn allowing_criteria(mut self, is_pms: impl Fn(&str) -> bool) -> Self {
        let Some(task) = &self.task else { return self };
        let texts = task.criteria.iter().map(|criterion| criterion.text.as_str());
        let consents = criterion::allowing(&task.id, texts.filter(|text| is_pms(text)));
        if self.is_idle {
            return self.with_local(LocalWrite::Observation(consents));
        }
        self.facts.extend(consents);
        self
    }

    pub fn with_local(mut self, write: LocalWrite) -> Self {
        self.local.push(write);
        self
    }

    pub fn idle(action: Action, why: Phrase) -> Self {
        Self { action, summary: Some(why), is_idle: true, ..Self::default() }
    }

    pub fn subject(&self) -> String {
        let task = self.task.as_ref().map(planning::label);
        let subject = format!("{} {}", self.action.verb(), self.object.clone().or(task).unwrap_or_default());
        printable::line(subject.trim_end()).chars().take(200).collect()
    }

    /// The body is quoted, so that nothing in it can pass for a trailer.
    pub fn message(&self, role: &str) -> String {
        let body = self.body.as_deref().map(printable::lines).unwrap_or_default();
        let quoted: String =
            body.lines().map(|line| format!("> {line}").trim_end().to_owned() + "\n").collect();
        let trailers = [
            self.task.as_ref().map(|task| (Trailer::Task, task.id.to_string())),
            Some((Trailer::Role, role.to_owned())),
            Some((Trailer::Action, self.action.key())),
            (!self.commits.is_empty()).then(|| (Trailer::Commits, self.commits.join(" "))),
            self.work_tip.clone().map(|tip| (Trailer::Work, tip)),
        ];
        let trailer = |(key, value): (Trailer, String)| key.line(printable::line(&value)) + "\n";
        let trailers: String = trailers.into_iter().flatten().map(trailer).collect();
        let words = format!("{}\n\n{quoted}{}", self.subject(), if quoted.is_empty() { "" } else { "\n" });
        format!("{}{trailers}", crate::secrets::without_proxy_passwords(&words))
    }

    pub fn receipt(self, id: Option<ChangeId>) -> Receipt {
        let task = self.task.as_ref().map(|task| task.id.to_string());
        let summary = self.summary.unwrap_or_else(|| self.action.done(&task.unwrap_or_default()));
        Receipt { action: self.action, task: self.task, summary, several: self.several, id }
    }
}
