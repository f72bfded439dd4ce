//! When the questions that have a default were asked. The board has that only to the minute, or not at all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::journal::entry_digest;
use super::{Store, StoreFolder, load_if_there, save};
use crate::board::{Entry, TaskId};
use crate::error::Result;
use crate::git::digest;

/// Maps a digest of each of one task's questions to its time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct QuestionTimes(BTreeMap<String, Timestamp>);

impl QuestionTimes {
    pub fn of(&self, question: &Entry) -> Option<Timestamp> {
        self.0.get(&entry_digest(question)).copied()
    }

    pub fn set(&mut self, question: &Entry, at: Timestamp) {
        self.0.insert(entry_digest(question), at);
    }
}

impl Store {
    pub fn question_times(&self, task: &TaskId) -> QuestionTimes {
        load_if_there(&self.questions_file(task)).unwrap_or_default()
    }

    /// The caller holds the write lock.
    pub fn save_question_times(&self, task: &TaskId, times: &QuestionTimes) -> Result<()> {
        save(&self.questions_file(task), times)
    }

    /// The file is named by a digest, since an ID may hold any character.
    pub(super) fn questions_file(&self, task: &TaskId) -> PathBuf {
        self.subfolder(StoreFolder::Questions).join(format!("{}.json", digest(task.as_str())))
    }
}
