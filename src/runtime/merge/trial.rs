//! One batch's way to the target: merged in a scratch worktree, checked there, and only then published.
//!
//! Only a task that is alone on the target is ever blamed. A larger batch lands whole or not at all.

use super::admit::Route;
use super::batch::{Batch, Hindrance, Member};
use super::{Landed, Landing, Progress, admit, landing_of, last_on_target, record, restricted};
use crate::board::{RepoPath, Task, TaskId};
use crate::error::{ErrorKind, Result};
use crate::git::{LogQuery, ObjectId};
use crate::history::{self, Work};
use crate::logging::LogFailure;
use crate::phrase::{Phrase, listed, phrase};
use crate::printable;
use crate::project::{AcceptedSnapshot, Project, Snapshot};
use crate::runtime::RunHandle;
use crate::runtime::check::{Checker, killed, setup_failed};
use crate::runtime::link;
use crate::runtime::site::SiteContext;
use crate::runtime::target_check::{self, TargetChecker};
use crate::runtime::worktree::Worktree;
use crate::runtime::worktree::caches::MergeCaches;
use crate::store::TargetCommit;
use crate::store::journal::CheckResult;
use crate::write::{self, Published};

pub struct Trial<'a> {
    pub project: &'a Project,
    /// The merge commits name this role as their author.
    pub role: &'a str,
    pub handle: &'a RunHandle,
}

/// Says what came of the first task's turn.
pub enum Turn {
    /// The first task has this outcome, which needed no check.
    Unchecked(Landed),
    /// The target has moved to the checked result of these tasks.
    Passed(Vec<Landing>),
    FailedAlone(Landed),
    /// A batch of this many tasks did not land, and none of them has an outcome.
    FailedTogether(usize),
    /// The target's code or an approval changed meanwhile.
    Outdated,
}

