//! Writing one run's record and events, and reading the end of its events.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Journal, Run, RunId, RunOutcome};
use crate::error::{AboutFile, Result};
use crate::logging::LogFailure;
use crate::store::{self, StoreFolder};

/// Events go to numbered files of this size, of which the last two are kept.
const PART_BYTES: u64 = 2 << 20;

pub struct RunLog {
    pub run: Run,
    journal: Journal,
    events: BufWriter<File>,
    part: u64,
    written: u64,
    /// A run counts as alive for as long as its folder is locked.
    _held: File,
}

impl Journal {
    pub fn begin(&self, run: Run) -> Result<RunLog> {
        self.store.create(StoreFolder::Journal)?;
        let started = Timestamp::now();
        let run = Run { id: self.new_id(started)?, started, last_heard: started, ..run };
        let folder = self.folder_of(&run.id);
        let held = store::lock_folder(&folder)?;
        let events = File::create(self.part_file(&run.id, 0)).about(&folder)?;
        let mut log = RunLog {
            run,
            journal: self.clone(),
            events: BufWriter::new(events),
            part: 0,
            written: 0,
            _held: held,
        };
        log.publish().map(|()| log)
    }

    /// Returns the events at or after `from` in about the last `bytes` of a run's log, each with a position
    /// that never changes.
    pub fn events<T: DeserializeOwned>(&self, run: &RunId, from: u64, bytes: u64) -> Vec<(u64, T)> {
        let number = |file: &PathBuf| {
            file.file_name()?.to_str()?.strip_prefix("events-")?.strip_suffix(".jsonl")?.parse().ok()
        };
        let mut parts: Vec<u64> =
            crate::files::entries(&self.folder_of(run)).iter().filter_map(number).collect();
        parts.sort_unstable();
        let (mut events, mut wanted) = (Vec::new(), bytes);
        for part in parts.into_iter().rev() {
            // An old part can be removed while the parts are read.
            let Ok(mut file) = File::open(self.part_file(run, part)) else { continue };
            let size = file.metadata().map_or(0, |found| found.len());
            let base = part * 2 * PART_BYTES;
            let (start, mut text) = (size.saturating_sub(wanted).max(from.saturating_sub(base)), Vec::new());
            file.seek(SeekFrom::Start(start))
                .and_then(|_| file.take(wanted).read_to_end(&mut text))
                .or_log("read a run's events");
            let lines = text.split_inclusive(|byte| *byte == b'\n').scan(base + start, |next, line| {
                Some((std::mem::replace(next, *next + line.len() as u64), line))
            });
            events.splice(0..0, lines.filter_map(|(at, line)| Some((at, store::from_line(line)?))));
            wanted = wanted.saturating_sub(size);
        }
        events
    }

    fn part_file(&self, run: &RunId, part: u64) -> PathBuf {
        self.folder_of(run).join(format!("events-{part}.jsonl"))
    }
}

impl RunLog {
    pub fn folder(&self) -> PathBuf {
        self.journal.folder_of(&self.run.id)
    }

    /// Returns the folder that the agent program may write, which is removed when the run ends.
    pub fn scratch_folder(&self) -> PathBuf {
        self.folder().join("scratch")
    }

    pub fn keep_brief(&self, brief: &str) -> Result<()> {
        fs::write(self.folder().join("brief.md"), brief).about(&self.folder())
    }

    /// A log that cannot be written does not end the work.
    pub fn write(&mut self, event: &impl Serialize) {
        let Some(mut line) = store::to_line(event).or_log("record an event") else { return };
        line.push(b'\n');
        // A failure shows again, and is logged once, when the events are flushed.
        let _ = self.events.write_all(&line);
        (self.written, self.run.last_heard) = (self.written + line.len() as u64, Timestamp::now());
        // Where no new part can be made, the present one grows on.
        if self.written >= PART_BYTES
            && let Ok(next) = File::create(self.journal.part_file(&self.run.id, self.part + 1))
        {
            if let Some(old) = self.part.checked_sub(1) {
                store::discard(&self.journal.part_file(&self.run.id, old));
            }
            (self.events, self.part, self.written) = (BufWriter::new(next), self.part + 1, 0);
        }
    }

    /// Lets other processes see what has happened so far.
    pub fn publish(&mut self) -> Result<()> {
        self.events.flush().or_log("write a run's events");
        store::save(&self.journal.running_file(&self.run.id), &self.run)
    }

    pub fn end(mut self, ending: RunOutcome) -> Result<Run> {
        (self.run.ending, self.run.last_heard) = (Some(ending), Timestamp::now());
        self.events.flush().or_log("write a run's events");
        store::discard(&self.scratch_folder());
        self.journal.append(&self.run)?;
        let file = self.journal.running_file(&self.run.id);
        crate::files::unless_missing(fs::remove_file(&file)).about(&file).map(|_| self.run)
    }
}
