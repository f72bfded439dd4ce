//! The part of history that has been read so far.

use super::{Query, stepped};
use crate::history::{TimelineEntry, TimelineFilter};

pub const PAGE: usize = 100;

#[derive(Default)]
pub struct Timeline {
    pub filter: TimelineFilter,
    pub query: Query,
    /// `None` until the first answer.
    pub moments: Option<Vec<TimelineEntry>>,
    /// How many were last asked for.
    pub limit: usize,
    pub cursor: usize,
}

impl Timeline {
    pub fn moments(&self) -> &[TimelineEntry] {
        self.moments.as_deref().unwrap_or_default()
    }

    pub fn selected(&self) -> Option<&TimelineEntry> {
        self.moments().get(self.cursor)
    }

    pub fn take(&mut self, moments: Vec<TimelineEntry>) {
        let same = self
            .selected()
            .and_then(|selected| moments.iter().position(|moment| moment.commit.id == selected.commit.id));
        self.cursor = same.unwrap_or(stepped(self.cursor, 0, moments.len()));
        self.moments = Some(moments);
    }

    /// Whether the cursor is near the end of what was read, and history goes on.
    pub fn wants_more(&self) -> bool {
        self.moments().len() >= self.limit && self.cursor + PAGE / 2 >= self.limit
    }

    pub fn find(&mut self, seek: super::Seek) -> bool {
        let moments = self.moments();
        let found =
            seek.find(self.cursor, moments.len(), |at| self.query.admits(&moments[at].commit.message));
        self.cursor = found.unwrap_or(self.cursor);
        found.is_some()
    }
}
