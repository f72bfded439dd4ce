//! File locks, which the system frees when their holder dies. `docs/architecture.md` gives their order.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{Store, StoreFolder};
use crate::error::{AboutFile, Result};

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

impl Store {
    pub fn is_locked(&self, lock: Lock) -> bool {
        is_locked(&self.subfolder(StoreFolder::Locks).join(lock.name()))
    }

    /// Returns `None` if someone else still holds the lock after `timeout`. The system frees it when its holder dies.
    pub fn lock(&self, lock: Lock, timeout: Duration) -> Result<Option<File>> {
        lock_file(&self.create(StoreFolder::Locks)?.join(lock.name()), timeout)
    }
}

/// [`is_locked`] holds a lock for a moment, which is over within this time.
pub const PROBE_TIME: Duration = Duration::from_millis(200);

/// Tells whether someone holds the lock of this file or folder. One that is missing has no holder.
pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// Waits for the lock of a folder, which is held for as long as the result lives.
pub fn lock_folder(folder: &Path) -> Result<File> {
    File::open(folder).and_then(|file| file.lock().map(|()| file)).about(folder)
}

/// Creates the file if it is missing, and returns `None` if someone else still holds its lock after `timeout`.
pub(super) fn lock_file(path: &Path, timeout: Duration) -> Result<Option<File>> {
    let file = File::options().append(true).create(true).open(path).about(path)?;
    Ok(lock_within(&file, timeout).about(path)?.then_some(file))
}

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
