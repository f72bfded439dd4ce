//! Finds out whether `setup` or a check fails on the target alone. All who ask share one stored answer for each
//! state of the target's code.

use std::fs::File;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::RunHandle;
use super::check::{self, Checker};
use crate::config::{CommandLine, Config};
use crate::error::{Error, Result};
use crate::evidence::mask;
use crate::git::{FileChange, ObjectId, digest};
use crate::history;
use crate::phrase::{Phrase, phrase};
use crate::printable;
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::rules::error_text;
use crate::rules::running::{Notice, RunFact};
use crate::store::journal::CheckResult;
use crate::store::{Lock, PROBE_TIME, TargetCheck};
use crate::write;

/// What a check needs outside the code, such as a database, can go away while the code stays.
const PASS_HOLDS_FOR: SignedDuration = SignedDuration::from_hours(1);

pub struct TargetChecker<'a> {
    pub project: &'a Project,
    pub snapshot: &'a AcceptedSnapshot,
    pub handle: &'a RunHandle,
}

impl TargetChecker<'_> {
    /// Works as [`Self::result_of`] does, and tells the PM of a failure. A pass from before `since` is not trusted.
    pub fn ask(&self, command: &CommandLine, since: Option<Timestamp>) -> Result<TargetCheck> {
        let _lock = self.lock()?;
        let mut check = self.known_or_new(command, since)?;
        if check.result.passed {
            return Ok(check);
        }
        let (now, notice) = (write::read_consistent(self.project)?, self.notice_of(&check.result)?);
        let essence = |notice: &Notice| error_text::essence(&notice.text.english, &[]);
        if now.ledger_state.running.notice(&notice.key).map(essence) != Some(essence(&notice)) {
            write::observe(self.project, &now, RunFact::Notice(notice))?;
        }
        check.is_reported = true;
        self.project.store.save_target_check(&check).map(|()| check)
    }

    /// Returns the command's result on the target, or that of `setup` if that fails first.
    pub fn result_of(&self, command: &CommandLine) -> Result<CheckResult> {
        let _lock = self.lock()?;
        Ok(self.known_or_new(command, None)?.result)
    }

    fn lock(&self) -> Result<File> {
        while !self.handle.is_cancelled() {
            if let Some(lock) = self.project.store.lock(Lock::TargetCheck, PROBE_TIME)? {
                return Ok(lock);
            }
        }
        Err(check::stopped())
    }

    fn known_or_new(&self, command: &CommandLine, since: Option<Timestamp>) -> Result<TargetCheck> {
        let (project, setup) = (self.project, self.snapshot.config.setup.as_ref());
        let stored = |command: &CommandLine| project.store.target_check(&command.to_string());
        let failed_setup = setup.and_then(stored).filter(|check| !check.result.passed);
        let own = stored(command).filter(|check| !check.result.passed || Some(check.ended) >= since);
        let now = write::read_consistent(project)?;
        for known in failed_setup.into_iter().chain(own) {
            if time_left(project, &now, &self.snapshot.config, &known)?.is_some() {
                return Ok(known);
            }
        }
        let commit = tip(project, &now)?;
        Checker::in_scratch(project, self.snapshot, "target", &commit, None, self.handle, |checker| {
            let record = |result| self.record(checker, &commit, result);
            if let Some(failed) = checker.set_up(&mut |_| {})? {
                return record(failed);
            }
            if let Some(setup) = setup {
                let passed = record(CheckResult::passed(setup.to_string()))?;
                if setup == command {
                    return Ok(passed);
                }
            }
            record(checker.check(command, &mut |_| {})?)
        })
    }

    fn record(&self, checker: &Checker, commit: &ObjectId, result: CheckResult) -> Result<TargetCheck> {
        let result = CheckResult { output: mask(&result.output), ..result };
        if result.was_killed {
            return Err(Error::failed(check::killed(&result)));
        }
        let (now, key) = (write::read_consistent(self.project)?, notice_key(&result.command));
        if result.passed {
            write::withdraw_notice(self.project, &now, &key)?;
        }
        let check = TargetCheck {
            commit: commit.clone(),
            settings: settings_of(&self.snapshot.config),
            ended: Timestamp::now(),
            folder: checker.worktree.path.clone(),
            is_reported: !result.passed && now.ledger_state.running.notice(&key).is_some(),
            result,
        };
        self.project.store.save_target_check(&check).map(|()| check)
    }

    fn notice_of(&self, CheckResult { command, output, .. }: &CheckResult) -> Result<Notice> {
        let target = history::target_of(self.project, self.snapshot)?.name;
        let said = error_text::telling_line(output).map(|line| format!(" ({})", printable::headline(line)));
        let (shown, said) = (printable::headline(command), said.unwrap_or_default());
        let text = phrase!(
            "`{shown}` fails on {target} itself{said}. What fails on it uses no try, and goes on once it passes there",
            "`{shown}` 在 {target} 上本身就失败{said}。因此失败的任务不消耗尝试次数，等它通过后继续"
        );
        let cause =
            Some(phrase!("`{shown}` failed on {target} itself", "`{shown}` 在 {target} 上本身就失败"));
        Ok(Notice { key: notice_key(command), text, cause, awaits_resume: true, ..Notice::default() })
    }
}

