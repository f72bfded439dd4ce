//! Follows the sub-agents that a program reports. Claude Code can stop those that are still at work
//! when it exits, and report success all the same.

use std::collections::BTreeMap;

/// No more tasks than this are remembered, however many a program reports.
const TASKS_KEPT: usize = 1000;
const TEXT_LIMIT: usize = 200;

/// Holds the program's background tasks by their IDs.
#[derive(Default)]
pub(super) struct Subagents(BTreeMap<String, BackgroundTask>);

#[derive(Default)]
struct BackgroundTask {
    description: String,
    /// Set for a task that is no sub-agent, such as a server, and for one that the agent itself called off.
    may_be_stopped: bool,
    is_stopped: bool,
}

impl Subagents {
    pub fn start(&mut self, id: &str, description: &str, is_agent: bool) {
        if let Some(task) = self.task(id) {
            let description = shortened(description);
            *task = BackgroundTask { description, may_be_stopped: !is_agent, is_stopped: false };
        }
    }

    pub fn call_off(&mut self, id: &str) {
        if let Some(task) = self.task(id) {
            task.may_be_stopped = true;
        }
    }

    /// `is_agent` counts only for a task whose start was not reported.
    pub fn stop(&mut self, id: &str, is_agent: bool) {
        if !self.0.contains_key(&shortened(id)) {
            self.start(id, "", is_agent);
        }
        if let Some(task) = self.task(id) {
            task.is_stopped = true;
        }
    }

    pub fn finish(&mut self, id: &str) {
        self.0.remove(&shortened(id));
    }

    /// Returns the description, or else the ID, of each sub-agent that was stopped at its work.
    pub fn stopped(&self) -> Vec<&str> {
        let stopped = self.0.iter().filter(|(_, task)| task.is_stopped && !task.may_be_stopped);
        stopped
            .map(|(id, task)| if task.description.is_empty() { id } else { &task.description }.as_str())
            .collect()
    }

    fn task(&mut self, id: &str) -> Option<&mut BackgroundTask> {
        let id = shortened(id);
        if self.0.len() >= TASKS_KEPT {
            self.0.retain(|_, task| !(task.is_stopped && task.may_be_stopped));
        }
        (self.0.len() < TASKS_KEPT || self.0.contains_key(&id)).then(|| self.0.entry(id).or_default())
    }
}

fn shortened(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_LIMIT)].to_owned()
}
