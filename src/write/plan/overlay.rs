//! Changes tried out in memory, with the board as it would then read.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::board::{Board, Change, FilePatch, Patch, ReadError, RepoPath, Tree, TreeEntry};
use crate::error::Result;
use crate::project::Checkout;

pub struct Overlay<'a> {
    checkout: &'a Checkout,
    pub board: Arc<Board>,
    steps: Vec<Patch>,
    /// Holds the original and the current text of each file that was touched.
    texts: BTreeMap<RepoPath, [Option<Arc<str>>; 2]>,
}

impl<'a> Overlay<'a> {
    pub fn new(checkout: &'a Checkout, board: &Arc<Board>) -> Self {
        Self { checkout, board: board.clone(), steps: Vec::new(), texts: BTreeMap::new() }
    }

    /// Returns a copy to try something on.
    pub fn fork(&self) -> Self {
        Self {
            checkout: self.checkout,
            board: self.board.clone(),
            steps: Vec::new(),
            texts: self.texts.clone(),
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
                self.texts.entry(from.clone()).or_insert([Some(file.base.clone()), None])[1] = None;
            }
            if let Some(to) = &file.to {
                self.texts.entry(to.clone()).or_default()[1] = Some(file.result().into());
            }
        }
        let changed: Vec<RepoPath> = patch.iter().flat_map(FilePatch::paths).cloned().collect();
        self.board = self.board.refreshed(self, &changed)?.into();
        self.steps.push(patch);
        Ok(())
    }

    /// Returns all the edits as one patch.
    pub fn into_patch(self) -> Patch {
        match <[Patch; 1]>::try_from(self.steps) {
            Ok([only]) => only,
            Err(_) => {
                let files = self.texts.into_iter();
                files
                    .filter_map(|(file, [old, new])| FilePatch::between(&file, old, new.as_deref()))
                    .collect()
            }
        }
    }
}

impl Tree for Overlay<'_> {
    fn entries(&self, folder: &RepoPath) -> Vec<TreeEntry> {
        let mut entries = self.checkout.entries(folder);
        for (file, [_, text]) in self.texts.iter().filter(|(file, _)| file.is_within(folder)) {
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
        self.texts.get(file).map_or_else(|| self.checkout.read(file), |[_, now]| Ok(now.clone()))
    }
}
