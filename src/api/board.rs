//! Answers about the board as it stands.

use super::evidence::EvidenceEntry;
use super::limits::{LimitEntry, PauseEntry};
use super::pull_request::PullRequestEntry;
use super::reading::Reading;
use crate::history::Limits;
use crate::rules::activity::{Activity, Hold};
use serde::Serialize;
use std::collections::HashMap;

use super::{AuditEntry, branch_of};
use crate::board::{
    Criterion, Entry, Explanation, Place, Problem, ProblemKind, RepoPath, Role, RoleName, State, Task, TaskId,
};
use crate::config::PatrolMode;
use crate::error::describe_problem;
use crate::git::ObjectId;
use crate::language::Language;
use crate::ops::{Checkup, Counts, Drafted, TaskDetail};
use crate::project::Snapshot;
use crate::rules::patrol::Alert;
use crate::runtime::brief::Brief;

#[derive(Serialize)]
pub struct TaskEntry<'a> {
    id: &'a TaskId,
    title: &'a str,
    state: State,
    status_text: &'a str,
    owner: &'a Option<RoleName>,
    depends_on: &'a [TaskId],
    verified: bool,
    file: &'a RepoPath,
    line: usize,
    #[serde(rename = "awaits_verdict")]
    awaits_decision: bool,
    priority: Option<u8>,
    milestone: &'a Option<String>,
}

impl<'a> TaskEntry<'a> {
    pub fn of(snapshot: &Snapshot, task: &'a Task) -> Self {
        Self {
            id: &task.id,
            title: &task.title,
            state: task.state,
            status_text: &task.status_text,
            owner: &task.owner,
            depends_on: &task.depends_on,
            verified: snapshot.is_verified(task),
            file: &task.place.file,
            line: task.place.line,
            awaits_decision: snapshot.awaits_decision(task),
            priority: task.priority,
            milestone: &task.milestone,
        }
    }
}

#[derive(Serialize)]
pub struct RoleEntry<'a> {
    name: &'a RoleName,
    owns: &'a [String],
    lead: Option<&'a RoleName>,
    stopped: bool,
    activity: Activity,
    pane: Option<&'a str>,
    hold: Option<Hold>,
}

impl<'a> RoleEntry<'a> {
    pub fn of(snapshot: &'a Snapshot, role: &'a Role, activity: Activity) -> Self {
        Self {
            name: &role.name,
            owns: &role.owns,
            lead: snapshot.team.lead_of(&role.name),
            stopped: snapshot.is_stopped(&role.name),
            activity,
            hold: snapshot.terminal(&role.name).and_then(|terminal| terminal.status.hold),
            pane: snapshot.terminal(&role.name).and_then(|terminal| Some(&*terminal.link.pane.as_ref()?.id)),
        }
    }
}

#[derive(Serialize)]
pub struct List<'a> {
    board: &'a RepoPath,
    stopped: bool,
    uncommitted: usize,
    roles: Vec<RoleEntry<'a>>,
    #[serde(flatten)]
    faults: Faults<'a>,
    tasks: Vec<TaskEntry<'a>>,
}

