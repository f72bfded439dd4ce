//! The JSON that the command line and the MCP server both answer with. People script against it:
//! keys may be added, and none is renamed or removed.

mod story;

use jiff::Timestamp;
use serde_json::{Value, json};
pub use story::story_of;

use crate::board::{Problem, ProblemKind, Role, Task};
use crate::config::PatrolMode;
use crate::error::{Error, Result, describe_problem};
use crate::git::{Body, ObjectId};
use crate::history::{self, Audit, Drift, Origin, Review, ReviewFile, TimelineEntry, Trespass, Work};
use crate::language::Language;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::events::Event;
use crate::rules::patrol::Alert;
use crate::write::{CommitOutcome, Receipt};

/// What history adds to a task's text.
pub struct TaskDetail {
    pub work: Work,
    pub warnings: Vec<Phrase>,
}

pub fn detail_of(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<TaskDetail> {
    let work = history::work_of(project, snapshot, task)?;
    let problems = snapshot.board.problems.iter().filter(|problem| problem.task.as_ref() == Some(&task.id));
    let mut warnings: Vec<Phrase> = problems.map(describe_problem).collect();
    warnings.extend(snapshot.alerts_on(task).map(Alert::describe));
    warnings.extend(history::audit_task(project, snapshot, task, &work)?.lines());
    Ok(TaskDetail { work, warnings })
}

/// The committed part of a review that was asked for.
pub struct Shown<'a> {
    pub files: &'a [ReviewFile],
    pub why_empty: Option<Phrase>,
}

impl<'a> Shown<'a> {
    pub fn of(review: &'a Review, task: &Task, since_rejection: bool) -> Result<Self> {
        let id = &task.id;
        let (files, why) = match &review.since_rejection {
            _ if !since_rejection => (&review.files, review.why_empty(task)),
            Some(files) => (
                files,
                phrase!(
                    "Nothing was committed for {id} since its rejection.",
                    "{id} 被打回之后没有新的提交。"
                ),
            ),
            None => {
                return Err(Error::failed(phrase!(
                    "{id} has not been rejected on this machine",
                    "{id} 没有在本机被打回过"
                ))
                .hint(phrase!(
                    "`helmroom diff {id}` shows all its changes.",
                    "`helmroom diff {id}` 可查看它的全部改动。"
                )));
            }
        };
        Ok(Self { files, why_empty: files.is_empty().then_some(why) })
    }
}

/// The keys of several objects, as one.
pub fn joined(objects: impl IntoIterator<Item = Value>) -> Value {
    let keys = |object| if let Value::Object(keys) = object { keys } else { serde_json::Map::new() };
    Value::Object(objects.into_iter().flat_map(keys).collect())
}

fn each<T>(items: impl IntoIterator<Item = T>, as_json: impl FnMut(T) -> Value) -> Value {
    items.into_iter().map(as_json).collect()
}

pub fn list(snapshot: &Snapshot, tasks: &[&Task], language: Language) -> Value {
    let role = |role: &Role| {
        let (lead, stopped) = (snapshot.team.lead_of(&role.name), snapshot.is_stopped(&role.name));
        json!({"name": role.name, "owns": role.owns, "lead": lead, "stopped": stopped})
    };
    let head = json!({
        "board": snapshot.board.location.path,
        "stopped": snapshot.is_team_stopped(),
        "uncommitted": snapshot.uncommitted,
        "roles": each(snapshot.team.agents(), role),
    });
    let mut list = joined([head, troubles(snapshot, language)]);
    list["tasks"] = each(tasks, |one| task(snapshot, one));
    list
}

pub fn task(snapshot: &Snapshot, task: &Task) -> Value {
    json!({
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "status_text": task.status_text,
        "owner": task.owner,
        "depends_on": task.depends_on,
        "verified": snapshot.is_verified(task),
        "file": task.place.file,
        "line": task.place.line,
        "awaits_verdict": snapshot.awaits_decision(task),
        "priority": task.priority,
        "milestone": task.milestone,
    })
}

pub fn next(snapshot: &Snapshot, next: Option<&Task>) -> Value {
    json!({"id": next.map(|next| &next.id), "task": next.map(|next| task(snapshot, next))})
}

pub fn detail(snapshot: &Snapshot, one: &Task, detail: &TaskDetail, language: Language) -> Value {
    let more = json!({
        "remark": one.remark,
        "criteria": one.criteria,
        "context": one.context,
        "files": one.files,
        "exclusive": one.exclusive,
        "branch": branch(&detail.work).or(one.branch.as_deref()),
        "history": one.history,
        "commits": detail.work.ids(),
        "warnings": each(&detail.warnings, |warning| warning.get(language).into()),
        "markdown": snapshot.board.markdown(one),
    });
    joined([task(snapshot, one), more])
}

fn branch(work: &Work) -> Option<&str> {
    match &work.origin {
        Origin::Branch { name, .. } => Some(name),
        Origin::Mentions { .. } => None,
    }
}

