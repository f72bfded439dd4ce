//! A task, which is the same whatever the shape of its board.

use std::ops::Range;

use serde::Serialize;

use super::{Place, RoleName, State, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub id: TaskId,
    /// The board gives this task no ID, so `id` was made from its title and is never written.
    pub id_is_generated: bool,
    pub title: String,
    pub state: State,
    /// The status as written, remark included: `阻塞（等待样例文件）`, `[x]`, a column's heading.
    pub status_text: String,
    /// What follows the status word, without its brackets.
    pub remark: Option<String>,
    pub owner: Option<RoleName>,
    pub depends_on: Vec<TaskId>,
    pub criteria: Vec<Criterion>,
    /// Files that the work is built against, each `path` or `path#heading`.
    pub context: Vec<String>,
    /// Paths or globs that the task may touch. Empty means all that its owner may.
    pub files: Vec<String>,
    pub branch: Option<String>,
    /// Lower is more urgent: P0 and "critical" are 0, "high" 1, "medium" 2, "low" 3.
    pub priority: Option<u8>,
    /// The task is a schema or shared-code change, which runs alone.
    pub exclusive: bool,
    /// The sprint, phase or milestone that the task is listed under or names.
    pub milestone: Option<String>,
    /// The task's submissions, reviews, notes and questions, oldest first.
    pub history: Vec<Entry>,
    pub place: Place,
    /// All the task's bytes in `place.file`, as whole lines.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Criterion {
    pub text: String,
    /// Whether its checkbox is ticked, if it has one.
    pub ticked: Option<bool>,
}

/// Something said about a task and kept with it on the board.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    pub kind: EntryKind,
    pub by: Option<RoleName>,
    /// The local time, written as `2026-03-02 14:10`.
    pub at: Option<String>,
    /// Plain text, with `\n` between lines and the escapes of the board's shape undone.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Submission,
    Review,
    Note,
    Blocked,
    Question,
    Answer,
}

impl Task {
    pub fn is_owned_by(&self, role: &RoleName) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.is(role))
    }

    pub fn latest(&self, kind: EntryKind) -> Option<&Entry> {
        self.history.iter().rev().find(|entry| entry.kind == kind)
    }
}
