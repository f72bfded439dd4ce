//! How long a command waits for its commit, and what it leaves behind when it cannot wait.

use std::time::{Duration, Instant};

use super::recovery::recover;
use super::target::finish_advance;
use crate::error::{Error, Result};
use crate::git::{Advance, Deadline};
use crate::phrase::phrase;
use crate::project::Project;
use crate::rules::Action;
use crate::store::{ChangeId, Lock, StoreFolder};
use crate::write::{CommitOutcome, Receipt, commit_all_by, commit_by, commit_in_background};

const DEFAULT_COMMIT_TIMEOUT: Duration = Duration::from_secs(20);
const STOP_COMMIT_TIMEOUT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_hours(1);
/// The `commit` command is an explicit request, so it gives a slow hook this many times as long.
pub const SLOW_HOOK_FACTOR: u32 = 5;

/// Returns how long hooks and signing may take.
pub fn commit_timeout() -> Duration {
    let seconds = std::env::var("HELMROOM_COMMIT_TIMEOUT").ok().and_then(|text| text.parse::<u16>().ok());
    seconds
        .filter(|&seconds| seconds > 0)
        .map_or(DEFAULT_COMMIT_TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
}

/// Commits a change for a caller that wants its answer soon.
pub fn commit(project: &Project, receipt: &Receipt) -> CommitOutcome {
    match &receipt.id {
        Some(id) if receipt.action == Action::Stop => commit_stop(project, id),
        _ => commit_by(project, receipt, &Deadline::after(commit_timeout())),
    }
}

/// Another process makes the commit, so that a slow hook is neither waited for nor cut short.
fn commit_stop(project: &Project, id: &ChangeId) -> CommitOutcome {
    let (outbox, started) = (project.store.outbox(), Instant::now());
    commit_in_background(project);
    while outbox.waiting().contains(id) {
        let obstacle = commit_obstacle(project);
        if started.elapsed() > if obstacle.is_some() { STOP_COMMIT_TIMEOUT / 5 } else { STOP_COMMIT_TIMEOUT }
        {
            let untaken = phrase!("git has not taken the commit yet", "git 尚未完成提交");
            return CommitOutcome::Waiting(obstacle.unwrap_or(Error::failed(untaken)));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    outbox.commit_of(id).map_or(CommitOutcome::NothingToCommit, CommitOutcome::Committed)
}

/// Commits all that waits, and says how many changes that was. With `wait`, it outlasts a lock,
/// a merge, a rebase, or another helmroom's commit.
pub fn commit_all(project: &Project, wait: bool) -> Result<usize> {
    recover(project)?;
    if Advance::is_unfinished(&project.store.subfolder(StoreFolder::Merge))
        && let Some(_lock) = project.store.lock(Lock::Commit, Duration::ZERO)?
    {
        finish_advance(project, &Deadline::after(commit_timeout()))?;
    }
    let (outbox, started) = (project.store.outbox(), Instant::now());
    let count = outbox.waiting().len();
    let is_held_up = || {
        commit_obstacle(project).is_some()
            || matches!(project.store.lock(Lock::Commit, Duration::ZERO), Ok(None))
    };
    loop {
        let was_held_up = wait && is_held_up();
        match commit_all_by(project, &Deadline::after(commit_timeout() * SLOW_HOOK_FACTOR)) {
            Err(_) if wait && (was_held_up || is_held_up()) && started.elapsed() < LONGEST_WAIT => {
                std::thread::sleep(Duration::from_millis(250));
            }
            sent => return sent.map(|()| count),
        }
    }
}

/// Returns what a commit of the board would have to wait for.
pub fn commit_obstacle(project: &Project) -> Option<Error> {
    if project.is_board_apart() {
        return None;
    }
    project.repository.check_unlocked().and_then(|()| project.repository.check_no_operation()).err()
}
