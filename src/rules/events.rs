//! What happened between two readings of a board, whoever did it and however.

use serde::Serialize;

use super::CheckedBoard;
use super::patrol::{Alert, AlertKind};
use super::schedule::{Schedule, Wait};
use crate::board::{Board, EntryKind, RepoPath, RoleName, State, Task, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<RoleName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<RepoPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Added,
    Removed,
    Assigned,
    Released,
    Claimed,
    Submitted,
    PassedUp,
    SentBack,
    Approved,
    Rejected,
    Done,
    Blocked,
    Cancelled,
    #[default]
    Moved,
    Unblocked,
    Noted,
    Asked,
    Answered,
    Stopped,
    Resumed,
    ContractChanged,
    #[serde(rename = "finding")]
    Alert,
    Reverted,
}

impl Event {
    pub fn about(kind: EventKind, task: &Task) -> Self {
        Self { kind, task: Some(task.id.clone()), role: task.owner.clone(), ..Self::default() }
    }
}

/// Returns the events that the text of the boards alone shows.
pub fn between_boards(before: &Board, after: &Board) -> Vec<Event> {
    let mut events = Vec::new();
    for task in &after.tasks {
        match before.task(task.id.as_str()) {
            Some(old) if after.task(task.id.as_str()) == Some(task) => events.extend(task_events(old, task)),
            Some(_) => {}
            None => events.push(Event { to: Some(task.state), ..Event::about(EventKind::Added, task) }),
        }
    }
    let removed = before.tasks.iter().filter(|task| after.task(task.id.as_str()).is_none());
    events.extend(removed.map(|task| Event::about(EventKind::Removed, task)));
    events
}

/// Returns the events of [`between_boards`], and those that follow from the ledger and the
/// dependencies.
pub fn between(before: &CheckedBoard, after: &CheckedBoard) -> Vec<Event> {
    let mut events = stop_events(&before.stops(), &after.stops());
    for event in between_boards(&before.board, &after.board) {
        let task = event.task.as_ref().and_then(|id| after.board.task(id.as_str()));
        let verified = task.filter(|_| event.to.is_some()).map(|task| after.is_verified(task));
        let event = Event { verified, ..event };
        let is_revert = event.to.is_some() && task.is_some_and(|task| was_reverted(before, after, task));
        events.push(if is_revert { Event { kind: EventKind::Reverted, role: None, ..event } } else { event });
    }
    let (earlier, now) = (Schedule::of(before), Schedule::of(after));
    let is_waiting = |schedule: &Schedule, task: &Task| {
        task.state == State::Blocked || matches!(schedule.wait(task), Some(Wait::Dependencies(_)))
    };
    for task in after.board.tasks.iter().filter(|task| matches!(task.state, State::Ready | State::Rejected)) {
        if before.board.task(task.id.as_str()).is_some_and(|old| is_waiting(&earlier, old))
            && !is_waiting(&now, task)
        {
            events.push(Event::about(EventKind::Unblocked, task));
        }
    }
    let known: Vec<String> = before.alerts.iter().map(|alert| alert.identity()).collect();
    events.extend(after.alerts.iter().filter(|alert| !known.contains(&alert.identity())).map(|alert| {
        Event {
            kind: EventKind::Alert,
            task: alert.task().cloned(),
            file: Some(alert.place.file.clone()),
            text: Some(alert.describe().english),
            ..Event::default()
        }
    }));
    events
}

/// Tells whether an alert on the task has ended although the ledger has no new decision or move.
fn was_reverted(before: &CheckedBoard, after: &CheckedBoard, task: &Task) -> bool {
    let is_wrong = |alert: &Alert| alert.is_about_state() || matches!(alert.kind, AlertKind::TaskGone { .. });
    before.alerts_on(task).any(is_wrong)
        && !after.alerts_on(task).any(is_wrong)
        && before.ledger_state.mark(&task.id) == after.ledger_state.mark(&task.id)
}

type Stops = std::collections::BTreeSet<Option<RoleName>>;

/// A stop of the team is one event, although it also sets each card's flag.
pub fn stop_events(before: &Stops, after: &Stops) -> Vec<Event> {
    let changes = [(EventKind::Stopped, after, before), (EventKind::Resumed, before, after)];
    let events = changes.into_iter().flat_map(|(kind, with, without)| {
        let count = if with.contains(&None) && !without.contains(&None) { 1 } else { usize::MAX };
        with.difference(without).take(count).map(move |role| Event {
            kind,
            role: role.clone(),
            ..Event::default()
        })
    });
    events.collect()
}

fn task_events(old: &Task, new: &Task) -> Vec<Event> {
    let mut events = Vec::new();
    let mut new_entries = new.history.iter().skip(old.history.len()).peekable();
    if old.state != new.state {
        let text = new_entries
            .next_if(|entry| !matches!(entry.kind, EntryKind::Question))
            .map(|entry| entry.text.clone());
        let event = Event::about(move_kind(old.state, new.state), new);
        events.push(Event { from: Some(old.state), to: Some(new.state), text, ..event });
    } else if old.owner != new.owner {
        events.push(Event::about(EventKind::Assigned, new));
    }
    events.extend(new_entries.map(|entry| {
        let kind = match entry.kind {
            EntryKind::Question => EventKind::Asked,
            EntryKind::Answer => EventKind::Answered,
            _ => EventKind::Noted,
        };
        let role = entry.by.clone().or_else(|| new.owner.clone());
        Event { role, text: Some(entry.text.clone()), ..Event::about(kind, new) }
    }));
    events
}

fn move_kind(from: State, to: State) -> EventKind {
    match to {
        State::Ready if from == State::Draft => EventKind::Released,
        State::InProgress if from.is_handed_in() => EventKind::SentBack,
        State::InProgress => EventKind::Claimed,
        State::Submitted => EventKind::Submitted,
        State::InReview => EventKind::PassedUp,
        State::Approved => EventKind::Approved,
        State::Rejected => EventKind::Rejected,
        State::Done => EventKind::Done,
        State::Blocked => EventKind::Blocked,
        State::Cancelled => EventKind::Cancelled,
        State::Draft | State::Ready | State::Unknown => EventKind::Moved,
    }
}
