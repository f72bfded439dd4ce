//! The record of runs. Any process may write its own, and the control room watches them like any file.
//!
//! `journal/ID.running` is a run under way, `journal/runs.jsonl` has those that have ended, and
//! `runs/ID/` holds one run's brief and events.

mod ended;
mod excuse;
mod log;
mod provider;
mod renumbering;
mod run;
mod seen;
mod usage;

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::ended::EndedRuns;
pub use self::excuse::Excuse;
pub use self::log::RunLog;
pub use self::provider::{LimitUse, Refusal, RefusalCause, lenient_time, time_in};
pub use self::run::{CheckResult, Phase, Placement, Run, RunId, RunOutcome, RunResult};
pub(super) use self::seen::entry_digest;
pub use self::seen::{SeenBrief, SeenTask};
pub use self::usage::{Usage, short_count};
use super::{Lock, Store, StoreFolder};
use crate::board::{RoleName, TaskId};
use crate::error::{AboutFile, Result};
use crate::files;
use crate::phrase::Phrase;
use crate::store;

const ID_TIME: &str = "%Y%m%d-%H%M%S%.3f";
const RUNNING: &str = "running";
/// The briefs and events of older runs are removed; their lines in `runs.jsonl` stay.
const LOGS_KEPT: usize = 200;

/// The status that the supervisor published after its last pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Supervision {
    /// Says why each task that could be worked on is waiting.
    pub waits: BTreeMap<TaskId, Phrase>,
    /// These warn of a missing sandbox, or of a limit that cannot be enforced.
    pub cautions: Vec<Phrase>,
}

/// One reading of all runs.
pub struct Runs {
    pub ended: Arc<EndedRuns>,
    /// These are under way, or lost and not yet closed.
    pub open: Vec<Run>,
}

impl Runs {
    /// Returns the runs oldest first, with those under way last.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Run> + Clone {
        self.ended.iter().chain(&self.open)
    }

    pub fn of<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Run> {
        self.ended.of(task).chain(self.open.iter().filter(move |run| run.task.as_ref() == Some(task)))
    }
}

#[derive(Clone)]
pub struct Journal {
    store: Store,
}

impl Store {
    pub fn journal(&self) -> Journal {
        Journal { store: self.clone() }
    }
}

impl Journal {
    pub fn folder(&self) -> PathBuf {
        self.store.subfolder(StoreFolder::Journal)
    }

    pub fn folder_of(&self, run: &RunId) -> PathBuf {
        self.store.subfolder(StoreFolder::Runs).join(run.as_str())
    }

    pub fn runs(&self) -> Runs {
        let (mut open, ended) = (self.open_runs(), self.ended_runs());
        open.retain(|run| !ended.iter().rev().any(|ended| ended.id == run.id));
        Runs { ended, open }
    }

    /// Returns one task's runs, oldest first, with those under way last.
    pub fn runs_of(&self, task: &TaskId) -> Vec<Run> {
        let (mut open, mut runs) = (self.open_runs(), self.ended_runs_of(task));
        open.retain(|run| run.task.as_ref() == Some(task) && !runs.iter().any(|ended| ended.id == run.id));
        runs.append(&mut open);
        runs
    }

    /// Returns a size that changes whenever a run ends.
    pub fn ended_size(&self) -> u64 {
        self.index().metadata().map_or(0, |found| found.len())
    }

    /// Returns the runs under way. A run whose process died before recording its end is marked as lost.
    pub fn open_runs(&self) -> Vec<Run> {
        let files = files::entries(&self.folder())
            .into_iter()
            .filter(|file| file.extension().is_some_and(|ending| ending == RUNNING));
        let mut runs: Vec<Run> = files.filter_map(|file| store::load_if_there(&file)).collect();
        for run in &mut runs {
            run.ending = (!store::is_locked(&self.folder_of(&run.id))).then_some(RunOutcome::Lost);
        }
        runs.sort_by(|one, other| one.id.cmp(&other.id));
        runs
    }

