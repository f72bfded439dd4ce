//! Says what each pull request waits for, and which of them `--until-idle` waits for.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Supervisor;
use super::dispatch::PassResult;
use crate::board::Task;
use crate::project::Snapshot;
use crate::rules::pull_request::{PullView, Stage};

/// A forge gets this long, beyond two syncs, to start its checks or to work out whether it can merge.
const TIME_TO_START: Duration = Duration::from_secs(10);
const LOOK_FOR_END_OF_SYNC: Duration = Duration::from_secs(5);

/// Tells whether the syncs take the task on from here.
pub fn is_followed(snapshot: &Snapshot, task: &Task) -> bool {
    snapshot.config.lands_by_pull_request() && snapshot.followed_pull_request(task).is_some()
}

impl Supervisor<'_> {
    pub(super) fn await_pull_requests(&self, snapshot: &Snapshot, pass: &mut PassResult) {
        // The sync may be about to finish a task, or have news of one that it has finished.
        if snapshot.config.lands_by_pull_request() && self.syncs.is_under_way() {
            pass.wake_at(Instant::now() + LOOK_FOR_END_OF_SYNC);
        }
        let tasks = snapshot.board.tasks.iter().filter(|task| is_followed(snapshot, task));
        for (task, view) in tasks.filter_map(|task| Some((task, snapshot.landing_pull_request(task)?))) {
            pass.waits.insert(task.id.clone(), view.describe());
            let left = time_left(snapshot, task, view, Timestamp::now());
            if let Some(at) = left.and_then(|wait| Instant::now().checked_add(wait)) {
                pass.wake_at(at);
            }
        }
    }
}

/// Returns how much longer the pull request can be expected to go on without any person.
fn time_left(snapshot: &Snapshot, task: &Task, view: PullView, now: Timestamp) -> Option<Duration> {
    let config = &snapshot.config;
    let two_syncs = config.sync_interval()?.saturating_mul(2).saturating_add(TIME_TO_START);
    let approved = snapshot.ledger.last_approval(&task.id);
    let after_approval =
        approved.and_then(|at| at.checked_add(config.merge_after().unwrap_or_default()).ok());
    let (from, span) = match view.status.map(|status| (status.stage, status.since)) {
        Some((Stage::Checking, since)) => (since, config.check_timeout()),
        Some((Stage::Updated, since)) => (since.max(after_approval.unwrap_or(since)), two_syncs),
        Some((Stage::Unapproved | Stage::Resting, _)) | None => (after_approval?, two_syncs),
        Some((Stage::Held | Stage::Delayed | Stage::Stuck, _)) => return None,
    };
    Duration::try_from(from.checked_add(span).ok()?.duration_since(now)).ok()
}
