//! Where a board is: a file, a folder of task files, or several files.

use super::discover;
use super::file_set::{self, FileSet};
use crate::board::{ReadError, RepoPath, Tree};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// For several files this is a glob, a list in braces, or a folder of features.
    pub path: RepoPath,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    File,
    Folder,
    /// The tasks of the `first` file keep the IDs that they have when it is read alone. It may be gone.
    SeveralFiles {
        first: RepoPath,
    },
}

impl Location {
    pub(in crate::board) fn file(path: RepoPath) -> Self {
        Self { path, kind: Kind::File }
    }

    pub(in crate::board) fn folder(path: RepoPath) -> Self {
        Self { path, kind: Kind::Folder }
    }

    pub fn several_files(path: RepoPath, first: RepoPath) -> Self {
        Self { path, kind: Kind::SeveralFiles { first } }
    }

    /// Locates the board at `path`. A folder that holds one board, such as `team` or `backlog`,
    /// means that board. Of several files, the one that is listed first counts as the first.
    pub fn at(tree: &dyn Tree, path: &RepoPath) -> Result<Self, ReadError> {
        let entry = tree.entries(&path.parent()).into_iter().find(|entry| entry.name == path.file_name());
        let missing = || ReadError::Missing { file: path.clone() };
        match entry.map(|entry| entry.is_folder).or(path.is_root().then_some(true)) {
            Some(true) => Ok(discover::within(tree, path).unwrap_or(Self::folder(path.clone()))),
            Some(false) => Ok(Self::file(path.clone())),
            None if file_set::is_pattern(path) => {
                let first = FileSet::of(path).find(tree).files.into_iter().next().ok_or_else(missing)?;
                Ok(Self::several_files(path.clone(), first))
            }
            None => tree.read(path).and(Err(missing())),
        }
    }

    /// Locates this board in another version of the repository, where its tasks must have the same IDs.
    pub fn in_version(&self, tree: &dyn Tree) -> Result<Self, ReadError> {
        if self.is_several_files() { Ok(self.clone()) } else { Self::at(tree, &self.path) }
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn is_several_files(&self) -> bool {
        self.first_file().is_some()
    }

    pub fn first_file(&self) -> Option<&RepoPath> {
        if let Kind::SeveralFiles { first } = &self.kind { Some(first) } else { None }
    }

    /// Returns the folder of features, such as `specs`, of a board that is one feature's file.
    pub fn features_around(&self) -> Option<RepoPath> {
        file_set::features_around(&self.path).filter(|_| self.kind == Kind::File)
    }

    /// Whether OpenSpec has moved the one file at `path` to its archive.
    pub fn is_archived(tree: &dyn Tree, path: &RepoPath) -> bool {
        file_set::features_around(path)
            .is_some_and(|folder| FileSet::of(&folder).archived(tree).contains(path))
    }

    /// Returns what goes before the IDs that `file` gives its tasks.
    pub(in crate::board) fn id_prefix(&self, file: &RepoPath) -> String {
        self.first_file()
            .filter(|first| *first != file)
            .map(|_| file_set::id_prefix(file))
            .unwrap_or_default()
    }

    /// Returns the folder that holds the board. Several files may be anywhere, so theirs is the root.
    pub(in crate::board) fn parent(&self) -> RepoPath {
        if self.is_several_files() { RepoPath::root() } else { self.path.parent() }
    }
}
