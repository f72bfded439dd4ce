//! For each board of several files, the file whose tasks keep their plain IDs.

use std::collections::BTreeMap;

use super::{Store, StoreFile, load_if_there, save};
use crate::board::RepoPath;
use crate::error::Result;

/// Maps the path of a board of several files to its first file.
pub type FirstFiles = BTreeMap<RepoPath, RepoPath>;

impl Store {
    pub fn first_files(&self) -> FirstFiles {
        load_if_there(&self.file(StoreFile::FirstFiles)).unwrap_or_default()
    }

    pub fn add_first_file(&self, board: &RepoPath, first: &RepoPath) -> Result<()> {
        let mut files = self.first_files();
        files.entry(board.clone()).or_insert_with(|| first.clone());
        save(&self.file(StoreFile::FirstFiles), &files)
    }
}
