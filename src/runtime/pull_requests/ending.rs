//! What follows once a pull request is merged or closed, by helmroom or by anyone else.

use super::follower::{PullFollower, Step};
use crate::board::State;
use crate::error::{Error, Result};
use crate::forge::{ForgeResult, PullRequest};
use crate::git::ObjectId;
use crate::history::{self, Changes, MergeState, Origin, Work};
use crate::phrase::{Phrase, phrase};
use crate::rules::ledger_state::Fact;
use crate::rules::moves;
use crate::rules::pull_request::{PullEnd, PullFact, PullPurpose, Stage};
use crate::rules::running::{Notice, RunFact};
use crate::runtime::merge::{self, Landed};
use crate::write;

impl PullFollower<'_> {
    pub(super) fn end_merged(&mut self, pull: &PullRequest, commit: Option<&ObjectId>) -> ForgeResult<Step> {
        let (round, repository) = (self.round, &self.round.project.repository);
        let has_arrived = || {
            let tip = round.remote.branch(&self.target)?;
            repository.contains(&tip, commit?).then_some(tip)
        };
        if has_arrived().is_none() {
            round.exchange()?;
            round.check_in_step(&self.target)?;
        }
        let arrived = commit.filter(|_| has_arrived().is_some());
        if commit.is_some() && arrived.is_none() && pull.base == self.target {
            let why =
                phrase!("it is merged, and the remote has yet to show that", "已合并，但远程仓库尚未显示");
            return Ok(Step::Waits(Stage::Updated, why));
        }
        match self.record.purpose.clone() {
            Some(PullPurpose::Rollback(revert)) => self.end_rollback(pull, arrived, &revert),
            _ => self.end_proposal(pull, arrived),
        }
    }

    fn end_proposal(&self, pull: &PullRequest, commit: Option<&ObjectId>) -> ForgeResult<Step> {
        let (project, id, number, target) = (self.round.project, &self.task.id, pull.number, &self.target);
        // The exchange may have brought another clone's word on the task.
        let now = self.round.read()?;
        let (task, head) = (now.task(id)?, pull.head.short());
        let (work, tip) = (history::work_of(project, &now, task)?, history::target_branch(project, &now)?.1);
        let commit = commit.unwrap_or(&tip);
        let approved = history::approved_commits(&now, task).unwrap_or_default();
        let is_approved_head = approved.last() == Some(&pull.head)
            || ends_in(&work, &pull.head, project) && history::is_as_approved(project, &now, task, &work)?;
        let is_there = history::is_approved_change_on_target(project, &now, task)?;
        let other_commit = (!is_approved_head).then(|| {
            phrase!(
                "Pull request #{number} of {id} was merged at {head}, which is not the commit that you approved. Check what {} brought to {target}",
                "{id} 的拉取请求 #{number} 在 {head} 处被合并，这不是你通过的提交。请检查 {} 给 {target} 带来了什么",
                commit.short()
            )
        });
        let stands = now.is_verified(task) && now.opposed_decisions(task).is_none();
        match task.state {
            State::Done if stands => {
                self.end(PullEnd::Merged, other_commit)?;
                Ok(Step::Reached(Landed::Merged(commit.clone())))
            }
            State::Approved if stands && is_there => {
                // The notice comes first, since a kill in between would otherwise lose it.
                if let Some(text) = other_commit { self.tell(text)?; }
                self.complete(commit, PullEnd::Merged)?;
                Ok(Step::Reached(Landed::Merged(commit.clone())))
            }
            State::Approved if stands => self.escalate(
                PullEnd::Merged,
                phrase!(
                    "Pull request #{number} was merged at {head}, and {target} lacks the change that you approved. `helmroom set {id} done --force` accepts that, and `retry {id}` has the rest done",
                    "拉取请求 #{number} 在 {head} 处被合并，而 {target} 上没有你通过的改动。`helmroom set {id} done --force` 接受现状，`retry {id}` 让 agent 补做"
                ),
            ),
            _ => Ok(self.end_with_notice(
                PullEnd::Merged,
                phrase!(
                    "Pull request #{number} of {id} was merged at {head} without your approval standing. `helmroom set {id} done` accepts it; further work gets a new pull request",
                    "{id} 的拉取请求 #{number} 在 {head} 处被合并，而此时任务并未通过。`helmroom set {id} done` 可接受；后续改动会另开拉取请求"
                ),
            )?),
        }
    }

    /// The task needs no code, or its change has reached the target in some other way.
    pub(super) fn end_already_there(&self, work: &Work, tip: &ObjectId) -> Result<Step> {
        let (project, id, target, remote) =
            (self.round.project, &self.task.id, &self.target, &self.round.remote);
        let change = work.change(&Changes::new(project, self.now)?)?;
        let state = remote
            .branch(target)
            .map(|theirs| Changes::new(project, self.now)?.state_on(id, &change, &theirs));
        if !change.files.is_empty() && state.transpose()? != Some(MergeState::OnTarget) {
            let remote = &remote.name;
            return Err(Error::failed(phrase!(
                "its change is on {target} here, and not on {remote}; put it on a branch of its own, and take it off {target}",
                "它的改动在本地的 {target} 上，却不在 {remote} 上；请把它放到独立的分支，并从 {target} 上移除"
            )));
        }
        let last = merge::last_on_target(project, work, tip)?;
        // A pull request that is still open gets its notice at the next look.
        match self.record.link {
            Some(_) => _ = merge::record(project, id, |planner| planner.complete(&last))?,
            None => self.complete(&last, PullEnd::Merged)?,
        }
        Ok(Step::Reached(if work.commits().next().is_some() {
            Landed::Merged(last)
        } else {
            Landed::HadNoChange(last)
        }))
    }

    pub(super) fn end_closed(&self, pull: &PullRequest) -> ForgeResult<Step> {
        let (id, number) = (&self.task.id, pull.number);
        let text = match (&self.record.purpose, self.task.state) {
            (Some(PullPurpose::Rollback(_)), _) => phrase!(
                "The reverting pull request #{number} was closed without a merge, so {id} is not rolled back. `helmroom rollback {id}` opens another",
                "回滚拉取请求 #{number} 未合并就被关闭，因此 {id} 没有回滚。`helmroom rollback {id}` 可再开一个"
            ),
            (_, State::Approved) => {
                let why = phrase!(
                    "Pull request #{number} was closed without a merge. `helmroom retry {id}` has the task reworked, `set {id} approved` lets `merge` open another, and `set {id} cancelled` drops it",
                    "拉取请求 #{number} 未合并就被关闭。`helmroom retry {id}` 让任务返工，`set {id} approved` 之后 `merge` 会再开一个，`set {id} cancelled` 则放弃"
                );
                return self.escalate(PullEnd::Closed, why);
            }
            (_, state) if state.is_closed() => {
                self.end(PullEnd::Closed, None)?;
                return Ok(Step::Reached(Landed::Dropped(phrase!(
                    "pull request #{number} was closed",
                    "拉取请求 #{number} 已关闭"
                ))));
            }
            _ => phrase!(
                "Pull request #{number} of {id} was closed without a merge. Once the task is approved, `merge` opens another; `helmroom set {id} cancelled` drops it",
                "{id} 的拉取请求 #{number} 未合并就被关闭。任务通过后 `merge` 会再开一个；`helmroom set {id} cancelled` 则放弃"
            ),
        };
        Ok(self.end_with_notice(PullEnd::Closed, text)?)
    }

    /// The PM has moved the task to where its pull request has no purpose.
    pub(super) fn leave(&self) -> Result<Step> {
        let id = &self.task.id;
        let Some(link) = &self.record.link else {
            self.end(PullEnd::Left, None)?;
            return Ok(Step::Reached(Landed::Dropped(phrase!(
                "it needs no pull request any more",
                "已不再需要拉取请求"
            ))));
        };
        let (number, url) = (link.number, &link.url);
        self.end_with_notice(
            PullEnd::Left,
            phrase!(
                "Pull request #{number} is still open, and {id} no longer needs it. Close it at {url}",
                "拉取请求 #{number} 仍未关闭，而 {id} 已不再需要它。请在 {url} 关闭"
            ),
        )
    }

    fn ended(&self, end: PullEnd) -> PullFact {
        PullFact::Ended(self.record.link.as_ref().map(|link| link.number), end)
    }

    fn complete(&self, commit: &ObjectId, end: PullEnd) -> Result<()> {
        let id = &self.task.id;
        let done = merge::record(self.round.project, id, |planner| {
            let mut plan = planner.complete(commit)?;
            plan.facts.push(Fact::Pull(id.clone(), self.ended(end)));
            Ok(plan)
        });
        done.map(drop)
    }

    fn escalate(&self, end: PullEnd, why: Phrase) -> ForgeResult<Step> {
        moves::check_team_running(self.now)?;
        let number = self.record.link.as_ref().map(|link| link.number);
        if let Some(step) = self.claim(&format!("end {number:?} {}", self.record.rounds))? {
            return Ok(step);
        }
        let report = why.get(self.now.board.language);
        merge::record(self.round.project, &self.task.id, |planner| {
            planner.escalate_pull_request(report, self.ended(end))
        })?;
        Ok(Step::Reached(Landed::Escalated(why)))
    }

    pub(super) fn end(&self, end: PullEnd, notice: Option<Phrase>) -> Result<()> {
        if let Some(text) = notice {
            self.tell(text)?;
        }
        self.round.note(self.now, &self.task.id, self.ended(end))
    }

    pub(super) fn end_with_notice(&self, end: PullEnd, text: Phrase) -> Result<Step> {
        self.end(end, Some(text.clone())).map(|()| Step::Reached(Landed::Dropped(text)))
    }

    fn tell(&self, text: Phrase) -> Result<()> {
        let notice = Notice::new(format!("pull request of {}", self.task.id), text);
        write::observe(self.round.project, self.now, RunFact::Notice(notice))
    }
}

/// After a merge commit the branch has nothing that the target lacks, and is known only by its name.
fn ends_in(work: &Work, head: &ObjectId, project: &crate::project::Project) -> bool {
    match &work.origin {
        Origin::Branch { tip, .. } => tip == head,
        Origin::Mentions { idle_branch } => {
            idle_branch.as_ref().and_then(|name| project.repository.resolve(name)).as_ref() == Some(head)
        }
    }
}
