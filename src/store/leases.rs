//! A lease says that a program may be running on another machine, until when at the latest.
//!
//! The far side ends its program once it has had no answer for [`LINK_TIMEOUT`]. A lease is renewed before each
//! answer, so one that has run out proves the end, whatever has become of the link or of the process that held it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::unversioned::{read_json, write_json};
use super::{Store, StoreFolder, discard};
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::files::entries;

pub const LINK_TIMEOUT: Duration = Duration::from_secs(15);
/// The far side needs this long, at most, to end its processes.
const KILL_TIME: Duration = Duration::from_secs(3);
const HOLDER_FILE: &str = "holder.json";
const STOP_FILE: &str = "stop";

/// Every version of helmroom has to heed the leases of every other, so fields may only be added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeaseHolder {
    pub role: Option<RoleName>,
    pub task: Option<TaskId>,
    /// This is the worktree on this machine that the work comes back to.
    pub worktree: PathBuf,
    pub location: String,
}

/// A folder, in which the time of the holder's file is that of the last renewal.
#[derive(Debug)]
pub struct Lease(PathBuf);

impl Store {
    pub fn take_lease(&self, holder: &LeaseHolder) -> Result<Lease> {
        let all = self.create(StoreFolder::Leases)?;
        for lease in entries(&all).into_iter().map(Lease) {
            if lease.holder_file().exists() && lease.time_left().is_none() {
                lease.release();
            }
        }
        let lease = Lease(tempfile::Builder::new().prefix("run-").tempdir_in(&all).about(&all)?.keep());
        write_json(&lease.holder_file(), holder).map(|()| lease)
    }

    /// Returns the leases that have not run out.
    pub fn leases(&self) -> Vec<(Lease, LeaseHolder)> {
        let all = entries(&self.subfolder(StoreFolder::Leases)).into_iter().map(Lease);
        let current = all.filter(|lease| lease.time_left().is_some());
        current.filter_map(|lease| read_json(&lease.holder_file()).map(|holder| (lease, holder))).collect()
    }
}

impl Lease {
    fn holder_file(&self) -> PathBuf {
        self.0.join(HOLDER_FILE)
    }

    pub fn renew(&self) -> Result<()> {
        let file = self.holder_file();
        File::open(&file).and_then(|file| file.set_modified(SystemTime::now())).about(&file)
    }

    /// Returns `None` once the lease has run out or been released.
    pub fn time_left(&self) -> Option<Duration> {
        let renewed = self.holder_file().metadata().and_then(|found| found.modified()).ok()?;
        // After the clock has been set back, the renewal lies in the future.
        let age = renewed.elapsed().unwrap_or_else(|ahead| ahead.duration());
        (LINK_TIMEOUT + KILL_TIME).checked_sub(age)
    }

    /// Has the holder stop the program, even if no stop flag can be written.
    pub fn ask_to_stop(&self) -> Result<()> {
        crate::files::unless_missing(fs::write(self.0.join(STOP_FILE), "")).map(drop).about(&self.0)
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.0.join(STOP_FILE).exists()
    }

    /// Records that the far side has confirmed the end.
    pub fn release(self) {
        discard(&self.0);
    }
}
