//! The board's lines, each with what it was read as.

use std::collections::{BTreeSet, HashSet};

use super::{Query, SearchDirection};
use crate::board::{Board, Place, ProblemKind, RepoPath};
use crate::ops::{self, ReadLine};

#[derive(Default)]
pub struct Reading {
    pub lines: Vec<ReadLine>,
    pub cursor: usize,
    pub query: Query,
    /// These are the rows at which something unsure starts: an unread or doubtful part, or an unknown word.
    pub unsure: Vec<usize>,
    /// The bodies of the parts that start on these lines are unfolded.
    open: BTreeSet<(RepoPath, usize)>,
}

impl Reading {
    /// Reads the lines afresh. The cursor stays on its line.
    pub fn arrange(&mut self, board: &Board) {
        let was_on_name = self.selected().is_some_and(|line| line.names_file);
        let place = self.selected().map(|line| line.place.clone());
        let has_several = board.task_files().nth(1).is_some();
        let lines_of = |file: &RepoPath| {
            let lines =
                ops::read_lines(board, file, |part| self.open.contains(&(file.clone(), part.lines[0])));
            has_several.then(|| ReadLine::naming(file)).into_iter().chain(lines)
        };
        self.lines = board.task_files().flat_map(lines_of).collect();
        let name_row = |place: &Place| self.lines.iter().position(|line| line.place.file == place.file);
        let row = place.and_then(|place| if was_on_name { name_row(&place) } else { self.row_of(&place) });
        self.cursor = row.unwrap_or_default();
        let mut words = HashSet::new();
        let unsure = board.problems.iter().filter(|problem| match &problem.kind {
            ProblemKind::UnknownStatus { text } => words.insert(text),
            ProblemKind::NoStatuses { .. } => true,
            _ => problem.lines().is_some(),
        });
        let rows: BTreeSet<usize> = unsure.filter_map(|problem| self.row_of(&problem.place)).collect();
        self.unsure = rows.into_iter().collect();
    }

    pub fn selected(&self) -> Option<&ReadLine> {
        self.lines.get(self.cursor)
    }

    /// Returns the row that shows this line, or has it folded.
    pub fn row_of(&self, place: &Place) -> Option<usize> {
        let is_in_file = |line: &ReadLine| line.place.file == place.file;
        let above = self.lines.iter().rposition(|line| is_in_file(line) && line.place.line <= place.line);
        above.or_else(|| self.lines.iter().position(is_in_file))
    }

    pub fn fold(&mut self, board: &Board, is_folded: bool) {
        let Some(line) = self.selected() else { return };
        let part = (line.place.file.clone(), line.part.lines[0]);
        if is_folded {
            self.open.remove(&part);
        } else {
            self.open.insert(part);
        }
        self.arrange(board);
    }

    pub fn go_to_unsure(&mut self, direction: SearchDirection) -> bool {
        let found = direction.find(self.cursor, self.lines.len(), |at| self.unsure.contains(&at));
        self.cursor = found.unwrap_or(self.cursor);
        found.is_some()
    }

    pub fn find(&mut self, direction: SearchDirection) -> bool {
        let found =
            direction.find(self.cursor, self.lines.len(), |at| self.query.matches(&self.lines[at].text));
        self.cursor = found.unwrap_or(self.cursor);
        found.is_some()
    }
}
