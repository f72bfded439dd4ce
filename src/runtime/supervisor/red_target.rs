//! Holds the tasks whose `setup` or check fails on the target too, and finds out when it no longer does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dispatch::PassResult;
use super::next_step::TaskRuns;
use super::{News, Supervisor, Wake, spawn_reporting};
use crate::board::{State, Task};
use crate::error::{ErrorKind, Result};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::Duty;
use crate::runtime::RunHandle;
use crate::runtime::target_check::{self, TargetChecker};
use crate::store::TargetCheck;
use crate::store::journal::{Excuse, Run};

/// The target is left alone for this long after it could not be asked.
const AFTER_ERROR: Duration = Duration::from_secs(30);
/// A `retry_target` of nothing must not keep a core busy.
const SHORTEST_GAP: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct RedTarget {
    /// These are read from the store at each pass.
    failures: Vec<TargetCheck>,
    pub under_way: Option<RunHandle>,
    not_before: Option<Instant>,
}

impl RedTarget {
    pub fn read(&mut self, project: &Project) {
        self.failures = project.store.failed_target_checks();
    }

    pub fn fails(&self, command: &str) -> bool {
        self.failures.iter().any(|failure| failure.result.command == command)
    }

    /// Returns why the task waits for the target, if it does.
    pub fn hold(
        &self,
        snapshot: &Snapshot,
        task: &Task,
        duty: Duty,
        runs: &TaskRuns,
        pass: &mut PassResult,
    ) -> Option<Phrase> {
        let is_for_target = |run: &&Run| matches!(run.excuse, Some(Excuse::TargetFails { .. }));
        let may_retry = runs.tries().iter().filter(is_for_target).count()
            <= snapshot.config.recovery().max_retries as usize;
        let last = runs.tries().iter().rfind(|run| !run.was_cut_short());
        let awaited = match last.and_then(|run| run.excuse.as_ref()) {
            Some(Excuse::TargetFails { command, may_be_own }) if !(*may_be_own && may_retry) => {
                Some(command.clone())
            }
            _ => None,
        };
        let needs_setup = task.state == State::Ready || duty == Duty::Verifier;
        let setup = snapshot.config.setup.as_ref().filter(|_| needs_setup).map(ToString::to_string);
        let command = awaited.into_iter().chain(setup).find(|command| self.fails(command))?;
        let why = target_check::wait_for(&command);
        pass.awaited_commands.insert(command);
        Some(why)
    }
}

impl Supervisor<'_> {
    /// Asks the target again about a failure that a task waits on or the PM has a notice of, once the answer is old.
    pub(super) fn watch_red_target(&mut self, snapshot: &Arc<AcceptedSnapshot>, pass: &mut PassResult) {
        if self.red_target.under_way.is_some() || snapshot.is_team_stopped() {
            return;
        }
        if let Some(at) = self.red_target.not_before.filter(|at| *at > Instant::now()) {
            return pass.recheck_at(at);
        }
        // `setup` comes last, since a check that waits for it makes it awaited.
        let setup = snapshot.config.setup.as_ref().map(ToString::to_string);
        self.red_target.failures.sort_by_key(|failure| Some(&failure.result.command) == setup.as_ref());
        for failure in &self.red_target.failures {
            let written = &failure.result.command;
            let Some(command) = target_check::configured(&snapshot.config, written).cloned() else {
                let forgotten = target_check::forget_failure(&self.project, written);
                pass.is_stale |= forgotten.or_log("forget a command that is no longer set").is_some()
                    && self.project.store.target_check(written).is_none();
                continue;
            };
            if !pass.awaited_commands.contains(written) && !target_check::has_notice(snapshot, failure) {
                continue;
            }
            // A check cannot be asked about while `setup` fails, whose own answer says when to go on.
            if let Some(setup) =
                setup.as_ref().filter(|setup| *setup != written && self.red_target.fails(setup))
            {
                pass.awaited_commands.insert(setup.clone());
                continue;
            }
            let left = target_check::time_left(&self.project, snapshot, &snapshot.config, failure);
            if let Some(left) =
                left.or_log("compare the target with its last check").unwrap_or(Some(AFTER_ERROR))
            {
                pass.recheck_at(Instant::now() + left.min(Duration::from_hours(24)));
                continue;
            }
            let (project, snapshot, handle) = (self.project.clone(), snapshot.clone(), RunHandle::default());
            self.red_target.under_way = Some(handle.clone());
            let work = move || {
                TargetChecker { project: &project, snapshot: &snapshot, handle: &handle }.ask(&command, None)
            };
            let what = phrase!("the check of the target", "对目标分支的检查");
            return spawn_reporting(self.wakes.clone(), what, work, |check| {
                Wake::TargetChecked(check.map(|check| check.result.passed))
            });
        }
    }

    pub(super) fn end_target_check(&mut self, passed: Result<bool>) {
        self.red_target.under_way = None;
        let gap = match passed {
            Ok(true) => None,
            Ok(false) => Some(SHORTEST_GAP),
            Err(error) if error.kind == ErrorKind::Stopped => Some(super::STOP_PAUSE),
            Err(error) => {
                error.log("checking the target");
                (self.tell)(News::Trouble(&error));
                Some(AFTER_ERROR)
            }
        };
        self.red_target.not_before = gap.map(|gap| Instant::now() + gap);
    }
}
