//! Merging, retrying and releasing several tasks with one key.

use super::App;
use crate::board::{State, Task, TaskId};
use crate::ops::Retry;
use crate::ops::background::BackgroundCommand;
use crate::phrase::phrase;
use crate::tui::actions::{Action, Context, Group};
use crate::tui::decision::Decision;

impl App {
    /// Marks count only in the views that show them.
    pub fn has_marks(&self) -> bool {
        !self.marked.is_empty() && Group::Marks.applies_in(self.context())
    }

    /// Returns the selected task, or all those of the inbox's selected row.
    fn selected_tasks(&self) -> Vec<TaskId> {
        match self.inbox.selected().filter(|_| self.context() == Context::Inbox) {
            Some(row) => row.tasks.clone(),
            None => self.task_id().into_iter().collect(),
        }
    }

    /// Returns the marked tasks, or else the selected ones, that the action applies to.
    pub fn tasks_for(&self, action: Action) -> Vec<&Task> {
        let snapshot = &self.snapshot;
        let ids =
            if self.has_marks() { self.marked.iter().cloned().collect() } else { self.selected_tasks() };
        let applies = |task: &&Task| match action {
            Action::Merge => self.can_be_merged(task),
            Action::Retry => snapshot.escalation(task).is_some(),
            _ => task.state == State::Draft,
        };
        ids.iter().filter_map(|id| snapshot.board.task(id.as_str())).filter(applies).collect()
    }

    fn can_be_merged(&self, task: &Task) -> bool {
        task.state == State::Approved
            && self.snapshot.is_verified(task)
            && !self.summary.audit.changed_since_approval.contains(&task.id)
            && !self.is_being_merged(&task.id)
    }

    /// Returns the tasks that can be merged, unless the selected one is approved itself.
    fn merges_elsewhere(&self) -> Option<Vec<TaskId>> {
        let all = self.snapshot.board.tasks.iter().filter(|task| self.can_be_merged(task));
        let ids: Vec<TaskId> = all.map(|task| task.id.clone()).collect();
        (!ids.is_empty() && self.task().is_none_or(|task| task.state != State::Approved)).then_some(ids)
    }

    fn is_being_merged(&self, id: &TaskId) -> bool {
        self.commands
            .iter()
            .any(|command| matches!(command, BackgroundCommand::Merge(tasks) if tasks.contains(id)))
    }

    pub(super) fn toggle_mark(&mut self) {
        for id in self.selected_tasks() {
            if !self.marked.remove(&id) {
                self.marked.insert(id);
            }
        }
        self.step(1);
    }

    pub(super) fn mark_all_alike(&mut self) {
        let (Some(state), board) = (self.task().map(|task| task.state), &self.snapshot.board) else { return };
        let shown: Vec<&Task> = match self.context() {
            Context::Inbox => self
                .inbox
                .rows
                .iter()
                .flat_map(|row| &row.tasks)
                .filter_map(|id| board.task(id.as_str()))
                .collect(),
            Context::Board => self
                .kanban
                .columns
                .iter()
                .flat_map(|column| &column.tasks)
                .map(|at| &board.tasks[*at])
                .collect(),
            _ => board.tasks.iter().collect(),
        };
        self.marked.extend(shown.into_iter().filter(|task| task.state == state).map(|task| task.id.clone()));
    }

    /// Merges, retries or releases the chosen tasks.
    pub(super) fn act_on_many(&mut self, action: Action) {
        let ids: Vec<TaskId> = self.tasks_for(action).iter().map(|task| task.id.clone()).collect();
        if ids.is_empty() {
            return match (action, self.task_id()) {
                _ if self.has_marks() => {
                    self.tell(phrase!("That applies to no marked task", "这不适用于任何勾选的任务"))
                }
                (Action::Merge, _) if let Some(ids) = self.merges_elsewhere() => {
                    let consequence = phrase!("That is all the approved work.", "这是全部已通过的工作。");
                    self.confirm(BackgroundCommand::Merge(ids), consequence)
                }
                // The merge itself says best why it is refused.
                (Action::Merge, Some(task)) if !self.is_being_merged(&task) => {
                    self.send_on(BackgroundCommand::Merge(vec![task]))
                }
                (Action::Retry, _) => {
                    self.tell(phrase!("Only a task that failed is retried", "只有失败的任务才能重试"))
                }
                _ => {}
            };
        }
        self.marked.retain(|id| !ids.contains(id));
        match action {
            Action::Merge => self.send_on(BackgroundCommand::Merge(ids)),
            Action::Retry => {
                for id in ids {
                    self.perform(Decision::Retry(id, Retry::default()));
                }
            }
            _ => self.perform(Decision::Release(ids)),
        }
    }
}
