//! What a role is for, and the proposals that it makes to the PM.

use serde::{Deserialize, Serialize};

use super::CheckedBoard;
use super::planning::Breakdown;
use crate::board::Task;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Duty {
    #[serde(alias = "requirement-parser")]
    Planner,
    #[default]
    Implementer,
    Verifier,
    Integrator,
    Coordinator,
}

impl Duty {
    /// Returns the duty as the configuration and the prompts' file names spell it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Planner => "planner",
            Self::Implementer => "implementer",
            Self::Verifier => "verifier",
            Self::Integrator => "integrator",
            Self::Coordinator => "coordinator",
        }
    }
}

/// A proposal that waits for the PM to accept or decline it. A task has one at a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pending {
    Intent,
    Split(Breakdown),
    /// The role proposes this line for the project's conventions.
    Convention(String),
}

/// What the coordinator chose for a task that keeps failing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    Approach(String),
    StrongerModel,
    /// The parts are the task's [`Pending::Split`].
    Split,
    Pm(String),
}

impl CheckedBoard {
    pub fn pending(&self, task: &Task) -> Option<&Pending> {
        let (by, pending) = self.ledger_state.tasks.get(&task.id)?.pending.as_ref()?;
        let applies = match pending {
            Pending::Intent => task.is_owned_by(by) && !task.state.is_closed(),
            Pending::Split(_) => !task.state.is_closed(),
            // A convention is about the project, so it outlives the task that gave rise to it.
            Pending::Convention(_) => true,
        };
        applies.then_some(pending)
    }

    /// An accepted intent counts only for the owner that wrote it, so a new owner must send its
    /// own.
    pub fn intent_is_accepted(&self, task: &Task) -> bool {
        let writer = self.ledger_state.tasks.get(&task.id).and_then(|known| known.accepted_intent.as_ref());
        writer.is_some_and(|writer| task.is_owned_by(writer))
    }

    /// Returns all the advice ever given on the task, oldest first.
    pub fn advice(&self, task: &Task) -> &[Advice] {
        self.ledger_state.tasks.get(&task.id).map_or(&[], |known| &known.advice)
    }
}
