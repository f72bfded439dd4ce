//! What the ledger knows of a running team: the PM's consent, budgets, notices and messages.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CheckedBoard;
use super::restriction::Restriction;
use crate::board::{Entry, EntryKind, RoleName, State, Task, TaskId};
use crate::phrase::{Phrase, phrase};

/// The name under which helmroom itself writes to a board.
pub const SUPERVISOR: &str = "supervisor";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunFact {
    /// The PM let the configured commands run. From now on a change to them needs accepting.
    Allowed,
    /// The task may use this many tokens on top of each of its caps.
    Budget(TaskId, u64),
    Notice(Notice),
    /// The notice with this key has been read, and what it paused may go on.
    Dismissed(String),
    Message(Message),
    Delivered(Timestamp),
}

/// Names an account with a provider. The runs that share one also share its limits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LoginId(pub String);

impl LoginId {
    /// The login is not used while the notice with this key stands.
    pub fn pause_key(&self) -> String {
        format!("login {}", self.0)
    }

    /// Dismissing this key ends the login's wait, whether or not the wait has got a notice.
    pub fn wait_key(&self) -> String {
        format!("wait for {}", self.0)
    }
}

/// Says why a role waits whose login the provider has refused.
pub fn paused_login(role: &RoleName) -> Phrase {
    phrase!("{role} is paused: quota or login", "{role} 已暂停：额度或登录问题")
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// There is one notice for each key at a time.
    pub key: String,
    pub text: Phrase,
    pub pauses: Vec<RoleName>,
    /// The digest gives this, which has no advice, as the reason that work was held up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Phrase>,
    /// A merge has failed on these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restrictions: Vec<Restriction>,
    /// Messages between these two roles are refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub silences: Vec<RoleName>,
    /// `resume` dismisses the notice, and a new supervisor does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_resume: bool,
}

impl Notice {
    /// Returns a notice that only tells the PM something, and holds nothing up.
    pub fn new(key: impl Into<String>, text: Phrase) -> Self {
        Self { key: key.into(), text, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// The time of sending also identifies the message.
    pub sent: Timestamp,
    pub expires: Timestamp,
    pub from: RoleName,
    pub to: RoleName,
    pub text: String,
    #[serde(default)]
    pub is_delivered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Waiting,
    Delivered,
    Expired,
}

impl Message {
    pub fn delivery(&self, now: Timestamp) -> Delivery {
        match (self.is_delivered, self.expires <= now) {
            (true, _) => Delivery::Delivered,
            (false, true) => Delivery::Expired,
            (false, false) => Delivery::Waiting,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Running {
    pub is_allowed: bool,
    pub budgets: HashMap<TaskId, u64>,
    pub notices: Vec<Notice>,
    /// The oldest message comes first.
    pub messages: Vec<Message>,
    /// Says how many messages there were when the notice with each key was last dismissed.
    pub messages_before_dismissal: HashMap<String, usize>,
}

impl CheckedBoard {
    /// Returns the supervisor's report, if it blocked the task and the PM has not yet answered.
    pub fn escalation<'a>(&self, task: &'a Task) -> Option<&'a str> {
        let is_reply = |entry: &&Entry| matches!(entry.kind, EntryKind::Blocked | EntryKind::Answer);
        let last = task.history.iter().rfind(is_reply).filter(|_| task.state == State::Blocked)?;
        last.by.as_ref().is_some_and(|by| by.as_str() == SUPERVISOR).then_some(&last.text)
    }
}

impl Running {
    pub fn learn(&mut self, fact: RunFact) {
        match fact {
            RunFact::Allowed => self.is_allowed = true,
            RunFact::Budget(task, more) => {
                let budget = self.budgets.entry(task).or_default();
                *budget = budget.saturating_add(more);
            }
            RunFact::Notice(notice) => {
                self.notices.retain(|known| known.key != notice.key);
                for message in self.messages.iter_mut().filter(|it| it.is_between(&notice.silences)) {
                    message.expires = message.sent;
                }
                self.notices.push(notice);
            }
            RunFact::Dismissed(key) => {
                self.notices.retain(|notice| notice.key != key);
                self.messages_before_dismissal.insert(key, self.messages.len());
            }
            RunFact::Message(message) => self.messages.push(message),
            RunFact::Delivered(sent) => {
                if let Some(message) = self.messages.iter_mut().rfind(|message| message.sent == sent) {
                    message.is_delivered = true;
                }
            }
        }
    }

    pub fn notice(&self, key: &str) -> Option<&Notice> {
        self.notices.iter().find(|notice| notice.key == key)
    }

    pub fn pause_of(&self, role: &RoleName) -> Option<&Notice> {
        self.notices.iter().find(|notice| notice.pauses.iter().any(|paused| paused.is(role)))
    }

    pub fn waiting_for<'a>(
        &'a self,
        role: &'a RoleName,
        now: Timestamp,
    ) -> impl Iterator<Item = &'a Message> {
        self.messages
            .iter()
            .filter(move |message| message.to.is(role) && message.delivery(now) == Delivery::Waiting)
    }
}

/// Returns the words that end a note whose details are not on the board.
pub fn pointer_to_details(task: &TaskId) -> Phrase {
    phrase!(" See `helmroom show {task}`.", "详见 `helmroom show {task}`。")
}

/// Returns a task's text for a place that shows those details itself.
pub fn without_pointer_to_details(text: &str, task: &TaskId) -> String {
    let Phrase { english, chinese } = pointer_to_details(task);
    text.replace(&*english, "").replace(&*chinese, "")
}
