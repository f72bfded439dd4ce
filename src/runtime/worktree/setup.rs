//! Records what `setup` left in a worktree, which is no part of an agent's work.

use crate::git::ObjectId;
use crate::printable::shell_word;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Worktree;
use super::changes::Change;
use crate::board::RepoPath;
use crate::config::{expand_path, repo_path};
use crate::error::{AboutFile, Result};
use crate::files;
use crate::logging::LogFailure;
use crate::store::unversioned::{read_json, write_json};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Setup {
    /// This is the `setup` command that last ran to its end.
    command: Option<String>,
    /// While `setup` runs, this lists what an agent had changed before.
    earlier: Option<BTreeSet<RepoPath>>,
    /// Lists the new files and folders that `setup` made.
    made: BTreeSet<RepoPath>,
    /// Lists the tracked files that `setup` changed, and the files that were set aside, each with its hash.
    changed: BTreeMap<RepoPath, String>,
    /// Lists the files that were copied for `.worktreeinclude`.
    pub(super) included: BTreeSet<RepoPath>,
    /// Counts how often `setup` was to run again, which tells a mirror on another machine to do so too.
    pub(super) repeats: u64,
}

impl Setup {
    /// Returns whether the change is the work of `setup`. A tracked file that the agent has changed further
    /// is the agent's.
    pub(super) fn accounts_for(&self, worktree: &Worktree, change: &Change) -> bool {
        (change.is_new
            && change.path.folders().chain([change.path.clone()]).any(|path| self.made.contains(&path)))
            || self.changed.get(&change.path).is_some_and(|hash| *hash == worktree.hash_of(&change.path))
    }
}

impl Worktree {
    /// Returns whether there is a `setup` command that has not yet run to its end here.
    pub fn needs_setup(&self) -> bool {
        self.setup.is_some() && self.read_setup().command != self.setup
    }

    /// Clears the record, once all that `setup` made has been removed.
    pub(super) fn forget_setup(&self) -> Result<()> {
        let file = self.git_dir.join(IGNORE_FILE);
        files::unless_missing(fs::remove_file(&file)).about(&file)?;
        write_json(&self.setup_file(), &Setup::default())
    }

    /// Has `setup` run again, since some of what it made may be gone.
    pub fn repeat_setup(&self) -> Result<()> {
        let mut setup = self.read_setup();
        if setup.command.take().is_none() && self.setup.is_none() {
            return Ok(());
        }
        setup.repeats += 1;
        write_json(&self.setup_file(), &setup)
    }

    /// Returns whether the file was written after `setup`. Among the files of `setup` it is not committed,
    /// but may be somebody's work.
    pub(super) fn is_newer_than_setup(&self, change: &Change) -> bool {
        let written = |path: PathBuf| path.symlink_metadata().and_then(|found| found.modified()).ok();
        written(self.path.join(change.path.as_str())) > written(self.git_dir.join(IGNORE_FILE))
    }

    /// Records the state before each run, so that what an agent did is not later taken for the work of
    /// `setup`.
    pub(in crate::runtime) fn record_start(&self, may_be_setup: bool) -> Result<()> {
        let mut setup = self.read_setup();
        match (may_be_setup && self.needs_setup(), &setup.earlier) {
            (true, None) => setup.earlier = Some(self.changed_files()?.into_iter().collect()),
            (false, Some(_)) => setup.earlier = None,
            _ => return Ok(()),
        }
        write_json(&self.setup_file(), &setup)
    }

    /// Remembers what `setup` made or changed, which is then never committed for an agent.
    pub fn finish_setup(&self) -> Result<()> {
        let mut setup = self.read_setup();
        let earlier = setup.earlier.take().unwrap_or_default();
        let changes = self.changes("all")?;
        let claimed: Vec<RepoPath> = self.owned_paths.iter().map(|claim| repo_path(claim)).collect();
        let is_worked_in =
            |folder: &RepoPath| claimed.iter().chain(&earlier).any(|path| path.is_within(folder));
        let mut new_folders = self.changes("normal")?;
        new_folders.retain(|new| new.is_folder);
        let is_new = |folder: &RepoPath| new_folders.iter().any(|new| folder.is_within(&new.path));
        setup.made.extend(
            bulk_folders(&changes).into_iter().filter(|folder| is_new(folder) && !is_worked_in(folder)),
        );
        for change in changes {
            if earlier.contains(&change.path) || setup.accounts_for(self, &change) {
                continue;
            }
            if change.is_new {
                setup.made.insert(change.path);
            } else {
                setup.changed.insert(change.path.clone(), self.hash_of(&change.path));
            }
        }
        setup.command.clone_from(&self.setup);
        self.write_ignore_file(&setup)?;
        write_json(&self.setup_file(), &setup)
    }

    /// Keeps the files that are new since `earlier` from being committed for an agent, unless it changes them.
    /// Returns them.
    pub fn set_aside_new_files(&self, earlier: &[RepoPath]) -> Result<Vec<RepoPath>> {
        let (mut setup, changes) = (self.read_setup(), self.own_changes()?);
        let new = changes.into_iter().filter(|change| change.is_new && !earlier.contains(&change.path));
        let new: Vec<RepoPath> = new.map(|change| change.path).collect();
        setup.changed.extend(new.iter().map(|file| (file.clone(), self.hash_of(file))));
        write_json(&self.setup_file(), &setup).map(|()| new)
    }

