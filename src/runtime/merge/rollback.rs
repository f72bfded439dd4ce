//! Takes one task's work off the target, by a new commit.

use super::{SCRATCH, combine, restore, settle, take_merge_lock};
use crate::board::{RepoPath, State, Task, TaskId};
use crate::error::{Error, Result};
use crate::git::{Commit, FileChange, LogQuery, ObjectId, Trailer, Transplant};
use crate::history;
use crate::history::{Changes, MergeState, Span};
use crate::phrase::{Phrase, listed, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::mention::Mentions;
use crate::rules::pull_request::PullLink;
use crate::rules::{Action, graph, moves};
use crate::runtime::RunHandle;
use crate::runtime::worktree::{Worktree, caches};
use crate::store::Purpose;
use crate::write::{self, Candidate, Published, landing_message};

const TRIES: usize = 5;

#[derive(Clone, Debug)]
pub struct RolledBack {
    pub task: TaskId,
    /// The task stays done while its reverting pull request is open.
    pub state: State,
    pub commit: ObjectId,
    /// The work is now on this branch, or the reverting pull request comes from it.
    pub branch: String,
    /// Lists the tasks under way or done that depend on it, or whose merges changed its files since.
    pub built_on_it: Vec<TaskId>,
    pub summary: Phrase,
    /// These warn of the tasks built on this one, and of whatever else the PM should know.
    pub warnings: Vec<Phrase>,
    pub pull_request: Option<PullLink>,
}

/// The change that takes a task's work off the target.
pub struct Reversal {
    target: String,
    pub change: Transplant,
    pub built_on_it: Vec<TaskId>,
}

impl Reversal {
    /// The caller holds the merge lock.
    pub fn of(project: &Project, snapshot: &Snapshot, task: &Task, reason: Option<&str>) -> Result<Self> {
        history::check_on_last_team_branch(project, snapshot)?;
        moves::check_state(task, &[State::Done])?;
        let (target, base) = history::target_branch(project, snapshot)?;
        let landed = parts_on_target(project, snapshot, task, &base)?;
        let scratch = Worktree::scratch(project, snapshot, SCRATCH, &base)?;
        let purpose = Purpose::Rollback(reason.map(str::to_owned));
        let ids: Vec<ObjectId> = landed.iter().map(|part| part.tip.clone()).collect();
        let message = landing_message(project, task, &purpose, "pm", &ids);
        let mut result = base.clone();
        for part in &landed {
            let inverse = Span { base: part.tip.clone(), tip: part.base.clone() };
            let conflicts = combine::apply(&scratch, snapshot, &inverse, &base)?;
            if !conflicts.is_empty() {
                return Err(entangled(
                    task,
                    &conflicts,
                    &later_merges(project, task, &part.tip, &base, &conflicts)?,
                ));
            }
            result = combine::conclude(&scratch, &format!("Try the rollback of {}", task.id))?;
        }
        drop(scratch);
        let changes = project.repository.changes_between(&base, &result)?;
        let Some(oldest) = ids.last().filter(|_| !changes.is_empty()) else {
            return Err(nothing_there(task, &target));
        };
        let files: Vec<RepoPath> = changes.iter().flat_map(FileChange::paths).cloned().collect();
        let built_on_it = built_on(snapshot, task, &later_merges(project, task, oldest, &base, &files)?);
        Ok(Self { target, change: Transplant { base, result, merged: None, message }, built_on_it })
    }

    pub fn warning(&self, id: &TaskId) -> Option<Phrase> {
        let names = listed(&self.built_on_it);
        (!names.is_empty()).then(|| {
            phrase!(
                "built on {id}, and may not work without it: {names}",
                "以下任务建立在 {id} 之上，可能因此无法工作：{names}"
            )
        })
    }
}

/// A rollback runs no check and no agent, so a stop does not hold it up.
pub fn roll_back(project: &Project, id: &TaskId, reason: Option<&str>) -> Result<RolledBack> {
    let _lock = take_merge_lock(project, &RunHandle::default())?;
    project.check_team_board_is_here()?;
    settle(project)?;
    for _ in 0..TRIES {
        let snapshot = write::read_consistent(project)?.with_accepted_config()?;
        let task = snapshot.task(id)?;
        let reversal = Reversal::of(project, &snapshot, task, reason)?;
        let (warning, Reversal { target, change, built_on_it }) = (reversal.warning(&task.id), reversal);
        let purpose = Purpose::Rollback(reason.map(str::to_owned));
        let candidate = Candidate { task, purpose, change };
        let target_commit = match write::publish(project, &target, &[&candidate], &|now| {
            moves::check_state(now.task(id)?, &[State::Done])
        })? {
            Published::Outdated => continue,
            Published::Held(why) => return Err(Error::failed(why)),
            Published::Unfinished(error) => return Err(error),
            Published::At(target_commit) => target_commit,
        };
        caches::forget_merged(&project.repository);
        let (branch, mut warnings) = restore::finish(project, &target_commit)?;
        warnings.extend(warning);
        let id = &task.id;
        let summary =
            phrase!("Rolled back {id}; its work is on {branch}", "已回滚 {id}，其改动保留在 {branch}");
        return Ok(RolledBack {
            task: id.clone(),
            state: State::Ready,
            commit: target_commit.commit,
            branch,
            built_on_it,
            summary,
            warnings,
            pull_request: None,
        });
    }
    Err(Error::refused(phrase!("the code on the target keeps changing", "目标分支的代码不断变化")))
}

/// Returns what has to be taken back, newest first.
///
/// The task's merges and its commits in the target's own history are taken back one by one, with whatever a
/// merge by hand resolved. A change that came by a squash or a rebase is taken back by its content.
fn parts_on_target(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    target: &ObjectId,
) -> Result<Vec<Span>> {
    let (repository, changes) = (&project.repository, Changes::new(project, snapshot)?);
    let span_of = |commit: Commit| Some(Span { base: commit.parents.first()?.clone(), tip: commit.id });
    let approved = own_approved_commits(snapshot, task).map(|commits| changes.of_commits(&commits));
    let change = match approved.transpose()?.flatten() {
        Some(approved) => approved,
        None => history::work_of(project, snapshot, task)?.change(&changes)?,
    };
    let found = landed(project, snapshot, task, &change.commits, target)?;
    let is_merged_by_us = found.iter().any(|commit| is(commit, Action::Merge));
    if !found.is_empty() && (is_merged_by_us || repository.lacking_from(target, &change.commits)?.is_empty())
    {
        return Ok(found.into_iter().filter_map(span_of).collect());
    }
    Ok(match (changes.state_on(&task.id, &change, target)?, change.span) {
        (MergeState::TakenOff | MergeState::Missing, _) => Vec::new(),
        (MergeState::OnTarget, Some(span)) => vec![span],
        (MergeState::OnTarget, None) => {
            repository.commits(&change.commits)?.into_iter().rev().filter_map(span_of).collect()
        }
    })
}

/// Returns the approved commits, without those of a done task that this one's branch was made from.
fn own_approved_commits(snapshot: &Snapshot, task: &Task) -> Option<Vec<ObjectId>> {
    let approved = history::approved_commits(snapshot, task).filter(|commits| !commits.is_empty())?;
    let done = snapshot.board.tasks.iter().filter(|other| other.state == State::Done);
    let below = done.filter_map(|other| history::approved_commits(snapshot, other));
    let below = below.filter(|its| its.len() < approved.len() && approved.starts_with(its));
    Some(approved[below.map(|its| its.len()).max().unwrap_or_default()..].to_vec())
}

/// Returns what put the task's work on the target since its last rollback, newest first: its merges, and
/// those of its `own` commits that came with none of them. A commit that only mentions the task is left alone.
fn landed(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    own: &[ObjectId],
    target: &ObjectId,
) -> Result<Vec<Commit>> {
    let repository = &project.repository;
    let mentions = Mentions::of(&snapshot.board.tasks);
    let first_named = |commit: &Commit| match commit.trailer(Trailer::Task) {
        Some(id) => Some(TaskId::from(id)),
        None => mentions
            .in_text(commit.merged_name().unwrap_or(&commit.message))
            .first()
            .map(|task| task.id.clone()),
    };
    let mut line = repository.log(&first_parents(LogQuery::up_to(target)))?;
    let is_its_rollback =
        |commit: &Commit| is(commit, Action::Rollback) && first_named(commit).as_ref() == Some(&task.id);
    let last_rollback =
        line.iter().position(is_its_rollback).and_then(|at| line.split_off(at).into_iter().next());
    line.retain(|commit| commit.is_merge() && first_named(commit).as_ref() == Some(&task.id));
    let mut merged = Vec::new();
    for merge in &line {
        let brought = repository
            .log(&LogQuery { revisions: vec![format!("{0}^..{0}", merge.id)], ..LogQuery::default() })?;
        merged.extend(brought.into_iter().map(|commit| commit.id));
    }
    let since =
        last_rollback.map_or_else(|| LogQuery::up_to(target), |last| LogQuery::between(&last.id, target));
    let mut commits = repository.log(&since)?;
    // "T201: the API that T102 needs" is T201's commit.
    let is_loose = |commit: &Commit| {
        own.contains(&commit.id)
            && !commit.is_merge()
            && !merged.contains(&commit.id)
            && first_named(commit).is_none_or(|id| id == task.id)
    };
    commits.retain(|commit| line.contains(commit) || is_loose(commit));
    Ok(commits)
}

/// Returns the other tasks whose merges have changed any of `files` since `since`.
fn later_merges(
    project: &Project,
    task: &Task,
    since: &ObjectId,
    target: &ObjectId,
    files: &[RepoPath],
) -> Result<Vec<TaskId>> {
    let mut tasks = Vec::new();
    for commit in project.repository.log(&first_parents(LogQuery::between(since, target)))?.iter().rev() {
        let other = commit
            .trailer(Trailer::Task)
            .map(TaskId::from)
            .filter(|id| *id != task.id && !tasks.contains(id));
        let Some((other, parent)) = other.zip(commit.parents.first()).filter(|_| is(commit, Action::Merge))
        else {
            continue;
        };
        let changes = project.repository.changes_between(parent, &commit.id)?;
        tasks.extend(
            changes.iter().flat_map(FileChange::paths).any(|path| files.contains(path)).then_some(other),
        );
    }
    Ok(tasks)
}

fn built_on(snapshot: &Snapshot, task: &Task, on_its_files: &[TaskId]) -> Vec<TaskId> {
    let has_begun = |other: &&Task| !matches!(other.state, State::Draft | State::Ready | State::Cancelled);
    let builds =
        |other: &&Task| on_its_files.contains(&other.id) || graph::needs(&snapshot.board, other, task);
    snapshot.board.tasks.iter().filter(has_begun).filter(builds).map(|other| other.id.clone()).collect()
}

fn first_parents(mut query: LogQuery) -> LogQuery {
    query.revisions.push("--first-parent".to_owned());
    query
}

fn is(commit: &Commit, action: Action) -> bool {
    commit.trailer(Trailer::Action) == Some(&action.key())
}

fn entangled(task: &Task, files: &[RepoPath], later: &[TaskId]) -> Error {
    let (id, files, later) = (&task.id, listed(files), listed(later));
    let hint = if later.is_empty() {
        phrase!("Add a task that takes the change back.", "请新建一个任务来撤回这些改动。")
    } else {
        phrase!(
            "Roll back {later} first, or add a task that takes the change back.",
            "请先回滚 {later}，或新建一个任务来撤回这些改动。"
        )
    };
    Error::refused(phrase!(
        "{id} cannot be rolled back alone: later work conflicts in {files}",
        "无法单独回滚 {id}：之后的改动与之冲突：{files}"
    ))
    .hint(hint)
}

fn nothing_there(task: &Task, target: &str) -> Error {
    let id = &task.id;
    Error::refused(phrase!(
        "{target} has no code of {id} to roll back",
        "{target} 上没有可回滚的 {id} 的代码"
    ))
    .hint(phrase!("`helmroom set {id} ready` reopens it.", "可用 `helmroom set {id} ready` 重新打开。"))
}
