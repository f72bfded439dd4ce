//! What is known of each of a task's criteria: the verifier's tick, and what its command did.

use serde::Serialize;

use crate::board::Task;
use crate::history::LatestVerdict;
use crate::project::Snapshot;
use crate::rules::criterion;
use crate::rules::verification::CriterionVerdict;
use crate::store::journal::CheckResult;

#[derive(Clone, Debug, PartialEq)]
pub struct CriterionEvidence {
    pub text: String,
    /// This is the board's own box, if the criterion has one.
    pub ticked: Option<bool>,
    /// This is what the verifier said of the work as it is now.
    pub verdict: Option<CriterionVerdict>,
    pub command: Option<CriterionCommand>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CriterionCommand {
    pub line: String,
    /// The PM wrote or accepted the criterion's text.
    pub is_allowed: bool,
    /// This is `None` until the command has run on the work as it is now.
    pub result: Option<CheckResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CriterionState {
    Met,
    NotMet,
    /// Neither a verifier nor a command has spoken.
    Open,
}

impl CriterionEvidence {
    /// Where the verifier and the command disagree, the criterion is not met.
    pub fn state(&self) -> CriterionState {
        let signs = [self.verdict.as_ref().map(|it| it.is_met), self.result().map(|it| it.passed)];
        if signs.contains(&Some(false)) {
            CriterionState::NotMet
        } else if signs.contains(&Some(true)) {
            CriterionState::Met
        } else {
            CriterionState::Open
        }
    }

    pub fn result(&self) -> Option<&CheckResult> {
        self.command.as_ref()?.result.as_ref()
    }
}

/// Returns each of the task's criteria with what is known of it. `results` are those on the work as it is.
pub fn criteria_of(
    snapshot: &Snapshot,
    task: &Task,
    latest: Option<&LatestVerdict>,
    results: &[CheckResult],
) -> Vec<CriterionEvidence> {
    let verdict = latest.filter(|latest| !latest.is_stale).map(|latest| &latest.verdict);
    let criteria = task.criteria.iter().map(|it| CriterionEvidence {
        text: it.text.clone(),
        ticked: it.ticked,
        verdict: verdict.and_then(|verdict| verdict.on(&it.text)).cloned(),
        command: criterion::command_of(&it.text).map(|line| {
            let is_allowed = criterion::is_allowed(&snapshot.ledger_state, &task.id, &it.text);
            let result = results.iter().find(|result| is_allowed && result.command == line).cloned();
            CriterionCommand { line: line.to_owned(), is_allowed, result }
        }),
    });
    criteria.collect()
}
