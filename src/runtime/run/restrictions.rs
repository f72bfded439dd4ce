//! Decides which restrictions of the sandbox a run's outcome is put down to.

use super::RunContext;
use super::transcript::Note;
use crate::rules::restriction::{MOST_RESTRICTIONS, Restriction};
use crate::runtime::restriction::Remedies;
use crate::store::journal::RunOutcome;

impl RunContext<'_> {
    /// Keeps the restrictions of a run that failed or had to ask. A run that got its work done has none.
    pub(super) fn record_restrictions(&mut self, outcome: &RunOutcome) {
        // So far the run has those of a failed `setup`.
        let mut met = std::mem::take(&mut self.log.run.restrictions);
        let run = &mut self.log.run;
        if let Some(check) = &run.check {
            let list = if check.passed { &mut run.harmless_restrictions } else { &mut met };
            list.extend(check.restrictions.iter().cloned());
        }
        if !matches!(outcome, RunOutcome::Failed(_) | RunOutcome::Asked) {
            return;
        }
        let remedies =
            Remedies { project: self.project, snapshot: self.snapshot, task: self.job.task.as_ref() };
        met.extend(remedies.restrictions(Some(&run.role), &self.denials));
        // An agent that has been told of a restriction gives up without meeting it again.
        let has_given_up = |known: &&Restriction| {
            self.has_changed_nothing
                || *outcome == RunOutcome::Asked
                || run.result.summary.contains(&known.target)
        };
        met.extend(self.job.restrictions.iter().filter(has_given_up).cloned());
        for restriction in met {
            let kept = &self.log.run.restrictions;
            if kept.len() < MOST_RESTRICTIONS && !kept.iter().any(|known| known.is_same_as(&restriction)) {
                self.log.write(&Note::of(restriction.describe()));
                self.log.run.restrictions.push(restriction);
            }
        }
    }
}
