//! What `setup` left in a worktree, which is no part of an agent's work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Worktree;
use super::changes::Change;
use super::safety::quoted;
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::project::config::repo_path;
use crate::runtime::process::{expand, read_json, write_json};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Setup {
    /// The command that last ran to its end.
    command: Option<String>,
    /// While it runs: what an agent had changed before.
    earlier: Option<BTreeSet<RepoPath>>,
    /// New files and folders.
    made: BTreeSet<RepoPath>,
    /// Tracked files, each with the hash of what it left there.
    changed: BTreeMap<RepoPath, String>,
}

impl Setup {
    /// A tracked file that the agent has changed further is the agent's.
    pub(super) fn accounts_for(&self, worktree: &Worktree, change: &Change) -> bool {
        let mut upwards =
            std::iter::successors(Some(change.path.clone()), |path| (!path.is_root()).then(|| path.parent()));
        (change.is_new && upwards.any(|path| self.made.contains(&path)))
            || self.changed.get(&change.path).is_some_and(|hash| *hash == worktree.hash_of(&change.path))
    }
}

impl Worktree {
    /// Whether there is a `setup` command that has not yet run to its end here.
    pub fn needs_setup(&self) -> bool {
        self.setup.is_some() && self.read_setup().command != self.setup
    }

    /// For a worktree whose files have been replaced, dependencies' lists among them.
    pub fn forget_setup(&self) -> Result<()> {
        write_json(&self.setup_file(), &Setup { command: None, ..self.read_setup() })
    }

    /// Before each run, so that what an agent did is not later taken for the work of `setup`.
    pub(in crate::runtime) fn note_start(&self, may_be_setup: bool) -> Result<()> {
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
        // A new folder goes with all that is later put in it, unless someone is meant to work there.
        let claimed: Vec<RepoPath> = self.claims.iter().map(|claim| repo_path(claim)).collect();
        let is_workplace =
            |folder: &RepoPath| claimed.iter().chain(&earlier).any(|path| path.is_within(folder));
        let whole =
            self.changes("normal")?.into_iter().filter(|new| new.is_folder && !is_workplace(&new.path));
        setup.made.extend(whole.map(|folder| folder.path));
        for change in self.changes("all")? {
            if earlier.contains(&change.path) || setup.accounts_for(self, &change) {
                continue;
            }
            match change.is_new {
                true => _ = setup.made.insert(change.path),
                false => _ = setup.changed.insert(change.path.clone(), self.hash_of(&change.path)),
            }
        }
        setup.command.clone_from(&self.setup);
        let (file, made) = (self.git_dir.join(IGNORE_FILE), setup.made.iter().map(ignore_line));
        fs::write(&file, format!("{}\n{}", self.users_ignores(), made.collect::<String>())).about(&file)?;
        write_json(&self.setup_file(), &setup)
    }

    /// What `setup` made and what the user ignores everywhere, for `core.excludesFile`.
    pub(in crate::runtime) fn ignore_file(&self) -> Option<PathBuf> {
        Some(self.git_dir.join(IGNORE_FILE)).filter(|file| file.exists())
    }

    /// The variable under which an agent's own `git add --all` leaves out what `setup` made.
    pub(in crate::runtime) fn ignore_variable(&self) -> Option<(String, String)> {
        let setting = quoted(&format!("core.excludesFile={}", self.ignore_file()?.display()));
        Some(("GIT_CONFIG_PARAMETERS".to_owned(), setting))
    }

    pub(in crate::runtime) fn users_ignores(&self) -> String {
        let home = std::env::var("XDG_CONFIG_HOME").unwrap_or_else(|_| "~/.config".to_owned());
        let file = self.repository.setting("core.excludesFile").unwrap_or(format!("{home}/git/ignore"));
        fs::read_to_string(expand(&file, &self.repository.root)).unwrap_or_default()
    }

    pub(super) fn read_setup(&self) -> Setup {
        read_json(&self.setup_file()).unwrap_or_default()
    }

    fn setup_file(&self) -> PathBuf {
        self.git_dir.join("helmroom-setup.json")
    }

    /// Empty for what is no plain file.
    fn hash_of(&self, file: &RepoPath) -> String {
        let path = self.path.join(file.as_str());
        let is_plain = path.symlink_metadata().is_ok_and(|found| found.is_file());
        let hash = is_plain.then(|| git2::Oid::hash_file(git2::ObjectType::Blob, &path).ok());
        hash.flatten().map(|hash| hash.to_string()).unwrap_or_default()
    }
}

const IGNORE_FILE: &str = "helmroom-ignore";

fn ignore_line(path: &RepoPath) -> String {
    let escaped = |letter: char| match letter {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{letter}"),
        '\n' => "?".to_owned(),
        _ => letter.to_string(),
    };
    format!("/{}\n", path.as_str().chars().map(escaped).collect::<String>())
}
