//! What is known of a task's pull request: the ledger's facts, and what the forge last said.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::CheckedBoard;
use crate::board::{State, Task, TaskId};
use crate::phrase::{Phrase, listed, phrase};

/// The name of a reverting pull request's branch starts with this.
pub const REVERT_BRANCHES: &str = "helmroom/revert-";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PullNumber(pub u64);

impl std::fmt::Display for PullNumber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Pending,
    /// It passed, was skipped, or only warns.
    Passed,
    Failed,
}

impl CheckState {
    pub fn sign(self) -> char {
        match self {
            Self::Pending => '…',
            Self::Passed => '✓',
            Self::Failed => '✗',
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullLink {
    pub number: PullNumber,
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullFact {
    /// The PM wants a pull request for this. helmroom follows it from now on.
    Asked(PullPurpose),
    Opened(PullLink),
    SentBack(Feedback),
    /// The feedback went to the PM, since the task had been sent back often enough.
    Escalated(Feedback),
    /// helmroom follows the pull request no longer. It has no number if it was never opened.
    Ended(Option<PullNumber>, PullEnd),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullPurpose {
    Merge,
    Rollback(Revert),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revert {
    pub branch: String,
    /// This commit takes the task's work off the target.
    pub commit: String,
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feedback {
    /// Each key names one failed check or one comment.
    pub keys: Vec<String>,
    pub has_conflict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullEnd {
    Merged,
    Closed,
    /// The task was closed while its pull request was open.
    Left,
}

/// All that the ledger says of one task's pull requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullRecord {
    /// There is a purpose for as long as helmroom follows a pull request.
    pub purpose: Option<PullPurpose>,
    /// Set if `merge` came after the latest approval.
    pub is_asked_since_approval: bool,
    /// This is the latest pull request, which may have ended.
    pub link: Option<PullLink>,
    pub ended: BTreeMap<PullNumber, PullEnd>,
    /// These keys have been passed on already.
    pub passed_on: BTreeSet<String>,
    /// Counts all the times that feedback was passed on.
    pub rounds: usize,
    /// Counts the times that the task was sent back since the PM last had to step in.
    pub returns: u32,
    /// Set while the feedback is no conflict, and so is not for an integrator.
    pub is_for_owner: bool,
    /// This rollback has been merged, and the task's work has not been merged again since.
    pub standing_revert: Option<Revert>,
}

impl PullRecord {
    pub fn learn(&mut self, fact: PullFact) {
        match fact {
            PullFact::Asked(purpose) => {
                self.link.take_if(|_| self.purpose.is_none());
                (self.purpose, self.is_asked_since_approval) = (Some(purpose), true);
            }
            PullFact::Opened(link) => {
                // Another clone may report a pull request after this one has seen its end.
                if self.purpose.is_some() {
                    self.ended.remove(&link.number);
                    self.link = Some(link);
                }
            }
            PullFact::SentBack(feedback) => self.pass_on(feedback, self.returns + 1),
            PullFact::Escalated(feedback) => self.pass_on(feedback, 0),
            PullFact::Ended(number, end) => {
                let is_known = number.is_some_and(|number| self.ended.insert(number, end).is_some());
                let Some(purpose) = self.purpose.take_if(|_| !is_known) else { return };
                self.returns = 0;
                if end == PullEnd::Merged {
                    self.standing_revert = purpose.revert().cloned();
                }
            }
        }
    }

    fn pass_on(&mut self, feedback: Feedback, returns: u32) {
        self.passed_on.extend(feedback.keys);
        (self.rounds, self.returns, self.is_for_owner) = (self.rounds + 1, returns, !feedback.has_conflict);
    }
}

impl PullPurpose {
    pub fn revert(&self) -> Option<&Revert> {
        if let Self::Rollback(revert) = self { Some(revert) } else { None }
    }
}

/// What this clone found at its last look at a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullStatus {
    pub number: Option<PullNumber>,
    pub head: Option<String>,
    pub checks: Vec<CheckStatus>,
    pub stage: Stage,
    /// Says what the pull request waits for.
    pub wait: Phrase,
    /// The head and the stage have been the same since this time.
    pub since: Timestamp,
    /// This is a digest of the body that this clone last wrote.
    pub written_body: Option<String>,
    /// This clone last asked the forge to open it at this time.
    pub sent_at: Option<Timestamp>,
}

pub type PullStatuses = BTreeMap<TaskId, PullStatus>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckStatus {
    pub name: String,
    pub state: CheckState,
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The task is back at work, or awaits a decision.
    Unapproved,
    /// The approval does not hold, or the team is stopped.
    Resting,
    /// The next look is likely to find something new.
    Updated,
    Checking,
    /// It waits for other tasks, for people, or for a rule of the forge.
    Held,
    /// The forge cannot be reached, or limits requests.
    Delayed,
    /// Nothing will change until the PM acts.
    Stuck,
}

/// A task's latest pull request, as it is shown.
#[derive(Clone, Copy)]
pub struct PullView<'a> {
    /// There is no link until the pull request has been opened.
    pub link: Option<&'a PullLink>,
    pub is_rollback: bool,
    pub end: Option<PullEnd>,
    /// Only a pull request that is still followed has a status.
    pub status: Option<&'a PullStatus>,
}

impl<'a> PullView<'a> {
    pub fn checks(&self) -> &'a [CheckStatus] {
        self.status.map_or(&[], |status| &status.checks)
    }

    pub fn is_stuck(&self) -> bool {
        self.status.is_some_and(|status| status.stage == Stage::Stuck)
    }

    pub fn name(&self) -> Phrase {
        let number = self.link.map(|link| format!(" #{}", link.number)).unwrap_or_default();
        if self.is_rollback {
            phrase!("reverting pull request{number}", "回滚拉取请求{number}")
        } else {
            phrase!("pull request{number}", "拉取请求{number}")
        }
    }

    /// Says how it ended, or what it waits for.
    pub fn progress(&self) -> Phrase {
        match (self.end, self.status) {
            (Some(PullEnd::Merged), _) => phrase!("merged", "已合并"),
            (Some(PullEnd::Closed), _) => phrase!("closed without a merge", "已关闭，未合并"),
            (Some(PullEnd::Left), _) => phrase!("no longer followed", "不再跟踪"),
            (None, Some(status)) => status.wait.clone(),
            (None, None) => phrase!("waits for the next sync", "等待下一次同步"),
        }
    }

    /// Returns its name, its checks and what it waits for, on one line.
    pub fn describe(&self) -> Phrase {
        let checks = listed(self.checks().iter().map(CheckStatus::label));
        let (name, progress) = (self.name(), self.progress());
        Phrase::from_fn(|language| {
            let wait = progress.get(language).lines().next().unwrap_or_default();
            let parts = [name.get(language), &checks, wait];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
        })
    }

    /// Returns the state of its worst check.
    pub fn worst_check(&self) -> Option<CheckState> {
        let has = |state: &CheckState| self.checks().iter().any(|check| check.state == *state);
        [CheckState::Failed, CheckState::Pending, CheckState::Passed].into_iter().find(has)
    }

    /// Returns a few characters for a card, such as `PR #3 ✓ 2/2`.
    pub fn label(&self) -> Phrase {
        let number = self.link.map(|link| format!(" #{}", link.number)).unwrap_or_default();
        let passed = self.checks().iter().filter(|check| check.state == CheckState::Passed).count();
        let checks =
            self.worst_check().map(|worst| format!(" {} {passed}/{}", worst.sign(), self.checks().len()));
        let checks = checks.unwrap_or_default();
        if self.is_rollback {
            phrase!("revert{number}{checks}", "回滚{number}{checks}")
        } else {
            phrase!("PR{number}{checks}", "PR{number}{checks}")
        }
    }
}

impl CheckStatus {
    pub fn label(&self) -> String {
        format!("{} {}", self.state.sign(), self.name)
    }
}

impl CheckedBoard {
    pub fn pull_record(&self, id: &TaskId) -> Option<&PullRecord> {
        Some(&self.ledger_state.tasks.get(id)?.pull)
    }

    /// Returns the task's latest pull request, or the one that is about to be opened.
    pub fn pull_request(&self, task: &Task) -> Option<PullView<'_>> {
        let record = self.pull_record(&task.id).filter(|it| it.purpose.is_some() || it.link.is_some())?;
        let number = record.link.as_ref().map(|link| link.number);
        // What was found before a new approval says nothing of the approved work.
        let is_current =
            |status: &&PullStatus| status.stage != Stage::Unapproved || task.state != State::Approved;
        let status = self.pull_statuses.get(&task.id).filter(is_current);
        let end = number.and_then(|number| record.ended.get(&number)).copied().unwrap_or(PullEnd::Left);
        Some(PullView {
            link: record.link.as_ref(),
            is_rollback: match &record.purpose {
                Some(purpose) => purpose.revert().is_some(),
                None => record.standing_revert.is_some(),
            },
            end: record.purpose.is_none().then_some(end),
            status: status.filter(|status| record.purpose.is_some() && status.number == number),
        })
    }

    /// Returns the task's pull request for as long as helmroom follows it.
    pub fn followed_pull_request(&self, task: &Task) -> Option<PullView<'_>> {
        self.pull_request(task).filter(|view| view.end.is_none())
    }

    /// Returns the pull request that is all the task waits for.
    pub fn landing_pull_request(&self, task: &Task) -> Option<PullView<'_>> {
        let view = self.followed_pull_request(task).filter(|_| self.is_verified(task))?;
        (task.state == if view.is_rollback { State::Done } else { State::Approved }).then_some(view)
    }

    /// Tells whether the task was sent back with something that an integrator takes on.
    pub fn needs_integrator(&self, task: &Task) -> bool {
        self.clash(task).is_some() && !self.pull_record(&task.id).is_some_and(|record| record.is_for_owner)
    }
}
