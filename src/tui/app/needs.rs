//! The queue of what needs the PM: ringing the bell, stepping through it, and when it next changes.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::{App, Tab};
use crate::board::RoleName;
use crate::history::HistorySummary;
use crate::ops::Selection;
use crate::phrase::phrase;
use crate::rules::attention::Need;
use crate::tui::message::{Effect, Job};
use crate::tui::state::age::Age;

#[derive(Default)]
pub struct NeedQueue {
    pub needs: Vec<Need>,
    /// The identity of the need that the PM last jumped to.
    visited: Option<String>,
    /// When history was last summarized. Agents count as quiet as of then, since later activity is not yet known.
    summarized_at: Option<Timestamp>,
}

impl App {
    pub(super) fn take_summary(&mut self, summary: Arc<HistorySummary>) {
        self.summary = summary;
        if self.queue.summarized_at.replace(self.now).is_none() {
            // Needs that existed when the control room opened ring no bell.
            self.queue.needs = self.summary.needs(&self.snapshot, self.now);
        }
        self.refresh_needs();
    }

    pub(super) fn refresh_needs(&mut self) {
        let needs = self.summary.needs(&self.snapshot, self.queue.summarized_at.unwrap_or(Timestamp::MIN));
        let known: HashSet<String> = self.queue.needs.iter().map(Need::identity).collect();
        if needs.iter().any(|need| !known.contains(&need.identity())) {
            self.effects.push(Effect::Bell);
        }
        self.queue.needs = needs;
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
        quiet
            .chain(ages)
            .chain(runs)
            .chain(messages)
            .chain(self.commit_due)
            .filter(|tick| *tick > self.now)
            .min()
    }

    pub fn last_active(&self, name: &RoleName) -> Option<Timestamp> {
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
        let (needs, selected) = (&self.queue.needs, self.task_id());
        let is_selected =
            |need: &Need| matches!(need, Need::Decision { task, .. } if Some(task) == selected.as_ref());
        let visited = needs.iter().position(|need| Some(need.identity()) == self.queue.visited);
        let at = visited
            .or_else(|| needs.first().is_some_and(is_selected).then_some(0))
            .map_or(0, |at| (at + 1) % needs.len());
        let Some(need) = needs.get(at).cloned() else {
            return self.tell(phrase!("Nothing needs you", "没有需要你处理的事"));
        };
        let (nth, count) = (at + 1, needs.len());
        self.queue.visited = Some(need.identity());
        self.detail = None;
        if let Some(task) = need.task() {
            self.kanban.select(&self.snapshot.board, task);
        }
        match &need {
            Need::Decision { task, .. } if self.tab == Tab::Review => self.open_review(task.clone()),
            Need::Quiet { role, .. } => {
                self.tab = Tab::Agents;
                self.panes.select(role);
            }
            _ => self.tab = Tab::Board,
        }
        let what = need.describe();
        let (english, chinese) = (what.english, what.chinese);
        self.tell(phrase!("{nth}/{count} {english}", "{nth}/{count} {chinese}"));
    }

    /// Returns the alert in the bar, which the accept and revert keys act on.
    pub fn shown_alert(&self) -> Option<&Need> {
        let alerts =
            || self.queue.needs.iter().filter(|need| matches!(need, Need::Alert(_) | Need::Alerts { .. }));
        let selected = self.task().map(|task| &task.id);
        let is_in_sight = |need: &&Need| {
            need.task().is_none_or(|task| Some(task) == selected || self.snapshot.task(task).is_err())
        };
        let visited = alerts().filter(is_in_sight).find(|need| Some(need.identity()) == self.queue.visited);
        visited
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
