//! Decides which board is meant, and which of a board's several files keeps its plain IDs.

use std::collections::BTreeSet;
use std::path::Path;

use super::Project;
use crate::board::{self, FileSet, Location, ReadError, RepoPath, Tree};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::logging::LogFailure;
use crate::phrase::{listed, phrase};

impl Project {
    /// Returns the boards that could be meant. If there are several, the PM has to choose.
    pub fn candidates(&self) -> Result<Vec<RepoPath>> {
        let tree = self.tree()?;
        let (config, _) = Config::read(&*tree)?;
        Ok(self.locations(&*tree, &config)?.into_iter().map(|location| location.path).collect())
    }

    pub(super) fn named_board(&self, config: &Config) -> Option<RepoPath> {
        self.chosen_board.clone().or_else(|| config.board())
    }

    pub fn locations(&self, tree: &dyn Tree, config: &Config) -> Result<Vec<Location>> {
        self.locations_among(tree, config, || Ok(board::discover(tree, &config.reading_rules())))
    }

    fn locations_among(
        &self,
        tree: &dyn Tree,
        config: &Config,
        search: impl FnOnce() -> Result<Vec<Location>, ReadError>,
    ) -> Result<Vec<Location>> {
        if let Some(path) = self.named_board(config) {
            return Ok(vec![self.location_at(tree, &path)?]);
        }
        let mut found = search()?;
        if found.is_empty() {
            // A folder of features stays the board when its last feature has been archived or deleted.
            let folders =
                self.store.first_files().into_iter().filter(|(path, _)| !tree.entries(path).is_empty());
            found.extend(folders.map(|(path, first)| Location::several_files(path, first)));
        }
        Ok(found.into_iter().map(|location| self.as_first_read(location)).collect())
    }

    pub(super) fn location_at(&self, tree: &dyn Tree, path: &RepoPath) -> Result<Location, ReadError> {
        let location = Location::at(tree, path)?;
        Ok(if location.path == *path && location.features_around().is_some() {
            location
        } else {
            self.as_first_read(location)
        })
    }

    /// A board that has had several files keeps their IDs, even with one file left.
    fn as_first_read(&self, location: Location) -> Location {
        let path = location.features_around().unwrap_or_else(|| location.path.clone());
        self.store.first_files().remove(&path).map_or(location, |first| Location::several_files(path, first))
    }

    pub fn location(&self, tree: &dyn Tree, config: &Config) -> Result<Location> {
        self.only_location(tree, self.locations(tree, config)?)
    }

    /// Works as [`Self::location`] does on [`Self::tree`], but searches the checkout again only if it has changed.
    pub(super) fn current_location(&self, tree: &dyn Tree, config: &Config) -> Result<Location> {
        if self.repository.is_bare {
            return self.location(tree, config);
        }
        let rules = config.reading_rules();
        let search = || {
            self.last_search.get(&self.checkout(), rules.clone(), |tree, _| Ok(board::discover(tree, &rules)))
        };
        self.only_location(tree, self.locations_among(tree, config, search)?)
    }

    fn only_location(&self, tree: &dyn Tree, locations: Vec<Location>) -> Result<Location> {
        match <[Location; 1]>::try_from(locations) {
            Ok([location]) => self.with_first_file(tree, location),
            Err(none) if none.is_empty() => Err(no_board(&self.repository.root)),
            Err(several) => Err(several_boards(&several)),
        }
    }

    /// Returns the path that gives another process this board, with any feature that is added later.
    pub fn lasting_path(&self, board: &RepoPath) -> RepoPath {
        let tree = self.checkout();
        // A configuration that cannot be read is reported by the process that gets the path.
        let is_named =
            Config::read(&tree).is_ok_and(|(config, _)| self.named_board(&config).as_ref() == Some(board));
        let folder = Location::at(&tree, board).ok().and_then(|location| location.features_around());
        let leads_here =
            |folder: &RepoPath| Location::at(&tree, folder).is_ok_and(|found| found.path == *board);
        folder.filter(|folder| !is_named && leads_here(folder)).unwrap_or_else(|| board.clone())
    }

