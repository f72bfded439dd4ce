//! Changes tried out in memory, with the board as it would then read.

use crate::config::Config;
use crate::rules::CONFIG_FILE;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::board::{Board, Change, EditedTree, FilePatch, Patch, ReadError, RepoPath, Tree, TreeEntry};
use crate::error::Result;
use crate::project::Checkout;

pub struct Overlay<'a> {
    files: EditedTree<'a>,
    pub board: Arc<Board>,
    steps: Vec<Patch>,
    /// Holds the original text of each file that was touched.
    originals: BTreeMap<RepoPath, Option<Arc<str>>>,
}

impl<'a> Overlay<'a> {
    pub fn new(checkout: &'a Checkout, board: &Arc<Board>) -> Self {
        Self {
            files: EditedTree::over(checkout),
            board: board.clone(),
            steps: Vec::new(),
            originals: BTreeMap::new(),
        }
    }

    /// Returns a copy to try something on.
    pub fn fork(&self) -> Self {
        Self {
            files: self.files.clone(),
            board: self.board.clone(),
            steps: Vec::new(),
            originals: self.originals.clone(),
        }
    }

    pub fn change(&mut self, change: &Change) -> Result<()> {
        self.apply(self.board.plan(change)?)
    }

    /// Gives a file this text, or deletes it.
    pub fn put(&mut self, file: &RepoPath, text: Option<&str>) -> Result<()> {
        let patch = FilePatch::between(file, self.read(file)?, text);
        self.apply(patch.into_iter().collect())
    }

    pub fn apply(&mut self, patch: Patch) -> Result<()> {
        for file in &patch {
            if let Some(from) = &file.from {
                self.originals.entry(from.clone()).or_insert(Some(file.base.clone()));
            }
            if let Some(to) = &file.to {
                self.originals.entry(to.clone()).or_default();
            }
        }
        let changed = self.files.apply(&patch);
        // A configuration that cannot be read has no rules, and is reported when the change is judged.
        let config = changed.contains(&CONFIG_FILE.into()).then(|| Config::read(self).ok()).flatten();
        self.board = match config.map(|(config, _)| config.reading_rules()) {
            Some(rules) if rules != *self.board.rules() => Board::read(self, &self.board.location, &rules)?,
            _ => self.board.refreshed(self, &changed)?,
        }
        .into();
        self.steps.push(patch);
        Ok(())
    }

    /// Returns all the edits as one patch.
    pub fn into_patch(self) -> Patch {
        match <[Patch; 1]>::try_from(self.steps) {
            Ok([only]) => only,
            Err(_) => {
                let files = self.originals.into_iter().zip(self.files.edited.into_values());
                files
                    .filter_map(|((file, old), new)| FilePatch::between(&file, old, new.as_deref()))
                    .collect()
            }
        }
    }
}

impl Tree for Overlay<'_> {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        self.files.entries(folder)
    }

    fn read(&self, file: &RepoPath) -> Result<Option<Arc<str>>, ReadError> {
        self.files.read(file)
    }
}
