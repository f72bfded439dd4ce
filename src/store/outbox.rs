//! Changes on their way from a decision to a commit. Each is one file, and its ending is its stage:
//!
//! - `outbox/ID.intent`: about to be written into the checkout;
//! - `outbox/ID.waiting`: written, and not yet committed;
//! - `outbox/ID.damaged`: set aside, since it could not be read;
//! - `sent/ID.COMMIT.pm` or `.agent`: committed. The PM's latest are kept for undo.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Record, Store, StoreFile, StoreFolder, discard, load, save};
use crate::board::Patch;
use crate::error::{AboutFile, Result};
use crate::files;
use crate::git::{ObjectId, Trailer};
use crate::rules::Action;

/// Names one change. IDs sort in the order that they were made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ChangeId(String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingCommit {
    #[serde(rename = "ticket")]
    pub id: ChangeId,
    pub message: String,
    pub patch: Patch,
    /// This was HEAD when the change was written.
    pub head: Option<ObjectId>,
    /// This was the tip of the board's own branch then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub board_head: Option<ObjectId>,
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

#[derive(Clone, Copy)]
pub enum Stage {
    Intent,
    Waiting,
    Damaged,
}

impl Stage {
    fn ending(self) -> &'static str {
        match self {
            Self::Intent => ".intent",
            Self::Waiting => ".waiting",
            Self::Damaged => ".damaged",
        }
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

    /// Returns an ID that sorts after those of all earlier changes, even if the clock has been set back.
    pub fn new_id(&self) -> ChangeId {
        let just_after = |name: &String| name.split_once('-')?.0.parse::<i128>().ok()?.checked_add(1);
        // Changes move from the first folder to the second, so none is missed in this order.
        let known = [named(&self.outbox, ""), named(&self.sent, "")].concat();
        let at = known.iter().filter_map(just_after).fold(jiff::Timestamp::now().as_nanosecond(), i128::max);
        ChangeId(format!("{at:020}-{}", std::process::id()))
    }

    pub fn intend(&self, pending: &PendingCommit) -> Result<()> {
        save(&self.file(&pending.id, Stage::Intent), pending)
    }

    pub fn confirm(&self, id: &ChangeId) -> Result<()> {
        fs::rename(self.file(id, Stage::Intent), self.file(id, Stage::Waiting)).about(&self.outbox)
    }

    pub fn abandon(&self, id: &ChangeId) {
        discard(&self.file(id, Stage::Intent));
    }

    /// Queues the commit of a change that is in the checkout already.
    pub fn post(&self, pending: &PendingCommit) -> Result<()> {
        save(&self.file(&pending.id, Stage::Waiting), pending)
    }

    /// Returns the changes at a stage, oldest first.
    pub fn at(&self, stage: Stage) -> Vec<ChangeId> {
        let names = named(&self.outbox, stage.ending());
        names.iter().map(|name| ChangeId(name.trim_end_matches(stage.ending()).to_owned())).collect()
    }

    pub fn waiting(&self) -> Vec<ChangeId> {
        self.at(Stage::Waiting)
    }

    pub fn read(&self, id: &ChangeId, stage: Stage) -> Result<PendingCommit> {
        load(&self.file(id, stage))
    }

    /// Returns where the entry is now.
    pub fn set_aside(&self, id: &ChangeId, stage: Stage) -> Result<PathBuf> {
        let kept = self.file(id, Stage::Damaged);
        fs::rename(self.file(id, stage), &kept).about(&kept).map(|()| kept)
    }

    pub fn pending(&self, id: &ChangeId) -> Result<PendingCommit> {
        load(&self.file(id, Stage::Waiting))
            .or_else(|error| load(&self.sent.join(self.sent_name(id).ok_or(error)?)))
    }

    /// Records `commit` before the branch moves to it, so that recovery after a kill can see whether it
    /// moved.
    pub fn note_attempt(&self, id: &ChangeId, commit: &ObjectId) -> Result<()> {
        fs::write(&self.attempt, format!("{} {commit}", id.0)).about(&self.attempt)
    }

    pub fn attempt(&self, id: &ChangeId) -> Option<ObjectId> {
        let note = files::text_if_present(&self.attempt)?;
        note.split_once(' ').filter(|(noted, _)| *noted == id.0).map(|(_, commit)| commit.into())
    }

    /// `commit` is `None` for a change to files that git does not track.
    pub fn mark_sent(&self, id: &ChangeId, by_pm: bool, commit: Option<&ObjectId>) -> Result<()> {
        let ending = if by_pm { ".pm" } else { ".agent" };
        let name = format!("{}.{}{ending}", id.0, commit.map_or(NO_COMMIT, ObjectId::as_str));
        fs::create_dir_all(&self.sent).about(&self.sent)?;
        fs::rename(self.file(id, Stage::Waiting), self.sent.join(name)).about(&self.sent)?;
        for old in named(&self.sent, ending).iter().rev().skip(KEPT) {
            discard(&self.sent.join(old));
        }
        Ok(())
    }

    /// Takes away the record of a committed change, which then cannot be undone.
    pub fn forget_sent(&self, id: &ChangeId) {
        if let Some(name) = self.sent_name(id) {
            discard(&self.sent.join(name));
        }
    }

    pub fn commit_of(&self, id: &ChangeId) -> Option<ObjectId> {
        self.sent_name(id)?.split('.').nth(1).filter(|&commit| commit != NO_COMMIT).map(ObjectId::from)
    }

    /// Returns the commits of the recent changes that were made before this one.
    pub fn commits_before(&self, id: &ChangeId) -> Vec<ObjectId> {
        let names = named(&self.sent, "").into_iter().take_while(|name| *name < id.0);
        names.filter_map(|name| name.split('.').nth(1).map(ObjectId::from)).collect()
    }

    fn sent_name(&self, id: &ChangeId) -> Option<String> {
        named(&self.sent, "").into_iter().find(|name| name.split('.').next() == Some(&id.0))
    }

    fn file(&self, id: &ChangeId, stage: Stage) -> PathBuf {
        self.outbox.join(id.0.clone() + stage.ending())
    }
}

fn named(folder: &Path, ending: &str) -> Vec<String> {
    let name_of = |path: PathBuf| Some(path.file_name()?.to_str()?.to_owned());
    let mut names: Vec<String> = files::entries(folder).into_iter().filter_map(name_of).collect();
    names.retain(|name| name.ends_with(ending));
    names.sort();
    names
}
