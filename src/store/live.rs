//! The runs that may have processes: a folder for each, in `helmroom/live/` in the git directory.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::unversioned::{read_json, write_json};
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::files::{entries, unless_missing};
use crate::git::Repository;
use crate::logging::LogFailure;
use crate::platform::{self, ProcessId};
use crate::store::{Store, StoreFolder, sockets};

/// Every process of a run has this variable, unless it has cleared its environment.
pub const MARK: &str = "HELMROOM_RUN";
/// These four are entries of a run's shared folder. Sandboxed programs find them by these names.
pub const BIN_FOLDER: &str = "bin";
pub const RELAY_SOCKET: &str = "hatch";
pub const PROXY_SOCKET: &str = "proxy";
pub const INBOUND_SOCKET: &str = "inbound";
const SHARED_FOLDER: &str = "shared";
const CANCELLATION_FILE: &str = "cancellation.json";

/// Every version of helmroom has to stop the runs of every other, so this record has no format version.
/// Fields may be added to it, and none may change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    pub boot: String,
    pub keeper: ProcessId,
    pub launcher: Option<ProcessId>,
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    #[serde(default)]
    pub folder: PathBuf,
    /// Names the engine that runs the run's container, if it has one.
    pub container: Option<String>,
}

impl Registration {
    pub fn is_of_this_boot(&self) -> bool {
        self.boot == platform::boot_id()
    }

    pub fn has_live_keeper(&self) -> bool {
        self.is_of_this_boot() && self.keeper.is_alive()
    }

    pub fn has_live_launcher(&self) -> bool {
        self.is_of_this_boot() && self.launcher.as_ref().is_some_and(ProcessId::is_alive)
    }
}

/// Says why a run did not end by itself, which its exit status cannot.
#[derive(Clone, Copy)]
pub enum EndCause {
    Stop,
    /// Something other than helmroom told the keeper to end. The keeper notes a stop too.
    Signal,
    MemoryLimit,
}

impl EndCause {
    fn file_name(self) -> &'static str {
        match self {
            Self::Stop => "stopped",
            Self::Signal => "signalled",
            Self::MemoryLimit => "out-of-memory",
        }
    }
}

/// A private folder that lasts as long as one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
        let runs = entries(&live_folder(repository)).into_iter().map(|folder| Self { folder });
        runs.filter_map(|run| run.registration().map(|registration| (run, registration))).collect()
    }

    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Returns the folder of the locks that helmroom holds while it writes.
    pub fn locks(&self) -> PathBuf {
        Store::above(&self.folder).subfolder(StoreFolder::Locks)
    }

    /// Returns the folder that the run's sandbox can see.
    pub fn shared_folder(&self) -> PathBuf {
        sockets::folder(&self.folder.join(SHARED_FOLDER))
    }

    pub fn create_shared_folder(&self) -> Result<PathBuf> {
        sockets::create_folder(&self.folder.join(SHARED_FOLDER))
    }

    /// Returns the folder of the run's copies of the user's settings.
    pub fn copies_folder(&self) -> PathBuf {
        self.folder.join("copies")
    }

    /// Returns the file in which the launcher tells the keeper what to start.
    pub fn spec_file(&self) -> PathBuf {
        self.folder.join("orders.json")
    }

    pub fn register(&self, registration: &Registration) -> Result<()> {
        write_json(&self.folder.join("run.json"), registration)
    }

    pub fn registration(&self) -> Option<Registration> {
        read_json(&self.folder.join("run.json"))
    }

    /// Records the run's processes for whoever has to kill them after the keeper has died.
    pub fn record_members(&self, members: &[ProcessId]) {
        let written = write_json(&self.folder.join("members.json"), &members);
        // The folder is gone if the run has been stopped and cleared away meanwhile.
        if self.folder.exists() {
            written.or_log("record a run's processes");
        }
    }

    pub fn members(&self) -> Vec<ProcessId> {
        read_json(&self.folder.join("members.json")).unwrap_or_default()
    }

    /// Records each `host:port` that the run's proxy has refused so far.
    pub fn record_refused_hosts(&self, hosts: &[String]) {
        write_json(&self.folder.join("refused-hosts.json"), &hosts).or_log("record a refused host");
    }

    pub fn refused_hosts(&self) -> Vec<String> {
        read_json(&self.folder.join("refused-hosts.json")).unwrap_or_default()
    }

    /// Records the line that the run's program is to get on its input before it is killed.
    pub fn record_cancellation(&self, line: Option<&str>) {
        let written = write_json(&self.folder.join(CANCELLATION_FILE), &line);
        // The folder is gone if the run has been stopped and cleared away meanwhile.
        if self.folder.exists() {
            written.or_log("record how to cancel a run's turn");
        }
    }

    /// Returns that line to the first caller alone.
    pub fn take_cancellation(&self) -> Option<String> {
        let file = self.folder.join(CANCELLATION_FILE);
        let line = read_json::<Option<String>>(&file).flatten()?;
        unless_missing(fs::remove_file(file)).or_log("take a run's cancellation").flatten().map(|()| line)
    }

    pub fn note(&self, cause: EndCause) {
        unless_missing(fs::File::create(self.folder.join(cause.file_name()))).or_log("note why a run ended");
    }

    pub fn was_ended_by(&self, cause: EndCause) -> bool {
        self.folder.join(cause.file_name()).exists()
    }

    pub fn remove(&self) {
        sockets::remove_folder(&self.folder.join(SHARED_FOLDER));
        unless_missing(fs::remove_dir_all(&self.folder)).or_log("remove a run's folder");
    }
}
