//! Moves a branch forward, and with it the checkout that someone may be working in.
//!
//! The order is index, branch, files, all under the index lock. A record written first lets
//! [`Advance::finish_interrupted`] repair the checkout after a kill between any two of them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::index_lock::IndexLock;
use super::{Deadline, remove_or_log};
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::git::changes::SUBMODULE;
use crate::git::{FileChange, Git, ObjectId, Repository};
use crate::logging::LogFailure;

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
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    /// Moves the branch and its checkout. An error means that the branch has not moved. `scratch`
    /// is a folder in the git directory. As for a [`super::Committer`], no other helmroom commit
    /// may be under way.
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
        Self::finish_interrupted(repository, scratch, deadline).or_log("repair the checkout");
        if self.has_happened(repository) { Ok(()) } else { outcome }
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
            if fs::read_to_string(&lock).is_ok_and(|held| held.trim() == advance.to.as_str()) {
                remove_or_log(&lock);
            }
            if let Some(Some(checkout)) = advance.open_checkout().or_log("open the checkout to repair") {
                advance.repair(&checkout, scratch, deadline)?;
            }
        }
        fs::remove_file(&record).about(&record)
    }

    fn move_with(&self, checkout: &Repository, scratch: &Path, why: &str, deadline: &Deadline) -> Result<()> {
        let lock = self.lock_index(checkout, scratch, deadline)?;
        let before = scratch.join("index-before");
        let read_tree = |index: &Path, how: &[&str]| {
            let git = checkout.git().index(index).args(["read-tree", "--no-recurse-submodules", "-m"]);
            git.args(how).args([self.from.as_str(), self.to.as_str()]).bytes().map(drop)
        };
        checkout.check_no_operation()?;
        lock.update(|index| {
            checkout.git().index(index).args(["update-index", "-q", "--refresh"]).output()?;
            read_tree(index, &["-u", "--dry-run"])?;
            remove_or_log(&before);
            fs::hard_link(index, &before).about(&before)?;
            read_tree(index, &["-i"])
        })?;
        lock.moving_branch(|| self.move_branch(checkout, why, deadline))?;
        lock.update(|index| fs::rename(&before, index).about(index).and_then(|()| read_tree(index, &["-u"])))
    }

    fn move_branch(&self, repository: &Repository, why: &str, deadline: &Deadline) -> Result<()> {
        let name = self.full_name();
        // A target that only the remote has becomes a local branch.
        let from = if repository.resolve(&name).is_some() { self.from.as_str() } else { "" };
        let update = repository.git().args(["update-ref", "-m", why, &name, self.to.as_str(), from]);
        deadline.run("git update-ref", update.into_command()).map(drop)
    }

    /// Updates to HEAD each file that is still as one of the two commits has it. Any other file has
    /// been edited since, and is left alone.
    fn repair(&self, checkout: &Repository, scratch: &Path, deadline: &Deadline) -> Result<()> {
        let lock = self.lock_index(checkout, scratch, deadline)?;
        if checkout.current_branch().as_ref() != Some(&self.branch) {
            return Ok(());
        }
        let (stale, wanted) =
            if self.has_happened(checkout) { (&self.from, &self.to) } else { (&self.to, &self.from) };
        let changes = checkout.changes_between(stale, wanted)?;
        let tree = |commit: &str| entries(checkout.git().args(["ls-tree", "-r", "-z", commit]));
        let (old, new, head) = (tree(stale.as_str())?, tree(wanted.as_str())?, tree("HEAD")?);
        let mut paths: Vec<&RepoPath> = changes.iter().flat_map(FileChange::paths).collect();
        paths.retain(|path| head.get(path) == new.get(path));
        let staged = entries(checkout.git().args(["ls-files", "--stage", "-z"]))?;
        let behind: Vec<_> = paths.iter().copied().filter(|path| staged.get(path) == old.get(path)).collect();
        lock.update(|index| set_entries(checkout, index, &behind, &new))?;
        if *wanted == self.from {
            return Ok(());
        }
        let probe = scratch.join("index-probe");
        remove_or_log(&probe);
        set_entries(checkout, &probe, &paths, &old)?;
        checkout.git().index(&probe).args(["update-index", "-q", "--refresh"]).output()?;
        let differing = checkout.git().index(&probe).args(["diff-files", "--name-only", "-z"]).text()?;
        let differing: HashSet<&str> = differing.split('\0').collect();
        let is_old = |path: &RepoPath| old.contains_key(path) && !differing.contains(path.as_str());
        let (kept, gone): (Vec<&RepoPath>, _) = paths.iter().partition(|path| new.contains_key(path));
        for path in gone.into_iter().filter(|path| is_old(path)) {
            remove_or_log(&checkout.path(path));
            for folder in with_ancestors(path).skip(1) {
                // This fails for a folder that still holds something, which should stay.
                let _ = fs::remove_dir(checkout.path(&folder));
            }
        }
        // Git removes a file before it writes the new one.
        let is_unwritten = |path: &RepoPath| match checkout.path(path).symlink_metadata() {
            Ok(found) => found.is_file() && found.len() == 0,
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        };
        let to_write = kept.iter().filter(|path| is_old(path) || is_unwritten(path));
        let to_write: String = to_write.map(|path| format!("{path}\0")).collect();
        set_entries(checkout, &probe, &paths, &new)?;
        let write = ["checkout-index", "--force", "-z", "--stdin"];
        checkout.git().index(&probe).args(write).input(to_write).bytes().map(drop)
    }

    fn lock_index(&self, checkout: &Repository, scratch: &Path, deadline: &Deadline) -> Result<IndexLock> {
        let lock = IndexLock::take(checkout, scratch, &self.to, deadline)?;
        // A git that was killed may have left this lock.
        remove_or_log(&scratch.join("index-probe.lock"));
        Ok(lock)
    }

    fn has_happened(&self, repository: &Repository) -> bool {
        repository.resolve(&self.full_name()).is_some_and(|tip| repository.contains(&tip, &self.to))
    }

    fn open_checkout(&self) -> Result<Option<Repository>> {
        self.checkout.as_deref().map(Repository::containing).transpose()
    }

    fn full_name(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }
}

/// Returns the path and each folder above it.
fn with_ancestors(path: &RepoPath) -> impl Iterator<Item = RepoPath> + use<> {
    std::iter::successors(Some(path.clone()), |path| Some(path.parent()).filter(|up| !up.is_root()))
}

/// Returns each file's mode and blob, from a listing of a tree or of the index.
fn entries(listing: Git) -> Result<HashMap<RepoPath, String>> {
    let entry = |line: &str| {
        let (about, path) = line.split_once('\t')?;
        let mut words = about.split(' ');
        Some((path.into(), format!("{} {}", words.next()?, words.max_by_key(|word| word.len())?)))
    };
    Ok(listing.text()?.split('\0').filter_map(entry).collect())
}

fn set_entries(
    checkout: &Repository,
    index: &Path,
    paths: &[&RepoPath],
    tree: &HashMap<RepoPath, String>,
) -> Result<()> {
    let (kept, gone): (Vec<&RepoPath>, _) = paths.iter().partition(|path| tree.contains_key(path));
    let gone: String = gone.iter().map(|path| format!("{path}\0")).collect();
    let kept: String =
        kept.iter().filter_map(|path| Some(format!("{}\t{path}\0", tree.get(path)?))).collect();
    let update = || checkout.git().index(index).args(["update-index", "-z"]);
    update().args(["--force-remove", "--stdin"]).input(gone).bytes()?;
    update().args(["--index-info"]).input(kept).bytes().map(drop)
}