/// Returns how much longer the answer holds. It is void once the code or the settings have changed, or the PM
/// has dismissed its notice.
pub fn time_left(
    project: &Project,
    now: &Snapshot,
    config: &Config,
    check: &TargetCheck,
) -> Result<Option<Duration>> {
    let age = Timestamp::now().duration_since(check.ended).unsigned_abs();
    let span =
        if check.result.passed { PASS_HOLDS_FOR.unsigned_abs() } else { config.recovery().retry_target.0 };
    let is_dismissed = check.is_reported && !has_notice(now, check);
    if is_dismissed || check.settings != settings_of(config) {
        return Ok(None);
    }
    let is_same = has_same_code(project, now, &check.commit, &tip(project, now)?);
    Ok(span.checked_sub(age).filter(|_| is_same))
}

/// Tells whether two commits differ in nothing but the board and the roles' logs.
pub fn has_same_code(project: &Project, snapshot: &Snapshot, one: &ObjectId, other: &ObjectId) -> bool {
    let is_log = |path| snapshot.team.roles.iter().any(|role| role.log.as_ref() == Some(path));
    if one == other {
        return true;
    }
    // Git fails on a commit that has been pruned since, which is then not the same.
    let Ok(changes) = project.repository.changes_between(one, other) else { return false };
    changes.iter().flat_map(FileChange::paths).all(|path| snapshot.is_board_file(path) || is_log(path))
}

/// Tells whether the target's code has changed since the last commit that `tip` shares with it.
pub fn lacks_code_of(project: &Project, snapshot: &Snapshot, tip: &ObjectId, target: &ObjectId) -> bool {
    let shared = project.repository.merge_base(target, tip);
    shared.is_some_and(|shared| !has_same_code(project, snapshot, &shared, target))
}

pub fn has_notice(snapshot: &Snapshot, check: &TargetCheck) -> bool {
    snapshot.ledger_state.running.notice(&notice_key(&check.result.command)).is_some()
}

/// Forgets that the command failed on the target, if it did.
pub fn forget_failure(project: &Project, command: &str) -> Result<()> {
    if project.store.target_check(command).is_some_and(|check| !check.result.passed) {
        write::withdraw_notice(project, &write::read_consistent(project)?, &notice_key(command))?;
        project.store.forget_target_check(command);
    }
    Ok(())
}

/// Returns the `setup` or check that is written so.
pub fn configured<'a>(config: &'a Config, command: &str) -> Option<&'a CommandLine> {
    let own = config.runnable_roles().filter_map(|role| role.check.as_ref());
    config.setup.iter().chain(&config.check).chain(own).find(|line| line.to_string() == command)
}

/// Says why a task waits.
pub fn wait_for(command: &str) -> Phrase {
    let command = printable::headline(command);
    phrase!("`{command}` fails on the target too", "`{command}` 在目标分支上同样失败")
}

pub fn tip(project: &Project, snapshot: &Snapshot) -> Result<ObjectId> {
    let tip = history::target_of(project, snapshot)?.tip;
    tip.ok_or_else(|| Error::failed(phrase!("the repository has no commit yet", "仓库还没有任何提交")))
}

fn notice_key(command: &str) -> String {
    format!("target fails {}", digest(command))
}

fn settings_of(config: &Config) -> String {
    digest(&format!("{:?}", (&config.setup, config.sandbox_of_checks(), config.check_timeout())))
}
