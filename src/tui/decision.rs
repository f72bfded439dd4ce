//! The changes that keys and menus ask for, each of which is one operation.

use crate::board::Entry;
use crate::board::{NewTask, RoleName, RoleQuestion, State, TaskEdit, TaskId};
use crate::config::{RuleChange, SettingChange};
use crate::error::Result;
use crate::ops::SnoozeSubject;
use crate::ops::{self, Receipt, Rejection, Retry, Selection};
use crate::project::Project;
use crate::rules::clones::CloneId;
use crate::rules::restriction::Grant;
use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Add(NewTask),
    Edit(TaskId, TaskEdit),
    Set(TaskId, State),
    Assign(TaskId, Option<RoleName>),
    Reject(TaskId, Rejection),
    Block(TaskId, String),
    Note(TaskId, String),
    Answer(TaskId, String),
    /// Holds the question that was shown.
    AnswerOne(TaskId, Entry, String),
    AnswerRole(RoleQuestion, String),
    Snooze(SnoozeSubject, Timestamp),
    Retry(TaskId, Retry),
    /// Holds the grants that were shown.
    Grant(TaskId, Vec<Grant>),
    AcceptProposal(TaskId),
    AcceptAlerts(Selection),
    RevertAlerts(Selection),
    /// Holds the notice's key.
    DismissNotice(String),
    /// An empty list stands for every draft.
    Release(Vec<TaskId>),
    Resume(Option<RoleName>),
    Tell(RoleName, String),
    /// Holds the requests that were shown.
    Trust(Vec<String>),
    TrustClone(CloneId),
    DistrustClone(CloneId),
    ChangeSetting(SettingChange),
    Teach(RuleChange),
    Undo,
}

impl Decision {
    pub fn make(&self, project: &Project) -> Result<Receipt> {
        let pm = Some(&RoleName::pm());
        match self {
            Self::Add(new) => ops::add(project, pm, new),
            Self::Edit(task, edit) => ops::revise(project, pm, task, edit),
            Self::Set(task, state) => ops::set(project, pm, task, *state, None, false),
            Self::Assign(task, owner) => ops::assign(project, pm, task, owner.as_ref()),
            Self::Reject(task, rejection) => ops::send_back(project, pm, task, rejection),
            Self::Block(task, reason) => ops::block(project, pm, task, reason),
            Self::Note(task, text) => ops::note(project, pm, task, text),
            Self::Answer(task, text) => ops::answer(project, pm, task, text),
            Self::Retry(task, retry) => ops::retry(project, pm, task, retry),
            Self::Grant(task, shown) => {
                ops::retry_with_grants(project, pm, task, &Retry::default(), Some(shown))
            }
            Self::AcceptProposal(task) => ops::accept(project, pm, task),
            Self::AcceptAlerts(selection) => ops::accept_alerts(project, pm, selection),
            Self::RevertAlerts(selection) => ops::revert_alerts(project, pm, selection),
            Self::DismissNotice(key) => ops::dismiss_notice(project, pm, key),
            Self::Release(tasks) => ops::release(project, pm, tasks),
            Self::AnswerOne(task, question, text) => ops::answer_one(project, pm, task, question, text),
            Self::AnswerRole(question, text) => ops::answer_role(project, pm, question, text),
            Self::Snooze(subject, until) => ops::snooze(project, pm, subject, *until),
            Self::Resume(role) => ops::resume(project, pm, role.as_ref()),
            Self::Tell(role, text) => ops::tell(project, pm, role, text),
            Self::Trust(requests) => ops::trust(project, pm, Some(requests)),
            Self::TrustClone(id) => ops::trust_clone(project, pm, &id.to_string()),
            Self::DistrustClone(id) => ops::distrust_clone(project, pm, &id.to_string()),
            Self::ChangeSetting(change) => ops::change_setting(project, pm, change),
            Self::Teach(change) => ops::teach(project, pm, change),
            Self::Undo => ops::undo(project, pm),
        }
    }
}
