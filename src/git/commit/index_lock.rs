//! Holds git's `index.lock`, with a mark in it, so that a lock left by a killed helmroom can be
//! told from another program's.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{Deadline, remove_or_log};
use crate::error::{AboutFile, Error, Result};
use crate::git::{ObjectId, Repository};
use crate::logging::LogFailure;
use crate::phrase::phrase;

const MARK: &str = "helmroom ";
/// This is added to the mark just before git takes its locks on the branch.
const MOVING: &str = " moving";
/// Git takes its locks on the branch within about this time, and a live git keeps them no longer.
pub const REF_LOCK_TIME: Duration = Duration::from_secs(1);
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
        remove_or_log(&mark);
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
        // A git that was killed may have left this lock.
        remove_or_log(&self.draft.with_extension("lock"));
        for copy in [&self.original, &self.draft] {
            remove_or_log(copy);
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

    /// Puts back the index from before the last `update`, if there was one.
    pub fn restore(&self) {
        if self.original.exists() {
            fs::rename(&self.original, &self.index).or_log("restore git's index");
        }
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        remove_or_log(&self.lock);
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

    /// Removes the index lock of a killed helmroom, and the locks on the branch that were taken
    /// under it. No other helmroom commit may be under way.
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
                    remove_or_log(&other);
                }
            }
        }
        remove_or_log(&lock);
    }
}

fn locked(lock: &Path) -> Error {
    let lock = lock.display();
    Error::failed(phrase!("git is locked by {lock}", "git 被 {lock} 锁住"))
}

/// Returns the commit and suffix in a lock's mark, or `None` if there is no lock of helmroom's.
fn read_mark(lock: &Path) -> Option<String> {
    Some(fs::read_to_string(lock).ok()?.strip_prefix(MARK)?.to_owned())
}

/// Whether the lock `other` was taken for helmroom's `commit`. A lock that names no commit counts
/// if it appeared just after `ours` was marked as moving, and does not go away.
fn was_taken_under(other: &Path, ours: &Path, commit: &str) -> bool {
    let Ok(held) = fs::read_to_string(other) else { return false };
    if !held.is_empty() && !other.ends_with("tables.list.lock") {
        return held.trim() == commit;
    }
    let written = |lock: &Path| lock.metadata().ok()?.modified().ok();
    let Some((taken, marked)) = written(other).zip(written(ours)) else { return false };
    taken.duration_since(marked).is_ok_and(|delay| delay < REF_LOCK_TIME * 3) && {
        std::thread::sleep(REF_LOCK_TIME.saturating_sub(taken.elapsed().unwrap_or_default()));
        written(other) == Some(taken)
    }
}
