//! Everything that needs the PM, whatever its source.

use jiff::Timestamp;

use super::CheckedBoard;
use super::joining::OpposedDecisions;
use super::late_change::LateChange;
use super::patrol::Alert;
use super::question::Question;
use super::running::Notice;
use crate::board::{Entry, RoleName, RoleQuestion, State, Task, TaskId};
use crate::language::Language;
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
    LateChange(LateChange),
    Notice(Notice),
    /// Two clones decided the task in ways that cannot both stand.
    Opposed {
        task: TaskId,
        decisions: OpposedDecisions,
    },
    /// The supervisor gave up on the task, and says why in a line.
    Escalation {
        task: TaskId,
        why: String,
    },
    Question {
        task: TaskId,
        by: Option<RoleName>,
        entry: Entry,
    },
    /// The role's program waits in its terminal for a permission or an answer.
    Waiting {
        role: RoleName,
        since: Timestamp,
        /// These are the last lines of its screen.
        lines: Vec<String>,
    },
    /// A role has written a question on its card or in its log.
    RoleQuestion(RoleQuestion),
    Decision {
        task: TaskId,
        title: String,
    },
    Quiet {
        role: RoleName,
        task: TaskId,
    },
    /// The task is approved, and is not done until it is merged.
    Merge {
        task: TaskId,
        title: String,
    },
    /// helmroom follows the task's pull request. That needs the PM only once it is stuck.
    PullRequest {
        task: TaskId,
        title: String,
        summary: Phrase,
        is_stuck: bool,
    },
}

impl Need {
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Alert(alert) => alert.task(),
            Self::Alerts { .. }
            | Self::LateChange(_)
            | Self::Notice(_)
            | Self::Waiting { .. }
            | Self::RoleQuestion(_) => None,
            Self::Opposed { task, .. }
            | Self::Escalation { task, .. }
            | Self::Merge { task, .. }
            | Self::PullRequest { task, .. } => Some(task),
            Self::Question { task, .. } | Self::Decision { task, .. } | Self::Quiet { task, .. } => {
                Some(task)
            }
        }
    }

    pub fn key(&self) -> &'static str {
        match self {
            Self::Alert(_) | Self::Alerts { .. } => "finding",
            Self::LateChange(_) => "after_stop",
            Self::Notice(_) | Self::PullRequest { is_stuck: true, .. } => "notice",
            Self::Opposed { .. } => "clash",
            Self::Escalation { .. } => "escalation",
            Self::Question { .. } | Self::Waiting { .. } | Self::RoleQuestion(_) => "question",
            Self::Decision { .. } => "verdict",
            Self::Quiet { .. } => "quiet",
            Self::Merge { .. } => "merge",
            Self::PullRequest { .. } => "pull_request",
        }
    }

    /// Lower is more urgent: a board that cannot be trusted, a team that is paused, agents that wait for the
    /// PM, decisions, agents that may be stuck, and work that only has to be merged.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Alert(_) | Self::Alerts { .. } | Self::LateChange(_) | Self::Opposed { .. } => 0,
            Self::Notice(_) | Self::PullRequest { is_stuck: true, .. } => 1,
            Self::Escalation { .. }
            | Self::Question { .. }
            | Self::Waiting { .. }
            | Self::RoleQuestion(_) => 2,
            Self::Decision { .. } => 3,
            Self::Quiet { .. } => 4,
            Self::Merge { .. } => 5,
            Self::PullRequest { .. } => 6,
        }
    }

    /// Returns the word for this kind of need in the inbox.
    pub fn word(&self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Alert(_) | Self::Alerts { .. } => ("alert", "警报"),
            Self::LateChange(_) => ("wrote", "未停止"),
            Self::Notice(_) => ("notice", "通知"),
            Self::Opposed { .. } => ("clash", "分歧"),
            Self::Escalation { .. } => ("failed", "失败"),
            Self::Question { .. } | Self::RoleQuestion(_) => ("asks", "提问"),
            Self::Waiting { .. } => ("waits", "等待"),
            Self::Decision { .. } => ("review", "审核"),
            Self::Quiet { .. } => ("quiet", "无动静"),
            Self::Merge { .. } => ("merge", "合并"),
            Self::PullRequest { is_stuck: true, .. } => ("stuck", "卡住"),
            Self::PullRequest { .. } => ("PR", "PR"),
        };
        language.pick(english, chinese)
    }

    pub fn question(&self) -> Option<Question> {
        match self {
            Self::Question { entry: Entry { text, .. }, .. }
            | Self::RoleQuestion(RoleQuestion { text, .. }) => Some(Question::read(text)),
            _ => None,
        }
    }

    /// Tells whether the need has ended, given its task as a decision has left it.
    pub fn is_settled_by(&self, checked: &CheckedBoard, decided: &Task) -> bool {
        self.task() == Some(&decided.id)
            && match self {
                Self::Question { entry, .. } => !checked.open_questions(decided).any(|open| open == entry),
                Self::Escalation { .. } => checked.escalation(decided).is_none(),
                Self::Decision { .. } => !checked.awaits_decision(decided),
                Self::Merge { .. } => decided.state != State::Approved,
                Self::Alert(_)
                | Self::PullRequest { .. }
                | Self::Alerts { .. }
                | Self::LateChange(_)
                | Self::Opposed { .. }
                | Self::Notice(_)
                | Self::Quiet { .. }
                | Self::Waiting { .. }
                | Self::RoleQuestion(_) => false,
            }
    }

    /// Returns what a snooze of this need is kept under: its task, or else the need itself.
    pub fn snooze_key(&self) -> String {
        self.task().map_or_else(|| self.identity(), TaskId::to_string)
    }

    /// Returns a key that stays the same for as long as this is the same need.
    pub fn identity(&self) -> String {
        match self {
            Self::Decision { task, .. } => format!("verdict {task}"),
            Self::PullRequest { task, is_stuck: false, .. } => format!("pull request {task}"),
            Self::Alerts { cause, .. } => cause.english.clone(),
            Self::Waiting { role, since, .. } => format!("waiting {role} {since}"),
            Self::LateChange(change) => change.key(),
            other => other.describe().english,
        }
    }

    /// Describes the need for a list of one line each. Of a screen, that keeps what starts at the last question.
    pub fn headline(&self) -> Phrase {
        let Self::Waiting { role, lines, .. } = self else { return self.describe() };
        let asks = lines.iter().rposition(|line| line.contains(['?', '？'])).map(|at| at.saturating_sub(1));
        let shown = lines[asks.unwrap_or(lines.len().saturating_sub(2))..]
            .iter()
            .take(2)
            .cloned()
            .collect::<Vec<_>>();
        if shown.is_empty() {
            return self.describe();
        }
        phrase!("{role} waits in its terminal: {}", "{role} 在终端中等待：{}", shown.join("\n"))
    }

    pub fn describe(&self) -> Phrase {
        match self {
            Self::Alert(alert) => alert.describe(),
            Self::LateChange(change) => change.describe(),
            Self::Notice(notice) => notice.text.clone(),
            Self::Opposed { task, decisions } => decisions.describe(task),
            Self::Escalation { task, why } => phrase!("{task} is escalated. {why}", "{task} 已上报。{why}"),
            Self::Alerts { count, cause: Phrase { english, chinese } } => {
                phrase!("{count} changes to accept: {english}", "{count} 处变更待确认：{chinese}")
            }
            Self::Question { task, by: Some(by), entry: Entry { text, .. } } => {
                phrase!("{by} asks about {task}: {text}", "{by} 就 {task} 提问：{text}")
            }
            Self::Question { task, by: None, entry: Entry { text, .. } } => {
                phrase!("a question about {task}: {text}", "关于 {task} 的提问：{text}")
            }
            Self::RoleQuestion(RoleQuestion { role, text, .. }) => {
                phrase!("{role} asks: {text}", "{role} 提问：{text}")
            }
            Self::Decision { task, title } => {
                phrase!("{task} awaits your decision: {title}", "{task} 等待审核：{title}")
            }
            Self::Waiting { role, lines, .. } if lines.is_empty() => {
                phrase!("{role} waits in its terminal", "{role} 在终端中等待")
            }
            Self::Waiting { role, lines, .. } => {
                phrase!("{role} waits in its terminal:\n{}", "{role} 在终端中等待：\n{}", lines.join("\n"))
            }
            Self::Quiet { role, task } => {
                phrase!("{role} has gone quiet on {task}", "{role} 在 {task} 上很久没有动静")
            }
            Self::Merge { task, title } => {
                phrase!("{task} waits for its merge: {title}", "{task} 等待合并：{title}")
            }
            Self::PullRequest { task, title, summary: Phrase { english, chinese }, .. } => {
                phrase!("{task} {title}: {english}", "{task} {title}：{chinese}")
            }
        }
    }
}

