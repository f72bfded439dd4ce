//! Everything that needs the PM, as one queue.

use super::CheckedBoard;
use super::patrol::Alert;
use super::running::Notice;
use super::schedule::urgency;
use crate::board::{RoleName, TaskId};
use crate::phrase::{Phrase, phrase};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Alert(Alert),
    /// These alerts are settled together, because one pull, switch of branch or lost ledger caused
    /// them all.
    Alerts {
        count: usize,
        cause: Phrase,
    },
    Notice(Notice),
    /// The supervisor gave up on the task, and says why in a line.
    Escalation {
        task: TaskId,
        why: String,
    },
    Question {
        task: TaskId,
        by: Option<RoleName>,
        text: String,
    },
    Decision {
        task: TaskId,
        title: String,
    },
    Quiet {
        role: RoleName,
        task: TaskId,
    },
}

impl Need {
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Alert(alert) => alert.task(),
            Self::Alerts { .. } | Self::Notice(_) => None,
            Self::Escalation { task, .. } => Some(task),
            Self::Question { task, .. } | Self::Decision { task, .. } | Self::Quiet { task, .. } => {
                Some(task)
            }
        }
    }

    pub fn key(&self) -> &'static str {
        match self {
            Self::Alert(_) | Self::Alerts { .. } => "finding",
            Self::Notice(_) => "notice",
            Self::Escalation { .. } => "escalation",
            Self::Question { .. } => "question",
            Self::Decision { .. } => "verdict",
            Self::Quiet { .. } => "quiet",
        }
    }

    /// Returns a key that stays the same for as long as this is the same need.
    pub fn identity(&self) -> String {
        match self {
            Self::Decision { task, .. } => format!("verdict {task}"),
            Self::Alerts { cause, .. } => cause.english.clone(),
            other => other.describe().english,
        }
    }

    pub fn describe(&self) -> Phrase {
        match self {
            Self::Alert(alert) => alert.describe(),
            Self::Notice(notice) => notice.text.clone(),
            Self::Escalation { task, why } => phrase!("{task} is escalated. {why}", "{task} 已上报。{why}"),
            Self::Alerts { count, cause: Phrase { english, chinese } } => {
                phrase!("{count} changes to accept: {english}", "{count} 处变更待确认：{chinese}")
            }
            Self::Question { task, by: Some(by), text } => {
                phrase!("{by} asks about {task}: {text}", "{by} 就 {task} 提问：{text}")
            }
            Self::Question { task, by: None, text } => {
                phrase!("a question about {task}: {text}", "关于 {task} 的提问：{text}")
            }
            Self::Decision { task, title } => {
                phrase!("{task} awaits your decision: {title}", "{task} 等待审核：{title}")
            }
            Self::Quiet { role, task } => {
                phrase!("{role} has gone quiet on {task}", "{role} 在 {task} 上很久没有动静")
            }
        }
    }
}

/// Lists the needs, most urgent first: a board that cannot be trusted, agents that wait for an
/// answer, decisions, and agents that may be stuck. `common_cause` is given if one thing explains
/// all the alerts.
pub fn queue(
    checked: &CheckedBoard,
    common_cause: Option<&Phrase>,
    quiet: &[(RoleName, TaskId)],
) -> Vec<Need> {
    let alerts = &checked.alerts;
    let ledger = alerts.iter().find(|alert| alert.is_about_ledger()).map(Alert::describe);
    let mut queue: Vec<Need> = match ledger.or(common_cause.cloned()) {
        Some(cause) if alerts.len() > 1 => vec![Need::Alerts { count: alerts.len(), cause }],
        _ => alerts.iter().cloned().map(Need::Alert).collect(),
    };
    queue.extend(checked.ledger_state.running.notices.iter().cloned().map(Need::Notice));
    for task in &checked.board.tasks {
        let why = checked.escalation(task).and_then(|report| report.lines().next());
        queue.extend(why.map(|why| Need::Escalation { task: task.id.clone(), why: why.to_owned() }));
        queue.extend(checked.open_questions(task).map(|question| Need::Question {
            task: task.id.clone(),
            by: question.by.clone().or_else(|| task.owner.clone()),
            text: question.text.clone(),
        }));
    }
    let mut undecided: Vec<_> =
        checked.board.tasks.iter().filter(|task| checked.awaits_decision(task)).collect();
    undecided.sort_by_key(|task| urgency(task));
    queue.extend(
        undecided.iter().map(|task| Need::Decision { task: task.id.clone(), title: task.title.clone() }),
    );
    queue.extend(quiet.iter().map(|(role, task)| Need::Quiet { role: role.clone(), task: task.clone() }));
    queue
}
