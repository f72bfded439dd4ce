//! What a sync has yet to do here after merging two boards, and the renaming of what is stored by a task's ID.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, discard, load_if_there, save};
use crate::board::{JoinedState, Renumbering, RepoPath, RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::git::ObjectId;

/// This is written before the branch moves, so that the next command can finish after a kill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingRenumbering {
    pub branch: String,
    /// Nothing is renamed until the branch has this merge commit.
    pub commit: ObjectId,
    pub board: RepoPath,
    pub ids: Renumbering,
    /// These are the full names of the branches and other refs to rename.
    pub refs: Vec<String>,
    /// These roles are at work on a renumbered task, and are told.
    pub owners: Vec<RoleName>,
}

/// These tasks' states go into the ledger once the other clones' records are in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingStates {
    pub branch: String,
    pub commit: ObjectId,
    pub states: Vec<(TaskId, JoinedState)>,
}

impl Store {
    pub fn pending_renumbering(&self) -> Option<PendingRenumbering> {
        load_if_there(&self.file(StoreFile::PendingRenumbering))
    }

    pub fn set_pending_renumbering(&self, pending: Option<&PendingRenumbering>) -> Result<()> {
        save_or_discard(&self.file(StoreFile::PendingRenumbering), pending)
    }

    pub fn pending_states(&self) -> Vec<PendingStates> {
        load_if_there(&self.file(StoreFile::PendingStates)).unwrap_or_default()
    }

    pub fn set_pending_states(&self, pending: &[PendingStates]) -> Result<()> {
        save_or_discard(&self.file(StoreFile::PendingStates), Some(&pending).filter(|it| !it.is_empty()))
    }

    /// Returns the worktrees that are still in the folder of their task's old ID, each with its new place.
    pub fn worktrees_to_move(&self) -> Vec<(PathBuf, PathBuf)> {
        load_if_there(&self.file(StoreFile::WorktreesToMove)).unwrap_or_default()
    }

    pub fn set_worktrees_to_move(&self, moves: &[(PathBuf, PathBuf)]) -> Result<()> {
        save_or_discard(&self.file(StoreFile::WorktreesToMove), Some(&moves).filter(|it| !it.is_empty()))
    }

    /// Renames all but the ledger's records. Doing it again changes nothing. The caller holds the write lock.
    pub fn renumber(&self, ids: &Renumbering) -> Result<()> {
        for (old, new) in &ids.0 {
            for (from, to) in
                self.files_of(old).iter().zip(self.files_of(new)).filter(|(from, _)| from.exists())
            {
                discard(&to);
                fs::rename(from, &to).about(&to)?;
            }
        }
        self.drafts().renumber(ids)?;
        self.renumber_snoozes(ids)?;
        self.renumber_handed(ids)?;
        self.journal().renumber(ids)
    }

    fn files_of(&self, task: &TaskId) -> Vec<PathBuf> {
        self.evidence(task)
            .files()
            .into_iter()
            .chain([self.pictures(task).0, self.questions_file(task)])
            .collect()
    }
}

fn save_or_discard<T: Serialize>(file: &Path, data: Option<&T>) -> Result<()> {
    match data {
        Some(data) => save(file, data),
        None => crate::files::unless_missing(fs::remove_file(file)).about(file).map(drop),
    }
}
