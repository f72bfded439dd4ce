//! What each role's agent in a terminal has been handed, so that it is handed nothing twice.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Lock, PROBE_TIME, Store, StoreFolder, load_if_there, save};
use crate::board::{Renumbering, RoleName, TaskId};
use crate::error::Result;
use crate::git::digest;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandedKey {
    /// The message was sent at this time.
    Message(Timestamp),
    /// The answer has this digest.
    Answer(TaskId, String),
    /// The agent was told to do the task in this round of it.
    Work(TaskId, usize),
    /// The agent was told to check the task in this round of it.
    Check(TaskId, usize),
}

pub type Handed = BTreeSet<HandedKey>;

impl Store {
    pub fn handed(&self, role: &RoleName) -> Handed {
        load_if_there(&self.handed_file(role)).unwrap_or_default()
    }

    pub fn change_handed<T>(&self, role: &RoleName, change: impl FnOnce(&mut Handed) -> T) -> Result<T> {
        // Going on without the lock risks only that something is handed over twice.
        let _lock = self.lock(Lock::Handed, PROBE_TIME)?;
        let mut handed = self.handed(role);
        let outcome = change(&mut handed);
        save(&self.handed_file(role), &handed).map(|()| outcome)
    }

    pub(super) fn renumber_handed(&self, ids: &Renumbering) -> Result<()> {
        let _lock = self.lock(Lock::Handed, PROBE_TIME)?;
        let renumbered = |key: HandedKey| match key {
            HandedKey::Message(_) => key,
            HandedKey::Answer(task, digest) => HandedKey::Answer(ids.id(&task), digest),
            HandedKey::Work(task, round) => HandedKey::Work(ids.id(&task), round),
            HandedKey::Check(task, round) => HandedKey::Check(ids.id(&task), round),
        };
        for file in crate::files::entries(&self.subfolder(StoreFolder::Handed)) {
            let handed: Handed = load_if_there(&file).unwrap_or_default();
            save(&file, &handed.into_iter().map(renumbered).collect::<Handed>())?;
        }
        Ok(())
    }

    /// The file is named by a digest, since a name may hold any character.
    fn handed_file(&self, role: &RoleName) -> PathBuf {
        let name = digest(&role.as_str().to_ascii_lowercase());
        self.subfolder(StoreFolder::Handed).join(format!("{name}.json"))
    }
}
