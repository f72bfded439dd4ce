//! What the PM decides about tasks, and a lead for the roles under it.

use super::permission::{as_pm, as_pm_on_task};
use super::reading::{TaskDiff, diff};
use crate::board::{Entry, NewTask, RoleName, RoleQuestion, State, TaskEdit, TaskId};
use crate::error::Result;
use crate::git::ObjectId;
use crate::history;
use crate::phrase::Phrase;
use crate::project::Project;
use crate::rules::ledger_state::LineComment;
use crate::rules::moves;
use crate::runtime::worktree;
use crate::write::plan::planning::plan_release;
use crate::write::plan::role_answer::plan_role_answer;
use crate::write::plan::running::Retry;
use crate::write::plan::standing_rules::RuleScope;
use crate::write::plan::tasks::plan_add;
use crate::write::plan::undo::plan_undo;
use crate::write::{self, Receipt};
use crate::write::{Plan, TaskPlanner};

pub enum Approval {
    Given(Box<Receipt>),
    /// Nothing was approved, since the task has these changes and they were not shown.
    Unseen(Box<TaskDiff>),
    /// Nothing was approved, since the PM has yet to confirm these warnings.
    Warned(Warned),
}

/// A task's warnings, with the commits that they are about.
#[derive(Clone, Debug, PartialEq)]
pub struct Warned {
    pub task: TaskId,
    pub commits: Vec<ObjectId>,
    pub warnings: Vec<Phrase>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rejection {
    pub reason: String,
    pub comments: Vec<LineComment>,
    /// These are the commits that were shown, oldest first.
    pub seen: Option<Vec<ObjectId>>,
    /// The reason also becomes a standing rule.
    pub rule: Option<RuleScope>,
    /// The task is to be started over from the target.
    pub is_fresh: bool,
}

impl Rejection {
    pub fn because(reason: String) -> Self {
        Self { reason, ..Self::default() }
    }

    fn plan(&self, planner: &TaskPlanner) -> Result<Plan> {
        let (reason, comments, seen) = (&self.reason, &self.comments, self.seen.as_deref());
        if !self.is_fresh {
            return planner.reject(reason, comments, seen);
        }
        let saved = worktree::unused_saved_ref(planner.project, planner.snapshot, planner.task);
        planner.reject_afresh(reason, comments, seen, &saved)
    }

    fn with_rule(&self, planner: &TaskPlanner, plan: Plan) -> Result<Plan> {
        match self.rule {
            Some(scope) => planner.with_rule(plan, scope, &self.reason),
            None => Ok(plan),
        }
    }
}

pub fn add(project: &Project, caller: Option<&RoleName>, new: &NewTask) -> Result<Receipt> {
    write::perform(project, caller, |snapshot, caller| plan_add(project, snapshot, caller, new))
}

/// The PM has written every criterion in `edit`, so their commands may run.
pub fn edit(project: &Project, caller: Option<&RoleName>, id: &TaskId, edit: &TaskEdit) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "edit", |planner| {
        Ok(planner.edit(edit)?.allowing_criteria(|text| is_typed(edit, text)))
    })
}

/// Works as [`edit`] does, for a form that began with the task's criteria. Only the new ones are the PM's own.
pub fn revise(project: &Project, caller: Option<&RoleName>, id: &TaskId, edit: &TaskEdit) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "edit", |planner| {
        let is_new = |text: &str| planner.task.criteria.iter().all(|old| old.text != text);
        Ok(planner.edit(edit)?.allowing_criteria(|text| is_new(text) && is_typed(edit, text)))
    })
}

fn is_typed(edit: &TaskEdit, criterion: &str) -> bool {
    edit.criteria.iter().flatten().any(|typed| typed.split_whitespace().eq(criterion.split_whitespace()))
}

/// `seen` names the last commit that the caller read. If the task has another by now, nothing is approved.
pub fn approve(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    seen: Option<&str>,
) -> Result<Receipt> {
    super::syncing::fetch_absent_work(project, caller, id)?;
    let seen = seen.map(|revision| project.commit_named(revision)).transpose()?;
    as_pm_on_task(project, caller, id, "approve", |planner| {
        planner.approve(seen.as_ref().map(std::slice::from_ref))
    })
}

