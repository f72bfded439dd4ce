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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Merge,
    /// A rollback carries the PM's reason.
    Rollback(Option<String>),
}
