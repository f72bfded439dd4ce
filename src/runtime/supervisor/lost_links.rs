//! Holds a task back after its link to another machine was lost, and moves one that waits for the wrong place.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Active;
use super::dispatch::PassResult;
use crate::board::TaskId;
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::store::journal::Run;
use crate::store::leases::{Lease, LeaseHolder};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(2);
/// `--until-idle` does not stay for a machine that has been away for more tries than this.
const TRIES_AWAITED: usize = 3;

/// `runs` are the task's own. A supervisor that started at `started` does not wait for earlier losses, since
/// their cause may be why it was started anew.
pub fn hold(
    task: &TaskId,
    runs: &[Run],
    started: Timestamp,
    leases: &[(Lease, LeaseHolder)],
    pass: &mut PassResult,
) -> Option<Phrase> {
    let mut its = leases.iter().filter(|(_, holder)| holder.task.as_ref() == Some(task));
    if let Some((left, location)) =
        its.find_map(|(lease, holder)| Some((lease.time_left()?, &holder.location)))
    {
        pass.wake_at(Instant::now() + left.min(FIRST_PAUSE));
        return Some(phrase!(
            "the end of its program on {location} is not confirmed",
            "它在 {location} 上的程序尚未确认结束"
        ));
    }
    let losses =
        runs.iter().rev().take_while(|run| run.link_loss.is_some() && run.started >= started).count();
    let last = runs.last().filter(|_| losses > 0)?;
    let why = last.link_loss.clone()?;
    let pause = (FIRST_PAUSE * (1 << (losses - 1).min(8))).min(LONGEST_PAUSE);
    let left = pause.checked_sub(Timestamp::now().duration_since(last.last_heard).unsigned_abs())?;
    if losses < TRIES_AWAITED {
        pass.wake_at(Instant::now() + left);
    } else {
        pass.recheck_at(Instant::now() + left);
    }
    Some(why)
}

/// Ends the runs that are still queued for a place which their role no longer names.
pub fn cancel_misplaced(snapshot: &Snapshot, all_active: &[Active], runs: &[Run]) {
    let config = &snapshot.config;
    for active in all_active.iter().filter(|active| active.runs_on.is_some()) {
        let named = config.role(&active.role).and_then(|role| config.runs_on_of(role));
        let is_queued = |run: &Run| run.is_queued() && run.task.as_ref() == Some(&active.task);
        if named != active.runs_on.as_ref() && runs.iter().any(is_queued) {
            active.handle.cancel();
        }
    }
}
