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
        let scratch = tempfile::tempdir().about(&std::env::temp_dir())?;
        let index = scratch.path().join("index");
        let git = || self.git().index(&index);
        git().args(["read-tree", base.as_str()]).bytes()?;
        let paths: Vec<PathBuf> = files.iter().map(|file| file.as_str().into()).collect();
        set_entries(self, &index, &paths, &tree_listing(self, source.as_str())?)?;
        let tree = git().args(["write-tree"]).text()?;
        let commit = git().identity("helmroom", self.now()).args(["commit-tree", "--no-gpg-sign", &tree]);
        commit.args(["-p", base.as_str(), "-m", "Try some files alone"]).text().map(ObjectId::from)
    }
}
