//! One task's way to the target: merged in a scratch worktree, checked there, and only then published.

use super::admit::Route;
use super::last_on_target;
use super::{Landed, Progress, SCRATCH, admit, combine, record, restricted};
use crate::board::{RepoPath, Task, TaskId};
use crate::error::Result;
use crate::git::{LogQuery, ObjectId, Transplant};
use crate::history::{self, Work};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase};
use crate::printable;
use crate::project::{AcceptedSnapshot, Project};
use crate::runtime::RunHandle;
use crate::runtime::check::{Checker, killed, setup_failed};
use crate::runtime::link;
use crate::runtime::site::SiteContext;
use crate::runtime::target_check::{self, TargetChecker};
use crate::runtime::worktree::Worktree;
use crate::runtime::worktree::caches::MergeCaches;
use crate::store::Purpose;
use crate::store::journal::CheckResult;
use crate::write::{self, Candidate, Published, landing_message};

/// The task is left for later once code has changed on the target during this many checks.
const TRIES: usize = 5;

pub struct Trial<'a> {
    pub project: &'a Project,
    pub id: &'a TaskId,
    /// The merge commit names this role as its author.
    pub role: &'a str,
    pub handle: &'a RunHandle,
}

impl Trial<'_> {
    pub fn run(&self, progress: &mut dyn FnMut(Progress)) -> Result<Landed> {
        restricted::withdraw_notice(self.project, self.id)?;
        for _ in 0..TRIES {
            if let Some(landed) = self.try_once(progress)? {
                return Ok(landed);
            }
        }
        Ok(Landed::Waits(phrase!(
            "the code on the target keeps changing under the check",
            "检查期间目标分支的代码不断变化"
        )))
    }

    /// Returns `None` where code changed on the target meanwhile.
    fn try_once(&self, progress: &mut dyn FnMut(Progress)) -> Result<Option<Landed>> {
        let project = self.project;
        let snapshot = write::read_consistent(project)?.for_launching()?;
        let (task, work) = admit::admitted(project, &snapshot, self.id, self.handle)?;
        if let Some(why) = admit::reason_to_wait(project, &snapshot, task, &work)? {
            return Ok(Some(Landed::Waits(why)));
        }
        let (target, base) = history::target_branch(project, &snapshot)?;
        let (tip, copied) = match admit::route(project, &snapshot, task, &work, &base)? {
            Route::Merge(tip) => (tip, None),
            Route::Copy(span) => (span.tip.clone(), Some(span)),
            Route::AlreadyThere => {
                let last = last_on_target(project, &work, &base)?;
                return record(project, self.id, |planner| planner.complete(&last)).map(|_| {
                    Some(if work.commits().next().is_some() {
                        Landed::Merged(last)
                    } else {
                        Landed::HadNoChange(last)
                    })
                });
            }
        };
        let scratch = Worktree::scratch(project, &snapshot, SCRATCH, &base)?;
        let conflicts = match &copied {
            Some(span) => combine::apply(&scratch, &snapshot, span, &base)?,
            None => combine::begin(&scratch, &snapshot, &tip, &base)?,
        };
        if !conflicts.is_empty() {
            return self.send_back(
                &work,
                &base,
                describe_conflict(project, &target, &base, &tip, &conflicts)?,
            );
        }
        let message = landing_message(project, task, &Purpose::Merge, self.role, &work.ids());
        let result = match copied {
            Some(_) => combine::conclude_as_author_of(&scratch, &tip, &message_of_copy(task, &work))?,
            None => combine::conclude(&scratch, &format!("Try the merge of {}", task.id))?,
        };
        let merged = Some(if copied.is_some() { result.clone() } else { tip });
        let change = Transplant { base: base.clone(), result, merged, message };
        let candidate = Candidate { task, purpose: Purpose::Merge, target: &target, change };
        // Obstacles are looked for here too, so that no check is run for nothing.
        if let Some(why) = write::obstacle_to(project, &candidate)? {
            return Ok(Some(Landed::Waits(why)));
        }
        let caches = MergeCaches::lend_to(&scratch)?;
        if let Some(result) = self.failed_check(&snapshot, &scratch, progress)? {
            if result.was_killed {
                return Ok(Some(Landed::CheckKilled(killed(&result))));
            }
            if let Some(why) = restricted::report(project, &snapshot, self.id, &result)? {
                return Ok(Some(Landed::Waits(why)));
            }
            if let Some(why) = self.targets_failure(&snapshot, &result)? {
                return Ok(Some(Landed::TargetFails(why)));
            }
            if snapshot.config.check.as_ref().is_none_or(|check| check.to_string() != result.command) {
                // A failed setup is more often the network's fault than the task's, so the approval stands.
                return Ok(Some(Landed::Waits(setup_failed(&result))));
            }
            let CheckResult { command, output, .. } = result;
            let why = phrase!(
                "the check failed once it was merged with {target}: {command}\n{output}",
                "与 {target} 合并后检查未通过：{command}\n{output}"
            );
            return self.send_back(&work, &base, why);
        }
        match write::publish(project, &candidate, &|now| {
            admit::confirm(project, now, self.id, &work, self.handle)
        })? {
            Published::Outdated => Ok(None),
            Published::Held(why) => Ok(Some(Landed::Waits(why))),
            Published::At(target_commit) => {
                caches.keep();
                if let Some(check) = &snapshot.config.check {
                    for passed in snapshot.config.setup.iter().chain([check]) {
                        target_check::forget_failure(project, &passed.to_string())
                            .or_log("forget that the target failed");
                    }
                }
                self.complete(target_commit.commit).map(Some)
            }
        }
    }

    /// Returns why the task waits, if the command that failed does so on the target alone too.
    fn targets_failure(&self, snapshot: &AcceptedSnapshot, failed: &CheckResult) -> Result<Option<Phrase>> {
        let Some(command) = target_check::configured(&snapshot.config, &failed.command) else {
            return Ok(None);
        };
        let checker = TargetChecker { project: self.project, snapshot, handle: self.handle };
        let CheckResult { passed, command, output, .. } = checker.ask(command, None)?.result;
        let why = target_check::wait_for(&command);
        Ok((!passed).then(|| Phrase::from_fn(|language| format!("{}\n{output}", why.get(language)))))
    }

    /// Returns the result of `setup` or of the check, if one of them did not pass.
    fn failed_check(
        &self,
        snapshot: &AcceptedSnapshot,
        worktree: &Worktree,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Option<CheckResult>> {
        let Some(command) = &snapshot.config.check else { return Ok(None) };
        progress(Progress::Checking(self.id));
        let site = link::site_of_checks(SiteContext {
            project: self.project,
            snapshot,
            worktree,
            handle: self.handle,
        })?;
        let checker = Checker {
            project: self.project,
            snapshot,
            worktree,
            site: &*site,
            role: None,
            task: Some(self.id),
            handle: self.handle,
            // Whoever killed the check may want the merge to end, and the approval is not lost.
            restarts: 0,
        };
        let mut show = |line: Option<&str>| {
            if let Some(line) = line {
                progress(Progress::Output(line));
            }
        };
        if let Some(result) = checker.set_up(&mut show)? {
            return Ok(Some(result));
        }
        Ok(Some(checker.check(command, &mut show)?).filter(|result| !result.passed))
    }

    fn send_back(&self, work: &Work, base: &ObjectId, why: Phrase) -> Result<Option<Landed>> {
        let now = write::read_consistent(self.project)?.with_accepted_config()?;
        admit::confirm(self.project, &now, self.id, work, self.handle)?;
        // The target may have been mended meanwhile.
        if !history::is_same_code(self.project, &now, base, &history::target_branch(self.project, &now)?.1)? {
            return Ok(None);
        }
        let details =
            now.board.language.pick("Not merged: ", "未能合并：").to_owned() + why.get(now.board.language);
        record(self.project, self.id, |planner| planner.return_with(&details, &work.ids()))?;
        Ok(Some(Landed::SentBack(why)))
    }

    /// If the board cannot be written, the commit stays noted, and the next merge records it.
    fn complete(&self, commit: ObjectId) -> Result<Landed> {
        if let Err(error) = record(self.project, self.id, |planner| planner.complete(&commit)) {
            error.log("marking a merged task done");
            let (commit, Phrase { english, chinese }) = (commit.short(), &error.cause);
            return Ok(Landed::Waits(phrase!(
                "it is merged as {commit}, but could not be marked done: {english}",
                "已合并为 {commit}，但未能标记为完成：{chinese}"
            )));
        }
        write::forget_target_commit(self.project);
        Ok(Landed::Merged(commit))
    }
}

