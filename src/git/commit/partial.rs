//! Makes a commit that has only some files of a change, and that is on no branch.

use std::path::PathBuf;

use super::listing::{set_entries, tree_listing};
use crate::board::RepoPath;
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Repository};

impl Repository {
    /// Returns a child of `base` in which `files` are as `source` has them, or gone where it lacks them.
    pub fn commit_with_files(
        &self,
        base: &ObjectId,
        source: &ObjectId,
        files: &[RepoPath],
    ) -> Result<ObjectId> {
        let tree = self.tree_with_files(base.as_str(), Some(source), files)?;
        let commit =
            self.git().identity("helmroom", self.now()).args(["commit-tree", "--no-gpg-sign", &tree]);
        commit.args(["-p", base.as_str(), "-m", "Try some files alone"]).text().map(ObjectId::from)
    }

    /// Returns a commit without parents that has only these files of `source`. It depends on nothing but the
    /// arguments.
    pub fn root_commit(
        &self,
        source: Option<&ObjectId>,
        files: &[RepoPath],
        message: &str,
        at: jiff::Timestamp,
    ) -> Result<ObjectId> {
        let tree = self.tree_with_files("--empty", source, files)?;
        let commit = self.git().identity("helmroom", at).args(["commit-tree", "--no-gpg-sign", &tree]);
        commit.input(message).text().map(ObjectId::from)
    }

    fn tree_with_files(&self, base: &str, source: Option<&ObjectId>, files: &[RepoPath]) -> Result<String> {
        let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
        let index = scratch.path().join("index");
        let git = || self.git().index(&index);
        git().args(["read-tree", base]).bytes()?;
        let paths: Vec<PathBuf> = files.iter().map(|file| file.as_str().into()).collect();
        let listing = source.map(|source| tree_listing(self, source.as_str())).transpose()?;
        set_entries(self, &index, &paths, &listing.unwrap_or_default())?;
        git().args(["write-tree"]).text()
    }
}
