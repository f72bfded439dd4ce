//! Changes on their way from a decision to a commit. Each is one file, and its ending is its stage:
//!
//! - `outbox/TICKET.intent`: about to be written into the checkout;
//! - `outbox/TICKET.waiting`: written, and not yet committed;
//! - `sent/TICKET.COMMIT.pm` or `.agent`: committed. The PM's latest are kept for undo.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Record, Store, load, save};
use crate::board::Patch;
use crate::error::{AboutFile, Result};
use crate::git::{ObjectId, Trailer};
use crate::project::Action;

/// Names one change. Tickets sort in the order that they were drawn.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Ticket(String);

impl Ticket {
    pub fn draw() -> Self {
        Self(format!("{:020}-{}", jiff::Timestamp::now().as_nanosecond(), std::process::id()))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Letter {
    pub ticket: Ticket,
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

impl Letter {
    pub fn is_for(&self, action: Action) -> bool {
        self.message.lines().any(|line| Trailer::Action.value_in(line) == Some(&action.key()))
    }
}

pub struct Outbox {
    outbox: PathBuf,
    sent: PathBuf,
}

const ATTEMPT: &str = "attempt";
const KEPT: usize = 50;
const NO_COMMIT: &str = "none";

impl Store {
    pub fn outbox(&self) -> Outbox {
        Outbox { outbox: self.folder.join("outbox"), sent: self.folder.join("sent") }
    }
}

impl Outbox {
    pub fn folder(&self) -> &Path {
        &self.outbox
    }

    pub fn intend(&self, letter: &Letter) -> Result<()> {
        save(&self.file(&letter.ticket, "intent"), letter)
    }

    pub fn confirm(&self, ticket: &Ticket) -> Result<()> {
        fs::rename(self.file(ticket, "intent"), self.file(ticket, "waiting")).about(&self.outbox)
    }

    pub fn abandon(&self, ticket: &Ticket) {
        let _ = fs::remove_file(self.file(ticket, "intent"));
    }

    /// For a change that is in the checkout already.
    pub fn post(&self, letter: &Letter) -> Result<()> {
        save(&self.file(&letter.ticket, "waiting"), letter)
    }

    pub fn has_intents(&self) -> bool {
        !named(&self.outbox, ".intent").is_empty()
    }

    /// What a killed writer left half done.
    pub fn intents(&self) -> Vec<Letter> {
        named(&self.outbox, ".intent").iter().filter_map(|name| load(&self.outbox.join(name)).ok()).collect()
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<Ticket> {
        let names = named(&self.outbox, ".waiting");
        names.iter().map(|name| Ticket(name.trim_end_matches(".waiting").to_owned())).collect()
    }

    pub fn letter(&self, ticket: &Ticket) -> Result<Letter> {
        load(&self.file(ticket, "waiting"))
            .or_else(|error| load(&self.sent.join(self.sent_name(ticket).ok_or(error)?)))
    }

    /// Before the branch moves to `commit`, so that whoever comes after a kill can see whether it did.
    pub fn note_attempt(&self, ticket: &Ticket, commit: &ObjectId) -> Result<()> {
        let file = self.outbox.with_file_name(ATTEMPT);
        fs::write(&file, format!("{} {commit}", ticket.0)).about(&file)
    }

    pub fn attempt(&self, ticket: &Ticket) -> Option<ObjectId> {
        let note = fs::read_to_string(self.outbox.with_file_name(ATTEMPT)).ok()?;
        note.split_once(' ').filter(|(noted, _)| *noted == ticket.0).map(|(_, commit)| commit.into())
    }

    /// `commit` is `None` for a change to files that git does not track.
    pub fn mark_sent(&self, ticket: &Ticket, by_pm: bool, commit: Option<&ObjectId>) -> Result<()> {
        let ending = if by_pm { ".pm" } else { ".agent" };
        let name = format!("{}.{}{ending}", ticket.0, commit.map_or(NO_COMMIT, ObjectId::as_str));
        fs::create_dir_all(&self.sent).about(&self.sent)?;
        fs::rename(self.file(ticket, "waiting"), self.sent.join(name)).about(&self.sent)?;
        for old in named(&self.sent, ending).iter().rev().skip(KEPT) {
            let _ = fs::remove_file(self.sent.join(old));
        }
        Ok(())
    }

    pub fn commit_of(&self, ticket: &Ticket) -> Option<ObjectId> {
        self.sent_name(ticket)?.split('.').nth(1).filter(|&commit| commit != NO_COMMIT).map(ObjectId::from)
    }

    /// Those of the latest changes that were made before this one.
    pub fn commits_before(&self, ticket: &Ticket) -> Vec<ObjectId> {
        let names = named(&self.sent, "").into_iter().take_while(|name| *name < ticket.0);
        names.filter_map(|name| name.split('.').nth(1).map(ObjectId::from)).collect()
    }

    fn sent_name(&self, ticket: &Ticket) -> Option<String> {
        named(&self.sent, "").into_iter().find(|name| name.split('.').next() == Some(&ticket.0))
    }

    fn file(&self, ticket: &Ticket, stage: &str) -> PathBuf {
        self.outbox.join(format!("{}.{stage}", ticket.0))
    }
}

fn named(folder: &Path, ending: &str) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.ends_with(ending));
    names.sort();
    names
}
