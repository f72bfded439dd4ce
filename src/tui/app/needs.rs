//! What needs the PM: ringing the bell, stepping through it, and when it next changes.

use crate::board::Task;
use crate::ops::Receipt;
use crate::project::Snapshot;
use crate::rules::activity::Activity;
use crate::store::ChangeId;
use crate::tui::actions::Context;
use crate::tui::state::inbox::Progress;
use jiff::SignedDuration;
use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::{App, Tab};
use crate::board::RoleName;
use crate::history::HistorySummary;
use crate::ops::Selection;
use crate::phrase::phrase;
use crate::rules::age::Age;
use crate::rules::attention::Need;
use crate::tui::message::{Effect, Job};

/// A task that has moved on at once never shows as the decision left it.
const LONGEST_READING: SignedDuration = SignedDuration::from_secs(5);

/// A decision that is written, and not yet in the snapshot.
pub struct UnreadDecision {
    change: ChangeId,
    /// This is the task as the decision left it.
    task: Task,
    expires: Timestamp,
}

impl UnreadDecision {
    /// The ledger can be read before the event of the board's file has come.
    fn is_in(&self, snapshot: &Snapshot) -> bool {
        let is_as_left =
            |task: &Task| task.state == self.task.state && task.history.len() >= self.task.history.len();
        snapshot.ledger.has_decision(&self.change)
            && snapshot.board.task(self.task.id.as_str()).is_none_or(is_as_left)
    }
}

impl App {
    pub(super) fn take_summary(&mut self, summary: Arc<HistorySummary>) {
        self.summary = summary;
        let is_first = self.summarized_at.replace(self.now).is_none();
        if is_first {
            // Needs that existed when the control room opened ring no bell.
            self.inbox.items = self.summary.inbox(&self.snapshot, self.now, self.now);
        }
        self.refresh_needs();
        // The order is now known, so a later entry no longer takes the cursor of an inbox that is shown.
        if is_first && self.tab == Tab::Inbox {
            self.inbox.place(self.inbox.cursor);
        }
    }

    pub(super) fn refresh_needs(&mut self) {
        let snapshot = &self.snapshot;
        self.unread_decisions.retain(|decision| decision.expires > self.now && !decision.is_in(snapshot));
        let mut items = self.summary.inbox(snapshot, self.summarized_at.unwrap_or(Timestamp::MIN), self.now);
        items.retain(|item| {
            !self.unread_decisions.iter().any(|decision| item.need.is_settled_by(snapshot, &decision.task))
        });
        let known: HashSet<String> = self.inbox.needs().map(Need::identity).collect();
        self.inbox.arrange(items);
        if self.inbox.needs().any(|need| !known.contains(&need.identity())) {
            self.effects.push(Effect::Bell);
        }
    }

    /// Takes what was decided out of the inbox at once, so that the next key is about the next entry.
    pub(super) fn move_past(&mut self, receipt: &Receipt) {
        use crate::rules::Action::{Adopt, Answer, Approve, Block, Reject, Retry, Set, Undo};
        let Some((change, task)) = receipt.id.clone().zip(receipt.task.clone()) else { return };
        let decision = UnreadDecision { change, task, expires: self.now + LONGEST_READING };
        match receipt.action {
            Approve | Reject | Answer | Retry | Adopt | Block | Set => self.unread_decisions.push(decision),
            Undo => {
                self.unread_decisions.retain(|earlier| earlier.task.id != decision.task.id);
                self.undone = Some(decision);
            }
            _ => return,
        }
        self.visit.is_digest_new = false;
        self.refresh_needs();
    }

    pub(super) fn return_to_undone(&mut self) {
        let undo = self.undone.take_if(|undo| undo.expires <= self.now || undo.is_in(&self.snapshot));
        if let Some(undo) = undo.filter(|undo| undo.is_in(&self.snapshot))
            && let Some(at) = self.inbox.rows.iter().position(|row| row.tasks.contains(&undo.task.id))
        {
            self.inbox.place(at);
        }
    }

    pub(super) fn summarize_if_quiet(&mut self) {
        if self.summary.quiet_from(&self.snapshot).any(|(.., from)| from <= self.now) {
            self.work(Job::Summarize(self.snapshot.clone()));
        }
    }

