//! The inbox's rows, and the PM's place among them.

use super::{Query, step_within};
use crate::board::TaskId;
use crate::history::InboxItem;
use crate::rules::attention::Need;

#[derive(Clone)]
pub struct InboxRow {
    /// The merges share one row, which has the item of the first.
    pub item: InboxItem,
    pub tasks: Vec<TaskId>,
    identity: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Progress {
    /// The PM has not begun, so the cursor stays on whatever is most urgent.
    #[default]
    NotBegun,
    /// The PM has been taken to the cursor's row.
    Visited,
    /// The visited row has gone, and the cursor is on the one that followed it.
    Next,
}

#[derive(Default)]
pub struct Inbox {
    /// These include the snoozed items.
    pub items: Vec<InboxItem>,
    pub rows: Vec<InboxRow>,
    pub cursor: usize,
    pub progress: Progress,
    pub shows_snoozed: bool,
    pub query: Query,
}

impl Inbox {
    /// The cursor stays on its row. If that has gone, it moves on to the first that followed.
    pub fn arrange(&mut self, items: Vec<InboxItem>) {
        let mut rows: Vec<InboxRow> = Vec::new();
        let with_snooze =
            |is_snoozed| items.iter().filter(move |item| item.snoozed_until.is_some() == is_snoozed);
        for item in with_snooze(false).chain(with_snooze(true).filter(|_| self.shows_snoozed)) {
            let is_shared = matches!(item.need, Need::Merge { .. }) && item.snoozed_until.is_none();
            let identity = if is_shared { item.need.key().to_owned() } else { item.need.identity() };
            let task = item.need.task().cloned();
            match rows.last_mut().filter(|row| is_shared && row.identity == identity) {
                Some(row) => {
                    row.tasks.extend(task);
                    row.item.unblocks = row.item.unblocks.max(item.unblocks);
                    row.item.since = row.item.since.into_iter().chain(item.since).min();
                }
                None => {
                    rows.push(InboxRow { item: item.clone(), tasks: task.into_iter().collect(), identity })
                }
            }
        }
        let place_of = |old: &InboxRow| rows.iter().position(|row| row.identity == old.identity);
        let kept = self.selected().and_then(place_of);
        let following = || self.rows.iter().skip(self.cursor).find_map(place_of);
        self.cursor = match self.progress {
            Progress::NotBegun => 0,
            _ => kept.or_else(following).unwrap_or(0),
        };
        if kept.is_none() && self.progress == Progress::Visited {
            self.progress = Progress::Next;
        }
        (self.items, self.rows) = (items, rows);
    }

    pub fn selected(&self) -> Option<&InboxRow> {
        self.rows.get(self.cursor)
    }

    pub fn place(&mut self, at: usize) {
        (self.cursor, self.progress) = (step_within(at, 0, self.rows.len()), Progress::Visited);
    }

    /// Moves to a match, and returns whether there is one.
    pub fn find(&mut self, direction: super::SearchDirection, language: crate::language::Language) -> bool {
        let matches = |at: usize| self.query.matches(self.rows[at].item.need.describe().get(language));
        let found = direction.find(self.cursor, self.rows.len(), matches);
        self.place(found.unwrap_or(self.cursor));
        found.is_some()
    }

    /// Returns the needs that the header counts. Their rows come first, in this order.
    pub fn needs(&self) -> impl Iterator<Item = &Need> {
        self.items.iter().filter(|item| item.asks_for_attention()).map(|item| &item.need)
    }

    pub fn merge_count(&self) -> usize {
        let shown = self.items.iter().filter(|item| item.snoozed_until.is_none());
        shown.filter(|item| matches!(item.need, Need::Merge { .. })).count()
    }

    pub fn snoozed_count(&self) -> usize {
        self.items.iter().filter(|item| item.snoozed_until.is_some()).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reviews(ids: &[&str]) -> Vec<InboxItem> {
        let need = |id: &&str| Need::Decision { task: (*id).into(), title: String::new() };
        ids.iter()
            .map(|id| InboxItem {
                need: need(id),
                since: None,
                unblocks: 0,
                snoozed_until: None,
                answer: None,
                default_at: None,
            })
            .collect()
    }

    #[test]
    fn the_cursor_keeps_its_row_and_moves_on_from_one_that_goes() {
        let mut inbox = Inbox::default();
        inbox.arrange(reviews(&["A", "B", "C", "D"]));
        inbox.place(1);
        for (ids, expected) in
            [(&["E", "A", "B", "C", "D"][..], "B"), (&["E", "A", "D"], "D"), (&["E", "A"], "E")]
        {
            inbox.arrange(reviews(ids));
            assert_eq!(inbox.selected().unwrap().tasks, [expected.into()]);
        }
    }
}
