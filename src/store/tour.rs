//! How far the PM has come in the sample's tour.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, load_if_there, save};
use crate::board::TaskId;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TourStep {
    ReadDiff,
    Approve,
    Reject,
    Answer,
    Start,
    Merge,
    ReadRework,
    Stop,
    OpenPage,
}

impl TourStep {
    pub const ALL: [Self; 9] = [
        Self::ReadDiff,
        Self::Approve,
        Self::Reject,
        Self::Answer,
        Self::Start,
        Self::Merge,
        Self::ReadRework,
        Self::Stop,
        Self::OpenPage,
    ];
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TourProgress {
    pub done: BTreeSet<TourStep>,
    /// This is the task that the PM last rejected.
    pub rejected: Option<TaskId>,
    pub is_hidden: bool,
}

impl Store {
    /// Returns `None` in any project but the sample.
    pub fn tour(&self) -> Option<TourProgress> {
        load_if_there(&self.file(StoreFile::Tour))
    }

    pub fn save_tour(&self, progress: &TourProgress) -> Result<()> {
        save(&self.file(StoreFile::Tour), progress)
    }
}
