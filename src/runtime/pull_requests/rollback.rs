//! A rollback by pull request. The task stays done until that is merged.

use super::follower::{PullFollower, Step};
use super::{Round, body};
use crate::board::{State, TaskId};
use crate::error::{Error, Result};
use crate::forge::{ForgeResult, PullRequest, Readiness};
use crate::git::{ObjectId, Push, digest};
use crate::phrase::{Phrase, phrase};
use crate::project::{AcceptedSnapshot, Project};
use crate::rules::moves;
use crate::rules::pull_request::{CheckState, PullEnd, REVERT_BRANCHES, Revert, Stage};
use crate::runtime::merge::{self, Landed, RolledBack};
use crate::runtime::worktree::SAVED;
use crate::runtime::{RunHandle, sync};
use crate::store::{Purpose, TargetCommit};
use crate::write;

/// A second rollback of the task makes the reverting commit anew if it has to, for the same pull request.
pub fn roll_back(
    project: &Project,
    settings: &AcceptedSnapshot,
    id: &TaskId,
    reason: Option<&str>,
) -> Result<RolledBack> {
    let handle = RunHandle::default();
    let _lock = merge::take_merge_lock(project, &handle)?;
    let round = Round::new(project, settings, &handle, sync::exchange(project, settings)?)?;
    let rolled_back = round.roll_back(id, reason);
    round.finish();
    rolled_back
}

impl Round<'_> {
    fn roll_back(&self, id: &TaskId, reason: Option<&str>) -> Result<RolledBack> {
        let (project, id) = (self.project, &self.read()?.task(id)?.id.clone());
        if self.read()?.pull_record(id).is_some_and(|record| record.purpose.is_some()) {
            PullFollower::follow(self, id)?;
        }
        let now = self.read()?;
        let record = now.pull_record(id).cloned().unwrap_or_default();
        let earlier = record.purpose.as_ref().and_then(|purpose| purpose.revert());
        let reason = reason.or(earlier.and_then(|revert| revert.reason.as_deref()));
        let reversal = merge::Reversal::of(project, &now, now.task(id)?, reason)?;
        let is_current = |revert: &&Revert| {
            project.repository.resolve(&format!("{}^", revert.commit)).as_ref() == Some(&reversal.change.base)
                && revert.reason.as_deref() == reason
        };
        let revert = match earlier.filter(is_current) {
            Some(revert) => revert.clone(),
            None => {
                // A name that held the task's ID would make this a branch of the task's.
                let branch =
                    format!("{REVERT_BRANCHES}{}", &digest(&format!("{id} {}", record.ended.len()))[..8]);
                let commit = write::commit_aside(project, &reversal.change)?.to_string();
                let revert = Revert { branch, commit, reason: reason.map(str::to_owned) };
                merge::record(project, id, |planner| planner.ask_for_rollback(revert.clone()))?;
                self.needs_exchange.set(true);
                revert
            }
        };
        let (landed, _) =
            PullFollower::follow_after(self, id, |follower| follower.replace_reverting_branch(&revert))?;
        let Landed::PullRequest { link, .. } = landed else {
            let why = merge::Landing { task: id.clone(), outcome: landed }.describe();
            return Err(Error::failed(why).hint(phrase!(
                "The rollback is noted, and each sync tries to open its pull request.",
                "回滚已记录，每次同步都会尝试为它开拉取请求。"
            )));
        };
        let (number, url) = (link.number, &link.url);
        Ok(RolledBack {
            task: id.clone(),
            state: State::Done,
            commit: revert.commit.into(),
            branch: revert.branch,
            summary: phrase!(
                "Pull request #{number} rolls back {id}, which is ready once that is merged: {url}",
                "拉取请求 #{number} 将回滚 {id}，合并后任务重新就绪：{url}"
            ),
            warnings: reversal.warning(id).into_iter().collect(),
            built_on_it: reversal.built_on_it,
            pull_request: Some(link),
        })
    }
}

