//! Follows one task's pull request for one round, with the steps that a merge and a rollback have in common.

use jiff::Timestamp;

use super::Round;
use crate::board::{State, Task, TaskId};
use crate::error::{Error, ErrorKind, Result};
use crate::evidence::mask;
use crate::forge::{
    Check, ForgeError, ForgeResult, MergeMethod, MergeOutcome, PullRequest, PullState, Readiness,
};
use crate::git::ObjectId;
use crate::history;
use crate::phrase::{Phrase, listed, phrase};
use crate::printable;
use crate::project::AcceptedSnapshot;
use crate::rules::pull_request::{CheckState, CheckStatus, PullPurpose, PullRecord, PullStatus, Stage};
use crate::runtime::merge::{self, Landed};

/// How far a look has taken the pull request.
pub enum Step {
    Waits(Stage, Phrase),
    /// The board has been written, or the pull request is followed no longer.
    Reached(Landed),
}

pub struct PullFollower<'a> {
    pub round: &'a Round<'a>,
    pub now: &'a AcceptedSnapshot,
    pub task: &'a Task,
    pub record: PullRecord,
    pub target: String,
    pub status: PullStatus,
    pub checks: Vec<Check>,
    pub has_opened: bool,
}

impl<'a> PullFollower<'a> {
    /// Takes the pull request as far as it can go now. Also returns whether anything is new.
    pub fn follow(round: &Round, id: &TaskId) -> Result<(Landed, bool)> {
        PullFollower::follow_after(round, id, |_| Ok(()))
    }

    /// Works as [`Self::follow`] does, with a step of the caller's once the remote is known to be in reach.
    pub fn follow_after(
        round: &Round,
        id: &TaskId,
        first: impl FnOnce(&PullFollower) -> ForgeResult<()>,
    ) -> Result<(Landed, bool)> {
        let (project, now) = (round.project, round.read()?);
        let task = now.task(id)?;
        let number = now.pull_request(task).and_then(|view| view.link).map(|link| link.number);
        let earlier = now.pull_statuses.get(id).filter(|status| status.number == number).cloned();
        let status = earlier.clone().unwrap_or_else(|| PullStatus {
            number: None,
            head: None,
            checks: Vec::new(),
            stage: Stage::Resting,
            wait: Phrase::default(),
            since: Timestamp::now(),
            written_body: None,
            sent_at: None,
        });
        let (record, target) =
            (now.pull_record(id).cloned().unwrap_or_default(), history::target_of(project, &now)?.name);
        let mut follower = PullFollower {
            round,
            now: &now,
            task,
            record,
            target,
            status,
            checks: Vec::new(),
            has_opened: false,
        };
        let step = round
            .check_in_step(&follower.target)
            .and_then(|()| first(&follower))
            .and_then(|()| follower.advance());
        let (stage, wait) = match step.unwrap_or_else(|failure| step_after(id, failure)) {
            Step::Waits(stage, wait) => (stage, wait),
            Step::Reached(landed) => {
                round.needs_exchange.set(true);
                let is_followed = matches!(landed, Landed::SentBack(_) | Landed::Escalated(_));
                let is_followed = is_followed && round.read()?.followed_pull_request(task).is_some();
                let status = is_followed
                    .then(|| follower.status_at(Stage::Unapproved, unapproved(), earlier.as_ref()));
                return project.store.set_pull_status(id, status).map(|()| (landed, true));
            }
        };
        project.store.set_pull_status(id, Some(follower.status_at(stage, wait.clone(), earlier.as_ref())))?;
        let is_trouble = matches!(stage, Stage::Delayed | Stage::Stuck);
        let is_news =
            follower.has_opened || is_trouble && earlier.is_none_or(|earlier| earlier.stage != stage);
        let landed = match follower.record.link.filter(|_| !is_trouble) {
            Some(link) => Landed::PullRequest { link, is_new: follower.has_opened, wait },
            None => Landed::Waits(wait),
        };
        Ok((landed, is_news))
    }

    fn status_at(&self, stage: Stage, wait: Phrase, earlier: Option<&PullStatus>) -> PullStatus {
        let unchanged = earlier.filter(|earlier| earlier.stage == stage && earlier.head == self.status.head);
        let since = unchanged.map_or_else(Timestamp::now, |earlier| earlier.since);
        let number = self.record.link.as_ref().map(|link| link.number);
        PullStatus { number, stage, wait, since, ..self.status.clone() }
    }

    fn advance(&mut self) -> ForgeResult<Step> {
        let pull = self
            .record
            .link
            .as_ref()
            .map(|link| self.round.forge()?.pull_request(link.number))
            .transpose()?;
        if let Some(step) = pull.as_ref().map(|pull| self.end_if_over(pull)).transpose()?.flatten() {
            return Ok(step);
        }
        if let Some(pull) = &pull {
            self.read_checks(&pull.head)?;
        }
        match self.record.purpose.clone() {
            Some(PullPurpose::Merge) if !self.task.state.is_closed() => self.advance_proposal(pull),
            Some(PullPurpose::Rollback(revert)) if self.task.state == State::Done => {
                self.advance_rollback(pull, &revert)
            }
            _ => Ok(self.leave()?),
        }
    }

    pub fn end_if_over(&mut self, pull: &PullRequest) -> ForgeResult<Option<Step>> {
        match &pull.state {
            PullState::Open => Ok(None),
            PullState::Closed => self.end_closed(pull).map(Some),
            PullState::Merged(commit) => self.end_merged(pull, commit.as_ref()).map(Some),
        }
    }

