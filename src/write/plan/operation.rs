//! Everything that a front end can ask to have written.

use super::Plan;
use super::alerts::{plan_accept, plan_revert, plan_trust};
use super::editor::plan_edit;
use super::planning::{plan_propose, plan_release};
use super::running::{plan_dismiss, plan_log, plan_tell};
use super::stop::plan_resume;
use super::tasks::{TaskPlanner, plan_add};
use super::undo::plan_undo;
use crate::board::{EntryKind, FilePatch, NewTask, RoleName, State, TaskId};
use crate::error::Result;
use crate::git::ObjectId;
use crate::project::{Project, Snapshot};
use crate::rules::advising::{AdviceReport, Intent};
use crate::rules::ledger_state::LineComment;
use crate::rules::planning::Breakdown;
use crate::rules::verification::{self, Response, VerdictReport};
use crate::rules::{Action, Caller, moves};
use crate::write::Retry;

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

pub fn plan_operation(
    project: &Project,
    snapshot: &Snapshot,
    caller: &Caller,
    operation: &Operation,
) -> Result<Plan> {
    let as_pm = |command| moves::check_pm(caller, command);
    match operation {
        Operation::Add(new) => plan_add(project, snapshot, caller, new),
        Operation::Propose(plan) => plan_propose(project, snapshot, caller, plan),
        Operation::Release(ids) => as_pm("release").and_then(|()| plan_release(project, snapshot, ids)),
        Operation::Task(id, request) => {
            if let Request::Note(text)
            | Request::Reject { reason: text, .. }
            | Request::Set { message: Some(text), .. } = request
            {
                verification::check_free_text(text)?;
            }
            let planner = TaskPlanner { project, snapshot, caller, task: snapshot.task(id)? };
            match request {
                Request::Claim => planner.claim(),
                Request::Submit { message, problems } => planner.submit(message.as_deref(), problems),
                Request::Deliver(message) => planner.deliver(message),
                Request::Escalate(report) => as_pm("block").and_then(|()| planner.escalate(report)),
                Request::Retry(retry) => as_pm("retry").and_then(|()| planner.retry(retry)),
                Request::Note(text) => planner.say(Action::Note, EntryKind::Note, text),
                Request::Ask(text) => planner.say(Action::Ask, EntryKind::Question, text),
                Request::Propose(proposal, reason) => planner.propose(*proposal, reason),
                Request::Answer(text) => as_pm("answer").and_then(|()| planner.answer(text)),
                Request::Acknowledge => planner.acknowledge(),
                Request::Verdict(report) => planner.verdict(report),
                Request::Respond(response) => planner.respond(response),
                Request::Advise(report) => planner.advise(report),
                Request::Split(parts) => planner.split(parts),
                Request::Intend(intent) => planner.intend(intent),
                Request::Convention(line) => planner.convention(line),
                Request::Accept => as_pm("accept").and_then(|()| planner.accept()),
                Request::Approve { seen } => as_pm("approve").and_then(|()| planner.approve(seen.as_deref())),
                Request::Reject { reason, comments, seen } => {
                    as_pm("reject").and_then(|()| planner.reject(reason, comments, seen.as_deref()))
                }
                Request::Complete(commit) => as_pm("merge").and_then(|()| planner.complete(commit)),
                Request::Return { details, commits } => {
                    as_pm("merge").and_then(|()| planner.return_with(details, commits))
                }
                Request::Reopen { by, restored, reason } => {
                    as_pm("rollback").and_then(|()| planner.reopen(by, restored, reason.as_deref()))
                }
                Request::Block(reason) => as_pm("block").and_then(|()| planner.block(reason)),
                Request::Set { state, message, force } => planner.set(*state, message.as_deref(), *force),
                Request::Assign(owner) => planner.assign(owner.as_ref()),
                Request::Grant(files) => as_pm("grant").and_then(|()| planner.grant(files)),
            }
        }
        Operation::Edit(task, patch) => {
            as_pm("edit").and_then(|()| plan_edit(project, snapshot, task.as_ref(), patch))
        }
        Operation::Resume(role) => {
            as_pm("resume").and_then(|()| plan_resume(project, snapshot, role.as_ref()))
        }
        Operation::Log(text) => plan_log(project, snapshot, caller, text),
        Operation::Tell(to, text) => plan_tell(project, snapshot, caller, to, text),
        Operation::Dismiss(key) => as_pm("resume").and_then(|()| plan_dismiss(project, snapshot, key)),
        Operation::Undo => as_pm("undo").and_then(|()| plan_undo(project, snapshot)),
        Operation::Accept(selection) => {
            as_pm("accept").and_then(|()| plan_accept(project, snapshot, selection))
        }
        Operation::Revert(selection) => {
            as_pm("revert").and_then(|()| plan_revert(project, snapshot, selection))
        }
        Operation::AutoRevert(selection) => {
            as_pm("revert")?;
            Ok(Plan {
                action: Action::AutoRevert,
                stand_in: Some("patrol"),
                ..plan_revert(project, snapshot, selection)?
            })
        }
        Operation::Trust(requests) => as_pm("trust").and_then(|()| plan_trust(project, snapshot, requests)),
    }
}