impl PullFollower<'_> {
    fn replace_reverting_branch(&self, revert: &Revert) -> ForgeResult<()> {
        let commit = ObjectId::from(&revert.commit);
        let Some(old) = self.round.remote.branch(&revert.branch).filter(|old| *old != commit) else {
            return Ok(());
        };
        self.round.project.repository.keep_commits(SAVED, std::slice::from_ref(&old))?;
        self.push(Push {
            to: format!("refs/heads/{}", revert.branch),
            commit: Some(commit),
            replaces: Some(old),
        })
    }

    pub(super) fn advance_rollback(
        &mut self,
        pull: Option<PullRequest>,
        revert: &Revert,
    ) -> ForgeResult<Step> {
        let (round, id, head) = (self.round, &self.task.id, ObjectId::from(&revert.commit));
        let stuck = |Phrase { english, chinese }| {
            let why = phrase!(
                "{english}; `helmroom rollback {id}` makes it anew",
                "{chinese}；`helmroom rollback {id}` 可重新生成"
            );
            Ok(Step::Waits(Stage::Stuck, why))
        };
        let forge = round.forge()?;
        match round.remote.branch(&revert.branch) {
            Some(theirs) if theirs == head => {}
            Some(_) => {
                return stuck(phrase!("its branch has other commits than yours", "它的分支上有别的提交"));
            }
            None if round.project.repository.commits(std::slice::from_ref(&head))?.is_empty() => {
                return stuck(phrase!("its commit is in another clone", "它的提交在另一个克隆中"));
            }
            None => self.push(Push::forward(format!("refs/heads/{}", revert.branch), head.clone()))?,
        }
        let Some(pull) = pull else {
            let (title, body) = body::of_rollback(round.project, self.now, self.task, revert);
            return self.open(&revert.branch, &head, &title, &body);
        };
        if let Some(step) = self.mismatch(&pull, &revert.branch, &head)? {
            return Ok(step);
        }
        let failed = self.names_of_checks(CheckState::Failed);
        if !failed.is_empty() {
            let why = phrase!(
                "{failed} failed; run it again, merge it yourself or close it, on the forge",
                "{failed} 未通过；请在平台上重新运行、自行合并或将其关闭"
            );
            return Ok(Step::Waits(Stage::Stuck, why));
        }
        let (readiness, target) = (forge.readiness(&pull)?, &self.target);
        let is_current =
            round.remote.branch(target).is_some_and(|tip| round.project.repository.contains(&head, &tip));
        if matches!(readiness, Readiness::Conflict | Readiness::Behind) && !is_current {
            return stuck(phrase!("{target} has moved on", "{target} 已有新的提交"));
        }
        self.merge_if_allowed(&pull, readiness, |now| {
            let task = now.task(id)?;
            now.check_unopposed(task).and_then(|()| moves::check_state(task, &[State::Done]))
        })
    }

    pub(super) fn end_rollback(
        &self,
        pull: &PullRequest,
        commit: Option<&ObjectId>,
        revert: &Revert,
    ) -> ForgeResult<Step> {
        let (project, id, number) = (self.round.project, &self.task.id, pull.number);
        let Some(commit) = commit.filter(|_| pull.head.as_str() == revert.commit) else {
            let text = phrase!(
                "The reverting pull request #{number} of {id} was merged, but not as helmroom made it. Check the target; `helmroom set {id} ready` reopens the task",
                "{id} 的回滚拉取请求 #{number} 已合并，但与 helmroom 生成的不同。请检查目标分支；`helmroom set {id} ready` 可重新打开任务"
            );
            return Ok(self.end_with_notice(PullEnd::Merged, text)?);
        };
        let mut warnings = Vec::new();
        if self.round.read()?.task(id)?.state == State::Done {
            if let Some(step) = self.claim(&format!("rollback {commit}"))? {
                return Ok(step);
            }
            let purpose = Purpose::Rollback(revert.reason.clone());
            warnings = merge::finish_rollback(
                project,
                &TargetCommit { task: id.clone(), commit: commit.clone(), purpose, earlier: Vec::new() },
            )?
            .1;
        }
        self.end(PullEnd::Merged, (!warnings.is_empty()).then(|| Phrase::joined(&warnings, "\n", "\n")))?;
        Ok(Step::Reached(Landed::RolledBack(commit.clone())))
    }
}
