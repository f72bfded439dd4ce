//! The part of history that has been read so far.

use super::{Query, step_within};
use crate::history::{TimelineEntry, TimelineFilter};
use crate::language::Language;
use crate::ops::subject_of;

pub const PAGE: usize = 100;

#[derive(Default)]
pub struct Timeline {
    pub filter: TimelineFilter,
    pub query: Query,
    /// The entries are `None` until the first page has been read.
    pub entries: Option<Vec<TimelineEntry>>,
    /// How many entries were last requested.
    pub limit: usize,
    pub cursor: usize,
}

impl Timeline {
    pub fn entries(&self) -> &[TimelineEntry] {
        self.entries.as_deref().unwrap_or_default()
    }

    pub fn selected(&self) -> Option<&TimelineEntry> {
        self.entries().get(self.cursor)
    }

    pub fn take(&mut self, entries: Vec<TimelineEntry>) {
        let same = self
            .selected()
            .and_then(|selected| entries.iter().position(|entry| entry.commit.id == selected.commit.id));
        self.cursor = same.unwrap_or(step_within(self.cursor, 0, entries.len()));
        self.entries = Some(entries);
    }

    /// Returns whether the cursor is near the end of what was read, and history may go on.
    pub fn wants_more(&self) -> bool {
        self.entries().len() >= self.limit && self.cursor + PAGE / 2 >= self.limit
    }

    pub fn find(&mut self, direction: super::SearchDirection, language: Language) -> bool {
        let entries = self.entries();
        let found = direction.find(self.cursor, entries.len(), |at| {
            let commit = &entries[at].commit;
            self.query.matches(&commit.message) || self.query.matches(subject_of(commit).get(language))
        });
        self.cursor = found.unwrap_or(self.cursor);
        found.is_some()
    }
}
