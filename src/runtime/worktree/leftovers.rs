//! Clears away what killed processes left, after saving the commits in it.

use std::fs::{self, File};
use std::path::Path;

use super::private_git::{commit_in, copy_objects};
use super::{BEING_ADDED, PrivateGitDir, SAVED, safety};
use crate::error::{ErrorKind, Result};
use crate::files;
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::store::private_git::PrivateGitFolder;
use crate::store::{self, Store};

/// Publishes what runs committed just before a crash, and removes their git directories and the answers that
/// nobody waits for.
pub fn clear_leftovers(repository: &Repository) {
    let store = Store::of(repository);
    store.clear_abandoned_answers();
    for folder in PrivateGitFolder::all(&store) {
        // A folder that is locked, or has just been removed, belongs to a run that did not crash.
        let Some(lock) = File::open(&folder.0).ok().filter(|lock| lock.try_lock().is_ok()) else {
            continue;
        };
        if let Some(worktree) = PrivateGitDir::worktree_of(repository, &folder) {
            let leftover = PrivateGitDir::new(repository, worktree, folder, lock);
            leftover.close().or_log("publish the commits of a crashed run");
        } else if save_commits(repository, &folder).or_log("save the commits of a crashed run").is_some() {
            store::discard(&folder.0);
        }
    }
}

/// Saves the branches of a git directory whose worktree is gone or unknown.
fn save_commits(repository: &Repository, folder: &PrivateGitFolder) -> Result<()> {
    let git = || repository.git().args(["-c", safety::NO_HOOKS]);
    // A folder that was never filled has no branches to list.
    let branches = walkdir::WalkDir::new(folder.git_dir().join("refs/heads")).into_iter().flatten();
    for tip in branches.filter_map(|branch| commit_in(branch.path())) {
        let unreachable = git().args(["rev-list", "--max-count=1", tip.as_str(), "--not", "--all"]).answer();
        if unreachable.is_some_and(|commits| commits.is_empty()) {
            continue;
        }
        match copy_objects(repository, folder, &tip) {
            // A commit that is damaged will be no better later.
            Err(error) if error.kind == ErrorKind::Refused => tracing::warn!("{error}"),
            Err(error) => return Err(error),
            Ok(()) => {
                let saved = format!("{SAVED}/crashed-{}", tip.short());
                git().args(["update-ref", &saved, tip.as_str()]).bytes()?;
                tracing::warn!("saved the commits of a crashed run to {saved}");
            }
        }
    }
    Ok(())
}

/// Removes the worktrees that a kill left half added, which never had any files. The caller has locked the list.
pub(super) fn remove_half_added(repository: &Repository) {
    for git_dir in files::entries(&repository.common_dir.join("worktrees")) {
        if !is_half_added(&git_dir) {
            continue;
        }
        let link = files::text_if_present(&git_dir.join("gitdir")).map(|link| git_dir.join(link.trim_end()));
        if let Some(link) = link.filter(|link| link.ends_with(".git")) {
            files::unless_missing(fs::remove_file(link)).or_log("unlink a half-added worktree");
        }
        store::discard(&git_dir);
    }
}

pub(super) fn is_half_added(git_dir: &Path) -> bool {
    files::text_if_present(&git_dir.join("locked")).is_some_and(|reason| reason.trim_end() == BEING_ADDED)
}
