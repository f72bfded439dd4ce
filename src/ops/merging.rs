//! Putting work on the target, taking it off again, and clearing away its worktrees.

use super::permission::{allow_running, read_as_pm};
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::runtime::RunHandle;
use crate::runtime::merge;
pub use crate::runtime::merge::{Landed, Landing, Progress, RolledBack};
use crate::runtime::worktree::{self, Cleaned};
use crate::write;

pub struct MergeReport {
    pub landings: Vec<Landing>,
    /// A stop or a failure ended the queue after these tasks had had their turn.
    pub interruption: Option<Error>,
}

/// Merges these tasks, or all that are approved where none is named.
pub fn merge(
    project: &Project,
    caller: Option<&RoleName>,
    ids: &[TaskId],
    progress: &mut dyn FnMut(Progress),
) -> Result<MergeReport> {
    allow_running(project, caller, "merge")?;
    if project.is_merging() {
        progress(Progress::Queued);
    }
    let mut landings = Vec::new();
    let ended = merge::land(project, ids, &RunHandle::default(), &mut |news| {
        if let Progress::Ended(landing) = news {
            landings.push(landing.clone());
        }
        progress(news);
    });
    match ended {
        Err(error) if landings.is_empty() => Err(error),
        ended => Ok(MergeReport { landings, interruption: ended.err() }),
    }
}

pub fn roll_back(
    project: &Project,
    caller: Option<&RoleName>,
    id: &TaskId,
    reason: Option<&str>,
) -> Result<RolledBack> {
    read_as_pm(project, caller, "rollback")?;
    merge::roll_back(project, id, reason)
}

/// Any caller may ask what would be removed.
pub fn clean(project: &Project, caller: Option<&RoleName>, is_dry_run: bool) -> Result<Vec<Cleaned>> {
    let snapshot =
        if is_dry_run { write::read_consistent(project)? } else { read_as_pm(project, caller, "clean")? };
    worktree::clean(project, &snapshot, is_dry_run)
}
