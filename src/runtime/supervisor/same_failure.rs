//! Pauses the roles whose tasks all fail in the same way, since the cause is then in none of the tasks.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::{SignedDuration, Timestamp};

use super::Supervisor;
use crate::board::{RoleName, TaskId};
use crate::error::Result;
use crate::evidence::mask;
use crate::git::digest;
use crate::phrase::{Phrase, listed, phrase};
use crate::printable;
use crate::project::Snapshot;
use crate::rules::running::{Notice, RunFact};
use crate::rules::{Duty, error_text};
use crate::runtime::run::blocks_of;
use crate::store::journal::{Excuse, Phase, Run, RunOutcome, Runs};
use crate::write;

const SEVERAL_TASKS: usize = 3;
const REMEMBERED: SignedDuration = SignedDuration::from_hours(12);
const KEY: &str = "same failure";

/// Returns the error that a failed run met. What helmroom finds wrong with an agent's work is none.
fn error_of(run: &Run) -> Option<&str> {
    let Some(RunOutcome::Failed(why)) = &run.ending else { return None };
    if run.duty == Duty::Coordinator || !run.restrictions.is_empty() {
        return None;
    }
    let (head, printed) = why.english.split_once('\n').unwrap_or((&why.english, ""));
    let has_output =
        ["setup failed: ", " ended with status ", " was killed"].iter().any(|it| head.contains(it));
    match &run.check {
        Some(check) if !check.passed => Some(&check.output),
        _ if has_output => Some(printed),
        _ => (run.phase == Phase::Setup).then_some(&why.english),
    }
}

/// Returns the key of the notice that the run's failure would come under.
fn key_of(run: &Run) -> Option<String> {
    let names = [&run.worktree.to_string_lossy(), run.task.as_ref()?.as_str()];
    let essence = error_text::essence(error_of(run)?, &names);
    (!essence.is_empty()).then(|| format!("{KEY} {}", digest(&essence.join("\n"))))
}

/// Groups the failures that use a try by their error, newest first. A failure is left out once its role has
/// delivered, or its task has got on or failed in another way.
fn alike<'a>(snapshot: &Snapshot, runs: &'a Runs, now: Timestamp) -> BTreeMap<String, Vec<&'a Run>> {
    let mut groups: BTreeMap<String, Vec<&Run>> = BTreeMap::new();
    let (mut working_roles, mut latest) = (HashSet::new(), BTreeMap::new());
    let ended = runs.iter().rev().filter(|run| run.ending.is_some() && run.duty != Duty::Coordinator);
    let mut recent: Vec<&Run> =
        ended.take_while(|run| now.duration_since(run.last_heard) < REMEMBERED).collect();
    // What came before the oldest failure changes nothing.
    let oldest = recent.iter().rposition(|run| matches!(run.ending, Some(RunOutcome::Failed(_))));
    recent.truncate(oldest.map_or(0, |at| at + 1));
    for run in recent {
        let Some(task) = run.task.as_ref().and_then(|id| snapshot.board.task(id.as_str())) else { continue };
        match run.ending {
            Some(RunOutcome::Delivered) => _ = working_roles.insert(&run.role),
            Some(RunOutcome::Failed(_)) => {}
            _ => continue,
        }
        let counts = run.uses_try() && !task.state.is_closed() && !working_roles.contains(&run.role);
        let key = counts.then(|| key_of(run)).flatten();
        if *latest.entry(&task.id).or_insert_with(|| key.clone()) == key
            && let Some(key) = key
        {
            groups.entry(key).or_default().push(run);
        }
    }
    groups
}

/// Says why the role waits, if it is paused here.
pub fn hold_on(snapshot: &Snapshot, role: &RoleName) -> Option<Phrase> {
    let pause = snapshot.ledger_state.running.pause_of(role).filter(|notice| notice.key.starts_with(KEY));
    pause.map(|_| {
        phrase!(
            "{role} is paused: several tasks failed in the same way",
            "{role} 已暂停：多个任务以同样的方式失败"
        )
    })
}

fn notice_of(key: String, failures: &[&Run], pauses: Vec<RoleName>) -> Notice {
    let tasks = listed(failures.iter().filter_map(|run| run.task.as_ref()).collect::<BTreeSet<_>>());
    let error = mask(failures.first().and_then(|run| error_of(run)).unwrap_or_default());
    let cause = printable::headline(error_text::telling_line(&error).unwrap_or_default());
    let text = phrase!(
        "Paused, since {tasks} all failed with: {cause}. That used no try. Mend it, then press `A` or run `helmroom --as pm resume`",
        "已暂停，因为 {tasks} 都以同样的错误失败：{cause}。这不消耗尝试次数。修好后请按 `A` 或运行 `helmroom --as pm resume`"
    );
    let cause = Some(phrase!("{tasks} all failed with: {cause}", "{tasks} 都以同样的错误失败：{cause}"));
    Notice { key, text, cause, pauses, awaits_resume: true, ..Notice::default() }
}

impl Supervisor<'_> {
    /// Returns whether anything was written. Each step is derived anew, so a kill between two loses none.
    pub(super) fn pause_on_same_failure(
        &self,
        snapshot: &Snapshot,
        runs: &Runs,
        now: Timestamp,
    ) -> Result<bool> {
        let running = &snapshot.ledger_state.running;
        for (key, failures) in alike(snapshot, runs, now) {
            let tasks: BTreeSet<&Option<TaskId>> = failures.iter().map(|run| &run.task).collect();
            let known = running.notice(&key);
            if known.is_none() && tasks.len() < SEVERAL_TASKS {
                continue;
            }
            let paused = known.iter().flat_map(|notice| &notice.pauses);
            let roles: BTreeSet<&RoleName> = paused.chain(failures.iter().map(|run| &run.role)).collect();
            let pauses = roles.into_iter().cloned().collect();
            let notice = match known {
                Some(known) => Notice { pauses, ..known.clone() },
                None => notice_of(key, &failures, pauses),
            };
            if known != Some(&notice) {
                write::observe(&self.project, snapshot, RunFact::Notice(notice))?;
            }
            self.project.journal().excuse_as_same_failure(failures.iter().map(|run| run.id.clone()))?;
            return Ok(true);
        }
        if !running.notices.iter().any(|notice| notice.key.starts_with(KEY)) {
            return Ok(false);
        }
        // The first tasks to meet the error may have run out of tries before a third one met it.
        for task in snapshot.board.tasks.iter().filter(|task| snapshot.escalation(task).is_some()) {
            let is_its = |run: &&Run| run.task.as_ref() == Some(&task.id) && run.duty != Duty::Coordinator;
            if let Some(last) = runs.iter().rfind(is_its)
                && last.excuse == Some(Excuse::SameFailure)
                && last.blocks + 1 == blocks_of(task)
            {
                let why = Excuse::SameFailure.describe();
                let why = why.get(snapshot.board.language);
                self.write(&RoleName::pm(), &task.id, |planner| planner.withdraw_escalation(last.duty, why))?;
                return Ok(true);
            }
        }
        Ok(false)
    }
}