    /// Returns when something on the screen will next change by itself.
    pub fn next_tick(&self) -> Option<Timestamp> {
        let quiet = self.summary.quiet_from(&self.snapshot).map(|(.., from)| from);
        let names = self.panes.names.iter().filter(|_| matches!(self.tab, Tab::Board | Tab::Agents));
        let ages = names.filter_map(|name| Age::between(self.last_active(name)?, self.now).next_change);
        let runs =
            self.panes.activity.live.iter().filter_map(|run| Age::between(run.started, self.now).next_change);
        let messages = self
            .snapshot
            .ledger_state
            .running
            .messages
            .iter()
            .filter(|message| !message.is_delivered)
            .map(|message| message.expires);
        let waits = self.inbox.rows.iter().filter(|_| self.tab == Tab::Inbox);
        let waits = waits.filter_map(|row| Age::between(row.item.since?, self.now).next_change);
        quiet
            .chain(self.panes.activity.limits.next_change(self.now))
            .chain(waits)
            .chain(self.unread_decisions.iter().map(|decision| decision.expires))
            .chain(self.inbox.items.iter().filter_map(|item| item.snoozed_until))
            .chain(ages)
            .chain(runs)
            .chain(messages)
            .chain(self.commit_due)
            .filter(|tick| *tick > self.now)
            .chain(self.rereading.due_in().and_then(|delay| self.now.checked_add(delay).ok()))
            .min()
    }

    /// For a role whose terminal tells what it does, returns when it began doing that.
    pub fn last_active(&self, name: &RoleName) -> Option<Timestamp> {
        let status = self.snapshot.terminal(name).map(|terminal| &terminal.status);
        if let Some(status) = status.filter(|status| status.activity != Activity::Unknown) {
            return Some(status.since);
        }
        let written = self
            .panes
            .activity
            .log_of(name)
            .and_then(|log| log.written)
            .max(self.panes.activity.run_of(name, 0).map(|run| run.last_heard));
        written.max(self.summary.last_active.get(name).copied())
    }

    pub(super) fn select_first_decision(&mut self) {
        let board = &self.snapshot.board;
        let awaiting = board.tasks.iter().find(|task| self.snapshot.awaits_decision(task));
        if let Some(task) = awaiting.or_else(|| board.tasks.iter().find(|task| task.state.is_handed_in())) {
            self.kanban.select(board, &task.id);
        }
    }

    pub(super) fn go_to_next_need(&mut self) {
        let (count, cursor, selected) = (self.inbox.needs().count(), self.inbox.cursor, self.task_id());
        let is_selected =
            |need: &Need| matches!(need, Need::Decision { task, .. } if Some(task) == selected.as_ref());
        let is_there = self.tab == Tab::Inbox
            || self.inbox.progress == Progress::Visited
            || self.inbox.selected().is_some_and(|row| is_selected(&row.item.need));
        let at = Some(cursor + usize::from(is_there)).filter(|at| *at < count).unwrap_or(0);
        let Some(need) = self.inbox.needs().nth(at).cloned() else {
            return self.tell(phrase!("Nothing needs you", "没有需要你处理的事"));
        };
        self.inbox.place(at);
        self.detail = None;
        if self.tab == Tab::Inbox {
            return;
        }
        let nth = at + 1;
        if let Some(task) = need.task() {
            self.kanban.select(&self.snapshot.board, task);
        }
        match &need {
            Need::Decision { task, .. } if self.tab == Tab::Review => self.open_review(task.clone()),
            Need::Quiet { role, .. } | Need::Waiting { role, .. } => {
                self.tab = Tab::Agents;
                self.panes.select(role);
            }
            Need::RoleQuestion(_) => self.tab = Tab::Inbox,
            _ => self.tab = Tab::Board,
        }
        let what = need.describe();
        let (english, chinese) = (what.english, what.chinese);
        self.tell(phrase!("{nth}/{count} {english}", "{nth}/{count} {chinese}"));
    }

    /// Returns the alert that the accept and revert keys act on: the one in the bar, or the inbox's selected one.
    pub fn shown_alert(&self) -> Option<&Need> {
        let is_alert = |need: &&Need| matches!(need, Need::Alert(_) | Need::Alerts { .. });
        let at_cursor = self.inbox.selected().map(|row| &row.item.need).filter(is_alert);
        if self.context() == Context::Inbox {
            return at_cursor;
        }
        let alerts = || self.inbox.items.iter().map(|item| &item.need).filter(is_alert);
        let selected = self.task().map(|task| &task.id);
        let is_in_sight = |need: &&Need| {
            need.task().is_none_or(|task| Some(task) == selected || self.snapshot.task(task).is_err())
        };
        at_cursor
            .filter(|need| self.inbox.progress == Progress::Visited && is_in_sight(need))
            .or_else(|| alerts().find(|need| selected.is_some() && need.task() == selected))
            .or_else(|| alerts().next())
    }

    pub(super) fn alert_selection(&self) -> Option<Selection> {
        Some(Selection::Only(match self.shown_alert()? {
            Need::Alert(alert) => vec![alert.identity()],
            _ => self.snapshot.alerts.iter().map(|alert| alert.identity()).collect(),
        }))
    }
}
