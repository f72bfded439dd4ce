//! Where a board's text comes from: a checkout, a commit, or a test's memory.

use std::sync::Arc;

use super::{Limit, RepoPath};

pub trait Tree {
    /// Lists a folder's entries in any order. A missing folder has none.
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry>;

    /// Returns a file's whole text, BOM and line ends included, or `None` if there is no such file.
    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError>;

    /// Returns this tree if several threads may read it at once.
    fn shared(&self) -> Option<&(dyn Tree + Sync)> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: String,
    pub is_folder: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadError {
    Missing { file: RepoPath },
    NotUtf8 { file: RepoPath, line: usize },
    TooLarge { file: RepoPath, limit: u64 },
    TooManyFiles { folder: RepoPath, limit: usize },
    PastLimit { file: RepoPath, limit: Limit },
    OutsideRepository { file: RepoPath },
    Io { file: RepoPath, cause: String },
}
