//! Derives a task's next step from its past runs. Nothing here acts.

use crate::board::{State, Task};
use crate::config::RoleConfig;
use crate::phrase::{Phrase, phrase, plural, say};
use crate::printable;
use crate::project::Snapshot;
use crate::rules::restriction::{self, Restriction};
use crate::rules::running::pointer_to_details;
use crate::rules::{Advice, Duty};
use crate::runtime::failure;
use crate::runtime::restriction::{advice, unresolved};
use crate::runtime::run::blocks_of;
use crate::runtime::run::budget::Budget;
use crate::store::journal::{Phase, Run, RunOutcome};

/// An agent that fills its context this often in a row is getting nowhere.
const MOST_FULL_CONTEXTS: usize = 5;
const MOST_CONSULTATIONS: usize = 2;
const ERRORS_BRIEFED: usize = 4;

pub enum Next<'a> {
    /// The supervisor has nothing to do for the task.
    Nothing,
    /// One of these roles is to be started.
    Start(Duty, Vec<&'a RoleConfig>),
    Wait(Phrase),
    Escalate(Phrase),
}

pub struct TaskRuns<'a> {
    snapshot: &'a Snapshot,
    task: &'a Task,
    /// These are all the task's runs.
    runs: &'a [Run],
    /// These are the runs since the task was last claimed or unblocked.
    since_claim: &'a [Run],
}

fn has_delivered(run: &Run) -> bool {
    run.ending == Some(RunOutcome::Delivered)
}

impl<'a> TaskRuns<'a> {
    pub fn of(snapshot: &'a Snapshot, task: &'a Task, runs: &'a [Run]) -> Self {
        let claimed = runs.iter().rposition(|run| run.is_fresh).unwrap_or_default();
        let unblocked = runs.iter().rposition(|run| run.blocks != blocks_of(task)).map_or(0, |at| at + 1);
        let is_unclaimed = matches!(task.state, State::Ready | State::Rejected);
        Self {
            snapshot,
            task,
            runs,
            since_claim: if is_unclaimed { &[] } else { &runs[claimed.max(unblocked)..] },
        }
    }

