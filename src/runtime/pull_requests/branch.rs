//! Puts on the remote a branch that brings exactly the approved change.

use super::follower::{PullFollower, branch_has_moved};
use crate::board::RepoPath;
use crate::error::{Error, Result};
use crate::forge::{ForgeError, ForgeResult, MergeMethod};
use crate::git::{FileChange, ObjectId, Push, PushHook, Pushed};
use crate::history::{Origin, Span, Work};
use crate::phrase::Phrase;
use crate::project::commit_prefix;
use crate::runtime::merge::{self, Route};
use crate::runtime::{sync, worktree};

pub enum Prepared {
    Branch(PullBranch),
    /// The work that ends in this commit conflicts with the target.
    Conflict(ObjectId, Phrase),
}

pub struct PullBranch {
    pub name: String,
    pub head: ObjectId,
    /// This is the target's commit, with the files that it would have after the merge.
    merged: (ObjectId, ObjectId),
    /// Set where a merge of the branch would bring more or less than the change.
    needs_copy: bool,
}

impl PullFollower<'_> {
    pub(super) fn prepare_branch(&self, route: Route, target: &ObjectId) -> Result<Prepared> {
        let (project, repository) = (self.round.project, &self.round.project.repository);
        let (Span { base, tip }, is_copy) = match route {
            Route::Copy(span) => (span, true),
            Route::Merge(tip) => (
                Span { base: repository.merge_base(target, &tip).unwrap_or_else(|| target.clone()), tip },
                false,
            ),
            Route::AlreadyThere => (Span { base: target.clone(), tip: target.clone() }, false),
        };
        let changes = repository.changes_between(&base, &tip)?;
        let (board, code): (Vec<RepoPath>, _) = changes
            .iter()
            .flat_map(FileChange::paths)
            .cloned()
            .partition(|file| self.now.is_board_file(file));
        let own =
            if board.is_empty() { tip.clone() } else { repository.commit_with_files(&base, &tip, &code)? };
        let replayed = repository.replay(&base, &own, target)?;
        if !replayed.conflicts.is_empty() {
            let why = merge::describe_conflict(project, &self.target, target, &tip, &replayed.conflicts)?;
            return Ok(Prepared::Conflict(tip, why));
        }
        Ok(Prepared::Branch(PullBranch {
            name: worktree::branch_of(project, self.now, self.task)?.0,
            head: tip,
            merged: (target.clone(), replayed.tree),
            needs_copy: is_copy || !board.is_empty(),
        }))
    }

    /// Returns whether the remote's branch has changed.
    pub(super) fn publish(&self, work: &Work, branch: &mut PullBranch) -> ForgeResult<bool> {
        let (round, before) = (self.round, self.round.remote.branch(&branch.name));
        if before.as_ref() != Some(&branch.head) {
            sync::push_task_branch(round.project, self.now, self.task, work)?;
        }
        // Work that is on no local branch gets one on the remote alone.
        if round.remote.branch(&branch.name).as_ref() != Some(&branch.head) {
            self.push(Push::forward(format!("refs/heads/{}", branch.name), branch.head.clone()))?;
        }
        // A forge's rebase leaves out merge commits, and with them how their conflicts were resolved.
        let has_merges = work.commits().any(|step| step.commit.is_merge());
        if branch.needs_copy || has_merges && is_linear(self.merge_method()?) {
            self.replace_by_copy(work, branch)?;
        }
        Ok(before.as_ref() != Some(&branch.head))
    }

    /// Gives the branch the target's latest commit, which keeps the approval. Returns `false` if it has it.
    pub(super) fn catch_up(
        &self,
        work: &Work,
        branch: &mut PullBranch,
        target: &ObjectId,
    ) -> ForgeResult<bool> {
        if self.round.project.repository.contains(&branch.head, target) {
            return Ok(false);
        }
        if is_linear(self.merge_method()?) {
            return self.replace_by_copy(work, branch).map(|()| true);
        }
        let message = format!("Merge {} into {}", self.target, branch.name);
        branch.head = self.commit(branch, &[&branch.head, target], &message)?;
        self.push(Push::forward(format!("refs/heads/{}", branch.name), branch.head.clone())).map(|()| true)
    }

    /// The local branch follows at the next exchange, and the approved commits are kept under their own ref.
    fn replace_by_copy(&self, work: &Work, branch: &mut PullBranch) -> ForgeResult<()> {
        if matches!(work.origin, Origin::Branch { .. }) {
            sync::check_may_rewrite(&self.round.project.repository, &branch.name, &self.target)?;
        }
        let copy = self.commit(branch, &[&branch.merged.0], &merge::message_of_copy(self.task, work))?;
        let replaces = Some(std::mem::replace(&mut branch.head, copy.clone()));
        self.push(Push { to: format!("refs/heads/{}", branch.name), commit: Some(copy), replaces })
    }

    /// Commits the merged files in the name of the work's last author.
    fn commit(&self, branch: &PullBranch, parents: &[&ObjectId], message: &str) -> Result<ObjectId> {
        let repository = &self.round.project.repository;
        repository.commit_as_author_of(
            &branch.head,
            &branch.merged.1,
            parents,
            &commit_prefix(repository).apply(message),
        )
    }

    pub(super) fn push(&self, push: Push) -> ForgeResult<()> {
        self.round.needs_exchange.set(true);
        match self.round.remote.push(&[push], PushHook::Run)? {
            Pushed::All => Ok(()),
            Pushed::Outdated => Err(ForgeError::Unavailable(Error::failed(branch_has_moved()))),
        }
    }
}

fn is_linear(method: MergeMethod) -> bool {
    !matches!(method, MergeMethod::Merge | MergeMethod::Squash)
}
