//! Tells whether a task may end in an answer and no change.

use super::RunContext;
use crate::board::Task;
use crate::error::Result;
use crate::history;
use crate::project::Snapshot;

impl RunContext<'_> {
    /// Only such a task may end in an answer. On any other, no change means that its work has gone missing.
    pub(super) fn never_had_commits(&self, now: &Snapshot, task: &Task) -> Result<bool> {
        let were_decided_on = now.ledger_state.tasks.get(&task.id).is_some_and(|known| {
            let rejected = known.last_rejection.iter().flat_map(|round| &round.commits);
            rejected.chain(known.approved_commits.iter().flatten()).chain(&known.restored).next().is_some()
        });
        let were_checked = self
            .project
            .journal()
            .ended_runs()
            .iter()
            .any(|run| run.task.as_ref() == Some(&task.id) && (run.tip.is_some() || run.check.is_some()));
        Ok(!were_decided_on && !were_checked && !self.has_commits(now, task)?)
    }

    pub(super) fn has_commits(&self, now: &Snapshot, task: &Task) -> Result<bool> {
        Ok(history::work_of(self.project, now, task)?.commits().next().is_some())
    }
}
