//! Chains of commits that each hold one file, and that are on no branch.

use super::{ObjectId, Objects, Repository};
use crate::commit_id;
use crate::error::Result;

/// A commit that is larger than this holds more than a header and a subject.
const LARGEST_COMMIT: u64 = 64 << 10;

impl Repository {
    /// Makes the commit under helmroom's name. It runs no hook, signs nothing and moves no ref.
    pub fn commit_single_file(
        &self,
        parent: Option<&ObjectId>,
        (name, text): (&str, String),
        subject: &str,
    ) -> Result<ObjectId> {
        let blob = self.git().args(["hash-object", "-w", "--stdin", "--no-filters"]).input(text).text()?;
        let tree = self.git().args(["mktree"]).input(format!("100644 blob {blob}\t{name}\n")).text()?;
        let commit = self.git().identity("helmroom", self.now());
        let commit = commit.args(["commit-tree", "--no-gpg-sign", &tree, "-m", subject]);
        Ok(commit.args(parent.into_iter().flat_map(|parent| ["-p", parent.as_str()])).text()?.into())
    }

    /// Tells whether the commit is in the history of a branch, here or on a remote. A shallow clone cannot tell of
    /// a commit that it lacks, and so says yes.
    pub fn may_have_in_history(&self, commit: &ObjectId) -> bool {
        if !commit_id::is_hex(commit.as_str()) {
            return false;
        }
        let holders =
            ["for-each-ref", "--count=1", "--contains", commit.as_str(), "refs/heads", "refs/remotes"];
        match self.git().args(holders).answer() {
            Some(branch) => !branch.is_empty(),
            None => self.common_dir.join("shallow").exists(),
        }
    }
}

impl Objects {
    /// Returns `None` at the start of the chain, and for an object that is no commit of a usual size.
    pub fn parent_in_chain(&self, commit: &ObjectId) -> Option<ObjectId> {
        self.blob(commit, LARGEST_COMMIT)?.bytes?;
        self.parent_and_message(commit)?.0
    }
}