impl Trial<'_> {
    /// Tries `first` together with those of `others` that can follow it, and `most` tasks at most.
    pub fn run(
        &self,
        first: &TaskId,
        others: &[TaskId],
        most: usize,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Turn> {
        let project = self.project;
        let snapshot = write::read_consistent(project)?.for_launching()?;
        restricted::withdraw_notice(project, &snapshot, first)?;
        let open = project.repository.keep_open();
        let (task, work) = admit::admitted(project, &snapshot, first, self.handle)?;
        if let Some(why) = admit::reason_to_wait(project, &snapshot, task, &work, &[])? {
            return Ok(Turn::Unchecked(Landed::Waits(why)));
        }
        let (target, base) = history::target_branch(project, &snapshot)?;
        let route = admit::route(project, &snapshot, task, &work, &base)?;
        if matches!(route, Route::AlreadyThere) {
            return self.close_without_merge(first, &work, &base).map(Turn::Unchecked);
        }
        let mut batch = Batch::new(project, &snapshot, self.role, target, base);
        match batch.add(task, &work, route)? {
            None => batch.fill(others, most, self.handle)?,
            Some(Hindrance::Conflict(tip, files)) => {
                let why = describe_conflict(project, &batch.target, &batch.base, &tip, &files)?;
                return Ok(self
                    .send_back(first, &work, &batch.base, why)?
                    .map_or(Turn::Outdated, Turn::Unchecked));
            }
            Some(Hindrance::Obstacle(why)) => return Ok(Turn::Unchecked(Landed::Waits(why))),
            Some(Hindrance::NothingNew) => {
                return self.close_without_merge(first, &work, &batch.base).map(Turn::Unchecked);
            }
        }
        drop(open);
        for id in &batch.ids()[1..] {
            restricted::withdraw_notice(project, &snapshot, id)?;
        }
        match (self.check_and_publish(&snapshot, &mut batch, progress), batch.members.len()) {
            (Err(error), _) if error.kind == ErrorKind::Stopped => Err(error),
            (Err(error), 1) if error.kind == ErrorKind::Refused => Err(error),
            (Err(error), 1) => Ok(Turn::FailedAlone(landing_of(first, Err(error))?.outcome)),
            (Err(error), count) => {
                error.log(&format!("merging {}", listed(batch.ids())));
                Ok(Turn::FailedTogether(count))
            }
            (turn, _) => turn,
        }
    }

    fn close_without_merge(&self, id: &TaskId, work: &Work, target: &ObjectId) -> Result<Landed> {
        let last = last_on_target(self.project, work, target)?;
        record(self.project, id, |planner| planner.complete(&last))?;
        Ok(if work.commits().next().is_some() { Landed::Merged(last) } else { Landed::HadNoChange(last) })
    }

    fn check_and_publish(
        &self,
        snapshot: &AcceptedSnapshot,
        batch: &mut Batch,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Turn> {
        let (project, ids) = (self.project, batch.ids());
        let scratch = snapshot.config.check.is_some().then(|| batch.check_out()).transpose()?;
        let caches = scratch.as_ref().map(MergeCaches::lend_to).transpose()?;
        if let Some(scratch) = &scratch
            && let Some(failed) = self.failed_check(snapshot, scratch, &ids, progress)?
        {
            let [only] = &batch.members[..] else { return Ok(Turn::FailedTogether(ids.len())) };
            return Ok(self.judge(snapshot, batch, only, failed)?.map_or(Turn::Outdated, Turn::FailedAlone));
        }
        let confirm = |now: &Snapshot| {
            for (at, member) in batch.members.iter().enumerate() {
                admit::confirm_after(project, now, &ids[at], &member.work, &ids[..at], self.handle)?;
            }
            Ok(())
        };
        let candidates: Vec<_> = batch.members.iter().map(|member| &member.candidate).collect();
        match write::publish(project, &batch.target, &candidates, &confirm) {
            // The next batch leaves out the task whose approval is gone.
            Err(error) if error.kind == ErrorKind::Refused && ids.len() > 1 => Ok(Turn::Outdated),
            Err(error) => Err(error),
            Ok(Published::Outdated) => Ok(Turn::Outdated),
            Ok(Published::Held(_)) if ids.len() > 1 => Ok(Turn::FailedTogether(ids.len())),
            Ok(Published::Held(why)) => Ok(Turn::FailedAlone(Landed::Waits(why))),
            Ok(Published::Unfinished(error)) => ids
                .iter()
                .map(|id| landing_of(id, Err(error.clone())))
                .collect::<Result<_>>()
                .map(Turn::Passed),
            Ok(Published::At(target_commit)) => {
                if let Some((check, caches)) = snapshot.config.check.as_ref().zip(caches) {
                    caches.keep();
                    for passed in snapshot.config.setup.iter().chain([check]) {
                        target_check::forget_failure(project, &passed.to_string())
                            .or_log("forget that the target failed");
                    }
                }
                Ok(Turn::Passed(self.complete(&target_commit)))
            }
        }
    }

    /// Says whose fault it is that a task failed alone. Returns `None` if the target's code changed meanwhile.
    fn judge(
        &self,
        snapshot: &AcceptedSnapshot,
        batch: &Batch,
        Member { candidate, work }: &Member,
        failed: CheckResult,
    ) -> Result<Option<Landed>> {
        let (id, target) = (&candidate.task.id, &batch.target);
        if failed.was_killed {
            return Ok(Some(Landed::CheckKilled(killed(&failed))));
        }
        if let Some(why) = restricted::report(self.project, snapshot, id, &failed)? {
            return Ok(Some(Landed::Waits(why)));
        }
        if let Some(why) = self.targets_failure(snapshot, &failed)? {
            return Ok(Some(Landed::TargetFails(why)));
        }
        if snapshot.config.check.as_ref().is_none_or(|check| check.to_string() != failed.command) {
            // A failed setup is more often the network's fault than the task's, so the approval stands.
            return Ok(Some(Landed::Waits(setup_failed(&failed))));
        }
        let CheckResult { command, output, .. } = failed;
        let why = phrase!(
            "the check failed once it was merged with {target}: {command}\n{output}",
            "与 {target} 合并后检查未通过：{command}\n{output}"
        );
        self.send_back(id, work, &batch.base, why)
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
        ids: &[TaskId],
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Option<CheckResult>> {
        let Some(command) = &snapshot.config.check else { return Ok(None) };
        progress(Progress::Checking(ids));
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
            task: ids.last(),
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

    fn send_back(&self, id: &TaskId, work: &Work, base: &ObjectId, why: Phrase) -> Result<Option<Landed>> {
        let now = write::read_consistent(self.project)?.with_accepted_config()?;
        admit::confirm(self.project, &now, id, work, self.handle)?;
        // The target may have been mended meanwhile.
        if !history::is_same_code(self.project, &now, base, &history::target_branch(self.project, &now)?.1)? {
            return Ok(None);
        }
        let details =
            now.board.language.pick("Not merged: ", "未能合并：").to_owned() + why.get(now.board.language);
        record(self.project, id, |planner| planner.return_with(&details, &work.ids()))?;
        Ok(Some(Landed::SentBack(why)))
    }

    /// If the board cannot be written, the commits stay noted, and the next merge records them.
    fn complete(&self, target_commit: &TargetCommit) -> Vec<Landing> {
        let landing = |(task, commit): (&TaskId, &ObjectId)| {
            let outcome = match record(self.project, task, |planner| planner.complete(commit)) {
                Ok(_) => Landed::Merged(commit.clone()),
                Err(error) => {
                    error.log("marking a merged task done");
                    let (commit, Phrase { english, chinese }) = (commit.short(), &error.cause);
                    Landed::Waits(phrase!(
                        "it is merged as {commit}, but could not be marked done: {english}",
                        "已合并为 {commit}，但未能标记为完成：{chinese}"
                    ))
                }
            };
            Landing { task: task.clone(), outcome }
        };
        let landings: Vec<Landing> = target_commit.all().map(landing).collect();
        if landings.iter().all(|landing| landing.outcome.is_success()) {
            write::forget_target_commit(self.project);
        }
        landings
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
