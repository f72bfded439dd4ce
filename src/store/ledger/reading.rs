//! Reads the ledger from where this process, or else the checkpoint, left off. Whatever has changed in the files
//! that they were made from, other than by more records at the end, has everything read again.

use std::sync::{Arc, PoisonError};

use serde::{Deserialize, Serialize};

use super::files::Condition;
use super::{Ledger, Records};
use crate::error::Result;
use crate::logging::LogFailure;
use crate::store::clones::{logs_that_count, other_clones};
use crate::store::extent::Extent;
use crate::store::{CloneId, Store, StoreFile, checkpoint};

/// These files have a say in what the records mean.
const SIDE_FILES: [StoreFile; 3] = [StoreFile::Permissions, StoreFile::FirstFiles, StoreFile::SeenClones];

#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    records: Extent,
    side_files: [Extent; SIDE_FILES.len()],
    /// The records of these clones' logs were put in one order.
    logs: Vec<(CloneId, Extent)>,
    condition: Condition,
    ledger: Arc<Ledger>,
    /// This many of the records are in no checkpoint.
    #[serde(skip)]
    unsaved: usize,
}

impl Store {
    pub fn read_ledger(&self) -> Result<Arc<Ledger>> {
        self.with_reading(|reading| Ok(reading.ledger.clone()))
    }

    pub fn has_read_ledger(&self) -> bool {
        self.last_ledger.lock().is_ok_and(|last| last.is_some())
    }

    /// Parses every record of this clone's.
    pub fn read_own_records(&self) -> Result<Records> {
        let (_, bytes) = Extent::read_all(&self.file(StoreFile::Ledger))?;
        Ok(Records::renumbered(self.records_in(&bytes, &mut Condition::default())?))
    }

    /// Parses every record, those of the trusted clones included.
    pub fn read_all_records(&self) -> Result<Records> {
        let (own, seen) = (self.read_own_records()?, self.seen_clones());
        let clones = other_clones(&own, &seen);
        Ok(self.with_other_clones(own, &seen, &clones))
    }

    /// Only writers call this, since looking changes nothing. Without a checkpoint, reading is merely slower.
    pub fn keep_ledger_checkpoint(&self) {
        let save = |reading: &mut Reading| {
            if reading.unsaved >= checkpoint::INTERVAL {
                reading.unsaved = 0;
                checkpoint::save(&self.file(StoreFile::LedgerCheckpoint), reading)?;
            }
            Ok(())
        };
        self.with_reading(save).or_log("save the ledger's checkpoint");
    }

    fn with_reading<T>(&self, work: impl FnOnce(&mut Reading) -> Result<T>) -> Result<T> {
        // The reading is taken out while it changes, so a panic or an error leaves none behind.
        let mut last = self.last_ledger.lock().unwrap_or_else(PoisonError::into_inner);
        let was_begun = self.marker_file().exists();
        let mut reading = match self.read_on(last.take())? {
            Some(reading) => reading,
            None => match self.read_on(checkpoint::load(&self.file(StoreFile::LedgerCheckpoint)))? {
                Some(reading) => reading,
                None => self.read_everything()?,
            },
        };
        let damage = reading.condition.damage(was_begun);
        if reading.ledger.damage != damage {
            Arc::make_mut(&mut reading.ledger).damage = damage;
        }
        work(last.insert(reading))
    }

    /// Returns `None` if the earlier reading is of no use.
    fn read_on(&self, earlier: Option<Reading>) -> Result<Option<Reading>> {
        let Some(mut reading) = earlier else { return Ok(None) };
        // A new record may take any place among other clones' records.
        let can_grow = reading.logs.is_empty() && !reading.records.ends_amid_line;
        let added = reading.records.read_on(&self.file(StoreFile::Ledger))?;
        let Some(added) = added.filter(|added| can_grow || added.is_empty()) else { return Ok(None) };
        let side_files = SIDE_FILES.iter().map(|file| self.file(*file)).zip(&mut reading.side_files);
        for (path, extent) in
            side_files.chain(reading.logs.iter_mut().map(|(id, it)| (self.log_file(id), it)))
        {
            // Reading everything reports a file that cannot be read.
            if !extent.is_whole(&path).unwrap_or(false) {
                return Ok(None);
            }
        }
        for record in self.records_in(&added, &mut reading.condition)? {
            if !Ledger::can_go_on_with(&record) {
                return Ok(None);
            }
            Arc::make_mut(&mut reading.ledger).learn(&record, &[]);
            reading.unsaved += 1;
        }
        Ok(Some(reading))
    }

    /// Each file's extent is taken before the file is parsed, so a change in between shows at the next reading.
    fn read_everything(&self) -> Result<Reading> {
        let (extent, bytes) = Extent::read_all(&self.file(StoreFile::Ledger))?;
        // Whatever parses a file reports that it cannot be read. An empty extent then matches it no later time.
        let extent_of = |path| Extent::read_all(path).map(|(extent, _)| extent).unwrap_or_default();
        let paths = SIDE_FILES.map(|file| self.file(file));
        let side_files = paths.each_ref().map(|path| extent_of(path));
        let mut condition = Condition::default();
        let (own, seen) = (Records::renumbered(self.records_in(&bytes, &mut condition)?), self.seen_clones());
        let clones = other_clones(&own, &seen);
        let logs: Vec<_> =
            logs_that_count(&seen, &clones).into_iter().map(|id| (id, self.log_file(&id))).collect();
        let logs = logs.iter().map(|(id, path)| (*id, extent_of(path))).collect();
        let records = self.with_other_clones(own, &seen, &clones);
        let ledger = Ledger::of(&records, self.first_files(), clones).into();
        Ok(Reading { records: extent, side_files, logs, condition, ledger, unsaved: records.all().len() })
    }
}
