//! Plans the writes that running a team takes: the supervisor's moves, an agent's log, a retry, a message.

use crate::evidence::mask;
use crate::history::LoginWaits;
use crate::rules::late_change::LateChange;
use jiff::Timestamp;
use std::collections::BTreeSet;

use super::overlay::Overlay;
use super::tasks::{TaskPlanner, required, role_named};
use super::{LocalWrite, Plan};
use crate::board::{Entry, EntryKind, RoleName, State, TaskChange, Tree};
use crate::error::{Error, Result};
use crate::phrase::phrase;
use crate::printable;
use crate::project::{Project, Snapshot};
use crate::rules::ledger_state::{Fact, Mark};
use crate::rules::running::{Message, Notice, RunFact, SUPERVISOR};
use crate::rules::{Action, Caller, Duty, moves};
use crate::store::journal::{RunOutcome, RunResult};

const LONGEST_LOG_ENTRY: usize = 600;

/// The PM's answer to an escalation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Retry {
    pub hint: Option<String>,
    pub owner: Option<RoleName>,
    pub more_tokens: Option<u64>,
}

impl TaskPlanner<'_> {
    /// Under the supervisor, work is submitted only once its agent has ended and the check has passed.
    pub fn submit(&self, message: Option<&str>, problems: &[String]) -> Result<Plan> {
        let run = self.project.journal().live_run(&self.caller.name(), &self.task.id);
        let result = RunResult {
            summary: mask(message.unwrap_or_default().trim()),
            problems: problems.iter().map(|problem| mask(problem)).collect(),
        };
        let Some(run) = run else { return self.submit_checked(&result.text(self.snapshot.board.language)) };
        if run.duty != Duty::Integrator {
            self.submit_checked("")?;
        }
        let id = &self.task.id;
        let why = if self.snapshot.awaits_answer(self.task) {
            phrase!(
                "{id} has an open question. End your turn now: you go on once the PM has answered",
                "{id} 还有提问未答复。请结束本轮：PM 答复后你会继续"
            )
        } else {
            phrase!(
                "{id} is handed in. End your turn now: it goes to review once its check has passed",
                "{id} 已交出。请结束本轮：检查通过后即进入审核"
            )
        };
        let plan = Plan { task: Some(self.task.clone()), ..Plan::idle(Action::Submit, why) };
        Ok(plan.with_local(LocalWrite::HandIn(run.id, result)))
    }

    /// Submits work that needs no further check, because the supervisor has run it or is not involved.
    pub fn submit_checked(&self, message: &str) -> Result<Plan> {
        let plan = self.move_to(Action::Submit, State::Submitted, Some(message))?;
        // Another clone tells by this commit whether it has the work.
        let (branches, target) = (
            self.project
                .repository
                .branches_named(|name| crate::history::may_be_branch_of(self.task, name))?,
            self.snapshot.config.target.as_deref(),
        );
        let tips =
            crate::history::branch_tips(self.snapshot, self.task, &branches, target.unwrap_or_default());
        Ok(Plan { work_tip: tips.into_iter().next(), ..plan })
    }

    /// Moves the task for the PM, in the supervisor's name, unless it has left the states in `from`.
    pub fn as_supervisor(
        &self,
        action: Action,
        from: &[State],
        to: State,
        kind: EntryKind,
        text: &str,
    ) -> Result<Plan> {
        moves::check_state(self.task, from)?;
        let entry = self.entry(kind, Some(text)).map(|entry| Entry { by: Some(SUPERVISOR.into()), ..entry });
        let plan = self.plan(action, TaskChange { state: Some(to), entry, ..TaskChange::default() })?;
        let facts = plan.task.iter().map(|task| Fact::State(task.id.clone(), Mark::of(task))).collect();
        Ok(Plan { facts, stand_in: Some(SUPERVISOR), ..plan })
    }

    pub fn escalate(&self, report: &str) -> Result<Plan> {
        let open = [State::Ready, State::Rejected, State::InProgress, State::Submitted];
        self.as_supervisor(Action::Escalate, &open, State::Blocked, EntryKind::Blocked, report)
    }

    /// Takes back an escalation whose failures have turned out to be no fault of the task's.
    pub fn withdraw_escalation(&self, failed: Duty, why: &str) -> Result<Plan> {
        let to = if failed == Duty::Verifier { State::Submitted } else { State::Ready };
        self.as_supervisor(Action::Retry, &[State::Blocked], to, EntryKind::Answer, why)
    }

    pub fn retry(&self, retry: &Retry) -> Result<Plan> {
        moves::check_state(self.task, &[State::Blocked, State::InProgress, State::Ready, State::Rejected])?;
        let owner = retry.owner.as_ref().map(|owner| role_named(self.snapshot, owner)).transpose()?;
        // The work is not redone if only its verifier's run failed.
        let runs = self.project.journal().ended_runs_of(&self.task.id);
        let last = runs.iter().rfind(|run| run.duty != Duty::Coordinator);
        let is_unchecked = last
            .is_some_and(|run| run.duty == Duty::Verifier && run.ending != Some(RunOutcome::Delivered))
            && self.snapshot.escalation(self.task).is_some();
        let state = if is_unchecked && owner.is_none() { State::Submitted } else { State::Ready };
        let change = TaskChange {
            state: (self.task.state != state).then_some(state),
            owner: owner.map(Some),
            entry: self.entry(EntryKind::Answer, retry.hint.as_deref()),
            ..TaskChange::default()
        };
        let plan = self.plan(Action::Retry, change)?;
        let state = plan.task.iter().map(|task| Fact::State(task.id.clone(), Mark::of(task)));
        let budget = retry.more_tokens.map(|more| Fact::Run(RunFact::Budget(self.task.id.clone(), more)));
        Ok(Plan {
            facts: state.chain(budget).chain(retry.owner.as_ref().and_then(|_| self.work_so_far())).collect(),
            ..plan
        })
    }
}

