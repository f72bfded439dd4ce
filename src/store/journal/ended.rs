//! Reads the runs that have ended. A process parses each line once, and the checkpoint leads it to one task's lines.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Deref, Range};
use std::sync::{Arc, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Excuse, Journal, Run, RunId};
use crate::board::TaskId;
use crate::error::Result;
use crate::logging::LogFailure;
use crate::store::extent::Extent;
use crate::store::{self, StoreFile, checkpoint};

/// Holds the runs oldest first.
#[derive(Clone, Debug, Default)]
pub struct EndedRuns {
    extent: Extent,
    amendments: Amendments,
    runs: Vec<Run>,
    /// Gives each run's place in `runs`, and its bytes in the journal.
    by_task: HashMap<TaskId, Vec<(usize, Range<usize>)>>,
}

/// What was learnt of runs after their lines were written.
#[derive(Clone, Debug, Default, PartialEq)]
struct Amendments {
    excused: BTreeSet<RunId>,
    renumbered: BTreeMap<RunId, TaskId>,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    extent: Extent,
    renumbered: BTreeMap<RunId, TaskId>,
    lines: HashMap<TaskId, Vec<Range<usize>>>,
}

impl Amendments {
    fn run_in(&self, line: &[u8]) -> Option<Run> {
        let mut run: Run = store::from_line(line)?;
        if self.excused.contains(&run.id) {
            run.excuse = Some(Excuse::SameFailure);
        }
        // A renumbered run's conversation knows the old ID and the old folder, so no later run goes on with it.
        if let Some(task) = self.renumbered.get(&run.id) {
            (run.task, run.session, run.seen_brief) = (Some(task.clone()), None, None);
        }
        Some(run)
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == b'\n')
}

/// Tells whether the bytes that were appended leave the last line that was read as it is.
fn starts_line(read: &Extent, added: &[u8]) -> bool {
    !read.ends_amid_line || added.first().is_none_or(|first| *first == b'\n')
}

impl Deref for EndedRuns {
    type Target = [Run];

    fn deref(&self) -> &[Run] {
        &self.runs
    }
}

impl EndedRuns {
    pub fn of<'a>(&'a self, task: &TaskId) -> impl DoubleEndedIterator<Item = &'a Run> + use<'a> {
        self.by_task.get(task).into_iter().flatten().map(|(at, _)| &self.runs[*at])
    }

    fn extend(&mut self, extent: Extent, added: &[u8]) {
        let mut start = std::mem::replace(&mut self.extent, extent).length();
        for line in lines(added) {
            if let Some(run) = self.amendments.run_in(line) {
                if let Some(task) = &run.task {
                    self.by_task
                        .entry(task.clone())
                        .or_default()
                        .push((self.runs.len(), start..start + line.len()));
                }
                self.runs.push(run);
            }
            start += line.len() + 1;
        }
    }
}

impl Journal {
    pub fn ended_runs(&self) -> Arc<EndedRuns> {
        let mut last = self.last_runs();
        *last = self.read_on(last.take()).or_log("read the journal");
        last.clone().unwrap_or_default()
    }

    /// Returns one task's runs, oldest first.
    pub fn ended_runs_of(&self, task: &TaskId) -> Vec<Run> {
        let is_unread = self.last_runs().is_none();
        let found = is_unread.then(|| self.through_checkpoint(task)).flatten();
        found.unwrap_or_else(|| self.ended_runs().of(task).cloned().collect())
    }

    fn last_runs(&self) -> MutexGuard<'_, Option<Arc<EndedRuns>>> {
        // The reading is taken out while it changes, so a panic leaves none behind.
        self.store.last_runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn amendments(&self) -> Amendments {
        Amendments { excused: self.same_failures(), renumbered: self.renumbered_runs() }
    }

    fn read_on(&self, earlier: Option<Arc<EndedRuns>>) -> Result<Arc<EndedRuns>> {
        let amendments = self.amendments();
        if let Some(mut runs) = earlier.filter(|earlier| earlier.amendments == amendments) {
            let mut extent = runs.extent;
            if let Some(added) =
                extent.read_on(&self.index())?.filter(|added| starts_line(&runs.extent, added))
            {
                // A new stamp alone is not worth a copy of runs that someone else holds.
                if !added.is_empty() || Arc::strong_count(&runs) == 1 {
                    Arc::make_mut(&mut runs).extend(extent, &added);
                }
                return Ok(runs);
            }
        }
        let (mut runs, (extent, bytes)) =
            (EndedRuns { amendments, ..EndedRuns::default() }, Extent::read_all(&self.index())?);
        runs.extend(extent, &bytes);
        Ok(runs.into())
    }

    /// Returns the checkpoint, the journal's bytes and the amendments, if the checkpoint still holds.
    fn checked_checkpoint(&self) -> Option<(Checkpoint, Vec<u8>, Amendments)> {
        let saved: Checkpoint = checkpoint::load(&self.store.file(StoreFile::JournalCheckpoint))?;
        // Reading everything reports a journal that cannot be read.
        let (bytes, amendments) = (std::fs::read(self.index()).ok()?, self.amendments());
        let holds = starts_line(&saved.extent, saved.extent.rest_of(&bytes)?)
            && saved.renumbered == amendments.renumbered;
        holds.then_some((saved, bytes, amendments))
    }

    fn through_checkpoint(&self, task: &TaskId) -> Option<Vec<Run>> {
        let (saved, bytes, amendments) = self.checked_checkpoint()?;
        let own = saved.lines.get(task).into_iter().flatten().filter_map(|line| bytes.get(line.clone()));
        let runs =
            own.chain(lines(&bytes[saved.extent.length()..])).filter_map(|line| amendments.run_in(line));
        Some(runs.filter(|run| run.task.as_ref() == Some(task)).collect())
    }

    /// Only writers call this, since looking changes nothing. Without a checkpoint, reading is merely slower.
    pub(super) fn keep_checkpoint(&self) {
        let ended = self.ended_runs();
        let is_recent = |(saved, bytes, _): (Checkpoint, Vec<u8>, _)| {
            lines(&bytes[saved.extent.length()..]).count() <= checkpoint::INTERVAL
        };
        if ended.len() < checkpoint::INTERVAL || self.checked_checkpoint().is_some_and(is_recent) {
            return;
        }
        let bytes =
            |places: &[(usize, Range<usize>)]| places.iter().map(|(_, bytes)| bytes.clone()).collect();
        let new = Checkpoint {
            extent: ended.extent,
            renumbered: ended.amendments.renumbered.clone(),
            lines: ended.by_task.iter().map(|(task, places)| (task.clone(), bytes(places))).collect(),
        };
        checkpoint::save(&self.store.file(StoreFile::JournalCheckpoint), &new)
            .or_log("save the journal's checkpoint");
    }
}

#[cfg(test)]
mod tests;
