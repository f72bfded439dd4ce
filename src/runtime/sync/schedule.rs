//! Says when helmroom syncs by itself.

use std::time::Instant;

use crate::project::{AcceptedSnapshot, Snapshot};

/// Returns the settings to sync by, once the PM has said yes to a remote in this clone.
pub fn allowed_settings(snapshot: &Snapshot) -> Option<AcceptedSnapshot> {
    // An accepted configuration that cannot be read allows nothing, and the commands that need it say so.
    let accepted = snapshot.ledger_state.running.is_allowed.then(|| snapshot.for_launching().ok())??;
    accepted.config.remote().is_some().then_some(accepted)
}

#[derive(Default)]
pub struct SyncSchedule {
    last_ended: Option<Instant>,
    is_under_way: bool,
}

impl SyncSchedule {
    pub fn after_sync() -> Self {
        Self { last_ended: Some(Instant::now()), is_under_way: false }
    }

    /// Returns `None` while a sync is under way, and where helmroom syncs only when asked.
    pub fn next(&self, snapshot: &Snapshot, now: Instant) -> Option<Instant> {
        let interval = snapshot.config.sync_interval().filter(|_| !self.is_under_way)?;
        self.last_ended.map_or(Some(now), |last| last.checked_add(interval))
    }

    pub fn is_under_way(&self) -> bool {
        self.is_under_way
    }

    pub fn begin(&mut self) {
        self.is_under_way = true;
    }

    pub fn end(&mut self) {
        (self.last_ended, self.is_under_way) = (Some(Instant::now()), false);
    }
}
