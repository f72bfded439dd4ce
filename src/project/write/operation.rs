//! Everything that a front end can ask to have written.

use super::{Action, Plan, Retry};
use crate::board::{EntryKind, FilePatch, NewTask, RoleName, State, TaskId};
use crate::error::Result;
use crate::git::ObjectId;
use crate::project::{Project, Snapshot};
use crate::rules::advising::{AdviceReport, Intent};
use crate::rules::planning::Breakdown;
use crate::rules::standing::LineComment;
use crate::rules::verification::{self, Response, VerdictReport};
use crate::rules::{Caller, moves};

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Add(NewTask),
    Propose(Breakdown),
    /// These drafts, or all where none is named.
    Release(Vec<TaskId>),
    Task(TaskId, Request),
    Edit(Option<TaskId>, FilePatch),
    Resume(Option<RoleName>),
    Undo,
    Accept(Selection),
    Revert(Selection),
    /// A revert that the PM allowed in advance, with `patrol: revert`.
    AutoRevert(Selection),
    /// The PM's yes to these requests of the configuration's.
    Trust(Vec<String>),
    /// A line for the caller's own log.
    Log(String),
    Tell(RoleName, String),
    /// The key of a notice.
    Dismiss(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Claim,
    Submit {
        message: Option<String>,
        problems: Vec<String>,
    },
    /// The supervisor's submission, of work that it has checked.
    Deliver(String),
    /// The supervisor blocks the task, with its report.
    Escalate(String),
    Retry(Retry),
    Note(String),
    Ask(String),
    /// A question that asks for a decision, with the reason.
    Propose(Proposal, String),
    Answer(String),
    /// The changed context has been read, and work goes on from it.
    Acknowledge,
    Verdict(VerdictReport),
    Respond(Response),
    Advise(AdviceReport),
    Split(Breakdown),
    Intend(Intent),
    Convention(String),
    /// Whichever of those three is pending.
    Accept,
    /// `seen` holds the commits that were shown, oldest first, or the last of them.
    Approve {
        seen: Option<Vec<ObjectId>>,
    },
    Reject {
        reason: String,
        comments: Vec<LineComment>,
        seen: Option<Vec<ObjectId>>,
    },
    Block(String),
    /// The merge queue has found the approved work on the target, in this commit.
    Complete(ObjectId),
    /// The merge queue sends approved work back, with the details of the conflict or failed check.
    Return {
        details: String,
        commits: Vec<ObjectId>,
    },
    /// `by` has taken the work off the target, and `restored` holds it on the task's branch.
    Reopen {
        by: ObjectId,
        restored: ObjectId,
        reason: Option<String>,
    },
    Set {
        state: State,
        message: Option<String>,
        force: bool,
    },
    Assign(Option<RoleName>),
    Grant(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Proposal {
    Block,
    Split,
}

/// Which of patrol's findings are meant.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    All,
    /// By identity, so that a finding that appears meanwhile is not settled unseen.
    Only(Vec<String>),
}

impl Project {
    pub(super) fn plan(&self, snapshot: &Snapshot, caller: &Caller, operation: &Operation) -> Result<Plan> {
        let as_pm = |command| moves::check_pm(caller, command);
        match operation {
            Operation::Add(new) => self.plan_add(snapshot, caller, new),
            Operation::Propose(plan) => self.plan_propose(snapshot, caller, plan),
            Operation::Release(ids) => as_pm("release").and_then(|()| self.plan_release(snapshot, ids)),
            Operation::Task(id, request) => {
                if let Request::Note(text)
                | Request::Reject { reason: text, .. }
                | Request::Set { message: Some(text), .. } = request
                {
                    verification::check_free_text(text)?;
                }
                let desk = super::tasks::Desk { project: self, snapshot, caller, task: snapshot.task(id)? };
                match request {
                    Request::Claim => desk.claim(),
                    Request::Submit { message, problems } => desk.submit(message.as_deref(), problems),
                    Request::Deliver(message) => desk.deliver(message),
                    Request::Escalate(report) => as_pm("block").and_then(|()| desk.escalate(report)),
                    Request::Retry(retry) => as_pm("retry").and_then(|()| desk.retry(retry)),
                    Request::Note(text) => desk.say(Action::Note, EntryKind::Note, text),
                    Request::Ask(text) => desk.say(Action::Ask, EntryKind::Question, text),
                    Request::Propose(proposal, reason) => desk.propose(*proposal, reason),
                    Request::Answer(text) => as_pm("answer").and_then(|()| desk.answer(text)),
                    Request::Acknowledge => desk.acknowledge(),
                    Request::Verdict(report) => desk.verdict(report),
                    Request::Respond(response) => desk.respond(response),
                    Request::Advise(report) => desk.advise(report),
                    Request::Split(parts) => desk.split(parts),
                    Request::Intend(intent) => desk.intend(intent),
                    Request::Convention(line) => desk.convention(line),
                    Request::Accept => as_pm("accept").and_then(|()| desk.accept()),
                    Request::Approve { seen } => {
                        as_pm("approve").and_then(|()| desk.approve(seen.as_deref()))
                    }
                    Request::Reject { reason, comments, seen } => {
                        as_pm("reject").and_then(|()| desk.reject(reason, comments, seen.as_deref()))
                    }
                    Request::Complete(commit) => as_pm("merge").and_then(|()| desk.complete(commit)),
                    Request::Return { details, commits } => {
                        as_pm("merge").and_then(|()| desk.return_with(details, commits))
                    }
                    Request::Reopen { by, restored, reason } => {
                        as_pm("rollback").and_then(|()| desk.reopen(by, restored, reason.as_deref()))
                    }
                    Request::Block(reason) => as_pm("block").and_then(|()| desk.block(reason)),
                    Request::Set { state, message, force } => desk.set(*state, message.as_deref(), *force),
                    Request::Assign(owner) => desk.assign(owner.as_ref()),
                    Request::Grant(files) => as_pm("grant").and_then(|()| desk.grant(files)),
                }
            }
            Operation::Edit(task, patch) => {
                as_pm("edit").and_then(|()| self.plan_edit(snapshot, task.as_ref(), patch))
            }
            Operation::Resume(role) => {
                as_pm("resume").and_then(|()| self.plan_resume(snapshot, role.as_ref()))
            }
            Operation::Log(text) => self.plan_log(snapshot, caller, text),
            Operation::Tell(to, text) => self.plan_tell(snapshot, caller, to, text),
            Operation::Dismiss(key) => as_pm("resume").and_then(|()| self.plan_dismiss(snapshot, key)),
            Operation::Undo => as_pm("undo").and_then(|()| self.plan_undo(snapshot)),
            Operation::Accept(selection) => {
                as_pm("accept").and_then(|()| self.plan_accept(snapshot, selection))
            }
            Operation::Revert(selection) => {
                as_pm("revert").and_then(|()| self.plan_revert(snapshot, selection))
            }
            Operation::AutoRevert(selection) => {
                as_pm("revert")?;
                Ok(Plan {
                    action: Action::AutoRevert,
                    stand_in: Some("patrol"),
                    ..self.plan_revert(snapshot, selection)?
                })
            }
            Operation::Trust(requests) => as_pm("trust").and_then(|()| self.plan_trust(snapshot, requests)),
        }
    }
}