    fn read_checks(&mut self, head: &ObjectId) -> ForgeResult<()> {
        self.checks = self.round.forge()?.checks(head)?;
        let shown = |text: &str| printable::headline(&mask(text));
        let status = |check: &Check| CheckStatus {
            name: shown(&check.name),
            state: check.state,
            url: check.url.as_deref().map(|url| printable::line(&mask(url)).into_owned()),
        };
        self.status.checks = self.checks.iter().map(status).collect();
        self.status.checks.sort_by(|one, other| one.name.cmp(&other.name));
        self.status.head = Some(head.to_string());
        Ok(())
    }

    pub fn names_of_checks(&self, state: CheckState) -> String {
        listed(self.status.checks.iter().filter(|check| check.state == state).map(|check| &check.name))
    }

    /// Nothing is merged in the look that pushed it, since its checks have had no time to start.
    pub fn just_pushed(&mut self, head: &ObjectId) -> Step {
        (self.status.head, self.status.checks) = (Some(head.to_string()), Vec::new());
        Step::Waits(Stage::Updated, phrase!("it waits for the forge's checks", "等待平台的检查"))
    }

    /// Returns why the forge's pull request is not the one of `head` into the target, if it is not.
    pub fn mismatch(
        &mut self,
        pull: &PullRequest,
        branch: &str,
        head: &ObjectId,
    ) -> ForgeResult<Option<Step>> {
        let (target, base) = (&self.target, printable::line(&pull.base));
        let is_of_branch = || {
            let found = self.round.forge()?.find_pull_requests(branch, target)?;
            ForgeResult::Ok(found.iter().any(|other| other.number == pull.number))
        };
        let why = if pull.base != *target {
            phrase!(
                "it now goes into {base}; change that back to {target} on the forge, or close it",
                "它的目标已改为 {base}；请在平台上改回 {target}，或将其关闭"
            )
        } else if pull.head == *head {
            return Ok(None);
        } else if is_of_branch()? {
            return Ok(Some(self.just_pushed(head)));
        } else {
            phrase!(
                "the work is now on another branch, {branch}; close the pull request on the forge",
                "改动现在位于另一个分支 {branch}；请在平台上关闭这个拉取请求"
            )
        };
        Ok(Some(Step::Waits(Stage::Stuck, why)))
    }

    pub fn merge_method(&self) -> ForgeResult<MergeMethod> {
        let (target, methods) = (&self.target, self.round.forge()?.merge_methods(&self.target)?);
        let none = || {
            Error::failed(phrase!(
                "the repository permits no way of merging into {target}",
                "仓库不允许以任何方式合并到 {target}"
            ))
        };
        Ok(methods.first().copied().ok_or_else(none)?)
    }

    /// Merges the pull request at its present head if its checks have ended and the forge allows. `confirm` is
    /// given the board as it is just before.
    pub fn merge_if_allowed(
        &mut self,
        pull: &PullRequest,
        readiness: Readiness,
        confirm: impl Fn(&AcceptedSnapshot) -> Result<()>,
    ) -> ForgeResult<Step> {
        let (pending, failed) =
            (self.names_of_checks(CheckState::Pending), self.names_of_checks(CheckState::Failed));
        if !pending.is_empty() {
            return Ok(Step::Waits(Stage::Checking, phrase!("it waits for {pending}", "等待 {pending}")));
        }
        let (stage, why) = match readiness {
            Readiness::Ready => {
                let method = self.merge_method()?;
                let now = self.round.read()?;
                merge::check_may_land(self.round.project, &now, self.round.handle)
                    .and_then(|()| confirm(&now))?;
                match self.round.forge()?.merge(pull.number, &pull.head, method)? {
                    MergeOutcome::Merged(commit) => return self.end_merged(pull, commit.as_ref()),
                    MergeOutcome::HeadMoved => return Ok(Step::Waits(Stage::Updated, branch_has_moved())),
                    // A forge also refuses while it is still working out whether it can merge.
                    MergeOutcome::Refused(why) => (Stage::Updated, why),
                }
            }
            Readiness::Blocked(why) if self.checks.is_empty() => (Stage::Updated, why),
            Readiness::Blocked(why) => (Stage::Held, why),
            Readiness::Unknown | Readiness::Conflict | Readiness::Behind => {
                let why = phrase!("the forge does not call it mergeable yet", "平台尚未认定它可以合并");
                return Ok(Step::Waits(Stage::Updated, why));
            }
        };
        if failed.is_empty() {
            return Ok(Step::Waits(
                stage,
                Phrase::from_fn(|language| printable::line(why.get(language)).into_owned()),
            ));
        }
        let why = phrase!(
            "{failed} failed, and its agent has been told; run it again on the forge, or reject the task",
            "{failed} 未通过，且已告知 agent；请在平台上重新运行，或打回任务"
        );
        Ok(Step::Waits(Stage::Stuck, why))
    }
}

pub fn unapproved() -> Phrase {
    phrase!("it goes on once the task is approved again", "任务重新通过后继续")
}

pub fn branch_has_moved() -> Phrase {
    phrase!("its branch has just moved on the remote", "它的分支刚在远程发生了变化")
}

fn step_after(task: &TaskId, failure: ForgeError) -> Step {
    let stage = match &failure {
        ForgeError::NotBefore(_) | ForgeError::Unavailable(_) => Stage::Delayed,
        ForgeError::Failed(error) if error.kind == ErrorKind::Failed => Stage::Stuck,
        ForgeError::Failed(_) => Stage::Resting,
    };
    let error = Error::from(failure);
    tracing::debug!(target: "helmroom", "the pull request of {task} waits: {error}");
    Step::Waits(stage, Phrase::from_fn(|language| error.describe(language)))
}
