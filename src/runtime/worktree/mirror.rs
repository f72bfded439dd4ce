//! The worktree at the far end of a link, which stands in for one on the PM's machine.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::leftovers::is_half_added;
use super::{Waiting, WorkState, Worktree, lock};
use crate::error::{AboutFile, Result};
use crate::files;
use crate::git::{Head, ObjectId, Repository};

/// Holds what a mirror has to know of the original, besides its work.
#[derive(Clone, Serialize, Deserialize)]
pub struct Original {
    /// The branch is empty for a scratch worktree.
    pub branch: String,
    /// This changes whenever `setup` has to run again.
    setup: Option<String>,
    owned_paths: Vec<String>,
}

impl Worktree {
    pub fn as_original(&self) -> Original {
        let round = self.read_setup().repeats;
        Original {
            branch: self.branch.clone(),
            setup: self.setup.as_ref().map(|command| format!("{round}: {command}")),
            owned_paths: self.owned_paths.clone(),
        }
    }

    /// Lists the index's entries for the files that are in conflict, as `git update-index` takes them.
    pub fn conflict_entries(&self) -> Result<Vec<u8>> {
        if self.is_merging() {
            self.git().args(["ls-files", "--unmerged", "-z"]).bytes()
        } else {
            Ok(Vec::new())
        }
    }

    /// Occupies the mirror at `path`. One that is missing is made at `start`.
    pub fn mirror(repository: &Repository, path: &Path, start: &ObjectId, waiting: Waiting) -> Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all).about(path)?;
        let locate = || match Self::find(repository, path).filter(|found| !is_half_added(&found.git_dir)) {
            Some(found) => Ok(found),
            None => Self::add_to(repository, path, &Head::Detached(start.clone())),
        };
        let mirror = Self::occupy_when_free(repository, None, waiting, locate)?;
        mirror.recover().map(|()| mirror)
    }

    pub fn standing_for(self, Original { branch, setup, owned_paths }: Original) -> Self {
        Self { branch, setup, owned_paths, ..self }
    }

    /// Makes the mirror hold this work and no other. `conflicts` come from [`Self::conflict_entries`].
    pub fn mirror_state(&self, state: &WorkState, conflicts: &[u8]) -> Result<()> {
        if !self.branch.is_empty() && self.current_branch() != self.branch {
            let branch = format!("refs/heads/{}", self.branch);
            self.git().args(["update-ref", &branch, "HEAD"]).bytes()?;
            self.git().args(["symbolic-ref", "HEAD", &branch]).bytes()?;
        }
        self.change_state(&self.state()?, state)?;
        if conflicts.is_empty() {
            return Ok(());
        }
        // An entry with mode 0 takes the file out of the index, which makes room for its stages.
        let none = format!("0 {}\t", "0".repeat(state.id.as_str().len()));
        let names = conflicts
            .split(|&byte| byte == 0)
            .filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        let mut entries: Vec<u8> = names.flat_map(|name| [none.as_bytes(), name, b"\0"].concat()).collect();
        entries.extend(conflicts);
        self.git().args(["update-index", "-z", "--index-info"]).input(entries).bytes().map(drop)
    }

    /// Goes back to the mirror's branch, if an agent without a sandbox has left it.
    pub fn return_to_branch(self) -> Result<()> {
        self.made_ready().map(drop)
    }

    /// Removes the mirror with all that is in it, unless somebody else occupies it.
    pub fn remove_mirror(mut self) -> Result<()> {
        if !self.try_lock()? {
            return Ok(());
        }
        self.move_in(None)?;
        self.note_incomplete()?;
        files::remove_tree(&self.path).about(&self.path)?;
        let _list = lock(&self.repository)?;
        fs::remove_dir_all(&self.git_dir).about(&self.git_dir)
    }
}
