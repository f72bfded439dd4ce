//! Keeps a worktree to one occupant at a time.
//!
//! The lock is on the worktree's own git directory, so it lasts exactly as long as the worktree does, whatever
//! becomes of `.git/helmroom` or of the supervisor.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::{Worktree, lock_for_one};
use crate::board::TaskId;
use crate::error::{AboutFile, Error, Result};
use crate::files::{entries, unless_missing};
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::phrase::phrase;
use crate::platform::ProcessId;
use crate::runtime::process::KillHandle;
use crate::store::stops::VACATED_FILE;
use crate::store::unversioned::{read_json, write_json};
use crate::store::{PROBE_TIME, Store, discard, lock_within};

/// A command that a user is waiting for gives a short occupant this long to leave.
const BRIEF_WAIT: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
const OCCUPANT_FILE: &str = "helmroom-occupant.json";
/// This file names the process tree that was last started in the worktree, until that tree has ended.
const RUN_FILE: &str = "helmroom-run.json";

/// This folder, in the repository's git directory, has an empty file for each worktree that may be occupied for a
/// task. Only the lock tells whether it is, and the folder spares trying thousands.
const OCCUPIED_FOLDER: &str = "helmroom-occupied";

/// Holds a worktree's lock, and the path of its file in [`OCCUPIED_FOLDER`].
#[derive(Debug)]
pub(super) struct Occupancy(File, PathBuf);

impl Occupancy {
    /// Compares the folders themselves, since a worktree that is made anew has its former path.
    pub fn is_of(&self, git_dir: &Path) -> bool {
        let identity = |found: fs::Metadata| (found.dev(), found.ino());
        self.0
            .metadata()
            .is_ok_and(|held| git_dir.metadata().is_ok_and(|now| identity(now) == identity(held)))
    }

    /// Returns a copy for a child, which then keeps the worktree occupied if this process is killed.
    pub fn for_child(&self) -> Option<File> {
        self.0.try_clone().or_log("share a worktree's lock with git")
    }
}

impl Drop for Occupancy {
    /// Closing the file is not enough while another thread's child has yet to close its copy.
    fn drop(&mut self) {
        // What was written here until now is no change after a stop. A worktree that was removed takes no file.
        let flags = OFlags::CREATE | OFlags::WRONLY | OFlags::TRUNC | OFlags::CLOEXEC;
        let _ = rustix::fs::openat(&self.0, VACATED_FILE, flags, Mode::RUSR | Mode::WUSR);
        discard(&self.1);
        self.0.unlock().or_log("unlock a worktree");
    }
}

/// Says how long to wait for a worktree that someone else occupies.
#[derive(Clone, Copy)]
pub enum Waiting<'a> {
    Briefly,
    /// The wait ends with the first error that the function returns.
    Until(&'a dyn Fn() -> Result<()>),
}

#[derive(Serialize, Deserialize)]
struct Occupant {
    process: Option<ProcessId>,
    task: Option<TaskId>,
}

/// Names a task for which another process occupies a worktree.
pub struct HeldTask {
    pub task: TaskId,
    git_dir: PathBuf,
}

impl HeldTask {
    pub fn all(repository: &Repository) -> Vec<Self> {
        let own = ProcessId::of(std::process::id());
        let held = |file: PathBuf| {
            let git_dir = repository.common_dir.join("worktrees").join(file.file_name()?);
            let is_locked = crate::store::is_locked(&git_dir);
            let occupant: Occupant = is_locked.then(|| read_json(&git_dir.join(OCCUPANT_FILE)))??;
            // The git that a dead occupant left is about to finish, and a run waits for that by itself.
            let is_other = occupant.process != own && occupant.process?.is_alive();
            occupant.task.filter(|_| is_other).map(|task| Self { task, git_dir })
        };
        entries(&repository.common_dir.join(OCCUPIED_FOLDER)).into_iter().filter_map(held).collect()
    }

