//! Holds git's `index.lock`, marked as ours so that one left by a kill can be told from anyone else's.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Deadline;
use crate::error::{AboutFile, Error, Result};
use crate::git::{ObjectId, Repository};
use crate::phrase::phrase;

const MARK: &str = "helmroom ";
/// A git command holds the lock for moments; one that holds it longer is waiting for a person.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct IndexLock {
    lock: PathBuf,
    index: PathBuf,
    original: PathBuf,
    draft: PathBuf,
}

impl IndexLock {
    pub fn take(
        repository: &Repository,
        scratch: &Path,
        commit: &ObjectId,
        deadline: &Deadline,
    ) -> Result<Self> {
        let lock = repository.git_dir.join("index.lock");
        clear_stale(repository, &lock);
        // Linking creates the lock with its mark already in it.
        let mark = scratch.join("index-mark");
        let _ = fs::remove_file(&mark);
        fs::write(&mark, format!("{MARK}{commit}")).about(&mark)?;
        let started = Instant::now();
        loop {
            match fs::hard_link(&mark, &lock) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                linked => break linked.about(&lock)?,
            }
            if started.elapsed() > PATIENCE || deadline.has_passed() {
                return Err(locked(&lock));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Self {
            lock,
            index: repository.git_dir.join("index"),
            original: scratch.join("index-original"),
            draft: scratch.join("index-draft"),
        })
    }

    /// Lets `change` rewrite a copy of the index, and then puts that copy in its place.
    pub fn update(&self, change: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        for copy in [&self.original, &self.draft] {
            let _ = fs::remove_file(copy);
            if self.index.exists() {
                fs::hard_link(&self.index, copy).about(copy)?;
            }
        }
        change(&self.draft)?;
        if self.draft.exists() { fs::rename(&self.draft, &self.index).about(&self.index) } else { Ok(()) }
    }

    pub fn restore(&self) {
        let _ = fs::rename(&self.original, &self.index);
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.lock);
    }
}

impl Repository {
    /// Fails while another program holds the index.
    pub fn check_unlocked(&self) -> Result<()> {
        let lock = self.git_dir.join("index.lock");
        if lock.exists() && marked_commit(&lock).is_none() { Err(locked(&lock)) } else { Ok(()) }
    }
}

fn locked(lock: &Path) -> Error {
    let lock = lock.display();
    Error::failed(phrase!("git is locked by {lock}", "git 被 {lock} 锁住"))
}

/// The commit that a lock of ours was taken for.
fn marked_commit(lock: &Path) -> Option<String> {
    Some(fs::read_to_string(lock).ok()?.strip_prefix(MARK)?.to_owned())
}

/// Removes our own leftover lock, and the locks on the branch that were taken under it.
fn clear_stale(repository: &Repository, lock: &Path) {
    let Some(commit) = marked_commit(lock) else { return };
    let branch = repository.current_branch().map(|name| format!("refs/heads/{name}.lock"));
    let ref_locks = branch.map(|branch| repository.common_dir.join(branch));
    for ref_lock in ref_locks.into_iter().chain([repository.git_dir.join("HEAD.lock")]) {
        if fs::read_to_string(&ref_lock).is_ok_and(|held| commit.starts_with(held.trim())) {
            let _ = fs::remove_file(ref_lock);
        }
    }
    let _ = fs::remove_file(lock);
}
