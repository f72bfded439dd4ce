//! Where a board's text comes from: a checkout, a commit, or a test's memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{FilePatch, Limit, RepoPath};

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

/// A tree with some of its files replaced in memory.
#[derive(Clone)]
pub struct EditedTree<'a> {
    under: &'a dyn Tree,
    /// A deleted file has no text.
    pub edited: BTreeMap<RepoPath, Option<Arc<str>>>,
}

impl<'a> EditedTree<'a> {
    pub fn over(under: &'a dyn Tree) -> Self {
        Self { under, edited: BTreeMap::new() }
    }

    /// Returns the paths that changed.
    pub fn apply(&mut self, patch: &[FilePatch]) -> Vec<RepoPath> {
        for file in patch {
            self.edited.extend(file.from.clone().map(|from| (from, None)));
            self.edited.extend(file.to.clone().map(|to| (to, Some(file.result().into()))));
        }
        patch.iter().flat_map(FilePatch::paths).cloned().collect()
    }
}

impl Tree for EditedTree<'_> {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let mut entries = self.under.entries(folder);
        for (file, text) in self.edited.iter().filter(|(file, _)| file.is_within(folder)) {
            let below = file.as_str()[folder.as_str().len()..].trim_start_matches('/');
            let (name, is_folder) = below.split_once('/').map_or((below, false), |(name, _)| (name, true));
            if text.is_some() || !is_folder {
                entries.retain(|entry| entry.name != name);
            }
            if text.is_some() && !name.is_empty() {
                entries.push(TreeEntry { name: name.to_owned(), is_folder });
            }
        }
        entries
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        self.edited.get(file).map_or_else(|| self.under.read(file), |text| Ok(text.clone()))
    }
}
