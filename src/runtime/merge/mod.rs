//! The merge queue: approved work reaches the target only after the check has passed on the result.

mod admit;
mod batch;
mod combine;
mod outcome;
mod queue;
mod restore;
mod restricted;
mod rework;
mod rollback;
mod trial;

use std::fs::File;
use std::time::Duration;

pub use self::admit::{Route, admitted, check_may_land, confirm, reason_to_wait, route};
pub use self::outcome::merge_into_scratch;
pub use self::queue::{in_order, landing_of};
pub use self::restore::finish as finish_rollback;
pub use self::rework::{bring_target_in, unresolved};
pub use self::rollback::{Reversal, RolledBack, roll_back};
use self::trial::Trial;
pub use self::trial::{describe_conflict, message_of_copy};
use super::check::stopped;
use super::{RunHandle, pull_requests};
use crate::board::{RoleName, State, Task, TaskId};
use crate::error::{Error, Result};
use crate::git::ObjectId;
use crate::history::{self, Origin};
use crate::history::{Changes, MergeState, Work};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::Project;
use crate::rules::pull_request::PullLink;
use crate::rules::running::SUPERVISOR;
use crate::store::{Lock, Purpose, TargetCommit};
use crate::write::{self, CommitOutcome, Plan, TaskPlanner};

/// Names the scratch worktree, which only the holder of the merge lock may use.
const SCRATCH: &str = "merge";

