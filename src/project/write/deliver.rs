//! How long a command waits for its commit, and what it leaves behind when it cannot wait.

use std::time::{Duration, Instant};

use super::{Action, Outcome, Receipt};
use crate::error::{Error, Result};
use crate::git::Deadline;
use crate::phrase::phrase;
use crate::project::Project;
use crate::project::store::{Lock, Ticket};

const USUAL_PATIENCE: Duration = Duration::from_secs(20);
const STOP_PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_hours(1);
/// `commit` is asked for by name, so it gives a slow hook this many times as long.
pub(super) const ASKED_FOR: u32 = 5;

/// How long hooks and signing may take.
pub(super) fn patience() -> Duration {
    let seconds = std::env::var("HELMROOM_COMMIT_TIMEOUT").ok().and_then(|text| text.parse::<u16>().ok());
    seconds
        .filter(|&seconds| seconds > 0)
        .map_or(USUAL_PATIENCE, |seconds| Duration::from_secs(seconds.into()))
}

impl Project {
    /// Commits a change for a caller that wants its answer soon.
    pub fn deliver(&self, receipt: &Receipt) -> Outcome {
        match &receipt.ticket {
            Some(ticket) if receipt.action == Action::Stop => self.deliver_stop(ticket),
            _ => self.send(receipt, &Deadline::after(patience())),
        }
    }

    /// Another process makes the commit, so that a slow hook is neither waited for nor cut short.
    fn deliver_stop(&self, ticket: &Ticket) -> Outcome {
        let (outbox, started) = (self.store.outbox(), Instant::now());
        self.send_in_background();
        while outbox.waiting().contains(ticket) {
            let obstacle = self.obstacle();
            if started.elapsed() > if obstacle.is_some() { STOP_PATIENCE / 5 } else { STOP_PATIENCE } {
                let untaken = phrase!("git has not taken the commit yet", "git 尚未完成提交");
                return Outcome::Waiting(obstacle.unwrap_or(Error::failed(untaken)));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        outbox.commit_of(ticket).map_or(Outcome::NothingToCommit, Outcome::Committed)
    }

    /// Commits all that waits, and says how many changes that was. With `wait`, it outlasts a lock,
    /// a merge, a rebase, or another helmroom's commit.
    pub fn deliver_all(&self, wait: bool) -> Result<usize> {
        self.recover()?;
        let (outbox, started) = (self.store.outbox(), Instant::now());
        let count = outbox.waiting().len();
        let is_held_up =
            || self.obstacle().is_some() || matches!(self.store.lock(Lock::Commit, Duration::ZERO), Ok(None));
        loop {
            let was_held_up = wait && is_held_up();
            match self.send_all(&Deadline::after(patience() * ASKED_FOR)) {
                Err(_) if wait && (was_held_up || is_held_up()) && started.elapsed() < LONGEST_WAIT => {
                    std::thread::sleep(Duration::from_millis(250));
                }
                sent => return sent.map(|()| count),
            }
        }
    }

    fn obstacle(&self) -> Option<Error> {
        self.repository.check_unlocked().and_then(|()| self.repository.check_no_operation()).err()
    }
}
