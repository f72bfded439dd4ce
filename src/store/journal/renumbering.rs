//! Gives ended runs their tasks' new IDs, although their lines in the journal are never rewritten.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;

use super::{Journal, Run, RunId};
use crate::board::{Renumbering, TaskId};
use crate::error::{AboutFile, Result};
use crate::store::{self, StoreFile};

impl Journal {
    /// No run on these tasks is under way.
    pub fn renumber(&self, ids: &Renumbering) -> Result<()> {
        self.tidy()?;
        let renamed = |run: &Run| {
            run.task.as_ref().filter(|task| ids.id(task) != **task).map(|task| (run.id.clone(), ids.id(task)))
        };
        let renamed: Vec<(RunId, TaskId)> = self.ended_runs().iter().filter_map(renamed).collect();
        if renamed.is_empty() {
            return Ok(());
        }
        let mut all = self.renumbered_runs();
        all.extend(renamed);
        store::save(&self.store.file(StoreFile::RenumberedRuns), &all)?;
        // Readers take the journal to be as it was for as long as its size is.
        let index = self.index();
        File::options().append(true).open(&index).and_then(|mut file| file.write_all(b"\n")).about(&index)
    }

    pub(super) fn renumbered_runs(&self) -> BTreeMap<RunId, TaskId> {
        store::load_if_there(&self.store.file(StoreFile::RenumberedRuns)).unwrap_or_default()
    }
}
