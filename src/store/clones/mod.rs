//! This clone's key, and what it has verified of each clone's log.

mod joins;
mod key;
mod log;
mod order;
mod stops;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::key::{CloneKey, keys_folder, keys_folder_path};
pub use self::log::{Batch, CloneLog, LARGEST_BATCH, LogFault, MadeCommit};
use self::order::Placed;
use super::{CloneId, CloneIdentity, Record, Records, Store, StoreFile, StoreFolder, load_if_there, save};
use crate::error::Result;
use crate::rules::clones::CloneName;
use crate::rules::ledger_state::Fact;
use crate::rules::sharing::Reach;

/// What the last sync found. It is small, so that it can be read for every record.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeenClones {
    pub own: Option<CloneId>,
    /// Holds the name of each other clone, and the number of records in its log.
    pub others: BTreeMap<CloneId, (CloneName, usize)>,
    /// These faults have been reported, so a dismissed notice does not come back at each sync.
    pub faults: BTreeMap<CloneId, LogFault>,
    /// There were more logs than are read.
    pub is_crowded: bool,
}

impl SeenClones {
    pub(super) fn lengths(&self) -> BTreeMap<CloneId, usize> {
        self.others.iter().map(|(id, (_, length))| (*id, *length)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherClone {
    pub identity: CloneIdentity,
    pub is_trusted: bool,
    /// A sync has brought its log.
    pub is_seen: bool,
}

impl Store {
    pub fn seen_clones(&self) -> SeenClones {
        load_if_there(&self.file(StoreFile::SeenClones)).unwrap_or_default()
    }

    pub fn save_seen_clones(&self, seen: &SeenClones) -> Result<()> {
        save(&self.file(StoreFile::SeenClones), seen)
    }

    pub(super) fn log_file(&self, id: &CloneId) -> PathBuf {
        self.subfolder(StoreFolder::Clones).join(format!("{id}.json"))
    }

    /// A copy that cannot be read counts as empty, and the next sync makes it anew.
    pub fn clone_log(&self, id: &CloneId) -> CloneLog {
        load_if_there(&self.log_file(id)).unwrap_or_default()
    }

    pub fn save_clone_log(&self, id: &CloneId, log: &CloneLog) -> Result<()> {
        save(&self.log_file(id), log)
    }

    /// Adds the records of the trusted clones to this clone's own. They stay in their own files, so that trust
    /// takes effect, and ends, for all of them at once.
    pub(super) fn with_other_clones(
        &self,
        records: Records,
        seen: &SeenClones,
        clones: &[OtherClone],
    ) -> Records {
        let counting = logs_that_count(seen, clones);
        let Some(own) = counting.first() else { return records };
        let mut logs = vec![self.placed_own(*own, records.0)];
        for OtherClone { identity, .. } in clones.iter().filter(|it| counting.contains(&it.identity.id)) {
            let (clone, origin) = (identity.id, Arc::new(identity.clone()));
            let place = |(position, mut record): (usize, Record)| {
                record.facts.retain(|fact| fact.reach() == Reach::Shared);
                Placed { clone, position, record: Record { origin: Some(origin.clone()), ..record } }
            };
            let log = self.clone_log(&clone);
            let counts =
                |record: &Record| !record.is_whole_board() && record.facts.iter().all(Fact::is_well_formed);
            logs.push(log.records().filter(|(_, record)| counts(record)).map(place).collect());
        }
        let mut placed = order::interleave(logs);
        stops::settle(&mut placed);
        joins::settle(&mut placed);
        Records(placed.into_iter().map(|placed| placed.record).collect())
    }

    /// A record that is not in the log takes the place of the next one that is.
    fn placed_own(&self, clone: CloneId, records: Vec<Record>) -> Vec<Placed> {
        let published: HashMap<_, _> =
            self.clone_log(&clone).records().map(|(position, record)| (record.at, position)).collect();
        let (mut placed, mut position) = (Vec::new(), usize::MAX);
        for record in records.into_iter().rev() {
            position = published.get(&record.at).copied().unwrap_or(position);
            placed.push(Placed { clone, position, record });
        }
        placed.reverse();
        placed
    }
}

/// Returns this clone and then the trusted ones, or none at all if no trusted clone's log has come.
pub(super) fn logs_that_count(seen: &SeenClones, clones: &[OtherClone]) -> Vec<CloneId> {
    let trusted = || clones.iter().filter(|it| it.is_trusted && it.is_seen).map(|it| it.identity.id);
    match seen.own {
        Some(own) if trusted().next().is_some() => [own].into_iter().chain(trusted()).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn other_clones(own: &Records, seen: &SeenClones) -> Vec<OtherClone> {
    let mut trusted = BTreeMap::new();
    for fact in own.all().iter().flat_map(|record| &record.facts) {
        match fact {
            Fact::Trusted(clone) => _ = trusted.insert(clone.id, &clone.name),
            Fact::Distrusted(id) => _ = trusted.remove(id),
            _ => {}
        }
    }
    let mut names = trusted.clone();
    names.extend(seen.others.iter().map(|(id, (name, _))| (*id, name)));
    let other = |(id, name): (CloneId, &CloneName)| OtherClone {
        identity: CloneIdentity { id, name: name.clone() },
        is_trusted: trusted.contains_key(&id),
        is_seen: seen.others.contains_key(&id),
    };
    names.into_iter().filter(|(id, _)| Some(*id) != seen.own).map(other).collect()
}