    pub fn next(&self) -> Next<'a> {
        let (duty, roles) = self.workers();
        let Some(role) = roles.first() else { return Next::Nothing };
        let (snapshot, task) = (self.snapshot, self.task);
        if let Some(alert) = snapshot.alerts_on(task).find(|alert| alert.is_about_state()) {
            return Next::Wait(alert.describe());
        }
        if snapshot.awaits_answer(task) {
            return Next::Wait(phrase!("waits for the PM's answer", "等待 PM 答复"));
        }
        let budget = Budget { snapshot, runs: self.runs };
        if let Some(limit) = budget.task_limit(&task.id) {
            return Next::Escalate(limit);
        }
        if let Some(why) = self.reason_to_escalate().or_else(|| self.lasting_restriction()) {
            return Next::Escalate(why);
        }
        let Some(why) = self.exhausted_limit().or_else(|| budget.role_cap(&role.name, &task.id)) else {
            return Next::Start(duty, roles);
        };
        let coordinators: Vec<&RoleConfig> = self.with_duty(Duty::Coordinator).collect();
        let may_consult = !self.since_claim.is_empty()
            && self.consultations() < MOST_CONSULTATIONS
            && !coordinators.is_empty();
        if may_consult { Next::Start(Duty::Coordinator, coordinators) } else { Next::Escalate(why) }
    }

    fn workers(&self) -> (Duty, Vec<&'a RoleConfig>) {
        let (snapshot, task) = (self.snapshot, self.task);
        let runnable = |name| snapshot.config.role(name).filter(|role| role.program().is_some());
        let integrators: Vec<&RoleConfig> =
            self.with_duty(Duty::Integrator).filter(|_| snapshot.needs_integrator(task)).collect();
        match (task.state, &task.owner) {
            (State::Submitted, _) => {
                (Duty::Verifier, snapshot.checker(task).and_then(runnable).into_iter().collect())
            }
            (State::Rejected | State::InProgress, Some(_)) if !integrators.is_empty() => {
                (Duty::Integrator, integrators)
            }
            (State::Ready | State::Rejected | State::InProgress, Some(owner)) => {
                (Duty::Implementer, runnable(owner).into_iter().collect())
            }
            (State::Ready | State::Rejected, None) => {
                let can_take = |role: &&RoleConfig| snapshot.can_take(&role.name, task);
                (Duty::Implementer, self.with_duty(Duty::Implementer).filter(can_take).collect())
            }
            _ => (Duty::Implementer, Vec::new()),
        }
    }

    fn with_duty(&self, duty: Duty) -> impl Iterator<Item = &'a RoleConfig> + use<'a> {
        self.snapshot.config.runnable_roles().filter(move |role| role.duty() == duty)
    }

    /// Returns the runs since the last delivery, which are the tries at the task's current step.
    pub fn tries(&self) -> &'a [Run] {
        &self.since_claim[self.since_claim.iter().rposition(has_delivered).map_or(0, |at| at + 1)..]
    }

    fn exhausted_limit(&self) -> Option<Phrase> {
        let endings = || {
            self.tries()
                .iter()
                .filter(|run| run.duty != Duty::Coordinator)
                .filter_map(|run| run.ending.as_ref())
        };
        let is_failure = |run: &&Run| run.duty != Duty::Coordinator && run.uses_try();
        let failures = self.tries().iter().filter(is_failure).count();
        let full_contexts = endings().filter(|ending| **ending == RunOutcome::ContextFull).count();
        let has_tries_left = self.snapshot.config.recovery().max_retries as usize >= failures;
        match endings().next_back() {
            Some(RunOutcome::OverLimit(limit)) => Some(limit.clone()),
            _ if !has_tries_left => {
                let failures = self.since_claim.iter().filter(is_failure).count();
                Some(phrase!("it failed {failures} time{}", "已失败 {failures} 次{:.0}", plural(failures)))
            }
            _ => (full_contexts > MOST_FULL_CONTEXTS).then(|| {
                phrase!("its context filled up {full_contexts} times", "上下文已写满 {full_contexts} 次")
            }),
        }
    }

    /// Returns a reason to escalate to the PM that no coordinator's advice can remove.
    fn reason_to_escalate(&self) -> Option<Phrase> {
        let rounds =
            self.since_claim.iter().filter(|run| run.duty == Duty::Verifier && has_delivered(run)).count();
        let last = self.since_claim.last()?;
        match (last.duty, last.ending.as_ref()?) {
            (Duty::Verifier, RunOutcome::Delivered)
                if self.task.state == State::InProgress
                    && rounds >= self.snapshot.config.recovery().max_rounds as usize =>
            {
                Some(phrase!(
                    "{} sent it back {rounds} time{}",
                    "已被 {} 退回 {rounds} 次{:.0}",
                    last.role,
                    plural(rounds)
                ))
            }
            (Duty::Coordinator, RunOutcome::Delivered) => match self.snapshot.advice(self.task).last()? {
                Advice::Pm(report) => Some(Phrase::verbatim(format!("{}: {report}", last.role))),
                _ => None,
            },
            (
                Duty::Coordinator,
                RunOutcome::Failed(_) | RunOutcome::OverLimit(_) | RunOutcome::ContextFull,
            ) => Some(
                self.exhausted_limit()
                    .unwrap_or(phrase!("the coordinator gave no advice", "协调者没有给出建议")),
            ),
            _ => None,
        }
    }

    /// Returns the restrictions that the last try failed on.
    pub fn restrictions(&self) -> &'a [Restriction] {
        let failed = self.tries().last().filter(|run| run.ending != Some(RunOutcome::Asked));
        failed.map_or(&[], |run| &run.restrictions)
    }

    /// Names the restriction that another try would only meet again. No agent has a say in `setup`, and one
    /// that met a restriction before had been told of it.
    fn lasting_restriction(&self) -> Option<Phrase> {
        let (met, (last, earlier)) = (self.restrictions(), self.tries().split_last()?);
        let is_repeated = |one: &Restriction| {
            earlier.iter().flat_map(|run| &run.restrictions).any(|before| before.is_same_as(one))
        };
        let is_lasting =
            last.phase == Phase::Setup || met.iter().any(is_repeated) || self.exhausted_limit().is_some();
        restriction::summary(met).filter(|_| is_lasting && last.duty != Duty::Coordinator)
    }

    fn consultations(&self) -> usize {
        self.since_claim.iter().filter(|run| run.duty == Duty::Coordinator && has_delivered(run)).count()
    }

    fn advice(&self) -> impl Iterator<Item = &'a Advice> {
        self.snapshot.advice(self.task).iter().rev().take(self.consultations())
    }

    pub fn wants_stronger_model(&self) -> bool {
        self.advice().any(|advice| *advice == Advice::StrongerModel)
    }

    /// Returns the runs since work or a verdict was last delivered, those before an escalation included.
    fn since_delivery(&self) -> &'a [Run] {
        let delivery = self.runs.iter().rposition(|run| has_delivered(run) && run.duty != Duty::Coordinator);
        &self.runs[delivery.map_or(0, |at| at + 1)..]
    }

    /// Returns what the next agent is told, whether or not it goes on in its conversation.
    pub fn notes(&self) -> Vec<(Phrase, String)> {
        let restrictions = unresolved(self.snapshot, self.task, self.since_delivery().iter());
        let approach = self
            .advice()
            .find_map(|advice| if let Advice::Approach(text) = advice { Some(text.clone()) } else { None });
        vec![
            (
                phrase!("Restrictions of the sandbox", "沙箱的限制"),
                advice(&restrictions, self.snapshot.board.language),
            ),
            (phrase!("The coordinator's advice", "协调者的建议"), approach.unwrap_or_default()),
        ]
    }

    /// Returns what an agent in a new conversation should know of the runs before it.
    pub fn past(&self) -> Vec<(Phrase, String)> {
        let (language, earlier) = (self.snapshot.board.language, self.since_delivery());
        let failed = earlier
            .iter()
            .filter(|run| matches!(run.ending, Some(RunOutcome::Failed(_) | RunOutcome::OverLimit(_))));
        let errors: Vec<String> = failed
            .filter_map(|run| {
                Some(format!("{}: {}", run.role, run.ending.as_ref()?.describe().get(language)))
            })
            .collect();
        let cut_short = earlier.last().filter(|run| {
            matches!(
                run.ending,
                Some(
                    RunOutcome::ContextFull
                        | RunOutcome::Stopped
                        | RunOutcome::Lost
                        | RunOutcome::RateLimited(_)
                        | RunOutcome::ShutOut(_)
                )
            )
        });
        let progress = cut_short.map(|run| {
            let why =
                run.link_loss.clone().or(run.ending.as_ref().map(RunOutcome::describe)).unwrap_or_default();
            let words = say!(
                language,
                "The agent before you was cut short ({}). Its work is in this folder: go on from it.",
                "上一个 agent 中途结束（{}）。它的工作就在此目录中，请接着做。",
                why.get(language)
            );
            format!("{words}\n{}", run.result.text(language))
        });
        vec![
            (
                phrase!("How earlier tries failed, oldest first", "之前各次尝试的失败原因（由早到晚）"),
                errors[errors.len().saturating_sub(ERRORS_BRIEFED)..].join("\n\n"),
            ),
            (phrase!("What was done so far", "此前的进展"), progress.unwrap_or_default()),
        ]
    }

    /// Returns the one line that the board gets. The runs' records have the rest.
    pub fn report(&self, why: &Phrase) -> String {
        let (language, id) = (self.snapshot.board.language, &self.task.id);
        if restriction::summary(self.restrictions()).as_ref() == Some(why) {
            let (why, remedies) =
                (why.get(language), restriction::remedies(self.restrictions(), id, language));
            return say!(language, "What failed: {why}. {remedies}", "失败原因：{why}。{remedies}");
        }
        let why = printable::headline(why.get(language));
        let error = failure::last_error(self.since_claim.iter()).map(|error| {
            let error = printable::headline(error.get(language));
            say!(language, " ({error})", "（{error}）")
        });
        say!(language, "What failed: {why}{}.", "失败原因：{why}{}。", error.unwrap_or_default())
            + pointer_to_details(id).get(language)
    }
}

#[cfg(test)]
mod tests;
