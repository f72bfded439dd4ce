//! Machine-local state, in `helmroom/` inside the git directory.

mod board_branch;
mod checkpoint;
pub mod clones;
mod drafts;
pub mod evidence;
mod extent;
mod first_files;
pub mod handed;
mod joins;
pub mod journal;
pub mod leases;
mod ledger;
pub mod live;
mod outbox;
mod own_commits;
mod paths;
pub mod pictures;
pub mod places;
pub mod private_git;
mod pull_statuses;
mod questions;
mod snoozes;
pub mod sockets;
pub mod stops;
pub mod sync;
mod target_checks;
mod target_commit;
mod team_branch;
pub mod terminals;
mod tour;
pub mod unversioned;
mod visit;

use crate::logging::LogFailure;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub use crate::rules::clones::{CloneId, CloneIdentity};
pub use board_branch::{BoardBranch, FilesCommit, SeenEdit};
pub use drafts::{Drafts, ReviewDraft};
pub use joins::{PendingRenumbering, PendingStates};
pub use ledger::{Decision, Ledger, Record, RecordKind, Records};
pub use outbox::{ChangeId, PendingCommit, Stage};
pub use own_commits::OwnCommits;
pub use paths::{StoreFile, StoreFolder};
pub use questions::QuestionTimes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use snoozes::{Snooze, SnoozedTask, Snoozes};
pub use target_checks::TargetCheck;
pub use target_commit::{Purpose, TargetCommit};
pub use team_branch::TeamBranch;
pub use tour::{TourProgress, TourStep};

use crate::error::{AboutFile, Error, Result};
use crate::git::Repository;
use crate::phrase::phrase;

/// This is the format version of every file here. A change to any of their formats raises it, and needs a
/// migration.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    /// All copies of the store go on from these readings, each time after checking them against the files.
    last_ledger: Arc<Mutex<Option<ledger::Reading>>>,
    last_runs: Arc<Mutex<Option<Arc<journal::EndedRuns>>>>,
}

#[derive(Clone, Copy)]
pub enum Lock {
    /// This lock is held from reading the board to replacing it. No program of the user's runs meanwhile.
    Write,
    /// This lock is held while committing, which can take as long as a hook does.
    Commit,
    /// This lock is held while noting what an agent in a terminal has been handed.
    Handed,
    Notify,
    Supervisor,
    /// This lock is held during an exchange with the remote.
    Sync,
    Merge,
    /// This lock is held while `setup` or a check runs on the target alone.
    TargetCheck,
}

impl Lock {
    fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Commit => "commit",
            Self::Handed => "handed",
            Self::Notify => "notify",
            Self::Supervisor => "supervisor",
            Self::Sync => "sync",
            Self::Merge => "merge",
            Self::TargetCheck => "target-check",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    data: T,
}

impl Store {
    pub fn of(repository: &Repository) -> Self {
        Self::at(repository.common_dir.join("helmroom"))
    }

    fn at(folder: PathBuf) -> Self {
        Self { folder, last_ledger: Arc::default(), last_runs: Arc::default() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Finds the store from an entry in one of its folders, for a process that has opened no repository.
    pub fn above(child: &Path) -> Self {
        Self::at(child.ancestors().nth(2).unwrap_or(child).to_owned())
    }

    pub fn file(&self, file: StoreFile) -> PathBuf {
        self.folder.join(file.name())
    }

    pub fn subfolder(&self, folder: StoreFolder) -> PathBuf {
        self.folder.join(folder.name())
    }

    /// Returns the folder's path, after creating it if it is missing.
    pub fn create(&self, folder: StoreFolder) -> Result<PathBuf> {
        // A watcher must not bring back a repository that was deleted under it.
        self.folder.parent().map(fs::metadata).transpose().about(&self.folder)?;
        let folder = self.subfolder(folder);
        fs::create_dir_all(&folder).about(&folder)?;
        Ok(folder)
    }

    pub fn is_locked(&self, lock: Lock) -> bool {
        File::open(self.subfolder(StoreFolder::Locks).join(lock.name()))
            .is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Returns `None` if someone else still holds the lock after `timeout`. The system frees it when its holder dies.
    pub fn lock(&self, lock: Lock, timeout: Duration) -> Result<Option<File>> {
        let path = self.create(StoreFolder::Locks)?.join(lock.name());
        let file = File::options().append(true).create(true).open(&path).about(&path)?;
        Ok(lock_within(&file, timeout).about(&path)?.then_some(file))
    }

    /// Removes the answers of background commands whose control room has died.
    pub fn clear_abandoned_answers(&self) {
        for answer in crate::files::entries(&self.subfolder(StoreFolder::Answers)) {
            if !crate::temporary::has_live_writer(&answer) {
                discard(&answer);
            }
        }
    }
}

/// Whoever only asks whether a lock is held holds it for a moment, which is over within this time.
pub const GLANCE: Duration = Duration::from_millis(200);

/// Locks the file, and returns `false` if someone else still holds it after `timeout`.
pub fn lock_within(file: &File, timeout: Duration) -> io::Result<bool> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() >= timeout => return Ok(false),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// Replaces the file whole or not at all.
pub fn save<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).about(folder)?;
    let json = serde_json::to_vec(&Versioned { version: FORMAT_VERSION, data }).about(path)?;
    crate::temporary::replace(path, &json).about(path)
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let json = fs::read(path).about(path)?;
    let stored: Versioned<&serde_json::value::RawValue> = serde_json::from_slice(&json).about(path)?;
    check_version(stored.version, path)?;
    serde_json::from_str(stored.data.get()).about(path)
}

/// Tells whether [`load`] failed on the file's content, which trying again does not mend.
pub fn is_damage(error: &Error) -> bool {
    let source = std::error::Error::source(error).and_then(|source| source.downcast_ref::<io::Error>());
    source.is_some_and(|source| matches!(source.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof))
}

/// Returns `None` for a file that is not there. Any other failure is logged too.
pub fn load_if_there<T: DeserializeOwned>(path: &Path) -> Option<T> {
    match load(path) {
        Err(_) if !path.exists() => None,
        loaded => loaded.or_log("read a stored file"),
    }
}

/// Removes a file or folder that is no longer needed. One that stays only takes up room, so a failure is logged.
pub fn discard(path: &Path) {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        removed => _ = removed.about(path).or_log("tidy up"),
    }
}

/// Serializes a value for a file of JSON lines.
pub fn to_line<T: Serialize>(data: &T) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { version: FORMAT_VERSION, data })
}

pub fn from_line<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    serde_json::from_slice::<Versioned<T>>(line)
        .ok()
        .filter(|stored| stored.version <= FORMAT_VERSION)
        .map(|stored| stored.data)
}

fn check_version(version: u32, path: &Path) -> Result<()> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    let path = path.display();
    Err(Error::failed(phrase!("{path} was written by a newer helmroom", "{path} 由更新版本的 helmroom 写入"))
        .hint(phrase!("Upgrade helmroom.", "请升级 helmroom。")))
}
