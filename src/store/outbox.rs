//! Changes on their way from a decision to a commit. Each is one file, and its ending is its stage:
//!
//! - `outbox/TICKET.intent`: about to be written into the checkout;
//! - `outbox/TICKET.waiting`: written, and not yet committed;
//! - `sent/TICKET.COMMIT.pm` or `.agent`: committed. The PM's latest are kept for undo.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Record, Store, StoreFile, StoreFolder, load, save};
use crate::board::Patch;
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Trailer};
use crate::rules::Action;

/// Names one change. Tickets sort in the order that they were drawn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ChangeId(String);

impl ChangeId {
    pub fn new() -> Self {
        Self(format!("{:020}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingCommit {
    #[serde(rename = "ticket")]
    pub id: ChangeId,
    pub message: String,
    pub patch: Patch,
    /// HEAD when the change was written.
    pub head: Option<ObjectId>,
    /// A merge or a rebase was in progress then.
    #[serde(default)]
    pub is_amid_operation: bool,
    pub by_pm: bool,
    pub record: Option<Record>,
}

impl PendingCommit {
    pub fn is_for(&self, action: Action) -> bool {
        self.message.lines().any(|line| Trailer::Action.value_in(line) == Some(&action.key()))
    }
}

pub struct Outbox {
    outbox: PathBuf,
    sent: PathBuf,
    attempt: PathBuf,
}

const KEPT: usize = 50;
const NO_COMMIT: &str = "none";

impl Store {
    pub fn outbox(&self) -> Outbox {
        Outbox {
            outbox: self.subfolder(StoreFolder::Outbox),
            sent: self.subfolder(StoreFolder::Sent),
            attempt: self.file(StoreFile::CommitAttempt),
        }
    }
}

impl Outbox {
    pub fn folder(&self) -> &Path {
        &self.outbox
    }

    pub fn intend(&self, pending: &PendingCommit) -> Result<()> {
        save(&self.file(&pending.id, "intent"), pending)
    }

    pub fn confirm(&self, id: &ChangeId) -> Result<()> {
        fs::rename(self.file(id, "intent"), self.file(id, "waiting")).about(&self.outbox)
    }

    pub fn abandon(&self, id: &ChangeId) {
        let _ = fs::remove_file(self.file(id, "intent"));
    }

    /// For a change that is in the checkout already.
    pub fn post(&self, pending: &PendingCommit) -> Result<()> {
        save(&self.file(&pending.id, "waiting"), pending)
    }

    pub fn has_intents(&self) -> bool {
        !named(&self.outbox, ".intent").is_empty()
    }

    /// What a killed writer left half done.
    pub fn intents(&self) -> Vec<PendingCommit> {
        named(&self.outbox, ".intent").iter().filter_map(|name| load(&self.outbox.join(name)).ok()).collect()
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<ChangeId> {
        let names = named(&self.outbox, ".waiting");
        names.iter().map(|name| ChangeId(name.trim_end_matches(".waiting").to_owned())).collect()
    }

    pub fn pending(&self, id: &ChangeId) -> Result<PendingCommit> {
        load(&self.file(id, "waiting"))
            .or_else(|error| load(&self.sent.join(self.sent_name(id).ok_or(error)?)))
    }

    /// Before the branch moves to `commit`, so that whoever comes after a kill can see whether it did.
    pub fn note_attempt(&self, id: &ChangeId, commit: &ObjectId) -> Result<()> {
        fs::write(&self.attempt, format!("{} {commit}", id.0)).about(&self.attempt)
    }

    pub fn attempt(&self, id: &ChangeId) -> Option<ObjectId> {
        let note = fs::read_to_string(&self.attempt).ok()?;
        note.split_once(' ').filter(|(noted, _)| *noted == id.0).map(|(_, commit)| commit.into())
    }

    /// `commit` is `None` for a change to files that git does not track.
    pub fn mark_sent(&self, id: &ChangeId, by_pm: bool, commit: Option<&ObjectId>) -> Result<()> {
        let ending = if by_pm { ".pm" } else { ".agent" };
        let name = format!("{}.{}{ending}", id.0, commit.map_or(NO_COMMIT, ObjectId::as_str));
        fs::create_dir_all(&self.sent).about(&self.sent)?;
        fs::rename(self.file(id, "waiting"), self.sent.join(name)).about(&self.sent)?;
        for old in named(&self.sent, ending).iter().rev().skip(KEPT) {
            let _ = fs::remove_file(self.sent.join(old));
        }
        Ok(())
    }

    pub fn commit_of(&self, id: &ChangeId) -> Option<ObjectId> {
        self.sent_name(id)?.split('.').nth(1).filter(|&commit| commit != NO_COMMIT).map(ObjectId::from)
    }

    /// Those of the latest changes that were made before this one.
    pub fn commits_before(&self, id: &ChangeId) -> Vec<ObjectId> {
        let names = named(&self.sent, "").into_iter().take_while(|name| *name < id.0);
        names.filter_map(|name| name.split('.').nth(1).map(ObjectId::from)).collect()
    }

    fn sent_name(&self, id: &ChangeId) -> Option<String> {
        named(&self.sent, "").into_iter().find(|name| name.split('.').next() == Some(&id.0))
    }

    fn file(&self, id: &ChangeId, stage: &str) -> PathBuf {
        self.outbox.join(format!("{}.{stage}", id.0))
    }
}

fn named(folder: &Path, ending: &str) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.ends_with(ending));
    names.sort();
    names
}
