//! The work of other tasks that a task was started on before that work was merged.

use serde::{Deserialize, Serialize};

use super::CheckedBoard;
use crate::board::{State, Task, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    /// This commit is the target with the tasks' changes. There is none where they add nothing to it.
    pub commit: Option<String>,
    /// Each task follows those that it stands on itself.
    pub tasks: Vec<BaseTask>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BaseTask {
    pub id: TaskId,
    /// These were the tips of its branches, by which a new version of its work is noticed.
    pub tips: Vec<String>,
}

impl CheckedBoard {
    /// Returns the base that the task's branch has, or gets at its next run.
    pub fn base(&self, task: &Task) -> Option<&Base> {
        self.ledger_state.tasks.get(&task.id)?.base.as_ref()
    }

    pub fn is_done(&self, task: &Task) -> bool {
        task.state == State::Done && self.is_verified(task)
    }

    /// Returns the tasks of its base that are still to be merged.
    pub fn stands_on<'a>(&'a self, task: &Task) -> impl Iterator<Item = &'a Task> + use<'a> {
        let tasks = self.base(task).into_iter().flat_map(|base| &base.tasks);
        tasks
            .filter_map(|below| self.board.task(below.id.as_str()))
            .filter(|below| below.state != State::Cancelled && !self.is_done(below))
    }

    /// Tells whether the task's work waits only for the PM, or for its merge.
    pub fn has_passed_checker(&self, task: &Task) -> bool {
        (self.awaits_decision(task) || task.state == State::Approved)
            && !self.alerts_on(task).any(|alert| alert.is_about_state())
    }

    /// Returns what the task's work waits for: dependencies that it has not been put on top of, and tasks of its
    /// base that have gone back to work. A cancelled dependency is taken out of a base, and holds up only the merge.
    pub fn unmet_dependencies(&self, task: &Task) -> Vec<TaskId> {
        let is_met = |dependency: &Task| {
            self.is_done(dependency)
                || (dependency.state == State::Cancelled && self.base(task).is_some())
                || self.stands_on(task).any(|below| below.id == dependency.id)
        };
        let unmet = task.depends_on.iter().filter(|id| !self.board.task(id.as_str()).is_some_and(is_met));
        let reworked = self.stands_on(task).filter(|below| !self.has_passed_checker(below));
        unmet.chain(reworked.map(|below| &below.id)).cloned().collect()
    }
}
