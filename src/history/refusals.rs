//! Derives, from the journal and the ledger, which logins their providers refuse, and until when.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::config::{Config, RoleConfig};
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::rules::moment;
use crate::rules::running::LoginId;
use crate::store::journal::{Refusal, RefusalCause, Run};

const LONGEST_BACKOFF: Duration = Duration::from_mins(30);
/// A limit that names no time is tried again after this many times `backoff`, and at least hourly.
const LIMIT_INTERVAL: u32 = 60;
/// While a fallback works, a login with no credit is tried again after this many times `backoff`.
const CREDIT_INTERVAL: u32 = 120;
const LONGEST_INTERVAL: Duration = Duration::from_hours(1);
/// The PM is told of a wait after this many refusals, or if a reset is further off than a session's limit.
const STEPS_BEFORE_NOTICE: u32 = 6;
const LONG_WAIT: SignedDuration = SignedDuration::from_hours(6);
/// A run that ended further than this in the future was recorded before the clock was set back.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);

/// The refusals that one login has met in a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Streak {
    pub login: LoginId,
    pub program: String,
    pub refusal: Refusal,
    pub first: Timestamp,
    pub last: Timestamp,
    /// Runs that were refused together count as one step.
    pub steps: u32,
    /// This is when the first run started that was served again.
    pub ended: Option<Timestamp>,
}

/// Returns every streak, oldest first. `runs` are in the journal's order.
pub fn streaks<'a>(runs: impl IntoIterator<Item = &'a Run>, now: Timestamp) -> Vec<Streak> {
    let (mut all, mut lasting) = (Vec::<Streak>::new(), BTreeMap::<&LoginId, usize>::new());
    for run in runs.into_iter().filter(|run| run.last_heard.duration_since(now) < CLOCK_SLACK) {
        let Some(login) = &run.login else { continue };
        if let Some(&at) = lasting.get(login)
            && run.started >= all[at].last
            && (run.was_served() || run.has_worked_long())
        {
            all[at].ended = Some(run.started);
            lasting.remove(login);
        }
        let Some(refusal) = run.refusal.filter(|_| run.ending.is_some()) else { continue };
        if let Some(&at) = lasting.get(login) {
            all[at].add(run, refusal);
        } else {
            lasting.insert(login, all.len());
            let (login, program, at) = (login.clone(), run.program.clone(), run.last_heard);
            all.push(Streak { login, program, refusal, first: at, last: at, steps: 1, ended: None });
        }
    }
    all
}

impl Streak {
    fn add(&mut self, run: &Run, refusal: Refusal) {
        let weight = |refusal: Refusal| {
            (refusal.cause.needs_the_pm(), refusal.cause == RefusalCause::Limit, refusal.resets_at)
        };
        if run.started >= self.last {
            (self.steps, self.refusal) = (self.steps.saturating_add(1), refusal);
        } else if weight(refusal) > weight(self.refusal) {
            self.refusal = refusal;
        }
        self.last = self.last.max(run.last_heard);
    }

    /// Returns when the login is next worth a try.
    pub fn next_try(&self, config: &Config) -> Timestamp {
        let backoff = config.recovery().backoff.0;
        let after = |wait: Duration| self.last.checked_add(wait).unwrap_or(Timestamp::MAX);
        let interval = |times| after(backoff.saturating_mul(times).min(LONGEST_INTERVAL));
        let doubled = after(backoff.saturating_mul(1 << (self.steps - 1).min(20)).min(LONGEST_BACKOFF));
        match (self.refusal.cause, self.refusal.resets_at) {
            (RefusalCause::Credit | RefusalCause::Login, _) => interval(CREDIT_INTERVAL),
            (RefusalCause::Limit, None) => interval(LIMIT_INTERVAL),
            // A provider that keeps naming a time and then refusing is backed off from too.
            (RefusalCause::Limit, Some(reset))
                if self.steps == 1 || (self.steps == 2 && reset > self.last) =>
            {
                reset.max(self.last)
            }
            (_, reset) => reset.map_or(doubled, |reset| reset.max(doubled)),
        }
    }

