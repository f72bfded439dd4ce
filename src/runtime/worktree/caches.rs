//! Keeps this project's copies of the folders that `cache` names.
//!
//! Runs share one set, in which any agent can write anything. A merge has a copy of a second set, and that copy
//! replaces the second set only once the code that wrote it is on the target.

use std::fs;
use std::path::PathBuf;

use super::Worktree;
use crate::error::{AboutFile, Error, Result};
use crate::files;
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::store::live::RunDir;
use crate::store::{Lock, Store, StoreFolder};

/// A worktree with this folder in its git directory uses it in place of the shared set.
const OWN_SET: &str = "helmroom-caches";

fn all_sets(repository: &Repository) -> PathBuf {
    Store::of(repository).subfolder(StoreFolder::Caches)
}

fn merged_set(repository: &Repository) -> PathBuf {
    all_sets(repository).join("merged")
}

/// Returns the folder that holds the caches of a run in this worktree.
pub fn set_of(repository: &Repository, worktree: Option<&Worktree>) -> PathBuf {
    let own = worktree.map(|worktree| worktree.git_dir.join(OWN_SET)).filter(|own| own.exists());
    own.unwrap_or_else(|| all_sets(repository).join("runs"))
}

pub fn disk_use(repository: &Repository) -> u64 {
    files::disk_use(&all_sets(repository))
}

/// Refuses while anything runs, since it may be reading them.
pub fn remove_all(repository: &Repository) -> Result<()> {
    let is_running = RunDir::all(repository).iter().any(|(_, run)| run.has_live_keeper());
    if is_running || Store::of(repository).is_locked(Lock::Merge) {
        return Err(Error::refused(phrase!("the caches are in use", "缓存正在使用")).hint(phrase!(
            "Wait until no agent, check or merge is running.",
            "请等到没有 agent、检查或合并在运行。"
        )));
    }
    files::remove_tree(&all_sets(repository)).about(&all_sets(repository))
}

/// Removes what merged code has cached, once some of that code is no longer wanted.
pub fn forget_merged(repository: &Repository) {
    files::remove_tree(&merged_set(repository)).or_log("remove the caches of merges");
}

/// Gives the worktree of one merge its own caches, which are removed when this is dropped.
pub struct MergeCaches<'a>(&'a Worktree);

impl<'a> MergeCaches<'a> {
    pub fn lend_to(worktree: &'a Worktree) -> Result<Self> {
        let own = worktree.git_dir.join(OWN_SET);
        let copied = files::copy_tree(&merged_set(&worktree.repository), &own);
        if copied.or_log("copy the caches of merges, so this one starts with none").is_none() {
            worktree.remove_own_caches()?;
        }
        fs::create_dir_all(&own).about(&own).map(|()| Self(worktree))
    }

    /// Keeps the caches for later merges. The merged result must be on the target.
    pub fn keep(self) {
        let (repository, own) = (&self.0.repository, self.0.git_dir.join(OWN_SET));
        forget_merged(repository);
        if !files::entries(&own).is_empty() {
            fs::create_dir_all(all_sets(repository))
                .and_then(|()| fs::rename(own, merged_set(repository)))
                .or_log("keep the caches of a merge");
        }
    }
}

impl Drop for MergeCaches<'_> {
    fn drop(&mut self) {
        self.0.remove_own_caches().or_log("remove the caches of a merge");
    }
}

impl Worktree {
    pub(super) fn remove_own_caches(&self) -> Result<()> {
        files::remove_tree(&self.git_dir.join(OWN_SET)).about(&self.git_dir)
    }
}
