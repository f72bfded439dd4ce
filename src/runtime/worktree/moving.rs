//! Moves a task's branch, and its files with it, to a commit that is not on top of it.

use super::{SAVED, Worktree};
use crate::board::RoleName;
use crate::error::Result;
use crate::git::ObjectId;

impl Worktree {
    /// Commits the tree on top of `parent`, in the role's name, and moves no branch.
    pub fn commit_tree(
        &self,
        role: &RoleName,
        tree: &ObjectId,
        parent: &ObjectId,
        message: &str,
    ) -> Result<ObjectId> {
        let commit = self.git_as(role).args(["commit-tree", tree.as_str(), "-p", parent.as_str()]);
        commit
            .input(format!("{}\n", self.commit_prefix().apply(message).trim_end()))
            .text()
            .map(ObjectId::from)
    }

    /// Keeps the branch's commits under a ref of their own, and returns that ref.
    pub fn save_branch(&self) -> Result<String> {
        let (tip, name) = (self.tip()?, self.path.file_name().unwrap_or_default().to_string_lossy());
        let saved = format!("{SAVED}/{name}-{}", tip.short());
        self.git().args(["update-ref", &saved, tip.as_str()]).bytes().map(|_| saved)
    }

    /// The agent's changes must be committed first. `setup` then runs again, since what it reads may differ.
    pub fn move_branch_to(&self, commit: &ObjectId) -> Result<()> {
        self.repeat_setup()?;
        let checkout = ["checkout", "--quiet", "--no-overwrite-ignore", "-B", &self.branch, commit.as_str()];
        let switch = || self.switching_to(commit, || self.git().args(checkout).bytes().map(drop));
        // All that is left is what `setup` changed, which may be in the way.
        switch().or_else(|_| self.discard_changes().and_then(|()| switch()))
    }
}
