//! One version of the board, with a key for each task that is the same in all three.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Versions;
use super::align::are_alike;
use crate::board::card::{Card, CardKind};
use crate::board::page::{Page, PageKind};
use crate::board::{Board, Change, EditedTree, FilePatch, RepoPath, Task, Tree};

/// A task's ID in lower case, and how many earlier tasks share it. A task without an ID keeps the
/// generated one that it has in the base.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskKey(String, usize);

#[derive(Clone)]
pub struct Version<'a> {
    pub files: EditedTree<'a>,
    pub board: Board,
    /// The keys are in the order of the board's tasks.
    pub keys: Vec<TaskKey>,
    positions: HashMap<TaskKey, usize>,
}

impl<'a> Version<'a> {
    /// If either side cannot be read as a board, all three are taken as plain text with no task.
    pub fn read_all(like: &Board, trees: Versions<&'a dyn Tree>) -> Versions<Self> {
        let boards = trees.map(|tree| like.refreshed(tree, &[RepoPath::root()]).ok());
        let are_boards = boards.ours.is_some() && boards.theirs.is_some();
        let version = |tree, board: Option<Board>| {
            let board = board.filter(|_| are_boards).unwrap_or_else(|| like.emptied());
            Self { files: EditedTree::over(tree), board, keys: Vec::new(), positions: HashMap::new() }
        };
        let mut versions = Versions {
            base: version(trees.base, boards.base),
            ours: version(trees.ours, boards.ours),
            theirs: version(trees.theirs, boards.theirs),
        };
        versions.base.find_keys(&like.emptied());
        versions.ours.find_keys(&versions.base.board);
        versions.theirs.find_keys(&versions.base.board);
        versions
    }

    pub fn find_keys(&mut self, base: &Board) {
        let is_gone = |old: &&Task| old.id_is_generated && self.board.task(old.id.as_str()).is_none();
        let mut gone: Vec<&Task> = base.tasks.iter().filter(is_gone).collect();
        let mut counts: HashMap<String, usize> = HashMap::new();
        let key = |task: &Task| {
            let is_new = task.id_is_generated && base.task(task.id.as_str()).is_none();
            let is_retitled = |old: &&Task| {
                let page = base.page(&old.place.file).filter(|page| page.kind == PageKind::OneTask);
                let has_its_file = page.is_some_and(|page| page.file == task.place.file);
                is_new && (has_its_file || are_alike(&old.title, &task.title))
            };
            let earlier = gone.iter().position(is_retitled).map(|at| gone.remove(at));
            let id = earlier.unwrap_or(task).id.as_str().to_ascii_lowercase();
            let count = counts.entry(id.clone()).or_default();
            *count += 1;
            TaskKey(id, *count - 1)
        };
        self.keys = self.board.tasks.iter().map(key).collect();
        self.positions = self.keys.iter().cloned().zip(0..).collect();
    }

    pub fn task(&self, key: &TaskKey) -> Option<&Task> {
        self.board.tasks.get(*self.positions.get(key)?)
    }

    /// Returns every card with its task's key.
    pub fn cards(&self) -> impl Iterator<Item = (&TaskKey, (&Page, &Card))> {
        let tasks = self.keys.iter().zip(&self.board.card_indices);
        tasks.flat_map(move |(key, indices)| {
            indices.iter().map(move |index| (key, self.board.card_at(*index)))
        })
    }

    /// Returns all that is written on a task's cards, without the tasks nested in it.
    pub fn words_of(&self, task: Option<&Task>) -> String {
        let indices = task.and_then(|task| self.board.position(task.id.as_str()));
        let cards = indices.iter().flat_map(|at| &self.board.card_indices[*at]);
        let text = |(page, card): (&Page, &Card)| match card.kind {
            // A cell shares its line with other tasks.
            CardKind::Cell(_) => format!("{}\n", &page.text[card.head.clone()]),
            _ => {
                let lines = crate::board::markdown::line_end::bare_lines(&page.text[card.task.span.clone()]);
                lines
                    .take(card.own_end.saturating_sub(card.lines.start))
                    .flat_map(|line| [line, "\n"])
                    .collect()
            }
        };
        cards.map(|index| text(self.board.card_at(*index))).collect()
    }

    /// A file that cannot be read counts as missing. Nothing is merged into such a file.
    pub fn text(&self, file: &RepoPath) -> Option<Arc<str>> {
        self.board.text(file).cloned().or_else(|| self.files.read(file).ok().flatten())
    }

    /// Lists the board's files and the logs, whether or not they exist.
    pub fn paths(&self) -> BTreeSet<RepoPath> {
        let board = &self.board;
        let logs = board.roles.iter().filter_map(|role| role.log.as_ref());
        let page = Some(&board.location.path)
            .filter(|_| !board.location.is_folder() && !board.location.is_several_files());
        let stop_files = crate::board::stop::files_for(Some(&board.location));
        board.files().chain(logs).chain(page).cloned().chain(stop_files).collect()
    }

    pub fn with_files(&self, files: impl IntoIterator<Item = (RepoPath, Option<Arc<str>>)>) -> Self {
        let mut version = self.clone();
        version.files.edited.extend(files);
        let changed: Vec<RepoPath> = version.files.edited.keys().cloned().collect();
        version.read_again(&changed);
        version
    }

    /// Returns whether the editor could make the change.
    pub fn change(&mut self, change: &Change) -> bool {
        self.board.plan(change).map(|patch| self.apply(&patch)).is_ok()
    }

    pub fn apply(&mut self, patch: &[FilePatch]) {
        let changed = self.files.apply(patch);
        self.read_again(&changed);
    }

    /// A board that can no longer be read has no tasks, which the merge then finds missing.
    fn read_again(&mut self, changed: &[RepoPath]) {
        self.board = self.board.refreshed(&self.files, changed).unwrap_or_else(|_| self.board.emptied());
    }
}
