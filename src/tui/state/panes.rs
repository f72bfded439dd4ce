//! The agents' panes.

use super::{Query, stepped};
use crate::board::RoleName;
use crate::project::agents::{LogTail, TailLine};

#[derive(Default)]
pub struct Panes {
    pub names: Vec<RoleName>,
    pub tails: Vec<LogTail>,
    pub cursor: usize,
    pub is_zoomed: bool,
    /// The offset in its file of the last line that the zoomed pane shows. `None` follows the end.
    pub anchor: Option<u64>,
    pub query: Query,
}

impl Panes {
    pub fn arrange(&mut self, names: Vec<RoleName>) {
        let same = self.selected().and_then(|selected| names.iter().position(|name| name == selected));
        self.cursor = same.unwrap_or(stepped(self.cursor, 0, names.len()));
        self.is_zoomed &= same.is_some();
        self.names = names;
    }

    pub fn selected(&self) -> Option<&RoleName> {
        self.names.get(self.cursor)
    }

    pub fn select(&mut self, name: &RoleName) {
        self.place(self.names.iter().position(|known| known == name).unwrap_or(self.cursor));
    }

    pub fn place(&mut self, at: usize) {
        (self.cursor, self.anchor) = (stepped(at, 0, self.names.len()), None);
    }

    pub fn tail(&self, name: &RoleName) -> Option<&LogTail> {
        self.tails.iter().find(|tail| tail.role == *name)
    }

    pub fn lines(&self) -> &[TailLine] {
        self.selected().and_then(|name| self.tail(name)).map_or(&[], |tail| &tail.lines)
    }

    /// How many of the selected pane's lines lie at or above the bottom of its window.
    pub fn end(&self) -> usize {
        let lines = self.lines();
        self.anchor.map_or(lines.len(), |anchor| lines.partition_point(|line| line.offset <= anchor))
    }

    /// `least` is how many lines fill the window from the top.
    pub fn scroll(&mut self, by: isize, least: usize) {
        let end = self.end().max(least).saturating_add_signed(by).max(least).max(1);
        self.anchor = self.lines().get(end - 1).filter(|_| end < self.lines().len()).map(|line| line.offset);
    }

    /// Whether there is a match.
    pub fn find(&mut self, is_forward: bool, from_here: bool) -> bool {
        let lines = self.lines();
        let from = self.end().saturating_sub(usize::from(!from_here));
        let found = super::next_match(from, is_forward, lines.len(), |at| {
            !self.query.places_in(&lines[at].text).is_empty()
        });
        self.anchor = found.map(|at| lines[at].offset).or(self.anchor);
        found.is_some()
    }
}
