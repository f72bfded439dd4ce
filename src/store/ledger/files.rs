//! The two files of JSON lines that hold this clone's records.
//!
//! Facts that permit something are in a file of their own, under their record's time. They are written first, and
//! count only once the ledger has that record, so a kill between the two writes changes nothing.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Record, RecordKind};
use crate::error::{AboutFile, Result};
use crate::rules::ledger_state::Fact;
use crate::rules::patrol::AlertKind;
use crate::rules::sharing::Reach;
use crate::store::{FORMAT_VERSION, Store, StoreFile, check_version, discard, from_line, to_line};

/// Starts a record that follows one cut short by a crash, which is then no damage.
const AFTER_TORN: &str = "torn\n";

#[derive(Serialize, Deserialize)]
struct Permissions {
    at: Timestamp,
    facts: Vec<Fact>,
}

/// What the lines so far say of the ledger's file itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Condition {
    lines: usize,
    damaged_line: Option<usize>,
    has_whole_board: bool,
}

impl Condition {
    pub fn damage(&self, was_begun: bool) -> Option<AlertKind> {
        let lost = (was_begun && !self.has_whole_board).then_some(AlertKind::LedgerLost);
        self.damaged_line.map(|line| AlertKind::LedgerDamaged { line }).or(lost)
    }
}

fn read_if_there(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.about(path),
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn record_in(line: &[u8]) -> Option<Record> {
    // A record that lacked only its line end has been counted, and must go on counting.
    let record = serde_json::from_slice::<Record>(line.strip_suffix(AFTER_TORN.as_bytes()).unwrap_or(line));
    record.ok().filter(|record| record.version <= FORMAT_VERSION)
}

/// Takes the permissions out of the record, and returns them as a line. The line starts with a line break, so
/// that one cut short by a crash spoils no other.
fn split_off_permissions(record: &mut Record) -> serde_json::Result<Vec<u8>> {
    let facts: Vec<Fact> = record.facts.extract_if(.., |fact| fact.reach() == Reach::Permission).collect();
    if facts.is_empty() {
        return Ok(Vec::new());
    }
    record.has_permissions = true;
    Ok([b"\n".to_vec(), to_line(&Permissions { at: record.at, facts })?].concat())
}

fn write_through(mut file: &File, bytes: &[u8], path: &Path) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    file.write_all(bytes).and_then(|()| file.sync_data()).about(path)
}

impl Store {
    /// Returns the file that shows that a ledger was begun. It is outside the store, so that the loss of the
    /// whole store shows too.
    pub(super) fn marker_file(&self) -> PathBuf {
        self.folder.with_file_name("helmroom-has-ledger")
    }

    /// Parses the lines that follow those which `condition` has seen.
    pub(super) fn records_in(&self, bytes: &[u8], condition: &mut Condition) -> Result<Vec<Record>> {
        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let (mut records, mut permissions) = (Vec::new(), None);
        for line in lines(bytes) {
            condition.lines += 1;
            let is_torn = !line.ends_with(b"\n") || line.ends_with(AFTER_TORN.as_bytes());
            if let Some(mut record) = record_in(line) {
                condition.has_whole_board |= record.is_whole_board();
                condition.damaged_line.take_if(|_| matches!(record.kind, RecordKind::Repair));
                if std::mem::take(&mut record.has_permissions) {
                    let permissions = match &permissions {
                        Some(read) => read,
                        None => permissions.insert(self.read_permissions()?),
                    };
                    match permissions.get(&record.at) {
                        Some(facts) => record.facts.extend(facts.iter().cloned()),
                        None => _ = condition.damaged_line.get_or_insert(condition.lines),
                    }
                }
                records.push(record);
            } else if !(line.starts_with(b"{") && is_torn) {
                let version = serde_json::from_slice::<Version>(line).map_or(0, |found| found.version);
                check_version(version, &self.file(StoreFile::Ledger))?;
                condition.damaged_line.get_or_insert(condition.lines);
            }
        }
        Ok(records)
    }

    fn read_permissions(&self) -> Result<HashMap<Timestamp, Vec<Fact>>> {
        let bytes = read_if_there(&self.file(StoreFile::Permissions))?;
        Ok(lines(&bytes).filter_map(from_line).map(|Permissions { at, facts }| (at, facts)).collect())
    }

    pub fn check_ledger_is_writable(&self) -> Result<()> {
        self.open_to_append(StoreFile::Ledger)?;
        self.open_to_append(StoreFile::Permissions).map(drop)
    }

    fn open_to_append(&self, file: StoreFile) -> Result<File> {
        let path = self.file(file);
        fs::create_dir_all(&self.folder).about(&self.folder)?;
        File::options().read(true).append(true).create(true).open(&path).about(&path)
    }

    /// Returns the file of permissions, whose lock guards both files, since the ledger itself can be replaced.
    fn lock_ledger(&self) -> Result<File> {
        let (path, file) = (self.file(StoreFile::Permissions), self.open_to_append(StoreFile::Permissions)?);
        file.lock().about(&path)?;
        if file.metadata().about(&path)?.len() == 0 || self.file(StoreFile::NewLedger).exists() {
            self.move_permissions_out(&file)?;
        }
        Ok(file)
    }

    /// Earlier versions kept permissions in the ledger, where they count until this has moved them. The new
    /// ledger is written first and renamed last, so its presence shows that a kill has cut the move short.
    fn move_permissions_out(&self, permissions: &File) -> Result<()> {
        let (path, new) = (self.file(StoreFile::Ledger), self.file(StoreFile::NewLedger));
        let (mut kept, mut moved) = (Vec::new(), Vec::new());
        for line in lines(&read_if_there(&path)?) {
            let permits = |record: &Record| record.facts.iter().any(|fact| fact.reach() == Reach::Permission);
            match record_in(line).filter(permits) {
                Some(mut record) => {
                    moved.extend(split_off_permissions(&mut record).about(&path)?);
                    kept.extend(serde_json::to_vec(&record).about(&path)?);
                    kept.push(b'\n');
                }
                None => kept.extend(line),
            }
        }
        if moved.is_empty() {
            discard(&new);
            return Ok(());
        }
        write_through(&File::create(&new).about(&new)?, &kept, &new)?;
        write_through(permissions, &moved, &self.file(StoreFile::Permissions))?;
        fs::rename(&new, &path).about(&path)
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        let permissions = self.lock_ledger()?;
        let (path, file) = (self.file(StoreFile::Ledger), self.open_to_append(StoreFile::Ledger)?);
        let mut record = Record { seen: self.seen_clones().lengths(), ..record.clone() };
        let permitted = split_off_permissions(&mut record).about(&path)?;
        write_through(&permissions, &permitted, &self.file(StoreFile::Permissions))?;
        let mut last = [b'\n'];
        if let Some(end) = file.metadata().about(&path)?.len().checked_sub(1) {
            std::os::unix::fs::FileExt::read_exact_at(&file, &mut last, end).about(&path)?;
        }
        let mend = if last == [b'\n'] { "" } else { AFTER_TORN };
        let line = format!("{mend}{}\n", serde_json::to_string(&record).about(&path)?);
        write_through(&file, line.as_bytes(), &path)?;
        let marker = self.marker_file();
        if record.is_whole_board() {
            fs::write(&marker, "").about(&marker)?;
        }
        drop(permissions);
        self.keep_ledger_checkpoint();
        Ok(())
    }
}
