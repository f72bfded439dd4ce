//! What the last exchange with the remote found.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, load_if_there, save};
use crate::board::RoleName;
use crate::error::Result;
use crate::phrase::Phrase;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SyncRecord {
    /// The last fetch that succeeded began at this time.
    pub reached: Option<Timestamp>,
    pub is_offline: bool,
    /// The PM has to act on these. Each has had its notice.
    pub problems: Vec<Phrase>,
    /// Set while another clone runs the team.
    pub runner: Option<Runner>,
    /// The PM took the team over from this word of another clone's. A later one shows that it lives.
    pub overruled: Option<Runner>,
}

/// A clone's word that it runs the team. The remote holds the latest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runner {
    pub clone: String,
    pub name: String,
    pub at: Timestamp,
    /// The clone counts as dead once it has said nothing for this long. One that syncs only when asked never does.
    pub silence_limit: Option<Duration>,
    /// These roles are under a stop there, and have stopped.
    pub stopped: Vec<RoleName>,
}

impl Runner {
    pub fn is_silent(&self, now: Timestamp) -> bool {
        let silence = Duration::try_from(now.duration_since(self.at)).unwrap_or_default();
        self.silence_limit.is_some_and(|limit| silence > limit)
    }
}

impl Store {
    pub fn sync_record(&self) -> SyncRecord {
        load_if_there(&self.file(StoreFile::Sync)).unwrap_or_default()
    }

    pub fn save_sync_record(&self, record: &SyncRecord) -> Result<()> {
        save(&self.file(StoreFile::Sync), record)
    }
}
