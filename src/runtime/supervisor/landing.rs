//! With `merge_after`, an approval is followed by its merge, after a pause in which it can be undone.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::dispatch::PassResult;
use super::{Supervisor, Wake, spawn_reporting};
use crate::board::{State, TaskId};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::runtime::RunHandle;
use crate::runtime::merge::{self, Landed, Landing};

/// Unsaved edits that are in the way send no event when they go.
const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Landings {
    /// Holds when each approved task is next tried, and what held it up last time.
    due: HashMap<TaskId, (Timestamp, Option<Phrase>)>,
    pub under_way: Option<RunHandle>,
}

impl Landings {
    pub fn note(&mut self, landings: &[Landing], failure: Option<&Phrase>, now: Timestamp) {
        self.under_way = None;
        let has_moved = landings.iter().any(|landing| matches!(landing.outcome, Landed::Merged(_)));
        for (task, (at, why)) in self.due.iter_mut().filter(|(_, (at, _))| *at <= now) {
            let held = landings
                .iter()
                .find(|landing| landing.task == *task)
                .map(Landing::describe)
                .or(failure.cloned());
            if held.is_some() {
                (*at, *why) = (now.checked_add(RETRY).unwrap_or(now), held);
            }
        }
        // What waited for another task may go now.
        for (at, why) in self.due.values_mut() {
            if has_moved && why.is_some() {
                *at = now;
            }
        }
    }
}

impl Supervisor<'_> {
    pub(super) fn land_approved(&mut self, snapshot: &Snapshot, now: Timestamp, pass: &mut PassResult) {
        let Some(pause) = snapshot.config.merge_after().filter(|_| !snapshot.is_team_stopped()) else {
            return;
        };
        let approved = snapshot
            .board
            .tasks
            .iter()
            .filter(|task| task.state == State::Approved && snapshot.is_verified(task));
        let first_try = (now.checked_add(pause).unwrap_or(Timestamp::MAX), None);
        let known = &mut self.landings.due;
        *known = approved
            .map(|task| (task.id.clone(), known.remove(&task.id).unwrap_or(first_try.clone())))
            .collect();
        for (task, (at, why)) in known.iter().filter(|(_, (at, _))| *at > now) {
            pass.waits.insert(task.clone(), why.clone().unwrap_or(phrase!("is merged shortly", "即将合并")));
            match why {
                None => pass.wake_at(*at),
                Some(_) => pass.recheck_at(*at),
            }
        }
        let due: Vec<TaskId> =
            known.iter().filter(|(_, (at, _))| *at <= now).map(|(task, _)| task.clone()).collect();
        pass.waits.extend(due.iter().map(|task| (task.clone(), phrase!("is being merged", "正在合并"))));
        if due.is_empty() || self.landings.under_way.is_some() {
            return;
        }
        let (project, wakes, handle) = (
            self.project.clone(),
            self.wakes.clone(),
            self.landings.under_way.insert(RunHandle::default()).clone(),
        );
        let work = move || merge::land_unasked(&project, &due, &handle);
        spawn_reporting(wakes, phrase!("the merge", "合并"), work, Wake::Landed);
    }
}
