//! Whether a task's work is what the PM decided on, and whether it is on the target.

use std::collections::HashMap;

use super::change::{Change, Changes, MergeState};
use super::{Work, target_of};
use crate::board::{State, Task, TaskId};
use crate::error::Result;
use crate::git::ObjectId;
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};

/// The commits of each approval are kept under this prefix, whatever becomes of their branch.
pub const APPROVED_REFS: &str = "refs/helmroom/approved";
pub const REJECTED_REFS: &str = "refs/helmroom/rejected";
/// Work that would otherwise be lost is saved under this prefix.
pub const SAVED_REFS: &str = "refs/helmroom/saved";

/// Says which earlier decision was about the very same change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    Rejected,
    RolledBack,
}

/// A done task whose change is not on the target.
#[derive(Clone, Debug, PartialEq)]
pub struct LostWork {
    pub task: TaskId,
    pub target: String,
}

impl LostWork {
    pub fn describe(&self) -> Phrase {
        let Self { task, target } = self;
        phrase!(
            "{task} is done, but its change is not on {target}",
            "{task} 已完成，但它的改动不在 {target} 上"
        )
    }

    pub fn remedy(&self) -> Phrase {
        let task = &self.task;
        phrase!(
            "`helmroom set {task} approved` lets it be merged again, and `set {task} done --force` lets it go.",
            "`helmroom set {task} approved` 可重新合并，`set {task} done --force` 则放弃这些改动。"
        )
    }
}

fn ids(commits: &[String]) -> Vec<ObjectId> {
    commits.iter().map(ObjectId::from).collect()
}

/// Returns the commits of the approval that the task's state rests on.
pub fn approved_commits(snapshot: &Snapshot, task: &Task) -> Option<Vec<ObjectId>> {
    let known = snapshot.ledger_state.tasks.get(&task.id).filter(|known| !known.is_approval_withdrawn)?;
    known.approved_commits.as_deref().map(ids)
}

/// An approval holds while the change is the same, and no longer. One that the ledger has no
/// commits for, because it is older than the ledger, holds for any.
pub fn is_as_approved(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<bool> {
    let known = snapshot.ledger_state.tasks.get(&task.id);
    let Some(approved) = known.and_then(|known| known.approved_commits.as_deref()).map(ids) else {
        return Ok(true);
    };
    let commits = work.ids();
    if approved == commits {
        return Ok(true);
    }
    let changes = Changes::new(project, snapshot)?;
    let Some((then, target)) = changes.of_commits(&approved)?.zip(work.target.tip.as_ref()) else {
        return Ok(false);
    };
    let now = work.change(&changes)?;
    if changes.is_same(&task.id, &then, &now, target)? {
        return Ok(true);
    }
    // Once the approved change is on the target, the commits that name the task may be only part of it.
    let is_there = |change: &Change| {
        changes.state_on(&task.id, change, target).map(|state| state == MergeState::OnTarget)
    };
    let earlier = project.repository.commits(&approved)?;
    let is_copy = |message: &String| earlier.iter().any(|commit| commit.message == *message);
    Ok(work.commits().all(|step| is_copy(&step.commit.message)) && is_there(&then)? && is_there(&now)?)
}

/// Tells whether the task's change is on the target: the approved one, and the work as it stands.
/// Everything that calls a task done, or relies on its being done, asks this.
pub fn merge_state(project: &Project, snapshot: &Snapshot, task: &Task, work: &Work) -> Result<MergeState> {
    let changes = Changes::new(project, snapshot)?;
    let Some(target) = &work.target.tip else { return Ok(MergeState::OnTarget) };
    let of_work = changes.state_on(&task.id, &work.change(&changes)?, target)?;
    let Some(approved) = approved_commits(snapshot, task).filter(|approved| *approved != work.ids()) else {
        return Ok(of_work);
    };
    let of_approval = match changes.of_commits(&approved)? {
        Some(change) => changes.state_on(&task.id, &change, target)?,
        // Where the approved commits are gone, the work that can be found has to speak for them.
        None if work.commits().next().is_some() => of_work,
        None => MergeState::Missing,
    };
    Ok(of_work.max(of_approval))
}

/// Asks as [`merge_state`] does, but of the approved change alone.
pub fn is_approved_change_on_target(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<bool> {
    let changes = Changes::new(project, snapshot)?;
    let approved = changes.of_commits(&approved_commits(snapshot, task).unwrap_or_default())?;
    let Some((change, target)) = approved.zip(target_of(project, snapshot)?.tip) else { return Ok(false) };
    Ok(!change.files.is_empty() && changes.state_on(&task.id, &change, &target)? == MergeState::OnTarget)
}

/// Returns those of the tasks that the ledger has as done, and whose approved change the target has
/// lost, as by a reset. It compares the content of `limit` tasks at most, the latest first.
pub fn lost_work(
    project: &Project,
    snapshot: &Snapshot,
    tasks: &[&Task],
    limit: usize,
) -> Result<Vec<LostWork>> {
    let is_done =
        |task: &&&Task| snapshot.ledger_state.mark(&task.id).is_some_and(|mark| mark.state == State::Done);
    let by_last_commit: HashMap<ObjectId, (&Task, Vec<ObjectId>)> = tasks
        .iter()
        .filter(is_done)
        .filter_map(|task| {
            let commits = approved_commits(snapshot, task)?;
            Some((commits.last()?.clone(), (*task, commits)))
        })
        .collect();
    if by_last_commit.is_empty() {
        return Ok(Vec::new());
    }
    let (target, changes) = (target_of(project, snapshot)?, Changes::new(project, snapshot)?);
    let Some(tip) = &target.tip else { return Ok(Vec::new()) };
    let mut lost = Vec::new();
    for last in project.repository.lacking_from(tip, by_last_commit.keys())?.iter().take(limit) {
        let (task, commits) = &by_last_commit[last];
        if let Some(change) = changes.of_commits(commits)?
            && changes.state_on(&task.id, &change, tip)? == MergeState::Missing
        {
            lost.push(LostWork { task: task.id.clone(), target: target.name.clone() });
        }
    }
    Ok(lost)
}

/// Returns the first of the task's dependencies that is done only in name.
pub fn lost_dependency(project: &Project, snapshot: &Snapshot, task: &Task) -> Result<Option<LostWork>> {
    let dependencies: Vec<&Task> =
        task.depends_on.iter().filter_map(|id| snapshot.board.task(id.as_str())).collect();
    Ok(lost_work(project, snapshot, &dependencies, usize::MAX)?.into_iter().next())
}

/// Tells whether work that awaits a decision or a merge is the very change that was sent back.
pub fn repeated_work(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
) -> Result<Option<Repeat>> {
    let known = snapshot.ledger_state.tasks.get(&task.id).filter(|_| task.state.is_handed_in_or_approved());
    let Some((known, target)) = known.zip(work.target.tip.as_ref()) else { return Ok(None) };
    let rejected = known.last_rejection.as_ref().map(|round| (Repeat::Rejected, ids(&round.commits)));
    let restored = known.restored.as_ref().map(|commit| (Repeat::RolledBack, vec![commit.into()]));
    for (repeat, commits) in rejected.into_iter().chain(restored) {
        let changes = Changes::new(project, snapshot)?;
        let now = work.change(&changes)?;
        if let Some(then) = changes.of_commits(&commits)?
            && !now.files.is_empty()
            && changes.is_same(&task.id, &then, &now, target)?
        {
            return Ok(Some(repeat));
        }
    }
    Ok(None)
}
