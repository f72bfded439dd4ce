//! Finds where a task's own change begins on a branch that was started on other tasks' work.

use jiff::Timestamp;

use super::Changes;
use crate::board::TaskId;
use crate::error::Result;
use crate::git::{ObjectId, Repository};
use crate::project::Snapshot;

/// Returns the latest of the task's bases that is in the history of `tip`.
pub fn base_in(
    repository: &Repository,
    snapshot: &Snapshot,
    task: &TaskId,
    tip: &ObjectId,
) -> Option<ObjectId> {
    let known = snapshot.ledger_state.tasks.get(task)?;
    known.base_commits.iter().rev().map(ObjectId::from).find(|base| repository.contains(tip, base))
}

/// Returns the commit to compare the branch with, given the last one that it shares with the target.
pub(super) fn own_start(
    changes: &Changes,
    task: &TaskId,
    shared: &ObjectId,
    tip: &ObjectId,
) -> Result<ObjectId> {
    let repository = changes.repository;
    let base =
        base_in(repository, changes.snapshot, task, tip).filter(|base| !repository.contains(shared, base));
    let Some(base) = base else { return Ok(shared.clone()) };
    if repository.contains(&base, shared) {
        return Ok(base);
    }
    // Somebody has merged the target into the branch, and neither that nor the base is the task's change.
    let merged = repository.merge_in_memory(&base, shared)?;
    repository.internal_commit(
        &merged.tree,
        &[&base, shared],
        "A base with the target",
        Timestamp::UNIX_EPOCH,
    )
}
