//! Why a run that failed uses no try.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Journal, Run, RunId, RunOutcome};
use crate::error::Result;
use crate::phrase::{Phrase, phrase};
use crate::store::{self, StoreFile};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    TargetFails {
        command: String,
        /// Set if the task's own agent may mend it: the target has no tests yet, or fails in another way.
        may_be_own: bool,
    },
    /// The command passes on the target, whose latest code the branch lacks.
    BehindTarget,
    SameFailure,
}

impl Excuse {
    pub fn describe(&self) -> Phrase {
        match self {
            Self::TargetFails { .. } => phrase!("the target fails too", "目标分支同样失败"),
            Self::BehindTarget => phrase!("the target has moved on", "目标分支已有更新"),
            Self::SameFailure => phrase!("other tasks fail in the same way", "其他任务也同样失败"),
        }
    }
}

impl Run {
    pub fn is_excused_by_target(&self) -> bool {
        matches!(self.excuse, Some(Excuse::TargetFails { .. } | Excuse::BehindTarget))
    }

    /// The remedy for such a failure may be a commit on the target.
    pub fn needs_latest_target(&self) -> bool {
        self.excuse.is_some()
    }

    pub fn was_cut_short(&self) -> bool {
        matches!(self.ending, Some(RunOutcome::Stopped | RunOutcome::Lost))
    }

    pub fn uses_try(&self) -> bool {
        matches!(self.ending, Some(RunOutcome::Failed(_))) && self.excuse.is_none()
    }
}

impl Journal {
    /// Excuses runs that have ended, whose lines in the journal are never rewritten.
    pub fn excuse_as_same_failure(&self, runs: impl Iterator<Item = RunId>) -> Result<()> {
        let mut all = self.same_failures();
        all.extend(runs);
        store::save(&self.store.file(StoreFile::SameFailures), &all)
    }

    pub(super) fn same_failures(&self) -> BTreeSet<RunId> {
        store::load_if_there(&self.store.file(StoreFile::SameFailures)).unwrap_or_default()
    }
}