    /// Returns whether the PM should hear of it, although it needs nothing from the PM.
    pub fn is_long(&self) -> bool {
        self.steps >= STEPS_BEFORE_NOTICE
            || self.refusal.resets_at.is_some_and(|reset| reset.duration_since(self.last) > LONG_WAIT)
    }

    pub fn reason(&self) -> Phrase {
        self.refusal.cause.describe(&self.program)
    }
}

/// A login that has not been served since it was last refused.
#[derive(Clone, Debug, PartialEq)]
pub struct LoginWait {
    pub streak: Streak,
    /// This is `None` while the login waits for the PM. It is past once the wait is over.
    pub until: Option<Timestamp>,
}

impl LoginWait {
    pub fn lasts(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| until > now)
    }

    pub fn describe(&self, now: Timestamp) -> Phrase {
        let Some(until) = self.until.map(|until| moment::label(until, now)) else {
            return self.streak.reason();
        };
        let Phrase { english, chinese } = self.streak.reason();
        phrase!("{english}, until {until}", "{chinese}，等到 {until}")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoginWaits(BTreeMap<LoginId, LoginWait>);

impl LoginWaits {
    pub fn of<'a>(snapshot: &Snapshot, runs: impl IntoIterator<Item = &'a Run>, now: Timestamp) -> Self {
        let wait = |streak: Streak| {
            let until = if streak.refusal.cause.needs_the_pm() {
                let notice = snapshot.ledger_state.running.notice(&streak.login.pause_key());
                notice.is_none().then_some(streak.last.min(now))
            } else {
                let next_try = streak.next_try(&snapshot.config);
                Some(resumed(snapshot, &streak).map_or(next_try, |at| at.min(now).min(next_try)))
            };
            (streak.login.clone(), LoginWait { streak, until })
        };
        let mut lasting = streaks(runs, now);
        lasting.retain(|streak| streak.ended.is_none());
        if !lasting.is_empty() {
            let config = &snapshot.config;
            let in_use: Vec<LoginId> =
                config.runnable_programs().map(|role| config.login_of(&role)).collect();
            lasting.retain(|streak| in_use.contains(&streak.login));
        }
        Self(lasting.into_iter().map(wait).collect())
    }

    pub fn of_program(&self, config: &Config, role: &RoleConfig) -> Option<&LoginWait> {
        if self.0.is_empty() { None } else { self.0.get(&config.login_of(role)) }
    }

    pub fn lasting(&self, now: Timestamp) -> impl Iterator<Item = &LoginWait> {
        self.0.values().filter(move |wait| wait.lasts(now))
    }

    /// Returns the role with the first of its programs that may work now, or else the wait that ends first.
    /// A fallback that `is_missing`, or that has a bad login, is passed over.
    pub fn choose(
        &self,
        config: &Config,
        role: &RoleConfig,
        now: Timestamp,
        is_missing: impl Fn(&RoleConfig) -> bool,
    ) -> Result<RoleConfig, &LoginWait> {
        let mut waits = Vec::new();
        for program in role.with_each_program() {
            let is_fallback = program.fallback_in_use.is_some();
            if is_fallback && is_missing(&program) {
                continue;
            }
            let Some(wait) = self.of_program(config, &program).filter(|wait| wait.lasts(now)) else {
                return Ok(program);
            };
            waits.push(wait);
            let cause = wait.streak.refusal.cause;
            if !(cause.is_out_of_quota() || (is_fallback && cause.needs_the_pm())) {
                break;
            }
        }
        let soonest = waits.into_iter().min_by_key(|wait| wait.until.unwrap_or(Timestamp::MAX));
        soonest.map_or_else(|| Ok(role.clone()), Err)
    }
}

/// Returns when the PM ended the wait, if that was after the last refusal.
fn resumed(snapshot: &Snapshot, streak: &Streak) -> Option<Timestamp> {
    let key = streak.login.wait_key();
    let at = snapshot.ledger.times.last_dismissal(|dismissed| dismissed == key)?;
    (at >= streak.last && at.duration_since(Timestamp::now()) < CLOCK_SLACK).then_some(at)
}