/// Adds one line to the caller's log or card. The commit names no task, since it is no task's work.
pub fn plan_log(project: &Project, snapshot: &Snapshot, caller: &Caller, text: &str) -> Result<Plan> {
    let name = caller.name();
    let Some(file) = snapshot.team.role(&name).and_then(|role| role.log.as_ref()) else {
        return Ok(Plan::idle(Action::Log, phrase!("{name} has no log", "{name} 没有日志")));
    };
    let checkout = project.checkout();
    let old = checkout.read(file)?.unwrap_or_default();
    let end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let words: String =
        printable::line(&mask(text)).replace('<', "\\<").chars().take(LONGEST_LOG_ENTRY).collect();
    let mend = if old.is_empty() || old.ends_with('\n') { "" } else { end };
    let mut overlay = Overlay::new(&checkout, &snapshot.board);
    overlay.put(
        file,
        Some(&format!(
            "{old}{mend}- {} {}{end}",
            project.local_time(),
            words.replace("STOP_NOW", "STOP\\_NOW")
        )),
    )?;
    Ok(Plan {
        action: Action::Log,
        object: Some(format!("a run of {name}")),
        patch: overlay.into_patch(),
        ..Plan::default()
    })
}

pub fn message_to(snapshot: &Snapshot, from: RoleName, to: RoleName, text: String) -> Message {
    let sent = Timestamp::now();
    let expires = sent.checked_add(snapshot.config.session_ttl()).unwrap_or(Timestamp::MAX);
    Message { sent, expires, from, to, text, is_delivered: false }
}

/// A message stays on this machine, and makes no commit.
pub fn plan_tell(
    project: &Project,
    snapshot: &Snapshot,
    caller: &Caller,
    to: &RoleName,
    text: &str,
) -> Result<Plan> {
    let to = role_named(snapshot, to)?;
    if to.is_pm() {
        return Err(Error::refused(phrase!("the PM takes no messages", "PM 不接收消息"))
            .hint(phrase!("`helmroom ask` reaches the PM.", "请用 `helmroom ask` 联系 PM。")));
    }
    let done = phrase!("The message waits for {to}", "消息正在等待送达 {to}");
    let message = message_to(snapshot, caller.name(), to, required(text)?.to_owned());
    let running = &snapshot.ledger_state.running;
    if let Some(ban) = running.ban_on(&message) {
        return Err(Error::refused(ban.text.clone()).hint(phrase!(
            "Go on with your task. `helmroom ask` reaches the PM.",
            "请继续你的任务。可用 `helmroom ask` 联系 PM。"
        )));
    }
    let runs = project.journal().ended_runs();
    let progress = runs.iter().rfind(|run| {
        run.ending == Some(RunOutcome::Delivered) && (run.role.is(&message.from) || run.role.is(&message.to))
    });
    let ban = running.endless_exchange(&message, progress.map(|run| run.last_heard));
    let facts = [RunFact::Message(message)].into_iter().chain(ban.map(RunFact::Notice));
    Ok(Plan::idle(Action::Tell, done).with_local(LocalWrite::Observation(facts.map(Fact::from).collect())))
}

pub fn plan_dismiss(key: &str) -> Plan {
    let done = if LateChange::roles_in(key).next().is_some() {
        phrase!("Noted; the stop stays", "已知悉；停止仍然有效")
    } else {
        phrase!("Noted; what was paused goes on", "已知悉；暂停的角色将继续")
    };
    Plan::idle(Action::Accept, done)
        .with_local(LocalWrite::Observation(vec![RunFact::Dismissed(key.to_owned()).into()]))
}

/// Returns the facts that dismiss the notices which hold up this role, or any.
pub fn lifted_pauses(snapshot: &Snapshot, role: Option<&RoleName>) -> Vec<Fact> {
    dismissals(snapshot, |notice| match role {
        Some(role) => notice.pauses.iter().chain(&notice.silences).any(|held| role.is(held)),
        None => notice.awaits_resume || !notice.pauses.is_empty(),
    })
}

/// Returns the facts that resume the roles which a spent quota or a bad login had paused.
pub fn pauses_lifted_by_start(snapshot: &Snapshot) -> Vec<Fact> {
    dismissals(snapshot, |notice| !notice.awaits_resume && !notice.pauses.is_empty())
}

fn dismissals(snapshot: &Snapshot, is_meant: impl Fn(&Notice) -> bool) -> Vec<Fact> {
    let notices = snapshot.ledger_state.running.notices.iter().filter(|notice| is_meant(notice));
    notices.map(|notice| RunFact::Dismissed(notice.key.clone()).into()).collect()
}

/// Returns the facts that end the waits for the providers of one role, or of all.
pub fn ended_waits(project: &Project, snapshot: &Snapshot, role: Option<&RoleName>) -> Result<Vec<Fact>> {
    let (accepted, now) = (snapshot.with_accepted_config()?, Timestamp::now());
    let (config, waits) = (&accepted.config, LoginWaits::of(&accepted, project.journal().runs().iter(), now));
    let meant = config.runnable_programs().filter(|one| role.is_none_or(|role| role.is(&one.name)));
    let key = |program| {
        let wait = waits.of_program(config, &program).filter(|wait| wait.lasts(now))?;
        Some(if wait.until.is_some() { wait.streak.login.wait_key() } else { wait.streak.login.pause_key() })
    };
    let keys: BTreeSet<String> = meant.filter_map(key).collect();
    Ok(keys.into_iter().map(|key| RunFact::Dismissed(key).into()).collect())
}