pub fn describe_conflict(
    project: &Project,
    target: &str,
    base: &ObjectId,
    tip: &ObjectId,
    files: &[RepoPath],
) -> Result<Phrase> {
    const COMMITS_NAMED: usize = 5;
    let query =
        LogQuery { paths: files.to_vec(), limit: Some(COMMITS_NAMED), ..LogQuery::between(tip, base) };
    let theirs = project.repository.log(&query)?;
    let theirs: String =
        theirs.iter().map(|commit| format!("\n{} {}", commit.id.short(), commit.subject())).collect();
    let files = listed(files);
    if theirs.is_empty() {
        return Ok(phrase!(
            "it conflicts with {target} in {files}, which lacks what it was built on",
            "与 {target} 冲突：{files}。{target} 上没有它当初依托的内容"
        ));
    }
    Ok(phrase!(
        "it conflicts with {target} in {files}\nOn {target}, these commits changed the same files:{theirs}",
        "与 {target} 冲突：{files}\n{target} 上改动过这些文件的提交：{theirs}"
    ))
}

pub fn message_of_copy(task: &Task, work: &Work) -> String {
    let subjects: String =
        work.commits().map(|step| format!("\n- {}", crate::evidence::mask(step.commit.subject()))).collect();
    printable::lines(&format!("{}: {}\n{subjects}\n", task.id, printable::line(&task.title)))
}
