//! The agents' panes: one for each role, and one more for each further live run of that role.

use super::{Query, step_within};
use crate::board::RoleName;
use crate::rules::screen::Screen;
use crate::runtime::monitor::TeamActivity;
use crate::runtime::run::transcript::TranscriptLine;
use crate::store::journal::Run;

#[derive(Default)]
pub struct Panes {
    pub names: Vec<RoleName>,
    pub activity: TeamActivity,
    pub cursor: usize,
    pub is_zoomed: bool,
    /// Set when logs and cards are shown even though there is a run to show.
    pub prefers_logs: bool,
    /// The position of the last line that the zoomed pane shows. `None` follows the end.
    pub anchor: Option<u64>,
    pub query: Query,
}

impl Panes {
    pub fn arrange(&mut self, roles: Vec<RoleName>) {
        let panes = |role: RoleName| {
            let count = self.activity.live_runs_of(&role).count();
            std::iter::repeat_n(role, count.max(1))
        };
        let names: Vec<RoleName> = roles.into_iter().flat_map(panes).collect();
        let of_role = (0..names.len()).filter(|at| Some(&names[*at]) == self.selected());
        let same = of_role.take(self.index_within_role(self.cursor) + 1).last();
        self.cursor = same.unwrap_or(step_within(self.cursor, 0, names.len()));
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
        (self.cursor, self.anchor) = (step_within(at, 0, self.names.len()), None);
    }

    /// Returns the pane's index among the panes of its role.
    fn index_within_role(&self, at: usize) -> usize {
        self.names.iter().take(at).filter(|name| Some(*name) == self.names.get(at)).count()
    }

    pub fn run(&self, at: usize) -> Option<&Run> {
        self.activity.run_of(self.names.get(at)?, self.index_within_role(at))
    }

    pub fn transcript(&self, at: usize) -> Option<&[TranscriptLine]> {
        self.activity
            .transcripts
            .get(&self.run(at)?.id)
            .filter(|_| !self.prefers_logs)
            .map(|lines| lines.as_slice())
    }

    pub fn screen_of(&self, role: &RoleName) -> Option<&Screen> {
        self.activity.screens.iter().find(|(linked, _)| linked.is(role)).map(|(_, screen)| &**screen)
    }

    /// Returns the terminal that the pane shows. A live run comes first, and a search is one of the log.
    pub fn screen(&self, at: usize) -> Option<&Screen> {
        let is_searched = self.is_zoomed && !self.query.is_empty();
        let is_covered =
            self.prefers_logs || is_searched || self.run(at).is_some_and(|run| run.ending.is_none());
        self.screen_of(self.names.get(at)?).filter(|_| !is_covered)
    }

    pub fn lines(&self) -> &[TranscriptLine] {
        let log = || Some(self.activity.log_of(self.selected()?)?.lines.as_slice());
        self.transcript(self.cursor).or_else(log).unwrap_or_default()
    }

    /// Returns how many of the selected pane's lines lie at or above the bottom of its window.
    pub fn end(&self) -> usize {
        let lines = self.lines();
        self.anchor.map_or(lines.len(), |anchor| lines.partition_point(|line| line.position <= anchor))
    }

    /// `filling` is the number of lines that fill the window from the top.
    pub fn scroll(&mut self, by: isize, filling: usize) {
        let end = self.end().max(filling).saturating_add_signed(by).max(filling).max(1);
        self.anchor =
            self.lines().get(end - 1).filter(|_| end < self.lines().len()).map(|line| line.position);
    }

    /// Scrolls to a match, and returns whether there is one.
    pub fn find(&mut self, direction: super::SearchDirection) -> bool {
        let lines = self.lines();
        let found = direction.find(self.end().saturating_sub(1), lines.len(), |at| {
            !self.query.match_ranges(&lines[at].text).is_empty()
        });
        self.anchor = found.map(|at| lines[at].position).or(self.anchor);
        found.is_some()
    }
}
