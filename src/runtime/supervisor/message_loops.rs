//! Ends the runs that took part in an endless exchange of messages.

use super::Supervisor;
use crate::project::Snapshot;
use crate::store::journal::{Phase, Run};

impl Supervisor<'_> {
    /// A new agent goes on from the work so far, and its messages to the other role are refused.
    pub(super) fn end_message_loops(&self, snapshot: &Snapshot, runs: &[Run]) {
        let running = &snapshot.ledger_state.running;
        for roles in running.notices.iter().map(|notice| &notice.silences).filter(|roles| !roles.is_empty()) {
            let Some(last) = running.messages.iter().rfind(|message| message.is_between(roles)) else {
                continue;
            };
            let took_part = |run: &&Run| {
                run.ending.is_none()
                    && run.phase == Phase::Agent
                    && run.started <= last.sent
                    && roles.iter().any(|role| role.is(&run.role))
                    && self.project.journal().handed_in(&run.id).is_none()
            };
            for run in runs.iter().filter(took_part) {
                if let Some(active) =
                    self.active.iter().find(|active| run.task.as_ref() == Some(&active.task))
                {
                    active.handle.cancel();
                }
            }
        }
    }
}
