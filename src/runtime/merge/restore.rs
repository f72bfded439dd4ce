//! After a rollback, puts the task's work back on its branch as a new commit.
//!
//! Git never merges a commit twice. With this one, a review shows the whole task again, and a merge
//! brings all of it, whoever makes that merge.

use super::{SCRATCH, combine, record};
use crate::board::{State, Task};
use crate::error::Result;
use crate::git::Presence;
use crate::git::{Branch, LogQuery, ObjectId};
use crate::history::{self, Changes};
use crate::phrase::{Phrase, phrase, say};
use crate::printable;
use crate::project::{Project, Snapshot, commit_prefix};
use crate::runtime::worktree::{self, SAVED, Worktree};
use crate::store::{Purpose, TargetCommit};
use crate::write::{self, CommitOutcome};

/// Restores the work and reopens the task. This is safe to repeat after a kill. Returns the branch, and
/// warnings.
pub fn finish(project: &Project, target_commit: &TargetCommit) -> Result<(String, Vec<Phrase>)> {
    let (snapshot, by) = (write::read_consistent(project)?.with_accepted_config()?, &target_commit.commit);
    let Some(task) = snapshot.board.task(target_commit.task.as_str()) else { return Ok(Default::default()) };
    let (name, existing) = worktree::branch_of(project, &snapshot, task)?;
    let mut warnings = Vec::new();
    let message = format!("Restore {}: {}", task.id, task.title);
    let message = commit_prefix(&project.repository).apply(&printable::line(&message));
    let commit = ["commit-tree", &format!("{by}^^{{tree}}"), "-p", by.as_str(), "-m", &message];
    let mut restored = ObjectId::from(project.repository.git().args(commit).text()?);
    match existing {
        Some(branch) if project.repository.contains(&branch.tip, by) => {
            let since = project.repository.log(&LogQuery::between(by, &branch.tip))?;
            let earlier = since.into_iter().find(|commit| commit.parents == [by.clone()]);
            restored = earlier.map_or(restored, |commit| commit.id);
        }
        branch => {
            let has_newer_work = branch
                .as_ref()
                .map_or(Ok(false), |branch| has_newer_work(project, &snapshot, task, branch, &restored))?;
            let tip = match branch.as_ref().filter(|_| has_newer_work) {
                Some(branch) => with_newer_work(project, &snapshot, task, branch, &restored, &mut warnings),
                None => Ok(restored.clone()),
            };
            // The code is off the target by now, so the task is reopened whatever its branch does.
            match tip.and_then(|tip| move_branch(project, &snapshot, &name, branch.as_ref(), &tip)) {
                Ok(warning) => warnings.extend(warning),
                Err(error) => warnings.push(Phrase::from_fn(|language| {
                    let (why, restored) = (error.cause.get(language), restored.short());
                    say!(
                        language,
                        "{name} lacks the work until you merge {restored} into it: {why}",
                        "请把 {restored} 合并到 {name}，否则该分支缺少这些改动：{why}"
                    )
                })),
            }
        }
    }
    if let (Purpose::Rollback(reason), State::Done) = (&target_commit.purpose, task.state) {
        let reopened = record(project, &task.id, |planner| planner.reopen(by, &restored, reason.as_deref()))?;
        if let CommitOutcome::Waiting(why) = reopened {
            let Phrase { english, chinese } = &why.cause;
            warnings.push(phrase!("the board is not committed yet: {english}", "任务板尚未提交：{chinese}"));
        }
    }
    write::forget_target_commit(project);
    Ok((name, warnings))
}

/// Restores the work on a branch that has gained commits since it was merged.
fn with_newer_work(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    branch: &Branch,
    restored: &ObjectId,
    warnings: &mut Vec<Phrase>,
) -> Result<ObjectId> {
    let scratch = Worktree::scratch(project, snapshot, SCRATCH, &branch.tip)?;
    if combine::begin(&scratch, snapshot, restored, restored)?.is_empty() {
        return combine::conclude(&scratch, &format!("Merge the restored work into {}", branch.own_name()));
    }
    let (id, saved) = (&task.id, format!("{SAVED}/rollback-{}", branch.tip.short()));
    project.repository.git().args(["update-ref", &saved, branch.tip.as_str()]).bytes()?;
    warnings.push(phrase!(
        "newer commits on the branch of {id} conflict with the target, and were moved to {saved}",
        "{id} 分支上较新的提交与目标分支冲突，已移至 {saved}"
    ));
    Ok(restored.clone())
}

/// A checkout whose uncommitted files are in the way stays as it is, off the branch.
fn move_branch(
    project: &Project,
    snapshot: &Snapshot,
    name: &str,
    existing: Option<&Branch>,
    to: &ObjectId,
) -> Result<Option<Phrase>> {
    let repository = &project.repository;
    let mut warning = None;
    let checked_out = existing
        .and_then(|branch| Some((branch.worktree.as_ref().filter(|path| path.exists())?, &branch.tip)));
    if let Some((path, tip)) = checked_out {
        let worktree = Worktree::at(project, snapshot, path);
        let git = || worktree.as_ref().map_or_else(|| repository.git(), Worktree::git);
        let switch =
            || git().args(["checkout", "--quiet", "--no-overwrite-ignore", "-B", name, to.as_str()]).bytes();
        let switched = match worktree.clone() {
            Some(worktree) => worktree.occupy(None).and_then(|worktree| worktree.switching_to(to, switch)),
            None => switch(),
        };
        if switched.is_ok() {
            return Ok(None);
        }
        if worktree.is_some() || *path == repository.root {
            git().args(["update-ref", "--no-deref", "HEAD", tip.as_str()]).bytes()?;
            let path = path.display();
            warning = Some(phrase!(
                "{path} has uncommitted changes, so it was left as it is, detached from {name}",
                "{path} 有未提交的改动，因此保持原样，已与 {name} 分离"
            ));
        }
    }
    let from = existing.filter(|branch| !branch.is_remote).map_or("", |branch| branch.tip.as_str());
    let update = ["update-ref", "-m", "rollback", &format!("refs/heads/{name}"), to.as_str(), from];
    repository.git().args(update).bytes().map(|_| warning)
}

/// Tells whether the branch has anything that the target lacked before the rollback.
fn has_newer_work(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    branch: &Branch,
    restored: &ObjectId,
) -> Result<bool> {
    let (changes, work) = (Changes::new(project, snapshot)?, history::work_of(project, snapshot, task)?);
    let approved = history::approved_commits(snapshot, task).unwrap_or_default();
    if project.repository.contains(restored, &branch.tip) || approved.last() == Some(&branch.tip) {
        return Ok(false);
    }
    let change = work.change(&changes)?;
    let is_that_branch = change.span.as_ref().is_some_and(|span| span.tip == branch.tip);
    Ok(!is_that_branch || changes.presence(&change.files, restored)? != Presence::Whole)
}
