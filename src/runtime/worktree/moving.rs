//! Moves a task's branch, and its files with it, to a commit that is not on top of it.

use super::{SAVED, Worktree, lock};
use crate::error::Result;
use crate::git::{Branch, ObjectId};
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};

/// Moves a task's branch to what another clone has made of it. Returns why it cannot move now, if it cannot.
pub fn follow_branch(
    project: &Project,
    snapshot: &Snapshot,
    branch: &Branch,
    to: &ObjectId,
) -> Result<Option<Phrase>> {
    let repository = &project.repository;
    if branch.worktree.as_ref() == Some(&repository.root) {
        return Ok(Some(phrase!("it is checked out in the main checkout", "它已在主检出目录中检出")));
    }
    if !repository.contains(to, &branch.tip) {
        repository.keep_commits(SAVED, std::slice::from_ref(&branch.tip))?;
    }
    let _list_lock = lock(repository)?;
    let Some(mut worktree) = branch.worktree.as_ref().and_then(|path| Worktree::at(project, snapshot, path))
    else {
        let name = format!("refs/heads/{}", branch.name);
        return repository
            .git()
            .args(["update-ref", &name, to.as_str(), branch.tip.as_str()])
            .bytes()
            .map(|_| None);
    };
    if !worktree.try_lock()? || worktree.tip()? != branch.tip {
        return Ok(Some(phrase!("an agent is working on it", "有 agent 正在其上工作")));
    }
    if !worktree.changed_files()?.is_empty() {
        return Ok(Some(phrase!("its worktree has uncommitted changes", "它的工作树中有未提交的改动")));
    }
    worktree.move_branch_to(to).map(|()| None)
}

impl Worktree {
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
