//! Tells whether a verifier's verdict is about the task's work as it is now.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{Work, approved_commits};
use crate::board::{Entry, EntryKind, State, Task};
use crate::git::ObjectId;
use crate::project::{Project, Snapshot};
use crate::rules::verification::{Verdict, is_verdict, verdicts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LatestVerdict {
    pub verdict: Verdict,
    /// The work has changed since the verdict was given.
    pub is_stale: bool,
}

pub fn latest_verdict(
    project: &Project,
    snapshot: &Snapshot,
    task: &Task,
    work: &Work,
) -> Option<LatestVerdict> {
    let at = task.history.iter().rposition(is_verdict)?;
    let entry = &task.history[at];
    let is_stale = match project.store.evidence(&task.id).commit_judged_by(entry) {
        Some(commit) => !is_last_commit(snapshot, task, work, &commit),
        // Anyone who can edit the board can type a verdict there.
        None if !entry.by.as_ref().is_some_and(|by| snapshot.team.may_check(by, task)) => return None,
        None => {
            task.history[at..].iter().any(|later| later.kind == EntryKind::Submission)
                || (!task.state.is_closed() && has_later_commit(work, entry))
        }
    };
    Some(LatestVerdict { verdict: verdicts(task).pop()?, is_stale })
}

/// Tells whether the task's work ends with this commit, or did when it was approved and merged.
pub fn is_last_commit(snapshot: &Snapshot, task: &Task, work: &Work, commit: &ObjectId) -> bool {
    work.is_as_seen(std::slice::from_ref(commit))
        || (task.state == State::Done
            && approved_commits(snapshot, task).is_some_and(|approved| approved.last() == Some(commit)))
}

/// The board gives a verdict's time to the minute, so a commit within that minute is not later.
fn has_later_commit(work: &Work, verdict: &Entry) -> bool {
    // A verdict whose time cannot be read is placed by the task's history alone.
    let given = verdict.at.as_deref().and_then(|at| at.parse::<DateTime>().ok());
    let given = given.and_then(|given| given.to_zoned_datetime(TimeZone::system()).ok());
    given.is_some_and(|given| {
        work.commits().any(|step| step.commit.time.as_second() >= given.timestamp().as_second() + 60)
    })
}
