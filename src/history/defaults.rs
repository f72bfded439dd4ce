//! Finds the questions that take their default after `answer_after`, and when.

use std::time::Duration;

use jiff::Timestamp;

use crate::board::{Entry, State, Task, TaskId};
use crate::project::{Project, Snapshot};
use crate::rules::moment;
use crate::rules::question::{Question, reply_prefix};

#[derive(Clone, Debug, PartialEq)]
pub struct DueDefault {
    pub task: TaskId,
    pub question: Entry,
    pub default: String,
    /// This is `None` for a question of which nothing has the time yet.
    pub at: Option<Timestamp>,
}

/// `snapshot` has the accepted configuration.
pub fn due_defaults(project: &Project, snapshot: &Snapshot) -> Vec<DueDefault> {
    snapshot.board.tasks.iter().flat_map(|task| defaults_of(project, snapshot, task)).collect()
}

/// Only a question that holds up work takes its default, so none on a task that the PM has to unblock anyway.
pub fn defaults_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Vec<DueDefault> {
    let wait =
        snapshot.config.answer_after().filter(|_| task.state != State::Blocked && !task.state.is_closed());
    let Some(wait) = wait else { return Vec::new() };
    let prefix = |question| reply_prefix(question, snapshot.board.language);
    let due = |question: &Entry| {
        let default = Question::read(&question.text).default?;
        // An answer names its question by the first line, and would settle another that starts alike.
        let own = reply_prefix(question, snapshot.board.language);
        if snapshot.open_questions(task).any(|other| other.text != question.text && prefix(other) == own) {
            return None;
        }
        let asked = project.store.question_times(&task.id).of(question).or_else(|| end_of_minute(question));
        let at = asked.map(|asked| asked.checked_add(wait).unwrap_or(Timestamp::MAX));
        Some(DueDefault { task: task.id.clone(), question: question.clone(), default, at })
    };
    snapshot.blocking_questions(task).filter_map(due).collect()
}

/// Returns the latest time that the entry's caption can mean, if that has more than a date.
fn end_of_minute(question: &Entry) -> Option<Timestamp> {
    let written = question.at.as_deref().filter(|at| at.contains(':'))?;
    moment::local(written)?.checked_add(Duration::from_mins(1)).ok()
}