    pub fn wait_until_free(&self) -> Result<()> {
        unless_missing(File::open(&self.git_dir).and_then(|lock| lock.lock_shared()))
            .about(&self.git_dir)
            .map(drop)
    }
}

impl Worktree {
    /// Occupies the worktree that `locate` finds or makes. It is called again after each wait, since `clean`
    /// may have removed the worktree meanwhile.
    pub(super) fn occupy_when_free(
        repository: &Repository,
        task: Option<&TaskId>,
        waiting: Waiting,
        locate: impl Fn() -> Result<Self>,
    ) -> Result<Self> {
        let started = Instant::now();
        loop {
            let list_lock = lock_for_one(repository)?;
            let mut worktree = locate()?;
            if worktree.try_lock()? {
                drop(list_lock);
                return worktree.move_in(task).map(|()| worktree);
            }
            drop(list_lock);
            loop {
                match waiting {
                    Waiting::Briefly if started.elapsed() >= BRIEF_WAIT => {
                        return Err(occupied(&worktree.path));
                    }
                    Waiting::Briefly => {}
                    Waiting::Until(go_on) => go_on()?,
                }
                std::thread::sleep(RETRY_INTERVAL);
                let is_locked = File::open(&worktree.git_dir).is_ok_and(|lock| lock.try_lock().is_err());
                if !is_locked && !worktree.is_leased() {
                    break;
                }
            }
        }
    }

    /// Returns whether this value holds the worktree's lock now.
    pub(super) fn try_lock(&mut self) -> Result<bool> {
        if self.occupancy.is_none() {
            let file = File::open(&self.git_dir).about(&self.git_dir)?;
            if lock_within(&file, PROBE_TIME).about(&self.git_dir)? && !self.is_leased() {
                self.occupancy = Some(Arc::new(Occupancy(file, self.occupied_file())));
            }
        }
        Ok(self.occupancy.is_some())
    }

    /// Tells whether an earlier occupant's program may still be at work on another machine.
    fn is_leased(&self) -> bool {
        Store::of(&self.repository).leases().iter().any(|(_, holder)| holder.worktree == self.path)
    }

    /// Says who holds the lock, and kills what an occupant that died has left running.
    pub(super) fn move_in(&self, task: Option<&TaskId>) -> Result<()> {
        if let Some(abandoned) = self.recorded_run() {
            abandoned.kill();
            self.forget_run();
        }
        if task.is_some() {
            let (folder, file) = (self.repository.common_dir.join(OCCUPIED_FOLDER), self.occupied_file());
            fs::create_dir_all(folder).and_then(|()| fs::write(&file, "")).about(&file)?;
        }
        let occupant = Occupant { process: ProcessId::of(std::process::id()), task: task.cloned() };
        write_json(&self.git_dir.join(OCCUPANT_FILE), &occupant)
    }

    fn occupied_file(&self) -> PathBuf {
        self.repository.common_dir.join(OCCUPIED_FOLDER).join(self.git_dir.file_name().unwrap_or_default())
    }

    pub(in crate::runtime) fn record_run(&self, run: &KillHandle) -> Result<()> {
        write_json(&self.git_dir.join(RUN_FILE), run)
    }

    pub(in crate::runtime) fn forget_run(&self) {
        unless_missing(fs::remove_file(self.git_dir.join(RUN_FILE))).or_log("clear a worktree's run");
    }

    pub(super) fn has_live_run(&self) -> bool {
        self.recorded_run().is_some_and(|run| run.has_live_keeper())
    }

    fn recorded_run(&self) -> Option<KillHandle> {
        read_json(&self.git_dir.join(RUN_FILE))
    }
}

fn occupied(path: &Path) -> Error {
    let path = path.display();
    Error::refused(phrase!(
        "another agent or command is at work in {path}",
        "另一个 agent 或命令正在 {path} 中工作"
    ))
    .hint(phrase!(
        "Wait for it to end, or take its place with `helmroom --as pm takeover ROLE`.",
        "请等它结束，或用 `helmroom --as pm takeover 角色` 接管。"
    ))
}
