//! What an agent has read of its task, and what has come since.

use serde::{Deserialize, Serialize};

use crate::board::{Entry, Task};
use crate::git::digest;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenTask {
    pub criteria: Vec<String>,
    /// Holds a short digest of each entry of the task's history, since entries can be long.
    pub entries: Vec<String>,
}

const DIGEST_LENGTH: usize = 12;

impl SeenTask {
    pub fn of(task: &Task) -> Self {
        Self {
            criteria: task.criteria.iter().map(|criterion| criterion.text.clone()).collect(),
            entries: task.history.iter().map(entry_digest).collect(),
        }
    }

    pub fn has_entry(&self, entry: &Entry) -> bool {
        self.entries.contains(&entry_digest(entry))
    }

    /// Returns the criteria that the task has gained, and those that it has lost. Ticking or
    /// reordering them changes neither.
    pub fn changed_criteria(&self, task: &Task) -> (Vec<String>, Vec<String>) {
        let now = Self::of(task).criteria;
        let only_in = |one: &[String], other: &[String]| {
            one.iter().filter(|text| !other.contains(text)).cloned().collect()
        };
        (only_in(&now, &self.criteria), only_in(&self.criteria, &now))
    }
}

fn entry_digest(entry: &Entry) -> String {
    let by = entry.by.as_ref().map_or("", |by| by.as_str());
    let text = format!("{by}\n{}\n{}", entry.at.as_deref().unwrap_or_default(), entry.text);
    digest(&text).chars().take(DIGEST_LENGTH).collect()
}
