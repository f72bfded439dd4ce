//! With `answer_after`, a question that has waited that long is given its default.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Supervisor;
use super::dispatch::PassResult;
use super::providers::SHORT_WAIT;
use crate::board::RoleName;
use crate::history::{self, DueDefault};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::rules::question::default_due;

/// The clock may be set, the machine may sleep, and what made a write fail sends no event when it goes.
const LOOK_AGAIN: Duration = Duration::from_mins(1);

impl Supervisor<'_> {
    pub(super) fn take_defaults(&mut self, snapshot: &Snapshot, now: Timestamp, pass: &mut PassResult) {
        for DueDefault { task, question, at, .. } in history::due_defaults(&self.project, snapshot) {
            let owner = snapshot.board.task(task.as_str()).and_then(|task| task.owner.as_ref());
            if snapshot.is_team_stopped() || owner.is_some_and(|owner| snapshot.is_stopped(owner)) {
                continue;
            }
            if let Some(at) = at.filter(|at| *at > now) {
                let left = at.duration_since(now).unsigned_abs();
                if left <= SHORT_WAIT {
                    pass.wake_at(Instant::now() + left);
                }
                pass.recheck_at(Instant::now() + LOOK_AGAIN);
                let Phrase { english, chinese } = default_due(at, now);
                pass.waits
                    .insert(task, phrase!("waits for the PM's answer; {english}", "等待 PM 答复；{chinese}"));
                continue;
            }
            match self.write(&RoleName::pm(), &task, |planner| planner.take_default(&question)) {
                Ok(_) => {
                    pass.is_stale = true;
                    return;
                }
                Err(error) => {
                    error.log(&format!("taking a default on {task}"));
                    pass.recheck_at(Instant::now() + LOOK_AGAIN);
                    pass.waits.insert(task, error.cause.clone());
                }
            }
        }
    }
}
