//! Removes the worktrees of merged tasks, and watches the room that is left on the disks.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dispatch::PassResult;
use super::{News, Supervisor, Wake, spawn_reporting};
use crate::board::{State, Task, TaskId};
use crate::error::Result;
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Snapshot};
use crate::rules::Duty;
use crate::runtime::RunHandle;
use crate::runtime::check::Checker;
use crate::runtime::site::Here;
use crate::runtime::worktree::{self, KEPT_NOTICE, Worktree, room};
use crate::store::journal::{Phase, Run};

/// No event says that a disk has filled or emptied.
const LOOK_AT_DISKS: Duration = Duration::from_secs(10);
/// No event says that what kept a worktree has gone.
const LOOK_AT_KEPT: Duration = Duration::from_mins(10);
/// A merge lets the next tasks start, and their worktrees come before the removal of the old ones.
const YIELD_TO_STARTS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Housekeeping {
    /// These tasks were done when the worktrees were last looked at.
    looked_at: HashSet<TaskId>,
    had_notice: bool,
    look_again: Option<Instant>,
    yields_until: Option<Instant>,
    pub under_way: Option<RunHandle>,
}

impl Supervisor<'_> {
    pub(super) fn keep_house(&mut self, snapshot: &Arc<AcceptedSnapshot>, pass: &mut PassResult) {
        let is_low = room::warn_if_low(&self.project, snapshot).or_log("look at the free room");
        if is_low == Some(true) || !self.active.is_empty() {
            pass.recheck_at(Instant::now() + LOOK_AT_DISKS);
        }
        let house = &mut self.housekeeping;
        if house.under_way.is_some() || snapshot.is_team_stopped() {
            return;
        }
        let done = snapshot.board.tasks.iter().filter(|task| task.state == State::Done).map(|task| &task.id);
        let done: HashSet<TaskId> =
            done.filter(|id| !self.active.iter().any(|active| active.task == **id)).cloned().collect();
        let has_notice = snapshot.ledger_state.running.notice(KEPT_NOTICE).is_some();
        // The PM who dismisses the notice may have moved what it named.
        let is_dismissed = std::mem::replace(&mut house.had_notice, has_notice) && !has_notice;
        let is_due = house.look_again.is_some_and(|at| at <= Instant::now());
        if done == house.looked_at && !is_due && !is_dismissed {
            if let Some(at) = house.look_again {
                pass.recheck_at(at);
            }
            return;
        }
        if !self.active.is_empty() && !is_dismissed {
            house.yields_until.get_or_insert_with(|| Instant::now() + YIELD_TO_STARTS);
        }
        if let Some(until) = house.yields_until.filter(|until| Instant::now() < *until) {
            return pass.wake_at(until);
        }
        house.yields_until = None;
        house.looked_at.clone_from(&done);
        let (project, snapshot, handle) = (self.project.clone(), snapshot.clone(), RunHandle::default());
        house.under_way = Some(handle.clone());
        let work = move || {
            let (project, snapshot, handle) = (&project, &*snapshot, &handle);
            let teardown = |worktree: &Worktree, task: Option<&TaskId>| {
                Checker { project, snapshot, worktree, site: &Here, role: None, task, handle, restarts: 0 }
                    .tear_down()
            };
            worktree::remove_merged(project, snapshot, &done, handle, &teardown)
        };
        let what = phrase!("the removal of merged worktrees", "对已合并工作树的清理");
        spawn_reporting(self.wakes.clone(), what, work, Wake::Tidied);
    }

    pub(super) fn end_housekeeping(&mut self, is_any_kept: Result<bool>) {
        self.housekeeping.under_way = None;
        if let Err(error) = &is_any_kept {
            error.log("removing merged worktrees");
            (self.tell)(News::Trouble(error));
        }
        self.housekeeping.look_again = is_any_kept.unwrap_or(true).then(|| Instant::now() + LOOK_AT_KEPT);
    }

    /// Returns why the task waits, if it needs a new worktree for which there is plainly no room.
    pub(super) fn hold_for_room(
        &self,
        snapshot: &Snapshot,
        task: &Task,
        duty: Duty,
        runs: &[Run],
        pass: &mut PassResult,
    ) -> Option<Phrase> {
        let is_idle_slot = self.active.len() < snapshot.config.max_parallel();
        if !is_idle_slot || !matches!(duty, Duty::Implementer | Duty::Integrator) {
            return None;
        }
        let is_set_up = |id: &TaskId| {
            runs.iter()
                .rev()
                .any(|run| run.ending.is_none() && run.phase != Phase::Setup && run.task.as_ref() == Some(id))
        };
        let growing = self.active.iter().filter(|active| !is_set_up(&active.task)).count();
        let why = room::lack_for(&self.project, snapshot, task, growing)?;
        pass.recheck_at(Instant::now() + LOOK_AT_DISKS);
        Some(why)
    }
}
