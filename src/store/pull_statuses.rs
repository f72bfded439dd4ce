//! What the forge last said of each task's pull request.

use super::{Store, StoreFile, load_if_there, save};
use crate::board::TaskId;
use crate::error::Result;
use crate::rules::pull_request::{PullStatus, PullStatuses};

impl Store {
    pub fn pull_statuses(&self) -> PullStatuses {
        load_if_there(&self.file(StoreFile::PullStatuses)).unwrap_or_default()
    }

    /// Writes nothing unless the status is new, so that no watcher wakes. The caller holds the merge lock.
    pub fn set_pull_status(&self, task: &TaskId, status: Option<PullStatus>) -> Result<()> {
        let mut statuses = self.pull_statuses();
        if statuses.get(task) == status.as_ref() {
            return Ok(());
        }
        match status {
            Some(status) => statuses.insert(task.clone(), status),
            None => statuses.remove(task),
        };
        save(&self.file(StoreFile::PullStatuses), &statuses)
    }
}
