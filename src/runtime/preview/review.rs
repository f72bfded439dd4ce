//! Watches for the end of the review that a preview belongs to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::PreviewEnding;
use crate::board::{State, Task};
use crate::history::{self, Work};
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::watch::SnapshotFeed;

const BETWEEN_LOOKS_AT_FLAG: Duration = Duration::from_millis(100);

/// Returns `None` once `is_over` is set.
pub fn await_end(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    tried: &Work,
    is_over: &AtomicBool,
) -> Option<PreviewEnding> {
    let (mut feed, mut state) = (SnapshotFeed::new(project.clone(), Arc::new(snapshot.clone())), task.state);
    while !is_over.load(Ordering::SeqCst) {
        let update = feed.next_before(Some(Instant::now() + BETWEEN_LOOKS_AT_FLAG));
        let Some(update) = update.filter(|update| update.is_news && update.trouble.is_none()) else {
            continue;
        };
        let Some(now) = update.snapshot.board.task(task.id.as_str()) else {
            return Some(PreviewEnding::Decided(None));
        };
        if is_decision(std::mem::replace(&mut state, now.state), now.state) {
            return Some(PreviewEnding::Decided(Some(now.state)));
        }
        if update.git_changed
            && let Some(work) =
                history::work_of(project, &update.snapshot, now).or_log("read a tried task's commits")
            && work.ids() != tried.ids()
        {
            return Some(PreviewEnding::NewCommits);
        }
    }
    None
}

/// Rejected work may be in progress again before the rejection is seen.
fn is_decision(before: State, now: State) -> bool {
    before != now && (now.is_pm_only() || (before.is_handed_in() && !now.is_handed_in()))
}
