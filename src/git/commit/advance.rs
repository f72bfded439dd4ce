//! Moves a branch forward, and with it the checkout that someone may be working in.
//!
//! The new files are written aside first, so that a full disk stops the move before anything has changed.
//! The order is then index, branch, files, all under the index lock. A record lets
//! [`Advance::finish_interrupted`] repair the checkout after a kill between any two of them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::index_lock::{IndexLock, REF_LOCK_TIME};
use super::listing::{ChangedFiles, index_listing, set_entries, tree_listing};
use super::new_files::{NewFiles, is_folder};
use super::{Deadline, remove_or_log};
use crate::board::RepoPath;
use crate::error::{AboutFile, Error, Result};
use crate::git::changes::SUBMODULE;
use crate::git::{FileChange, ObjectId, Repository};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};

const RECORD_FILE: &str = "advance.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advance {
    pub branch: String,
    pub from: ObjectId,
    pub to: ObjectId,
    /// The worktree in which the branch is checked out.
    pub checkout: Option<PathBuf>,
}

impl Advance {
    /// Returns the files whose uncommitted state the advance would overwrite. Unlike git, it
    /// protects ignored files too.
    pub fn obstacles(&self) -> Result<Vec<RepoPath>> {
        let Some(checkout) = self.open_checkout()? else { return Ok(Vec::new()) };
        let changes = checkout.changes_between(&self.from, &self.to)?;
        let status = ["status", "--porcelain", "-z", "--no-renames", "-uno", "--ignore-submodules=all"];
        let status = checkout.git().args(status).text()?;
        let edited: HashSet<&str> = status.split('\0').filter_map(|entry| entry.get(3..)).collect();
        let mut found: Vec<RepoPath> = changes.iter().flat_map(FileChange::paths).cloned().collect();
        found.retain(|path| edited.contains(path.as_str()));
        let old = changes.iter().filter_map(|change| change.old.as_ref());
        let old: HashSet<String> =
            old.flat_map(|old| with_ancestors(&old.path)).map(|path| path.as_str().to_lowercase()).collect();
        let new = changes.iter().filter_map(|change| change.new.as_ref()).filter(|new| new.mode != SUBMODULE);
        for new in new {
            let is_taken = |path: &RepoPath| {
                let on_disk = checkout.path(path).symlink_metadata();
                on_disk.is_ok_and(|found| *path == new.path || !found.is_dir())
                    && !old.contains(&path.as_str().to_lowercase())
            };
            found.extend(with_ancestors(&new.path).filter(is_taken));
            // A folder that becomes a file must hold nothing but tracked files.
            if is_folder(&checkout.path(&new.path)) {
                found.extend(checkout.git().args(["ls-files", "--others", "-z"]).paths([&new.path]).names()?);
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// Moves the branch and its checkout. After an error, either nothing has changed, or
    /// [`Self::has_happened`] and some files wait for [`Self::finish_interrupted`]. `scratch` is a folder in
    /// the git directory. As for a [`super::Committer`], no other helmroom commit may be under way.
    pub fn make(
        &self,
        repository: &Repository,
        scratch: &Path,
        why: &str,
        deadline: &Deadline,
    ) -> Result<()> {
        let record = scratch.join(RECORD_FILE);
        fs::write(&record, serde_json::to_vec(self).about(&record)?).about(&record)?;
        let outcome = match self.open_checkout()? {
            Some(checkout) => self.move_with(&checkout, scratch, why, deadline),
            None => self.move_branch(repository, why, deadline),
        };
        if outcome.is_ok() {
            return fs::remove_file(&record).about(&record);
        }
        // If the repair fails, the record stays and the next commit tries again.
        let repaired = Self::finish_interrupted(repository, scratch, deadline);
        if self.has_happened(repository) {
            return repaired;
        }
        repaired.or_log("repair the checkout");
        outcome
    }

    pub fn is_unfinished(scratch: &Path) -> bool {
        scratch.join(RECORD_FILE).exists()
    }

    pub fn finish_interrupted(repository: &Repository, scratch: &Path, deadline: &Deadline) -> Result<()> {
        let record = scratch.join(RECORD_FILE);
        // Without a record, no advance was interrupted.
        let Ok(bytes) = fs::read(&record) else { return Ok(()) };
        if let Some(advance) =
            serde_json::from_slice::<Self>(&bytes).or_log("read the record of a branch's move")
        {
            let lock = repository.common_dir.join(format!("{}.lock", advance.full_name()));
            // helmroom removes a leftover branch lock only if the lock holds its own commit.
            if fs::read_to_string(&lock).is_ok_and(|held| held.trim() == advance.to.as_str())
                || stays_empty(&lock)
            {
                remove_or_log(&lock);
            }
            if let Some(Some(checkout)) = advance.open_checkout().or_log("open the checkout to repair") {
                advance
                    .repair(&checkout, scratch, deadline)
                    .map_err(|error| advance.unfinished(&checkout, error))?;
            }
        }
        fs::remove_file(&record).about(&record)
    }

    fn move_with(&self, checkout: &Repository, scratch: &Path, why: &str, deadline: &Deadline) -> Result<()> {
        let changed = ChangedFiles::between(checkout, &self.from, &self.to)?;
        let files = NewFiles::write(checkout, &changed, scratch)?;
        let lock = IndexLock::take(checkout, scratch, &self.to, deadline)?;
        checkout.check_no_operation()?;
        lock.update(|index| {
            let git = || checkout.git().index(index);
            let read_tree = || git().args(["read-tree", "--no-recurse-submodules", "-m"]);
            let commits = [self.from.as_str(), self.to.as_str()];
            git().args(["update-index", "-q", "--unmerged", "--refresh"]).bytes()?;
            read_tree().args(["-u", "--dry-run"]).args(commits).bytes()?;
            read_tree().args(["-i"]).args(commits).bytes().map(drop)
        })?;
        let moved = lock.moving_branch(|| self.move_branch(checkout, why, deadline));
        // Unlike a repair, this needs no room on the disk.
        if moved.is_err() && !self.has_happened(checkout) {
            lock.restore();
        }
        moved?;
        update_files(checkout, files, &lock)
    }

    fn move_branch(&self, repository: &Repository, why: &str, deadline: &Deadline) -> Result<()> {
        let name = self.full_name();
        // A target that only the remote has becomes a local branch.
        let from = repository.branch_tip(&self.branch).map(|_| &self.from);
        let direct = repository.direct_for_writing().filter(|_| !repository.has_ref_hook());
        if direct.and_then(|direct| direct.move_ref(&name, from, &self.to, why)).is_some() {
            return Ok(());
        }
        let from = from.map_or("", ObjectId::as_str);
        let update = repository.git().args(["update-ref", "-m", why, &name, self.to.as_str(), from]);
        deadline.run("git update-ref", update.into_command()).map(drop)
    }

    /// Makes the index and the files agree with HEAD, wherever they are still as the other commit has them.
    fn repair(&self, checkout: &Repository, scratch: &Path, deadline: &Deadline) -> Result<()> {
        let lock = IndexLock::take(checkout, scratch, &self.to, deadline)?;
        if checkout.current_branch().as_ref() != Some(&self.branch) {
            return Ok(());
        }
        let has_happened = self.has_happened(checkout);
        let (stale, wanted) = if has_happened { (&self.from, &self.to) } else { (&self.to, &self.from) };
        let mut changed = ChangedFiles::between(checkout, stale, wanted)?;
        let (head, staged) = (tree_listing(checkout, "HEAD")?, index_listing(checkout)?);
        changed.paths.retain(|path| head.get(path) == changed.new.get(path));
        let mut behind = changed.paths.clone();
        behind.retain(|path| staged.get(path) == changed.old.get(path));
        if !behind.is_empty() {
            lock.update(|index| set_entries(checkout, index, &behind, &changed.new))?;
        }
        if !has_happened {
            return Ok(());
        }
        update_files(checkout, NewFiles::write(checkout, &changed, scratch)?, &lock)
    }

    fn unfinished(&self, checkout: &Repository, error: Error) -> Error {
        if !self.has_happened(checkout) {
            return error;
        }
        let (branch, commit, Phrase { english, chinese }) = (&self.branch, self.to.short(), &error.cause);
        Error::failed(phrase!(
            "{branch} has {commit}, but some files of its checkout are still the old ones: {english}",
            "{branch} 已包含 {commit}，但其工作区中仍有文件是旧的：{chinese}"
        ))
        .hint(phrase!(
            "Once that is put right, `helmroom merge` finishes it.",
            "问题解决后，`helmroom merge` 会把它完成。"
        ))
        .caused_by(error)
    }

    pub fn has_happened(&self, repository: &Repository) -> bool {
        repository.resolve(&self.full_name()).is_some_and(|tip| repository.contains(&tip, &self.to))
    }

    fn open_checkout(&self) -> Result<Option<Repository>> {
        self.checkout.as_deref().map(Repository::of_checkout).transpose()
    }

    fn full_name(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }
}

/// A git that was killed while it took a lock leaves it empty, and a live one fills it at once.
fn stays_empty(lock: &Path) -> bool {
    let written = || lock.metadata().ok().filter(|found| found.len() == 0)?.modified().ok();
    written().is_some_and(|first| {
        std::thread::sleep(REF_LOCK_TIME);
        written() == Some(first)
    })
}

fn update_files(checkout: &Repository, files: NewFiles, lock: &IndexLock) -> Result<()> {
    files.put_in_place()?;
    let tidied = lock.update(|index| {
        let git = || checkout.git().index(index);
        let is_sparse = checkout.is_set("core.sparseCheckout");
        if is_sparse {
            // Before 2.36, git does not notice that a file which it skips is there, and would leave it.
            let listing = git().args(["ls-files", "-t", "-z"]).text()?;
            let skipped = listing.split_terminator('\0').filter_map(|entry| entry.strip_prefix("S "));
            let present: String = skipped
                .filter(|file| checkout.root.join(file).is_file())
                .map(|file| format!("{file}\0"))
                .collect();
            git().args(["update-index", "--no-skip-worktree", "-z", "--stdin"]).input(present).bytes()?;
        }
        git().args(["update-index", "-q", "--refresh"]).output()?;
        if is_sparse {
            git().args(["sparse-checkout", "reapply"]).bytes()?;
        }
        Ok(())
    });
    // The files and the index agree without this.
    tidied.or_log("refresh git's index");
    Ok(())
}

/// Returns the path and each folder above it.
fn with_ancestors(path: &RepoPath) -> impl Iterator<Item = RepoPath> + use<> {
    [path.clone()].into_iter().chain(path.folders())
}
