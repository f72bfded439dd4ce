//! Putting work on the target, taking it off again, and clearing away its worktrees.

use super::permission::{allow_running, read_as_pm};
use crate::board::{RoleName, TaskId};
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::project::Project;
use crate::runtime::RunHandle;
use crate::runtime::check::Checker;
use crate::runtime::merge;
pub use crate::runtime::merge::{Landed, Landing, Progress, RolledBack};
use crate::runtime::preview::pictures;
use crate::runtime::site::Here;
use crate::runtime::worktree::{self, Cleaned, caches};
use crate::runtime::{pull_requests, sync};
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
    let accepted = allow_running(project, caller, "merge")?;
    // Another clone may have rejected the task since the last interval. A pull request's look syncs by itself.
    if accepted.config.sync_interval().is_some() && !accepted.config.lands_by_pull_request() {
        sync::exchange(project, &accepted).or_log("sync before a merge");
    }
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
    if read_as_pm(project, caller, "rollback")?.with_accepted_config()?.config.lands_by_pull_request() {
        return pull_requests::roll_back(project, &allow_running(project, caller, "rollback")?, id, reason);
    }
    merge::roll_back(project, id, reason)
}

pub struct CleanRequest {
    pub is_dry_run: bool,
    pub removes_caches: bool,
}

pub struct CleanReport {
    pub worktrees: Vec<Cleaned>,
    /// The caches took this much room before any were removed.
    pub cache_bytes: u64,
    /// The pictures that are no longer needed took this much room.
    pub picture_bytes: u64,
}

/// Any caller may ask what would be removed.
pub fn clean(project: &Project, caller: Option<&RoleName>, request: &CleanRequest) -> Result<CleanReport> {
    let (repository, is_dry_run) = (&project.repository, request.is_dry_run);
    let snapshot =
        if is_dry_run { write::read_consistent(project)? } else { read_as_pm(project, caller, "clean")? };
    // An accepted configuration that cannot be read has no teardown that could be run.
    let has_teardown = snapshot.config.teardown.is_some()
        || snapshot.with_accepted_config().is_ok_and(|accepted| accepted.config.teardown.is_some());
    let accepted =
        (has_teardown && !is_dry_run).then(|| allow_running(project, caller, "clean")).transpose()?;
    let cache_bytes = caches::disk_use(repository);
    let worktrees = worktree::clean(project, &snapshot, is_dry_run, &|worktree, task| {
        let Some(snapshot) = &accepted else { return Ok(()) };
        Checker {
            project,
            snapshot,
            worktree,
            site: &Here,
            role: None,
            task,
            handle: &RunHandle::default(),
            restarts: 0,
        }
        .tear_down()
    })?;
    if request.removes_caches && !is_dry_run {
        caches::remove_all(repository)?;
    }
    Ok(CleanReport { worktrees, cache_bytes, picture_bytes: pictures::clean(project, &snapshot, is_dry_run) })
}