pub fn diff(task: &Task, review: &Review, shown: &Shown, with_patches: bool, language: Language) -> Value {
    let file = |ReviewFile { diff, is_generated, .. }: &ReviewFile| {
        json!({
            "path": diff.path,
            "renamed_from": diff.renamed_from,
            "added": diff.added,
            "removed": diff.removed,
            "binary": matches!(diff.body, Body::Binary { .. }),
            "generated": is_generated,
            "patch": with_patches.then(|| diff.patch()),
        })
    };
    json!({
        "id": task.id,
        "branch": branch(&review.work),
        "target": review.work.target.name,
        "commits": review.work.ids(),
        "trespasses": each(&review.trespasses, |found| trespass(found, language)),
        "why_empty": shown.why_empty.as_ref().map(|why| why.get(language)),
        "files": each(shown.files, file),
        "uncommitted": each(&review.uncommitted, file),
    })
}

pub fn receipt(receipt: &Receipt, outcome: &CommitOutcome, language: Language) -> Value {
    let (commit, waiting) = match outcome {
        CommitOutcome::Committed(commit) => (Some(commit), None),
        CommitOutcome::NothingToCommit => (None, None),
        CommitOutcome::Waiting(why) => (None, Some(why.describe(language))),
    };
    let task = receipt.task.as_ref();
    json!({
        "action": receipt.action.key(),
        "id": task.map(|task| &task.id),
        "state": task.map(|task| task.state),
        "owner": task.and_then(|task| task.owner.as_ref()),
        "commit": commit,
        "waiting": waiting,
        "message": receipt.summary.get(language),
        "tasks": each(&receipt.several, |(key, id)| json!({"key": key, "id": id})),
    })
}

pub fn troubles(snapshot: &Snapshot, language: Language) -> Value {
    json!({
        "problems": each(&snapshot.board.problems, |one| problem(one, language)),
        "findings": each(&snapshot.alerts, |one| alert(one, language)),
    })
}

pub fn patrol(snapshot: &Snapshot, language: Language) -> Value {
    let mode = match snapshot.patrol {
        PatrolMode::Off => "off",
        PatrolMode::Flag => "flag",
        PatrolMode::Revert => "revert",
    };
    json!({"mode": mode, "findings": each(&snapshot.alerts, |one| alert(one, language))})
}

fn problem(problem: &Problem, language: Language) -> Value {
    let kind = match problem.kind {
        ProblemKind::DuplicateId { .. } => "duplicate_id",
        ProblemKind::ConflictMarkers => "conflict_markers",
        ProblemKind::UnknownStatus { .. } => "unknown_status",
        ProblemKind::TwoStatuses { .. } => "two_statuses",
        ProblemKind::MissingDependency { .. } => "missing_dependency",
        ProblemKind::Cycle { .. } => "cycle",
        ProblemKind::UnclosedBlock => "unclosed_block",
        ProblemKind::BadFrontMatter { .. } => "bad_front_matter",
        ProblemKind::UnclearRights { .. } => "unclear_rights",
        ProblemKind::Unreadable(_) => "unreadable",
    };
    let about =
        json!({"kind": kind, "task": problem.task, "message": describe_problem(problem).get(language)});
    joined([about, json!(problem.place)])
}

fn alert(alert: &Alert, language: Language) -> Value {
    let about = json!({"kind": alert.key(), "task": alert.task(), "message": alert.describe().get(language)});
    joined([about, json!(alert.place)])
}

pub fn trespass(trespass: &Trespass, language: Language) -> Value {
    let Trespass { task, role, commit, path, .. } = trespass;
    json!({"task": task, "role": role, "commit": commit, "path": path, "message": trespass.describe().get(language)})
}

fn drift(drift: &Drift) -> Value {
    json!({"task": drift.task, "file": drift.diff.path, "reference": drift.reference})
}

/// To stand beside a [`diff`].
pub fn drifts(drifts: &[Drift]) -> Value {
    json!({"drifts": each(drifts, drift)})
}

pub fn audit(audit: &Audit, language: Language) -> Value {
    json!({
        "trespasses": each(&audit.trespasses, |one| trespass(one, language)),
        "drifts": each(&audit.drifts, drift),
        "missing_context": each(&audit.missing_context, |(task, reference)| json!({"task": task, "reference": reference})),
        "overlaps": each(&audit.overlaps, |overlap| json!({"tasks": overlap.tasks, "path": overlap.path})),
        "changed_since_approval": audit.changed_since_approval,
    })
}

pub fn moment(moment: &TimelineEntry) -> Value {
    json!({
        "commit": moment.commit.id,
        "at": moment.commit.time,
        "author": moment.commit.author,
        "role": moment.role,
        "action": moment.action,
        "tasks": moment.tasks,
        "subject": moment.commit.subject(),
        "hand_edits": moment.events,
    })
}

pub fn event(event: &Event, at: Timestamp, commit: Option<&ObjectId>) -> Value {
    joined(
        [json!(event), json!({"at": at})].into_iter().chain(commit.map(|commit| json!({"commit": commit}))),
    )
}