impl<'a> List<'a> {
    pub fn of(
        snapshot: &'a Snapshot,
        tasks: &[&'a Task],
        activities: &HashMap<RoleName, Activity>,
        language: Language,
    ) -> Self {
        let entry = |role: &'a Role| {
            RoleEntry::of(snapshot, role, activities.get(&role.name).copied().unwrap_or_default())
        };
        Self {
            board: &snapshot.board.location.path,
            stopped: snapshot.is_team_stopped(),
            uncommitted: snapshot.uncommitted,
            roles: snapshot.team.agents().map(entry).collect(),
            faults: Faults::of(snapshot, language),
            tasks: tasks.iter().map(|task| TaskEntry::of(snapshot, task)).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Status<'a> {
    stopped: bool,
    needs: usize,
    in_progress: usize,
    done: usize,
    tasks: usize,
    problems: usize,
    running: bool,
    limits: Vec<LimitEntry<'a>>,
    paused: Vec<PauseEntry<'a>>,
}

impl<'a> Status<'a> {
    pub fn of(snapshot: &'a Snapshot, counts: Counts, limits: &'a Limits) -> Self {
        let Counts { needs, is_supervised: running, in_progress, done, tasks, problems } = counts;
        Self {
            stopped: snapshot.is_team_stopped(),
            needs,
            in_progress,
            done,
            tasks,
            problems,
            running,
            limits: LimitEntry::all(limits),
            paused: PauseEntry::all(snapshot, limits),
        }
    }
}

#[derive(Serialize)]
pub struct Next<'a> {
    id: Option<&'a TaskId>,
    task: Option<TaskEntry<'a>>,
}

impl<'a> Next<'a> {
    pub fn of(snapshot: &Snapshot, task: Option<&'a Task>) -> Self {
        Self { id: task.map(|task| &task.id), task: task.map(|task| TaskEntry::of(snapshot, task)) }
    }
}

#[derive(Serialize)]
pub struct Show<'a> {
    #[serde(flatten)]
    task: TaskEntry<'a>,
    remark: &'a Option<String>,
    criteria: &'a [Criterion],
    context: &'a [String],
    files: &'a [String],
    exclusive: bool,
    branch: Option<&'a str>,
    history: &'a [Entry],
    commits: Vec<ObjectId>,
    warnings: Vec<&'a str>,
    failure: Option<&'a str>,
    markdown: &'a str,
    evidence: EvidenceEntry<'a>,
    answer: Option<&'a str>,
    pull_request: Option<PullRequestEntry<'a>>,
    /// The task got its state in this other clone.
    clone: Option<super::CloneEntry<'a>>,
}

impl<'a> Show<'a> {
    pub fn of(snapshot: &'a Snapshot, detail: &'a TaskDetail, language: Language) -> Self {
        let TaskDetail { task, work, warnings, evidence, failure } = detail;
        Self {
            task: TaskEntry::of(snapshot, task),
            remark: &task.remark,
            criteria: &task.criteria,
            context: &task.context,
            files: &task.files,
            exclusive: task.exclusive,
            branch: branch_of(work).or(task.branch.as_deref()),
            history: &task.history,
            commits: work.ids(),
            warnings: warnings.iter().map(|warning| warning.get(language)).collect(),
            failure: failure.as_ref().map(|failure| failure.get(language)),
            markdown: snapshot.board.markdown(task),
            evidence: EvidenceEntry::of(evidence, language),
            answer: work.answer(task),
            pull_request: snapshot.pull_request(task).map(|view| PullRequestEntry::of(view, language)),
            clone: snapshot.origin_of_state(task).map(super::CloneEntry::of),
        }
    }
}

#[derive(Serialize)]
pub struct Drafts<'a> {
    tasks: Vec<TaskEntry<'a>>,
}

impl<'a> Drafts<'a> {
    pub fn of(drafted: &'a Drafted) -> Self {
        Self { tasks: drafted.tasks.iter().map(|task| TaskEntry::of(&drafted.snapshot, task)).collect() }
    }
}

#[derive(Serialize)]
pub struct BriefText<'a> {
    role: &'a RoleName,
    task: &'a Option<TaskId>,
    tokens: usize,
    text: &'a str,
}

impl<'a> BriefText<'a> {
    pub fn of(role: &'a RoleName, brief: &'a Brief) -> Self {
        Self { role, task: &brief.task, tokens: brief.tokens(), text: &brief.text }
    }
}

#[derive(Serialize)]
pub struct Check<'a> {
    ok: bool,
    board: &'a RepoPath,
    tasks: usize,
    read_only: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    other_boards: &'a [RepoPath],
    #[serde(flatten)]
    explanation: &'a Explanation,
    #[serde(flatten)]
    faults: Faults<'a>,
    #[serde(flatten)]
    audit: AuditEntry<'a>,
    folders: Vec<FolderEntry<'a>>,
    #[serde(flatten)]
    reading: Reading<'a>,
}

