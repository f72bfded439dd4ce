//! Holds git's `index.lock`, marked as ours so that one left by a kill can be told from anyone else's.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Deadline;
use crate::error::{AboutFile, Error, Result};
use crate::git::{ObjectId, Repository};
use crate::phrase::phrase;

const MARK: &str = "helmroom ";
/// Added to the mark just before git takes its locks on the branch.
const MOVING: &str = " moving";
/// How soon after that it has them, and how long a live git keeps them.
const MOMENT: Duration = Duration::from_secs(1);
/// A git command holds the lock for moments; one that holds it longer is waiting for a person.
const TIMEOUT: Duration = Duration::from_secs(3);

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
        repository.clear_abandoned_locks();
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
            if started.elapsed() > TIMEOUT || deadline.has_passed() {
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
        // Left by a kill.
        let _ = fs::remove_file(self.draft.with_extension("lock"));
        for copy in [&self.original, &self.draft] {
            let _ = fs::remove_file(copy);
            if self.index.exists() {
                fs::hard_link(&self.index, copy).about(copy)?;
            }
        }
        change(&self.draft)?;
        if self.draft.exists() { fs::rename(&self.draft, &self.index).about(&self.index) } else { Ok(()) }
    }

    pub fn moving_branch(&self, move_it: impl FnOnce() -> Result<()>) -> Result<()> {
        let mark = fs::File::options().append(true).open(&self.lock);
        mark.and_then(|mut mark| mark.write_all(MOVING.as_bytes())).about(&self.lock)?;
        move_it()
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
        if lock.exists() && read_mark(&lock).is_none() { Err(locked(&lock)) } else { Ok(()) }
    }

    pub fn is_locked_by_helmroom(&self) -> bool {
        read_mark(&self.git_dir.join("index.lock")).is_some()
    }

    /// Removes the index lock of a killed helmroom, and the locks on the branch that were taken under
    /// it. No other commit of ours may be under way.
    pub fn clear_abandoned_locks(&self) {
        let lock = self.git_dir.join("index.lock");
        let Some(mark) = read_mark(&lock) else { return };
        if let Some(commit) = mark.strip_suffix(MOVING) {
            let branch = self.current_branch().map(|name| format!("refs/heads/{name}.lock"));
            let places = [&self.git_dir, &self.common_dir];
            let tables = places.map(|folder| folder.join("reftable/tables.list.lock"));
            let refs = branch.map(|branch| self.common_dir.join(branch));
            for other in refs.into_iter().chain([self.git_dir.join("HEAD.lock")]).chain(tables) {
                if was_taken_under(&other, &lock, commit) {
                    let _ = fs::remove_file(other);
                }
            }
        }
        let _ = fs::remove_file(lock);
    }
}

fn locked(lock: &Path) -> Error {
    let lock = lock.display();
    Error::failed(phrase!("git is locked by {lock}", "git 被 {lock} 锁住"))
}

/// For a lock of ours, the commit that it was taken for, and what has been added to that.
fn read_mark(lock: &Path) -> Option<String> {
    Some(fs::read_to_string(lock).ok()?.strip_prefix(MARK)?.to_owned())
}

/// A lock that names no commit is ours if it was taken in the moment that ours was due, and then stays.
fn was_taken_under(other: &Path, ours: &Path, commit: &str) -> bool {
    let Ok(held) = fs::read_to_string(other) else { return false };
    if !held.is_empty() && !other.ends_with("tables.list.lock") {
        return held.trim() == commit;
    }
    let written = |lock: &Path| lock.metadata().ok()?.modified().ok();
    let Some((taken, due)) = written(other).zip(written(ours)) else { return false };
    taken.duration_since(due).is_ok_and(|delay| delay < MOMENT * 3) && {
        std::thread::sleep(MOMENT.saturating_sub(taken.elapsed().unwrap_or_default()));
        written(other) == Some(taken)
    }
}