pub enum Progress<'a> {
    /// Another process is merging, and this one waits for its turn.
    Queued,
    /// One check covers these tasks.
    Checking(&'a [TaskId]),
    Output(&'a str),
    Ended(&'a Landing),
}

#[derive(Clone, Debug)]
pub struct Landing {
    pub task: TaskId,
    pub outcome: Landed,
}

#[derive(Clone, Debug)]
pub enum Landed {
    Merged(ObjectId),
    /// The task is done without any code. This is the target's tip.
    HadNoChange(ObjectId),
    SentBack(Phrase),
    /// The task stays approved, and can be tried again as it is.
    Waits(Phrase),
    /// The task waits as well, since its check or `setup` was killed from outside.
    CheckKilled(Phrase),
    /// The task waits as well, since its check or `setup` fails on the target alone too.
    TargetFails(Phrase),
    Refused(Error),
    /// The task's pull request is open, and helmroom follows it.
    PullRequest {
        link: PullLink,
        is_new: bool,
        wait: Phrase,
    },
    /// The task is blocked, since its pull request needs the PM.
    Escalated(Phrase),
    /// helmroom follows the task's pull request no longer.
    Dropped(Phrase),
    /// The task's reverting pull request is merged, as this commit.
    RolledBack(ObjectId),
}

impl Landed {
    pub fn is_success(&self) -> bool {
        matches!(
            self,
            Self::Merged(_) | Self::HadNoChange(_) | Self::PullRequest { .. } | Self::RolledBack(_)
        )
    }
}

impl Landing {
    /// Describes the outcome in one line.
    pub fn describe(&self) -> Phrase {
        let task = &self.task;
        let whole = match &self.outcome {
            Landed::Merged(commit) => phrase!("Merged {task} · {}", "已合并 {task} · {}", commit.short()),
            Landed::HadNoChange(_) => {
                phrase!("{task} is done; it had no change to merge", "{task} 已完成；它没有需要合并的改动")
            }
            Landed::SentBack(Phrase { english, chinese }) => {
                phrase!("Sent {task} back: {english}", "已退回 {task}：{chinese}")
            }
            Landed::Waits(Phrase { english, chinese })
            | Landed::CheckKilled(Phrase { english, chinese })
            | Landed::TargetFails(Phrase { english, chinese }) => {
                phrase!("{task} waits: {english}", "{task} 等待中：{chinese}")
            }
            Landed::Refused(error) => error.cause.clone(),
            Landed::PullRequest { link: PullLink { number, url }, is_new: true, .. } => {
                phrase!(
                    "Opened pull request #{number} for {task} · {url}",
                    "已为 {task} 开出拉取请求 #{number} · {url}"
                )
            }
            Landed::PullRequest {
                link: PullLink { number, .. }, wait: Phrase { english, chinese }, ..
            } => {
                phrase!(
                    "Pull request #{number} of {task} is open: {english}",
                    "{task} 的拉取请求 #{number} 尚未合并：{chinese}"
                )
            }
            Landed::Escalated(Phrase { english, chinese }) => {
                phrase!("{task} needs you: {english}", "{task} 需要你处理：{chinese}")
            }
            Landed::Dropped(Phrase { english, chinese }) => phrase!("{task}: {english}", "{task}：{chinese}"),
            Landed::RolledBack(commit) => {
                phrase!("Rolled back {task} · {}", "已回滚 {task} · {}", commit.short())
            }
        };
        Phrase::from_fn(|language| whole.get(language).lines().next().unwrap_or_default().to_owned())
    }
}

/// Lands these tasks, or all approved tasks if none is named, each after those it depends on. A stop ends the
/// queue with an error; `progress` has by then been told of what landed before.
pub fn land(
    project: &Project,
    ids: &[TaskId],
    handle: &RunHandle,
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Landing>> {
    land_as("pm", project, ids, handle, progress)
}

/// Works as [`land`] does, for a merge that the configuration asked for. The commits say so.
pub fn land_unasked(project: &Project, ids: &[TaskId], handle: &RunHandle) -> Result<Vec<Landing>> {
    land_as(SUPERVISOR, project, ids, handle, &mut |_| {})
}

fn land_as(
    role: &str,
    project: &Project,
    ids: &[TaskId],
    handle: &RunHandle,
    progress: &mut dyn FnMut(Progress),
) -> Result<Vec<Landing>> {
    let settings = write::read_consistent(project)?.for_launching()?;
    if settings.config.lands_by_pull_request() {
        return pull_requests::land(project, &settings, ids, handle, progress);
    }
    let _lock = take_merge_lock(project, handle)?;
    let mut landings = settle(project)?;
    for landing in &landings {
        progress(Progress::Ended(landing));
    }
    let mut queue = in_order(project, ids)?;
    queue.retain(|id| !landings.iter().any(|landing| landing.task == *id));
    landings.extend(queue::work_through(queue, &Trial { project, role, handle }, progress)?);
    Ok(landings)
}

/// Finishes what a kill cut short, and marks done the approved branches that are on the target.
pub fn catch_up(project: &Project) -> Result<()> {
    // A process that holds the merge lock has caught up already.
    let Some(_lock) = project.store.lock(Lock::Merge, Duration::from_millis(200))? else { return Ok(()) };
    settle(project).map(drop)
}

fn settle(project: &Project) -> Result<Vec<Landing>> {
    let target_commit = write::unrecorded_target_commit(project)?;
    // An interrupted write is committed first. What git refuses now goes with the next commit.
    write::commit_all(project, false).or_log("commit the board before a merge");
    let snapshot = write::read_consistent(project)?.with_accepted_config()?;
    let mut merged = None;
    match target_commit {
        Some(target_commit) if matches!(target_commit.purpose, Purpose::Merge) => {
            merged = Some(target_commit)
        }
        Some(target_commit) => _ = restore::finish(project, &target_commit)?,
        None => {}
    }
    let approved: Vec<&Task> =
        snapshot.board.tasks.iter().filter(|task| task.state == State::Approved).collect();
    // Away from the team's board there is nothing to record, and merging says why.
    let works = if approved.is_empty()
        || merged.is_none() && history::check_on_team_branch(project, &snapshot).is_err()
    {
        Default::default()
    } else {
        history::works_of(project, &snapshot, &approved)?
    };
    let mut landings = Vec::new();
    for (task, work) in approved.iter().filter_map(|task| Some((task, works.get(&task.id)?))) {
        let by_us = merged
            .iter()
            .flat_map(TargetCommit::all)
            .find(|(id, _)| **id == task.id)
            .map(|(_, commit)| commit.clone());
        // Commits that were made on the target in the first place are done once the PM merges them.
        let had_branch =
            work.origin != (Origin::Mentions { idle_branch: None }) && work.commits().next().is_some();
        let Some(target) = work.target.tip.as_ref().filter(|_| by_us.is_some() || had_branch) else {
            continue;
        };
        if history::merge_state(project, &snapshot, task, work)? != MergeState::OnTarget
            || admit::check_approval(project, &snapshot, task, work).is_err()
            || work.change(&Changes::new(project, &snapshot)?)?.files.is_empty()
        {
            continue;
        }
        let commit = by_us.map_or_else(|| last_on_target(project, work, target), Ok)?;
        if record(project, &task.id, |planner| planner.complete(&commit))
            .or_log("mark a merged task done")
            .is_some()
        {
            landings.push(Landing { task: task.id.clone(), outcome: Landed::Merged(commit) });
        }
    }
    write::forget_target_commit(project);
    Ok(landings)
}

/// Waits for the merge lock, which another process holds for as long as its checks run.
pub(super) fn take_merge_lock(project: &Project, handle: &RunHandle) -> Result<File> {
    while !handle.is_cancelled() {
        if let Some(turn) = project.store.lock(Lock::Merge, Duration::from_millis(200))? {
            return Ok(turn);
        }
    }
    Err(stopped())
}

/// Writes the merge queue's result to the board, and commits it.
pub(super) fn record(
    project: &Project,
    id: &TaskId,
    plan: impl Fn(&TaskPlanner) -> Result<Plan>,
) -> Result<CommitOutcome> {
    let receipt = write::perform_on_task(project, Some(&RoleName::pm()), id, plan)?;
    Ok(write::commit(project, &receipt))
}

/// Returns the task's last commit, or the target's own tip where the work came by a squash or a rebase.
pub(super) fn last_on_target(project: &Project, work: &Work, target: &ObjectId) -> Result<ObjectId> {
    let is_in_history = work.outside_target(&project.repository)?.is_empty();
    Ok(work.ids().pop().filter(|_| is_in_history).unwrap_or_else(|| target.clone()))
}