#[derive(Serialize)]
struct FolderEntry<'a> {
    kind: &'static str,
    role: &'a RoleName,
    #[serde(flatten)]
    place: &'a Place,
    message: String,
}

impl<'a> Check<'a> {
    pub fn of(checkup: &'a Checkup, explains: bool, language: Language) -> Self {
        let board = &checkup.snapshot.board;
        Self {
            reading: Reading::of(board, explains, language),
            ok: checkup.fault_count() == 0,
            board: &board.location.path,
            tasks: board.tasks.len(),
            read_only: board.generated.is_some(),
            other_boards: &checkup.other_boards,
            explanation: &checkup.explanation,
            faults: Faults::of(&checkup.snapshot, language),
            audit: AuditEntry::of(&checkup.audit, language),
            folders: checkup
                .misfits
                .iter()
                .map(|misfit| FolderEntry {
                    kind: misfit.key(),
                    role: &misfit.role,
                    place: &misfit.place,
                    message: misfit.describe().get(language).to_owned(),
                })
                .collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Patrol<'a> {
    mode: &'static str,
    #[serde(rename = "findings")]
    alerts: Vec<Fault<'a>>,
}

impl<'a> Patrol<'a> {
    pub fn of(snapshot: &'a Snapshot, language: Language) -> Self {
        let mode = match snapshot.patrol {
            PatrolMode::Off => "off",
            PatrolMode::Flag => "flag",
            PatrolMode::Revert => "revert",
        };
        Self { mode, alerts: Faults::of(snapshot, language).alerts }
    }
}

#[derive(Serialize)]
pub struct Faults<'a> {
    problems: Vec<Fault<'a>>,
    #[serde(rename = "findings")]
    alerts: Vec<Fault<'a>>,
}

impl<'a> Faults<'a> {
    pub fn of(snapshot: &'a Snapshot, language: Language) -> Self {
        Self {
            problems: snapshot
                .board
                .problems
                .iter()
                .map(|problem| Fault::of_problem(problem, language))
                .collect(),
            alerts: snapshot.alerts.iter().map(|alert| Fault::of_alert(alert, language)).collect(),
        }
    }
}

/// A problem of the board, or an alert of patrol's.
#[derive(Serialize)]
pub struct Fault<'a> {
    kind: &'static str,
    task: Option<&'a TaskId>,
    message: String,
    #[serde(flatten)]
    place: &'a Place,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    changes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<[usize; 2]>,
}

impl<'a> Fault<'a> {
    pub(super) fn of_problem(problem: &'a Problem, language: Language) -> Self {
        let kind = match problem.kind {
            ProblemKind::DuplicateId { .. } => "duplicate_id",
            ProblemKind::ConflictMarkers => "conflict_markers",
            ProblemKind::UnknownStatus { .. } | ProblemKind::NoStatuses { .. } => "unknown_status",
            ProblemKind::TwoStatuses { .. } => "two_statuses",
            ProblemKind::MissingDependency { .. } => "missing_dependency",
            ProblemKind::Cycle { .. } => "cycle",
            ProblemKind::MissingFile => "missing_file",
            ProblemKind::StaleCopies => "stale_copies",
            ProblemKind::UnclosedBlock => "unclosed_block",
            ProblemKind::BadFrontMatter { .. } => "bad_front_matter",
            ProblemKind::UnclearRights { .. } => "unclear_rights",
            ProblemKind::Unreadable(_) => "unreadable",
            ProblemKind::Unread { .. } | ProblemKind::NoTasks { .. } => "unread",
            ProblemKind::Doubtful { .. } => "doubtful",
        };
        let message = describe_problem(problem).get(language).to_owned();
        Self {
            kind,
            task: problem.task.as_ref(),
            message,
            place: &problem.place,
            changes: &[],
            lines: problem.lines(),
        }
    }

    fn of_alert(alert: &'a Alert, language: Language) -> Self {
        let message = alert.headline().get(language).to_owned();
        Self {
            kind: alert.key(),
            lines: None,
            task: alert.task(),
            message,
            place: &alert.place,
            changes: alert.config_changes(),
        }
    }
}
