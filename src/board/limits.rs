//! The limits on a board's size. A larger board is refused before it can make helmroom slow.

use std::sync::Arc;

use super::card::Card;
use super::markdown::line_end::whole_lines;
use super::page::Page;
use super::{ReadError, RepoPath, Tree, TreeEntry};

pub const TASK_FILES: usize = 50_000;
pub const TASKS: usize = 100_000;
pub const LINES: usize = 1_000_000;
pub const LINE_BYTES: usize = 1 << 20;
pub const BOARD_BYTES: usize = 256 << 20;
pub const DEPENDENCIES: usize = 1_000_000;
pub const DEPENDENCIES_OF_A_TASK: usize = 10_000;
/// At most this many skipped lines are listed.
pub const PASSED_OVER: usize = 10_000;
const HEADING_CHARACTERS: usize = 200;

/// Shortens a heading, since each task under it keeps a copy.
pub fn short_heading(heading: &str) -> String {
    heading.chars().take(HEADING_CHARACTERS).collect()
}

/// A limit that was exceeded, with the most that it allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Lines(usize),
    LineBytes { line: usize, most: usize },
    Tasks(usize),
    DependenciesOfATask(usize),
    Dependencies(usize),
}

fn refusal(file: &RepoPath, limit: Limit) -> ReadError {
    ReadError::PastLimit { file: file.clone(), limit }
}

pub fn check_text(file: &RepoPath, text: &str) -> Result<(), ReadError> {
    if text.len() <= LINES.min(LINE_BYTES) {
        return Ok(());
    }
    match whole_lines(text).enumerate().find(|(at, line)| *at >= LINES || line.len() > LINE_BYTES) {
        None => Ok(()),
        Some((LINES, _)) => Err(refusal(file, Limit::Lines(LINES))),
        Some((at, _)) => Err(refusal(file, Limit::LineBytes { line: at + 1, most: LINE_BYTES })),
    }
}

/// A tree that refuses files with too many lines, or too long a line.
pub struct LimitedTree<'a>(pub &'a dyn Tree);

impl Tree for LimitedTree<'_> {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        self.0.entries(folder)
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        self.0.read(file)?.map(|text| check_text(file, &text).map(|()| text)).transpose()
    }
}

/// Counts how much has been read so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    bytes: usize,
    tasks: usize,
    dependencies: usize,
    most_dependencies: usize,
}

impl Tally {
    pub fn of(pages: &[Arc<Page>]) -> Self {
        let mut tally = Self::default();
        for page in pages {
            tally.add(page.tally, page.text.len());
        }
        tally
    }

    pub fn count(&mut self, card: &Card) {
        let dependencies = card.mentions.len();
        self.add(Self { bytes: 0, tasks: 1, dependencies, most_dependencies: dependencies }, 0);
    }

    /// Adds the tally of a file of `bytes` bytes.
    pub fn add(&mut self, other: Self, bytes: usize) {
        self.bytes += bytes;
        self.tasks += other.tasks;
        self.dependencies += other.dependencies;
        self.most_dependencies = self.most_dependencies.max(other.most_dependencies);
    }

    fn excess(&self) -> Option<Limit> {
        let over = |count, most, limit: fn(usize) -> Limit| (count > most).then(|| limit(most));
        over(self.tasks, TASKS, Limit::Tasks)
            .or(over(self.most_dependencies, DEPENDENCIES_OF_A_TASK, Limit::DependenciesOfATask))
            .or(over(self.dependencies, DEPENDENCIES, Limit::Dependencies))
    }

    pub fn is_over(&self) -> bool {
        self.excess().is_some()
    }

    pub fn check(&self, board: &RepoPath) -> Result<(), ReadError> {
        if self.bytes > BOARD_BYTES {
            return Err(ReadError::TooLarge { file: board.clone(), limit: BOARD_BYTES as u64 });
        }
        self.excess().map_or(Ok(()), |limit| Err(refusal(board, limit)))
    }
}
