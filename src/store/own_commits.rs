//! The list of commits that helmroom has made here, which tells them from commits that copy their trailers.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Store, StoreFile, StoreFolder, append_line, from_line};
use crate::error::{AboutFile, Result};
use crate::git::{Fingerprint, ObjectId};

#[derive(Serialize, Deserialize)]
struct Line {
    commit: ObjectId,
    fingerprint: Fingerprint,
    at: Timestamp,
    /// Set on the first line, if a version that kept no list had committed here before.
    follows_unlisted: bool,
}

#[derive(Default)]
pub struct OwnCommits {
    pub ids: HashSet<ObjectId>,
    /// Lists the commits with their fingerprints, oldest first.
    pub made: Vec<(ObjectId, Fingerprint)>,
    /// Says how many of the commits have each fingerprint.
    pub fingerprints: HashMap<Fingerprint, usize>,
    /// Says whether a version that kept no list has committed here.
    pub has_unlisted: bool,
    pub first: Option<(ObjectId, Timestamp)>,
}

impl Store {
    pub fn list_own_commit(&self, commit: &ObjectId, fingerprint: Fingerprint) -> Result<()> {
        let path = self.file(StoreFile::OwnCommits);
        let follows_unlisted = !path.exists() && self.has_committed();
        let line = Line { commit: commit.clone(), fingerprint, at: Timestamp::now(), follows_unlisted };
        append_line(&path, &line)
    }

    pub fn own_commits(&self) -> Result<OwnCommits> {
        let path = self.file(StoreFile::OwnCommits);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(OwnCommits { has_unlisted: self.has_committed(), ..OwnCommits::default() });
            }
            read => read.about(&path)?,
        };
        let mut own = OwnCommits::default();
        for line in bytes.split(|byte| *byte == b'\n').filter_map(from_line::<Line>) {
            own.has_unlisted |= line.follows_unlisted;
            own.first.get_or_insert_with(|| (line.commit.clone(), line.at));
            if own.ids.insert(line.commit.clone()) {
                own.made.push((line.commit, line.fingerprint.clone()));
                *own.fingerprints.entry(line.fingerprint).or_default() += 1;
            }
        }
        Ok(own)
    }

    fn has_committed(&self) -> bool {
        fs::read_dir(self.subfolder(StoreFolder::Sent)).is_ok_and(|mut entries| entries.next().is_some())
    }
}
