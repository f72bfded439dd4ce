//! What helmroom found by running a task's work, and which commit a verdict was about.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::journal::CheckResult;
use super::locks::{is_locked, lock_file};
use super::{PROBE_TIME, Store, StoreFolder};
use crate::board::{Entry, TaskId};
use crate::error::Result;
use crate::git::{ObjectId, digest};
use crate::logging::LogFailure;
use crate::phrase::Phrase;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gathered {
    pub commit: ObjectId,
    /// This is the check on the task's own commit.
    pub check: Option<CheckResult>,
    pub test_trial: TestTrial,
    /// Holds a result for each criterion's command that was run.
    pub commands: Vec<CheckResult>,
}

/// What came of running the check with the task's test files and without the rest of its change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestTrial {
    #[default]
    NotGathered,
    NoTests,
    NoCheck,
    /// The new tests share their files with the code, and so cannot be run without it.
    InlineTests,
    /// The check fails on the target by itself, with this output.
    TargetFails(String),
    /// The check could not be run, for this reason.
    Error(Phrase),
    Passes,
    /// The check fails with this output.
    Fails(String),
}

#[derive(Serialize, Deserialize)]
struct JudgedCommit {
    /// This is a digest of the verdict's entry on the board.
    verdict: String,
    commit: ObjectId,
}

/// The stored evidence of one task.
pub struct TaskEvidence {
    store: Store,
    /// The files are named by a digest, since an ID may hold any character.
    name: String,
}

/// The task's evidence is being gathered while this lives.
pub struct GatheringLock(File);

impl Store {
    pub fn evidence(&self, task: &TaskId) -> TaskEvidence {
        TaskEvidence { store: self.clone(), name: digest(task.as_str()) }
    }
}

impl TaskEvidence {
    pub fn gathered(&self) -> Option<Gathered> {
        super::load_if_there(&self.file("json"))
    }

    pub fn save(&self, gathered: &Gathered) -> Result<()> {
        super::save(&self.file("json"), gathered)
    }

    /// Returns `None` for a verdict that was not given through helmroom in this clone.
    pub fn commit_judged_by(&self, verdict: &Entry) -> Option<ObjectId> {
        let judged: JudgedCommit = super::load_if_there(&self.file("verdict.json"))?;
        (judged.verdict == digest_of(verdict)).then_some(judged.commit)
    }

    pub fn save_judged_commit(&self, verdict: &Entry, commit: &ObjectId) -> Result<()> {
        let judged = JudgedCommit { verdict: digest_of(verdict), commit: commit.clone() };
        super::save(&self.file("verdict.json"), &judged)
    }

    /// Returns `None` if someone else is gathering this task's evidence.
    pub fn lock(&self) -> Result<Option<GatheringLock>> {
        self.store.create(StoreFolder::Evidence)?;
        let lock = lock_file(&self.file("lock"), PROBE_TIME)?.map(GatheringLock);
        Ok(lock.inspect(GatheringLock::wake_watchers))
    }

    pub fn is_being_gathered(&self) -> bool {
        is_locked(&self.file("lock"))
    }

    pub(super) fn files(&self) -> [PathBuf; 2] {
        ["json", "verdict.json"].map(|ending| self.file(ending))
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.store.subfolder(StoreFolder::Evidence).join(format!("{}.{ending}", self.name))
    }
}

impl GatheringLock {
    /// Taking or freeing a lock causes no file event, and a write does.
    fn wake_watchers(&self) {
        self.0.set_len(0).and_then(|()| (&self.0).write_all(b"\n")).or_log("announce a gathering");
    }
}

impl Drop for GatheringLock {
    fn drop(&mut self) {
        self.0.unlock().or_log("free the lock of a gathering");
        self.wake_watchers();
    }
}

fn digest_of(verdict: &Entry) -> String {
    digest(&format!("{}\n{}", verdict.at.as_deref().unwrap_or_default(), verdict.text))
}