    /// Returns the runs whose processes are alive.
    pub fn live_runs(&self) -> Vec<Run> {
        self.open_runs().into_iter().filter(|run| run.ending.is_none()).collect()
    }

    pub fn live_run(&self, role: &RoleName, task: &TaskId) -> Option<Run> {
        self.live_runs().into_iter().find(|run| run.role.is(role) && run.task.as_ref() == Some(task))
    }

    /// Closes the records of lost runs, and removes old logs.
    pub fn tidy(&self) -> Result<()> {
        let ended = self.ended_runs();
        for lost in self.open_runs().iter().filter(|run| run.ending.is_some()) {
            // The run may have ended properly since it was listed.
            if self.running_file(&lost.id).exists() && !ended.iter().any(|run| run.id == lost.id) {
                self.append(lost)?;
            }
            store::discard(&self.running_file(&lost.id));
        }
        let old: HashSet<&str> = ended.iter().rev().skip(LOGS_KEPT).map(|run| run.id.as_str()).collect();
        for folder in files::entries(&self.store.subfolder(StoreFolder::Runs)) {
            if old.contains(&*folder.file_name().unwrap_or_default().to_string_lossy()) {
                store::discard(&folder);
            }
        }
        Ok(())
    }

    pub fn brief(&self, run: &RunId) -> Option<String> {
        files::text_if_present(&self.folder_of(run).join("brief.md"))
    }

    /// Keeps the result until the agent has ended and its work has been checked.
    pub fn hand_in(&self, run: &RunId, result: &RunResult) -> Result<()> {
        store::save(&self.folder_of(run).join("result.json"), result)
    }

    pub fn handed_in(&self, run: &RunId) -> Option<RunResult> {
        store::load_if_there(&self.folder_of(run).join("result.json"))
    }

    /// Returns `None` if another process is the supervisor.
    pub fn take_supervision(&self) -> Result<Option<File>> {
        self.store.create(StoreFolder::Journal)?;
        self.store.lock(Lock::Supervisor, store::PROBE_TIME)
    }

    /// Returns `None` where no supervisor is running.
    pub fn supervision(&self) -> Option<Supervision> {
        let status = store::load_if_there(&self.supervision_file())?;
        self.store.is_locked(Lock::Supervisor).then_some(status)
    }

    pub fn publish(&self, supervision: Option<&Supervision>) -> Result<()> {
        let file = self.supervision_file();
        supervision.map_or_else(|| fs::remove_file(&file).about(&file), |status| store::save(&file, status))
    }

    fn supervision_file(&self) -> PathBuf {
        self.folder().join("supervisor.json")
    }

    fn running_file(&self, run: &RunId) -> PathBuf {
        self.folder().join(format!("{}.{RUNNING}", run.as_str()))
    }

    fn index(&self) -> PathBuf {
        self.folder().join("runs.jsonl")
    }

    fn append(&self, run: &Run) -> Result<()> {
        store::append_line(&self.index(), run)?;
        self.keep_checkpoint();
        Ok(())
    }

    /// Returns an ID that sorts after those of all earlier runs, even if the clock has been set back.
    fn new_id(&self, at: Timestamp) -> Result<RunId> {
        let runs = self.store.create(StoreFolder::Runs)?;
        let just_after = |folder: &PathBuf| {
            let (time, _) = folder.file_name()?.to_str()?.rsplit_once('-')?;
            let time = DateTime::strptime(ID_TIME, time).ok()?.to_zoned_datetime(TimeZone::UTC).ok()?;
            time.timestamp().checked_add(SignedDuration::from_millis(1)).ok()
        };
        let at = crate::files::entries(&runs).iter().filter_map(just_after).fold(at, Timestamp::max);
        let prefix = format!("{}-", at.strftime(ID_TIME));
        let folder =
            tempfile::Builder::new().prefix(&prefix).rand_bytes(4).tempdir_in(&runs).about(&runs)?.keep();
        Ok(RunId(folder.file_name().unwrap_or_default().to_string_lossy().into_owned()))
    }
}