    /// Returns where the board is now, if it was one feature's file and the features have changed.
    pub(super) fn relocated(
        &self,
        tree: &dyn Tree,
        config: &Config,
        old: &Location,
    ) -> Result<Option<Location>> {
        let is_named = self.named_board(config).as_ref() == Some(&old.path);
        let Some(folder) = old.features_around().filter(|_| !is_named) else { return Ok(None) };
        if FileSet::of(&folder).find(tree).files == [old.path.clone()] {
            return Ok(None);
        }
        // If the folder is gone, reading the old board says so.
        let now = self.location_at(tree, &folder).ok().filter(|now| now != old && !now.is_folder());
        now.map(|now| self.with_first_file(tree, now)).transpose()
    }

    /// Decides, once, which of several files keeps its plain IDs: the one that the ledger knows by them, or
    /// else the one that git's history shows to have been there first, as it does in every clone.
    fn with_first_file(&self, tree: &dyn Tree, location: Location) -> Result<Location> {
        let is_open = |_: &&RepoPath| !self.store.first_files().contains_key(&location.path);
        let Some(listed_first) = location.first_file().filter(is_open) else { return Ok(location) };
        let set = FileSet::of(&location.path);
        let (present, first_files) = (set.find(tree).files, self.store.first_files());
        let records = self.store.read_all_records()?;
        let mut recorded =
            records.all().iter().rev().map(|it| first_files.get(&it.board).unwrap_or(&it.board));
        let first = match recorded.find(|file| present.contains(file)) {
            Some(known) => known.clone(),
            None => self.first_in_history(&set)?.unwrap_or_else(|| listed_first.clone()),
        };
        if !self.repository.is_bare {
            // Where the git directory is read-only, the choice is made again at each reading.
            self.store.add_first_file(&location.path, &first).or_log("remember the board's first file");
        }
        Ok(Location::several_files(location.path, first))
    }

    /// Returns the latest file that was added while the set had no other.
    fn first_in_history(&self, set: &FileSet) -> Result<Option<RepoPath>> {
        let Some(head) = self.repository.head() else { return Ok(None) };
        let mut changes = self.repository.additions_and_deletions(&head, &set.roots())?;
        if let Some(tip) = self.board_head().filter(|tip| *tip != head) {
            // The last deletions are the board's move to its own branch, where its history goes on.
            changes.retain(|(_, file)| set.contains(file));
            changes.truncate(changes.iter().rposition(|(is_added, _)| *is_added).map_or(0, |last| last + 1));
            changes.extend(self.repository.additions_and_deletions(&tip, &set.roots())?);
        }
        let (mut present, mut first) = (BTreeSet::new(), None);
        for (is_added, file) in changes {
            if !is_added {
                present.remove(&file);
            } else if set.contains(&file) {
                first = present.is_empty().then(|| file.clone()).or(first);
                present.insert(file);
            }
        }
        Ok(first)
    }
}

fn several_boards(boards: &[Location]) -> Error {
    let (paths, example) = (listed(boards.iter().map(|location| &location.path)), &boards[0].path);
    Error::failed(phrase!("there are several boards: {paths}", "找到多个任务板：{paths}")).hint(phrase!(
        "Choose one with --board PATH. To keep the choice, run `helmroom` and choose there, or write `board: {example}` in helmroom.yaml.",
        "请用 --board 路径 选定一个。要记住选择，可运行 `helmroom` 并在其中选择，或在 helmroom.yaml 中写 `board: {example}`。"
    ))
}

fn no_board(root: &Path) -> Error {
    let root = root.display();
    Error::failed(phrase!("found no task board in {root}", "在 {root} 中没有找到任务板")).hint(phrase!(
        "`helmroom init` writes one, and --board PATH opens one with an unusual name.",
        "`helmroom init` 可新建任务板；文件名不常见时请用 --board 路径 指定。"
    ))
}
