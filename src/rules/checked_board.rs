//! A board together with what the ledger says of it. The rules decide from this alone.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::ledger_state::{LedgerState, is_past_rework};
use super::patrol::{Alert, AlertKind};
use super::pull_request::PullStatuses;
use super::question::is_reply_to;
use super::{Pending, Team};
use crate::board::{Board, Entry, EntryKind, RoleName, RoleQuestion, State, Task, TaskId};
use crate::error::{Error, Result};
use crate::phrase::phrase;

#[derive(Clone, Debug)]
pub struct CheckedBoard {
    pub board: Arc<Board>,
    pub team: Team,
    pub ledger_state: Arc<LedgerState>,
    /// There are no alerts while patrol is off.
    pub alerts: Vec<Alert>,
    /// Roles have written these open questions on their cards or in their logs.
    pub role_questions: Vec<RoleQuestion>,
    pub pull_statuses: Arc<PullStatuses>,
    unverified: HashSet<TaskId>,
}

impl CheckedBoard {
    pub fn new(board: Arc<Board>, team: Team, ledger_state: Arc<LedgerState>, alerts: Vec<Alert>) -> Self {
        let unverified = alerts.iter().filter(|alert| matches!(alert.kind, AlertKind::Unverified { .. }));
        let unverified = unverified.filter_map(Alert::task).cloned().collect();
        Self {
            board,
            team,
            ledger_state,
            alerts,
            role_questions: Vec::new(),
            pull_statuses: Arc::default(),
            unverified,
        }
    }

    pub fn task(&self, id: &TaskId) -> Result<&Task> {
        self.board.task(id.as_str()).ok_or_else(|| {
            Error::failed(phrase!("there is no task {id} on the board", "任务板上没有任务 {id}"))
                .hint(phrase!("`helmroom list` shows the tasks.", "`helmroom list` 可列出所有任务。"))
        })
    }

    pub fn is_verified(&self, task: &Task) -> bool {
        !task.state.is_pm_only() || !self.unverified.contains(&task.id)
    }

    pub fn alerts_on<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Alert> {
        self.alerts.iter().filter(|alert| alert.task() == Some(&task.id))
    }

    /// Returns who is stopped, with `None` for everyone. A stop that was lifted by hand still
    /// holds.
    pub fn stops(&self) -> BTreeSet<Option<RoleName>> {
        let lifted = self.alerts.iter().filter_map(|alert| match &alert.kind {
            AlertKind::StopLifted { role } => Some(role.clone()),
            _ => None,
        });
        self.board.stops.iter().map(|stop| stop.role.clone()).chain(lifted).collect()
    }

    pub fn is_team_stopped(&self) -> bool {
        self.stops().contains(&None)
    }

    pub fn is_stopped(&self, name: &RoleName) -> bool {
        self.stops().iter().any(|role| role.as_ref().is_none_or(|role| role.is(name)))
    }

    /// Returns the lead or verifier who has yet to check this submission.
    pub fn checker(&self, task: &Task) -> Option<&RoleName> {
        self.team.checker_of(task.owner.as_ref()).filter(|_| task.state == State::Submitted)
    }

    pub fn awaits_decision(&self, task: &Task) -> bool {
        task.state.is_handed_in() && self.checker(task).is_none()
    }

    /// The PM can still approve a task that someone else marked as approved, or that was decided two ways.
    pub fn can_be_approved(&self, task: &Task) -> bool {
        task.state.is_handed_in()
            || (task.state == State::Approved && !self.is_verified(task))
            || self.opposed_decisions(task).is_some()
    }

    /// Returns the conflict or failed check that sent the task back, until it is handed in again.
    pub fn clash(&self, task: &Task) -> Option<&str> {
        self.ledger_state.tasks.get(&task.id)?.clash.as_deref().filter(|_| !is_past_rework(task.state))
    }

    /// Returns the questions asked since the PM last answered or blocked the task. While a proposal
    /// is pending, only an answer settles them. An answer that names one question leaves the others open.
    pub fn open_questions<'a>(&self, task: &'a Task) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let (is_pending, history) = (self.pending(task).is_some(), &task.history);
        let settles_all = |entry: &Entry| match entry.kind {
            EntryKind::Answer => !history.iter().any(|question| is_reply_to(entry, question)),
            kind => kind == EntryKind::Blocked && !is_pending,
        };
        let since = history.iter().rposition(settles_all).map_or(0, |reply| reply + 1);
        let is_open = move |at: &usize| {
            history[*at].kind == EntryKind::Question
                && (is_pending || !task.state.is_closed())
                && !history[*at..].iter().any(|later| is_reply_to(later, &history[*at]))
        };
        (since..history.len()).filter(is_open).map(move |at| &history[at])
    }

    /// Returns the open questions that work on the task waits for. A proposed convention holds up
    /// no work, and neither does a question that the work was handed in without.
    pub fn blocking_questions<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a Entry> {
        let submission = task.history.iter().rposition(|entry| entry.kind == EntryKind::Submission);
        let since_submission = &task.history[submission.unwrap_or_default()..];
        self.open_questions(task).filter(move |question| match self.pending(task) {
            Some(Pending::Convention(line)) if question.text.contains(line) => false,
            _ => since_submission.contains(question),
        })
    }

    pub fn awaits_answer(&self, task: &Task) -> bool {
        self.blocking_questions(task).next().is_some()
    }

    /// Returns the oldest open question on the role's card or in its log.
    pub fn question_of(&self, name: &RoleName) -> Option<&RoleQuestion> {
        self.role_questions.iter().find(|question| question.role.is(name))
    }

    /// Tells whether the role waits for an answer, on its card or on its current task.
    pub fn is_asking(&self, name: &RoleName) -> bool {
        self.question_of(name).is_some()
            || self.current_task(name).is_some_and(|task| self.awaits_answer(task))
    }

    /// Returns the task without the files that the PM did not grant.
    pub fn as_granted(&self, task: &Task) -> Task {
        let accepted = self.alerts_on(task).find_map(|alert| match &alert.kind {
            AlertKind::FilesWidened { accepted, .. } => Some(accepted.clone()),
            _ => None,
        });
        Task { files: accepted.unwrap_or_else(|| task.files.clone()), ..task.clone() }
    }

    /// Returns the names of the roles or, if there are none, of the owners of open tasks.
    pub fn agents(&self) -> Vec<RoleName> {
        let mut names: Vec<RoleName> = self.team.agents().map(|role| role.name.clone()).collect();
        if names.is_empty() {
            let open = self.board.tasks.iter().filter(|task| !task.state.is_closed());
            for owner in open.filter_map(|task| task.owner.as_ref()) {
                if !owner.is_pm() && !names.iter().any(|name| name.is(owner)) {
                    names.push(owner.clone());
                }
            }
        }
        names
    }

    /// Returns a role's or an owner's name as the project spells it.
    pub fn known_name(&self, name: &RoleName) -> Option<&RoleName> {
        let owners = self.board.tasks.iter().filter_map(|task| task.owner.as_ref());
        self.team.roles.iter().map(|role| &role.name).chain(owners).find(|known| known.is(name))
    }

    /// Returns the task that the agent is working on, or else one that it has handed in.
    pub fn current_task(&self, name: &RoleName) -> Option<&Task> {
        let urgency = [State::InProgress, State::Rejected, State::Submitted, State::InReview];
        urgency
            .iter()
            .find_map(|state| self.board.tasks.iter().find(|t| t.state == *state && t.is_owned_by(name)))
    }
}
