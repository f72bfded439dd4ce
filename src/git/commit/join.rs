//! Makes the commit that joins two clones' histories of one branch.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::listing::{set_entries, tree_listing};
use super::{Deadline, remove_or_log, signing};
use crate::board::RepoPath;
use crate::error::Result;
use crate::git::{ObjectId, Repository};

const PLAIN_FILE: &str = "100644";

impl Repository {
    pub fn empty_tree(&self) -> Result<ObjectId> {
        self.git().args(["mktree"]).input("").text().map(ObjectId::from)
    }

    /// Returns a commit without files or parents, as the base of two histories that share none.
    pub fn empty_commit(&self) -> Result<ObjectId> {
        self.internal_commit(&self.empty_tree()?, &[], "Nothing", Timestamp::UNIX_EPOCH)
    }

    /// Returns `tree` with these texts in place of its own. A file without a text is removed.
    pub fn tree_with(
        &self,
        tree: &ObjectId,
        files: &[(&RepoPath, Option<&str>)],
        scratch: &Path,
    ) -> Result<ObjectId> {
        let index = scratch.join("join-index");
        for old in [&index, &index.with_extension("lock")] {
            remove_or_log(old);
        }
        let mut listing = tree_listing(self, tree.as_str())?;
        let paths: Vec<PathBuf> = files.iter().map(|(file, _)| file.as_str().into()).collect();
        for (path, (_, text)) in paths.iter().zip(files) {
            let old = listing.remove(path);
            let Some(text) = text else { continue };
            let blob = self.git().args(["hash-object", "-w", "--stdin"]).input(*text).text()?;
            let mode = old.as_deref().and_then(|entry| entry.split(' ').next()).unwrap_or(PLAIN_FILE);
            listing.insert(path.clone(), format!("{mode} {blob}"));
        }
        self.git().index(&index).args(["read-tree", tree.as_str()]).bytes()?;
        set_entries(self, &index, &paths, &listing)?;
        self.git().index(&index).args(["write-tree"]).text().map(ObjectId::from)
    }

    /// Commits in the user's name, signed where git is set up to sign, and moves no branch.
    pub fn commit_join(
        &self,
        tree: &ObjectId,
        parents: [&ObjectId; 2],
        message: &str,
        deadline: &Deadline,
    ) -> Result<ObjectId> {
        let commit = self.git().args(["commit-tree", tree.as_str(), "-m", message]);
        let commit = commit.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        signing::commit_tree(commit, self.signs_commits(), deadline)
    }
}
