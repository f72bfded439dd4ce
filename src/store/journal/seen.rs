//! What an agent has read of its task, and what has come since.

use std::collections::BTreeMap;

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

/// What a conversation has been given of the brief.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenBrief {
    /// Maps the heading of each section to a short digest of its text.
    pub sections: BTreeMap<String, String>,
    /// Names the ref of the task's latest fresh start, if it had one before the conversation began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fresh_start: Option<String>,
}

const DIGEST_LENGTH: usize = 12;

impl SeenBrief {
    pub fn add(&mut self, heading: &str, text: &str) {
        self.sections.insert(heading.to_owned(), short_digest(text));
    }

    pub fn has(&self, heading: &str, text: &str) -> bool {
        self.sections.get(heading) == Some(&short_digest(text))
    }
}

impl SeenTask {
    pub fn of(task: &Task) -> Self {
        Self {
            criteria: task.criteria.iter().map(|criterion| criterion.text.clone()).collect(),
            entries: task.history.iter().map(entry_digest).collect(),
        }
    }

    /// Returns the entries that the task has gained. The same words may be written twice in one minute.
    pub fn new_entries<'a>(&self, task: &'a Task) -> Vec<&'a Entry> {
        let mut unmatched: Vec<&String> = self.entries.iter().collect();
        let is_new = |entry: &&Entry| {
            let digest = entry_digest(entry);
            let at = unmatched.iter().position(|seen| **seen == digest);
            at.map(|at| unmatched.swap_remove(at)).is_none()
        };
        task.history.iter().filter(is_new).collect()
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

pub(in crate::store) fn entry_digest(entry: &Entry) -> String {
    let by = entry.by.as_ref().map_or("", |by| by.as_str());
    short_digest(&format!("{by}\n{}\n{}", entry.at.as_deref().unwrap_or_default(), entry.text))
}

fn short_digest(text: &str) -> String {
    digest(text).chars().take(DIGEST_LENGTH).collect()
}
