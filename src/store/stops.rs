//! What has been seen since a stop was set. Each time has a file of its own, since many processes write them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Store, StoreFolder, discard, load_if_there, save};
use crate::board::{RepoPath, RoleName};
use crate::error::Result;
use crate::files;
use crate::git::ObjectId;

/// This file, in a worktree's git directory, is written each time helmroom leaves the worktree.
pub const VACATED_FILE: &str = "helmroom-vacated";
const LISTINGS_FILE: &str = "listings.json";

#[derive(Clone, Copy)]
pub enum StopMoment {
    Flagged,
    /// The last process of the role's runs was gone.
    Killed,
    /// The role's pane was found closed after its interrupt.
    PaneClosed,
}

impl StopMoment {
    const ALL: [Self; 3] = [Self::Flagged, Self::Killed, Self::PaneClosed];

    fn extension(self) -> &'static str {
        match self {
            Self::Flagged => "flagged",
            Self::Killed => "killed",
            Self::PaneClosed => "closed",
        }
    }
}

/// Holds what is needed to notice the changes in one checkout that its files' times do not tell.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// This commit is from before the stop.
    pub base: Option<ObjectId>,
    pub untracked: BTreeSet<RepoPath>,
    /// These files have been seen with uncommitted changes, which a reset takes away without a trace.
    pub edited: BTreeSet<RepoPath>,
    /// Each file went at this time or earlier.
    pub gone: BTreeMap<RepoPath, Timestamp>,
}

/// Maps a checkout's root to its listing.
pub type Listings = BTreeMap<String, Listing>;

impl Store {
    fn stop_file(&self, role: &RoleName, moment: StopMoment) -> PathBuf {
        let name = role.as_str().to_ascii_lowercase();
        let name = format!("{}.{}", utf8_percent_encode(&name, NON_ALPHANUMERIC), moment.extension());
        self.subfolder(StoreFolder::Stops).join(name)
    }

    pub fn stop_time(&self, role: &RoleName, moment: StopMoment) -> Option<Timestamp> {
        load_if_there(&self.stop_file(role, moment))
    }

    pub fn save_stop_time(&self, role: &RoleName, moment: StopMoment, at: Timestamp) -> Result<()> {
        self.create(StoreFolder::Stops)?;
        save(&self.stop_file(role, moment), &at)
    }

    pub fn listings(&self) -> Listings {
        load_if_there(&self.subfolder(StoreFolder::Stops).join(LISTINGS_FILE)).unwrap_or_default()
    }

    pub fn save_listings(&self, listings: &Listings) -> Result<()> {
        save(&self.create(StoreFolder::Stops)?.join(LISTINGS_FILE), listings)
    }

    /// Tells whether anything is stored that is about none of these roles.
    pub fn has_stops_besides(&self, flagged: &[RoleName]) -> bool {
        !self.stop_files_besides(flagged).is_empty()
    }

    pub fn forget_stops_besides(&self, flagged: &[RoleName]) {
        for file in self.stop_files_besides(flagged) {
            discard(&file);
        }
    }

    fn stop_files_besides(&self, flagged: &[RoleName]) -> Vec<PathBuf> {
        let is_stale = |file: &PathBuf| {
            let is_its = |role, moment| *file == self.stop_file(role, moment);
            let mut moments = StopMoment::ALL.into_iter();
            match moments.find(|moment| file.extension().is_some_and(|it| it == moment.extension())) {
                Some(moment) => !flagged.iter().any(|role| is_its(role, moment)),
                None => flagged.is_empty() && file.ends_with(LISTINGS_FILE),
            }
        };
        files::entries(&self.subfolder(StoreFolder::Stops)).into_iter().filter(is_stale).collect()
    }
}

/// Returns the time up to which helmroom itself may have written in the worktree with this git directory.
pub fn occupied_until(git_dir: &Path) -> Option<Timestamp> {
    if super::is_locked(git_dir) {
        return Some(Timestamp::MAX);
    }
    files::change_time(&git_dir.join(VACATED_FILE))
}
