//! Finds which of the caps on tokens and money has been reached.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::board::{RoleName, TaskId};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::rules::Duty;
use crate::runtime::agent::Usage;
use crate::store::journal::{Run, RunOutcome, Runs};

/// Measures runs against the caps. `runs` may hold the runs of any task.
pub struct Budget<'a> {
    pub snapshot: &'a Snapshot,
    pub runs: &'a [Run],
}

pub fn start_of_day(now: Timestamp) -> Timestamp {
    now.to_zoned_datetime(TimeZone::system()).start_of_day().map_or(now, |start| start.timestamp())
}

fn start_of_next_day(now: Timestamp) -> Timestamp {
    start_of_day(now).checked_add(SignedDuration::from_hours(36)).map_or(Timestamp::MAX, start_of_day)
}

fn tokens<'a>(runs: impl IntoIterator<Item = &'a Run>) -> u64 {
    Usage::of(runs).map_or(0, |usage| usage.tokens())
}

impl Budget<'_> {
    /// Returns the cap that the run has reached, if any. A planner has no task, so its cap is for the one
    /// run.
    pub fn reached(&self, run: &Run, now: Timestamp) -> Option<Phrase> {
        let own = match &run.task {
            Some(task) => self.task_limit(task).or_else(|| self.role_cap(&run.role, task)),
            None => self.over_role_cap(&run.role, tokens([run]), 0),
        };
        own.or_else(|| daily_cap(self.snapshot, self.runs.iter(), now))
    }

    pub fn task_limit(&self, task: &TaskId) -> Option<Phrase> {
        let limit = self.snapshot.config.recovery().token_hard_limit?.0.saturating_add(self.raise(task));
        let used = tokens(self.of(task));
        (used >= limit).then(|| {
            phrase!(
                "it has used {used} tokens, and token_hard_limit is {limit}",
                "已用 {used} tokens，token_hard_limit 是 {limit}"
            )
        })
    }

    /// A coordinator's new approach comes with a new allowance, within the task's hard limit.
    pub fn role_cap(&self, role: &RoleName, task: &TaskId) -> Option<Phrase> {
        let is_advice = |run: &&Run| {
            run.duty == Duty::Coordinator && run.ending == Some(RunOutcome::Delivered) && !run.role.is(role)
        };
        let used =
            tokens(self.of(task).rev().take_while(|run| !is_advice(run)).filter(|run| run.role.is(role)));
        self.over_role_cap(role, used, self.raise(task))
    }

    fn over_role_cap(&self, role: &RoleName, used: u64, raise: u64) -> Option<Phrase> {
        let cap = self.snapshot.config.role(role)?.max_tokens_per_task()?.saturating_add(raise);
        (used >= cap).then(|| {
            phrase!(
                "{role} has used {used} tokens, and its max_tokens_per_task is {cap}",
                "{role} 已用 {used} tokens，它的 max_tokens_per_task 是 {cap}"
            )
        })
    }

    fn of<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.runs.iter().filter(move |run| run.task.as_ref() == Some(task))
    }

    fn raise(&self, task: &TaskId) -> u64 {
        self.snapshot.ledger_state.running.budgets.get(task).copied().unwrap_or_default()
    }
}

/// A run counts toward the day on which it last printed something.
pub fn daily_cap<'a>(
    snapshot: &Snapshot,
    runs: impl Iterator<Item = &'a Run>,
    now: Timestamp,
) -> Option<Phrase> {
    let (recovery, day) = (snapshot.config.recovery(), start_of_day(now)..start_of_next_day(now));
    let today = Usage::of(runs.filter(|run| day.contains(&run.last_heard)))?;
    let (used, cost) = (today.tokens(), today.cost.unwrap_or_default());
    let tokens = recovery.daily_tokens.map(|cap| cap.0).filter(|cap| used >= *cap);
    let tokens = tokens.map(|cap| {
        phrase!(
            "{used} tokens were used today, and daily_tokens is {cap}",
            "今天已用 {used} tokens，daily_tokens 是 {cap}"
        )
    });
    let money = recovery.daily_cost.filter(|cap| cost >= *cap);
    tokens.or(money.map(|cap| {
        phrase!(
            "${cost:.2} was spent today, and daily_cost is ${cap:.2}",
            "今天已花费 ${cost:.2}，daily_cost 是 ${cap:.2}"
        )
    }))
}

/// Returns the runs that count toward a cap of this run's.
pub fn runs_beside(snapshot: &Snapshot, runs: &Runs, own: &Run) -> Vec<Run> {
    let (recovery, today) = (snapshot.config.recovery(), start_of_day(Timestamp::now()));
    let has_daily_cap = recovery.daily_tokens.is_some() || recovery.daily_cost.is_some();
    let counts = |run: &&Run| run.task == own.task || has_daily_cap && run.last_heard >= today;
    runs.iter().filter(|run| run.id != own.id).filter(counts).cloned().collect()
}
