//! The answers of `id` and `trust --list`.

use serde::Serialize;

use crate::rules::clones::{CloneId, CloneIdentity, CloneName};
use crate::store::clones::OtherClone;

#[derive(Serialize)]
pub struct CloneEntry<'a> {
    id: CloneId,
    name: &'a CloneName,
    /// `trust --clone` takes this line.
    identity: String,
}

impl<'a> CloneEntry<'a> {
    pub fn of(clone: &'a CloneIdentity) -> Self {
        Self { id: clone.id, name: &clone.name, identity: clone.to_string() }
    }
}

#[derive(Serialize)]
pub struct Clones<'a> {
    clones: Vec<OtherCloneEntry<'a>>,
}

#[derive(Serialize)]
struct OtherCloneEntry<'a> {
    #[serde(flatten)]
    clone: CloneEntry<'a>,
    trusted: bool,
    seen: bool,
}

impl<'a> Clones<'a> {
    pub fn of(clones: &'a [OtherClone]) -> Self {
        let entry = |other: &'a OtherClone| OtherCloneEntry {
            clone: CloneEntry::of(&other.identity),
            trusted: other.is_trusted,
            seen: other.is_seen,
        };
        Self { clones: clones.iter().map(entry).collect() }
    }
}
