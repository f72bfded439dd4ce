//! Says which paths are a board's own, without the board having to be readable.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::layout::markdown_stem;
use super::{Board, FileSet, RepoPath, Tree};

/// The texts of a board's files.
pub type Texts = BTreeMap<RepoPath, Arc<str>>;

/// The board, its task files, cards, logs and stop files, including those that do not exist yet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    files: BTreeSet<RepoPath>,
    /// Every Markdown file in these folders belongs.
    folders: BTreeSet<RepoPath>,
    /// Every Markdown file in these folders belongs, and in the folders directly in them.
    task_folders: BTreeSet<RepoPath>,
    /// Each names a [`FileSet`].
    sets: BTreeSet<RepoPath>,
}

impl Scope {
    /// `real_name` gives the path that a link leads to.
    pub fn of(board: &Board, real_name: impl Fn(&RepoPath) -> RepoPath) -> Self {
        let sources = &board.sources;
        let mut scope = Self {
            folders: sources.team.folders.iter().map(&real_name).collect(),
            task_folders: sources.card_folder.iter().map(&real_name).collect(),
            ..Self::default()
        };
        let logs = board.roles.iter().filter_map(|role| role.log.as_ref());
        let files = board.files().chain(logs).chain(&sources.stop_files);
        scope.files = files.map(real_name).filter(|file| !scope.holds(file)).collect();
        // A set's files are listed too, since git does not read every pattern as helmroom does.
        scope.sets.extend(board.location.is_several_files().then(|| board.location.path.clone()));
        scope
    }

    pub fn joined_with(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.folders.extend(other.folders);
        self.task_folders.extend(other.task_folders);
        self.sets.extend(other.sets);
        self
    }

    pub fn holds(&self, file: &RepoPath) -> bool {
        self.files.contains(file)
            || self.holds_as_task(file)
            || (is_markdown(file) && self.folders.contains(&file.parent()))
            || self.sets.iter().any(|set| FileSet::of(set).contains(file))
    }

    pub fn holds_as_task(&self, file: &RepoPath) -> bool {
        let folder = file.parent();
        is_markdown(file)
            && (self.task_folders.contains(&folder) || self.task_folders.contains(&folder.parent()))
    }

    /// Leaves out the files that cannot be read as text.
    pub fn texts(&self, tree: &dyn Tree) -> Texts {
        let inside = |folder: &RepoPath, are_folders: bool| -> Vec<RepoPath> {
            let entries = tree.entries(folder).into_iter().filter(|entry| entry.is_folder == are_folders);
            entries.map(|entry| folder.join(&entry.name)).collect()
        };
        let lanes: Vec<RepoPath> = self.task_folders.iter().flat_map(|top| inside(top, true)).collect();
        let folders = self.folders.iter().chain(&self.task_folders).chain(&lanes);
        let listed = folders.flat_map(|folder| inside(folder, false)).filter(is_markdown);
        let in_sets = self.sets.iter().flat_map(|set| FileSet::of(set).find(tree).files);
        let files = listed.chain(in_sets).chain(self.files.iter().cloned());
        files.filter_map(|file| Some((file.clone(), tree.read(&file).ok()??))).collect()
    }

    /// Returns the lines of a `.gitignore` that name these files.
    pub fn ignore_patterns(&self) -> Vec<String> {
        let literal = |path: &RepoPath| -> String {
            let escaped = |letter: char| match letter {
                '\n' | '\r' => "?".to_owned(),
                '*' | '?' | '[' | '\\' | ' ' => format!("\\{letter}"),
                _ => letter.to_string(),
            };
            let from_root = (!path.is_root()).then(|| "/".to_owned());
            from_root.into_iter().chain(path.as_str().chars().map(escaped)).collect()
        };
        let lanes = self.task_folders.iter().map(|top| literal(top) + "/*");
        let folders = self.folders.iter().chain(&self.task_folders).map(literal).chain(lanes);
        let in_folders = folders.flat_map(|folder| ["md", "markdown"].map(|end| format!("{folder}/*.{end}")));
        self.files.iter().map(literal).chain(in_folders).collect()
    }
}

fn is_markdown(file: &RepoPath) -> bool {
    markdown_stem(file.file_name()).is_some()
}
