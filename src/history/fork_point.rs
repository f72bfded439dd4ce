//! Finds where a branch's own work begins, also after the target's history was rewritten.
//!
//! A rebase, an amend or a reset leaves the target's old commits on every branch that was made from
//! them. They are no part of the task: not in its diff, its trespasses or its merge.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::change::{Change, Changes, MergeState};
use super::work::WorkCommit;
use crate::board::TaskId;
use crate::error::Result;
use crate::git::{FormerTip, ObjectId, Trailer};
use crate::rules::mention;

pub struct ForkPoints<'a> {
    changes: &'a Changes<'a>,
    target_name: &'a str,
    target: &'a ObjectId,
    former_tips: OnceCell<Vec<FormerTip>>,
}

impl<'a> ForkPoints<'a> {
    pub fn new(changes: &'a Changes<'a>, target_name: &'a str, target: &'a ObjectId) -> Self {
        Self { changes, target_name, target, former_tips: OnceCell::new() }
    }

    /// Returns the last of the target's old commits among `steps`, which follow the merge base, oldest first.
    pub fn find(
        &self,
        task: &TaskId,
        branch: &str,
        merge_base: &ObjectId,
        steps: &[WorkCommit],
    ) -> Result<Option<ObjectId>> {
        let rewritten = self.rewritten(task, steps)?;
        let has_own_code =
            steps.iter().any(|step| !step.code.is_empty() && !rewritten.contains(&step.commit.id));
        let mut fork_point = None;
        let (mut has_code, mut on_own_work) = (false, HashSet::new());
        for step in steps {
            let (commit, is_helmrooms) = (&step.commit, step.commit.trailer(Trailer::Action).is_some());
            has_code |= !step.code.is_empty();
            let names_task = !is_helmrooms && !step.code.is_empty() && mention::names(&commit.message, task);
            // What the branch merged in from the old target may be newer than its own work, and is not built on it.
            if names_task || commit.parents.iter().any(|parent| on_own_work.contains(parent)) {
                on_own_work.insert(&commit.id);
                continue;
            }
            // A branch that is on the target in full keeps its last commits, since they are still the task's work.
            let is_copied = has_code
                && rewritten.contains(&commit.id)
                && (is_helmrooms || (has_own_code && !step.code.is_empty()));
            if is_copied || self.was_target(branch, &commit.id, is_helmrooms) {
                fork_point = Some(&commit.id);
            }
        }
        // A branch that has merged the new target in already starts from that.
        Ok(fork_point.filter(|commit| self.changes.repository.contains(commit, merge_base)).cloned())
    }

    /// Returns the commits whose code is on the target, with that of all before them.
    fn rewritten<'s>(&self, task: &TaskId, steps: &'s [WorkCommit]) -> Result<HashSet<&'s ObjectId>> {
        let (mut rewritten, mut others) = (HashSet::new(), HashSet::new());
        for step in steps {
            let is_rewritten = !step.commit.parents.iter().any(|parent| others.contains(parent))
                && self.is_on_target(task, step)?;
            if is_rewritten { &mut rewritten } else { &mut others }.insert(&step.commit.id);
        }
        Ok(rewritten)
    }

    fn is_on_target(&self, task: &TaskId, step: &WorkCommit) -> Result<bool> {
        let changes = self.changes;
        if step.commit.is_merge() {
            let own = changes.repository.changed_by_merge_author(&step.commit)?;
            return Ok(own.iter().all(|path| changes.snapshot.is_board_file(path))
                || self.is_former_tip(&step.commit.id));
        }
        // This spares the usual branch, whose first commit is its own, any run of git.
        if step.code.iter().any(|file| changes.is_surely_absent(file, self.target)) {
            return Ok(false);
        }
        let change = Change { commits: vec![step.commit.id.clone()], span: None, files: step.code.clone() };
        Ok(changes.state_on(task, &change, self.target)? != MergeState::Missing)
    }

    /// Tells whether the reflog has the commit as the target's own, and not as the branch's.
    ///
    /// People also commit on the target by mistake, make a branch there, and reset the target. So a
    /// reset alone counts only for a commit of helmroom's, after which it makes its own branches.
    fn was_target(&self, branch: &str, commit: &ObjectId, is_helmrooms: bool) -> bool {
        let came_from_branch = self.tips().iter().any(|tip| tip.id == *commit && tip.how.contains(branch));
        !came_from_branch
            && (self.was_rewritten_after(commit) || (is_helmrooms && self.is_former_tip(commit)))
    }

    fn was_rewritten_after(&self, commit: &ObjectId) -> bool {
        let rewrites = |tip: &FormerTip| {
            let command = tip.how.split(':').next().unwrap_or_default();
            command.contains("(amend)") || command.contains("(finish)") || command.contains("rebase finished")
        };
        self.tips()
            .iter()
            .position(|tip| tip.id == *commit)
            .is_some_and(|at| self.tips()[..at].iter().any(rewrites))
    }

    fn is_former_tip(&self, commit: &ObjectId) -> bool {
        self.tips().iter().any(|tip| tip.id == *commit)
    }

    fn tips(&self) -> &[FormerTip] {
        self.former_tips.get_or_init(|| self.changes.repository.former_tips(self.target_name))
    }
}
