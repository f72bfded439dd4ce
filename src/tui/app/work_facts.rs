//! Keeps the facts of the tasks that are on the screen, and reads each again only when its work changes.

use std::collections::HashMap;

use super::App;
use crate::board::{State, TaskId};
use crate::error::Result;
use crate::git::ObjectId;
use crate::ops::WorkFacts;
use crate::rules::attention::Need;
use crate::tui::actions::Context;
use crate::tui::message::Job;
use crate::tui::state::layout::ScrollRegion;

/// A task's state, number of entries and last commit.
type Version = (State, usize, Option<ObjectId>);

#[derive(Default)]
pub struct FactsCache {
    requested: HashMap<TaskId, Version>,
    facts: HashMap<TaskId, Result<WorkFacts>>,
}

impl FactsCache {
    pub fn of(&self, task: &TaskId) -> Option<&Result<WorkFacts>> {
        self.facts.get(task)
    }

    pub fn take(&mut self, task: TaskId, facts: Result<WorkFacts>) {
        self.facts.insert(task, facts);
    }

    /// Has the task's facts read again, and those whose evidence may have come in. The old ones stay on the
    /// screen meanwhile.
    pub fn expire(&mut self, task: Option<&TaskId>) {
        let is_awaited = |id: &TaskId| matches!(self.facts.get(id), Some(Ok(it)) if it.evidence.is_being_gathered || it.evidence.is_incomplete());
        self.requested.retain(|known, _| Some(known) != task && !is_awaited(known));
    }
}

impl App {
    pub(super) fn request_work_facts(&mut self) {
        let rows = self.inbox.rows.iter().skip(self.layout.scroll_offset(ScrollRegion::Inbox));
        let rows =
            rows.take(self.layout.page_size + 1).filter(|row| matches!(row.item.need, Need::Decision { .. }));
        let mut wanted: Vec<TaskId> = match self.context() {
            Context::Inbox => rows.flat_map(|row| row.tasks.clone()).collect(),
            Context::Detail => Vec::new(),
            _ => return,
        };
        wanted.splice(..0, self.task_id());
        let mut jobs = Vec::new();
        for task in wanted.iter().filter_map(|id| self.snapshot.board.task(id.as_str())) {
            let version = (task.state, task.history.len(), self.summary.tips.get(&task.id).cloned());
            if self.work_facts.requested.insert(task.id.clone(), version.clone()) != Some(version) {
                jobs.push(Job::Facts(task.id.clone(), self.snapshot.clone()));
            }
        }
        // The worker takes the last job first.
        for job in jobs.into_iter().rev() {
            self.work(job);
        }
    }
}
