//! Chooses which of a role's programs is started, or says what the role waits for.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Active;
use super::dispatch::PassResult;
use crate::config::RoleConfig;
use crate::history::{LoginWait, LoginWaits, Streak};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::runtime::doctor;
use crate::store::journal::{Phase, RefusalCause, Run, Runs};

/// Timers stand still while the machine sleeps, so the wall clock is read again this often.
const LOOK_AT_CLOCK: Duration = Duration::from_secs(15);
/// `--until-idle` does not stay for a longer wait.
pub(super) const SHORT_WAIT: Duration = Duration::from_mins(10);
const LOOK_AT_PROBE: Duration = Duration::from_secs(1);
/// A probe that reports no usage counts as served once it has lasted `backoff`, within these bounds.
const SHORTEST_PROBE: Duration = Duration::from_secs(5);
const LONGEST_PROBE: Duration = Duration::from_secs(30);
const PROBES_PER_TASK: usize = 3;

/// What one pass knows of the providers.
pub struct Providers<'a> {
    snapshot: &'a Snapshot,
    runs: &'a Runs,
    waits: LoginWaits,
    now: Timestamp,
}

impl<'a> Providers<'a> {
    pub fn of(snapshot: &'a Snapshot, runs: &'a Runs) -> Self {
        let now = Timestamp::now();
        Self { snapshot, runs, waits: LoginWaits::of(snapshot, runs.iter(), now), now }
    }

    /// Returns the role with the program to start, or why none may start now.
    pub fn program_for(
        &self,
        role: &RoleConfig,
        active: &[Active],
        pass: &mut PassResult,
    ) -> Result<RoleConfig, Phrase> {
        let config = &self.snapshot.config;
        let is_missing = |program: &RoleConfig| doctor::missing_program(self.snapshot, program).is_some();
        let chosen = self
            .waits
            .choose(config, role, self.now, is_missing)
            .map_err(|wait| self.hold(role, wait, pass))?;
        let mut passed_over = role.with_each_program().take(chosen.fallback_in_use.unwrap_or(0));
        if let Some(program) = passed_over.find(|program| self.may_have_credit_again(program, active)) {
            return Ok(program);
        }
        match self.waits.of_program(config, &chosen) {
            Some(LoginWait { streak, .. }) if self.is_being_probed(streak, active) => {
                pass.wake_at(Instant::now() + LOOK_AT_PROBE);
                let program = &streak.program;
                Err(phrase!("one run is trying {program} first", "先由一次运行试探 {program}"))
            }
            _ => Ok(chosen),
        }
    }

    fn hold(&self, role: &RoleConfig, wait: &LoginWait, pass: &mut PassResult) -> Phrase {
        if let Some(until) = wait.until {
            let left = Duration::try_from(until.duration_since(self.now)).unwrap_or(Duration::ZERO);
            let next = Instant::now() + left.min(LOOK_AT_CLOCK);
            if left <= SHORT_WAIT { pass.wake_at(next) } else { pass.recheck_at(next) }
        }
        let (name, Phrase { english, chinese }) = (&role.name, wait.describe(self.now));
        phrase!("{name} is paused: {english}", "{name} 已暂停：{chinese}")
    }

    fn may_have_credit_again(&self, program: &RoleConfig, active: &[Active]) -> bool {
        let config = &self.snapshot.config;
        self.waits.of_program(config, program).is_some_and(|LoginWait { streak, .. }| {
            streak.refusal.cause == RefusalCause::Credit
                && streak.next_try(config) <= self.now
                && !active.iter().any(|run| run.login == streak.login)
        })
    }

    /// Returns whether a run has started since the last refusal, and has yet to show how the provider answers.
    fn is_being_probed(&self, streak: &Streak, active: &[Active]) -> bool {
        let enough = self.snapshot.config.recovery().backoff.0.clamp(SHORTEST_PROBE, LONGEST_PROBE);
        let mut is_probed = false;
        for one in active.iter().filter(|one| one.login == streak.login) {
            // A run that has only just started or ended is not among those under way.
            let run = self
                .runs
                .open
                .iter()
                .rfind(|run| run.ending.is_none() && run.task.as_ref() == Some(&one.task));
            match run {
                Some(run) if run.started < streak.last => {}
                Some(run)
                    if run.phase == Phase::Agent
                        && self.now.duration_since(run.started).unsigned_abs() > enough =>
                {
                    return false;
                }
                _ => is_probed = true,
            }
        }
        is_probed
    }
}

/// Ranks a task by its refusals in a row, so that one whose own requests fail is not the probe for ever.
pub fn turn_to_probe<'a>(task_runs: impl DoubleEndedIterator<Item = &'a Run>) -> usize {
    let refused = task_runs.rev().take_while(|run| run.refusal.is_some_and(|it| it.cause.is_temporary()));
    refused.count() / PROBES_PER_TASK
}