/// Lists the needs in the order of the board. `common_cause` is given if one thing explains all the alerts.
pub fn needs(
    checked: &CheckedBoard,
    common_cause: Option<&Phrase>,
    quiet: &[(RoleName, TaskId)],
) -> Vec<Need> {
    let alerts = &checked.alerts;
    let ledger = alerts.iter().find(|alert| alert.is_about_ledger()).map(Alert::describe);
    let mut needs: Vec<Need> = match ledger.or(common_cause.cloned()) {
        Some(cause) if alerts.len() > 1 => vec![Need::Alerts { count: alerts.len(), cause }],
        _ => alerts.iter().cloned().map(Need::Alert).collect(),
    };
    needs.extend(checked.ledger_state.running.notices.iter().cloned().map(Need::Notice));
    for task in &checked.board.tasks {
        let why = checked.escalation(task).and_then(|report| report.lines().next());
        needs.extend(why.map(|why| Need::Escalation { task: task.id.clone(), why: why.to_owned() }));
        needs.extend(checked.open_questions(task).map(|question| Need::Question {
            task: task.id.clone(),
            by: question.by.clone().or_else(|| task.owner.clone()),
            entry: question.clone(),
        }));
        let named = || (task.id.clone(), task.title.clone());
        if let Some(decisions) = checked.opposed_decisions(task).cloned() {
            needs.push(Need::Opposed { task: task.id.clone(), decisions });
        } else if checked.awaits_decision(task) {
            let (task, title) = named();
            needs.push(Need::Decision { task, title });
        } else if let Some(view) = checked.landing_pull_request(task) {
            let (task, title) = named();
            needs.push(Need::PullRequest {
                task,
                title,
                summary: view.describe(),
                is_stuck: view.is_stuck(),
            });
        } else if task.state == State::Approved && checked.is_verified(task) {
            let (task, title) = named();
            needs.push(Need::Merge { task, title });
        }
    }
    needs.extend(checked.role_questions.iter().cloned().map(Need::RoleQuestion));
    needs.extend(quiet.iter().map(|(role, task)| Need::Quiet { role: role.clone(), task: task.clone() }));
    needs
}
