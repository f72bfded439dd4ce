//! A changed file with its text before and after.

use std::collections::HashSet;

use crate::board::RepoPath;
use crate::git::{FileChange, Objects, Version};
use crate::rules::leftovers;

/// The text of a larger file is not read.
pub const TEXT_LIMIT: u64 = 4 << 20;
/// One reading takes in this many bytes. Further files are known by their names and sizes alone.
const TOTAL_LIMIT: u64 = 64 << 20;

pub struct ChangedFile {
    pub change: FileChange,
    pub path: RepoPath,
    /// A text is empty where the file is missing, binary or not read.
    pub old: String,
    pub new: String,
    pub new_size: u64,
    /// The new version was left unread for its size, or for the size of the whole change.
    pub is_unread: bool,
}

impl ChangedFile {
    pub fn read_all(objects: &Objects, changes: &[FileChange]) -> Vec<Self> {
        let mut budget = TOTAL_LIMIT;
        let file = |change: &FileChange| {
            let is_tools = leftovers::tool_folder(&change.path()).is_some() && !is_link(change.new.as_ref());
            let limit = if is_tools { 0 } else { TEXT_LIMIT.min(budget) };
            let [old, new] = [&change.old, &change.new].map(|side| objects.load_within(side.as_ref(), limit));
            let read: usize = [&old, &new].into_iter().flatten().map(Vec::len).sum();
            budget = budget.saturating_sub(read as u64);
            Self {
                change: change.clone(),
                path: change.path(),
                new_size: new.as_ref().map_or_else(|size| *size, |bytes| bytes.len() as u64),
                is_unread: new.is_err() && !is_tools,
                // Against an unread version, all of the old text would count as removed.
                old: if new.is_ok() { text(old) } else { String::new() },
                new: text(new),
            }
        };
        changes.iter().map(file).collect()
    }

    pub fn old_path(&self) -> Option<&RepoPath> {
        self.change.old.as_ref().map(|old| &old.path)
    }

    pub fn is_new(&self) -> bool {
        self.change.old.is_none()
    }

    pub fn is_deleted(&self) -> bool {
        self.change.new.is_none()
    }

    pub fn is_link(&self) -> bool {
        is_link(self.change.new.as_ref())
    }

    /// Returns the lines that the old text has nowhere, trimmed.
    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        only_in(&self.new, &self.old)
    }

    pub fn removed_lines(&self) -> impl Iterator<Item = &str> {
        only_in(&self.old, &self.new)
    }
}

pub fn extension(path: &RepoPath) -> &str {
    path.file_name().rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn is_link(version: Option<&Version>) -> bool {
    version.is_some_and(|version| version.mode == 0o120000)
}

fn text(loaded: Result<Vec<u8>, u64>) -> String {
    match loaded {
        Ok(bytes) if !bytes.iter().take(8000).any(|&byte| byte == 0) => String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        _ => String::new(),
    }
}

fn only_in<'a>(one: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    let known: HashSet<&str> = other.lines().map(str::trim).collect();
    one.lines().map(str::trim).filter(move |line| !line.is_empty() && !known.contains(line))
}
