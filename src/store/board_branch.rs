//! What is kept while the board's commits go to a branch of their own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, StoreFolder, load_if_there, save};
use crate::board::{RepoPath, Scope};
use crate::error::{AboutFile, Result};
use crate::git::{HeadPosition, ObjectId};

/// This is changed under the write lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoardBranch {
    pub name: String,
    pub scope: Scope,
    /// HEAD was here when the files were last looked at.
    pub head: HeadPosition,
    /// Git overwrites and deletes ignored files without asking, so uncommitted edits have a copy here.
    pub edits: BTreeMap<RepoPath, SeenEdit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeenEdit {
    /// This is the digest of the text that was edited.
    pub base: String,
    pub text: Arc<str>,
}

/// The commit whose content the board's files in the checkout have. This is changed under the commit lock.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FilesCommit {
    pub commit: ObjectId,
    /// A commit is noted before the branch moves to it. Until the branch has, this one counts.
    pub earlier: Option<ObjectId>,
}

impl Store {
    pub fn board_branch(&self) -> Option<BoardBranch> {
        load_if_there(&self.file(StoreFile::BoardBranch))
    }

    pub fn save_board_branch(&self, branch: &BoardBranch) -> Result<()> {
        save(&self.file(StoreFile::BoardBranch), branch)
    }

    pub fn files_commit(&self) -> Option<FilesCommit> {
        load_if_there(&self.file(StoreFile::BoardFilesCommit))
    }

    pub fn save_files_commit(&self, commit: &ObjectId, earlier: Option<&ObjectId>) -> Result<()> {
        let noted = FilesCommit { commit: commit.clone(), earlier: earlier.cloned() };
        save(&self.file(StoreFile::BoardFilesCommit), &noted)
    }

    /// Keeps a text that is about to be replaced, and returns where.
    pub fn set_text_aside(&self, file: &RepoPath, text: &str) -> Result<PathBuf> {
        let name = format!("{}-{}", ObjectId::from(crate::git::digest(text)).short(), file.file_name());
        let path = self.create(StoreFolder::SetAside)?.join(name);
        crate::temporary::replace(&path, text.as_bytes()).about(&path).map(|()| path)
    }
}
