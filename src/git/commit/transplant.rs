//! Makes the commit that carries a tested change onto a branch, with the hooks and signing of `git merge`.

use std::fs;
use std::path::Path;

use super::Deadline;
use super::hooks::Hooks;
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Repository};

/// The change from `base` to `result`.
pub struct Transplant {
    pub base: ObjectId,
    pub result: ObjectId,
    /// The second parent, which makes it a merge.
    pub merged: Option<ObjectId>,
    pub message: String,
}

impl Transplant {
    /// Moves no branch. Between `base` and `onto`, only other files may have changed.
    pub fn commit(
        &self,
        repository: &Repository,
        onto: &ObjectId,
        scratch: &Path,
        deadline: &Deadline,
    ) -> Result<ObjectId> {
        let (index, message) = (scratch.join("merge-index"), scratch.join("MERGE_MSG"));
        for old in [&index, &index.with_extension("lock")] {
            let _ = fs::remove_file(old);
        }
        let git = || repository.git().index(&index);
        let trees = [&self.base, onto, &self.result].map(ObjectId::as_str);
        git().args(["read-tree", "-i", "-m", "--aggressive"]).args(trees).bytes()?;
        let tree = git().args(["write-tree"]).text()?;
        fs::write(&message, &self.message).about(&message)?;
        Hooks::new(repository, index.clone(), deadline)?.before_merge(&message, self.merged.is_some())?;
        let parents = [onto].into_iter().chain(&self.merged).flat_map(|parent| ["-p", parent.as_str()]);
        let commit = git().args(["commit-tree", &tree, "-F"]).args([&message]).args(parents);
        let commit = commit.args(repository.signs_commits().then_some("-S"));
        Ok(deadline.run("git commit-tree", commit.into_command())?.trim().into())
    }

    /// Runs the hook that follows, in the checkout that now has the change.
    pub fn announce(&self, checkout: &Repository, deadline: &Deadline) {
        match Hooks::new(checkout, checkout.git_dir.join("index"), deadline) {
            Ok(hooks) if self.merged.is_some() => hooks.after_merge(),
            Ok(hooks) => hooks.after_commit(),
            Err(_) => {}
        }
    }
}
