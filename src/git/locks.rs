//! Removes the lock files that a kill has left.

use std::path::Path;
use std::time::Duration;

use crate::files::unless_missing;
use crate::logging::LogFailure;

/// A git that is still working lets go of its lock within this time.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

/// The caller knows that no program holds this lock for long.
pub fn remove_if_abandoned(lock: &Path) {
    let written = || lock.metadata().and_then(|lock| lock.modified()).ok();
    let Some(then) = written() else { return };
    std::thread::sleep(LOCK_TIMEOUT.saturating_sub(then.elapsed().unwrap_or_default()));
    if written() == Some(then) {
        unless_missing(std::fs::remove_file(lock)).or_log("remove an abandoned git lock");
    }
}
