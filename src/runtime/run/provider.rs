//! Records what a run has learnt of its provider, and tells the PM where that is needed.

use jiff::Timestamp;

use super::RunContext;
use crate::config::RoleConfig;
use crate::error::Result;
use crate::history::{self, Streak};
use crate::phrase::{Phrase, listed, phrase};
use crate::printable;
use crate::rules::moment;
use crate::rules::running::{Notice, RunFact};
use crate::runtime::agent::{Fault, FaultKind};
use crate::store::journal::{LimitUse, RefusalCause, Run, RunOutcome};
use crate::write;

const MOST_LIMITS: usize = 8;
/// A task that has failed this often while others were served fails by a fault of its own.
const MOST_LONE_REFUSALS: usize = 6;

impl RunContext<'_> {
    /// Returns the outcome of a run that ends on this fault.
    pub(super) fn outcome_of(&mut self, fault: Fault) -> RunOutcome {
        let may_be_the_tasks = fault.kind == FaultKind::Outage || fault.is_guessed;
        match fault.refusal() {
            None if fault.kind == FaultKind::ContextFull => RunOutcome::ContextFull,
            None => RunOutcome::Failed(Phrase::verbatim(fault.message)),
            Some(_) if may_be_the_tasks && self.is_refused_alone() => {
                let said = fault.message;
                RunOutcome::Failed(phrase!(
                    "only this task keeps meeting the error: {said}",
                    "只有这项任务反复遇到该错误：{said}"
                ))
            }
            Some(refusal) => {
                self.log.run.refusal = Some(refusal);
                if refusal.cause.needs_the_pm() {
                    RunOutcome::ShutOut(fault.message)
                } else {
                    RunOutcome::RateLimited(fault.message)
                }
            }
        }
    }

    /// Returns whether the task has been refused again and again, although the login has meanwhile served
    /// other tasks and refused none.
    fn is_refused_alone(&self) -> bool {
        let (own, mut refusals, mut has_served_others) = (&self.log.run, Vec::new(), false);
        for run in self.project.journal().ended_runs().iter().filter(|run| run.login == own.login) {
            let (is_own, cause) = (run.task == own.task, run.refusal.map(|refusal| refusal.cause));
            if is_own && cause.is_some_and(RefusalCause::is_temporary) && !run.has_worked_long() {
                refusals.push(run.last_heard);
            } else if cause.is_some() || (is_own && run.ending == Some(RunOutcome::Delivered)) {
                (refusals, has_served_others) = (Vec::new(), false);
            } else if !is_own && run.was_served() {
                has_served_others |= refusals.first().is_some_and(|first| run.started > *first);
            }
        }
        refusals.len() >= MOST_LONE_REFUSALS && has_served_others
    }

    pub(super) fn record_limit(&mut self, limit: LimitUse) {
        let limits = &mut self.log.run.limits;
        limits.retain(|known| known.window != limit.window);
        if limits.len() < MOST_LIMITS {
            limits.push(limit);
        }
    }

    /// Gives the login's notice, or withdraws it once the login is served again.
    pub(super) fn settle_login(&mut self, outcome: &RunOutcome) -> Result<()> {
        let login = self.snapshot.config.login_of(self.role);
        let ended =
            Run { ending: Some(outcome.clone()), last_heard: Timestamp::now(), ..self.log.run.clone() };
        let (RunOutcome::RateLimited(said) | RunOutcome::ShutOut(said)) = outcome else {
            self.log.run.refusal = None;
            // Only a notice from before this run is disproved by it.
            let keys = [login.pause_key(), login.wait_key()].into_iter();
            let stale = keys
                .filter(|key| ended.was_served() && self.snapshot.ledger_state.running.notice(key).is_some());
            return write::observe_all(
                self.project,
                self.snapshot,
                stale.map(|key| RunFact::Dismissed(key).into()).collect(),
            );
        };
        let said = printable::headline(said);
        let notice = match ended.refusal.map(|refusal| refusal.cause) {
            Some(cause) if cause.needs_the_pm() => Some(self.pause_notice(cause, &said)),
            _ => self.newly_long_streak(&ended).map(|streak| self.wait_notice(&streak, &said)),
        };
        let Some(notice) = notice else { return Ok(()) };
        let now = write::read_consistent(self.project)?;
        match now.ledger_state.running.notice(&notice.key) {
            Some(known) if known.pauses == notice.pauses => Ok(()),
            _ => write::observe(self.project, &now, RunFact::Notice(notice)),
        }
    }

    /// Returns the login's streak if this run has made it a long one, which happens once.
    fn newly_long_streak(&self, ended: &Run) -> Option<Streak> {
        let earlier = self.project.journal().ended_runs();
        let lasting = |more: Option<&Run>| {
            let streaks = history::streaks(earlier.iter().chain(more), Timestamp::now());
            streaks.into_iter().find(|streak| {
                streak.ended.is_none() && Some(&streak.login) == ended.login.as_ref() && streak.is_long()
            })
        };
        lasting(Some(ended)).filter(|_| lasting(None).is_none())
    }

    fn wait_notice(&self, streak: &Streak, said: &str) -> Notice {
        let (Phrase { english, chinese }, now) = (streak.reason(), Timestamp::now());
        let text = match streak.refusal.resets_at.filter(|reset| *reset > now) {
            Some(reset) => {
                let reset = moment::label(reset, now);
                phrase!("{english}, until {reset}: {said}", "{chinese}，等到 {reset}：{said}")
            }
            None => {
                let since = moment::label(streak.first, now);
                phrase!(
                    "{english} (since {since}), and helmroom goes on trying: {said}",
                    "{chinese}（自 {since} 起），helmroom 会继续尝试：{said}"
                )
            }
        };
        Notice::new(streak.login.wait_key(), text)
    }

    /// The notice pauses the roles that have this login as their own, unless a fallback takes over.
    fn pause_notice(&self, cause: RefusalCause, said: &str) -> Notice {
        let (config, login) = (&self.snapshot.config, self.snapshot.config.login_of(self.role));
        let sharing = config.runnable_roles().filter(|role| config.login_of(role) == login);
        let (relieved, paused): (Vec<&RoleConfig>, Vec<&RoleConfig>) =
            sharing.partition(|role| role.has_fallback() && cause.is_out_of_quota());
        let pauses: Vec<_> = paused.iter().map(|role| role.name.clone()).collect();
        let (roles, relieved) = (listed(&pauses), listed(relieved.iter().map(|role| &role.name)));
        let Phrase { english, chinese } = cause.describe(&self.log.run.program);
        let text = if !roles.is_empty() {
            phrase!("{roles} paused: {english}: {said}", "{roles} 已暂停：{chinese}：{said}")
        } else if !relieved.is_empty() {
            phrase!(
                "{english}, so a fallback takes over for {relieved}: {said}",
                "{chinese}，{relieved} 改用后备程序：{said}"
            )
        } else {
            let name = &self.role.name;
            phrase!(
                "a fallback of {name} is paused: {english}: {said}",
                "{name} 的后备程序已暂停：{chinese}：{said}"
            )
        };
        let remedy = if cause.is_out_of_quota() {
            phrase!("Add credit", "请充值")
        } else {
            phrase!("Log in again", "请重新登录")
        };
        let (cause, Phrase { english, chinese }) = ((!pauses.is_empty()).then(|| text.clone()), text);
        let text = Phrase {
            english: format!(
                "{}. {}, then press `A` or run `helmroom --as pm resume`",
                english.trim_end_matches(['.', '。']),
                remedy.english
            ),
            chinese: format!(
                "{}。{}，再按 `A` 或运行 `helmroom --as pm resume`",
                chinese.trim_end_matches(['.', '。']),
                remedy.chinese
            ),
        };
        Notice { key: login.pause_key(), text, cause, pauses, ..Notice::default() }
    }
}
