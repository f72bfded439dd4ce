//! All that needs the PM, in the order in which to take it.

use super::activity::waiting_in_terminals;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::HashSet;

use jiff::Timestamp;

use super::waiting::RecordedTimes;
use super::{DueDefault, HistorySummary};
use crate::board::{Task, TaskId};
use crate::language::Language;
use crate::project::Snapshot;
use crate::rules::answer;
use crate::rules::attention::{self, Need};
use crate::rules::graph::OpenGraph;
use crate::rules::schedule::urgency;
use crate::store::{Snooze, SnoozedTask};

#[derive(Clone, Debug, PartialEq)]
pub struct InboxItem {
    pub need: Need,
    /// It has waited since this time, where anything tells.
    pub since: Option<Timestamp>,
    /// This many open tasks depend on its task, directly or not.
    pub unblocks: usize,
    pub snoozed_until: Option<Timestamp>,
    /// The task that awaits a decision has this answer as all its result.
    pub answer: Option<String>,
    /// A running supervisor gives the question its default at this time.
    pub default_at: Option<Timestamp>,
}

impl InboxItem {
    pub fn word(&self, language: Language) -> &'static str {
        if self.answer.is_some() { language.pick("answer", "答案") } else { self.need.word(language) }
    }

    /// A merge is not counted or announced, since the PM has made the decision already.
    pub fn asks_for_attention(&self) -> bool {
        self.snoozed_until.is_none()
            && !matches!(self.need, Need::Merge { .. } | Need::PullRequest { is_stuck: false, .. })
    }
}

impl HistorySummary {
    /// Returns the items by kind, then by their tasks' priority, by how much each frees, and oldest first.
    /// Agents count as quiet as of `known_until`, after which their activity is not known.
    pub fn inbox(&self, snapshot: &Snapshot, known_until: Timestamp, now: Timestamp) -> Vec<InboxItem> {
        let quiet = self.quiet_from(snapshot).filter(|(.., from)| *from <= known_until);
        let quiet: Vec<_> = quiet.map(|(role, task, _)| (role, task)).collect();
        let mut needs = attention::needs(snapshot, self.head_move.as_ref(), &quiet);
        needs.extend(waiting_in_terminals(snapshot));
        let late = self
            .stops
            .late_changes
            .iter()
            .filter(|change| change.roles.iter().any(|role| snapshot.is_stopped(role)));
        needs.extend(late.cloned().map(Need::LateChange));
        if needs.is_empty() {
            return Vec::new();
        }
        let (graph, recorded) = (OpenGraph::of(&snapshot.board), RecordedTimes::of(snapshot));
        let nodes: HashMap<&TaskId, usize> = graph.tasks.iter().map(|task| &task.id).zip(0..).collect();
        let mut above: HashMap<&TaskId, Vec<&TaskId>> = HashMap::new();
        for task in &graph.tasks {
            for below in snapshot.stands_on(task) {
                above.entry(&below.id).or_default().push(&task.id);
            }
        }
        let held_up_by = |id: &TaskId| {
            let above = above.get(id).into_iter().flatten().copied();
            let nodes = above.clone().chain([id]).filter_map(|id| nodes.get(id));
            let depending = nodes
                .filter(|node| !graph.dependants[**node].is_empty())
                .flat_map(|node| graph.held_up_by(*node));
            depending.chain(above).collect::<HashSet<_>>().len()
        };
        let item = |need: Need| {
            let need = match need {
                Need::Merge { task, title } | Need::PullRequest { task, title, .. }
                    if self.audit.changed_since_approval.contains(&task) =>
                {
                    Need::Decision { task, title }
                }
                other => other,
            };
            let snooze = snapshot.snoozes.get(&need.snooze_key());
            let task = need.task().and_then(|id| snapshot.board.task(id.as_str()));
            let decided = task.filter(|_| matches!(need, Need::Decision { .. }));
            let is_asked = |default: &&DueDefault| matches!(&need, Need::Question { task, entry, .. } if (task, entry) == (&default.task, &default.question));
            InboxItem {
                answer: decided.and_then(|task| self.answer(task)).map(str::to_owned),
                default_at: self.defaults.iter().find(is_asked).and_then(|default| default.at),
                since: match &need {
                    Need::Quiet { role, .. } => self.last_active.get(role).copied(),
                    _ => recorded.start_of(&need).or_else(|| self.edit_times.get(&need.identity()).copied()),
                },
                unblocks: need.task().map_or(0, held_up_by),
                snoozed_until: snooze
                    .filter(|snooze| snooze.until > now && self.is_unchanged(snapshot, &need, snooze))
                    .map(|snooze| snooze.until),
                need,
            }
        };
        let mut items: Vec<InboxItem> = needs.into_iter().map(item).collect();
        items.sort_by_cached_key(|InboxItem { need, since, unblocks, .. }| {
            let task = need.task().and_then(|id| snapshot.board.task(id.as_str()));
            (need.rank(), task.map(urgency), Reverse(*unblocks), since.unwrap_or(Timestamp::MAX))
        });
        items
    }

    /// Returns the task's answer, if that is all its result.
    pub fn answer<'a>(&self, task: &'a Task) -> Option<&'a str> {
        answer::claimed(task).filter(|_| !self.tips.contains_key(&task.id))
    }

    /// Returns what the PM is to be told of now.
    pub fn needs(&self, snapshot: &Snapshot, now: Timestamp) -> Vec<Need> {
        let items = self.inbox(snapshot, now, now).into_iter();
        items.filter(InboxItem::asks_for_attention).map(|item| item.need).collect()
    }

    fn is_unchanged(&self, snapshot: &Snapshot, need: &Need, snooze: &Snooze) -> bool {
        let task = need.task().and_then(|id| snapshot.board.task(id.as_str()));
        let tip = task.and_then(|task| self.tips.get(&task.id));
        snooze.task == task.map(|task| SnoozedTask::of(&snapshot.board, task))
            && tip.is_none_or(|tip| snooze.tip == Some(tip.to_string()))
    }
}
