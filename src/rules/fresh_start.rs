//! A rejection that has a task started over from the target.

use serde::{Deserialize, Serialize};

use super::CheckedBoard;
use super::ledger_state::is_past_rework;
use crate::board::Task;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FreshStart {
    /// The old work is saved to this ref.
    pub saved: String,
    pub stage: FreshStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FreshStage {
    /// The work is untouched, so the rejection can be undone.
    Asked,
    Begun,
    Done,
}

impl CheckedBoard {
    /// Returns the latest fresh start that the PM has asked for.
    pub fn fresh_start(&self, task: &Task) -> Option<&FreshStart> {
        self.ledger_state.tasks.get(&task.id)?.fresh_start.as_ref()
    }

    /// Returns the fresh start that has to be made before work on the task goes on.
    pub fn due_fresh_start(&self, task: &Task) -> Option<&FreshStart> {
        self.fresh_start(task).filter(|start| start.stage != FreshStage::Done && !is_past_rework(task.state))
    }
}
