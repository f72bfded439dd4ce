//! The runs that may have processes: a folder for each, in `helmroom/live/` in the git directory.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::unversioned::{read_json, write_json};
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::git::Repository;
use crate::platform::{self, ProcessId};
use crate::store::{Store, StoreFolder};

/// In the environment of every process of a run that has not cleared it.
pub const MARK: &str = "HELMROOM_RUN";

/// Every version of helmroom has to stop the runs of every other. So this file has no version:
/// fields may be added to it, and none may change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    pub boot: String,
    pub keeper: ProcessId,
    pub launcher: Option<ProcessId>,
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    #[serde(default)]
    pub folder: PathBuf,
    /// The engine of the container that bears the run's name.
    pub container: Option<String>,
}

impl Registration {
    pub fn is_of_this_boot(&self) -> bool {
        self.boot == platform::boot_id()
    }

    pub fn is_kept(&self) -> bool {
        self.is_of_this_boot() && self.keeper.is_alive()
    }

    pub fn is_awaited(&self) -> bool {
        self.is_of_this_boot() && self.launcher.as_ref().is_some_and(ProcessId::is_alive)
    }
}

#[derive(Clone, Debug)]
pub struct RunDir {
    pub folder: PathBuf,
}

fn live_folder(repository: &Repository) -> PathBuf {
    Store::of(repository).subfolder(StoreFolder::Live)
}

impl RunDir {
    pub fn create(repository: &Repository) -> Result<Self> {
        let live = live_folder(repository);
        fs::create_dir_all(&live).about(&live)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let mut builder = tempfile::Builder::new();
        let folder = builder.prefix("helmroom-").rand_bytes(12).permissions(private).tempdir_in(&live);
        Ok(Self { folder: folder.about(&live)?.keep() })
    }

    pub fn all(repository: &Repository) -> Vec<(Self, Registration)> {
        let entries = fs::read_dir(live_folder(repository)).into_iter().flatten().flatten();
        let runs = entries.map(|entry| Self { folder: entry.path() });
        runs.filter_map(|run| run.registration().map(|registration| (run, registration))).collect()
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The folder of the locks that a helmroom holds while it writes.
    pub fn locks(&self) -> PathBuf {
        Store::above(&self.folder).subfolder(StoreFolder::Locks)
    }

    pub fn register(&self, registration: &Registration) -> Result<()> {
        write_json(&self.folder.join("run.json"), registration)
    }

    pub fn registration(&self) -> Option<Registration> {
        read_json(&self.folder.join("run.json"))
    }

    /// For whoever has to end the run after its keeper has died.
    pub fn note_members(&self, members: &[ProcessId]) {
        let _ = write_json(&self.folder.join("members.json"), &members);
    }

    pub fn members(&self) -> Vec<ProcessId> {
        read_json(&self.folder.join("members.json")).unwrap_or_default()
    }

    pub fn mark_stopped(&self) {
        let _ = fs::File::create(self.folder.join("stopped"));
    }

    pub fn was_stopped(&self) -> bool {
        self.folder.join("stopped").exists()
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The runs whose keepers are alive, whoever started them.
pub fn live_runs(repository: &Repository) -> Vec<Registration> {
    RunDir::all(repository).into_iter().map(|(_, known)| known).filter(Registration::is_kept).collect()
}
