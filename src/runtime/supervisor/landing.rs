//! With `merge_after`, an approval is followed by its merge, after a pause in which it can be undone.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::dispatch::PassResult;
use super::pull_requests::is_followed;
use super::{Supervisor, Wake, spawn_reporting};
use crate::board::{State, TaskId};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::rules::restriction::notice_key;
use crate::runtime::RunHandle;
use crate::runtime::check::MOST_KILLS;
use crate::runtime::merge::{self, Landed, Landing};

/// Unsaved edits that are in the way send no event when they go.
const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Landings {
    approved: HashMap<TaskId, NextTry>,
    pub under_way: Option<RunHandle>,
}

#[derive(Clone)]
struct NextTry {
    /// This is `None` if the task is left to the PM.
    at: Option<Instant>,
    /// Says what held the task up last time.
    obstacle: Option<Phrase>,
    killed_checks: usize,
    /// Set while the task is not tried again, since its check fails on the target too.
    awaits_target: bool,
}

impl NextTry {
    fn is_due(&self, now: Instant) -> bool {
        self.at.is_some_and(|at| at <= now)
    }
}

impl Landings {
    pub fn note(&mut self, landings: &[Landing], failure: Option<&Phrase>, now: Instant) {
        self.under_way = None;
        for (task, next) in self.approved.iter_mut().filter(|(_, next)| next.is_due(now)) {
            let landing = landings.iter().find(|landing| landing.task == *task);
            if let Some(obstacle) = landing.map(Landing::describe).or(failure.cloned()) {
                (next.at, next.obstacle) = (Some(now + RETRY), Some(obstacle));
            }
            if landing.is_some_and(|landing| matches!(landing.outcome, Landed::CheckKilled(_))) {
                next.killed_checks += 1;
            }
            if landing.is_some_and(|landing| matches!(landing.outcome, Landed::TargetFails(_))) {
                (next.at, next.awaits_target) = (None, true);
            }
            if next.killed_checks >= MOST_KILLS {
                next.at = None;
                next.obstacle = Some(phrase!(
                    "its check was killed {MOST_KILLS} times; `helmroom --as pm merge {task}` tries again",
                    "检查已被终止 {MOST_KILLS} 次；`helmroom --as pm merge {task}` 可重试"
                ));
            }
        }
        // What waited for another task may go now.
        if landings
            .iter()
            .any(|landing| matches!(landing.outcome, Landed::Merged(_) | Landed::HadNoChange(_)))
        {
            for next in self.approved.values_mut().filter(|next| next.obstacle.is_some()) {
                next.at = next.at.map(|_| now);
            }
        }
    }
}

impl Supervisor<'_> {
    pub(super) fn land_approved(&mut self, snapshot: &Snapshot, now: Instant, pass: &mut PassResult) {
        let Some(pause) = snapshot.config.merge_after().filter(|_| !snapshot.is_team_stopped()) else {
            return;
        };
        let approved = snapshot
            .board
            .tasks
            .iter()
            .filter(|task| task.state == State::Approved && snapshot.is_verified(task))
            .filter(|task| !is_followed(snapshot, task));
        // A merge that met a restriction would meet it again, until the PM has answered the notice.
        let approved = approved.filter(|task| {
            let notice = snapshot.ledger_state.running.notice(&notice_key(&task.id));
            pass.waits.extend(notice.map(|notice| (task.id.clone(), notice.text.clone())));
            notice.is_none()
        });
        let first_try =
            NextTry { at: now.checked_add(pause), obstacle: None, killed_checks: 0, awaits_target: false };
        let known = &mut self.landings.approved;
        *known = approved
            .map(|task| (task.id.clone(), known.remove(&task.id).unwrap_or(first_try.clone())))
            .collect();
        let mut commands = snapshot.config.setup.iter().chain(&snapshot.config.check);
        let failing = commands.find(|command| self.red_target.fails(&command.to_string()));
        for next in known.values_mut().filter(|next| next.awaits_target) {
            match failing {
                Some(command) => _ = pass.awaited_commands.insert(command.to_string()),
                None => (next.at, next.awaits_target) = (Some(now), false),
            }
        }
        for (task, next) in known.iter().filter(|(_, next)| !next.is_due(now)) {
            let why = next.obstacle.clone().unwrap_or(phrase!("is merged shortly", "即将合并"));
            pass.waits.insert(task.clone(), why);
            match (next.at, &next.obstacle) {
                (Some(at), None) => pass.wake_at(at),
                (Some(at), Some(_)) => pass.recheck_at(at),
                (None, _) => {}
            }
        }
        let due: Vec<TaskId> =
            known.iter().filter(|(_, next)| next.is_due(now)).map(|(task, _)| task.clone()).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_whose_check_keeps_being_killed_is_left_to_the_pm() {
        let (task, mut now, mut landings) = (TaskId::from("T1"), Instant::now(), Landings::default());
        landings.approved.insert(
            task.clone(),
            NextTry { at: Some(now), obstacle: None, killed_checks: 0, awaits_target: false },
        );
        let killed = [Landing { task: task.clone(), outcome: Landed::CheckKilled(Phrase::default()) }];
        for _ in 0..MOST_KILLS {
            assert!(landings.approved[&task].is_due(now));
            landings.note(&killed, None, now);
            now += RETRY;
        }
        landings.note(&[Landing { task: "T2".into(), outcome: Landed::Merged("abc".into()) }], None, now);
        assert_eq!(landings.approved[&task].at, None);
    }
}