/// Approves the task only if it has no changes and no answer, or if `shown` holds exactly its commits. Its warnings are
/// read here and now, and must be exactly those in `confirmed`.
pub fn approve_shown(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    shown: Option<&[ObjectId]>,
    confirmed: &[Phrase],
) -> Result<Approval> {
    let snapshot = project.read_unlocked()?;
    let changes = diff(project, &snapshot, id)?;
    let commits = changes.review.work.ids();
    let is_undecided = snapshot.can_be_approved(&changes.task)
        || (changes.task.state == State::Approved
            && !history::is_as_approved(project, &snapshot, &changes.task, &changes.review.work)?);
    let needs_reading = changes.has_changes() || changes.review.work.answer(&changes.task).is_some();
    if is_undecided && needs_reading && shown != Some(&commits) {
        return Ok(Approval::Unseen(changes.into()));
    }
    let warnings = changes.doubts(&snapshot);
    if is_undecided && !warnings.is_empty() && warnings != confirmed {
        return Ok(Approval::Warned(Warned { task: changes.task.id, commits, warnings }));
    }
    let receipt = as_pm_on_task(project, caller, id, "approve", |planner| planner.approve(Some(&commits)))?;
    Ok(Approval::Given(receipt.into()))
}

pub fn reject(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    rejection: &Rejection,
) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "reject", |planner| {
        rejection.with_rule(planner, rejection.plan(planner)?)
    })
}

/// Rejects a task in any state. For work that was never handed in, that is a change of state.
pub fn send_back(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    rejection: &Rejection,
) -> Result<Receipt> {
    let Rejection { reason, comments, is_fresh, .. } = rejection;
    as_pm_on_task(project, caller, id, "reject", |planner| {
        let plan = if planner.task.state.is_handed_in_or_approved() || !comments.is_empty() || *is_fresh {
            rejection.plan(planner)
        } else {
            planner.set(State::Rejected, Some(reason), false)
        };
        rejection.with_rule(planner, plan?)
    })
}

pub fn block(project: &Project, caller: Option<&RoleName>, id: &TaskId, reason: &str) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "block", |planner| planner.block(reason))
}

/// The name of a role that has asked on its card can stand for `id`, and answers its oldest question.
pub fn answer(project: &Project, caller: Option<&RoleName>, id: &TaskId, text: &str) -> Result<Receipt> {
    write::perform(project, caller, |snapshot, caller| {
        let task = snapshot.task(id);
        let plan = match snapshot.question_of(&id.as_str().into()) {
            Some(question) if task.is_err() => plan_role_answer(project, snapshot, question, text),
            _ => TaskPlanner { project, snapshot, caller, task: task? }.answer(text),
        };
        moves::check_pm(caller, "answer").and(plan)
    })
}

pub fn answer_role(
    project: &Project,
    caller: Option<&RoleName>,
    question: &RoleQuestion,
    text: &str,
) -> Result<Receipt> {
    as_pm(project, caller, "answer", |snapshot| plan_role_answer(project, snapshot, question, text))
}

pub fn answer_one(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    question: &Entry,
    text: &str,
) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "answer", |planner| planner.answer_one(question, text))
}

/// Accepts the split, intent or convention that waits on the task.
pub fn accept(project: &Project, caller: Option<&RoleName>, id: &TaskId) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "accept", |planner| planner.accept())
}

pub fn grant(project: &Project, caller: Option<&RoleName>, id: &TaskId, files: &[String]) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "grant", |planner| planner.grant(files))
}

pub fn retry(project: &Project, caller: Option<&RoleName>, id: &TaskId, retry: &Retry) -> Result<Receipt> {
    as_pm_on_task(project, caller, id, "retry", |planner| planner.retry(retry))
}

pub fn assign(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    owner: Option<&RoleName>,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.assign(owner))
}

/// With `force`, a task may be done although its commits are not on the target.
pub fn set(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    state: State,
    message: Option<&str>,
    force: bool,
) -> Result<Receipt> {
    write::perform_on_task(project, caller, id, |planner| planner.set(state, message, force))
}

/// Makes these drafts ready, or all drafts where none is named.
pub fn release(project: &Project, caller: Option<&RoleName>, ids: &[TaskId]) -> Result<Receipt> {
    as_pm(project, caller, "release", |snapshot| plan_release(project, snapshot, ids))
}

pub fn undo(project: &Project, caller: Option<&RoleName>) -> Result<Receipt> {
    as_pm(project, caller, "undo", |snapshot| plan_undo(project, snapshot))
}
