//! The folder that holds one sandboxed run's git directory, and how much of it has been published.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::unversioned::{read_json, write_json};
use super::{Store, StoreFolder};
use crate::error::Result;
use crate::files;
use crate::git::ObjectId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PrivateGitFolder(pub PathBuf);

#[derive(Serialize, Deserialize)]
pub struct PublishState {
    pub worktree: PathBuf,
    /// This is `None` if the run may move no branch.
    pub branch: Option<String>,
    /// This is the private branch's tip when it was last published.
    pub published: ObjectId,
    /// Lists the tips tried since. A stop can kill the publishing git before or after it moves the branch.
    #[serde(default)]
    pub attempted: Vec<ObjectId>,
}

impl PrivateGitFolder {
    pub fn of_run(store: &Store, run_name: &str) -> Self {
        Self(store.subfolder(StoreFolder::PrivateGit).join(run_name))
    }

    pub fn all(store: &Store) -> Vec<Self> {
        files::entries(&store.subfolder(StoreFolder::PrivateGit)).into_iter().map(Self).collect()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.0.join("git")
    }

    /// Returns the file that a sandbox shows as its worktree's `.git`.
    pub fn link_file(&self) -> PathBuf {
        self.0.join("link")
    }

    pub fn state(&self) -> Option<PublishState> {
        read_json(&self.state_file())
    }

    pub fn save_state(&self, state: &PublishState) -> Result<()> {
        write_json(&self.state_file(), state)
    }

    /// Removes the state first, so that a half-removed folder is never published.
    pub fn remove(&self) -> std::io::Result<()> {
        std::fs::remove_file(self.state_file())?;
        std::fs::remove_dir_all(&self.0)
    }

    fn state_file(&self) -> PathBuf {
        self.0.join("note.json")
    }
}
