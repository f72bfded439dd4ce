//! What the PM has put off, and until when.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, load_if_there, save};
use crate::board::{Board, Renumbering, State, Task};
use crate::error::Result;

/// Maps a task's ID, or the identity of a need that has no task, to its snooze.
pub type Snoozes = BTreeMap<String, Snooze>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snooze {
    pub until: Timestamp,
    /// The snooze ends early once the task differs from this.
    pub task: Option<SnoozedTask>,
    /// The snooze also ends once the task's work ends in another commit.
    pub tip: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnoozedTask {
    state: State,
    entries: usize,
    markdown: String,
}

impl SnoozedTask {
    /// A task added after this one may add a blank line to its text, which is no change.
    pub fn of(board: &Board, task: &Task) -> Self {
        Self {
            state: task.state,
            entries: task.history.len(),
            markdown: board.markdown(task).trim().to_owned(),
        }
    }
}

impl Store {
    pub fn snoozes(&self) -> Snoozes {
        load_if_there(&self.file(StoreFile::Snoozes)).unwrap_or_default()
    }

    pub(super) fn renumber_snoozes(&self, ids: &Renumbering) -> Result<()> {
        let mut snoozes = Snoozes::new();
        for (key, mut snooze) in self.snoozes() {
            if let Some(task) = &mut snooze.task {
                task.markdown = ids.text(&task.markdown);
            }
            snoozes.insert(ids.id(&key.into()).to_string(), snooze);
        }
        save(&self.file(StoreFile::Snoozes), &snoozes)
    }

    /// Also drops the snoozes that have run out. The caller holds the write lock.
    pub fn add_snoozes(&self, new: Snoozes) -> Result<()> {
        let (mut snoozes, now) = (self.snoozes(), Timestamp::now());
        snoozes.extend(new);
        snoozes.retain(|_, snooze| snooze.until > now);
        save(&self.file(StoreFile::Snoozes), &snoozes)
    }
}
