//! Makes the commit that carries a tested change onto a branch, with the hooks and signing of `git merge`.

use std::path::Path;

use super::hooks::Hooks;
use super::{Deadline, remove_or_log};
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Repository};

/// The change from `base` to `result`, to be committed on top of another commit.
pub struct Transplant {
    pub base: ObjectId,
    pub result: ObjectId,
    /// The second parent, if the commit is to be a merge.
    pub merged: Option<ObjectId>,
    pub message: String,
}

impl Transplant {
    /// Makes the commit on top of `onto`, and moves no branch. Between `base` and `onto`, only
    /// other files may have changed.
    pub fn commit(
        &self,
        repository: &Repository,
        onto: &ObjectId,
        scratch: &Path,
        deadline: &Deadline,
    ) -> Result<ObjectId> {
        let (index, message) = (scratch.join("merge-index"), scratch.join("MERGE_MSG"));
        for old in [&index, &index.with_extension("lock")] {
            remove_or_log(old);
        }
        let git = || repository.git().index(&index);
        let trees = [&self.base, onto, &self.result].map(ObjectId::as_str);
        git().args(["read-tree", "-i", "-m", "--aggressive"]).args(trees).bytes()?;
        let tree = git().args(["write-tree"]).text()?;
        std::fs::write(&message, &self.message).about(&message)?;
        Hooks::new(repository, index.clone(), deadline)?.before_merge(&message, self.merged.is_some())?;
        let parents = [onto].into_iter().chain(&self.merged).flat_map(|parent| ["-p", parent.as_str()]);
        let commit = git().args(["commit-tree", &tree, "-F"]).args([&message]).args(parents);
        let commit = commit.args(repository.signs_commits().then_some("-S"));
        Ok(deadline.run("git commit-tree", commit.into_command())?.trim().into())
    }

    /// Runs the post-merge or post-commit hook in the checkout that now has the change.
    pub fn run_post_hook(&self, checkout: &Repository, deadline: &Deadline) {
        match Hooks::new(checkout, checkout.git_dir.join("index"), deadline) {
            Ok(hooks) if self.merged.is_some() => hooks.after_merge(),
            Ok(hooks) => hooks.after_commit(),
            Err(error) => error.log("finding the hooks"),
        }
    }
}
