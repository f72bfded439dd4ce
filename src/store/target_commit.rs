//! The note of a merge or rollback that is on its way to the target.

use serde::{Deserialize, Serialize};

use crate::board::TaskId;
use crate::git::ObjectId;

/// A commit that is about to be on the target, noted so that the board can catch up after a kill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetCommit {
    pub task: TaskId,
    pub commit: ObjectId,
    pub purpose: Purpose,
    /// These merges of other tasks lead up to `commit`, oldest first, and reach the target with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<(TaskId, ObjectId)>,
}

impl TargetCommit {
    /// Returns each task with its commit, oldest first.
    pub fn all(&self) -> impl Iterator<Item = (&TaskId, &ObjectId)> {
        self.earlier.iter().map(|(task, commit)| (task, commit)).chain([(&self.task, &self.commit)])
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Merge,
    /// A rollback carries the PM's reason.
    Rollback(Option<String>),
}
