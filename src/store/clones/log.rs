//! A clone's log: a chain of records, published in signed batches.

use std::collections::BTreeMap;

use ed25519_dalek::{Signature, VerifyingKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::CloneKey;
use crate::git::{Fingerprint, ObjectId};
use crate::phrase::{Phrase, phrase};
use crate::rules::clones::CloneName;
use crate::store::{CloneId, FORMAT_VERSION, Record};

pub const LARGEST_BATCH: usize = 16 << 20;
/// Everything that the key signs starts with this, so that no other signed text can pass for a batch.
const PURPOSE: &str = "helmroom clone log\n";

pub type MadeCommit = (ObjectId, Fingerprint);

#[derive(Serialize, Deserialize)]
pub struct Batch {
    version: u32,
    /// This is the oldest commit that the clone had of its branch.
    pub repository: ObjectId,
    name: CloneName,
    /// The log has this many records before these.
    first: usize,
    /// This is the digest of all those records.
    previous: String,
    records: Vec<String>,
    /// helmroom made these commits in the clone.
    commits: Vec<MadeCommit>,
}

/// Says why a fetched log, or the rest of it, does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFault {
    NotSigned,
    TooLarge,
    Unreadable,
    OtherRepository,
    Rewritten,
    CutShort,
}

impl LogFault {
    pub fn describe(self) -> Phrase {
        match self {
            Self::NotSigned => {
                phrase!("holds something that the clone did not sign", "含有该克隆未签名的内容")
            }
            Self::TooLarge => phrase!("is larger than helmroom reads", "超出了 helmroom 的读取上限"),
            Self::Unreadable => phrase!(
                "holds a record that this helmroom cannot read, and may be a newer version's",
                "含有此版本 helmroom 无法读取的记录，可能来自更新的版本"
            ),
            Self::OtherRepository => phrase!("was written for another repository", "属于另一个仓库"),
            Self::Rewritten => phrase!("has been rewritten", "已被改写"),
            Self::CutShort => phrase!("has lost records that it had before", "丢失了原有的记录"),
        }
    }
}

impl Batch {
    /// Returns the signature on one line, and then the text that it is for.
    pub fn signed(&self, key: &CloneKey) -> serde_json::Result<String> {
        let text = serde_json::to_string(self)?;
        Ok(format!("{}\n{text}", key.sign(format!("{PURPOSE}{text}").as_bytes())))
    }

    /// Nothing of the text is parsed before its signature has been checked.
    pub fn verified(file: &[u8], signer: &CloneId) -> Result<Self, LogFault> {
        let signed_text = || {
            let (signature, text) = str::from_utf8(file).ok()?.split_once('\n')?;
            let signature = Signature::from_slice(&hex::decode(signature).ok()?).ok()?;
            let key = VerifyingKey::from_bytes(&signer.0).ok()?;
            key.verify_strict(format!("{PURPOSE}{text}").as_bytes(), &signature).ok().map(|()| text)
        };
        let batch = serde_json::from_str::<Self>(signed_text().ok_or(LogFault::NotSigned)?).ok();
        batch.filter(|batch| batch.version <= FORMAT_VERSION).ok_or(LogFault::Unreadable)
    }

    /// Returns the positions of its records in the log.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.first..self.first.saturating_add(self.records.len())
    }
}

/// All that has been verified of a log. It only grows, whatever becomes of the log on the remote.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CloneLog {
    pub name: Option<CloneName>,
    pub repository: Option<ObjectId>,
    /// The log at this commit held all these records, and needs no second reading.
    pub verified_at: Option<ObjectId>,
    /// Each record's text comes with the digest of the log up to its end.
    entries: Vec<(String, String)>,
    pub commits: BTreeMap<ObjectId, Fingerprint>,
}

fn record_in(text: &str) -> Option<Record> {
    serde_json::from_str::<Record>(text).ok().filter(|record| record.version <= FORMAT_VERSION)
}

impl CloneLog {
    pub fn length(&self) -> usize {
        self.entries.len()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(text, _)| text.as_str())
    }

    /// Returns each record with its position.
    pub fn records(&self) -> impl Iterator<Item = (usize, Record)> {
        self.texts().enumerate().filter_map(|(position, text)| Some((position, record_in(text)?)))
    }

    fn digest_before(&self, position: usize) -> Option<&str> {
        position.checked_sub(1).map_or(Some(""), |last| Some(self.entries.get(last)?.1.as_str()))
    }

    fn push(&mut self, text: String) {
        let previous = self.digest_before(self.length()).unwrap_or_default();
        let digest = hex::encode(Sha256::new().chain_update(previous).chain_update(&text).finalize());
        self.entries.push((text, digest));
    }

    /// Adds what is new in a verified batch. A batch that is repeated adds nothing, so it cannot be replayed.
    pub fn extend(&mut self, batch: Batch) -> Result<(), LogFault> {
        let previous = self.digest_before(batch.first).ok_or(LogFault::CutShort)?;
        let differs = self.texts().skip(batch.first).zip(&batch.records).any(|(held, text)| held != text);
        if previous != batch.previous || differs {
            return Err(LogFault::Rewritten);
        }
        let new: Vec<String> = batch.records.into_iter().skip(self.length() - batch.first).collect();
        if new.iter().any(|text| record_in(text).is_none()) {
            return Err(LogFault::Unreadable);
        }
        for text in new {
            self.push(text);
        }
        self.commits.extend(batch.commits);
        self.name.get_or_insert(batch.name);
        self.repository.get_or_insert(batch.repository);
        Ok(())
    }

    /// Adds these records to the log, and returns the batch that publishes them.
    pub fn next_batch(
        &mut self,
        name: &CloneName,
        repository: &ObjectId,
        records: Vec<String>,
        commits: Vec<MadeCommit>,
    ) -> Batch {
        let (first, name, repository) = (self.length(), name.clone(), repository.clone());
        let previous = self.digest_before(first).unwrap_or_default().to_owned();
        for text in &records {
            self.push(text.clone());
        }
        Batch { version: FORMAT_VERSION, repository, name, first, previous, records, commits }
    }
}