    /// Remembers files that are never committed or saved, whatever the branch's own `.gitignore` says.
    pub(super) fn record_included(&self, files: &[&RepoPath]) -> Result<()> {
        let (mut setup, file) = (self.read_setup(), self.git_dir.join(IGNORE_FILE));
        setup.included.extend(files.iter().copied().cloned());
        // The file's time says when `setup` ended.
        let ended = files::unless_missing(file.metadata().and_then(|found| found.modified())).about(&file)?;
        self.write_ignore_file(&setup)?;
        let ended = ended.unwrap_or(std::time::UNIX_EPOCH);
        fs::File::open(&file).and_then(|file| file.set_modified(ended)).about(&file)?;
        write_json(&self.setup_file(), &setup)
    }

    /// Returns the included files that an agent has put into a commit since `target`, even if it took them out
    /// again.
    pub fn committed_includes(&self, target: &ObjectId) -> Result<Vec<RepoPath>> {
        let included = self.read_setup().included;
        if included.is_empty() {
            return Ok(Vec::new());
        }
        let added = ["log", "--format=", "--name-only", "-z", "--no-renames", "--diff-filter=A"];
        let added = self.git().args(added).args([format!("{target}..HEAD")]).names()?;
        Ok(included.into_iter().filter(|file| added.contains(file)).collect())
    }

    fn write_ignore_file(&self, setup: &Setup) -> Result<()> {
        let lines: String = setup.made.iter().chain(&setup.included).map(ignore_line).collect();
        let file = self.git_dir.join(IGNORE_FILE);
        fs::write(&file, format!("{}\n{lines}", self.global_ignores())).about(&file)
    }

    /// Returns the file, for `core.excludesFile`, that lists what `setup` made and what the user ignores
    /// everywhere.
    pub(in crate::runtime) fn ignore_file(&self) -> Option<PathBuf> {
        Some(self.git_dir.join(IGNORE_FILE)).filter(|file| file.exists())
    }

    /// Returns the variable under which an agent's own `git add --all` leaves out what `setup` made.
    pub(in crate::runtime) fn ignore_variable(&self) -> Option<(String, String)> {
        let setting = shell_word(&format!("core.excludesFile={}", self.ignore_file()?.display()));
        Some(("GIT_CONFIG_PARAMETERS".to_owned(), setting))
    }

    pub(in crate::runtime) fn global_ignores(&self) -> String {
        let home = std::env::var("XDG_CONFIG_HOME").unwrap_or_else(|_| "~/.config".to_owned());
        let file = self.repository.setting("core.excludesFile").unwrap_or(format!("{home}/git/ignore"));
        // An empty setting turns the file off.
        let file = Some(file).filter(|file| !file.is_empty());
        file.and_then(|file| files::text_if_present(&expand_path(&file, &self.repository.root)))
            .unwrap_or_default()
    }

    pub(super) fn read_setup(&self) -> Setup {
        read_json(&self.setup_file()).unwrap_or_default()
    }

    fn setup_file(&self) -> PathBuf {
        self.git_dir.join("helmroom-setup.json")
    }

    /// Returns an empty hash for anything but a readable plain file.
    fn hash_of(&self, file: &RepoPath) -> String {
        let path = self.path.join(file.as_str());
        let is_plain = path.symlink_metadata().is_ok_and(|found| found.is_file());
        if !is_plain {
            return String::new();
        }
        let hash =
            git2::Oid::hash_file(git2::ObjectType::Blob, &path).or_log("hash a file that setup changed");
        hash.map(|hash| hash.to_string()).unwrap_or_default()
    }
}

const IGNORE_FILE: &str = "helmroom-ignore";
const FILES_OF_A_BULK_FOLDER: usize = 200;

/// Returns folders such as `node_modules`, which are skipped with all that is later put in them. A folder
/// that only leads to one, or that has few files, may be where an agent is going to work.
fn bulk_folders(changes: &[Change]) -> Vec<RepoPath> {
    let mut sizes: BTreeMap<RepoPath, usize> = BTreeMap::new();
    for folder in changes.iter().flat_map(|change| change.path.folders()) {
        *sizes.entry(folder).or_default() += 1;
    }
    sizes.retain(|_, size| *size > FILES_OF_A_BULK_FOLDER);

    let is_mostly_elsewhere = |folder: &RepoPath, size: usize| {
        let below: usize =
            sizes.iter().filter(|(inner, _)| inner.parent() == *folder).map(|(_, size)| size).sum();
        size - below <= FILES_OF_A_BULK_FOLDER
    };
    sizes
        .iter()
        .filter(|(folder, size)| !is_mostly_elsewhere(folder, **size))
        .map(|(folder, _)| folder.clone())
        .collect()
}

fn ignore_line(path: &RepoPath) -> String {
    let escaped = |letter: char| match letter {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{letter}"),
        '\n' => "?".to_owned(),
        _ => letter.to_string(),
    };
    format!("/{}\n", path.as_str().chars().map(escaped).collect::<String>())
}
