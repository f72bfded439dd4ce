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
mod locks;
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
mod versioned;
mod visit;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::error::{AboutFile, Result};
use crate::git::Repository;
use crate::logging::LogFailure;
pub use crate::rules::clones::{CloneId, CloneIdentity};
pub use board_branch::{BoardBranch, FilesCommit, SeenEdit};
pub use drafts::{Drafts, ReviewDraft};
pub use joins::{PendingRenumbering, PendingStates};
pub use ledger::{Decision, Ledger, Record, RecordKind, Records};
pub use locks::{Lock, PROBE_TIME, is_locked, lock_folder, lock_within};
pub use outbox::{ChangeId, PendingCommit, Stage};
pub use own_commits::OwnCommits;
pub use paths::{StoreFile, StoreFolder};
pub use questions::QuestionTimes;
pub use snoozes::{Snooze, SnoozedTask, Snoozes};
pub use target_checks::TargetCheck;
pub use target_commit::{Purpose, TargetCommit};
pub use team_branch::TeamBranch;
pub use tour::{TourProgress, TourStep};
use versioned::{FORMAT_VERSION, append_line, check_version};
pub use versioned::{from_line, is_damage, load, load_if_there, save, to_line};

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    /// All copies of the store go on from these readings, each time after checking them against the files.
    last_ledger: Arc<Mutex<Option<ledger::Reading>>>,
    last_runs: Arc<Mutex<Option<Arc<journal::EndedRuns>>>>,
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

    /// Removes the answers of background commands whose control room has died.
    pub fn clear_abandoned_answers(&self) {
        for answer in crate::files::entries(&self.subfolder(StoreFolder::Answers)) {
            if !crate::temporary::has_live_writer(&answer) {
                discard(&answer);
            }
        }
    }
}

/// Removes a file or folder that is no longer needed. One that stays only takes up room, so a failure is logged.
pub fn discard(path: &Path) {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        removed => _ = removed.about(path).or_log("tidy up"),
    }
}
